"""What a URL alone says: its words, its dates, and the shape that its family shares."""

from __future__ import annotations

import re
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

from sitewalk.standards.urls import target_of

WORD = re.compile(r"[^\W_]+")
YEAR = r"(?:19|20|21)\d\d"
NUMERIC_DATE = (
    r"[12]\d{3}(?:[-/.]\d\d?[-/.]|[-/]W?)\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d\d?[-/][12]\d{3}"
)
UNIX_TIME = r"[12]\d{9}(?:\d{3})?"
TOKEN = re.compile(
    r"(?<![^\W_])(?:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}"
    r"|(?=\d*[a-f])(?=[a-f]*\d)[\da-f]{8,}"
    r"|(?=(?:[a-z]*\d+[a-z]){2})[\da-z]{20,})(?![^\W_])"
)
"""What a machine makes up, in lower case: a UUID, a hash or a session's key."""

_COMPACT_DATE = rf"{YEAR}(?:0[1-9]|1[0-2])(?:\d\d){{0,4}}"
_DATE = re.compile(rf"(?<![^\W_])(?:{NUMERIC_DATE}|{_COMPACT_DATE}|{UNIX_TIME}|{YEAR})(?![^\W_T])")
_DATE_NAME = re.compile(
    r"[?&_](?:(?:year|month|week|day|date|time|timestamp)=|y=\d{4}|t=-?\d{8})", re.I
)
_POSITION = re.compile(r"(?:[?&;_](?:paged?|offset|start|skip)=|[^/]/page/)(\d{1,18})\b", re.I)
_NUMBER = re.compile(r"\d+")
_SECTION = re.compile(r"[a-z]+(?:\.[a-z]+)?")
"""A first segment such as `events` or `index.php`, and not the title of one page."""
_MODES = frozenset(("a", "act", "action", "cmd", "do", "mode", "op", "tab", "task", "view"))
_MAX_SEGMENTS = 4
_MAX_NAMES = 3
"""Longer paths are one family, and so are longer queries, since there is no end to their forms."""
_MAX_NAME = 40
_MORE = "…"


class Shape(NamedTuple):
    """What the URLs of one family have in common."""

    segments: tuple[str, ...]
    """Each is a word, `{date}`, `*`, or an ellipsis for any that follow."""
    parameters: tuple[str, ...]
    """Such as `id=*` and `action=edit`, or an ellipsis for many."""

    def __str__(self) -> str:
        path = "/" + "/".join(self.segments)
        return f"{path}?{'&'.join(self.parameters)}" if self.parameters else path

    def pattern(self) -> str:
        """Return an `--exclude` pattern for the URLs of this shape."""
        wildcards = {"*": "[^/?]+", "{date}": r"[^/?]*\d(/\d+)*[^/?]*", _MORE: "[^?]+"}
        path = "/".join(wildcards.get(each) or re.escape(each) for each in self.segments)
        start = f"re://[^/]+/{path}/?" if path else "re://[^/]+/"
        if not self.parameters:
            return f"{start}$"
        return rf"{start}\?" + "".join(map(_lookahead, self.parameters))


def _lookahead(parameter: str) -> str:
    if parameter == _MORE:
        return f"(?=(.*[&;]){{{_MAX_NAMES}}})"
    if parameter == "*":
        return ""
    name, _, value = parameter.partition("=")
    ending = "" if value == "*" else rf"{value}\b"
    return rf"(?=.*\b{re.escape(name)}={ending})"


def shape_of(url: str) -> Shape:
    path, _, query = target_of(url).partition("?")
    return Shape(_segments(path), _parameters(query))


def _segments(path: str) -> tuple[str, ...]:
    shown: list[str] = []
    for segment in filter(None, _DATE.sub("{date}", path).split("/")):
        if len(shown) == _MAX_SEGMENTS:
            return (*shown, _MORE)
        if "{date}" in segment:
            shown.append("{date}")
        elif not shown and _SECTION.fullmatch(segment):
            shown.append(segment)
        else:
            shown.append("*")
    return tuple(shown)


def _parameters(query: str) -> tuple[str, ...]:
    modes = set()
    others = []
    for pair in filter(None, re.split("[&;]", query)):
        name, equals, value = pair.partition("=")
        if not equals or len(name) > _MAX_NAME:
            others.append("*")
        elif name in _MODES and value.isalpha() and len(value) <= _MAX_NAME:
            modes.add(pair)
        else:
            others.append(f"{name}=*")
    if len(modes) + len(others) > _MAX_NAMES:
        others = [_MORE]
    return (*sorted(modes), *sorted(set(others)))


def path_words(url: str) -> list[str]:
    """Return the words and numbers of the path, less its dates, tokens and page numbers."""
    path = unquote(target_of(url).partition("?")[0])
    path = _DATE.sub(" ", _POSITION.sub(_before_number, path))
    return WORD.findall(TOKEN.sub(" ", path.lower()))


def _before_number(position: re.Match[str]) -> str:
    return position[0].removesuffix(position[1])


def positions(url: str) -> list[int]:
    """Return the numbers that say how far into a list a URL is."""
    return [int(number) for number in _POSITION.findall(target_of(url))]


def is_dated(url: str) -> bool:
    target = unquote(target_of(url))
    return bool(_DATE.search(target) or _DATE_NAME.search(target))


def is_in_series(url: str, other: str) -> bool:
    """Say whether two URLs differ only in their numbers."""
    return _NUMBER.sub("", url) == _NUMBER.sub("", other)


def is_view(url: str, parent: str | None) -> bool:
    """Say whether a URL looks like a filter or a sort order of what other pages show."""
    path, _, query = url.partition("?")
    parent_path, _, parent_query = (parent or "").partition("?")
    if query and path == parent_path and _count(query) > _count(parent_query):
        return True
    return _count(query) >= _MAX_NAMES and not is_dated(url)


def _count(query: str) -> int:
    return query.count("&") + 1 if query else 0


def has_return_address(url: str) -> bool:
    """Say whether the query names a page to come back to, by its address or by its title."""
    pairs = parse_qsl(url.partition("?")[2])
    return any(value.startswith(("/", "http")) or "return" in name.lower() for name, value in pairs)
