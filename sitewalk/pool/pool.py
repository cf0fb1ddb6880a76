"""The pool of consumers: who gets which job, and what happens when one dies or hangs.

Invariant: every job that is submitted comes back from `collect` exactly once.
"""

from __future__ import annotations

import logging
import math
from collections import deque

import msgspec
from cachetools import LRUCache

from sitewalk.consumer.messages import Job, Outcome, Report, failed_record
from sitewalk.errors import CrawlError
from sitewalk.fetch.openfiles import most_fetches
from sitewalk.logs import log
from sitewalk.pool.backend import Backend, came_from_outside, ending_of
from sitewalk.safetext import counted
from sitewalk.standards.urls import origin_of

# The jobs of a consumer that ends get strikes: the more, the likelier it is that a page did it.
_KILLED = 1
_CRASHED = 2
_HUNG = 4
_SUSPECT_STRIKES = 2
"""From this many a job runs alone, so that the rest are its own doing."""
MAX_STRIKES = 8
"""At this many it fails, if it was running alone."""
_MAX_FAILED_STARTS = 8
_START_TIME = 60.0
"""Added to the patience for a consumer that is starting."""
_LONGEST_STEP = 1.0
_LONG_WAIT = 0.25
"""For a fetched page: a sign that handlers block, so that more consumers than CPUs would help."""
_OBJECT_BYTES = 250
"""What an item takes in the producer beyond its text, with its row."""
_MAX_ORIGINS = 20_000
_REPORTS = msgspec.msgpack.Decoder(Report)


