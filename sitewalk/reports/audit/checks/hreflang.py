"""Translations that name each other. The rules are Google's."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import groupby
from operator import attrgetter

from sitewalk.answers import PERMANENT_REDIRECTS
from sitewalk.reports.audit.checks.check import Check, listed
from sitewalk.reports.audit.checks.indexing import fault_of_target, unfetched
from sitewalk.reports.audit.checks.pagination import page_number
from sitewalk.reports.facts import Facts
from sitewalk.reports.findings import Affected
from sitewalk.reports.site import SiteModel
from sitewalk.reports.translations import (
    Annotations,
    all_annotations,
    own_annotations,
    unread_annotations,
)
from sitewalk.standards.indexing import hreflang_fault
from sitewalk.standards.urls import resolve_url

_DEFAULT = "x-default"
_SAME_LANGUAGE = {"iw": "he", "nb": "no", "nn": "no", "fil": "tl"}


def _rows(site: SiteModel, fault: Callable[[Annotations], str | None]) -> Iterator[Affected]:
    """Yield a row for each URL, with the fault in the page and that in each sitemap."""
    for url, sources in groupby(site.kept(all_annotations), key=attrgetter("url")):
        faults: dict[str, str] = {}
        for each in sources:
            if detail := fault(each):
                place = each.sitemap or url
                faults.setdefault(place, f"{detail}, in {place}" if each.sitemap else detail)
        if faults:
            to_edit = () if faults.keys() == {url} else tuple(sorted(faults))
            yield Affected(url, "; ".join(faults.values()), to_edit)


class _Invalid:
    """Finds malformed annotations. `rule` asks it of one page alone."""

    def __call__(self, site: SiteModel) -> Iterator[Affected]:
        return _rows(site, self._fault)

    def rule(self, page: Facts) -> str | None:
        own = own_annotations(page)
        return self._fault(own) if own else None

    def _fault(self, said: Annotations) -> str | None:
        if fault := _malformed(said.codes, said.urls):
            return fault
        html = said.page.html if said.page and not said.sitemap else None
        if html and html.relative_hreflang:
            return f"{html.relative_hreflang} is not a whole http(s) URL"
        return None


@lru_cache(maxsize=1024)
def _malformed(codes: tuple[str, ...], urls: tuple[str, ...]) -> str | None:
    by_code: dict[str, str] = {}
    for code, url in zip(codes, urls, strict=True):
        if fault := hreflang_fault(code):
            return f'"{code[:50]}" {fault}'
        if not url.startswith(("http://", "https://")) or not resolve_url(None, url):
            return f"{url} is not a whole http(s) URL"
        if by_code.setdefault(code.lower(), url) != url:
            return f'"{code}" names two URLs'
    return None


def broken(site: SiteModel) -> Iterator[Affected]:
    def fault(said: Annotations) -> str | None:
        if said.page and not said.page.indexable:  # Google does not read its annotations
            return None
        for code, url in zip(said.codes, said.urls, strict=True):
            if code.lower() == _DEFAULT and _picks_a_language(site, url):
                continue
            if why := fault_of_target(site, url):
                return f"{url}: {why}"
        return None

    return _rows(site, fault)


def _picks_a_language(site: SiteModel, url: str) -> bool:
    """Google allows the default to be an address that sends each visitor on to a language."""
    answer = site.answer(url)
    return bool(answer and answer.redirect_to and answer.status not in PERMANENT_REDIRECTS)


def _unseen(site: SiteModel) -> str | None:
    read = (said for said in site.kept(all_annotations) if not said.page or said.page.indexable)
    urls = (url for said in read for url in said.urls)
    return unfetched(site, urls, "hreflang") or site.kept(unread_annotations)


def _by_page(site: SiteModel) -> dict[Facts, list[Annotations]]:
    by_page = defaultdict(list)
    for said in site.kept(all_annotations):
        if said.page:
            by_page[said.page].append(said)
    return dict(by_page)


def _names(site: SiteModel, page: Facts, wanted: Facts) -> bool:
    said = site.kept(_by_page).get(page, ())
    if any(wanted.url in each.urls for each in said):
        return True
    return any(site.page(url) is wanted for each in said for url in each.urls)


def one_way(site: SiteModel) -> Iterator[Affected]:
    def fault(said: Annotations) -> str | None:
        page = said.page
        if page is None or not page.indexable:
            return None
        if not _names(site, page, page):
            return "it does not name itself"
        for other in filter(None, map(site.page, said.urls)):
            if other.indexable and other.meta and not _names(site, other, page):
                return f"{other.url} does not name it"
        return None

    return _rows(site, fault)


@lru_cache(maxsize=1024)
def _language(code: str) -> str:
    language = re.split("[-_]", code.lower())[0]
    return _SAME_LANGUAGE.get(language, language)


def _language_of(page: Facts) -> str:
    return _language(page.html.lang) if page.html else ""


def other_language(site: SiteModel) -> Iterator[Affected]:
    """One page may stand in for several languages, so it is enough that one of them is its own."""
    codes: dict[Facts, set[str]] = defaultdict(set)
    for said in site.kept(all_annotations):
        for code, url in zip(said.codes, said.urls, strict=True):
            if code.lower() != _DEFAULT and (page := site.page(url)):
                codes[page].add(code)
    for page in site.html_pages:
        named = [code for code in codes.get(page, ()) if not hreflang_fault(code)]
        if not (named and page.indexable and page.html and page.html.lang):
            continue
        if _language_of(page) not in map(_language, named):
            yield Affected(page.url, f"lang is {page.html.lang}, hreflang {listed(sorted(named))}")


def unmarked(site: SiteModel) -> Iterator[Affected]:
    """Yield the pages without hreflang whose URLs differ from another's only by their languages."""
    pages = [page for page in site.html_pages if page.indexable and _language_of(page)]
    if len(set(map(_language_of, pages))) < 2:
        return
    versions = defaultdict(list)
    marked = site.kept(_by_page)
    for page in pages:
        if page not in marked and page_number(page.url) is None:  # a list may differ by language
            versions[_language_mark(_language_of(page)).sub("", page.url, count=1)].append(page)
    for group in versions.values():
        for page in group:
            others = [each.url for each in group if _language_of(each) != _language_of(page)]
            if others:
                yield Affected(page.url, f"translated at {listed(others, 3)}")


