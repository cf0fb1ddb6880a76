"""What every transport promises, tested on its driver against real servers.

Another transport's test file subclasses `Contract`, or only the promises that apply to it:

    class TestMine(Contract):
        options = {"transport": "mine"}

In these tests 127.0.0.1 counts as public and 127.0.0.2 as private, and DNS is a dictionary.
"""

import gzip
import importlib
import socket
import sys
import threading
import time
import tracemalloc
import zlib
from contextlib import suppress
from datetime import datetime
from functools import cache
from queue import SimpleQueue

import brotli
import pytest

from sitewalk.config.fetching import FetchOptions
from sitewalk.errors import FetchError
from sitewalk.fetch import guard as guard_module
from sitewalk.fetch.guard import Guard
from sitewalk.fetch.layers import open_driver
from sitewalk.fetch.protocol import FetchRequest, FetchResponse
from tests.support.certificates import Authority
from tests.support.proxies import Proxy
from tests.support.sites import Raw, Reply, closed_port, redirect

zstd = importlib.import_module(
    "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
)

LOGIN = ("ann", "p@ss:w/rd")
OK = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
SHORT = 0.4
"""A timeout for fetches that can never end."""


class Client:
    """A driver, made easy to call. Keywords are the fields of a FetchRequest."""

    def __init__(self, **options):
        self.dns = {"site.test": ["127.0.0.1"], "inside.test": ["127.0.0.2"]}
        self.lookups = []
        guard = Guard(options.get("resolve"), self._lookup, lambda ip: ip == "127.0.0.1")
        self.driver = open_driver(FetchOptions(**options), guard)

    def start(self, url, **fields):
        """Returns a function that waits for the result."""
        results = SimpleQueue()
        self.driver.start(FetchRequest(url, **{"timeout": 60, **fields}), results.put)
        return lambda: results.get(timeout=90)

    def get(self, url, **fields):
        result = self.start(url, **fields)()
        assert isinstance(result, FetchResponse), f"{result.kind}: {result}"
        return result

    def error(self, url, **fields):
        result = self.start(url, **fields)()
        assert isinstance(result, FetchError), result
        return result

    def _lookup(self, hostname):
        self.lookups.append(hostname)
        if hostname not in self.dns:
            raise socket.gaierror(socket.EAI_NONAME, "no such name")
        answer = self.dns[hostname]
        return answer() if callable(answer) else answer


def named(site, name="site.test", path="/"):
    return f"{site.origin.partition(':')[0]}://{name}:{site.port}{path}"


def drip(start, each=b"x"):
    """An answer that goes on for longer than any test waits."""

    def chunks():
        yield start
        for _ in range(6000):
            time.sleep(0.02)
            yield each

    return lambda _: Raw(chunks())


@cache
def bomb(coding):
    """256 MiB of zeros."""
    if coding == "gzip":
        packer = zlib.compressobj(wbits=31, strategy=zlib.Z_RLE)
        return b"".join(packer.compress(bytes(2**20)) for _ in range(256)) + packer.flush()
    packer = brotli.Compressor(quality=2)
    return b"".join(packer.process(bytes(2**20)) for _ in range(256)) + packer.finish()


def serve_on(serve, host, pages, **more):
    try:
        return serve(pages, host=host, **more)
    except OSError:
        pytest.skip(f"optional: this machine has no {host}")


class Fixtures:
    options = {}
    """Fields of FetchOptions that choose the transport."""

    @pytest.fixture
    def open_client(self):
        clients = []

        def start(**more):
            clients.append(Client(**self.options, **more))
            return clients[-1]

        yield start
        for client in clients:
            client.driver.close()

    @pytest.fixture
    def client(self, open_client):
        return open_client()

    @pytest.fixture
    def authority(self, tmp_path):
        return Authority(tmp_path)

    @pytest.fixture
    def open_proxy(self):
        proxies = []

        def start(*args, **more):
            proxies.append(Proxy(*args, **more))
            return proxies[-1]

        yield start
        for proxy in proxies:
            proxy.close()


