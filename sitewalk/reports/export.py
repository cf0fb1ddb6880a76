"""Writing a stored crawl out in another format."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any, BinaryIO

from sitewalk import privacy
from sitewalk.config.options import parse_options
from sitewalk.config.values import unknown
from sitewalk.errors import UsageError
from sitewalk.formats import parquet, table_files
from sitewalk.formats.changes import Changes, changes_since
from sitewalk.formats.datasets import is_scrape, table_of
from sitewalk.formats.destination import refuse_url, spare_the_store, writing
from sitewalk.formats.row_changes import RowComparison
from sitewalk.formats.rows import (
    BOM,
    Layout,
    footer_of,
    open_row_format,
    refuse_other_endings,
)
from sitewalk.formats.table import Table
from sitewalk.formats.table_files import TABLE_FORMATS, table_format
from sitewalk.logs import log
from sitewalk.plugins import Plugins
from sitewalk.records import Page
from sitewalk.registry import Registry, format_by_ending
from sitewalk.reports.site_exports import write_sitemap, write_table
from sitewalk.safetext import counted
from sitewalk.store import Source, Store, opened
from sitewalk.store.query import ROWS, Query, StatusFilter
from sitewalk.store.upserts import split_table
from sitewalk.tasks import Record

_TABULAR = ("jsonl", "json", "csv", "parquet")
_FOR_ITEMS = (*TABLE_FORMATS, "sql")


@dataclass(frozen=True)
class Export:
    """What an export format is asked to write."""

    store: Store
    path: str | None
    """The file or folder that `-o` names, or None for stdout."""
    query: Query
    layout: Layout
    dataset: str | None = None
    """Set if items are wanted, and not pages."""
    chunk_size: int | None = None
    changes: Changes | None = None

    def pages(self) -> Iterator[Page]:
        """Yield the pages that `--status` and `--url` choose, with the bodies that were kept."""
        parts = ["links", "data", "items", "charset", "html", "text", "markdown"]
        for record in self.records(parts):
            yield record.page()

    def records(self, parts: Collection[str]) -> Iterator[Record]:
        """Yield one record for each row. A URL that was both crawled and checked is its page."""
        for record in self.store.records(replace(self.query, kinds=ROWS.kinds), parts):
            if record.kind != "check" or self.store.record(record.url) is None:
                yield record

    def items(self) -> Iterator[Any]:
        """Yield the items of those pages, from the dataset that `--dataset` names."""
        yield from self.table().items()

    def table(self) -> Table:
        """Return those items, or a scrape's rows, as a table."""
        return table_of(self.store, self.dataset or "default", self.query)

    def open(self) -> AbstractContextManager[BinaryIO]:
        """Open the output for bytes. A file appears whole or not at all."""
        return writing(self.path)


@privacy.tracking()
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
    plugins: Any = None,
) -> int:
    """Write the pages, or the items of a dataset, and return how many were written.

    `output` is a file, a folder (markdown, llms, mirror, crawlee) or None for stdout. Without a
    `format` its ending picks one. `status` and `url` (text that it contains) choose the pages, and
    `changed_since` those that differ from an earlier crawl's. `table` is `pages`, `links`,
    `images` or `redirects`: that sheet of the audit's workbook, as CSV. `plugins` may add formats.
    """
    registry = Plugins.of(plugins).registry
    path = None if output is None or output == "-" else os.fspath(output)
    if not (items or bodies or table) and gives_rows(store, format, path):
        items = True
    if items and not dataset:
        dataset = "default"
    items = dataset is not None
    name = choose_format(registry, format, path, items=items, table=table)
    if table is not None:
        _check_table(name, path, has_other_choices=bool(items or bodies or changed_since))
    if name != "sql":
        refuse_url(path)
    query = Query(status, url)
    query.validate()  # a bad filter is refused before anything is written
    _refuse_unused(registry, name, items, bodies, chunk_size, changed_since)

    with opened(store) as crawled, changes_since(changed_since, crawled, path) as changes:
        privacy.note_source(lambda: crawled.options.has_credentials)
        spare_the_store(crawled, path)
        if name == "sql" and path:
            spare_the_store(crawled, split_table(path)[0])
        if not format and not (items and table_format(path)):
            refuse_other_endings(registry, path, exporting=True)
        if table is not None:
            return write_table(crawled, table, query, path, raw=raw_csv)
        if dataset is not None:
            _check_dataset(crawled, dataset)
        layout = _layout(crawled, bodies, raw_csv)
        job = Export(crawled, path, query, layout, dataset, chunk_size, changes)
        if items and name in _FOR_ITEMS:
            return table_files.write_table(_item_table(job), name, path, raw_csv=raw_csv)
        if name in registry.export_formats:
            with registry.export_formats.running(name):
                return int(registry.export_formats[name].writer(job) or 0)
        return _write_page_rows(job, registry, name)


