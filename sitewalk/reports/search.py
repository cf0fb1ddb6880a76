"""Which pages of a crawl hold some words."""

from __future__ import annotations

from typing import Any

from msgspec import Struct

from sitewalk.errors import UsageError
from sitewalk.reports.snippets import Highlighter, Piece
from sitewalk.store import Source, Store, opened
from sitewalk.store.lookups import has_search_index, matching_pages
from sitewalk.store.notes import CONTENTS
from sitewalk.store.query import Query, StatusFilter
from sitewalk.store.rows import chunks
from sitewalk.store.terms import parse_terms

__all__ = ["MAX_LIMIT", "Hit", "Piece", "Results", "search"]

MAX_LIMIT = 500


class Hit(Struct, frozen=True):
    url: str
    status: int | None
    title: str | None
    title_pieces: list[Piece]
    """The title, cut where it matches."""
    snippet: list[Piece]
    """About 200 characters of the text. Whoever shows the pieces must escape them."""

    def to_dict(self) -> dict[str, Any]:
        """With the snippet as plain text, and the [start, end) of each match in it."""
        text, matches = "", []
        for piece in self.snippet:
            if piece.is_match:
                matches.append([len(text), len(text) + len(piece.text)])
            text += piece.text
        fields = {"url": self.url, "status": self.status, "title": self.title}
        return {**fields, "snippet": text, "matches": matches}


class Results(Struct, frozen=True):
    query: str
    total: int
    """All pages that match, whatever the limit and offset."""
    offset: int
    hits: list[Hit]

    def to_dict(self) -> dict[str, Any]:
        hits = [hit.to_dict() for hit in self.hits]
        return {"query": self.query, "total": self.total, "offset": self.offset, "hits": hits}


def search(
    store: Source,
    query: str,
    *,
    limit: int = 10,
    offset: int = 0,
    status: StatusFilter = None,
    url: str | None = None,
) -> Results:
    """The best pages first: a match in the title outranks one in the URL, and that one in the text.

    Any text is a valid query. It may have "a phrase", -unwanted, this or that, and a prefix*.
    """
    if not 0 <= limit <= MAX_LIMIT:
        raise UsageError(f"the limit must be from 0 to {MAX_LIMIT}, not {limit}")
    if offset < 0:
        raise UsageError(f"the offset must be 0 or more, not {offset}")
    query = query.encode("utf-8", "replace").decode()
    terms = parse_terms(query)
    only = Query(status, url) if status or url else None
    if only:
        only.validate()
    with opened(store) as crawl:
        total, hits = 0, []
        if terms.wanted:
            total, seqs = matching_pages(crawl, terms, only, offset, limit)
            if hits := _hits(crawl, seqs, Highlighter(terms)):
                total = max(total, offset + len(hits))  # a running crawl may have added some
        if not total:
            _check_has_text(crawl)
    return Results(query, total, offset, hits)


def _hits(store: Store, seqs: list[int], highlighter: Highlighter) -> list[Hit]:
    """A few pages at a time, since each comes with all of its text."""
    hits = {}
    for some in chunks(seqs, 20):
        for r in store.records_at(some, ["text"]):
            title, snippet = highlighter.whole(r.title or ""), highlighter.passage(r.text or "")
            hits[r.seq] = Hit(r.url, r.status, r.title, title, snippet)
    return [hits[seq] for seq in seqs if seq in hits]


def _check_has_text(store: Store) -> None:
    """So that "no page matches" is never said of pages whose text nobody kept."""
    kept = store.get(CONTENTS)
    if kept is not None and "text" not in kept and not has_search_index(store):
        raise UsageError(f"{store.name} has no text to search: crawl with --bodies text")
