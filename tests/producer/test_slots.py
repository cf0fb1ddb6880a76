"""A slow, plain answer frees its slot before it is parsed. Any other answer keeps it."""

import msgspec
import pytest

from sitewalk import Headers, crawl
from sitewalk.config.crawling import PaceOptions
from sitewalk.consumer.config import ConsumerConfig
from sitewalk.consumer.loop import Consumer
from sitewalk.consumer.messages import Job, Report
from sitewalk.fetch.protocol import FetchResponse
from sitewalk.frontier.frontier import Frontier
from sitewalk.frontier.politeness import Politeness
from sitewalk.frontier.robots_gate import RobotsGate
from sitewalk.tasks import Task
from tests.support.sites import Reply

SLOW = 0.06


def started(**pace):
    """A frontier with six tasks of one host, and those of them that may start."""
    gate = RobotsGate(obey=False, exempt_seeds=False, single_depth=False)
    frontier = Frontier(Politeness(PaceOptions(**pace)), gate)
    for id in range(1, 7):
        frontier.add(Task(id, bytes([id]), f"http://a.test/{id}", "a.test", "page", "link", 1), 0)
    return frontier, list(iter(lambda: frontier.take(0), None))


@pytest.mark.parametrize("pace", [{"per_host": 2}, {"concurrency": 2, "per_host": 8}])
def test_a_slot_is_freed_once(pace):
    frontier, (first, _) = started(**pace)
    frontier.free_slot(first, 0)
    assert frontier.take(0) and not frontier.take(0)
    frontier.release(first, 0)
    assert not frontier.take(0)


@pytest.mark.parametrize("pace", [{"per_host": 1}, {"concurrency": 1}, {"delay": 1.0}])
def test_one_at_a_time_waits_for_the_outcome(pace):
    frontier, (only,) = started(**pace)
    frontier.free_slot(only, 0)
    assert not frontier.take(60)
    frontier.release(only, 60)
    assert frontier.take(62)


def test_a_crawl_is_not_over_while_a_page_is_unread():
    frontier, tasks = started(per_host=6)
    for task in tasks:
        frontier.free_slot(task, 0)
    assert not frontier.is_idle
    for task in tasks:
        frontier.release(task, 0)
    assert frontier.is_idle


def test_the_next_request_goes_while_a_handler_is_at_work(serve, tmp_path):
    asked = tmp_path / "asked"

    def last(seen):
        asked.touch()
        return "ok"

    def handler(ctx):
        import time

        while not asked.exists():  # until its time limit, if its own slot is needed for /last
            time.sleep(0.01)

    site = serve({"/a": Reply(delay=SLOW), "/b": Reply(delay=SLOW), "/last": last})
    seeds = [site(path) for path in ("/a", "/b", "/last")]
    options = {"per_host": 2, "workers": 1, "handler_timeout": 20, "max_retries": 0}
    assert crawl(seeds, handler=handler, **options).run().failed == 0


def test_a_cookie_counts_before_its_slot_is_used_again(serve):
    sets = Reply(headers={"Set-Cookie": "seen=1"}, delay=SLOW)
    site = serve({"/a": sets, "/b": sets, "/last": "ok"})
    crawl([site(path) for path in ("/a", "/b", "/last")], per_host=2).run()
    assert [seen.headers["Cookie"] for seen in site.requests if seen.path == "/last"] == ["seen=1"]


def test_no_slot_is_freed_ahead_of_a_429_that_came_first():
    sent = []
    consumer = Consumer(ConsumerConfig(offline=True), sent.append)

    def freed_after(*statuses):
        """The jobs that are freed early, when these slow answers wait to be read together."""
        sent.clear()
        for id, status in enumerate(statuses):
            consumer._done(Job(id, "http://a.test/"), -1.0, FetchResponse(status, Headers([]), b""))
        reports = []
        while sum(len(each.outcomes) for each in reports) < len(statuses):
            consumer.step(0)
            reports = [msgspec.msgpack.decode(each, type=Report) for each in sent]
        return [id for each in reports for id in each.answered]

    assert freed_after(200, 429, 200, 200) == [0]
    assert freed_after(200, 200) == [0, 1]


def test_once_a_handler_has_throttled_no_slot_is_freed_early():
    sent = []
    config = ConsumerConfig(offline=True, in_process=True, handler=lambda ctx: ctx.throttle(1))
    consumer = Consumer(config, sent.append)
    for id in range(2):
        consumer._done(Job(id, "http://a.test/"), -1.0, FetchResponse(200, Headers([]), b""))
        consumer.step(0)
    reports = [msgspec.msgpack.decode(each, type=Report) for each in sent]
    assert [id for each in reports for id in each.answered] == [0]
