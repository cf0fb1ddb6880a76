"""What every back end promises. Each test runs on SQLite and on PostgreSQL."""

import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest

from sitewalk.errors import StoreError, UsageError
from sitewalk.records import PageError
from sitewalk.reports.search import search
from sitewalk.standards.sitemaps import SitemapEntry
from sitewalk.store import open_database, open_store, schema
from sitewalk.store.query import Query
from sitewalk.store.reader import EVERYTHING
from sitewalk.store.writer import Batch
from sitewalk.tasks import Extras, Skip, Value
from tests.support.filling import SITE, add, batch_of, fill, new_task, page, paths, writing

pytestmark = pytest.mark.xdist_group("stores")

NOISE = "".join(hashlib.sha256(b"%d" % n).hexdigest() for n in range(200))
"""12,800 characters that do not compress."""


def stored_paths(location):
    with open_store(location) as store:
        return paths(store.pages())


@pytest.fixture
def writer(new_store):
    with writing(new_store()) as made:
        yield made


def test_a_record_comes_back_as_it_went_in(writer):
    awkward = "tab\t line\r\n\\N \\. %s ? $1 ' 雨 🙂"
    record = page(
        "/a?b=%20",
        **dict.fromkeys(("title", "text", "markdown", "redirect_to", "charset"), awkward),
        **dict.fromkeys(("links", "assets", "anchors", "headers"), "[]"),
        error=PageError("kind", ""),
        data='{"b":1.0,"a":"\\u0000"}',
        html=bytes(range(256)),
        digest=b"\0\xff",
        size=2**40,
        truncated=True,
        depth=3,
        items=[("default", '{"n":1}'), ("other", "2")],
    )
    add(writer, record)
    assert writer.store.record(record.url, EVERYTHING) == record
    assert list(writer.store.items(None)) == [{"n": 1}, 2]
    assert writer.store.datasets() == ["default", "other"]


def test_a_batch_that_fails_leaves_nothing_and_the_next_one_is_kept(writer):
    add(writer, page("/first", text="kept"))
    batch = batch_of(writer, page("/second", text="lost", items=[("default", "1")]))
    batch.values["key"] = Value("key", None, b"")  # the last thing written, and not allowed
    with pytest.raises(StoreError, match="cannot write the store"):
        writer.commit(batch)
    add(writer, page("/third"))
    store = writer.store
    assert paths(store.pages()) == paths(e.task for e in store.entries()) == ["/first", "/third"]
    assert (list(store.items()), search(store, "lost").total) == ([], 0)


def test_the_queue_is_served_by_host_in_order_and_outlasts_its_writer(new_store):
    location = new_store()
    with writing(location) as writer:
        batch = Batch()
        first, deep = (new_task(writer, f"{SITE}/{depth}", depth=depth) for depth in (0, 2))
        front = new_task(writer, SITE + "/front", extras=Extras("POST", body=b"\0", front=True))
        for task in (first, deep, front, new_task(writer, "http://a_b.test/")):
            batch.add(task)
        skipped = new_task(writer, "http://skipped.test/")
        batch.add(skipped, Skip("scope", "why"))
        writer.commit(batch)
    with writing(location, "resume") as writer:
        assert writer.last_url_id == 5
        assert writer.queued_hosts() == ["a_b.test", "site.test"]
        assert paths(writer.queued("site.test", 10, None)) == ["/front", "/0", "/2"]
        assert paths(writer.queued("site.test", 10, 1)) == ["/front", "/0"]
        assert writer.queued("site.test", 1, None)[0].extras == front.extras
        assert (writer.next_level(0), writer.next_level(2)) == (2, None)
        assert writer.seen([b"new", skipped.fingerprint]) == [(skipped.fingerprint, 5, "scope")]
        batch = Batch()
        batch.change(skipped)
        batch.change(first, Skip("excluded", "x"))
        writer.commit(batch)
        assert writer.queued_hosts()[-1] == "skipped.test"
        assert [entry.skip for entry in writer.store.entries("skipped")] == [Skip("excluded", "x")]


