"""What to do after a fetch that did not go well."""

from __future__ import annotations

from enum import Enum, auto

from sitewalk.config.crawling import RetryOptions
from sitewalk.tasks import Task

MAX_BACKOFF = 60.0
MAX_THROTTLES = 5
"""429s in a row that one URL sits out. They spend no retry."""
MAX_HOST_THROTTLES = 20
"""Pauses in a row, with no other answer between, after which a host is given up."""
MAX_ROTATIONS = 10
"""Sessions that one URL may use up."""


class Cause(Enum):
    """Why a fetch is retried. Each cause has a budget of its own."""

    PASSING = auto()
    """A network error, a 408, a 5xx or a handler's error."""
    THROTTLED = auto()
    BLOCKED = auto()
    """The site has turned against the session."""


def is_passing(status: int) -> bool:
    return status == 408 or 500 <= status < 600


def backoff(options: RetryOptions, attempt: int) -> float:
    """The wait before retry number `attempt`, from 1."""
    return min(
        options.base_delay * 2.0 ** min(attempt - 1, 30), max(MAX_BACKOFF, options.base_delay)
    )


def first_rate(options: RetryOptions) -> float:
    """Requests a second to a host that has just refused one, or come back: 4 by default."""
    return 8 / max(options.base_delay, 0.08)


def spend(task: Task, cause: Cause, options: RetryOptions) -> float | None:
    """Charge the task's budget. The wait before its next try, or None for never."""
    if cause is Cause.THROTTLED:
        task.throttles += 1
        return 0.0 if task.throttles <= MAX_THROTTLES else None  # the host's pause is the wait
    task.throttles = 0
    if cause is Cause.BLOCKED:
        task.rotations += 1
        return 0.0 if task.rotations <= MAX_ROTATIONS else None
    task.retries += 1
    return backoff(options, task.retries) if task.retries <= options.max_retries else None
