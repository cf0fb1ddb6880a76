"""A redirect map: a table of old URLs and, optionally, where each should lead."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sitewalk.config.seeds import parse_seed, quoted
from sitewalk.errors import UsageError
from sitewalk.inputs.tables import Row, read_table
from sitewalk.standards.urls import origin_of

_LOOKS_LIKE_URL = re.compile(r"https?:/|/|(?:localhost|[\w.-]+\.[^\W\d][\w-]+|[\d.]{7,})[:/]", re.I)
_HOST = re.compile(r"[\w.-]+\.[a-z]{2,}", re.I)
_NEW = re.compile(r"\b(?:new|to|target|destination|dest|expected|final|after)\b")
_OLD = re.compile(r"\b(?:old|from|source|original|origin|legacy|current|before)\b")
_ANY = re.compile(r"\b(?:urls?|address|link|path|page)\b")
_NONE = ("", "-", "–", "—", "n/a", "none")
_MAX_HEADER_ROWS = 10


class Move(NamedTuple):
    """One row of a map."""

    old: str
    expected: str | None
    """A whole URL, or a path on the old URL's site."""


def read_map(path: str, old_site: str | None, new_site: str | None) -> list[Move]:
    """Read a map from a file. `old_site` and `new_site` complete its paths."""
    rows = read_table(path, "redirect map")
    first = next((at for at, row in enumerate(rows) if any(map(_is_url, row[1]))), None)
    if first is None or first > _MAX_HEADER_ROWS:
        raise UsageError(f"the redirect map {path} has no URLs in its first rows")
    header = rows[first - 1][1] if first else []
    body = rows[first:]
    try:
        old, new = _columns(header, body)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    moves = []
    for number, cells in body:
        if cells == header:
            continue
        try:
            moves.append(_move(_cell(cells, old), _cell(cells, new), old_site, new_site))
        except UsageError as error:
            raise UsageError(f"{path}, line {number}: {error}") from None
    return moves


def moves_of(
    pairs: Mapping[str, str | None] | Iterable[str | tuple[str, str | None]],
    old_site: str | None,
    new_site: str | None,
) -> list[Move]:
    """Make a map from Python values, as `read_map` does from a file."""
    rows = pairs.items() if isinstance(pairs, Mapping) else pairs
    moves = []
    for row in rows:
        old, new = (row, None) if isinstance(row, str) else row
        moves.append(_move(old, new or "", old_site, new_site))
    if not moves:
        raise UsageError("the redirect map has no URLs")
    return moves


def _is_url(cell: str) -> bool:
    return bool(_LOOKS_LIKE_URL.match(cell) or _HOST.fullmatch(cell))


def _cell(cells: list[str], column: int | None) -> str:
    return cells[column] if column is not None and column < len(cells) else ""


def _columns(header: list[str], body: list[Row]) -> tuple[int, int | None]:
    """Choose the columns of old and new URLs: by the header, or else in that order."""
    with_urls = sorted({at for _, cells in body for at, cell in enumerate(cells) if _is_url(cell)})
    names = {at: _words(_cell(header, at)) for at in with_urls}
    named_new = [at for at in with_urls if _NEW.search(names[at]) and not _OLD.search(names[at])]
    others = [at for at in with_urls if at not in named_new]
    named_old = [at for at in others if _OLD.search(names[at])] or others
    if len(with_urls) == 1:
        if named_new:
            raise UsageError(f"only the column {header[named_new[0]]!r} holds URLs or paths from /")
        return with_urls[0], _column_headed_new(header, with_urls)
    if len(with_urls) == 2 and len(named_new) < 2:
        return named_old[0], next(at for at in with_urls if at != named_old[0])
    named_old = [at for at in named_old if _ANY.search(names[at])] or named_old
    named_new = [at for at in named_new if "expected" in names[at]] or named_new
    if len(named_old) != 1 or len(named_new) != 1:
        raise UsageError(f"{len(with_urls)} columns hold URLs: head two of them old and new")
    return named_old[0], named_new[0]


def _column_headed_new(header: list[str], with_urls: list[int]) -> int | None:
    """Find a column that is headed as the new URL but holds none, so that its mistakes are told."""
    for column, name in enumerate(header):
        if column not in with_urls and _NEW.fullmatch(_ANY.sub("", _words(name)).strip()):
            return column
    return None


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower()


def _move(old: str, expected: str, old_site: str | None, new_site: str | None) -> Move:
    if not old:
        raise UsageError("the old URL is missing")
    if _is_path(old) and old_site is None:
        raise UsageError(f"{quoted(old)} is a path: give --old-site with the old site's address")
    url = _url(old, old_site)
    if expected.lower() in _NONE:
        return Move(url, None)
    if _is_path(expected) and new_site is None:
        return Move(url, expected)
    return Move(url, _url(expected, new_site))


def _is_path(text: str) -> bool:
    return text.startswith("/") and not text.startswith("//")


def _url(text: str, site: str | None) -> str:
    if site and _is_path(text):
        text = origin_of(parse_seed(site)) + text
    try:
        if _is_url(text):
            return parse_seed(text)
    except UsageError:
        pass
    raise UsageError(f"{quoted(text)} is neither a URL nor a path that starts with /")
