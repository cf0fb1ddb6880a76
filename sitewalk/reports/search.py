"""Which pages of a crawl hold some words, or answer a question."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import asdict, replace

from sitewalk.errors import UsageError
from sitewalk.reports import fusion, questions
from sitewalk.reports.passages import PageText
from sitewalk.reports.ranking import PARTS, Ranker, Reading
from sitewalk.reports.snippets import Highlighter, Piece
from sitewalk.reports.template_lines import template_lines
from sitewalk.safetext import counted
from sitewalk.store import Source, Store, opened
from sitewalk.store.coverage import IMPORTED
from sitewalk.store.matches import has_search_index, matching_pages, pages_with_some
from sitewalk.store.notes import CONTENTS
from sitewalk.store.query import Query, StatusFilter
from sitewalk.store.rows import chunks
from sitewalk.store.terms import MAX_QUERY, Terms, parse_terms
from sitewalk.store.vectors import EMBEDDING, count_pages_after, page_seqs
from sitewalk.store.words import composed
from sitewalk.tasks import Record

if TYPE_CHECKING:
    from sitewalk.reports.meaning import Meaning

__all__ = ["MAX_LIMIT", "Hit", "Piece", "Results", "search"]

_DOTTED = re.compile(r"[^\W\d]\w*+(?:\.[^\W\d]\w*+)+")
_IN_FRAGMENT = "/?:@!$&'()*+,;="
MAX_LIMIT = 500
CLOSELY_READ = 40
"""The index's best pages, which are read and put in order again."""
FEW = 10
"""If fewer pages have every word of a plain query, those that have some are found too."""
_READ_FOR_SOME_WORDS = 100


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
    text: str = ""
    """The passage that matches, of up to 1,000 characters. The snippet is a part of it."""
    headings: list[str] = []
    """The headings that the passage is under, the outermost first."""
    position: int = 0
    """Where the match is in the page's text, for `marked_text`."""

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
        passage = {"text": self.text, "headings": self.headings}
        return {**fields, "snippet": text, "matches": matches, "link": self.link, **passage}


class Results(Struct, frozen=True):
    """The hits that were asked for, and how many there are in all."""

    query: str
    total: int
    """All pages that match, whatever the limit and offset. Those with the same bytes count once."""
    offset: int
    hits: list[Hit]
    instead: str | None = None
    """What was looked for instead: the parts of a dotted name that no page has as a whole."""
    with_every_word: int | None = None
    """How many pages have every word, if those that have only some were found too."""
    by_meaning: bool = False
    """The vectors that `embed` made had a say."""
    warning: str | None = None
    """Why the store's vectors were not used, or not for every page."""

    @property
    def notice(self) -> str | None:
        """A sentence for the reader, if the hits do not all have the query as it was typed."""
        return " ".join(filter(None, [self._how_loosened(), self.warning])) or None

    def _how_loosened(self) -> str | None:
        if self.instead:
            return f"No page has that name; showing {self.instead!r}."
        if self.with_every_word is None:
            return None
        count = self.with_every_word
        pages = {0: "No page has", 1: "Only 1 page has"}.get(count, f"Only {count:,} pages have")
        if self.by_meaning:
            return f"{pages} every word, so pages with some, or with a like meaning, are shown."
        return f"{pages} every word, so pages with some of them are shown."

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
    A question, or plain words that few pages have all of, also finds the pages that have some,
    and after `embed` those that are close in meaning.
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
        results = _found(crawl, query, only, offset, limit, loosely=True)
        if not results.total and _DOTTED.fullmatch(query.strip()[:MAX_QUERY]):
            parts = query.strip()[:MAX_QUERY].replace(".", " ")
            in_parts = _found(crawl, parts, only, offset, limit, loosely=False)
            if in_parts.total:
                return replace(in_parts, query=query, instead=parts)
        if not results.total:
            check_has_text(crawl)
            if _is_one_word(query) and crawl.get(EMBEDDING) is not None:
                return _with_some_words(crawl, results, only, [], offset + limit)
    return results


