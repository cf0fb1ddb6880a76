"""/v2/scrape and /v2/map."""

import struct
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import psutil
import pytest
import requests

from tests.support import browsers, pdfs
from tests.support.commands import wait_until
from tests.support.sites import Reply, closed_port, links, redirect, text

pytest.importorskip("uvicorn")
from tests.support.api_server import in_process

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("api-scrape")]

ARTICLE = """<html lang=en><title>Nuts</title><meta name=description content="All about nuts">
<meta property=og:image content=https://img.test/nut.png><link rel=icon href=/icon.png>
<nav><a href=/menu>Menu</a></nav>
<main><h1>Nuts</h1><p class=lead>A <a href=walnut>walnut</a> is one.</p><img src=/nut.png alt=Nut>
<div class=ad>Buy now</div></main><footer>Imprint</footer><script>var secret</script>"""
WALL = Reply("Just a moment", 403, {"cf-mitigated": "challenge"})


def sitemap(site, *paths):
    urls = "".join(f"<url><loc>{site(path)}</loc></url>" for path in paths)
    return Reply(f"<urlset>{urls}</urlset>", type="application/xml")


def test_a_page_comes_in_each_format(api, serve):
    site = serve({"/old": redirect("/nuts/"), "/nuts/": ARTICLE})
    page = api.scrape(site("/old"), formats=["markdown", "html", "rawHtml", "links", "images"])
    assert page["markdown"].startswith(f"# Nuts\n\nA [walnut]({site('/nuts/walnut')}) is one.")
    assert f'<a href="{site("/nuts/walnut")}">' in page["html"]
    assert not any(word in page["markdown"] + page["html"] for word in ("Menu", "Imprint", "var"))
    assert page["rawHtml"] == ARTICLE
    assert page["links"] == [site("/menu"), site("/nuts/walnut")]
    assert page["images"] == [site("/nut.png")]
    assert page["metadata"] == {
        "title": "Nuts",
        "description": "All about nuts",
        "language": "en",
        "ogImage": "https://img.test/nut.png",
        "favicon": site("/icon.png"),
        "sourceURL": site("/old"),
        "url": site("/nuts/"),
        "statusCode": 200,
        "contentType": "text/html",
    }
    assert "warning" not in page
    assert site.paths == ["/old", "/nuts/"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "walnut Buy"),
        ({"onlyMainContent": False}, "Menu walnut Buy Imprint"),
        ({"excludeTags": [".ad"]}, "walnut"),
        ({"includeTags": ["footer", ".lead", ".lead a"]}, "walnut Imprint"),
        ({"includeTags": ["main"], "excludeTags": ["p"]}, "Buy"),
        ({"includeTags": ["body"]}, "Menu walnut Buy Imprint"),
    ],
)
def test_the_caller_chooses_the_part_of_the_page(api, serve, options, words):
    markdown = api.scrape(serve({"/": ARTICLE}).url, **options)["markdown"]
    marks = {"Menu": "[Menu]", "walnut": "[walnut]", "Buy": "Buy", "Imprint": "Imprint"}
    assert [word for word, mark in marks.items() for _ in range(markdown.count(mark))] == (
        words.split()
    )


def test_block_ads_takes_out_advertising_slots_and_cookie_banners(api, serve):
    site = serve({"/": "<p>Hi<div id=div-gpt-ad-1>Buy</div><div id=didomi-host>Agree</div>"})
    assert api.scrape(site.url, onlyMainContent=False)["markdown"] == "Hi"
    unblocked = api.scrape(site.url, onlyMainContent=False, blockAds=False)
    assert unblocked["markdown"].split() == ["Hi", "Buy", "Agree"]


def test_a_pdf_plain_data_and_an_error_page_are_documents(api, serve):
    site = serve({"/a.pdf": pdfs.served(pdfs.pdf(["The yearly report"], title="Report"))})
    site.pages["/a.json"] = Reply('{"a": 1}', type="application/json")
    site.pages["/sitemap.xml"] = sitemap(site, "/listed")
    site.pages["/gone"] = Reply("<h1>No such page</h1>", 404)
    report = api.scrape(site("/a.pdf"))
    assert "The yearly report" in report["markdown"]
    assert report["metadata"]["title"] == "Report"
    assert api.scrape(site("/a.json"))["markdown"] == '{"a": 1}'
    assert "/listed</loc>" in api.scrape(site("/sitemap.xml"), formats=["rawHtml"])["rawHtml"]
    gone = api.scrape(site("/gone"))
    assert (gone["markdown"], gone["metadata"]["statusCode"]) == ("# No such page", 404)
    assert "error page" in gone["warning"]


