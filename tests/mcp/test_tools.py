"""Every tool, through the SDK's client over stdio. One server and one site serve all the tests."""

import json
import shutil
from types import SimpleNamespace

import pytest

from tests.support.commands import run
from tests.support.mcp_client import over_stdio
from tests.support.shops import EXAMPLE, Shop, by_url
from tests.support.sites import QUERY, Raw, Reply, Site, api, links, redirect, text

pytestmark = pytest.mark.xdist_group("mcp_tools")

TITLE = "The Walnut Shop: nuts for every occasion"
DESCRIPTION = "We sell walnuts, hazelnuts and pecans, by the bag or by the barrel."
STORY = " ".join(f"Sentence {n} is about walnuts." for n in range(40))


def home(elsewhere):
    return f"""<title>{TITLE}</title><meta name=description content="{DESCRIPTION}">
    <link rel=canonical href="/"><link rel=alternate hreflang=de href="/de">
    <meta name=viewport content="width=device-width"><meta name=author content="The Shop">
    <meta property=og:title content=Nuts><meta property=og:site_name content=Walnuts>
    <meta name=twitter:card content=summary>
    <script type=application/ld+json>{{"@type": "Store", "opening_hours": "9-5"}}</script>
    <nav><a href=/a>A</a> <a href=/old>B</a> <a href=/copy>Copy</a> <a href=/gone>Gone</a>
    <a href=/closed>Closed</a> <a href=/a#nowhere>There</a>
    <a href="{elsewhere}" rel="nofollow sponsored">Ad</a></nav>
    <main><h1>Walnuts</h1><h2>Story</h2><p>{STORY}</p>
    <img src=/nut.png alt=Nut width=5 loading=lazy><img src=/nut.png alt=""></main>"""


A = """<title>A</title><meta name=robots content="noindex"><link rel=canonical href="/b">
    <script type=application/ld+json>{oops</script><h2>Early</h2><h1>One</h1><h1>Two</h1><h4>x</h4>
    <p>Pistachios</p><img src=/lost.png><a href=/>Home</a><a href=/b>B</a><a href=/deep>Deep</a>"""


def sitemap(*entries):
    return Reply(f"<urlset>{''.join(f'<url>{e}</url>' for e in entries)}</urlset>", type="text/xml")


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scratch")
    other = Site({}, host="127.0.0.2")
    site = Site(
        {
            "/robots.txt": text("User-agent: *\nDisallow: /closed"),
            "/": home(other("/ad")),
            "/a": A,
            "/copy": A,
            "/old": redirect("/b"),
            "/b": "<title>B | bee</title><p>Almonds",
            "/closed": "<title>Closed</title>",
            "/deep": links("/"),
            "/nut.png": Reply(b"\x89PNG\0", type="image/png"),
        }
    )
    site.pages["/sitemap.xml"] = sitemap(
        f"<loc>{site.url}</loc><lastmod>2026-03-01</lastmod><priority>1.0</priority>",
        f"<loc>{site('/x/lonely')}</loc><lastmod>2025-01</lastmod><changefreq>daily</changefreq>",
    )
    with over_stdio(folder, "--allow-private") as ask:
        saved = {
            name: ask("crawl", url=site.url, maxDepth=1, saveToFile=name)
            for name in ("site.json", "site.db")
        }
        saved["map.json"] = ask("parse_sitemap", url=site.url, saveToFile="map.json")
        yield SimpleNamespace(ask=ask, site=site, other=other, folder=folder, saved=saved)
    site.close()
    other.close()


@pytest.fixture
def ask(world):
    return world.ask


@pytest.fixture
def site(world):
    return world.site


@pytest.fixture(params=["site.json", "site.db"])
def manifest(request):
    return request.param


def paths(entries, key="url"):
    """With /copy as /a: whichever of the two answered first stands for both."""
    found = ("/" + each[key].split("/", 3)[3] for each in entries)
    return sorted(path.replace("/copy", "/a") for path in found)


