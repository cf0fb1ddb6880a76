"""One host: the head of its queue, what its robots.txt says, and when it is next due."""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple

from sitewalk.frontier.window import Window
from sitewalk.records import PageError
from sitewalk.standards.robots import Robots
from sitewalk.tasks import Skip, Task

Timed = list[tuple[float, int, Task]]
"""A heap of (due time, id, task)."""


class Permission(NamedTuple):
    """What came of asking an origin for its robots.txt."""

    answer: Robots | Skip | PageError
    """Its rules, or the fate of all its URLs when there are none to be had."""
    expires: float


class Host:
    __slots__ = (
        "active",
        "asking",
        "crawl_delay",
        "due",
        "errands",
        "fresh",
        "given_up",
        "in_flight",
        "name",
        "paused_at",
        "pauses",
        "permissions",
        "spilled",
        "started",
        "ticket",
        "unreachable",
        "window",
    )

    def __init__(self, name: str, window: Window) -> None:
        self.name = name
        self.window = window
        self.fresh: deque[Task] = deque()
        self.spilled = False
        """The store holds queued URLs that are not in `fresh`."""
        self.started: Timed = []
        """Retries and redirect hops."""
        self.errands: Timed = []
        """Fetches of a robots.txt, which wait for no permission."""
        self.active: set[int] = set()
        """Ids that the store calls queued, but that have left `fresh`."""
        self.permissions: dict[str, Permission] = {}
        self.asking: set[str] = set()
        self.crawl_delay: float | None = None
        self.in_flight = 0
        self.due = -math.inf
        self.pauses = 0
        self.paused_at = -math.inf
        self.unreachable = 0
        self.given_up = False
        self.ticket = 0
        """Names its one valid entry in the schedule; 0 when it has none."""

    @property
    def is_empty(self) -> bool:
        return not (
            self.fresh
            or self.spilled
            or self.started
            or self.errands
            or self.in_flight
            or self.asking
        )
