"""A link check against a baseline. A finding is a target, and its places are pages."""

from __future__ import annotations

import os
from functools import partial
from typing import TYPE_CHECKING

from msgspec import Struct

from sitewalk.reports.ci.baseline import page_key, read_report, within
from sitewalk.reports.findings import Affected, Finding, Run, compare
from sitewalk.reports.links.report import RULES, LinkReport, LinkRules, LinkTarget
from sitewalk.standards.urls import resolve_url

if TYPE_CHECKING:
    from sitewalk.reports.links.scan import LinkScan

_NO_PAGE = ""
"""The place of a target that no page links to, such as a seed."""


class LinkBaseline(Struct):
    """As much of an earlier report as a comparison needs."""

    broken: list[LinkTarget]
    unverified: list[LinkTarget]
    site: str = ""

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> LinkBaseline:
        return read_report(path, cls, "check")

    def apply(self, report: LinkReport, rules: LinkRules, scan: LinkScan) -> None:
        """Mark what is known in a report that lists every place, and only then cut its lists."""
        site = self.site or report.site  # a report that names no site is of this one
        earlier = self._targets(site, report)
        later = {within(report.site, target.url): target for target in report.targets}
        changes = compare(
            _run(earlier, site, report),
            _run(later, report.site, report),
            _LinkCoverage(earlier, rules, scan, report.site),
        )
        new_pages = {each.name: {row.url for row in each.examples} for each in changes.new}
        for name, target in later.items():
            target.mark_known(new_pages.get(name, set()), rules.max_sources, report.site)
        report.baseline = changes.totals(is_whole=not report.incomplete, severities=["error"])
        report.incomplete += report.baseline.gaps()

    def _targets(self, site: str, report: LinkReport) -> dict[str, LinkTarget]:
        """Return the targets by name. One that was unverified and is now broken counts as new."""
        targets = {within(site, target.url): target for target in self.unverified}
        for target in report.broken:
            targets.pop(within(report.site, target.url), None)
        return targets | {within(site, target.url): target for target in self.broken}


class _LinkCoverage:
    """A link is fixed if its page was read again, and the check did not pass over its target."""

    def __init__(
        self, earlier: dict[str, LinkTarget], rules: LinkRules, scan: LinkScan, site: str
    ) -> None:
        self._earlier = earlier
        self._rules = rules
        self._scan = scan
        self._site = site
        self._verdicts: dict[str, str | None] = {}

    def shows_fixed(self, finding: Finding, key: str) -> bool:
        target = self._earlier[finding.name]
        if not self._rules.looks_at(target):
            return False
        if finding.name not in self._verdicts:
            self._verdicts[finding.name] = self._verdict(finding.name)
        verdict = self._verdicts[finding.name]
        if not target.source_count:
            return verdict == "ok"
        return verdict != "ignored" and key in self._scan.read_keys

    def _verdict(self, name: str) -> str | None:
        """Return this check's verdict on a target. A file's path or an invalid URL has none."""
        url = name
        if self._site and name.startswith("/"):
            url = self._site + name[1:]
        judge = self._scan.judge
        if judge.ignored.match(url):
            return "ignored"
        resolved = resolve_url(None, url)
        if resolved is None:
            return None
        verdict = judge.judge([resolved])[resolved].verdict
        if "#" in url and judge.is_own(resolved):  # its anchors count only if they were read
            is_read = verdict == "ok" and judge.was_read(resolved)
            return verdict if is_read else "ignored"
        return verdict


def _run(targets: dict[str, LinkTarget], site: str, report: LinkReport) -> Run:
    findings = [_finding(name, target, report) for name, target in targets.items()]
    return Run(findings, key=partial(page_key, site))


def _finding(name: str, target: LinkTarget, report: LinkReport) -> Finding:
    rule = RULES[target.verdict]
    pages = [source.page for source in target.sources] if target.source_count else [_NO_PAGE]
    return Finding(
        check=rule.name,
        severity=report.severity_of(target),
        title=rule.title,
        fix=rule.fix,
        subject=name,
        count=target.source_count or 1,
        examples=[Affected(page) for page in pages],
        unlisted=target.unlisted,
    )
