"""Telling a host that is down from a part of it that is broken, and waiting for it to come back.

After a few failures in a row the host's queue is held, and a URL that worked is asked for again.
If that answers, the failures are the pages' own. If not, the host is down and they cost nothing.

    State      The host serves a page          The host fails
    FAILING    it is no longer watched         after a streak: SUSPECT, and a probe is sent
    SUSPECT    FAILING, with a longer streak   DOWN, and the held failures are queued again
    DOWN       it is no longer watched         DOWN, until --max-wait gives it up
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from enum import Enum, auto

from sitewalk.answers import Answer, answer_to, classify
from sitewalk.consumer.messages import Outcome
from sitewalk.frontier.pacing import backoff
from sitewalk.logs import log
from sitewalk.producer.core import Core, Feature
from sitewalk.producer.hooks import Hold, Retry, Verdict
from sitewalk.records import PageError
from sitewalk.tasks import Record, Skip, Task

FIRST_STREAK = 3
"""Failures in a row that bring a probe. The number doubles each time that the probe answers."""
LONGEST_STREAK = 24
MAX_PROBE_WAIT = 30.0
MAX_OUTAGES = 3
"""Outages that one URL sits out. It may be what brings the host down."""
_MAX_PROBES_WITHOUT_WAITS = 10
_MAX_WATCHED_HOSTS = 10_000


class Health(Enum):
    """The state of a host that has failed since it last served a page."""

    FAILING = auto()
    SUSPECT = auto()
    DOWN = auto()


@dataclass
class _Watch:
    """One host's failures since it last served a page."""

    streak_for_probe: int = FIRST_STREAK
    health: Health = Health.FAILING
    charged: list[Task] = field(default_factory=list)
    """These have spent a retry, which they get back if the host is down."""
    held: list[tuple[Task, Outcome]] = field(default_factory=list)
    held_since: float = 0.0
    failed_trials: int = 0


