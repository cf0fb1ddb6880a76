"""One site with every fault planted once: each is reported where it is, and nothing else is."""

import csv
import io
import json
import random
import sqlite3
from contextlib import closing
from itertools import islice

import pytest
import turbohtml

from sitewalk import UsageError, audit, crawl, open_store
from sitewalk.cli.main import main
from sitewalk.reports.audit import CHECKS, SiteModel, affected, page_faults
from sitewalk.reports.charts import bar_chart
from sitewalk.reports.tables import page_rows
from tests.support.commands import ROOT, run
from tests.support.sites import Raw, Reply, Site, links, redirect, text

pytestmark = pytest.mark.xdist_group("audit")

HOSTILE = "=1+1 <script>alert(1)</script> \x1b[2J"


def prose(seed, words=200):
    return " ".join(f"w{number}" for number in random.Random(seed).sample(range(9999), words))


def meta(name, content):
    return f'<meta name="{name}" content="{content}">'


def canonical(href):
    return f'<link rel="canonical" href="{href}">'


def alternates(**hrefs):
    return "".join(
        f'<link rel=alternate hreflang="{k}" href="ORIGIN{v}">' for k, v in hrefs.items()
    )


def ld(thing):
    block = json.dumps({"@context": "https://schema.org", **thing})
    return f'<script type="application/ld+json">{block}</script>'


def healthy(path, **changed):
    """A page that passes every check, but for the parts that are changed."""
    parts = {
        "html": "<html lang=en>",
        "title": f"<title>The page that is found at {path:-<8}</title>",
        "description": meta(
            "description", f"All that there is to know of {path}, in one plain sentence."
        ),
        "canonical": canonical(path),
        "viewport": meta("viewport", "width=device-width"),
        "open_graph": "".join(meta(f"og:{n}", "x") for n in ("title", "description", "image")),
        "head": "",
        "nav": f"<nav>{links('/')}</nav>",
        "h1": "<h1>Heading</h1>",
        "text": f"<p>{prose(path)}</p>",
        "body": '<img src="/line.png" alt="" width=1 height=1>',
    }
    return "".join({**parts, **changed}.values())


