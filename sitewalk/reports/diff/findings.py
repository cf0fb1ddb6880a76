"""The findings that are new or fixed between two crawls. One check's are in memory at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property

import msgspec
from msgspec.structs import replace

from sitewalk.headers import Headers
from sitewalk.reports.audit import SEVERITIES, Affected, Finding, finding_of, gap_of
from sitewalk.reports.audit.checks.check import Check, OnPage
from sitewalk.reports.audit.fixes import Fixes, has_whole_sitemaps, is_unread
from sitewalk.reports.facts import Facts
from sitewalk.reports.site import SiteModel
from sitewalk.safetext import counted
from sitewalk.store import Store
from sitewalk.store.rows import chunks

_JUDGED_HEADERS = ("content-type", "content-encoding", "link", "refresh", "x-robots-tag")


class FindingChanges:
    """Give it each check to `compare`, and then ask what is `new` and `fixed`."""

    def __init__(
        self, old: SiteModel, new: SiteModel, *, moved: Callable[[str, Store], str]
    ) -> None:
        """`moved` gives a URL of one store as the other would know it."""
        self._old = old
        self._new = new
        self._moved = moved
        self._added: list[tuple[int, Finding]] = []
        self._fixed: list[tuple[int, Finding]] = []
        """Each with the count of the whole finding, by which the audit orders them."""
        self._one_sided: list[str] = []

    def compare(self, check: Check) -> None:
        if not check.steady:
            return
        (old, old_ran) = _run(check, self._old)
        (new, new_ran) = _run(check, self._new)
        if old_ran != new_ran:
            self._one_sided.append(check.name)
        if not (old_ran and new_ran) or old == new:
            return
        if new and (added := self._only_in(check, new, self._new, old, self._old)):
            is_whole = self._old.is_complete
            rows = [x for x, url in added if is_whole or self._old.page(url)]
            self._added.append((new.count, replace(new, count=len(rows), examples=rows)))
        if old and (gone := self._only_in(check, old, self._old, new, self._new)):
            fixed = [row for row, url in gone if self._fixes.is_fixed(check, url)]
            self._fixed.append((old.count, replace(old, count=len(fixed), examples=fixed)))

    def new(self) -> list[Finding]:
        return _worst_first(self._added)

    def fixed(self) -> list[Finding]:
        return _worst_first(self._fixed)

    def notes(self) -> Iterator[str]:
        if names := sorted(self._one_sided):
            yield f"only one crawl can answer {counted(len(names), 'check')}: {', '.join(names)}"

    def _only_in(
        self,
        check: Check,
        finding: Finding,
        site: SiteModel,
        other: Finding | None,
        other_site: SiteModel,
    ) -> list[tuple[Affected, str]]:
        """Each with its URL in the other crawl. Versions that judge a page apart are left out."""
        known = {each.url for each in other.examples} if other else set()
        rows = ((each, self._moved(each.url, site.store)) for each in finding.examples)
        return [
            (each, url)
            for each, url in rows
            if url not in known and not _judged_apart(check, site, each.url, other_site, url)
        ]

    @cached_property
    def _fixes(self) -> Fixes:
        missed = not self._new.is_complete or any(map(self._was_missed, self._lost))
        return Fixes(self._new, missed_pages=missed, is_on_lost_page=self._is_on_lost_page)

    @cached_property
    def _lost(self) -> list[Facts]:
        """The earlier crawl's pages that the later did not read, or found no longer indexable."""
        return [page for page in self._old.pages if page.is_html and self._is_lost(page)]

    def _is_lost(self, page: Facts) -> bool:
        now = self._new.page(self._moved(page.url, self._old.store))
        if now is None or not now.is_html or now.truncated:
            return True
        return (page.indexable and not now.indexable) or bool(page.images and not now.images)

    def _was_missed(self, page: Facts) -> bool:
        url = self._moved(page.url, self._old.store)
        store = self._new.store
        now = self._new.page(url)
        return is_unread(now) if now else store.entry(store.fingerprint(url)) is not None

    def _is_on_lost_page(self, url: str | None) -> bool:
        return url is None or self._new.store.fingerprint(url) in self._named_by_lost

    @cached_property
    def _named_by_lost(self) -> set[bytes]:
        """With seeds, unread sitemaps' entries and redirects, as the later crawl's fingerprints."""
        old = self._old
        urls = set(self._old.store.settings.seeds)
        if not has_whole_sitemaps(self._new):
            urls.update(url for url, _ in old.listed())
        for seqs in chunks([page.seq for page in self._lost], 20):
            for record in old.store.records_at(seqs, ["links", "assets"]):
                urls.update(link.url for link in (*record.link_list(), *record.asset_list()))
        for page in self._lost:
            urls.add(page.url)  # it stands for an image with no source
            urls.update(
                (*page.images.without_alt, *page.images.without_size) if page.images else ()
            )
        urls.update(page.url for page in old.pages if page.redirect_to and self._was_missed(page))
        urls |= {hop.url for url in urls if (start := old.page(url)) for hop in old.chain(start)}
        return {self._new.store.fingerprint(self._moved(url, old.store)) for url in urls}


def _run(check: Check, site: SiteModel) -> tuple[Finding | None, bool]:
    """With whether the crawl can answer the check."""
    if check.obstacle(site):
        return None, False
    finding = finding_of(check, site, None)
    return finding, bool(finding or not gap_of(check, site))


def _judged_apart(check: Check, site: SiteModel, url: str, other: SiteModel, there: str) -> bool:
    if not (check.formerly or isinstance(check.find, OnPage)):
        return False
    page = site.page(url)
    twin = other.page(there)
    if check.formerly:
        return _versions_differ(page, twin)
    return bool(page and twin and is_only_read_anew(site.store, page, other.store, twin))


def is_only_read_anew(store: Store, page: Facts, other: Store, twin: Facts) -> bool:
    """Two versions of sitewalk read one answer, so whatever differs is no change of the site."""
    if not (page.digest and page.meta and twin.meta and _versions_differ(page, twin)):
        return False
    if (page.url, page.status, page.digest) != (twin.url, twin.status, twin.digest):
        return False
    headers = _judged_headers(store, page)
    return headers is not None and headers == _judged_headers(other, twin)


def _judged_headers(store: Store, page: Facts) -> list[list[str]] | None:
    kept = store.records_at([page.seq], ["headers"])[0].headers
    if not kept:
        return None
    headers = Headers(msgspec.json.decode(kept, type=list[tuple[str, str]]))
    return [headers.get_all(name) for name in _JUDGED_HEADERS]


def _versions_differ(*pages: Facts | None) -> bool:
    return len({page.is_from_earlier_version for page in pages if page}) > 1


def _worst_first(findings: list[tuple[int, Finding]]) -> list[Finding]:
    ordered = sorted(findings, key=lambda each: (SEVERITIES.index(each[1].severity), -each[0]))
    return [finding for _, finding in ordered if finding.count]
