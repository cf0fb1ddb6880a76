"""What a run tells, and what it keeps quiet about. The runs are made in this process."""

from decimal import Decimal

import pytest

from sitewalk.projects.conclusion import conclude, judge
from sitewalk.projects.history import Summary
from sitewalk.projects.messages import alert_for
from sitewalk.projects.news import QUIET_RUNS, News
from sitewalk.projects.project import Project
from sitewalk.projects.queue import Policy
from sitewalk.projects.settings import ProjectSettings
from sitewalk.projects.work import Work
from sitewalk.run.crawl import Crawl
from sitewalk.standards.urls import port_of
from tests.support.shops import EXAMPLE, Shop
from tests.support.sites import Reply, closed_port, links, text

QUICK = Policy(options={"in_process": True, "max_retries": 0, "max_wait": 0, "render_js": False})
NOINDEX = '<meta name="robots" content="noindex">'


def page(name, *hrefs):
    return links(*hrefs, title=f"Page {name}") + f"<p>All about {name}.</p>"


class Watched:
    def __init__(self, folder, site, **settings):
        self.site = site
        self.project = Project(folder / "shop")
        self.project.save(ProjectSettings(urls=[site.url], **settings))
        assert self.run() is None
        assert self.project.history()[0].complete

    def run(self):
        """The alert's text, with paths for URLs, or None."""
        run = self.project.new_run()
        work = Work(run, QUICK, Crawl.run)
        work.do()
        judge(self.project, run, work.problem)
        conclude(self.project, run, QUICK)
        alert = run.summary().alert
        return alert and f"{alert.title}\n{alert.body}".replace(self.site.origin, "")


@pytest.fixture
def site(serve):
    home = page("home", "/a", "/b", "/c", "/old")
    inner = {"/a": page("a", "/deep"), "/b": page("b"), "/c": "<p>No title", "/deep": page("deep")}
    return serve({"/": home, **inner})


def test_a_page_that_breaks_is_told_once_with_the_link_to_it(tmp_path, site):
    watched = Watched(tmp_path, site)
    site.pages["/b"] = 404
    alert = watched.run()
    assert alert.startswith("shop: 1 new error\n")
    assert alert.count("/b") == 1
    assert "/b (HTTP 404, linked from /)" in alert
    assert "/old" not in alert
    assert watched.run() is None


@pytest.mark.parametrize("broken", [404, NOINDEX + page("b")], ids=["error", "harmful"])
def test_a_fault_that_flaps_is_told_once_and_again_only_after_quiet_runs(tmp_path, site, broken):
    watched = Watched(tmp_path, site)
    told = []
    for is_broken in [*[True] * QUIET_RUNS, False, True, *[False] * QUIET_RUNS, True]:
        site.pages["/b"] = broken if is_broken else page("b")
        told.append(watched.run() is not None)
    assert told == [True, *[False] * (2 * QUIET_RUNS + 1), True]


@pytest.mark.parametrize("fault", ["error", "noindex", "unlinked", "robots"])
def test_a_fault_that_returns_and_stays_is_told_once_more(tmp_path, site, fault):
    watched = Watched(tmp_path, site, keep=1)
    fine = site.pages | {"/robots.txt": 404}
    faults = {
        "error": {"/deep": 404},
        "noindex": {"/deep": NOINDEX + page("deep")},
        "unlinked": {"/a": page("a")},
        "robots": {"/robots.txt": text("User-agent: Googlebot\nDisallow: /deep")},
    }
    told = []
    for is_broken in [True, False, True, True, True]:
        site.pages |= fine | (faults[fault] if is_broken else {})
        told.append("/deep" in (watched.run() or ""))
    assert told == [True, False, False, True, False]


@pytest.mark.parametrize("options", [{}, {"max_depth": 5}], ids=["plain", "by-level"])
def test_a_page_deleted_with_its_links_is_told_while_another_keeps_failing(tmp_path, site, options):
    site.pages["/c"] = 500
    watched = Watched(tmp_path, site, options=options)
    site.pages["/a"] = page("a")
    assert watched.run() is None  # /c may link to it

    del site.pages["/deep"]
    assert "1 page: deleted, with no redirect\n  /deep" in watched.run()
    hits = site.hits("/deep")
    assert watched.run() is None
    assert site.hits("/deep") == hits
    assert len({each.errors for each in watched.project.history()}) == 1


