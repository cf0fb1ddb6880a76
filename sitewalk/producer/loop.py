"""The producer. It owns the seen set and the task queue, and is the only writer of the store.

It never fetches, parses or waits for one consumer. A page, its links, its items and its "done" mark
are committed together, and only then passed on: fetching is at least once, storing exactly once.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from copy import deepcopy

from sitewalk.consumer.messages import Job
from sitewalk.pool.autoscale import autoscale
from sitewalk.pool.pool import Pool
from sitewalk.producer.core import Core
from sitewalk.records import PageError
from sitewalk.tasks import Record, Task

_TICK = 0.1
"""The longest wait, so that a stop is noticed, and the usual time between commits."""
_LONGEST_COMMIT_INTERVAL = 1.0
_IDLE_COMMIT_INTERVAL = 5.0
MAX_BATCH_BYTES = 16 * 1024**2


class Producer:
    """Hands out tasks, applies their outcomes and commits, until the queue is empty."""

    def __init__(self, core: Core, pool: Pool, batch_size: int) -> None:
        self._core = core
        self._pool = pool
        self._batch_size = batch_size
        self._frontier = core.frontier
        self._commits = core.commits
        self._control = core.control
        self._now = core.control.clock.now
        self._in_flight: dict[int, Task] = {}
        self._deadline = self._now() + (core.options.pace.max_time or math.inf)
        self._committed_at = self._now()
        self._commit_seconds = 0.0
        self._reported_at = -math.inf
        self._scaled_at = -math.inf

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
        control = self._control
        if self._frontier.is_idle and not control.stop_reason and not self._open_next_level():
            control.stop(self._why_idle())
        elif self._now() >= self._deadline:
            control.stop("max_time")
        return control.stop_reason is not None

    def _why_idle(self) -> str:
        if self._core.counters.stats.queued <= 0:
            return "done"
        if self._frontier.pages_left <= 0:
            return "max_pages"
        return "host_given_up"

    def _hand_out(self) -> None:
        now = self._core.now = self._now()
        room = 0 if self._control.paused else self._pool.room()
        jobs: list[Job] = []
        while len(jobs) < room and (task := self._frontier.take(now)):
            job = self._core.jobs.job(task)
            if job.extras and job.extras.withheld:
                self._frontier.release(task, now)
                self._frontier.refused.append((task, _lost_secrets(job.extras.withheld)))
            else:
                self._in_flight[task.id] = task
                jobs.append(job)
        self._pool.submit(jobs, now)

    def _collect(self, timeout: float) -> None:
        outcomes = self._pool.collect(timeout, self._now())
        now = self._core.now = self._now()
        for id in self._pool.answered:
            self._frontier.free_slot(self._in_flight[id], now)
        self._pool.answered.clear()
        self._core.outcomes.apply([(self._in_flight.pop(each.id), each) for each in outcomes])

    def _time_to_wait(self) -> float:
        if self._frontier.refused or self._is_starved():
            return 0.0
        if self._control.paused or not self._pool.room():
            return _TICK
        now = self._now()
        due = self._frontier.next_due(now)
        if due is None:
            return _TICK
        return min(max(due - now, 0.0), _TICK)

    def _is_starved(self) -> bool:
        """Return whether there is room for more, and the next tasks are only in the store."""
        frontier = self._frontier
        if not frontier.needs_refill or frontier.in_flight >= frontier.politeness.limit:
            return False
        now = self._now()
        due = frontier.next_due(now)
        return due is None or due > now + _TICK

    def _commit_is_due(self) -> bool:
        batch = self._commits.batch
        is_full = len(batch.records) >= self._batch_size or self._pool.weight >= MAX_BATCH_BYTES
        if is_full or self._is_starved():
            return True
        age = self._now() - self._committed_at
        if not (len(batch) or self._frontier.needs_refill):
            return age > _IDLE_COMMIT_INTERVAL
        # Large commits are cheaper, so the slower they are, the longer the time between them.
        return age >= min(max(_TICK, 10 * self._commit_seconds), _LONGEST_COMMIT_INTERVAL)

    def _commit(self) -> None:
        """Commit, and then refill from the store the hosts that have run out of tasks."""
        started_at = self._now()
        self._commits.commit()
        self._committed_at = self._now()
        self._commit_seconds = self._committed_at - started_at
        self._pool.weight = 0

        frontier = self._frontier
        frontier.committed()
        deepest = int(frontier.level) if frontier.level < math.inf else None
        for host in list(frontier.needs_refill):
            size = frontier.head_size + len(host.active)
            tasks = self._commits.writer.queued(host.name, size, deepest)
            frontier.refill(host, tasks, size, self._now())
        self._emit_stats("saved")

    def _open_next_level(self) -> bool:
        """With a depth limit, levels are finished in turn, so depth is the shortest path."""
        frontier = self._frontier
        writer = self._commits.writer
        while frontier.level < math.inf and frontier.is_idle and frontier.pages_left > 0:
            self._commit()
            level = writer.next_level(int(frontier.level))
            if level is None:
                break
            frontier.level = level
            for name in writer.queued_hosts():
                frontier.reopen(name, self._now())
        return not frontier.is_idle

    def _report(self) -> None:
        now = self._now()
        if now - self._reported_at >= 2 * _TICK:
            self._reported_at = now
            self._emit_stats("progress", self._core.hosts.describe_waits(now))
        if now - self._scaled_at >= 1:
            self._scaled_at = now
            self._control.emit("load", autoscale(self._frontier, self._pool))

    def _emit_stats(self, event: str, waiting: str | None = None) -> None:
        if self._control.listeners[event]:
            stats = deepcopy(self._core.counters.stats)
            stats.waiting = waiting
            self._control.emit(event, stats)


def _lost_secrets(names: tuple[str, ...]) -> PageError:
    message = f"its {' and '.join(names)} was not stored, so it cannot be resumed"
    return PageError("credentials", message)
