"""The order in which people expect text: Élan before Tea, and 2 before 100."""

from __future__ import annotations

import re
import unicodedata

SortKey = tuple[tuple[str, int], ...]

_TEXT_AND_NUMBER = re.compile(r"(\D*)(\d{0,100})")
_ACCENTS = re.compile("[\u0300-\u036f]")
_PLAIN_LETTERS = str.maketrans({"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ı": "i"})
"""The Latin letters that Unicode does not split into a plain letter and an accent."""


def as_people_sort(text: str) -> SortKey:
    """Return a key that ignores case and accents, and compares numbers by their value."""
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    parts = _TEXT_AND_NUMBER.findall(plain.translate(_PLAIN_LETTERS))
    return tuple((words, int(digits or -1)) for words, digits in parts)
