"""A crawl asks for what a browser would load, from where and how a browser would."""

import gzip
import os
import tracemalloc

import brotli
import pytest

from sitewalk import crawl, export, open_store
from sitewalk.captures import request_key
from sitewalk.fetch.bodies import Body
from sitewalk.fetch.protocol import FetchRequest
from sitewalk.formats.warc_index import WarcIndex
from sitewalk.headers import Headers
from sitewalk.standards.modules import module_imports
from sitewalk.standards.referrers import referrer_for
from sitewalk.standards.sitemaps import parse_sitemap
from tests.support.browsers import javascript
from tests.support.commands import run
from tests.support.sites import Raw, Reply, links, redirect, text

PNG = Reply(b"\x89PNG", type="image/png")
MIB = 1024**2


def test_check_finds_broken_lazy_images_imports_and_next_pages(serve):
    home = """<link rel=next href=/page/2><img src="data:," data-src=/lazy.png>
        <img data-src="/{width}.png"><div data-bg=/back.jpg></div>
        <script type=module src=/a.js></script>"""
    site = serve(
        {
            "/": home,
            "/a.js": javascript("import './b.js'"),
            "/b.js": javascript("export * from './c.js'"),
        }
    )
    result = run("check", site.url, code=1)
    for path in ("/page/2", "/lazy.png", "/back.jpg", "/c.js"):
        assert site(path) in result.stdout
    assert "width" not in result.stdout


def test_only_real_imports_are_found():
    source = """import a, {b} from "./1.js"; import'/2.js'; const r = /["']/; // import "./no.js"
        const s = "import './no.js'"; import("../3.js"); import("./no" + x); import "react";
        Array.from("./no.js"); export * from './4.js'"""
    assert list(module_imports(source)) == [
        ("./1.js", 1),
        ("/2.js", 1),
        ("../3.js", 2),
        ("./4.js", 3),
    ]


def test_the_referer_is_the_linking_page_through_a_redirect(serve):
    site = serve(
        {
            "/": links("/a?q=1"),
            "/a": "<img src=/old.png>",
            "/old.png": redirect("/i.png"),
            "/i.png": PNG,
        }
    )
    crawl(site.url, check_assets=True, in_process=True).run()
    assert {seen.path: seen.headers["Referer"] for seen in site.requests} == {
        "/robots.txt": None,
        "/": None,
        "/a?q=1": site.url,
        "/old.png": site("/a?q=1"),
        "/i.png": site("/a?q=1"),
    }
    assert referrer_for("https://a.test/secret", "http://a.test/") is None


@pytest.fixture
def with_cdn(serve):
    cdn = serve(
        {
            "/robots.txt": text("User-agent: *\nDisallow: /no"),
            "/s.css": Reply(
                "a{background:url(b.png)}", type="text/css", headers={"Set-Cookie": "a=1"}
            ),
            "*": PNG,
        },
        host="127.0.0.2",
    )
    home = f"""<link rel=stylesheet href={cdn("/s.css")}><img src={cdn("/no.png")}>
        <link rel=canonical href={cdn("/c")}>{links(cdn("/page"), "/plans.zip")}"""
    return serve({"/": home, "/plans.zip": redirect(cdn("/blob?sig=1"))}), cdn


def test_assets_and_downloads_come_from_any_host_without_credentials(with_cdn, tmp_path):
    site, cdn = with_cdn
    options = {"download": ".zip", "files": tmp_path, "auth": "me:pw", "allow_private": True}
    crawl(site("/?p=1"), store=tmp_path / "s.db", archive=True, in_process=True, **options).run()
    assert sorted(cdn.paths) == ["/b.png", "/blob?sig=1", "/s.css"]
    assert not any(seen.headers["Authorization"] or seen.headers["Cookie"] for seen in cdn.requests)
    assert cdn.hits("/s.css")[0].headers["Referer"] == site.url
    assert (tmp_path / f"127.0.0.1_{site.port}/plans.zip").read_bytes() == PNG.body


def test_an_asset_on_a_private_host_is_not_asked_for(with_cdn, tmp_path):
    site, cdn = with_cdn
    crawl(site.url, store=tmp_path / "s.db", archive=True, in_process=True).run()
    assert not cdn.requests