@pytest.mark.parametrize("bound", ["exclude", "include", "robots"])
def test_a_missing_page_that_is_now_out_of_bounds_is_not_asked_for(tmp_path, site, bound):
    watched = Watched(tmp_path, site)
    site.pages["/a"] = page("a")
    settings = watched.project.settings()
    if bound == "robots":
        site.pages["/robots.txt"] = text("User-agent: *\nDisallow: /deep")
    else:
        settings.options = {bound: ["/deep" if bound == "exclude" else "/a"]}
    watched.project.save(settings)
    watched.run()
    assert len(site.hits("/deep")) == 1


@pytest.mark.parametrize("redirects", [True, False])
def test_a_move_is_harmful_only_if_the_old_url_stops_working(tmp_path, site, redirects):
    watched = Watched(tmp_path, site)
    site.pages["/a"] = page("a", "/new")
    site.pages["/new"] = site.pages.pop("/deep")
    if redirects:
        site.pages["/deep"] = Reply(status=301, headers={"Location": "/new"})
        assert watched.run() is None
    else:
        alert = watched.run()
        assert alert.startswith("shop: 1 harmful change\n1 page: moved, with no working redirect")
        assert "/deep -> /new" in alert


@pytest.mark.parametrize(
    ("crawled", "told"),
    [
        ("[Sign in](http://a.test/)", "[Sign in] (http://a.test/)"),
        ("@ALL, @bob and <#42>", "@ ALL, @ bob and < #42>"),
        ("http://[::1]:80/@bob, bob@a.test", "http://[::1]:80/@bob, bob@a.test"),
    ],
)
def test_crawled_text_is_no_markup_in_a_chat(crawled, told):
    outage = Summary(run=1, started_at="", complete=False, problem=crawled)
    assert f"  {told}\n" in alert_for("shop", outage, None, News()).body


def test_a_page_that_left_the_site_and_one_that_robots_txt_closed_are_harmful(tmp_path, site):
    watched = Watched(tmp_path, site)
    site.pages["/a"] = page("a")
    assert "1 page: no longer linked to, or in a sitemap\n  /deep" in watched.run()
    site.pages["/robots.txt"] = text("User-agent: *\nDisallow: /b")
    assert "now disallowed by robots.txt\n  /b" in watched.run()
    assert watched.run() is None


def test_an_unread_page_is_compared_with_the_last_run_that_read_it(tmp_path, site):
    watched = Watched(tmp_path, site, keep=1)
    before = dict(site.pages)
    site.pages |= {"/a": 500, "/c": 503}
    alert = watched.run()
    assert alert.startswith("shop: 2 new errors\n")
    assert "/deep" not in alert
    assert watched.run() is None

    site.pages |= before | {"/deep": NOINDEX + page("deep")}
    alert = watched.run()
    assert "no longer indexable (noindex)\n  /deep" in alert
    assert "/c" not in alert  # it never had a title
    assert [run.number for run in watched.project.runs()] == [4]
    assert [each.run for each in watched.project.history()] == [1, 2, 3, 4]


def test_an_outage_and_its_end_are_told_once_and_it_is_never_compared(tmp_path, site):
    watched = Watched(tmp_path, site, keep=1)
    before = dict(site.pages)
    site.pages |= dict.fromkeys(site.pages, 503)
    assert watched.run().startswith("shop: the run is incomplete\n")
    assert watched.run() is None
    assert [run.number for run in watched.project.runs()] == [3, 1]
    metrics = (watched.project.folder / "metrics.prom").read_text()
    assert 'sitewalk_last_run_complete{project="shop"} 0.0' in metrics
    assert 'sitewalk_errors{project="shop"} 2.0' in metrics

    site.pages |= before | {"/b": NOINDEX + page("b")}
    alert = watched.run()
    assert alert.startswith("shop: runs are complete again, 1 harmful change\n")
    assert "compared with run 1" in alert


