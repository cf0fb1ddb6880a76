"""A bot challenge is the error `blocked`, and never content."""

import pytest

from sitewalk import CrawlError, crawl, fetch_page, open_store
from sitewalk.features.walls.page import vendor_of_wall
from sitewalk.fetch.protocol import FetchResponse
from sitewalk.store.notes import HOSTS
from tests.support import browsers
from tests.support.commands import run
from tests.support.sites import Reply, links, redirect

chromium = browsers.chromium

QUICK = {"in_process": True, "base_delay": 0}
CLOUDFLARE = Reply("<title>Just a moment...</title>", 403, {"cf-mitigated": "challenge"})
AWS = Reply(links("/from-the-wall", title="Wall"), 202, {"x-amzn-waf-action": "challenge"})
ANUBIS = '<h1>Making sure</h1><script id="anubis_challenge" type="application/json">{}</script>'
SENSOR = '<script src="/_Incapsula_Resource?SWJIYLWA=1"></script>'


def vendor(body, media="text/html", **headers):
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    response = FetchResponse(200, {"Content-Type": media, **named}, body.encode())
    return vendor_of_wall("http://a.test/", response)


def test_each_vendors_challenge_is_known():
    assert vendor("", CF_Mitigated="challenge") == "Cloudflare"
    assert vendor("", x_amzn_waf_action="captcha") == "AWS WAF"
    assert vendor("", x_vercel_mitigated="challenge") == "Vercel"
    assert vendor("", sg_captcha="challenge") == "SiteGround"
    assert vendor(ANUBIS) == "Anubis"
    assert vendor("<div id=sec-if-cpt-container role=main></div>") == "Akamai"
    assert vendor('<iframe id=sec-cpt-if src="/_sec/cp_challenge/a.htm"></iframe>') == "Akamai"
    assert vendor("<meta http-equiv=Refresh content=\"5; URL='/?bm-verify=AA'\">") == "Akamai"
    assert vendor('<form id=challenge-form action="/?__cf_chl_f_tk=1"></form>') == "Cloudflare"
    assert vendor('<script src="https://ct.captcha-delivery.com/c.js"></script>') == "DataDome"
    assert vendor("<div id=px-captcha></div>") == "HUMAN"
    assert vendor('<iframe src="/_Incapsula_Resource?a=1">Unsuccessful</iframe>') == "Imperva"
    assert vendor(f"<head>{SENSOR}<body></body>") == "Imperva"


@pytest.mark.parametrize(
    "body",
    [
        '<form><div class="g-recaptcha"></div><div class="cf-turnstile"></div></form>',
        "<form><input name=user><div id=px-captcha></div></form>",
        '<h1>Shop</h1><script src="/cdn-cgi/challenge-platform/scripts/jsd/main.js"></script>',
        '<h1>Shop</h1><script src="/_sec/cp_challenge/sec-cpt-1.js"></script>',
        f"<title>App</title>{SENSOR}<div id=app></div>",
        "<title>Just a moment...</title><p>cf-mitigated: challenge, and window._cf_chl_opt",
        f"<pre>{ANUBIS.replace('<', '&lt;')}</pre>",
        "<p>How a challenge looks. " * 100 + ANUBIS,
    ],
    ids=range(8),
)
def test_a_page_that_embeds_a_captcha_or_writes_of_one_is_no_wall(body):
    assert vendor(body, server="cloudflare", x_datadome="protected") is None


def test_source_code_is_no_wall():
    assert vendor(ANUBIS, "text/plain") is None


@pytest.mark.parametrize("wall", [CLOUDFLARE, AWS, ANUBIS], ids=["403", "202", "200"])
def test_a_wall_is_neither_read_nor_cached_and_slows_the_crawl(serve, tmp_path, wall):
    site = serve({"/": links("/a", "/b"), "*": wall})
    options = {**QUICK, "cache": tmp_path / "cache.db", "handle_status": [403]}

    def handler(ctx):
        ctx.push_data(ctx.url)
        ctx.enqueue_links()

    walk = crawl(site.url, handler=handler, store=tmp_path / "s.db", **options)
    pages = site.by_path(walk)
    assert set(pages) == {"/", "/a", "/b"}
    assert (pages["/a"].error.kind, pages["/a"].title, pages["/a"].items) == ("blocked", None, [])
    assert len(site.hits("/a")) == 2
    assert "turned away from 2 of 3 pages" in walk.stats.problem
    with open_store(tmp_path / "s.db") as store:
        assert not store.coverage.saw(site("/a"))
        assert [facts.rate for facts in store.all(HOSTS).values()] != [None]

    site.pages["*"] = "<title>Real</title>"
    assert site.by_path(crawl(site.url, handler=handler, **options))["/a"].title == "Real"


