"""Translations that name each other. The rules are Google's."""

from __future__ import annotations

from collections.abc import Iterator

from sitewalk.reports.audit.checks.check import Check, OnPage
from sitewalk.reports.audit.checks.indexing import fault_of_target, unfetched
from sitewalk.reports.facts import Facts
from sitewalk.reports.findings import Affected
from sitewalk.reports.site import SiteModel
from sitewalk.standards.indexing import hreflang_fault
from sitewalk.standards.urls import resolve_url


def invalid(page: Facts) -> str | None:
    if page.meta is None or not page.meta.languages:
        return None
    urls: dict[str, str] = {}
    for code, url in zip(page.meta.languages, page.meta.alternates, strict=True):
        if fault := hreflang_fault(code):
            return f'"{code[:50]}" {fault}'
        if not url.startswith(("http://", "https://")) or not resolve_url(None, url):
            return f"{url} is not a whole http(s) URL"
        if urls.setdefault(code.lower(), url) != url:
            return f'"{code}" names two URLs'
    if page.html and page.html.relative_hreflang:
        return f"{page.html.relative_hreflang} is not a whole http(s) URL"
    return None


def _named_urls(page: Facts) -> tuple[str, ...]:
    return page.meta.alternates if page.meta else ()


def _alternates(site: SiteModel, page: Facts) -> list[Facts]:
    urls = dict.fromkeys(_named_urls(page))
    return [found for found in map(site.page, urls) if found]


def broken(site: SiteModel) -> Iterator[Affected]:
    for page in site.html_pages:
        for url in _named_urls(page):
            if site.page(url) is not page and (why := fault_of_target(site, url)):
                yield Affected(page.url, f"{url}: {why}")
                break


def _unfetched(site: SiteModel) -> str | None:
    urls = (url for page in site.html_pages for url in _named_urls(page))
    return unfetched(site, urls, "hreflang")


def _names(site: SiteModel, page: Facts, wanted: Facts) -> bool:
    return wanted.url in _named_urls(page) or wanted in _alternates(site, page)


def one_way(site: SiteModel) -> Iterator[Affected]:
    for page in site.html_pages:
        if not (page.indexable and _named_urls(page)):
            continue
        if not _names(site, page, page):
            yield Affected(page.url, "it does not name itself")
            continue
        for other in _alternates(site, page):
            if other.indexable and other.meta and not _names(site, other, page):
                yield Affected(page.url, f"{other.url} does not name it")
                break


CHECKS = (
    Check(
        "hreflang_invalid",
        "error",
        "hreflang is malformed",
        "Give each code, such as en, en-GB or x-default, one whole http(s) URL.",
        OnPage(invalid),
        ("meta",),
        "hreflang",
        why="Google ignores the annotation, and may show visitors the wrong language.",
    ),
    Check(
        "hreflang_broken",
        "error",
        "hreflang names a URL that cannot be indexed",
        "Name the translation's canonical URL, which must answer 200.",
        broken,
        ("meta",),
        "hreflang",
        _unfetched,
        why="Google cannot offer that translation to the people who read its language.",
    ),
    Check(
        "hreflang_one_way",
        "warning",
        "hreflang is not returned",
        "List every translation on each of them, itself included.",
        one_way,
        ("meta", "indexable"),
        "hreflang",
        _unfetched,
        rows="page among others",
        why="Google ignores translations that do not name each other.",
    ),
)
