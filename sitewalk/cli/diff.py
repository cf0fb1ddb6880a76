"""`diff OLD NEW`: what changed between two crawls."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from typing import Any

from sitewalk.cli.flags import Parser
from sitewalk.cli.main import FAILED, FINDINGS, OK
from sitewalk.cli.reporting import add_format, keeping_exit_code, print_csv, print_json, screen
from sitewalk.reports.diff import MAX_LINES, Diff, PageChange, diff
from sitewalk.safetext import counted, printable

_STYLES = {"-": "red", "+": "green", "added": "green", "removed": "red", "changed": "yellow"}


def parser() -> Parser:
    made = Parser(
        "diff",
        "[FLAGS] OLD NEW",
        "Show the pages that were added, removed and changed between two stored crawls.",
    )
    made.add_argument("old", metavar="OLD", help="the earlier store")
    made.add_argument("new", metavar="NEW", help="the later store")
    add_format(made)
    made.add_argument(
        "--max-lines",
        type=int,
        default=MAX_LINES,
        metavar="N",
        help=f"most changed lines to list for a page (default: {MAX_LINES})",
    )
    made.add_argument(
        "--exit-code",
        action="store_true",
        help="exit 1 when the crawls differ, or else 3 if pages could not be compared",
    )
    return made


def main(argv: Sequence[str]) -> int:
    args = parser().parse(argv)
    result = diff(args.old, args.new, max_lines=args.max_lines)
    with keeping_exit_code():
        if args.format == "json":
            print_json(result.to_dict())
        elif args.format == "csv":
            print_csv(("change", "url", "field", "old", "new"), _rows(result))
        else:
            _show(result)
    for note in result.notes:
        print(f"note: {printable(note)}", file=sys.stderr)
    if not args.exit_code:
        return OK
    return FINDINGS if result.differs else FAILED if result.uncompared else OK


def _rows(result: Diff) -> Iterator[tuple[Any, ...]]:
    yield from (("added", page.url, "status", None, page.status) for page in result.added)
    yield from (("removed", page.url, "status", page.status, None) for page in result.removed)
    for page in result.changed:
        yield from (("changed", page.url, name, *pair) for name, pair in page.fields.items())
        if page.line_count:
            sides = ("\n".join(each[1:] for each in page.lines if each[0] == s) for s in "-+")
            yield "changed", page.url, "text", *sides


def _show(result: Diff) -> None:
    out = screen()
    for word, pages in (("added", result.added), ("removed", result.removed)):
        for page in pages:
            about = f" ({page.status or 'failed'})" * (page.status != 200)
            about += f' "{page.title}"' * bool(page.title)
            out.print(printable(f"{word:<8}{page.url}{about}"), style=_STYLES[word])
    for change in result.changed:
        out.print(printable(f"changed {change.url}"), style=_STYLES["changed"])
        for line in _details(change):
            out.print("  " + printable(line), style=_STYLES.get(line[0]))
    words = ("added", "removed", "changed")
    summary = ", ".join(f"{len(getattr(result, word)):,} {word}" for word in words)
    out.print("\n" * result.differs + f"{summary}, {result.unchanged:,} unchanged.", style="bold")


def _details(change: PageChange) -> Iterator[str]:
    for name, pair in change.fields.items():
        old, new = ("none" if v is None else f'"{v}"' if name == "title" else v for v in pair)
        yield f"{name}: {old} -> {new}"
    yield from (f"{line[0]} {line[1:]}" for line in change.lines)
    if rest := change.line_count - len(change.lines):
        yield f"({counted(rest, 'changed line')} not shown)"
