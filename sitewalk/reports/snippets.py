"""The passage of a page that best shows why it matched."""

from __future__ import annotations

import re
from bisect import bisect_left
from itertools import islice
from typing import NamedTuple

from sitewalk.store.terms import Term, Terms
from sitewalk.store.words import UNSPACED, composed, folded

LENGTH = 200
_LEAD = 50
"""Characters shown before the first match."""
_NEARBY = 2000
_MOST_MATCHES = 200
"""For each group of terms, in one page."""
_LETTER = f"[^ {UNSPACED}]"
_IS_LETTER = re.compile(_LETTER)

_Span = tuple[int, int, int]
"""Start, end, and the number of the group of terms that matched there."""


class Piece(NamedTuple):
    """A run of crawled text, not escaped in any way."""

    text: str
    is_match: bool


_CUT = Piece("…", False)


class Highlighter:
    """Finds a query's terms in text."""

    def __init__(self, terms: Terms) -> None:
        groups = list(terms.inflected().wanted)
        if dotted := terms.dotted():  # the page of `Queue.put` may say only `put`
            groups = [(*groups[0], Term(dotted[-1:]))]
        self._groups = [re.compile("|".join(map(pattern, group))) for group in groups]

    def whole(self, text: str) -> list[Piece]:
        text = composed(text)
        return _pieces(text, self._spans(text), 0, len(text))

    def passage(self, text: str, line: int | None = None) -> list[Piece]:
        """The stretch that has the most of the terms; if there is none, the opening.

        Given a `line`, an offset into the composed text, it is the stretch that starts there.
        """
        text = composed(text)
        if line is not None:
            text = text[line : line + _NEARBY]
        elif len(text) > 2 * _NEARBY:  # tidying the spaces of a whole long page would cost the most
            near, _ = _best(self._spans(text))
            text = text[max(0, near - _NEARBY) : near + _NEARBY]
        text = " ".join(text.split())
        spans = self._spans(text)
        first, last = _best(spans) if line is None else (0, 0)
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

    def around(self, text: str, line: int | None = None) -> tuple[list[Piece], list[Piece]]:
        """The whole text in two parts. The second starts at the match that `passage` shows."""
        text = composed(text)
        spans = self._spans(text)
        at = _best(spans)[0] if line is None else line
        later = [(low + at, high + at, group) for low, high, group in self._spans(text[at:])]
        at = later[0][0] if later else at
        return _pieces(text, spans, 0, at), _pieces(text, later, at, len(text))

    def counts(self, plain: str) -> list[int]:
        """How often each group of terms is in folded text."""
        return [len(group.findall(plain)) for group in self._groups]

    def _spans(self, text: str) -> list[_Span]:
        plain = folded(text)
        return sorted(
            (*match.span(), number)
            for number, group in enumerate(self._groups)
            for match in islice(group.finditer(plain), _MOST_MATCHES)
        )


def pattern(term: Term) -> str:
    """Return a term's regex. A word's left edge comes after its letters, which is quicker."""
    parts = [
        f"{word}(?<!{_LETTER}{word})(?!{_LETTER})" if _IS_LETTER.match(word) else word
        for word in term.words
    ]
    if term.prefix:
        parts[-1] = parts[-1].replace(f"(?!{_LETTER})", f"{_LETTER}*")
    return " *".join(parts)


def _best(spans: list[_Span]) -> tuple[int, int]:
    """The match that the most groups follow closely; of equals, the earliest."""

    def groups_near(at: int) -> int:
        stop = bisect_left(spans, (spans[at][0] + LENGTH - _LEAD - 10,), at)
        return len({group for _, _, group in spans[at:stop]})

    if not spans:
        return 0, 0
    start, end, _ = spans[max(range(len(spans)), key=groups_near)]
    return start, min(end, start + 3 * LENGTH)


def _pieces(text: str, spans: list[_Span], start: int, end: int) -> list[Piece]:
    pieces = []
    at = start
    for low, high, _ in spans:
        low = max(low, at)
        high = min(high, end)
        if low < high:
            pieces += [Piece(text[at:low], False), Piece(text[low:high], True)]
            at = high
    return [piece for piece in (*pieces, Piece(text[at:end], False)) if piece.text]
