"""The questions behind the lists of one URL's links, of sorted pages and of skipped URLs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from sitewalk.errors import UsageError
from sitewalk.store.protocol import Row
from sitewalk.store.query import Query, containing
from sitewalk.store.reader import Store
from sitewalk.store.rows import rows_in

SORTS = ("url", "status", "title", "depth", "size", "elapsed_ms")


def column_of(store: Store, query: Query, column: str) -> Iterator[tuple[int, Any]]:
    """Yield each page's seq, and its value in one of SORTS."""
    if column not in SORTS:
        raise UsageError(f"sort must be one of {', '.join(SORTS)}, not {column!r}")
    condition, parameters = query.sql()
    sql = f"SELECT p.seq, p.{column} FROM pages p WHERE p.seq > ? AND {condition} ORDER BY p.seq"
    return store.scan(sql, parameters)


def pages_with_edges(store: Store, targets: Sequence[bytes]) -> set[int]:
    sql = "SELECT seq FROM edges WHERE target IN ({})"
    return {seq for (seq,) in rows_in(store.db, sql, targets)}


def redirects_naming(store: Store, text: str) -> Iterator[Row]:
    """Yield the URL and target of each redirect whose target has this text."""
    sql = """SELECT seq, url, redirect_to FROM pages
        WHERE seq > ? AND redirect_to LIKE ? ESCAPE '!' ORDER BY seq"""
    return (row[1:] for row in store.scan(sql, [containing(text)]))


def assets_naming(store: Store, texts: Sequence[str]) -> Iterator[Row]:
    """Yield the seq and assets, as JSON, of each record whose assets have one of these texts."""
    tests = " OR ".join(["assets LIKE ? ESCAPE '!'"] * len(texts))
    sql = f"SELECT seq, assets FROM contents WHERE seq > ? AND ({tests}) ORDER BY seq"
    return store.scan(sql, [containing(text) for text in texts])


def skip_counts(store: Store) -> dict[str, int]:
    """Count the skipped URLs that the store holds, by reason."""
    return dict(
        store.db.rows("SELECT reason, count(*) FROM urls WHERE state = 'skipped' GROUP BY 1")
    )


def skipped_urls(store: Store, reason: str | None, offset: int, limit: int) -> list[Row]:
    """Return each skipped URL with its reason and detail, in the order that they were found."""
    only = ""
    parameters = []
    if reason:
        only = "AND reason = ?"
        parameters.append(reason)
    sql = f"""SELECT url, reason, detail FROM urls WHERE state = 'skipped' {only}
        ORDER BY id LIMIT {limit:d} OFFSET {offset:d}"""
    return store.db.rows(sql, parameters)
