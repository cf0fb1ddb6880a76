"""Whole crawls on a fake clock: the real producer, store and readers, and a scripted site."""

import heapq
import pickle
from itertools import count
from typing import NamedTuple
from unittest import mock

from sitewalk import Crawl, FetchError, FetchResponse
from sitewalk.config.options import parse_options
from sitewalk.consumer.readers import Readers
from sitewalk.features.cache.replay import STORED
from sitewalk.pool.machine import Memory
from sitewalk.producer.control import Clock
from sitewalk.run.spec import make_spec
from sitewalk.standards.urls import host_of, target_of
from tests.support.sites import links

EPOCH = 1_800_000_000


class Asked(NamedTuple):
    at: float
    host: str
    path: str
    at_once: int
    """Requests in flight, this one included."""


def tree(size):
    """/0 links to /1 and /2, and so on."""

    def page(asked):
        number = int(asked.path[1:])
        return links(*(f"/{n}" for n in (2 * number + 1, 2 * number + 2) if n < size))

    return page


class WebClock(Clock):
    def __init__(self, web):
        self._web = web

    def now(self):
        return self._web.now

    def unix_time(self):
        return EPOCH + self._web.now


class FakeWeb:
    """Stands in for the pool. `answer(asked)` gives HTML, a status, a response or a FetchError."""

    def __init__(self, answer, latency=0.02, robots=lambda asked: 404):
        self.answer, self.latency, self.robots = answer, latency, robots
        self.now, self.log = 0.0, []
        self.lag = self.weight = 0
        self.answered = []
        self._order = count()

    def crawl(self, seeds="http://a.test/0", on_progress=None, **options):
        """Its stats. The clock carries on from any earlier crawl."""
        self._flying = []
        with (
            mock.patch("sitewalk.run.run.Pool", self._open),
            mock.patch("sitewalk.run.crawl._backend"),
            mock.patch("sitewalk.pool.machine.memory", lambda: Memory(total=2**34, free=2**33)),
        ):
            walk = Crawl(make_spec(seeds, parse_options(options)), WebClock(self))
            return (walk.on("progress", on_progress) if on_progress else walk).run()

    def statuses(self, start=0, end=float("inf")):
        """Of the answers to what was asked in that time, less robots.txt."""
        return [s for a, s in self.log if start <= a.at < end and a.path != "/robots.txt"]

    def _open(self, backend, config, *_, **__):
        self._readers = Readers(pickle.loads(config))
        return self

    def __len__(self):
        return 1

    def room(self):
        return 1000

    def submit(self, jobs, now):
        for job in jobs:
            if (stored := STORED.get(job)) and stored.is_fresh:
                kept = stored.capture
                response = FetchResponse(kept.status, kept.response_headers(), kept.body())
                outcome = self._readers.outcome(job, response, 0)
                heapq.heappush(self._flying, (now, next(self._order), outcome))
                continue
            asked = Asked(now, host_of(job.url), target_of(job.url), len(self._flying) + 1)
            result = (self.robots if asked.path == "/robots.txt" else self.answer)(asked)
            if isinstance(result, int):
                result = FetchResponse(result)
            elif isinstance(result, str):
                result = FetchResponse(200, {"Content-Type": "text/html"}, result.encode())
            is_error = isinstance(result, FetchError)
            seconds = 30 if is_error and result.kind == "timeout" else self.latency
            self.log.append((asked, None if is_error else result.status))
            outcome = self._readers.outcome(job, result, seconds)
            heapq.heappush(self._flying, (now + seconds, next(self._order), outcome))

    def collect(self, timeout, now):
        assert now < 20_000, "the crawl does not end"
        self.now = min(now + timeout, self._flying[0][0] if self._flying else now + 1) + 1e-6
        outcomes = []
        while self._flying and self._flying[0][0] <= self.now:
            outcomes.append(heapq.heappop(self._flying)[2])
        return outcomes


class Limit:
    """A leaky bucket, as nginx's limit_req is."""

    def __init__(self, per_second, burst=0):
        self.per_second, self.burst, self._level, self._at = per_second, burst, 0.0, -1e9

    def allows(self, now):
        level = max(0.0, self._level - (now - self._at) * self.per_second + 1)
        if level <= self.burst:
            self._level, self._at = level, now
        return level <= self.burst
