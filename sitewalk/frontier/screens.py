"""Rules that depend on how the crawl has gone so far, and so are asked when a task's turn comes."""

from __future__ import annotations

from enum import Enum, auto
from typing import Protocol

from sitewalk.tasks import Skip, Task


class Turn(Enum):
    """A screen's answer for a task that may neither go now nor be skipped."""

    WAIT = auto()
    """Ask again when a fetch ends."""
    LATER = auto()
    """The screen has lowered its priority. Only for a task that has not been started."""


class Screen(Protocol):
    """Has the last word on the task at the front of a host's queue."""

    def judge(self, task: Task) -> Skip | Turn | None:
        """None lets it go. It may be asked many times about one task."""

    def started(self, task: Task) -> None:
        """Its fetch begins."""

    def released(self, task: Task) -> None:
        """Its fetch is over."""
