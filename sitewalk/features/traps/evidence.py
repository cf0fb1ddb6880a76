"""What a page holds, reduced to numbers that trap detection can compare with earlier pages."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from urllib.parse import unquote, unquote_plus
from zlib import crc32

from msgspec import Struct

from sitewalk.standards.urls import hostname_of, target_of

MAX_MARKS = 20_000
"""A page with more is taken to be new."""
MEDIA_TAGS = ("img", "video", "audio", "source")

_WORD = re.compile(r"[^\W_]+")
_CLOCK = re.compile(
    r"\b\d\d?:\d\d:\d\d(?:\.\d+)?|(?<![\d.])\d{1,9}(?:\.\d{1,20})? ?(?:ms|s|secs?|seconds)\b"
)
_NUMBER = re.compile(r"[1-9]\d*")
_YEAR = re.compile(r"\b[12]\d{3}\b")
_DATE = re.compile(
    r"[12]\d{3}(?:(?:-|/|%2F)\d\d?(?:\D.*)?|(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])?)", re.I
)
_PATH_DATE = re.compile(
    r"/(?:19|20)\d\d([/-])(?:0?[1-9]|1[0-2])(\1(?:0?[1-9]|[12]\d|3[01]))?(/|\.html?)?$"
)
_LONGEST_PATH_DATE = len("/2031/05/04.html")
_YEARS_AROUND = 100
"""How far from its own year a calendar's page may name others. Beyond, they are just numbers."""
_DATE_NAME = re.compile(r"(?:^|[\W_])(?:year|month|week|day|date)(?:$|[\W_])", re.I)
_SHORT = 3
"""Words, in a link's text or a parameter's value."""
_PROSE = 20
"""A text of more words than this may be new by their order alone."""

Pair = tuple[str, str]


class Evidence(Struct, array_like=True, gc=False):
    """Hashes of what one page says and links to."""

    marks: list[int]
    """Each piece of text and each link, less what only repeats the page's own URL."""
    whole: int
    """All of its text at once."""
    grows: bool = False
    """It links deeper, by a step that its own path has already taken."""


def mark(text: str) -> int:
    """The same in every process and run, which `hash` is not."""
    return crc32(text.encode(errors="replace"))


def pairs_of(url: str) -> list[Pair]:
    """The query's names and values, as written. A bare `?word` is a value with no name."""
    parts = (each.partition("=") for each in url.partition("?")[2].split("&") if each)
    return [(name, value) if equals else ("", name) for name, equals, value in parts]


def folders_of(url: str) -> list[str]:
    return url.partition("?")[0].split("/")[3:-1]


def repeats_in(folders: Sequence[str]) -> int:
    return len(folders) - len(set(folders))


def is_date(name: str, value: str) -> bool:
    return bool(_DATE.fullmatch(value) or _DATE_NAME.search(name))


def date_form(url: str) -> str:
    """Such as `…/events/{year}/{month}/` if the path ends in a month or a day, or else "".

    Months and days have different forms. In an archive they show the same posts, while no two
    months, and no two days, do.
    """
    found = _PATH_DATE.search(url, max(0, len(url) - _LONGEST_PATH_DATE))
    if not found or "?" in url:
        return ""
    between, day, ending = found.groups("")
    fields = ("{year}", "{month}", "{day}") if day else ("{year}", "{month}")
    return f"{url[: found.start()]}/{between.join(fields)}{ending}"


def names_a_thing(name: str, value: str) -> bool:
    """An id, a page number or a tag. A site can make up dates, queries and URLs for ever."""
    return not is_date(name, value) and len(_WORD.findall(unquote_plus(value))) <= _SHORT


