"""Rendering that nobody asked for, or that learns where it is needed, in real Chromium."""

import json
import logging
import sys

import pytest

from sitewalk import check, crawl, open_store
from sitewalk.config.fetching import FetchOptions
from sitewalk.config.options import build_options
from sitewalk.fetch.browser.probes import PROBES
from tests.support import browsers as fixtures
from tests.support.browsers import app, browser_processes, javascript
from tests.support.sites import Reply, links

pytestmark = pytest.mark.xdist_group("shells")
slow, chromium = pytest.mark.slow, fixtures.chromium

PATIENT = {"workers": 1, "timeout": 120, "scope": "domain"}
PRICED = app("show('<b>' + await (await fetch('/price')).text())")


@slow
def test_inner_shells_are_rendered_in_a_sandbox_with_no_flags(chromium, serve):
    others, seen = set(browser_processes()), {}

    def price(_):
        ours = browser_processes().items()
        seen.update({line: each.uids().effective for each, line in ours if each not in others})
        return "15"

    site = serve({"/": links("/a", "/b"), "/a": PRICED, "/b": PRICED, "/price": price})
    pages = site.by_path(crawl(site.url, select={"price": "b"}, **PATIENT))
    assert {path: page.data["price"] for path, page in pages.items()} == {
        "/": None,
        "/a": "15",
        "/b": "15",
    }
    assert "render" not in pages["/"].data
    assert len(site.hits("/a")) == 1
    renderers = {line: user for line, user in seen.items() if "--type=renderer" in line}
    assert renderers and 0 not in renderers.values()
    assert not any("--no-sandbox" in line for line in renderers)


def test_a_plain_site_imports_nothing_of_a_browser(serve):
    def handler(ctx):
        ctx.push_data({"has": [name for name in sys.modules if "playwright" in name]})

    site = serve({"/": "<p>Some words<script src=/a.js></script>"})
    assert [page.items for page in crawl(site.url, handler=handler, workers=1)] == [[{"has": []}]]


def test_without_a_browser_a_shell_says_what_to_install(serve, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("sitewalk.fetch.browser._USUAL", ("chromium",))
    stats = crawl(serve({"/": PRICED}).url, in_process=True).run()
    assert stats.by_error == {"shell": 1}
    assert stats.problem.endswith("install Chromium or Chrome")


def test_robots_mode_and_other_transports_render_nothing_unasked():
    assert FetchOptions().renders_shells
    assert not build_options({"robots": True}).fetch.renders_shells
    assert build_options({"robots": True, "render_js": True}).fetch.renders
    assert not FetchOptions(render_js=False).renders_shells
    assert not FetchOptions(transport="scrapfly").renders_shells


@slow
def test_without_a_sandbox_only_rendering_that_was_asked_for_goes_on(chromium, serve, caplog):
    site = serve({"/": PRICED + links("/a"), "/a": PRICED, "/price": "15"})
    with fixtures.without_sandbox(chromium) as program:
        unasked = crawl(site.url, chromium=program, **PATIENT).run()
        assert (unasked.by_error, site.hits("/price")) == ({"shell": 2}, [])
        assert "--render-js goes on without it" in unasked.problem
        with caplog.at_level(logging.WARNING):
            asked = crawl(site.url, chromium=program, render_js=True, **PATIENT).run()
    assert (asked.problem, len(site.hits("/price"))) == (None, 2)
    assert caplog.text.count("the browser runs without its sandbox") == 1


@slow
def test_a_shell_whose_script_is_missing_stays_a_gap(chromium, serve):
    site = serve({"/": "<div id=root></div><script src=/app.js></script>"})
    problem = crawl(site.url, **PATIENT).run().problem
    assert f"empty even in a browser, where {site('/app.js')} failed (HTTP 404)" in problem


@slow
def test_a_check_names_the_api_that_a_shell_could_not_load(chromium, serve):
    site = serve({"/": app("await fetch('/gone'); show('<p>' + 'Some words. '.repeat(9))")})
    report = check(site.url, soft_404=False, workers=1, timeout=120)
    assert [target.url for target in report.unverified] == [site("/gone")]


@slow
def test_a_cached_shell_is_rendered_by_a_later_crawl(chromium, serve, tmp_path):
    site = serve({"/": PRICED, "/price": "15"})
    options = {"cache": tmp_path / "cache.db", "select": {"price": "b"}, **PATIENT}
    for render_js, price, hits in [(False, None, 1), (False, None, 1), (None, "15", 2)]:
        (page,) = crawl(site.url, render_js=render_js, **options)
        assert (page.data["price"], len(site.hits("/"))) == (price, hits)


@slow
def test_the_routes_of_a_shell_are_pages_and_are_read_anew_by_since(chromium, serve, tmp_path):
    script = """
        document.title = location.hash + await (await fetch('/api')).text();
        show('<a href="#/a">a</a> <a href="#top">top</a>');
    """

    def shell(seen):
        return Reply(app(script), 304 if seen.headers["If-None-Match"] else 200, {"ETag": '"1"'})

    site, store = serve({"/": shell, "/api": "old"}), tmp_path / "crawl.db"
    crawl(site.url, store=store, **PATIENT).run()
    with open_store(store) as crawled:
        assert crawled.page(site("/#/a")).title == "#/aold"
    site.pages["/api"] = "new"
    assert [page.title for page in crawl(site.url, since=store, **PATIENT)] == ["new", "#/anew"]


@slow
def test_auto_renders_the_templates_where_scripts_add_something(chromium, serve):
    frame = "<div class={0}><div class=body>{1}</div></div>" + links("/") + "<script>{2}</script>"
    reviews = "document.body.insertAdjacentHTML('beforeend', `<a href=/by{}>Good</a>`)"
    pages = {f"/post/{n}": frame.format("post", f"Post {n}", f"track({n})") for n in range(40)}
    pages |= {f"/item/{n}": frame.format("item", "Tea", reviews.format(n)) for n in range(4)}
    pages["/post/quiz"] = frame.format("post", "Quiz", "document.body.append('Question')")
    site = serve({"/": links(*pages), **pages, "*": "A reviewer"})
    got = site.by_path(crawl(site.url, render_js_auto=True, bodies="text", **PATIENT))
    assert {f"/by{n}" for n in range(4)} <= got.keys()
    assert "Question" in got["/post/quiz"].text
    rechecks = 2
    assert sum("render" in page.data for page in got.values()) == PROBES + rechecks + 4 + 1


@slow
def test_an_archive_has_what_scripts_loaded(chromium, serve, tmp_path):
    source = """
        import {name} from './name.js';
        await fetch('/index.json'); await fetch('/api?token=hush');
        await fetch('/log', {method: 'POST'}); root.innerHTML = name;
    """
    site = serve(
        {
            "/": "<div id=root></div><script type=module src=/app.js></script>",
            "/app.js": javascript(source),
            "/name.js": javascript("export const name = 'Ada'"),
            "*": Reply(json.dumps([]), type="application/json"),
        }
    )
    crawl(site.url, store=(store := tmp_path / "crawl.db"), archive=True, **PATIENT).run()
    with open_store(store) as crawled:
        kept = {url for (url,) in crawled.db.rows("SELECT url FROM responses WHERE seq > 0", [])}
    assert kept == {site(path) for path in ("/", "/app.js", "/name.js", "/index.json")}
