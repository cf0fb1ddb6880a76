"""The reports' questions that need a query of their own. Each reads a slice at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sitewalk.store.chain import MAX_HOPS
from sitewalk.store.protocol import Row
from sitewalk.store.reader import Store
from sitewalk.store.rows import rows_in
from sitewalk.tasks import Record


class Fate(NamedTuple):
    """What became of a URL in one store."""

    store: Store
    state: str
    skip: str | None
    detail: str | None
    seq: int | None
    status: int | None
    error: str | None
    message: str | None
    redirect_to: str | None
    truncated: int | None
    content_type: str | None


def fates_of(store: Store, fingerprints: Sequence[bytes]) -> dict[bytes, Fate]:
    """Return what became of each URL, less those that an import marked done without a page."""
    sql = """SELECT u.fingerprint, u.state, u.reason, u.detail,
            p.seq, p.status, p.error_kind, p.error_message, p.redirect_to, p.truncated,
            p.content_type
        FROM urls u LEFT JOIN pages p ON p.url_id = u.id WHERE u.fingerprint IN ({})
            AND (u.state != 'done' OR p.seq IS NOT NULL)"""
    return {row[0]: Fate(store, *row[1:]) for row in rows_in(store.db, sql, fingerprints)}


def page_answers(store: Store) -> Iterator[Row]:
    """Yield each page's seq, URL, fingerprint and via, and then what it answered."""
    return store.scan("""SELECT p.seq, p.url, u.fingerprint, u.via,
            p.status, p.error_kind, p.error_message, p.redirect_to, p.truncated, p.title, p.digest,
            p.content_type, p.size, p.elapsed_ms
        FROM pages p JOIN urls u ON u.id = p.url_id
        WHERE p.seq > ? AND p.kind = 'page' ORDER BY p.seq""")


def page_statuses(store: Store) -> Iterator[Row]:
    """Yield each page's URL, status and kind of error."""
    sql = "SELECT seq, url, status, error_kind FROM pages WHERE seq > ? AND kind = 'page'"
    return (row[1:] for row in store.scan(sql + " ORDER BY seq"))


def page_counts(store: Store, deepest: int, time_steps: Sequence[int]) -> list[Row]:
    """Count the pages by status, depth and place among the `time_steps` (in ms)."""
    steps = " ".join(f"WHEN elapsed_ms < {ms:d} THEN {at}" for at, ms in enumerate(time_steps))
    depth = f"CASE WHEN depth < {deepest:d} THEN depth ELSE {deepest:d} END"
    return store.db.rows(f"""SELECT status, {depth}, CASE {steps} ELSE {len(time_steps)} END,
        count(*) FROM pages WHERE kind = 'page' GROUP BY 1, 2, 3""")


def anchors_at(store: Store, seq: int) -> str | None:
    """Return a page's anchors as JSON."""
    rows = store.db.rows("SELECT anchors FROM contents WHERE seq = ?", [seq])
    return rows[0][0] if rows else None


def stored_fingerprints(store: Store, records: Sequence[Record]) -> list[bytes]:
    """Return the records' fingerprints, which tell apart several requests to one URL."""
    sql = "SELECT id, fingerprint FROM urls WHERE id IN ({})"
    stored: dict[int, bytes] = dict(rows_in(store.db, sql, [record.url_id for record in records]))
    return [stored[record.url_id] for record in records]


def outermost_seeds(store: Store) -> list[str]:
    """Return the first and the last, in URL order, of the pages at depth 0 that answered 2xx."""
    sql = """SELECT min(url), max(url) FROM pages WHERE kind = 'page' AND depth = 0
        AND status BETWEEN 200 AND 299"""
    return [url for url in store.db.rows(sql)[0] if url]


def count_urls(store: Store) -> int:
    return int(store.db.rows("SELECT max(id) FROM urls")[0][0] or 0)


def count_listed(store: Store) -> int:
    return int(store.db.rows("SELECT count(*) FROM sitemap_entries")[0][0])


def listed_keys(store: Store) -> Iterator[Row]:
    """Yield the fingerprint and URL of each entry of the sitemaps."""
    sql = "SELECT id, fingerprint, url FROM sitemap_entries WHERE id > ? ORDER BY id"
    return (row[1:] for row in store.scan(sql))


class Listing(NamedTuple):
    """Where a URL was first listed."""

    sitemap: str
    lastmod: str | None


def sitemap_listing(store: Store, fingerprint: bytes) -> Listing | None:
    sql = "SELECT sitemap, lastmod FROM sitemap_entries WHERE fingerprint = ?"
    return next((Listing(*row) for row in store.db.rows(sql, [fingerprint])), None)


def first_url_of(store: Store, record: Record) -> str:
    """Return the URL at which the redirects that led to a record began, or else its own."""
    sql = """SELECT p.url_id, p.url FROM urls u JOIN pages p ON p.url_id = u.parent_id
        WHERE u.id = ? AND p.redirect_to IS NOT NULL"""
    url_id = record.url_id
    url = record.url
    for _ in range(MAX_HOPS):
        earlier = store.db.rows(sql, [url_id])
        if not earlier:
            break
        url_id, url = earlier[0]
    return url


def last_seq(store: Store) -> int:
    return int(store.db.rows("SELECT max(seq) FROM pages")[0][0] or 0)
