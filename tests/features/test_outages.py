"""Outages, broken sections and rate limits: whole crawls at default settings, on a fake clock."""

from collections import Counter
from random import Random

import pytest

from sitewalk import FetchError, FetchResponse, Request, open_store
from sitewalk.store.notes import HOSTS
from tests.support.fake_clock import FakeWeb, Limit, tree
from tests.support.sites import links

RESET = FetchError("connection", "the connection broke")
REFUSED = FetchError("connect", "cannot connect to a.test")
TIMEOUT = FetchError("timeout", "no complete answer")


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def down(pages, how, start, end):
    return lambda asked: how if start <= asked.at < end else pages(asked)


def flat(size, other=lambda number: ""):
    """/0 links to all the rest."""
    index = links(*(f"/{n}" for n in range(1, size)))
    return lambda asked: index if asked.path == "/0" else other(int(asked.path[1:]))


def limited(limit, status=429):
    pages = tree(10**6)
    return lambda asked: pages(asked) if limit.allows(asked.at) else status


@pytest.mark.parametrize("how", [503, RESET, slow(500), slow(REFUSED), slow(TIMEOUT)], ids=str)
def test_an_outage_of_two_minutes_loses_no_page_and_gets_few_requests(how):
    web = FakeWeb(down(tree(200), how, 0.4, 120))
    stats = web.crawl(per_host=8)
    assert (stats.by_status, stats.failed, stats.problem) == ({200: 200}, 0, None)
    assert 5 < len(web.statuses(0.4, 120)) < 25
    assert web.now < 190


def test_a_quick_host_that_goes_down_gets_one_round_of_requests_and_then_few():
    web = FakeWeb(down(tree(500), 503, 0.4, 120))
    assert web.crawl().by_status == {200: 500}
    assert 8 < len(web.statuses(0.4, 0.42)) <= 32
    assert 5 < len(web.statuses(0.42, 120)) < 17


def test_an_outage_spends_no_retry_even_of_the_only_url_in_the_queue():
    tries = iter([500, 500, 500])
    chain = down(lambda a: links("/1") if a.path == "/0" else next(tries, ""), 503, 0.03, 100)
    assert FakeWeb(chain).crawl().by_status == {200: 2}


def test_the_progress_says_what_the_crawl_is_waiting_for(caplog):
    web = FakeWeb(down(tree(400), 503, 0.3, 10))
    said = []
    web.crawl(on_progress=lambda stats: said.append(stats.waiting))
    assert "waiting for a.test (next try in 8s; down: HTTP 503)" in said
    assert (said[0], said[-1]) == (None, None)
    assert caplog.text.count("a.test is down (HTTP 503): waiting up to 300s") == 1


@pytest.mark.parametrize(
    ("headers", "why"),
    [({}, "its 429s need a pause of 16s"), ({"Retry-After": "60"}, "it asked for a pause of 60s")],
)
def test_a_host_is_said_to_have_asked_for_a_pause_only_if_it_did(headers, why):
    web = FakeWeb(down(tree(400), FetchResponse(429, headers), 0.3, 1000))
    assert f"{why}, past --max-wait" in web.crawl(max_wait=10).problem


def test_past_max_wait_the_host_is_given_up_with_its_urls_queued_until_a_resume(tmp_path):
    web, path = FakeWeb(down(tree(400), 503, 0.3, 200)), tmp_path / "site.db"
    stats = web.crawl(store=path, max_wait=100)
    assert (stats.stop_reason, stats.failed) == ("host_given_up", 0)
    assert "past --max-wait" in stats.problem
    assert 100 <= web.now < 102
    with open_store(path) as store:
        facts = store.get(HOSTS["a.test"])
    assert (facts.given_up, facts.trouble) == (
        True,
        "it has been down for 100s (HTTP 503), past --max-wait",
    )

    queued = stats.queued
    stats = web.crawl(
        store=path, resume=True, max_wait=50
    )  # still down, though its robots.txt answers
    assert (stats.stop_reason, stats.failed, stats.queued) == ("host_given_up", 0, queued)
    assert 150 <= web.now < 160

    web.now = 200
    stats = web.crawl(store=path, resume=True)
    assert (stats.by_status, stats.problem) == ({200: 400}, None)
    with open_store(path) as store:
        assert not store.get(HOSTS["a.test"]).given_up


@pytest.mark.parametrize(("how", "retries"), [(503, 3), (REFUSED, 3), (REFUSED, 0)], ids=str)
def test_a_resume_waits_for_a_host_that_is_down_as_it_starts(how, retries, tmp_path):
    web = FakeWeb(down(tree(60), how, 10, 130), robots=down(lambda asked: 404, how, 10, 130))
    web.crawl(store=tmp_path / "site.db", max_pages=20, max_retries=retries)
    web.now = 10
    stats = web.crawl(store=tmp_path / "site.db", resume=True, max_pages="none")
    assert (stats.by_status, stats.failed, stats.problem) == ({200: 60}, 0, None)
    assert sum(10 <= asked.at < 130 for asked, _ in web.log) < 15


def test_other_hosts_go_on_while_one_is_down():
    pages = tree(100)
    web = FakeWeb(lambda a: 503 if a.host == "a.test" and 0.2 < a.at < 60 else pages(a))
    assert web.crawl(["http://a.test/0", "http://b.test/0"]).pages == 200
    assert max(asked.at for asked, _ in web.log if asked.host == "b.test") < 1