@lru_cache(maxsize=256)
def _language_mark(language: str) -> re.Pattern[str]:
    """Match a language as a subdomain, a folder, a part of a file's name or a parameter."""
    spellings = [language, *(old for old, new in _SAME_LANGUAGE.items() if new == language)]
    code = rf"(?:{'|'.join(map(re.escape, spellings))})(?:[-_](?:[a-z]{{2}}|hans|hant))?"
    places = (
        rf"(?<=://)(?:{code}|www)\.(?!.*[/.=]{code}(?:[/.&]|$))",
        rf"(?<=[^/]/){code}(?:/|$)",
        rf"[._-]{code}(?=\.[a-z]+$)",
        rf"[?&](?:lang|language|locale|hl)={code}$",
    )
    return re.compile("|".join(places), re.I)


def _unread(site: SiteModel) -> str | None:
    return site.kept(unread_annotations)


CHECKS = (
    Check(
        "hreflang_invalid",
        "error",
        "hreflang is malformed",
        "Give each code, such as en, en-GB or x-default, one whole http(s) URL.",
        _Invalid(),
        ("meta",),
        "hreflang",
        _unread,
        revised=True,
        why="Google ignores the annotation, and may show visitors the wrong language.",
    ),
    Check(
        "hreflang_broken",
        "error",
        "hreflang names a URL that cannot be indexed",
        "Name the translation's canonical URL, which must answer 200.",
        broken,
        ("meta", "indexable"),
        "hreflang",
        _unseen,
        revised=True,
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
        _unseen,
        rows="page among others",
        revised=True,
        why="Google ignores translations that do not name each other.",
    ),
    Check(
        "hreflang_wrong_lang",
        "warning",
        "Page declares another language than hreflang gives it",
        "Correct <html lang> or the hreflang code, or translate the page.",
        other_language,
        ("meta", "current", "indexable"),
        "hreflang",
        _unseen,
        rows="page among others",
        why="Visitors may be sent to a page in a language that they do not read.",
    ),
    Check(
        "hreflang_missing",
        "warning",
        "Translations have no hreflang",
        "List every translation on each of them, or in the sitemap.",
        unmarked,
        ("meta", "current", "indexable", "annotations"),
        rows="page among others",
        why="Google may show people the page in another language than their own.",
    ),
)
