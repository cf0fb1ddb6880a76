"""Each host's state, and the schedule of whose turn it is."""

from __future__ import annotations

import math
from collections import deque
from heapq import heapify, heappop, heappush
from itertools import count
from typing import NamedTuple

from sitewalk.frontier.concurrency import HostConcurrency
from sitewalk.frontier.rate import HostRate
from sitewalk.records import PageError
from sitewalk.standards.robots import ParsedRobots
from sitewalk.tasks import Skip, Task

Timed = list[tuple[float, int, Task]]
"""A heap of (due time, id, task)."""


class Permission(NamedTuple):
    """What came of asking an origin for its robots.txt."""

    answer: ParsedRobots | Skip | PageError
    """Its rules, or the fate of all its URLs when there are none to be had."""
    expires: float


class Host:
    """One host: the head of its queue, what its robots.txt says, and when it is next due."""

    __slots__ = (
        "active",
        "asking",
        "concurrency",
        "crawl_delay",
        "due",
        "fresh",
        "given_up",
        "in_flight",
        "is_held",
        "name",
        "own_requests",
        "paused_at",
        "pauses",
        "permissions",
        "priority",
        "rate",
        "spilled",
        "started",
        "streak",
        "ticket",
        "trial",
        "unreachable",
        "unread",
        "urgent",
        "working_url",
    )

    def __init__(self, name: str, concurrency: HostConcurrency) -> None:
        self.name = name
        self.concurrency = concurrency
        self.fresh: deque[Task] = deque()
        self.priority = 0.0
        """That of its next task. Of the hosts that are due, the highest goes first."""
        self.spilled = False
        """The store holds queued URLs that are not in `fresh`."""
        self.started: Timed = []
        """Retries and redirect hops."""
        self.own_requests: Timed = []
        """Requests that features make for themselves, which no feature can skip or put off."""
        self.urgent: Timed = []
        """Probes and fetches of a robots.txt, which wait for no permission."""
        self.active: set[int] = set()
        """Ids that the store calls queued, but that have left `fresh`."""
        self.permissions: dict[str, Permission] = {}
        self.asking: set[str] = set()
        self.crawl_delay: float | None = None
        self.in_flight = 0
        self.unread: set[int] = set()
        """Ids that are answered and no longer in flight, and whose outcomes are yet to come."""
        self.due = -math.inf
        self.pauses = 0
        self.paused_at = -math.inf
        self.unreachable = 0
        self.given_up = False
        self.rate: HostRate | None = None
        self.working_url: str | None = None
        """The latest page that answered well."""
        self.is_held = False
        """It may be down, so it gets one request at a time."""
        self.trial: Task | None = None
        """The latest request that it got while it was held."""
        self.streak = 0
        """Requests made in its present turn. Unless this is 0, it goes before waiting hosts."""
        self.ticket = 0
        """Names its one valid entry in the schedule; 0 when it has none."""

    @property
    def is_empty(self) -> bool:
        return not (
            self.fresh
            or self.spilled
            or self.started
            or self.own_requests
            or self.urgent
            or self.in_flight
            or self.unread
            or self.asking
        )


class Schedule:
    """A host has at most one valid entry. Entries that it has outlived are dropped when met."""

    def __init__(self) -> None:
        self._ready: list[tuple[tuple[float, int], int, Host]] = []
        self._sleeping: list[tuple[tuple[float, int], int, Host]] = []
        self._tickets = count(1)
        self._size = 0

    def __len__(self) -> int:
        return self._size

    def put(self, host: Host, due: float, now: float) -> None:
        self.remove(host)
        host.ticket = next(self._tickets)
        self._size += 1
        if due <= now:
            heap = self._ready
            order = _urgency(host)
        else:
            heap = self._sleeping
            order = (due, 0)
        heappush(heap, (order, host.ticket, host))
        if len(heap) > 2 * self._size + 64:
            heap[:] = [entry for entry in heap if entry[1] == entry[2].ticket]
            heapify(heap)

    def remove(self, host: Host) -> None:
        if host.ticket:
            host.ticket = 0
            self._size -= 1

    def pop(self, now: float) -> Host | None:
        while self._sleeping and self._sleeping[0][0][0] <= now:
            _, ticket, host = heappop(self._sleeping)
            if ticket == host.ticket:
                heappush(self._ready, (_urgency(host), ticket, host))
        while self._ready:
            _, ticket, host = heappop(self._ready)
            if ticket == host.ticket:
                self.remove(host)
                return host
        return None

    def next_due(self, now: float) -> float | None:
        for heap in (self._ready, self._sleeping):
            while heap and heap[0][1] != heap[0][2].ticket:
                heappop(heap)
        if self._ready:
            return now
        return self._sleeping[0][0][0] if self._sleeping else None


def _urgency(host: Host) -> tuple[float, int]:
    """Among equals, work that has begun goes first, and then the least busy host."""
    has_begun = host.started or host.own_requests or host.streak
    if has_begun and not host.in_flight:
        return -host.priority, -1
    return -host.priority, host.in_flight
