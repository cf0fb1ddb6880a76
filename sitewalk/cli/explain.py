"""`explain STORE URL`: how a URL was reached, or why it was not."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence

from msgspec.structs import astuple

from sitewalk.cli.flags import Parser
from sitewalk.cli.main import OK
from sitewalk.cli.reporting import add_format, print_csv, print_json
from sitewalk.reports.explain import Explanation, Step, explain
from sitewalk.safetext import counted, printable


def parser() -> Parser:
    made = Parser(
        "explain",
        "[FLAGS] STORE URL",
        "Say how a crawl reached a URL from its seed, or which rule skipped it.",
    )
    made.add_argument("store", metavar="STORE", help="a crawl kept with --store")
    made.add_argument("url", metavar="URL", help="a URL, or a path such as /about")
    add_format(made)
    return made


def main(argv: Sequence[str]) -> int:
    args = parser().parse(argv)
    result = explain(args.store, args.url)
    if args.format == "json":
        print_json(result.to_dict())
    elif args.format == "csv":
        *before, last = result.path or [Step(result.url, "")]
        rows = [*((*astuple(step), None) for step in before), (*astuple(last), result.summary)]
        print_csv((*Step.__struct_fields__, "summary"), rows)
    else:
        print(*map(printable, _lines(result)), sep="\n")
    return OK


def _lines(result: Explanation) -> Iterator[str]:
    yield result.url
    yield f"  {result.summary}"
    if trap := result.trap:
        yield f"  Of {trap.fetched:,} fetched, {trap.fruitless:,} had nothing new: {trap.evidence}."
        yield f"  --follow-traps fetches the {trap.skipped:,} that were skipped."
        yield f"  To leave them out from the start: {shlex.join(trap.flags)}"
    if result.path:
        yield from ("", "Reached by:", *map(_step, result.path))
    if result.link_count:
        yield from ("", f"Linked from {counted(result.link_count, 'page')}:")
        yield from (f"  {url}" for url in result.linked_from)
        if rest := result.link_count - len(result.linked_from):
            yield f"  and {rest:,} more"
    if result.sitemap:
        yield from ("", f"Listed in {result.sitemap}")
    if result.similar:
        yield from ("", "The crawl did see:", *(f"  {url}" for url in result.similar))


def _step(step: Step) -> str:
    words = [f"  {step.via:<8}", step.url]
    if step.status not in (None, 200):
        words.append(f"({step.status})")
    if step.line:
        words.append(f"from line {step.line}")
    if step.text:
        words.append(f'"{step.text}"')
    return " ".join(words)