def test_a_login_page_in_place_of_the_page_is_named(api, serve):
    site = serve({"/": redirect("/login"), "/login": "<form><input type=password></form>Log in"})
    assert "login page" in api.scrape(site.url)["warning"]


def test_the_sdk_reads_a_product(api, serve):
    data = '{"@type": "Product", "name": "Nut", "sku": "N1", "offers": {"price": 2.5, %s}}'
    data %= '"priceCurrency": "EUR", "availability": "OutOfStock"'
    site = serve({"/": ARTICLE, "/p": f"<script type=application/ld+json>{data}</script><h1>Nut"})
    (variant,) = api.sdk().scrape(site("/p"), formats=["product"]).product.variants
    assert (variant.sku, variant.price.amount, variant.price.currency) == ("N1", 2.5, "EUR")
    assert not variant.availability.in_stock
    assert "not that of one product" in api.scrape(site.url, formats=["product"])["warning"]


@pytest.mark.parametrize(
    ("answer", "status", "code", "words"),
    [
        (WALL, 403, "SCRAPE_WALL", "Cloudflare"),
        (500, 500, "SCRAPE_TRANSIENT", "HTTP 500"),
        (redirect("/"), 500, "SCRAPE_BROKEN_REDIRECT", "loop"),
        (redirect("/private"), 403, "SCRAPE_ROBOTS", "Disallow: /private"),
        (Reply(b"\x89PNG\0\0", type="image/png"), 415, "SCRAPE_UNSUPPORTED_TYPE", "image/png"),
        (pdfs.served(pdfs.pdf(["Text"], locked=True)), 422, "SCRAPE_UNREAD", "password"),
        (Reply(status=429, headers={"Retry-After": "200"}), 429, "SCRAPE_THROTTLED", "no request"),
    ],
)
def test_what_is_no_page_is_an_error_that_says_why(api, serve, answer, status, code, words):
    site = serve({"/": answer, "/robots.txt": text("User-agent: *\nDisallow: /private")})
    error = api.post("/v2/scrape", status, url=site.url)
    assert error["code"] == code
    assert words in error["error"]
    assert "--" not in error["error"]
    assert "/private" not in site.paths


def test_a_site_that_is_down_or_silent_is_an_error(api, serve):
    assert api.post("/v2/scrape", 500, url=closed_port())["code"] == "SCRAPE_UNREACHABLE"
    site = serve({"/": Reply(delay=100)})
    assert api.post("/v2/scrape", 408, url=site.url, timeout=1000)["code"] == "SCRAPE_TIMEOUT"


@pytest.mark.parametrize(
    ("path", "body", "words"),
    [
        ("/v2/scrape", {"formats": [{"type": "json", "prompt": "x"}]}, "language model"),
        ("/v2/scrape", {"formats": ["branding"]}, "its formats are markdown"),
        ("/v2/scrape", {"formats": [{"type": "links", "only": "a"}]}, "the format links"),
        ("/v2/scrape", {"parsePDF": False}, "always read as text"),
        ("/v2/scrape", {"mobile": True}, "support mobile"),
        ("/v2/scrape", {"proxy": "stealth"}, "no proxies"),
        ("/v2/scrape", {"location": {"country": "DE"}}, "no proxies"),
        ("/v2/scrape", {"parsers": [{"type": "pdf", "maxPages": 1}]}, "maxPages"),
        ("/v2/scrape", {"handler": "os:system"}, "unknown field `handler`"),
        ("/v2/scrape", {"actions": [{"type": "pdf"}]}, "actions[0]"),
        ("/v2/scrape", {"includeTags": ["a["]}, "invalid CSS selector"),
        ("/v2/scrape", {"waitFor": 40_000}, "half of timeout"),
        ("/v2/scrape", {"headers": {"A": "b\r\nC: d"}}, "header"),
        ("/v2/scrape", {"url": "file:///etc/hostname"}, "only http and https"),
        ("/v2/scrape", {"url": "./README.md"}, "expected a URL"),
        ("/v2/crawl", {"prompt": "the blog"}, "language model"),
        ("/v2/crawl", {"ignoreRobotsTxt": True}, "obeys robots.txt"),
        ("/v2/crawl", {"scrapeOptions": {"formats": ["summary"]}}, "language model"),
        ("/v2/crawl", {"includePaths": ["*.html"]}, "not a regular expression"),
        ("/v2/crawl", {"limit": 10_001}, "limit"),
        ("/v2/search", {}, "search engine"),
        ("/v2/extract", {}, "language model"),
        ("/v1/scrape", {}, "only version 2"),
    ],
)
def test_what_cannot_be_honoured_is_refused_with_the_reason(api, serve, path, body, words):
    site = serve({"/": ARTICLE})
    assert words in api.post(path, 400, **{"url": site.url, **body})["error"]
    assert site.requests == []