class Outages(Feature):
    """Holds back a failing host's outcomes until it is known whether the host is down."""

    def __init__(self, core: Core) -> None:
        super().__init__(core)
        self._options = core.options.retry
        self._watches: dict[str, _Watch] = {}
        self._outages_met: Counter[int] = Counter()
        """By task id."""

    def decide(self, task: Task, outcome: Outcome) -> Verdict | None:
        self._remember_if_working(task, outcome.record)
        if task.kind == "probe" or not self.core.outcomes.retries.tells_of_host(task, outcome):
            return None
        if self._drop_if_given_up(task.host):
            return None
        watch = self._watches.get(task.host)
        if watch is None or watch.health is Health.FAILING:
            return self._count(task, outcome)

        is_trial = task is self.core.frontier.host(task.host).trial  # else it was on its way
        if _has_failed(task, outcome):
            watch.held.append((task, outcome))
            if is_trial:
                self._trial_failed(task.host, watch, outcome.record)
            return Hold()
        if is_trial and _has_served_a_page(task, outcome):
            self._trial_passed(task.host, watch)
        elif is_trial:
            self._hold_host(task.host, self.core.now, with_probe=True)
        return None

    def finished(self, task: Task, result: Record | Skip) -> None:
        self._outages_met.pop(task.id, None)

    def _hear_probe(self, probe: Task, outcome: Outcome | Skip | PageError) -> None:
        watch = self._watches.get(probe.host)
        if self._drop_if_given_up(probe.host) or watch is None or watch.health is Health.FAILING:
            return
        if isinstance(outcome, Outcome) and _has_failed(probe, outcome):
            self._trial_failed(probe.host, watch, outcome.record)
        else:
            self._trial_passed(probe.host, watch)

    def _count(self, task: Task, outcome: Outcome) -> Verdict | None:
        """Count an outcome of a host that is not held, and hold it after a streak of failures."""
        if not _has_failed(task, outcome):
            if _has_served_a_page(task, outcome):
                self._watches.pop(task.host, None)
            return None
        if self._working_url(task.host) is None:
            return None

        watch = self._watch(task.host)
        # A resume asks for nothing else until it has robots.txt, so no streak can build up.
        is_last_chance = task.kind == "robots" and task.retries >= self._options.max_retries
        if len(watch.charged) + 1 < watch.streak_for_probe and not is_last_chance:
            watch.charged.append(task)
            return None
        watch.health = Health.SUSPECT
        watch.held_since = self.core.now
        watch.held.append((task, outcome))
        self._hold_host(task.host, self.core.now, with_probe=True)
        return Hold()

    def _trial_passed(self, host: str, watch: _Watch) -> None:
        core = self.core
        core.frontier.unhold(host, core.now)
        if watch.health is Health.SUSPECT:
            self._watches[host] = _Watch(min(2 * watch.streak_for_probe, LONGEST_STREAK))
        else:
            del self._watches[host]
            # A rate limit that answers 503 looks like an outage, and a server that is back is cold.
            core.hosts.pacing.slow_down(host, core.now)
            core.hosts.stop_waiting_for(host)
            core.hosts.learn(host, down_since=None, trouble=None)
            log.info("%s answers again, after %.0fs", host, core.now - watch.held_since)
        for task, outcome in watch.held:
            core.give_back(self, task, outcome)

    def _trial_failed(self, host: str, watch: _Watch, record: Record) -> None:
        core = self.core
        cause = record.error.message if record.error else f"HTTP {record.status}"
        if watch.health is Health.SUSPECT:
            tasks = [*watch.charged, *(task for task, _ in watch.held)]
            self._outages_met.update({task.id for task in tasks})
        watch.health = Health.DOWN
        watch.failed_trials += 1

        if why := self._why_give_up(watch, cause):
            del self._watches[host]
            core.hosts.give_up(host, why, core.now)
        else:
            self._wait(host, watch, cause)
        self._excuse(watch)

    def _why_give_up(self, watch: _Watch, cause: str) -> str | None:
        waited = self.core.now - watch.held_since
        if waited >= self._options.max_wait:
            return f"it has been down for {waited:,.0f}s ({cause}), past --max-wait"
        if not self._options.base_delay and watch.failed_trials > _MAX_PROBES_WITHOUT_WAITS:
            return f"it is down ({cause})"
        return None

    def _wait(self, host: str, watch: _Watch, cause: str) -> None:
        """Set the time of the next trial of a host that is down."""
        core = self.core
        max_wait = self._options.max_wait
        if watch.failed_trials == 1:
            message = "%s is down (%s): waiting up to %gs for it (--max-wait)"
            log.warning(message, host, cause, max_wait)
            since = core.control.clock.unix_time()
            core.hosts.learn(host, down_since=since, trouble=f"it is down ({cause})")
        wait = min(backoff(self._options, watch.failed_trials), MAX_PROBE_WAIT)
        until = min(core.now + wait, watch.held_since + max_wait)
        # The URL that worked may be the one that broke, so queued ones take turns with it.
        self._hold_host(host, until, with_probe=watch.failed_trials % 2 == 1)
        next_try = core.frontier.host(host).due
        core.hosts.wait_for(host, f"down: {cause}", next_try, is_open_ended=True)

    def _excuse(self, watch: _Watch) -> None:
        """Queue the failures again at no cost, but for those that have met too many outages."""
        for task in watch.charged:
            if self._outages_met[task.id] <= MAX_OUTAGES:
                task.retries = max(0, task.retries - 1)
        watch.charged.clear()
        while watch.held:
            task, outcome = watch.held.pop(0)
            is_excused = self._outages_met[task.id] <= MAX_OUTAGES
            self.core.give_back(self, task, outcome, Retry() if is_excused else None)

    def _hold_host(self, host: str, until: float, *, with_probe: bool) -> None:
        core = self.core
        core.frontier.hold(host, until, core.now)
        if with_probe and (url := self._working_url(host)):
            core.request(core.own_task(url, "probe"), self._hear_probe)

    def _drop_if_given_up(self, host: str) -> bool:
        """Give back what is held for a host that is given up, and return whether it is."""
        if host not in self.core.frontier.given_up:
            return False
        if watch := self._watches.pop(host, None):
            for task, outcome in watch.held:
                self.core.give_back(self, task, outcome)
        return True

    def _watch(self, host: str) -> _Watch:
        if len(self._watches) >= _MAX_WATCHED_HOSTS:
            watches = self._watches.items()
            self._watches = {name: w for name, w in watches if w.health is not Health.FAILING}
        return self._watches.setdefault(host, _Watch())

    def _working_url(self, host: str) -> str | None:
        return self.core.frontier.host(host).working_url or self.core.hosts.facts(host).working_url

    def _remember_if_working(self, task: Task, record: Record) -> None:
        """Only a host whose pages are crawled is waited for, not one whose links are checked."""
        if not (record.ok or record.status == 304) or not task.is_page or task.method != "GET":
            return
        is_first = self.core.hosts.pacing.remember_working(task)
        if is_first and self.core.seeds.has_host(task.host):
            self.core.hosts.learn(task.host, working_url=task.url)


def _has_failed(task: Task, outcome: Outcome) -> bool:
    """Return whether the outcome is one that a host which is down would give."""
    record = outcome.record
    if outcome.handled:
        return False
    if record.error:
        is_silence = classify(record) in (Answer.UNREACHABLE, Answer.NO_REPLY)
        return is_silence and outcome.wait is None
    return answer_to(record.status) is Answer.TRANSIENT and not task.uses_head


def _has_served_a_page(task: Task, outcome: Outcome) -> bool:
    """Images and robots.txt are often served by something that stays up when the site is down."""
    return task.is_page and outcome.record.status is not None
