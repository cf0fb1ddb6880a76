"""Writing a stored crawl out in another format."""

from __future__ import annotations

import importlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import msgspec

from sitewalk.config.options import parse_options
from sitewalk.config.values import unknown
from sitewalk.errors import UsageError
from sitewalk.formats import parquet
from sitewalk.formats.changes import Changes, changes_since
from sitewalk.formats.destination import spare_the_store, writing
from sitewalk.formats.rows import (
    BOM,
    ROW_FORMATS,
    Layout,
    exported_format_of,
    format_of,
    item_table,
    json_line,
    refuse_other_endings,
)
from sitewalk.reports.site_exports import write_sitemap, write_table
from sitewalk.store import Source, Store, opened
from sitewalk.store.query import ROWS, Query, StatusFilter

# Each has a module with `write_NAME(store, query, path)`, which returns how many pages it wrote.
_FILTERED = ("markdown", "chunks", "mirror", "warc")
FORMATS = (*ROW_FORMATS, "parquet", *_FILTERED, "sitemap", "crawlee")
_TABLES = ("jsonl", "csv", "parquet")


def export(
    store: Source,
    output: str | os.PathLike[str] | None = None,
    *,
    format: str | None = None,
    status: StatusFilter = None,
    url: str | None = None,
    bodies: str | Iterable[str] | None = None,
    items: bool = False,
    dataset: str | None = None,
    chunk_size: int | None = None,
    changed_since: Source | None = None,
    table: str | None = None,
    raw_csv: bool = False,
) -> int:
    """Write the pages, or the items of a dataset, and return how many were written.

    `output` is a file, or for markdown, mirror and crawlee a folder; None is stdout. Without a
    `format` its ending picks one. `status` and `url` (text that it contains) choose the pages, and
    `changed_since` those that differ from an earlier crawl's. `table` is `pages`, `links`,
    `images` or `redirects`: that sheet of the audit's workbook, as CSV.
    """
    path = None if output in (None, "-") else os.fspath(output or "")
    items = items or dataset is not None
    name = _format(format or ("csv" if table and not format_of(path) else None), path, items)
    if table is not None and (name != "csv" or items or bodies or changed_since):
        raise UsageError("--table writes csv, and takes no --items, --bodies or --changed-since")
    if table is not None and (path or "").lower().endswith(".xlsx"):
        raise UsageError("--table writes csv: for a workbook, use audit -o FILE.xlsx")
    query = Query(status, url)
    query.validate()  # a bad filter is refused before anything is written
    if bodies is not None and (items or name not in _TABLES):
        raise UsageError("--bodies applies to pages exported as jsonl, csv or parquet")
    if chunk_size is not None and name != "chunks":
        raise UsageError("--chunk-size applies to -f chunks")
    if changed_since is not None and (items or name not in (*ROW_FORMATS, "markdown", "chunks")):
        raise UsageError(f"--changed-since does not apply to {'items' if items else name}")
    with opened(store) as crawled, changes_since(changed_since, crawled, path) as changes:
        spare_the_store(crawled, path)
        if path and not format and name in ROW_FORMATS:
            refuse_other_endings(path, exporting=True)
        if table is not None:
            return write_table(crawled, table, query, path, raw=raw_csv)
        if name == "sitemap":
            return write_sitemap(crawled, query, path)
        if items:
            return _write_items(crawled, query, dataset or "default", name, path, raw_csv)
        if name in (*ROW_FORMATS, "parquet"):
            layout = replace(_layout(crawled, bodies), raw_csv=raw_csv)
            return _write_rows(crawled, query, layout, name, path, changes)
        write = getattr(importlib.import_module(f"sitewalk.formats.{name}"), f"write_{name}")
        if name in _FILTERED:
            more = {"chunk_size": chunk_size, "changes": changes}
            given = {key: value for key, value in more.items() if value is not None}
            return int(write(crawled, query, path, **given))
        if query != Query():
            raise UsageError(f"{name} takes the whole crawl: --status and --url do not apply")
        return int(write(crawled, path))


def _format(name: str | None, path: str | None, items: bool) -> str:
    if path == "":
        raise UsageError("--output takes a name, not an empty text")
    name = name or format_of(path) or exported_format_of(path) or ("jsonl" if items else "urls")
    if name not in FORMATS:
        raise unknown("format", name, FORMATS)
    if items and name not in _TABLES:
        raise UsageError(f"items are exported as jsonl, csv or parquet, not {name}")
    return name


def _layout(store: Store, bodies: str | Iterable[str] | None) -> Layout:
    """By default, the rows that the crawl itself would have written."""
    values = store.settings.values
    wanted = values.get("bodies", ())
    if bodies is not None:
        wanted = parse_options({"bodies": bodies}, lambda _: "--bodies")["bodies"]
        if missing := next((body for body in wanted if body not in store.contents), None):
            raise UsageError(f"{store.name} holds no {missing}: crawl with --bodies {missing}")
    columns = [name.removesuffix("[]") for name in values.get("select", ())]
    return Layout(wanted, columns, values.get("single_depth", False))


def _write_rows(
    store: Store, query: Query, layout: Layout, name: str, path: str | None, changes: Changes | None
) -> int:
    query = replace(query, kinds=ROWS.kinds)
    if name == "parquet":
        wanted = ["links", "data", *layout.bodies, "charset"]
        return parquet.write_pages(lambda: store.records(query, wanted), layout, path)
    rows = ROW_FORMATS[name].make(layout)
    parts = [*ROW_FORMATS[name].parts, *layout.bodies, "charset"]
    if layout.list_links:
        parts.append("links")
    records = store.records(query, parts)
    chosen = filter(changes.is_changed, records) if changes else records
    return _write(name, path, rows.header(), map(rows.row, chosen))


def _write_items(
    store: Store, query: Query, dataset: str, name: str, path: str | None, raw_csv: bool
) -> int:
    datasets = store.datasets()
    if dataset not in datasets and (datasets or dataset != "default"):
        have = f"; it has {', '.join(datasets)} (--dataset picks one)" if datasets else ""
        raise UsageError(f"{store.name} has no dataset {dataset!r}{have}")

    def items() -> Iterator[Any]:
        if query == Query():
            return store.items(dataset)
        pairs = (pair for record in store.records(query, ["items"]) for pair in record.items)
        return (msgspec.json.decode(item) for holder, item in pairs if holder == dataset)

    if name == "parquet":
        return parquet.write_items(items, path)
    header, rows = (
        item_table(items, raw=raw_csv) if name == "csv" else ("", map(json_line, items()))
    )
    return _write(name, path, header, rows)


def _write(name: str, path: str | None, header: str, rows: Iterable[str]) -> int:
    count = 0
    with writing(path) as file:
        file.write((BOM * (name == "csv" and path is not None) + header).encode("utf-8", "replace"))
        for row in filter(None, rows):
            file.write(row.encode("utf-8", "replace"))
            count += 1
    return count
