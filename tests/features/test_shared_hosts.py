"""Crawls that share a folder are, together, as polite as one."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import pairwise

from sitewalk.config.options import parse_options
from sitewalk.features.shared_hosts import SLOTS, SharedHost, SharedHosts
from sitewalk.run.crawl import Crawl
from sitewalk.run.spec import make_spec
from sitewalk.standards.urls import host_of
from tests.support.commands import wait_until
from tests.support.sites import Reply, links, text


def crawl_sharing(folder, urls, **options):
    options = {"in_process": True, "store": ":memory:", **options}
    spec = make_spec(urls, parse_options(options))
    return Crawl(replace(spec, features=(partial(SharedHosts, folder=folder),))).run()


def together(*calls):
    with ThreadPoolExecutor(len(calls)) as threads:
        return list(threads.map(lambda call: call(), calls))


def test_a_crawl_delay_holds_between_the_pages_of_two_crawls(serve, tmp_path):
    robots = text("User-agent: *\nCrawl-delay: 0.1")
    site = serve({"/robots.txt": robots, "/": links("/a", "/b"), "*": "<p>A page"})
    crawl = partial(crawl_sharing, tmp_path, site.url)
    assert [stats.pages for stats in together(crawl, crawl)] == [3, 3]
    pages = [seen for seen in site.requests if seen.path != "/robots.txt"]
    assert min(b.start - a.end for a, b in pairwise(pages)) > 0.09


def test_two_crawls_have_no_more_requests_in_flight_than_one_may(serve, tmp_path):
    site = serve({"/robots.txt": 404, "*": Reply("<p>A page", delay=0.1)})
    urls = [site(f"/{number}") for number in range(2 * SLOTS)]
    crawl = partial(crawl_sharing, tmp_path, urls, per_host=SLOTS)
    assert [stats.pages for stats in together(crawl, crawl)] == [len(urls)] * 2
    assert 1 < site.most_at_once <= SLOTS
    assert list(tmp_path.glob("*.[0-9]")) == []


def test_a_pause_that_one_crawl_was_asked_for_holds_for_the_next(serve, tmp_path):
    site = serve({"/": Reply(status=429, headers={"Retry-After": "100"})})
    crawl_sharing(tmp_path, site.url, max_wait=1)
    assert SharedHost(tmp_path, host_of(site.url)).pause_left() > 50
    asked = len(site.requests)
    assert crawl_sharing(tmp_path, site.url, max_time=0.3).stop_reason == "max_time"
    assert len(site.requests) == asked


def test_a_crawl_leaves_no_thread_behind(serve, tmp_path):
    before = set(threading.enumerate())
    crawl_sharing(tmp_path, serve({"/": links("/a", "/b")}).url)
    ours = ("fetch", "turns", "deadlines")
    wait_until(lambda: not [t for t in set(threading.enumerate()) - before if t.name in ours])