def gives_rows(store: Source, format: str | None, path: str | None) -> bool:
    """Return whether the store is a scrape's, and the export is one that can hold its rows."""
    if (format or path) and (format or table_format(path)) not in _FOR_ITEMS:
        return False
    with opened(store) as crawled:
        return is_scrape(crawled)


def format_names(registry: Registry) -> list[str]:
    return [*registry.row_formats, *registry.export_formats]


def choose_format(
    registry: Registry, name: str | None, path: str | None, *, items: bool, table: str | None
) -> str:
    """Return the format that is named, or else the one that the file's ending stands for."""
    if path == "":
        raise UsageError("--output takes a name, not an empty text")
    if items and (name in TABLE_FORMATS or (not name and table_format(path))):
        return name or str(table_format(path))
    name = name or format_by_ending(registry.row_formats, path)
    if not name and table:
        return "csv"
    name = name or format_by_ending(registry.export_formats, path)
    if not name:
        return "jsonl" if items else "urls"
    if name not in format_names(registry):
        raise unknown("format", name, format_names(registry))
    if name in registry.row_formats and name in registry.export_formats:
        plugin = registry.row_formats.plugin_of(name) or registry.export_formats.plugin_of(name)
        raise UsageError(f"plug-in {plugin}: another format is already named {name}")
    return name


def _check_table(name: str, path: str | None, *, has_other_choices: bool) -> None:
    if name != "csv" or has_other_choices:
        raise UsageError("--table writes csv, and takes no --items, --bodies or --changed-since")
    if path and path.lower().endswith(".xlsx"):
        raise UsageError("--table writes csv: for a workbook, use audit -o FILE.xlsx")


def _refuse_unused(
    registry: Registry,
    name: str,
    items: bool,
    bodies: object,
    chunk_size: int | None,
    changed_since: Source | None,
) -> None:
    """Refuse the choices that this format would ignore."""
    if items and name not in _FOR_ITEMS and not registry.export_formats.plugin_of(name):
        raise UsageError(f"items are exported as jsonl, json, csv, parquet or xlsx, not {name}")
    if bodies is not None and (items or name not in _TABULAR):
        raise UsageError("--bodies applies to pages exported as jsonl, json, csv or parquet")
    if chunk_size is not None and name != "chunks":
        raise UsageError("--chunk-size applies to -f chunks")
    compares = name in (*registry.row_formats, "markdown", "chunks")
    if items:
        compares = name in _FOR_ITEMS
    if changed_since is not None and not compares:
        raise UsageError(f"--changed-since does not apply to {name}")


def _check_dataset(store: Store, dataset: str) -> None:
    datasets = store.datasets()
    if dataset in datasets or (dataset == "default" and not datasets):
        return
    others = f"; it has {', '.join(datasets)} (--dataset picks one)" if datasets else ""
    raise UsageError(f"{store.name} has no dataset {dataset!r}{others}")


