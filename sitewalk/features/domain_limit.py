"""`--max-pages-per-domain`: which pages may start, and which links are worth storing."""

from __future__ import annotations

import math
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterator

from sitewalk.consumer.messages import Job
from sitewalk.extract.links import followed_urls
from sitewalk.frontier.frontier import Turn
from sitewalk.gaps import Gap
from sitewalk.logs import log
from sitewalk.producer.core import Core, Feature
from sitewalk.safetext import counted
from sitewalk.standards.domains import site_of
from sitewalk.standards.urls import hostname_of
from sitewalk.store.notes import Topic
from sitewalk.store.query import Query
from sitewalk.tasks import KINDS, Offer, Record, Skip, Task

MIN_SPARE = 20
"""Links that wait beyond those needed, since some will redirect to a page that is done."""
MAX_DEFERRED = 200_000
MAX_DEFERRED_FOR_ONE = 2000
_BATCH = 20_000

CROWDED = Topic("crowded_domains", bool)
"""Domains with links that were not stored."""


class _Domain:
    """One domain's share of the crawl."""

    __slots__ = ("deferred", "done", "has_lost_links", "in_flight", "is_crowded", "waiting")

    def __init__(self) -> None:
        self.done = 0
        self.in_flight: set[int] = set()
        self.waiting: list[float] = []
        """The priorities of its queued pages, in order."""
        self.deferred: dict[bytes, Offer] = {}
        """Links that are in memory only, in case too many of the queued ones are not pages."""
        self.is_crowded = False
        self.has_lost_links = False


class DomainLimit(Feature):
    """Lets each registered domain have so many pages, redirects not counted."""

    def __init__(self, core: Core) -> None:
        super().__init__(core)
        self._limit = core.options.scope.max_pages_per_domain or math.inf
        self._domains: defaultdict[str, _Domain] = defaultdict(_Domain)
        self._deferred = 0
        self._to_review: dict[_Domain, None] = {}

    @classmethod
    def is_wanted(cls, core: Core) -> bool:
        """A resume that lifts the limit must still find the links that it kept out."""
        if core.options.scope.single_depth:
            return False
        return bool(core.options.scope.max_pages_per_domain or _earlier_limit(core))

    def start(self) -> None:
        """Count from the store itself, since the limit may be new to this run."""
        core = self.core
        if core.setup.resumed:
            core.commits.commit()  # what the resume has changed in the queue
        for record in core.store.records():
            if record.counts_as_page:
                self._domain_of(record.url).done += 1
        for entry in core.store.entries("queued"):
            self.queued(entry.task)

        earlier_limit = _earlier_limit(core)
        if earlier_limit is None:
            return
        if "links" in core.store.contents and not core.options.scrape.handler:
            self._offer_stored_links()
            return
        if self._limit > earlier_limit:
            log.warning(
                "the links past the earlier --max-pages-per-domain were not kept, so pages "
                "that only they lead to are missed; a new crawl would find them"
            )
        if self._limit < math.inf:
            for name in core.store.all(CROWDED):
                self._domains[name].has_lost_links = True

    def defer(self, offer: Offer) -> bool:
        """Keep a link out of the store, if enough wait ahead of it to fill its domain."""
        found = offer.found
        if found.via != "link" or not KINDS[found.kind].is_page:
            return False
        domain = self._domain_of(found.url)
        if self._has_room(domain, found.priority):
            return False
        if not domain.is_crowded:
            domain.is_crowded = True
            self.core.commits.set(CROWDED[site_of(hostname_of(found.url))], True)
        if found.fingerprint in domain.deferred:
            return True
        has_space = self._deferred < MAX_DEFERRED and len(domain.deferred) < MAX_DEFERRED_FOR_ONE
        if has_space and domain.done < self._limit:
            domain.deferred[found.fingerprint] = offer
            self._deferred += 1
        else:
            domain.has_lost_links = True
        return True

    def queued(self, task: Task) -> None:
        if task.is_page and self._limit < math.inf:
            insort(self._domain_of(task.url).waiting, task.priority)

    def before_fetch(self, task: Task) -> Skip | Turn | None:
        if not task.is_page:
            return None
        domain = self._domain_of(task.url)
        if domain.done >= self._limit:
            return Skip("domain_limit", f"{self._limit:,} from its domain")
        if domain.done + len(domain.in_flight) >= self._limit:
            return Turn.WAIT
        return None

    def prepare(self, task: Task, job: Job) -> None:
        if task.is_page:
            self._domain_of(task.url).in_flight.add(task.id)

    def try_ended(self, task: Task) -> None:
        if task.is_page:
            self._domain_of(task.url).in_flight.discard(task.id)

    def finished(self, task: Task, result: Record | Skip) -> None:
        if not task.is_page:
            return
        domain = self._domain_of(task.url)
        domain.in_flight.discard(task.id)
        if domain.waiting:  # its priority may have changed since it was queued
            position = bisect_left(domain.waiting, task.priority)
            del domain.waiting[min(position, len(domain.waiting) - 1)]
        if isinstance(result, Record) and result.counts_as_page:
            domain.done += 1
        self._to_review[domain] = None

    def after_round(self) -> None:
        """Queue the deferred links that now have room."""
        while self._to_review:
            domain, _ = self._to_review.popitem()
            deferred = domain.deferred
            if domain.done >= self._limit:
                self._deferred -= len(deferred)
                deferred.clear()
            while deferred and self._has_room(domain, -math.inf):
                best = max(deferred.values(), key=lambda offer: offer.found.priority)
                self._deferred -= 1
                self.core.admission.queue(deferred.pop(best.found.fingerprint))

    def gaps(self) -> Iterator[Gap]:
        """A crawl may run out of links after it has dropped some."""
        domains = self._domains.items()
        short = [name for name, each in domains if each.has_lost_links and each.done < self._limit]
        if not short or self.core.control.stop_reason != "done":
            return
        message = (
            f"{counted(len(short), 'domain')}, such as {short[0]}, ended below "
            "--max-pages-per-domain and may have more pages: not every link was kept; "
            "a new crawl with a higher limit keeps more"
        )
        yield Gap("short_domains", message, option="max_pages_per_domain")

    def _offer_stored_links(self) -> None:
        """The links that an earlier run did not store are still in its pages' records."""
        core = self.core
        records = core.store.records(Query("2xx"), ["links", "data"])
        for record in core.control.until_stopped(records):
            entry = core.store.entry_by_id(record.url_id)
            if entry is None:
                continue
            links = record.link_list()
            followed = None
            if core.options.scope.obey_nofollow:
                followed = followed_urls(links, record.says_nofollow())
            founds = core.candidates.links((link.url for link in links), followed)
            core.seen.recall(founds)
            new = [found for found in founds if not core.seen.is_known(found)]
            core.admission.offer(new, entry.task.depth + 1, entry.task, links)
            if len(core.commits.batch) >= _BATCH:
                core.commits.commit()

    def _has_room(self, domain: _Domain, priority: float) -> bool:
        left = self._limit - domain.done
        ahead = len(domain.waiting) - bisect_left(domain.waiting, priority)
        return left > 0 and ahead < left + max(left, MIN_SPARE)

    def _domain_of(self, url: str) -> _Domain:
        return self._domains[site_of(hostname_of(url))]


def _earlier_limit(core: Core) -> int | None:
    resumed = core.setup.resumed
    return resumed.scope.max_pages_per_domain if resumed else None
