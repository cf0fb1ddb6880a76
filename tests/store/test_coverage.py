"""What a store says that its crawl did not see, where its redirects end, and how it was crawled."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from sitewalk import crawl, open_store
from sitewalk.records import PageError, Stats
from sitewalk.store.chain import MAX_HOPS, follow_redirects
from sitewalk.store.notes import STATS
from sitewalk.store.writer import Batch
from sitewalk.tasks import Skip
from tests.support.filling import add, new_task, page, writing
from tests.support.sites import Reply, links, redirect, text

PAGES = {"/": links("/a", "/b"), "/a": links("/deep"), "/b": links(), "/deep": links()}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def crawled(serve):
    stores = []

    def run(pages, **options):
        site = serve(pages)
        crawl(site.url, store="a.db", in_process=True, max_retries=0, **options).run()
        stores.append(open_store("a.db"))
        return site.url.rstrip("/"), stores[-1]

    yield run
    for store in stores:
        store.close()


def codes(coverage):
    return [gap.code for gap in coverage.gaps]


def test_a_dead_link_and_an_excluded_page_leave_a_crawl_whole(crawled):
    url, store = crawled({**PAGES, "/b": links("/gone", "/cart")}, exclude="/cart")
    assert store.coverage.gaps == []
    assert store.coverage.is_whole
    assert store.coverage.saw(url + "/gone")
    assert not store.coverage.saw(url + "/cart")
    assert store.options.scope.exclude == ("/cart",)


@pytest.mark.parametrize(
    ("pages", "options", "code", "unseen"),
    [
        ({}, {"max_depth": 1}, "depth", "/deep"),
        ({}, {"max_pages": 1}, "unfinished", "/deep"),
        ({}, {"max_links": 1}, "max_links", "/b"),
        ({"/a": Reply("no", 403)}, {}, "unanswered", "/a"),
        ({"/a": redirect("/c"), "/c": Reply("down", 500)}, {}, "unanswered", "/a"),
        ({"/a": "<p>" + "word " * 2000}, {"max_body": 1000}, "partly_read", "/a"),
        ({"/robots.txt": text("User-agent: *\nDisallow: /")}, {}, "robots_closed", "/a"),
    ],
)
def test_each_way_of_seeing_less_is_a_gap(crawled, pages, options, code, unseen):
    url, store = crawled({**PAGES, **pages}, **options)
    assert codes(store.coverage) == [code]
    assert not store.coverage.is_whole
    assert store.coverage.saw(url + "/")
    assert not store.coverage.saw(url + unseen)


def test_a_gap_names_its_urls_and_its_option_unless_they_do_not_matter(crawled):
    url, store = crawled(PAGES, max_depth=1)
    (gap,) = store.coverage.gaps
    assert (gap.count, gap.examples, gap.option) == (1, (url + "/deep",), "max_depth")
    assert store.coverage.within(lambda url: "deep" not in url).is_whole


def test_a_skip_reason_and_an_error_that_nothing_has_heard_of_are_gaps():
    with writing("a.db") as writer:
        add(writer, page("/a", status=None, error=PageError("novel", "something new")))
        batch = Batch()
        batch.add(new_task(writer, "http://site.test/b"), Skip("novel"))
        batch.set(STATS, Stats(stop_reason="done", by_skip_reason={"novel": 1}))
        writer.commit(batch)
    with open_store("a.db") as store:
        assert codes(store.coverage) == ["novel", "unanswered"]


def test_details_by_an_earlier_version_are_a_gap():
    shutil.copy(Path(__file__).parents[1] / "promises" / "format-1.db", "old.db")
    with open_store("old.db") as store:
        assert store.coverage.gap("outdated").count > 0


def test_a_chain_ends_at_its_last_answer_or_at_a_url_that_was_not_fetched(crawled):
    pages = {
        "/": links("/a", "/loop", "/out"),
        "/a": redirect("/b"),
        "/b": links(),
        "/loop": redirect("/back"),
        "/back": redirect("/loop"),
        "/out": redirect("/cart"),
    }
    url, store = crawled(pages, exclude="/cart")
    assert [hop.status for hop in store.chain(url + "/a").hops] == [302, 200]
    assert store.chain(url + "/a").end.url == url + "/b"
    assert store.chain(url + "/loop").is_endless
    unfollowed = store.chain(url + "/out")
    assert (unfollowed.end, unfollowed.end_url) == (None, url + "/cart")
    assert store.chain(url + "/never").hops == []


def test_a_chain_that_never_ends_is_cut():
    chain = follow_redirects("/", lambda url: SimpleNamespace(redirect_to=url + "x"))
    assert chain.is_endless
    assert len(chain.hops) == MAX_HOPS + 1
