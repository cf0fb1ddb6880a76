"""Asking the search index. Pages with the same bytes count once."""

from __future__ import annotations

import math
from typing import NamedTuple
from weakref import WeakKeyDictionary

from sitewalk.store.lookups import last_seq
from sitewalk.store.protocol import Matching
from sitewalk.store.query import Query
from sitewalk.store.reader import Store
from sitewalk.store.terms import Terms

_COPIES = """SELECT c.digest, c.seq, o.seq FROM pages c LEFT JOIN pages o
    ON o.digest = c.digest AND o.digest IS NOT NULL AND o.duplicate_of IS NULL
    WHERE c.duplicate_of IS NOT NULL"""
_COMMON = 5000
"""Pages. A word that more have says little, and is slow to look for in titles."""
_IN_TITLE = 0.5
"""What a word adds to its worth by being in the title, or by being a heading."""
_kept: WeakKeyDictionary[Store, tuple[object, dict[int, bytes]]] = WeakKeyDictionary()


def matching_pages(
    store: Store, terms: Terms, query: Query | None, limit: int
) -> tuple[int, list[int]]:
    """Return how many distinct pages match, and the seq of the best `limit` of them.

    Of pages with the same bytes, the first to be crawled stands for the rest.
    """
    condition, parameters = query.sql() if query else ("", [])
    matching = store.db.index.matching(terms, condition, parameters)
    digests = _digests_of_copies(store)
    count, copies = _count(store, matching, digests)
    if not count or not limit:
        return count - copies, []

    sql, values = matching.ranked
    groups: dict[bytes | int, list[int]] = {}
    for (seq,) in store.db.rows(f"{sql} LIMIT {min(count, limit + copies):d}", values):
        groups.setdefault(digests.get(seq) or seq, []).append(seq)
    return count - copies, [min(seqs) for seqs in groups.values()][:limit]


class SomeWords(NamedTuple):
    """The distinct pages that have some of a query's terms."""

    seqs: list[int]
    """Those with more and rarer terms come first."""
    weights: list[float]
    """How rare each group of terms is: BM25's inverse document frequency."""


def pages_with_some(store: Store, terms: Terms, query: Query | None) -> SomeWords:
    """Find the pages that have any group of terms, every phrase and prefix, and nothing unwanted.

    The index only says which pages have a term, so every back end gives the same order.
    """
    condition, parameters = query.sql() if query else ("", [])
    size = last_seq(store)
    scores: dict[int, float] = {}
    weights = []
    required = []
    for group in terms.wanted:
        one = Terms((group,), terms.unwanted)
        seqs = _seqs(store, *store.db.index.matching(one, condition, parameters).every)
        weight = math.log(1 + (max(0, size - len(seqs)) + 0.5) / (len(seqs) + 0.5))
        weights.append(weight)
        for seq in seqs:
            scores[seq] = scores.get(seq, 0) + weight
        if 0 < len(seqs) <= _COMMON:
            for seq in seqs & _seqs(store, *store.db.index.titled(one)):
                scores[seq] += _IN_TITLE * weight
        if not any(term.is_bare for term in group):
            required.append(seqs)
    found = sorted(set(scores).intersection(*required))
    if digests := _digests_of_copies(store):
        firsts = {digests.get(seq) or seq: seq for seq in reversed(found)}
        found = sorted(firsts.values())
    return SomeWords(sorted(found, key=scores.__getitem__, reverse=True), weights)


def _seqs(store: Store, sql: str, values: list[object]) -> set[int]:
    return {seq for (seq,) in store.db.rows(sql, values)}


def _count(store: Store, matching: Matching, digests: dict[int, bytes]) -> tuple[int, int]:
    """Count the matches, and those of them that repeat another."""
    sql, values = matching.every
    if not digests:
        return store.db.rows(f"SELECT count(*) FROM ({sql}) m", values)[0][0], 0
    rows = store.db.rows(sql, values)
    matched = [digests[seq] for (seq,) in rows if seq in digests]
    return len(rows), len(matched) - len(set(matched))


def _digests_of_copies(store: Store) -> dict[int, bytes]:
    """Return, by seq, the digest of each page that has a copy.

    The result is kept until the store changes, since looking up the digest of each match would cost
    more than the search.
    """
    version = store.settings.started_at, last_seq(store)
    known = _kept.get(store)
    if known and known[0] == version:
        return known[1]
    digests = {}
    for digest, copy, original in store.db.rows(_COPIES):
        digests[copy] = digest
        if original is not None:
            digests[original] = digest
    _kept[store] = version, digests
    return digests


def has_search_index(store: Store) -> bool:
    return bool(store.db.rows("SELECT 1 FROM search LIMIT 1"))
