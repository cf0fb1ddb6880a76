"""`diff OLD NEW`: what changed between two crawls."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from textwrap import fill

from sitewalk.cli.flags import Parser
from sitewalk.cli.main import FAILED, FINDINGS, OK
from sitewalk.cli.reporting import Destination, add_output, print_summary
from sitewalk.formats.destination import spare_the_store
from sitewalk.reports.diff import FIELDS, MAX_LINES, diff
from sitewalk.reports.diff.output import DiffOutput
from sitewalk.reports.findings import SEVERITIES
from sitewalk.safetext import printable
from sitewalk.store import open_store


def parser() -> Parser:
    made = Parser(
        "diff",
        "[FLAGS] OLD NEW",
        "Show what changed between two stored crawls, the most harmful first.\n"
        "A change that many pages share is shown once.",
    )
    made.add_argument("old", metavar="OLD", help="the earlier store")
    made.add_argument("new", metavar="NEW", help="the later store")
    add_output(made, DiffOutput)
    made.add_argument(
        "--fields",
        action="append",
        default=[],
        metavar="NAMES",
        help="compare only these, with commas",
    )
    made.add_argument(
        "--ignore-text",
        action="append",
        default=[],
        metavar="P",
        help="leave out lines of text that match: a substring, glob:… or re:…",
    )
    made.add_argument(
        "--max-lines",
        type=int,
        metavar="N",
        help=f"most changed lines to list for a page (default: {MAX_LINES}, or what fits)",
    )
    made.add_argument("--config", metavar="FILE", help="a TOML file with an [audit] table")
    failing = made.add_mutually_exclusive_group()
    failing.add_argument(
        "--fail-on",
        choices=SEVERITIES,
        metavar="LEVEL",
        help="exit 1 on a change or new finding of this severity or worse (error, warning or "
        "notice), or else 3 if pages could not be compared",
    )
    failing.add_argument(
        "--exit-code",
        action="store_const",
        const="notice",
        dest="fail_on",
        help="short for --fail-on notice",
    )
    made.add_options(["plugins"])
    made.epilog = fill(f"fields: {', '.join(FIELDS)}", 80, subsequent_indent="  ")
    return made


def main(argv: Sequence[str]) -> int:
    made = parser()
    args = made.parse(argv)
    plugins = made.given(args).get("plugins")
    destination = Destination.of(args, DiffOutput, plugins)
    with open_store(args.old) as old, open_store(args.new) as new:
        spare_the_store(old, destination.path)
        spare_the_store(new, destination.path)
        crawl_settings = old.settings, new.settings
        result = diff(
            old,
            new,
            max_lines=MAX_LINES if args.max_lines is None else args.max_lines,
            fields=args.fields,
            ignore_text=args.ignore_text,
            config=args.config,
            plugins=plugins,
        )
    fit = args.max_lines is None and destination.is_screen
    output = DiffOutput(result, *crawl_settings, fit=fit)
    for note in result.notes:
        print(f"note: {printable(note)}", file=sys.stderr)
    destination.write(output)
    if destination.path:
        print_summary(output)
    if not args.fail_on:
        return OK
    if result.fails(args.fail_on):
        return FINDINGS
    return FAILED if result.is_incomplete else OK
