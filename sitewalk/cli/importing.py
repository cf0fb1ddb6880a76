"""`import PATH --store FILE`: take over another crawler's unfinished crawl."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence

from sitewalk.cli.flags import Parser
from sitewalk.cli.main import OK, program
from sitewalk.config.options import build_options, options_of
from sitewalk.importers import import_crawl
from sitewalk.logs import log, logging_to
from sitewalk.records import Stats
from sitewalk.safetext import counted, with_detail
from sitewalk.store import open_store


def parser() -> Parser:
    made = Parser(
        "import",
        "[FLAGS] [PATH] --store FILE",
        "Make a store from another crawler's files, to finish the crawl with --resume.",
    )
    made.add_argument(
        "path",
        nargs="?",
        metavar="PATH",
        help="a Crawlee storage folder, or scrapfly-crawler's .state.json "
        "(default: CRAWLEE_STORAGE_DIR, else ./storage)",
    )
    made.add_argument(
        "--store",
        required=True,
        metavar="FILE",
        help="the store to make: a SQLite file, or a postgresql:// URL",
    )
    made.add_argument("--overwrite", action="store_true", help="replace the crawl in --store")
    made.add_options(options_of("import"))
    return made


def main(argv: Sequence[str]) -> int:
    made = parser()
    args = made.parse(argv)
    with logging_to(build_options(made.given(args)).log):
        stats = import_crawl(args.path, args.store, overwrite=args.overwrite)
        with open_store(args.store) as store:
            handled = sum(1 for _ in store.entries("done"))
            values = len(store.keys())
        log.info("Imported: %s.", _summary(stats, handled, values))
        if not stats.queued:
            return OK
        log.info("To go on: %s --resume --store %s", program(), shlex.quote(store.name))
        if args.path and os.path.isfile(args.path):
            log.info("That fetches directly; add --transport scrapfly --asp to use Scrapfly.")
        else:
            log.info("That follows every link on the seeds' hosts, unless you add --handler.")
    return OK


def _summary(stats: Stats, handled: int, values: int) -> str:
    failed = f"{stats.failed:,} failed" if stats.failed else None
    parts = [with_detail(f"{counted(handled, 'URL')} handled", failed), f"{stats.queued:,} queued"]
    if stats.skipped:
        parts.append(f"{stats.skipped:,} skipped")
    if stats.items:
        parts.append(counted(stats.items, "item"))
    if values:
        parts.append(counted(values, "value"))
    return ", ".join(parts)
