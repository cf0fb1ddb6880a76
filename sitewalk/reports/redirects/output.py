"""A verified migration, and a redirect map, as each format needs them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

from msgspec.structs import astuple

from sitewalk.formats.xlsx import workbook
from sitewalk.reports.formats import Line
from sitewalk.reports.redirects import COLUMNS, RedirectReport
from sitewalk.reports.redirects.building import MapRow, RedirectMap
from sitewalk.reports.server_rules import Rule, rules_for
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


@dataclass(frozen=True)
class MapOutput:
    """A map that `redirects` can verify, or its rules for a server."""

    map: RedirectMap
    columns = MapRow.__struct_fields__

    def to_dict(self) -> dict[str, Any]:
        return self.map.to_dict()

    def rows(self) -> Iterator[tuple[Any, ...]]:
        return map(astuple, self.map.rows)

    def lines(self) -> Iterator[Line]:
        for row in self.map.rows:
            if row.new is None:
                yield "warning", printable(f"{'open':<8}{row.old}  ({row.reason})")
            elif row.new != row.old:
                yield "", printable(f"{row.confidence:<8}{row.old} -> {row.new}  ({row.reason})")
        for line in ("", *self.summary()):
            yield "", line

    def summary(self) -> list[str]:
        counts = [f"{count:,} {kind}" for kind, count in self.map.counts.items()]
        return [f"{counted(len(self.map.rows), 'URL')}: {', '.join(counts)}."]

    def write_workbook(self, file: IO[bytes]) -> None:
        with workbook(file) as book:
            book.add_table("Map", self.columns, self.rows())

    def rules(self) -> list[Rule]:
        return rules_for((row.old, row.new) for row in self.map.rows)
