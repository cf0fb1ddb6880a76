"""`--transport scrapfly`. Every test names the mock as the API: none may call the real one."""

import os
from datetime import datetime
from types import SimpleNamespace

import pytest

from sitewalk import Request, UsageError, check, crawl, open_store
from sitewalk.fetch import scrapfly as transport
from tests.support import transport_contract as contract
from tests.support.commands import rows, run
from tests.support.members import Members
from tests.support.scrapfly_api import KEY, Api, envelope, json_reply, refusal
from tests.support.sites import Reply, Site, closed_port, links, redirect, text

pytestmark = pytest.mark.xdist_group("scrapfly")

BYTES = bytes(range(256))


@pytest.fixture
def api(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SCRAPFLY_API_KEY", KEY)
    mock = Api()
    yield mock
    mock.close()


class ThroughTheMock(contract.Fixtures):
    @pytest.fixture(autouse=True)
    def _choose(self, api):
        self.options = {"transport": "scrapfly", "scrapfly_url": api.origin}


class TestContract(ThroughTheMock):
    """The promises that do not depend on who holds the connection to the target."""


for group, names in {
    contract.RequestPromises: (
        "any_status_is_a_response",
        "cookies_pass_through_and_none_is_kept",
        "fetches_run_at_once_and_each_gets_its_own_answer",
    ),
    contract.GuardPromises: ("a_private_address_needs_permission",),
    contract.DeadlinePromises: ("one_deadline_does_not_end_another_fetch",),
    contract.BodyPromises: ("a_body_is_cut_at_the_cap", "a_body_may_be_empty"),
}.items():
    for name in names:
        setattr(TestContract, f"test_{name}", getattr(group, f"test_{name}"))


class TestCalls(ThroughTheMock):
    def test_the_target_and_its_request_reach_the_api_whole(self, client, api, serve):
        site = serve({"*": "ok"})
        url = site("/a%20b?x=1&key=2+3&y=%26")
        headers = {"X-Word": "a&b=雨", "Content-Type": "text/x-own"}
        client.get(url, method="PUT", body=b"\0\xff", headers=headers)
        assert api.calls == [
            {
                "key": KEY,
                "url": url,
                "headers[x-word]": "a&b=雨",
                "headers[content-type]": "text/x-own",
            }
        ]
        assert (site.requests[0].method, site.requests[0].body) == ("PUT", b"\0\xff")

    def test_only_pages_are_rendered(self, open_client, api, serve):
        site = serve({"*": "ok"})
        client = open_client(render_js=True, wait_for="#a", render_wait=1.5, asp=True, country="DE")
        client.get(site.url)
        client.get(site("/robots.txt"), is_page=False)
        common = {"key": KEY, "asp": "true", "country": "de"}
        rendering = {"render_js": "true", "wait_for_selector": "#a", "rendering_wait": "1500"}
        assert api.calls == [
            {**common, **rendering, "url": site.url},
            {**common, "url": site("/robots.txt")},
        ]

    def test_asp_is_not_given_away_by_our_own_user_agent(self, open_client, api, serve):
        url, ours = serve({"/": "ok"}).url, contract.FetchOptions().user_agent
        for asp, agent in ((False, ours), (True, ours), (True, "mine")):
            open_client(asp=asp).get(url, headers={"User-Agent": agent})
        assert [call.get("headers[user-agent]") for call in api.calls] == [ours, None, "mine"]

    def test_a_head_request_gets_the_targets_status(self, client, serve):
        response = client.get(serve({}).url, method="HEAD")
        assert (response.status, response.body) == (404, None)

    @pytest.mark.parametrize("repeats", [1, 1000], ids=["inline", "large"])
    def test_binary_and_text_arrive_as_they_were(self, client, serve, repeats):
        words = "café " * 50 * repeats
        latin = Reply(words.encode("latin-1"), type="text/html; charset=latin-1")
        site = serve({"/bin": Reply(BYTES * repeats, type="image/png"), "/": latin})
        assert client.get(site("/bin")).body == BYTES * repeats
        page = client.get(site.url)
        assert page.body.decode() == words
        assert page.headers["content-type"] == "text/html; charset=utf-8"

    def test_a_large_body_that_is_not_wanted_is_not_downloaded(self, client, api, serve):
        site = serve({"/": Reply(BYTES * 1000, type="image/png")})
        assert client.get(site.url, want="html").body is None
        assert len(api.requests) == 1

    def test_the_key_goes_to_no_other_origin(self, client, api, serve):
        site, other = serve({}), serve({"*": "body"})
        api.instead[site.url] = [
            json_reply(envelope(site.url, format="clob", content=other("/large_object/1"))),
            redirect(other(f"/scrape?key={KEY}")),
        ]
        assert "another host" in str(client.error(site.url))
        assert client.error(site.url).fatal
        assert other.connections == 0

    def test_a_proxy_never_sees_the_key_in_the_clear(self, client, serve):
        site, proxy = serve({"/": "ok"}), serve({})
        assert client.get(site.url, proxy=proxy.origin).body == b"ok"
        assert proxy.connections == 0

    def test_a_redirect_is_reported_and_its_page_is_paid_for_once(self, client, api, serve):
        site = serve({"/": redirect("/1"), "/1": redirect("/end?utm_source=a"), "/end": "end"})
        response = client.get(site.url)
        assert (response.status, response.headers["location"]) == (302, site("/end?utm_source=a"))
        assert (client.get(site("/end")).body, len(api.calls)) == (b"end", 1)
        assert (client.get(site("/end")).body, len(api.calls)) == (b"end", 2)

    @pytest.fixture
    def little_room(self, monkeypatch):
        monkeypatch.setattr(transport, "_KEPT_BYTES", 5)

    def test_pages_that_nobody_asks_for_do_not_pile_up(self, little_room, client, api, serve):
        site = serve({"/a": redirect("/1"), "/b": redirect("/2"), "*": "four"})
        for path in ("/a", "/b", "/2", "/1"):
            client.get(site(path))
        assert [call["url"] for call in api.calls] == [site("/a"), site("/b"), site("/1")]

    def test_another_spelling_of_the_url_is_no_redirect(self, client, api, serve):
        site = serve({})
        api.instead[site("/%7ea")] = [json_reply(envelope(site("/~a#top"), content="\ud83d ok"))]
        assert client.get(site("/%7ea")).body == b"? ok"

    @pytest.mark.parametrize(
        ("reply", "expected"),
        [
            (refusal("THROTTLE::X", 429, True, {"Retry-After": "17"}), {"wait": 17}),
            (json_reply(envelope("", success=None), 429), {"wait": 5}),
            (refusal("SCRAPE::PROJECT_QUOTA_LIMIT_REACHED", 429, True), {"fatal": True}),
            (refusal("THROTTLE::MAX_API_CREDIT_BUDGET_EXCEEDED", 429, True), {"fatal": True}),
            (refusal("ACCOUNT::SUSPENDED", 429, True), {"fatal": True}),
            (refusal("SCRAPE::BALANCE_REQUIRED_FOR_EXTRA", 429, True), {"fatal": True}),
            (refusal("SCRAPE::QUOTA_LIMIT_REACHED", 429), {"fatal": True}),
            (json_reply({"http_code": 402, "message": "pay"}, 402), {"fatal": True}),
            (refusal("SCRAPE::OPERATION_TIMEOUT", 504, True), {"kind": "timeout"}),
            (refusal("ASP::SHIELD_PROTECTION_FAILED", 422, True), {}),
            (refusal("SCRAPE::DNS_NAME_NOT_RESOLVED", 422), {"kind": "dns", "retry": False}),
            (json_reply({"http_code": 400, "message": f"bad {KEY}"}, 400), {"retry": False}),
            (Reply("<h1>Bad gateway", 502), {}),
            (Reply('{"result": {"status_co'), {}),
            (json_reply({"result": []}), {}),
            (json_reply(envelope("", format="binary", content="a")), {}),
            (Reply("<h1>Not found", 404), {"fatal": True}),
        ],
    )
    def test_each_trouble_of_the_api_gets_its_treatment(self, client, api, serve, reply, expected):
        url = serve({}).url
        api.instead[url] = [reply]
        error = client.error(url)
        assert vars(error) == {
            "kind": "scrapfly",
            "retry": True,
            "wait": None,
            "fatal": False,
            **expected,
        }
        assert KEY not in str(error)

    def test_an_api_that_is_down_is_named(self, open_client, serve):
        self.options["scrapfly_url"] = closed_port()
        error = open_client().error(serve({}).url)
        assert (error.kind, error.retry) == ("connect", True)
        assert "Scrapfly API" in str(error)


def test_the_real_sdk_accepts_the_mock_and_asks_as_we_do(api, serve):
    sdk = pytest.importorskip("scrapfly")
    site = serve(
        {"/": "héllo", "/bin": Reply(BYTES, type="image/png"), "/big": "x" * api.large_from}
    )
    client = sdk.ScrapflyClient(key=KEY, host=api.origin)

    def scrape(path, **more):
        return client.scrape(sdk.ScrapeConfig(site(path), **more))

    settings = {"render_js": True, "asp": True, "country": "de"}
    more = {"wait_for_selector": "#a", "rendering_wait": 1500, "headers": {"x-a": "b c"}}
    assert scrape("/", **settings, **more).content == "héllo"
    assert scrape("/bin").content.read() == BYTES
    assert scrape("/big").content == "x" * api.large_from
    assert scrape("/gone", raise_on_upstream_error=False).upstream_status_code == 404
    api.instead[site.url] = [refusal("THROTTLE::MAX_REQUEST_RATE_EXCEEDED", 429, True)]
    with pytest.raises(sdk.ScrapflyError) as raised:
        scrape("/")
    assert raised.value.code == "ERR::THROTTLE::MAX_REQUEST_RATE_EXCEEDED"

    ours = contract.Client(
        transport="scrapfly", scrapfly_url=api.origin, wait_for="#a", render_wait=1.5, **settings
    )
    ours.get(site.url, headers={"X-A": "b c"})
    ours.driver.close()
    assert api.calls[-1].items() <= api.calls[0].items()


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    """One crawl from the command line, with the key in `.env`."""
    folder, api, outside = tmp_path_factory.mktemp("scrapfly"), Api(), Site({"/": links("/more")})
    site = Site(
        {
            "/robots.txt": text("User-agent: *\nDisallow: /private"),
            "/": links("/old", "/sneaky", "/away", "/busy", "/gone", "/private", "/admin/a"),
            "/old": redirect("/new/"),
            "/new/": links("leaf", title="Né"),
            "/new/leaf": "leaf",
            "/sneaky": redirect("/private/page"),
            "/private/page": links("/behind"),
            "/away": redirect(outside.url),
            "/busy": "at last",
        }
    )
    api.instead[site("/busy")] = [refusal("THROTTLE::X", 429, True, {"Retry-After": "0"})] * 2
    (folder / ".env").write_text(f"export SCRAPFLY_API_KEY='{KEY}'\nRENDER_JS=True\nMAX_RETRIES=0")
    done = run(
        *(site.url, "--transport", "scrapfly", "--scrapfly-url", api.origin, "--scope", "origin"),
        *("--store", "s.db", "-f", "scrapfly", "-v", "--exclude-patterns", "/admin", "127"),
        cwd=folder,
        env={k: v for k, v in os.environ.items() if k != "SCRAPFLY_API_KEY"},
    )
    with open_store(folder / "s.db") as store:
        pages = site.by_path(store.pages())
    called = [call["url"].removeprefix(site.origin) for call in api.calls]
    yield SimpleNamespace(folder=folder, site=site, done=done, pages=pages, called=called)
    for server in (api, site, outside):
        server.close()


def test_a_crawl_has_the_targets_statuses_and_keeps_to_scope_and_robots(crawled):
    assert {path: page.status for path, page in crawled.pages.items()} == {
        "/": 200,
        "/new/": 200,
        "/new/leaf": 200,
        "/busy": 200,
        "/gone": 404,
        "/old": 302,
        "/sneaky": 302,
        "/away": 302,
    }


def test_a_crawl_pays_once_for_each_url_and_waits_out_throttles(crawled):
    once = ["/robots.txt", "/", "/old", "/new/leaf", "/sneaky", "/away", "/gone"]
    assert sorted(crawled.called) == sorted([*once, *["/busy"] * 3])


def test_a_page_says_what_it_cost(crawled):
    facts = {"cost": 1, "country": "nl", "render_js": True, "asp": False}
    assert crawled.pages["/new/"].data["scrapfly"] == facts


def test_the_key_is_in_no_log_store_or_output(crawled):
    assert KEY not in crawled.done.stdout + crawled.done.stderr
    assert KEY.encode() not in (crawled.folder / "s.db").read_bytes()


def test_format_scrapfly_writes_scrapfly_crawlers_lines(crawled):
    site, lines = crawled.site, {row["url"]: row for row in rows(crawled.done.stdout)}
    page, hop = lines[site("/new/")], lines[site("/old")]
    assert (page["final_url"], page["html"]) == (site("/new/"), site.pages["/new/"])
    metadata = page["metadata"]
    timing = metadata.pop("timing")
    span = datetime.fromisoformat(timing["end"]) - datetime.fromisoformat(timing["start"])
    assert round(span.total_seconds() * 1000) == timing["duration_ms"]
    assert datetime.fromisoformat(metadata.pop("crawled_at")).tzinfo is None
    assert set(metadata.pop("scrape_params")) == {"render_js", "asp", "debug", "method", "headers"}
    assert metadata == {
        "status_code": 200,
        "content_type": "text/html",
        "proxy_country": "nl",
        "render_js": True,
        "redirect_chain": [],
        "is_redirected": False,
    }
    assert (hop["final_url"], hop["html"]) == (site("/new/"), None)
    assert hop["metadata"]["is_redirected"]


@pytest.mark.slow
def test_a_bad_key_and_a_spent_quota_each_stop_the_crawl_and_lose_nothing(api, serve, monkeypatch):
    site = serve({"/": links("/a", "/b"), "/a": "a", "/b": "b"})
    api.instead[site("/b")] = [refusal("SCRAPE::QUOTA_LIMIT_REACHED", 429)]
    flags = ("--scrapfly-url", api.origin, "--store", "s.db", "--concurrent", 1)
    monkeypatch.setenv("SCRAPFLY_API_KEY", "the-wrong-key")
    said = run(site.url, "--transport", "scrapfly", *flags, code=3).stderr
    assert "refused SCRAPFLY_API_KEY" in said
    assert "the-wrong-key" not in said
    monkeypatch.setenv("SCRAPFLY_API_KEY", KEY)
    spent = run("--resume", *flags, code=3)
    assert "no credit" in spent.stderr
    assert spent.stdout.split() == [site.url, site("/a")]
    assert run("--resume", *flags).stdout.split() == [site("/b")]
    assert site.paths == ["/", "/a", "/b"]


@pytest.mark.slow
def test_a_post_that_redirects_is_not_sent_twice(api, serve):
    site = serve({"/form": redirect("/thanks"), "/thanks": "thanks"})
    seed = Request.form(site("/form"), {"a": "1"})
    pages = site.by_path(crawl(seed, transport="scrapfly", scrapfly_url=api.origin))
    assert {path: page.status for path, page in pages.items()} == {"/form": 303, "/thanks": 200}
    assert [seen.body for seen in site.requests if seen.method == "POST"] == [b"a=1"]


@pytest.mark.parametrize(
    ("key", "options", "complaint"),
    [
        ("", {}, "needs SCRAPFLY_API_KEY"),
        ("two words", {}, "is not a key"),
        (KEY, {"scrapfly_url": "ftp://127.0.0.1"}, "--scrapfly-url"),
        (KEY, {"country": "germany"}, "two-letter"),
        (KEY, {"render_js_auto": True}, "needs the local browser"),
    ],
)
def test_a_bad_setting_is_refused_before_any_call(api, monkeypatch, key, options, complaint):
    monkeypatch.setenv("SCRAPFLY_API_KEY", key)
    with pytest.raises(UsageError, match=complaint):
        crawl(closed_port(), transport="scrapfly", **{"scrapfly_url": api.origin, **options})
    assert api.connections == 0


def test_a_check_of_a_store_uses_the_scrapfly_options(api, serve):
    site = serve({"/": '<img src="/a.png">', "/a.png": "x"})
    crawl(site.url, store="site.db").run()
    options = {"transport": "scrapfly", "scrapfly_url": api.origin, "asp": True, "country": "nl"}
    assert check("site.db", **options).passed
    assert {(call["asp"], call["country"]) for call in api.calls} == {("true", "nl")}


@pytest.mark.slow
def test_a_cached_page_is_not_paid_for_twice(api, serve):
    site = serve({"/": links("/old", "/gone"), "/old": redirect("/new"), "/new": links(title="雨")})
    options = {"transport": "scrapfly", "scrapfly_url": api.origin, "cache": "cache.db"}

    def pages():
        return {each.url: (each.status, each.title) for each in crawl(site.url, **options)}

    first, paid = pages(), len(api.calls)
    assert first[site("/new")] == (200, "雨")
    assert (pages(), len(api.calls)) == (first, paid)


@pytest.mark.slow
def test_a_login_whose_cookie_scrapfly_drops_says_so(api, serve):
    stats = Members(serve).crawl(transport="scrapfly", scrapfly_url=api.origin).run()
    assert "Scrapfly drops a cookie that is set on a redirect" in stats.problem
