"""How pages are reached: by links, by the sitemap, and at what address."""

from __future__ import annotations

import re
from collections.abc import Iterator

from sitewalk.config.values import whole
from sitewalk.reports.audit.checks.check import Check, OnPage, adjustable
from sitewalk.reports.audit.checks.indexing import why_not_indexed
from sitewalk.reports.audit.checks.text import is_listing
from sitewalk.reports.facts import Facts
from sitewalk.reports.findings import Affected
from sitewalk.reports.site import SiteModel, sitemap_fault
from sitewalk.safetext import and_more
from sitewalk.standards.urls import target_of
from sitewalk.store.lookups import sitemap_listing

_UNCLEAN = re.compile(r"(%20)|%[0-9A-Fa-f]{2}|(//)|([A-Z])")
_UNCLEAN_NAMES = {1: "a space", 2: "a doubled slash", 3: "upper case"}
_MAX_PARAMETERS = 3


def orphans(site: SiteModel) -> Iterator[Affected]:
    """A copy is left to the check for copies: `/` is no orphan where links say `/index.html`."""
    lone = {page.seq for page in site.orphans()}
    for group in site.copies:
        if group[0].indexable and all(page.seq in lone for page in group):
            yield Affected(group[0].url, _doubt(site))


def _doubt(site: SiteModel) -> str:
    if not (urls := site.unread_pages):
        return ""
    return f"unless an unread page links to it: {and_more(urls[0], len(urls) - 1)}"


def cut_off(site: SiteModel) -> Iterator[Affected]:
    graph = site.graph
    for group in site.copies:
        source = graph.first_source(group[0])
        if source and group[0].indexable and all(graph.clicks(page) is None for page in group):
            details = filter(None, [f"linked from {source.url}", _doubt(site)])
            yield Affected(group[0].url, "; ".join(details))


def dead_ends(site: SiteModel) -> Iterator[Affected]:
    return (Affected(page.url) for page in site.dead_ends())


@adjustable(4, whole(0))
def deep(most: int) -> Check:
    def find(site: SiteModel) -> Iterator[Affected]:
        for page in site.indexable_pages:
            if (clicks := site.graph.clicks(page) or 0) > most:
                yield Affected(page.url, f"{clicks:,} clicks")

    title = f"More than {most} clicks from the start page"
    needs = ("links", "start", "complete", "indexable")
    return Check(
        "deep",
        "notice",
        title,
        "Link to it from a page nearer the top.",
        find,
        needs,
        why="Search engines visit deep pages less often, and so do people.",
    )


def unclean(page: Facts) -> str | None:
    target = target_of(page.url)
    if target.islower() and not ("?" in target or "%" in target or "//" in target):
        return None
    path, _, query = target.partition("?")
    faults = [_UNCLEAN_NAMES[each.lastindex] for each in _UNCLEAN.finditer(path) if each.lastindex]
    if (count := query.count("&") + 1) > _MAX_PARAMETERS and page.indexable:
        faults.append(f"{count} parameters")
    return ", ".join(dict.fromkeys(faults)) or None


def unread_sitemaps(site: SiteModel) -> Iterator[Affected]:
    for file in site.sitemap_files:
        if fault := sitemap_fault(file):
            yield Affected(file.url, fault)


def wrongly_listed(site: SiteModel) -> Iterator[Affected]:
    for url, page in site.listed():
        if why := _why_not_listable(site, url, page):
            listing = sitemap_listing(site.store, site.store.fingerprint(url))
            yield Affected(url, why, (listing.sitemap,) if listing else ())


def _why_not_listable(site: SiteModel, url: str, page: Facts | None) -> str | None:
    if not site.is_internal(url):
        return "on another site"
    if page is None:
        return "disallowed by robots.txt" if site.is_blocked(url) else None
    return why_not_indexed(page)


def unlisted(site: SiteModel) -> Iterator[Affected]:
    absent = {page.seq for page in site.unlisted()}
    for group in site.copies:
        is_wanted = group[0].indexable and not is_listing(group[0])
        if is_wanted and all(page.seq in absent for page in group):
            yield Affected(group[0].url)


CHECKS = (
    Check(
        "orphan",
        "warning",
        "Page has no links to it",
        "Link to it from a related page, or retire it.",
        orphans,
        ("links", "sitemap", "complete", "none_excluded", "indexable"),
        why="Visitors cannot browse to it, and search engines give it little weight.",
    ),
    Check(
        "cut_off",
        "warning",
        "Page cannot be reached from the start page",
        "Link to it from a page that visitors can reach.",
        cut_off,
        ("links", "sitemap", "start", "complete", "none_excluded", "indexable"),
        why="Visitors cannot browse to it, and search engines give it little weight.",
    ),
    Check(
        "dead_end",
        "notice",
        "Page links to nothing else on the site",
        "Add navigation, or links to related pages.",
        dead_ends,
        ("links",),
        why="Visitors who land on it have nowhere to go.",
    ),
    deep,
    Check(
        "url_unclean",
        "notice",
        "URL has spaces, upper case, doubled slashes or many parameters",
        "Give new pages short lower-case URLs. Rename an old one only with a 301.",
        OnPage(unclean),
        rows="address",
        why="Such addresses are easily mistyped, and tend to lead to copies.",
    ),
    Check(
        "sitemap_unreadable",
        "warning",
        "Sitemap is missing or cannot be read",
        "Serve a sitemap, and name it in robots.txt.",
        unread_sitemaps,
        ("sitemap_file",),
        rows="sitemap",
        why="Search engines find new and changed pages later.",
    ),
    Check(
        "sitemap_not_indexable",
        "warning",
        "Sitemap lists a URL that cannot be indexed",
        "List only canonical URLs that answer 200 and allow indexing.",
        wrongly_listed,
        ("sitemap",),
        rows="sitemap",
        why="Search engines waste visits on it, and get mixed signals about the page.",
    ),
    Check(
        "sitemap_omits",
        "notice",
        "Page is not in the sitemap",
        "Add it to the sitemap, or mark it noindex.",
        unlisted,
        ("sitemap", "indexable"),
        why="Search engines may find the page, and its changes, later.",
    ),
)
