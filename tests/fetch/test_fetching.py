"""Whole crawls of awkward answers, on each plain transport."""

import gzip
import time

import pytest

from sitewalk import crawl
from tests.support.commands import wait_until
from tests.support.sites import Raw, Reply, links
from tests.support.transport_contract import OK


@pytest.fixture(params=["requests", "curl"])
def transport(request):
    pytest.importorskip("pycurl" if request.param == "curl" else "requests")
    return request.param


def test_awkward_bodies_end_as_marked_pages(serve, transport):
    video = b"HTTP/1.1 200 OK\r\nContent-Type: video/mp4\r\nContent-Length: 2000000000\r\n\r\n"
    site = serve(
        {
            "/": links("/short", "/bomb", "/video", "/bom"),
            "/short": Raw(OK + b"Content-Length: 900\r\n\r\n" + b"<title>Half</title>".ljust(300)),
            "/bomb": Reply(gzip.compress(b" " * 10**7), headers={"Content-Encoding": "gzip"}),
            "/video": Raw(video),
            "/bom": Reply("\ufeff<title>雨</title>", type="text/html; charset=iso-8859-1"),
        }
    )
    options = {"max_body": 1000, "max_retries": 2, "base_delay": 0.01, "workers": 1}
    pages = site.by_path(crawl(site.url, transport=transport, **options))
    facts = {path: (page.title, page.size, page.truncated) for path, page in pages.items()}
    assert (facts["/short"], len(site.hits("/short"))) == (("Half", 300, True), 3)
    assert facts["/bomb"] == (None, 1000, True)
    assert facts["/video"] == (None, 2_000_000_000, False)
    assert pages["/bom"].title == "雨"
    assert not any(page.error for page in pages.values())


def test_a_fetch_goes_on_while_a_handler_is_busy(serve, transport, tmp_path):
    busy, sent, size = tmp_path / "busy", tmp_path / "sent", 20 * 2**20

    def more_than_a_socket_holds():
        wait_until(busy.exists)
        yield b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n\r\n" + bytes(size)
        sent.touch()

    def handler(ctx):
        if ctx.url.endswith("/quick"):
            busy.touch()
            while not sent.exists():
                time.sleep(0.01)

    def quick(_):
        wait_until(lambda: site.hits("/large"))
        return "ok"

    site = serve({"/quick": quick, "/large": lambda _: Raw(more_than_a_socket_holds())})
    options = {"workers": 1, "max_retries": 0, "max_body": size, "transport": transport}
    pages = site.by_path(crawl([site("/quick"), site("/large")], handler=handler, **options))
    assert [page.error for page in pages.values()] == [None, None]
    assert pages["/large"].size == size
