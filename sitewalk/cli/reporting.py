"""How the commands that report print: for people by default, and as JSON or CSV on request."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sitewalk.cli.flags import Parser
from sitewalk.errors import UsageError, is_closed_pipe
from sitewalk.formats.destination import refuse_url, writing
from sitewalk.formats.rows import BOM, csv_line, json_line
from sitewalk.formats.xlsx import require_xlsx
from sitewalk.plugins import NO_PLUGINS, Plugins
from sitewalk.registry import Format, Registry, format_by_ending
from sitewalk.reports.formats import Output, formats_of, rendered
from sitewalk.store.locations import same_file

if TYPE_CHECKING:
    from rich.console import Console


_STYLES = {
    "error": "bold red",
    "warning": "bold yellow",
    "notice": "bold cyan",
    "passed": "bold green",
    "total": "bold",
    "aside": "dim",
    "added": "green",
    "removed": "red",
    "changed": "yellow",
}
"""By a line's tone."""


def add_format(parser: Parser, *more: str) -> None:
    """Add `-f`, for a command that only prints."""
    choices = ("text", "json", "csv", *more)
    help = f"{', '.join(choices)} (default: text)"
    parser.add_argument(
        "-f", "--format", choices=choices, default="text", metavar="FORMAT", help=help
    )


def add_output(parser: Parser, output: type[Output]) -> None:
    """Add `-f` and `-o`, for a report that may go to a file."""
    names = ", ".join(formats_of(output, NO_PLUGINS.registry))
    parser.add_argument("-f", "--format", metavar="FORMAT", help=f"{names} (default: text)")
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="write here; without -f, its ending picks the format"
    )


def add_baseline(parser: Parser) -> None:
    parser.add_argument(
        "--baseline", metavar="FILE", help="an earlier -f json report: only new findings fail"
    )


@dataclass(frozen=True)
class Destination:
    """Where a report goes, and in what format."""

    path: str | None
    """None is stdout."""
    format: str
    registry: Registry

    @classmethod
    def of(cls, args: argparse.Namespace, output: type[Output], plugins: object) -> Destination:
        """Read `-f` and `-o`, and refuse what cannot be written before any long work is done."""
        registry = Plugins.of(plugins).registry
        path = None if args.output == "-" else args.output
        refuse_url(path)
        format = _chosen_format(args.format, path, formats_of(output, registry))
        if format == "xlsx":
            if path is None:
                raise UsageError("a workbook is a file: name it with -o")
            require_xlsx()
        if path and os.path.isdir(path):
            raise UsageError(f"cannot write {path}: it is a folder")
        if path and not os.path.isdir(os.path.dirname(os.path.abspath(path))):
            raise UsageError(f"cannot write {path}: there is no such folder")
        return cls(path, format, registry)

    @property
    def is_screen(self) -> bool:
        return self.path is None and self.format == "text"

    def spare(self, inputs: Iterable[str | None], reason: str) -> None:
        """Refuse to write over a file that the command reads."""
        for each in inputs:
            if each and self.path and same_file(each, self.path):
                raise UsageError(f"cannot write {self.path}: {reason}")

    def write(self, output: Output) -> None:
        with keeping_exit_code():
            if self.is_screen and sys.stdout.isatty():
                console = screen()
                for tone, line in output.lines():
                    console.print(line, style=_STYLES.get(tone))
            elif self.is_screen:
                sys.stdout.writelines(line + "\n" for _, line in output.lines())
            else:
                self._write_bytes(output)

    def _write_bytes(self, output: Output) -> None:
        with writing(self.path) as file:
            if self.path and self.format == "csv":
                file.write(BOM.encode())  # so that Excel reads it as UTF-8
            file.writelines(rendered(output, self.format, self.registry))


def _chosen_format(name: str | None, path: str | None, formats: Mapping[str, Format[Any]]) -> str:
    if name and name in formats:
        return name
    if name is not None:
        raise UsageError(f"--format takes one of {', '.join(formats)}, not {name!r}")
    if not path:
        return "text"
    if name := format_by_ending(formats, path):
        return name
    *others, last = (format.endings[0] for format in formats.values() if format.endings)
    raise UsageError(f"end {path} with {', '.join(others)} or {last}, or give --format")


def print_summary(output: Output) -> None:
    print(*output.summary(), sep="\n", file=sys.stderr)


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