class RequestPromises(Fixtures):
    @pytest.mark.parametrize("status", [200, 404, 503])
    def test_any_status_is_a_response(self, client, serve, status):
        site = serve({"/": Reply("héllo", status, {"X-Note": "a"})})
        response = client.get(site.url)
        assert (response.status, response.body) == (status, "héllo".encode())
        assert response.headers["x-note"] == "a"
        assert not (response.truncated or response.incomplete)

    def test_a_redirect_is_not_followed(self, client, serve):
        site = serve({"/": redirect("/next"), "/next": "no"})
        response = client.get(site.url)
        assert (response.status, response.headers["location"]) == (302, "/next")
        assert site.paths == ["/"]

    def test_the_target_is_sent_byte_for_byte(self, client, serve):
        site = serve({"*": "ok"})
        targets = ["/i?z=1&flag&p=/a/", "/a|b[0]?q=[1]|{x}^`", "/%7e%2f%zz%?%e9=%", "//a//b", "/?"]
        for target in targets:
            client.get(site(target))
        assert site.paths == targets

    def test_headers_are_sent_as_given_and_only_once(self, client, serve):
        site = serve({"/": "ok"})
        headers = {"User-Agent": "me", "X-Empty": "", "X-Word": "雨", "accept-encoding": "gzip"}
        client.get(site.url, headers=headers)
        client.get(site.url)
        first, second = (seen.headers for seen in site.requests)
        assert (first["User-Agent"], first["X-Empty"]) == ("me", "")
        assert first["X-Word"].encode("latin-1").decode() == "雨"
        assert first.get_all("Accept-Encoding") == ["gzip"]
        assert "X-Word" not in second

    def test_methods_and_bodies_do_not_leak_into_the_next_request(self, client, serve):
        site = serve({"/": "ok"})
        sent = [("POST", b"a=\0\xff" * 400), ("GET", None), ("PUT", b"x"), ("HEAD", None)]
        sent += [
            ("POST", b"after a HEAD"),
            ("POST", None),
            ("DELETE", None),
            ("POST", b""),
            ("GET", None),
        ]
        for method, body in sent:
            response = client.get(site.url, method=method, body=body)
            assert response.body == (None if method == "HEAD" else b"ok")
        assert [(seen.method, seen.body) for seen in site.requests] == [
            (method, body or b"") for method, body in sent
        ]
        assert not any("Content-Type" in seen.headers for seen in site.requests)

    def test_cookies_pass_through_and_none_is_kept(self, client, serve):
        cookies = ["a=1; Expires=Wed, 01 Jan 2070 00:00:00 GMT", "b=caf\xe9"]
        site = serve({"/": Reply("ok", headers=[("Set-Cookie", each) for each in cookies])})
        assert client.get(site.url).headers.get_all("set-cookie") == cookies
        client.get(site.url)
        client.get(site.url, headers={"Cookie": "b=caf\xe9"})
        assert [seen.headers["Cookie"] for seen in site.requests] == [None, None, "b=caf\xe9"]

    def test_a_connection_is_used_again(self, client, serve):
        site = serve({"/": "ok", "/moved": redirect("/"), "/a.png": Reply("x", type="image/png")})
        for path in ("/", "/moved", "/a.png", "/missing", "/"):
            client.get(site(path), want="html")
        assert site.connections == 1

    def test_a_connection_that_the_server_dropped_is_replaced(self, client, serve):
        site = serve({"/": Raw(OK + b"Content-Length: 2\r\n\r\nok")})
        assert {client.get(site.url).body for _ in range(20)} == {b"ok"}

    def test_so_is_one_that_it_drops_as_the_request_arrives(self, client, serve):
        site = serve({"/": ["first", Raw(b""), "second"]})
        assert [client.get(site.url).body for _ in range(2)] == [b"first", b"second"]

    @pytest.mark.parametrize("body", [b"a=1", None])
    def test_but_a_post_is_never_sent_twice(self, client, serve, body):
        site = serve({"/": "first", "/buy": [Raw(b""), "bought again"]})
        client.get(site.url)
        assert client.error(site("/buy"), method="POST", body=body).kind == "connection"
        assert site.paths == ["/", "/buy"]

    def test_fetches_run_at_once_and_each_gets_its_own_answer(self, client, serve):
        together = threading.Barrier(12)
        site = serve({"*": lambda seen: (together.wait(60), seen.path)[1]})
        waits = [client.start(site(f"/{n}")) for n in range(12)]
        assert [wait().body for wait in waits] == [b"/%d" % n for n in range(12)]

    def test_a_closed_port_may_be_retried(self, client):
        error = client.error(closed_port())
        assert (error.kind, error.retry) == ("connect", True)

    def test_ipv6(self, client, serve):
        site = serve_on(serve, "::1", {"/": "six"})
        client.dns["site.test"] = ["::1"]
        assert client.get(site.url, allow_private=True).body == b"six"
        assert client.get(named(site), allow_private=True).body == b"six"
        assert site.requests[0].headers["Host"] == f"[::1]:{site.port}"


