"""Seed lists: one URL a line, or a table with a column of them."""

from __future__ import annotations

import csv
import re

from sitewalk.config.seeds import BLANKS, parse_seed, quoted
from sitewalk.errors import UsageError
from sitewalk.inputs.tables import read_as_text

_WHOLE_URL = re.compile(r"https?://\S", re.I)
_BARE_HOST = re.compile(
    r"(?:localhost|\[[0-9a-f:.]+\]|\d+(?:\.\d+){3}|[\w.-]+\.[^\W\d][\w-]+\.?)(?:[:/?#]|$)", re.I
)
_MISTYPED_URL = re.compile(r"[:/]/")
_URL_COLUMNS = ("url", "urls", "address", "link", "loc", "seed", "seeds", "website", "domain")
_MAX_HEADER_ROWS = 5
_MAX_ROW_LINES = 100


def read_seed_list(path: str) -> list[str]:
    if _WHOLE_URL.match(path):
        raise UsageError("--seeds takes a file of URLs: give a URL itself as an argument")
    seeds = parse_seed_list(read_as_text(path, "seed list"), path)
    if not seeds:
        raise UsageError(f"the seed list {path} has no URLs")
    return seeds


def parse_seed_list(text: str, name: str) -> list[str]:
    """Parse one seed a line, or a table with a column of them, less comments and headers."""
    seeds: list[str] = []
    header_rows = 0
    column = None
    delimiter = None
    lines = text.split("\n")
    end = 0
    while end < len(lines):
        start = end
        end = _end_of_row(lines, start, delimiter)
        raw = " ".join(lines[start:end])
        line = raw.strip(BLANKS)
        if not line.strip(',;|"' + BLANKS) or line.lstrip('"').startswith("#"):
            continue
        cells = _cells(raw if delimiter else line, delimiter)
        cell = _seed_cell(cells, column)
        try:
            if cell is not None:
                seeds.append(parse_seed(re.split(r"\s#", cell)[0], route=True))
            elif seeds or header_rows == _MAX_HEADER_ROWS:
                raise UsageError(f"{quoted(line)} is not a URL")
            else:
                header_rows += 1
                delimiter = next((mark for mark in "\t;,|" if mark in raw), None)
                column = _url_column(_cells(raw, delimiter))
        except UsageError as error:
            raise UsageError(f"{name}, line {start + 1}: {error}") from None
    return seeds


def _url_column(header: list[str]) -> int | None:
    names = [cell.lower() for cell in header]
    for name in _URL_COLUMNS:
        if name in names:
            return names.index(name)
    return None


def _end_of_row(lines: list[str], start: int, delimiter: str | None) -> int:
    """Find the line after a row, whose quoted cells may hold line breaks.

    A stray quote takes no other line with it.
    """
    if delimiter is None or '"' not in lines[start]:
        return start + 1
    if lines[start].lstrip().startswith("#"):
        return start + 1
    rest = (lines[at].strip(" ") for at in range(start, min(start + _MAX_ROW_LINES, len(lines))))
    reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        next(reader)
    except csv.Error:
        return start + 1
    return start + reader.line_num


def _cells(line: str, delimiter: str | None) -> list[str]:
    """Split a line. A comma or semicolon may be part of a URL, so it needs further evidence."""
    if delimiter is None:
        evidence = re.match(r'"[^"]*"([,;])|[^/,;\t]*([,;])|[^\t]*(\t)|[^,;]*([,;])\s', line)
        delimiter = evidence[evidence.lastindex or 0] if evidence else "\t"
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        cells = [line]
    return [cell.strip(BLANKS) for cell in cells]


def _seed_cell(cells: list[str], column: int | None) -> str | None:
    if column is not None and column < len(cells):
        cells = [cells[column]]
    for looks_right in (_WHOLE_URL.match, _BARE_HOST.match, _MISTYPED_URL.search):
        for cell in cells:
            if looks_right(cell):
                return cell
    return cells[0] if re.fullmatch(r"[\w-]+:\d+(/.*)?", cells[0]) else None
