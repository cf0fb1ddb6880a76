"""What each answer teaches the frontier about its host."""

from __future__ import annotations

from sitewalk.config.crawling import RetryOptions
from sitewalk.frontier.frontier import Frontier
from sitewalk.frontier.rate import HostRate
from sitewalk.tasks import Task

MAX_BACKOFF = 60.0


def backoff(options: RetryOptions, attempt: int) -> float:
    """Return the wait before retry number `attempt`, from 1."""
    doubled = options.base_delay * 2.0 ** min(attempt - 1, 30)
    return min(doubled, max(MAX_BACKOFF, options.base_delay))


def first_rate(options: RetryOptions) -> float:
    """Return the requests a second for a host that has just refused one: 4 by default."""
    return 8 / max(options.base_delay, 0.08)


class Pacing:
    """Changes how fast a host is asked, and counts how it answers."""

    def __init__(self, frontier: Frontier, first_rate: float) -> None:
        self._frontier = frontier
        self._first_rate = first_rate

    def succeeded(self, task: Task, latency: float, now: float) -> None:
        """The host answered, and did not refuse the request."""
        host = self._frontier.host(task.host)
        host.concurrency.succeeded(latency, task.sent_at, now)
        if host.rate is None:
            return
        old_gap = host.rate.gap
        host.rate.accepted(task.id, task.sent_at, self._first_rate, now)
        if host.rate.gap > old_gap:  # the next request was timed by the old rate
            self._frontier.pause(task.host, now + host.rate.gap, now)

    def overloaded(self, task: Task, now: float) -> None:
        self._frontier.host(task.host).concurrency.overloaded(task.sent_at, now)

    def strained(self, task: Task) -> None:
        self._frontier.host(task.host).concurrency.strained()

    def keep_concurrency_low(self, task: Task) -> None:
        self._frontier.host(task.host).concurrency.refused()

    def turned_away(self, task: Task, now: float) -> None:
        """The host refused the request, perhaps for coming too soon."""
        host = self._frontier.host(task.host)
        host.rate = host.rate or HostRate()
        host.rate.refused(task.id, task.sent_at)
        gap = host.rate.gap
        if host.due > task.sent_at + gap:  # others have gone since: leave room for its retry
            host.due += gap
        self._frontier.pause(task.host, now + gap, now)

    def rate_of(self, name: str) -> float | None:
        """Return the requests a second that the host is kept to."""
        rate = self._frontier.host(name).rate
        return rate.per_second if rate else None

    def slow_down(self, name: str, now: float) -> None:
        """Search for the host's rate, from a slow one upwards."""
        host = self._frontier.host(name)
        host.rate = host.rate or HostRate()
        host.rate.search(self._first_rate, now)
        self._frontier.pause(name, now + host.rate.gap, now)

    def restore_rate(self, name: str, per_second: float, now: float) -> None:
        host = self._frontier.host(name)
        host.rate = HostRate(per_second)
        self._frontier.pause(name, now, now)

    def remember_working(self, task: Task) -> bool:
        """Note a page that worked, and return whether it is the first of its host."""
        host = self._frontier.host(task.host)
        before = host.working_url
        host.working_url = task.url
        return before is None

    def count_answer(self, task: Task, now: float, *, answered: bool, throttled: bool) -> int:
        """Return how many times in a row the host has now asked for a pause."""
        host = self._frontier.host(task.host)
        if answered:
            host.unreachable = 0
        if answered and not throttled:
            host.pauses = 0
        if throttled and task.sent_at >= host.paused_at:  # once for all that were on their way
            host.pauses += 1
            host.paused_at = now
        return host.pauses

    def count_unreachable(self, name: str) -> int:
        """Return how many of the host's pages in a row could not reach it."""
        host = self._frontier.host(name)
        host.unreachable += 1
        return host.unreachable
