"""`serve`, in real Chromium and over plain HTTP, on both back ends."""

import re
import threading

import pytest
import requests

from sitewalk import crawl
from tests.support.commands import run, start
from tests.support.sites import Reply, Site, links
from tests.support.web_app import get, serving, shows, table

pytest.importorskip("starlette", reason='needs pip install ".[web]"')
pytestmark = pytest.mark.xdist_group("web")

HOSTILE = '=1+1 <script>alert(1)</script>"><img src=x onerror=alert(2)>'
ESCAPED = HOSTILE.replace("<", "&lt;")


@pytest.fixture(scope="module")
def site():
    notes = [f"/docs/notes/{n}" for n in range(60)]
    made = Site(
        {
            "/": links("/docs/", "/evil", title="Home") + "<h1>Home</h1>",
            "/docs/": links("/docs/fox", "/gone", *notes, title="Docs"),
            "/docs/fox": "<title>Foxes</title><p>The red fox naps.\n" + links("/gone", "/"),
            "/evil": f"<title>{ESCAPED}</title><p>wicked {ESCAPED}<a href=/gone2>{ESCAPED}</a>",
            **{path: f"<title>Note</title>memo {'x' * n}" for n, path in enumerate(notes)},
        }
    )
    yield made
    made.close()


@pytest.fixture(scope="module")
def app(site, new_store):
    store = new_store()
    crawl(site.url, store=store, bodies="html").run()
    with serving(store) as url:
        yield url


def test_a_foreign_host_is_refused_and_nothing_can_be_written(app):
    assert "Home" not in get(app + "/pages", 400, headers={"Host": "rebound.test"}).text
    assert requests.post(app + "/pages", timeout=60).status_code == 405


@pytest.mark.parametrize(
    ("path", "status"),
    [
        *(("/", 200), ("/static/app.js", 200), ("/nowhere", 404), ("/findings/nothing", 404)),
        *(
            ("/pages?sort=url;drop", 400),
            ("/pages?page=-1", 400),
            ("/pages.csv?status=teapot", 400),
        ),
        *(("/page?url=javascript:alert(1)", 400), ("/page?url=/unseen", 404), ("/link?url=x", 404)),
        *(("/search?q=%22%00", 200), ("/pages?page=999999&url=%00", 200), ("/tree?folder=x", 200)),
    ],
)
def test_every_answer_has_the_right_status_and_a_strict_policy(app, path, status):
    policy = get(app + path, status).headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'")
    assert "unsafe" not in policy


def test_the_downloads_are_whole_filtered_and_hold_no_formula(app, site):
    pages = {row["url"]: row for row in table(get(app + "/pages.csv"))}
    assert (len(pages), pages[site("/evil")]["title"]) == (66, "'" + HOSTILE)
    assert len(table(get(app + "/pages.csv?status=4xx"))) == 2
    assert sorted(row["page"] for row in table(get(app + "/links.csv"))) == [
        *map(site, ["/docs/", "/docs/fox", "/evil"])
    ]
    assert len(table(get(app + "/findings.csv?check=h1_missing"))) == 63


def test_a_page_shows_only_what_is_known_of_it(app, site):
    gone = get(app + "/page?url=/gone").text
    assert "Findings on this page" not in gone  # "None" would be a lie
    assert "links out" not in gone
    assert "Findings on this page" in get(app + "/page?url=/docs/fox").text


def test_urls_are_shown_in_their_own_script_unless_that_would_mislead(serve, tmp_path):
    site = serve({"*": links("/меню/café%20noir%2F1", "/%E2%80%AEfdp.exe", "/%FF%C2%A0")})
    crawl(site.url, store=tmp_path / "s.db").run()
    with serving(tmp_path / "s.db") as app:
        listed = re.findall(r'class="url"[^>]*>([^<]*)', get(app + "/pages").text)
        assert sorted(listed) == ["/", "/%E2%80%AEfdp.exe", "/%FF%C2%A0", "/меню/café%20noir%2F1"]
        assert ">меню/<" in get(app + "/tree").text
        inner = get(app + "/tree", params={"folder": site("/%D0%BC%D0%B5%D0%BD%D1%8E/")}).text
        assert ">меню<" in inner
        assert ">café%20noir%2F1<" in inner


