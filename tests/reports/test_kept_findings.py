"""`diff` reuses a large crawl's findings, never stale ones, and writes to no store."""

import shutil
from contextlib import closing

import pytest

from sitewalk import audit, crawl, diff, page_check
from sitewalk.locks import FileLock
from sitewalk.reports.audit import verdicts
from sitewalk.store import open_database
from sitewalk.store.temporary import state_folder
from tests.support.commands import ROOT
from tests.support.sites import links


@pytest.fixture
def ran(monkeypatch):
    """The stores that were audited. Every crawl counts as large."""
    names = set()
    finding_of = verdicts.finding_of

    def noting(check, site, examples):
        names.add(site.store.name.rpartition("/")[2])
        return finding_of(check, site, examples)

    monkeypatch.setattr(verdicts, "MIN_PAGES", 0)
    monkeypatch.setattr(verdicts, "finding_of", noting)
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


def test_a_second_diff_verdicts_nothing_and_says_the_same_until_a_crawl_goes_on(stores, ran):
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
    monkeypatch.setattr(verdicts, "_code_digest", lambda: b"another version")
    diff(*stores)
    assert ran == {"old", "new"}


def test_an_audit_keeps_every_url_for_the_diff_that_follows(stores, ran, monkeypatch):
    for store in stores:
        assert {len(each.examples) for each in audit(store, examples=1).findings} == {1}
    ran.clear()
    result = diff(*stores)
    assert not ran
    monkeypatch.setattr(verdicts, "MIN_PAGES", 1000)
    assert result == diff(*stores)


def test_no_store_is_opened_to_write_and_one_that_is_being_written_is_not_kept(
    stores, ran, monkeypatch
):
    old, new = stores
    before = old.read_bytes(), new.read_bytes()
    with closing(open_database(str(new), "reserve")):
        monkeypatch.setattr(FileLock, "__init__", lambda *_, **__: pytest.fail("it took a lock"))
        expected = diff(old, new)
    ran.clear()
    assert diff(old, new) == expected
    assert ran == {"new"}
    assert (old.read_bytes(), new.read_bytes()) == before


def test_findings_that_cannot_be_read_or_kept_are_worked_out_again(stores, ran):
    expected = diff(*stores)
    kept = state_folder() / "findings"
    for path in kept.glob("*/*"):
        path.write_bytes(path.read_bytes()[:-1])
    assert diff(*stores) == expected
    shutil.rmtree(kept)
    kept.touch()
    assert diff(*stores) == expected


def test_only_the_latest_crawls_are_kept_and_none_with_credentials(
    stores, serve, ran, tmp_path, monkeypatch
):
    kept = state_folder() / "findings"
    crawl(serve({"/": "<p>Secret"}).url, store=tmp_path / "own", auth="ann:pw", workers=1).run()
    audit(tmp_path / "own")
    assert not kept.exists()
    monkeypatch.setattr(verdicts, "MAX_CRAWLS", 1)
    for store in stores:
        audit(store)
    assert len(list(kept.iterdir())) == 1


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
