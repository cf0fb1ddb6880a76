"""Whether a finding that an audit no longer has was seen to be fixed, or was only not looked at."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from sitewalk.extract.registry import DETAILS
from sitewalk.reports.audit.checks.check import Check, is_dead
from sitewalk.reports.facts import Facts
from sitewalk.reports.site import SiteModel, sitemap_fault


def is_unread(page: Facts) -> bool:
    """It may be a page that says anything: no whole answer came."""
    is_trouble = page.status is None or page.status >= 500 or page.status in (408, 429)
    return is_trouble or page.truncated or (page.error is not None and not page.redirect_to)


def has_whole_sitemaps(site: SiteModel) -> bool:
    files = site.sitemap_files
    return bool(files) and not (site.stats.queued or any(map(sitemap_fault, files)))


class Fixes:
    """Judges an earlier audit's findings by what a later crawl saw."""

    def __init__(
        self, site: SiteModel, *, missed_pages: bool, is_on_lost_page: Callable[[str | None], bool]
    ) -> None:
        """With `missed_pages`, some of the earlier crawl's pages may be there, and were not read.

        `is_on_lost_page` says whether a URL may be named by a page that was not read this time,
        or that is no longer indexable.
        """
        self._site = site
        self._missed_pages = missed_pages
        self._is_on_lost_page = is_on_lost_page
        self._gaps: dict[str, bool] = {}

    def is_fixed(self, check: Check, url: str | None) -> bool:
        """For a check that ran, and has no row for the URL. None is a URL that the crawl lacks."""
        page = self._site.page(url)
        if self._has_gap(check):
            return False
        match check.rows:
            case "answer" if page:
                hops = self._site.chain(page)
                is_endless = any(hop.redirect_to and hop.error for hop in hops)
                return not (is_endless or is_dead(hops[-1]))
            case "answer":
                return self._is_unknown(url) and self._is_named_no_more(url)
            case "target":
                return not (page and page.noindex) and self._is_named_no_more(url)
            case "sitemap":
                is_settled = page is not None or self._is_unknown(url)
                return is_settled and self._site.kept(has_whole_sitemaps)
            case "address":
                return page is not None and page.redirect_to is not None
            case "page or file" if page and page.ok and not page.is_html:
                return True
            case "page among others":
                return self._was_read(check, page) and not self._missed_pages
        return self._was_read(check, page)

    def _has_gap(self, check: Check) -> bool:
        if check.name not in self._gaps:
            self._gaps[check.name] = bool(check.gap and check.gap(self._site))
        return self._gaps[check.name]

    def _was_read(self, check: Check, page: Facts | None) -> bool:
        if page is None or page not in self._html_pages:
            return False
        if "indexable" in check.needs and not page.indexable:
            return False
        if "notes" in check.needs and page.html is None:
            return False
        return all(getattr(page, name) for name in check.needs if name in DETAILS)

    def _is_unknown(self, url: str | None) -> bool:
        """It was neither skipped nor left in the queue."""
        entry = url and self._site.store.entry(self._site.store.fingerprint(url))
        return not entry

    def _is_named_no_more(self, url: str | None) -> bool:
        return self._site.is_complete and not self._is_on_lost_page(url)

    @cached_property
    def _html_pages(self) -> set[Facts]:
        return set(self._site.html_pages)