@pytest.mark.parametrize("status", [500, slow(503)])
def test_a_broken_section_does_not_stall_the_rest_and_makes_the_crawl_incomplete(status):
    web = FakeWeb(flat(400, lambda number: status if 50 <= number < 250 else ""))
    stats = web.crawl()
    assert stats.by_status == {200: 200, status: 200}
    assert "200 of 400 pages failed" in stats.problem
    assert web.now < 25  # a page's own retries take 14 s
    asked = Counter(asked.path for asked, _ in web.log)
    assert {asked[f"/{n}"] for n in range(50, 250)} == {4}
    assert len(web.log) < 1000 + 45


def test_a_page_that_worked_once_and_then_broke_does_not_pass_for_an_outage():
    seen = set()

    def once(number):
        is_broken = number in seen or number in (1, 2, 3)
        seen.add(number)
        return 500 if is_broken else ""

    index = iter([links(*(f"/{n}" for n in range(1, 30)))])
    web = FakeWeb(lambda a: next(index, 500) if a.path == "/0" else once(int(a.path[1:])))
    stats = web.crawl(per_host=1, max_wait=30)
    assert stats.by_status[200] == 27


def test_a_page_that_brings_its_host_down_every_time_fails_in_the_end():
    crashed = [-100]

    def answer(asked):
        if asked.at < crashed[0] + 20:
            return 502
        if asked.path == "/1":
            crashed[0] = asked.at
            return 502
        return links("/1")

    stats = FakeWeb(answer).crawl()
    assert (stats.stop_reason, stats.by_status) == ("done", {200: 1, 502: 1})


def test_images_that_still_answer_do_not_hide_an_outage():
    pages = down(tree(400), 502, 0.4, 60)

    def answer(asked):
        if asked.path.endswith(".png"):
            return 200
        page = pages(asked)
        return f'{page}<img src="{asked.path}.png">' if isinstance(page, str) else page

    stats = FakeWeb(answer).crawl(check_assets=True)
    assert (stats.by_status, stats.checked) == ({200: 400}, 400)


def test_a_host_whose_links_are_only_checked_is_not_waited_for():
    index = links(*(f"http://other.test/{n}" for n in range(8)))
    web = FakeWeb(lambda a: index if a.host == "a.test" else 200 if a.path == "/0" else RESET)
    assert web.crawl(check_external=True).checked == 8
    assert web.now < 20


def test_a_post_is_never_sent_again_as_a_probe():
    web = FakeWeb(lambda asked: 500 if asked.path == "/1" else "")
    web.crawl([Request.form("http://a.test/order", {}), "http://a.test/1"])
    assert Counter(asked.path for asked, _ in web.log)["/order"] == 1


def test_a_seed_that_cannot_be_reached_says_why_at_the_first_try(caplog):
    logged = []
    web = FakeWeb(None, robots=lambda asked: logged.append(caplog.text) or REFUSED)
    web.crawl()
    assert "cannot connect to a.test; trying again in 2s" in logged[1]
    assert caplog.text.count("trying again") == 1


@pytest.mark.parametrize(
    ("rate", "burst", "status"), [(10, 0, 429), slow(20, 5, 429), slow(10, 0, 503), slow(2, 0, 429)]
)
def test_a_rate_limit_is_learnt(rate, burst, status):
    web = FakeWeb(limited(Limit(rate, burst), status))
    assert web.crawl(max_time=60).failed == 0
    statuses = web.statuses()
    assert statuses.count(200) >= 0.7 * rate * 60
    assert statuses.count(status) < 0.1 * len(statuses)


def test_the_rate_is_kept_across_a_resume_and_rises_once_the_limit_is_lifted(tmp_path):
    limit, path = Limit(1), tmp_path / "site.db"
    web = FakeWeb(limited(limit))
    web.crawl(store=path, max_time=60)
    web.now = 100
    web.crawl(store=path, resume=True, max_time=15)
    assert web.statuses(100).count(429) <= 2 < 9 <= web.statuses(100).count(200)
    limit.per_second = 1e9
    web.crawl(store=path, resume=True, max_time=None, max_pages=500)
    assert len(web.statuses(web.now - 1)) > 20


def test_retry_after_is_obeyed_as_well():
    busy = FetchResponse(429, {"Retry-After": "3"})
    web = FakeWeb(limited(Limit(10), busy))
    web.crawl(max_time=20, per_host=1)
    refusals = [asked.at for asked, status in web.log if status == 429]
    assert refusals
    assert not any(web.statuses(at + 0.001, at + 3) for at in refusals)


@pytest.mark.parametrize(("status", "seconds"), [slow(429, 150), slow(503, 25)])
def test_a_host_that_refuses_one_request_in_ten_at_any_pace_is_not_slowed_to_a_halt(
    status, seconds
):
    random, pages = Random(1), tree(400)
    web = FakeWeb(lambda asked: status if random.random() < 0.1 else pages(asked))
    assert web.crawl().pages == 400
    assert web.now < seconds


@pytest.mark.parametrize("how", [502, slow(504), slow(RESET)], ids=str)
def test_a_host_that_takes_four_requests_at_once_gets_few_more(how):
    pages = tree(400)
    web = FakeWeb(lambda asked: how if asked.at_once > 4 else pages(asked))
    assert web.crawl().by_status == {200: 400}
    assert 400 < len(web.statuses()) < 425


def test_a_healthy_host_gets_each_page_once_and_eight_at_a_time():
    web = FakeWeb(tree(400))
    web.crawl()
    assert len(web.statuses()) == 400
    assert web.now < 400 * web.latency / 8 + 0.5
