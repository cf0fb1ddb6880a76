"""Tables of URLs as people save them: a workbook, or text with any of the usual delimiters.

Invariant: each line that is neither blank nor a comment is a row, the header, or a title above it.
The log names the last two, and any comment that could be a row. No line below the header is ever
taken for a header or a title.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from sitewalk.config.seeds import BLANKS, quoted
from sitewalk.errors import UsageError
from sitewalk.inputs.text import read_text
from sitewalk.inputs.workbooks import is_workbook, read_sheets
from sitewalk.logs import log

_URL = re.compile(
    r"https?:?/|//?(?![/\s])|(?:localhost|\[[0-9a-f:.]+\]|\d+(?:\.\d+){3}"
    r"|[\w-]+(?:\.[\w-]+)*\.[^\W\d][\w-]+\.?|[a-z][\w-]*+:\d+)(?:[:/?#]|\s+#|$)",
    re.I,
)
_COMMENT = re.compile(r"#(?!\d*$|[A-Z/0]+[!?]$|N/A$)")
"""`#` alone heads a column of numbers, `#12` is one of those, and `#REF!` went wrong."""
_JSON = re.compile(r'\s*(?:\[\s*[\[{"]|\{\s*")')
_NO_VALUE = ("", "-", "–", "—", "n/a", "na", "none", "null")
_ARROW = re.compile(r"(?<!\s)\s++(?:(?:-*>|=>|→)\s+|(?:30\d\s+)?(?=https?://|/))")
_RULER = re.compile(r"(?=.*---)[|:\s-]*+|```\w*")
"""A line that a table copied from Markdown brings with it."""
_DELIMITERS = "\t,;|"
_BETWEEN_CELLS = {
    mark: re.compile(
        rf'^[^/]*?[{mark}]|"[{mark}]|[{mark}](?:[ "]|https?://|/|www\.|$|\w+ +(?!https?:)\w)',
        re.I,
    )
    for mark in _DELIMITERS
}
"""A mark may be part of a URL. These are the places where it cannot be."""
_STATUS_OR_DATE = re.compile(r"[1-5]\d\d|\d{4}-\d\d-\d\d[\dT:.+Z-]*")
_PLAIN_VALUE = re.compile(r"[^\W_]+|[\d.]*%?")
_MAX_HEADER_ROWS = 10
_MAX_ROW_LINES = 100


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int | None) -> str:
        """Return a cell's text. A missing cell is empty, and so is a mark such as `n/a`."""
        if column is None or column >= len(self.cells) or self.cells[column].lower() in _NO_VALUE:
            return ""
        return self.cells[column]


class Table(NamedTuple):
    name: str
    titles: list[Row]
    header: Row | None
    rows: list[Row]

    def heading(self, column: int) -> str:
        return self.header.cell(column) if self.header else ""

    def label(self, column: int) -> str:
        heading = self.heading(column)
        return f"column {column + 1} ({quoted(heading)})" if heading else f"column {column + 1}"

    def url_columns(self) -> list[int]:
        """List the columns that hold URLs, and are not notes in which one turns up."""
        width = max((len(row.cells) for row in self.rows), default=0)
        columns = []
        for column in range(width):
            cells = [cell for row in self.rows if (cell := row.cell(column))]
            if cells and 2 * sum(map(is_url, cells)) >= len(cells):
                columns.append(column)
        with_any = (at for at in range(width) if any(is_url(row.cell(at)) for row in self.rows))
        return columns or list(with_any)

    def error(self, row: Row, problem: object) -> UsageError:
        return UsageError(f"{self.name}, line {row.line}: {problem}")

    def check_shape(self, row: Row, column: int) -> None:
        """Refuse a row in which a URL may have been cut at a delimiter, or pushed aside."""
        if self.header is None:
            return
        is_too_long = any(row.cells[len(self.header.cells) :])
        if is_too_long and re.search(r"\w/.*\w$", "".join(row.cells[: column + 1][-1:])):
            raise self.error(row, "it has more cells than the header: put its URLs in quotes")
        if len(row.cells) <= column and len(row.cells) == 1 and is_url(row.cells[0]):
            raise self.error(row, f"it has no {self.label(column)}")

    def log_choice(self, choice: str) -> None:
        if self.header is None:
            log.info("%s: reading %s.", self.name, choice)
            return
        titles = f", below a title on {lines_of(self.titles)}" if self.titles else ""
        header = f"The header is line {self.header.line}{titles}."
        log.info("%s: reading %s. %s", self.name, choice, header)


