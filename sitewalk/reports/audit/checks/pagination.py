"""Lists that go on over several pages."""

from __future__ import annotations

import re
from collections.abc import Iterator

from sitewalk.answers import Answer, classify
from sitewalk.reports.audit.checks.check import Check, is_dead, outcome
from sitewalk.reports.facts import CANONICALISED, Facts
from sitewalk.reports.findings import Affected
from sitewalk.reports.site import SiteModel
from sitewalk.safetext import counted

_NUMBER = re.compile(r"/page/([0-9]{1,9})/?(?=\?|$)|[?&]paged?=([0-9]{1,9})(?=&|$)")


def page_number(url: str) -> int | None:
    """Return the number in a URL such as `/page/2/` or `?page=2`."""
    match = _NUMBER.search(url) if "page" in url else None
    return int(match[1] or match[2]) if match else None


def _list_of(url: str) -> str:
    return _NUMBER.sub("", url.partition("?")[0]).removesuffix("/")


def defers_to_first(site: SiteModel, page: Facts) -> bool:
    """Whether it is a later page of a list, and names the first as its canonical."""
    if page.reason != CANONICALISED or page.canonical is None:
        return False
    first = site.page(page.canonical)
    if first and first.digest and first.digest == page.digest:
        return False
    if (page_number(page.url) or 0) > 1 and (page_number(page.canonical) or 0) <= 1:
        return _list_of(page.url) == _list_of(page.canonical)
    if not (first and first.next_page and page.previous_page) or first.previous_page:
        return False
    return page.url.startswith(_list_of(first.url)) and _starts_at(site, page) is first


def _starts_at(site: SiteModel, page: Facts) -> Facts:
    return site.kept(_first_pages).get(page, page)


def _first_pages(site: SiteModel) -> dict[Facts, Facts]:
    """Map each page that `next` links lead to onto the page at which they start."""
    firsts: dict[Facts, Facts] = {}
    for first in site.html_pages:
        page = None if first.previous_page else site.page(first.next_page)
        while page and page not in firsts:
            firsts[page] = first
            page = site.page(page.next_page)
    return firsts


def canonical_to_first(site: SiteModel) -> Iterator[Affected]:
    for page in site.html_pages:
        if defers_to_first(site, page):
            yield Affected(page.url, page.canonical or "")


def broken(site: SiteModel) -> Iterator[Affected]:
    for page in site.html_pages:
        if page.next_page and (fault := _fault(site, page, page.next_page, step=1)):
            yield Affected(page.url, f"next is {page.next_page}: {fault}")
        elif page.previous_page and (fault := _fault(site, page, page.previous_page, step=-1)):
            yield Affected(page.url, f"prev is {page.previous_page}: {fault}")


def _fault(site: SiteModel, page: Facts, url: str, step: int) -> str | None:
    end = site.last_answer(url)
    if end is page:
        return "the page itself"
    if end and end.error and classify(end) is Answer.BROKEN_REDIRECT:
        return end.error.message
    if end and site.is_internal(end.url) and is_dead(end):
        return outcome(end)
    here = page_number(page.url)
    there = page_number(url)
    if here is None or there is None or _list_of(url) != _list_of(page.url):
        return None
    if abs(there - here) == 1:  # blogs differ in whether older posts come next or before
        return None
    return f"page {there:,}, where {here + step:,} is due"


def _unfollowed(site: SiteModel) -> str | None:
    urls = {url for page in site.html_pages for url in (page.next_page, page.previous_page) if url}
    left = sorted(url for url in urls if not site.answer(url) and site.is_internal(url))
    if not left:
        return None
    return f"the crawl did not read {counted(len(left), 'next or previous page')}: {left[0]}"


CHECKS = (
    Check(
        "pagination_broken",
        "warning",
        "Link to the next or previous page is broken",
        "Point it at the page that follows or precedes this one, or take it off.",
        broken,
        ("meta", "latest"),
        "pagination",
        _unfollowed,
        why="Visitors and search engines cannot reach the rest of the list.",
    ),
    Check(
        "canonical_first_page",
        "warning",
        "Later page of a list names the first as canonical",
        "Give each page of the list its own address as canonical.",
        canonical_to_first,
        ("meta",),
        "canonical",
        why="Google takes the later pages for copies, and may miss what only they link to.",
    ),
)
