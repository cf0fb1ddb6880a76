"""Canonical URLs and robots directives."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from sitewalk.reports.audit.checks.check import Check, OnPage, is_dead, is_lost, outcome
from sitewalk.reports.audit.checks.pagination import defers_to_first
from sitewalk.reports.facts import CANONICALISED, Facts
from sitewalk.reports.findings import Affected
from sitewalk.reports.site import SiteModel
from sitewalk.safetext import counted
from sitewalk.standards.urls import resolve_url
from sitewalk.store.coverage import ROBOTS_CLOSED, is_sent_to_login


def why_not_indexed(page: Facts) -> str | None:
    """Why a crawled URL is no good as a canonical, an alternate or a sitemap's entry."""
    if is_dead(page) or page.redirect_to:
        return outcome(page)
    if page.reason == CANONICALISED:
        return f"its canonical is {page.canonical}"
    return page.reason if page.ok else None


def fault_of_target(site: SiteModel, url: str) -> str | None:
    if target := site.page(url):
        return why_not_indexed(target)
    checked = site.answer(url)
    if checked and (is_lost(site, checked) or _has_moved(checked)):
        return outcome(checked)
    return "disallowed by robots.txt" if site.is_blocked(url) else None


def _has_moved(checked: Facts) -> bool:
    return bool(checked.redirect_to) and not is_sent_to_login(checked.url, checked.redirect_to)


def unfetched(site: SiteModel, urls: Iterable[str], what: str) -> str | None:
    """A URL that no link leads to is read only as a seed: --check-assets asks for its status."""
    absent = [
        url
        for url in dict.fromkeys(urls)
        if not (site.page(url) or fault_of_target(site, url)) and resolve_url(None, url)
    ]
    if not absent:
        return None
    some = f"{counted(len(absent), f'{what} URL')}, such as {absent[0]}"
    return f"the crawl did not read {some} (add them as seeds)"


def invalid_canonical(page: Facts) -> str | None:
    if page.meta and page.meta.canonical_count > 1:
        return f"{page.meta.canonical_count} different canonicals"
    if page.canonical is None or page.canonical == page.url:
        return None
    return None if resolve_url(None, page.canonical) else page.canonical


def _deferring(site: SiteModel) -> list[tuple[Facts, str, str | None]]:
    """Each page whose canonical is another URL, that URL, and what is known to be wrong with it."""
    return [
        (page, url, fault_of_target(site, url))
        for page in _pages_and_files(site)
        if (url := page.canonical) and site.page(url) is not page and not invalid_canonical(page)
    ]


def _pages_and_files(site: SiteModel) -> list[Facts]:
    return [*site.html_pages, *(page for page in site.pages if not page.is_html and page.ok)]


def broken_canonicals(site: SiteModel) -> Iterator[Affected]:
    return (Affected(page.url, f"{url}: {why}") for page, url, why in site.kept(_deferring) if why)


def other_canonicals(site: SiteModel) -> Iterator[Affected]:
    for page, url, why in site.kept(_deferring):
        if not why and site.is_internal(url) and not defers_to_first(site, page):
            yield Affected(page.url, url)


def foreign_canonicals(site: SiteModel) -> Iterator[Affected]:
    for page, url, _ in site.kept(_deferring):
        if not site.is_internal(url):
            yield Affected(page.url, url)


def stray_canonical(page: Facts) -> str | None:
    if page.html and page.html.stray_canonical:
        return page.html.stray_canonical
    return None


def no_canonical(page: Facts) -> str | None:
    return "" if page.meta and not page.canonical and page.indexable else None


def noindex(page: Facts) -> str | None:
    """Not of a variant such as `?replytocom=7`, whose canonical is its URL without that."""
    is_variant = page.canonical and page.url.startswith(
        (f"{page.canonical}?", f"{page.canonical}&")
    )
    return "" if page.noindex and not is_variant else None


