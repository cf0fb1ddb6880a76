"""What the producer does with a sitemap."""

from __future__ import annotations

from msgspec.structs import replace

from sitewalk.config.crawling import ScopeOptions
from sitewalk.frontier.candidates import Candidates
from sitewalk.frontier.frontier import Frontier
from sitewalk.logs import log
from sitewalk.producer.admission import Admission
from sitewalk.producer.commits import Commits
from sitewalk.producer.counters import Counters
from sitewalk.safetext import counted
from sitewalk.standards.bases import is_guessed_sitemap, sitemap_beside
from sitewalk.standards.robots import ParsedRobots
from sitewalk.standards.sitemaps import Sitemap
from sitewalk.standards.urls import origin_of, resolve_url
from sitewalk.tasks import Extras, Found, Record, Task, to_json

MAX_SITEMAP_NESTING = 5


class Sitemaps:
    """Queues sitemaps, and records and queues what they list."""

    def __init__(
        self,
        *,
        options: ScopeOptions,
        commits: Commits,
        counters: Counters,
        frontier: Frontier,
        admission: Admission,
        candidates: Candidates,
        seeds: list[str],
        queue_listed: bool,
    ) -> None:
        self._options = options
        self._commits = commits
        self._counters = counters
        self._frontier = frontier
        self._admission = admission
        self._candidates = candidates
        self._queue_listed = queue_listed
        self._guesses = [sitemap_beside(url) for url in seeds]

    def find(self, origin: str, robots: ParsedRobots, now: float) -> None:
        """Queue the sitemaps of a seed's origin, if they are wanted."""
        if self._options.sitemaps:
            urls = [url for href in robots.sitemaps if (url := resolve_url(origin, href))]
            root = f"{origin}/sitemap.xml"
            beside = [url for url in self._guesses if origin_of(url) == origin and url != root]
            self._queue_sitemaps([*(urls or [root]), *beside], None, None, now)

    def is_guess(self, task: Task) -> bool:
        return is_guessed_sitemap(task.url, task.parent, self._guesses)

    def read(self, task: Task, record: Record, sitemap: Sitemap, now: float) -> None:
        record.kind, record.data = "sitemap", to_json({"format": sitemap.format})
        if sitemap.format is None:
            log.warning("no sitemap at %s (it holds something else)", task.url)
        elif not sitemap.entries:
            log.warning("the sitemap %s lists no URLs", task.url)
        if sitemap.truncated or record.truncated:
            record.truncated = True
            log.warning(
                "the sitemap %s is too large or cut off; read its first %d URLs",
                task.url,
                len(sitemap.entries),
            )
        if sitemap.is_index:
            self._follow_index(task, record, sitemap.urls, now)
            return
        founds = [self._candidates.url(url, "sitemap") for url in sitemap.urls]
        if self._options.max_depth is not None:
            self._bring_forward(founds, task, now)
        pairs = zip(founds, sitemap.entries, strict=True)
        self._commits.batch.listed += [(each.fingerprint, task.url, entry) for each, entry in pairs]
        if self._queue_listed:
            self._admission.offer(founds, task.depth, task, now)

    def _bring_forward(self, founds: list[Found], sitemap: Task, now: float) -> None:
        """Depth is the shortest path, and a link may have queued these for the next level."""
        for entry in self._commits.entries(list({found.fingerprint for found in founds})):
            task = entry.task
            if entry.state == "queued" and task.depth > self._frontier.level:
                task.depth, task.parent_id, task.parent = sitemap.depth, sitemap.id, sitemap.url
                self._commits.batch.change(task)
                self._frontier.add(task, now)

    def _follow_index(self, task: Task, record: Record, urls: list[str], now: float) -> None:
        nesting = (task.extras.nesting if task.extras else 0) + 1
        if nesting > MAX_SITEMAP_NESTING:
            record.truncated = True
            log.warning("the sitemap index %s is nested too deep to follow", task.url)
        else:
            self._queue_sitemaps(urls, Extras(nesting=nesting), task, now)

    def _queue_sitemaps(
        self, urls: list[str], extras: Extras | None, index: Task | None, now: float
    ) -> None:
        """What those in robots.txt list is one step from the seeds."""
        candidates, skips = self._candidates, self._counters.stats.by_skip_reason
        founds = [replace(candidates.url(url, "sitemap", "sitemap"), extras=extras) for url in urls]
        before = skips.get("scope", 0)
        self._admission.offer(founds, index.depth if index else 1, index, now)
        if outside := skips.get("scope", 0) - before:
            log.warning("not reading %s, out of scope (-v says where)", counted(outside, "sitemap"))