CHANGES = {
    "/no-title": {"title": "", "body": "<svg><title>Not the page's</title></svg>"},
    "/short": {"title": "<title>Hi</title>", "description": meta("description", "Hi")},
    "/long": {"title": f"<title>{'x' * 61}</title>", "description": meta("description", "x" * 161)},
    "/at-limits": {"title": f"<title>{'x' * 60}</title>", "text": prose(1, 149)},
    "/japanese": {"title": f"<title>{'天' * 15}</title>", "text": "東京都の天気" * 30},
    "/no-description": {"description": ""},
    "/twin-1": {"title": f"<title>{HOSTILE}</title>", "description": meta("description", "y" * 50)},
    "/twin-2": {"title": f"<title>{HOSTILE}</title>", "description": meta("description", "y" * 50)},
    "/thin": {"text": prose(2, 148)},
    "/near-1": {"text": prose(3, 400)},
    "/near-2": {"text": prose(3, 400) + " and a few more words"},
    "/half-alike": {"text": prose(3, 200) + " " + prose(4, 200)},
    "/no-h1": {"h1": ""},
    "/two-h1": {"body": "<h1>Again</h1>"},
    "/late-h1": {"h1": "<h2>Early</h2><h1>Late</h1>"},
    "/skip": {"body": "<h3>Deep</h3>"},
    "/no-alt": {"body": "<img src=/a.png width=1 height=1>"},
    "/no-size": {"body": "<img src=/a.png alt=A>"},
    "/no-viewport": {"viewport": ""},
    "/no-og": {"open_graph": meta("og:title", "x")},
    "/bad-json": {"head": '<script type="application/ld+json">{"a":</script>'},
    "/product": {"head": '<script type="application/ld+json">{"@type": "Product"}</script>'},
    "/two-canonicals": {"head": canonical("/")},
    "/file-canonical": {"canonical": canonical("file:///index.html")},
    "/dead-canonical": {"canonical": canonical("/gone")},
    "/print": {"canonical": canonical("/product"), "text": prose("/product")},
    "/no-canonical": {"canonical": ""},
    "/noindex": {"head": meta("robots", "noindex")},
    "/nofollow": {"head": meta("robots", "nofollow")},
    "/en": {"head": alternates(en="/en", de="/de", **{"x-default": "/en"})},
    "/de": {"html": "<html lang=de-AT>", "head": alternates(en="/en", de="/de")},
    "/one-way": {"head": alternates(fr="/one-way", en="/en")},
    "/bad-code": {"head": alternates(en_US="/bad-code")},
    "/lost-translation": {"head": alternates(en="/lost-translation", de="/gone")},
    "/dead-end": {"nav": links("#top", "mailto:a@example.test")},
    "/to-private": {"nav": links("/private")},
    "/unlisted": {},
    "/1": {"body": links("/2")},
    "/two-titles": {"head": "<title>Again</title>" + meta("description", "Again")},
    "/late-canonical": {"canonical": "", "body": canonical("/")},
    "/no-lang": {"html": ""},
    "/form": {"body": '<form action="http://forms.example.test/send"></form>'},
    "/soft": {"h1": "<h1>Page not found</h1>", "text": "Sorry"},
    "/Not%20Clean": {},
    "/slow": {},
    "/plain": {"text": f"<p>{prose('/plain')}</p><!-- {'x' * 10_000} -->"},
    "/files": {
        "head": "<link rel=stylesheet href=/lost.css><link rel=stylesheet href=/site.css>"
        "<script src=/big.js></script><script src=/later.js defer></script>"
        "<script src=/lib/hidden.js></script><script src=/soft></script>"
    },
    "/not-for-google": {},
    "/no-zoom": {"viewport": meta("viewport", "width=device-width, maximum-scale=1.0")},
    "/bad-date": {"head": ld({"@type": "Article", "datePublished": "next Friday"})},
    "/syndicated": {"canonical": canonical("http://127.0.0.2:1/")},
    "/list": {"head": "<link rel=next href=/list/page/2>"},
    "/list/page/2": {"canonical": canonical("/list"), "head": "<link rel=next href=/gone>"},
    "/clicks": {"body": "<span onclick=\"location.href='/hidden'\">Offers</span>"},
    "/story": {},
    "/it/story": {"html": "<html lang=it>"},
    "/pictures": {"body": "".join(f"<img src=/{n}.png alt=A width=1>" for n in ("lost", "photo"))},
    "/anchors": {
        "body": "<a href=/en><img src=/line.png alt='' width=1></a><a href=/de>Click here</a>"
        "<a href=/1><em><a href=/1>Nested</a></em></a>"
        "<a href=/1 rel=nofollow>One</a><a href=/1?utm_source=x>One</a>"
        "<a href=/de aria-label=Deutsch><svg></svg></a><a href=/noindex rel=nofollow>Log in</a>"
    },
}
NOT_ON_THE_HOME_PAGE = {
    "/2": {"body": links("/3")},
    "/3": {"body": links("/4")},
    "/4": {"body": links("/5")},
    "/5": {},
    "/behind-redirect": {},
    "/orphan": {"body": links("/orphan", "/island")},
    "/island": {},
}
OTHERS = {
    "/gone": 404,
    "/boom": 500,
    "/silent": Raw(b""),
    "/loop": redirect("/loop"),
    "/hop-1": redirect("/hop-2", 301),
    "/moved": redirect("/behind-redirect", 301),
    "/huge": "<p>" + "word " * 9000,
    "/notes.txt": text("No title, no h1, and no page."),
    "/stub": '<meta http-equiv=refresh content="0; url=/en">',
    "/copy": healthy("/c", canonical=""),
    "/copy-2": healthy("/c", canonical=""),
}
PLANTED = {
    "status_4xx": "/gone",
    "status_5xx": "/boom",
    "no_response": "/silent",
    "redirect_loop": "/loop",
    "redirect_chain": "/hop-1",
    "redirect_linked": "/moved",
    "truncated": "/huge",
    "title_missing": "/no-title",
    "title_short": "/short",
    "title_long": "/long",
    "title_duplicate": "/twin-1 /twin-2",
    "description_missing": "/no-description",
    "description_short": "/short",
    "description_long": "/long",
    "description_duplicate": "/twin-1 /twin-2",
    "thin_content": "/soft /thin",
    "duplicate": "/copy-2",
    "near_duplicate": "/near-2",
    "h1_missing": "/no-h1",
    "h1_multiple": "/two-h1",
    "h1_not_first": "/late-h1",
    "heading_skipped": "/skip",
    "image_alt_missing": "/a.png",
    "image_size_missing": "/a.png",
    "viewport_missing": "/no-viewport",
    "open_graph_missing": "/no-og",
    "schema_invalid": "/bad-json",
    "canonical_invalid": "/file-canonical /two-canonicals",
    "canonical_broken": "/dead-canonical",
    "canonical_elsewhere": "/print",
    "canonical_missing": "/copy /copy-2 /late-canonical /no-canonical",
    "noindex": "/noindex",
    "nofollow": "/nofollow",
    "hreflang_invalid": "/bad-code",
    "hreflang_broken": "/lost-translation",
    "hreflang_one_way": "/one-way",
    "orphan": "/orphan",
    "cut_off": "/island",
    "dead_end": "/dead-end",
    "deep": "/5",
    "sitemap_unreadable": "/lost.xml",
    "sitemap_not_indexable": "/dead-canonical /gone /moved /noindex /private",
    "sitemap_omits": "/unlisted",
    "slow_response": "/slow",
    "uncompressed": "/plain",
    "form_insecure": "/form",
    "title_multiple": "/two-titles",
    "description_multiple": "/two-titles",
    "soft_404": "/soft",
    "lang_missing": "/no-lang",
    "schema_incomplete": "/product",
    "image_broken": "/lost.png",
    "image_large": "/photo.png",
    "canonical_outside_head": "/late-canonical",
    "meta_refresh": "/stub",
    "blocked_linked": "/private",
    "anchor_empty": "/en",
    "anchor_generic": "/de",
    "nofollow_internal": "/1",
    "tracking_internal": "/1?utm_source=x",
    "url_unclean": "/Not%20Clean",
    "asset_broken": "/lost.css /lost.woff2 /soft",
    "viewport_no_zoom": "/no-zoom",
    "schema_bad_value": "/bad-date",
    "canonical_other_domain": "/syndicated",
    "canonical_first_page": "/list/page/2",
    "pagination_broken": "/list/page/2",
    "anchor_script_only": "/hidden",
    "hreflang_missing": "/it/story /story",
    "hreflang_wrong_lang": "/one-way",
    "script_blocking": "/big.js",
    "blocked_for_google": "/lib/hidden.js /not-for-google",
}
SITE_WIDE = {"mixed_content", "http_page", "nothing_indexable", "accessibility"}
"""Other files plant these, on sites of their own."""
OPTIONS = {"sitemaps": True, "check_assets": True, "max_body": 20_000}