def _found(
    store: Store, query: str, only: Query | None, offset: int, limit: int, *, loosely: bool
) -> Results:
    terms = parse_terms(query)
    if not terms.wanted:
        return Results(query, 0, offset, [])
    end = offset + limit
    total, seqs = matching_pages(store, terms, only, max(end, CLOSELY_READ))
    if loosely and _takes_some_words(query, terms, total):
        return _with_some_words(store, Results(query, total, offset, []), only, seqs[:FEW], end)
    readings = _readings(store, Ranker(terms, query), seqs, offset, end) if limit else ()
    highlighter = Highlighter(terms)
    weights = [1.0] * len(terms.wanted)
    template = template_lines(store) if seqs else ()
    hits = [_hit(reading, highlighter, weights, template) for reading in readings]
    if hits:  # a running crawl may have added some
        total = max(total, offset + len(hits))
    return Results(query, total, offset, hits)


def _takes_some_words(query: str, terms: Terms, with_every_word: int) -> bool:
    """Return whether a page may match a query without having all of its words."""
    if len(terms.wanted) < 2 or not questions.keywords(terms).wanted:
        return False
    if terms.is_plain:
        return with_every_word < FEW or questions.is_question(query, terms)
    return not with_every_word and questions.is_prose(query, terms)


def _is_one_word(query: str) -> bool:
    terms = parse_terms(query)
    return terms.is_plain and len(terms.wanted) == 1


def _with_some_words(
    store: Store, strict: Results, only: Query | None, with_every_word: list[int], end: int
) -> Results:
    """Widen the results to the pages that have some of the words that matter, or their meaning."""
    query = strict.query
    start = strict.offset
    terms = parse_terms(query)
    keywords = questions.keywords(terms)
    first = Ranker(terms, query).ranked(list(_records(store, with_every_word)))
    if questions.is_question(query, terms):  # that a page has `how` and `do` too says nothing
        first = [each for each in first if each.is_named] or _named(store, keywords, only)
    some = pages_with_some(store, keywords, only)
    taken = {reading.record.seq for reading in first}
    seqs = [seq for seq in some.seqs if seq not in taken]
    meaning, warning = _meaning(store, query)
    template = template_lines(store)
    if meaning or (start < min(end, len(first) + _READ_FOR_SOME_WORDS) and end > len(first)):
        best = list(_records(store, seqs[:_READ_FOR_SOME_WORDS], ("data", "text")))
        best = questions.ranked(best, keywords, some.weights, template)
        seqs[:_READ_FOR_SOME_WORDS] = [record.seq for record in best]
    if meaning:
        closest = meaning.closest_pages(_allowed(store, keywords, only, some.seqs))
        closest = [seq for seq in closest if seq not in taken]
        seqs = fusion.fused(seqs, closest, meaning.last_embedded)
    rest = _records(store, seqs[max(0, start - len(first)) : max(0, end - len(first))])
    highlighter = Highlighter(_marked_terms(query))
    weights = [1.0] * len(terms.wanted)
    hits = [_hit(reading, highlighter, weights, template) for reading in first[start:end]]
    highlighter = Highlighter(keywords)
    hits += [_hit(Reading(record), highlighter, some.weights, template, meaning) for record in rest]
    total = len(first) + len(seqs)
    return replace(
        strict,
        total=total,
        hits=hits,
        with_every_word=strict.total if total > strict.total else None,
        by_meaning=meaning is not None,
        warning=warning,
    )


def _meaning(store: Store, query: str) -> tuple[Meaning | None, str | None]:
    """Compare the query with the store's vectors, if it has any. Also return any warning."""
    embedding = store.get(EMBEDDING)
    if embedding is None:
        return None, None
    try:
        from sitewalk.reports.meaning import Meaning

        meaning = Meaning(store, embedding, query[:MAX_QUERY])
    except UsageError as error:
        return None, f"Only words were matched, since {error}."
    if left := count_pages_after(store, embedding.last_seq):
        return meaning, f"Run embed again: it has not seen {counted(left, 'page')}."
    return meaning, None