def test_a_port_in_use_or_a_missing_store_gets_one_line(app, site, tmp_path):
    assert "no store at" in run("serve", tmp_path / "no.db", code=2).stderr
    crawl(site("/evil"), store=tmp_path / "s.db", max_pages=1).run()
    assert "another --port" in run("serve", tmp_path / "s.db", "--port", site.port, code=2).stderr


@pytest.mark.slow
def test_results_come_as_you_type_and_lead_to_the_page(app, tab):
    tab.goto(app)
    tab.keyboard.type("fox naps")
    shows(tab, "h1").to_have_text("2 pages match “fox naps”")
    shows(tab, "h1 + p").to_contain_text("Only 1 page has every word")
    shows(tab, ".hits p mark").to_have_text(["fox", "naps", "fox"])
    assert tab.url == app + "/search?q=fox+naps"
    tab.click(".hits a")
    shows(tab, "#path a").to_have_text(["/", "/docs/", "/docs/fox"])
    shows(tab, "#in a").to_have_text(["/docs/"])
    shows(tab, "#out .badge").to_have_text(["404", "200"])
    shows(tab, "#text").to_contain_text("The red fox naps.")


@pytest.mark.slow
def test_search_and_the_tree_work_without_javascript(app, browser):
    tab = browser.new_page(java_script_enabled=False)
    tab.goto(app)
    tab.fill("input[name=q]", "memo")
    tab.press("input[name=q]", "Enter")
    shows(tab, "h1").to_contain_text("60 pages match")
    first = tab.locator(".hits .url").all_inner_texts()
    tab.click("a[rel=next]")
    shows(tab, ".pager").to_contain_text("Page 2 of 6")
    assert len({*first, *tab.locator(".hits .url").all_inner_texts()}) == 20
    tab.click("text=Tree")
    tab.click("summary:has-text('docs/')")
    tab.click("text=Open this folder")
    shows(tab, "summary").to_contain_text("60 pages")
    tab.close()


@pytest.mark.slow
def test_the_table_sorts_and_filters_and_the_tree_opens_in_place(app, tab):
    tab.goto(app)
    tab.click("svg a:has-text('404')")
    shows(tab, "h1").to_have_text("2 URLs")
    tab.fill("input[name=status]", "")
    tab.fill("input[name=url]", "NOTES")
    tab.click("button:has-text('Filter')")
    for order, first in (("ascending", "/docs/notes/0"), ("descending", "/docs/notes/59")):
        tab.click("th:has-text('Size') a")
        shows(tab, f"th[aria-sort={order}]").to_be_visible()
        shows(tab, "tbody tr:first-child a").to_have_text(first)
    tab.click("text=Tree")
    tab.click("summary:has-text('docs/')")
    tab.click("summary:has-text('notes/')")
    shows(tab, "details details a").to_have_count(60)


@pytest.mark.slow
def test_findings_and_broken_links_lead_down_to_the_pages(app, tab):
    tab.goto(app + "/findings")
    tab.click("a[href='/findings/h1_missing']")
    shows(tab, "main li").to_have_count(63)
    tab.click("text=Broken links")
    shows(tab, "article:first-of-type a").to_have_text(["/docs/", "/docs/fox"])


@pytest.mark.slow
def test_crawled_markup_is_only_ever_text_and_nothing_comes_from_elsewhere(app, tab):
    requested = []
    tab.on("request", lambda request: requested.append(request.url))
    for path in ("/search?q=wicked", "/page?url=/evil", "/pages?url=evil", "/links"):
        tab.goto(app + path)
        shows(tab, "main").to_contain_text("<script>alert(1)</script>")
        shows(tab, "main script, main img").to_have_count(0)
    assert all(url.startswith(app) for url in requested)


@pytest.mark.slow
def test_the_overview_follows_a_running_crawl(serve, new_store, tab):
    go_on, store = threading.Event(), new_store()
    site = serve({"/": links("/a"), "/a": lambda _: go_on.wait(200) and Reply(status=404)})
    crawler = start(site.url, "--store", store, "--timeout", 200)
    crawler.stdout.readline()
    with serving(store) as url:
        tab.goto(url)
        shows(tab, "#page-count").to_have_text("1")
        shows(tab, ".badge").to_have_text("in progress")
        go_on.set()
        shows(tab, ".badge").to_have_text("done")
        shows(tab, "svg a:has-text('404')").to_be_visible()
    crawler.communicate()
    assert crawler.returncode == 0
