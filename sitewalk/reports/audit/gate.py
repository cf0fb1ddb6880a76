"""An audit as a build sees it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from sitewalk.inputs.folders import Folders
from sitewalk.reports.audit.checks import CHECKS
from sitewalk.reports.audit.findings import SEVERITIES, Affected, Audit
from sitewalk.reports.audit.fixes import Fixes, is_unread
from sitewalk.reports.audit.terminal import closing_lines
from sitewalk.reports.ci.baseline import Comparison, Group, group_of, page_key, read_report
from sitewalk.reports.ci.formats import Problem, Result, Rule
from sitewalk.reports.facts import Facts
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


class _Read(Struct):
    """The key of each URL that an audit read, for a later one to tell which it has lost."""

    indexable: list[str]
    other_html: list[str]
    redirects: list[str]


class AuditBaseline(Struct):
    """As much of an earlier audit as a comparison needs."""

    seeds: list[str]
    findings: list[_Known]
    not_run: dict[str, str] = {}
    read_keys: _Read | None = None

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
        self._whole = whole
        self._model = site
        self._examples = examples
        self.gaps = [gap] if gap else []
        self._failing = SEVERITIES[: list[str](SEVERITIES).index(fail_on or "error") + 1]
        self._folders = Folders.of(site.store.settings.values.get("folders"))
        self._site = _site_of(whole.seeds)
        self._comparison: Comparison | None = None
        news = self._news(baseline) if baseline else whole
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
        plain["read_keys"] = to_builtins(self._read)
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

    def _news(self, baseline: AuditBaseline) -> Audit:
        site = _site_of(baseline.seeds)
        whole = self._whole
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
            keys = self._keys(finding.examples)
            earlier = before.get(finding.check, Group())
            news = earlier.new_among(keys)
            if kept := [x for x, key in zip(finding.examples, keys, strict=True) if key in news]:
                findings.append(replace(finding, examples=kept, count=len(kept)))
            new += len(news)
            known += len(earlier.keys.intersection(keys))
            uncertain += earlier.uncertain_among(keys)
            present[finding.check] = keys
        if self._model.stats.queued or uncertain:
            self._comparison = _Comparison(new, known, None, uncertain)
        else:
            fixed = self._count_fixed(before, present, baseline)
            asked = {*present, *whole.not_run}
            gone = sum(
                before[name].fixed_among(present.get(name, ())) for name in asked & before.keys()
            )
            self._comparison = _Comparison(new, known, fixed, unseen=gone - fixed)
        self.gaps += self._comparison.gaps()
        return replace(whole, findings=findings, notes=[*whole.notes, str(self._comparison)])

    def _count_fixed(
        self, before: dict[str, Group], present: dict[str, list[str]], baseline: AuditBaseline
    ) -> int:
        """A baseline does not say which pages named a URL, so any that is lost may have."""
        was = baseline.read_keys
        missed = was is None or self._has_missed(was)
        is_narrower = not self._whole.not_run.keys() <= baseline.not_run.keys()
        is_hidden = was is None or not set(self._read.indexable).issuperset(was.indexable)
        lost = missed or is_narrower or is_hidden
        fixes = Fixes(self._model, missed_pages=missed, is_on_lost_page=lambda url: lost)
        gone = {
            name: before[name].keys.difference(present[name]) for name in before.keys() & present
        }
        urls = self._urls_of(set[str]().union(*gone.values()))
        count = 0
        for name, keys in gone.items():
            count += sum(fixes.is_fixed(CHECKS[name], urls.get(key)) for key in keys)
            if not lost:  # and so those that were only counted were all looked at
                count += before[name].fixed_among(present[name]) - len(keys)
        return count

    def _has_missed(self, was: _Read) -> bool:
        """A redirect that is only no longer linked to was not missed."""
        now = self._read
        model = self._model
        return (
            not model.is_complete
            or any(map(is_unread, model.pages))
            or not {*now.indexable, *now.other_html}.issuperset(was.indexable + was.other_html)
            or not self._skipped.keys().isdisjoint(was.redirects)
        )

    @cached_property
    def _read(self) -> _Read:
        def keys(pages: Iterable[Facts]) -> list[str]:
            return [page_key(self._site, page.url) for page in pages]

        pages = self._model.pages
        return _Read(
            indexable=keys(page for page in pages if page.is_html and page.indexable),
            other_html=keys(page for page in pages if page.is_html and not page.indexable),
            redirects=keys(page for page in pages if page.redirect_to),
        )

    @cached_property
    def _skipped(self) -> dict[str, str]:
        """URLs by key."""
        urls = (entry.task.url for entry in self._model.store.entries("skipped"))
        return {page_key(self._site, url): url for url in urls}

    def _urls_of(self, keys: set[str]) -> dict[str, str]:
        urls = (*self._skipped.values(), *(page.url for page in self._model.pages)) if keys else ()
        return {key: url for url in urls if (key := page_key(self._site, url)) in keys}

    def _keys(self, affected: Sequence[Affected]) -> list[str]:
        return [page_key(self._site, each.url) for each in affected]


def _site_of(seeds: list[str]) -> str:
    return origin_of(seeds[0]) + "/" if seeds and "://" in seeds[0] else ""