def test_the_tools_are_listed_with_their_ranges(ask):
    tools = ask.tools()
    assert len(tools) == 23
    assert all(len(tool.description) > 40 for tool in tools.values())
    schema = tools["crawl"].input_schema
    assert schema["required"] == ["url"]
    pages = {"type": "integer", "maximum": 500, "default": 50}
    assert schema["properties"]["maxPages"] == pages
    assert not any("$ref" in json.dumps(tool.input_schema) for tool in tools.values())


def test_the_tool_list_takes_little_of_a_models_context(ask):
    tools = [tool.model_dump(by_alias=True, exclude_none=True) for tool in ask.tools().values()]
    assert len(json.dumps(tools, separators=",:")) <= 10_000


def test_crawl_saves_a_manifest_of_the_documented_shape(world, site):
    summary = world.saved["site.json"]["summary"]
    assert (summary["pagesCaptured"], summary["stoppedReason"]) == (5, "drained")
    assert summary["ignoredBy"] == {"robots": 1, "scope": 1, "depth": 1}
    saved = json.loads((world.folder / "site.json").read_text("utf-8"))
    assert (saved["meta"]["source"], saved["meta"]["seedUrl"]) == ("crawl", site.url)
    first = saved["pages"][0]
    assert len(saved["meta"]["extractors"]) == 6
    assert set(saved["meta"]["extractors"]) < set(first)
    assert first["mcp.meta"]["openGraph"] == {"title": "Nuts", "site_name": "Walnuts"}
    assert first["mcp.images"]["counts"]["lazyLoaded"] == 1
    assert [each["redirectTo"] for each in saved["redirects"]] == [site("/b")]


def test_scrape_gives_typed_rows_from_an_example_and_saves_them(ask, serve, world):
    shop = Shop()
    site = serve(shop.pages)
    result = ask("scrape", url=site("/p/1"), example=EXAMPLE)
    assert by_url(result["rows"]) == shop.rows(site)
    assert (result["rows"][0]["price"], result["summary"]["columns"]["price"]) == (1299, "money")
    saved = ask("scrape", url=site.url, saveToFile="rows.json")
    assert (saved["summary"]["rows"], len(saved["rows"])) == (12, 3)
    assert by_url(json.loads((world.folder / "rows.json").read_text("utf-8"))) == shop.rows(site)
    assert "Oak stool" in ask.error("scrape", url=site("/p/1"), example={"name": "Oak stoool"})


def test_the_command_line_reads_a_store_that_crawl_saved(world, site):
    assert site("/b") in run("search", world.folder / "site.db", "almonds").stdout


def test_crawl_returns_pages_and_obeys_its_patterns(ask, site):
    result = ask(
        "crawl",
        url=site.url,
        includePattern="/(b|old|closed|gone)$",
        excludePattern="*/gone",
        respectRobotsTxt=False,
    )
    assert paths(result["pages"]) == ["/", "/b", "/closed"]
    first = result["pages"][0]
    assert (first["title"], first["description"], first["h1"]) == (TITLE, DESCRIPTION, "Walnuts")
    assert (first["statusCode"], first["depth"], first["wordCount"]) == (200, 0, 202)


def test_a_failed_crawl_leaves_no_file(world, ask, site):
    assert "robots.txt" in ask.error("crawl", url=site("/closed"), saveToFile="closed.db")
    assert not (world.folder / "closed.db").exists()
    assert not list(world.folder.glob(".*"))


