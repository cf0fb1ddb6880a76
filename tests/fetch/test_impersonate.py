"""--transport impersonate: the transport contract, and looking like a browser."""

import socket

import pytest

from sitewalk import UsageError, check, crawl
from tests.support.sites import links
from tests.support.transport_contract import Client, Contract, named

pytest.importorskip("curl_cffi")

GREASE = {0x0A0A + 0x1010 * n for n in range(16)}


class TestImpersonate(Contract):
    options = {"transport": "impersonate"}

    def test_it_asks_for_the_codings_that_a_browser_does(self, client, serve):
        site = serve({"/": "ok"})
        client.get(site.url)
        assert site.requests[0].headers["Accept-Encoding"] == "gzip, deflate, br, zstd"

    def test_a_name_that_begins_with_a_hyphen_is_pinned_like_any_other(self, client, serve):
        client.dns["-a.test"] = ["127.0.0.1"]
        assert client.get(named(serve({"/": "ok"}), "-a.test")).body == b"ok"


def client_hello(**options):
    """The cipher suites that a transport offers, and its whole first message."""
    client = Client(insecure=True, **options)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        wait = client.start(f"https://site.test:{listener.getsockname()[1]}/")
        with listener.accept()[0] as sock, sock.makefile("rb") as stream:
            hello = stream.read(int.from_bytes(stream.read(5)[3:]))
    wait()
    client.driver.close()
    at = 39 + hello[38]  # past the header, version, random bytes and session id
    suites = hello[at + 2 : at + 2 + int.from_bytes(hello[at : at + 2])]
    return [int.from_bytes(suites[n : n + 2]) for n in range(0, len(suites), 2)], hello


def test_the_client_hello_is_a_browsers_and_not_the_default_transports():
    plain, plain_hello = client_hello(transport="requests")
    chrome, chrome_hello = client_hello(transport="impersonate")
    firefox, _ = client_hello(transport="impersonate", impersonate="firefox")
    assert chrome[0] in GREASE
    assert not GREASE & {*plain, *firefox}
    assert len({tuple(plain), tuple(chrome[1:]), tuple(firefox)}) == 3
    offers_http2 = b"\x02h2\x08http/1.1"
    assert offers_http2 in chrome_hello
    assert offers_http2 not in plain_hello


def test_a_crawl_sends_the_browsers_headers_and_still_obeys_robots(serve):
    robots = "User-agent: sitewalk\nDisallow: /no"
    site = serve({"/robots.txt": robots, "/": links("/a", "/no"), "/a": "ok"})
    assert set(site.by_path(crawl(site.url, transport="impersonate", workers=1))) == {"/", "/a"}
    for seen in site.requests:
        assert "Chrome/" in seen.headers["User-Agent"]
        assert "image/avif" in seen.headers["Accept"]
        assert "sitewalk" not in str(seen.headers)


def test_an_unknown_browser_is_refused_with_a_suggestion():
    with pytest.raises(UsageError, match=r"'firefax'.*firefox"):
        crawl("http://127.0.0.1:1/", transport="impersonate", impersonate="firefax").run()


def test_a_check_of_a_store_looks_like_the_browser_that_it_is_given(serve, tmp_path):
    site = serve({"/": '<img src="/a.png">', "/a.png": "x"})
    crawl(site.url, store=tmp_path / "site.db").run()
    assert check(tmp_path / "site.db", transport="impersonate", impersonate="firefox").passed
    assert "Firefox" in site.requests[-1].headers["User-Agent"]
