"""What an audit easily gets wrong, and what it hands over: settings, tables and the workbook."""

import csv
import json
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing

import openpyxl
import pytest
import turbohtml

from sitewalk import (
    FetchResponse,
    UsageError,
    audit,
    crawl,
    diff,
    export,
    open_store,
    parse_sitemap,
)
from sitewalk.cli.main import main
from sitewalk.inputs.config_files import from_file
from sitewalk.reports.audit.terminal import limits
from sitewalk.reports.htmlpage import linked
from sitewalk.reports.richresults import rich_result_faults
from sitewalk.reports.site import SiteModel
from sitewalk.reports.tables import page_rows
from sitewalk.standards.indexing import hreflang_fault
from tests.support.sites import Reply, Site, links, redirect, text

pytestmark = pytest.mark.xdist_group("audit_cases")

TWIN = "<title>Twin</title><h1>Twin</h1>"
HOSTILE = ("=1+1", "<r><t>x</t></r>", "http://a.test/", "007", "a\x01b")
LOGO = "<img src=/logo.png>"


def pages(origin):
    def hreflang(code, path):
        return f"<link rel=alternate hreflang={code} href={origin}{path}>"

    back = (
        f'<{origin}/en>; rel="alternate"; hreflang="en", <{origin}/de>; hreflang=de; rel=alternate'
    )
    return {
        "/google-meta": "<meta name=googlebot content=noindex>1",
        "/google-header": Reply("2", headers={"X-Robots-Tag": "googlebot: noindex"}),
        "/bing-header": Reply("3", headers={"X-Robots-Tag": "bingbot: nofollow, noindex"}),
        "/a.pdf": Reply(b"x", headers={"X-Robots-Tag": "noindex"}, type="application/pdf"),
        "/stub": "<meta http-equiv=refresh content='0;url=/en'>",
        "/alias": "<meta name=robots content=noindex><meta http-equiv=refresh content='0;url=/en'>",
        "/no-script": "<noscript><meta http-equiv=refresh content='0;url=/en'></noscript>",
        "/late": f"<head>{LOGO}<link rel=canonical href=/en></head>",
        "/unlinked": "<link rel=canonical href=/nowhere>",
        "/en": hreflang("en", "/en") + hreflang("de", "/de"),
        "/de": Reply("Deutsch", headers={"Link": back}),
        "/relative": "<link rel=alternate hreflang=fr href=/relative>",
        "/twin": TWIN,
        "/twin-2": Reply(TWIN, headers={"X-Robots-Tag": "noindex"}),
        "/docs": "<nav><h3>Menu</h3></nav><main><h1>A</h1><h2>B</h2></main><footer><h5>C</h5>",
        "/p1": links("/pricing"),
        "/three": LOGO + "<img src=/b.png><img src=/c.png>",
        "/tag/x": "<body class='archive tag'><h1>Tag</h1>",
        "/page/2/": "<title>Twin</title><h1>Older</h1>",
        "/self": links("/self?utm_source=x", "/back"),
        "/caf%C3%A9": "".join(f"<a href=/twin>{text.replace('<', '&lt;')}</a>" for text in HOSTILE),
    }


@pytest.fixture(scope="module")
def site():
    with closing(Site()) as served:
        served.pages.update(pages(served.origin))
        served.pages["/"] = links(*served.pages)
        served.pages.update({"/pricing": redirect("/plans", 301), "/back": redirect("/self")})
        yield served


def kept(folder, url, **options):
    crawl(url, store=folder / "site.db", workers=1, max_retries=0, **options).run()
    return folder / "site.db"


@pytest.fixture(scope="module")
def store(site, tmp_path_factory):
    return kept(tmp_path_factory.mktemp("cases"), site.url)


@pytest.fixture(scope="module")
def found(site, store):
    """By check, the detail for each path."""

    def short(text):
        return text.replace(site.origin, "")

    findings = audit(store, examples=None).findings
    return {f.check: {short(x.url): short(x.detail) for x in f.examples} for f in findings}


