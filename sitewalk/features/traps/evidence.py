"""What a page holds, reduced to hashes that can be compared with those of earlier pages."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from urllib.parse import unquote_plus
from zlib import crc32

from msgspec import Struct

from sitewalk.extract.assets import is_loaded
from sitewalk.features.traps.shapes import (
    NUMERIC_DATE,
    TOKEN,
    UNIX_TIME,
    WORD,
    YEAR,
    is_dated,
    positions,
    shape_of,
)
from sitewalk.records import Link
from sitewalk.standards.urls import hostname_of, target_of

_CLOCK = re.compile(
    r"(?<![\d.])(?:\d\d?:\d\d:\d\d(?:\.\d+)?"
    rf"|{UNIX_TIME}(?:\.\d+)?\b"
    r"|\d{1,9}(?:\.\d{1,20})? ?(?:ms|s|secs?|seconds?|minutes? ago)\b)"
)
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_WRITTEN_DATE = re.compile(
    rf"(?<![\d.])(?:{NUMERIC_DATE})+"
    rf"|\b(?:(?:{_DAY} )?[^\W\d]{{3,12}}\.?,? (?:{_DAY},? )?)?(?<!\d\.){YEAR}\b(?![-/.]\d)"
)
_CACHE_BUSTER = re.compile(
    rf"(?<=[?&])(?:(?:_|cb|nocache|nonce|r|rand|random|rnd|sid|token)=[^&]*"
    rf"|(?:(?:t|ts|time|v)=)?(?:{UNIX_TIME}|0\.\d+)(?![^&]))"
)
_DIGIT = re.compile(r"\d")
_ID = re.compile(r"id=(\d+)")
_MAX_IDS = 2
"""A URL with more numbers than this combines settings, and names no one thing."""
_FILTERS = 3
"""A path of this many segments, which offers as many ways to add to them, is a set of filters."""
_PROSE = 12
"""A line of this many words says something by their order."""
_MAX_TEXT = 200_000
_CODE = ("script", "link")
"""Kinds of asset that are no content."""


class Evidence(Struct, array_like=True, gc=False):
    """Hashes of what one page shows. Words that only repeat its URL are left out."""

    pieces: list[int]
    """Each word and picture."""
    prose: list[tuple[int, int]]
    """Each long line, as it stands and without the words of URLs. Both must be new."""
    lines: list[tuple[int, int]]
    """Each other line, in the same two forms."""
    whole: tuple[int, int]
    """All of its lines together in any order, in the same two forms."""
    listing: int
    """The paths that it links to outside its family."""
    nofollow: list[int]
    """The links that it marks as nofollow."""
    has_path_filters: bool = False
    is_noindex: bool = False
    is_copy: bool = False
    """It names another page as canonical."""
    is_login_form: bool = False


def mark(text: str) -> int:
    """Return a hash that is the same in every process and run, which `hash` is not."""
    return crc32(text.encode(errors="replace"))


def evidence_of(url: str, text: str, links: Sequence[Link], assets: Iterable[Link]) -> Evidence:
    lines = set(map(_without_noise, set(_both_ends(text).lower().splitlines())))
    echo = _echo(url, links)

    pictures = (each.url for each in assets if is_loaded(each) and each.kind not in _CODE)
    pieces = {_CACHE_BUSTER.sub("", each) for each in pictures}
    prose = []
    short_lines = []
    reduced_lines = set()
    for line in lines:
        words = [word for word in WORD.findall(line) if word not in echo]
        reduced = " ".join(words)
        reduced_lines.add(reduced)
        pieces.update(words)
        forms = (mark(f"line {line}"), mark(f"reduced {reduced}"))
        if len(words) >= _PROSE and not any(map(str.isdigit, words)):
            prose.append(forms)
        else:
            short_lines.append(forms)

    return Evidence(
        pieces=[mark(each) for each in pieces],
        prose=prose,
        lines=short_lines,
        whole=(_mark_all("whole", lines), _mark_all("reduced whole", reduced_lines)),
        listing=_mark_all("listing", _paths_outside_family(url, links)),
        nofollow=[mark(link.url) for link in links if "nofollow" in link.rel],
        has_path_filters=_has_path_filters(url, links),
    )


def _without_noise(line: str) -> str:
    """Drop tokens, times and dates. Each has a digit, which is far quicker to look for."""
    if not _DIGIT.search(line):
        return line
    for noise in (TOKEN, _CLOCK, _WRITTEN_DATE):
        line = noise.sub(" ", line)
    return line


def _both_ends(text: str) -> str:
    """Bound the work on a huge page."""
    if len(text) <= _MAX_TEXT:
        return text
    return text[: _MAX_TEXT // 2] + text[-_MAX_TEXT // 2 :]


def _echo(url: str, links: Sequence[Link]) -> set[str]:
    """Return the words that a page may have just from URLs. Its own id is content."""
    words = _words_of(url)
    echo = {hostname_of(url).partition(".")[0], *words}
    echo.update(word.lstrip("0") for word in words)
    echo.update(str(number + 1) for number in positions(url))  # those that count from 0
    for link in links:  # such as `Next: 2032`, which is judged by where it leads
        if link.text:
            echo.update(set(WORD.findall(link.text.lower())).intersection(_words_of(link.url)))
    return echo - _ids(url, links)


def _words_of(url: str) -> list[str]:
    return WORD.findall(unquote_plus(target_of(url)).lower())


def _ids(url: str, links: Iterable[Link]) -> set[str]:
    """Return the numbers of a URL that name a thing, and not a date, a setting or a position."""
    numbers = [word for word in _words_of(url) if word.isdigit()]
    if len(numbers) > _MAX_IDS or _is_calendar(url, links):
        return set(_ID.findall(url.lower()))
    return set(numbers).difference(map(str, positions(url)))


def _is_calendar(url: str, links: Iterable[Link]) -> bool:
    """Say whether a URL has a date, or is the start of one, as a far-off year is of its months."""
    return is_dated(url) or any(is_dated(link.url) for link in links if link.url.startswith(url))


def _has_path_filters(url: str, links: Iterable[Link]) -> bool:
    own = _segments_of(url)
    if len(own) < _FILTERS:
        return False
    narrower = {path for link in links if (path := _segments_of(link.url)) > own}
    return len(narrower) >= _FILTERS


def _segments_of(url: str) -> frozenset[str]:
    return frozenset(filter(None, target_of(url).partition("?")[0].split("/")))


def _paths_outside_family(url: str, links: Iterable[Link]) -> set[str]:
    own = shape_of(url).segments
    paths = {link.url.partition("?")[0] for link in links}
    return {path for path in paths if shape_of(path).segments != own}


def _mark_all(kind: str, texts: Iterable[str]) -> int:
    return mark("\n".join([kind, *sorted(texts)]))
