"""The rendering driver, a page at a time, in real Chromium."""

import socket
import threading
import time
from base64 import b64encode
from contextlib import suppress
from hashlib import sha1

import psutil
import pytest

from sitewalk.config.fetching import FetchOptions
from sitewalk.extract.document import Document
from sitewalk.fetch.browser import chromium as chromium_module
from sitewalk.fetch.browser import driver, render, resources
from sitewalk.fetch.protocol import FetchResponse
from tests.support import browsers as fixtures
from tests.support import sites
from tests.support.browsers import app, browser_processes, browsers, javascript
from tests.support.commands import is_gone, wait_until
from tests.support.sites import Raw, Reply, redirect
from tests.support.transport_contract import LOGIN, Client, Contract, Fixtures, named

pytestmark = [pytest.mark.xdist_group("browser"), pytest.mark.slow]

chromium, scratch = fixtures.chromium, fixtures.scratch

RAN = app("document.title = 'ran'")


class TestPagesThatNeedNoBrowser(Contract):
    """Whatever is not rendered comes through as the transport gave it."""

    options = {"render_js_auto": True}


@pytest.fixture(scope="module")
def shared(chromium):
    client = Client(render_js=True)
    yield client
    client.driver.close()


@pytest.fixture
def shared_with(shared, monkeypatch):
    """The shared browser, with other options for its tabs."""

    def changed(**options):
        monkeypatch.setattr(shared.driver, "_options", FetchOptions(render_js=True, **options))
        return shared

    return changed


def rendered(client, url, **fields):
    response = client.get(url, **fields)
    return Document(url, response.body, response.status, response.headers)


def websocket(seen):
    """Says hello, and hangs up."""
    key = seen.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
    head = b"HTTP/1.1 101 X\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: "
    return Raw(head + b64encode(sha1(key.encode()).digest()) + b"\r\n\r\n\x81\x05hello")


@pytest.mark.parametrize(
    ("answer", "fields"),
    [
        (Reply(RAN), {"is_page": False}),
        (Reply(RAN), {"method": "POST"}),
        (Reply(RAN, type="text/plain"), {}),
        (Reply(RAN, 404), {}),
    ],
    ids=["errand", "post", "text", "404"],
)
def test_only_a_get_of_a_good_html_page_is_rendered(shared, serve, answer, fields):
    response = shared.get(serve({"/": answer}).url, **fields)
    assert (response.body, response.data) == (RAN.encode(), {})


def test_the_rendered_page_is_utf8_and_says_so(shared, serve):
    page = "<meta charset=shift_jis><title>雨</title><script>document.title += '\\u00e9'</script>"
    site = serve({"/": Reply(page.encode("shift_jis"), type="text/html", headers={"X-Kept": "a"})})
    document = rendered(shared, site.url)
    assert document.title == Document(site.url, document.body).title == "雨é"
    assert dict(document.headers) == {"x-kept": "a", "content-type": "text/html; charset=utf-8"}


def test_links_are_read_as_a_visitor_would_follow_them(shared, serve):
    script = """
        history.replaceState(null, '', '/en/home');
        root.attachShadow({mode: 'open'}).innerHTML = '<a href=in-shadow>a</a>';
        Object.defineProperty(Element.prototype, 'outerHTML', {get: () => 'tampered'});
        alert('anyone there?');
    """
    site = serve({"/": app(script, "<a href=plain>b</a><noscript><a href=no>c</a></noscript>")})
    found = [link.url for link in rendered(shared, site.url).links]
    assert found == [site("/en/in-shadow"), site("/en/plain")]


def test_a_page_that_reloads_for_nothing_or_posts_a_form_stays(shared, serve):
    form = "<form method=post action=/buy></form>"
    site = serve(
        {
            "/reload": app("document.title = 'ran'; location.reload()"),
            "/post": app("document.title = 'ran'; document.forms[0].submit()", form),
        }
    )
    assert {rendered(shared, site(path)).title for path in ("/reload", "/post")} == {"ran"}
    assert site.paths == ["/reload", "/post"]


@pytest.mark.parametrize(
    ("leaving", "also"),
    [
        ("location = '/login'", ["/login"]),
        ("onload = () => location = '/login'", ["/login"]),
        ("location.reload()", []),
        ("location = 'someapp://open'", []),
    ],
)
def test_a_page_that_tries_to_leave_keeps_its_links(shared, serve, leaving, also):
    site = serve({"/": f"<script>{leaving}</script><a href=/own>a</a>"})
    document = rendered(shared, site.url)
    assert document.status == 200
    assert [link.url for link in document.links] == [site(path) for path in (*also, "/own")]
    assert site.paths == ["/"]


