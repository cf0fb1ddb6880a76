"""Trap detection, priorities and the limit for each domain, in whole crawls."""

from collections import Counter

import pytest

from sitewalk import CrawlError, Request, UsageError, audit, check, crawl, explain, open_store
from sitewalk.features.traps import families, feature
from sitewalk.standards.urls import UrlRules
from sitewalk.store.traps import traps_of
from tests.support.commands import run
from tests.support.sites import Reply, links, redirect, text

IN_TURN = {"workers": 1, "concurrency": 1}


@pytest.fixture
def small_budget(monkeypatch):
    monkeypatch.setattr(families, "SMALL_SITE", 55)


def month(seen):
    year = int(seen.path.partition("year=")[2])
    return "<p>No events</p>" + links(f"/events?year={year + 1}")


def calendar():
    return {"/": links("/events?year=2000", "/about"), "/about": "Us", "/events": month}


def test_a_cut_family_is_named_by_the_crawl_and_by_each_report(serve, tmp_path):
    site, store = serve(calendar()), tmp_path / "s.db"
    said = run("-l", site.url, "--store", store, "-w", 1).stderr
    with open_store(store) as crawled:
        [trap] = traps_of(crawled)
        [cut] = (entry.task.url for entry in crawled.entries("skipped"))
    assert (trap.name, trap.skipped) == ("127.0.0.1/events?year=*", 1)
    assert trap.fruitless <= trap.fetched < len(site.paths) == families.SMALL_SITE
    assert "127.0.0.1 looks endless" in said
    assert "more may lie behind them" in said
    assert str(trap) in said
    assert explain(store, cut).trap == trap
    report = check(store, soft_404=False)
    assert report.passed
    assert not site.hits(cut.removeprefix(site.origin))
    assert all(str(trap) in "".join(each.notes) for each in (report, audit(store)))


@pytest.mark.slow
def test_the_evidence_survives_resumes_and_follow_traps_lifts_it(serve, new_store, small_budget):
    site, options = serve(calendar()), {"store": new_store(), "resume": True, "workers": 1}
    ends = [crawl(site.url, max_pages=n, **options).run().stop_reason for n in (25, 45, 65)]
    assert ends == ["max_pages", "max_pages", "done"]
    with open_store(options["store"]) as crawled:
        assert [trap.skipped for trap in traps_of(crawled)] == [1]
    stats = crawl(site.url, max_pages=90, follow_traps=True, **options).run()
    assert (stats.pages, stats.skipped) == (90, 0)
    assert len(set(site.paths)) == len(site.paths)


@pytest.mark.slow
def test_the_suggested_flags_settle_a_growing_path(serve, tmp_path, small_budget):
    site = serve({"/": links("/gone/", "/a/page"), "/a/page": "A", "*": links("a/", "b/", "c/")})
    first = crawl(site.url, store=tmp_path / "s.db", workers=1).run()
    assert first.stop_reason == "done"
    assert first.pages < 200
    with open_store(tmp_path / "s.db") as crawled:
        flags = [word for trap in traps_of(crawled) for word in trap.flags]
    again = run("-l", site.url, "--follow-traps", "--max-pages", 100, *flags).stdout.split()
    assert site("/a/page") in again
    assert len(again) < first.pages


def test_a_queue_that_outgrows_the_crawl_is_explained_while_it_runs(serve, monkeypatch, caplog):
    def branch(seen):
        n = int(seen.path.partition("n=")[2] or 0)
        return links(*(f"/tree?n={3 * n + step}" for step in (1, 2, 3)))

    monkeypatch.setattr(feature, "_FIRST_ADVICE", 20)
    with caplog.at_level("INFO", "sitewalk"):
        crawl(serve({"*": branch}).url, max_pages=30, **IN_TURN).run()
    [advice] = (message for message in caplog.messages if "outgrowing" in message)
    assert "/tree?n=*" in advice
    assert "--exclude" in advice


def test_a_family_that_keeps_yielding_is_named_once_the_queue_keeps_growing(
    serve, monkeypatch, caplog
):
    def branch(seen):
        n = int(seen.path.partition("n=")[2] or 0)
        return f"<p>Node {n}</p>" + links(*(f"/tree?n={3 * n + step}" for step in (1, 2, 3)))

    monkeypatch.setattr(feature, "_FIRST_ADVICE", 50)
    with caplog.at_level("INFO", "sitewalk"):
        crawl(serve({"*": branch}).url, max_pages=120, **IN_TURN).run()
    [advice] = (message for message in caplog.messages if "outgrowing" in message)
    assert "/tree?n=*" in advice