@pytest.fixture(scope="module")
def site():
    changes = {**CHANGES, **NOT_ON_THE_HOME_PAGE}
    pages = {path: healthy(path, **changed) for path, changed in changes.items()}
    listed = {*pages, "/", "/copy", "/gone", "/moved", "/private", "/huge"}
    with closing(Site({**pages, **OTHERS})) as served:
        served.pages.update({k: v.replace("ORIGIN", served.origin) for k, v in pages.items()})
        for name, size in (("line", 1), ("a", 1), ("photo", 200_001)):
            served.pages[f"/{name}.png"] = Reply(bytes(size), type="image/png")
        for name, size in (("big", 100_001), ("later", 100_001), ("lib/hidden", 1)):
            served.pages[f"/{name}.js"] = Reply(b" " * size, type="text/javascript")
        served.pages["/site.css"] = Reply("@font-face{src:url(lost.woff2)}", type="text/css")
        served.pages["/"] = healthy("/", body=links(*CHANGES, *OTHERS))
        served.pages["/hop-2"] = redirect("/en", 301)
        served.pages["/robots.txt"] = text(
            "User-agent: *\nDisallow: /private\n"
            "User-agent: Googlebot\nDisallow: /not-for-google\nDisallow: /lib\n"
            f"Sitemap: {served('/map.txt')}\nSitemap: {served('/lost.xml')}"
        )
        served.pages["/map.txt"] = text(
            "\n".join(map(served, listed - {"/unlisted", "/print", "/syndicated", "/list/page/2"}))
        )
        yield served


