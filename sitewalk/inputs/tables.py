"""Tables as people save them: an Excel workbook, or text with any of the usual delimiters."""

from __future__ import annotations

import csv
import io
import re
import warnings
from collections.abc import Iterator
from typing import Any

from sitewalk.config.seeds import BLANKS
from sitewalk.errors import UsageError, require
from sitewalk.inputs.text import MAX_USER_FILE, read_text

Row = tuple[int, list[str]]
"""Its number in the file, and its cells."""

_HYPERLINK = re.compile(r'=\s*HYPERLINK\(\s*"([^"]+)"', re.I)
_ARROW = re.compile(r"\s+(?:-+>|=>|→)\s+|\s+(?=https?://|/)")
_COMMENT = re.compile(r"#(?![A-Z/0]*[!?]?$)")
"""`#` alone heads a column of numbers, and `#REF!` is a cell that went wrong."""
_SAMPLE = 200


def is_workbook(path: str) -> bool:
    return path.lower().endswith((".xlsx", ".xlsm"))


def read_as_text(path: str, what: str) -> str:
    """Read a text file, or a workbook's first sheet as lines with tabs between the cells."""
    if not is_workbook(path):
        return read_text(path, what)
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(_sheet(path, what))
    return text.getvalue()


def read_table(path: str, what: str) -> list[Row]:
    """Read the rows that are neither blank nor `#` comments."""
    rows = enumerate(_sheet(path, what), 1) if is_workbook(path) else _text_rows(path, what)
    table = []
    for number, raw in rows:
        cells = [cell.strip(BLANKS) for cell in raw]
        if any(cells) and not _COMMENT.match(cells[0]):
            table.append((number, cells))
    return table


def _text_rows(path: str, what: str) -> Iterator[Row]:
    lines = read_text(path, what).split("\n")
    delimiter = _delimiter([line for line in lines[:_SAMPLE] if line.strip() and line[0] != "#"])
    if delimiter is None:
        for number, line in enumerate(lines, 1):
            yield number, [cell.strip('"') for cell in _ARROW.split(line.strip(BLANKS))]
        return
    reader = csv.reader((line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    try:
        number = 1
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise UsageError(f"{path}, line {number}: {error}") from None


def _delimiter(lines: list[str]) -> str | None:
    """Choose the delimiter. A mark may be part of a URL, so it counts only between two cells."""
    evidence = {}
    for mark in "\t,;|":
        escaped = re.escape(mark)
        between = rf'{escaped}[ "]*(?:https?://|/|www\.|$)|"{escaped}|^[^/]*{escaped}'
        evidence[mark] = sum(1 for line in lines if re.search(between, line, re.I))
    best = max(evidence, key=evidence.__getitem__)
    if evidence[best] or any("\t" in line.strip() for line in lines):
        return best
    return None


def _sheet(path: str, what: str) -> list[list[str]]:
    import zipfile

    openpyxl = require("openpyxl", "xlsx")
    try:
        with open(path, "rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # it warns of styles and extensions that it drops
            if sum(each.file_size for each in zipfile.ZipFile(file).infolist()) > MAX_USER_FILE:
                raise UsageError(f"the {what} {path} is larger than 500 MiB when unpacked")
            values, written = (
                _cells(openpyxl.load_workbook(file, read_only=True, data_only=computed))
                for computed in (True, False)
            )
            return [list(map(_text, *rows)) for rows in zip(values, written, strict=True)]
    except OSError as error:
        raise UsageError(f"cannot read the {what} {path}: {error.strerror or error}") from None
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError, StopIteration):
        raise UsageError(f"the {what} {path} is not a workbook that can be read") from None


def _cells(book: Any) -> list[tuple[Any, ...]]:
    sheet = next(each for each in book.worksheets if each.sheet_state == "visible")
    sheet.reset_dimensions()  # some programs write wrong ones
    return list(sheet.iter_rows(values_only=True))


def _text(value: Any, written: Any) -> str:
    """Return a cell's value, the address of its HYPERLINK, or a formula never computed."""
    if link := _HYPERLINK.match(str(written)):
        return link[1]
    if value is None:
        value = written
    if value is None:
        return ""
    return " ".join(str(value).splitlines())
