"""A diff, as each format needs it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sitewalk.config.saved import Settings
from sitewalk.reports.diff.changes import Diff, PageChange
from sitewalk.reports.diff.terminal import text_lines, totals
from sitewalk.reports.formats import Line
from sitewalk.standards.urls import origin_of


@dataclass(frozen=True)
class DiffOutput:
    """A diff, with the settings of its two crawls."""

    diff: Diff
    old: Settings
    new: Settings
    fit: bool
    """Whether text gives up changed lines to fit the screen."""

    columns = ("change", "url", "field", "old", "new")

    def to_dict(self) -> dict[str, Any]:
        return self.diff.to_dict()

    def rows(self) -> Iterator[tuple[Any, ...]]:
        for each in self.diff.rows:
            for name, (old, new) in each.fields.items():
                yield "changed row", each.key, name, old, new
            if each.change == "new":
                yield "new row", each.key, None, None, each.row
            elif each.change == "gone":
                yield "gone row", each.key, None, each.row, None
        for page in self.diff.added:
            yield "added", page.url, "status", None, page.status
        for page in self.diff.removed:
            yield "removed", page.url, "status", page.status, None
        for page in self.diff.unreached:
            yield (
                "blocked" if page.blocked else "not reached",
                page.url,
                "status",
                page.status,
                None,
            )
        for move in self.diff.moved:
            yield "moved", move.new, "url", move.old, move.new
        for resource in self.diff.resources:
            yield resource.kind, resource.url, resource.field, resource.old, resource.new
        for change in self.diff.changed:
            for name, (old, new) in change.fields.items():
                yield "changed", change.url, name, old, new
            if change.line_count:
                yield "changed", change.url, "text", _side(change, "-"), _side(change, "+")
        for finding in self.diff.new_findings:
            for row in finding.examples:
                yield "new finding", row.url, finding.check, None, row.detail
        for finding in self.diff.fixed_findings:
            for row in finding.examples:
                yield "fixed finding", row.url, finding.check, row.detail, None

    def lines(self) -> list[Line]:
        return text_lines(self.diff, fit=self.fit)

    def summary(self) -> list[str]:
        return [totals(self.diff)]

    def html(self) -> str:
        from sitewalk.reports.htmlpage import render

        harmed = {url for group in self.diff.groups if group.harmful for url in group.urls}
        return render(
            "diff/report.html",
            diff=self.diff,
            old=self.old,
            new=self.new,
            origin=origin_of(self.new.seeds[0]) if self.new.seeds else "",
            harmed=len(harmed),
            totals=totals(self.diff),
        )


def _side(change: PageChange, sign: str) -> str:
    return "\n".join(line[1:] for line in change.lines if line.startswith(sign))
