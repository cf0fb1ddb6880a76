"""CSV: a page's plain fields, in cells that no spreadsheet takes for formulas."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from sitewalk.formats.rows import Layout
from sitewalk.safetext import spreadsheet_cell
from sitewalk.tasks import Record, to_json

BOM = "\ufeff"
"""Starts a file, since without it Excel reads UTF-8 as the local code page."""

FIELDS = (
    *("url", "status", "error", "depth", "parent", "redirect_to", "content_type", "title", "size"),
    *("truncated", "duplicate_of", "fetched_at", "elapsed_ms"),
)
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def csv_line(values: Iterable[Any]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(_cell, values))
    return line.getvalue()


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return spreadsheet_cell(_CONTROLS.sub("\ufffd", value))
    return "" if value is None else _CONTROLS.sub("\ufffd", to_json(value))


class Csv:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._list_links = layout.list_links and not (layout.columns or layout.bodies)

    def header(self) -> str:
        if self._list_links:
            return csv_line(("url", "text", "rel", "kind", "parent"))
        taken = (*FIELDS, *self._layout.bodies)
        columns = (f"data.{name}" if name in taken else name for name in self._layout.columns)
        return csv_line((*taken, *columns))

    def row(self, record: Record) -> str:
        if self._list_links:
            links = record.link_list()
            return "".join(csv_line((to.url, to.text, to.rel, to.kind, record.url)) for to in links)
        columns = self._layout.columns
        page = replace(record, links=None, items=[], data=record.data if columns else None).page(
            self._layout.bodies
        )
        row = {name: getattr(page, name) for name in (*FIELDS, *self._layout.bodies)}
        row["error"] = page.error and f"{page.error.kind}: {page.error.message}"
        return csv_line((*row.values(), *(page.data.get(name) for name in columns)))