def test_the_audit_the_table_and_the_sitemap_agree_on_what_is_indexable(site, store, tmp_path):
    with open_store(store) as reader:
        rows = site.by_path(page_rows(SiteModel(reader)))
    reasons = {path: row.reason for path, row in rows.items() if row.reason and row.status == 200}
    assert reasons == {
        **dict.fromkeys(("/google-meta", "/google-header", "/a.pdf", "/twin-2"), "noindex"),
        "/alias": "noindex",
        "/stub": "meta refresh",
        "/unlinked": "canonicalised",
    }
    export(store, tmp_path / "sitemap.xml")
    entries = parse_sitemap((tmp_path / "sitemap.xml").read_bytes(), site.url).entries
    assert {entry.url for entry in entries} == {row.url for row in rows.values() if row.indexable}
    assert audit(store).overview.indexable == len(entries)


def test_each_url_is_judged_by_its_own_headers(found):
    assert set(found["noindex"]) == {"/google-meta", "/google-header", "/a.pdf", "/twin-2"}
    assert "duplicate" not in found


def test_a_stub_for_a_meta_refresh_is_no_page_even_if_it_says_noindex(found):
    for stub in ("/stub", "/alias"):
        assert [check for check, paths in found.items() if stub in paths] == ["meta_refresh"]


@pytest.mark.slow
@pytest.mark.parametrize(("rule", "code"), [("/", 1), ("/*", 1), ("/cart", 0)])
def test_a_site_that_robots_txt_closes_does_not_pass_for_its_seed(rule, code, tmp_path, capsys):
    served = {
        "/": links("/cart", title="Shop") + LOGO,
        "/robots.txt": text(f"User-agent: *\nDisallow: {rule}"),
        "/logo.png": Reply(b"x", type="image/png"),
    }
    with closing(Site(served)) as site:
        store = kept(tmp_path, site.url, sitemaps=True, check_assets=True)
    assert main(["audit", str(store), "--fail-on", "error", "--skip", "accessibility"]) == code
    said = capsys.readouterr().out
    assert (f"robots.txt (Disallow: {rule}) kept the crawl from every page" in said) == bool(code)
    assert "(crawl with --" not in said


def test_a_site_is_not_closed_if_robots_txt_kept_the_crawl_only_from_images(tmp_path):
    with closing(Site({"/": LOGO, "/robots.txt": text("User-agent: *\nDisallow: /")})) as site:
        store = kept(tmp_path, site.url, check_assets=True)
    assert main(["audit", str(store), "--only", "status_4xx", "--fail-on", "error"]) == 0


def test_a_canonical_after_the_head_has_ended_is_a_finding(found):
    assert found["canonical_outside_head"] == {"/late": "/en"}


def test_what_was_never_fetched_is_not_passed(site, store):
    result = audit(store)
    assert site("/nowhere") in result.not_run["canonical_broken"]
    assert "--check-assets" in result.not_run["image_broken"]
    assert result.not_applicable["schema_invalid"] == "the site has no JSON-LD"
    (line,) = (each for each in limits(result) if "nothing to look at" in each)
    assert re.fullmatch(r"\d+ checks had nothing to look at: the site has no .*JSON-LD.*\.", line)
    assert len(line) < 120
    assert not {"canonical_broken", "image_broken", "schema_invalid"} & set(result.passed)


def test_a_dead_canonical_is_found_once_it_is_requested(serve, tmp_path):
    site = serve({"/": "<link rel=canonical href=/nowhere>"})
    (finding,) = audit(
        kept(tmp_path, site.url, check_assets=True), only="canonical_broken"
    ).findings
    assert finding.examples[0].detail == f"{site('/nowhere')}: HTTP 404"


