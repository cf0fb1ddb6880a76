"""Downloads: whole, once, and inside their folder."""

import gzip
import hashlib
import os
import threading

import pytest

from sitewalk import FetchResponse, StoreError, UsageError, crawl, open_store
from sitewalk.features.downloads.feature import Files
from sitewalk.features.downloads.streaming import Streams
from sitewalk.fetch.protocol import FetchRequest
from tests.support.commands import run
from tests.support.sites import Raw, Reply, links, redirect, text

BIG = bytes(range(256)) * 4000
HEAD = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % len(BIG)


@pytest.fixture
def files(tmp_path):
    return tmp_path / "files"


def binary(body=BIG, **headers):
    fields = {name.replace("_", "-"): value for name, value in headers.items()}
    return Reply(body, type="application/octet-stream", headers=fields)


def walk(seeds, **options):
    return crawl(seeds, **{"in_process": True, "base_delay": 0, **options})


def tree(folder):
    """With the hidden folder of parts, if any were left."""
    paths = [path for path in folder.rglob("*") if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def contents(folder):
    return {path.partition("/")[2]: body for path, body in tree(folder).items()}


@pytest.mark.parametrize("transport", ["requests", "curl", "impersonate"])
def test_files_past_max_body_are_saved_whole_and_recorded(serve, files, tmp_path, transport):
    pytest.importorskip({"curl": "pycurl", "impersonate": "curl_cffi"}.get(transport, "requests"))
    packed = gzip.compress(b"stays packed")
    site = serve(
        {
            "/": links(
                "/a/big.bin", "/get.bin?id=2", "/zipped.bin", "/gone.bin", "/on", "/packed.bin.gz"
            )
            + "<img src=/empty.bin>",
            "/packed.bin.gz": binary(packed, Content_Encoding="gzip"),
            "/on": redirect("/late.bin"),
            "/a/big.bin": binary(),
            "/late.bin": binary(b"late"),
            "/get.bin": redirect("/blob"),
            "/blob": binary(b"x", Content_Disposition="a; filename=e; filename*=UTF-8''%C3%A9.pdf"),
            "/zipped.bin": binary(gzip.compress(BIG), Content_Encoding="gzip"),
            "/empty.bin": binary(b""),
        }
    )
    options = {"download": ".bin", "files": files, "max_body": 1000, "transport": transport}
    stats = walk(site.url, store=tmp_path / "s.db", max_depth=1, **options).run()
    saved = {"a/big.bin": BIG, "zipped.bin": BIG, "é.pdf": b"x", "empty.bin": b""}
    assert contents(files) == {**saved, "late.bin": b"late", "packed.bin.gz": packed}
    assert (stats.files, stats.by_error, stats.queued) == (6, {"http": 1}, 0)
    assert len(site.paths) == len(set(site.paths))
    with open_store(tmp_path / "s.db") as store:
        recorded = {file.path: (file.size, file.sha256) for file in store.files()}
    assert recorded == {k: (len(v), hashlib.sha256(v).hexdigest()) for k, v in tree(files).items()}


def test_a_handler_names_its_files_and_no_name_leaves_the_folder(serve, files, tmp_path, new_store):
    site = serve({"/": "page", "*": lambda seen: binary(seen.path.encode())})
    names = ["../../up", "/abs/x", "C:\\con.txt", "same.txt", "SAME.txt", "same.txt/in", "link/out"]
    files.mkdir()
    (outside := tmp_path / "outside").mkdir()
    if os.name == "posix":
        (files / "link").symlink_to(outside)

    def handler(ctx):
        for number, name in enumerate(names):
            ctx.download(f"/{number}", name)
            ctx.download(f"/{number}", "again")
        ctx.download("mailto:a@b.test")

    store = new_store()
    stats = walk(site.url, handler=handler, files=files, store=store, max_depth=0).run()
    saved = tree(files)
    assert sorted(saved.values()) == [b"/%d" % number for number in range(len(names))]
    assert (saved["up"], saved["abs/x"], saved["C_/_con.txt"]) == (b"/0", b"/1", b"/2")
    assert (stats.files, tree(outside)) == (len(names), {})
    with open_store(store) as kept:
        assert {file.path for file in kept.files()} == saved.keys()


def test_what_is_too_large_or_breaks_off_fails_and_leaves_nothing(serve, files):
    endless = Raw([b"HTTP/1.1 200 OK\r\n\r\n", BIG, BIG])
    site = serve({"/known.bin": binary(BIG * 2), "/endless.bin": endless})
    site.pages |= {"/broken.bin": Raw(HEAD + b"x"), "/mended.bin": [Raw(HEAD + b"x"), binary()]}
    site.pages["/part.bin"] = Reply("ab", 206, {"Content-Range": "bytes 0-1/9"})
    seeds = list(map(site, site.pages))
    pages = site.by_path(walk(seeds, download=".bin", files=files, max_file_size=len(BIG)))
    assert {path: page.error and page.error.kind for path, page in pages.items()} == {
        "/known.bin": "too_large",
        "/endless.bin": "too_large",
        "/broken.bin": "incomplete",
        "/part.bin": "incomplete",
        "/mended.bin": None,
    }
    assert contents(files) == {"mended.bin": BIG}


def test_a_file_has_no_name_until_it_is_whole_and_a_stop_leaves_no_part(serve, files, tmp_path):
    go_on = threading.Event()

    def slowly():
        yield HEAD + BIG[:500_000]
        go_on.wait(60)
        yield BIG[500_000:]

    site, store = serve({"/f.bin": lambda seen: Raw(slowly())}), tmp_path / "s.db"
    first, seen = walk(site("/f.bin"), download=".bin", files=files, store=store), []
    first.on("progress", lambda _: (seen.extend(tree(files)), seen and first.stop())).run()
    go_on.set()
    assert all(path.startswith(".sitewalk-") for path in seen) and not list(files.iterdir())
    assert walk((), store=store, resume=True).run().files == 1
    assert contents(files) == {"f.bin": BIG}


def test_a_file_that_was_committed_and_not_moved_is_moved_by_the_resume(
    serve, files, tmp_path, monkeypatch
):
    site, store = serve({"/f.bin": binary()}), tmp_path / "s.db"

    def refuse(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Files, "_place", refuse)
        with pytest.raises(StoreError, match="No space"):
            walk(site("/f.bin"), download=".bin", files=files, store=store).run()
    assert walk((), store=store, resume=True).run().files == 1
    assert (contents(files), site.paths) == ({"f.bin": BIG}, ["/f.bin"])


def test_a_download_outlasts_the_timeout_until_it_stalls(tmp_path, monkeypatch):
    monkeypatch.setattr("sitewalk.features.downloads.streaming.monotonic", lambda: 0.0)
    downloads, sent, results = Streams(tmp_path, streams=True, small=0), [], []
    request = FetchRequest("http://a.test/", timeout=30, max_body=10**6)
    downloads.start(lambda request, done: sent.append((request, done)), request, results.append)
    ((streamed, done),) = sent
    for now in range(20, 1000, 20):
        assert streamed.sink.write(b"x" * 2000)
        downloads.end_stalled(now)
    assert not results and streamed.timeout > 1000
    downloads.end_stalled(1020)
    assert not streamed.sink.write(b"late")
    done(FetchResponse(200, body=b""))
    assert ([each.kind for each in results], tree(tmp_path)) == (["timeout"], {})


def test_a_download_that_never_goes_on_fails_and_leaves_nothing(serve, files):
    def stalled():
        yield HEAD + b"x"
        site.closing.wait(60)

    site = serve({"/f.bin": lambda seen: Raw(stalled())})
    options = {"timeout": 0.3, "max_retries": 0, "ignore_robots": True}
    (row,) = walk(site("/f.bin"), download=".bin", files=files, **options)
    assert (row.error.message, tree(files)) == ("the download stalled for 0.3s", {})


def test_downloads_keep_scope_and_robots_and_say_what_they_left(serve, files, caplog):
    other = serve({"*": binary(b"x")})
    site = serve({"/robots.txt": text("User-agent: *\nDisallow: /no"), "/": "page"})

    def handler(ctx):
        ctx.download("/no.pdf")
        ctx.download(other("/out.pdf"))
        ctx.download(other("/asked.pdf"), scope="all")

    walk(site.url, handler=handler, files=files, scope="origin").run()
    assert (site.paths, other.paths) == (["/"], ["/asked.pdf"])
    assert "not downloaded: 1 file out of scope" in caplog.text
    assert "not downloaded: 1 file disallowed by robots.txt" in caplog.text


@pytest.mark.parametrize("pattern", ["*.pdf", "/a.pdf", "/gone.pdf", "/out.pdf"])
def test_a_pattern_that_matches_nothing_is_named(serve, files, caplog, pattern):
    site = serve({"/": links("/a.pdf", "/gone.pdf", "/out.pdf"), "/a.pdf": binary(b"a")})
    walk(site.url, download=pattern, files=files, exclude="/out.pdf").run()
    assert (f"no URL matched --download {pattern}" in caplog.text) == (pattern == "*.pdf")


def test_a_page_that_comes_in_place_of_a_file_is_named(serve, files, caplog):
    pages = {"/a.pdf": redirect("/in"), "/b.zip?v=1": "Gone", "/c.html": "C", "/d.php?x.y": "D"}
    site = serve({"/": links(*pages, "/e.pdf"), "/in": "Log in", "/e.pdf": binary(b"e"), **pages})
    assert walk(site.url, download=r"re:/\w\.", files=files).run().files == 5
    named = {line.split()[0] for line in caplog.messages if "an HTML page" in line}
    assert named == {site("/a.pdf"), site("/b.zip?v=1")}


def test_small_files_come_from_the_cache(serve, files, tmp_path):
    site = serve({"/": links("/small.bin", "/big.bin"), "/small.bin": binary(b"s"), "*": binary()})
    options = {"download": ".bin", "cache": tmp_path / "c.db", "max_body": 1000}
    walk(site.url, files=tmp_path / "first", **options).run()
    stats = walk(site.url, files=files, offline=True, **options).run()
    assert (contents(files), stats.by_skip_reason) == ({"small.bin": b"s"}, {"not_cached": 1})


def test_the_command_line_downloads_beside_a_handler(serve, files, tmp_path):
    site, handler = serve({"/": links("/a.pdf", "/next"), "/a.pdf": binary()}), tmp_path / "h.py"
    handler.write_text("def handler(ctx): pass")
    done = run("-l", site.url, "--download", ".pdf", "--files", files, "--handler", handler)
    assert "1 file saved" in done.stderr
    assert (contents(files), site.paths) == ({"a.pdf": BIG}, ["/", "/a.pdf"])


def test_a_download_with_nowhere_to_go_is_refused(serve, tmp_path):
    site = serve({"/": "page"})
    assert "--files DIR" in walk(site.url, handler=lambda ctx: ctx.download("/a")).run().problem
    with pytest.raises(UsageError, match="--download needs --files"):
        crawl(site.url, download=".pdf")
    with pytest.raises(UsageError, match="on a cluster"):
        crawl(site.url, files=tmp_path, ray="127.0.0.1:1")


def test_a_transport_of_your_own_downloads_and_is_cached(files, tmp_path):
    asked = []

    class Canned:
        def fetch(self, request):
            asked.append(request.url)
            return FetchResponse(200, {"Content-Type": "application/zip"}, b"zip")

    options = {"transport": Canned(), "cache": tmp_path / "c.db", "ignore_robots": True}
    for _ in range(2):
        assert walk("a.test/f.zip", download=".zip", files=files, **options).run().files == 1
    assert (tree(files), asked) == ({"a.test/f.zip": b"zip"}, ["http://a.test/f.zip"])
