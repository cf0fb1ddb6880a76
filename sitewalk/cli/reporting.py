"""How the commands that report print: for people by default, and as JSON or CSV on request."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from sitewalk.cli.flags import Parser
from sitewalk.errors import is_closed_pipe
from sitewalk.formats.rows import csv_line, json_line

if TYPE_CHECKING:
    from rich.console import Console


def add_format(parser: Parser, *more: str) -> None:
    choices = ("text", "json", "csv", *more)
    parser.add_argument("-f", "--format", choices=choices, default="text", help="default: text")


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
