"""Whether a finding that an audit no longer has was seen to be fixed, or was only not looked at."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import cached_property
from typing import Protocol

from msgspec import Struct

from sitewalk.answers import Answer, classify
from sitewalk.extract.registry import DETAILS
from sitewalk.gaps import Gap
from sitewalk.reports.audit.checks.check import Check, ForSearch, is_dead
from sitewalk.reports.audit.checks.robots import GoogleRules
from sitewalk.reports.facts import Facts
from sitewalk.reports.findings import Finding
from sitewalk.reports.site import SiteModel, sitemap_fault


class PagesRead(Struct):
    """The key of each URL that an audit read, for a later one to tell which it has lost."""

    indexable: list[str]
    other_html: list[str]
    redirects: list[str]

    @classmethod
    def of(cls, site: SiteModel, key: Callable[[str], str]) -> PagesRead:
        read = cls([], [], [])
        for page in site.pages:
            if page.redirect_to:
                read.redirects.append(key(page.url))
            elif page.is_html and page.indexable:
                read.indexable.append(key(page.url))
            elif page.is_html:
                read.other_html.append(key(page.url))
        return read


class EarlierAudit(Protocol):
    """What is known of the earlier crawl: all of it from its store, and less from a baseline."""

    @property
    def pages_read(self) -> PagesRead: ...

    def url_of(self, key: str) -> str | None:
        """Return the URL that a key has in the later crawl, if that is known."""

    def failed_at(self, url: str) -> bool:
        """Whether it, too, had no answer that says what is at a URL of the later crawl."""

    def may_have_named(self, url: str | None, lost: Collection[str]) -> bool:
        """Whether one of the `lost` keys, or an unread seed or sitemap, may have named a URL."""


def has_whole_sitemaps(site: SiteModel) -> bool:
    files = site.sitemap_files
    if not files or site.stats.queued:
        return False
    return not any(map(sitemap_fault, files))


def new_failures(site: SiteModel, failed_before: Callable[[str], bool]) -> list[Gap]:
    """Return the gaps that keep an audit from passing, less the pages that are known to fail."""
    coverage = site.store.coverage.within(
        lambda url: site.is_internal(url) and not failed_before(url)
    )
    return coverage.failures


class AuditCoverage:
    """Judges an earlier audit's findings by the answers that a later crawl had."""

    def __init__(self, site: SiteModel, earlier: EarlierAudit, checks: Collection[Check]) -> None:
        """`checks` are those that the later crawl was asked."""
        self._site = site
        self._earlier = earlier
        self._checks = {check.name: check for check in checks}
        self._is_answered: dict[str, bool] = {}

    def shows_fixed(self, finding: Finding, key: str) -> bool:
        check = self._checks[finding.check]
        if not self._answers(check):
            return False
        url = self._earlier.url_of(key)
        page = self._site.page(url)
        match check.rows:
            case "answer" if page:
                return self._works(page)
            case "answer":
                return self._is_unknown(url) and self._is_named_no_more(url)
            case "target" if page and page.noindex:
                return False
            case "working target" if page and (page.noindex or not self._works(page)):
                return False
            case "target" | "working target":
                return self._is_named_no_more(url)
            case "sitemap":
                is_settled = page is not None or self._is_unknown(url)
                return is_settled and self._site.kept(has_whole_sitemaps)
            case "disallowed":
                return url is not None and self._site.kept(GoogleRules).allows(url)
            case "element":  # the later crawl may have tested other pages
                return False
            case "address":
                return page is not None and classify(page) is Answer.MOVED
            case "page or file" if page and not page.is_html:
                return classify(page) is Answer.CONTENT
            case "page among others":
                return self._was_read(check, page) and not self._has_missed_pages
        return self._was_read(check, page)

    def _answers(self, check: Check) -> bool:
        """Whether the check ran, and could look at all that it should."""
        if check.name not in self._is_answered:
            hindrance = check.obstacle(self._site) or check.gap_in(self._site)
            self._is_answered[check.name] = not hindrance
        return self._is_answered[check.name]

    def _works(self, page: Facts) -> bool:
        """Whether it leads to content, or out of the crawl's scope."""
        hops = self._site.chain(page)
        if not all(classify(hop) in (Answer.CONTENT, Answer.MOVED) for hop in hops):
            return False
        return hops[-1].ok or (not is_dead(hops[-1]) and self._site.coverage.saw(page.url))

    def _was_read(self, check: Check, page: Facts | None) -> bool:
        if page is None or page not in self._html_pages:
            return False
        if isinstance(check.find, ForSearch) and page not in self._search_pages:
            return False
        if "indexable" in check.needs and not page.indexable:
            return False
        return all(getattr(page, name) for name in check.needs if name in DETAILS)

    def _is_unknown(self, url: str | None) -> bool:
        """Whether it was neither skipped nor left in the queue."""
        if url is None:
            return True
        store = self._site.store
        return store.entry(store.fingerprint(url)) is None

    def _is_named_no_more(self, url: str | None) -> bool:
        return not (self._may_hide_links or self._earlier.may_have_named(url, self._lost))

    @cached_property
    def _may_hide_links(self) -> bool:
        """Whether a link may have moved to a page that only the later crawl failed to read."""
        if not self._site.is_complete or new_failures(self._site, self._earlier.failed_at):
            return True
        unread = (key for key in self._lost if not self._has_answer(key))
        return not all(self._is_unknown(self._earlier.url_of(key)) for key in unread)

    @cached_property
    def _html_pages(self) -> set[Facts]:
        return set(self._site.html_pages)

    @cached_property
    def _search_pages(self) -> set[Facts]:
        return set(self._site.search_pages)

    @cached_property
    def _lost(self) -> frozenset[str]:
        """The keys of the earlier pages and redirects that the checks no longer look into."""
        read = self._earlier.pages_read
        lost = [key for key in read.indexable if not self._is_audited(key, indexable=True)]
        lost += [key for key in read.other_html if not self._is_audited(key, indexable=False)]
        for key in read.redirects:  # one that is only no longer linked to is not lost
            if not (self._has_answer(key) or self._is_unknown(self._earlier.url_of(key))):
                lost.append(key)
        return frozenset(lost)

    @cached_property
    def _has_missed_pages(self) -> bool:
        """Whether an earlier page may still be there, unread."""
        return not (self._site.is_complete and all(map(self._has_answer, self._lost)))

    def _is_audited(self, key: str, *, indexable: bool) -> bool:
        page = self._site.page(self._earlier.url_of(key))
        if page is None or not page.is_html or page.truncated:
            return False
        if indexable and not page.indexable:
            return False
        return all(getattr(page, name) for name in self._extractors)

    @cached_property
    def _extractors(self) -> list[str]:
        return [name for name in DETAILS if f"data:{name}" in self._site.contents]

    def _has_answer(self, key: str) -> bool:
        page = self._site.page(self._earlier.url_of(key))
        return page is not None and classify(page).describes_url and not page.truncated
