"""The web app answers for any URL, and its views agree. In real Chromium, on both back ends."""

import csv
import re
import threading
from contextlib import closing

import pytest

from sitewalk import crawl
from tests.support.certificates import Authority
from tests.support.commands import start
from tests.support.sites import Raw, Reply, Site, links, redirect, text
from tests.support.web_app import get, serious_faults, serving, shows

pytest.importorskip("starlette", reason='needs pip install ".[web]"')
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("web")]

NOTES = [f"/notes/{n}" for n in range(30)]
FILLER = "<p>Some more to read.</p>" * 300


@pytest.fixture(scope="module")
def site(loopback_only, tmp_path_factory):
    untrusted = Authority(tmp_path_factory.mktemp("ca")).server("localhost")
    with (
        closing(Site({"*": Reply(delay=200)}, host="127.0.0.2")) as slow,
        closing(Site({"*": "hello"}, host="127.0.0.3", tls=untrusted)) as insecure,
        closing(Site()) as made,
    ):
        outside = links(slow.url, insecure.url, "http://no-such-host.invalid/")
        troubles = links("/reset", "/reset2", "/error", "/loop", "/private/x")
        note = links("/old", "/json#ü", "/json#%C3%BC") + "<a href=/gone>gone</a>\n" * 5
        made.pages.update(
            {
                "/robots.txt": text("User-agent: *\nDisallow: /private"),
                "/": links("/json", "/tutorial/", "/Émile", "/zoo", *NOTES, title="Home")
                + f"{troubles}{outside}<link rel=stylesheet href=/s.css><img src=/no.png alt=No>",
                "/json": f"<title>JSON</title>json{FILLER}<dt id=json.dumps>json.dumps(obj)</dt>"
                + f"{FILLER}<a href=/json>self</a>",
                "/tutorial/": "<title>apple</title>json dumps, for beginners",
                "/%C3%89mile": "<title>Banana</title><link rel=canonical href=/gone/é>"
                + links("/gone/é"),
                "/zoo": "<title>cherry</title>",
                "/old": redirect("/new", 301),
                "/new": links("/new", title="New"),
                "/s.css": Reply("p {}", type="text/css"),
                "/reset": Raw(b""),
                "/reset2": Raw(b""),
                "/error": 500,
                "/loop": redirect("/loop"),
                **{path: f"<title>Note {path}</title>{note}" for path in NOTES},
            }
        )
        yield made


@pytest.fixture(scope="module")
def app(site, new_store):
    store = new_store()
    options = {"check_assets": True, "check_external": True, "max_retries": 0, "timeout": 3}
    crawl(site.url, store=store, robots=True, allow_private=True, **options).run()
    with serving(store) as url:
        for path in ("/", "/links", "/findings", "/tree"):
            get(url + path)
        yield url


def downloaded(tab):
    with tab.expect_download() as download:
        tab.click("text=Download CSV")
    with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_pasted_url_or_path_opens_its_view(app, site, tab):
    tab.goto(app)
    for pasted, selector, expected in [
        (site("/json#top"), "h1", "JSON"),
        ("/gone", "main > p > .badge", "404"),
        ("/old", "main", "Redirects to /new"),
        ("/Émile", "#indexable", "Not indexable: canonicalised to /gone/é"),
        ("/private/x", ".note", "disallowed by robots.txt"),
        (site("/zoo").removeprefix("http://"), "h1", "cherry"),
        ("tutorial/", "h1", "apple"),
        ("/tutorial", "#similar a", "/tutorial/"),
    ]:
        tab.fill("input[name=q]", pasted)
        shows(tab, selector).to_contain_text(expected)
    tab.goto(app + "/page")
    tab.fill("main input", "/zoo")
    tab.press("main input", "Enter")
    shows(tab, "h1").to_have_text("cherry")


def test_links_in_come_through_redirects_and_from_assets_and_never_from_the_page(app, tab):
    tab.goto(app + "/page?url=/new")
    shows(tab, "#in h2").to_have_text("30 links in")
    shows(tab, "#in li:first-child").to_contain_text("line 1 “/old” to /old")
    tab.click("#in a[rel=next]")
    shows(tab, "#in li").to_have_count(5)
    for path, place in (("/no.png", "“No”"), ("/s.css", "link")):
        tab.goto(f"{app}/page?url={path}")
        shows(tab, "#in li").to_have_text([re.compile(f"^/\\s*line 1 +{place}")])


