"""`--max-pages-per-domain`: which pages may start, and which links are worth storing."""

from __future__ import annotations

import math
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sitewalk.frontier.screens import Turn
from sitewalk.standards.domains import site_of
from sitewalk.standards.urls import hostname_of
from sitewalk.tasks import KINDS, Found, Record, Skip, Task

MIN_SPARE = 20
"""Links that wait beyond those needed, since some will redirect to a page that is done."""
MAX_SET_ASIDE = 200_000
MAX_SET_ASIDE_FOR_ONE = 2000


class Offer(NamedTuple):
    """A URL, and where it was found."""

    found: Found
    depth: int
    parent: Task | None


class _Domain:
    """One domain's share of the crawl."""

    __slots__ = ("done", "flying", "has_lost_links", "set_aside", "waiting")

    def __init__(self) -> None:
        self.done = 0
        self.flying = 0
        self.waiting: list[float] = []
        """The priorities of its queued pages, in order."""
        self.set_aside: dict[bytes, Offer] = {}
        """Links that are in memory only, in case too many of the queued ones are not pages."""
        self.has_lost_links = False


class DomainLimit:
    """The screen that lets each registered domain have so many pages, redirects not counted."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._skip = Skip("domain_limit", f"{most:,} from its domain")
        self._domains: defaultdict[str, _Domain] = defaultdict(_Domain)
        self._set_aside = 0
        self._to_review: dict[_Domain, None] = {}
        self.crowded: set[str] = set()
        """Domains with links that were not stored. The caller empties it."""

    def judge(self, task: Task) -> Skip | Turn | None:
        if not KINDS[task.kind].is_page:
            return None
        domain = self._of(task.url)
        if domain.done >= self._most:
            return self._skip
        return Turn.WAIT if domain.done + domain.flying >= self._most else None

    def started(self, task: Task) -> None:
        if KINDS[task.kind].is_page:
            self._of(task.url).flying += 1

    def released(self, task: Task) -> None:
        if KINDS[task.kind].is_page:
            self._of(task.url).flying -= 1

    def sets_aside(self, offer: Offer) -> bool:
        """Take a link off the caller's hands, if enough wait ahead of it to fill its domain."""
        name, fingerprint = _name_of(offer.found.url), offer.found.fingerprint
        domain = self._domains[name]
        if self._has_room(domain, offer.found.priority):
            return False
        self.crowded.add(name)
        has_space = (
            self._set_aside < MAX_SET_ASIDE and len(domain.set_aside) < MAX_SET_ASIDE_FOR_ONE
        )
        if fingerprint in domain.set_aside:
            return True
        if has_space and domain.done < self._most:
            domain.set_aside[fingerprint] = offer
            self._set_aside += 1
        else:
            domain.has_lost_links = True
        return True

    def lose_links_of(self, names: Iterable[str]) -> None:
        for name in names:
            self._domains[name].has_lost_links = True

    def short(self) -> list[str]:
        """The domains that are not full, and had links that were not kept."""
        domains = self._domains.items()
        return [name for name, each in domains if each.has_lost_links and each.done < self._most]

    def needed(self) -> Iterator[Offer]:
        """The links that were set aside and now have room. Queue each before asking for more."""
        while self._to_review:
            domain, _ = self._to_review.popitem()
            links = domain.set_aside
            if domain.done >= self._most:
                self._set_aside -= len(links)
                links.clear()
            while links and self._has_room(domain, -math.inf):
                best = max(links.values(), key=lambda offer: offer.found.priority)
                self._set_aside -= 1
                yield links.pop(best.found.fingerprint)

    def queued(self, task: Task) -> None:
        if KINDS[task.kind].is_page:
            insort(self._of(task.url).waiting, task.priority)

    def unqueued(self, task: Task) -> None:
        if KINDS[task.kind].is_page:
            domain = self._of(task.url)
            at = bisect_left(domain.waiting, task.priority)
            if domain.waiting:
                del domain.waiting[min(at, len(domain.waiting) - 1)]
            self._to_review[domain] = None

    def count(self, record: Record, step: int) -> None:
        if KINDS[record.kind].is_page and record.redirect_to is None:
            self._of(record.url).done += step

    def _has_room(self, domain: _Domain, priority: float) -> bool:
        left = self._most - domain.done
        ahead = len(domain.waiting) - bisect_left(domain.waiting, priority)
        return left > 0 and ahead < left + max(left, MIN_SPARE)

    def _of(self, url: str) -> _Domain:
        return self._domains[_name_of(url)]


def _name_of(url: str) -> str:
    return site_of(hostname_of(url))
