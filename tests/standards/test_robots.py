import pytest

from sitewalk import Robots, crawl
from tests.support.commands import run
from tests.support.sites import Reply, links, redirect, text

STAR = "User-agent: *\n"


@pytest.mark.parametrize(
    ("body", "path", "allowed"),
    [
        (b"\xef\xbb\xbfUser-agent: *\nDisallow: /", "/x", False),
        ((STAR + "Disallow: /").encode("utf-16"), "/x", False),
        (STAR + "Disallow: /*.zip$", "/x.zip", False),
        (STAR + "Disallow: /*.zip$", "/x.zip?a", True),
        (STAR + "Disallow: /a\nAllow: /a/b", "/a/b", True),
        (STAR + "Disallow: /a\nAllow: /a/b", "/a/c", False),
        (STAR + "Disallow: /a\nAllow: /a", "/a", True),
        (STAR + "\r\r\nDISALLOW : /é # why", "/%c3%a9", False),
        (STAR + "Disallow: /a%2Ab", "/axb", True),
        (STAR + "Disallow: /", "/robots.txt", True),
        ("User-agent: site\nDisallow: /", "/x", True),
        ("User-agent: SiteWalk/2\nDisallow: /x\n" + STAR + "Disallow: /", "/y", True),
        ("User-agent: sitewalk\nSitemap: /s\nUser-agent: b\nDisallow: /", "/x", False),
        ("User-agent: sitewalk\nCrawl-delay: 1\nUser-agent: b\nDisallow: /", "/x", True),
        ("<html><body>Disallow: /</body></html>", "/x", True),
        (STAR + "Disallow: /" + "*a" * 40 + "b", "/" + "a" * 2000, True),
    ],
)
def test_rules(body, path, allowed):
    assert Robots(body, "sitewalk").allows("http://a.test" + path) is allowed


@pytest.mark.parametrize(
    ("written", "delay"),
    [("0.5", 0.5), ("86400", 86400), ("nan", None), ("inf", None), ("-1", None), ("soon", None)],
)
def test_crawl_delay(written, delay):
    assert Robots(f"{STAR}Crawl-delay: {written}", "sitewalk").crawl_delay == delay


def test_rules_past_the_size_limit_are_ignored_and_none_is_cut_in_half():
    padding = "#" * (512 * 1024 - len(STAR + "Disallow: /a\n\nDisallow: /")) + "\n"
    robots = Robots(STAR + "Disallow: /a\n" + padding + "Disallow: /b\n", "sitewalk")
    assert [robots.allows(path) for path in ("/a", "/b", "/c")] == [False, True, True]


def test_robots_txt_is_obeyed_by_default_and_asked_for_once(serve):
    site = serve({"/robots.txt": text(STAR + "Disallow: /no"), "/": links("/no", "/a", "/r")})
    site.pages["/r"] = redirect("/no/2")
    stats = crawl(site.url, user_agent="Mozilla/5.0").run()
    assert sorted(site.paths) == ["/", "/a", "/r"]
    assert len(site.hits("/robots.txt")) == 1
    assert stats.by_skip_reason == {"robots": 2}


def test_ignore_robots_never_asks(serve):
    site = serve({"/robots.txt": text(STAR + "Disallow: /"), "/": links("/a")})
    crawl(site.url, ignore_robots=True).run()
    assert [seen.path for seen in site.requests] == ["/", "/a"]


def test_only_a_seed_given_as_an_argument_is_exempt(serve, tmp_path):
    site = serve({"/robots.txt": text("User-agent: mybot\nDisallow: /"), "*": ""})
    (tmp_path / "seeds").write_text(site("/listed"))
    crawl(site("/named"), seeds=tmp_path / "seeds", robots_agent="mybot").run()
    assert site.paths == ["/named"]


def test_a_hosts_urls_wait_while_its_robots_txt_is_retried(serve):
    site = serve({"/robots.txt": [503, 429, text(STAR + "Disallow: /no")], "/": links("/no")})
    assert crawl(site.url, base_delay=0).run().problem is None
    assert [seen.path for seen in site.requests] == ["/robots.txt"] * 3 + ["/"]


def test_a_robots_txt_that_never_answers_has_its_urls_skipped_until_a_resume(serve):
    site = serve({"/robots.txt": 503, "/": ""})
    assert "robots.txt never answered" in run(site.url, "--base-delay", 0, code=3).stderr
    assert site.paths == []
    site.pages["/robots.txt"] = 403
    assert run(site.url, "--resume").stdout == site.url + "\n"


def test_a_silent_robots_txt_on_another_host_only_warns(serve):
    other = serve({"/robots.txt": 500})
    stats = crawl(serve({"/": links(other.url)}).url, scope="host", base_delay=0).run()
    assert (stats.problem, stats.by_skip_reason) == (None, {"robots_unreachable": 1})


def test_robots_txt_may_redirect_but_not_for_ever(serve):
    elsewhere = serve({"/rules": text(STAR + "Disallow: /no")})
    moved = serve({"/robots.txt": redirect(elsewhere("/rules")), "/": links("/no")})
    looping = serve({"/robots.txt": redirect("/robots.txt"), "/": links("/no")})
    crawl([moved.url, looping.url]).run()
    assert (moved.paths, looping.paths) == (["/"], ["/", "/no"])


@pytest.mark.parametrize(("crawl_delay", "delay"), [(0.2, 0.05), (0.05, 0.2)])
def test_the_gap_is_the_larger_of_crawl_delay_and_delay_across_consumers(serve, crawl_delay, delay):
    robots = text(f"{STAR}Crawl-delay: {crawl_delay}")
    site = serve({"/robots.txt": robots, "/": links("/a", "/b", "/c"), "*": Reply()})
    crawl(site.url, delay=delay, jitter=20, workers=3, per_host=8).run()
    assert len(site.gaps()) == 4
    assert min(site.gaps()) >= 0.2


def test_robots_mode_leaves_half_a_second_when_nothing_else_is_asked(serve):
    site = serve({"/": ""})
    crawl(site.url, robots=True).run()
    assert site.gaps()[0] >= 0.5


def test_a_long_crawl_delay_is_announced_and_obeyed(serve, caplog):
    site = serve({"/robots.txt": text(STAR + "Crawl-delay: 86400"), "/": ""})
    walk = crawl(site.url)
    walk.on("progress", lambda _: "86400s between requests" in caplog.text and walk.stop())
    assert walk.run().queued == 1
    assert site.paths == []
