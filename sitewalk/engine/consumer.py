"""A consumer: it fetches many pages at once, and parses them one at a time on its own thread.

It keeps nothing that matters, so killing it costs only a refetch.
"""

from __future__ import annotations

import pickle
import time
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue

import msgspec

from sitewalk.engine.messages import Job, Outcome, Report, failed_record
from sitewalk.engine.plan import Plan
from sitewalk.engine.responses import Responses
from sitewalk.errors import FetchError, SitewalkError
from sitewalk.fetch.guard import Guard
from sitewalk.fetch.protocol import FetchResponse
from sitewalk.fetch.registry import open_driver
from sitewalk.standards.urls import hostname_of

_REPORT_EVERY = 0.02
_JOBS = msgspec.msgpack.Decoder(list[Job])
_encode = msgspec.msgpack.Encoder().encode

Send = Callable[[bytes], object]
_Fetched = tuple[Job, FetchResponse | FetchError, float, float]


class Consumer:
    """Make it and `run` it on one thread, the main one if possible. Call the rest from another."""

    def __init__(self, plan: Plan, send: Send) -> None:
        self._send = send
        self._guard = Guard(plan.fetch.resolve)
        self._responses = Responses(plan)
        self._driver = open_driver(plan.fetch, self._guard)
        self._fetched: SimpleQueue[_Fetched | None] = SimpleQueue()
        self._stopping = False

    @classmethod
    def from_message(cls, pickled_plan: bytes, send: Send) -> Consumer | None:
        """None, once the producer has been told why, if it cannot be set up."""
        try:
            return cls(pickle.loads(pickled_plan), send)
        except Exception as error:
            reason = (
                str(error)
                if isinstance(error, SitewalkError)
                else f"{type(error).__name__}: {error}"
            )
            send(_encode(Report(fatal=reason)))
            return None

    def receive(self, message: bytes) -> None:
        for job in _JOBS.decode(message):
            self._driver.start(
                self._responses.request(job), partial(self._done, job, time.monotonic())
            )

    def stop(self) -> None:
        self._stopping = True
        self._fetched.put(None)

    def run(self) -> None:
        report, reported_at = Report(), time.monotonic()
        try:
            self._send(_encode(report))
            while (fetched := self._fetched.get()) and not self._stopping:
                job, result, started_at, fetched_at = fetched
                report.lag = max(report.lag, time.monotonic() - fetched_at)
                report.outcomes.append(self._outcome(job, result, fetched_at - started_at))
                del fetched, result
                if self._fetched.empty() or time.monotonic() - reported_at > _REPORT_EVERY:
                    self._send(_encode(report))
                    report, reported_at = Report(), time.monotonic()
        finally:
            self._driver.close()

    def _done(self, job: Job, started_at: float, result: FetchResponse | FetchError) -> None:
        self._fetched.put((job, result, started_at, time.monotonic()))

    def _outcome(self, job: Job, result: FetchResponse | FetchError, seconds: float) -> Outcome:
        try:
            outcome = self._responses.outcome(job, result, seconds)
        except Exception as error:  # no response may take the other jobs down with it
            outcome = Outcome(
                job.id, failed_record(job.url, "parse", f"{type(error).__name__}: {error}")
            )
        if job.allow_private:
            outcome.private = self._guard.was_private(hostname_of(job.url))
        return outcome