@pytest.mark.slow
def test_a_crawl_too_large_to_return_is_saved_whole(ask, serve):
    head = f"<meta name=description content='{'long ' * 190}'>"
    big = serve({"*": lambda seen: head + links(*(f"/{n}" for n in range(99)), title=seen.path)})
    result = ask("crawl", url=big.url, maxPages=80)
    assert result["summary"]["stoppedReason"] == "max_pages"
    assert len(json.dumps(result, separators=",:")) <= 60_000
    assert len(result["pages"]) + result["omitted"]["pages"] == 80
    seen, page = [], {"nextOffset": 0}
    while "nextOffset" in page:
        page = ask(
            "search_manifest", manifestPath=result["savedTo"], limit=100, offset=page["nextOffset"]
        )
        seen += [row["url"] for row in page["results"]]
    assert len(seen) == len(set(seen)) == 80
    assert page["offset"] > 0


def test_summarize_manifest(ask, manifest):
    result = ask("summarize_manifest", manifestPath=manifest)
    assert result["statusCodes"] == {"200": 4, "404": 1}
    assert result["depthDistribution"] == {"0": 1, "1": 4}
    assert (result["totalPages"], result["duplicatePages"], result["redirects"]) == (5, 1, 1)
    assert result["contentDepth"]["rawWordCount"]["max"] == 202
    assert result["contentDepth"]["articleWordCountBuckets"]["150-499"] == 1
    flags = result["seoFlags"]
    assert (flags["ERR_4XX"], flags["ERR_MISSING_H1"], flags["ERR_MISSING_DESC"]) == (1, 1, 3)
    assert result["linkAnalysis"]["topExternalDomains"] == [{"domain": "127.0.0.2", "count": 1}]
    top = result["linkAnalysis"]["topInLinkedPages"][0]
    assert (paths([top]), top["inLinks"]) == (["/b"], 3)


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"statusCode": 404}, ["/gone"]),
        ({"keyword": "PECANS"}, ["/"]),
        ({"hasFlag": "WARN_DUPLICATE"}, ["/a"]),
        ({"hasFlag": "WARN_TITLE_TOO_SHORT", "maxWordCount": 1}, ["/b"]),
        ({"minArticleWordCount": 150, "urlPattern": "glob:/"}, ["/"]),
        ({"minWordCount": "2", "maxArticleWordCount": 150, "keyword": None}, ["/a", "/a"]),
    ],
)
def test_search_manifest_filters(ask, manifest, filters, expected):
    assert paths(ask("search_manifest", manifestPath=manifest, **filters)["results"]) == expected


def test_search_manifest_makes_a_table_of_chosen_fields(ask):
    arguments = {"manifestPath": "site.json", "urlPattern": "/b", "format": "table"}
    table = ask("search_manifest", **arguments, fields=["title", "depth"])["table"]
    assert table == "| title | depth |\n| --- | --- |\n| B \\| bee | 1 |"
    assert "did you mean title" in ask.error("search_manifest", **arguments, fields=["titel"])


def test_search_pages_finds_words_in_the_text(ask, manifest):
    result = ask("search_pages", manifestPath=manifest, query="almond")
    assert [(hit["title"], hit["snippet"]) for hit in result["results"]] == [("B | bee", "Almonds")]
    result = ask("search_pages", manifestPath=manifest, query="almond or pistachio", limit=1)
    assert (result["totalMatched"], result["returned"], result["nextOffset"]) == (2, 1, 1)
    result = ask("search_pages", manifestPath=manifest, query="Who grows the almonds?")
    assert "Almonds" in result["results"][0]["text"]
    assert result["note"].startswith("No page has every word")


def test_read_page_gives_all_of_a_page_in_pieces(ask, site, manifest):
    pieces, page = [], {"nextOffset": 0}
    while "nextOffset" in page:
        page = ask(
            "read_page",
            url=site.url,
            manifestPath=manifest,
            maxChars=500,
            offset=page["nextOffset"],
        )
        pieces.append(page["content"])
    assert len(pieces) == 3
    assert f"# Walnuts\n\n## Story\n\n{STORY}" in "".join(pieces)
    assert ask("read_page", url=site("/old"), manifestPath=manifest)["content"] == "Almonds"
    bare = site("/b").removeprefix("http://")
    assert ask("read_page", url=bare, manifestPath=manifest)["content"] == "Almonds"
    assert "search_manifest" in ask.error("read_page", url=site("/zzz"), manifestPath=manifest)


