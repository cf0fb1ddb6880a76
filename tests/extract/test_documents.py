"""PDFs, text and Markdown files and XHTML are pages, and one that cannot be read is named."""

import sys
import zlib
from pathlib import Path

import pytest

from sitewalk import Document, Headers, check, crawl, diff, export, open_store, search
from sitewalk.errors import UNREAD_REASONS, Unread
from sitewalk.extract import child as reader
from sitewalk.extract import media
from sitewalk.extract.content import main_markdown, page_text
from sitewalk.extract.media import as_html
from tests.support.commands import rows, run
from tests.support.pdfs import pdf, served
from tests.support.sites import Reply, links

pytest.importorskip("pypdfium2", reason="needs the pdf extra")

FIRST = ["# Otters", "", "They live in rivers, and are extra-", "ordinary swimmers.", "", "<b>Wet."]
GUIDE = pdf(FIRST, ["See the zoo"], title="Guide", links=["/zoo"])


def read(body, media_type="application/pdf", url="http://example.test/a"):
    return as_html(Document(url, body, headers=Headers({"Content-Type": media_type})))


def test_a_pdf_has_a_title_text_markdown_and_links():
    page = read(GUIDE)
    assert page.title == "Guide"
    story = "They live in rivers, and are extraordinary swimmers."
    assert page_text(page) == f"Otters\n{story}\n<b>Wet.\nSee the zoo"
    assert main_markdown(page) == (
        f"# Otters\n\n{story}\n\n\\<b>Wet.\n\n[See the zoo](http://example.test/zoo)"
    )
    assert [(link.url, link.line) for link in page.links] == [("http://example.test/zoo", 2)]


def test_a_pdf_with_no_title_takes_its_largest_line():
    assert read(pdf(FIRST, title="Microsoft Word - a.doc")).title == "Otters"


def test_running_footers_are_dropped_and_nothing_else():
    body = [f"Line {n} of a paragraph that goes on and on, across the whole page" for n in range(6)]
    text = page_text(read(pdf(*([*body, "", "", f"Manual {n}"] for n in range(3)))))
    assert text.split("\n") == [" ".join(body)] * 3


def test_a_real_manual_has_its_bookmarks_as_headings_and_its_code_fenced():
    file = Path("/usr/share/doc/libtasn1-doc/libtasn1.pdf")
    if not file.exists():
        pytest.skip("needs Debian's libtasn1-doc")
    markdown = main_markdown(read(file.read_bytes()))
    assert "\n## 2.2 Naming\n\nConsider this definition:\n\n```\nExample { 1 2 3 4 }\n" in markdown
    assert "- INTEGER;\n- ENUMERATED;" in markdown
    assert markdown.replace("\n", "").isprintable()


def test_a_pdf_is_crawled_searched_checked_compared_and_reused(serve, new_store, tmp_path):
    def guide(seen):
        if seen.headers["If-None-Match"] == tag:
            return 304
        return served(GUIDE if tag == "1" else pdf(["Beavers now"]), ETag=tag)

    tag = "1"
    fragments = ("page=2", "page=02&zoom=50", "page=3", "nameddest=x", "zoom=9&page=0")
    site = serve({"/": links(*(f"/g.pdf#{each}" for each in fragments)), "/g.pdf": guide})
    old, same, new = new_store(), tmp_path / "same.db", tmp_path / "new.db"
    crawl(site.url, store=old, bodies="markdown").run()
    assert [hit.url for hit in search(old, "extraordinary").hits] == [site("/g.pdf")]
    broken = {each.url.removeprefix(site.origin) for each in check(old).broken}
    assert broken == {"/zoo", "/g.pdf#page=3", "/g.pdf#zoom=9&page=0"}
    crawl(site.url, store=same, since=old, bodies="markdown").run()
    assert site.hits("/g.pdf")[-1].headers["If-None-Match"] == "1"
    assert len(site.hits("/zoo")) == 2
    assert export(same, tmp_path / "none", format="chunks", changed_since=old) == 0
    tag = "2"
    crawl(site.url, store=new, since=same, bodies="markdown").run()
    assert "+Beavers now" in str(diff(same, new).to_dict())


@pytest.mark.parametrize(("side", "reason"), [(600, "partly_scanned"), (90, None)])
def test_a_scanners_stamp_does_not_pass_for_the_text(serve, side, reason):
    sheet = zlib.compress(
        b"q %d 0 0 %d 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q " % (side, side)
        + b"BT /F 9 Tf 400 20 Td (Scanned with a phone) Tj ET"
    )
    (found,) = crawl(serve({"/": served(pdf(sheet, sheet))}).url)
    assert found.data.get("unread", {}).get("reason") == reason


