"""Writing pages as they are committed, and going on from exactly there after a crash.

The store notes how far the output has got. A resumed file is cut back to that point and the rest is
written again from the store, so no row is lost, doubled or torn.
"""

from __future__ import annotations

import os
import stat
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import BinaryIO

from msgspec.structs import replace

from sitewalk import privacy
from sitewalk.config.options import Options
from sitewalk.config.output import LogOptions
from sitewalk.errors import StoreError, UsageError, is_closed_pipe
from sitewalk.formats.destination import refuse_url
from sitewalk.formats.rows import (
    BOM,
    JsonArray,
    Layout,
    footer_of,
    open_row_format,
    refuse_other_endings,
)
from sitewalk.formats.table_files import check_table_output
from sitewalk.producer.control import Control
from sitewalk.records import Link
from sitewalk.registry import format_by_ending
from sitewalk.run.table_output import table_format_of
from sitewalk.standards.urls import UrlRules
from sitewalk.store import Store, is_postgres
from sitewalk.store.locations import same_file
from sitewalk.store.notes import OUTPUT, Cursor
from sitewalk.store.query import ROWS
from sitewalk.store.upserts import split_table
from sitewalk.store.writer import Writer
from sitewalk.tasks import Record, to_json

_TAIL = 256


def format_name(options: Options) -> str | None:
    """Return the format in which pages are written as they come, or None if they are not."""
    if table_format_of(options):
        return None
    output = options.output
    scrape = options.scrape
    if output.format or not output.output:
        return output.format
    if name := format_by_ending(options.fetch.plugins.registry.row_formats, output.output):
        return name
    if scrape.handler or scrape.extractors or scrape.bodies:
        return "jsonl"
    return "csv" if scrape.select else "urls"


def parts_needed(options: Options) -> tuple[str, ...]:
    """Return the parts of a record that the output reads."""
    name = format_name(options)
    if name is None:
        return ()
    return options.fetch.plugins.registry.row_formats[name].parts


def writes_items(options: Options) -> bool:
    return bool(table_format_of(options)) or "items" in parts_needed(options)


def check_writable(options: Options) -> None:
    """Refuse an output that cannot be written, before any store is replaced or page fetched."""
    path = options.output.output
    table = table_format_of(options)
    if table != "sql":
        refuse_url(path)
    if table:
        check_table_output(table, path)
    if path is None or path == "-":
        return
    if table == "sql":
        path, _ = split_table(path)
        if is_postgres(path):
            return
    inputs = (
        options.store.store,
        options.store.since,
        options.archive.cache,
        options.run.config,
        options.identity.cookies,
        *options.run.seeds,
    )
    if any(other and same_file(other, path) for other in inputs):
        raise UsageError(f"cannot write {path}: this crawl also uses it as a store or an input")
    if not (table or options.output.format):
        refuse_other_endings(options.fetch.plugins.registry, path, exporting=False)
    existed = os.path.lexists(path)
    if existed and not (os.path.isfile(path) or os.path.isdir(path)):
        return
    try:
        open(path, "ab").close()
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
    if not existed:
        os.remove(path)


def would_replace_a_result(options: Options, store: Store) -> bool:
    """Return whether the output is a file that holds something, and is not this crawl's own."""
    path = options.output.output
    if table_format_of(options):  # it is written at the end, whole or not at all
        return False
    if path is None or path == "-" or not os.path.isfile(path) or not os.path.getsize(path):
        return False
    cursor = store.get(OUTPUT) or Cursor()
    return not cursor.file.startswith(os.path.realpath(path) + " ")