def nothing_indexable(site: SiteModel) -> Iterator[Affected]:
    pages = [page for page in site.pages if page.is_html]
    if pages and not site.indexable_pages:
        reasons = Counter(page.reason for page in pages).most_common()
        first = min(pages, key=lambda page: len(page.url))
        detail = ", ".join(f"{count:,} {reason}" for reason, count in reasons)
        if first.reason == CANONICALISED:
            detail += f"; this page names {first.canonical}"
        yield Affected(first.url, detail)


def _closed_by_robots(site: SiteModel) -> str | None:
    return "the crawl did not reach the whole site" if site.coverage.gap(ROBOTS_CLOSED) else None


def refresh(page: Facts) -> str | None:
    if not (page.html and page.html.refresh_to):
        return None
    return f"to {page.html.refresh_to} after {counted(page.html.refresh_after, 'second')}"


CHECKS = (
    Check(
        "nothing_indexable",
        "error",
        "No page can be indexed",
        "Unless this is a preview, look for a site-wide noindex or a canonical on another host.",
        nothing_indexable,
        ("meta",),
        gap=_closed_by_robots,
        why="The whole site will drop out of search results.",
    ),
    Check(
        "canonical_invalid",
        "error",
        "Canonical is not one http(s) URL",
        'Give one <link rel="canonical">, with the page\'s public address.',
        OnPage(invalid_canonical),
        ("meta",),
        "canonical",
        why="Search engines ignore it, and choose an address for themselves.",
    ),
    Check(
        "canonical_outside_head",
        "error",
        "Canonical is outside the head, where it is ignored",
        "Move it into <head>, before any <img>, <div> or text, which ends the head.",
        OnPage(stray_canonical),
        ("meta", "current"),
        why="Search engines do not see it, and choose an address for themselves.",
    ),
    Check(
        "canonical_broken",
        "error",
        "Canonical names a URL that cannot be indexed",
        "Name a page that answers 200, allows indexing and is its own canonical.",
        broken_canonicals,
        ("meta",),
        "canonical",
        lambda site: unfetched(site, (url for _, url, _ in site.kept(_deferring)), "canonical"),
        rows="page or file",
        why="The page gives way to an address that cannot be shown, so both may be lost.",
    ),
    Check(
        "canonical_other_domain",
        "warning",
        "Canonical names another domain",
        "Unless the page is a licensed copy or a preview, name its own address.",
        foreign_canonicals,
        ("meta",),
        "canonical",
        rows="page or file",
        why="Search results will show the other site in place of this page.",
    ),
    Check(
        "canonical_elsewhere",
        "notice",
        "Canonical names another URL",
        "Make sure that the other URL is the one to show in search results.",
        other_canonicals,
        ("meta",),
        "canonical",
        rows="page or file",
        why="This page is left out of search results in favour of the other.",
    ),
    Check(
        "canonical_missing",
        "notice",
        "Canonical is missing",
        'Name the page\'s own URL in <link rel="canonical">.',
        OnPage(no_canonical),
        ("meta", "indexable"),
        why="If the page has several addresses, search engines choose one for themselves.",
    ),
    Check(
        "noindex",
        "warning",
        "Page says noindex",
        "If it should be found, take noindex out of its robots meta tag or header.",
        OnPage(noindex, _pages_and_files),
        ("meta",),
        rows="page or file",
        why="The page is left out of search results.",
    ),
    Check(
        "nofollow",
        "notice",
        "Page says nofollow",
        "If its links should count, take nofollow out of its robots meta tag or header.",
        OnPage(lambda page: "" if "nofollow" in page.robots else None),
        ("meta",),
        why="Search engines do not follow its links to other pages.",
    ),
    Check(
        "meta_refresh",
        "warning",
        "Page redirects with a meta refresh",
        "Answer with a 301 instead.",
        OnPage(refresh, lambda site: site.pages),
        ("meta", "current"),
        why="It is slower than a redirect by the server, and search engines trust it less.",
    ),
)
