"""The cells of an Excel workbook, as text."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Any

from sitewalk.errors import UsageError, require
from sitewalk.inputs.text import MAX_USER_FILE

Sheet = tuple[str, list[tuple[int, list[str]]]]
"""Its title, and each row that is not empty, with its number."""

_HYPERLINK = re.compile(r'=\s*HYPERLINK\(\s*"([^"]+)"', re.I)
_MAX_COLUMNS = 1000


def is_workbook(path: str) -> bool:
    return path.lower().endswith((".xlsx", ".xlsm"))


def read_sheets(path: str, what: str) -> list[Sheet]:
    """Read the sheets that are not hidden."""
    import zipfile

    openpyxl = require("openpyxl", "xlsx")
    try:
        with open(path, "rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # it warns of styles and extensions that it drops
            if sum(each.file_size for each in zipfile.ZipFile(file).infolist()) > MAX_USER_FILE:
                raise UsageError(f"the {what} {path} is larger than 500 MiB when unpacked")
            computed, written = (
                openpyxl.load_workbook(file, read_only=True, data_only=data_only).worksheets
                for data_only in (True, False)
            )
            return [
                (values.title, list(_rows(path, values, formulas)))
                for values, formulas in zip(computed, written, strict=True)
                if values.sheet_state == "visible"
            ]
    except UsageError:
        raise
    except OSError as error:
        raise UsageError(f"cannot read the {what} {path}: {error.strerror or error}") from None
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError):
        raise UsageError(f"the {what} {path} is not a workbook that can be read") from None


def _rows(path: str, values: Any, formulas: Any) -> Iterator[tuple[int, list[str]]]:
    """Yield one row at a time, without its empty end: a formatted column makes each row long."""
    for sheet in (values, formulas):
        sheet.reset_dimensions()  # some programs write wrong ones
    rows = zip(values.values, formulas.values, strict=True)
    for number, (computed, written) in enumerate(rows, 1):
        count = len(written) - written.count(None)
        filled = (at for at, cell in enumerate(written) if cell is not None)
        width = 1 + max(islice(filled, count), default=-1)
        if width > _MAX_COLUMNS:
            raise UsageError(f"{path}, line {number}: it has a value past column {_MAX_COLUMNS:,}")
        if width:
            yield number, list(map(_text, computed[:width], written[:width]))


def _text(value: Any, written: Any) -> str:
    """Return a cell's value, the address of its HYPERLINK, or a formula never computed."""
    if link := _HYPERLINK.match(str(written)):
        return link[1]
    if value is None:
        value = written
    if value is None:
        return ""
    return " ".join(str(value).splitlines())
