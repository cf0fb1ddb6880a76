"""What an archive is exported as: a mirror and a WARC. And Parquet, and raw CSV."""

import csv
import io
import json
from datetime import datetime
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitewalk import Document, Request, UsageError, crawl, export
from sitewalk.formats.names import Names, folded, safe_path, url_parts
from sitewalk.formats.parquet import write_table
from sitewalk.formats.table import Table
from sitewalk.standards.css import css_urls, with_css_urls
from tests.support.commands import run
from tests.support.sites import Reply, links, redirect

PNG = Reply(b"\x89PNG", type="image/png")
HOME = """<base href="/"><meta http-equiv=Content-Security-Policy content="default-src 'self'">
<link rel=stylesheet href="s.css?v=1" integrity=sha256-x crossorigin><link rel=canonical href=/>
<style>p { background: url( '/i/a,b.png' ) }</style><p style="background:url(i/1.png)">
<img src=/i/1.png srcset="/i/1.png 1x,/i/a,b.png 2x, data:image/png;base64,AA== 3x">
<a id=old href="/old#x"></a><a id=query href="/doc?p=2"></a><a id=gone href=/gone></a>
<a id=mail href="mailto:a@b.test"></a><a id=top href="#top"></a><a href=/doc/deep></a>"""


def archived(site, tmp_path, **options):
    store = tmp_path / "site.db"
    crawl(site.url, store=store, archive=True, in_process=True, **options).run()
    return store


@pytest.fixture
def site(serve):
    return serve(
        {
            "/": HOME,
            "/s.css": Reply("@import 'css/more';a{content:'é'}", type="text/css; charset=utf-8"),
            "/css/more": Reply("b{background:url(../i/2.png)}", type="text/css"),
            "/old": redirect("/doc"),
            "/doc": Reply("<title>caf\xe9</title>".encode("latin-1"), type="text/html;charset=l1"),
            "/doc?p=2": links("/", title="two"),
            "/doc/deep": '<meta http-equiv=refresh content="3; url=/doc">',
            **dict.fromkeys(("/i/1.png", "/i/2.png", "/i/a,b.png"), PNG),
        }
    )


def test_a_mirror_points_links_srcsets_and_css_at_its_own_files(site, tmp_path):
    assert export(archived(site, tmp_path), tmp_path / "m", format="mirror") == 10
    root = tmp_path / "m" / f"127.0.0.1_{site.port}"
    doc = Document(site.url, (root / "index.html").read_bytes()).doc
    assert {a.attr("id"): a.attr("href") for a in doc.select("a[id]")} == {
        "old": "doc.html#x",
        "query": "doc-p_2.html",
        "gone": site("/gone"),
        "mail": "mailto:a@b.test",
        "top": "#top",
    }
    sheet, canonical = doc.select("link")
    assert dict(sheet.attrs) == {"rel": ["stylesheet"], "href": "s-v_1.css"}
    assert canonical.attr("href") == site.url
    assert doc.select("base[href], meta[http-equiv]") == []
    srcset = "i/1.png 1x,i/a_b.png 2x, data:image/png;base64,AA== 3x"
    assert doc.select_one("img").attr("srcset") == srcset
    assert doc.select_one("style").text == "p { background: url( 'i/a_b.png' ) }"
    assert (root / "s-v_1.css").read_text("utf-8-sig") == "@import 'css/more.css';a{content:'é'}"
    assert (root / "css/more.css").read_text() == "b{background:url(../i/2.png)}"
    assert (root / "i/2.png").read_bytes() == PNG.body
    assert Document(site.url, (root / "doc.html").read_bytes()).title == "café"
    assert "3; url=../doc.html" in (root / "doc/deep.html").read_text()
    front = Document(site.url, (tmp_path / "m/index.html").read_bytes()).doc.select_one("a")
    assert (tmp_path / "m" / unquote(front.attr("href"))) == root / "index.html"


def test_a_mirror_leaves_out_a_cut_image_and_says_so(serve, tmp_path, caplog):
    site = serve({"/": "<img src=/big.png>", "/big.png": Reply(b"x" * 500, type="image/png")})
    store = archived(site, tmp_path, max_body=100, max_file_size=200)
    assert export(store, tmp_path / "m", format="mirror") == 2
    assert f"1 file not in the archive whole, such as {site('/big.png')}" in caplog.text


def test_a_mirror_needs_an_archive_and_a_folder(site, tmp_path):
    crawl(site.url, store=tmp_path / "plain.db", in_process=True).run()
    with pytest.raises(UsageError, match="crawl with --archive"):
        export(tmp_path / "plain.db", tmp_path / "m", format="mirror")
    with pytest.raises(UsageError, match="name one with -o"):
        export(tmp_path / "plain.db", format="mirror")


@pytest.mark.parametrize(
    "css", ["a{b:url(url)}", "a{b:url( l )}", "@import 'x' screen;", 'a{b:image-set("x" 1x)}']
)
def test_css_urls_are_replaced_in_place_and_cannot_break_out(css):
    (url,) = css_urls(with_css_urls(f"/* url(no) */{css}", lambda _: "a) '\"</style>"))
    assert unquote(url.href) == "a) '\"</style>"


@given(st.lists(st.text("aA./\\~ %2e:\0é", max_size=12), max_size=8))
def test_names_are_distinct_stay_inside_and_never_stand_for_a_folder(tmp_path_factory, paths):
    names = Names(tmp_path_factory.getbasetemp() / "absent")
    urls = [f"http://a.test/{path}" for path in paths]
    claimed = [folded(names.claim(safe_path(url_parts(url)), url)) for url in urls]
    assert len(set(claimed)) == len(claimed)
    for path in claimed:
        assert not {"", ".", ".."} & set(path.split("/")) and not set(path) & set("\\:\0")
        assert not any(other.startswith(path + "/") for other in claimed)


