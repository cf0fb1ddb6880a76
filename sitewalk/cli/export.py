"""`export STORE`: write a crawl out in another format."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from sitewalk.cli.console import console_for
from sitewalk.cli.flags import Parser
from sitewalk.cli.main import OK
from sitewalk.config.options import build_options, options_of
from sitewalk.errors import UsageError
from sitewalk.formats.rows import exported_format_of, format_of
from sitewalk.logs import log
from sitewalk.reports.export import FORMATS, export
from sitewalk.reports.tables import TABLES
from sitewalk.safetext import counted
from sitewalk.store import open_store

_BINARY = {"warc": "a WARC", "parquet": "Parquet"}
_NOUNS = {"mirror": "file", "chunks": "chunk", "warc": "response"}
_WITHOUT_ITEMS = ("csv", "parquet")
"""Their rows of pages look like the result of a scrape, and have none of it."""
_KEYWORDS = (
    "format",
    "status",
    "url",
    "bodies",
    "items",
    "dataset",
    "chunk_size",
    "changed_since",
    "table",
)


def parser() -> Parser:
    made = Parser("export", "[FLAGS] STORE", "Write a stored crawl out in another format.")
    made.add_argument("store", metavar="STORE", help="a crawl kept with --store")
    made.add_argument(
        "-f",
        "--format",
        choices=FORMATS,
        metavar="FORMAT",
        help=f"{', '.join(FORMATS)} (default: by the ending of --output, else urls)",
    )
    made.add_argument(
        "-o", "--output", metavar="PATH", help="a file; for markdown, mirror and crawlee, a folder"
    )
    made.add_argument(
        "--status", action="append", help="only these pages: 404, 5xx, 400-499 or failed"
    )
    made.add_argument("--url", metavar="TEXT", help="only pages whose URL contains this")
    made.add_argument(
        "--bodies", action="append", metavar="NAMES", help="html, text or markdown, to add to rows"
    )
    made.add_argument("--items", action="store_true", help="what handlers pushed, not the pages")
    made.add_argument("--dataset", metavar="NAME", help="the items of this dataset")
    made.add_argument(
        "--chunk-size", type=int, metavar="N", help="most characters in a chunk (default: 2000)"
    )
    made.add_argument(
        "--changed-since", metavar="OLD", help="only what differs from this earlier crawl's store"
    )
    made.add_argument("--table", choices=TABLES, help="this sheet of the audit's workbook, as CSV")
    made.add_options(options_of("export"))
    return made


def main(argv: Sequence[str]) -> int:
    made = parser()
    args = made.parse(argv)
    to_stdout = args.output in (None, "-")
    if args.format in _BINARY and to_stdout and sys.stdout.isatty():
        raise UsageError(f"{_BINARY[args.format]} is not for a terminal: name a file with -o")
    options = build_options(made.given(args))
    with console_for(options.log), open_store(args.store) as store:
        keywords = {name: getattr(args, name) for name in _KEYWORDS}
        count = export(store, args.output, raw_csv=options.output.raw_csv, **keywords)
        if ending := store.coverage.ending:
            log.warning("%s", ending.message)
        items = args.items or args.dataset or (args.format == "crawlee" and store.datasets())
        name = args.format or format_of(args.output) or exported_format_of(args.output) or ""
        if not (to_stdout and count):
            noun = "item" if items else "row" if args.table else _NOUNS.get(name, "page")
            log.info("Wrote %s%s.", counted(count, noun), "" if to_stdout else f" to {args.output}")
        if name in _WITHOUT_ITEMS and not (items or args.table) and store.stats.items:
            log.info(
                "The store also has %s: give --items for those.", counted(store.stats.items, "item")
            )
    return OK
