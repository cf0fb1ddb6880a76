"""The producer. It owns the seen set and the task queue, and is the only writer of the store.

It never fetches, parses or waits for one consumer. A page, its links, its items and its "done" mark
are committed together, and only then passed on: fetching is at least once, storing exactly once.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from copy import deepcopy
from time import monotonic

from sitewalk.config.options import Options
from sitewalk.consumer.messages import Job
from sitewalk.frontier.frontier import Frontier
from sitewalk.pool.pool import Pool
from sitewalk.producer.autoscale import autoscale
from sitewalk.producer.commits import Commits
from sitewalk.producer.control import Control
from sitewalk.producer.counters import Counters
from sitewalk.producer.host_notes import HostNotes
from sitewalk.producer.jobs import Jobs
from sitewalk.producer.outcomes import Outcomes
from sitewalk.records import PageError
from sitewalk.store.writer import Writer
from sitewalk.tasks import Record, Task

_TICK = 0.1
"""The longest wait, so that a stop is noticed, and the usual time between commits."""
MAX_BATCH_BYTES = 16 * 1024**2


class Producer:
    """Hands out tasks, applies their outcomes and commits, until the queue is empty."""

    def __init__(
        self,
        *,
        options: Options,
        writer: Writer,
        commits: Commits,
        counters: Counters,
        frontier: Frontier,
        jobs: Jobs,
        pool: Pool,
        outcomes: Outcomes,
        control: Control,
        host_notes: HostNotes,
        batch_size: int,
    ) -> None:
        self._writer = writer
        self._commits = commits
        self._counters = counters
        self._frontier = frontier
        self._jobs = jobs
        self._pool = pool
        self._outcomes = outcomes
        self._control = control
        self._host_notes = host_notes
        self._batch_size = batch_size
        self._deadline = monotonic() + (options.pace.max_time or math.inf)
        self._in_flight: dict[int, Task] = {}
        self._reported_at = self._scaled_at = -math.inf

    @property
    def _by_level(self) -> bool:
        return self._frontier.level < math.inf

    def run(self) -> Iterator[list[Record]]:
        """Crawl until there is a reason to stop, yielding each batch of pages once it is safe."""
        while not self._is_over():
            self._hand_out()
            self._collect(self._time_to_wait())
            if self._commit_is_due():
                self._commit()
            if self._commits.committed:
                yield self._commits.take_committed()
            self._report()
        self._commit()
        yield self._commits.take_committed()

    def _is_over(self) -> bool:
        frontier, control = self._frontier, self._control
        if frontier.is_idle and not control.stop_reason and not self._next_level():
            more = self._counters.stats.queued > 0
            control.stop(
                "done" if not more else "max_pages" if frontier.pages_left <= 0 else "host_given_up"
            )
        elif monotonic() >= self._deadline:
            control.stop("max_time")
        return control.stop_reason is not None

    def _hand_out(self) -> None:
        now, jobs = monotonic(), list[Job]()
        room = 0 if self._control.paused else self._pool.room()
        while len(jobs) < room and (task := self._frontier.take(now)):
            job = self._jobs.job(task)
            if job.extras and job.extras.withheld:
                self._frontier.release(task, now)
                self._outcomes.refuse(task, _lost_secrets(job.extras.withheld), now)
            else:
                self._in_flight[task.id] = task
                jobs.append(job)
        self._pool.submit(jobs, now)

    def _collect(self, timeout: float) -> None:
        outcomes = self._pool.collect(timeout, monotonic())
        now = monotonic()
        for id in self._pool.answered:
            self._frontier.free_slot(self._in_flight[id], now)
        self._pool.answered.clear()
        self._outcomes.apply([(self._in_flight.pop(each.id), each) for each in outcomes], now)

    def _time_to_wait(self) -> float:
        now = monotonic()
        if self._frontier.refused or self._is_starved():
            return 0.0
        due = (
            self._frontier.next_due(now) if self._pool.room() and not self._control.paused else None
        )
        return _TICK if due is None else min(max(due - now, 0.0), _TICK)

    def _is_starved(self) -> bool:
        """There is room for more, and the next tasks are only in the store."""
        frontier, now = self._frontier, monotonic()
        if not frontier.hungry or frontier.in_flight >= frontier.politeness.limit:
            return False
        due = frontier.next_due(now)
        return due is None or due > now + _TICK

    def _commit_is_due(self) -> bool:
        """Large commits are cheaper, so the slower they are, the longer the time between them."""
        commits = self._commits
        is_full = len(commits.batch.records) >= self._batch_size
        if is_full or self._pool.weight >= MAX_BATCH_BYTES or self._is_starved():
            return True
        age = monotonic() - commits.last_at
        is_wanted = len(commits.batch) or self._frontier.hungry or age > 5
        return bool(is_wanted) and age >= min(max(_TICK, 10 * commits.last_seconds), 1.0)

    def _commit(self) -> None:
        """Commit, and then renew the queue heads that have run dry from the store."""
        frontier = self._frontier
        self._commits.commit()
        self._pool.weight = 0
        frontier.committed()
        deepest = int(frontier.level) if self._by_level else None
        for host in list(frontier.hungry):
            size = frontier.head_size + len(host.active)
            frontier.refill(host, self._writer.queued(host.name, size, deepest), size, monotonic())
        self._emit_stats("saved")

    def _next_level(self) -> bool:
        """With a depth limit, levels are finished in turn, so depth is the shortest path."""
        frontier, writer = self._frontier, self._writer
        while self._by_level and frontier.is_idle and frontier.pages_left > 0:
            self._commit()
            level = writer.next_level(int(frontier.level))
            if level is None:
                break
            frontier.level = level
            for name in writer.queued_hosts():
                frontier.reopen(name, monotonic())
        return not frontier.is_idle

    def _report(self) -> None:
        now = monotonic()
        if now - self._reported_at >= 2 * _TICK:
            self._reported_at = now
            self._emit_stats("progress", self._host_notes.waiting(now))
        if now - self._scaled_at >= 1:
            self._scaled_at = now
            self._control.emit("load", autoscale(self._frontier, self._pool))

    def _emit_stats(self, event: str, waiting: str | None = None) -> None:
        if self._control.listeners[event]:
            stats = deepcopy(self._counters.stats)
            stats.waiting = waiting
            self._control.emit(event, stats)


def _lost_secrets(names: tuple[str, ...]) -> PageError:
    return PageError(
        "credentials", f"its {' and '.join(names)} was not stored, so it cannot be resumed"
    )