class Output:
    """Writes committed pages to a file or stdout, each exactly once."""

    def __init__(self, name: str, options: Options, store: Store) -> None:
        scrape = options.scrape
        path = options.output.output or "-"
        columns = [column.removesuffix("[]") for column in scrape.select]
        layout = Layout(scrape.bodies, columns, options.scope.single_depth, options.output.raw_csv)
        self._format = open_row_format(options.fetch.plugins.registry, name, layout)
        if path == "-" and sys.stdout.isatty() and _lists_urls(name, options):
            self._format = _TerminalUrls(options.log)
        self._name = "stdout" if path == "-" else path
        self._parts = (*parts_needed(options), *scrape.bodies, "charset")
        self._store = store
        self.closed_by_reader = False
        self.cursor = store.get(OUTPUT) or Cursor()
        self._last_bytes = b""
        try:
            self._file = self._open(path, private=options.has_credentials or privacy.is_private())
            if path != "-" and stat.S_ISREG(os.fstat(self._file.fileno()).st_mode):
                self._continue_file(f"{os.path.realpath(path)} {name} {layout.identity}", name)
            else:
                self.cursor = Cursor(self.cursor.seq)
                self._put(self._format.header())
        except OSError as error:
            raise UsageError(f"cannot write {self._name}: {error.strerror}") from None

    def catch_up(self, before: int | None = None) -> None:
        """Write what was committed and never reached the output, up to the page of that number."""
        for record in self._store.records(ROWS, self._parts, self.cursor.seq):
            if before is not None and record.seq >= before:
                return
            self.write([record])

    def write(self, records: Iterable[Record]) -> None:
        if records := list(records):
            self._put("".join(self._format.row(x) for x in records if not self._is_a_page_too(x)))
            if not self.closed_by_reader:
                self.cursor.seq = records[-1].seq

    def close(self) -> None:
        """The footer lies past the cursor, so a resume cuts it off and goes on."""
        if (footer := footer_of(self._format)) and not self.closed_by_reader:
            with suppress(OSError):
                self._file.write(footer.encode())
                self._file.flush()
        if self._name != "stdout":
            with suppress(OSError):
                self._file.close()

    def _is_a_page_too(self, record: Record) -> bool:
        """Return whether it is the check of a URL that has, or will have, its row as a page."""
        if record.kind != "check":
            return False
        entry = self._store.entry(self._store.fingerprint(record.url))
        return entry is not None and entry.state != "skipped"

    def _open(self, path: str, *, private: bool) -> BinaryIO:
        if path == "-":
            sys.stdout.flush()
            return getattr(sys.stdout, "buffer", None) or _TextStream()  # type: ignore[return-value]
        readable = os.path.isfile(path)
        return privacy.open_to_write(path, "r+b" if readable else "wb", private=private)

    def _continue_file(self, identity: str, name: str) -> None:
        cursor = self.cursor
        if cursor.file == identity and self._file.readable():
            self._file.seek(max(0, cursor.offset - _TAIL))
            self._last_bytes = self._file.read(min(_TAIL, cursor.offset))
            if self._file.tell() == cursor.offset and zlib.crc32(self._last_bytes) == cursor.tail:
                self._file.truncate()
                if isinstance(self._format, JsonArray):
                    self._format.has_rows = cursor.offset > len(self._format.header())
                return
        self._file.seek(0)
        self._file.truncate()
        self.cursor = Cursor(file=identity)
        self._last_bytes = b""
        if name == "csv":
            self._put(BOM)
        self._put(self._format.header())

    def _put(self, text: str) -> None:
        data = text.encode("utf-8", "replace")
        if self.closed_by_reader or not data:
            return
        try:
            rest = data
            while rest:  # a signal cuts short a write to an unbuffered stdout
                rest = rest[self._file.write(rest) :]
            self._file.flush()
        except OSError as error:
            if is_closed_pipe(error):
                self.closed_by_reader = True
                return
            raise StoreError(f"cannot write {self._name}: {error.strerror}") from None
        self._last_bytes = (self._last_bytes + data[-_TAIL:])[-_TAIL:]
        self.cursor.offset += len(data)
        self.cursor.tail = zlib.crc32(self._last_bytes)


def _lists_urls(name: str, options: Options) -> bool:
    """On a terminal. Whole records would flood it, so those that a store keeps need `-f jsonl`."""
    is_kept = options.store.store not in (None, ":memory:")
    stands_in = name == "jsonl" and is_kept and not options.output.format
    return (name == "urls" or stands_in) and not options.scope.single_depth


class _TerminalUrls:
    """The list of URLs for a person: errors are marked, and -v has already shown each URL."""

    def __init__(self, log: LogOptions) -> None:
        self._is_logged = log.verbose and not log.silent and sys.stderr.isatty()

    def header(self) -> str:
        return ""

    def row(self, record: Record) -> str:
        if record.status is None or self._is_logged:
            return ""
        return f"{record.url}  [{record.status}]\n" if record.status >= 400 else f"{record.url}\n"


class _TextStream:
    """A notebook's stdout takes only text."""

    def write(self, data: bytes) -> int:
        sys.stdout.write(data.decode())
        return len(data)

    def flush(self) -> None:
        sys.stdout.flush()


def with_listed_links(
    batches: Iterator[list[Record]], writer: Writer, rules: UrlRules, control: Control
) -> Iterator[list[Record]]:
    """The pages wait for the end, when every link has been judged."""
    records = [record for batch in batches for record in batch]
    for record in records:
        links: dict[bytes, Link] = {}
        for link in record.link_list():
            links.setdefault(rules.fingerprint(link.url), replace(link, url=rules.clean(link.url)))
        # A link with no reason is a seed, unless the crawl was cut short before judging it.
        kept: list[str | None] = ["single_depth", "action", "logout"]
        if control.stop_reason == "done":
            kept.append(None)
        listed = {
            fingerprint for fingerprint, _, reason in writer.seen(list(links)) if reason in kept
        }
        record.links = to_json(
            [link for fingerprint, link in links.items() if fingerprint in listed]
        )
    yield records
