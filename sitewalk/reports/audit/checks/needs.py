"""What a check needs of a crawl before it can run, and of a site before it can pass."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from sitewalk.extract.registry import DETAILS
from sitewalk.reports.site import SiteModel
from sitewalk.reports.translations import all_annotations, unread_annotations
from sitewalk.safetext import and_more, counted
from sitewalk.store.coverage import OUTDATED
from sitewalk.store.notes import INSPECTIONS, ROBOTS_FILES

Need = Callable[[SiteModel], str | None]
"""It gives None where the need is met, and otherwise the reason."""

_ROBOTS_IGNORED = "robots.txt was not read (crawl without --ignore-robots)"
_RAW_HEADERS = ("requests", "curl", "impersonate")


def _unless(is_met: Callable[[SiteModel], object], reason: str) -> Need:
    return lambda site: None if is_met(site) else reason


def _part(name: str) -> Need:
    reason = f"the store has no {name} (crawl with --store and the default extractors)"
    return _unless(lambda site: name in site.contents, reason)


def _extractor(name: str, site: SiteModel) -> str | None:
    if f"data:{name}" not in site.contents:
        return f"the store lacks the {name} extractor (crawl with --extractors default)"
    if not any(getattr(page, name) for page in site.html_pages):
        return f"the {name} extractor gave no usable result"
    return None


def _sitemap_file(site: SiteModel) -> str | None:
    if site.sitemap_files:
        return None
    if site.store.options.scope.sitemaps:
        return "robots.txt, the scope or an early stop kept the crawl from every sitemap"
    return "no sitemap was read (crawl with --sitemaps)"


def _sitemap(site: SiteModel) -> str | None:
    return _sitemap_file(site) or (None if any(site.listed()) else "no sitemap lists any page")


def _as_sent(site: SiteModel) -> str | None:
    fetch = site.store.options.fetch
    if fetch.folders:
        return "the pages were read from a folder (crawl the served site)"
    all_rendered = bool(site.html_pages) and all(page.rendered for page in site.html_pages)
    if fetch.renders or all_rendered or fetch.transport not in _RAW_HEADERS:
        return "the pages came through a browser or a service"
    return None


def _none_excluded(site: SiteModel) -> str | None:
    if not (urls := site.excluded_pages):
        return None
    return f"the crawl left out {and_more(urls[0], len(urls) - 1)}, which may hold links"


def _obeyed_robots(site: SiteModel) -> bool:
    return not site.store.options.pace.ignore_robots


def outdated(site: SiteModel) -> str | None:
    gap = site.coverage.gap(OUTDATED)
    return gap.message if gap else None


def _current(site: SiteModel) -> str | None:
    """Some page must have the details that the extractors give today."""
    if all(page.is_from_earlier_version for page in site.html_pages):
        return outdated(site)
    return None


def lacking_latest(site: SiteModel) -> str | None:
    count = sum(1 for page in site.html_pages if page.meta and not page.has_latest_details)
    if not count:
        return None
    return f"an earlier version read {counted(count, 'page')} (crawl again, without --since)"


def _latest(site: SiteModel) -> str | None:
    if any(page.has_latest_details for page in site.html_pages):
        return None
    return lacking_latest(site)


def _robots_files(site: SiteModel) -> str | None:
    if site.store.all(ROBOTS_FILES):
        return None
    if not _obeyed_robots(site):
        return _ROBOTS_IGNORED
    if site.store.options.fetch.folders:
        return "the folder is not at its host's root, where robots.txt is (crawl the served site)"
    return "the store has no robots.txt (crawl again)"


def _inspections(site: SiteModel) -> str | None:
    chosen = site.store.all(INSPECTIONS).values()
    if any(each.barriers is not None for each in chosen):
        return None
    if failure := next((each.failure for each in chosen if each.failure), None):
        return f"no page could be rendered ({failure})"
    return "no page was tested in a browser (crawl with --accessibility and the default extractors)"


NEEDS: dict[str, Need] = {
    "html": _unless(lambda site: site.html_pages, "the crawl has no whole HTML page"),
    **{name: partial(_extractor, name) for name in DETAILS},
    **{name: _part(name) for name in ("links", "assets", "headers")},
    "current": _current,
    "latest": _latest,
    "inspections": _inspections,
    "indexable": _unless(lambda site: site.indexable_pages, "no page is indexable"),
    "start": _unless(lambda site: site.starts, "the crawl has no home page to count clicks from"),
    "sitemap_file": _sitemap_file,
    "sitemap": _sitemap,
    "annotations": unread_annotations,
    "complete": _unless(lambda site: site.is_complete, "the crawl did not reach the whole site"),
    "none_excluded": _none_excluded,
    "as_sent": _as_sent,
    "robots": _unless(_obeyed_robots, _ROBOTS_IGNORED),
    "robots_file": _robots_files,
}

SUBJECTS: dict[str, Callable[[SiteModel], bool]] = {
    "description": lambda site: any(p.seo and p.seo.description for p in site.html_pages),
    "canonical": lambda site: any(p.canonical for p in site.pages),
    "hreflang": lambda site: bool(site.kept(all_annotations)),
    "pagination": lambda site: any(p.next_page or p.previous_page for p in site.html_pages),
    "structured data": lambda site: any(p.schema and p.schema.all_types for p in site.html_pages),
    "image": lambda site: any(p.images and p.images.total for p in site.html_pages),
    "JSON-LD": lambda site: any(p.schema and p.schema.types for p in site.html_pages),
    "https page": lambda site: any(p.url.startswith("https:") for p in site.html_pages),
}
"""Whether the site has any of each."""
