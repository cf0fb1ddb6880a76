"""The findings that are new or fixed between two crawls. One check's are in memory at a time."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from functools import cached_property, partial

from msgspec.structs import replace

from sitewalk.answers import classify
from sitewalk.reports.audit import chosen
from sitewalk.reports.audit.checks.check import Check, OnPage
from sitewalk.reports.audit.coverage import AuditCoverage, PagesRead, has_whole_sitemaps
from sitewalk.reports.audit.settings import AuditSettings
from sitewalk.reports.audit.verdicts import Verdict, Verdicts
from sitewalk.reports.diff.changes import Diff
from sitewalk.reports.diff.crawls import Crawls
from sitewalk.reports.findings import Finding, Run, compare, worst_first
from sitewalk.reports.site import SiteModel
from sitewalk.safetext import counted
from sitewalk.store.coverage import is_telling
from sitewalk.store.rows import chunks


def compare_audits(
    crawls: Crawls, settings: AuditSettings, result: Diff, unseen: Collection[str]
) -> None:
    """Add the new and the fixed findings to `result`, but for those at the `unseen` URLs."""
    checks = [settings.check(name) for name in chosen(settings=settings)]
    coverage = AuditCoverage(crawls.new, _StoredAudit(crawls), checks)
    earlier = Verdicts(crawls.old, settings)
    later = Verdicts(crawls.new, settings)
    are_alike = _extent(crawls.old) == _extent(crawls.new)
    one_sided = []
    for check in checks:
        if not check.steady:
            continue
        with settings.checks.running(check.name):
            old = _findings(earlier.recall(check), are_alike)
            new = _findings(later.recall(check), are_alike)
        if (old is None) != (new is None):
            one_sided.append(check.name)
        if old is None or new is None or old == new:
            continue
        before = Run(old, key=lambda url: crawls.one_spelling(crawls.page_in_new(url)))
        changes = compare(before, Run(new, key=crawls.one_spelling), coverage)
        result.new_findings += _only_at(changes.new, partial(_is_new, check, crawls), unseen)
        may_be_fixed = partial(_may_have_changed, check, crawls)
        result.fixed_findings += _only_at(changes.fixed, may_be_fixed, unseen)
    result.new_findings.sort(key=worst_first)
    result.fixed_findings.sort(key=worst_first)
    if one_sided:
        count = counted(len(one_sided), "check")
        result.notes.append(f"only one crawl can answer {count}: {', '.join(sorted(one_sided))}")


def _extent(site: SiteModel) -> tuple[object, ...]:
    """Return what a crawl was asked to request besides pages."""
    scope = site.store.options.scope
    return scope.check_assets, scope.check_external, scope.sitemaps


def _findings(verdict: Verdict, are_alike: bool) -> list[Finding] | None:
    """Return what a check found, or None if its silence means nothing.

    Between like crawls, one script that never answered must not hide a stylesheet that died.
    """
    if verdict.finding:
        return [verdict.finding]
    if verdict.obstacle or verdict.is_outdated or (verdict.gap and not are_alike):
        return None
    return []


def _is_new(check: Check, crawls: Crawls, url: str) -> bool:
    """An earlier crawl that stopped short of a URL may only have missed the finding."""
    if not (crawls.old.is_complete or crawls.old.page(crawls.page_in_old(url))):
        return False
    return _may_have_changed(check, crawls, url)


def _may_have_changed(check: Check, crawls: Crawls, url: str) -> bool:
    """A check that reads one page alone cannot change while the page's response is the same."""
    if not isinstance(check.find, OnPage):
        return True
    old = crawls.old.page(crawls.page_in_old(url))
    new = crawls.new.page(crawls.page_in_new(url))
    return not (old and new and crawls.have_same_response(old, new))


def _only_at(
    findings: list[Finding], is_kept: Callable[[str], bool], unseen: Collection[str]
) -> Iterator[Finding]:
    for finding in findings:
        if rows := [row for row in finding.examples if row.url not in unseen and is_kept(row.url)]:
            pages = min(len({page for row in rows for page in row.to_edit}), finding.page_count)
            yield replace(finding, count=len(rows), examples=rows, page_count=pages)


class _StoredAudit:
    """An earlier audit whose store is at hand. A key is a URL, as the later crawl knows it."""

    def __init__(self, crawls: Crawls) -> None:
        self._crawls = crawls
        self._named: set[bytes] | None = None

    @cached_property
    def pages_read(self) -> PagesRead:
        return PagesRead.of(self._crawls.old, self._crawls.page_in_new)

    def url_of(self, key: str) -> str:
        return key

    def failed_at(self, url: str) -> bool:
        page = self._crawls.old.page(self._crawls.page_in_old(url))
        return page is not None and not is_telling(classify(page))

    def may_have_named(self, url: str | None, lost: Collection[str]) -> bool:
        fingerprint = self._crawls.new.store.fingerprint
        if self._named is None:  # what is lost does not change
            self._named = {
                fingerprint(self._crawls.page_in_new(each)) for each in self._named_by(lost)
            }
        return url is None or fingerprint(url) in self._named

    def _named_by(self, lost: Collection[str]) -> set[str]:
        """Return what seeds, unread sitemaps and lost pages name, and where that redirects."""
        old = self._crawls.old
        urls = set(old.store.settings.seeds)
        if not has_whole_sitemaps(self._crawls.new):
            urls.update(url for url, _ in old.listed())
        pages = [page for key in lost if (page := old.page(self._crawls.page_in_old(key)))]
        for page in pages:
            urls.add(page.url)  # it also stands for an image with no source
            if page.images:
                urls.update(page.images.without_alt, page.images.without_size)
        for seqs in chunks([page.seq for page in pages], 20):
            for record in old.store.records_at(seqs, ["links", "assets"]):
                urls.update(link.url for link in (*record.link_list(), *record.asset_list()))
        for start in [page for url in urls if (page := old.page(url))]:
            urls.update(hop.url for hop in old.chain(start))
        return urls
