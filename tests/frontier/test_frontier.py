"""The frontier's timing rules, on a fake clock."""

import heapq
import itertools
from collections import Counter, defaultdict
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitewalk.config.crawling import PaceOptions, RetryOptions
from sitewalk.frontier import frontier as frontier_module
from sitewalk.frontier.concurrency import HostConcurrency
from sitewalk.frontier.frontier import Frontier
from sitewalk.frontier.politeness import Politeness
from sitewalk.frontier.robots_gate import RobotsGate
from sitewalk.producer.retries import Cause, spend
from sitewalk.standards.retry_after import retry_after
from sitewalk.standards.robots import parse_robots
from sitewalk.standards.urls import host_of
from sitewalk.tasks import Task


class Simulation:
    """Plays the producer, the store and the web around a real frontier."""

    def __init__(self, graph, pace, latency, robots=None, pages_left=None):
        self.graph, self.latency, self.robots = graph, latency, robots or {}
        gate = RobotsGate(obey=True, exempt_seeds=False, single_depth=False)
        self.frontier = Frontier(Politeness(pace, Random(0)), gate, pages_left)
        self.now, self.seen, self.queued, self.flying, self.log = 0.0, set(), {}, [], []
        self.most_at_once = Counter()

    def run(self, *seeds):
        frontier = self.frontier
        self.offer(seeds)
        for _ in range(100_000):
            while task := frontier.take(self.now):
                end = self.now + self.latency(task)
                heapq.heappush(self.flying, (end, task.id, task))
                self.log.append((task.url, self.now, end))
                for key, count in (
                    ("all", len(self.flying)),
                    (task.host, frontier.host(task.host).in_flight),
                ):
                    self.most_at_once[key] = max(self.most_at_once[key], count)
            if frontier.refused or frontier.needs_refill:
                self.commit()
            elif frontier.is_idle:
                return self
            else:
                self.advance()
        raise AssertionError("the crawl did not end")

    def offer(self, urls):
        for url in urls:
            if url not in self.seen:
                self.seen.add(url)
                self.queued[len(self.seen)] = url
                self.frontier.add(Task(len(self.seen), b"", url, host_of(url)), self.now)

    def commit(self):
        while self.frontier.refused:
            self.finish(self.frontier.refused.popleft()[0], counted=False)
        self.frontier.committed()
        for host in list(self.frontier.needs_refill):
            size = self.frontier.head_size + len(host.active)
            rows = [
                Task(id, b"", url, host.name)
                for id, url in self.queued.items()
                if host_of(url) == host.name
            ]
            self.frontier.refill(host, rows[:size], size, self.now)

    def advance(self):
        times = [self.frontier.next_due(self.now), self.flying[0][0] if self.flying else None]
        self.now = min(time for time in times if time is not None)
        while self.flying and self.flying[0][0] <= self.now:
            task = heapq.heappop(self.flying)[2]
            self.frontier.release(task, self.now)
            if task.kind == "robots":
                self.frontier.answered(
                    task.parent, parse_robots(self.robots.get(task.host, "")), self.now
                )
            else:
                self.offer(self.graph.get(task.url, ()))
                self.finish(task, counted=True)

    def finish(self, task, counted):
        del self.queued[task.id]
        self.frontier.finish([task], counted, self.now)

    @property
    def pages(self):
        return [url for url, _, _ in self.log if not url.endswith("robots.txt")]


@settings(max_examples=150)
@given(st.integers(0, 10**9))
def test_each_reachable_url_is_handed_out_once_politely_and_the_crawl_ends(seed):
    random = Random(seed)
    hosts = [f"h{n}.test" for n in range(random.randint(1, 5))]
    urls = [
        f"http://{random.choice(hosts)}/{random.choice('aaax')}{n}"
        for n in range(random.randint(1, 60))
    ]
    graph = {url: random.choices(urls, k=random.randint(0, 12)) for url in urls}
    delays = {host: random.choice([None, None, 0.3, 7]) for host in hosts}
    robots = {host: f"User-agent: *\nDisallow: /x\nCrawl-delay: {delays[host]}" for host in hosts}
    pace = PaceOptions(
        concurrency=random.choice([1, 3, 64]),
        per_host=random.choice([1, 4]),
        delay=random.choice([None, None, 1.0]),
        jitter=random.choice([0, 50]),
    )
    limit = random.choice([None, None, 5])
    with pytest.MonkeyPatch.context() as patch:  # so that queues spill into the store
        patch.setattr(frontier_module, "MAX_HEAD", random.choice([4, 1024]))
        done = Simulation(graph, pace, lambda _: random.expovariate(2), robots, limit).run(urls[0])

    reachable, todo = set(), [urls[0]]
    while todo:
        if (url := todo.pop()) not in reachable and "/x" not in url:
            reachable.add(url)
            todo += graph[url]
    assert len(done.pages) == len(set(done.pages)) == min(len(reachable), limit or 1000)
    assert set(done.pages) <= reachable
    assert done.most_at_once.pop("all") <= pace.concurrency
    assert max(done.most_at_once.values()) <= pace.per_host
    by_host = defaultdict(list)
    for url, start, end in done.log:
        by_host[host_of(url)].append((start, end))
    for host, times in by_host.items():
        if gap := max(pace.delay or 0, delays[host] or 0):
            assert all(start >= end + gap for (_, end), (start, _) in itertools.pairwise(times))


