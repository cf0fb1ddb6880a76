"""The formats that have a row for each page, which a crawl can write as it goes."""

from __future__ import annotations

import csv
import io
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from typing import Any, Protocol

from msgspec.structs import replace

from sitewalk.errors import UsageError
from sitewalk.jsonable import as_json, as_text
from sitewalk.registry import Registry, format_by_ending
from sitewalk.safetext import spreadsheet_cell
from sitewalk.standards.charsets import decode
from sitewalk.tasks import Record


@dataclass(frozen=True)
class Layout:
    """What the rows should hold, where the format leaves a choice."""

    bodies: Sequence[str] = ()
    columns: Sequence[str] = ()
    """Names in the page's `data`."""
    list_links: bool = False
    """`-sd`: the result is the page's links, not the page."""
    raw_csv: bool = field(default=False, repr=False)

    @property
    def identity(self) -> str:
        """The text that the store notes for a file. A resume appends only if it still matches."""
        return f"{self!r} raw" if self.raw_csv else repr(self)


class RowFormat(Protocol):
    """Turns each record into text."""

    def header(self) -> str: ...

    def row(self, record: Record) -> str:
        """Return whole lines, or nothing."""


def open_row_format(registry: Registry, name: str, layout: Layout) -> RowFormat:
    """Make a registered row format. If it is a plug-in's, its errors name the plug-in."""
    if registry.row_formats.plugin_of(name):
        return _PluginRows(registry, name, layout)
    return registry.row_formats[name].writer(layout)


class _PluginRows:
    def __init__(self, registry: Registry, name: str, layout: Layout) -> None:
        self._running = partial(registry.row_formats.running, name)
        with self._running():
            self._format = registry.row_formats[name].writer(layout)

    def header(self) -> str:
        with self._running():
            return _checked_text(self._format.header())

    def row(self, record: Record) -> str:
        with self._running():
            return _checked_text(self._format.row(record))


def _checked_text(text: object) -> str:
    if not isinstance(text, str):
        raise TypeError(f"it returned {type(text).__name__}, not text")
    return text


