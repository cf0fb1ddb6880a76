"""A rendered page whose request to its own site fails is retried, and never passes in silence."""

import pytest

from sitewalk import audit, crawl, open_store
from sitewalk.fetch.browser import render
from tests.support import browsers as fixtures
from tests.support.commands import run
from tests.support.sites import Raw, Reply, links

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("chromium")]
chromium = fixtures.chromium

QUICK = {"workers": 1, "timeout": 120, "base_delay": 0.01, "max_retries": 1, "bodies": "text"}
STORY = "Many words that make up a real article. " * 5
BEACON = "await fetch('/log', {method: 'POST'}).catch(() => {});"
LOAD = """const answer = await fetch('/api' + location.pathname).catch(() => ({}));
    show(answer.ok ? await answer.text() : 'Something went wrong');"""
APP = fixtures.app(LOAD)


def gaps_of(store):
    with open_store(store) as crawled:
        return [(gap.code, gap.count) for gap in crawled.coverage.gaps]


def test_a_passing_failure_is_retried_after_the_wait_that_it_asks_for(serve, tmp_path):
    busy = Reply("busy", 429, headers={"Retry-After": "2"})
    site = serve({"/": fixtures.app(LOAD, STORY), "/api/": [busy, 503, "Kettle"]})
    (page,) = crawl(site.url, render_js=True, store=tmp_path / "s.db", **QUICK | {"max_retries": 2})
    assert page.ok and "Kettle" in page.text
    refused, again, _ = site.hits("/api/")
    assert again.start - refused.end >= 2
    assert gaps_of(tmp_path / "s.db") == []


def test_a_page_fails_without_an_api_that_serves_others_and_is_not_cached(serve, tmp_path):
    home = Reply(STORY + links("/1", "/2", "/3"))
    site = serve({"*": fixtures.app(LOAD + f"show('{STORY}')"), "/0": APP, "/api/0": home})
    site.pages |= {"/api/1": 500, "/api/2": [429, 429, 429, "Kettle"], "/api/3": Raw(b"")}
    options = QUICK | {"cache": tmp_path / "cache.db"}
    pages = site.by_path(crawl(site("/0"), store=tmp_path / "s.db", **options))
    assert pages["/1"].error.message == f"its request to {site('/api/1')} failed (HTTP 500)"
    assert [pages[path].ok for path in ("/0", "/1", "/2", "/3")] == [True, False, True, False]
    assert gaps_of(tmp_path / "s.db") == [("partly_read", 2)]

    site.pages |= {"/api/1": "Mended", "/api/3": "Mended"}
    assert all(page.ok for page in crawl(site("/0"), **options))


def test_a_shell_that_shows_only_an_error_fails(serve):
    site = serve({"/": APP, "/api/": 503})
    done = run(site.url, "-l", "-w", 1, "--max-retries", 0, code=3)
    assert f"its request to {site('/api/')} failed (HTTP 503)" in done.stderr


@pytest.mark.parametrize("answer", [500, Reply("", 429, headers={"Retry-After": "86400"})])
def test_a_beacon_that_always_fails_is_named_and_blinds_no_audit(serve, tmp_path, answer):
    site = serve({"*": fixtures.app(BEACON + LOAD), "/log": answer})
    site.pages |= {"/api/": STORY + links("/a"), "/api/a": STORY}
    store = tmp_path / "s.db"
    assert [page.ok for page in crawl(site.url, store=store, **QUICK)] == [True, True]
    assert len(site.hits("/a")) == 1
    result = audit(store)
    assert [(gap.code, gap.count, gap.is_limit) for gap in result.gaps] == [
        ("rendered_in_doubt", 2, True)
    ]
    assert f"{site('/log')} failed" in result.gaps[0].message
    assert result.passed and not result.inconclusive
    assert {each.check: each.count for each in result.findings}["title_missing"] == 2


def test_a_page_that_is_never_quiet_is_named_and_retried_if_empty(serve, tmp_path, monkeypatch):
    monkeypatch.setattr(render, "MAX_SETTLE", 2.0)
    polling = fixtures.app(f"show('{STORY}'); fetch('/poll')", "<nav><a href=/a>A</a></nav>")
    site = serve({"/": polling, "/poll": Reply(delay=120), "/a": APP})
    site.pages["/api/a"] = [Reply(delay=120), STORY]
    pages = site.by_path(crawl(site.url, store=tmp_path / "s.db", in_process=True, **QUICK))
    assert "real article" in pages["/a"].text
    assert gaps_of(tmp_path / "s.db") == [("rendered_in_doubt", 1)]
