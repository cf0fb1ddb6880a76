"""Excel workbooks, written a row at a time. Text is never taken for a formula, number or link."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import chain, count, islice
from typing import IO, Any

from sitewalk.errors import require
from sitewalk.jsonable import as_text
from sitewalk.scratch import scratch_folder

MAX_ROWS = 1_048_576
"""Of one sheet, with its header."""
_MAX_CELL = 32_767
_SAMPLE = 200
"""Rows from which the columns' widths are taken."""
_MIN_WIDTH = 8
_MAX_WIDTH = 64
_NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_TONES = {"error": "#C0282D", "warning": "#9A5B00", "notice": "#2A669F"}


class Heading(tuple[Any, ...]):
    """A row of a page that is set in bold."""


def require_xlsx() -> Any:
    return require("xlsxwriter", "xlsx")


@contextmanager
def workbook(file: IO[bytes]) -> Iterator[Workbook]:
    xlsxwriter = require_xlsx()
    with scratch_folder() as folder:
        book = xlsxwriter.Workbook(
            file, {"constant_memory": True, "tmpdir": str(folder), "use_zip64": True}
        )
        yield Workbook(book)
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None


class Workbook:
    """Sheets, in the order in which they are added."""

    def __init__(self, book: Any) -> None:
        self._book = book
        self._header = book.add_format({"bold": True, "bg_color": "#1B2230", "font_color": "white"})
        self._bold = book.add_format({"bold": True, "bottom": 1})
        self._left = book.add_format({"align": "left"})
        self._dates = book.add_format({"num_format": "yyyy-mm-dd", "align": "left"})
        self._times = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss", "align": "left"})
        self._tones = {
            name: book.add_format({"bold": True, "font_color": colour})
            for name, colour in _TONES.items()
        }

    def add_page(self, name: str, rows: Iterable[Sequence[Any]], widths: Sequence[int]) -> None:
        """Add a sheet to read from top to bottom."""
        sheet = self._book.add_worksheet(name)
        sheet.hide_gridlines(2)
        _fit_to_paper(sheet)
        for at, width in enumerate(widths):
            sheet.set_column(at, at, width, self._left)
        for number, row in enumerate(rows):
            style = self._bold if isinstance(row, Heading) else None
            self._write_row(sheet, number, row, style, self._tones)

    def add_table(self, name: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        """Add a sheet with a frozen header and filters. What it cannot hold goes on `NAME 2`."""
        rest = iter(rows)
        tones = self._tones if columns[0] == "severity" else {}
        for part in count(1):
            sample = list(islice(rest, min(_SAMPLE, MAX_ROWS - 1)))
            if part > 1 and not sample:
                return
            sheet = self._book.add_worksheet(name if part == 1 else f"{name} {part}")
            for at, column in enumerate(columns):
                longest = max([len(column) + 3, *(len(str(row[at] or "")) for row in sample)])
                sheet.set_column(at, at, min(max(longest + 1, _MIN_WIDTH), _MAX_WIDTH), self._left)
            _fit_to_paper(sheet)
            sheet.freeze_panes(1, 0)
            sheet.repeat_rows(0)
            self._write_row(sheet, 0, columns, self._header, {})
            last = 0
            for last, row in enumerate(islice(chain(sample, rest), MAX_ROWS - 1), 1):
                self._write_row(sheet, last, row, None, tones)
            sheet.autofilter(0, 0, last, len(columns) - 1)

    def _write_row(
        self, sheet: Any, number: int, row: Sequence[Any], style: Any, tones: Mapping[str, Any]
    ) -> None:
        """Write one row. `tones` styles the first cell by its text."""
        for at, value in enumerate(row):
            if value is not None and value != "":
                tone = tones.get(value) if at == 0 and isinstance(value, str) else None
                self._write_cell(sheet, number, at, value, tone or style)

    def _write_cell(self, sheet: Any, row: int, column: int, value: Any, style: Any) -> None:
        if isinstance(value, bool):  # LibreOffice shows some booleans as 0
            sheet.write_string(row, column, "yes" if value else "no", style)
        elif not _fits_a_cell(value):
            sheet.write_string(row, column, _text(as_text(value)), style)
        elif isinstance(value, datetime):  # Excel has no zones
            moment = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
            sheet.write_datetime(row, column, moment, self._times)
        elif isinstance(value, date):
            sheet.write_datetime(row, column, value, self._dates)
        else:
            sheet.write_number(row, column, value, style)


def _fit_to_paper(sheet: Any) -> None:
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)


def _fits_a_cell(value: Any) -> bool:
    """Return whether Excel has a type that holds the value. It would round a long id."""
    if isinstance(value, date):
        return 1900 < value.year < 9999
    if isinstance(value, int | Decimal):
        return -(10**15) < value < 10**15
    return isinstance(value, float)


def _text(value: str) -> str:
    text = value if value.isprintable() else _NOT_IN_XML.sub("\ufffd", value)
    text = text[: _MAX_CELL // 2]  # Excel counts UTF-16
    # XlsxWriter takes `<r>…</r>` for XML of its own, and would write it unescaped.
    return text + " " if text.startswith("<r>") else text
