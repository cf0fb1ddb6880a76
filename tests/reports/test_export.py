"""`export`: each format is read back as its users would read it."""

import csv
import gzip
import json
import ntpath
from pathlib import PureWindowsPath
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from sitewalk import StoreError, UsageError, crawl, export, parse_sitemap, resolve_url
from sitewalk.formats.destination import writing
from sitewalk.formats.markdown import file_stem
from tests.support.commands import rows, run
from tests.support.sites import Reply, Site, links, redirect

pytestmark = pytest.mark.xdist_group("export")
CLASHING = (
    "/a",
    "/A",
    "/a.html",
    "/a.md/b",
    "/a/",
    "/a/index.html",
    "/q?x=1&y=[2]",
    "/q?x=1_y=[2]",
)
AWKWARD = ("/con", "/..%2F..%2Fup", "/%E9%9B%A8", "/" + "long" * 100)
LEGACY = "<title>=1+1 é</title><h1>Café</h1>".encode("cp1252")

# Python 3.13 moved it.
is_reserved = getattr(ntpath, "isreserved", lambda name: PureWindowsPath(name).is_reserved())


def handler(ctx):
    ctx.enqueue_links()
    if ctx.url.endswith("/a"):
        ctx.push_data({"name": "=雨", "tags": [1, 2]})
        ctx.push_data({"n": 1}, dataset="other")
    elif ctx.url.endswith("/legacy"):
        ctx.push_data({"price": -2.5, "name": "b"})


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    others = ("/legacy", "/old", "/gone", "/file.pdf", "/noindex", "/print", "/twin")
    site = Site(
        {
            "/": links(*CLASHING, *AWKWARD, *others),
            "*": lambda seen: f"<h1>Page</h1><pre>{seen.path}</pre>",
            "/legacy": Reply(
                gzip.compress(LEGACY),
                headers={
                    "Content-Encoding": "gzip",
                    "Last-Modified": "Wed, 01 Jan 2025 10:00:00 GMT",
                    "Set-Cookie": "secret=1",
                },
                type="text/html; charset=windows-1252",
            ),
            "/old": redirect("/a", 301),
            "/gone": 404,
            "/file.pdf": Reply(b"x", type="application/pdf"),
            "/noindex": '<meta name="robots" content="noindex">',
            "/print": '<link rel="canonical" href="/a">',
            "/twin": "<h1>Page</h1><pre>/a</pre>",
        }
    )
    folder = tmp_path_factory.mktemp("export")
    store, live = folder / "site.db", folder / "live.jsonl"
    options = {"bodies": "html", "select": {"head": "h1"}, "workers": 1, "concurrency": 1}
    crawl(site.url, store=store, output=live, handler=handler, **options).run()
    site.close()
    return SimpleNamespace(site=site, store=store, live=live)


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_jsonl_is_what_the_crawl_itself_wrote(kept, tmp_path):
    assert export(kept.store, tmp_path / "out.jsonl") == 20
    assert (tmp_path / "out.jsonl").read_bytes() == kept.live.read_bytes()


def test_csv_opens_cleanly_in_a_spreadsheet(kept, tmp_path):
    export(kept.store, tmp_path / "out.csv", url="LEGACY", bodies="text")
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbfurl,")
    (row,) = table(tmp_path / "out.csv")
    assert (row["title"], row["head"], row["text"].strip()) == ("'=1+1 é", "Café", "Café")


def test_the_command_lists_urls_by_status(kept):
    done = run("export", kept.store, "--status", "404", "--status", "3xx")
    assert sorted(done.stdout.split()) == [kept.site("/gone"), kept.site("/old")]
    assert done.stderr == ""


def test_items_come_as_rows_with_a_column_for_every_field(kept, tmp_path):
    assert export(kept.store, tmp_path / "items.csv", items=True) == 2
    assert table(tmp_path / "items.csv") == [
        {"name": "'=雨", "tags": "[1,2]", "price": ""},
        {"name": "b", "tags": "", "price": "-2.5"},
    ]
    assert rows(run("export", kept.store, "--dataset", "other").stdout) == [{"n": 1}]
    assert export(kept.store, tmp_path / "some.jsonl", items=True, url="legacy") == 1


def test_markdown_is_a_file_for_each_page_with_no_collision(kept, tmp_path):
    out = tmp_path / "deep" / "md"
    count = export(kept.store, out, format="markdown")
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert count == len({str(path).lower() for path in files}) == 17
    assert all(path.is_relative_to(out) and path.suffix == ".md" for path in files)
    urls = {json.loads(path.read_text("utf-8").split("\n")[1][5:]) for path in files}
    assert urls > set(map(kept.site, CLASHING + AWKWARD))
    assert (out / f"127.0.0.1_{kept.site.port}" / "legacy.md").read_text("utf-8") == (
        f'---\nurl: "{kept.site("/legacy")}"\ntitle: "=1+1 é"\n---\n\n# Café\n'
    )


