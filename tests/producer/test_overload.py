"""Retries, pauses and giving up."""

import threading
from itertools import pairwise

from sitewalk import crawl
from tests.support.commands import rows, run
from tests.support.sites import Raw, Reply, closed_port, links, redirect


def busy(wait, status=429):
    return Reply(status=status, headers={"Retry-After": str(wait)})


def test_network_errors_408_and_5xx_are_retried_and_other_4xx_never(serve):
    flaky = {f"/{status}": [status, "ok"] for status in (408, 500, 503, 400, 403, 404)}
    site = serve(
        {"/": links(*flaky, "/drop"), **flaky, "/drop": [Raw(b"HTTP/1.1 200 OK\r\nCont"), "ok"]}
    )
    walk = crawl(site.url, base_delay=0)
    statuses = {
        path: page.status for path, page in site.by_path(walk).items() if page.status != 200
    }
    assert statuses == {"/400": 400, "/403": 403, "/404": 404}
    assert (walk.stats.retries, walk.stats.failed) == (4, 0)


def test_retries_back_off_and_then_the_page_fails(serve):
    site = serve({"/": links("/down"), "/down": 500})
    down = site.by_path(crawl(site.url, base_delay="50ms"))["/down"]
    assert (down.status, down.error.kind) == (500, "http")
    gaps = [after.start - before.end for before, after in pairwise(site.hits("/down"))]
    assert len(site.hits("/down")) == 4
    assert all(gap >= least for gap, least in zip(gaps, (0.05, 0.1, 0.2), strict=True))


def test_retry_after_pauses_the_whole_host_while_others_go_on(serve):
    asked = threading.Event()
    site = serve({"/": links("/a", "/b"), "/a": [lambda _: asked.set() or busy(300, 503)]})
    other = serve({"/": lambda _: asked.wait(60) and links("/1"), "/1": links("/2"), "/2": ""})
    for page in crawl([site.url, other.url], per_host=1):
        if page.url == other("/2"):
            break
    assert site.paths == ["/", "/a"]


def test_a_pause_lasts_as_long_as_asked_and_survives_a_restart(serve):
    site = serve({"/": [busy(3), "ok"]})
    first = crawl(site.url)
    first.on("progress", lambda stats: stats.retries and first.stop()).run()
    assert crawl(site.url, resume=True).run().by_status == {200: 1}
    refused, following = site.requests[1:3]
    assert following.start - refused.end >= 2.99


def test_429s_have_a_budget_of_their_own(serve):
    site = serve({"/": links("/five", "/never"), "/five": [*[busy(0)] * 5, "ok"], "/never": 429})
    pages = site.by_path(crawl(site.url, max_retries=0, base_delay=0))
    assert (pages["/five"].status, pages["/never"].status) == (200, 429)
    assert (pages["/never"].error.kind, len(site.hits("/never"))) == ("http", 6)


def test_a_wait_past_the_cap_gives_the_host_up_and_leaves_it_resumable(serve):
    site = serve({"/": links("/a", "/b"), "/a": [busy(3600), "ok"], "/b": ""})
    first = run(site.url, "--per-host", 1, code=3)
    assert "gave up on 127.0.0.1" in first.stderr
    assert "--resume" in first.stderr
    assert run(site.url, "--resume").stdout.split() == [site("/a"), site("/b")]


def test_a_host_that_only_ever_throttles_is_given_up(serve):
    other = serve({"*": 429})
    site = serve({"/": links(*(other(f"/{n}") for n in range(100)))})
    stats = crawl(site.url, scope="host", base_delay=0).run()
    assert (stats.stop_reason, stats.problem) == ("host_given_up", None)
    assert stats.queued > 90


def test_concurrency_backs_off_under_overload(serve):
    site = serve({"/": links(*(f"/{n}" for n in range(40))), "*": Reply(status=503, delay=0.03)})
    crawl(site.url, per_host=8, max_retries=0).run()
    last = site.requests[-10:]
    assert all(after.start >= before.end for before, after in pairwise(last))


def test_a_dead_seed_is_a_failure_row_one_line_and_exit_3():
    done = run(closed_port(), "-l", "--base-delay", 0, "-f", "jsonl", code=3)
    ((row,), (line,)) = rows(done.stdout), done.stderr.splitlines()
    assert (row["status"], row["error"]["kind"]) == (None, "connect")
    assert line.startswith("error: cannot connect to 127.0.0.1")


def test_a_seed_that_answers_404_is_not_a_success(serve):
    assert "HTTP 404" in run(serve().url, "-s", code=3).stderr


def test_a_dead_link_to_another_host_only_warns(serve):
    dead = closed_port()
    done = run(serve({"/": links(dead)}).url, "--base-delay", 0)
    assert f"warning: {dead} failed: cannot connect" in done.stderr


def test_a_site_that_goes_down_keeps_its_queue(serve):
    site = serve({"/": links(*(f"/{n}" for n in range(50))), "*": ""})
    crawl(site.url, max_pages=1, max_retries=0).run()
    site.close()
    stats = crawl(site.url, resume=True, max_pages=None, max_wait=0.05).run()
    assert (stats.queued, stats.failed) == (50, 0)
    assert "gave up" in stats.problem
    stats = crawl(site.url, resume=True, ignore_robots=True).run()
    assert stats.queued >= 30
    assert "cannot connect" in stats.problem


def test_a_seed_that_waits_on_a_host_that_was_given_up_is_no_success(serve):
    other = serve({"/robots.txt": busy(9999)})
    site = serve({"/robots.txt": redirect(other("/robots.txt")), "/": ""})
    stats = crawl(site.url).run()
    assert (stats.stop_reason, stats.pages, stats.queued) == ("host_given_up", 0, 1)
    assert "no seed ended in a 2xx" in stats.problem
