"""A verified migration, as each format needs it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

from sitewalk.formats.xlsx import workbook
from sitewalk.reports.formats import Line
from sitewalk.reports.redirects import COLUMNS, RedirectReport
from sitewalk.safetext import counted, printable


@dataclass(frozen=True)
class RedirectOutput:
    """A row for each row of the map."""

    report: RedirectReport
    columns = COLUMNS

    def to_dict(self) -> dict[str, Any]:
        return self.report.to_dict()

    def rows(self) -> Iterator[list[Any]]:
        return (row.cells() for row in self.report.rows)

    def lines(self) -> Iterator[Line]:
        for row in self.report.rows:
            yield "", printable(f"{row.verdict:<14}{row.url}  {row.detail}")
        for line in ("", *self.summary()):
            yield "", line

    def summary(self) -> list[str]:
        counts = [f"{count:,} {verdict}" for verdict, count in self.report.counts.items()]
        return [f"{counted(len(self.report.rows), 'URL')}: {', '.join(counts)}."]

    def write_workbook(self, file: IO[bytes]) -> None:
        with workbook(file) as book:
            book.add_table("Redirects", self.columns, self.rows())
