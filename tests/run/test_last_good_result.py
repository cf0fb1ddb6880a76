"""A run that fails leaves the store and the output file of the run before it."""

import threading

import pytest

from sitewalk import UsageError, crawl, open_store, search
from tests.support.commands import run, start, wait_until
from tests.support.sites import Reply, links, redirect

QUICK = {"in_process": True, "max_retries": 0, "max_wait": 0}


def titles(store):
    with open_store(store) as crawled:
        return sorted(page.title or str(page.status) for page in crawled.pages())


@pytest.fixture
def site(serve):
    return serve({"/": links("/a", title="Old"), "/a": links(title="A")})


@pytest.mark.parametrize("failure", [503, 403, 404, redirect("/gone"), None])
def test_a_site_that_is_down_replaces_nothing(site, new_store, tmp_path, caplog, failure):
    store, out = new_store(), tmp_path / "out.csv"
    crawl(site.url, store=store, output=out, **QUICK).run()
    before = out.read_bytes()
    site.pages["/"] = failure
    if failure is None:
        site.close()
    failed = crawl(site.url, store=store, overwrite=True, output=out, **QUICK)
    assert failed.run().problem
    assert (titles(store), out.read_bytes()) == (["A", "Old"], before)
    assert f"kept {out} as it was" in caplog.text
    assert not any(page.title for page in failed.store.pages())


def test_what_failed_before_the_first_good_page_is_kept_once(site, new_store, tmp_path):
    store, out = new_store(), tmp_path / "out.txt"
    crawl(site.url, store=store, output=out, **QUICK).run()
    committed = threading.Event()
    site.pages["/gone"] = Reply("<title>Lost</title>walrus", 404)
    site.pages["/"] = lambda seen: committed.wait(60) and links("/a", title="New")
    again = crawl([site("/gone"), site.url], store=store, overwrite=True, output=out, **QUICK)
    again.on("saved", lambda stats: stats.pages and committed.set()).run()
    assert out.read_text().split() == [site("/gone"), site.url, site("/a")]
    assert len(titles(store)) == 3 and "New" in titles(store)
    assert [hit.url for hit in search(store, "new").hits] == [site.url]


def test_a_kill_before_the_first_answer_replaces_nothing(site, new_store, tmp_path):
    store, out = new_store(), tmp_path / "out.txt"
    crawl(site.url, store=store, output=out, **QUICK).run()
    site.pages["/"] = Reply(delay=200)
    with start(site.url, "--store", store, "--overwrite", "-o", out, "-w", 1) as crawler:
        wait_until(lambda: len(site.hits("/")) == 2)
        assert titles(store) == ["A", "Old"]
        with pytest.raises(UsageError, match="another crawl is writing"):
            crawl(store=store, resume=True).run()
        crawler.kill()
    assert titles(store) == ["A", "Old"]
    assert out.read_text().split() == [site.url, site("/a")]


def test_a_resume_replaces_the_file_once_the_site_is_back(site, tmp_path):
    out = tmp_path / "out.txt"
    out.write_text("yesterday\n")
    site.pages["/"] = [503, links("/a")]
    crawl(site.url, store=tmp_path / "s.db", output=out, **QUICK).run()
    assert out.read_text() == "yesterday\n"
    crawl(store=tmp_path / "s.db", resume=True, retry_failed=True, **QUICK).run()
    assert out.read_text().split() == [site.url, site("/a")]


def test_a_failed_overwrite_is_not_judged_by_the_old_crawl_or_offered_a_resume(site, tmp_path):
    flags = site.url, "--store", tmp_path / "s.db", "--overwrite", "--max-retries", 0, "-w", 1
    crawl(site.url, store=tmp_path / "s.db", **QUICK).run()
    site.pages["/"] = 500
    assert "--resume --store" not in run(*flags, code=3).stderr
    assert titles(tmp_path / "s.db") == ["A", "Old"]
