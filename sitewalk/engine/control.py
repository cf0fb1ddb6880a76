"""What passes between a running crawl and its caller. Any thread may stop or pause it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

EVENTS = ("progress", "load", "saved", "status")


class Control:
    def __init__(self) -> None:
        self.paused = False
        self.stop_reason: str | None = None
        self.problem: str | None = None
        self.listeners: dict[str, list[Callable[[Any], object]]] = {event: [] for event in EVENTS}

    def stop(self, reason: str, problem: str | None = None) -> None:
        """The first reason stands."""
        if self.stop_reason is None:
            self.stop_reason, self.problem = reason, problem

    def emit(self, event: str, value: object) -> None:
        for listener in self.listeners[event]:
            listener(value)
