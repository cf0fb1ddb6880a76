"""`search STORE QUERY`: the pages that hold some words."""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence

from sitewalk.cli.flags import Parser
from sitewalk.cli.main import OK
from sitewalk.cli.reporting import add_format, print_csv, print_json, screen
from sitewalk.reports.search import MAX_LIMIT, Results, search
from sitewalk.reports.snippets import Piece
from sitewalk.safetext import counted, printable

_COLUMNS = ("url", "status", "title", "snippet", "link")
_UNWANTED = re.compile(r"-(?![fh]$|-|[0-9]+$)")


def parser() -> Parser:
    made = Parser(
        "search",
        "[FLAGS] STORE QUERY",
        "Search the titles, URLs and text of a crawl. Give words, or ask a question.\n"
        "Quote the query for the shell: '\"a phrase\" this or that prefix* -unwanted'",
    )
    made.add_argument("store", metavar="STORE", help="a crawl made with --store")
    made.add_argument("query", metavar="QUERY", nargs="+", help="any text")
    made.add_argument(
        "--limit", type=int, default=10, metavar="N", help=f"default: 10; at most {MAX_LIMIT}"
    )
    made.add_argument("--offset", type=int, default=0, metavar="N", help="skip the first N results")
    made.add_argument(
        "--status", action="append", metavar="S", help="only pages with a status like 200 or 4xx"
    )
    made.add_argument("--url", metavar="TEXT", help="only pages with this in their URL")
    add_format(made, "urls")
    return made


def main(argv: Sequence[str]) -> int:
    # argparse takes -word for a flag, unless a space comes first.
    args = parser().parse([f" {word}" if _UNWANTED.match(word) else word for word in argv])
    results = search(
        args.store,
        " ".join(word.strip() for word in args.query),
        limit=args.limit,
        offset=args.offset,
        status=args.status,
        url=args.url and args.url.strip(),
    )
    if args.format == "json":
        print_json(results.to_dict())
        return OK
    if args.format == "csv":
        rows = (hit.to_dict() for hit in results.hits)
        print_csv(_COLUMNS, ([row[name] for name in _COLUMNS] for row in rows))
    elif args.format == "text":
        _print_hits(results)
    else:
        _print_urls(results)
    if results.notice:
        print(results.notice, file=sys.stderr)
    if args.format != "csv":
        print(_summary(results), file=sys.stderr)
    return OK


def _print_urls(results: Results) -> None:
    for hit in results.hits:
        print(printable(hit.url))


def _print_hits(results: Results) -> None:
    from rich.text import Text

    console = screen()

    def styled(pieces: list[Piece], style: str = "") -> Text:
        line = Text(style=style)
        for text, is_match in pieces:
            mark = "**" if is_match and console.color_system is None else ""
            line.append(mark + printable(text) + mark, "bold yellow" if is_match else None)
        return line

    for number, hit in enumerate(results.hits, results.offset + 1):
        indent = " " * len(f"{number}. ")
        title = styled(hit.title_pieces or [Piece("(no title)", False)], "bold")
        console.print(f"{number}.", title)
        status = "" if hit.status == 200 else f" ({hit.status})"
        console.print(Text.assemble(indent, (printable(hit.link), "cyan"), status))
        if hit.snippet:
            for line in styled(hit.snippet).wrap(console, max(20, console.width - len(indent))):
                line.rstrip()
                console.print(Text.assemble(indent, line))
        console.print()


def _summary(results: Results) -> str:
    if not results.total:
        return "No page matches."
    found = f"{counted(results.total, 'page')} {'matches' if results.total == 1 else 'match'}"
    last = results.offset + len(results.hits)
    if len(results.hits) == results.total:
        return f"{found}."
    if not results.hits:
        return f"{found}; none is shown."
    more = f" For more, give --offset {last}." if last < results.total else ""
    return f"{found}; these are {results.offset + 1:,} to {last:,}.{more}"
