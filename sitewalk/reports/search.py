"""Which pages of a crawl hold some words."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import asdict

from sitewalk.errors import UsageError
from sitewalk.reports.ranking import PARTS, Ranker, Reading
from sitewalk.reports.snippets import Highlighter, Piece
from sitewalk.store import Source, Store, opened
from sitewalk.store.matches import has_search_index, matching_pages
from sitewalk.store.notes import CONTENTS
from sitewalk.store.query import Query, StatusFilter
from sitewalk.store.rows import chunks
from sitewalk.store.terms import MAX_QUERY, parse_terms
from sitewalk.tasks import Record

__all__ = ["MAX_LIMIT", "Hit", "Piece", "Results", "search"]

_DOTTED = re.compile(r"[^\W\d]\w*+(?:\.[^\W\d]\w*+)+")
_IN_FRAGMENT = "/?:@!$&'()*+,;="
MAX_LIMIT = 500
CLOSELY_READ = 40
"""The index's best pages, which are read and put in order again."""


class Hit(Struct, frozen=True):
    """A page that matches."""

    url: str
    status: int | None
    title: str | None
    title_pieces: list[Piece]
    """The title, cut where it matches."""
    snippet: list[Piece]
    """About 200 characters of the text. Whoever shows the pieces must escape them."""
    fragment: str | None = None
    """The anchor of the section that matches, if the page has one."""

    @property
    def link(self) -> str:
        """The URL of the section that matches."""
        return (
            f"{self.url}#{quote(self.fragment, safe=_IN_FRAGMENT)}" if self.fragment else self.url
        )

    def to_dict(self) -> dict[str, Any]:
        """With the snippet as plain text, and the [start, end) of each match in it."""
        text = ""
        matches = []
        for piece in self.snippet:
            if piece.is_match:
                matches.append([len(text), len(text) + len(piece.text)])
            text += piece.text
        fields = {"url": self.url, "status": self.status, "title": self.title}
        return {**fields, "snippet": text, "matches": matches, "link": self.link}


class Results(Struct, frozen=True):
    """The hits that were asked for, and how many there are in all."""

    query: str
    total: int
    """All pages that match, whatever the limit and offset. Those with the same bytes count once."""
    offset: int
    hits: list[Hit]
    instead: str | None = None
    """What was looked for instead: the parts of a dotted name that no page has as a whole."""

    def to_dict(self) -> dict[str, Any]:
        hits = [hit.to_dict() for hit in self.hits]
        return {**asdict(self), "hits": hits}


def search(
    store: Source,
    query: str,
    *,
    limit: int = 10,
    offset: int = 0,
    status: StatusFilter = None,
    url: str | None = None,
) -> Results:
    """The best pages first: those that the query names, by a title, a heading or an anchor.

    Any text is a valid query. It may have "a phrase", -unwanted, this or that, and a prefix*.
    """
    if not 0 <= limit <= MAX_LIMIT:
        raise UsageError(f"the limit must be from 0 to {MAX_LIMIT}, not {limit}")
    if offset < 0:
        raise UsageError(f"the offset must be 0 or more, not {offset}")
    query = query.encode("utf-8", "replace").decode()
    only = Query(status, url) if status or url else None
    if only:
        only.validate()
    with opened(store) as crawl:
        total, hits = _found(crawl, query, only, offset, limit)
        if not total and _DOTTED.fullmatch(query.strip()[:MAX_QUERY]):
            parts = query.strip()[:MAX_QUERY].replace(".", " ")
            total, hits = _found(crawl, parts, only, offset, limit)
            if total:
                return Results(query, total, offset, hits, parts)
        if not total:
            _check_has_text(crawl)
    return Results(query, total, offset, hits)


def _found(
    store: Store, query: str, only: Query | None, offset: int, limit: int
) -> tuple[int, list[Hit]]:
    terms = parse_terms(query)
    if not terms.wanted:
        return 0, []
    enough = max(offset + limit, CLOSELY_READ) if limit else 0
    total, seqs = matching_pages(store, terms, only, enough)
    readings = _readings(store, Ranker(terms, query), seqs, offset, offset + limit)
    hits = list(_hits(readings, Highlighter(terms)))
    if hits:  # a running crawl may have added some
        total = max(total, offset + len(hits))
    return total, hits


def _readings(
    store: Store, ranker: Ranker, seqs: list[int], start: int, end: int
) -> Iterator[Reading]:
    """Yield one page of results. The same best ones are reordered whatever the offset."""
    if start < CLOSELY_READ:
        yield from ranker.ranked(list(_records(store, seqs[:CLOSELY_READ])))[start:end]
    yield from map(ranker.read, _records(store, seqs[max(start, CLOSELY_READ) : end]))


def _records(store: Store, seqs: list[int]) -> Iterator[Record]:
    """Read pages in the given order, a few at a time, since each comes with all of its text."""
    for some in chunks(seqs, 20):
        found = {record.seq: record for record in store.records_at(some, PARTS)}
        yield from (found[seq] for seq in some if seq in found)


def _hits(readings: Iterable[Reading], highlighter: Highlighter) -> Iterator[Hit]:
    for reading in readings:
        record = reading.record
        title = highlighter.whole(record.title or "")
        snippet = highlighter.passage(record.text or "", reading.line)
        yield Hit(record.url, record.status, record.title, title, snippet, reading.fragment)


def marked_text(record: Record, query: str) -> tuple[list[Piece], list[Piece]]:
    """A hit's whole text, cut in two at the match that its snippet shows. `record` has PARTS."""
    terms = parse_terms(query)
    if not terms.wanted:
        return [], [Piece(record.text or "", False)]
    line = Ranker(terms, query).read(record).line
    return Highlighter(terms).around(record.text or "", line)


def _check_has_text(store: Store) -> None:
    """Refuse a store that kept no text, of which "no page matches" would be false."""
    kept = store.get(CONTENTS)
    if kept is not None and "text" not in kept and not has_search_index(store):
        raise UsageError(f"{store.name} has no text to search: crawl with --bodies text")
