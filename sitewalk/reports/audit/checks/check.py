"""What a check is."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from sitewalk.reports.audit.findings import Affected, Severity
from sitewalk.reports.facts import Facts
from sitewalk.reports.site import SiteModel


@dataclass(frozen=True)
class OnPage:
    """A rule that reads one page alone. It gives None if all is well, and otherwise a detail."""

    rule: Callable[[Facts], str | None]

    def __call__(self, site: SiteModel) -> Iterable[Affected]:
        details = ((page.url, self.rule(page)) for page in site.html_pages)
        return (Affected(url, detail) for url, detail in details if detail is not None)


@dataclass(frozen=True)
class Check:
    name: str
    severity: Severity
    title: str
    fix: str
    find: Callable[[SiteModel], Iterable[Affected]]
    needs: tuple[str, ...] = ()
    """Extractors by name, and any of `links`, `start`, `sitemap`, `sitemap_file` and `complete`."""

    def obstacle(self, site: SiteModel) -> str | None:
        """Why this crawl cannot answer the check, if it cannot."""
        if not site.html_pages and (self.needs or isinstance(self.find, OnPage)):
            return "the crawl has no whole HTML page"
        return next(filter(None, (_lack(need, site) for need in self.needs)), None)


def _lack(need: str, site: SiteModel) -> str | None:
    match need:
        case "links":
            met = {"links", "edges"} <= site.contents
            reason = "the store has no links (crawl with --store and the default extractors)"
        case "start":
            met, reason = bool(site.starts), "the crawl has no home page to count clicks from"
        case "sitemap" | "sitemap_file" if not site.sitemap_files:
            met, reason = False, "no sitemap was read (crawl with --sitemaps)"
        case "sitemap_file":
            return None
        case "sitemap":
            met, reason = any(site.listed()), "no sitemap lists any page"
        case "complete":
            met, reason = site.is_complete, "the crawl did not reach the whole site"
        case _ if f"data:{need}" in site.contents:
            met = any(getattr(page, need) for page in site.html_pages)
            reason = f"the {need} extractor gave no usable result"
        case _:
            met = False
            reason = f"the store lacks the {need} extractor (crawl with --extractors default)"
    return None if met else reason


def outcome(page: Facts) -> str:
    """What a URL answered, in a few words."""
    if page.status is None:
        return page.error.message if page.error else "no answer"
    return f"{page.status} to {page.redirect_to}" if page.redirect_to else f"HTTP {page.status}"


def is_dead(page: Facts) -> bool:
    return page.status is None or (page.status >= 300 and not page.redirect_to)