def evidence_of(
    url: str,
    texts: Sequence[str],
    link_texts: Sequence[str],
    links: Iterable[str],
    media: Sequence[str] = (),
) -> Evidence:
    """`texts` are the pieces of text outside links, and `media` the URLs of images and the like."""
    targets = {*_without_dates(url, links), *media}
    pairs = pairs_of(url)
    grows = _grows(url, targets)
    own = [hostname_of(url).partition(".")[0], target_of(url) if grows else url.partition("?")[2]]
    echo = set(_WORD.findall(unquote_plus(" ".join(own)).lower()))
    years = _years_of(url, pairs)
    # A short link, such as `Next` or `May 2031`, is judged by where it leads.
    pieces = {*texts, *(text for text in link_texts if len(text.split()) > _SHORT)}
    found = {each for text in pieces for each in _text_marks(text, echo, years)}
    found.update(each for link in targets for each in _link_marks(link, url, pairs, grows))
    if date_form(url):
        found.add(" ".join(sorted({*_figures(url, texts, years), *media})))
    # A gallery's page shows its id as a picture, such as `/image?id=7`, if not in words.
    values = {value for _, value in pairs}
    pictured = (value for each in media for _, value in pairs_of(each) if value in values)
    whole = mark(_CLOCK.sub("", "\n".join([*texts, *link_texts, *pictured])))
    return Evidence([mark(each) for each in found], whole, grows)


def _without_dates(url: str, links: Iterable[str]) -> Iterator[str]:
    """A calendar's other months and days are no links out of it."""
    start = date_form(url).partition("{year}")[0]
    for link in links:
        form = start and date_form(link.partition("?")[0])
        yield form if form.startswith(start + "{year}") else link


def _figures(url: str, texts: Iterable[str], years: range) -> Iterator[str]:
    """A dated page's numbers, less its date. A daily report is new by which of them it has."""
    own = set(_NUMBER.findall(url[-_LONGEST_PATH_DATE:]))
    for text in texts:
        numbers = set(_NUMBER.findall(_CLOCK.sub("", text)))
        named = {each for each in _YEAR.findall(text) if int(each) in years}
        yield from numbers - named - own if named else numbers


def _years_of(url: str, pairs: list[Pair]) -> range:
    """The numbers that only tell the date, on a page that has one in its URL."""
    if date_form(url):
        dates = url[-_LONGEST_PATH_DATE:]
    elif any(is_date(*pair) for pair in pairs):
        dates = " ".join(value for name, value in pairs if is_date(name, value))
    else:
        return range(0)
    if own := _YEAR.findall(dates):
        return range(int(own[-1]) - _YEARS_AROUND, int(own[-1]) + _YEARS_AROUND + 1)
    return range(1000, 3000)


def _grows(url: str, links: Iterable[str]) -> bool:
    folders = folders_of(url)
    depth = len(folders)
    repeats = repeats_in(folders)
    top = "/".join(url.split("/", 4)[:4])
    deeper = (folders_of(link) for link in links if folders and link.startswith(top))
    return any(len(each) > depth and repeats_in(each) > repeats for each in deeper)


def _text_marks(text: str, echo: set[str], years: range) -> Iterator[str]:
    """A piece counts whole, unless it describes the URL. Then only its other words count."""
    text = _CLOCK.sub("", text.lower())
    words = _WORD.findall(text)
    if years:
        echo = echo.union(each for each in _YEAR.findall(text) if int(each) in years)
    if echo.isdisjoint(words):
        yield " ".join(words) or text.strip()
        return
    rest = [word for word in words if word not in echo]
    yield from rest
    if len(rest) > _PROSE:
        yield from map(" ".join, pairwise(word for word in rest if not word.isdigit()))


def _link_marks(link: str, url: str, own: list[Pair], grows: bool) -> Iterator[str]:
    """Its path, and the values in its query that are not just another variant of this page."""
    path = target_of(link).partition("?")[0]
    if grows:  # relative links lead somewhere new from every depth
        path = path.rstrip("/").rpartition("/")[2]
    hostname = hostname_of(link)
    place = f"{hostname.partition('.')[2] if hostname.count('.') > 1 else hostname} {path}"
    yield place
    names = {name for name, _ in own}
    values = {value for _, value in own}
    pairs = pairs_of(link)
    if link.partition("?")[0] == url.partition("?")[0] and _narrows(own, pairs):
        return
    for name, value in pairs:
        is_own = name in names or value in values or _carries(value, own)
        if not is_own and names_a_thing(name, value):
            yield f"{place}?{name}={value}"


def _carries(value: str, own: list[Pair]) -> bool:
    """It is this page's query in one value, so that the target can lead back here."""
    return "%3D" in value and set(pairs_of(f"?{unquote(value)}")) <= set(own)


def _narrows(own: list[Pair], pairs: list[Pair]) -> bool:
    """It keeps this page's parameters, as a link that filters or sorts does."""
    return set(own) <= set(pairs)