@pytest.mark.slow
@pytest.mark.parametrize("named_by", ["sitemap", "handler", "seed"])
def test_a_named_url_is_not_cut_though_a_link_came_first(serve, tmp_path, named_by, small_budget):
    def tokens(seen):
        year = int(seen.path.partition("year=")[2])
        return "<p>None</p>" + links(f"/events?year={2 * year}", f"/events?year={2 * year + 1}")

    def handler(ctx):
        ctx.enqueue_links()
        if ctx.url.endswith("/late"):
            ctx.enqueue(named)

    site = serve({"/": links("/events?year=1"), "/events": tokens, "/late": "Late"})
    options = {"store": tmp_path / "s.db", "resume": True, **IN_TURN}
    options |= {"handler": handler} if named_by == "handler" else {}
    crawl(site.url, max_pages=45, **options).run()
    with open_store(tmp_path / "s.db") as crawled:
        *_, other, named = (entry.task.url for entry in crawled.entries("queued"))
    site.pages["/map.txt"] = text(named)
    seed = {"sitemap": site("/map.txt"), "handler": site("/late"), "seed": named}[named_by]
    urls = [page.url for page in crawl(seed, max_pages=500, **options)]
    assert named in urls
    assert other not in urls


@pytest.mark.slow
def test_a_recrawl_that_gets_304s_ends_as_soon(serve, tmp_path, small_budget):
    def cached(seen):
        is_known = "If-None-Match" in seen.headers
        return 304 if is_known else Reply(month(seen), headers={"ETag": '"1"'})

    site = serve({**calendar(), "/events": cached})
    first = crawl(site.url, store=tmp_path / "a.db", workers=1).run()
    second = crawl(site.url, store=tmp_path / "b.db", since=tmp_path / "a.db", workers=1).run()
    assert first.pages == second.pages < 60


def test_ignored_parameters_are_globs_in_any_case_with_plain_brackets():
    rules = UrlRules(keep_params=True, ignore_param=("sort*", "f[a]"))
    url = "http://a.test/?Sort_by=1&fa=2&f%5Ba%5D=3&utm_x=4&resort&sort"
    assert rules.clean(url) == "http://a.test/?fa=2&utm_x=4&resort"
    assert rules.key("http://a.test/?sort=1") == rules.key("http://a.test/")


def test_an_ignored_parameter_is_not_sent_and_cannot_change_on_a_resume(serve, tmp_path):
    site, store = serve({"/": links("/a?s=1", "/a?s=2", "/a?s=1&id=1"), "/a": "A"}), tmp_path / "s"
    crawl(site.url, ignore_param="s", store=store, workers=1).run()
    assert sorted(site.paths) == ["/", "/a", "/a?id=1"]
    assert explain(store, "/a?s=9").state == "crawled"
    with pytest.raises(UsageError, match="--ignore-param cannot change"):
        crawl(site.url, ignore_param="t", store=store, resume=True).run()


def test_preferred_urls_go_first_also_after_a_resume(serve, tmp_path):
    site = serve({"/": links("/a", "/doc1", "/b", "/api1", "/doc2", "/c"), "*": "Leaf"})
    options = {"store": tmp_path / "s.db", "resume": True, **IN_TURN}
    crawl(site.url, prefer=["api", "glob:/doc*"], max_pages=2, **options).run()
    crawl(site.url, max_pages=3, **options).run()
    crawl(site.url, prefer="/c", max_pages=9, **options).run()
    assert site.paths == ["/", "/api1", "/doc1", "/c", "/a", "/b", "/doc2"]


@pytest.mark.slow
def test_a_function_rates_each_link_beyond_what_memory_holds(serve):
    many = "".join(f'<a href="/{n}"></a><a href="/{n}">{n / 7 - 500}</a>' for n in range(1500))
    site = serve({"/": many, "*": "Leaf"})
    crawl(site.url, priority=lambda link: float(link.text or "-inf"), max_pages=4, **IN_TURN).run()
    assert site.paths == ["/", "/1499", "/1498", "/1497"]


@pytest.mark.slow
def test_priorities_hold_between_hosts(serve):
    other = serve({"*": "Leaf"})
    site = serve({"/": links("/a", "/b", other("/best1"), other("/best2")), "*": "Leaf"})
    pages = crawl(site.url, scope="host", prefer="best", ignore_robots=True, **IN_TURN)
    assert [page.url for page in pages][1:3] == [other("/best1"), other("/best2")]


@pytest.mark.slow
def test_a_priority_that_is_no_number_is_named(serve):
    site = serve({"/": links("/a")})
    with pytest.raises(CrawlError, match=r"priority= failed on .*/a: .* not None"):
        crawl(site.url, priority=lambda link: None, workers=1).run()
    with pytest.raises(UsageError, match="a priority is a number, not 'high'"):
        crawl(Request(site.url, priority="high"))