def test_each_document_that_cannot_be_read_is_counted_and_named(serve):
    cases = {
        "encrypted": pdf(FIRST, locked=True),
        "scanned": pdf(None),
        "partly_scanned": pdf(FIRST, None),
        "damaged": GUIDE[:200],
        "partly_damaged": pdf(FIRST, b"not deflated"),
        "too_large": GUIDE + b" " * 9000,
    }
    pages = {f"/{reason}.pdf": served(body) for reason, body in cases.items()}
    site = serve({"/": links(*pages, "/fine.pdf"), "/fine.pdf": served(pdf(None, FIRST)), **pages})
    done = run("-l", site.url, "--max-body", "8000", "-f", "jsonl")
    found = {row["url"]: row["data"].get("unread", {}).get("reason") for row in rows(done.stdout)}
    expected = {site(f"/{reason}.pdf"): reason for reason in cases}
    assert found == {site.url: None, site("/fine.pdf"): None, **expected}
    for url, reason in expected.items():
        assert f"Not read: 1 document ({UNREAD_REASONS[reason]}): {url}" in done.stderr
    gap = "the links in 1 document (encrypted) were not read"
    note = f"Not checked: {gap}, such as {site('/encrypted.pdf')}"
    assert note in check(site.url).notes


def test_without_the_extra_a_pdf_is_named_and_is_read_by_the_next_crawl(
    serve, tmp_path, monkeypatch
):
    site = serve({"/": links("/g.pdf"), "/g.pdf": served(GUIDE, ETag="1")})
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "pypdfium2", None)
        media._is_installed.cache_clear()
        stats = crawl(site.url, store=tmp_path / "a.db", in_process=True).run()
    media._is_installed.cache_clear()
    assert (stats.by_unread_reason, stats.failed) == ({"missing_extra": 1}, 0)
    assert not crawl(site.url, store=tmp_path / "b.db", since=tmp_path / "a.db").run().first_unread
    assert "If-None-Match" not in site.hits("/g.pdf")[-1].headers


@pytest.mark.parametrize(
    ("limit", "value"), [("MAX_SECONDS", 0.001), ("_MAX_WAIT", 0.001), ("MAX_MEMORY", 150 << 20)]
)
def test_a_pdf_past_a_limit_is_given_up_and_the_next_is_read(monkeypatch, limit, value):
    if limit != "_MAX_WAIT" and sys.platform != "linux":
        pytest.skip("optional: only Linux has all the limits")
    bomb = pdf(zlib.compress(b"BT /F 9 Tf (word) Tj ET " * 2_000_000, 1))
    reader._child.stop()
    with monkeypatch.context() as patch, pytest.raises(Unread) as raised:
        patch.setattr(reader, limit, value)
        read(bomb)
    assert raised.value.reason == "too_complex"
    assert read(GUIDE).title == "Guide"


def test_a_documents_html_is_never_made_up(serve, tmp_path):
    site = serve({"/": served(GUIDE)})
    crawl(site.url, store=tmp_path / "a.db", bodies="html", max_depth=0).run()
    with open_store(tmp_path / "a.db") as store:
        assert store.page(site.url).html is None
    export(tmp_path / "a.db", tmp_path / "out", format="markdown")
    assert "# Otters" in next((tmp_path / "out").rglob("*.md")).read_text()


def test_text_and_markdown_files_are_pages(serve):
    site = serve(
        {
            "/": links("/a.txt", "/b.md", "/c.pdf", "/d.bin"),
            "/a.txt": Reply("<a href=/no>\nCafé\n\n  x  y".encode("cp1252"), type="text/plain"),
            "/b.md": Reply("# Read me\n\n[On](next)", type="application/octet-stream"),
            "/c.pdf": Reply(pdf(FIRST), type="application/octet-stream"),
            "/d.bin": Reply("x", type="application/octet-stream"),
            "/next": "",
        }
    )
    pages = site.by_path(crawl(site.url, bodies="text,markdown"))
    assert {path: page.title for path, page in pages.items() if page.title} == {
        "/a.txt": "a.txt",
        "/b.md": "Read me",
        "/c.pdf": "Otters",
    }
    assert pages["/a.txt"].text == "<a href=/no>\nCafé\n  x  y"
    assert pages["/b.md"].markdown == f"# Read me\n\n[On]({site('/next')})"
    assert "/next" in pages and "/no" not in pages


XHTML = """<?xml version="1.0" encoding="ISO-8859-1"?>
<html xmlns="http://www.w3.org/1999/xhtml"><head><title/><script src="s.js"/>
<script><![CDATA[ if (a<b) x("<a href='/no'/></script>") ]]></script></head>
<body><textarea/><a id="top"/>Café&nbsp;<![CDATA[<b> &]]><br></br><!-- <i/> -->
<a title="a > b" href="/lost">here</a></body></html>"""


def test_xhtml_is_read_as_xml_reads_it():
    page = read(XHTML.encode("latin-1"), "application/xhtml+xml")
    assert [(link.url, link.line) for link in page.links] == [("http://example.test/lost", 5)]
    assert page_text(page) == "Café <b> &\nhere"
    assert not read(XHTML.encode("latin-1"), "text/html").links


def test_a_broken_link_in_xhtml_fails_the_check(serve):
    site = serve({"/": Reply(XHTML.encode("latin-1"), type="application/xhtml+xml"), "/s.js": ""})
    assert [each.url for each in check(site.url).broken] == [site("/lost")]