def kept(folder, url, **options):
    store = folder / "site.db"
    crawl(url, store=store, workers=1, max_retries=0, **options).run()
    with closing(sqlite3.connect(store)) as database, database:  # no test waits, or is timed
        database.execute("UPDATE pages SET elapsed_ms = iif(url LIKE '%/slow', 2001, 2000)")
    return store


@pytest.fixture(scope="module")
def store(site, tmp_path_factory):
    return kept(tmp_path_factory.mktemp("audit"), site.url, **OPTIONS)


@pytest.fixture(scope="module")
def result(store):
    return audit(store, examples=None)


def finding(result, name):
    return next(each for each in result.findings if each.check == name)


@pytest.mark.parametrize("name", sorted(CHECKS.keys() - SITE_WIDE))
def test_a_check_reports_its_planted_fault_and_nothing_else(site, result, name):
    found = finding(result, name)
    assert sorted(each.url for each in found.examples) == list(map(site, PLANTED[name].split()))
    assert found.count == len(found.examples)


@pytest.mark.parametrize(
    ("name", "detail"),
    [
        ("status_4xx", "HTTP 404, linked from / and 1 other page"),
        ("redirect_chain", "to /hop-2, then /en, linked from /"),
        ("canonical_broken", "/gone: HTTP 404"),
        ("duplicate", "same as /copy"),
        ("hreflang_one_way", "/en does not name it"),
        ("deep", "5 clicks"),
        ("open_graph_missing", "lacks og:description, og:image"),
    ],
)
def test_an_example_says_what_was_seen(site, result, name, detail):
    assert finding(result, name).examples[0].detail.replace(site.origin, "") == detail


def test_the_overview_counts_the_site(site, result):
    overview = result.overview
    html = len(CHANGES) + len(NOT_ON_THE_HOME_PAGE) + 5  # with /, /huge, /stub and two copies
    assert overview.by_status == {"2xx": html + 1, "3xx": 4, "4xx": 1, "5xx": 1, "failed": 1}
    assert (overview.urls, overview.html_pages) == (html + 8, html)
    assert overview.indexable == html - 6
    deeper = {"2": 1, "3": 1, "4": 1, "5": 1, "no path": 2}
    assert overview.by_depth == {"0": 1, "1": html - 7, **deeper}
    assert overview.schema_types == {"Product": 1, "Article": 1}
    assert next(iter(overview.most_linked.items())) == (site.url, html - 5)


def test_the_survey_answers_for_single_pages_and_pages_through_a_finding(site, store):
    with open_store(store) as reader:
        survey = SiteModel(reader)
        page, graph = survey.page(site("/orphan?utm_source=x")), survey.graph
        assert (graph.in_links(page), graph.out_links(page), graph.clicks(page)) == (0, 2, None)
        assert graph.in_links(survey.page(site("/en"))) == 3  # the home page counts once
        assert page_faults(survey.page(site("/skip"))) == {"heading_skipped": "h3 follows h1"}
        assert page_faults(survey.page(site("/moved"))) == {}
        second = islice(affected(survey, "title_duplicate"), 1, 2)
        assert [each.url for each in second] == [site("/twin-2")]


def test_a_healthy_site_passes_and_other_sites_are_left_out(serve, tmp_path):
    other = serve({"/": "<p>Every fault"}, host="127.0.0.2")
    site = serve({"/": healthy("/", body=links("/a", other.url)), "/a": healthy("/a")})
    result = audit(kept(tmp_path, site.url, scope="all", allow_private=True))
    assert result.findings == []
    assert not result.fails("notice")
    assert result.notes == ["Left out: 1 URL on other sites than the seeds'."]
    assert "--sitemaps" in result.not_run["orphan"]


@pytest.mark.slow
def test_1100_pages_without_an_h1_are_one_finding(serve, tmp_path):
    paths = [f"/{number}" for number in range(1100)]
    site = serve({"/": "<h1>Home</h1>" + links(*paths), "*": lambda seen: f"<p>{seen.path}"})
    found = audit(kept(tmp_path, site.url), only=["h1_missing"]).findings
    assert [(each.count, len(each.examples)) for each in found] == [(1100, 5)]