def _layout(store: Store, bodies: str | Iterable[str] | None, raw_csv: bool) -> Layout:
    """Return what rows hold: by default, what the crawl itself would have written."""
    options = store.options
    wanted = options.scrape.bodies
    if bodies is not None:
        wanted = parse_options({"bodies": bodies}, lambda _: "--bodies")["bodies"]
        for body in wanted:
            if body not in store.contents:
                raise UsageError(f"{store.name} holds no {body}: crawl with --bodies {body}")
    columns = [name.removesuffix("[]") for name in options.scrape.select]
    return Layout(wanted, columns, options.scope.single_depth, raw_csv)


def _item_table(job: Export) -> Table:
    """Return the items, or those that are new, changed or gone since the earlier crawl."""
    if job.changes is None:
        return job.table()
    if job.query != Query():
        raise UsageError("--changed-since compares all of the items: give no --status or --url")
    comparison = RowComparison(old=job.changes.old, new=job.store, dataset=job.dataset or "default")
    if comparison.unseen:
        rows = counted(comparison.unseen, "row")
        log.warning("left out %s that may be on pages which %s missed", rows, job.store.name)
    return comparison.table()


def _write_page_rows(job: Export, registry: Registry, name: str) -> int:
    rows = open_row_format(registry, name, job.layout)
    parts = [*registry.row_formats[name].parts, *job.layout.bodies, "charset"]
    if job.layout.list_links:
        parts.append("links")
    records = job.records(parts)
    if job.changes:
        records = filter(job.changes.is_changed, records)
    header = rows.header()
    if name == "csv" and job.path is not None:
        header = BOM + header
    count = 0
    with job.open() as file:
        file.write(header.encode("utf-8", "replace"))
        for row in filter(None, map(rows.row, records)):
            file.write(row.encode("utf-8", "replace"))
            count += 1
        file.write(footer_of(rows).encode())
    return count


# The built-in export formats. Those that are slow to import are imported when they are used.


def register(registry: Registry) -> None:
    registry.add_export_format("parquet", _parquet, endings=[".parquet"])
    registry.add_export_format("markdown", _markdown)
    registry.add_export_format("chunks", _chunks)
    registry.add_export_format("llms", _llms)
    registry.add_export_format("mirror", _mirror)
    registry.add_export_format("warc", _warc, endings=[".warc", ".warc.gz"])
    registry.add_export_format("sitemap", _sitemap, endings=[".xml", ".xml.gz"])
    registry.add_export_format("crawlee", _crawlee)


def _parquet(job: Export) -> int:
    parts = ["links", "data", *job.layout.bodies, "charset"]
    return parquet.write_pages(lambda: job.records(parts), job.layout, job.path)


def _markdown(job: Export) -> int:
    from sitewalk.formats.markdown import write_markdown

    return write_markdown(job.store, job.query, job.path, changes=job.changes)


def _chunks(job: Export) -> int:
    from sitewalk.formats.chunks import DEFAULT_SIZE, write_chunks

    size = DEFAULT_SIZE if job.chunk_size is None else job.chunk_size
    return write_chunks(job.store, job.query, job.path, chunk_size=size, changes=job.changes)


def _llms(job: Export) -> int:
    from sitewalk.formats.llms import write_llms

    return write_llms(job.store, job.query, job.path)


def _mirror(job: Export) -> int:
    from sitewalk.formats.mirror import write_mirror

    return write_mirror(job.store, job.query, job.path)


def _warc(job: Export) -> int:
    from sitewalk.formats.warc import write_warc

    return write_warc(job.store, job.query, job.path)


def _sitemap(job: Export) -> int:
    return write_sitemap(job.store, job.query, job.path)


def _crawlee(job: Export) -> int:
    from sitewalk.formats.crawlee import write_crawlee

    if job.query != Query():
        raise UsageError("crawlee takes the whole crawl: --status and --url do not apply")
    return write_crawlee(job.store, job.path)
