"""`audit STORE`: what is wrong for search engines."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from sitewalk.cli.flags import Parser
from sitewalk.cli.main import FAILED, FINDINGS, OK, say_error
from sitewalk.cli.reporting import add_format, keeping_exit_code, screen
from sitewalk.errors import UsageError
from sitewalk.formats.destination import spare_the_store, writing
from sitewalk.formats.rows import BOM, csv_line, json_line
from sitewalk.formats.xlsx import require_xlsx
from sitewalk.reports.audit import CHECKS, SEVERITIES, Audit, SiteModel, audit_site, chosen
from sitewalk.reports.audit.findings import FINDING_COLUMNS, finding_rows
from sitewalk.reports.audit.html import to_html
from sitewalk.reports.audit.settings import audit_settings
from sitewalk.reports.audit.terminal import closing_lines, text_lines
from sitewalk.reports.audit.workbook import write_workbook
from sitewalk.reports.site import cut_short
from sitewalk.store import Store, open_store

_ENDINGS = {
    ".html": "html",
    ".htm": "html",
    ".json": "json",
    ".csv": "csv",
    ".txt": "text",
    ".xlsx": "xlsx",
}
_EXAMPLES = {"json": 5, "html": 100, "csv": None, "xlsx": None}
_STYLES = {"error": "bold red", "warning": "bold yellow", "notice": "bold cyan", "aside": "dim"}


def parser() -> Parser:
    made = Parser(
        "audit",
        "[FLAGS] STORE",
        "Find what is wrong for search engines in a crawl that was kept with --store.\n"
        "Crawl with --sitemaps too, to find orphans and to check the sitemap,\n"
        "and with --check-assets to find broken and large images.",
    )
    made.add_argument("store", metavar="STORE", help="a SQLite file or a postgresql:// URL")
    add_format(made, "html", "xlsx")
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
    made.add_argument("--config", metavar="FILE", help="a TOML file with an [audit] table")
    made.add_options(["silent"])
    made.epilog = "checks:\n" + "\n".join(
        f"  {check.name:<24}{check.severity:<9}{check.title}" for check in CHECKS.values()
    )
    return made


def main(argv: Sequence[str]) -> int:
    made = parser()
    args = made.parse(argv)
    output = None if args.output == "-" else args.output
    format = args.format or (_format_of(output) if output else "text")
    only, examples = _names(args.only), _examples(args, format)
    settings = audit_settings(args.config)
    names = chosen(only, _names(args.ignore), settings)
    if format == "xlsx":
        _prepare_for_workbook(output)
    fit = not (args.examples or only)
    with open_store(args.store) as store:
        spare_the_store(store, output)
        halted = _halted(store)
        site = SiteModel(store)
        result = audit_site(site, names, examples, settings)
        if format == "xlsx":
            with writing(output) as file:
                write_workbook(site, file, result)
        elif output:
            _write(output, chain([BOM if format == "csv" else ""], _pieces(result, format, fit)))
        else:
            with keeping_exit_code():
                _print(result, format, fit)
    if (output or format == "csv") and not made.given(args).get("silent"):
        print(*closing_lines(result), sep="\n", file=sys.stderr)
    if not args.fail_on:
        return OK
    if result.fails(args.fail_on):
        return FINDINGS
    if gap := halted or _gap(result, bool(only)):
        say_error(f"the audit is incomplete: {gap}")
        return FAILED
    return OK


def _prepare_for_workbook(output: str | None) -> None:
    if output is None:
        raise UsageError("a workbook is a file: name it with -o")
    require_xlsx()


def _print(result: Audit, format: str, fit: bool) -> None:
    if format != "text":
        _write(None, _pieces(result, format, fit))
    elif not sys.stdout.isatty():
        sys.stdout.writelines(_pieces(result, format, fit))
    else:
        console = screen()
        for tone, line in text_lines(result, fit=fit):
            console.print(line, style=_STYLES.get(tone))


def _halted(store: Store) -> str | None:
    """A crawl that stopped at its user's limit is a sample. No other short one may pass."""
    stats = store.stats
    if stats.problem or stats.stop_reason in ("max_pages", "max_time"):
        return stats.problem
    return (how := cut_short(store)) and f"the crawl {how}"


def _gap(result: Audit, chosen: bool) -> str | None:
    if not result.overview.html_pages:
        return "the crawl has no HTML page"
    unanswered = (f"{name} could not run, as {reason}" for name, reason in result.not_run.items())
    return next(unanswered, None) if chosen else None


def _format_of(output: str) -> str:
    if (ending := Path(output).suffix.lower()) not in _ENDINGS:
        raise UsageError(f"end {output} with .html, .xlsx, .json, .csv or .txt, or give --format")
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
        yield csv_line(FINDING_COLUMNS)
        for finding in result.findings:
            yield from map(csv_line, finding_rows(finding, finding.examples))


def _write(path: str | None, pieces: Iterator[str]) -> None:
    with writing(path) as file:
        file.writelines(piece.encode("utf-8", "replace") for piece in pieces)