class _Member:
    """One consumer, and the jobs that it holds."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.ready = False
        self.solo = False
        self.leaks = False
        """It gets no more jobs, and is told to leave when it has done those that it holds."""
        self.jobs: dict[int, Job] = {}
        self.unread: set[int] = set()
        """Those of its jobs that are fetched, and hold no slot."""
        self.outbox: list[Job] = []
        self.silence = 0.0
        """How long we have listened in vain for something that it owes us."""

    @property
    def load(self) -> int:
        return len(self.jobs) - len(self.unread)

    @property
    def takes_jobs(self) -> bool:
        return self.ready and not self.solo and not self.leaks

    @property
    def is_idle(self) -> bool:
        """Whether it owes us nothing: neither a greeting, an outcome nor its exit."""
        return self.ready and not self.jobs and not self.leaks


class Placement:
    """Remembers which consumer last finished with each HTTPS origin, and so is connected to it."""

    def __init__(self) -> None:
        self._connected: LRUCache[str, int] = LRUCache(_MAX_ORIGINS)

    def finished(self, job: Job, consumer: int) -> None:
        if job.url.startswith("https:"):
            self._connected[origin_of(job.url)] = consumer

    def choose(self, job: Job, loads: dict[int, int], max_load: int) -> int:
        """Pick the consumer that can spare the job a TLS handshake, or else the least busy.

        `loads` is how many jobs each holds. The connected one is passed over when it is full, or
        has more than twice the least load.
        """
        least_busy = min(loads, key=loads.__getitem__)
        if not self._connected:
            return least_busy
        connected = self._connected.pop(origin_of(job.url), least_busy)
        load = loads.get(connected, max_load)
        if load < max_load and load <= 2 * loads[least_busy]:
            return connected
        return least_busy


class Pool:
    """Shares jobs out among consumers, and replaces those that die or hang."""

    def __init__(
        self,
        backend: Backend,
        config: bytes,
        concurrency: int,
        patience: float,
        enough: int | None = None,
        *,
        may_block: bool = True,
    ) -> None:
        """`patience` is how long a consumer may hold jobs and say nothing.

        No more than `enough` consumers are started until pages have to wait for one, and then only
        if their work `may_block`: more would not speed up what is short of CPU.
        """
        self._enough = enough
        self._may_block = may_block
        self._max_slots = most_fetches()
        self._backend = backend
        self._config = config
        self._concurrency = concurrency
        self._patience = patience
        self._members: dict[int, _Member] = {}
        self._placement = Placement()
        self._strikes: dict[int, int] = {}
        self._suspects: deque[Job] = deque()
        self._failed_starts = 0
        self._watched_at = math.inf
        self._has_leaked = False
        self.answered: list[int] = []
        """Jobs whose requests are over, ahead of their outcomes. The caller clears it."""
        self.lag = 0.0
        """The longest that a fetched page waited to be parsed, since the caller last zeroed it."""
        self.weight = 0
        """Roughly the memory that the outcomes take, in bytes, since the caller last zeroed it."""

    def __len__(self) -> int:
        return len(self._members)

    def room(self) -> int:
        """Count the free slots of consumers that are ready. One that is starting has none."""
        slots = self._slots_per_consumer()
        return sum(max(0, slots - member.load) for member in self._available_members())

    def submit(self, jobs: list[Job], now: float) -> None:
        """Send out at most `room()` jobs. Call it even with none: it also starts consumers."""
        self._count_silence(now)
        loads = {member.number: member.load for member in self._available_members()}
        for job in jobs:
            if self._strikes.get(job.id, 0) >= _SUSPECT_STRIKES:
                self._suspects.append(job)
            else:
                number = self._placement.choose(job, loads, self._max_slots)
                loads[number] += 1
                self._assign(self._members[number], job)
        for member in self._members.values():
            if self._suspects and member.is_idle:
                member.solo = True
                self._assign(member, self._suspects.popleft())
            if member.outbox:
                self._backend.send(member.number, msgspec.msgpack.encode(member.outbox))
                member.outbox.clear()
        self._grow()

    def collect(self, timeout: float, now: float) -> list[Outcome]:
        """Wait up to `timeout` for outcomes, including those of jobs whose consumer was lost."""
        self._count_silence(now)
        outcomes: list[Outcome] = []
        for number, message in self._backend.wait(timeout):
            member = self._members.get(number)
            if member is None:  # it was given up, and this is late
                continue
            if isinstance(message, str):
                strikes = _KILLED if came_from_outside(message) else _CRASHED
                outcomes += self._handle_loss(member, message, strikes)
            else:
                outcomes += self._handle_report(member, message)
        return outcomes + self._kill_hung()

    def _kill_hung(self) -> list[Outcome]:
        outcomes = []
        for member in list(self._members.values()):
            patience = self._patience
            how = "hung for"
            if not member.ready:
                patience += _START_TIME
                how = "did not start in"
            if member.silence > patience:
                self._backend.kill(member.number)
                outcomes += self._handle_loss(member, f"{how} {patience:.0f}s", _HUNG)
        return outcomes

    def _count_silence(self, now: float) -> None:
        """Add the time since the last call to the silence of each consumer that owes us news.

        A long step is our own absence, such as a slow caller or Ctrl-Z, so it is capped.
        """
        step = min(max(now - self._watched_at, 0.0), _LONGEST_STEP, self._patience / 10)
        self._watched_at = now
        for member in self._members.values():
            if not member.is_idle:
                member.silence += step

    def _max_consumers(self) -> int:
        most = self._backend.most()
        return min(most, self._enough or most)

    def _slots_per_consumer(self) -> int:
        return min(self._max_slots, math.ceil(self._concurrency / max(1, self._max_consumers())))

    def _available_members(self) -> list[_Member]:
        members = [member for member in self._members.values() if member.takes_jobs]
        if self._suspects:  # let up to half run dry, for the suspects
            members.sort(key=lambda member: len(member.jobs))
            del members[: min(len(self._suspects), math.ceil(len(members) / 2))]
        return members

    def _assign(self, member: _Member, job: Job) -> None:
        member.jobs[job.id] = job
        member.outbox.append(job)

    def _grow(self) -> None:
        """Start another consumer when all are busy, and several when they are very busy."""
        if len(self._members) >= min(self._max_consumers(), self._concurrency):
            return
        staying = [member for member in self._members.values() if not member.leaks]
        loads = [len(member.jobs) for member in staying if member.ready]
        starting = len(staying) - len(loads)
        busy = self._suspects or min(loads, default=2) >= min(2, self._slots_per_consumer())
        if busy and starting < max(1, sum(loads) // 4):
            number = self._backend.start()
            self._members[number] = _Member(number)
            self._backend.send(number, self._config)

    def _handle_report(self, member: _Member, message: bytes) -> list[Outcome]:
        report = _REPORTS.decode(message)
        if report.fatal:
            raise CrawlError(f"a consumer cannot start: {report.fatal}")
        member.ready = True
        member.silence = 0.0
        self._failed_starts = 0
        self.lag = max(self.lag, report.lag)
        if report.lag > _LONG_WAIT and self._may_block:
            self._enough = None
        outcomes = []
        for outcome in report.outcomes:
            if job := member.jobs.pop(outcome.id, None):
                outcomes.append(outcome)
                member.unread.discard(job.id)
                self._placement.finished(job, member.number)
        member.unread.update(report.answered)
        self.answered += report.answered
        if not member.jobs:
            member.solo = False
        if self._strikes:
            for outcome in outcomes:
                self._strikes.pop(outcome.id, None)
        items = sum(len(outcome.record.items) for outcome in outcomes)
        self.weight += len(message) + items * _OBJECT_BYTES
        if report.leak and not member.leaks:
            level = logging.DEBUG if self._has_leaked else logging.WARNING
            what = report.leak.what
            log.log(level, "replacing a consumer that %s: a handler may be leaking", what)
            member.leaks = True
            self._has_leaked = True
        if member.leaks and not member.jobs:
            self._backend.send(member.number, msgspec.msgpack.encode([]))
        return outcomes

    def _handle_loss(self, member: _Member, how: str, strikes: int) -> list[Outcome]:
        """Forget a consumer that ended. Its jobs get strikes, and come back as lost or failed."""
        del self._members[member.number]
        # A node that is lost can take many starting consumers with it, while the others work on.
        if not member.ready and not any(other.ready for other in self._members.values()):
            self._failed_starts += 1
            if self._failed_starts >= _MAX_FAILED_STARTS:
                raise CrawlError(f"consumers cannot start: the last one {how}")
        if member.leaks and how == ending_of(0):
            strikes = 0
        else:
            log.warning("a consumer %s, with %s in hand", how, counted(len(member.jobs), "page"))
        outcomes = []
        for job in member.jobs.values():
            total = self._strikes.pop(job.id, 0) + strikes
            record = failed_record(job.url, "consumer_crash", f"each consumer that took it {how}")
            if member.solo and total >= MAX_STRIKES:
                outcomes.append(Outcome(job.id, record))
            else:
                self._strikes[job.id] = total
                outcomes.append(Outcome(job.id, record, steer="lost"))
        return outcomes
