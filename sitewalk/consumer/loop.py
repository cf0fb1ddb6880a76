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
from typing import NamedTuple

import msgspec

from sitewalk.consumer.config import ConsumerConfig
from sitewalk.consumer.hooks import overriding
from sitewalk.consumer.leaks import Leaks
from sitewalk.consumer.messages import Job, Outcome, Report, failed_record
from sitewalk.consumer.readers import Readers
from sitewalk.errors import FetchError, SitewalkError
from sitewalk.fetch.guard import Guard
from sitewalk.fetch.layers import open_driver
from sitewalk.fetch.protocol import Done, FetchRequest, FetchResponse, Start
from sitewalk.standards.urls import hostname_of
from sitewalk.tasks import KINDS

# While answers come at once, CPU is what is short, and long batches save some. While they are slow,
# slots are: a plain answer frees its slot before it is parsed, and any other is reported soon.
_SLOW_ANSWER = 0.04
_SHORT_BATCH = 0.002
_LONG_BATCH = 0.02
_MOST_UNREAD = 16
"""With this many pages waiting to be parsed, more keep their slots, so bodies cannot pile up."""
_LEAST_LAG = 1e-6
"""A coarse clock may measure none, which autoscaling would take for no page at all."""
_PAGES_BETWEEN_LOOKS = 50
"""For leaks. With users' code, it is after every page."""
_JOBS = msgspec.msgpack.Decoder(list[Job])
_encode = msgspec.msgpack.Encoder().encode

Send = Callable[[bytes], object]


class _Fetched(NamedTuple):
    """An answer that waits to be read."""

    job: Job
    result: FetchResponse | FetchError
    seconds: float
    came_at: float
    freed_slot: bool


class Consumer:
    """Fetches the jobs that it receives, and reports their outcomes in batches.

    Make it and `run` it on one thread, the main one if possible. Call the rest from another.
    """

    def __init__(self, config: ConsumerConfig, send: Send, leaks: Leaks | None = None) -> None:
        self._send = send
        self._guard = Guard(config.fetch.resolve)
        self._readers = Readers(config)
        self._hooks = config.hooks
        self._fetch_hooks = overriding(config.hooks, "fetch")
        self._driver = None if config.offline else open_driver(config.fetch, self._guard)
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
        """Set a consumer up, or tell the producer why that failed and return None."""
        try:
            return cls(pickle.loads(pickled_config), send, leaks)
        except Exception as error:
            reason = str(error)
            if not isinstance(error, SitewalkError):
                reason = f"{type(error).__name__}: {reason}"
            send(_encode(Report(fatal=reason)))
            return None

    def receive(self, message: bytes) -> None:
        jobs = _JOBS.decode(message)
        if not jobs:
            self.stop()
        for job in jobs:
            start: Start = self._driver.start if self._driver else _refuse_offline
            for hook in self._fetch_hooks:
                start = partial(hook.fetch, job, proceed=start)
            start(self._readers.request(job), partial(self._done, job, time.monotonic()))

    def stop(self) -> None:
        self._stopping = True
        self._fetched.put(None)

    def run(self) -> None:
        pulse = min((hook.pulse for hook in self._hooks if hook.pulse), default=None)
        try:
            self.greet()
            while self.step(pulse):
                pass
        finally:
            self.close()

    def greet(self) -> None:
        self._send(_encode(Report()))

    def step(self, timeout: float | None) -> bool:
        """Report one batch, if a page comes in time. False once it is to stop."""
        if any(hook.is_busy() for hook in self._hooks) and self._fetched.empty():
            self.greet()  # or the producer would take the silence for a hang
        try:
            report = self._next_report(timeout)
        except Empty:
            return True
        if report:
            self._send(_encode(report))
        return report is not None and not (report.leak and report.leak.is_urgent)

    def close(self) -> None:
        for hook in self._hooks:
            hook.close()
        if self._driver:
            self._driver.close()

    def _next_report(self, timeout: float | None) -> Report | None:
        """Wait for a page, and go on with those that are ready while the batch lasts."""
        report = Report()
        opened_at = 0.0
        while (fetched := self._fetched.get(timeout=timeout)) and not self._stopping:
            now = time.monotonic()
            if self._answered:
                report.answered = [self._answered.popleft() for _ in range(len(self._answered))]
                self._send(_encode(report))
                report = Report()
            if not report.outcomes:
                opened_at = now
            report.lag = max(report.lag, now - fetched.came_at, _LEAST_LAG)
            self._read_into(report, fetched)

            holds_slot = not (fetched.freed_slot and self._frees_early)
            is_awaited = holds_slot and fetched.seconds > _SLOW_ANSWER
            batch_time = _SHORT_BATCH if is_awaited else _LONG_BATCH
            if report.leak or self._fetched.empty() or time.monotonic() - opened_at > batch_time:
                return report
        return None

    def _read_into(self, report: Report, fetched: _Fetched) -> None:
        outcome = self._outcome(fetched.job, fetched.result, fetched.seconds)
        report.outcomes.append(outcome)
        self._with_news.discard(outcome.id)
        if outcome.handled and (outcome.wait is not None or outcome.steer):
            self._frees_early = False
        self._pages += 1
        if self._leaks and self._pages % self._look_every == 0:
            report.leak = self._leaks.look()

    def _done(self, job: Job, started_at: float, result: FetchResponse | FetchError) -> None:
        now = time.monotonic()
        frees_slot = False
        if not _is_plain(job, result):
            self._with_news.add(job.id)
        elif self._frees_early and now - started_at > _SLOW_ANSWER:
            frees_slot = not self._with_news and self._fetched.qsize() < _MOST_UNREAD
        if frees_slot:
            self._answered.append(job.id)
        self._fetched.put(_Fetched(job, result, now - started_at, now, frees_slot))

    def _outcome(self, job: Job, result: FetchResponse | FetchError, seconds: float) -> Outcome:
        try:
            outcome = self._readers.outcome(job, result, seconds)
        except Exception as error:  # no response may take the other jobs down with it
            record = failed_record(job.url, "parse", f"{type(error).__name__}: {error}")
            outcome = Outcome(job.id, record)
        if job.allow_private:
            outcome.private = self._guard.was_private(hostname_of(job.url))
        return outcome


def _refuse_offline(request: FetchRequest, done: Done) -> None:
    done(FetchError("offline", "the crawl is offline", retry=False))


def _is_plain(job: Job, result: FetchResponse | FetchError) -> bool:
    """Return whether the answer holds no news for the next request, such as a cookie."""
    if isinstance(result, FetchError) or job.keeps_slot or not KINDS[job.kind].is_page:
        return False
    has_news = result.incomplete or result.visit or "set-cookie" in result.headers
    return result.status == 200 and not has_news
