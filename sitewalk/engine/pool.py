"""The pool of consumers: who gets which job, and what happens when one dies or hangs.

Invariant: every job that is submitted comes back from `collect` exactly once.
"""

from __future__ import annotations

import math
from collections import deque

import msgspec

from sitewalk.engine.crew import Crew
from sitewalk.engine.messages import Job, Outcome, Report, failed_record
from sitewalk.errors import CrawlError
from sitewalk.logs import log

MAX_STRIKES = 4
"""A job that was there when a consumer died gets a strike, or two for a hang. From its first it
runs alone, so that the rest are its own doing. At this many it fails."""
_MAX_FAILED_STARTS = 8
_REPORTS = msgspec.msgpack.Decoder(Report)


class _Member:
    def __init__(self, number: int, now: float) -> None:
        self.number = number
        self.ready = False
        self.solo = False
        self.jobs: dict[int, Job] = {}
        self.outbox: list[Job] = []
        self.heard_at = now


class Pool:
    def __init__(self, crew: Crew, plan: bytes, concurrency: int, patience: float) -> None:
        """`patience` is how long a consumer may hold jobs and say nothing."""
        self._crew = crew
        self._plan = plan
        self._concurrency = concurrency
        self._patience = patience
        self._members: dict[int, _Member] = {}
        self._strikes: dict[int, int] = {}
        self._suspects: deque[Job] = deque()
        self._failed_starts = 0
        self.lag = 0.0

    def __len__(self) -> int:
        return len(self._members)

    def room(self) -> int:
        """Free slots in consumers that are ready: one that is starting would hold jobs back."""
        slots = self._slots()
        return sum(max(0, slots - len(member.jobs)) for member in self._open_members())

    def submit(self, jobs: list[Job], now: float) -> None:
        """At most `room()` of them. Call it even with none: it also starts consumers."""
        members = self._open_members()
        for job in jobs:
            if job.id in self._strikes:
                self._suspects.append(job)
            else:
                self._give(min(members, key=lambda member: len(member.jobs)), job, now)
        for member in self._members.values():
            if self._suspects and member.ready and not member.jobs:
                member.solo = True
                self._give(member, self._suspects.popleft(), now)
            if member.outbox:
                self._crew.send(member.number, msgspec.msgpack.encode(member.outbox))
                member.outbox.clear()
        self._grow(now)

    def collect(self, timeout: float, now: float) -> list[Outcome]:
        outcomes: list[Outcome] = []
        for number, message in self._crew.wait(timeout):
            if member := self._members.get(number):  # or it was given up, and this is late
                member.heard_at = now
                outcomes += (
                    self._lose(member, message, 1)
                    if isinstance(message, str)
                    else self._hear(member, message)
                )
        for member in list(self._members.values()):
            if (member.jobs or not member.ready) and now - member.heard_at > self._patience + 60 * (
                not member.ready
            ):
                self._crew.kill(member.number)
                outcomes += self._lose(member, f"hung for {self._patience:.0f}s", 2)
        return outcomes

    def _slots(self) -> int:
        return math.ceil(self._concurrency / max(1, self._crew.most()))

    def _open_members(self) -> list[_Member]:
        members = [member for member in self._members.values() if member.ready and not member.solo]
        if self._suspects and members:  # let one run dry, for the suspects
            members.remove(min(members, key=lambda member: len(member.jobs)))
        return members

    def _give(self, member: _Member, job: Job, now: float) -> None:
        if not member.jobs:
            member.heard_at = now
        member.jobs[job.id] = job
        member.outbox.append(job)

    def _grow(self, now: float) -> None:
        """Start another consumer when all are busy, and several when they are very busy."""
        if len(self._members) >= min(self._crew.most(), self._concurrency):
            return
        loads = [len(member.jobs) for member in self._members.values() if member.ready]
        starting = len(self._members) - len(loads)
        busy = self._suspects or min(loads, default=2) >= min(2, self._slots())
        if busy and starting < max(1, sum(loads) // 4):
            number = self._crew.start()
            self._members[number] = _Member(number, now)
            self._crew.send(number, self._plan)

    def _hear(self, member: _Member, message: bytes) -> list[Outcome]:
        report = _REPORTS.decode(message)
        if report.fatal:
            raise CrawlError(f"a consumer cannot start: {report.fatal}")
        member.ready, member.solo, self._failed_starts = True, False, 0
        self.lag = max(self.lag, report.lag)
        outcomes = [outcome for outcome in report.outcomes if member.jobs.pop(outcome.id, None)]
        if self._strikes:
            for outcome in outcomes:
                self._strikes.pop(outcome.id, None)
        return outcomes

    def _lose(self, member: _Member, how: str, strikes: int) -> list[Outcome]:
        del self._members[member.number]
        self._failed_starts += not member.ready
        if self._failed_starts >= _MAX_FAILED_STARTS:
            raise CrawlError(f"consumers cannot start: the last one {how}")
        log.warning("a consumer %s; its %d pages go to the others", how, len(member.jobs))
        outcomes = []
        for job in member.jobs.values():
            self._strikes[job.id] = self._strikes.get(job.id, 0) + strikes
            record = failed_record(job.url, "consumer_crash", f"each consumer that took it {how}")
            guilty = member.solo and self._strikes[job.id] >= MAX_STRIKES
            outcomes.append(Outcome(job.id, record, steer=None if guilty else "lost"))
        return outcomes