def test_hreflang_may_come_back_in_a_header_and_may_not_be_relative(found):
    assert "hreflang_one_way" not in found
    assert found["hreflang_invalid"] == {"/relative": "/relative is not a whole http(s) URL"}


def test_hreflang_codes_are_those_that_google_reads():
    assert not any(map(hreflang_fault, ("en", "en-GB", "zh-Hant", "zh-Hans-US", "X-Default")))
    assert all(map(hreflang_fault, ("jp", "eng", "es-419", "en-UK", "en_US", "us", "")))


def test_headings_in_navigation_and_short_lists_are_not_findings(found):
    assert not {"heading_skipped", "h1_not_first", "title_duplicate"} & set(found)
    assert "/twin" in found["thin_content"]
    assert not {"/tag/x", "/page/2/", "/stub"} & set(found["thin_content"])


def test_a_redirect_to_an_error_names_the_link_to_change(found):
    assert found["status_4xx"] == {"/plans": "HTTP 404, linked from /p1 through /pricing"}
    assert "/pricing" not in found["redirect_linked"]


def test_each_image_is_named_once(found):
    assert found["image_alt_missing"] == {
        "/logo.png": "on /late and 1 other page",
        "/b.png": "on /three",
        "/c.png": "on /three",
    }


def test_a_page_that_leads_only_to_itself_is_a_dead_end(found):
    assert "/self" in found["dead_end"]


def test_a_site_with_nothing_indexable_fails(serve, tmp_path):
    store = kept(tmp_path, serve({"/": "<title>A</title><meta name=robots content=none>"}).url)
    result = audit(store)
    assert [each.check for each in result.findings if each.severity == "error"] == [
        "nothing_indexable"
    ]
    assert result.not_run["title_duplicate"] == "no page is indexable"
    assert main(["audit", str(store), "--fail-on", "error", "-s"]) == 1


def test_http_is_found_on_an_https_site(tmp_path):
    class Canned:
        def fetch(self, request):
            body = b"<script src=http://cdn.test/a.js></script><iframe src=http://v.test/></iframe>"
            body += b"<link rel=alternate hreflang=de href=http://shop.test/old>"
            body += b"<img src=//cdn.test/b.png><a href=http://shop.test/old>Old</a>"
            return FetchResponse(200, {"Content-Type": "text/html"}, body + request.url.encode())

    store = kept(tmp_path, "https://shop.test/", transport=Canned())
    mixed, plain = audit(store, only=["mixed_content", "http_page"]).findings
    assert [(x.url, x.detail) for x in mixed.examples] == [
        ("https://shop.test/", "http://cdn.test/a.js, http://v.test/")
    ]
    assert [each.url for each in plain.examples] == ["http://shop.test/old"]


def test_a_store_of_the_first_release_is_not_passed_on_what_it_lacks(store, tmp_path):
    with closing(sqlite3.connect(store)) as old, closing(sqlite3.connect(tmp_path / "c")) as new:
        old.backup(new)
        new.execute("UPDATE page_contents SET data = json_remove(data, '$.meta.html')")
        new.commit()
    result = audit(tmp_path / "c")
    for name in ("title_multiple", "form_insecure", "lang_missing", "meta_refresh"):
        assert "earlier version" in result.not_run[name]


def test_outdated_headings_are_a_gap_and_a_new_crawl_does_not_seem_to_fix_them(tmp_path):
    with closing(Site({"/": "<nav><h3>Menu</h3></nav><main><h1>A</h1><h2>B</h2></main>"})) as site:
        new = kept(tmp_path, site.url)
    with closing(sqlite3.connect(new)) as db, closing(sqlite3.connect(tmp_path / "old")) as old:
        db.backup(old)
        paths = "'$.meta.html', '$.headings.content_levels'"
        old.execute(f"UPDATE page_contents SET data = json_remove(data, {paths})")
        old.commit()
    result = audit(tmp_path / "old", only=["heading_skipped", "h1_not_first"])
    assert (result.findings, result.passed) == ([], [])
    assert ["earlier version" in reason for reason in result.not_run.values()] == [True, True]
    assert "h1_not_first" in audit(new).passed
    assert not diff(tmp_path / "old", new).fixed_findings


