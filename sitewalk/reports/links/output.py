"""A link check, as each format needs it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from sitewalk.reports.ci.formats import Problem, Result, place_of
from sitewalk.reports.formats import Line
from sitewalk.reports.links.report import (
    LINK_COLUMNS,
    RULES,
    LinkReport,
    LinkSource,
    LinkTarget,
    link_rows,
)
from sitewalk.safetext import counted, printable

_UNVERIFIED_SOURCES = 3


@dataclass(frozen=True)
class LinkOutput:
    """With a baseline, only JSON and CSV show the known findings."""

    report: LinkReport
    columns = LINK_COLUMNS

    def to_dict(self) -> dict[str, Any]:
        return self.report.to_dict()

    def rows(self) -> Iterator[tuple[Any, ...]]:
        return link_rows(self.report)

    def lines(self) -> Iterator[Line]:
        """The gaps come first. What fails comes last, where a log ends."""
        report = self.report
        for gap in report.incomplete:
            yield "changed", printable(f"The check is incomplete: {gap}.")
        for note in report.notes:
            yield "", printable(note)
        if (report.incomplete or report.notes) and not all(each.known for each in report.targets):
            yield "", ""
        for target in (*report.unverified, *report.broken):
            if not target.known:
                yield from self._target_lines(target)
        if report.baseline:
            yield "", str(report.baseline)
        yield "passed" if report.passed else "error", self._verdict()

    def summary(self) -> list[str]:
        """Return the notes, and last the verdict."""
        lines = [printable(note) for note in self.report.notes]
        if self.report.baseline:
            lines.append(str(self.report.baseline))
        return [*lines, self._verdict()]

    def _verdict(self) -> str:
        report = self.report
        counts = [
            f"{len(report.broken):,} broken",
            f"{len(report.unverified):,} unverified",
            f"{report.ok:,} ok",
        ]
        if report.ignored:
            counts.append(f"{report.ignored:,} ignored")
        if report.unchecked:
            counts.append(f"{report.unchecked:,} unchecked")
        pages = counted(report.pages, "page")
        return f"{report.verdict}: {', '.join(counts)}, on {pages}."

    def ci_result(self) -> Result:
        problems: list[Problem] = []
        for target in self.report.targets:
            if not target.known:
                problems += self._problems(target)
        return Result(
            command="check", summary=self.summary(), problems=problems, gaps=self.report.incomplete
        )

    def _target_lines(self, target: LinkTarget) -> Iterator[Line]:
        fails = self.report.fails_on(target)
        heading = f"{target.verdict} {target.url}: {target.reason}"
        yield "error" if fails else "changed", printable(heading)
        for hop, after in pairwise(target.redirects):
            yield "", printable(f"  {hop.status} to {after.url}")
        shown = [source for source in target.sources if not source.known]
        if not fails:
            del shown[_UNVERIFIED_SOURCES:]
        for source in shown:
            yield "", printable(f"  on {_place(source)}")
        rest = target.source_count - len(shown)
        if rest and shown:
            yield "", f"  and in {counted(rest, 'more place')}"
        elif rest:
            yield "", f"  in {counted(rest, 'place')}"
        yield "", ""

    def _problems(self, target: LinkTarget) -> Iterator[Problem]:
        subject = f"{target.url}: {target.reason}"
        if target.redirects:
            subject += f", at {target.redirects[-1].url}"
        places = [(each.page, each.file, each.line) for each in target.sources if not each.known]
        for page, file, line in dict.fromkeys(places) or [(target.url, None, None)]:
            yield Problem(
                rule=RULES[target.verdict],
                level=self.report.severity_of(target),
                fails=self.report.fails_on(target),
                subject=subject,
                page=page,
                file=file,
                line=line,
            )


def _place(source: LinkSource) -> str:
    words = [place_of(source.page, source.file, source.line)]
    if source.kind == "css":
        words.append("in CSS")
    elif source.kind not in ("a", "sitemap"):
        words.append(f"<{source.kind}>")
    if source.text:
        words.append(f'"{source.text}"')
    return " ".join(words)