def is_url(cell: str) -> bool:
    """Say whether a cell looks like a URL, a host or a path. It may still be a mistyped one."""
    return bool(_URL.match(cell))


def words_of(heading: str) -> list[str]:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", heading).lower().split()


def lines_of(rows: list[Row]) -> str:
    numbers = ", ".join(str(row.line) for row in rows[:10])
    rest = f" and {len(rows) - 10:,} more" if len(rows) > 10 else ""
    return f"lines {numbers}{rest}" if len(rows) > 1 else f"line {numbers}"


def read_rows(path: str, what: str, *, has_columns: bool = False) -> list[Row]:
    """Read a file's rows. `has_columns` settles that a mark which could be in a URL is not."""
    if is_workbook(path):
        return _rows_of_workbook(path, what)
    return text_rows(read_text(path, what), path, has_columns=has_columns)


def text_rows(text: str, name: str, *, has_columns: bool = False) -> list[Row]:
    if _JSON.match(text):
        raise UsageError(f"{name} is JSON: give one URL a line, or a table such as CSV")
    lines = text.split("\n")
    if declared := re.fullmatch(r'"?sep=(.)"?', lines[0].strip(" ")):  # as Excel reads it
        return _tidied(_split(["", *lines[1:]], declared[1], name), name)
    filled = [line for line in lines if _is_filled(line)]
    delimiter = _certain_delimiter(filled) or _likely_delimiter(filled, name, has_columns)
    if delimiter:
        return _tidied(_split(lines, delimiter, name), name)
    return _tidied((Row(number, _split_alone(line)) for number, line in enumerate(lines, 1)), name)


def as_table(rows: list[Row], name: str, is_heading: Callable[[str], bool]) -> Table:
    """Tell the header from the rows. Of the lines above the first URL, it is the most like one."""
    first = next((at for at, row in enumerate(rows) if any(map(is_url, row.cells))), None)
    if first is None:
        return Table(name, [], None, [])
    above = rows[: min(first, _MAX_HEADER_ROWS)]
    if not above:
        return Table(name, [], None, rows)

    def likeness(row: Row) -> tuple[bool, int, int]:
        width = sum(map(bool, row.cells))
        spans_the_table = width > 1 and len(row.cells) >= len(rows[first].cells)
        is_one_word = len(words_of(" ".join(row.cells))) == 1
        weight = 2 if is_one_word else 1  # `URL` beats a title such as `My site`
        return spans_the_table, weight * sum(map(is_heading, row.cells)), width

    header = max(above, key=likeness)
    at = above.index(header)
    # Files that were joined repeat their header.
    return Table(name, above[:at], header, [x for x in rows[at + 1 :] if x.cells != header.cells])


def _is_filled(line: str) -> bool:
    first = re.split(f"[{_DELIMITERS}]", line, maxsplit=1)[0].strip(BLANKS + '"')
    return bool(line.strip(BLANKS)) and not (_COMMENT.match(first) or _RULER.fullmatch(line))


def _tidied(rows: Iterable[Row], name: str) -> list[Row]:
    """Strip each cell, and leave out blank lines and comments."""
    kept = []
    doubtful = []
    for number, raw in rows:
        cells = [cell.strip(BLANKS) for cell in raw]
        if not "".join(cells).strip("#") or all(map(_RULER.fullmatch, filter(None, cells))):
            continue
        if not _COMMENT.match(cells[0]):
            kept.append(Row(number, cells))
        elif _could_be_a_row(cells):
            doubtful.append(Row(number, cells))
    if doubtful:
        advice = "If that is a row, take the # away"
        log.warning("%s: # makes a comment of %s. %s", name, lines_of(doubtful), advice)
    return kept


def _could_be_a_row(cells: list[str]) -> bool:
    """Say whether a comment's `#` may be part of a name beside a URL, such as `#1 Plumbing`."""
    is_a_name = re.match(r"#\w", cells[0]) and not is_url(cells[0][1:])
    return bool(is_a_name) and any(map(is_url, cells[1:]))


def _certain_delimiter(lines: list[str]) -> str | None:
    """Return the mark that most often stands between cells, if it does so all through the file."""
    if 2 * sum("\t" in line.strip(BLANKS) for line in lines) > len(lines):
        return "\t"
    evidence = {}
    for mark, between in _BETWEEN_CELLS.items():
        with_mark = [line for line in lines if mark in line]
        is_in_header = any(_is_header(line, mark) for line in lines[:_MAX_HEADER_ROWS])
        if 2 * len(with_mark) > len(lines) or is_in_header:
            evidence[mark] = sum(1 for line in with_mark if between.search(line))
    return max(filter(evidence.get, evidence), key=evidence.__getitem__, default=None)


