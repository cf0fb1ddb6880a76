"""`redirects MAP`: verify a migration."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence

from sitewalk.cli.console import console_for, watching
from sitewalk.cli.flags import Parser
from sitewalk.cli.main import FAILED, FINDINGS, INTERRUPTED, OK
from sitewalk.cli.reporting import add_output, format_by_ending, keeping_exit_code
from sitewalk.config.options import build_options
from sitewalk.errors import UsageError
from sitewalk.formats.destination import writing
from sitewalk.formats.rows import BOM, csv_line, json_line
from sitewalk.formats.xlsx import require_xlsx, workbook
from sitewalk.inputs.redirect_maps import read_map
from sitewalk.reports.redirects import COLUMNS, OPTIONS, VERDICTS, RedirectReport, verify
from sitewalk.run.crawl import Crawl
from sitewalk.safetext import counted, printable

_ENDINGS = {".xlsx": "xlsx"}


def parser() -> Parser:
    made = Parser(
        "redirects",
        "[FLAGS] MAP",
        "Verify a migration: request each old URL in a table, and judge where it leads.\n"
        "Exit code: 0 all ok, 1 a fault, 3 some were not checked.",
    )
    made.add_argument("map", metavar="MAP", help="CSV, text or .xlsx: old and expected URLs")
    add_output(made, "xlsx")
    made.add_argument("--old-site", metavar="URL", help="the site of the old paths in MAP")
    made.add_argument(
        "--new-site", metavar="URL", help="the site of the expected paths (default: the old URL's)"
    )
    made.add_options(OPTIONS)
    made.epilog = "verdicts:\n" + "\n".join(f"  {k:<15}{v}".rstrip() for k, v in VERDICTS.items())
    return made


def main(argv: Sequence[str]) -> int:
    made = parser()
    args = made.parse(argv)
    given = made.given(args)
    output = None if args.output == "-" else args.output
    format = args.format or format_by_ending(output, _ENDINGS)
    moves = read_map(args.map, args.old_site, args.new_site)
    _check_output(output, format, args.map)
    stops = []
    with console_for(build_options(given).log) as console:

        def run(crawl: Crawl) -> None:
            with watching(crawl, console):
                stops.append(crawl.run().stop_reason)

        report = verify(moves, given, run)
    with keeping_exit_code(), writing(output) as file:
        if format == "xlsx":
            with workbook(file) as book:
                book.add_table("Redirects", COLUMNS, (row.cells() for row in report.rows))
        else:
            file.write(BOM.encode() if format == "csv" and output else b"")
            file.writelines(each.encode("utf-8", "replace") for each in _pieces(report, format))
    if (output or format == "csv") and not given.get("silent"):
        print(_totals(report), file=sys.stderr)
    if "interrupted" in stops:
        return INTERRUPTED
    return OK if report.passed else FINDINGS if report.faults else FAILED


def _check_output(output: str | None, format: str, map: str) -> None:
    """Before any request is made."""
    if output and not os.path.isdir(os.path.dirname(output) or "."):
        raise UsageError(f"cannot write {output}: there is no such folder")
    if output and os.path.exists(output) and map != "-" and os.path.samefile(output, map):
        raise UsageError(f"cannot write {output}: it is the redirect map")
    if format == "xlsx":
        if output is None:
            raise UsageError("a workbook is a file: name it with -o")
        require_xlsx()


def _pieces(report: RedirectReport, format: str) -> Iterator[str]:
    if format == "json":
        yield json_line(report.to_dict())
    elif format == "csv":
        yield csv_line(COLUMNS)
        yield from (csv_line(row.cells()) for row in report.rows)
    else:
        for row in report.rows:
            yield printable(f"{row.verdict:<14}{row.url}  {row.detail}") + "\n"
        yield f"\n{_totals(report)}\n"


def _totals(report: RedirectReport) -> str:
    counts = ", ".join(f"{count:,} {verdict}" for verdict, count in report.counts.items())
    return f"{counted(len(report.rows), 'URL')}: {counts}."
