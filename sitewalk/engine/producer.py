"""The producer. It owns the seen set and the task queue, and is the only writer of the store.

It never fetches, parses or waits for one consumer. A page, its links, its items and its "done" mark
are committed together, and only then passed on: fetching is at least once, storing exactly once.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from copy import deepcopy
from time import monotonic

from sitewalk.engine.control import Control
from sitewalk.engine.messages import Job
from sitewalk.engine.pools.pool import Pool
from sitewalk.engine.producing.dispatch import Dispatch
from sitewalk.engine.producing.governor import govern
from sitewalk.engine.producing.settler import Settler
from sitewalk.records import PageError
from sitewalk.tasks import Record, Task

_TICK = 0.1
"""The longest wait, so that a stop is noticed, and the usual time between commits."""


class Producer:
    def __init__(
        self,
        pool: Pool,
        dispatch: Dispatch,
        settler: Settler,
        control: Control,
        *,
        by_level: bool,
        max_time: float | None,
        batch_size: int,
    ) -> None:
        self._pool = pool
        self._dispatch = dispatch
        self._settler = settler
        self._frontier = settler.frontier
        self._ledger = settler.ledger
        self._control = control
        self._by_level = by_level
        self._batch_size = batch_size
        self._deadline = monotonic() + (max_time or math.inf)
        self._in_flight: dict[int, Task] = {}
        self._reported_at = -math.inf
        self._governed_at = -math.inf

    def run(self) -> Iterator[list[Record]]:
        """Crawl until there is a reason to stop, yielding each batch of pages once it is safe."""
        while not self._is_over():
            self._hand_out()
            self._collect(self._time_to_wait())
            if self._commit_is_due():
                self._commit()
            if self._ledger.committed:
                yield self._take_committed()
            self._report()
        self._commit()
        yield self._take_committed()

    def _is_over(self) -> bool:
        frontier, control = self._frontier, self._control
        if frontier.is_idle and not control.stop_reason and not self._next_level():
            more = self._ledger.stats.queued > 0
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
            job = self._dispatch.job(task)
            if job.extras and job.extras.withheld:
                self._frontier.release(task, now)
                self._settler.refuse(task, _lost_secrets(job.extras.withheld), now)
            else:
                self._in_flight[task.id] = task
                jobs.append(job)
        self._pool.submit(jobs, now)

    def _collect(self, timeout: float) -> None:
        outcomes = self._pool.collect(timeout, monotonic())
        self._ledger.recall(found for outcome in outcomes for found in outcome.found)
        now = monotonic()
        for outcome in outcomes:
            self._settler.settle(self._in_flight.pop(outcome.id), outcome, now)
        while self._frontier.refused:
            self._settler.refuse(*self._frontier.refused.popleft(), now)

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
        ledger = self._ledger
        if len(ledger.batch.records) >= self._batch_size or self._is_starved():
            return True
        age = monotonic() - ledger.committed_at
        is_wanted = len(ledger.batch) or self._frontier.hungry or age > 5
        return bool(is_wanted) and age >= min(max(_TICK, 10 * ledger.commit_seconds), 1.0)

    def _commit(self) -> None:
        """Commit, and then renew the queue heads that have run dry from the store."""
        frontier = self._frontier
        self._ledger.commit()
        frontier.committed()
        deepest = int(frontier.level) if self._by_level else None
        for host in list(frontier.hungry):
            size = frontier.head_size + len(host.active)
            frontier.refill(
                host, self._ledger.writer.queued(host.name, size, deepest), size, monotonic()
            )
        self._emit_stats("saved")

    def _next_level(self) -> bool:
        """With a depth limit, levels are finished in turn, so depth is the shortest path."""
        frontier, writer = self._frontier, self._ledger.writer
        while self._by_level and frontier.is_idle and frontier.pages_left > 0:
            self._commit()
            level = writer.next_level(int(frontier.level))
            if level is None:
                break
            frontier.level = level
            for name in writer.queued_hosts():
                frontier.reopen(name, monotonic())
        return not frontier.is_idle

    def _take_committed(self) -> list[Record]:
        records, self._ledger.committed = self._ledger.committed, []
        return records

    def _report(self) -> None:
        now = monotonic()
        if now - self._reported_at >= 2 * _TICK:
            self._reported_at = now
            self._emit_stats("progress")
        if now - self._governed_at >= 1:
            self._governed_at = now
            self._control.emit("load", govern(self._frontier, self._pool))

    def _emit_stats(self, event: str) -> None:
        if self._control.listeners[event]:
            self._control.emit(event, deepcopy(self._ledger.stats))


def _lost_secrets(names: tuple[str, ...]) -> PageError:
    return PageError(
        "credentials", f"its {' and '.join(names)} was not stored, so it cannot be resumed"
    )
