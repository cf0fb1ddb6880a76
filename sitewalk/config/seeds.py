"""Seeds, as typed on a command line or saved in a list."""

from __future__ import annotations

import csv
import os
import re
from collections.abc import Iterable

from sitewalk.config.spreadsheets import read_as_text
from sitewalk.errors import UsageError
from sitewalk.safetext import printable, redact_written
from sitewalk.standards.routes import route_of
from sitewalk.standards.urls import resolve_url

MAX_SEED_LENGTH = 65_000
HTML_ENDINGS = (".html", ".htm", ".xhtml")
MARKDOWN_ENDINGS = (".md", ".markdown")

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*):(?://|(?![^/]*@|\d+(?:[/?#]|$)))|(mailto):")
_PATH_START = re.compile(r"\.|/(?!/)|file:(?!\d+(?:/|$))", re.I)
_HOSTNAME = re.compile(r"https?://(?:[^/@]*@)?(?:\[[^/]+\]|(?:[\w-]+\.)*[\w-]+\.?)(?::\d+)?/")
_WHOLE_URL = re.compile(r"https?://\S", re.I)
_BARE_HOST = re.compile(
    r"(?:localhost|\[[0-9a-f:.]+\]|\d+(?:\.\d+){3}|[\w.-]+\.[^\W\d][\w-]+\.?)(?:[:/?#]|$)", re.I
)
_MISTYPED_URL = re.compile(r"[:/]/")
_URL_COLUMNS = ("url", "urls", "address", "link", "loc", "seed", "seeds", "website", "domain")
_BLANKS = " \t\xa0\u200b\u3000"
_MAX_HEADER_ROWS = 5
_MAX_ROW_LINES = 100


def is_path(seed: object) -> bool:
    """`example.com` is a host even where a folder has that name, and so is `//example.com`."""
    if not isinstance(seed, str):
        return isinstance(seed, os.PathLike)
    if _PATH_START.match(seed) or os.path.splitdrive(seed)[0][1:] == ":":
        return True
    return seed.lower().endswith(HTML_ENDINGS + MARKDOWN_ENDINGS) and os.path.isfile(seed)


def path_hint(words: Iterable[object]) -> str:
    """What to add to a failure, if a word that was taken for a host may have been a path."""
    for word in (each for each in words if isinstance(each, str) and not is_path(each)):
        if os.path.isdir(word):
            return f"; for the folder, write ./{word}"
        if word.lower().endswith(HTML_ENDINGS + MARKDOWN_ENDINGS) and ":" not in word:
            return f"; {word} was taken for a URL, as there is no such file"
    return ""


def parse_seed(text: str, *, route: bool = False) -> str:
    """The URL that a seed means. `example.com` and `localhost:8000` mean `http://`."""
    text = text.strip().strip(_BLANKS)
    shown = _shown(text)
    scheme = _SCHEME.match(text)
    if scheme and (scheme[1] or scheme[2]).lower() not in ("http", "https"):
        raise UsageError(f"{shown} is not a valid seed: only http and https URLs can be crawled")
    if len(text) > MAX_SEED_LENGTH:
        raise UsageError(f"{shown}… is not a valid seed: it is over {MAX_SEED_LENGTH:,} characters")
    is_local = text.startswith((".", "\\")) or (text.startswith("/") and not text.startswith("//"))
    url = None if is_local else resolve_url(None, text if scheme else f"http://{text}")
    if url is None or not _HOSTNAME.match(url) or re.match(r"http://https?//", url):
        raise UsageError(f"{shown} is not a valid seed: expected a URL such as https://example.com")
    return url + route_of(text) if route else url


def _shown(text: str) -> str:
    return repr(printable(redact_written(text))[:200])


def read_seed_list(path: str) -> list[str]:
    if _WHOLE_URL.match(path):
        raise UsageError("--seeds takes a file of URLs: give a URL itself as an argument")
    seeds = parse_seed_list(read_as_text(path, "seed list"), path)
    if not seeds:
        raise UsageError(f"the seed list {path} has no URLs")
    return seeds


def parse_seed_list(text: str, name: str) -> list[str]:
    """One seed a line, or a table with a column of them. Comments and headers are skipped."""
    seeds: list[str] = []
    header_rows = 0
    column = None
    delimiter = None
    lines = text.split("\n")
    end = 0
    while end < len(lines):
        number = end + 1
        end = _end_of_row(lines, end, delimiter)
        raw = " ".join(lines[number - 1 : end])
        line = raw.strip(_BLANKS)
        if not line.strip(',;|"' + _BLANKS) or line.lstrip('"').startswith("#"):
            continue
        cells = _cells(raw if delimiter else line, delimiter)
        cell = _seed_cell(cells, column)
        try:
            if cell is not None:
                seeds.append(parse_seed(re.split(r"\s#", cell)[0], route=True))
            elif seeds or header_rows == _MAX_HEADER_ROWS:
                raise UsageError(f"{_shown(line)} is not a URL")
            else:
                header_rows += 1
                delimiter = next((mark for mark in "\t;,|" if mark in raw), None)
                names = [cell.lower() for cell in _cells(raw, delimiter)]
                column = next((names.index(name) for name in _URL_COLUMNS if name in names), None)
        except UsageError as error:
            raise UsageError(f"{name}, line {number}: {error}") from None
    return seeds


def _end_of_row(lines: list[str], start: int, delimiter: str | None) -> int:
    """In a table, a quoted cell may hold line breaks. A stray quote takes no other line with it."""
    if delimiter is None or '"' not in lines[start] or lines[start].lstrip().startswith("#"):
        return start + 1
    rest = (lines[at].strip(" ") for at in range(start, min(start + _MAX_ROW_LINES, len(lines))))
    reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        next(reader)
    except csv.Error:
        return start + 1
    return start + reader.line_num


def _cells(line: str, delimiter: str | None) -> list[str]:
    """A comma or semicolon can be part of a URL, so it splits a line only on further evidence."""
    if delimiter is None:
        evidence = re.match(r'"[^"]*"([,;])|[^/,;\t]*([,;])|[^\t]*(\t)|[^,;]*([,;])\s', line)
        delimiter = evidence[evidence.lastindex or 0] if evidence else "\t"
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        cells = [line]
    return [cell.strip(_BLANKS) for cell in cells]


def _seed_cell(cells: list[str], column: int | None) -> str | None:
    if column is not None and column < len(cells):
        cells = [cells[column]]
    for looks_right in (_WHOLE_URL.match, _BARE_HOST.match, _MISTYPED_URL.search):
        for cell in cells:
            if looks_right(cell):
                return cell
    return cells[0] if re.fullmatch(r"[\w-]+:\d+(/.*)?", cells[0]) else None
