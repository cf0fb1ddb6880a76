"""What passes between a running crawl and its caller. Any thread may stop or pause it."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from sitewalk.errors import UsageError

EVENTS = ("progress", "load", "saved", "status")
_STRETCH = 20_000

T = TypeVar("T")


class StoppedEarly(Exception):
    """A stop came while the queue was being prepared. The store is as a kill would leave it."""


class NothingToRead(UsageError):
    """The store of a crawl that stopped early was asked for."""


class Clock:
    """The producer's source of time. Tests of timing rules pass in their own."""

    def now(self) -> float:
        """Return seconds that never go back."""
        return time.monotonic()

    def unix_time(self) -> float:
        """Return the date, for what must hold across a resume."""
        return time.time()


class Control:
    """Carries a stop or a pause to the producer, and its events back to the caller."""

    def __init__(self, clock: Clock | None = None) -> None:
        self.clock = clock or Clock()
        self.paused = False
        self.stop_reason: str | None = None
        self.problem: str | None = None
        self.listeners: dict[str, list[Callable[[Any], object]]] = {event: [] for event in EVENTS}

    def stop(self, reason: str, problem: str | None = None) -> None:
        """Stop the crawl. The first reason stands."""
        if self.stop_reason is None:
            self.stop_reason = reason
            self.problem = problem

    def until_stopped(self, many: Iterable[T]) -> Iterator[T]:
        """Yield each, and raise StoppedEarly after a stop. Short work is finished, and so saved."""
        for done, each in enumerate(many):
            if self.stop_reason and done and done % _STRETCH == 0:
                raise StoppedEarly
            yield each

    def emit(self, event: str, value: object) -> None:
        for listener in self.listeners[event]:
            listener(value)
