"""Asking the search index. Pages with the same bytes count once."""

from __future__ import annotations

from weakref import WeakKeyDictionary

from sitewalk.store.query import Query
from sitewalk.store.reader import Store
from sitewalk.store.terms import Terms

_COPIES = """SELECT c.digest, c.seq, o.seq FROM pages c LEFT JOIN pages o
    ON o.digest = c.digest AND o.digest IS NOT NULL AND o.duplicate_of IS NULL
    WHERE c.duplicate_of IS NOT NULL"""
_kept: WeakKeyDictionary[Store, tuple[object, dict[int, bytes]]] = WeakKeyDictionary()


def matching_pages(
    store: Store, terms: Terms, query: Query | None, limit: int
) -> tuple[int, list[int]]:
    """How many distinct pages match, and the seq of the first `limit` in the index's order.

    Of pages with the same bytes, the first to be crawled stands for the rest.
    """
    (every, given), (ranked, values) = store.db.index.matching(
        terms, *(query.sql() if query else ("", []))
    )
    if twins := _twins(store):
        rows = store.db.rows(every, given)
        digests = [twins[seq] for (seq,) in rows if seq in twins]
        count = len(rows)
        copies = len(digests) - len(set(digests))
    else:
        count = store.db.rows(f"SELECT count(*) FROM ({every}) m", given)[0][0]
        copies = 0
    groups: dict[bytes | int, list[int]] = {}
    if count and limit:
        for (seq,) in store.db.rows(f"{ranked} LIMIT {min(count, limit + copies):d}", values):
            groups.setdefault(twins.get(seq) or seq, []).append(seq)
    return count - copies, [min(seqs) for seqs in groups.values()][:limit]


def _twins(store: Store) -> dict[int, bytes]:
    """By seq, the digest of each page that has a copy. It is kept until the store changes.

    Looking up the digest of each match would cost more than the search.
    """
    version = store.settings.started_at, store.db.rows("SELECT max(seq) FROM pages")
    known = _kept.get(store)
    if known is None or known[0] != version:
        rows = store.db.rows(_COPIES)
        twins = {seq: digest for digest, *seqs in rows for seq in seqs if seq is not None}
        known = _kept[store] = version, twins
    return known[1]


def has_search_index(store: Store) -> bool:
    return bool(store.db.rows("SELECT 1 FROM search LIMIT 1"))