def test_a_staging_site_whose_canonicals_name_production_has_a_sitemap(tmp_path):
    def naming(path):
        return f"<link rel=canonical href=https://www.shop.test{path}>"

    site = Site({"/": naming("/") + links("/a", "/b"), "/a": naming("/a"), "/b": naming("/c")})
    with closing(site):
        export(kept(tmp_path, site.url), tmp_path / "sitemap.xml")
    written = (tmp_path / "sitemap.xml").read_text("utf-8")
    assert re.findall("<loc>(.*?)</loc>", written) == [site("/"), site("/a")]


@pytest.mark.parametrize(
    ("thing", "fault"),
    [
        ({"@type": "Product", "name": "A", "offers": {"price": 0}}, None),
        ({"@type": "Product", "name": "A", "offers": [{"url": "x"}]}, "lacks offers.price or"),
        ({"@type": "Event", "name": "A"}, "Event lacks startDate, location"),
        ({"@type": "recipe"}, "the type recipe is spelt Recipe"),
        ({"@type": "FAQPage", "mainEntity": [{"name": "Q"}]}, "mainEntity.acceptedAnswer"),
        ({"@type": "Article", "about": {"@type": "Product"}}, None),
        (
            {
                "@graph": [
                    {"@id": "a", "@type": "Course", "name": "A"},
                    {"@id": "a", "description": "B"},
                ]
            },
            None,
        ),
        ({"@type": [7, {}], "@id": [], "@graph": "x"}, None),
    ],
)
def test_structured_data_needs_what_google_requires(thing, fault):
    faults = rich_result_faults([{"@context": "https://schema.org", **thing}]).lacks
    assert fault in faults[0] if fault else faults == ()


def test_a_config_file_sets_thresholds_and_severities(store, tmp_path, capsys):
    config = tmp_path / "site.toml"
    config.write_text(
        "max_pages = 5\n[audit.thresholds]\ntitle_long = 3\ntitle_short = 1\n"
        '[audit.severities]\ntitle_long = "error"\ntitle_missing = "off"\n'
    )
    main(["audit", str(store), "--config", str(config), "-f", "json"])
    findings = {each["check"]: each for each in json.loads(capsys.readouterr().out)["findings"]}
    assert findings["title_long"]["title"] == "Title over 3 characters"
    assert findings["title_long"]["severity"] == "error"
    assert not {"title_missing", "title_short"} & set(findings)
    assert from_file(str(config)) == ({"max_pages": 5}, []), "one file serves a crawl too"
    assert not audit(store, only="title_long", config=config, thresholds={"title_long": 9}).findings


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"thresholds": {"title_lung": 1}}, "did you mean title_long"),
        ({"thresholds": {"noindex": 1}}, "noindex has no threshold"),
        ({"thresholds": {"image_large": "big"}}, "image_large takes a size"),
        ({"severities": {"noindex": "fatal"}}, "one of error, warning, notice, off"),
    ],
)
def test_a_bad_setting_is_named(store, settings, message):
    with pytest.raises(UsageError, match=message):
        audit(store, **settings)


def test_pagerank_is_that_of_the_textbook(serve, tmp_path):
    site = serve({"/": links("/b", "/c"), "/b": links("/old"), "/c": links("/", "/c")})
    site.pages["/old"] = redirect("/c")
    with open_store(kept(tmp_path, site.url)) as reader:
        rows = site.by_path(page_rows(SiteModel(reader)))
    ranks = [rows[path].pagerank for path in ("/", "/b", "/c", "/old")]
    assert ranks == pytest.approx([1.163, 0.644, 1.192, None], abs=0.002)
    assert (rows["/c"].links_in, rows["/c"].links_out, rows["/c"].clicks) == (2, 1, 1)


