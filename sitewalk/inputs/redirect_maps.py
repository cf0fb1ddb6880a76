"""A redirect map: a table of old URLs and, optionally, where each should lead."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sitewalk.config.seeds import parse_seed
from sitewalk.errors import UsageError
from sitewalk.inputs.tables import Row, read_table
from sitewalk.safetext import printable, redact_written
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
        try:
            if cells != header:
                moves.append(_move(_cell(cells, old), _cell(cells, new), old_site, new_site))
        except UsageError as error:
            raise UsageError(f"{path}, line {number}: {error}") from None
    return moves


def moves_of(
    pairs: Mapping[str, str | None] | Iterable[str | tuple[str, str | None]],
    old_site: str | None,
    new_site: str | None,
) -> list[Move]:
    rows = pairs.items() if isinstance(pairs, Mapping) else pairs
    both = ((row, None) if isinstance(row, str) else row for row in rows)
    if not (moves := [_move(old, new or "", old_site, new_site) for old, new in both]):
        raise UsageError("the redirect map has no URLs")
    return moves


def _is_url(cell: str) -> bool:
    return bool(_LOOKS_LIKE_URL.match(cell) or _HOST.fullmatch(cell))


def _cell(cells: list[str], column: int | None) -> str:
    return cells[column] if column is not None and column < len(cells) else ""


def _columns(header: list[str], body: list[Row]) -> tuple[int, int | None]:
    """Of the columns that hold URLs, those that the header names, or else old and then new."""
    holding = sorted({at for _, cells in body for at, cell in enumerate(cells) if _is_url(cell)})
    names = {at: _words(_cell(header, at)) for at in holding}
    news = [at for at in holding if _NEW.search(names[at]) and not _OLD.search(names[at])]
    others = [at for at in holding if at not in news]
    olds = [at for at in others if _OLD.search(names[at])] or others
    if len(holding) == 1:
        if news:
            raise UsageError(f"only the column {header[news[0]]!r} holds URLs or paths from /")
        return holding[0], _named_but_odd(header, holding)
    if len(holding) == 2 and len(news) < 2:
        return olds[0], next(at for at in holding if at != olds[0])
    olds = [at for at in olds if _ANY.search(names[at])] or olds
    news = [at for at in news if "expected" in names[at]] or news
    if len(olds) != 1 or len(news) != 1:
        raise UsageError(f"{len(holding)} columns hold URLs: head two of them old and new")
    return olds[0], news[0]


def _named_but_odd(header: list[str], holding: list[int]) -> int | None:
    """A column that is headed as the new URL is read as that, so that its mistakes are told."""
    names = ((at, _words(name)) for at, name in enumerate(header) if at not in holding)
    return next((at for at, x in names if _NEW.fullmatch(_ANY.sub("", x).strip())), None)


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower()


def _move(old: str, expected: str, old_site: str | None, new_site: str | None) -> Move:
    if not old:
        raise UsageError("the old URL is missing")
    if _is_path(old) and old_site is None:
        raise UsageError(f"{_shown(old)} is a path: give --old-site with the old site's address")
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
    raise UsageError(f"{_shown(text)} is neither a URL nor a path that starts with /")


def _shown(text: str) -> str:
    return repr(printable(redact_written(text))[:200])