def test_a_dropped_failure_is_queued_again_and_its_number_is_not_reused(new_store):
    failure = page("/b", status=None, error=PageError("timeout", "slow"), text="half")
    location = fill(new_store(), page("/a"), failure)
    with writing(location, "resume") as writer:
        batch = Batch()
        batch.dropped.append(failure)
        writer.commit(batch)
    with writing(location, "resume") as writer:
        assert paths(writer.queued("site.test", 9, None)) == ["/b"]
        add(writer, page("/c"))
        assert [record.seq for record in writer.store.records()] == [1, 3]
        assert search(writer.store, "half").total == 0


def test_notes_and_values_keep_the_last_write_and_a_listed_url_its_first_sitemap(writer):
    for turn in (1, 2):
        batch = Batch()
        batch.note("topic", "kept", {"turn": turn})
        batch.note("topic", "gone", True if turn == 1 else None)
        batch.values["雨" * 256] = Value.of("雨" * 256, bytes([0, turn]))
        batch.listed += [(b"same", f"map{turn}", SitemapEntry(SITE, "2020", None, None))] * 2
        writer.commit(batch)
    assert writer.store.notes("topic") == {"kept": {"turn": 2}}
    assert writer.store.get_value("雨" * 256) == b"\0\2"
    assert [sitemap for _, sitemap in writer.store.sitemap_entries()] == ["map1"]


def test_pages_are_filtered_the_same_way(writer):
    add(
        writer,
        page("/Blog/100%_x", digest=b"same", targets=[b"target"]),
        page("/blog/caf%C3%A9", status=404, depth=1),
        page("/down", status=None, error=PageError("dns", "")),
    )
    add(writer, page("/copy", digest=b"same"))

    def found(**filters):
        return paths(writer.store.records(Query(**filters)))

    assert found(status="4xx,failed") == ["/blog/caf%C3%A9", "/down"]
    assert found(url="BLOG", status=200) == found(url="%_") == ["/Blog/100%_x"]
    assert found(url="café") == found(depth=1) == ["/blog/caf%C3%A9"]
    assert found(links_to=b"target") == ["/Blog/100%_x"]
    assert found(url="\0\ud800") == []
    assert writer.store.page(SITE + "/copy").duplicate_of == SITE + "/Blog/100%_x"
    sql = "SELECT sum(size), sum(seq), avg(seq), '?' FROM pages WHERE seq < ?"
    assert msgspec.json.encode(writer.db.rows(sql, [3])) == b'[[null,3,1.5,"?"]]'


def test_no_odd_page_is_lost_nor_its_batch(writer):
    distinct = " ".join(f"w{number:x}" for number in range(150_000))
    odd = [
        page("/nul", title="a\0b", text="before\0after", items=[("a\0", '"\\u0000"')]),
        page("/surrogate", title="\ud800", text="left\udfffright"),
        page("/" + NOISE, text=NOISE + " following", title=NOISE),
        page("/distinct", text=distinct),
        page("/boast", size=10**30),
    ]
    add(writer, *odd)
    assert paths(writer.store.pages()) == paths(odd)
    assert list(writer.store.items("a\0")) == ["\0"]
    for word, record in zip(("after", "right", "following", "w100"), odd, strict=False):
        assert paths(search(writer.store, word).hits) == paths([record])


def test_a_host_too_long_for_an_index_is_still_queued(writer):
    batch = Batch()
    batch.add(new_task(writer, f"http://{NOISE}/"))
    batch.note("origins", NOISE, 1)
    writer.commit(batch)
    assert writer.queued_hosts() == [task.host for task in writer.queued(NOISE, 9, None)] == [NOISE]
    assert writer.store.note("origins", NOISE) == 1


def test_a_site_given_for_a_store_is_told_to_be_crawled_first():
    with pytest.raises(UsageError, match="not a site: crawl the site with --store"):
        open_store("https://example.com")


