"""An audit against a baseline. A finding is a check, and its places are URLs."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property, partial

from msgspec import Struct, field

from sitewalk.reports.audit.checks.check import Check
from sitewalk.reports.audit.coverage import AuditCoverage, PagesRead
from sitewalk.reports.audit.findings import Audit
from sitewalk.reports.ci.baseline import page_key, read_report
from sitewalk.reports.findings import Changes, Finding, Run, compare
from sitewalk.reports.site import SiteModel
from sitewalk.standards.urls import origin_of

_ANY_PAGE = "?"
"""A key that no page has, so the page that it stands for is always lost."""
_FAILED_PAGES = ("status_4xx", "status_5xx", "no_response", "redirect_loop")
"""The checks that name the pages which gave no content."""


def site_of(seeds: list[str]) -> str:
    """Return the URL that an audit's keys are relative to."""
    if not seeds or "://" not in seeds[0]:
        return ""
    return origin_of(seeds[0]) + "/"


def keys_for(seeds: list[str]) -> Callable[[str], str]:
    """Return the function that gives each URL of an audit its key."""
    return partial(page_key, site_of(seeds))


class AuditBaseline(Struct):
    """As much of an earlier audit's JSON as a comparison needs."""

    seeds: list[str]
    findings: list[Finding]
    not_run: dict[str, str] = {}
    read_keys: PagesRead = field(default_factory=lambda: PagesRead([_ANY_PAGE], [], []))
    """A report that does not say what it read may have read any page."""

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> AuditBaseline:
        return read_report(path, cls, "audit")

    def failed_at(self, seeds: list[str]) -> Callable[[str], bool]:
        """Return a test of whether it has a URL, of a crawl from these seeds, as a failed page."""
        run = Run(self.findings, keys_for(self.seeds))
        failed = {
            key for each in self.findings if each.check in _FAILED_PAGES for key in run.places(each)
        }
        key_of = keys_for(seeds)
        return lambda url: key_of(url) in failed

    def changes_in(self, audit: Audit, site: SiteModel, checks: Collection[Check]) -> Changes:
        """Compare with an audit that ran these checks, and lists every URL."""
        names = {check.name for check in checks}
        old = Run([each for each in self.findings if each.check in names], keys_for(self.seeds))
        new = Run(audit.findings, keys_for(audit.seeds))
        is_narrower = not audit.not_run.keys() <= self.not_run.keys()
        earlier = _ReportedAudit(
            self.read_keys, is_narrower, site, new.key, self.failed_at(audit.seeds)
        )
        return compare(old, new, AuditCoverage(site, earlier, checks))


@dataclass
class _ReportedAudit:
    """An earlier audit of which only keys are known."""

    pages_read: PagesRead
    is_narrower: bool
    """The later crawl lacks something that it had, such as sitemaps."""
    later: SiteModel
    key: Callable[[str], str]
    has_failed: Callable[[str], bool]

    def failed_at(self, url: str) -> bool:
        return self.has_failed(url)

    def url_of(self, key: str) -> str | None:
        return self._urls.get(key)

    def may_have_named(self, url: str | None, lost: Collection[str]) -> bool:
        """A baseline does not say which pages named a URL, so any that is lost may have."""
        return self.is_narrower or bool(lost)

    @cached_property
    def _urls(self) -> dict[str, str]:
        urls = [entry.task.url for entry in self.later.store.entries("skipped")]
        urls += [page.url for page in self.later.pages]
        return {self.key(url): url for url in urls}