_NEVER_WRITTEN = (
    *(".xlsx", ".xls", ".ods", ".tsv", ".feather", ".arrow", ".avro", ".orc", ".pkl", ".pickle"),
    *(".db", ".sqlite", ".sqlite3", ".duckdb", ".yaml", ".yml", ".pdf", ".docx", ".har", ".wacz"),
    *(".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".zst", ".html", ".htm"),
)


def refuse_other_endings(registry: Registry, path: str | None, *, exporting: bool) -> None:
    """Refuse a file name that promises a format which, with no `-f`, it would not get."""
    name = (path or "").lower()
    if format_by_ending(registry.row_formats, name) or not os.path.splitext(name)[1]:
        return
    if format_by_ending(registry.export_formats, name):
        if exporting:
            return
        raise UsageError(
            f"a crawl cannot write {path} as it goes: crawl with --store STORE, "
            f"and then run export STORE -o {path}"
        )
    if ending := next(filter(name.endswith, _NEVER_WRITTEN), None):
        raise UsageError(
            f"-o does not write {ending} files: use .csv or .jsonl, or name a format with -f"
        )


class Urls:
    """A URL on each line."""

    def __init__(self, layout: Layout) -> None:
        self._list_links = layout.list_links

    def header(self) -> str:
        return ""

    def row(self, record: Record) -> str:
        if self._list_links:
            return "".join(self._line(record.url, link.url) for link in record.link_list())
        return "" if record.status is None else self._line(record.parent, record.url)

    def _line(self, parent: str | None, url: str) -> str:
        return url + "\n"


class Links(Urls):
    """A `parent -> URL` on each line."""

    def _line(self, parent: str | None, url: str) -> str:
        return f"{parent} -> {url}\n" if parent else ""


# Legal inside a JSON string, but some readers end a line at them and terminals obey them.
_UNSAFE = re.compile("[\x7f-\x9f\u2028\u2029]")


def json_line(value: Any) -> str:
    text = as_json(value)
    if not text.isascii():
        text = _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
    return text + "\n"


class JsonLines:
    """A JSON object for each page."""

    def __init__(self, layout: Layout) -> None:
        self._bodies = layout.bodies

    def header(self) -> str:
        return ""

    def row(self, record: Record) -> str:
        row = record.page(self._bodies).to_dict()
        return json_line({**row, **{body: row.get(body) for body in self._bodies}})


class JsonArray(JsonLines):
    """One JSON document: an array with an object for each page."""

    FOOTER = "\n]\n"

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        self.has_rows = False

    def header(self) -> str:
        return "["

    def row(self, record: Record) -> str:
        separator = ",\n" if self.has_rows else "\n"
        self.has_rows = True
        return separator + super().row(record).rstrip("\n")


def footer_of(rows: RowFormat) -> str:
    """Return what follows a format's last row."""
    return rows.FOOTER if isinstance(rows, JsonArray) else ""


BOM = "\ufeff"
"""Starts a file, since without it Excel reads UTF-8 as the local code page."""

FIELDS = (
    *("url", "status", "error", "depth", "parent", "redirect_to", "content_type", "title", "size"),
    *("truncated", "duplicate_of", "fetched_at", "elapsed_ms"),
)
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def csv_line(values: Iterable[Any], *, raw: bool = False) -> str:
    """Return one CSV row. With `raw`, text that a spreadsheet would run is left as it is."""
    line = io.StringIO()
    csv.writer(line).writerow([_cell(value, raw) for value in values])
    return line.getvalue()


def _cell(value: Any, raw: bool) -> str:
    if isinstance(value, str):
        text = _CONTROLS.sub("\ufffd", value)
        return text if raw else spreadsheet_cell(text)
    return "" if value is None else _CONTROLS.sub("\ufffd", as_text(value))


class Csv:
    """A CSV row for each page."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._line = partial(csv_line, raw=layout.raw_csv)
        self._list_links = layout.list_links and not (layout.columns or layout.bodies)

    def header(self) -> str:
        if self._list_links:
            return csv_line(("url", "text", "rel", "kind", "parent"))
        taken = (*FIELDS, *self._layout.bodies)
        columns = (f"data.{name}" if name in taken else name for name in self._layout.columns)
        return self._line((*taken, *columns))

    def row(self, record: Record) -> str:
        if self._list_links:
            links = record.link_list()
            return "".join(
                self._line((to.url, to.text, to.rel, to.kind, record.url)) for to in links
            )
        columns = self._layout.columns
        data = record.data if columns else None
        page = replace(record, links=None, items=[], data=data).page(self._layout.bodies)
        row = {name: getattr(page, name) for name in (*FIELDS, *self._layout.bodies)}
        row["error"] = page.error and f"{page.error.kind}: {page.error.message}"
        return self._line((*row.values(), *(page.data.get(name) for name in columns)))


class ScrapflyLines:
    """A JSON object for each page, in Scrapfly's shape."""

    def __init__(self, layout: Layout) -> None:
        """The format leaves no choice."""

    def header(self) -> str:
        return ""

    def row(self, record: Record) -> str:
        if record.kind != "page":
            return ""
        facts = record.details().get("scrapfly")
        if not isinstance(facts, dict):
            facts = {}
        rendered = facts.get("render_js", False)
        timing = _timing(record)
        metadata = {
            "status_code": record.status,
            "content_type": record.content_type,
            "crawled_at": timing and timing["end"],
            "proxy_country": facts.get("country"),
            "render_js": rendered,
            "timing": timing,
            # Request headers may be credentials, so none are written.
            "scrape_params": {
                "render_js": rendered,
                "asp": facts.get("asp", False),
                "debug": False,
                "method": "GET",
                "headers": {},
            },
            "redirect_chain": [record.url, record.redirect_to] if record.redirect_to else [],
            "is_redirected": record.redirect_to is not None,
        }
        html = None if record.html is None else decode(record.html, record.charset or "utf-8")
        final_url = record.redirect_to or record.url
        return json_line(
            {"url": record.url, "final_url": final_url, "html": html, "metadata": metadata}
        )


def _timing(record: Record) -> dict[str, Any] | None:
    """Return a fetch's times, local and with no zone, as scrapfly-crawler writes them."""
    if not record.fetched_at:
        return None
    end = datetime.fromisoformat(record.fetched_at).astimezone().replace(tzinfo=None)
    start = end - timedelta(milliseconds=record.elapsed_ms)
    return {
        "start": start.isoformat(timespec="milliseconds"),
        "end": end.isoformat(timespec="milliseconds"),
        "duration_ms": record.elapsed_ms,
    }


def register(registry: Registry) -> None:
    registry.add_row_format("urls", Urls, parts=())
    registry.add_row_format("links", Links, parts=())
    registry.add_row_format("jsonl", JsonLines, endings=(".jsonl", ".ndjson"))
    registry.add_row_format("json", JsonArray, endings=(".json",))
    registry.add_row_format("csv", Csv, endings=(".csv",), parts=("data",))
    registry.add_row_format("scrapfly", ScrapflyLines, parts=("html", "charset", "data"))
