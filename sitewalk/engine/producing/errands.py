"""The fetches that are not pages: what the producer does with a robots.txt and with a sitemap."""

from __future__ import annotations

from msgspec.structs import replace

from sitewalk.config.crawling import ScopeOptions
from sitewalk.engine.messages import Outcome
from sitewalk.engine.producing.intake import Intake
from sitewalk.engine.producing.ledger import Ledger
from sitewalk.engine.producing.seeding import SeedSites
from sitewalk.engine.producing.troubles import UNREACHABLE, Troubles
from sitewalk.frontier.frontier import Frontier
from sitewalk.frontier.retries import is_passing
from sitewalk.logs import log
from sitewalk.records import PageError
from sitewalk.safetext import counted
from sitewalk.standards.robots import Robots
from sitewalk.standards.sitemaps import Sitemap
from sitewalk.standards.urls import host_of, resolve_url
from sitewalk.store.rows import chunks, marks
from sitewalk.tasks import Extras, Found, Record, Skip, Task, to_json

MAX_ROBOTS_REDIRECTS = 5
MAX_SITEMAP_NESTING = 5
_ANNOUNCED_DELAY = 5.0


class Errands:
    def __init__(
        self,
        options: ScopeOptions,
        agent: str,
        ledger: Ledger,
        frontier: Frontier,
        intake: Intake,
        seeds: SeedSites,
        troubles: Troubles,
        queue_listed: bool,
    ) -> None:
        self._options = options
        self._agent = agent
        self._ledger = ledger
        self._frontier = frontier
        self._intake = intake
        self._seeds = seeds
        self._troubles = troubles
        self._queue_listed = queue_listed

    def ask_for_sitemaps(self, now: float) -> None:
        """Read the seeds' robots.txt, which otherwise happens only when a URL of theirs is due."""
        for origin in self._seeds.sites.origins:
            errand = self._frontier.gate.errand(origin)
            self._frontier.host(errand.host).asking.add(origin)
            self._frontier.again(errand, now, now)

    def robots(self, task: Task, outcome: Outcome, now: float) -> None:
        """The last word on a robots.txt: any retries are over."""
        origin, record = task.parent or "", outcome.record
        if outcome.location and task.hops < MAX_ROBOTS_REDIRECTS:
            url = self._intake.finder.rules.clean(outcome.location)
            self._frontier.again(self._frontier.gate.errand(origin, url, task.hops + 1), now, now)
        elif silence := _silence(record):
            self._unanswered(origin, silence, task.hops == 0, now)
        else:
            robots = Robots(outcome.robots or b"", self._agent)
            self._frontier.answered(origin, robots, now)
            self._seeds.answered(origin)
            delay = self._frontier.host(host_of(origin + "/")).crawl_delay
            if delay and delay >= _ANNOUNCED_DELAY:
                log.warning("%s asks for %gs between requests (Crawl-delay)", origin, delay)
            self._find_sitemaps(origin, robots, now)

    def sitemap(self, task: Task, record: Record, sitemap: Sitemap, now: float) -> None:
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
        founds = [self._intake.finder.url(url, "sitemap") for url in sitemap.urls]
        if self._options.max_depth is not None:
            self._bring_forward(founds, task, now)
        pairs = zip(founds, sitemap.entries, strict=True)
        self._ledger.batch.listed += [(each.fingerprint, task.url, entry) for each, entry in pairs]
        if self._queue_listed:
            self._intake.offer(founds, task.depth, task, now)

    def _bring_forward(self, founds: list[Found], sitemap: Task, now: float) -> None:
        """Depth is the shortest path, and a link may have queued these for the next level."""
        self._ledger.commit()
        for chunk in chunks(list({found.fingerprint for found in founds})):
            where = f"u.fingerprint IN ({marks(len(chunk))})"
            for entry in self._ledger.writer.store.select_entries(where, chunk):
                task = entry.task
                if entry.state == "queued" and task.depth > self._frontier.level:
                    task.depth, task.parent_id, task.parent = sitemap.depth, sitemap.id, sitemap.url
                    self._ledger.batch.change(task)
                    self._frontier.add(task, now)

    def _follow_index(self, task: Task, record: Record, urls: list[str], now: float) -> None:
        above = task.extras.user_data if task.kind == "sitemap" and task.extras else {}
        nesting = above.get("nesting", 0) + 1
        if nesting > MAX_SITEMAP_NESTING:
            record.truncated = True
            log.warning("the sitemap index %s is nested too deep to follow", task.url)
        else:
            self._queue_sitemaps(urls, Extras(user_data={"nesting": nesting}), task, now)

    def _queue_sitemaps(
        self, urls: list[str], extras: Extras | None, index: Task | None, now: float
    ) -> None:
        """What those in robots.txt list is one step from the seeds."""
        finder, skips = self._intake.finder, self._ledger.stats.by_skip_reason
        founds = [replace(finder.url(url, "sitemap", "sitemap"), extras=extras) for url in urls]
        before = skips.get("scope", 0)
        self._intake.offer(founds, index.depth if index else 1, index, now)
        if outside := skips.get("scope", 0) - before:
            log.warning("not reading %s, out of scope (-v says where)", counted(outside, "sitemap"))

    def _unanswered(self, origin: str, error: PageError, first_hop: bool, now: float) -> None:
        host = host_of(origin + "/")
        if self._seeds.answered_before(origin):  # it is down for now: keep its queue for later
            self._troubles.give_up(host, f"its robots.txt never answered ({error.message})", now)
            return
        # An unreachable host fails its URLs. One that only hides its rules has them skipped.
        dead = first_hop and error.kind in UNREACHABLE
        self._frontier.answered(
            origin, error if dead else Skip("robots_unreachable", error.message), now
        )
        why = error.message if dead else f"{origin}/robots.txt never answered ({error.message})"
        if origin in self._seeds.sites.origins:
            self._seeds.host_lost(host, why)
        elif not dead:
            log.warning("%s; its URLs are skipped", why)

    def _find_sitemaps(self, origin: str, robots: Robots, now: float) -> None:
        if self._options.sitemaps and origin in self._seeds.sites.origins:
            urls = [url for href in robots.sitemaps if (url := resolve_url(origin, href))]
            self._queue_sitemaps(urls or [f"{origin}/sitemap.xml"], None, None, now)


def _silence(record: Record) -> PageError | None:
    """Any other status, such as a 404, means that there are no rules."""
    if record.error and record.error.kind != "bad_redirect":
        return record.error
    if record.status == 429 or is_passing(record.status or 0):
        return PageError("http", f"HTTP {record.status}")
    return None