def test_a_page_that_only_leaves_is_a_redirect_but_a_change_of_address_is_not(shared, serve):
    stays = "<script>history.pushState(0, '', '/en/'); location.hash = 1</script><a href=x>x</a>"
    site = serve({"/": "<meta http-equiv=refresh content='0; url=/new'>", "/stays": stays})
    response = shared.get(site.url)
    assert (response.status, response.headers["location"]) == (302, site("/new"))
    assert [link.url for link in rendered(shared, site("/stays")).links] == [site("/en/x")]


def test_a_script_that_never_arrives_does_not_cost_the_page(shared, serve, monkeypatch):
    monkeypatch.setattr(resources, "TIME_SHARE", 0.005)
    page = "<script src=/dead.js></script><a href=/own>a</a>"
    site = serve({"/": page, "/dead.js": Reply(delay=120)})
    response = shared.get(site.url)
    assert b"/own" in response.body
    assert response.data["render"]["failed"] == {site("/dead.js"): "no complete answer within 0.3s"}


def test_a_scripts_requests_keep_their_bodies_and_follow_redirects(shared, serve):
    script = """
        const sent = await fetch('/old', {method: 'POST', body: new Uint8Array([0, 255])});
        const blob = await fetch('/new', {method: 'PUT', body: new Blob(['blob'])});
        document.title = [sent.redirected, await sent.text(), await blob.text()];
    """
    echo = lambda seen: f"{seen.method} {seen.body.hex()}"  # noqa: E731
    site = serve({"/": app(script), "/old": redirect("/new", 307), "/new": echo})
    assert rendered(shared, site.url).title == f"true,POST 00ff,PUT {b'blob'.hex()}"


def test_another_origin_keeps_its_cors_rules_and_gets_no_header_of_ours(shared, serve, monkeypatch):
    monkeypatch.setattr(sites._Handler, "do_OPTIONS", sites._Handler.do_GET, raising=False)
    cors = {"Access-Control-Allow-Origin": "*", "Access-Control-Allow-Headers": "x-app"}
    other = serve({"/open": Reply("open", headers=cors), "/shut": "shut"})
    script = f"""
        const read = (path, more) => fetch('{other.origin}' + path, more).then(
            (answer) => answer.text(), () => 'refused');
        document.title = [
            await read('/open', {{headers: {{'X-App': '1'}}}}),
            await read('/shut', {{credentials: 'include'}}),
        ];
    """
    site = serve({"/": app(script)})
    headers = {"Cookie": "key=hush", "X-Key": "hush", "User-Agent": "me"}
    assert rendered(shared, site.url, headers=headers).title == "open,refused"
    assert {seen.headers["User-Agent"] for seen in other.requests} == {"me"}
    assert not any("hush" in str(seen.headers) for seen in other.requests)


def test_frames_prefetches_and_pictures_are_not_loaded(shared, serve):
    markup = "<iframe src=/frame></iframe><link rel=prefetch href=/next><img src=/a.png>"
    site = serve({"/": app("new EventSource('/events')", markup)})
    assert [link.url for link in rendered(shared, site.url).links] == [site("/frame")]
    assert site.paths == ["/"]


def test_pages_share_no_cookies_or_storage(shared, serve):
    script = """
        document.title = 'had:' + document.cookie + localStorage.length;
        document.cookie = 'a=1'; localStorage.a = 1;
    """
    site = serve({"/": app(script)})
    assert [rendered(shared, site.url).title for _ in range(2)] == ["had:0"] * 2


def test_a_public_seed_has_no_leave_to_load_from_its_private_subdomains(shared, serve):
    inside = serve({"*": "secret"}, host="127.0.0.2")
    shared.dns["inside.site.test"] = ["127.0.0.2"]
    site = serve({"/": f"<script src='{named(inside, 'inside.site.test')}'></script>"})
    response = shared.get(named(site), allow_private=True)
    assert "--allow-private" in str(response.data["render"]["failed"])
    assert inside.connections == 0


