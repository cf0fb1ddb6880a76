"""The lines and words of a PDF's page, with their places, in the order that they are drawn."""

from __future__ import annotations

import ctypes
import math
import re
import unicodedata
from collections.abc import Iterator
from typing import Any, NamedTuple

from pypdfium2 import raw

from sitewalk.extract.pdf_layout import BREAK, Line

_FIXED_WIDTH = re.compile(rb"(?i)mono|courier|consol|menlo|cmtt|sftt|typewriter|NimbusMon")
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
_WORD = re.compile(rf"[^\s{BREAK}]+{BREAK}?|{BREAK}")
_NOTHING = "\0"
"""Holds the place of a character, so that offsets stay PDFium's."""
_COMBINING = dict(
    zip(
        "`´ˆ˜¯˘˙¨˚˝ˇ¸˛",
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328",
        strict=True,
    )
)
_ACCENT = re.compile(f"[{''.join(_COMBINING)}]")
_DOTTED = {"\u0131": "i", "\u0237": "j"}
_LONGEST_MENDED = 2000
"""Characters in a line. Each accent is compared with each letter."""


class Word(NamedTuple):
    """Places are in points, from the bottom left of the page."""

    text: str
    left: float
    right: float
    middle: float


class Worded(NamedTuple):
    """A line and its words."""

    line: Line
    words: list[Word]


class _Box(NamedTuple):
    left: float
    right: float
    bottom: float
    top: float


class _Characters:
    """What PDFium knows of the character at each offset of a page's text."""

    def __init__(self, text_page: Any) -> None:
        self._handle = text_page.raw
        text = text_page.get_text_range(errors="replace")
        self.text = _ASTRAL.sub(rf"\g<0>{_NOTHING}", text)  # PDFium counts in UTF-16
        self._has_gaps = len(self.text) != text_page.count_chars()
        self._rectangle = raw.FS_RECTF()
        self._matrix = raw.FS_MATRIX()
        self._x = ctypes.c_double()
        self._y = ctypes.c_double()

    def box(self, offset: int) -> _Box:
        found = self._rectangle
        raw.FPDFText_GetLooseCharBox(self._handle, self._index(offset), found)
        return _Box(found.left, found.right, found.bottom, found.top)

    def origin(self, offset: int) -> tuple[float, float]:
        raw.FPDFText_GetCharOrigin(self._handle, self._index(offset), self._x, self._y)
        return self._x.value, self._y.value

    def size(self, offset: int) -> float:
        index = self._index(offset)
        raw.FPDFText_GetMatrix(self._handle, index, self._matrix)
        scale = math.hypot(self._matrix.c, self._matrix.d)
        return round(abs(float(raw.FPDFText_GetFontSize(self._handle, index)) * scale), 1)

    def is_fixed_width(self, offset: int) -> bool:
        font = ctypes.create_string_buffer(128)
        raw.FPDFText_GetFontInfo(self._handle, self._index(offset), font, len(font), None)
        return bool(_FIXED_WIDTH.search(font.value))

    def _index(self, offset: int) -> int:
        if self._has_gaps:
            return int(raw.FPDFText_GetCharIndexFromTextIndex(self._handle, offset))
        return offset


def lines_of(text_page: Any) -> Iterator[Worded]:
    characters = _Characters(text_page)
    start = 0
    for drawn in characters.text.split("\r\n"):
        text = drawn
        if len(text) <= _LONGEST_MENDED and _ACCENT.search(text):
            text = _with_accents_joined(text, start, characters)
        if text.replace(_NOTHING, "").strip():
            yield Worded(_line(text, start, characters), list(_words(text, start, characters)))
        start += len(drawn) + 2


def _line(text: str, start: int, characters: _Characters) -> Line:
    blank = f" \t\xa0{_NOTHING}"
    first = start + len(text) - len(text.lstrip(blank))
    last = start + len(text.rstrip(blank)) - 1
    left, top = characters.origin(first)
    _, bottom = characters.origin(last)
    size = characters.size(first)
    least_size = min(size, characters.size(last))
    is_code = characters.is_fixed_width(first) and characters.is_fixed_width(last)
    return Line(text.replace(_NOTHING, ""), left, top, bottom, size, least_size, is_code)


def _words(text: str, start: int, characters: _Characters) -> Iterator[Word]:
    for match in _WORD.finditer(text):
        if word := match[0].replace(_NOTHING, ""):
            first = characters.box(start + match.end() - len(match[0].lstrip(_NOTHING)))
            last = characters.box(start + match.start() + len(match[0].rstrip(_NOTHING)) - 1)
            left = min(first.left, last.left)
            yield Word(word, left, max(first.right, last.right), (first.bottom + first.top) / 2)


def _with_accents_joined(text: str, start: int, characters: _Characters) -> str:
    """Give each accent to the letter that it is drawn over, as in TeX. Nothing moves.

    PDFium may put such an accent before its letter, after it, or at the end of the line.
    """
    letters = list(text)
    boxes = {
        at: characters.box(start + at)
        for at, letter in enumerate(text)
        if letter.isalpha() and letter not in _COMBINING
    }
    for accent in _ACCENT.finditer(text):
        at = accent.start()
        box = characters.box(start + at)
        base = next((each for each in boxes if _is_over(box, boxes[each])), None)
        if base is None:
            continue
        letter = _DOTTED.get(letters[base], letters[base])
        joined = unicodedata.normalize("NFC", letter + _COMBINING[accent[0]])
        if len(joined) > 1:
            continue
        letters[base] = joined
        letters[at] = _NOTHING
        for before, after, space in ((at - 1, at + 2, at + 1), (at - 2, at + 1, at - 1)):
            is_between = before in boxes and after in boxes and text[space] == " "
            if is_between and _touch(boxes[before], boxes[after]):
                letters[space] = _NOTHING
    return "".join(letters)


def _is_over(accent: _Box, letter: _Box) -> bool:
    is_level = abs(accent.bottom - letter.bottom) < (letter.top - letter.bottom) / 2
    return is_level and letter.left < (accent.left + accent.right) / 2 < letter.right


def _touch(one: _Box, other: _Box) -> bool:
    return abs(other.left - one.right) < (one.top - one.bottom) / 8
