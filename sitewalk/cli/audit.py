"""`audit STORE`: what is wrong for search engines."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from sitewalk.cli.flags import Parser
from sitewalk.cli.main import FAILED, FINDINGS, OK, say_error
from sitewalk.cli.reporting import add_format, keeping_exit_code, screen
from sitewalk.errors import StoreError, UsageError
from sitewalk.formats.csv import BOM, csv_line
from sitewalk.formats.jsonl import json_line
from sitewalk.reports.audit import CHECKS, SEVERITIES, Audit, audit
from sitewalk.reports.audit.html import to_html
from sitewalk.reports.audit.wording import closing_lines, text_lines

_ENDINGS = {".html": "html", ".htm": "html", ".json": "json", ".csv": "csv", ".txt": "text"}
_EXAMPLES = {"json": 5, "html": 100, "csv": None}
_STYLES = {"error": "bold red", "warning": "bold yellow", "notice": "bold cyan", "aside": "dim"}


def parser() -> Parser:
    made = Parser(
        "audit",
        "[FLAGS] STORE",
        "Find what is wrong for search engines in a crawl that was kept with --store.\n"
        "Crawl with --sitemaps too, to find orphans and to check the sitemap.",
    )
    made.add_argument("store", metavar="STORE", help="a SQLite file or a postgresql:// URL")
    add_format(made, "html")
    made.set_defaults(format=None)
    made.add_argument(
        "-o", "--output", metavar="FILE", help="write here; without -f, its ending picks the format"
    )
    made.add_argument(
        "--fail-on",
        choices=SEVERITIES,
        metavar="LEVEL",
        help="exit 1 on a finding of this severity or worse: error, warning or notice",
    )
    for flag, does in (("--only", "run this check alone"), ("--ignore", "leave this check out")):
        made.add_argument(flag, action="append", default=[], metavar="CHECK", help=does)
    made.add_argument(
        "--examples",
        metavar="N",
        help="URLs to show for each finding, or all; default: all in CSV and with --only",
    )
    made.epilog = "checks:\n" + "\n".join(
        f"  {check.name:<23}{check.severity:<9}{check.title}" for check in CHECKS.values()
    )
    return made


def main(argv: Sequence[str]) -> int:
    args = parser().parse(argv)
    output = None if args.output == "-" else args.output
    format = args.format or (_format_of(output) if output else "text")
    if output and _same_file(output, args.store):
        raise UsageError(f"{output} is the store: the report would overwrite it")
    only, ignore = _names(args.only), _names(args.ignore)
    result = audit(args.store, only=only, ignore=ignore, examples=_examples(args, format))
    fit = not (args.examples or only)
    if output:
        _write(output, chain([BOM * (format == "csv")], _pieces(result, format, fit)))
    else:
        with keeping_exit_code():
            _print(result, format, fit)
    if output or format == "csv":
        print(*closing_lines(result), sep="\n", file=sys.stderr)
    return _verdict(result, args.fail_on, bool(only)) if args.fail_on else OK


def _print(result: Audit, format: str, fit: bool) -> None:
    if format != "text":
        sys.stdout.buffer.writelines(_encoded(_pieces(result, format, fit)))
    elif not sys.stdout.isatty():
        sys.stdout.writelines(_pieces(result, format, fit))
    else:
        console = screen()
        for tone, line in text_lines(result, fit=fit):
            console.print(line, style=_STYLES.get(tone))


def _verdict(result: Audit, level: str, chosen: bool) -> int:
    """An audit that could not look must not pass."""
    if result.fails(level):
        return FINDINGS
    if not result.overview.html_pages or (chosen and result.not_run):
        name, reason = next(iter(result.not_run.items()), ("the audit", "there is no HTML page"))
        say_error(f"{name} could not run: {reason}")
        return FAILED
    return OK


def _same_file(one: str, other: str) -> bool:
    return os.path.exists(one) and os.path.exists(other) and os.path.samefile(one, other)


def _format_of(output: str) -> str:
    if (ending := Path(output).suffix.lower()) not in _ENDINGS:
        raise UsageError(f"end {output} with .html, .json, .csv or .txt, or give --format")
    return _ENDINGS[ending]


def _names(given: list[str]) -> list[str]:
    return [name for each in given for name in each.replace(",", " ").split()]


def _examples(args: argparse.Namespace, format: str) -> int | None:
    if args.examples is None:
        return None if args.only else _EXAMPLES.get(format, 3)
    if args.examples == "all":
        return None
    if not (args.examples.isdecimal() and len(args.examples) < 10):
        raise UsageError(f"--examples takes a whole number or all, not {args.examples!r}")
    return int(args.examples)


def _pieces(result: Audit, format: str, fit: bool) -> Iterator[str]:
    if format == "json":
        yield json_line(result.to_dict())
    elif format == "html":
        yield to_html(result)
    elif format == "text":
        yield from (line + "\n" for _, line in text_lines(result, fit=fit))
    else:
        yield csv_line(("severity", "check", "url", "detail"))
        for finding in result.findings:
            for each in finding.examples:
                yield csv_line((finding.severity, finding.check, each.url, each.detail))


def _encoded(pieces: Iterator[str]) -> Iterator[bytes]:
    return (piece.encode("utf-8", "replace") for piece in pieces)


def _write(path: str, pieces: Iterator[str]) -> None:
    try:
        with open(path, "wb") as file:
            file.writelines(_encoded(pieces))
    except OSError as error:
        raise StoreError(f"cannot write {path}: {error.strerror}") from error
