"""What a check is, and the words that several checks share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, Literal

from sitewalk.config.values import Type
from sitewalk.reports.audit.checks.needs import NEEDS, SUBJECTS
from sitewalk.reports.audit.findings import Affected, Severity
from sitewalk.reports.facts import Facts
from sitewalk.reports.site import SiteModel
from sitewalk.safetext import and_more, counted

Rows = Literal[
    "page", "page or file", "page among others", "address", "answer", "target", "sitemap"
]
"""An `address` is at fault until it redirects. A `target` is a URL that pages name."""


@dataclass(frozen=True)
class OnPage:
    """A rule that reads one page alone. It gives None if all is well, and otherwise a detail."""

    rule: Callable[[Facts], str | None]
    pages: Callable[[SiteModel], Iterable[Facts]] = attrgetter("html_pages")

    def __call__(self, site: SiteModel) -> Iterable[Affected]:
        rule = self.rule
        for page in self.pages(site):
            if (detail := rule(page)) is not None:
                yield Affected(page.url, detail)


@dataclass(frozen=True)
class Threshold:
    """The number in a check that its user may set."""

    value: float
    type: Type
    make: Callable[[Any], Check]


@dataclass(frozen=True)
class Check:
    """A question about a site, and what to say of the URLs that fail it."""

    name: str
    severity: Severity
    title: str
    fix: str
    find: Callable[[SiteModel], Iterable[Affected]]
    needs: tuple[str, ...] = ()
    """Rows of NEEDS. It does not run without them."""
    subject: str | None = None
    """A row of SUBJECTS. A site that has none of these neither passes nor fails."""
    gap: Callable[[SiteModel], str | None] | None = None
    """What it could not look at. It still reports what it finds, but does not pass."""
    threshold: Threshold | None = None
    steady: bool = True
    """False if two crawls of an unchanged site may differ in it."""
    formerly: str | None = None
    """How it judges a page that an earlier version read, if not as it does today's."""
    rows: Rows = "page"
    """What the URLs of its finding are, and so what must be seen to call one fixed."""

    def obstacle(self, site: SiteModel) -> str | None:
        """Why this crawl cannot answer the check, if it cannot."""
        needs = ("html", *self.needs) if self.needs or isinstance(self.find, OnPage) else ()
        return next(filter(None, (site.kept(NEEDS[need]) for need in needs)), None)

    def is_idle(self, site: SiteModel) -> bool:
        return self.subject is not None and not site.kept(SUBJECTS[self.subject])

    def with_threshold(self, value: float | None) -> Check:
        if value is None or self.threshold is None:
            return self
        return replace(self.threshold.make(value), threshold=replace(self.threshold, value=value))


def adjustable(default: float, type: Type) -> Callable[[Callable[[Any], Check]], Check]:
    """Turns a function from a threshold to a check into that check, at its default."""
    return lambda make: replace(make(default), threshold=Threshold(default, type, make))


class Places:
    """URLs that pages refer to. One in a template is a single row, however many pages hold it."""

    def __init__(self) -> None:
        self._first: dict[str, tuple[Facts, str]] = {}
        self._last: dict[str, Facts] = {}
        self._counts: dict[str, int] = {}

    def add(self, url: str, page: Facts, what: str = "") -> None:
        """A page's URLs must come together."""
        if self._last.get(url) is not page:
            self._last[url] = page
            self._counts[url] = self._counts.get(url, 0) + 1
            if url not in self._first or page.url < self._first[url][0].url:
                self._first[url] = page, what

    def __iter__(self) -> Iterator[Affected]:
        """Those on the most pages come first."""
        for url in sorted(self._counts, key=lambda url: (-self._counts[url], url)):
            page, what = self._first[url]
            where = f"on {and_others(page, self._counts[url])}"
            yield Affected(url, f"{what}, {where}" if what else where)


def and_others(first: Facts, count: int) -> str:
    return f"{first.url} and {counted(count - 1, 'other page')}" if count > 1 else first.url


def listed(urls: Iterable[str], most: int = 10) -> str:
    distinct = list(dict.fromkeys(urls))
    shown = ", ".join(distinct[:most])
    return and_more(shown, len(distinct) - most)


def outcome(page: Facts) -> str:
    """What a URL answered, in a few words."""
    if page.status is None:
        return page.error.message if page.error else "no answer"
    return f"{page.status} to {page.redirect_to}" if page.redirect_to else f"HTTP {page.status}"


def is_dead(page: Facts) -> bool:
    return page.status is None or (page.status >= 300 and not page.redirect_to)
