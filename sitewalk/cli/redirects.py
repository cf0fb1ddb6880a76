"""`redirects MAP`: verify a migration."""

from __future__ import annotations

from collections.abc import Sequence

from sitewalk.cli.console import console_for, watching
from sitewalk.cli.flags import Parser
from sitewalk.cli.main import FAILED, FINDINGS, INTERRUPTED, OK
from sitewalk.cli.reporting import Destination, add_output, print_summary
from sitewalk.config.options import build_options
from sitewalk.inputs.redirect_maps import read_map
from sitewalk.reports.redirects import OPTIONS, VERDICTS, verify
from sitewalk.reports.redirects.output import RedirectOutput
from sitewalk.run.crawl import Crawl


def parser() -> Parser:
    made = Parser(
        "redirects",
        "[FLAGS] MAP",
        "Verify a migration: request each old URL in a table, and judge where it leads.\n"
        "Exit code: 0 all ok, 1 a fault, 3 some were not checked.",
    )
    made.add_argument("map", metavar="MAP", help="CSV, text or .xlsx: old and expected URLs")
    add_output(made, RedirectOutput)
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
    destination = Destination.of(args, RedirectOutput, given.get("plugins"))
    destination.spare([args.map], "it is the redirect map")
    moves = read_map(args.map, args.old_site, args.new_site)
    stops = []
    with console_for(build_options(given).log) as console:

        def run(crawl: Crawl) -> None:
            with watching(crawl, console):
                stops.append(crawl.run().stop_reason)

        report = verify(moves, given, run)
    output = RedirectOutput(report)
    destination.write(output)
    if (destination.path or destination.format == "csv") and not given.get("silent"):
        print_summary(output)
    if "interrupted" in stops:
        return INTERRUPTED
    if report.passed:
        return OK
    return FINDINGS if report.faults else FAILED
