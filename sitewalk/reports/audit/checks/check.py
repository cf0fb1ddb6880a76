"""What a check is, and the words that several checks share."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, Literal, get_args

from sitewalk.answers import Answer, answer_to, is_wall
from sitewalk.config.values import Type
from sitewalk.errors import UsageError
from sitewalk.reports.audit.checks.needs import NEEDS, SUBJECTS, lacking_latest, outdated
from sitewalk.reports.facts import Facts
from sitewalk.reports.findings import SEVERITIES, Affected, Severity
from sitewalk.reports.site import SiteModel
from sitewalk.safetext import and_more, counted

Rows = Literal[
    "page",
    "page or file",
    "page among others",
    "address",
    "answer",
    "target",
    "working target",
    "sitemap",
    "disallowed",
    "element",
]
"""An `address` is at fault until it redirects. A `target` is a URL that pages name.

A check passes over a `working target` that has stopped working.
"""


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
class ForSearch(OnPage):
    """A rule about how a page appears in search results, which a noindex page never does."""

    pages: Callable[[SiteModel], Iterable[Facts]] = attrgetter("search_pages")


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
    rows: Rows = "page"
    """What the URLs of its finding are, and so what must be seen to call one fixed."""
    why: str = ""
    """Why it matters. Like `title` and `fix`, it is for clients: it names no flag or check."""
    revised: bool = False
    """It runs on what an earlier version stored, but cannot pass or be compared on that."""

    def __post_init__(self) -> None:
        """Refuse a plug-in's mistake where the check is made."""
        choices: list[tuple[str, str, Collection[str]]] = [
            ("severity", self.severity, SEVERITIES),
            ("rows", self.rows, get_args(Rows)),
            *(("need", need, NEEDS) for need in self.needs),
        ]
        if self.subject:
            choices.append(("subject", self.subject, SUBJECTS))
        for what, given, known in choices:
            if given not in known:
                raise UsageError(f"{self.name}: the {what} {given!r} is none of {', '.join(known)}")

    def obstacle(self, site: SiteModel) -> str | None:
        """Return why this crawl cannot answer the check, if it cannot."""
        if not (self.needs or isinstance(self.find, OnPage)):
            return None
        for need in ("html", *self.needs):
            if reason := site.kept(NEEDS[need]):
                return reason
        return None

    def gap_in(self, site: SiteModel) -> str | None:
        """Return what the check could not look at, in a crawl that can answer it."""
        if self.gap and (gap := self.gap(site)):
            return gap
        return self.outdated_in(site)

    def outdated_in(self, site: SiteModel) -> str | None:
        """Return which pages an earlier version read, if it noted less than the check reads."""
        if self.revised or "latest" in self.needs:
            return site.kept(lacking_latest)
        return outdated(site) if "current" in self.needs else None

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
        self._holders: dict[str, list[str]] = defaultdict(list)
        self._what: dict[str, tuple[str, str]] = {}

    def add(self, url: str, page: Facts, what: str = "") -> None:
        """A page's URLs must come together. `what` is kept of the first page in URL order."""
        holders = self._holders[url]
        if holders and holders[-1] == page.url:
            return
        holders.append(page.url)
        if what and (url not in self._what or page.url < self._what[url][0]):
            self._what[url] = page.url, what

    def __iter__(self) -> Iterator[Affected]:
        """Those on the most pages come first."""
        for url in sorted(self._holders, key=lambda url: (-len(self._holders[url]), url)):
            _, what = self._what.get(url, ("", ""))
            yield held_by(url, self._holders[url], what)


def held_by(url: str, holders: Iterable[str], what: str = "") -> Affected:
    """Return the row for a URL that some pages hold."""
    pages = tuple(sorted(holders))
    where = f"on {and_others(pages[0], len(pages))}"
    return Affected(url, f"{what}, {where}" if what else where, pages)


def and_others(first: str, count: int) -> str:
    return f"{first} and {counted(count - 1, 'other page')}" if count > 1 else first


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
    """Whether its answer is neither content nor a redirect to somewhere. A wall is no answer."""
    return answer_to(page.status) is not Answer.CONTENT and not (page.redirect_to or is_wall(page))


def is_lost(site: SiteModel, checked: Facts) -> bool:
    """Whether a checked URL is dead for visitors. Another site may only turn a crawler away."""
    answer = answer_to(checked.status)
    if site.is_internal(checked.url):
        return is_dead(checked) and answer is not Answer.THROTTLED
    return answer is Answer.GONE and is_dead(checked)
