"""robots.txt on many hosts: when it is fetched, how much is kept, and how it is searched."""

import re
from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from sitewalk import FetchResponse, crawl
from sitewalk.frontier import robots_gate
from sitewalk.frontier.frontier import TURN
from sitewalk.standards.robots import parse_robots
from sitewalk.standards.robots_index import indexed
from tests.support.fake_clock import FakeWeb, tree
from tests.support.sites import links, text

SEEDS = [f"http://h{n}.test/0" for n in range(500)]


def rules(body):
    return FetchResponse(200, {}, f"User-agent: *\n{body}".encode())


def robots_requests(web):
    return Counter(asked.host for asked, _ in web.log if asked.path == "/robots.txt")


def test_robots_txt_is_fetched_only_for_hosts_whose_pages_are():
    web = FakeWeb(lambda asked: "")
    stats = web.crawl(SEEDS, max_pages=50)
    assert (stats.stop_reason, stats.pages, robots_requests(web).total()) == ("max_pages", 50, 50)


def test_a_page_that_robots_txt_refuses_leaves_its_place_to_another_host():
    web = FakeWeb(lambda a: "", robots=lambda a: 404 if "7" in a.host else rules("Disallow: /"))
    stats = web.crawl(SEEDS, max_pages=20, untrusted_seeds=True)
    assert (stats.pages, robots_requests(web).total()) == (20, 20 + stats.skipped)
    assert stats.queued > 0


def test_pages_do_not_wait_until_every_robots_txt_is_fetched():
    web = FakeWeb(lambda asked: "")
    stats = web.crawl(SEEDS, max_time=0.1)
    assert stats.pages >= 64
    assert robots_requests(web).total() <= stats.pages + 64


def test_rules_past_the_caches_size_are_fetched_again_and_still_obeyed(monkeypatch):
    monkeypatch.setattr(robots_gate, "MAX_RULES_BYTES", 40)
    web = FakeWeb(tree(15), robots=lambda asked: rules("Disallow: /14"))
    stats = web.crawl(SEEDS[:10])
    assert (stats.pages, stats.by_skip_reason) == (140, {"robots": 10})
    assert 10 < robots_requests(web).total() < 140


def test_a_large_file_is_kept_at_about_its_own_size_and_few_of_its_rules_are_tried():
    lines = [f"Disallow: /section/{n}/private" for n in range(1500)]
    body = "\n".join(["User-agent: *", *lines, *(f"Disallow: /*?p{n}=" for n in range(300))])
    index = parse_robots(body).rules
    assert index.size < 2 * len(body)
    for target, path in (("/section/7/private/x", "/section/7/private"), ("/a?p77=1", "/*?p77=")):
        assert index.blocking_path(target) == path
        assert len(list(index.candidates(target))) < 10


PATHS = st.text("ab/*", min_size=1, max_size=7).flatmap(lambda p: st.sampled_from([p, p + "$"]))


@settings(max_examples=200)
@given(st.lists(st.tuples(st.booleans(), PATHS), max_size=20), st.text("ab/", max_size=10))
def test_the_index_decides_as_trying_every_rule_does(every, target):
    every = [*every, (False, "*" + target[2:7])]
    matching = [
        (-len(p), not allows, p) for allows, p in every if re.match(p.replace("*", ".*"), target)
    ]
    _, blocks, path = min(matching)
    assert indexed(every).blocking_path(target) == (path if blocks else None)


def test_bytes_that_are_not_utf_8_do_not_stop_the_rules_from_reaching_the_producer(serve):
    body = b"Sitemap: /\xff.xml\nUser-agent: mine\nDisallow: /\xe9\nDisallow: /no"
    site = serve({"/robots.txt": text(body), "/": links("/no", "/%E9")})
    assert crawl(site.url, robots_agent="mine").run().by_skip_reason == {"robots": 2}


def test_among_many_hosts_each_gets_a_few_requests_in_a_row_and_none_gets_them_all():
    web = FakeWeb(tree(TURN + 1))
    assert web.crawl(SEEDS[:300]).pages == 300 * (TURN + 1)
    early = Counter(asked.host for asked, _ in web.log[: 100 * TURN])
    assert max(early.values()) == TURN
    assert len(early) < 200


def test_under_a_page_limit_every_seed_comes_before_any_link():
    web = FakeWeb(tree(12))
    web.crawl(SEEDS[:400], max_pages=400)
    assert {asked.path for asked, _ in web.log} == {"/robots.txt", "/0"}
