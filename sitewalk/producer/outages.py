"""Telling a host that is down from a part of it that is broken, and waiting for it to come back.

After a few failures in a row the host's queue is held, and a URL that worked is asked for again.
If that answers, the failures are the pages' own. If not, the host is down and they cost nothing.
"""

from __future__ import annotations

import time
from itertools import count

from sitewalk.config.crawling import RetryOptions
from sitewalk.consumer.messages import Outcome
from sitewalk.frontier.domain_limit import DomainLimit
from sitewalk.frontier.frontier import Frontier
from sitewalk.frontier.pacing import Pacing
from sitewalk.frontier.retries import backoff, first_rate, is_passing
from sitewalk.logs import log
from sitewalk.producer.failures import Failures
from sitewalk.producer.host_notes import HostNotes
from sitewalk.producer.seeds import SeedSites
from sitewalk.tasks import KINDS, Task

FIRST_STREAK, LONGEST_STREAK = 3, 24
"""Failures in a row that bring a probe. The number doubles each time that the probe answers."""
MAX_PROBE_WAIT = 30.0
MAX_OUTAGES = 3
"""Outages that one URL sits out. It may be what brings the host down."""
_MAX_PROBES_WITHOUT_WAITS = 10
_MAX_STREAKS = 10_000
_NO_ANSWER = ("dns", "connect", "connection", "incomplete", "proxy", "timeout")

Finished = tuple[Task, Outcome]


class _Streak:
    """One host's failures since it last served a page."""

    def __init__(self, length: int = FIRST_STREAK) -> None:
        self.length = length
        self.charged: list[Task] = []
        """These have spent a retry, which they get back if the host is down."""
        self.undecided: list[Finished] = []
        self.held_at = 0.0
        self.failed_probes = 0

    @property
    def is_held(self) -> bool:
        return bool(self.undecided or self.failed_probes)


