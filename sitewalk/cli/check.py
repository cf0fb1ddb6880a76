"""`check URL|PATH|STORE`: the link checker."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence

from sitewalk.cli.console import console_for, watching
from sitewalk.cli.flags import Parser
from sitewalk.cli.main import FAILED, FINDINGS, INTERRUPTED, OK, say_error
from sitewalk.cli.reporting import Destination, add_baseline, add_output, print_summary
from sitewalk.config.options import build_options, flag_of, options_of, parse_options
from sitewalk.errors import UsageError
from sitewalk.inputs.text import read_text
from sitewalk.reports.links import (
    CHECKS_OWN,
    LinkReport,
    link_rules,
    run_check,
)
from sitewalk.reports.links.output import LinkOutput
from sitewalk.run.crawl import Crawl
from sitewalk.standards.patterns import Patterns


def parser() -> Parser:
    made = Parser(
        "check",
        "[FLAGS] URL... | PATH... | STORE",
        "Find broken links, images, scripts, styles and fragments.\n"
        "A PATH is a built site or Markdown, such as ./site or README.md.\n"
        "Exit code: 0 passed, 1 broken links, 3 the check is incomplete.\n\n"
        "It stays on the seed's host and reads its sitemaps. Outside links are checked,\n"
        "not crawled.\n"
        "Its defaults differ from those shown below: --scope host --sitemaps\n"
        "--max-retries 2 --base-delay 1s --max-wait 30s",
    )
    made.add_argument("targets", nargs="*", help=argparse.SUPPRESS)
    add_output(made, LinkOutput)
    add_baseline(made)
    made.add_argument(
        "--fail-on",
        choices=("broken", "unverified"),
        default="broken",
        metavar="VERDICT",
        help="broken (the default), or unverified to fail on both",
    )
    for name, help in (
        ("external", "skip links to other sites"),
        ("assets", "skip images, scripts, styles and media"),
        ("fragments", "do not look for each #fragment"),
        ("soft-404", "do not look for error pages that answer 200"),
    ):
        made.add_argument(
            f"--no-{name}", dest=name.replace("-", "_"), action="store_false", help=help
        )
    made.add_argument(
        "--external-fragments", action="store_true", help="look for #fragments on other sites too"
    )
    made.add_argument(
        "--ignore",
        action="append",
        default=[],
        metavar="P",
        help="skip URLs that match: a substring, glob:… or re:…",
    )
    made.add_argument(
        "--ignore-file", action="append", default=[], metavar="FILE", help="a pattern a line"
    )
    made.add_argument(
        "--max-sources", type=int, metavar="N", help="list at most N places for each target"
    )
    made.add_argument(
        "--offline", action="store_true", help="with a store or a path: make no request"
    )
    made.add_argument("--cache", metavar="FILE", help="remember the outside links that were good")
    made.add_argument("--cache-age", metavar="T", help="for this long (default: 1d)")
    made.add_options([name for name in options_of("check") if name not in CHECKS_OWN])
    return made


def main(argv: Sequence[str]) -> int:
    made = parser()
    args = made.parse(argv)
    given = made.given(args)
    if not (args.targets or given.get("seeds") or given.get("resume")):
        raise UsageError("give a URL or a store to check, or a path such as ./site")
    ignore = [*args.ignore, *(each for path in args.ignore_file for each in _patterns_in(path))]
    rules = link_rules(
        *(args.external, args.assets, args.fragments, ignore, args.max_sources),
        external_fragments=args.external_fragments,
        soft_404=args.soft_404,
        fail_on=args.fail_on,
    )
    destination = Destination.of(args, LinkOutput, given.get("plugins"))
    inputs = [*args.targets, *args.ignore_file, args.cache, given.get("store")]
    if destination.format != "json":  # a JSON report may be the next baseline
        inputs.append(args.baseline)
    destination.spare(inputs, "the check also reads it")
    cache = parse_options({"cache": args.cache, "cache_age": args.cache_age}, flag_of)
    target = args.targets[0] if len(args.targets) == 1 else args.targets
    stops = []
    with console_for(build_options(given).log) as console:

        def run(crawl: Crawl) -> None:
            with watching(crawl, console):
                stops.append(crawl.run().stop_reason)

        report = run_check(
            target, rules, given | cache, offline=args.offline, baseline=args.baseline, run=run
        )
    _print(report, destination)
    return INTERRUPTED if "interrupted" in stops else _exit_code(report)


def _exit_code(report: LinkReport) -> int:
    if report.passed:
        return OK
    return FINDINGS if report.failures and _has_news(report) else FAILED


def _patterns_in(path: str) -> Iterator[str]:
    """A comment is `#` and a space, since a pattern may be a `#fragment`."""
    for number, line in enumerate(read_text(path, "ignore file").split("\n"), 1):
        words = f" {line.expandtabs(1)} ".partition(" # ")[0].strip()
        if words.strip("#"):
            try:
                Patterns(words)
            except UsageError as error:
                raise UsageError(f"{path}, line {number}: {error}") from None
            yield words


def _print(report: LinkReport, destination: Destination) -> None:
    output = LinkOutput(report)
    if destination.is_screen and _has_news(report):
        destination.write(output)  # its lines give the gaps
        return
    if not destination.is_screen:
        destination.write(output)
    for gap in report.incomplete:
        say_error(f"the check is incomplete: {gap}")
    if destination.path:
        print_summary(output)


def _has_news(report: LinkReport) -> bool:
    """The failure of a lone seed is all that there is to say."""
    return bool(report.pages) or report.ok + len(report.broken) + len(report.unverified) > 1
