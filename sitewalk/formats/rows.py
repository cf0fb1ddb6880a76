"""The formats that have a row for each page, which a crawl can write as it goes."""

from __future__ import annotations

import importlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from sitewalk.tasks import Record


@dataclass(frozen=True)
class Layout:
    """What the rows should hold, where the format leaves a choice."""

    bodies: Sequence[str] = ()
    columns: Sequence[str] = ()
    """Names in the page's `data`."""
    list_links: bool = False
    """`-sd`: the result is the page's links, not the page."""


class RowFormat(Protocol):
    def header(self) -> str: ...

    def row(self, record: Record) -> str:
        """Whole lines, or nothing."""


# Each format's module and class, and the parts of a record that it needs.
ROW_FORMATS: dict[str, tuple[str, str, tuple[str, ...]]] = {
    "urls": ("plain", "Urls", ()),
    "links": ("plain", "Links", ()),
    "jsonl": ("jsonl", "JsonLines", ("links", "data", "items")),
    "csv": ("csv", "Csv", ("data",)),
    "scrapfly": ("scrapfly", "ScrapflyLines", ("html", "charset", "data")),
}
_ENDINGS = {".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl", ".csv": "csv"}


def format_of(path: str | None) -> str | None:
    """The format that a file's ending stands for."""
    return _ENDINGS.get(os.path.splitext(path or "")[1].lower())


def row_format(name: str, layout: Layout) -> RowFormat:
    module, class_name, _ = ROW_FORMATS[name]
    made: RowFormat = getattr(importlib.import_module(f"sitewalk.formats.{module}"), class_name)(
        layout
    )
    return made
