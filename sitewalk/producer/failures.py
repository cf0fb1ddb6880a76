"""When a fetch goes badly: slow down, pause, rotate, retry, or give up."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping

from sitewalk.config.options import Options
from sitewalk.consumer.messages import Outcome
from sitewalk.frontier.frontier import Frontier
from sitewalk.frontier.pacing import Pacing
from sitewalk.frontier.retries import (
    MAX_HOST_THROTTLES,
    Cause,
    backoff,
    first_rate,
    is_passing,
    spend,
)
from sitewalk.logs import log
from sitewalk.producer.commits import Commits
from sitewalk.producer.counters import Counters
from sitewalk.producer.host_notes import HostNotes
from sitewalk.producer.seeds import SeedSites
from sitewalk.records import Failure, PageError
from sitewalk.sessions import Sessions
from sitewalk.store.notes import PAUSES
from sitewalk.tasks import KINDS, SEEDS, Task

UNREACHABLE = ("dns", "connect", "tls", "proxy", "private_address")
"""Errors that are about the host, whichever URL is asked for."""
MAX_UNREACHABLE = 10
"""URLs in a row that fail so, after which their host is given up rather than failed whole."""
_OVERLOAD_STATUSES = (502, 503, 504)
_OVERLOAD_ERRORS = ("timeout", "connection")
_ANNOUNCED_PAUSE = 10.0
_ANNOUNCED_RETRY = 1.0
_MAX_SEEDS_ANNOUNCED = 5

Callback = Callable[[Failure], object]


class Failures:
    """Decides whether a task is retried, and whether its host is slowed, paused or given up."""

    def __init__(
        self,
        *,
        options: Options,
        commits: Commits,
        counters: Counters,
        frontier: Frontier,
        sessions: Sessions,
        seeds: SeedSites,
        notes: HostNotes,
    ) -> None:
        self._options = options.retry
        self._commits = commits
        self._counters = counters
        self._frontier = frontier
        self._pacing = Pacing(frontier)
        self._sessions = sessions
        self._seeds = seeds
        self._notes = notes
        self._first_rate = first_rate(options.retry)
        self._seeds_announced: set[str] = set()
        self._on_error, self._on_failed = options.scrape.on_error, options.scrape.on_failed
        self._blocked = options.identity.blocked_status if sessions.size > 1 else ()
        self._tracebacks_shown: set[str] = set()

    def restore_pauses(self, saved: Mapping[str, float], now: float) -> None:
        """And the rates that earlier runs learnt."""
        for host, rate in self._notes.rates().items():
            self._pacing.restore_rate(host, rate, now)
        for host, until in saved.items():
            wait = min(until - time.time(), self._options.max_wait)
            if wait > 0:
                log.info("%s is still paused for %.0fs", host, wait)
                self._frontier.pause(host, now + wait, now)
                self._notes.wait_for(host, "it asked for a pause", now + wait)
            else:
                self._commits.set(PAUSES[host], None)

    def adjust_pace(self, task: Task, outcome: Outcome, now: float) -> None:
        """Let the host's pace follow from how it answered."""
        record, throttled = outcome.record, _is_throttle(outcome)
        was_limited = self._pacing.rate_of(task.host) is not None
        if throttled or record.status == 503:
            self._turned_away(task, now, is_limit=throttled, was_limited=was_limited)
        elif record.status in _OVERLOAD_STATUSES or (
            record.error and record.error.kind in _OVERLOAD_ERRORS
        ):
            self._pacing.overloaded(task, now)
        elif record.status is not None and record.status < 500:
            self._pacing.succeeded(task, record.elapsed_ms / 1000, now)
            self._pacing.accepted(task, self._first_rate, now)
        if (rate := self._pacing.rate_of(task.host)) or was_limited:
            self._notes.learn(task.host, rate=rate and float(f"{rate:.2g}"))
        pauses = self._pacing.count_answer(
            task, now, answered=record.status is not None, throttled=throttled
        )
        if pauses > MAX_HOST_THROTTLES:
            self.give_up(task.host, f"it asked us to slow down {pauses} times in a row", now)
        elif outcome.wait is not None:
            self._pause(task.host, outcome.wait, "it asked for a pause", now)
        elif throttled and (pauses > 1 or not was_limited):  # the rate answers for a lone one
            self._pause(task.host, backoff(self._options, pauses), "its 429s need a pause", now)

    def retry(self, task: Task, outcome: Outcome, now: float) -> bool:
        """Queue the task again if a try may help. If not, the record says whether it failed."""
        record, task_kind = outcome.record, KINDS[task.kind]
        if task_kind.head_first and not task.head_failed and _needs_get(outcome):
            task.head_failed = True  # only a GET may call a link broken
            self._frontier.again(task, now, now)
            return True
        cause = self._cause(task, outcome)
        if cause is None:
            return False
        if record.error is None:
            kind = "blocked" if cause is Cause.BLOCKED else "http"
            record.error = PageError(kind, f"HTTP {record.status}")
        if cause is Cause.BLOCKED or (
            _is_throttle(outcome) and cause is Cause.THROTTLED and 429 in self._blocked
        ):
            self._sessions.retire(task.session)
        wait = spend(task, cause, self._options)
        if task.host in self._frontier.given_up:
            wait = 0.0  # it stays queued
        if wait is None or (task_kind.is_check and record.status == 429):
            return False
        self._counters.count_retry()
        log.debug("retrying %s in %.3gs: %s", task.url, wait, record.error.message)
        if wait >= _ANNOUNCED_RETRY and not self._seeds.is_reached:
            self._announce(task, record.error, wait, now)
        self._report(task, outcome, self._on_error)
        self._frontier.again(task, now + wait, now)
        return True

    def failed(self, task: Task, outcome: Outcome) -> None:
        """Tell the user of a task that failed for good."""
        self._report(task, outcome, self._on_failed)

    def count_unreachable(self, task: Task, error: PageError, now: float) -> None:
        counts = KINDS[task.kind].is_page and error.kind in ("dns", "connect", "proxy")
        if counts and self._pacing.count_unreachable(task.host) >= MAX_UNREACHABLE:
            self.give_up(task.host, error.message, now)

    def give_up(self, host: str, why: str, now: float) -> None:
        if host not in self._frontier.given_up:
            self._frontier.give_up(host, now)
            message = f"gave up on {host} for this run: {why}; its URLs stay queued"
            self._seeds.host_lost(host, message)
            self._notes.stop_waiting_for(host)
            self._notes.learn(host, given_up=True, trouble=why)
            log.warning("%s", message)

    def _turned_away(self, task: Task, now: float, *, is_limit: bool, was_limited: bool) -> None:
        """A 429 is a rate limit. A 503 is taken for one only if such URLs often answer later."""
        if not was_limited:
            self._pacing.overloaded(task, now)
        self._pacing.turned_away(task, now)
        if is_limit and not was_limited:
            self._pacing.slow_down(task.host, self._first_rate, now)

    def _announce(self, task: Task, error: PageError, wait: float, now: float) -> None:
        """Say why a seed fails as soon as it does, since nothing else is happening."""
        kind, announced = KINDS[task.kind], self._seeds_announced
        is_seed = self._seeds.has(task.parent or "") if kind.is_permission else task.via in SEEDS
        if not is_seed or kind.is_check:
            return
        self._notes.wait_for(task.host, error.message, now + wait)
        if task.host not in announced and len(announced) < _MAX_SEEDS_ANNOUNCED:
            announced.add(task.host)
            log.warning("%s: %s; trying again in %.3gs", task.url, error.message, wait)

    def _cause(self, task: Task, outcome: Outcome) -> Cause | None:
        status, error = outcome.record.status, outcome.record.error
        if outcome.steer == "retire":
            return Cause.BLOCKED
        if _is_throttle(outcome) and not outcome.handled:
            return Cause.THROTTLED
        if error or outcome.handled or status is None:
            return Cause.PASSING if error and outcome.retry else None
        if status in self._blocked and KINDS[task.kind].is_page:
            return Cause.BLOCKED
        if status == 503 and not task.attempts and self._pacing.rate_of(task.host):
            return Cause.THROTTLED
        return Cause.PASSING if is_passing(status) else None

    def _pause(self, host: str, wait: float, why: str, now: float) -> None:
        if wait > self._options.max_wait:
            self.give_up(host, f"{why} of {wait:,.0f}s, past --max-wait", now)
            return
        if now + wait > self._frontier.host(host).due:
            is_news = wait >= _ANNOUNCED_PAUSE and self._frontier.host(host).due <= now
            (log.info if is_news else log.debug)("pausing %s for %.3gs", host, wait)
            self._commits.set(PAUSES[host], time.time() + wait)
            self._notes.wait_for(host, why, now + wait)
            self._frontier.pause(host, now + wait, now)

    def _report(self, task: Task, outcome: Outcome, callback: Callback | None) -> None:
        error, extras = outcome.record.error, task.extras
        if outcome.traceback:
            # One bug in a handler fails on many pages. Its traceback is shown with the first.
            place = outcome.traceback.rpartition("\n")[0]
            if place not in self._tracebacks_shown and len(self._tracebacks_shown) < 100:
                self._tracebacks_shown.add(place)
                log.warning("error on %s\n%s", task.url, outcome.traceback)
        task.attempts += 1
        kind = KINDS[task.kind]
        if callback and error and not (kind.is_check or kind.is_permission):
            callback(
                Failure(
                    url=task.url,
                    kind=error.kind,
                    message=error.message,
                    status=outcome.record.status,
                    attempt=task.attempts,
                    label=extras.label if extras else None,
                    user_data=dict(extras.user_data) if extras else {},
                    traceback=outcome.traceback,
                )
            )


def _is_throttle(outcome: Outcome) -> bool:
    status = outcome.record.status
    return status == 429 or (status is None and outcome.wait is not None)


def _needs_get(outcome: Outcome) -> bool:
    record = outcome.record
    if record.status is None:
        return record.error is not None and record.error.kind not in UNREACHABLE
    return record.status >= 400 and record.status != 429
