"""Finding a query's terms in text, and marking them."""

from __future__ import annotations

import re
from itertools import islice
from typing import NamedTuple

from sitewalk.store.terms import Term, Terms
from sitewalk.store.words import UNSPACED, composed, folded

LENGTH = 200
_LEAD = 50
"""Characters shown before the first match."""
IN_SIGHT = LENGTH - _LEAD - 10
"""A snippet shows the matches that start this near after its first."""
_MOST_MATCHES = 500
"""For each group of terms, in one page."""
_LETTER = f"[^ {UNSPACED}]"
_ALPHABETIC = "[!-\u052f]"
"""A Latin, Greek or Cyrillic letter of folded text. It compiles far quicker than `_LETTER`."""
_IS_LETTER = re.compile(_LETTER)


class Span(NamedTuple):
    """A match."""

    start: int
    end: int
    group: int
    """The number of the group of terms that matched."""


class Piece(NamedTuple):
    """A run of crawled text, not escaped in any way."""

    text: str
    is_match: bool


_CUT = Piece("…", False)


class Highlighter:
    """Finds a query's terms in text."""

    def __init__(self, terms: Terms) -> None:
        groups = terms.inflected().wanted
        self._groups = [any_of(group) for group in groups]
        self._counted = self._groups
        self._last_part = None
        if dotted := terms.dotted():  # the page of `Queue.put` may say only `put`
            self._last_part = any_of((Term(dotted[-1:]),))
            self._counted = [any_of((*groups[0], Term(dotted[-1:])))]

    def whole(self, text: str) -> list[Piece]:
        text = composed(text)
        return _pieces(text, self.spans(text), 0, len(text))

    def snippet(self, passage: str, at: int) -> list[Piece]:
        """Return the stretch of a composed passage that shows the match at an offset."""
        first = len(re.sub(r"\s+", " ", passage[:at]).lstrip())
        text = " ".join(passage.split())
        spans = self._spans_opening_at(text, first, len(passage[at:].partition("\n")[0]))
        last = next((span.end for span in spans if span.start == first), first)
        start = max(0, min(first - _LEAD, len(text) - LENGTH))
        if start:
            start = text.find(" ", start - 1, first) + 1 or start
        end = min(len(text), max(start + LENGTH, last))
        if end < len(text) and (space := text.rfind(" ", max(last, end - 30), end + 1)) > 0:
            end = space
        pieces = _pieces(text, spans, start, end)
        if start:
            pieces.insert(0, _CUT)
        return [*pieces, _CUT] if end < len(text) else pieces

    def around(self, text: str, at: int) -> tuple[list[Piece], list[Piece]]:
        """Cut a whole composed text in two, at the first match in the line from an offset on."""
        line_length = len(text[at:].partition("\n")[0])
        later = self._spans_opening_at(text[at:], 0, line_length)
        later = [Span(start + at, end + at, group) for start, end, group in later]
        if later and later[0].start <= at + line_length:
            at = later[0].start
        return _pieces(text, self.spans(text[:at]), 0, at), _pieces(text, later, at, len(text))

    def counts(self, plain: str) -> list[int]:
        """How often each group of terms is in folded text."""
        return [len(group.findall(plain)) for group in self._counted]

    def spans(self, text: str, start: int = 0, end: int | None = None) -> list[Span]:
        """Return the matches in composed text, or in a stretch of it, in order."""
        plain = folded(text[start:end])
        return sorted(
            Span(start + match.start(), start + match.end(), number)
            for number, group in enumerate(self._groups)
            for match in islice(group.finditer(plain), _MOST_MATCHES)
        )

    def _spans_opening_at(self, text: str, at: int, line_length: int) -> list[Span]:
        """Return the matches, and the last part of a name where that alone is on the hit's line."""
        spans = self.spans(text)
        end = at + line_length
        if self._last_part is None or any(at <= span.start < end for span in spans):
            return spans
        part = self._last_part.search(folded(text[:end]), at)
        return sorted([*spans, Span(*part.span(), 0)]) if part else spans


def any_of(terms: tuple[Term, ...]) -> re.Pattern[str]:
    """Return the regex that finds any of the terms in folded text."""
    return re.compile("|".join(map(_pattern, terms)))


def _pattern(term: Term) -> str:
    """Return a term's regex. A word's left edge comes after its letters, which is quicker."""
    parts = []
    for number, word in enumerate(term.words, 1):
        if not _IS_LETTER.match(word):
            parts.append(word)
            continue
        letter = _ALPHABETIC if word.isascii() else _LETTER
        goes_on = term.prefix and number == len(term.words)
        ending = f"{_LETTER}*" if goes_on else f"(?!{letter})"
        parts.append(f"{word}(?<!{letter}{word}){ending}")
    return " *".join(parts)


def _pieces(text: str, spans: list[Span], start: int, end: int) -> list[Piece]:
    pieces = []
    at = start
    for low, high, _ in spans:
        low = max(low, at)
        high = min(high, end)
        if low < high:
            pieces += [Piece(text[at:low], False), Piece(text[low:high], True)]
            at = high
    return [piece for piece in (*pieces, Piece(text[at:end], False)) if piece.text]