@pytest.mark.parametrize("urgent", [{"front": True}, {"priority": 0.5}])
def test_a_request_keeps_its_place_with_max_depth(serve, urgent):
    def handler(ctx):
        ctx.enqueue_links()
        if ctx.url.endswith("/a"):
            ctx.enqueue(Request("/urgent", **urgent))

    site = serve({"/": links("/a", "/b"), "/a": links("/c"), "/urgent": links("/d"), "*": "Leaf"})
    stats = crawl(site.url, handler=handler, max_depth=2, **IN_TURN).run()
    assert site.paths == ["/", "/a", "/urgent", "/b", "/c"]
    assert (stats.stop_reason, stats.by_skip_reason) == ("done", {"depth": 1})


@pytest.mark.slow
def test_with_priorities_a_shorter_path_still_counts_until_the_page_is_fetched(serve):
    site = serve(
        {
            "/": links("/p1", "/slow"),
            "/p1": links("/p2"),
            "/p2": links("/x", "/p3"),
            "/p3": links("/y"),
            "/slow": links("/x", "/y"),
            "/x": links("/z"),
            "*": "Leaf",
        }
    )
    pages = site.by_path(crawl(site.url, prefer="/p", max_depth=3, **IN_TURN))
    assert site.paths[:4] == ["/", "/p1", "/p2", "/p3"]
    assert [pages[path].depth for path in ("/x", "/y", "/z")] == [2, 2, 3]


def wide(seen):
    return links(*(f"{seen.path.rstrip('/')}/{n}" for n in range(100)))


def test_each_domain_gets_exactly_its_pages_and_few_other_links_are_stored(serve, tmp_path):
    sites = [serve({"/robots.txt": 404, "*": wide}, host=f"127.0.0.{n}") for n in (2, 3, 4)]
    options = {"store": tmp_path / "s.db", "resume": True, "max_pages_per_domain": 10, "workers": 1}
    crawl([site.url for site in sites], max_pages=13, **options).run()
    stats = crawl([], max_pages="none", **options).run()
    assert (stats.stop_reason, stats.problem, stats.queued) == ("done", None, 0)
    assert [len(site.paths) for site in sites] == [10, 10, 10]
    assert stats.skipped == stats.by_skip_reason["domain_limit"] <= 3 * 25


@pytest.mark.slow
def test_redirects_and_disallowed_links_do_not_use_up_a_domain(serve):
    paths = [f"/{kind}{n}" for kind in ("no", "back", "page") for n in range(40)]
    site = serve(
        {"/": links(*paths), "/robots.txt": text("User-agent: *\nDisallow: /no"), "*": "A"}
    )
    site.pages.update({path: redirect("/") for path in paths if "back" in path})
    pages = crawl(site.url, max_pages_per_domain=5, workers=1)
    assert Counter(page.status for page in pages) == {200: 5, 302: 40}


@pytest.mark.slow
def test_a_raised_limit_reaches_the_links_that_were_not_stored(serve, tmp_path):
    site = serve({"/": wide, "/robots.txt": 404, "*": "Leaf"})
    options = {"store": tmp_path / "s.db", "resume": True, "workers": 1}
    counts = [crawl(site.url, max_pages_per_domain=n, **options).run().pages for n in (3, 60, 200)]
    assert counts == [3, 60, 101]
    assert len(site.paths) == 101


@pytest.mark.slow
def test_a_preferred_link_gets_into_a_domain_that_has_enough_waiting(serve):
    site = serve({"/": wide, "/robots.txt": 404, "/0": links("/best"), "*": "Leaf"})
    crawl(site.url, max_pages_per_domain=3, prefer="best", **IN_TURN).run()
    assert site.paths == ["/", "/0", "/best"]


@pytest.mark.slow
def test_late_links_into_a_stalled_family_are_fetched_before_it_is_cut(serve, monkeypatch):
    def step(seen):
        n = int(seen.path[2:])
        return links(f"/s{n + 1}") if n < 30 else links(*years)

    monkeypatch.setattr(families, "SMALL_SITE", 150)
    years = [f"/events?year={year}" for year in range(2001, 2080)]
    site = serve({"/": links(years[0], "/s0"), "/robots.txt": 404, "*": step, "/events": month})
    pages = site.by_path(crawl(site.url, **IN_TURN))
    assert set(years) <= pages.keys()
    assert len(pages) == 150


@pytest.mark.slow
def test_unchanged_pages_that_differ_only_in_a_picture_are_not_cut(serve, tmp_path, small_budget):
    def strip(n):
        html = f"<p>Today's strip<img src=/{n}.png>" + links(f"/{1901 + n}/01")
        reply = Reply(html, headers={"ETag": '"1"'})
        return lambda seen: 304 if "If-None-Match" in seen.headers else reply

    site, old = serve({f"/{1900 + n}/01": strip(n) for n in range(70)}), tmp_path / "old.db"
    first = crawl(site("/1900/01"), store=old, **IN_TURN).run()
    second = crawl(site("/1900/01"), store=tmp_path / "new.db", since=old, **IN_TURN).run()
    assert first.by_status[200] == second.by_status[200] == 70