def test_the_table_ignores_case_and_its_download_is_what_is_shown(app, site, tab):
    tab.goto(app + "/pages?status=200&depth=1&sort=title")
    shown = tab.locator("tbody td:nth-child(3)").all_inner_texts()
    assert shown[:4] == ["apple", "Banana", "cherry", "JSON"]
    assert [row["title"] for row in downloaded(tab)] == shown
    tab.goto(app + "/pages?url=éMILE")
    shows(tab, "tbody a").to_have_text(["/Émile"])


def test_outside_links_that_fail_are_listed_and_downloaded_by_verdict(app, tab):
    reasons = {}
    for verdict in ("broken", "unverified"):
        tab.goto(f"{app}/links?verdict={verdict}")
        rows = downloaded(tab)
        assert {row["verdict"] for row in rows} == {verdict}
        shows(tab, "article").to_have_count(len({row["url"] for row in rows}))
        reasons |= {row["url"].split("/")[2].partition(":")[0]: row["reason"] for row in rows}
        shows(tab, "#unchecked").to_have_count(0)
    assert "answer within 3s" in reasons["127.0.0.2"]
    assert "certificate" in reasons["127.0.0.3"]
    assert "resolve" in reasons["no-such-host.invalid"]
    tab.goto(app + "/page?url=http://no-such-host.invalid/")
    shows(tab, ".note").to_contain_text("resolve")
    shows(tab, "#in a").to_have_text(["/"])


def test_after_going_back_the_boxes_agree_with_the_table(app, tab):
    tab.goto(app + "/pages")
    everything = tab.inner_text("h1")
    tab.fill("input[name=url]", "notes")
    tab.press("input[name=url]", "Enter")
    shows(tab, "h1").to_have_text("30 URLs")
    tab.go_back()
    shows(tab, "h1").to_have_text(everything)
    shows(tab, "input[name=url]").to_have_value("")


def test_each_number_of_the_overview_equals_the_list_that_it_opens(app, tab):
    tab.goto(app)
    numbers = tab.locator(".tiles a, svg a, .rows a[href^='/skipped']").evaluate_all(
        """all => all.map(a => [a.getAttribute("href"),
            (a.querySelector(".count") ?? a.nextElementSibling ?? a).textContent])"""
    )
    assert {("/pages?status=failed", "4"), ("/pages?status=none", "2")} < set(map(tuple, numbers))
    for href, number in numbers:
        assert re.search(r"<h1>(\S+)", get(app + href).text)[1] == number, href


def test_a_link_with_many_places_is_grouped_by_page_and_paged(app, tab):
    tab.goto(app + "/links")
    shows(tab, "h2:has-text('/json#')").to_have_count(1)
    tab.click("text=All 150 places")
    shows(tab, "h1").to_have_text("150 places on 30 pages")
    shows(tab, "summary").to_have_text(["5 places"] * 25)
    tab.click("a[rel=next]")
    shows(tab, "summary").to_have_count(5)


def test_the_keyboard_does_what_it_does_elsewhere(app, tab):
    tab.set_viewport_size({"width": 600, "height": 300})
    tab.goto(app)
    tab.keyboard.press("Space")
    tab.wait_for_function("() => scrollY > 0")  # a key's scroll starts with a later frame
    tab.keyboard.type("/json")  # the slash goes to the box, and is not typed
    tab.keyboard.press("Enter")
    shows(tab, "h1").to_contain_text("“json”")
    tab.keyboard.type(" dumps")
    shows(tab, "h1").to_have_text("33 pages match “json dumps”")
    shows(tab, "main").to_contain_text("Only 2 pages have every word")
    tab.reload()
    shows(tab, "input[name=q]").not_to_be_focused()


def test_a_search_filter_is_visible_and_kept(app, tab):
    tab.goto(app + "/search?q=json&url=tutorial")
    shows(tab, "input[name=url]").to_be_visible()
    tab.fill("input[name=q]", "dumps")
    shows(tab, "h1").to_have_text("1 page matches “dumps”")
    shows(tab, "input[name=url]").to_have_value("tutorial")
    tab.fill("input[name=url]", "")
    tab.press("input[name=url]", "Enter")
    shows(tab, "h1").to_have_text("2 pages match “dumps”")


def test_a_hit_opens_at_its_marked_match(app, site, tab):
    tab.goto(app + "/search?q=dumps")
    tab.click(".hits a")
    shows(tab, "#match").to_have_text("dumps")
    shows(tab, "#match").to_be_in_viewport()
    shows(tab, "a[target=_blank]").to_have_attribute("href", site("/json#json.dumps"))


