"""Asking the search index. Pages with the same bytes count once."""

from __future__ import annotations

from sitewalk.store.query import Query
from sitewalk.store.reader import Store
from sitewalk.store.terms import Terms


def matching_pages(
    store: Store, terms: Terms, query: Query | None, limit: int
) -> tuple[int, list[int]]:
    """How many distinct pages match, and the seq of the first `limit` in the index's order.

    Of pages with the same bytes, the first to be crawled stands for the rest.
    """
    counting, (ranked, values) = store.db.index.matching(
        terms, *(query.sql() if query else ("", []))
    )
    count, distinct = store.db.rows(*counting)[0]
    if not count or not limit:
        return distinct, []
    enough = min(count, limit + count - distinct)
    groups: dict[bytes | int, list[int]] = {}
    for seq, digest in store.db.rows(f"{ranked} LIMIT {enough:d}", values):
        groups.setdefault(digest or seq, []).append(seq)
    return distinct, [min(seqs) for seqs in groups.values()][:limit]


def has_search_index(store: Store) -> bool:
    return bool(store.db.rows("SELECT 1 FROM search LIMIT 1"))
