"""A consumer: it fetches many pages at once, and parses them one at a time on its own thread.

It keeps nothing that matters, so killing it costs only a refetch.
"""

from __future__ import annotations

import pickle
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from queue import Empty, SimpleQueue

import msgspec

from sitewalk.consumer.config import ConsumerConfig
from sitewalk.consumer.leaks import Leaks
from sitewalk.consumer.messages import Job, Outcome, Report, failed_record
from sitewalk.consumer.readers import Readers
from sitewalk.consumer.sources import Sources
from sitewalk.errors import FetchError, SitewalkError
from sitewalk.fetch.guard import Guard
from sitewalk.fetch.protocol import FetchResponse
from sitewalk.standards.urls import hostname_of
from sitewalk.tasks import KINDS

# While answers come at once, CPU is what is short, and long batches save some. While they are slow,
# slots are: a plain answer frees its slot before it is parsed, and any other is reported soon.
_SLOW_ANSWER, _SHORT_BATCH, _LONG_BATCH = 0.04, 0.002, 0.02
_MOST_UNREAD = 16
"""With this many pages waiting to be parsed, more keep their slots, so bodies cannot pile up."""
_LEAST_LAG = 1e-6
"""A coarse clock may measure none, which autoscaling would take for no page at all."""
_PAGES_BETWEEN_LOOKS = 50
"""For leaks. With users' code, it is after every page."""
_JOBS = msgspec.msgpack.Decoder(list[Job])
_encode = msgspec.msgpack.Encoder().encode

Send = Callable[[bytes], object]
_Fetched = tuple[Job, FetchResponse | FetchError, float, float, bool]
"""A job, its answer, how long that took, when it came, and whether its slot is freed early."""


class Consumer:
    """Fetches the jobs that it receives, and reports their outcomes in batches.

    Make it and `run` it on one thread, the main one if possible. Call the rest from another.
    """

    def __init__(self, config: ConsumerConfig, send: Send, leaks: Leaks | None = None) -> None:
        self._send = send
        self._guard = Guard(config.fetch.resolve)
        self._readers = Readers(config)
        self._sources = Sources(config, self._guard)
        self._fetched: SimpleQueue[_Fetched | None] = SimpleQueue()
        self._answered: deque[int] = deque()
        self._with_news: set[int] = set()
        """Unread answers that are not plain. None that comes after one frees its slot early."""
        self._frees_early = True
        """Until a handler shows that it finds news in plain answers."""
        self._stopping = False
        self._leaks = leaks
        self._look_every = 1 if config.ships_user_code else _PAGES_BETWEEN_LOOKS
        self._pages = 0

    @classmethod
    def from_message(cls, pickled_config: bytes, send: Send, leaks: Leaks) -> Consumer | None:
        """None, once the producer has been told why, if it cannot be set up."""
        try:
            return cls(pickle.loads(pickled_config), send, leaks)
        except Exception as error:
            reason = (
                str(error)
                if isinstance(error, SitewalkError)
                else f"{type(error).__name__}: {error}"
            )
            send(_encode(Report(fatal=reason)))
            return None

    def receive(self, message: bytes) -> None:
        jobs = _JOBS.decode(message)
        if not jobs:
            self.stop()
        for job in jobs:
            self._sources.start(
                job, self._readers.request(job), partial(self._done, job, time.monotonic())
            )

    def stop(self) -> None:
        self._stopping = True
        self._fetched.put(None)

    def run(self) -> None:
        try:
            self.greet()
            while self.step(self._sources.pulse):
                pass
        finally:
            self.close()

    def greet(self) -> None:
        self._send(_encode(Report()))

    def step(self, timeout: float | None) -> bool:
        """Report one batch, if a page comes in time. False once it is to stop."""
        if self._sources.is_downloading() and self._fetched.empty():
            self.greet()  # a long download is no hang
        try:
            report = self._next_report(timeout)
        except Empty:
            return True
        if report:
            self._send(_encode(report))
        return report is not None and not (report.leak and report.leak.is_urgent)

    def close(self) -> None:
        self._sources.close()

    def _next_report(self, timeout: float | None) -> Report | None:
        """Wait for a page, and go on with those that are ready while the batch lasts."""
        report, opened_at = Report(), None
        while (fetched := self._fetched.get(timeout=timeout)) and not self._stopping:
            job, result, seconds, fetched_at, is_freed = fetched
            now = time.monotonic()
            if self._answered:
                report.answered = [self._answered.popleft() for _ in range(len(self._answered))]
                self._send(_encode(report))
                report, opened_at = Report(), None
            if opened_at is None:
                opened_at = now
            report.lag = max(report.lag, now - fetched_at, _LEAST_LAG)
            report.outcomes.append(outcome := self._outcome(job, result, seconds))
            self._with_news.discard(job.id)
            if outcome.handled and (outcome.wait is not None or outcome.steer):
                self._frees_early = is_freed = False
            self._pages += 1
            if self._leaks and self._pages % self._look_every == 0:
                report.leak = self._leaks.look()
            batch = _SHORT_BATCH if seconds > _SLOW_ANSWER and not is_freed else _LONG_BATCH
            if report.leak or self._fetched.empty() or time.monotonic() - opened_at > batch:
                return report
        return None

    def _done(self, job: Job, started_at: float, result: FetchResponse | FetchError) -> None:
        now, is_freed = time.monotonic(), False
        if not _is_plain(job, result):
            self._with_news.add(job.id)
        elif self._frees_early and now - started_at > _SLOW_ANSWER:
            is_freed = not self._with_news and self._fetched.qsize() < _MOST_UNREAD
        if is_freed:
            self._answered.append(job.id)
        self._fetched.put((job, result, now - started_at, now, is_freed))

    def _outcome(self, job: Job, result: FetchResponse | FetchError, seconds: float) -> Outcome:
        try:
            outcome = self._readers.outcome(job, result, seconds)
        except Exception as error:  # no response may take the other jobs down with it
            outcome = Outcome(
                job.id, failed_record(job.url, "parse", f"{type(error).__name__}: {error}")
            )
        if job.allow_private:
            outcome.private = self._guard.was_private(hostname_of(job.url))
        return outcome


def _is_plain(job: Job, result: FetchResponse | FetchError) -> bool:
    """It sets no cookie, asks for no pause, and cannot mean that a login has ended."""
    if isinstance(result, FetchError) or job.logged_in or not KINDS[job.kind].is_page:
        return False
    return result.status == 200 and not (
        result.incomplete or result.visit or "set-cookie" in result.headers
    )
