"""/v2/crawl and /v2/batch/scrape, with their webhooks, and the two SDKs."""

import hmac
import json
import subprocess
import threading
from contextlib import suppress

import pytest
import requests

from tests.support.commands import wait_until
from tests.support.npm import npm_file
from tests.support.sites import Reply, links, redirect, text

pytest.importorskip("uvicorn")
from tests.support.api_server import KEY, as_a_command, in_process, paths_of

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("api-jobs")]


def named(seen):
    return f"<title>{seen.path}</title><p>This is {seen.path}"


def many(count):
    """A first page, and so many more."""
    return {
        "/": links(*(f"/p{number}" for number in range(count))),
        "/robots.txt": 404,
        "/sitemap.xml": 404,
        "*": named,
    }


def holds(folder, secret):
    for path in folder.rglob("*"):
        with suppress(OSError):  # a folder, or a file that has just gone
            if secret in path.read_bytes():
                return True
    return False


def events_of(receiver):
    return [json.loads(seen.body) for seen in receiver.requests]


@pytest.fixture
def docs(serve):
    outside = serve({"/": links("/further"), "/further": named})
    first = ("a", "b?x=1", "b?x=2", "copy", "gone", "secret", "/blog", "logo.png", outside.url)
    site = serve({"/robots.txt": text("User-agent: *\nDisallow: /docs/secret"), "*": named})
    site.pages |= {
        "/start": redirect("/docs/"),
        "/docs/": links(*first),
        "/docs/a": links("deep"),
        "/docs/copy": links("deep"),
        "/docs/gone": 404,
        "/docs/logo.png": Reply(b"\0", type="image/png"),
        "/sitemap.xml": Reply(
            f"<urlset><url><loc>{site('/docs/listed')}</loc></url></urlset>", type="text/xml"
        ),
    }
    site.outside = outside
    return site


def test_a_crawl_gives_each_page_under_its_url_once_and_lists_the_rest(api, docs):
    job = api.post("/v2/crawl", url=docs("/start"), maxConcurrency=1)
    result = api.finished(job)
    wanted = ["", "a", "b?x=1", "b?x=2", "deep"]
    assert set(paths_of(result, docs)) - {"/docs/listed"} == {f"/docs/{name}" for name in wanted}
    assert (result["status"], result["warning"]) == ("completed", None)
    assert result["completed"] == result["total"] == len(result["data"])
    errors = api.get(job["url"] + "/errors")
    assert [(e["url"], e["code"]) for e in errors["errors"]] == [
        (docs("/docs/gone"), "SCRAPE_GONE")
    ]
    assert errors["robotsBlocked"] == [docs("/docs/secret")]
    assert docs.outside.requests == []
    assert docs.most_at_once == 1
    assert api.send("DELETE", job["url"], status=409)["code"] == "JOB_ENDED"


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ({"sitemap": "only"}, "/docs/listed"),
        ({"crawlEntireDomain": True, "excludePaths": ["^/docs/"]}, "/blog"),
        (
            {"includePaths": ["/b$", "listed"], "ignoreQueryParameters": True},
            "/docs/b /docs/listed",
        ),
        ({"includePaths": ["x=2$"], "regexOnFullURL": True}, "/docs/b?x=2"),
        (
            {"maxDiscoveryDepth": 1, "sitemap": "skip", "deduplicateSimilarURLs": False},
            "/docs/a /docs/b?x=1 /docs/b?x=2 /docs/copy",
        ),
    ],
)
def test_the_options_choose_the_pages(api, docs, options, wanted):
    result = api.crawl(docs("/docs/"), **options)
    assert paths_of(result, docs) == sorted(["/docs/", *wanted.split()])


def test_a_crawl_goes_on_at_the_site_that_its_url_redirects_to_less_its_headers(api, serve):
    new = serve({"/ada/": links("post", "/bob/"), "*": named})
    old = serve({"/": redirect(new("/ada/"))})
    result = api.crawl(old.url, scrapeOptions={"headers": {"Authorization": "Bearer old"}})
    assert paths_of(result, new) == ["/ada/", "/ada/post"]
    assert {seen.headers["Authorization"] for seen in new.requests} == {None}


def test_outside_pages_are_read_and_their_links_are_not_followed(api, docs):
    result = api.crawl(docs("/docs/"), allowExternalLinks=True)
    assert docs.outside.url in paths_of(result, docs)
    assert docs.outside.paths == ["/"]


