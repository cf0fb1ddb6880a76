"""How pages are reached: by links, and by the sitemap."""

from __future__ import annotations

from collections.abc import Iterator

from sitewalk.reports.audit.checks.check import Check
from sitewalk.reports.audit.checks.indexing import why_not_indexed
from sitewalk.reports.audit.findings import Affected
from sitewalk.reports.site import SiteModel, sitemap_fault

MAX_DEPTH = 4


def orphans(site: SiteModel) -> Iterator[Affected]:
    """A copy is left to the check for copies: `/` is no orphan where links say `/index.html`."""
    lone = {page.seq for page in site.orphans()}
    for group in site.copies:
        if group[0].indexable and all(page.seq in lone for page in group):
            yield Affected(group[0].url)


def cut_off(site: SiteModel) -> Iterator[Affected]:
    graph = site.graph
    for group in site.copies:
        source = graph.first_source(group[0])
        if source and group[0].indexable and all(graph.depth(page) is None for page in group):
            yield Affected(group[0].url, f"linked from {source.url}")


def dead_ends(site: SiteModel) -> Iterator[Affected]:
    return (Affected(page.url) for page in site.dead_ends())


def deep(site: SiteModel) -> Iterator[Affected]:
    for page in site.html_pages:
        if page.indexable and (depth := site.graph.depth(page) or 0) > MAX_DEPTH:
            yield Affected(page.url, f"{depth:,} clicks")


def unread_sitemaps(site: SiteModel) -> Iterator[Affected]:
    for file in site.sitemap_files:
        if fault := sitemap_fault(file):
            yield Affected(file.url, fault)


def wrongly_listed(site: SiteModel) -> Iterator[Affected]:
    for url, page in site.listed():
        if not site.is_internal(url):
            yield Affected(url, "on another site")
        elif page is None:
            entry = site.store.entry(site.store.fingerprint(url))
            if entry and entry.skip and entry.skip.reason == "robots":
                yield Affected(url, "disallowed by robots.txt")
        elif why := why_not_indexed(page):
            yield Affected(url, why)


def unlisted(site: SiteModel) -> Iterator[Affected]:
    absent = {page.seq for page in site.unlisted()}
    for group in site.copies:
        if group[0].indexable and all(page.seq in absent for page in group):
            yield Affected(group[0].url)


CHECKS = (
    Check(
        "orphan",
        "warning",
        "Page has no links to it",
        "Link to it from a related page, or retire it.",
        orphans,
        ("links", "sitemap", "complete"),
    ),
    Check(
        "cut_off",
        "warning",
        "Page cannot be reached from the start page",
        "Link to it from a page that visitors can reach.",
        cut_off,
        ("links", "sitemap", "start", "complete"),
    ),
    Check(
        "dead_end",
        "notice",
        "Page links to nothing else on the site",
        "Add navigation, or links to related pages.",
        dead_ends,
        ("links",),
    ),
    Check(
        "deep",
        "notice",
        f"More than {MAX_DEPTH} clicks from the start page",
        "Link to it from a page nearer the top.",
        deep,
        ("links", "start", "complete"),
    ),
    Check(
        "sitemap_unreadable",
        "warning",
        "Sitemap is missing or cannot be read",
        "Serve a sitemap, and name it in robots.txt.",
        unread_sitemaps,
        ("sitemap_file",),
    ),
    Check(
        "sitemap_not_indexable",
        "warning",
        "Sitemap lists a URL that cannot be indexed",
        "List only canonical URLs that answer 200 and allow indexing.",
        wrongly_listed,
        ("sitemap",),
    ),
    Check(
        "sitemap_omits",
        "notice",
        "Page is not in the sitemap",
        "Add it to the sitemap, or mark it noindex.",
        unlisted,
        ("sitemap",),
    ),
)
