"""The audit's HTML report, as a client reads it."""

import re
from base64 import b64encode

import pytest
import turbohtml

from sitewalk import crawl
from sitewalk.cli.main import main
from sitewalk.reports.audit import CHECKS
from tests.support.sites import Site, links

pytestmark = pytest.mark.xdist_group("client_report")

FOLDERS = {"en/docs": 4, "de/docs": 3, "en/blog": 2}
PATHS = [f"/{folder}/{n}" for folder, count in FOLDERS.items() for n in range(count)]
LOGO = b"<svg xmlns='http://www.w3.org/2000/svg'><script>alert(1)</script></svg>"


def page(path):
    """All but the blog lack a viewport, the German pages lack a title, and three have no alt."""
    title = "" if "/de/" in path else f"<title>The page that is found at {path}</title>"
    viewport = "<meta name=viewport content='width=device-width'>" if "blog" in path else ""
    image = "<img src=/logo.png>" if path.endswith("/0") else ""
    return f"<html lang={path[1:3] or 'en'}>{title}{viewport}<h1>{path}</h1>{image}"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    site = Site({path: page(path) for path in PATHS})
    site.pages["/"] = page("/") + links(*PATHS, *(f"/gone-{n}" for n in range(5)))
    path = tmp_path_factory.mktemp("client") / "site.db"
    crawl(site.url, store=path, workers=1).run()
    site.close()
    return path


def report(store, *flags):
    path = store.with_name("report.html")
    assert main(["audit", str(store), "-o", str(path), *flags]) == 0
    return turbohtml.parse(path.read_bytes())


def table(doc, section):
    rows = ([cell.text.strip() for cell in row.select("td")] for row in doc.select(f"{section} tr"))
    return [row for row in rows if row]


def test_it_opens_with_a_summary_and_the_worst_findings_with_their_reasons(store):
    doc = report(store)
    assert [each.text for each in doc.select("h2")[:2]] == ["Summary", "What to fix first"]
    assert "read 10 HTML pages" in doc.select_one("#summary").text
    first = doc.select("#first li")
    assert len(first) == 3
    for card, name in zip(first, ("title_missing", "status_4xx"), strict=False):
        assert CHECKS[name].title in card.text
        assert CHECKS[name].why in card.text


def test_the_share_of_the_site_counts_only_its_pages(store):
    shares = {row[1]: (row[2], row[4]) for row in table(report(store), "#findings")}
    assert shares[CHECKS["viewport_missing"].title] == ("8", "80%")
    assert shares[CHECKS["status_4xx"].title] == ("1", "10%")


def test_the_breakdown_counts_every_page_however_few_are_listed(store):
    doc = report(store, "--only", "title_missing,viewport_missing", "--examples", "1")
    untitled, unfit = CHECKS["title_missing"].title, CHECKS["viewport_missing"].title
    assert table(doc, "#by-folder") == [
        ["/docs/", "7", "3", "7", untitled],
        ["/blog/", "2", "0", "0", ""],
        ["Top level", "1", "0", "1", unfit],
    ]
    assert table(doc, "#by-language") == [
        ["en", "7", "0", "5", unfit],
        ["de", "3", "3", "3", untitled],
    ]


def test_a_shared_image_leads_to_each_page_that_holds_it(store):
    holders = report(store).select("#image_alt_missing .holders a")
    assert [each.text for each in holders] == ["/de/docs/0", "/en/blog/0", "/en/docs/0"]


def test_its_prose_names_no_flag_command_or_check_id(store):
    doc = report(store)
    assert CHECKS["orphan"].title in doc.select_one("#limits").text
    prose = doc.select_one("main").text
    assert re.findall(r"--\w+|sitewalk \w+|\b[a-z]+_[a-z0-9_]+", prose) == []


def test_it_takes_a_title_and_a_logo_and_both_stay_inert(store):
    store.with_name("logo.svg").write_bytes(LOGO)
    doc = report(store, "--title", "A <b> & Co", "--logo", str(store.with_name("logo.svg")))
    assert doc.select_one("title").text == doc.select_one("h1").text == "A <b> & Co"
    (image,) = doc.select("script, [src]")
    assert image.attr("src") == f"data:image/svg+xml;base64,{b64encode(LOGO).decode()}"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-f", "html", "--logo", "nowhere.png"], "cannot read the logo"),
        (["-f", "html", "--logo", "STORE"], "is not a PNG"),
        (["--title", "x"], "are for the HTML report"),
    ],
)
def test_a_bad_logo_or_format_is_refused(store, capsys, flags, message):
    assert main(["audit", str(store), *(str(store) if x == "STORE" else x for x in flags)]) == 2
    assert message in capsys.readouterr().err


def test_a_page_and_its_translation_make_no_folder(serve, tmp_path):
    paths = ["/en/about/", "/de/about/", "/en/blog/", "/en/blog/1/"]
    site = serve({"/": links(*paths), **{path: page(path) for path in paths}})
    crawl(site.url, store=tmp_path / "site.db", in_process=True).run()
    rows = table(report(tmp_path / "site.db"), "#by-folder")
    assert [row[:2] for row in rows] == [["Top level", "3"], ["/blog/", "2"]]