def test_read_page_fetches_when_there_is_no_manifest(ask, site):
    page = ask("read_page", url=site("/old"))
    assert (page["url"], page["title"], page["content"]) == (site("/b"), "B | bee", "Almonds")


def test_analyze_links_tells_broken_from_unvisited(ask, site, manifest):
    result = ask("analyze_links", manifestPath=manifest)
    gone = {"from": site.url, "href": site("/gone"), "anchor": "Gone"}
    assert result["broken"] == [{**gone, "statusCode": 404, "reason": "HTTP 404"}]
    assert result["unvisited"] == [site("/closed"), site("/deep")]
    assert (paths(result["sinks"]), paths(result["singlePath"])) == (["/b"], ["/a"])
    assert (result["orphans"], result["summary"]["totalInternalLinks"]) == ([], 8)
    assert result["topByOutLinks"][0] == {"url": site.url, "title": TITLE, "outLinks": 5}
    assert "did not reach the whole site" in result["summary"]["note"]
    assert "broken" not in ask("analyze_links", manifestPath=manifest, includeBroken=False)


def test_analyze_meta(ask, site, manifest):
    result = ask("analyze_meta", manifestPath=manifest)
    assert (result["summary"]["pagesAnalyzed"], result["summary"]["noindex"]) == (3, 1)
    assert result["summary"]["hreflangLanguages"] == ["de"]
    assert paths(result["noindex"]) == ["/a"]
    assert paths(result["canonicalization"]["missing"]) == ["/b"]
    assert [each["canonical"] for each in result["canonicalization"]["crossPage"]] == [site("/b")]
    assert paths(result["openGraph"]["missingAll"]) == ["/a", "/b"]
    assert result["openGraph"]["missingImage"] == [{"url": site.url, "title": TITLE}]
    assert paths(result["missingViewport"]) == paths(result["missingTwitterCard"]) == ["/a", "/b"]


def test_analyze_headings(ask, manifest):
    result = ask("analyze_headings", manifestPath=manifest)
    assert result["summary"]["h1Distribution"] == {"0": 1, "1": 1, "2": 1}
    assert (paths(result["missingH1"]), paths(result["h1NotFirst"])) == (["/b"], ["/a"])
    assert result["multipleH1"][0]["h1Texts"] == ["One", "Two"]
    assert result["skippedLevels"][0]["firstSkip"] == "h4 follows h1"
    brief = ask("analyze_headings", manifestPath=manifest, includePageLists=False)
    assert brief == {"summary": result["summary"]}


def test_analyze_images(ask, manifest):
    result = ask("analyze_images", manifestPath=manifest, topOffenders=1)
    assert result["summary"]["sitewide"] == {
        "totalImages": 3,
        "missingAlt": 1,
        "decorativeAlt": 1,
        "presentAlt": 1,
        "missingDimensions": 2,
        "lazyLoaded": 1,
        "contentImageCoverageRate": "50%",
        "lazyAdoptionRate": "33%",
    }
    assert paths(result["worstMissingAlt"]) == paths(result["completeAltFailures"]) == ["/a"]
    assert (len(result["worstClsRisk"]), result["nextOffset"]) == (1, 1)


def test_analyze_schema(ask, site, manifest):
    result = ask("analyze_schema", manifestPath=manifest)
    assert result["summary"]["schemaAdoptionRate"] == "33%"
    pages = [{"url": site.url, "title": TITLE}]
    assert result["byType"] == [{"type": "Store", "pageCount": 1, "pages": pages}]
    assert (paths(result["noSchema"]), paths(result["invalidSchema"])) == (["/a", "/b"], ["/a"])
    assert ask("analyze_schema", manifestPath=manifest, schemaTypes=["Product"])["byType"] == []


