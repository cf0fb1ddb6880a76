"""`check URL|STORE`: the link checker."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence

from sitewalk.cli.console import console_for, watching
from sitewalk.cli.flags import Parser
from sitewalk.cli.main import FAILED, FINDINGS, INTERRUPTED, OK, say_error
from sitewalk.cli.reporting import add_format, keeping_exit_code, print_csv, print_json, screen
from sitewalk.config import build_options
from sitewalk.config.options import options_of
from sitewalk.config.userfiles import read_text
from sitewalk.errors import UsageError
from sitewalk.reports.links import LinkReport, LinkSource, LinkTarget, link_rules, run_check
from sitewalk.reports.links.report import LINK_COLUMNS, link_rows
from sitewalk.run.crawl import Crawl
from sitewalk.safetext import counted, printable
from sitewalk.standards.patterns import Patterns

_UNVERIFIED_SOURCES = 3


def parser() -> Parser:
    made = Parser(
        "check",
        "[FLAGS] URL... | STORE",
        "Find broken links, images, scripts, styles and fragments.\n"
        "It stays on the seed's host and reads its sitemaps; outside links are checked, not\n"
        "crawled. Exit code: 0 passed, 1 broken links, 3 the check is incomplete.\n\n"
        "Its defaults differ from those shown below: --scope host --sitemaps --max-body 32MiB\n"
        "--max-retries 2 --base-delay 1s --max-wait 30s",
    )
    made.add_argument("targets", nargs="*", help=argparse.SUPPRESS)
    add_format(made)
    for name, help in (
        ("external", "skip links to other sites"),
        ("assets", "skip images, scripts, styles and media"),
        ("fragments", "do not look for each #fragment"),
    ):
        made.add_argument(f"--no-{name}", dest=name, action="store_false", help=help)
    made.add_argument(
        "--ignore",
        action="append",
        default=[],
        metavar="P",
        help="neither request nor report URLs that match: a substring, glob:… or re:…",
    )
    made.add_argument(
        "--ignore-file", action="append", default=[], metavar="FILE", help="a pattern a line"
    )
    made.add_argument(
        "--max-sources", type=int, metavar="N", help="list at most N places for each target"
    )
    made.add_argument("--offline", action="store_true", help="with a store: make no request")
    made.add_options(options_of("check"))
    return made


def main(argv: Sequence[str]) -> int:
    made = parser()
    args = made.parse(argv)
    given = made.given(args)
    if not (args.targets or given.get("seeds") or given.get("resume")):
        raise UsageError("give a URL or a store to check")
    ignore = [*args.ignore, *(each for path in args.ignore_file for each in _patterns_in(path))]
    rules = link_rules(args.external, args.assets, args.fragments, ignore, args.max_sources)
    target = args.targets[0] if len(args.targets) == 1 else args.targets
    stops = []
    with console_for(build_options(given).log) as console:

        def run(crawl: Crawl) -> None:
            with watching(crawl, console):
                stops.append(crawl.run().stop_reason)

        report = run_check(target, rules, given, offline=args.offline, run=run)
    with keeping_exit_code():
        _print(report, args.format)
    return INTERRUPTED if "interrupted" in stops else _exit_code(report)


def _exit_code(report: LinkReport) -> int:
    return OK if report.passed else FINDINGS if report.broken and report.pages else FAILED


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


def _print(report: LinkReport, format: str) -> None:
    if format == "json":
        print_json(report.to_dict())
    elif format == "csv":
        print_csv(LINK_COLUMNS, link_rows(report))
    elif report.pages:
        _show(report)
    if format != "text" or not report.pages:
        for gap in report.incomplete:
            say_error(f"the check is incomplete: {gap}")


def _show(report: LinkReport) -> None:
    """What fails the check comes last, where a build's log ends."""
    out = screen()
    for target in (*report.unverified, *report.broken):
        broken = target.verdict == "broken"
        out.print(target.verdict, style="bold red" if broken else "yellow", end=" ")
        lines = _lines(target, None if broken else _UNVERIFIED_SOURCES)
        print(*map(printable, lines), sep="\n", end="\n\n")
    counts = [f"{len(report.broken):,} broken", f"{len(report.unverified):,} unverified"]
    counts += [f"{report.ok:,} ok"]
    counts += [f"{report.ignored:,} ignored"] * bool(report.ignored)
    counts += [f"{report.unchecked:,} unchecked"] * bool(report.unchecked)
    for gap in report.incomplete:
        out.print(printable(f"The check is incomplete: {gap}."), style="yellow")
    word = "Passed" if report.passed else "Failed"
    out.print(
        f"{word}: {', '.join(counts)}, on {counted(report.pages, 'page')}.",
        style="bold green" if report.passed else "bold red",
    )


def _lines(target: LinkTarget, most: int | None) -> Iterator[str]:
    yield f"{target.url}: {target.reason}"
    for hop, after in zip(target.redirects, target.redirects[1:], strict=False):
        yield f"  {hop.status} to {after.url}"
    shown = target.sources[:most]
    yield from map(_place, shown)
    if rest := target.source_count - len(shown):
        yield f"  {'and ' * bool(shown)}in {counted(rest, 'more place' if shown else 'place')}"


def _place(source: LinkSource) -> str:
    words = [f"  on {source.page}" + f" line {source.line}" * bool(source.line)]
    if source.kind not in ("a", "sitemap"):
        words.append("in CSS" if source.kind == "css" else f"<{source.kind}>")
    return " ".join(words + [f'"{source.text}"'] * bool(source.text))
