"""Which pages to read."""

from __future__ import annotations

import math
import re
import string
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from typing import Any
from urllib.parse import quote

from sitewalk.errors import UsageError
from sitewalk.store.rows import marks

StatusFilter = int | str | Iterable[int | str] | None
"""Statuses such as `404`, `"5xx"`, `"400-499"`, `"failed"` or `"none"`, or several with commas."""

_MOST_CASES = 32


@dataclass(frozen=True)
class Query:
    """Conditions that a page must all meet."""

    status: StatusFilter = None
    url: str | None = None
    """Text that the URL contains, in any case."""
    depth: int | None = None
    links_to: bytes | None = None
    """The fingerprint of a URL that the page links to."""
    kinds: tuple[str, ...] = ("page",)
    seqs: tuple[int, ...] | None = None
    """Only the pages with these numbers."""

    def validate(self) -> None:
        """Raise UsageError for a bad filter."""
        self.sql()

    def sql(self) -> tuple[str, list[Any]]:
        """Return a condition on `pages p`, and its parameters."""
        conditions = [f"p.kind IN ({marks(len(self.kinds))})"]
        parameters = list[Any](self.kinds)
        if statuses := _statuses(self.status):
            conditions.append(f"({' OR '.join(map(_status_sql, statuses))})")
        if self.url:
            spellings = _as_stored(self.url)
            tests = ["lower(p.url) LIKE ? ESCAPE '!'"] * len(spellings)
            conditions.append(f"({' OR '.join(tests)})")
            parameters += map(containing, spellings)
        if self.seqs is not None:  # there may be more of them than a statement takes parameters
            conditions.append(f"p.seq IN ({', '.join(f'{seq:d}' for seq in self.seqs) or 'NULL'})")
        if self.depth is not None:
            conditions.append("p.depth = ?")
            parameters.append(self.depth)
        if self.links_to is not None:
            conditions.append("p.seq IN (SELECT seq FROM edges WHERE target = ?)")
            parameters.append(self.links_to)
        return " AND ".join(conditions), parameters


def containing(text: str) -> str:
    """Return the pattern that finds the text with `LIKE ? ESCAPE '!'`."""
    return "%" + re.sub("[!%_]", r"!\g<0>", text) + "%"


def _as_stored(text: str) -> list[str]:
    """Return the text's spellings in a stored URL: `café` is `caf%c3%a9` or `caf%c3%89`."""
    letters = [{char} if char.isascii() else {char, char.upper()} for char in text.lower()]
    cases = {text, text.lower(), text.upper(), text.title(), text.capitalize()}
    if math.prod(map(len, letters)) <= _MOST_CASES:
        cases.update(map("".join, product(*letters)))
    return sorted(
        {quote(each, safe=string.punctuation, errors="replace").lower() for each in cases}
    )


def _statuses(status: StatusFilter) -> list[str]:
    if status is None:
        return []
    if isinstance(status, int | str):
        status = [status]
    return [word for each in status for word in str(each).lower().replace(",", " ").split()]


def _status_sql(word: str) -> str:
    if word == "failed":
        return "p.error_kind IS NOT NULL"
    if word == "none":
        return "p.status IS NULL"
    if re.fullmatch("[1-9]xx", word):
        return f"p.status BETWEEN {word[0]}00 AND {word[0]}99"
    if match := re.fullmatch("([1-9][0-9]{2})(?:-([1-9][0-9]{2}))?", word):
        low = match[1]
        high = match[2] or low
        if low <= high:
            return f"p.status BETWEEN {low} AND {high}"
    raise UsageError(f"{word!r} is not a status: expected one like 404, 5xx, 400-499 or failed")


ROWS = Query(kinds=("page", "check", "download"))
"""What a crawl's output has a row for."""
