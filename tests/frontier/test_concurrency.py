"""Requests at once follow the host's latency: whole crawls on the fake clock."""

import heapq
from random import Random
from statistics import mean, median

import pytest

from sitewalk import FetchResponse
from tests.support.fake_clock import FakeWeb, tree
from tests.support.sites import links

LATENCIES = {
    "steady": lambda random: 0.05,
    "noisy": lambda random: 0.05 * random.lognormvariate(0, 0.5),
    "mixed": lambda random: 0.15 if random.random() < 0.3 else 0.01,
}


class Server:
    """A site with so many workers. A request waits for the first that is free."""

    def __init__(self, workers, latency="steady", seed=0, pages=None, status=None):
        self.free_at = [0.0] * workers
        self.waits = []
        self.web = FakeWeb(self._answer)
        self._service_time = lambda: LATENCIES[latency](self._random)
        self._random = Random(seed)
        self._pages = pages or tree(800)
        self._status = status or (lambda asked: None)

    def _answer(self, asked):
        done_at = max(asked.at, self.free_at[0]) + self._service_time()
        heapq.heapreplace(self.free_at, done_at)
        self.web.latency = done_at - asked.at
        self.waits.append(self.web.latency)
        return self._status(asked) or self._pages(asked)

    def at_once(self, after=0.0):
        return [asked.at_once for asked, _ in self.web.log if asked.at > after]


def crawled(*args, options=None, **keywords):
    server = Server(*args, **keywords)
    server.web.crawl(**options or {})
    return server


def test_a_host_that_stays_quick_gets_32_within_a_few_rounds():
    server = crawled(100)
    assert max(server.at_once()) == 32
    assert server.at_once().index(32) < 150


@pytest.mark.parametrize("seed", range(3))
def test_noisy_latency_does_not_hold_back_a_host_with_room(seed):
    server = crawled(100, "noisy", seed)
    assert max(server.at_once()) == 32
    assert mean(server.at_once()) > 16


@pytest.mark.parametrize("seed", range(3))
def test_a_mix_of_quick_and_slow_pages_is_not_taken_for_an_overload(seed):
    server = crawled(100, "mixed", seed)
    capped = crawled(100, "mixed", seed, options={"per_host": 8})
    assert server.web.now < 1.05 * capped.web.now


def test_a_server_with_four_workers_never_gets_more_than_8():
    assert max(crawled(4).at_once()) == 8


@pytest.mark.slow
@pytest.mark.parametrize("latency", LATENCIES)
@pytest.mark.parametrize("seed", range(3))
def test_a_small_server_answers_about_as_quickly_as_with_a_cap_of_8(latency, seed):
    server = crawled(4, latency, seed)
    capped = crawled(4, latency, seed, options={"per_host": 8})
    assert median(server.waits) < 1.15 * median(capped.waits)


@pytest.mark.slow
def test_a_server_with_room_for_16_is_kept_busy_but_not_queued():
    server = crawled(16, pages=tree(3000))
    assert len(server.waits) / server.web.now > 0.85 * 16 / 0.05
    assert mean(server.waits) < 0.06


def test_a_host_that_slows_down_is_brought_back_to_8():
    def busy_after_a_second(asked):
        if asked.at > 1:
            del server.free_at[4:]

    server = Server(100, status=busy_after_a_second, pages=tree(1200))
    server.web.crawl()
    assert max(server.at_once()) == 32
    assert max(server.at_once(after=3)) <= 8


def test_a_size_that_was_never_used_is_not_doubled():
    def chain_then_listing(asked):
        number = int(asked.path[1:])
        if number == 200:
            return links(*(f"/{n}" for n in range(201, 500)))
        return links(f"/{number + 1}") if number < 200 else "leaf"

    server = crawled(4, pages=chain_then_listing)
    assert max(server.at_once()) == 8


def once(path, answer):
    answers = [answer]
    return lambda asked: answers.pop() if asked.path == path and answers else None


WALL = FetchResponse(403, {"cf-mitigated": "challenge"})


@pytest.mark.slow
@pytest.mark.parametrize("refusal", [429, 503, WALL], ids=["429", "503", "wall"])
def test_after_a_refusal_a_host_gets_8_or_fewer_also_on_resume(refusal, tmp_path):
    store = tmp_path / "site.db"
    server = Server(100, status=once("/300", refusal), pages=tree(2500))
    server.web.crawl(store=store, max_pages=1800)
    server.web.crawl(store=store, resume=True, max_pages=5000)
    refused_at = next(asked.at for asked, _ in server.web.log if asked.path == "/300")
    assert max(server.at_once()) == 32
    assert max(server.at_once(after=refused_at + 0.051)) == 8


@pytest.mark.parametrize("status", [500, 502])
def test_a_server_error_brings_them_down_at_once_but_not_for_good(status):
    server = crawled(100, status=once("/300", status))
    failed_at = next(asked.at for asked, _ in server.web.log if asked.path == "/300")
    later = server.at_once(after=failed_at + 0.051)
    assert max(later[:8]) <= 8
    assert max(later) == 32


@pytest.mark.parametrize("secret", [{"auth": "me:pw"}, {"header": {"Authorization": "Bearer x"}}])
def test_with_credentials_they_never_pass_8(secret):
    assert max(crawled(100, options=secret).at_once()) == 8


def test_a_password_in_the_seed_is_a_credential():
    assert max(crawled(100, options={"seeds": "http://me:pw@a.test/0"}).at_once()) == 8
