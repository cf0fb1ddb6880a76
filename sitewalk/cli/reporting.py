"""How the commands that report print: for people by default, and as JSON or CSV on request."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from sitewalk.cli.flags import Parser
from sitewalk.errors import UsageError, is_closed_pipe
from sitewalk.formats.destination import writing
from sitewalk.formats.rows import csv_line, json_line
from sitewalk.reports.ci.formats import CI_ENDINGS, CI_FORMATS

if TYPE_CHECKING:
    from rich.console import Console


def add_format(parser: Parser, *more: str) -> None:
    choices = ("text", "json", "csv", *more)
    help = f"{', '.join(choices)} (default: text)"
    parser.add_argument(
        "-f", "--format", choices=choices, default="text", metavar="FORMAT", help=help
    )


def add_output(parser: Parser, *more: str) -> None:
    """`-f` and `-o`, for a report that may go to a file."""
    add_format(parser, *more)
    parser.set_defaults(format=None)
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="write here; without -f, its ending picks the format"
    )


def add_report_flags(parser: Parser, *more: str) -> None:
    """For the commands that gate a build. `more` are formats of their own."""
    add_output(parser, *more, *CI_FORMATS)
    parser.add_argument(
        "--baseline", metavar="FILE", help="an earlier -f json report: only new findings fail"
    )


def format_for(output: str | None, more: Mapping[str, str] | None = None) -> str:
    """By the file's ending. `more` has a command's own endings."""
    return format_by_ending(output, {**(more or {}), **CI_ENDINGS})


def format_by_ending(output: str | None, more: Mapping[str, str]) -> str:
    """As `format_for`, for a command that has no formats for CI."""
    endings = {".json": "json", ".csv": "csv", ".txt": "text", **more}
    ending = os.path.splitext(output)[1].lower() if output else ".txt"
    if ending not in endings:
        *others, last = (each for each in endings if each != ".htm")
        raise UsageError(f"end {output} with {', '.join(others)} or {last}, or give --format")
    return endings[ending]


def write_report(path: str | None, pieces: Iterable[str]) -> None:
    """To a file, or with None to stdout."""
    with writing(path) as file:
        file.writelines(piece.encode("utf-8", "replace") for piece in pieces)


def print_json(value: Any) -> None:
    _print_utf8(json_line(value))


def print_csv(header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    _print_utf8(csv_line(header))
    for row in rows:
        _print_utf8(csv_line(row))


def screen() -> Console:
    """Stdout for people. No string is read as markup; pass crawled ones through `printable`."""
    from rich.console import Console

    styled = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    return Console(
        color_system="auto" if styled else None,
        markup=False,
        emoji=False,
        highlight=False,
        soft_wrap=True,
    )


@contextmanager
def keeping_exit_code() -> Iterator[None]:
    """`| head` cuts the report short, and turns neither a failure nor a pass into the other."""
    try:
        yield
        sys.stdout.flush()
    except (OSError, SystemExit) as error:  # rich answers a closed pipe by exiting
        if isinstance(error, OSError) and not is_closed_pipe(error):
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _print_utf8(text: str) -> None:
    """Data is UTF-8, whatever the console's code page."""
    sys.stdout.buffer.write(text.encode("utf-8", "replace"))
