"""`check URL|PATH|STORE`: the link checker."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterator, Sequence

from sitewalk.cli.console import console_for, watching
from sitewalk.cli.flags import Parser
from sitewalk.cli.main import FAILED, FINDINGS, INTERRUPTED, OK, say_error
from sitewalk.cli.reporting import (
    add_report_flags,
    format_for,
    keeping_exit_code,
    screen,
    write_report,
)
from sitewalk.config.options import build_options, flag_of, options_of, parse_options
from sitewalk.errors import UsageError
from sitewalk.formats.rows import BOM, csv_line, json_line
from sitewalk.inputs.text import read_text
from sitewalk.reports.ci.formats import CI_FORMATS
from sitewalk.reports.links import (
    CHECKS_OWN,
    LinkReport,
    LinkSource,
    LinkTarget,
    link_rules,
    run_check,
)
from sitewalk.reports.links.gate import link_result, link_summary
from sitewalk.reports.links.report import LINK_COLUMNS, link_rows
from sitewalk.run.crawl import Crawl
from sitewalk.safetext import counted, printable
from sitewalk.standards.patterns import Patterns

_UNVERIFIED_SOURCES = 3


def parser() -> Parser:
    made = Parser(
        "check",
        "[FLAGS] URL... | PATH... | STORE",
        "Find broken links, images, scripts, styles and fragments.\n"
        "A PATH is a built site or Markdown, such as ./site or README.md.\n"
        "Exit code: 0 passed, 1 broken links, 3 the check is incomplete.\n\n"
        "It stays on the seed's host and reads its sitemaps. Outside links are checked,\n"
        "not crawled.\n"
        "Its defaults differ from those shown below: --scope host --sitemaps --max-body 32MiB\n"
        "--max-retries 2 --base-delay 1s --max-wait 30s",
    )
    made.add_argument("targets", nargs="*", help=argparse.SUPPRESS)
    add_report_flags(made)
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
    output = None if args.output == "-" else args.output
    format = args.format or format_for(output)
    _refuse_bad_output(output, [*args.targets, *args.ignore_file, args.cache, given.get("store")])
    if output and format != "json":
        _refuse_bad_output(output, [args.baseline])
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
    with keeping_exit_code():
        _print(report, format, output)
    return INTERRUPTED if "interrupted" in stops else _exit_code(report)


def _exit_code(report: LinkReport) -> int:
    return OK if report.passed else FINDINGS if report.failures and _has_news(report) else FAILED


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


def _refuse_bad_output(output: str | None, inputs: list[str | None]) -> None:
    """Before the check, which may be long."""
    if not output:
        return
    if os.path.isdir(output) or not os.path.isdir(os.path.dirname(os.path.abspath(output))):
        raise UsageError(f"cannot write {output}: it is a folder, or its folder does not exist")
    for each in filter(None, inputs):
        is_same = os.path.realpath(each) == os.path.realpath(output)
        if is_same or (all(map(os.path.exists, (each, output))) and os.path.samefile(each, output)):
            raise UsageError(f"cannot write {output}: the check also reads it")


def _print(report: LinkReport, format: str, output: str | None) -> None:
    is_shown = format == "text" and not output and _has_news(report)
    if is_shown:
        out = screen()
        for word, style, rest in _lines(report):
            if word:
                out.print(word, style=style, end="")
            print(rest)
    elif format != "text" or output:
        write_report(output, _pieces(report, format, output))
    for gap in () if is_shown else report.incomplete:
        say_error(f"the check is incomplete: {gap}")
    if output:
        print(*link_summary(report), sep="\n", file=sys.stderr)


def _has_news(report: LinkReport) -> bool:
    """The failure of a lone seed is all that there is to say."""
    return bool(report.pages) or report.ok + len(report.broken) + len(report.unverified) > 1


def _pieces(report: LinkReport, format: str, output: str | None) -> Iterator[str]:
    if format == "json":
        yield json_line(report.to_dict())
    elif format == "csv":
        yield (BOM if output else "") + csv_line(LINK_COLUMNS)
        yield from map(csv_line, link_rows(report))
    elif format == "text":
        yield from (f"{word}{rest}\n" for word, _, rest in _lines(report))
    else:
        yield from CI_FORMATS[format](link_result(report))


def _lines(report: LinkReport) -> Iterator[tuple[str, str, str]]:
    """Each has a start, its style, and the rest. What fails comes last, where a log ends."""
    for target in (*report.unverified, *report.broken):
        if not target.known:
            fails = report.fails_on(target)
            first, *others = map(printable, _about(target, None if fails else _UNVERIFIED_SOURCES))
            rest = "\n".join([f" {first}", *others, ""])
            yield target.verdict, "bold red" if fails else "yellow", rest
    for gap in report.incomplete:
        yield printable(f"The check is incomplete: {gap}."), "yellow", ""
    *notes, verdict = link_summary(report)
    yield from (("", "", note) for note in notes)
    yield verdict, "bold green" if report.passed else "bold red", ""


def _about(target: LinkTarget, most: int | None) -> Iterator[str]:
    yield f"{target.url}: {target.reason}"
    for hop, after in zip(target.redirects, target.redirects[1:], strict=False):
        yield f"  {hop.status} to {after.url}"
    shown = [source for source in target.sources if not source.known][:most]
    yield from map(_place, shown)
    if rest := target.source_count - len(shown):
        yield (
            f"  and in {counted(rest, 'more place')}" if shown else f"  in {counted(rest, 'place')}"
        )


def _place(source: LinkSource) -> str:
    if source.file:  # as editors and terminals read it
        words = [f"  on {source.file}:{source.line}" if source.line else f"  on {source.file}"]
    else:
        words = [f"  on {source.page} line {source.line}" if source.line else f"  on {source.page}"]
    if source.kind not in ("a", "sitemap"):
        words.append("in CSS" if source.kind == "css" else f"<{source.kind}>")
    return " ".join([*words, f'"{source.text}"'] if source.text else words)
