"""HTTP headers."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar, overload

from sitewalk.errors import UsageError

TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
T = TypeVar("T")
SECRET_HEADER = re.compile(r"auth|cookie|token|secret|passw|api-?key|access-key|session", re.I)
"""Finds the names of the request headers that may be credentials."""
_SPACE = " \t\r\n"
_FORBIDDEN = re.compile("[\x00-\x08\x0a-\x1f\x7f]")


class Headers(Mapping[str, str]):
    """A response's headers, by name in any case. A repeated header gives its first value."""

    __slots__ = ("_first", "pairs")

    def __init__(self, pairs: Iterable[tuple[str, str]] | Mapping[str, str] = ()) -> None:
        if isinstance(pairs, Mapping):
            pairs = pairs.items()
        self.pairs: list[tuple[str, str]] = list(pairs)
        self._first = {name.lower(): value for name, value in reversed(self.pairs)}

    @classmethod
    def parse(cls, lines: Iterable[bytes]) -> Headers:
        """Parse raw header lines. A malformed one is passed over, and costs none of the others."""
        pairs: list[tuple[str, str]] = []
        for raw in lines:
            line = raw.decode("latin-1")
            if pairs and line.startswith((" ", "\t")):  # it continues the line before
                name, value = pairs[-1]
                pairs[-1] = name, f"{value} {line.strip(_SPACE)}"
                continue
            name, colon, value = line.partition(":")
            name = name.rstrip(" \t")
            if colon and TOKEN.fullmatch(name):
                pairs.append((name, value.strip(_SPACE)))
        return cls(pairs)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name.lower() in self._first

    def __getitem__(self, name: str) -> str:
        return self._first[name.lower()]

    @overload
    def get(self, name: str, /) -> str | None: ...
    @overload
    def get(self, name: str, /, default: T) -> str | T: ...
    def get(self, name: str, /, default: Any = None) -> Any:
        return self._first.get(name.lower(), default)

    def get_all(self, name: str) -> list[str]:
        name = name.lower()
        if name not in self._first:
            return []
        return [value for key, value in self.pairs if key.lower() == name]

    def __iter__(self) -> Iterator[str]:
        return reversed(self._first)

    def __len__(self) -> int:
        return len(self._first)

    def __repr__(self) -> str:
        return f"Headers({self.pairs!r})"


def checked_header(name: str, value: str) -> tuple[str, str]:
    """Check that a request header is safe to send. The error never shows the value."""
    if not isinstance(name, str) or not TOKEN.fullmatch(name.strip()):
        raise UsageError("a header is written 'Name: value', with no spaces in the name")
    if not isinstance(value, str) or _FORBIDDEN.search(value.strip()):
        raise UsageError(f"the value of header {name} must be one line of text")
    return name.strip(), value.strip()


def merged(base: Mapping[str, str], more: Mapping[str, str]) -> dict[str, str]:
    """Lay `more` over `base`, whatever the case of the names."""
    if not more:
        return dict(base)
    names = {name.lower() for name in more}
    return {**{name: value for name, value in base.items() if name.lower() not in names}, **more}