def test_options_that_ask_for_nothing_are_taken(api, serve):
    nothing = {"mobile": False, "actions": None, "origin": "n8n", "lockdown": False, "formats": []}
    nothing |= {"includeTags": {}, "location": {}, "parsePDF": True}
    assert api.scrape(serve({"/": "<p>Hello"}).url, **nothing)["markdown"] == "Hello"


def test_a_request_needs_the_key_a_route_and_a_body_of_json(api):
    api.get("/v2/team/credit-usage", status=401, headers={"Authorization": "Bearer wrong"})
    api.get("/v2/monitor", status=404)
    api.get("/v2/crawl/no-such-job", status=404)
    api.get("/v2/screenshots/scrape/..", status=404)
    assert "not JSON" in api.send("POST", "/v2/scrape", data=b"{", status=400)["error"]
    api.send("POST", "/v2/scrape", data=b" " * (2 * 1024**2 + 1), status=413)


def test_max_age_takes_a_kept_page_but_never_one_that_headers_opened(api, serve):
    site = serve({"/": lambda seen: f"<p>{seen.headers['Cookie']} {len(site.paths)}"})
    assert api.scrape(site.url, headers={"Cookie": "a=1"}, maxAge=10**6)["markdown"] == "a=1 1"
    assert api.scrape(site.url, maxAge=10**6)["markdown"] == "None 2"
    kept = api.scrape(site.url, maxAge=10**6)
    assert (kept["markdown"], kept["metadata"]["cacheState"]) == ("None 2", "hit")
    assert api.scrape(site.url, storeInCache=False)["markdown"] == "None 3"
    assert api.scrape(site.url, maxAge=10**6)["markdown"] == "None 2"
    assert api.scrape(site.url, maxAge=1)["markdown"] == "None 4"
    assert len(site.hits("/robots.txt")) == 2  # one with the caller's headers, and one without


def test_a_crawl_delay_holds_between_scrapes_and_a_job(api, serve):
    robots = text("User-agent: *\nCrawl-delay: 0.2")
    site = serve({"/robots.txt": robots, "/": links(*"abcde"), "*": "<p>A page"})
    job = api.post("/v2/crawl", url=site.url, sitemap="skip")
    wait_until(lambda: site.paths)
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(api.scrape, [site(f"/{number}") for number in range(4)]))
    api.finished(job)
    pages = [seen for seen in site.requests if seen.path != "/robots.txt"]
    assert len(pages) == 10
    assert min(after.start - before.end for before, after in pairwise(pages)) > 0.19


def test_a_pause_that_a_site_asked_for_holds_for_the_next_caller(api, serve):
    site = serve({"/": Reply(status=429, headers={"Retry-After": "200"}), "/other": "<p>Other"})
    api.post("/v2/scrape", 429, url=site.url)
    assert "wants no request" in api.post("/v2/scrape", 429, url=site("/other"))["error"]
    assert site.paths == ["/"]


def test_without_allow_private_nothing_reaches_this_machine(loopback_only, serve, tmp_path):
    site = serve({"/": ARTICLE})
    with in_process(tmp_path, allow_private=False) as api:
        for path in ("/v2/scrape", "/v2/map"):
            assert api.post(path, 403, url=site.url)["code"] == "SCRAPE_PRIVATE_ADDRESS"
        refusal = api.post("/v2/crawl", 400, url=site.url, webhook=site("/hook"))
        assert "cannot use the webhook" in refusal["error"]
        result = api.crawl(site.url)
    assert result["status"] == "failed"
    assert "not a public address" in result["error"]
    assert site.connections == 0


