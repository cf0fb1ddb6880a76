"""What passes between a running crawl and its caller. Any thread may stop or pause it."""

from __future__ import annotations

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


class Control:
    """Carries a stop or a pause to the producer, and its events back to the caller."""

    def __init__(self) -> None:
        self.paused = False
        self.stop_reason: str | None = None
        self.problem: str | None = None
        self.listeners: dict[str, list[Callable[[Any], object]]] = {event: [] for event in EVENTS}

    def stop(self, reason: str, problem: str | None = None) -> None:
        """The first reason stands."""
        if self.stop_reason is None:
            self.stop_reason, self.problem = reason, problem

    def until_stopped(self, many: Iterable[T]) -> Iterator[T]:
        """For long work before the crawl begins. Short work is finished, so that it is saved."""
        for done, each in enumerate(many):
            if self.stop_reason and done and done % _STRETCH == 0:
                raise StoppedEarly
            yield each

    def emit(self, event: str, value: object) -> None:
        for listener in self.listeners[event]:
            listener(value)
