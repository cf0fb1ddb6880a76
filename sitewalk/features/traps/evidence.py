"""What a page holds, reduced to hashes that can be compared with those of earlier pages."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from urllib.parse import unquote_plus
from zlib import crc32

from msgspec import Struct

from sitewalk.extract.assets import is_loaded
from sitewalk.features.traps.shapes import NUMERIC_DATE, WORD, YEAR, is_dated, shape_of
from sitewalk.records import Link
from sitewalk.standards.urls import hostname_of, target_of

_CLOCK = re.compile(
    r"(?<![\d.])(?:\d\d?:\d\d:\d\d(?:\.\d+)?"
    r"|\d{1,9}(?:\.\d{1,20})? ?(?:ms|s|secs?|seconds?|minutes? ago)\b)"
)
_NUMBER = re.compile(r"\d+")
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_WRITTEN_DATE = re.compile(
    rf"{NUMERIC_DATE}|\b(?:(?:{_DAY} )?[^\W\d]{{3,12}}\.?,? (?:{_DAY},? )?)?{YEAR}\b(?![-/.]\d)"
)
_MAX_IDS = 2
"""A URL with more numbers than this combines settings, and names no one thing."""
_PROSE = 12
"""A line of this many words says something by their order."""
_MAX_TEXT = 200_000
_CODE = ("script", "link")
"""Kinds of asset that are no content."""


class Evidence(Struct, array_like=True, gc=False):
    """Hashes of what one page shows. Words that only repeat its URL are left out."""

    pieces: list[int]
    """Each word, picture and line of prose."""
    lines: list[tuple[int, int]]
    """Each short line, as it stands and without the words of the URL. Both must be new."""
    whole: tuple[int, int]
    """All of its lines together in any order, in the same two forms."""
    listing: int
    """The paths that it links to outside its family."""
    nofollow: list[int]
    """The links that it marks as nofollow."""
    is_noindex: bool = False
    is_copy: bool = False
    """It names another page as canonical."""
    is_login_form: bool = False


def mark(text: str) -> int:
    """Return a hash that is the same in every process and run, which `hash` is not."""
    return crc32(text.encode(errors="replace"))


def evidence_of(url: str, text: str, links: Sequence[Link], assets: Iterable[Link]) -> Evidence:
    text = _CLOCK.sub(" ", _both_ends(text).lower())
    dated = is_dated(url)
    if dated:
        text = _WRITTEN_DATE.sub(" ", text)
    lines = set(text.splitlines())
    echo = _echo(url, dated, links)

    pieces = {each.url for each in assets if is_loaded(each) and each.kind not in _CODE}
    short_lines = []
    reduced_lines = set()
    for line in lines:
        words = [word for word in WORD.findall(line) if word not in echo]
        reduced = " ".join(words)
        reduced_lines.add(reduced)
        pieces.update(words)
        if len(words) >= _PROSE and not any(map(str.isdigit, words)):
            pieces.add(reduced)
        else:
            short_lines.append((mark(f"line {line}"), mark(f"reduced {reduced}")))

    return Evidence(
        pieces=[mark(each) for each in pieces],
        lines=short_lines,
        whole=(_mark_all("whole", lines), _mark_all("reduced whole", reduced_lines)),
        listing=_mark_all("listing", _paths_outside_family(url, links)),
        nofollow=[mark(link.url) for link in links if "nofollow" in link.rel],
    )


def _both_ends(text: str) -> str:
    """Bound the work on a huge page."""
    if len(text) <= _MAX_TEXT:
        return text
    return text[: _MAX_TEXT // 2] + text[-_MAX_TEXT // 2 :]


def _echo(url: str, dated: bool, links: Iterable[Link]) -> set[str]:
    """Return the words that a page may have just from URLs. Its own id is content."""
    subdomain = hostname_of(url).partition(".")[0]
    words = WORD.findall(unquote_plus(target_of(url)).lower())
    numbers = [word for word in words if word.isdigit()]
    echo = {subdomain, *words}
    for link in links:  # such as `Next: 2032`, which is judged by where it leads
        if shown := set(_NUMBER.findall(link.text)):
            echo |= shown.intersection(_NUMBER.findall(link.url.partition("?")[2]))
    if dated or len(numbers) > _MAX_IDS:
        return echo.union(number.lstrip("0") for number in numbers)
    return echo.difference(numbers)


def _paths_outside_family(url: str, links: Iterable[Link]) -> set[str]:
    own = shape_of(url).segments
    paths = {link.url.partition("?")[0] for link in links}
    return {path for path in paths if shape_of(path).segments != own}


def _mark_all(kind: str, texts: Iterable[str]) -> int:
    return mark("\n".join([kind, *sorted(texts)]))
