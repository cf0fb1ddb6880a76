"""How the reports of `check`, `audit`, `diff` and `redirects` are written."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from io import BytesIO
from typing import Any, Protocol

from sitewalk.formats.rows import csv_line, json_line
from sitewalk.registry import Format, Registry
from sitewalk.reports.ci import formats as ci
from sitewalk.reports.server_rules import SERVERS, Rule

Line = tuple[str, str]
"""A tone, which a terminal shows as a style, and the text."""


class Output(Protocol):
    """What a format is given.

    It may also have `html()`, `write_workbook(file)`, `ci_result()` and `rules()`, and then has
    the formats that need those.
    """

    @property
    def columns(self) -> Sequence[str]: ...

    def rows(self) -> Iterable[Iterable[Any]]: ...

    def to_dict(self) -> dict[str, Any]: ...

    def lines(self) -> Iterable[Line]: ...

    def summary(self) -> list[str]:
        """Return the closing lines, which are printed when the report goes to a file."""


def register(registry: Registry) -> None:
    add = registry.add_report_format
    add("text", _text, endings=[".txt"])
    add("json", _json, endings=[".json"])
    add("csv", _csv, endings=[".csv"])
    add("html", _html, endings=[".html", ".htm"], parts=["html"])
    add("xlsx", _xlsx, endings=[".xlsx"], parts=["write_workbook"])
    add("github", partial(_for_ci, ci.github), parts=["ci_result"])
    add("junit", partial(_for_ci, ci.junit), endings=[".xml"], parts=["ci_result"])
    add("sarif", partial(_for_ci, ci.sarif), endings=[".sarif"], parts=["ci_result"])
    add("markdown", partial(_for_ci, ci.markdown), endings=[".md"], parts=["ci_result"])
    for name, write in SERVERS.items():
        add(name, partial(_for_server, write), parts=["rules"])


def formats_of(output: type[Output], registry: Registry) -> dict[str, Format[Any]]:
    """Return the formats that can write one kind of output, by name."""
    return {
        name: format
        for name, format in registry.report_formats.items()
        if all(hasattr(output, part) for part in format.parts)
    }


def rendered(output: Output, format: str, registry: Registry) -> Iterator[bytes]:
    """Yield a report in pieces. Text is UTF-8, whatever the console's code page."""
    formats = registry.report_formats
    with formats.running(format):
        for piece in formats[format].writer(output):
            yield piece if isinstance(piece, bytes) else piece.encode("utf-8", "replace")


def _text(output: Output) -> Iterator[str]:
    for _, line in output.lines():
        yield line + "\n"


def _json(output: Output) -> Iterator[str]:
    yield json_line(output.to_dict())


def _csv(output: Output) -> Iterator[str]:
    yield csv_line(output.columns)
    yield from map(csv_line, output.rows())


def _html(output: Any) -> Iterator[str]:
    yield output.html()


def _xlsx(output: Any) -> Iterator[bytes]:
    file = BytesIO()
    output.write_workbook(file)
    yield file.getvalue()


def _for_ci(write: Callable[[ci.Result], Iterator[str]], output: Any) -> Iterator[str]:
    return write(output.ci_result())


def _for_server(write: Callable[[list[Rule]], Iterator[str]], output: Any) -> Iterator[str]:
    return (line + "\n" for line in write(output.rules()))