def test_a_page_that_redirects_to_a_login_or_out_of_the_crawl_is_accounted_for(api, serve):
    site = serve({"/docs/": links("a", "b", "c"), "/docs/c": named, "/login": "<p>Log in"})
    site.pages |= {"/docs/a": redirect("/login?next=a"), "/docs/b": redirect("/moved")}
    job = api.post("/v2/crawl", url=site("/docs/"))
    assert f"1 URL led to a login, such as {site('/docs/a')}" in api.finished(job)["warning"]
    errors = {each["url"]: each["code"] for each in api.get(job["url"] + "/errors")["errors"]}
    assert errors == {site("/docs/a"): "SCRAPE_LOGIN", site("/docs/b"): "SCRAPE_SCOPE"}

    walled = api.crawl(site("/docs/a"))
    assert walled["status"] == "failed"
    assert "redirects to a login" in walled["error"]


def test_a_crawl_as_n8n_sends_it(api, docs):
    page = {"formats": {"format": [{"type": "html"}]}, "actions": {}, "location": {}, "headers": {}}
    body = {"integration": "n8n", "prompt": "", "limit": 500, "maxConcurrency": 100}
    body |= {"ignoreSitemap": True, "scrapeOptions": page, "formats": ["html"]}
    result = api.crawl(docs("/docs/"), **body)
    assert {name for each in result["data"] for name in each} == {"html", "metadata"}
    assert not docs.hits("/sitemap.xml")


def test_a_crawl_says_what_it_did_not_see(api, serve):
    site = serve(many(5))
    receiver = serve({"/": 200})
    limited = api.crawl(site.url, limit=2, webhook={"url": receiver.url, "events": ["completed"]})
    wait_until(lambda: receiver.requests)
    assert events_of(receiver)[0]["warning"] == limited["warning"]
    assert (limited["status"], limited["completed"]) == ("completed", 2)
    assert limited["warning"] == "the crawl reached its limit, with 4 URLs left"

    site.pages["/leaf"] = links("/")
    assert "give crawlEntireDomain" in api.crawl(site("/leaf"))["warning"]

    site.pages["*"] = Reply("Just a moment", 403, {"cf-mitigated": "challenge"})
    site.pages["/"] = links("/wall")
    walled = api.crawl(site.url)
    assert (walled["status"], paths_of(walled, site)) == ("failed", ["/"])
    assert "a bot challenge from Cloudflare" in walled["error"]


def test_a_batch_accounts_for_each_url(api, serve):
    site = serve({"/a": links("/not-asked"), "/old": redirect("/a"), "/gone": Reply("No", 404)})
    site.pages["/logo"] = Reply(
        b"\0", type="image/png", headers={"Set-Cookie": "b=sesame; Path=/logo"}
    )
    site.pages["/old-logo"] = redirect("/logo")
    urls = [site(path) for path in ("/a", "/old", "/gone", "/logo", "/old-logo")]
    job = api.post(
        "/v2/batch/scrape", urls=[*urls, "ftp://a.test/"], headers={"Cookie": "a=sesame"}
    )
    assert job["invalidURLs"] == ["ftp://a.test/"]
    result = api.finished(job)
    statuses = {d["metadata"]["sourceURL"]: d["metadata"]["statusCode"] for d in result["data"]}
    assert statuses == {site("/a"): 200, site("/old"): 200, site("/gone"): 404}
    assert (result["status"], result["total"]) == ("completed", 5)
    failed = [each["url"] for each in api.get(job["url"] + "/errors")["errors"]]
    assert sorted(failed) == [site("/logo"), site("/old-logo")]
    assert "/not-asked" not in site.paths
    assert {seen.headers["Cookie"] for seen in site.hits("/a")} == {"a=sesame"}
    wait_until(lambda: not holds(api.folder, b"sesame"))


def test_a_batch_goes_on_past_a_site_that_fails(api, serve):
    down = serve().url.replace("http:", "https:")
    job = api.post("/v2/batch/scrape", urls=[down, serve({"/": "<p>Up"}).url])
    result = api.finished(job)
    assert (result["status"], result["completed"]) == ("completed", 1)
    assert "TLS failed" in result["warning"]
    assert [each["url"] for each in api.get(job["url"] + "/errors")["errors"]] == [down]


def test_a_job_takes_screenshots_and_forgets_what_its_actions_typed(api, serve, chromium):
    site = serve({"/": "<input autofocus oninput=out.innerText=value.length><p id=out>"})
    options = {
        "actions": [{"type": "click", "selector": "input"}, {"type": "write", "text": "teapot"}],
        "formats": ["markdown", {"type": "screenshot", "quality": 50}],
    }
    (page,) = api.finished(api.post("/v2/batch/scrape", urls=[site.url], **options))["data"]
    assert page["markdown"] == "6"
    assert requests.get(page["screenshot"]).content.startswith(b"\xff\xd8")
    wait_until(lambda: not holds(api.folder, b"teapot"))