def test_a_sitemap_is_saved_searched_and_summarized(world, ask):
    assert world.saved["map.json"]["urlCount"] == 2
    found = ask("search_manifest", manifestPath="map.json", modifiedAfter="2026-01-01")
    assert found["results"] == [{"url": world.site.url, "lastmod": "2026-03-01", "priority": 1.0}]
    summary = ask("summarize_manifest", manifestPath="map.json")
    assert (summary["oldestLastmod"], summary["newestLastmod"]) == ("2025-01", "2026-03-01")
    assert summary["urlDepthDistribution"] == {"0": 1, "2": 1}
    assert summary["changefreqDistribution"] == {"daily": 1}
    assert "does not apply" in ask.error("search_manifest", manifestPath="map.json", statusCode=200)
    assert "give one that crawl saved" in ask.error("analyze_meta", manifestPath="map.json")


@pytest.mark.slow
def test_parse_sitemap_says_when_its_list_is_short(ask, serve):
    site = serve()
    site.pages["/shop/sitemap.xml"] = sitemap(*(f"<loc>{site(f'/{n}')}</loc>" for n in range(5)))
    result = ask("parse_sitemap", url=site("/shop"), saveToFile="short.json", maxUrls=3)
    assert (result["urlCount"], result["sitemapUrl"]) == (3, site("/shop/sitemap.xml"))
    assert "raise maxUrls" in result["note"]
    assert "/feed failed: HTTP 404" in ask.error(
        "parse_sitemap", url=site("/feed"), saveToFile="none.json"
    )


def test_compare_manifests_sets_a_crawl_against_a_sitemap(ask, manifest):
    result = ask("compare_manifests", crawlManifestPath=manifest, sitemapManifestPath="map.json")
    assert paths(result["inSitemapNotCrawled"]) == ["/x/lonely"]
    assert {name: paths(each) for name, each in result["crawledNotInSitemap"].items()} == {
        "genuineGaps": ["/b"],
        "noindexPages": ["/a", "/a"],
        "errorPages": ["/gone"],
        "nonCanonical": [],
    }


def test_one_site_saved_as_json_and_as_a_store_compares_equal(ask):
    result = ask("compare_manifests", crawlManifestPath="site.json", sitemapManifestPath="site.db")
    assert result["added"] == result["removed"] == result["changed"] == []
    assert result["summary"]["unchanged"] == 6


def save_pages(ask, name, pages):
    given = [{"url": f"http://shop.test{path}", "html": html} for path, html in pages.items()]
    assert ask("batch_extract", pages=given, saveToFile=name)["savedTo"] == name


def test_compare_manifests_finds_what_changed_between_two_crawls(ask):
    save_pages(ask, "old.json", {"/": "<title>1</title><p>Same<p>Before", "/went": "x"})
    save_pages(ask, "new/new.json", {"/": "<title>2</title><p>Same<p>After", "/came": "y"})
    result = ask(
        "compare_manifests", crawlManifestPath="old.json", sitemapManifestPath="new/new.json"
    )
    assert (paths(result["added"]), paths(result["removed"])) == (["/came"], ["/went"])
    (change,) = result["changed"]
    assert change["fields"] == {"title": {"old": "1", "new": "2"}}
    assert change["lines"] == ["-Before", "+After"]


def test_find_orphans_has_both_meanings(world, ask, site, manifest):
    results = [
        {"url": site("/b?utm_source=x")},
        {"url": site("/lost"), "title": "L", "position": 2},
    ]
    discovery = {"meta": {"source": "discovery", "domain": "shop"}, "results": results}
    (world.folder / "found.json").write_text(json.dumps(discovery), "utf-8-sig")
    result = ask("find_orphans", crawlManifestPath=manifest, discoveryManifestPath="found.json")
    assert (result["orphans"], result["summary"]["domain"]) == (results[1:], "shop")
    few = f"few-{manifest}.json"
    save_pages(ask, few, {"/": links("/linked"), "/linked": "x", "/alone": links("/alone")})
    assert paths(ask("find_orphans", crawlManifestPath=few)["orphans"]) == ["/alone"]