def test_callers_past_the_queue_get_429_and_a_killed_worker_fails_one(
    loopback_only, serve, tmp_path, monkeypatch
):
    monkeypatch.setattr("sitewalk.web.api.calls.MAX_RUNNING", 1)
    monkeypatch.setattr("sitewalk.web.api.calls.MAX_WAITING", 0)
    release = threading.Event()
    site = serve({"/slow": lambda seen: release.wait(90) and "<p>Late", "/": "<p>Hello"})
    others = psutil.Process().children()
    with in_process(tmp_path) as api, ThreadPoolExecutor() as threads:
        slow = threads.submit(api.post, "/v2/scrape", 500, url=site("/slow"))
        wait_until(lambda: site.paths)
        assert api.post("/v2/scrape", 429, url=site.url)["code"] == "RATE_LIMITED"
        (worker,) = set(psutil.Process().children()) - set(others)
        worker.kill()
        assert "died" in slow.result()["error"]
        assert api.scrape(site.url)["markdown"] == "Hello"
    release.set()
    assert set(psutil.Process().children()) <= set(others)


def test_a_shell_is_rendered_or_else_an_error(api, serve, chromium):
    site = serve({"/": browsers.app("show(`<p>Made for ${location.hash}`)"), "/broken.js": 500})
    site.pages["/empty"] = "<div id=root></div><script src=/broken.js></script>"
    assert api.scrape(site.url)["markdown"] == "Made for"
    routed = api.scrape(site("/#/books"))
    assert routed["markdown"] == "Made for #/books"
    assert routed["metadata"]["sourceURL"] == site("/#/books")
    assert "/broken.js" in api.post("/v2/scrape", 500, url=site("/empty"))["error"]
    site.pages["/broken.js"] = 404
    assert api.post("/v2/scrape", 500, url=site("/empty"))["code"] == "SCRAPE_SHELL"


def test_actions_work_the_page_and_a_screenshot_needs_no_key(api, serve, chromium):
    form = "<input id=q><button onclick='out.append(`Found ${q.value}`)'>Go</button><p id=out>"
    site = serve({"/": f"{form}<div style=height:3000px><img src=/a.png></div><a href=/on>On</a>"})
    actions = [
        {"type": "click", "selector": "#q"},
        {"type": "write", "text": "nutz"},
        {"type": "press", "key": "Backspace"},
        {"type": "click", "selector": "button"},
        {"type": "wait", "selector": "#out:not(:empty)"},
        {"type": "scroll", "direction": "down"},
        {"type": "executeJavascript", "script": "scrollY"},
        {"type": "screenshot"},
    ]
    formats = ["markdown", {"type": "screenshot", "fullPage": True}]
    page = api.scrape(site.url, actions=actions, formats=formats)
    assert "Found nut\n" in page["markdown"]
    assert page["actions"]["javascriptReturns"] == [{"type": "number", "value": 720}]

    def size(url):
        return struct.unpack(">II", requests.get(url).content[16:24])

    assert size(page["actions"]["screenshots"][0]) == (1280, 720)
    assert size(page["screenshot"])[1] > 3000
    assert "/a.png" in site.paths

    error = api.post("/v2/scrape", 500, url=site.url, actions=[{"type": "click", "selector": "a"}])
    assert f"action 1 leaves the page, for {site('/on')}" in error["error"]


def test_a_cut_screenshot_is_told_and_what_actions_return_has_a_limit(api, serve, chromium):
    site = serve({"/": "<div style=height:11000px>Tall</div>"})
    page = api.scrape(site.url, formats=[{"type": "screenshot", "fullPage": True}])
    assert page["warning"] == "the screenshot ends after 10,000 pixels"
    flood = {"type": "executeJavascript", "script": "'\\u0001'.repeat(6e6)"}
    assert "more than 32 MiB" in api.post("/v2/scrape", 500, url=site.url, actions=[flood])["error"]


def test_a_map_has_the_pages_of_the_sitemap_and_the_links(api, serve):
    site = serve({"/robots.txt": text("User-agent: *\nDisallow: /private"), "/listed": "<p>Hi"})
    site.pages["/"] = links("/a", "/gone", "/private", "/a?sort=1", closed_port(), title="Home")
    site.pages["/a"] = links("/deep", title="Walnuts")
    site.pages["/deep"] = "<p>Deep"
    site.pages["/sitemap.xml"] = sitemap(site, "/listed")

    def paths(**options):
        answer = api.post("/v2/map", url=site.url, **options)
        found = [link["url"].removeprefix(site.origin) for link in answer["links"]]
        return found, answer.get("warning")

    found, warning = paths()
    assert (sorted(found), warning) == (["/", "/a", "/deep", "/listed"], None)
    assert paths(sitemap="only") == (["/", "/listed"], None)
    assert "/a?sort=1" in paths(ignoreQueryParameters=False)[0]
    assert "/listed" not in paths(sitemap="skip")[0]
    assert paths(search="walnut", limit=1) == (["/a"], "the site has more URLs than the limit of 1")