class GuardPromises(Fixtures):
    @pytest.mark.parametrize("host", ["127.0.0.2", "inside.test"])
    def test_a_private_address_needs_permission(self, client, serve, host):
        site = serve_on(serve, "127.0.0.2", {"/": "secret"})
        error = client.error(named(site, host))
        assert (error.kind, error.retry, site.connections) == ("private_address", False, 0)
        assert "--allow-private" in str(error)
        assert client.get(named(site, host), allow_private=True).body == b"secret"
        assert client.error(named(site, host)).kind == "private_address"
        assert site.paths == ["/"]

    def test_only_the_public_addresses_of_a_name_are_used(self, client, serve):
        public = serve({"/": "public"})
        private = serve_on(serve, "127.0.0.2", {"/": "secret"}, port=public.port)
        client.dns["site.test"] = ["127.0.0.2", "127.0.0.1"]
        assert client.get(named(public), allow_private=True).body in (b"secret", b"public")
        before = len(private.requests)
        assert client.get(named(public)).body == b"public"
        assert len(private.requests) == before

    def test_the_address_checked_is_the_one_connected_to(self, client, serve, monkeypatch):
        monkeypatch.setattr(guard_module, "DNS_LIFETIME", -1)
        public = serve({"/": Reply("public", headers={"Connection": "close"})})
        private = serve_on(serve, "127.0.0.2", {"/": "secret"}, port=public.port)
        answers = iter([["127.0.0.1"]])
        client.dns["site.test"] = lambda: next(answers, ["127.0.0.2"])
        assert client.get(named(public)).body == b"public"
        assert client.error(named(public)).kind == "private_address"
        assert private.connections == 0

    def test_the_next_address_is_tried(self, client, serve):
        site = serve_on(serve, "127.0.0.2", {"/": "second"})
        client.dns["site.test"] = ["127.0.0.1", "127.0.0.2"]
        assert client.get(named(site), allow_private=True).body == b"second"

    def test_an_unknown_name_is_not_retried(self, client):
        error = client.error("http://unknown.test/")
        assert (error.kind, error.retry) == ("dns", False)
        assert "unknown.test" in str(error)

    @pytest.mark.parametrize("name", ["a_b.site.test", "site.test.", "xn--fa-hia.test"])
    def test_resolve_replaces_dns(self, open_client, serve, name):
        site, client = serve({"/": "ok"}), open_client(resolve={name: "127.0.0.1"})
        assert client.get(named(site, name)).body == b"ok"
        assert site.requests[0].headers["Host"].replace(".:", ":") == (
            f"{name.rstrip('.')}:{site.port}"
        )
        assert client.lookups == []