def test_a_cached_script_is_for_the_same_cookies_and_only_if_allowed(shared, serve):
    page = "<script src=/kept.js></script><script src=/fresh.js></script>"
    fresh = javascript("", **{"Cache-Control": "no-store"})
    site = serve({"/": page, "/kept.js": javascript(""), "/fresh.js": fresh})
    for cookie in ("user=ann", "user=ann", "user=bob"):
        shared.get(site.url, headers={"Cookie": cookie})
    assert [seen.headers["Cookie"] for seen in site.hits("/kept.js")] == ["user=ann", "user=bob"]
    assert len(site.hits("/fresh.js")) == 3


def test_the_body_cap_holds_for_the_result_and_for_each_resource(shared, serve):
    page = app("show('x'.repeat(5000))", "<script src=/big.js?token=1></script>")
    site = serve({"/": page, "/big.js": javascript(" " * 2000)})
    response = shared.get(site.url, max_body=1000)
    assert (len(response.body), response.truncated) == (1000, True)
    failed = response.data["render"]["failed"]
    assert failed == {site("/big.js"): "the body is larger than --max-body"}


def test_a_page_gets_only_so_many_requests(shared, serve, monkeypatch):
    monkeypatch.setattr(resources, "MAX_REQUESTS", 3)
    site = serve({"/": app("for (let n = 0; n < 9; n++) fetch('/api/' + n)"), "*": "ok"})
    assert "more than 3 requests" in str(shared.get(site.url).data["render"]["failed"])
    assert len(site.paths) == 1 + 3


def test_a_page_that_is_never_quiet_is_taken_as_it_stands(shared, serve, monkeypatch):
    monkeypatch.setattr(render, "MAX_SETTLE", 1.0)
    page = "<script>document.title = 'ran'; fetch('/poll')</script>"
    response = shared.get(serve({"/": page, "/poll": Reply(delay=120)}).url)
    assert b"<title>ran</title>" in response.body
    assert response.data["render"] == {"settled": False, "requests": 1}


def test_an_endless_script_ends_at_the_deadline_and_the_next_page_renders(shared, serve):
    site = serve({"/": "<script>for (;;);</script>", "/next": RAN})
    assert shared.error(site.url, timeout=1).kind == "timeout"
    assert rendered(shared, site("/next")).title == "ran"


def test_rendering_time_is_not_put_down_to_the_server(shared, serve):
    site, started = serve({"/": "<script src=/a.js></script>"}), time.monotonic()
    response = shared.get(site.url)
    assert 0 < response.seconds < site.hits("/a.js")[0].start - started


def test_a_shell_is_never_asked_for_conditionally(shared, serve):
    site = serve({"/": lambda seen: 304 if seen.headers["If-None-Match"] else RAN})
    assert rendered(shared, site.url, headers={"If-None-Match": '"1"'}).title == "ran"