def _is_header(line: str, mark: str) -> bool:
    cells = [cell.strip(BLANKS + '"').lower() for cell in line.split(mark)]
    return len(cells) > 1 and not {"url", "address", "link", "website", "old"}.isdisjoint(cells)


def _likely_delimiter(lines: list[str], name: str, has_columns: bool) -> str | None:
    """Find a mark that follows a URL on every line, as in `https://a.test/x,200`."""
    for mark in _DELIMITERS[1:]:
        if not (lines and all(mark in line for line in lines)):
            continue
        split = [line.strip(BLANKS).split(mark) for line in lines]
        if has_columns or all(_STATUS_OR_DATE.fullmatch(cells[1]) for cells in split):
            return mark
        are_values = all(_PLAIN_VALUE.fullmatch(cell) for cells in split for cell in cells[1:])
        if len(lines) > 1 and are_values and not any("?" in line for line in lines):
            raise UsageError(
                f"{name}: in lines such as {quoted(lines[0])}, the {mark!r} may end the URL or be "
                "part of it. Add a header: url, and the names of any other columns"
            )
    return None


def _split_alone(line: str) -> list[str]:
    """Split a line of a file that has no delimiter: at an arrow, or at what cannot be in a URL."""
    line = re.split(r"(?<=\S)\s+#(?:\s|$)", line.strip(BLANKS))[0]
    if mark := re.match(r'"[^"]*"([,;])|[^\t]*(\t)|[^/]*?([,;])|.*?([,;])\s', line):
        delimiter = mark[mark.lastindex or 0]
        return next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip('"') for cell in _ARROW.split(line)]


def _split(lines: list[str], delimiter: str, name: str) -> Iterator[Row]:
    start = 0
    while start < len(lines):
        try:
            cells, count = _row_at(lines, start, delimiter)
        except csv.Error as error:
            raise UsageError(f"{name}, line {start + 1}: {error}") from None
        yield Row(start + 1, cells)
        start += count


def _row_at(lines: list[str], start: int, delimiter: str) -> tuple[list[str], int]:
    """Return a row's cells, and how many lines they take. A stray quote takes no other line."""
    line = lines[start]
    if '"' not in line or not _is_filled(line):
        return line.split(delimiter), 1
    rest = (f"{each.strip(' ')} " for each in lines[start : start + _MAX_ROW_LINES])
    trimmed = (each.removesuffix(" ") if each.endswith('" ') else each for each in rest)
    reader = csv.reader(trimmed, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        return _cells_of_one_line(line, delimiter), 1
    taken = lines[start + 1 : start + reader.line_num]
    if any(_are_two_rows(line, each, delimiter, len(cells)) for each in taken):
        return _cells_of_one_line(line, delimiter), 1
    return cells, reader.line_num


def _cells_of_one_line(line: str, delimiter: str) -> list[str]:
    """Split a line with a stray quote. Only a cell that quotes enclose may hold a delimiter."""
    mark = re.escape(delimiter)
    cells = re.finditer(rf'(?:^|{mark})(?: *"((?:[^"]|"")*)" *(?={mark}|$)|([^{mark}]*))', line)
    return [cell[2].strip('" ') if cell[1] is None else cell[1] for cell in cells]


def _are_two_rows(line: str, other: str, delimiter: str, width: int) -> bool:
    """Say whether two lines that quotes join are each a whole row, with a URL in the same cell."""
    first, second = (_cells_of_one_line(each, delimiter) for each in (line, other))
    if not len(first) == len(second) == width:
        return False
    return any(is_url(a) and is_url(b) for a, b in zip(first, second, strict=True))


def _rows_of_workbook(path: str, what: str) -> list[Row]:
    """Return the first sheet that is a table of URLs, and not a cover that mentions one."""
    sheets = {}
    for title, numbered in read_sheets(path, what):
        rows = _tidied((Row(*each) for each in numbered), path)
        if count := sum(any(map(is_url, row.cells)) for row in rows):
            sheets[title] = rows, count
    if not sheets:
        return []
    tables = (x for x, (rows, count) in sheets.items() if count > 1 and 2 * count >= len(rows))
    chosen = next(tables, max(sheets, key=lambda title: sheets[title][1]))
    if others := [quoted(title) for title in sheets if title != chosen]:
        log.warning(
            "%s: only the sheet %s is read, though there are URLs on %s too",
            *(path, quoted(chosen), ", ".join(others)),
        )
    return sheets[chosen][0]