class DeadlinePromises(Fixtures):
    @pytest.mark.parametrize(
        "answer",
        [
            Reply(delay=120),
            drip(OK + b"X-Slow: "),
            drip(OK + b"Content-Length: 9999\r\n\r\n"),
            drip(OK + b"\r\n"),
            drip(OK + b"Transfer-Encoding: chunked\r\n\r\n", b"1\r\nx\r\n"),
        ],
        ids=["silence", "headers", "body", "body-until-close", "chunks"],
    )
    def test_a_drip_ends_at_the_deadline(self, client, serve, answer):
        error = client.error(serve({"/": answer}).url, timeout=SHORT)
        assert (error.kind, error.retry) == ("timeout", True)

    @pytest.mark.slow
    def test_so_does_a_drip_inside_tls(self, open_client, serve, authority):
        site = serve({"/": drip(OK + b"\r\n")}, tls=authority.server("127.0.0.1"))
        assert open_client(insecure=True).error(site.url, timeout=SHORT).kind == "timeout"

    @pytest.mark.slow
    def test_so_does_a_drip_in_the_tls_handshake(self, open_client):
        def handshake():
            with listener.accept()[0] as sock, suppress(OSError):
                for chunk in drip(b"\x16\x03\x03\x3f\xff")(None).data:
                    sock.sendall(chunk)

        with socket.create_server(("127.0.0.1", 0)) as listener:
            threading.Thread(target=handshake, daemon=True).start()
            url = f"https://127.0.0.1:{listener.getsockname()[1]}/"
            assert open_client(insecure=True).error(url, timeout=SHORT).kind == "timeout"

    @pytest.mark.slow
    def test_slow_dns_ends_at_the_deadline_and_holds_up_no_one(self, client, serve):
        site, answer = serve({"/": "ok"}), threading.Event()
        client.dns["slow.test"] = lambda: (answer.wait(120), ["127.0.0.1"])[1]
        patient = client.start(named(site, "slow.test"))
        assert client.error(named(site, "slow.test"), timeout=SHORT).kind in ("dns", "timeout")
        assert client.get(named(site)).body == b"ok"
        answer.set()
        assert patient().body == b"ok"

    @pytest.mark.slow
    def test_one_deadline_does_not_end_another_fetch(self, client, serve):
        over = threading.Event()
        site = serve({"/": Reply(delay=120), "/late": lambda _: (over.wait(60), "late")[1]})
        patient = client.start(site("/late"))
        assert client.error(site.url, timeout=SHORT).kind == "timeout"
        over.set()
        assert patient().body == b"late"


