"""Canonical URLs and robots directives."""

from __future__ import annotations

from collections.abc import Iterator

from sitewalk.reports.audit.checks.check import Check, OnPage, is_dead, outcome
from sitewalk.reports.audit.findings import Affected
from sitewalk.reports.facts import Facts
from sitewalk.reports.site import SiteModel
from sitewalk.standards.urls import resolve_url


def why_not_indexed(page: Facts) -> str | None:
    """Why a crawled URL is no good as a canonical, an alternate or a sitemap's entry."""
    if is_dead(page) or page.redirect_to:
        return outcome(page)
    if page.meta and not page.indexable:
        return "noindex" if page.meta.noindex else f"its canonical is {page.meta.canonical}"
    return None


def invalid_canonical(page: Facts) -> str | None:
    if not (page.meta and page.meta.canonical):
        return None
    if page.meta.canonical_count > 1:
        return f"{page.meta.canonical_count} different canonicals"
    return None if resolve_url(None, page.meta.canonical) else page.meta.canonical


def _deferring(site: SiteModel) -> Iterator[tuple[Facts, str, str | None]]:
    """Each page whose canonical is another URL, that URL, and what is known to be wrong with it."""
    for page in site.html_pages:
        url = page.meta and page.meta.canonical
        if url and not invalid_canonical(page) and (target := site.page(url)) is not page:
            yield page, url, why_not_indexed(target) if target else None


def broken_canonicals(site: SiteModel) -> Iterator[Affected]:
    return (Affected(page.url, f"{url}: {why}") for page, url, why in _deferring(site) if why)


def other_canonicals(site: SiteModel) -> Iterator[Affected]:
    return (Affected(page.url, url) for page, url, why in _deferring(site) if not why)


def no_canonical(page: Facts) -> str | None:
    return "" if page.meta and page.indexable and not page.meta.canonical else None


CHECKS = (
    Check(
        "canonical_invalid",
        "error",
        "Canonical is not one http(s) URL",
        'Give one <link rel="canonical">, with the page\'s public address.',
        OnPage(invalid_canonical),
        ("meta",),
    ),
    Check(
        "canonical_broken",
        "error",
        "Canonical names a URL that cannot be indexed",
        "Name a page that answers 200, allows indexing and is its own canonical.",
        broken_canonicals,
        ("meta",),
    ),
    Check(
        "canonical_elsewhere",
        "notice",
        "Canonical names another URL",
        "Make sure that the other URL is the one to show in search results.",
        other_canonicals,
        ("meta",),
    ),
    Check(
        "canonical_missing",
        "notice",
        "Canonical is missing",
        'Name the page\'s own URL in <link rel="canonical">.',
        OnPage(no_canonical),
        ("meta",),
    ),
    Check(
        "noindex",
        "warning",
        "Page says noindex",
        "If it should be found, take noindex out of its robots meta tag or header.",
        OnPage(lambda page: "" if page.meta and page.meta.noindex else None),
        ("meta",),
    ),
    Check(
        "nofollow",
        "notice",
        "Page says nofollow",
        "If its links should count, take nofollow out of its robots meta tag or header.",
        OnPage(lambda page: "" if page.meta and page.meta.nofollow else None),
        ("meta",),
    ),
)
