"""`diff OLD NEW`: what changed between two crawls."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from typing import Any

from sitewalk.cli.flags import Parser
from sitewalk.cli.main import FAILED, FINDINGS, OK
from sitewalk.cli.reporting import add_output, format_by_ending, keeping_exit_code, screen
from sitewalk.formats.destination import spare_the_store, writing
from sitewalk.formats.rows import BOM, csv_line, json_line
from sitewalk.reports.diff import FIELDS, MAX_LINES, Diff, diff
from sitewalk.reports.diff.terminal import text_lines, to_html, totals
from sitewalk.safetext import printable
from sitewalk.store import open_store

_ENDINGS = {".html": "html", ".htm": "html"}
_STYLES = {
    "-": "red",
    "+": "green",
    "added": "green",
    "removed": "red",
    "changed": "yellow",
    "harmful": "bold red",
    "total": "bold",
    "aside": "dim",
}


def parser() -> Parser:
    made = Parser(
        "diff",
        "[FLAGS] OLD NEW",
        "Show what changed between two stored crawls, the most harmful first.\n"
        "A change that many pages share is shown once.",
    )
    made.add_argument("old", metavar="OLD", help="the earlier store")
    made.add_argument("new", metavar="NEW", help="the later store")
    add_output(made, "html")
    made.add_argument(
        "--fields",
        action="append",
        default=[],
        metavar="NAMES",
        help=f"compare only these: {', '.join(FIELDS)}",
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
    made.add_argument(
        "--exit-code",
        action="store_true",
        help="exit 1 when the crawls differ, or else 3 if pages could not be compared",
    )
    return made


def main(argv: Sequence[str]) -> int:
    args = parser().parse(argv)
    output = None if args.output == "-" else args.output
    format = args.format or format_by_ending(output, _ENDINGS)
    with open_store(args.old) as old, open_store(args.new) as new:
        spare_the_store(old, output)
        spare_the_store(new, output)
        result = diff(
            old,
            new,
            max_lines=MAX_LINES if args.max_lines is None else args.max_lines,
            fields=args.fields,
            ignore_text=args.ignore_text,
            config=args.config,
        )
        crawls = old.settings, new.settings
    fit = args.max_lines is None and not output
    with keeping_exit_code():
        if format == "text" and not output:
            console = screen()
            for tone, line in text_lines(result, fit=fit):
                console.print(line, style=_STYLES.get(tone))
        else:
            pieces = [to_html(result, *crawls)] if format == "html" else _pieces(result, format)
            with writing(output) as file:
                file.write(BOM.encode() if format == "csv" and output else b"")
                file.writelines(piece.encode("utf-8", "replace") for piece in pieces)
    if output:
        print(totals(result), file=sys.stderr)
    for note in result.notes:
        print(f"note: {printable(note)}", file=sys.stderr)
    if not args.exit_code:
        return OK
    return FINDINGS if result.differs else FAILED if result.uncompared else OK


def _pieces(result: Diff, format: str) -> Iterator[str]:
    if format == "json":
        yield json_line(result.to_dict())
    elif format == "text":
        yield from (line + "\n" for _, line in text_lines(result, fit=False))
    else:
        yield csv_line(("change", "url", "field", "old", "new"))
        yield from map(csv_line, _rows(result))


def _rows(result: Diff) -> Iterator[tuple[Any, ...]]:
    yield from (("added", page.url, "status", None, page.status) for page in result.added)
    yield from (("removed", page.url, "status", page.status, None) for page in result.removed)
    for page in result.changed:
        yield from (("changed", page.url, name, *pair) for name, pair in page.fields.items())
        if page.line_count:
            sides = ("\n".join(each[1:] for each in page.lines if each[0] == s) for s in "-+")
            yield "changed", page.url, "text", *sides
    for each in result.new_findings:
        yield from (("new finding", x.url, each.check, None, x.detail) for x in each.examples)
    for each in result.fixed_findings:
        yield from (("fixed finding", x.url, each.check, x.detail, None) for x in each.examples)
