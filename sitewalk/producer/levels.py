"""`--max-depth` finishes each level before the next, unless the user has asked for an order."""

from __future__ import annotations

import math

from sitewalk.frontier.frontier import Frontier
from sitewalk.producer.commits import Commits
from sitewalk.store.notes import Note
from sitewalk.store.writer import Writer
from sitewalk.tasks import Task

BEST_FIRST = Note("best_first", bool)
"""A URL had a priority, so levels are not finished in turn."""


class Levels:
    """Opens every level at once when the first task with a priority is queued."""

    def __init__(self, *, writer: Writer, commits: Commits, frontier: Frontier) -> None:
        self._writer, self._commits, self._frontier = writer, commits, frontier
        self.are_open = bool(writer.store.get(BEST_FIRST))
        self._uncommitted_hosts: set[str] = set()
        commits.after.append(self._uncommitted_hosts.clear)

    def queued(self, task: Task, now: float) -> None:
        if self.are_open:
            return
        self._uncommitted_hosts.add(task.host)
        if task.rank != task.id:
            self.open(now)

    def open(self, now: float) -> None:
        self.are_open = True
        self._commits.set(BEST_FIRST, True)
        if 0 <= self._frontier.level < math.inf:  # otherwise the queue is yet to be loaded
            self._frontier.level = math.inf
            for name in dict.fromkeys([*self._writer.queued_hosts(), *self._uncommitted_hosts]):
                self._frontier.reopen(name, now)