def _allowed(
    store: Store, terms: Terms, only: Query | None, matching: list[int]
) -> set[int] | None:
    """Return the pages that meaning may choose from, or None for all. Phrases and filters hold."""
    if not terms.is_plain:
        return set(matching)
    return page_seqs(store, only) if only else None


def _named(store: Store, terms: Terms, only: Query | None) -> list[Reading]:
    """Return the best pages that the terms name, as `What is a foreign key?` names its section."""
    _, seqs = matching_pages(store, terms, only, FEW)
    name = " ".join(".".join(group[0].words) for group in terms.wanted)
    readings = Ranker(terms, name).ranked(list(_records(store, seqs)))
    return [reading for reading in readings if reading.is_named]


def _marked_terms(query: str) -> Terms:
    """Return the terms to highlight, which in a sentence are not `the` and its like."""
    terms = parse_terms(query)
    keywords = questions.keywords(terms)
    return keywords if keywords.wanted and questions.is_prose(query, terms) else terms


def _readings(
    store: Store, ranker: Ranker, seqs: list[int], start: int, end: int
) -> Iterator[Reading]:
    """Yield one page of results. The same best ones are reordered whatever the offset."""
    if start < CLOSELY_READ:
        yield from ranker.ranked(list(_records(store, seqs[:CLOSELY_READ])))[start:end]
    yield from map(ranker.read, _records(store, seqs[max(start, CLOSELY_READ) : end]))


def _records(store: Store, seqs: list[int], parts: tuple[str, ...] = PARTS) -> Iterator[Record]:
    """Read pages in the given order, a few at a time, since each comes with all of its text."""
    for some in chunks(seqs, 20):
        found = {record.seq: record for record in store.records_at(some, parts)}
        yield from (found[seq] for seq in some if seq in found)


def _hit(
    reading: Reading,
    highlighter: Highlighter,
    weights: list[float],
    template: Container[str] = (),
    meaning: Meaning | None = None,
) -> Hit:
    """Choose one place in the page, and take the passage, the snippet and the link from it."""
    record = reading.record
    page = PageText(record, template)
    if meaning and (similarities := meaning.passages(record.seq)):
        start, end, at = fusion.best_passage(page, similarities, highlighter, weights)
    elif reading.line is None:
        _, at = page.best_match(highlighter.spans(page.text), weights)
        start, end = page.passage(at, starts_there=False)
    else:
        at = page.outside_contents(reading.line)
        start, end = page.passage(at, starts_there=True)
    end = page.before_template(at, end, highlighter.spans(page.text, at, end))
    fragment = page.fragment(at, None if reading.line is None else reading.fragment)
    return Hit(
        record.url,
        record.status,
        record.title,
        title_pieces=highlighter.whole(record.title or ""),
        snippet=highlighter.snippet(page.text[start:end], at - start),
        fragment=fragment,
        text=page.text[start:end].strip(),
        headings=page.headings(at),
        position=at,
    )


def marked_text(
    record: Record, query: str, position: int | None = None
) -> tuple[list[Piece], list[Piece]]:
    """A page's whole text, cut in two at a hit's `position`, or else at the best match.

    `record` has PARTS.
    """
    terms = _marked_terms(query)
    if not terms.wanted:
        return [], [Piece(record.text or "", False)]
    highlighter = Highlighter(terms)
    if position is None:
        reading = Ranker(terms, query).read(record)
        position = _hit(reading, highlighter, [1.0] * len(terms.wanted)).position
    text = composed(record.text or "")
    return highlighter.around(text, min(position, len(text)))


def check_has_text(store: Store) -> None:
    """Refuse a store that kept no text, of which "no page matches" would be false."""
    kept = store.get(CONTENTS)
    if kept is not None and "text" not in kept and not has_search_index(store):
        raise UsageError(f"{store.name} has no text to search: crawl with --bodies text")
    if not store.count() and store.coverage.gap(IMPORTED):
        raise UsageError(f"{store.name} has no text to search: another crawler fetched its pages")
