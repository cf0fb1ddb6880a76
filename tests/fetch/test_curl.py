"""What only the curl transport does: HTTP/2, tested against hypercorn, and reusing handles."""

import asyncio
import socket
import threading
import time
from contextlib import closing

import pytest

from tests.support.certificates import Authority
from tests.support.proxies import Proxy
from tests.support.sites import Raw
from tests.support.transport_contract import SHORT, Client, named

pycurl = pytest.importorskip("pycurl")
hypercorn = pytest.importorskip("hypercorn.asyncio")


async def app(scope, receive, send):
    """Answers with the target that it was asked for, and says how the request came."""
    if scope["type"] != "http":
        return
    headers = [
        (b"content-type", b"video/mp4" if scope["path"] == "/video" else b"text/html"),
        (b"x-version", scope["http_version"].encode()),
        (b"x-port", b"%d" % scope["client"][1]),
        *[(b"set-cookie", b"a=1"), (b"set-cookie", b"b=2")],
    ]
    body = scope["raw_path"] + b"?" + scope["query_string"] + (await receive())["body"]
    endless = scope["path"] in ("/video", "/endless")
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": body, "more_body": endless})
    if endless:
        await receive()  # until the client hangs up


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    from hypercorn.config import Config

    authority, config, stop = Authority(tmp_path_factory.mktemp("h2")), Config(), threading.Event()
    listener = socket.create_server(("127.0.0.1", 0))
    origin = f"https://site.test:{listener.getsockname()[1]}"
    config.bind, config.graceful_timeout = [f"fd://{listener.detach()}"], 0
    config.certfile = config.keyfile = authority.server_file("site.test")
    serving = hypercorn.serve(app, config, shutdown_trigger=lambda: asyncio.to_thread(stop.wait))
    threading.Thread(target=asyncio.run, args=(serving,), daemon=True).start()
    yield origin, authority.file
    stop.set()


@pytest.fixture
def origin(served):
    return served[0]


@pytest.fixture
def client(served):
    client = Client(transport="curl", ca_file=served[1])
    yield client
    client.driver.close()


def test_many_fetches_share_one_http2_connection(client, origin):
    waits = [client.start(f"{origin}/a|{n}?%zz=[]") for n in range(20)]
    responses = [wait() for wait in waits]
    assert [each.body for each in responses] == [b"/a|%d?%%zz=[]" % n for n in range(20)]
    assert {each.headers["x-version"] for each in responses} == {"2"}
    assert len({each.headers["x-port"] for each in responses}) == 1
    assert responses[0].headers.get_all("set-cookie") == ["a=1", "b=2"]


def test_a_body_is_posted(client, origin):
    assert client.get(f"{origin}/", method="POST", body=b"a=1").body == b"/?a=1"


def test_ending_one_stream_leaves_the_connection_to_the_others(client, origin):
    port = client.get(f"{origin}/").headers["x-port"]
    assert client.get(f"{origin}/video", want="html").body is None
    cut = client.get(f"{origin}/endless", max_body=4)
    assert (cut.body, cut.truncated) == (b"/end", True)
    assert client.error(f"{origin}/endless", timeout=SHORT).kind == "timeout"
    assert client.get(f"{origin}/").headers["x-port"] == port


@pytest.mark.parametrize("step", ["prepare", "result"])
def test_an_exception_in_the_loop_fails_the_request_and_spares_the_next(serve, monkeypatch, step):
    site = serve({"/": "ok"})
    client = Client(transport="curl")
    with closing(client.driver):
        with monkeypatch.context() as patch:
            patch.delattr(f"sitewalk.fetch.libcurl.curl.Transfer.{step}")
            assert client.error(site.url).kind == "transport"
        assert client.get(site.url).body == b"ok"


@pytest.mark.slow
def test_a_host_with_several_addresses_outlasts_libcurls_dns_cache(serve, monkeypatch):
    from sitewalk.fetch.libcurl import curl

    class Forgetful(curl.Transfer):
        def __init__(self, options):
            super().__init__(options)
            self.handle.setopt(pycurl.DNS_CACHE_TIMEOUT, 2)  # in place of 60 s

    monkeypatch.setattr(curl, "Transfer", Forgetful)
    url = named(serve({"*": Raw(b"HTTP/1.0 200 OK\r\n\r\nok")}))
    client = Client(transport="curl")
    client.dns["site.test"] = ["127.0.0.1", "127.0.0.2"]
    with closing(client.driver):
        assert client.get(url, allow_private=True).body == b"ok"
        time.sleep(2.1)
        assert client.get(url, allow_private=True).body == b"ok"


def test_a_proxied_request_is_not_sent_to_the_address_of_the_one_before(client, serve):
    direct, site = serve({"/": "direct"}, host="127.0.0.2"), serve({"/": "ok"})
    with closing(Proxy()) as proxy:
        client.get(direct.url, allow_private=True)
        client.start(named(site), proxy=proxy.url)()
        assert proxy.targets == [("site.test", site.port)]
    assert site.paths == ["/"]
