"""`scrape URL`: a site as a table."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Sequence
from typing import Any

from sitewalk.cli.console import console_for, watching
from sitewalk.cli.crawl import conclude
from sitewalk.cli.flags import Parser
from sitewalk.config.options import DECLARED
from sitewalk.errors import CrawlError, StoreError, UsageError
from sitewalk.formats.table import Row
from sitewalk.formats.table_files import TABLE_FORMATS
from sitewalk.jsonable import as_text
from sitewalk.logs import log
from sitewalk.run.scrape import Scrape
from sitewalk.run.spec import make_spec
from sitewalk.run.table_output import table_format_of
from sitewalk.safetext import printable, redact

_PREVIEW_ROWS = 3
_LEAST_WIDTH = 18
_NOT_FOR_SCRAPE = {"handler", "handler_timeout", "handle_status", "select", "bodies"}


def parser() -> Parser:
    made = Parser(
        "scrape",
        "[FLAGS] URL...",
        "Read a site as a table, with a row for each product, article or other record.\n"
        "It takes the crawl's flags, and stays on the seeds' domains.",
    )
    made.add_argument("urls", nargs="*", metavar="URL", help="where to start")
    made.add_argument(
        "--example",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a column, and its value for one record on the first URL (default: find the columns)",
    )
    made.add_argument(
        "--recipe",
        metavar="FILE",
        help="save the selectors in this TOML file; if it exists, use and repair them",
    )
    made.add_argument(
        "-o",
        "--output",
        metavar="PATH",
        help="a file, or a table to upsert into: FILE.db#TABLE or postgresql://…#TABLE",
    )
    made.add_argument(
        "-f",
        "--format",
        choices=TABLE_FORMATS,
        help="(default: by the ending of --output, else csv)",
    )
    made.options += ["output", "format"]
    made.add_options(DECLARED.keys() - _NOT_FOR_SCRAPE)
    return made


def main(argv: Sequence[str]) -> int:
    made = parser()
    args = made.parse(argv)
    for name in ("output", "format"):  # so that a variable or a config file may set it
        if getattr(args, name) is None:
            delattr(args, name)
    spec = make_spec(args.urls, made.given(args), {"output": "-"})
    with console_for(spec.options.log) as console:
        scrape = Scrape(spec, parse_example(args.example), args.recipe)
        is_binary = table_format_of(scrape.options) in ("parquet", "xlsx")
        if is_binary and spec.options.output.output == "-" and sys.stdout.isatty():
            raise UsageError("that format is not for a terminal: name a file with -o")
        if scrape.saved and args.example:
            log.info("Using the recipe in %s. Delete it to learn from the example.", args.recipe)
        crawl = scrape.crawl
        _introduce(scrape, args.recipe)
        try:
            with watching(crawl, console):
                scrape.run()
        except (StoreError, CrawlError) as error:
            return conclude(crawl, spec, str(error))
        if scrape.changes and not crawl.stats.problem:
            log.info("Rewrote %s.", args.recipe)
        return conclude(crawl, spec, crawl.stats.problem)


def parse_example(words: Sequence[str]) -> dict[str, str]:
    example: dict[str, str] = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not equals:
            raise UsageError(f"--example takes NAME=VALUE, not {word[:80]!r}")
        if name in example:
            raise UsageError(f"--example {name} is given twice: give the values of one record")
        example[name] = value
    return example


def _introduce(scrape: Scrape, recipe_file: str | None) -> None:
    """Show what the samples gave, while there is still time for Ctrl-C."""
    if scrape.changes:
        changes = "".join(f"\n  {printable(line)}" for line in scrape.changes)
        log.info("The markup has changed, so the recipe was repaired:%s", changes)
    rows = scrape.preview()
    if not rows or (scrape.saved and not scrape.changes):
        return
    log.info("%s", "\n".join(_preview(rows, scrape.recipe.types)))
    if scrape.others:
        others = "".join(f"\n  {printable(line)}" for line in scrape.others)
        log.info("Other kinds of record, which --example would choose:%s", others)
    if recipe_file and not scrape.saved:
        log.info("Saved the recipe in %s.", recipe_file)


def _preview(rows: list[Row], types: dict[str, Any]) -> list[str]:
    """Lay out the fullest rows side by side, with a line for each column."""
    fullest = sorted(rows, key=lambda row: list(row.values()).count(None))[:_PREVIEW_ROWS]
    labels = {name: f"{printable(name)} ({kind})" for name, kind in types.items()}
    margin = max(map(len, labels.values()))
    room = shutil.get_terminal_size((100, 24)).columns - margin - 3
    width = max(room // len(fullest) - 2, _LEAST_WIDTH)
    lines = ["Preview:"]
    for name, label in labels.items():
        cells = (_cell(row[name], width, is_url=types[name] == "url") for row in fullest)
        lines.append(f"  {label:<{margin}}  {'  '.join(cells)}".rstrip())
    return lines


def _cell(value: Any, width: int, *, is_url: bool) -> str:
    text = "" if value is None else printable(redact(as_text(value)))
    if len(text) <= width:
        return text.ljust(width)
    return "…" + text[1 - width :] if is_url else text[: width - 1] + "…"