def test_another_tools_manifest_is_read_as_far_as_it_goes(world, ask):
    def page(path, depth, *hrefs, **more):
        internal = [{"href": f"http://shop.test{href}", "anchor": "x"} for href in hrefs]
        return {
            "url": f"http://shop.test{path}",
            "statusCode": 200,
            "depth": depth,
            **more,
            "mcp.seo": {"title": TITLE, "description": "", "h1": "", "wordCount": 200},
            "mcp.links": {"internal": internal, "external": []},
        }

    foreign = {
        "meta": {"source": "crawl", "seedUrl": "http://shop.test", "stoppedReason": "drained"},
        "pages": [page("/", 0, "/dead", "/later"), page("/twin", 1, isDuplicate=True)],
        "failures": [{"url": "http://shop.test/dead", "errorType": "dns", "errorMessage": "gone"}],
    }
    (world.folder / "foreign.json").write_text(json.dumps(foreign), "utf-16")
    rows = ask("search_manifest", manifestPath="foreign.json")["results"]
    assert rows[0]["flags"] == ["ERR_MISSING_H1", "ERR_MISSING_DESC"]
    assert "WARN_DUPLICATE" in rows[1]["flags"]
    result = ask("analyze_links", manifestPath="foreign.json")
    assert (paths(result["broken"], "href"), result["orphans"]) == (["/dead"], [])
    assert result["unvisited"] == ["http://shop.test/later"]
    assert "holds no meta data" in ask.error("analyze_meta", manifestPath="foreign.json")
    assert "holds no text" in ask.error("search_pages", manifestPath="foreign.json", query="x")


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"", "not a manifest"),
        (b"\xff\0\1", "not a manifest"),
        (b'{"meta": {"source": "crawl"}, "pages": [{"url": 5}]}', "pages[0].url"),
        (b'{"meta": {"source": "crawl"}, "pages": [{"url": "file:///x"}]}', "no http(s) URL"),
        (b"SQLite format 3\0" + bytes(200), "not a sitewalk store"),
    ],
)
def test_a_bad_manifest_is_refused_by_name(world, ask, content, problem):
    (world.folder / "bad.json").write_bytes(content)
    error = ask.error("summarize_manifest", manifestPath="bad.json")
    assert problem in error
    assert str(world.folder) not in error


def test_check_links_crawls_a_site_and_names_each_source(world, ask, site):
    result = ask("check_links", url=site.url, excludePattern="lonely")
    broken = {each["url"]: each for each in result["broken"]}
    own = map(site, ("/a#nowhere", "/de", "/gone", "/lost.png"))
    assert set(broken) == {*own, world.other("/ad")}
    source = {"page": site.url, "line": 7, "anchor": "Gone", "element": "a"}
    assert broken[site("/gone")]["sources"] == [source]
    assert paths(result["unverified"]) == ["/closed"]
    assert result["summary"]["passed"] is False


def test_check_links_on_a_manifest_makes_no_request(ask, site, manifest):
    before = len(site.requests)
    result = ask("check_links", manifestPath=manifest)
    expected = ["/gone"] if manifest == "site.json" else ["/a#nowhere", "/gone"]
    assert paths(result["broken"]) == expected
    left_out = result["summary"]["notCovered"]
    assert "external links" in left_out
    assert ("fragments and invalid URLs" in left_out) == (manifest == "site.json")
    assert len(site.requests) == before
    assert "either url or manifestPath" in ask.error("check_links")