def test_small_mistakes_get_a_usable_page(app, tab):
    for path in ("/pages?status=teapot", "/search?q=json&status=teapot"):
        tab.goto(app + path)
        shows(tab, "[role=alert]").to_contain_text("not a status")
        shows(tab, "input[name=status]").to_have_value("teapot")
    for path in ("/search?q=note&page=99", "/page?url=/new&in=99"):
        tab.goto(app + path)
        shows(tab, ".pager span").to_have_text(re.compile(r"Page (\d) of \1"))
    tab.goto(app + "/findings/title_long")
    shows(tab, "main").to_contain_text("None of the pages that were read has this fault.")
    shows(tab, ".badge").to_have_count(0)  # some pages failed, so it has not passed
    tab.goto(app + "/findings")
    shows(tab, ".quiet a:has-text('/gone/é')").to_have_count(1)


VIEWS = (
    *("/", "/search?q=json&url=o", "/pages", "/pages?status=x", "/page", "/page?url=/new"),
    *("/page?url=/json&q=dumps", "/page?url=/tutorial", "/skipped", "/tree", "/findings"),
    *("/findings/h1_missing", "/links", "/link?url={gone}", "/nowhere"),
)
# What sticks out of the page, or out of its chart, and neighbours that touch.
_CLIPPED = """() => {
    const box = (each) => each.getBoundingClientRect();
    const touch = (a, b) =>
        b && Math.abs(box(a).top - box(b).top) < 5 && box(a).right + 4 > box(b).left;
    const cut = [...document.querySelectorAll("svg text")].filter((each) =>
        box(each).left < box(each.ownerSVGElement).left - 1
        || box(each).right > box(each.ownerSVGElement).right + 1
        || touch(each, each.nextElementSibling && each.parentNode.lastElementChild));
    const tabs = [...document.querySelectorAll("header nav a")]
        .filter((a) => touch(a, a.nextElementSibling));
    const wide = document.documentElement.scrollWidth > innerWidth ? ["the page"] : [];
    return [...cut, ...tabs].map((each) => each.textContent).concat(wide);
}"""


def test_every_view_is_readable_when_narrow_with_large_text(app, site, tab):
    tab.set_viewport_size({"width": 320, "height": 600})
    for view in VIEWS:
        tab.goto(app + view.format(gone=site("/gone")))
        for size in ("100%", "150%"):
            tab.evaluate("size => document.documentElement.style.fontSize = size", size)
            assert tab.evaluate(_CLIPPED) == [], (view, size)


@pytest.mark.parametrize("new_store", ["sqlite"], indirect=True)  # the markup is the same on both
def test_axe_finds_nothing_serious_in_any_view(app, site, tab):
    found = set()
    for at, view in enumerate(VIEWS):
        tab.set_viewport_size({"width": 320 if at % 2 else 1200, "height": 700})
        tab.goto(app + view.format(gone=site("/gone")))
        found |= serious_faults(tab)
    assert sorted(found) == []


def test_the_overview_tells_the_truth_through_a_crawls_whole_life(serve, new_store, tab):
    go_on, store = threading.Event(), new_store()
    never = Reply(delay=200)
    pages = {"/a": lambda _: go_on.wait(200) and Reply(status=404), "/b": never}
    site = serve({"/": links("/a", "/b") + "<img src=/no.png>", **pages})
    with start(site.url, "--store", store, "--timeout", 200) as crawler:
        try:
            crawler.stdout.readline()
            with serving(store) as url:
                tab.goto(url)
                shows(tab, "#state").to_have_text("in progress")
                tab.focus("svg a[href='/pages?depth=0']")
                go_on.set()
                shows(tab, "#page-count").to_have_text("2")
                shows(tab, "svg a[href='/pages?depth=0']").to_be_focused()

                crawler.kill()
                shows(tab, "#state").to_have_text("not running")
                shows(tab, ".note code").to_contain_text("sitewalk --resume --store")
                assert "walker:" not in tab.content()
                assert "--check-assets --check-external" in get(url + "/links").text

                other = serve({"/": links("/a", "/b"), "*": 403})
                crawl(other.url, store=store, overwrite=True).run()
                shows(tab, "#state").to_have_text("incomplete")
                shows(tab, ".brand").to_contain_text(str(other.port))
                shows(tab, "#page-count").to_have_text("3")
                shows(tab, "#notice").to_be_empty()
            shows(tab, "#notice").to_contain_text("The server does not answer")
        finally:
            crawler.kill()


def test_the_overview_of_a_crawl_that_read_no_seed_says_failed(serve, tmp_path):
    crawl(serve({"/": 404}).url, store=tmp_path / "s.db", in_process=True).run()
    with serving(tmp_path / "s.db") as url:
        assert '<span class="badge error" id="state">failed</span>' in get(url).text