def test_a_slow_host_does_not_starve_the_others():
    slow, fast = ([f"http://{name}.test/{n}" for n in range(200)] for name in ("slow", "fast"))
    pace = PaceOptions(concurrency=4, per_host=8)
    done = Simulation({}, pace, lambda task: 30 if task.url in slow else 0.01).run(*slow, *fast)
    assert max(end for url, _, end in done.log if url in fast) < 2


def test_max_rate_spaces_requests_across_all_hosts():
    urls = [f"http://h{n % 5}.test/{n}" for n in range(20)]
    done = Simulation({}, PaceOptions(max_rate=30), lambda _: 0.1).run(*urls)
    assert {b[1] - a[1] for a, b in itertools.pairwise(done.log)} == {2}


def test_jitter_only_lengthens_a_gap():
    urls = [f"http://a.test/{n}" for n in range(50)]
    done = Simulation({}, PaceOptions(delay=1, jitter=50), lambda _: 0).run(*urls)
    gaps = [b[1] - a[1] for a, b in itertools.pairwise(done.log)]
    assert 1 <= min(gaps) < 1.1 < 1.4 < max(gaps) <= 1.5


def test_a_window_halves_at_once_and_grows_back_slowly():
    window = HostConcurrency(8, 1, 8)
    for _ in range(8):  # all were sent before the first bad answer
        window.overloaded(sent_at=0, now=1)
    assert window.size == 4
    sizes = [window.succeeded(0.1, sent_at=2, now=3) or window.size for _ in range(30)]
    assert (sizes[2], sizes[-1]) == (4, 8)


def test_a_window_shrinks_when_latency_rises_but_not_below_its_least():
    window = HostConcurrency(8, 3, 8)
    for now in range(20):
        window.succeeded(0.1 if now < 14 else 3, now, now + 0.5)
    assert window.size == 3


def test_the_default_window_starts_at_2_and_an_explicit_one_at_its_size():
    assert Politeness(PaceOptions()).new_concurrency().size == 2
    assert Politeness(PaceOptions(per_host=20)).new_concurrency().size == 20


def test_back_off_doubles_up_to_a_minute_and_429s_spend_no_retry():
    task, options = Task(1, b"", "http://a.test/", "a.test"), RetryOptions(max_retries=7)
    assert [spend(task, Cause.THROTTLED, options) for _ in range(6)] == [0] * 5 + [None]
    waits = [spend(task, Cause.TRANSIENT, options) for _ in range(8)]
    assert waits == [2, 4, 8, 16, 32, 60, 60, None]


@pytest.mark.parametrize(
    ("header", "date", "wait"),
    [
        ("3", None, 3),
        (" 1.5, 1.5", None, 1.5),
        ("Thu, 01 Jan 1970 00:02:00 GMT", None, 20),
        ("Thu Jan  1 00:02:00 1970", None, 20),
        ("Thu, 01 Jan 1970 00:00:05 GMT", None, 0),
        ("Fri, 01 Jan 2100 00:00:07 GMT", "Fri, 01 Jan 2100 00:00:00 GMT", 7),
        ("9" * 400, None, 365 * 86400),
        *((junk, None, None) for junk in ("", "-1", "nan", "soon", "٣", "1 Jan 99999999999 0:0")),
    ],
)
def test_retry_after(header, date, wait):
    assert retry_after(header, 100, date) == wait


def test_a_host_that_is_looked_at_after_its_last_fetch_is_still_forgotten(monkeypatch):
    monkeypatch.setattr(frontier_module, "MAX_IDLE_HOSTS", 5)
    gate = RobotsGate(obey=False, exempt_seeds=False, single_depth=False)
    frontier = Frontier(Politeness(PaceOptions()), gate)
    for number in range(1, 100):
        frontier.add(Task(number, b"", f"http://{number}.test/", f"{number}.test"), 0)
        task = frontier.take(0)
        frontier.release(task, 0)
        frontier.host(task.host).unreachable += 1
        frontier.finish([task], True, 0)
        frontier.committed()
    assert frontier.host("1.test").unreachable == 0
    assert frontier.host("99.test").unreachable == 1