def test_fetch_page_returns_the_main_content_and_saves_all_of_it(world, ask, site):
    page = ask(
        "fetch_page",
        url=site.url,
        maxChars=100,
        headers={"X-A": "b"},
        saveToFile="p.md",
        preloadedHtml="",
    )
    assert (page["title"], page["byline"], page["siteName"]) == (TITLE, "The Shop", "Walnuts")
    assert (page["excerpt"], page["truncated"], page["nextOffset"]) == (DESCRIPTION, True, 100)
    whole = (world.folder / "p.md").read_text("utf-8")
    assert (page["content"], page["length"]) == (whole[:100], len(whole))
    assert STORY in whole
    assert site.hits("/")[-1].headers["X-A"] == "b"


def test_fetch_page_reads_preloaded_html_with_no_request(world, ask, serve):
    site = serve()
    (world.folder / "kept.html").write_bytes("<meta charset=latin1><p>café".encode("latin-1"))
    assert ask("fetch_page", url=site.url, preloadedHtmlFile="kept.html")["content"] == "café"
    assert ask("fetch_page", url=site.url, preloadedHtml="<p>é", rawHtml=True)["html"] == "<p>é"
    assert not site.requests


@pytest.mark.slow
def test_fetch_page_with_what_is_not_an_ordinary_page(ask, site):
    site.pages["/old.xml"] = Reply(b"<a>caf\xe9</a>", type="text/xml")
    page = ask("fetch_page", url=site("/old.xml"))
    assert (page["contentType"], page["body"]) == ("text/xml", "<a>caf\ufffd</a>")
    page = ask("fetch_page", url=site.url, rawHtml=True, maxBodyBytes=20)
    assert (page["html"], page["truncated"]) == (site.pages["/"][:20], True)
    assert "maxBodyBytes" in page["note"]
    assert "HTTP 404" in ask.error("fetch_page", url=site("/gone"))
    assert "cannot be read as text" in ask.error("fetch_page", url=site("/nut.png"))
    assert "robots.txt" in ask.error("fetch_page", url=site("/closed"))


@pytest.mark.slow
def test_fetch_page_goes_through_the_callers_proxy(ask, serve):
    target = serve()
    proxy = serve({"*": "<p>By proxy"})
    address = f"http://user:p%40ss@localhost:{proxy.port}"
    assert ask("fetch_page", url=target.url, proxy=address)["content"] == "By proxy"
    assert proxy.requests[-1].headers["Proxy-Authorization"] == "Basic dXNlcjpwQHNz"
    assert not target.requests


@pytest.mark.slow
def test_bypass_bot_looks_like_a_browser(ask, serve):
    pytest.importorskip("curl_cffi", reason="needs the impersonate extra")
    site = serve({"/": lambda seen: "<p>In" if "Chrome" in seen.headers["User-Agent"] else 403})
    assert "bypassBot" in ask.error("fetch_page", url=site.url)
    assert ask("fetch_page", url=site.url, bypassBot=True)["content"] == "In"


@pytest.mark.slow
def test_render_js_runs_the_pages_scripts(ask, serve, loopback_only):
    pytest.importorskip("playwright", reason="needs the browser extra")
    if not shutil.which("chromium"):
        pytest.skip("needs Chromium")
    site = serve({"/": "<div id=root></div><script>root.innerText = 'Made ' + 6 * 7</script>"})
    page = ask("fetch_page", url=site.url, renderJs=True, timeoutMs=30_000)
    assert page["content"] == "Made 42"


def test_fetch_api_collects_every_page(ask, serve):
    site = serve({"/api": api(5)})
    result = ask("fetch_api", urlTemplate=site("/api" + QUERY), pageSize=2, delayMs=0)
    assert result["results"] == [0, 1, 2, 3, 4]
    summary = result["summary"]
    assert (summary["pagesFetched"], summary["itemsCollected"], summary["naturalEnd"]) == (
        3,
        5,
        True,
    )


