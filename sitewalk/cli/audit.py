"""`audit STORE`: what is wrong for search engines."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator, Sequence
from itertools import chain

from sitewalk.cli.flags import Parser
from sitewalk.cli.main import FAILED, FINDINGS, OK, say_error
from sitewalk.cli.reporting import (
    add_report_flags,
    format_for,
    keeping_exit_code,
    screen,
    write_report,
)
from sitewalk.errors import UsageError
from sitewalk.formats.destination import spare_the_store, writing
from sitewalk.formats.rows import BOM, csv_line, json_line
from sitewalk.formats.xlsx import require_xlsx
from sitewalk.reports.audit import CHECKS, SEVERITIES, Audit, SiteModel, audit_site, chosen
from sitewalk.reports.audit.findings import FINDING_COLUMNS, finding_rows
from sitewalk.reports.audit.gate import AuditBaseline, GatedAudit
from sitewalk.reports.audit.html import to_html
from sitewalk.reports.audit.settings import audit_settings
from sitewalk.reports.audit.terminal import closing_lines, text_lines
from sitewalk.reports.audit.workbook import write_workbook
from sitewalk.reports.ci.formats import CI_FORMATS
from sitewalk.reports.site import cut_short
from sitewalk.store import Store, open_store

_ENDINGS = {".html": "html", ".htm": "html", ".xlsx": "xlsx"}
_EXAMPLES = {"json": 5, "html": 100, "csv": None, "xlsx": None, **dict.fromkeys(CI_FORMATS)}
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
    add_report_flags(made, "html", "xlsx")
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
    format = args.format or format_for(output, _ENDINGS)
    baseline = AuditBaseline.read(args.baseline)
    fail_on = args.fail_on or ("notice" if baseline else None)
    only = _names(args.only)
    examples = _examples(args, format)
    settings = audit_settings(args.config)
    names = chosen(only, _names(args.ignore), settings)
    if format == "xlsx":
        _prepare_for_workbook(output)
    fit = not (args.examples or only)
    with open_store(args.store) as store:
        spare_the_store(store, output)
        halted = _halted(store)
        site = SiteModel(store)
        whole = audit_site(
            site, names, None if baseline or format == "json" else examples, settings
        )
        gap = fail_on and (halted or site.shut_out or _gap(whole, bool(only)))
        gated = GatedAudit(
            whole, site, baseline=baseline, examples=examples, fail_on=fail_on, gap=gap
        )
        result = gated.shown
        if format == "xlsx":
            with writing(output) as file:
                write_workbook(site, file, result)
        elif output:
            write_report(
                output, chain([BOM if format == "csv" else ""], _pieces(gated, format, fit))
            )
        else:
            with keeping_exit_code():
                _print(gated, format, fit)
    if (output or format == "csv") and not made.given(args).get("silent"):
        print(*closing_lines(result), sep="\n", file=sys.stderr)
    if not fail_on:
        return OK
    if result.fails(fail_on):
        return FINDINGS
    for gap in gated.gaps:
        say_error(f"the audit is incomplete: {gap}")
    return FAILED if gated.gaps else OK


def _prepare_for_workbook(output: str | None) -> None:
    if output is None:
        raise UsageError("a workbook is a file: name it with -o")
    require_xlsx()


def _print(gated: GatedAudit, format: str, fit: bool) -> None:
    if format != "text":
        write_report(None, _pieces(gated, format, fit))
    elif not sys.stdout.isatty():
        sys.stdout.writelines(_pieces(gated, format, fit))
    else:
        console = screen()
        for tone, line in text_lines(gated.shown, fit=fit):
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


def _pieces(gated: GatedAudit, format: str, fit: bool) -> Iterator[str]:
    result = gated.shown
    if format == "json":
        yield json_line(gated.to_dict())
    elif format in CI_FORMATS:
        yield from CI_FORMATS[format](gated.result())
    elif format == "html":
        yield to_html(result)
    elif format == "text":
        yield from (line + "\n" for _, line in text_lines(result, fit=fit))
    else:
        yield csv_line(FINDING_COLUMNS)
        for finding in result.findings:
            yield from map(csv_line, finding_rows(finding, finding.examples))