def test_a_webhook_gets_each_event_in_order_signed_and_again_after_a_failure(api, serve):
    receiver = serve({"/hook": [503, 200]})
    site = serve(many(2))
    webhook = {"url": receiver("/hook"), "headers": {"X-Key": "k"}, "metadata": {"user": "7"}}
    job = api.post("/v2/crawl", url=site.url, webhook=webhook)
    wait_until(lambda: len(receiver.requests) == 6)
    events = events_of(receiver)
    kinds = ["started", "started", "page", "page", "page", "completed"]
    assert [event["type"] for event in events] == [f"crawl.{kind}" for kind in kinds]
    assert len({event["webhookId"] for event in events}) == 5
    assert [event["data"][0] for event in events[2:5]] == api.finished(job)["data"]
    for seen, event in zip(receiver.requests, events, strict=True):
        signature = hmac.new(KEY.encode(), seen.body, "sha256").hexdigest()
        assert seen.headers["X-Firecrawl-Signature"] == f"sha256={signature}"
        assert (seen.headers["X-Key"], event["id"]) == ("k", job["id"])
        assert event["metadata"] == {"user": "7"}


def test_a_webhook_follows_no_redirect_and_its_failure_is_told(api, serve, monkeypatch):
    monkeypatch.setattr("sitewalk.web.api.webhooks.RETRY_WAITS", (0,))
    receiver = serve({"/hook": redirect("/elsewhere", 307)})
    job = api.post("/v2/batch/scrape", urls=[serve({"/": "<p>Hi"}).url], webhook=receiver("/hook"))
    wait_until(
        lambda: "webhook was given up: HTTP 307" in (api.get(job["url"]).get("warning") or "")
    )
    assert receiver.paths == ["/hook", "/hook"]


def test_the_queue_and_the_disk_have_limits(loopback_only, serve, tmp_path, monkeypatch):
    monkeypatch.setattr("sitewalk.web.api.jobs._TIDY_EVERY", 0.05)
    site = serve({**many(1), "/p0": Reply(delay=200)})
    with in_process(tmp_path, max_running=1, max_queued=1) as api:
        same_key = {"body": {"url": site.url}, "headers": {"X-Idempotency-Key": "1"}}
        job = api.send("POST", "/v2/crawl", **same_key)
        assert api.send("POST", "/v2/crawl", **same_key) == job
        api.send("POST", "/v2/crawl", {"url": site("/p0")}, headers=same_key["headers"], status=409)
        wait_until(lambda: api.get(job["url"])["completed"])
        waiting = api.post("/v2/crawl", url=site.url)
        api.post("/v2/crawl", 429, url=site.url)
        api.send("DELETE", waiting["url"])

        monkeypatch.setattr("sitewalk.web.api.jobs.MAX_DISK", 1000)
        result = api.finished(job)
        assert (result["status"], paths_of(result, site)) == ("failed", ["/"])
        assert "results take more than" in result["error"]
        assert "results take more than" in api.post("/v2/crawl", 429, url=site.url)["error"]


def test_a_job_expires(loopback_only, serve, tmp_path, monkeypatch):
    monkeypatch.setattr("sitewalk.web.api.jobs.KEEP_FOR", 0.0)
    site = serve(many(0))
    with in_process(tmp_path) as api:
        job = api.post("/v2/crawl", url=site.url)
        wait_until(lambda: site.hits("/"))
        wait_until(lambda: not list(tmp_path.rglob("crawl.db")))
        assert "expired" in api.get(job["url"], status=404)["error"]


def test_a_crawl_and_its_webhook_finish_across_a_kill_of_the_server(loopback_only, serve, tmp_path):
    pytest.importorskip("firecrawl")
    release = threading.Event()
    site = serve(many(120))
    site.pages["/p60"] = lambda seen: release.wait(200) and links("/last")
    receiver = serve({"/": 200})
    with as_a_command(tmp_path / "served") as api:
        job = api.sdk().start_crawl(site.url, webhook=receiver.url)
        wait_until(lambda: len(receiver.requests) > 20)
        api.process.kill()
    release.set()
    with as_a_command(tmp_path / "served") as api:
        wait_until(lambda: "crawl.completed" in receiver.requests[-1].body.decode())
        result = api.sdk().get_crawl_status(job.id)
    wanted = sorted([site.url, site("/last"), *(site(f"/p{number}") for number in range(120))])
    assert result.status == "completed"
    assert sorted(page.metadata.url for page in result.data) == wanted
    sent = {event["webhookId"]: event["data"] for event in events_of(receiver)}
    assert sorted(page["metadata"]["url"] for data in sent.values() for page in data) == wanted