def test_a_crawl_is_replaced_only_on_request(new_store):
    location = new_store()
    with pytest.raises(UsageError, match="there is no store at"):
        open_store(location)
    fill(location, page("/old", text="old"))
    with pytest.raises(UsageError, match="already holds a crawl"):
        open_database(location, "create")
    assert stored_paths(location) == ["/old"]
    with writing(location, "overwrite") as writer:
        add(writer, page("/new", text="new"))
    assert (stored_paths(location), search(location, "old").total) == (["/new"], 0)


def test_a_store_has_one_writer_at_a_time(new_store, monkeypatch):
    location = new_store()
    with writing(location) as first:
        if "://" in location:
            monkeypatch.setattr("sitewalk.store.postgres.LOCK_WAIT", 0.01)
        for mode in ("resume", "overwrite"):
            with pytest.raises(UsageError, match="another crawl is writing"):
                open_database(location, mode)
        add(first, page("/a"))
    with writing(location, "resume"):
        first.db.close()  # a second time, which must not free the next writer's lock
        with pytest.raises(UsageError, match="another crawl is writing"):
            open_database(location, "resume")
    assert stored_paths(location) == ["/a"]


def test_threads_read_whole_batches_while_a_crawl_writes(new_store):
    location, finished = new_store(), threading.Event()

    def watch(store):
        counts = [store.count()]
        while not finished.wait(0.001):
            counts.append(search(store, "word", limit=0).total)
        return [*counts, store.count()]

    with writing(location) as writer, open_store(location) as store, ThreadPoolExecutor(3) as pool:
        watchers = [pool.submit(watch, store) for _ in range(3)]
        try:
            for turn in range(20):
                add(writer, *(page(f"/{turn}/{n}", text="word") for n in range(7)))
        finally:
            finished.set()
        for counts in (watcher.result() for watcher in watchers):
            assert counts == sorted(counts) and counts[-1] == 140
            assert {count % 7 for count in counts} == {0}


def test_a_reader_cannot_write_and_a_closed_one_says_so(new_store):
    with open_store(fill(new_store(), page("/a"))) as store:
        with pytest.raises(StoreError, match=r"read-?only"):
            store.db.rows("DELETE FROM pages RETURNING seq")
        assert store.count() == 1
    with pytest.raises(StoreError, match="closed"):
        store.count()


def next_format(patch, *steps):
    patch.setattr(schema, "MIGRATIONS", (*schema.MIGRATIONS, steps))
    patch.setattr(schema, "FORMAT", schema.FORMAT + 1)


def test_an_older_store_is_migrated_whole_or_not_at_all(new_store, monkeypatch):
    location = fill(new_store(), page("/a"))
    step = "ALTER TABLE pages ADD COLUMN more {int} DEFAULT 7"
    with monkeypatch.context() as patch, pytest.raises(StoreError):
        next_format(patch, step, "not SQL")
        open_database(location, "resume")
    next_format(monkeypatch, step)
    with writing(location, "resume") as migrated:
        assert migrated.db.rows("SELECT seq, more FROM pages") == [(1, 7)]


def test_reading_an_older_store_leaves_it_in_its_format(new_store, monkeypatch):
    location = fill(new_store(), page("/a"))
    with monkeypatch.context() as patch:
        next_format(patch, "CREATE TABLE more (id {int})")
        with open_store(location) as store:
            assert paths(store.pages()) == ["/a"]
            assert store.db.rows("SELECT count(*) FROM more") == [(0,)]
    assert stored_paths(location) == ["/a"]  # which would refuse a newer format


def test_a_newer_store_is_refused_even_for_overwriting(new_store, monkeypatch):
    with monkeypatch.context() as patch:
        next_format(patch, "CREATE TABLE more (id {int})")
        location = fill(new_store(), page("/a"))
    for mode in ("read", "resume", "overwrite"):
        with pytest.raises(UsageError, match=r"newer sitewalk .* left untouched"):
            open_database(location, mode)
    next_format(monkeypatch, "CREATE TABLE more (id {int})")
    assert stored_paths(location) == ["/a"]
