"""An audit as a build sees it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from sitewalk.config.folders import Folders
from sitewalk.reports.audit.findings import SEVERITIES, Affected, Audit
from sitewalk.reports.audit.terminal import closing_lines
from sitewalk.reports.ci.baseline import Comparison, Group, group_of, page_key, read_report
from sitewalk.reports.ci.formats import Problem, Result, Rule
from sitewalk.standards.urls import origin_of
from sitewalk.store import Store


class _Known(Struct):
    """As much of an earlier finding as a comparison needs."""

    check: str
    count: int
    examples: list[Affected]
    unlisted: list[str] = []


class AuditBaseline(Struct):
    """As much of an earlier audit as a comparison needs."""

    seeds: list[str]
    findings: list[_Known]

    @classmethod
    def read(cls, path: str | None) -> AuditBaseline | None:
        return read_report(path, cls, "audit") if path else None


class GatedAudit:
    """An audit that lists every URL, cut down to what is new and to so many examples."""

    def __init__(
        self,
        whole: Audit,
        store: Store,
        *,
        baseline: AuditBaseline | None,
        examples: int | None,
        fail_on: str | None,
        gap: str | None,
    ) -> None:
        """`gap` is why the audit is incomplete."""
        self._whole, self._examples = whole, examples
        self.gaps = [gap] if gap else []
        self._failing = SEVERITIES[: list[str](SEVERITIES).index(fail_on or "error") + 1]
        self._folders = Folders.of(store.settings.values.get("folders"))
        self._site = _site_of(whole.seeds)
        self._comparison: Comparison | None = None
        news = self._news(baseline, is_whole=not store.stats.queued) if baseline else whole
        cut = [replace(each, examples=each.examples[:examples]) for each in news.findings]
        self.shown = replace(news, findings=cut)
        """What fails, and what every format but JSON shows."""

    def to_dict(self) -> dict[str, Any]:
        """It has the known findings too, and every page's key, so it can be the next baseline."""
        findings = self._whole.findings
        cut = [replace(each, examples=each.examples[: self._examples]) for each in findings]
        plain = replace(self._whole, findings=cut).to_dict()
        for each, finding in zip(plain["findings"], findings, strict=True):
            if rest := finding.examples[len(each["examples"]) :]:
                each["unlisted"] = sorted(set(self._keys(rest)))
        if self._comparison:
            plain["baseline"] = to_builtins(self._comparison)
        return plain

    def result(self) -> Result:
        problems = [
            Problem(
                rule=Rule(finding.check, finding.title, finding.fix),
                level=finding.severity,
                fails=finding.severity in self._failing,
                subject=finding.title,
                detail=each.detail,
                page=each.url,
                file=self._folders.file_of(each.url),
            )
            for finding in self.shown.findings
            for each in finding.examples or [Affected(self._site)]
        ]
        summary = list(closing_lines(self.shown))
        return Result(command="audit", summary=summary, problems=problems, gaps=self.gaps)

    def _news(self, baseline: AuditBaseline, *, is_whole: bool) -> Audit:
        site, whole = _site_of(baseline.seeds), self._whole
        before = {
            each.check: group_of(
                site, (x.url for x in each.examples), each.unlisted, each.count - len(each.examples)
            )
            for each in baseline.findings
        }
        findings = []
        new = known = uncertain = 0
        clean = (*whole.passed, *whole.not_applicable)
        fixed = sum(before[name].fixed_among(()) for name in clean if name in before)
        for finding in whole.findings:
            keys, earlier = self._keys(finding.examples), before.get(finding.check, Group())
            news = earlier.new_among(keys)
            if kept := [x for x, key in zip(finding.examples, keys, strict=True) if key in news]:
                findings.append(replace(finding, examples=kept, count=len(kept)))
            new += len(news)
            known += len(earlier.keys.intersection(keys))
            uncertain += earlier.uncertain_among(keys)
            fixed += earlier.fixed_among(keys)
        is_whole = is_whole and not uncertain
        self._comparison = Comparison(new, known, fixed if is_whole else None, uncertain)
        self.gaps += self._comparison.gaps()
        return replace(whole, findings=findings, notes=[*whole.notes, str(self._comparison)])

    def _keys(self, affected: Sequence[Affected]) -> list[str]:
        return [page_key(self._site, each.url) for each in affected]


def _site_of(seeds: list[str]) -> str:
    return origin_of(seeds[0]) + "/" if seeds and "://" in seeds[0] else ""
