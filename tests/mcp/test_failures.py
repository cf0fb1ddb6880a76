"""What the tools say of pages that fail, and of requests that they must turn down."""

import pytest

from sitewalk import audit, crawl
from tests.support.mcp_client import over_stdio
from tests.support.sites import Reply, Site, links

pytestmark = pytest.mark.xdist_group("mcp_troubles")

SHELL = "<div id=root></div><script src=/app.js></script>"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("scratch")


@pytest.fixture(scope="module")
def site():
    made = Site({"/": links("/down", "/a", "/b"), "/down": 500, "/a": "same", "/b": "same"})
    made.pages["/app"] = SHELL
    yield made
    made.close()


@pytest.fixture(scope="module")
def ask(folder, site):
    with over_stdio(folder, "--allow-private") as ask:
        for name in ("site.json", "site.db"):
            ask("crawl", url=site.url, saveToFile=name)
        yield ask


@pytest.mark.parametrize("name", ["site.json", "site.db"])
def test_a_server_error_is_flagged_counted_and_found(ask, site, name):
    summary = ask("summarize_manifest", manifestPath=name)
    assert (summary["statusCodes"], summary["seoFlags"]["ERR_5XX"]) == ({"200": 3, "500": 1}, 1)
    for wanted in ({"hasFlag": "ERR_5XX"}, {"statusCode": 500}):
        found = ask("search_manifest", manifestPath=name, fields=["url", "depth"], **wanted)
        assert found["results"] == [{"url": site("/down"), "depth": 1}]
    (broken,) = ask("analyze_links", manifestPath=name)["broken"]
    assert broken["statusCode"] == 500


def test_the_two_kinds_of_manifest_agree_on_an_unchanged_site(ask):
    both = {"crawlManifestPath": "site.json", "sitemapManifestPath": "site.db"}
    assert ask("compare_manifests", **both)["changed"] == []


def test_the_most_linked_pages_hold_no_duplicate(ask):
    assert len(ask("analyze_links", manifestPath="site.db")["topByInLinks"]) == 1


def test_a_crawl_that_finds_one_empty_page_suggests_rendering(ask, site):
    assert "renderJs" in ask("crawl", url=site("/app"))["summary"]["warning"]
    assert "warning" not in ask("crawl", url=site.url, maxDepth=0)["summary"]


def test_the_html_that_is_read_is_not_replaced_by_its_markdown(ask, site, folder):
    (folder / "page.html").write_text("<h1>Kept</h1>")
    names = {"preloadedHtmlFile": "page.html", "saveToFile": "./page.html"}
    assert "another name" in ask.error("fetch_page", url=site.url, **names)
    assert (folder / "page.html").read_text() == "<h1>Kept</h1>"


@pytest.mark.parametrize(
    ("tool", "name"),
    [("crawl", "site.db"), ("crawl", "site.json"), ("fetch_page", "my.md"), ("scrape", "my.csv")],
)
def test_no_file_is_replaced_and_no_request_is_made_in_vain(ask, serve, folder, tool, name):
    site, file = serve({"/": "new"}), folder / name
    if not file.exists():
        file.write_text("the user's own")
    before = file.read_bytes()
    assert "already exists" in ask.error(tool, url=site.url, saveToFile=name)
    assert (file.read_bytes(), site.requests) == (before, [])


def test_nor_is_a_file_that_appears_during_the_call(ask, serve, folder):
    def page(seen):
        (folder / "late.md").write_text("the user's own")
        return "<p>new"

    site = serve({"/": page})
    assert "already exists" in ask.error("fetch_page", url=site.url, saveToFile="late.md")
    assert (folder / "late.md").read_text() == "the user's own"


def test_an_absolute_path_is_refused_in_words_that_fit_it(ask, folder):
    error = ask.error("analyze_meta", manifestPath=str(folder / "site.json"))
    assert error.startswith("an absolute path is not allowed")


def test_a_private_address_is_for_the_user_to_allow(tmp_path, site):
    with over_stdio(tmp_path) as strict:
        assert "ask the user to start this server with" in strict.error("read_page", url=site.url)


def test_a_page_that_links_only_to_itself_is_a_dead_end_to_mcp_and_the_audit(ask, serve, folder):
    site = serve({"/": links("/a"), "/a": links("/a?utm_source=x")})
    crawl(site.url, store=folder / "self.db").run()
    sinks = ask("analyze_links", manifestPath="self.db")["sinks"]
    (finding,) = audit(folder / "self.db", only="dead_end").findings
    assert (
        [each["url"] for each in sinks] == [each.url for each in finding.examples] == [site("/a")]
    )


def test_the_analyze_tools_list_the_pages_of_the_audits_findings(ask, serve, folder):
    site = serve(
        {
            "/": links("/hidden", "/hidden?page=2", "/file", "/moved", "/variant"),
            "/hidden": "<meta name=robots content=noindex><h1>One</h1><h1>Two</h1>",
            "/file": Reply("Notes", type="text/plain", headers={"X-Robots-Tag": "noindex"}),
            "/moved": "<meta http-equiv=refresh content='0; url=/'>",
            "/variant": "<link rel=canonical href=/><h1>One</h1><h3>Three</h3>",
        }
    )
    ask("crawl", url=site.url, saveToFile="views.db")
    meta = ask("analyze_meta", manifestPath="views.db")
    headings = ask("analyze_headings", manifestPath="views.db")
    views = {
        "noindex": meta["noindex"],
        "canonical_missing": meta["canonicalization"]["missing"],
        "canonical_elsewhere": meta["canonicalization"]["crossPage"],
        "viewport_missing": meta["missingViewport"],
        "h1_missing": headings["missingH1"],
        "heading_skipped": headings["skippedLevels"],
    }
    findings = audit(folder / "views.db", only=list(views), examples=None).findings
    assert {each.check: [x.url for x in each.examples] for each in findings} == {
        check: [each["url"] for each in listed] for check, listed in views.items()
    }
    assert site("/file") in [each["url"] for each in meta["noindex"]]
    # Their summaries count a noindex page, so their lists have it too, unlike the audit's.
    assert [each["url"] for each in headings["multipleH1"]] == [site("/hidden")]


def test_what_a_crawl_did_not_see_is_told_in_the_tools_own_arguments(ask, site):
    ask("crawl", url=site.url, maxDepth=0, saveToFile="top.db")
    assert ask("find_orphans", crawlManifestPath="top.db")["summary"]["notSeen"] == [
        {"code": "depth", "message": "it left out 3 URLs past maxDepth"}
    ]
    (gap,) = ask("analyze_links", manifestPath="site.db")["summary"]["notSeen"]
    assert gap["code"] == "unanswered"
    assert site("/down") in gap["message"]


def test_a_url_that_looks_like_a_flag_is_not_reworded(ask, site):
    url = site("/a--sitemaps?results_path=1")
    assert url in ask.error("fetch_page", url=url)
