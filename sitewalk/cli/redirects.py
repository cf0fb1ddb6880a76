"""`redirects`: build a migration's redirect map, write its rules, and verify it."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from typing import Any

from sitewalk.cli.console import console_for, watching
from sitewalk.cli.flags import Parser
from sitewalk.cli.main import FAILED, FINDINGS, INTERRUPTED, OK
from sitewalk.cli.reporting import Destination, add_output, print_summary
from sitewalk.config.options import build_options
from sitewalk.errors import UsageError
from sitewalk.formats.destination import spare_the_store
from sitewalk.inputs.redirect_maps import read_map
from sitewalk.reports.redirects import OPTIONS, VERDICTS, verify
from sitewalk.reports.redirects.building import RedirectMap, redirect_map
from sitewalk.reports.redirects.output import MapOutput, RedirectOutput
from sitewalk.reports.server_rules import SERVERS
from sitewalk.run.crawl import Crawl
from sitewalk.safetext import printable
from sitewalk.store import open_store


def parser() -> Parser:
    made = Parser(
        "redirects",
        "[FLAGS] (MAP | --from OLD --to NEW)",
        "Verify a migration: request each old URL in a table, and judge where it leads.\n"
        "Or build that table from two crawls. A server's format writes its rules.\n"
        "Exit code: 0 all ok, 1 a fault, 3 some were not checked.",
    )
    made.add_argument(
        "map", nargs="?", metavar="MAP", help="CSV, text or .xlsx: old and expected URLs"
    )
    made.add_argument("--from", dest="old", metavar="OLD", help="the store of the old site")
    made.add_argument("--to", dest="new", metavar="NEW", help="the store of the new site")
    add_output(made, MapOutput)
    made.add_argument("--old-site", metavar="URL", help="the site of the old paths")
    made.add_argument(
        "--new-site", metavar="URL", help="the site of the new paths (default: the old URL's)"
    )
    made.add_options(OPTIONS)
    made.epilog = "verdicts:\n" + "\n".join(f"  {k:<15}{v}".rstrip() for k, v in VERDICTS.items())
    return made


def main(argv: Sequence[str]) -> int:
    made = parser()
    args = made.parse(argv)
    given = made.given(args)
    if args.old and args.new and not args.map:
        return _build(args, given)
    if args.old or args.new or not args.map:
        raise UsageError("give a MAP to verify, or --from OLD and --to NEW to build one")
    if args.format in SERVERS:
        return _write_rules(args, given)
    return _verify(args, given)


def _build(args: argparse.Namespace, given: dict[str, Any]) -> int:
    destination = Destination.of(args, MapOutput, given.get("plugins"))
    with open_store(args.old) as old, open_store(args.new) as new:
        spare_the_store(old, destination.path)
        spare_the_store(new, destination.path)
        built = redirect_map(old, new, old_site=args.old_site, new_site=args.new_site)
    for note in built.notes:
        print(f"note: {printable(note)}", file=sys.stderr)
    output = MapOutput(built)
    destination.write(output)
    if not (destination.is_screen or given.get("silent")):
        print_summary(output)
    return FAILED if built.is_incomplete else OK


def _write_rules(args: argparse.Namespace, given: dict[str, Any]) -> int:
    destination = Destination.of(args, MapOutput, given.get("plugins"))
    destination.spare([args.map], "it is the redirect map")
    moves = read_map(args.map, args.old_site, args.new_site)
    destination.write(MapOutput(RedirectMap.of(moves)))
    return OK


def _verify(args: argparse.Namespace, given: dict[str, Any]) -> int:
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