@pytest.mark.parametrize("coding", ["identity", "gzip", "br"])
def test_many_large_bodies_wait_outside_memory(coding):
    content = b"0123456789abcdef" * (MIB // 2)
    sent = {
        "identity": bytes,
        "gzip": gzip.compress,
        "br": lambda data: brotli.compress(data, quality=1),
    }[coding](content)
    responses = []
    tracemalloc.start()
    for _ in range(8):
        body = Body(FetchRequest("http://a.test/"), 200, Headers({"Content-Encoding": coding}))
        for at in range(0, len(sent), MIB // 4):
            body.add(sent[at : at + MIB // 4])
        responses.append(body.finish(broke_off=False))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(content)
    last = responses[-1]
    assert (last.body == content, last.truncated, last.incomplete) == (True, False, False)


def test_an_archive_streams_files_past_max_body(serve, tmp_path, new_store):
    warcio = pytest.importorskip("warcio")
    large = os.urandom(2 * MIB + 5)
    site = serve(
        {
            "/": "<img src=/a.png><video src=/huge.mp4></video>" + links("/b.bin", "/c.zip"),
            "/a.png": Reply(large, type="image/png"),
            "/b.bin": Raw(b"HTTP/1.1 200 OK\r\nContent-Type: font/x\r\n\r\n" + large[1:]),
            "/c.zip": Reply(large[2:], type="application/zip"),
            "/huge.mp4": Reply(large * 2, type="video/mp4"),
        }
    )
    expected = {"a.png": large, "b.bin": large[1:], "c.zip": large[2:]}
    store = new_store()
    options = {"max_body": 1000, "max_file_size": 3 * MIB, "download": ".zip", "files": tmp_path}
    crawl(site.url, store=store, archive=True, **options).run()
    assert not list(tmp_path.parent.glob("store*/.sitewalk*"))
    with open_store(store) as opened:
        assert opened.stats.truncated == 1

    export(store, tmp_path / "m", format="mirror")
    files = (tmp_path / "m" / f"127.0.0.1_{site.port}").glob("?.*")
    assert {file.name: file.read_bytes() for file in files} == expected
    export(store, tmp_path / "s.warc")
    with (tmp_path / "s.warc").open("rb") as file:
        bodies = [each.content_stream().read() for each in warcio.ArchiveIterator(file)]
    assert set(expected.values()) <= set(bodies)


def warc_record(kind, path, head, body=b"", **fields):
    block = f"HTTP/1.1 {head}\r\n\r\n".encode() + body if head else b""
    lines = {"Type": kind, "Target-URI": f"http://a.test{path}", "Record-ID": f"<urn:{kind}{path}>"}
    lines |= {name.replace("_", "-"): value for name, value in fields.items()}
    header = "".join(f"WARC-{name}: {value}\r\n" for name, value in lines.items())
    return (
        f"WARC/1.1\r\n{header}Content-Length: {len(block)}\r\n\r\n".encode() + block + b"\r\n\r\n"
    )


def test_a_warc_is_read_as_it_would_be_live(tmp_path):
    pytest.importorskip("warcio")
    zstd = pytest.importorskip("backports.zstd")
    page = b"<title>Tea</title>"
    chunked = b"%x\r\n%s\r\n0\r\n\r\n" % (len(page), page)
    original = {"Refers_To": "<urn:response/br>"}
    records = {
        "/early": ("revisit", "", b"", original),
        "/br": ("response", "200 OK\r\nContent-Encoding: br", brotli.compress(page), {}),
        "/zstd": ("response", "200 OK\r\nContent-Encoding: zstd", zstd.compress(page), {}),
        "/decoded": ("response", "200 OK\r\nContent-Encoding: gzip", page, {}),
        "/chunked": ("response", "200 OK\r\nTransfer-Encoding: Chunked", chunked, {}),
        "/again": ("revisit", "200 OK", b"", {"Truncated": "length", **original}),
        "/same": ("revisit", "304 Not Modified", b"", original),
    }
    file = tmp_path / "a.warc"
    file.write_bytes(
        b"".join(
            warc_record(kind, path, head, body, **fields)
            for path, (kind, head, body, fields) in records.items()
        )
    )
    index = WarcIndex(str(file), MIB)
    for path in records:
        (capture,) = map(index.load, index.find(request_key(f"http://a.test{path}")))
        assert (path, capture.status, capture.body(), capture.truncated) == (path, 200, page, False)
    index.close()


def test_a_feeds_links_are_resolved_by_nested_xml_base():
    feed = """<feed xml:base="http://b.test/blog/"><entry xml:base="2024/">
        <link rel="edit" xml:base="/no/" href="x"/><link xml:base="may/" href="a"/></entry>
        <entry><link href="b"/></entry></feed>"""
    urls = parse_sitemap(feed, "http://a.test/feed").urls
    assert urls == ["http://b.test/blog/2024/may/a", "http://b.test/blog/b"]


def test_the_advice_to_log_in_names_the_login_page_and_no_token(serve, caplog):
    def to_login(seen):
        return redirect(f"/index.php?title=Special:UserLogin&returnto=x&once=a1{seen.path[1:]}")

    form = "<form method=post><input type=password name=p></form>"
    site = serve({"/": links("/a", "/b", "/c"), "/index.php": form, "*": to_login})
    crawl(site.url, in_process=True).run()
    assert f"--login '{site('/index.php?title=Special:UserLogin')}'" in caplog.text