@pytest.mark.slow
def test_fetch_api_keeps_what_it_had_when_it_stops_early(world, ask, serve):
    site = serve({"/api": api(9), "/api?offset=4&limit=2&api_key=hunter2": Raw(b"")})
    arguments = {
        "urlTemplate": site("/api" + QUERY + "&api_key=hunter2"),
        "pageSize": 2,
        "delayMs": 0,
    }
    summary = ask("fetch_api", **arguments, saveToFile="items.json")["summary"]
    assert (summary["naturalEnd"], summary["nextStartOffset"]) == (False, 4)
    assert "offset=4" in summary["warning"]
    assert "hunter2" not in (world.folder / "items.json").read_text()
    assert json.loads((world.folder / "items.json").read_text())["results"] == [0, 1, 2, 3]
    for limit in ({"maxPages": 1}, {"maxItems": 2}):
        result = ask("fetch_api", **arguments, **limit)
        assert (result["results"], result["summary"]["naturalEnd"]) == ([0, 1], False)


@pytest.mark.slow
def test_fetch_api_stops_where_its_result_is_full(ask, serve):
    site = serve({"/api": api(99, lambda items, _: [f"{n:03}" * 1000 for n in items])})
    result = ask("fetch_api", urlTemplate=site("/api" + QUERY), delayMs=0)
    assert result["results"] == [f"{n:03}" * 1000 for n in range(18)]
    assert result["summary"]["nextStartOffset"] == 18
    assert "saveToFile" in result["summary"]["warning"]


@pytest.mark.slow
def test_json_too_deep_for_the_protocol_is_a_tool_error(ask, serve):
    site = serve({"/": Reply("[" * 300 + "]" * 300, type="application/json")})
    assert "nested more than 100 deep" in ask.error("fetch_api", urlTemplate=site("/?at={offset}"))


@pytest.mark.slow
def test_fetch_page_follows_a_redirect_elsewhere_without_the_callers_headers(ask, serve):
    there = serve({"/": "<p>Arrived"}, host="127.0.0.2")
    here = serve({"/": redirect(there.url)})
    assert ask("fetch_page", url=here.url, headers={"X-Key": "k"})["content"] == "Arrived"
    assert not any("X-Key" in seen.headers for seen in there.requests)


def test_the_extraction_tools_agree_on_a_page(ask):
    page = {"url": "https://shop.test/", "html": home("https://ads.test/")}
    result = ask("extract_page", **page)
    assert result["schema"] == [
        {"type": "Store", "raw": {"@type": "Store", "opening_hours": "9-5"}}
    ]
    tags = {"og:title": "Nuts", "og:site_name": "Walnuts", "twitter:card": "summary"}
    assert result["openGraph"] == tags
    assert result["headings"]["headings"][1] == {"level": 2, "text": "Story"}
    assert result["seo"] == ask("extract_seo", **page)
    assert len(result["seo"].pop("excerpt")) == 300
    assert result["seo"] == {
        "title": TITLE,
        "description": DESCRIPTION,
        "h1": "Walnuts",
        "canonical": page["url"],
        "robots": None,
        "wordCount": 202,
        "articleWordCount": 202,
    }
    found = ask("extract_links", **page)
    assert found == result["links"]
    assert paths(found["internal"], "href") == ["/a", "/a", "/closed", "/gone", "/old"]
    assert found["external"] == [{"href": "https://ads.test/", "anchor": "Ad", "rel": "sponsored"}]


def test_batch_extract_takes_up_to_a_hundred_pages(ask):
    pages = [{"url": f"http://shop.test/{n}", "html": f"<title>{n}</title>"} for n in range(101)]
    results = ask("batch_extract", pages=pages[:100])
    assert [each["seo"]["title"] for each in results] == list(map(str, range(100)))
    assert "length <= 100" in ask.error("batch_extract", pages=pages)


def test_a_long_result_is_cut_and_says_so(ask):
    result = ask("extract_links", url="http://shop.test/", html=links(*range(3000)))
    assert len(json.dumps(result, separators=",:")) <= 60_000
    assert len(result["internal"]) + result["omitted"]["internal"] == 3000