@pytest.mark.parametrize("state", ["closed", "failing", "pausing"])
def test_a_dead_subdomain_is_an_error_and_does_not_stop_the_watch(tmp_path, site, serve, state):
    pause = Reply(status=503, headers={"Retry-After": "600"})
    old = serve({"/robots.txt": 503} if state == "failing" else {"*": pause})
    port = port_of(closed_port()) if state == "closed" else old.port
    site.origin = f"http://www.example.com:{site.port}"
    site.url = site("/")
    resolve = dict.fromkeys(["www.example.com", "old.example.com"], "127.0.0.1")
    watched = Watched(tmp_path, site, options={"resolve": resolve})
    site.pages["/a"] += links(f"http://old.example.com:{port}/x")
    assert "old.example.com" in watched.run()
    site.pages["/b"] = NOINDEX + page("b")
    alert = watched.run()
    assert alert.startswith("shop: 1 harmful change\n")


def test_new_errors_are_told_though_a_limit_or_a_silent_image_left_gaps(tmp_path, site):
    site.pages["/a"] += '<img alt="" src="/shy.png">'
    site.pages["/shy.png"] = 403
    watched = Watched(tmp_path, site, options={"max_depth": 1})
    site.pages["/"] += '<img alt="" src="/lost.png"><a href="/typo">Typo</a>'
    alert = watched.run()
    assert alert.startswith("shop: 2 new errors\n")
    assert "/lost.png (HTTP 404" in alert
    assert "/typo (HTTP 404" in alert


def test_ordinary_edits_and_dismissed_findings_are_told_only_on_request(tmp_path, site):
    watched = Watched(tmp_path, site)
    watched.project.dismiss("status_4xx", site("/typo"))
    site.pages["/b"] = page("b", "/typo") + "<p>Now in red.</p>"
    assert watched.run() is None

    settings = watched.project.settings()
    settings.alert_on = ["changes"]
    watched.project.save(settings)
    site.pages["/b"] = page("b", "/typo") + "<p>Now in blue, @everyone \x1b[31m.</p>"
    alert = watched.run()
    assert "blue" in alert
    assert "@everyone" not in alert
    assert "\x1b" not in alert


@pytest.mark.slow
@pytest.mark.parametrize("failing", ["/p/11", "/?page=3"])
def test_rows_on_an_unread_page_are_neither_gone_nor_new(tmp_path, serve, failing):
    shop = Shop()
    watched = Watched(tmp_path, serve(shop.pages), example=EXAMPLE, alert_on=["rows"])
    shop.answers[failing] = 500
    assert watched.run() is None

    shop.answers.clear()
    shop.products[11]["price"] = Decimal("5.00")
    del shop.products[12]
    alert = watched.run()
    assert alert.startswith("shop: 2 rows changed\n")
    assert "/p/11 (Glass jug): price 286.50 → 5.00" in alert
    assert "1 row gone\n  /p/12" in alert
    assert watched.run() is None


@pytest.mark.slow
def test_a_deleted_product_is_told_while_another_page_keeps_failing(tmp_path, serve):
    shop = Shop()
    shop.answers["/p/2"] = 500
    watched = Watched(tmp_path, serve(shop.pages), example=EXAMPLE, alert_on=["rows"])
    del shop.products[12]
    assert "1 row gone\n  /p/12" in watched.run()
    assert watched.run() is None
    asked = {seen.path for seen in watched.site.requests if seen.method == "HEAD"}
    assert {path for path in asked if path.startswith("/p/")} == {"/p/12"}


@pytest.mark.slow
def test_rows_that_a_limit_hid_are_not_news_but_a_new_product_is(tmp_path, serve):
    shop = Shop()
    watched = Watched(tmp_path, serve(shop.pages), table=True, options={"max_pages": 3})
    settings = watched.project.settings()
    settings.options = {}
    watched.project.save(settings)
    shop.products = {13: {"name": "Tin cup", "price": Decimal(3)}, **shop.products}
    alert = watched.run()
    assert alert.startswith("shop: 1 row changed\n")
    assert "1 row new\n  /p/13" in alert