@pytest.fixture(scope="module")
def workbook(store):
    assert main(["audit", str(store), "-o", str(store.with_name("audit.xlsx"))]) == 0
    return store.with_name("audit.xlsx")


def test_the_workbook_holds_the_tables_that_export_writes(store, workbook, tmp_path):
    book = openpyxl.load_workbook(workbook)
    assert book.sheetnames == [
        *("Summary", "Findings", "Pages", "Links", "Images", "Redirects"),
        *("Hreflang", "Resources", "Structured data"),
    ]
    rows = [row for each in audit(store, examples=None).findings for row in each.examples]
    assert book["Findings"].max_row - 1 == sum(len(row.to_edit) for row in rows)
    for name in book.sheetnames[2:]:
        sheet, path = book[name], tmp_path / "table.csv"
        table = name.lower().replace(" ", "-")
        assert main(["export", str(store), "--table", table, "-o", str(path)]) == 0
        rows = list(csv.reader(path.read_text("utf-8-sig").splitlines()))
        assert list(next(sheet.values)) == rows[0]
        assert [row[0] for row in sheet.values] == [row[0] for row in rows]
        assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", sheet.dimensions)


def test_text_stays_text_in_the_workbook(site, workbook):
    rows = openpyxl.load_workbook(workbook)["Links"].iter_rows()
    cells = [row[2] for row in rows if row[0].value == site("/caf%C3%A9")]
    assert [cell.value.strip() for cell in cells] == [*HOSTILE[:-1], "a\ufffdb"]
    assert {(cell.data_type, cell.hyperlink) for cell in cells} == {("s", None)}


def test_a_full_sheet_goes_on_in_another(store, workbook, tmp_path, monkeypatch):
    whole = list(openpyxl.load_workbook(workbook)["Links"].values)
    monkeypatch.setattr("sitewalk.formats.xlsx.MAX_ROWS", 20)
    main(["audit", str(store), "-o", str(tmp_path / "a.xlsx")])
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    first, second = (list(book[name].values) for name in ("Links", "Links 2"))
    assert (len(first), second[0], first + second[1:]) == (20, whole[0], whole)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="optional: needs LibreOffice")
def test_libreoffice_reads_the_workbook(workbook, tmp_path):
    every_sheet = "csv:Text - txt - csv (StarCalc):44,34,76,1,,0,false,true,false,false,false,-1"
    profile = f"-env:UserInstallation={tmp_path.as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", every_sheet, workbook]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=200)
    texts = {row[2] for row in csv.reader((tmp_path / "audit-Links.csv").read_text().splitlines())}
    assert {"=1+1", "007"} <= texts


def test_in_the_html_report_urls_are_readable_links_and_each_number_equals_its_list(
    site, store, tmp_path
):
    main(["audit", str(store), "-o", str(tmp_path / "report.html")])
    doc = turbohtml.parse((tmp_path / "report.html").read_bytes())
    assert doc.select_one(f'a[href="{site("/caf%C3%A9")}"]').text == "/café"
    assert [a.text for a in doc.select("#status_4xx li a")] == ["/plans", "/p1", "/pricing"]
    for card in doc.select("article"):
        assert int(card.select_one(".badge").text.split()[0]) == len(card.select("li"))
    for tile in doc.select("a.tile"):
        listed = doc.select_one(tile.attr("href")).select("article, .passed li")
        assert int(tile.select_one("b").text) == len(listed)
    assert doc.select("details li") == [], "a browser does not print what a closed one holds"


def test_a_url_in_a_detail_cannot_hide_or_become_markup():
    made = turbohtml.parse(linked("see http://a.test/%E2%80%AEx'<b>, javascript:x", ""))
    assert [a.text for a in made.select("a")] == ["http://a.test/%E2%80%AEx'<b>"]
    assert made.select("b") == []
