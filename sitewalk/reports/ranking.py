"""Putting the index's best pages in order, by what each says of itself and of the others.

It reads only what a crawl stores anyway, and so gives the same order on every back end.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import msgspec
from msgspec import Struct

from sitewalk.reports.snippets import Highlighter, any_of
from sitewalk.store.names import anchor_names, anchors_of, heading_names, headings_of
from sitewalk.store.terms import Term, Terms
from sitewalk.store.words import composed, folded, url_words, words
from sitewalk.tasks import Record

PARTS = ("data", "anchors", "links", "text")
"""What it reads of a page."""
MAX_TEXT = 300_000
"""Characters."""
_MAX_LINKS = 500_000
"""Characters of JSON. A page with more is a table of contents, and says little."""

# What each kind of evidence is worth. benchmarks/ranking.py judges them.
_TITLE_IS = 5.0
_TITLE_HAS = 3.0
_URL_HAS = 2.1
_HEADING_IS = 3.0
_HEADING_HAS = 1.0
_ANCHOR_IS = 6.0
_DEFINES = 3.0
_LINKED_AS = 1.5
_TEXT_HAS = 2.0
_PHRASE = 2.0
_OTHER_FORM = 0.8
"""The share that a name keeps in the plural, say."""
_PART_OF_ANCHOR = 0.5

# After a term that starts a line: nothing, arguments, a type, or a dash and a description.
_DEFINITION = re.compile(r"_*(?: ?[(\[:=→]| [-–—] |$)", re.M)
_BEFORE_DEFINITION = re.compile(r"(?:[\w*]+ ){0,2}[-*_\\]*(?:\w+\.)*_*")
_MAX_DEFINITION_PREFIX = 60
_MAX_DEFINITIONS = 300


class _Link(Struct, gc=False):
    url: str
    text: str = ""
    fragment: str = ""


_LINKS = msgspec.json.Decoder(list[_Link])


class _Entry(NamedTuple):
    """A line that may define the name. The smallest is the likeliest."""

    is_other_form: bool
    is_qualified: bool
    is_call: bool
    is_bare: bool
    line_start: int


@dataclass
class Reading:
    """What one page has to do with a query."""

    record: Record
    score: float = 0.0
    as_typed: bool = True
    """It has the words themselves, and not only other forms of them."""
    line: int | None = None
    """Where in its composed text the query is a heading, or is defined."""
    fragment: str | None = None
    """The anchor that the query names."""
    is_named: bool = False
    """The query is its title, a heading or an anchor."""


class Ranker:
    """Scores pages for one query."""

    def __init__(self, terms: Terms, query: str) -> None:
        self._query = query.strip(' "“”„').removesuffix("()")
        self._all = Highlighter(terms)
        self._typed = [any_of(group) for group in terms.as_typed()]
        self._names = terms.names()
        self._dotted = terms.dotted()
        self._named = any_of(tuple(map(Term, self._names))) if self._names else None
        self._defined = any_of((Term(self._dotted[-1:]),)) if self._dotted else None
        self._identifiers = [
            Ranker(Terms(((term,),), ()), "_".join(term.words))
            for term, *_ in terms.wanted[:5]
            if len(term.words) > 1 and len(terms.wanted) > 1
        ]
        """For `work_mem` in `work_mem setting`: a part of the query may be a name by itself."""

    def ranked(self, records: list[Record]) -> list[Reading]:
        """Return the pages, the best first. Equals keep the index's order."""
        readings = [self.read(record) for record in records]
        votes = Counter(url for record in records for url, _ in set(self._links_so_named(record)))
        for reading in readings:
            reading.score += _LINKED_AS * math.log2(1 + min(votes[reading.record.url], 7))
        return sorted(readings, key=lambda reading: (not reading.as_typed, -reading.score))

    def read(self, record: Record) -> Reading:
        text = composed((record.text or "")[:MAX_TEXT])
        plain = folded(text)
        title = record.title or ""
        url = url_words(record.url)
        reading = Reading(record)
        title_match = self._is_named(heading_names(title))
        reading.score = _TITLE_IS * title_match + self._prose(plain)
        is_in_title = self._has_all(title)
        if is_in_title:
            reading.score += _TITLE_HAS
        elif self._has_all(f"{title} {url}"):
            reading.score += _URL_HAS
        is_title = title_match > 0
        anchor_match = self._anchor(reading)
        reading.is_named = is_title or anchor_match > 0
        reading.score += self._heading(reading, text, is_title) + _ANCHOR_IS * anchor_match
        if (line := self._definition(text, plain, anchor_match > 0)) is not None:
            reading.score += _DEFINES
            # On a page about the query, a line that only looks like a definition is no better.
            is_about = is_title or (is_in_title and not anchor_match)
            if reading.line is None and not is_about:
                reading.line = line
        for part in self._identifiers:
            if (line := part._definition(text, plain, has_anchor=False)) is not None:
                reading.score += _DEFINES
                if reading.line is None:
                    reading.line = line
        if is_title and anchor_match < 1:
            reading.fragment = None  # the whole page is about it
        whole = f"{folded(composed(title))} | {url} | {plain}"
        reading.as_typed = bool(self._dotted) or all(each.search(whole) for each in self._typed)
        return reading

    def _is_named(self, names: list[str]) -> float:
        """1 if the query is one of these names, a little less for another form of it, or 0."""
        found = {tuple(words(name).split()) for name in names}
        if found.isdisjoint(self._names):
            return 0.0
        return 1.0 if self._names[0] in found else _OTHER_FORM

    def _has_all(self, text: str) -> bool:
        return all(self._all.counts(folded(composed(text))))

    def _prose(self, plain: str) -> float:
        """As in BM25: each further use of a word counts for less, and less so in a long text."""
        damping = 2 + len(plain) / 10_000
        counts = self._all.counts(plain)
        score = _TEXT_HAS * sum(count / (count + damping) for count in counts) / len(counts)
        if self._named and len(self._names[0]) > 1:
            count = len(self._named.findall(plain))
            score += _PHRASE * count / (count + damping)
        return score

    def _candidates(self, texts: list[str]) -> Iterator[str]:
        """Yield the texts that hold the name somewhere, found in one pass over them all."""
        if self._named is None:
            return
        joined = composed("\n".join(text.replace("\n", " ") for text in texts))
        at = 0
        index = 0
        last = -1
        for match in self._named.finditer(folded(joined)):
            index += joined.count("\n", at, match.end())
            at = match.end()
            if index != last:
                last = index
                yield texts[index]

    def _anchor(self, reading: Reading) -> float:
        def worth(anchor: str) -> float:
            names = anchor_names(anchor)
            share = self._is_named(names)
            if self._query not in names:  # `__len__` is not quite `len`
                share *= _OTHER_FORM
            return share if self._is_named(names[:1]) else share * _PART_OF_ANCHOR

        share, reading.fragment = _best(self._candidates(anchors_of(reading.record)), worth)
        return share

    def _heading(self, reading: Reading, text: str, is_title: bool) -> float:
        headings = headings_of(reading.record)
        share, heading = _best(
            self._candidates(headings), lambda each: self._is_named(heading_names(each))
        )
        if heading is None:
            return _HEADING_HAS if any(map(self._has_all, headings[:200])) else 0.0
        reading.is_named = True
        if not is_title:
            # The last, since a table of contents comes first.
            found = list(re.finditer(f"^{re.escape(composed(heading))}.?$", text, re.M))
            reading.line = found[-1].start() if found else None
        return _HEADING_IS * share

    def _definition(self, text: str, plain: str, has_anchor: bool) -> int | None:
        """Return where a line starts with the name, and goes on as a reference's entry does."""
        patterns = [self._named, self._defined] if has_anchor else [self._named]
        for sought in filter(None, patterns):
            matches = islice(sought.finditer(plain), _MAX_DEFINITIONS)
            entries = (self._entry_at(match, text, has_anchor) for match in matches)
            if best := min(filter(None, entries), default=None):
                return best.line_start
        return None

    def _entry_at(self, match: re.Match[str], text: str, has_anchor: bool) -> _Entry | None:
        start = text.rfind("\n", 0, match.start()) + 1
        if match.start() - start >= _MAX_DEFINITION_PREFIX:
            return None
        after = _DEFINITION.match(text, match.end())
        if not (after and _BEFORE_DEFINITION.fullmatch(text, start, match.start())):
            return None
        follows_words = " " in text[start : match.start()]
        if follows_words and not has_anchor:
            return None
        return _Entry(
            is_other_form=tuple(match[0].split()) != self._names[0],
            is_qualified=follows_words and not after[0],
            is_call=text.endswith("()", 0, after.end() + 1),
            is_bare=not after[0],
            line_start=start,
        )

    def _links_so_named(self, record: Record) -> Iterator[tuple[str, str]]:
        """The target and fragment of each link whose text is the query."""
        if self._named is None or not record.links or len(record.links) > _MAX_LINKS:
            return
        links = _LINKS.decode(record.links)
        texts = self._candidates(list({link.text for link in links}))
        named = {text for text in texts if self._is_named(heading_names(text))}
        yield from ((link.url, link.fragment) for link in links if link.text in named)


def _best(texts: Iterator[str], worth: Callable[[str], float]) -> tuple[float, str | None]:
    """The first of those that are worth the most, if any is worth anything."""
    scored = ((worth(text), text) for text in islice(texts, 200))
    share, text = max(scored, key=lambda pair: pair[0], default=(0.0, ""))
    return share, text if share else None