def test_a_warc_has_every_response_with_its_request_and_no_credential(site, tmp_path):
    warcio = pytest.importorskip("warcio")
    site.pages["/find"] = Reply("found", headers={"Set-Cookie": "id=s3cret"})
    seeds = [site.url, Request.form(site("/find"), {"q": "tea"})]
    store, path = tmp_path / "site.db", tmp_path / "site.warc"
    crawl(seeds, store=store, archive=True, auth="me:s3cret", in_process=True).run()
    assert export(store, path) == len(site.requests)
    assert b"s3cret" not in path.read_bytes() and b"uthorization" not in path.read_bytes()
    found = {}
    for record in warcio.ArchiveIterator(io.BytesIO(path.read_bytes()), check_digests="raise"):
        url = (record.rec_headers["WARC-Target-URI"] or "").removeprefix(site.origin)
        found[record.rec_type, url] = record, record.content_stream().read()
    assert {url for kind, url in found if kind == "request"} == {s.path for s in site.requests}
    assert found["response", "/i/2.png"][1] == PNG.body
    assert found["response", "/gone"][1] == b"status 404"
    request, body = found["request", "/find"]
    assert (request.http_headers.protocol, body) == ("POST", b"q=tea")
    response = found["response", "/find"][0]
    assert request.rec_headers["WARC-Concurrent-To"] == response.rec_headers["WARC-Record-ID"]

    site.close()
    pages = site.by_path(crawl(seeds, cache=path, offline=True, in_process=True))
    assert (pages["/find"].size, pages["/doc"].title, pages["/gone"].status) == (5, "café", 404)


def test_parquet_pages_have_typed_columns(site, tmp_path):
    parquet = pytest.importorskip("pyarrow.parquet")
    store = archived(site, tmp_path, select={"title": "title", "ids[]": "a@id"})
    run("export", store, "-o", tmp_path / "p.parquet", "--bodies", "text", "--status", "200")
    table = parquet.read_table(tmp_path / "p.parquet")
    types = {field.name: str(field.type) for field in table.schema}
    assert (types["status"], types["truncated"], types["text"]) == ("int64", "bool", "string")
    rows = {row["url"]: row for row in table.to_pylist()}
    assert rows[site("/doc")]["data.title"] == "café"
    home = rows[site.url]
    assert home["ids"] == ["old", "query", "gone", "mail", "top"]
    assert isinstance(home["fetched_at"], datetime) and home["fetched_at"].tzinfo
    assert home["links"][0]["url"] == site("/old") and "seo" in json.loads(home["data"])


def test_parquet_items_take_the_narrowest_type_that_holds_them_all(tmp_path):
    parquet = pytest.importorskip("pyarrow.parquet")
    first = {"n": 1, "price": 1, "odd": True, "id": 2**60, "tags": [], "size": {"w": 1}, "e": {}}
    last = {"price": 2.5, "odd": 1, "id": 0.5, "tags": ["a"], "size": {"h": "2"}, "late": False}
    assert write_table(Table(lambda: [first] * 100 + [last]), str(tmp_path / "i.parquet")) == 101
    rows = parquet.read_table(tmp_path / "i.parquet").to_pylist()
    assert rows[0] == {
        "n": 1,
        "price": 1.0,
        "odd": "true",
        "id": str(2**60),
        "tags": [],
        "size": {"w": 1, "h": None},
        "e": "{}",
        "late": None,
    }
    assert (rows[-1]["tags"], rows[-1]["late"], rows[-1]["n"]) == (["a"], False, None)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-9, 9) | st.text("a", max_size=2),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab", max_size=1), inner),
    max_leaves=6,
)


@given(st.lists(JSON, max_size=4))
def test_any_items_can_be_written_as_parquet(tmp_path_factory, items):
    parquet = pytest.importorskip("pyarrow.parquet")
    path = tmp_path_factory.getbasetemp() / "any.parquet"
    write_table(Table(lambda: items), str(path))
    assert parquet.read_metadata(path).num_rows == len(items)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("i.parquet", "export STORE -o"),
        ("i.XLSX", "not write .xlsx"),
        ("i.csv.gz", "not write .gz"),
    ],
)
def test_a_crawl_refuses_an_ending_that_promises_another_format(serve, tmp_path, name, message):
    site = serve({"/": "home"})
    with pytest.raises(UsageError, match=message):
        crawl(site.url, output=tmp_path / name, in_process=True).run()
    assert not site.requests and not (tmp_path / name).exists()


def test_raw_csv_leaves_signs_unguarded(serve, tmp_path):
    site, store, out = serve({"/": links(title="+5")}), tmp_path / "s.db", tmp_path / "o.csv"

    def first(column):
        return next(csv.DictReader(out.read_text("utf-8-sig").splitlines()))[column]

    def handler(ctx):
        ctx.push_data({"phone": "+44 20"})

    crawl(site.url, handler=handler, store=store, output=out, raw_csv=True, in_process=True).run()
    assert first("phone") == "+44 20"
    export(store, out, raw_csv=True)
    assert first("title") == "+5"
    export(store, out, items=True)
    assert first("phone") == "'+44 20"
    run("export", store, "--items", "-o", out, "--raw-csv")
    assert first("phone") == "+44 20"
    with pytest.raises(UsageError, match=r"not write \.feather"):
        export(store, tmp_path / "o.feather")