def test_what_a_crawl_cannot_answer_is_said_and_never_passes(site, tmp_path, capsys):
    store = kept(tmp_path, site.url, extractors=["seo"], sitemaps=True, max_pages=5)
    result = audit(store)
    assert "lacks the headings extractor" in result.not_run["h1_missing"]
    assert result.not_run["deep"] == "the crawl did not reach the whole site"
    assert "h1_missing" not in result.passed
    assert "stopped at --max-pages" in result.gaps[0].message
    assert "may only seem indexable" in result.notes[0]
    with open_store(store) as reader:
        assert {row.indexable for row in page_rows(SiteModel(reader)) if row.words} == {None}
    assert main(["audit", str(store), "--only", "h1_missing", "--fail-on", "error"]) == 3
    assert "Not checked, as the store lacks the headings extractor" in capsys.readouterr().out


def test_a_sample_may_pass_and_an_interrupted_crawl_may_not(serve, tmp_path, capsys):
    store = kept(tmp_path, serve({"/": healthy("/", body=links("/a"))}).url, max_pages=1)
    gate = ["audit", str(store), "--fail-on", "error"]
    assert main(gate) == 0
    with closing(sqlite3.connect(store)) as database, database:
        database.execute(
            "UPDATE notes SET value = replace(value, 'max_pages', 'interrupted')"
            " WHERE name = 'stats'"
        )
    assert main(gate) == 3
    assert "the crawl was interrupted" in capsys.readouterr().err


def test_a_redirect_to_nowhere_and_a_page_in_place_of_a_sitemap_are_found(serve, tmp_path):
    site = serve({"/": links("/lost"), "/lost": 302, "/sitemap.xml": "<title>An app</title>"})
    result = audit(kept(tmp_path, site.url, sitemaps=True))
    assert "302 with no Location" in finding(result, "redirect_loop").examples[0].detail
    assert finding(result, "sitemap_unreadable").examples[0].detail == "not a sitemap"


def test_a_crawl_with_no_html_never_passes(serve, tmp_path):
    store = kept(tmp_path, serve({"/": Reply("{}", type="application/json")}).url)
    assert audit(store).not_run["title_missing"] == "the crawl has no whole HTML page"
    assert main(["audit", str(store), "--fail-on", "error"]) == 3


def test_an_extractor_that_failed_everywhere_neither_finds_nor_passes(store, tmp_path):
    with closing(sqlite3.connect(store)) as old, closing(sqlite3.connect(tmp_path / "c")) as new:
        old.backup(new)
        new.execute(
            """UPDATE page_contents SET data = json_set(data, '$.headings', json('{"error":1}'))"""
        )
        new.commit()
    result = audit(tmp_path / "c", only=["h1_missing"])
    assert result.findings == []
    assert "h1_missing" in result.not_run


def test_even_every_finding_at_once_fits_in_two_lines_each(store):
    lines = run("audit", store).stdout.splitlines()
    assert len(lines) <= 2 * len(CHECKS) + 8
    assert "error    Page answers 4xx: 1 URL [status_4xx] /gone" in lines
    assert sum("Fix: " in line for line in lines) == len(PLANTED)


def test_the_text_fits_two_screens_and_keeps_the_details_of_errors(store, capsys):
    ignored = [name for name, check in CHECKS.items() if check.severity == "notice"]
    ignored += [
        name
        for name in CHECKS
        if name.startswith(("title", "desc", "href", "canon", "anchor", "schema", "view"))
    ]
    assert main(["audit", str(store), "--skip", ",".join(ignored)]) == 0
    out = capsys.readouterr().out
    assert len(out.splitlines()) <= 80
    assert "/gone  HTTP 404, linked from / and 1 other page\n" in out


@pytest.mark.parametrize(
    ("only", "level", "code"),
    [("noindex", "error", 3), ("noindex", "warning", 1), ("status_4xx", "notice", 1)],
)
def test_fail_on_fails_at_that_severity_or_worse(store, only, level, code):
    assert main(["audit", str(store), "--only", only, "--fail-on", level]) == code


def test_fail_on_passes_milder_findings_in_a_whole_crawl(serve, tmp_path):
    site = serve({"/": links("/a"), "/a": "<meta name=robots content=noindex>"})
    store = kept(tmp_path, site.url)
    assert main(["audit", str(store), "--only", "noindex", "--fail-on", "error"]) == 0