@pytest.mark.usefixtures("chromium")
class TestSettings(Fixtures):
    options = {"render_js": True}

    def test_wait_for_outlasts_the_quiet_and_render_wait_adds_to_it(self, shared_with, serve):
        script = """
            const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
            await sleep(1500); show('<p class=late>');
            await sleep(1200); document.title = 'later';
        """
        client = shared_with(wait_for="p.late", render_wait=2)
        assert rendered(client, serve({"/": app(script)}).url).title == "later"
        error = wait_until(  # on a busy machine, the time may run out before the wait begins
            lambda: (e := client.error(serve({"/": RAN}).url, timeout=3)).kind != "timeout" and e
        )
        assert str(error) == "nothing matched --wait-for p.late in 3s"

    def test_a_bad_selector_stops_the_crawl(self, shared_with, serve):
        error = shared_with(wait_for="p[").error(serve({"/": RAN}).url)
        assert (str(error), error.fatal) == ("--wait-for p[ is not a CSS selector", True)

    @pytest.mark.parametrize("transport", ["requests", "curl", "impersonate"])
    def test_resources_follow_the_transport_ca_file_and_resolve(
        self, open_client, serve, authority, transport
    ):
        pytest.importorskip({"curl": "pycurl", "impersonate": "curl_cffi"}.get(transport, "ssl"))
        impostor = serve({"*": javascript("")}, tls=authority.server("elsewhere.test"))
        page = f"<script src=/a.js></script><script src='{impostor.url}'></script>"
        script = javascript("document.title = isSecureContext")
        site = serve({"/": page, "/a.js": script}, tls=authority.server("named.test"))
        client = open_client(
            transport=transport, ca_file=authority.file, resolve={"named.test": "127.0.0.1"}
        )
        response = client.get(named(site, "named.test"))
        assert b"<title>true</title>" in response.body
        assert "certificate not trusted" in response.data["render"]["failed"][impostor.url]

    def test_resources_and_websockets_go_through_the_users_proxy(
        self, shared_with, open_proxy, serve, authority
    ):
        live = serve({"/": websocket}, tls=authority.server("elsewhere.test"))
        api = serve({"/": javascript("")})
        script = f"""
            const socket = new WebSocket('wss://live.test:{live.port}/');
            socket.onmessage = (event) => show(`<title>${{event.data}}</title>`);
        """
        site = serve({"/": app(script, f"<script src={named(api, 'api.test')}></script>")})
        client = shared_with(insecure=True, wait_for="title")
        for scheme in ("http", "socks5h"):
            proxy = open_proxy(scheme, LOGIN)
            assert rendered(client, named(site), proxy=proxy.url).title == "hello"
            assert {host for host, _ in proxy.targets} == {"site.test", "api.test", "live.test"}

    def test_webrtc_sends_nothing(self, shared_with, serve):
        with socket.socket(type=socket.SOCK_DGRAM) as listener:
            listener.bind(("127.0.0.2", 0))
            script = f"""
                const urls = 'stun:127.0.0.2:{listener.getsockname()[1]}';
                const peer = new RTCPeerConnection({{iceServers: [{{urls}}]}});
                peer.createDataChannel('');
                await peer.setLocalDescription();
                document.title = 'ran';
            """
            client = shared_with(wait_for="title")
            assert rendered(client, serve({"/": app(script)}).url).title == "ran"
            listener.setblocking(False)
            with pytest.raises(BlockingIOError):
                listener.recv(1)


@pytest.mark.usefixtures("chromium", "scratch")
class TestLifeOfABrowser(Fixtures):
    options = {"render_js": True}

    @pytest.fixture
    def held(self, serve):
        """A site whose pages keep their tabs until `release` is set."""
        site = serve({"*": "<script src=/hold.js></script>"})
        site.release = threading.Event()
        script = javascript("document.title = 'ran'")
        site.pages["/hold.js"] = lambda _: (site.release.wait(120), script)[1]
        return site

    def test_tabs_are_few_and_waiting_for_one_costs_a_page_none_of_its_time(
        self, client, held, monkeypatch
    ):
        first = [client.start(held(f"/{n}"), timeout=10_000) for n in range(driver.TABS)]
        wait_until(lambda: len(held.hits("/hold.js")) == driver.TABS)
        queued = client.start(held("/queued"), timeout=100)
        wait_until(lambda: client.driver._tabs._waiters, "the page to queue for a tab")
        real = time.monotonic
        monkeypatch.setattr(time, "monotonic", lambda: real() + 1000)
        assert client.get(held("/errand"), is_page=False).status == 200
        assert len(held.hits("/hold.js")) == driver.TABS
        held.release.set()
        assert all(b"<title>ran" in wait().body for wait in (*first, queued))

    def test_a_browser_is_reused_then_recycled_then_closed(self, open_client, serve, monkeypatch):
        monkeypatch.setattr(chromium_module, "PAGES_PER_BROWSER", 3)
        others, client, site = set(browsers()), open_client(), serve({"/": RAN})

        def visit():
            assert rendered(client, site.url).title == "ran"
            return set(browsers()) - others

        (first,) = visit()
        assert visit() == {first}
        visit()
        (second,) = visit() - {first}
        wait_until(lambda: is_gone(first), "the old browser to go")
        client.driver.close()
        wait_until(lambda: is_gone(second), "the last browser to go")

    def test_a_crash_of_any_part_costs_one_try(self, client, held):
        others = set(browser_processes())
        for tries, part in enumerate(("--type=renderer", "--remote-debugging-pipe", "run-driver")):
            wait = client.start(held.url, timeout=200)
            # That the page asks for its script shows that the last crash was got over.
            wait_until(lambda tries=tries: len(held.hits("/hold.js")) > tries)
            for process, line in browser_processes().items():
                if part in line and process not in others:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
            error = wait()
            assert not isinstance(error, FetchResponse)
            assert (error.kind, error.retry, error.fatal) == ("render", True, False), part
        held.release.set()
        assert rendered(client, held.url).title == "ran"
