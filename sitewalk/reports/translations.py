"""The hreflang annotations of a site, from its pages' heads, their headers and its sitemaps."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import msgspec
from msgspec import Struct

from sitewalk.answers import Answer, classify
from sitewalk.reports.facts import Facts
from sitewalk.reports.site import SiteModel, sitemap_fault
from sitewalk.standards.sitemaps import Translations


class Annotations(NamedTuple):
    """What one source says are the translations of one URL."""

    url: str
    page: Facts | None
    codes: tuple[str, ...]
    urls: tuple[str, ...]
    """One for each of `codes`."""
    sitemap: str | None = None
    """None if the page itself says it."""


class _SitemapData(Struct):
    translations: list[Translations] | None = None
    """None if an earlier version read the sitemap."""


def all_annotations(site: SiteModel) -> list[Annotations]:
    """Return them all, in URL order. Ask it through `site.kept`."""
    found = [own for page in site.html_pages if (own := own_annotations(page))]
    return sorted([*found, *_of_sitemaps(site)], key=lambda each: each.url)


def own_annotations(page: Facts) -> Annotations | None:
    if not (page.meta and page.meta.languages):
        return None
    return Annotations(page.url, page, page.meta.languages, page.meta.alternates)


def unread_annotations(site: SiteModel) -> str | None:
    """Return why the sitemaps may hold hreflang that the store lacks."""
    if not (site.sitemap_files or site.store.options.scope.sitemaps):
        return "hreflang may be in a sitemap, and none was read (crawl with --sitemaps)"
    if not site.sitemap_files:
        return "hreflang may be in a sitemap that the crawl was kept from"
    for file in site.sitemap_files:
        if file.truncated or classify(file) not in (Answer.CONTENT, Answer.MOVED, Answer.GONE):
            return f"hreflang may be in {file.url}, which was not read whole"
        if file.ok and not sitemap_fault(file) and '"translations":' not in (file.data or ""):
            return "an earlier version read the sitemaps, without their hreflang (crawl again)"
    return None


def _of_sitemaps(site: SiteModel) -> Iterator[Annotations]:
    for file in site.sitemap_files:
        data = msgspec.json.decode(file.data or "{}", type=_SitemapData)
        for group in data.translations or ():
            for url in filter(site.is_internal, group.listed):
                page = site.page(url)
                yield Annotations(
                    page.url if page else url, page, group.codes, group.urls, file.url
                )