def test_a_wall_that_lifts_costs_no_page(serve):
    site = serve({"/": links("/a"), "/a": [AWS, "<title>Real</title>"]})
    walk = crawl(site.url, **QUICK)
    assert site.by_path(walk)["/a"].title == "Real"
    assert walk.stats.problem is None


def test_a_walled_robots_txt_allows_nothing(serve):
    site = serve({"/robots.txt": AWS, "/": "Home"})
    (page,) = crawl(site.url, **QUICK)
    assert page.error.kind == "blocked"
    assert "robots.txt" in page.error.message
    assert site.paths == []


def test_a_wall_is_no_file_and_no_working_asset(serve, tmp_path):
    site = serve({"/": links("/a.zip") + "<img src=/i.png>", "/a.zip": ANUBIS, "/i.png": AWS})
    files = tmp_path / "files"
    pages = site.by_path(crawl(site.url, download="zip", files=files, check_assets=True, **QUICK))
    assert pages["/a.zip"].error.kind == pages["/i.png"].error.kind == "blocked"
    assert [path for path in files.rglob("*") if path.is_file()] == []


def test_fetch_page_returns_no_wall(serve):
    with pytest.raises(CrawlError, match="Cloudflare"):
        fetch_page(serve({"/": CLOUDFLARE}).url, base_delay=0)


@pytest.mark.parametrize("hop", [False, True])
def test_a_wall_for_visitors_does_not_prove_a_login(serve, hop):
    form = "<form method=post><input name=user><input type=password name=password></form>"

    def log_in(seen):
        return redirect("/", Set_Cookie="id=1") if seen.method == "POST" else form

    def home(seen):
        if seen.headers["Cookie"]:
            return "Welcome"
        return redirect("/wall") if hop else CLOUDFLARE

    site = serve({"/login": log_in, "/": home, "/wall": CLOUDFLARE})
    fields = {"user": "ann", "password": "wrong"}
    stats = crawl(site.url, login=site("/login"), login_field=fields, **QUICK).run()
    assert "login" in stats.problem


@pytest.mark.parametrize(
    ("answers", "is_incomplete"),
    [([401, 403], True), ([AWS], True), ([403], False), ([404, 404], False), ([AWS, ""], False)],
)
def test_a_crawl_that_is_mostly_turned_away_is_incomplete(serve, answers, is_incomplete):
    pages = {f"/{number}": answer for number, answer in enumerate(answers)}
    site = serve({"/": links(*pages), **pages})
    assert bool(crawl(site.url, **QUICK).run().problem) is is_incomplete


def test_a_walled_crawl_exits_3_and_can_be_mended(serve, tmp_path):
    site = serve({"/": links("/a", "/b"), "*": CLOUDFLARE})
    store = ("--store", tmp_path / "s.db")
    said = run("-l", site.url, *store, "--base-delay", 0, code=3).stderr
    assert said.index("Gap: could not read") < said.index("Incomplete: 3 pages")
    assert "--retry-failed" in said

    site.pages["*"] = "Real"
    assert "Done: 3 pages" in run(*store, "--resume", "--retry-failed").stderr


@pytest.mark.slow
@pytest.mark.xdist_group("browser")
def test_a_rendered_wall_is_blocked_unless_the_browser_passes_it(serve, chromium):
    passing = "<script>document.cookie = 'pass=1'; location.reload()</script>"
    drawn = "<body><script>document.write('<div id=px-' + 'captcha></div>')</script>"

    def guarded(seen):
        if seen.headers["Cookie"]:
            return "<title>Real</title>"
        return Reply(passing, 202, AWS.headers)

    site = serve({"/": links("/passed", "/stuck", "/drawn"), "/stuck": AWS, "/drawn": drawn})
    site.pages["/passed"] = guarded
    pages = site.by_path(crawl(site.url, render_js=True, base_delay=0, workers=1))
    assert pages["/passed"].title == "Real"
    assert pages["/stuck"].error.kind == pages["/drawn"].error.kind == "blocked"
