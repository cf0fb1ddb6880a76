"""What each answer teaches the frontier about its host."""

from __future__ import annotations

from sitewalk.frontier.frontier import Frontier
from sitewalk.frontier.host_rate import HostRate
from sitewalk.tasks import Task


class Pacing:
    """The frontier's methods that change how fast a host is asked, and count how it answers."""

    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier

    def succeeded(self, task: Task, latency: float, now: float) -> None:
        self._frontier.host(task.host).concurrency.succeeded(latency, task.sent_at, now)

    def overloaded(self, task: Task, now: float) -> None:
        self._frontier.host(task.host).concurrency.overloaded(task.sent_at, now)

    def accepted(self, task: Task, first_rate: float, now: float) -> None:
        """The host answered, and did not refuse the request."""
        if rate := self._frontier.host(task.host).rate:
            gap = rate.gap
            rate.accepted(task.id, task.sent_at, first_rate, now)
            if rate.gap > gap:  # the next request was timed by the old rate
                self._frontier.pause(task.host, now + rate.gap, now)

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
        """The requests a second that the host is kept to."""
        rate = self._frontier.host(name).rate
        return rate.per_second if rate else None

    def slow_down(self, name: str, first_rate: float, now: float) -> None:
        """Search for the host's rate, from this one upwards."""
        host = self._frontier.host(name)
        host.rate = host.rate or HostRate()
        host.rate.search(first_rate, now)
        self._frontier.pause(name, now + host.rate.gap, now)

    def restore_rate(self, name: str, per_second: float, now: float) -> None:
        host = self._frontier.host(name)
        host.rate = HostRate(per_second)
        self._frontier.pause(name, now, now)

    def remember_working(self, task: Task) -> bool:
        """Whether it is the first page of its host that worked."""
        host = self._frontier.host(task.host)
        before, host.working_url = host.working_url, task.url
        return before is None

    def count_answer(self, task: Task, now: float, *, answered: bool, throttled: bool) -> int:
        """How many times in a row the host has now asked for a pause."""
        host = self._frontier.host(task.host)
        if answered:
            host.unreachable = 0
            host.pauses = host.pauses if throttled else 0
        if throttled and task.sent_at >= host.paused_at:  # once for all that were on their way
            host.pauses, host.paused_at = host.pauses + 1, now
        return host.pauses

    def count_unreachable(self, name: str) -> int:
        """How many of the host's pages in a row could not reach it."""
        host = self._frontier.host(name)
        host.unreachable += 1
        return host.unreachable
