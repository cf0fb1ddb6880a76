"""What the producer does with a robots.txt."""

from __future__ import annotations

from sitewalk.consumer.messages import Outcome
from sitewalk.frontier.frontier import Frontier
from sitewalk.frontier.retries import is_passing
from sitewalk.logs import log
from sitewalk.producer.failures import UNREACHABLE, Failures
from sitewalk.producer.seeds import SeedSites
from sitewalk.producer.sitemaps import Sitemaps
from sitewalk.records import PageError
from sitewalk.standards.robots import ParsedRobots
from sitewalk.standards.urls import UrlRules, host_of
from sitewalk.tasks import Record, Skip, Task

MAX_ROBOTS_REDIRECTS = 5
_ANNOUNCED_DELAY = 5.0


class RobotsFiles:
    """Turns each answer for a robots.txt into the rules, or the fate, of its origin."""

    def __init__(
        self,
        *,
        rules: UrlRules,
        frontier: Frontier,
        seeds: SeedSites,
        failures: Failures,
        sitemaps: Sitemaps,
    ) -> None:
        self._rules = rules
        self._frontier = frontier
        self._seeds = seeds
        self._failures = failures
        self._sitemaps = sitemaps

    def read(self, task: Task, outcome: Outcome, now: float) -> None:
        """The last word on a robots.txt: any retries are over."""
        origin, record = task.parent or "", outcome.record
        if outcome.location and task.hops < MAX_ROBOTS_REDIRECTS:
            url = self._rules.clean(outcome.location)
            self._frontier.ask_for_robots(origin, now, url, task.hops + 1)
        elif silence := _silence(record):
            self._unanswered(origin, silence, task.hops == 0, now)
        else:
            robots = outcome.robots or ParsedRobots()
            self._frontier.answered(origin, robots, now)
            self._seeds.answered(origin)
            delay = self._frontier.host(host_of(origin + "/")).crawl_delay
            if delay and delay >= _ANNOUNCED_DELAY:
                log.warning("%s asks for %gs between requests (Crawl-delay)", origin, delay)
            if self._seeds.has(origin):
                self._sitemaps.find(origin, robots, now)
            robots.sitemaps = []  # the rest is kept for a day

    def _unanswered(self, origin: str, error: PageError, first_hop: bool, now: float) -> None:
        host = host_of(origin + "/")
        if self._seeds.answered_before(origin):  # it is down for now: keep its queue for later
            self._failures.give_up(host, f"its robots.txt never answered ({error.message})", now)
            return
        # An unreachable host fails its URLs. One that only hides its rules has them skipped.
        dead = first_hop and error.kind in UNREACHABLE
        self._frontier.answered(
            origin, error if dead else Skip("robots_unreachable", error.message), now
        )
        why = error.message if dead else f"{origin}/robots.txt never answered ({error.message})"
        if self._seeds.has(origin):
            self._seeds.host_lost(host, why)
        elif not dead:
            log.warning("%s; its URLs are skipped", why)


def _silence(record: Record) -> PageError | None:
    """Any other status, such as a 404, means that there are no rules."""
    if record.error and record.error.kind != "bad_redirect":
        return record.error
    if record.status == 429 or is_passing(record.status or 0):
        return PageError("http", f"HTTP {record.status}")
    return None
