"""Which pages to read."""

from __future__ import annotations

import re
import string
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from sitewalk.errors import UsageError
from sitewalk.store.rows import marks

StatusFilter = int | str | Iterable[int | str] | None
"""Statuses such as `404`, `"5xx"`, `"400-499"` or `"failed"`; in one string, with commas."""


@dataclass(frozen=True)
class Query:
    status: StatusFilter = None
    url: str | None = None
    """Text that the URL contains, in any case."""
    depth: int | None = None
    links_to: bytes | None = None
    """The fingerprint of a URL that the page links to."""
    kinds: tuple[str, ...] = ("page",)

    def validate(self) -> None:
        """Raise UsageError for a bad filter."""
        self.sql()

    def sql(self) -> tuple[str, list[Any]]:
        """A condition on `pages p`, and its parameters."""
        conditions, parameters = [f"p.kind IN ({marks(len(self.kinds))})"], list[Any](self.kinds)
        if statuses := _statuses(self.status):
            conditions.append(f"({' OR '.join(map(_status_sql, statuses))})")
        if self.url:
            conditions.append("lower(p.url) LIKE ? ESCAPE '!'")
            # A stored URL is ASCII, so `café` has to be looked for as `caf%c3%a9`.
            text = quote(self.url, safe=string.punctuation, errors="replace")
            parameters.append("%" + re.sub("[!%_]", r"!\g<0>", text.lower()) + "%")
        if self.depth is not None:
            conditions.append("p.depth = ?")
            parameters.append(self.depth)
        if self.links_to is not None:
            conditions.append("p.seq IN (SELECT seq FROM edges WHERE target = ?)")
            parameters.append(self.links_to)
        return " AND ".join(conditions), parameters


def _statuses(status: StatusFilter) -> list[str]:
    given = [] if status is None else [status] if isinstance(status, int | str) else status
    return [word for each in given for word in str(each).lower().replace(",", " ").split()]


def _status_sql(word: str) -> str:
    if word == "failed":
        return "p.error_kind IS NOT NULL"
    match = re.fullmatch(r"([1-9])xx|([1-9][0-9]{2})(?:-([1-9][0-9]{2}))?", word)
    if match is None or (match[3] and match[3] < match[2]):
        raise UsageError(f"{word!r} is not a status: expected one like 404, 5xx, 400-499 or failed")
    low, high = (match[1] + "00", match[1] + "99") if match[1] else (match[2], match[3] or match[2])
    return f"p.status BETWEEN {low} AND {high}"


ROWS = Query(kinds=("page", "check", "download"))
"""What a crawl's output has a row for."""