def test_json_and_csv_hold_the_findings(store, result, tmp_path, capsys):
    main(["audit", str(store), "-f", "json", "--examples", "all"])
    written = json.loads(capsys.readouterr().out)
    assert len(written.pop("read_keys")["indexable"]) == result.overview.indexable
    assert written == result.to_dict()
    main(["audit", str(store), "-o", str(tmp_path / "a.csv")])
    rows = csv.DictReader(io.StringIO((tmp_path / "a.csv").read_text("utf-8-sig")))
    expected = [
        (each.check, one.url, page)
        for each in result.findings
        for one in each.examples
        for page in one.to_edit
    ]
    assert [(row["check"], row["url"], row["page"]) for row in rows] == expected


def test_crawled_text_stays_text_in_a_terminal(store, capsys):
    main(["audit", str(store), "--only", "title_duplicate"])
    out = capsys.readouterr().out
    assert "<script>alert(1)</script>" in out
    assert "\x1b" not in out


def test_the_html_report_stands_alone_and_crawled_text_stays_text(store, tmp_path):
    main(["audit", str(store), "-o", str(tmp_path / "report.html")])
    doc = turbohtml.parse((tmp_path / "report.html").read_bytes())
    assert doc.select("script, link, [src]") == []
    assert "<script>alert(1)</script>" in doc.select_one("#title_duplicate").text
    assert {card.attr("id") for card in doc.select("article")} == set(PLANTED)
    assert all(doc.select_one(link.attr("href")) for link in doc.select("a[href^='#']"))
    assert len(doc.select("svg.chart")) == 4


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--only", "h1_mising"], "h1_missing"),
        (["--examples", "-1"], "whole number"),
        (["-o", "report.pdf"], ".html"),
        (["-f", "html", "-o", "STORE"], "it is the store"),
        (["-o", "no/such/folder.csv"], "cannot write"),
        (["--only", "orphan", "--skip", "orphan"], "no check to run"),
        (["--ignore=orphan"], "--ignore is now --skip"),
    ],
)
def test_bad_usage_is_one_clear_line(store, capsys, flags, message):
    assert main(["audit", str(store), *(str(store) if f == "STORE" else f for f in flags)]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_the_library_refuses_bad_arguments(store, result):
    with pytest.raises(UsageError, match="severity"):
        result.fails("fatal")
    with pytest.raises(UsageError, match="examples"):
        audit(store, examples=-1)


def test_a_chart_draws_bars_in_proportion_and_escapes_its_labels():
    chart = turbohtml.parse(bar_chart("T", {"<b>": 10, "half": 5, "none": 0}, links={"half": '"x'}))
    whole, half, none = (float(bar.attr("width")[:-1]) for bar in chart.select("rect"))
    assert (half, none) == (pytest.approx(whole / 2, abs=0.1), 0)
    assert chart.select_one("text").text == "<b>"
    assert chart.select_one("a").attr("href") == '"x'


def test_every_check_is_in_the_manual():
    manual = (ROOT / "docs" / "auditing.md").read_text("utf-8")
    for check in CHECKS.values():
        assert f"| `{check.name}` | {check.severity} | {check.title}" in manual


@pytest.mark.slow
def test_a_postgresql_store_gives_the_same_audit(site, result, postgres):
    location = postgres.url()
    crawl(site.url, store=location, workers=1, max_retries=0, **OPTIONS).run()
    other = audit(location, examples=None, skip="slow_response")
    assert other.overview == result.overview
    assert [(f.check, f.count) for f in other.findings] == [
        (f.check, f.count) for f in result.findings if f.check != "slow_response"
    ]


def test_a_folder_is_not_blamed_for_what_a_server_does(tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/index.html").write_text("<title>Big</title>" + "<p>Some words." * 1000)
    crawl(str(tmp_path / "site"), store=tmp_path / "s.db", in_process=True).run()
    result = audit(tmp_path / "s.db")
    assert "uncompressed" not in [finding.check for finding in result.findings]
    assert "read from a folder" in result.not_run["uncompressed"]


def test_the_keyword_that_was_renamed_is_refused_with_its_new_name():
    with pytest.raises(UsageError, match=r"is now audit\(skip="):
        audit("site.db", ignore=["orphan"])
