"""`diff` keeps a large crawl's findings in its store, and never uses stale ones."""

import shutil
from contextlib import closing

import pytest

from sitewalk import crawl, diff, open_store, page_check
from sitewalk.reports.diff import audits
from sitewalk.store import open_database
from tests.support.commands import ROOT
from tests.support.sites import links


@pytest.fixture
def ran(monkeypatch):
    """The stores that were audited. Every crawl counts as large."""
    names = set()
    finding_of = audits.finding_of

    def noting(check, site, examples):
        names.add(site.store.name.rpartition("/")[2])
        return finding_of(check, site, examples)

    monkeypatch.setattr(audits, "MIN_PAGES", 0)
    monkeypatch.setattr(audits, "finding_of", noting)
    return names


@pytest.fixture
def stores(serve, tmp_path):
    site = serve({"/": links("/a", "/b"), "/a": "<title>A page with a long enough title</title>"})
    site.pages["/b"] = "<title>B</title>"
    crawl(site.url, store=tmp_path / "old", workers=1).run()
    site.pages |= {"/a": "<p>No title", "/b": 404}
    crawl(site.url, store=tmp_path / "new", workers=1, concurrency=1, max_pages=2).run()
    return tmp_path / "old", tmp_path / "new"


def new_checks(result):
    return {finding.check for finding in result.new_findings}


def test_a_second_diff_audits_nothing_and_says_the_same_until_a_crawl_goes_on(stores, ran):
    first = diff(*stores)
    assert ran == {"old", "new"}
    ran.clear()
    assert diff(*stores) == first
    assert (ran, "title_missing" in new_checks(first)) == (set(), True)
    assert "status_4xx" not in new_checks(first)

    crawl(store=stores[1], resume=True, max_pages=10).run()
    assert "status_4xx" in new_checks(diff(*stores))
    assert ran == {"new"}


def test_other_settings_plug_ins_or_code_get_their_own_answer(stores, ran, tmp_path, monkeypatch):
    diff(*stores)
    config = tmp_path / "audit.toml"
    config.write_text('[audit.severities]\ntitle_missing = "notice"')
    found = diff(*stores, config=config).new_findings
    assert [each.severity for each in found if each.check == "title_missing"] == ["notice"]

    class Plugin:
        def __init__(self, word):
            self.rule = lambda page: word == "untitled" and not page.title

        def register(self, registry):
            registry.add_check(page_check("own", self.rule, title="Own"))

    assert "own" not in new_checks(diff(*stores, plugins=Plugin("never")))
    assert "own" in new_checks(diff(*stores, plugins=Plugin("untitled")))

    ran.clear()
    monkeypatch.setattr(audits, "_code_digest", lambda: b"another version")
    diff(*stores)
    assert ran == {"old", "new"}


def test_a_store_that_is_lent_busy_or_read_only_is_left_as_it_is(stores, ran):
    old, new = stores
    before = old.read_bytes(), new.read_bytes()
    with open_store(old) as one, open_store(new) as other:
        expected = diff(one, other)
    old.chmod(0o444)
    with closing(open_database(str(new), "reserve")):
        assert diff(old, new) == expected
    assert (old.read_bytes(), new.read_bytes()) == before


def test_a_store_of_an_older_format_is_left_as_it_is(ran, tmp_path):
    saved = ROOT / "tests/promises/format-2.db"
    copy = tmp_path / "older"
    shutil.copyfile(saved, copy)
    assert not diff(copy, copy).differs
    assert (ran, copy.read_bytes()) == ({"older"}, saved.read_bytes())


@pytest.mark.slow
def test_every_back_end_keeps_them(serve, new_store, ran):
    store = new_store()
    crawl(serve({"/": "<p>No title"}).url, store=store, workers=1).run()
    first = diff(store, store)
    assert ran
    ran.clear()
    assert diff(store, store) == first
    assert not ran
