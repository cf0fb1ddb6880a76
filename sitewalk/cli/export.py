"""`export STORE`: write a crawl out in another format."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Sequence

from sitewalk.cli.console import console_for
from sitewalk.cli.flags import Parser
from sitewalk.cli.main import OK
from sitewalk.config.options import build_options, options_of
from sitewalk.errors import UsageError
from sitewalk.logs import log
from sitewalk.plugins import NO_PLUGINS
from sitewalk.registry import Registry
from sitewalk.reports.export import choose_format, export, format_names, gives_rows
from sitewalk.reports.tables import TABLES
from sitewalk.safetext import counted, redact
from sitewalk.store import Store, open_store

_BINARY = {"warc": "a WARC", "parquet": "Parquet", "xlsx": "a workbook"}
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
    formats = ", ".join(format_names(NO_PLUGINS.registry))
    made = Parser("export", "[FLAGS] STORE", "Write a stored crawl out in another format.")
    made.add_argument("store", metavar="STORE", help="a crawl kept with --store")
    made.add_argument(
        "-f",
        "--format",
        metavar="FORMAT",
        help=f"{formats} or a plug-in's (default: by the ending of --output, else urls)",
    )
    made.add_argument(
        "-o",
        "--output",
        metavar="PATH",
        help="a file; a folder for markdown, llms, mirror, crawlee",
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
    if args.output == "-":
        args.output = None
    if args.format in _BINARY and args.output is None and sys.stdout.isatty():
        raise UsageError(f"{_BINARY[args.format]} is not for a terminal: name a file with -o")
    options = build_options(made.given(args))
    keywords = {name: getattr(args, name) for name in _KEYWORDS}
    plugins = options.fetch.plugins
    with console_for(options.log), open_store(args.store) as store:
        raw_csv = options.output.raw_csv
        coverage = store.coverage
        for gap in coverage.gaps if args.changed_since else filter(None, [coverage.ending]):
            log.warning("%s", gap.message)
        count = export(store, args.output, raw_csv=raw_csv, plugins=plugins, **keywords)
        _log_summary(args, plugins.registry, store, count)
    return OK


def _log_summary(args: Namespace, registry: Registry, store: Store, count: int) -> None:
    items = bool(args.items or args.dataset)
    has_rows = not (args.bodies or args.table) and gives_rows(store, args.format, args.output)
    items = items or has_rows
    name = choose_format(registry, args.format, args.output, items=items, table=args.table)
    if has_rows or args.table:
        noun = "row"
    elif items or (name == "crawlee" and store.datasets()):
        noun = "item"
    else:
        noun = _NOUNS.get(name, "page")
    if args.output:
        log.info("Wrote %s to %s.", counted(count, noun), redact(args.output))
    elif not count:
        log.info("Wrote %s.", counted(count, noun))
    if name in _WITHOUT_ITEMS and noun == "page" and store.stats.items:
        kept = counted(store.stats.items, "item")
        log.info("The store also has %s: give --items for those.", kept)