class Outages:
    """Holds back a failing host's outcomes until it is known whether the host is down."""

    def __init__(
        self,
        *,
        options: RetryOptions,
        frontier: Frontier,
        failures: Failures,
        seeds: SeedSites,
        notes: HostNotes,
        limit: DomainLimit | None,
    ) -> None:
        self._options = options
        self._frontier = frontier
        self._pacing = Pacing(frontier)
        self._failures = failures
        self._seeds = seeds
        self._notes = notes
        self._limit = limit
        self._streaks: dict[str, _Streak] = {}
        self._ids = count(-(2**62))  # apart from those of URLs and of robots.txt files

    def screen(self, task: Task, outcome: Outcome, now: float) -> list[Finished]:
        """The outcomes that can now be acted on. The rest are held, or queued again."""
        streak, has_failed = self._streaks.get(task.host), _has_failed(task, outcome)
        self.remember(task, outcome)
        own = [] if KINDS[task.kind].is_probe else [(task, outcome)]
        if task.host in self._frontier.given_up:
            self._streaks.pop(task.host, None)
            return own + (self._let_go(streak) if streak else [])
        if streak is None or not self._frontier.host(task.host).is_held:
            if has_failed:
                return self._count_failure(task, outcome, now)
            if streak and _is_served(task, outcome):
                del self._streaks[task.host]
        elif task is not self._frontier.host(task.host).trial:  # it was already on its way
            if has_failed:
                self._hold_back(streak, own)
                return []
        elif has_failed:
            self._hold_back(streak, own)
            return self._is_down(task.host, streak, _cause(outcome), now)
        elif _is_served(task, outcome):
            return self._is_up(task.host, streak, now) + own
        else:
            self._frontier.hold(task.host, self._probe(task.host), now, now)
        return own

    def remember(self, task: Task, outcome: Outcome) -> None:
        """Only a host whose pages are crawled is waited for, not one whose links are checked."""
        if not (outcome.record.ok or outcome.record.status == 304):
            return
        if KINDS[task.kind].is_page and (task.extras is None or task.extras.method == "GET"):
            is_first = self._pacing.remember_working(task)
            if is_first and self._seeds.has_host(task.host):
                self._notes.learn(task.host, working_url=task.url)

    def _hold_back(self, streak: _Streak, finished: list[Finished]) -> None:
        """They may yet count as pages, so each keeps its place in its domain."""
        streak.undecided += finished
        if self._limit:
            for task, _ in finished:
                self._limit.started(task)

    def _let_go(self, streak: _Streak) -> list[Finished]:
        finished, streak.undecided = streak.undecided, []
        if self._limit:
            for task, _ in finished:
                self._limit.released(task)
        return finished

    def _probe(self, host: str) -> Task | None:
        url = self._frontier.host(host).working_url or self._notes.of(host).working_url
        return Task(next(self._ids), b"", url, host, "probe") if url else None

    def _count_failure(self, task: Task, outcome: Outcome, now: float) -> list[Finished]:
        probe = self._probe(task.host)
        if probe is None:
            return [(task, outcome)]
        if len(self._streaks) >= _MAX_STREAKS:
            self._streaks = {host: each for host, each in self._streaks.items() if each.is_held}
        streak = self._streaks.setdefault(task.host, _Streak())
        # A resume asks for nothing else until it has robots.txt, so no streak can build up.
        is_last_word = KINDS[task.kind].is_permission and task.retries >= self._options.max_retries
        if len(streak.charged) + 1 < streak.length and not is_last_word:
            streak.charged.append(task)
            return [(task, outcome)]
        streak.held_at = now
        self._hold_back(streak, [(task, outcome)])
        self._frontier.hold(task.host, probe, now, now)
        return []

    def _is_up(self, host: str, streak: _Streak, now: float) -> list[Finished]:
        undecided = self._let_go(streak)  # first, or the host would go on waiting for them
        self._frontier.unhold(host, now)
        if not streak.failed_probes:
            self._streaks[host] = _Streak(min(2 * streak.length, LONGEST_STREAK))
            return undecided
        del self._streaks[host]
        # A rate limit that answers 503 looks like an outage, and a server that is back is cold.
        self._pacing.slow_down(host, first_rate(self._options), now)
        self._notes.stop_waiting_for(host)
        self._notes.learn(host, down_since=None, trouble=None)
        log.info("%s answers again, after %.0fs", host, now - streak.held_at)
        return undecided

    def _is_down(self, host: str, streak: _Streak, cause: str, now: float) -> list[Finished]:
        options, waited = self._options, now - streak.held_at
        streak.failed_probes += 1
        unexcused = self._excuse(streak, now)
        if waited >= options.max_wait:
            self._give_up(
                host, f"it has been down for {waited:,.0f}s ({cause}), past --max-wait", now
            )
        elif not options.base_delay and streak.failed_probes > _MAX_PROBES_WITHOUT_WAITS:
            self._give_up(host, f"it is down ({cause})", now)
        else:
            if streak.failed_probes == 1:
                message = "%s is down (%s): waiting up to %gs for it (--max-wait)"
                log.warning(message, host, cause, options.max_wait)
                self._notes.learn(host, down_since=time.time(), trouble=f"it is down ({cause})")
            wait = min(backoff(options, streak.failed_probes), MAX_PROBE_WAIT)
            due = now + min(wait, options.max_wait - waited)
            # The URL that worked may be the one that broke, so queued ones take turns with it.
            probe = self._probe(host) if streak.failed_probes % 2 else None
            self._frontier.hold(host, probe, due, now)
            due = self._frontier.host(host).due
            self._notes.wait_for(host, f"down: {cause}", due, is_open_ended=True)
        return unexcused

    def _excuse(self, streak: _Streak, now: float) -> list[Finished]:
        """Queue the failures again at no cost, but for those that have met too many outages."""
        if streak.failed_probes == 1:
            for task in {*streak.charged, *(task for task, _ in streak.undecided)}:
                task.outages += 1
        for task in streak.charged:
            if task.outages <= MAX_OUTAGES:
                task.retries = max(0, task.retries - 1)
        undecided, streak.charged = self._let_go(streak), []
        for task, _ in undecided:
            if task.outages <= MAX_OUTAGES:
                self._frontier.again(task, now, now)
        return [each for each in undecided if each[0].outages > MAX_OUTAGES]

    def _give_up(self, host: str, why: str, now: float) -> None:
        del self._streaks[host]
        self._failures.give_up(host, why, now)


def _has_failed(task: Task, outcome: Outcome) -> bool:
    record = outcome.record
    if outcome.handled:
        return False
    if record.error:
        return record.error.kind in _NO_ANSWER and outcome.wait is None
    is_head = KINDS[task.kind].head_first and not task.head_failed
    return is_passing(record.status or 0) and not is_head


def _is_served(task: Task, outcome: Outcome) -> bool:
    """Images and robots.txt are often served by something that stays up when the site is down."""
    kind = KINDS[task.kind]
    return kind.is_probe or (kind.is_page and outcome.record.status is not None)


def _cause(outcome: Outcome) -> str:
    record = outcome.record
    return record.error.message if record.error else f"HTTP {record.status}"