def test_the_python_sdk_scrapes_maps_crawls_pages_and_cancels(api, serve):
    errors = pytest.importorskip("firecrawl.v2.utils.error_handler")
    from firecrawl.v2.types import PaginationConfig

    sdk = api.sdk()
    site = serve(many(110))
    page = sdk.scrape(site("/p1"), formats=["markdown", "raw_html"])
    assert (page.markdown, page.metadata.source_url) == ("This is /p1", site("/p1"))
    assert len(sdk.map(site.url, limit=50).links) == 50

    crawl = sdk.crawl(site.url, poll_interval=0.1)
    assert (crawl.status, len({page.metadata.url for page in crawl.data})) == ("completed", 111)
    first = sdk.get_crawl_status(crawl.id, PaginationConfig(auto_paginate=False))
    assert first.data + sdk.get_crawl_status_page(first.next).data == crawl.data
    assert sdk.get_crawl_errors(crawl.id).errors == []
    assert not sdk.cancel_crawl(crawl.id)
    assert sdk.batch_scrape([site("/p1"), site("/p2")], poll_interval=0.1).completed == 2

    slow = serve({**many(1), "/p0": Reply(delay=200)})
    job = sdk.start_crawl(slow.url)
    wait_until(lambda: sdk.get_crawl_status(job.id).completed)
    assert [each.id for each in sdk.get_active_crawls().crawls] == [job.id]
    assert sdk.get_queue_status().active_jobs_in_queue == 1
    assert sdk.cancel_crawl(job.id)
    cancelled = sdk.get_crawl_status(job.id)
    assert (cancelled.status, len(cancelled.data)) == ("cancelled", 1)

    assert sdk.get_credit_usage().remaining_credits and sdk.get_token_usage().remaining_tokens
    assert sdk.get_concurrency().max_concurrency
    with pytest.raises(errors.BadRequestError, match="search engine"):
        sdk.search("nuts")


WITH_JAVASCRIPT = """
const [sdk, apiUrl, apiKey, site, slow] = process.argv.slice(1);
const { Firecrawl } = await import(sdk);
const app = new Firecrawl({ apiUrl, apiKey });
const crawl = await app.crawl(site, { pollInterval: 0.1 });
const first = await app.getCrawlStatus(crawl.id, { autoPaginate: false });
const { id } = await app.startCrawl(slow);
console.log(JSON.stringify({
  scraped: (await app.scrape(site + "p1")).markdown,
  mapped: (await app.map(site, { limit: 50 })).links.length,
  crawled: [crawl.status, new Set(crawl.data.map((page) => page.metadata.url)).size],
  paged: [first.data.length, Boolean(first.next)],
  cancelled: [await app.cancelCrawl(id), (await app.getCrawlStatus(id)).status],
  batch: (await app.batchScrape([site + "p1", site + "p2"], { pollInterval: 0.1 })).data.length,
  refused: await app.scrape(site, { formats: ["summary"] }).catch((error) => error.message),
}));
"""


def test_the_javascript_sdk_scrapes_maps_crawls_pages_and_cancels(api, serve):
    sdk = npm_file("firecrawl/dist/index.js").as_uri()
    site = serve(many(110))
    slow = serve({"/": Reply(delay=200)})
    node = ["node", "--input-type=module", "-e", WITH_JAVASCRIPT]
    done = subprocess.run([*node, sdk, api.url, KEY, site.url, slow.url], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    assert json.loads(done.stdout) == {
        "scraped": "This is /p1",
        "mapped": 50,
        "crawled": ["completed", 111],
        "paged": [100, True],
        "cancelled": [True, "cancelled"],
        "batch": 2,
        "refused": "sitewalk does not support the format summary: it needs a language model",
    }


@pytest.mark.slow
def test_a_pattern_that_backtracks_for_ever_fails_its_job(api, serve):
    site = serve({"/": links("/" + "a" * 60 + "!")})
    result = api.crawl(site.url, excludePaths=["^/(a+)+$"])
    assert result["status"] == "failed"
    assert "excludePaths is too slow" in str(result)
