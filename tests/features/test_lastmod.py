"""`--trust-lastmod`, judged by what the server was asked."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from random import Random

import pytest

from sitewalk import UsageError, crawl, diff, open_store, scrape
from sitewalk.features import lastmod
from sitewalk.store.coverage import BY_LASTMOD
from tests.support import browsers
from tests.support.sites import Reply

chromium = browsers.chromium

PATHS = [f"/p/{n}" for n in range(60)]
QUICK = {"sitemaps": True, "in_process": True, "per_host": 1}


@pytest.fixture(autouse=True)
def seeded(monkeypatch):
    monkeypatch.setattr(lastmod, "Random", lambda: Random(2))


def list_in_sitemap(site, dates, paths=PATHS):
    urls = "".join(
        f"<url><loc>{site(path)}</loc><lastmod>{dates.get(path, '2020-01-01')}</lastmod></url>"
        for path in paths
    )
    headers = {"Content-Type": "application/xml"}
    site.pages["/sitemap.xml"] = Reply(f"<urlset>{urls}</urlset>", headers=headers)


@pytest.fixture
def site(serve):
    site = serve({"/": "Home", "/linked": "Not listed", **{path: f"At {path}" for path in PATHS}})
    site.pages["/p/50"] = "<a href=/linked>on</a>"
    list_in_sitemap(site, {})
    return site


def recrawl(site, since, store, **options):
    """Return the stats, and the listed pages that were asked for."""
    before = len(site.requests)
    stats = crawl(site.url, store=store, since=since, trust_lastmod=True, **QUICK, **options).run()
    return stats, [each.path for each in site.requests[before:] if each.path in PATHS]


@pytest.fixture
def old(site, new_store):
    location = new_store()
    crawl(site.url, store=location, **QUICK).run()
    return location


@pytest.mark.xdist_group("stores")
def test_only_a_sample_and_the_pages_whose_lastmod_moved_are_asked_for(site, old, new_store):
    site.pages["/p/40"] = "Edited"
    list_in_sitemap(site, {"/p/40": "2021-01-01"})
    new = new_store()
    stats, asked = recrawl(site, old, new)
    assert stats.problem is None
    assert "/p/40" in asked
    assert 6 < len(asked) < 15
    result = diff(old, new)
    assert [change.url for change in result.changed] == [site("/p/40")]
    with open_store(new) as store:
        assert store.page(site("/linked")).ok
        assert store.coverage.gap(BY_LASTMOD).count == len(PATHS) - len(asked)
        assert not store.coverage.failures


@pytest.fixture
def first(site, tmp_path):
    crawl(site.url, store=tmp_path / "1.db", **QUICK).run()
    return tmp_path / "1.db"


def test_a_sitemap_that_is_wrong_from_the_start_is_not_trusted(site, first, tmp_path):
    site.pages["/p/2"] = Reply(status=404)
    stats, asked = recrawl(site, first, tmp_path / "2.db")
    assert (asked, stats.problem) == (PATHS, None)


def test_one_that_proves_wrong_later_makes_the_crawl_incomplete(site, first, tmp_path):
    site.pages.update(dict.fromkeys(PATHS[6:], "Edited"))
    stats, asked = recrawl(site, first, tmp_path / "2.db")
    assert "may be out of date" in stats.problem
    first_edited = next(path for path in asked if path in PATHS[6:])
    rest = PATHS[PATHS.index(first_edited) :]
    assert asked[-len(rest) :] == rest
    assert len(asked) < len(PATHS)

    stats, asked = recrawl(site, tmp_path / "2.db", tmp_path / "3.db")
    assert (asked, stats.problem) == (PATHS, None)


def test_a_body_that_an_earlier_version_read_differently_is_no_change(site, first, tmp_path):
    with closing(sqlite3.connect(first)) as db, db:
        db.execute("UPDATE page_contents SET text = text || ' and a hidden word'")
    _, asked = recrawl(site, first, tmp_path / "2.db")
    assert len(asked) < 15


@pytest.mark.slow
def test_a_rendered_page_is_taken_whole_and_only_if_rendered_alike(serve, tmp_path, chromium):
    paths = PATHS[:8]
    page = "<p>Shown<script>fetch('/api').then(r => r.json())</script>"
    site = serve({"/": "Home", "/api": Reply("[1]", type="application/json")})
    site.pages |= dict.fromkeys(paths, page)
    list_in_sitemap(site, {}, paths)
    crawl(site.url, store=tmp_path / "1.db", capture="/api", **QUICK).run()

    _, asked = recrawl(site, tmp_path / "1.db", tmp_path / "2.db", capture="/api")
    assert len(asked) < len(paths)
    with open_store(tmp_path / "2.db") as store:
        assert all(store.page(site(path)).data["responses"] for path in paths)
    _, asked = recrawl(site, tmp_path / "1.db", tmp_path / "3.db", capture="/other")
    assert asked == paths


def test_a_date_with_no_time_does_not_vouch_for_a_page_fetched_on_that_day(site, tmp_path):
    list_in_sitemap(site, dict.fromkeys(PATHS, datetime.now(UTC).date().isoformat()))
    crawl(site.url, store=tmp_path / "1.db", **QUICK).run()
    assert recrawl(site, tmp_path / "1.db", tmp_path / "2.db")[1] == PATHS


def test_a_resume_keeps_its_trust_and_stores_each_page_once(site, first, tmp_path):
    recrawl(site, first, tmp_path / "2.db", max_pages=20)
    _, asked = recrawl(site, first, tmp_path / "2.db", max_pages=100, resume=True)
    assert len(asked) < 5
    with open_store(tmp_path / "2.db") as store:
        assert sorted(site.by_path(store.pages())) == sorted(["/", "/linked", *PATHS])


def test_it_is_refused_where_it_cannot_work(site, first, tmp_path):
    with pytest.raises(UsageError, match="needs --since and --sitemaps"):
        crawl(site.url, since=first, trust_lastmod=True).run()
    crawl(site.url, store=tmp_path / "archive.db", archive=True, max_pages=1, **QUICK).run()
    with pytest.raises(UsageError, match="archive"):
        recrawl(site, tmp_path / "archive.db", tmp_path / "2.db")


def test_a_scrape_keeps_the_rows_of_the_pages_that_it_did_not_ask_for(site, tmp_path):
    recipe = tmp_path / "recipe.toml"
    recipe.write_text(
        f'[detail]\npages = "^/p/"\nfields.text.css = "body"\n'
        f'samples = [{{url = "{site("/p/1")}", values = {{text = "At /p/1"}}}}]'
    )
    old = tmp_path / "1.db"
    rows = list(scrape(site.url, recipe=recipe, store=old, **QUICK))
    before = len(site.requests)
    again = list(scrape(site.url, recipe=recipe, since=old, trust_lastmod=True, **QUICK))
    assert len(rows) == len(PATHS)
    assert sorted(map(str, again)) == sorted(map(str, rows))
    assert len(site.requests) - before < len(PATHS) / 2
