"""An audit as a build sees it."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import Any

from msgspec import Struct, field, to_builtins
from msgspec.structs import replace

from sitewalk.config.folders import Folders
from sitewalk.reports.audit.checks import CHECKS
from sitewalk.reports.audit.findings import SEVERITIES, Affected, Audit
from sitewalk.reports.audit.fixes import Fixes, is_unread
from sitewalk.reports.audit.terminal import closing_lines
from sitewalk.reports.ci.baseline import Comparison, Group, group_of, page_key, read_report
from sitewalk.reports.ci.formats import Problem, Result, Rule
from sitewalk.reports.site import SiteModel
from sitewalk.standards.urls import origin_of


class _Known(Struct):
    """As much of an earlier finding as a comparison needs."""

    check: str
    count: int
    examples: list[Affected]
    unlisted: list[str] = []


class _Comparison(Comparison, frozen=True):
    """With the findings that are gone, though what they were about was not looked at."""

    unseen: int = 0

    def __str__(self) -> str:
        said = super().__str__()
        return f"{said.removesuffix('.')}, {self.unseen:,} not looked at." if self.unseen else said


class _Size(Struct):
    """As much of an earlier overview as a comparison needs."""

    html_pages: int = 0
    indexable: int = 0


class AuditBaseline(Struct):
    """As much of an earlier audit as a comparison needs."""

    seeds: list[str]
    findings: list[_Known]
    overview: _Size = field(default_factory=_Size)
    not_run: dict[str, str] = {}

    @classmethod
    def read(cls, path: str | None) -> AuditBaseline | None:
        return read_report(path, cls, "audit") if path else None


class GatedAudit:
    """An audit that lists every URL, cut down to what is new and to so many examples."""

    def __init__(
        self,
        whole: Audit,
        site: SiteModel,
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
        self._folders = Folders.of(site.store.settings.values.get("folders"))
        self._site = _site_of(whole.seeds)
        self._comparison: Comparison | None = None
        news = self._news(baseline, site) if baseline else whole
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

    def _news(self, baseline: AuditBaseline, model: SiteModel) -> Audit:
        site, whole = _site_of(baseline.seeds), self._whole
        before = {
            each.check: group_of(
                site, (x.url for x in each.examples), each.unlisted, each.count - len(each.examples)
            )
            for each in baseline.findings
        }
        findings = []
        new = known = uncertain = 0
        present: dict[str, list[str]] = {
            name: [] for name in (*whole.passed, *whole.not_applicable)
        }
        for finding in whole.findings:
            keys, earlier = self._keys(finding.examples), before.get(finding.check, Group())
            news = earlier.new_among(keys)
            if kept := [x for x, key in zip(finding.examples, keys, strict=True) if key in news]:
                findings.append(replace(finding, examples=kept, count=len(kept)))
            new += len(news)
            known += len(earlier.keys.intersection(keys))
            uncertain += earlier.uncertain_among(keys)
            present[finding.check] = keys
        if model.stats.queued or uncertain:
            self._comparison = _Comparison(new, known, None, uncertain)
        else:
            fixed = self._count_fixed(before, present, baseline, model)
            asked = {*present, *whole.not_run}
            gone = sum(
                before[name].fixed_among(present.get(name, ())) for name in asked & before.keys()
            )
            self._comparison = _Comparison(new, known, fixed, unseen=gone - fixed)
        self.gaps += self._comparison.gaps()
        return replace(whole, findings=findings, notes=[*whole.notes, str(self._comparison)])

    def _count_fixed(
        self,
        before: dict[str, Group],
        present: dict[str, list[str]],
        baseline: AuditBaseline,
        model: SiteModel,
    ) -> int:
        """A baseline does not say which pages named a URL, so any that is lost may have."""
        size, now = baseline.overview, self._whole.overview
        missed = now.html_pages < size.html_pages or not model.is_complete
        missed = missed or any(map(is_unread, model.pages))
        is_narrower = not self._whole.not_run.keys() <= baseline.not_run.keys()
        lost = missed or is_narrower or now.indexable < size.indexable
        fixes = Fixes(model, missed_pages=missed, is_on_lost_page=lambda url: lost)
        gone = {
            name: before[name].keys.difference(present[name]) for name in before.keys() & present
        }
        urls = self._urls_of(set[str]().union(*gone.values()), model)
        count = 0
        for name, keys in gone.items():
            count += sum(fixes.is_fixed(CHECKS[name], urls.get(key)) for key in keys)
            if not lost:  # and so those that were only counted were all looked at
                count += before[name].fixed_among(present[name]) - len(keys)
        return count

    def _urls_of(self, keys: set[str], model: SiteModel) -> dict[str, str]:
        seen = (entry.task.url for entry in model.store.entries("skipped"))
        urls = chain(seen, (page.url for page in model.pages)) if keys else ()
        return {key: url for url in urls if (key := page_key(self._site, url)) in keys}

    def _keys(self, affected: Sequence[Affected]) -> list[str]:
        return [page_key(self._site, each.url) for each in affected]


def _site_of(seeds: list[str]) -> str:
    return origin_of(seeds[0]) + "/" if seeds and "://" in seeds[0] else ""
