"""What the tools say of pages that fail, and of requests that they must turn down."""

import shutil
import threading

import pytest

from sitewalk import audit, crawl
from sitewalk.mcp.call import Call, Policy
from sitewalk.mcp.linking import AnalyzeLinks
from tests.support.mcp_client import over_stdio
from tests.support.sites import Site, links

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


def test_a_store_is_replaced_only_by_a_store(ask, site, folder):
    shutil.copy(folder / "site.db", folder / "plain")
    assert "is a store" in ask.error("fetch_page", url=site.url, saveToFile="plain")
    assert ask("summarize_manifest", manifestPath="plain")["duplicatePages"] == 1


def test_an_absolute_path_is_refused_in_words_that_fit_it(ask, folder):
    error = ask.error("analyze_meta", manifestPath=str(folder / "site.json"))
    assert error.startswith("an absolute path is not allowed")


def test_a_private_address_is_for_the_user_to_allow(tmp_path, site):
    with over_stdio(tmp_path) as strict:
        assert "ask the user to start this server with" in strict.error("read_page", url=site.url)


def test_a_page_that_links_only_to_itself_is_a_dead_end_to_both_mcp_and_the_audit(serve, tmp_path):
    site = serve({"/": links("/a"), "/a": links("/a?utm_source=x")})
    crawl(site.url, store=tmp_path / "site.db").run()
    call = Call(Policy(str(tmp_path)), print, threading.Event())
    sinks = AnalyzeLinks(manifest_path="site.db").run(call)["sinks"]
    (finding,) = audit(tmp_path / "site.db", only="dead_end").findings
    assert (
        [each["url"] for each in sinks] == [each.url for each in finding.examples] == [site("/a")]
    )
