"""An audit, as each format needs it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import IO, Any

from msgspec import to_builtins
from msgspec.structs import replace

from sitewalk.inputs.folders import Folders
from sitewalk.reports.audit.coverage import PagesRead
from sitewalk.reports.audit.findings import FINDING_COLUMNS, Audit, at_least, finding_rows
from sitewalk.reports.audit.gate import keys_for, site_of
from sitewalk.reports.audit.settings import AuditSettings
from sitewalk.reports.audit.terminal import closing_lines, gap_lines, text_lines
from sitewalk.reports.audit.workbook import write_workbook
from sitewalk.reports.ci.formats import Problem, Result, Rule
from sitewalk.reports.findings import Affected, Changes, Comparison, Finding
from sitewalk.reports.formats import Line
from sitewalk.reports.site import SiteModel


@dataclass(frozen=True, kw_only=True)
class AuditOutput:
    """An audit, cut down to what is new and to so many examples."""

    audit: Audit
    site: SiteModel
    settings: AuditSettings
    changes: Changes | None
    """Against the baseline, if there is one."""
    examples: int | None
    fit: bool
    """Whether text gives up examples to fit the screen."""
    fail_on: str
    incomplete: list[str]
    """Why the audit is incomplete."""
    title: str | None = None
    logo: str | None = None
    """For the HTML report, as a `data:` URL."""

    columns = FINDING_COLUMNS

    @cached_property
    def comparison(self) -> Comparison | None:
        if self.changes is None:
            return None
        return self.changes.totals(is_whole=not self.site.stats.queued)

    @cached_property
    def shown(self) -> Audit:
        """What fails, and what every format but JSON shows."""
        audit = self.audit
        if self.changes:
            notes = [*audit.notes, str(self.comparison)]
            audit = replace(audit, findings=self.changes.new, notes=notes)
        cut = [replace(each, examples=each.examples[: self.examples]) for each in audit.findings]
        return replace(audit, findings=cut)

    @property
    def gaps(self) -> list[str]:
        gaps = list(self.incomplete)
        if self.comparison:
            gaps += self.comparison.gaps()
        return gaps

    def to_dict(self) -> dict[str, Any]:
        """It has the known findings too, and every page's key, so it can be the next baseline."""
        key = keys_for(self.audit.seeds)
        findings = []
        for finding in self.audit.findings:
            listed = finding.examples[: self.examples]
            unlisted = {key(row.url) for row in finding.examples[len(listed) :]}
            findings.append(replace(finding, examples=listed, unlisted=sorted(unlisted)))
        plain = replace(self.audit, findings=findings).to_dict()
        plain["read_keys"] = to_builtins(PagesRead.of(self.site, key))
        if self.comparison:
            plain["baseline"] = to_builtins(self.comparison)
        return plain

    def rows(self) -> Iterator[tuple[str, ...]]:
        for finding in self.shown.findings:
            yield from finding_rows(finding, finding.examples)

    def lines(self) -> list[Line]:
        if self.fit or self.examples is None:
            return text_lines(self.shown, fit=self.fit)
        findings = [_with_few_pages(each, self.examples) for each in self.shown.findings]
        return text_lines(replace(self.shown, findings=findings), fit=False)

    def summary(self) -> list[str]:
        return [*gap_lines(self.shown), *closing_lines(self.shown)]

    def html(self) -> str:
        from sitewalk.reports.audit.html import to_html
        from sitewalk.reports.breakdown import Breakdown

        findings = self.changes.new if self.changes else self.audit.findings
        return to_html(
            self.shown,
            self.settings,
            breakdown=Breakdown.of(self.site, findings, self.settings),
            is_against_baseline=self.changes is not None,
            title=self.title,
            logo=self.logo,
        )

    def write_workbook(self, file: IO[bytes]) -> None:
        write_workbook(self.site, file, self.shown, self.settings)

    def ci_result(self) -> Result:
        folders = Folders.of(self.site.store.options.fetch.folders)
        whole_site = [Affected(site_of(self.audit.seeds))]
        problems = [
            Problem(
                rule=Rule(finding.check, finding.title, finding.fix),
                level=finding.severity,
                fails=finding.severity in at_least(self.fail_on),
                subject=finding.title,
                detail=f"{row.url}: {row.detail}" if row.pages else row.detail,
                page=page,
                file=folders.file_of(page),
            )
            for finding in self.shown.findings
            for row in finding.examples or whole_site
            for page in row.to_edit
        ]
        return Result(command="audit", summary=self.summary(), problems=problems, gaps=self.gaps)


def _with_few_pages(finding: Finding, most: int) -> Finding:
    examples = [replace(row, pages=row.pages[:most]) for row in finding.examples]
    return replace(finding, examples=examples)