@given(st.lists(st.text(max_size=150) | st.sampled_from(["%2e%2e", "NUL.txt", "a.MD", "%5C"])))
@example(["com¹", ". .", "%00", "c:", "x" * 79 + ".y"])
def test_a_file_name_is_safe_on_every_system(segments):
    stem = file_stem(resolve_url(None, "http://[::1]:8/" + "/".join(segments)))
    *folders, name = stem.split("/")
    assert len(stem.encode()) < 210
    assert not any(folder.lower().endswith(".md") for folder in folders)
    for part in (*folders, name):
        assert part.strip(". ") == part != ""
        assert not set(part) & set('<>:"\\|?*~\0')
        assert not is_reserved(part)


def test_a_sitemap_lists_only_indexable_pages(kept, tmp_path):
    export(kept.store, tmp_path / "sitemap.xml")
    body = (tmp_path / "sitemap.xml").read_bytes()
    assert ElementTree.fromstring(body).tag.endswith("/sitemap/0.9}urlset")
    entries = {entry.url: entry.lastmod for entry in parse_sitemap(body, kept.site.url).entries}
    paths = [path.replace("[2]", "%5B2%5D") for path in ("/", "/legacy", *CLASHING, *AWKWARD)]
    assert set(entries) == set(map(kept.site, paths))
    assert entries[kept.site("/legacy")] == "2025-01-01"


def test_a_large_sitemap_is_split_under_an_index(kept, tmp_path, monkeypatch):
    monkeypatch.setattr("sitewalk.formats.sitemap.MAX_URLS", 5)
    assert export(kept.store, tmp_path / "map.xml.gz") == 14

    def read(name):
        return parse_sitemap(gzip.decompress((tmp_path / name).read_bytes()), kept.site.url)

    names = [f"map-{n}.xml.gz" for n in (1, 2, 3)]
    index = read("map.xml.gz")
    assert (index.is_index, index.urls) == (True, [kept.site.url + name for name in names])
    assert [len(read(name).urls) for name in names] == [5, 5, 4]
    with pytest.raises(UsageError, match="name their index with -o"):
        export(kept.store, format="sitemap")


@pytest.mark.parametrize("name", ["site.warc", "site.warc.gz"])
def test_warcio_reads_the_warc_back_with_its_digests(kept, tmp_path, name):
    warcio = pytest.importorskip("warcio")
    assert export(kept.store, tmp_path / name) == 19
    found = {}
    with (tmp_path / name).open("rb") as file:
        assert (file.peek(2)[:2] == b"\x1f\x8b") == name.endswith(".gz")
        for record in warcio.ArchiveIterator(file, check_digests="raise"):
            assert record.rec_headers.protocol == "WARC/1.1"
            found[record.rec_headers["WARC-Target-URI"]] = record, record.content_stream().read()
    assert found[None][0].rec_type == "warcinfo"
    legacy, body = found[kept.site("/legacy")]
    assert (body, legacy.http_headers["Content-Length"]) == (LEGACY, str(len(LEGACY)))
    assert legacy.http_headers["Set-Cookie"] is None
    assert found[kept.site("/old")][0].http_headers["Location"] == "/a"
    assert found[kept.site("/gone")][0].rec_headers["WARC-Truncated"] == "unspecified"
    assert kept.site("/file.pdf") not in found


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "xls"}, "unknown format"),
        ({"status": "4x"}, "not a status"),
        ({"status": "499-400"}, "not a status"),
        ({"format": "csv", "bodies": "markdown"}, "crawl with --bodies markdown"),
        ({"format": "sitemap", "status": 404}, "no indexable page"),
        ({"format": "sitemap", "items": True}, "jsonl, json, csv, parquet or xlsx"),
        ({"dataset": "typo"}, "it has default, other"),
        ({"format": "crawlee", "status": 200}, "whole crawl"),
        ({"format": "markdown"}, "a file stands where"),
    ],
)
def test_a_refused_export_leaves_an_earlier_file_alone(kept, tmp_path, options, message):
    (out := tmp_path / "out").write_text("earlier")
    with pytest.raises(UsageError, match=message):
        export(kept.store, out, **options)
    assert (out.read_text(), list(tmp_path.iterdir())) == ("earlier", [out])


def test_the_store_and_what_is_no_file_are_never_written_over(kept, tmp_path):
    for output, message in (
        (kept.store, "it is the store"),
        (tmp_path, "cannot write"),
        (tmp_path / "missing" / "out.csv", "cannot write"),
    ):
        with pytest.raises(UsageError, match=message):
            export(kept.store, output)


def test_a_write_that_fails_midway_leaves_an_earlier_file_alone(tmp_path):
    def fill_the_disk():
        with writing(str(out)) as file:
            file.write(b"half")
            raise OSError(28, "No space left on device")

    (out := tmp_path / "out").write_text("earlier")
    with pytest.raises(StoreError, match="No space left"):
        fill_the_disk()
    assert (out.read_text(), list(tmp_path.iterdir())) == ("earlier", [out])


def test_a_store_without_bodies_gives_plain_text_and_no_warc(serve, tmp_path):
    store = tmp_path / "site.db"
    crawl(serve({"/": "<h1>Words</h1>"}).url, store=store, workers=1).run()
    done = run("export", store, "-f", "markdown", "-o", tmp_path / "md")
    assert "--bodies markdown" in done.stderr
    assert next(tmp_path.rglob("index.md")).read_text().endswith("Words\n")
    with pytest.raises(UsageError, match="crawl with --bodies html"):
        export(store, tmp_path / "site.warc")
