"""How each host is doing: slowing, pausing or giving it up, and keeping that for a resume."""

from __future__ import annotations

import logging
import math
from typing import Any, NamedTuple

from msgspec.structs import replace

from sitewalk.answers import Answer, answer_to, classify, is_wall
from sitewalk.config.crawling import RetryOptions
from sitewalk.consumer.messages import Outcome
from sitewalk.frontier.frontier import Frontier
from sitewalk.frontier.pacing import Pacing, backoff, first_rate
from sitewalk.logs import log
from sitewalk.producer.commits import Commits
from sitewalk.producer.control import Clock
from sitewalk.producer.seeds import SeedSites
from sitewalk.records import PageError
from sitewalk.store.notes import HOSTS, PAUSES, HostFacts
from sitewalk.tasks import Record, Task

MAX_UNREACHABLE = 10
"""Pages in a row that cannot reach their host, after which it is given up, not failed whole."""
MAX_PAUSES = 20
"""Pauses in a row, with no other answer between, after which a host is given up."""
_SHORTEST_PAUSE_ANNOUNCED = 10.0
_MAX_WAITS = 1000
_NO_FACTS = HostFacts()


class _Wait(NamedTuple):
    """Why the crawl waits for a host, for the progress line."""

    why: str
    next_try: float
    shown_until: float


class Hosts:
    """Sets each host's pace from its answers, and keeps its facts in the store."""

    def __init__(
        self,
        options: RetryOptions,
        frontier: Frontier,
        commits: Commits,
        seeds: SeedSites,
        clock: Clock,
    ) -> None:
        self._options = options
        self._frontier = frontier
        self._commits = commits
        self._seeds = seeds
        self._clock = clock
        self.pacing = Pacing(frontier, first_rate(options))
        self._facts = commits.store.all(HOSTS)
        self._waits: dict[str, _Wait] = {}
        for host in list(self._facts):  # each run gives every host a new chance
            self.learn(host, down_since=None, given_up=False, trouble=None)

    def facts(self, host: str) -> HostFacts:
        return self._facts.get(host, _NO_FACTS)

    def learn(self, host: str, **news: Any) -> None:
        """Change some fields of the host's facts."""
        facts = replace(self.facts(host), **news)
        if facts == self.facts(host):
            return
        if facts == _NO_FACTS:
            del self._facts[host]
        else:
            self._facts[host] = facts
        self._commits.set(HOSTS[host], self._facts.get(host))

    def restore(self, now: float) -> None:
        """Bring back the rates and the pauses that earlier runs learnt."""
        for host, facts in self._facts.items():
            if facts.rate:
                self.pacing.restore_rate(host, facts.rate, now)
        for host, until in self._commits.store.all(PAUSES).items():
            wait = min(until - self._clock.unix_time(), self._options.max_wait)
            if wait <= 0:
                self._commits.set(PAUSES[host], None)
                continue
            log.info("%s is still paused for %.0fs", host, wait)
            self._frontier.pause(host, now + wait, now)
            self.wait_for(host, "it asked for a pause", now + wait)

    def adjust_pace(self, task: Task, outcome: Outcome, now: float) -> None:
        """Slow down, speed up or pause, by how the host answered."""
        was_limited = self.pacing.rate_of(task.host) is not None
        self._adjust_rate(task, outcome, was_limited, now)
        pauses = self.pacing.count_answer(
            task, now, answered=outcome.record.status is not None, throttled=outcome.is_throttle
        )
        if pauses > MAX_PAUSES:
            self.give_up(task.host, f"it asked us to slow down {pauses} times in a row", now)
        elif outcome.wait is not None:
            self._pause(task.host, outcome.wait, "it asked for a pause", now)
        elif outcome.is_throttle and (pauses > 1 or not was_limited):
            # A lone 429 from a host that already has a rate only lowers that rate.
            self._pause(task.host, backoff(self._options, pauses), "its 429s need a pause", now)

    def count_failure(self, task: Task, error: PageError, now: float) -> None:
        """Give a host up when too many of its pages in a row could not reach it."""
        if not task.is_page or answer_to(None, error.kind) is not Answer.UNREACHABLE:
            return
        if self.pacing.count_unreachable(task.host) >= MAX_UNREACHABLE:
            self.give_up(task.host, error.message, now)

    def give_up(self, host: str, why: str, now: float) -> None:
        if host in self._frontier.given_up:
            return
        self._frontier.give_up(host, now)
        message = f"gave up on {host} for this run: {why}; its URLs stay queued"
        self._seeds.host_lost(host, message)
        self.stop_waiting_for(host)
        self.learn(host, given_up=True, trouble=why)
        log.warning("%s", message)

    def wait_for(self, host: str, why: str, until: float, *, is_open_ended: bool = False) -> None:
        """Show a wait on the progress line. An open-ended one stays until `stop_waiting_for`."""
        if host in self._waits or len(self._waits) < _MAX_WAITS:
            self._waits[host] = _Wait(why, until, math.inf if is_open_ended else until)

    def stop_waiting_for(self, host: str) -> None:
        self._waits.pop(host, None)

    def describe_waits(self, now: float) -> str | None:
        """Return the oldest wait, in the words of the progress line."""
        self._waits = {host: wait for host, wait in self._waits.items() if wait.shown_until > now}
        if not self._waits:
            return None
        host, wait = next(iter(self._waits.items()))
        when = "trying now"
        if wait.next_try > now:
            when = f"next try in {math.ceil(wait.next_try - now)}s"
        text = f"waiting for {host} ({when}; {wait.why})"
        if len(self._waits) > 1:
            text += f", and for {len(self._waits) - 1:,} more"
        return text

    def _adjust_rate(self, task: Task, outcome: Outcome, was_limited: bool, now: float) -> None:
        """A 429 or a wall is a rate limit. A 503 is one only if such URLs often answer later."""
        pacing = self.pacing
        record = outcome.record
        is_limit = outcome.is_throttle or (is_wall(record) and not outcome.handled)
        if is_limit or record.status == 503:
            if not was_limited:
                pacing.overloaded(task, now)
            pacing.turned_away(task, now)
            self.learn(task.host, has_refused=True)
            if is_limit and not was_limited:
                pacing.slow_down(task.host, now)
        elif _shows_overload(record):
            pacing.overloaded(task, now)
        elif record.status is not None and record.status < 500:
            pacing.succeeded(task, record.elapsed_ms / 1000, now)
        elif record.status is not None:
            pacing.strained(task)

        if self.facts(task.host).has_refused:
            pacing.keep_concurrency_low(task)
        if rate := pacing.rate_of(task.host):
            self.learn(task.host, rate=float(f"{rate:.2g}"))
        elif was_limited:
            self.learn(task.host, rate=None)

    def _pause(self, host: str, wait: float, why: str, now: float) -> None:
        if wait > self._options.max_wait:
            self.give_up(host, f"{why} of {wait:,.0f}s, past --max-wait", now)
            return
        due = self._frontier.host(host).due
        if now + wait <= due:
            return
        is_news = wait >= _SHORTEST_PAUSE_ANNOUNCED and due <= now
        log.log(logging.INFO if is_news else logging.DEBUG, "pausing %s for %.3gs", host, wait)
        self._commits.set(PAUSES[host], self._clock.unix_time() + wait)
        self.wait_for(host, why, now + wait)
        self._frontier.pause(host, now + wait, now)


def _shows_overload(record: Record) -> bool:
    """A gateway's error or a silence may come of too many requests. A 500 is the page's own."""
    if record.status is None:
        return classify(record) is Answer.NO_REPLY
    return record.status in (502, 504)