class BodyPromises(Fixtures):
    @pytest.mark.parametrize(("size", "truncated"), [(1000, False), (1001, True), (900_000, True)])
    def test_a_body_is_cut_at_the_cap(self, client, serve, size, truncated):
        site = serve({"/": "x" * size, "/next": "next"})
        response = client.get(site.url, max_body=1000)
        assert (response.body, response.truncated) == (b"x" * 1000, truncated)
        assert not response.incomplete
        assert client.get(site("/next")).body == b"next"

    @pytest.mark.parametrize(
        ("coding", "pack"),
        [
            ("gzip", gzip.compress),
            ("deflate", zlib.compress),
            ("deflate", lambda data: zlib.compress(data, wbits=-15)),
            ("br", brotli.compress),
            ("gzip", lambda data: gzip.compress(data[:9]) + gzip.compress(data[9:])),
            ("gzip", lambda data: gzip.compress(data) + b"\n"),
            ("gzip, br", lambda data: brotli.compress(gzip.compress(data))),
            ("zstd", zstd.compress),
            ("zstd", lambda data: zstd.compress(data[:9]) + zstd.compress(data[9:])),
            ("identity", bytes),
            ("utf-8", bytes),
        ],
    )
    def test_a_body_is_decompressed(self, client, serve, coding, pack):
        body = b"<p>words " * 50_000
        site = serve({"/": Reply(pack(body), headers={"Content-Encoding": coding})})
        response = client.get(site.url)
        assert (response.body == body, response.incomplete) == (True, False)
        assert {"gzip", "br"} <= set(site.requests[0].headers["Accept-Encoding"].split(", "))

    @pytest.mark.slow
    @pytest.mark.parametrize("coding", ["gzip", "br"])
    def test_a_bomb_is_cut_in_bounded_memory(self, client, serve, coding):
        site = serve({"/": Reply(bomb(coding), headers={"Content-Encoding": coding})})
        tracemalloc.start()
        try:
            response = client.get(site.url, max_body=2**20)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
        assert (len(response.body), response.truncated) == (2**20, True)
        assert peak < 32 * 2**20

    def test_a_zstd_body_is_cut_at_the_cap(self, client, serve):
        site = serve(
            {"/": Reply(zstd.compress(bytes(2**24)), headers={"Content-Encoding": "zstd"})}
        )
        response = client.get(site.url, max_body=1000)
        assert (len(response.body), response.truncated, response.incomplete) == (1000, True, False)

    def test_a_registered_coding_that_we_lack_is_an_error(self, client, serve):
        error = client.error(serve({"/": Reply("x", headers={"Content-Encoding": "compress"})}).url)
        assert (str(error), error.retry) == ("cannot decode compress", False)

    @pytest.mark.parametrize(
        ("coding", "pack"),
        [(b"gzip", gzip.compress), (b"br", brotli.compress), (b"zstd", zstd.compress)],
    )
    def test_half_a_stream_that_ends_with_its_connection_is_marked(
        self, client, serve, coding, pack
    ):
        packed = pack(str(list(range(5000))).encode())
        head = OK + b"Connection: close\r\nContent-Encoding: %s\r\n\r\n" % coding
        assert client.get(serve({"/": Raw(head + packed[: len(packed) // 2])}).url).incomplete

    def test_a_body_that_cannot_be_decompressed_is_an_error(self, client, serve):
        site = serve({"/": Reply("plain words", headers={"Content-Encoding": "gzip"})})
        error = client.error(site.url)
        assert (error.kind, error.retry) == ("protocol", False)

    @pytest.mark.parametrize(
        "framing", [b"Content-Length: 900\r\n\r\n", b"Transfer-Encoding: chunked\r\n\r\n384\r\n"]
    )
    def test_a_short_body_is_kept_and_marked(self, client, serve, framing):
        response = client.get(serve({"/": Raw(OK + framing + b"x" * 300)}).url)
        assert (response.body, response.incomplete) == (b"x" * 300, True)

    def test_a_body_may_end_with_its_connection(self, client, serve):
        response = client.get(serve({"/": Raw(b"HTTP/1.0 200 OK\r\n\r\nall")}).url)
        assert (response.body, response.incomplete) == (b"all", False)

    @pytest.mark.parametrize("status", [200, 204, 304])
    def test_a_body_may_be_empty(self, client, serve, status):
        response = client.get(serve({"/": Reply("", status)}).url)
        assert (response.status, response.body, response.incomplete) == (status, b"", False)

    @pytest.mark.parametrize(
        ("want", "media"),
        [("html", "application/pdf"), ("content", "video/mp4"), ("none", "text/html")],
    )
    def test_an_unwanted_body_is_not_waited_for(self, client, serve, want, media):
        def answer(_):
            yield f"HTTP/1.1 200 OK\r\nContent-Type: {media}\r\n".encode()
            yield b"Content-Length: 2000000000\r\n\r\n"
            site.closing.wait(120)

        site = serve({"/": lambda seen: Raw(answer(seen))})
        response = client.get(site.url, want=want)
        assert (response.status, response.body, response.truncated) == (200, None, False)
        assert response.headers["content-length"] == "2000000000"


class MalformedAnswerPromises(Fixtures):
    @pytest.mark.parametrize(
        "odd",
        [
            b"Bad Name: x\r\n",
            b"X-Folded: a\r\n b\r\n",
            b"X-Bytes: \xff\xfe\r\n",
            b"X-Bare: a\n",
            b"Content-Length: 2\r\n",
            b"X-Many: a\r\n" * 300,
            b"X-Long: " + b"a" * 70_000 + b"\r\n",
        ],
        ids=["name", "folded", "bytes", "bare-newline", "length-twice", "many", "long"],
    )
    def test_an_odd_header_costs_no_other(self, client, serve, odd):
        site = serve({"/": Raw(OK + odd + b"X-Last: z\r\nContent-Length: 2\r\n\r\nok")})
        response = client.get(site.url)
        assert (response.body, response.headers["x-last"]) == (b"ok", "z")

    def test_early_hints_and_trailers_are_not_the_headers(self, client, serve):
        hints = b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\n"
        rest = b"Transfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\nX-Trailer: 1\r\n\r\n"
        response = client.get(serve({"/": Raw(hints + OK + rest)}).url)
        assert (response.status, response.body) == (200, b"ok")
        assert list(response.headers) == ["content-type", "transfer-encoding"]

    def test_endless_headers_are_refused(self, client, serve):
        site = serve({"/": Raw([OK, *[b"X-More: " + b"a" * 1000 + b"\r\n"] * 2000])})
        error = client.error(site.url)
        assert (error.kind, error.retry) == ("protocol", False)

    @pytest.mark.parametrize(
        ("answer", "kind"),
        [(b"", "connection"), (OK + b"X-Cut: a", "connection"), (b"SSH-2.0-x\r\n", "protocol")],
    )
    def test_what_is_not_an_answer_is_an_error(self, client, serve, answer, kind):
        assert client.error(serve({"/": Raw(answer)}).url).kind == kind


class TlsPromises(Fixtures):
    def test_an_untrusted_certificate_is_named_and_not_retried(self, client, serve, authority):
        site = serve({"/": "ok"}, tls=authority.server("site.test"))
        error = client.error(named(site))
        assert (error.kind, error.retry, site.paths) == ("tls", False, [])
        assert "certificate" in str(error)
        assert "--ca-file" in str(error)

    def test_ca_file_trusts_it_for_its_own_name_alone(self, open_client, serve, authority):
        site = serve({"/": "ok"}, tls=authority.server("site.test"))
        client = open_client(ca_file=authority.file)
        client.dns["other.test"] = ["127.0.0.1"]
        assert client.get(named(site)).body == b"ok"
        assert client.error(named(site, "other.test")).kind == "tls"
        assert client.error(site.url).kind == "tls"

    def test_an_expired_certificate_is_refused(self, open_client, serve, authority):
        dates = {"not_before": datetime(2001, 1, 1), "not_after": datetime(2002, 1, 1)}
        site = serve({"/": "ok"}, tls=authority.server("site.test", **dates))
        assert "expired" in str(open_client(ca_file=authority.file).error(named(site)))

    def test_insecure_accepts_any(self, open_client, serve, authority):
        site = serve({"/": "ok"}, tls=authority.server("elsewhere.test"))
        assert open_client(insecure=True).get(named(site)).body == b"ok"

    def test_a_server_that_speaks_no_tls_is_a_tls_error(self, open_client):
        def answer():
            with listener.accept()[0] as sock, suppress(OSError):
                sock.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")
                sock.makefile("rb").read(100_000)

        with socket.create_server(("127.0.0.1", 0)) as listener:
            threading.Thread(target=answer, daemon=True).start()
            url = f"https://127.0.0.1:{listener.getsockname()[1]}/"
            assert open_client(insecure=True).error(url).kind == "tls"


class ProxyPromises(Fixtures):
    @pytest.mark.parametrize("secure", [False, True], ids=["to-http", "to-https"])
    @pytest.mark.parametrize("scheme", ["http", "https", "socks4", "socks4a", "socks5", "socks5h"])
    def test_a_proxy_carries_the_request_and_keeps_its_password(
        self, open_client, open_proxy, serve, authority, scheme, secure
    ):
        site = serve({"*": "ok"}, tls=authority.server("site.test") if secure else None)
        tls = authority.server("127.0.0.1") if scheme == "https" else None
        proxy = open_proxy(scheme, None if "4" in scheme else LOGIN, tls)
        client = open_client(ca_file=authority.file)
        response = client.get(named(site, path="/a|b?%zz"), proxy=proxy.url)
        assert (response.status, response.body, site.paths) == (200, b"ok", ["/a|b?%zz"])
        assert response.headers["content-length"] == "2"
        host = "127.0.0.1" if scheme in ("socks4", "socks5") else "site.test"
        assert proxy.targets == [(host, site.port)]
        assert "authorization" not in str(site.requests[0].headers).lower()
        assert site.requests[0].headers["Host"] == f"site.test:{site.port}"

    @pytest.mark.parametrize("scheme", ["http", "socks5h"])
    def test_a_wrong_password_is_a_proxy_error_that_hides_it(self, client, open_proxy, scheme):
        proxy = open_proxy(scheme, LOGIN)
        error = client.error("https://site.test/", proxy=proxy.url_with(("ann", "hunter2")))
        assert (error.kind, proxy.targets) == ("proxy", [])
        assert "hunter2" not in str(error)

    @pytest.mark.parametrize("scheme", ["http", "socks5h"])
    def test_a_dead_proxy_is_never_bypassed(self, client, serve, scheme):
        site = serve({"/": "ok"})
        proxy = closed_port().replace("http://", f"{scheme}://ann:hunter2@").rstrip("/")
        error = client.error(site.url, proxy=proxy)
        assert (error.kind, error.retry, site.connections) == ("proxy", True, 0)
        assert "hunter2" not in str(error)

    @pytest.mark.parametrize("scheme", ["http", "socks5", "socks5h"])
    def test_the_guard_holds_through_a_proxy(self, client, open_proxy, serve, scheme):
        site, proxy = serve({"/": "ok"}), open_proxy(scheme)
        for host in ("inside.test", "127.0.0.2"):
            assert client.error(named(site, host), proxy=proxy.url).kind == "private_address"
        assert proxy.targets == []

    @pytest.mark.parametrize("scheme", ["http", "socks5h"])
    def test_a_proxy_may_know_a_name_that_we_do_not(self, client, open_proxy, serve, scheme):
        site, proxy = serve({"/": "ok"}), open_proxy(scheme)
        assert client.get(named(site, "unknown.test"), proxy=proxy.url).body == b"ok"
        assert client.error(named(site, "unknown.test")).kind == "dns"

    @pytest.mark.slow
    @pytest.mark.parametrize("scheme", ["http", "socks5h"])
    def test_a_silent_proxy_ends_at_the_deadline(self, open_client, scheme):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            proxy = f"{scheme}://127.0.0.1:{listener.getsockname()[1]}"
            client = open_client(insecure=True)
            error = client.error("https://site.test/", proxy=proxy, timeout=SHORT)
        assert error.kind in ("timeout", "proxy")

    def test_only_the_proxy_of_the_request_is_used(
        self, open_client, open_proxy, serve, monkeypatch
    ):
        site, chosen, ambient = serve({"/": "ok"}), open_proxy(), open_proxy()
        monkeypatch.setenv("http_proxy", ambient.url)
        monkeypatch.setenv("no_proxy", "site.test")
        client = open_client()
        client.get(named(site), proxy=chosen.url)
        client.get(site.url)
        assert (chosen.targets, ambient.targets) == ([("site.test", site.port)], [])


class Contract(
    RequestPromises,
    GuardPromises,
    DeadlinePromises,
    BodyPromises,
    MalformedAnswerPromises,
    TlsPromises,
    ProxyPromises,
):
    pass
