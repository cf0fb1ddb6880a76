"""Translations that name each other. An alternate that was not crawled is not judged."""

from __future__ import annotations

import re
from collections.abc import Iterator

from sitewalk.reports.audit.checks.check import Check, OnPage
from sitewalk.reports.audit.checks.indexing import why_not_indexed
from sitewalk.reports.audit.findings import Affected
from sitewalk.reports.facts import Facts
from sitewalk.reports.site import SiteModel
from sitewalk.standards.urls import resolve_url

# A language, a script and a region. `UK` is the usual mistake for `GB`.
_CODE = re.compile(r"x-default|[a-z]{2,3}(-[a-z]{4})?(-(?!uk)[a-z]{2}|-[0-9]{3})?", re.I | re.A)


def invalid(page: Facts) -> str | None:
    if page.meta is None:
        return None
    urls: dict[str, str] = {}
    for code, url in zip(page.meta.languages, page.meta.alternates, strict=True):
        if not _CODE.fullmatch(code):
            return f'"{code[:50]}" is not a language code'
        if not url.startswith(("http://", "https://")) or not resolve_url(None, url):
            return f"{url} is not an http(s) URL"
        if urls.setdefault(code.lower(), url) != url:
            return f'"{code}" names two URLs'
    return None


def _alternates(site: SiteModel, page: Facts) -> list[Facts]:
    urls = dict.fromkeys(page.meta.alternates if page.meta else ())
    return [found for found in map(site.page, urls) if found]


def broken(site: SiteModel) -> Iterator[Affected]:
    for page in site.html_pages:
        for other in _alternates(site, page):
            if other is not page and (why := why_not_indexed(other)):
                yield Affected(page.url, f"{other.url}: {why}")
                break


def _names(site: SiteModel, page: Facts, wanted: Facts) -> bool:
    exactly = page.meta and wanted.url in page.meta.alternates
    return bool(exactly) or wanted in _alternates(site, page)


def one_way(site: SiteModel) -> Iterator[Affected]:
    for page in site.html_pages:
        if page.indexable and page.meta and page.meta.alternates:
            for other in (page, *_alternates(site, page)):
                if other.indexable and other.meta and not _names(site, other, page):
                    who = "it does not name itself" if other is page else None
                    yield Affected(page.url, who or f"{other.url} does not name it")
                    break


CHECKS = (
    Check(
        "hreflang_invalid",
        "error",
        "hreflang is malformed",
        "Give each code, such as en, en-GB or x-default, one http(s) URL.",
        OnPage(invalid),
        ("meta",),
    ),
    Check(
        "hreflang_broken",
        "error",
        "hreflang names a URL that cannot be indexed",
        "Name the translation's canonical URL, which must answer 200.",
        broken,
        ("meta",),
    ),
    Check(
        "hreflang_one_way",
        "warning",
        "hreflang is not returned",
        "List every translation on each of them, itself included.",
        one_way,
        ("meta",),
    ),
)
