"""The Crawl object, in every setting that it promises to work in."""

import asyncio
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import crawler
import sitewalk
from sitewalk import CrawlError, FetchError, FetchResponse, UsageError, crawl
from tests.support.commands import ROOT, consumers_of, wait_until
from tests.support.sites import Reply, links


@pytest.fixture
def endless(serve):
    return serve({"*": lambda seen: links(*(f"{seen.path}{n}" for n in range(3)))})


def test_crawler_exports_every_public_name():
    for name in sitewalk.__all__:
        assert getattr(crawler, name) is getattr(sitewalk, name)


def test_leaving_the_loop_stops_the_consumers(endless):
    walk = crawl(endless.url)
    for _ in walk:
        assert consumers_of()
        break
    assert (consumers_of(), walk.stats.stop_reason, list(walk)) == ([], "stopped", [])


def test_an_error_in_a_with_block_stops_the_consumers(endless):
    with pytest.raises(KeyError), crawl(endless.url) as walk:
        raise KeyError(next(walk).url)
    assert consumers_of() == []


def test_an_error_in_a_callback_comes_out_and_loses_nothing(serve):
    site = serve({"/": links("/a", "/b"), "/a": [500, "ok"], "/b": ""})
    with pytest.raises(ZeroDivisionError):
        crawl(site.url, on_error=lambda _: 1 / 0).run()
    assert consumers_of() == []
    assert crawl(site.url, resume=True).run().by_status == {200: 3}


def test_a_slow_caller_holds_the_crawl_back(endless):
    with crawl(endless.url, per_host=8) as walk:
        next(walk)
        fetched = walk.stats.pages
        time.sleep(0.5)
        assert len(endless.paths) <= fetched + 8


def test_stop_ends_a_crawl_from_another_thread(endless):
    walk = crawl(endless.url)
    threading.Thread(
        target=lambda: wait_until(lambda: len(endless.paths) > 20) and walk.stop()
    ).start()
    assert len(list(walk)) == walk.stats.pages
    assert (walk.stats.stop_reason, walk.stats.queued > 0) == ("stopped", True)


def test_a_paused_crawl_makes_no_request_until_unpaused(serve):
    site, during = serve({"/": ""}), []
    walk = crawl(site.url)
    walk.pause()

    def tick(load):
        if load.consumers and len(during) < 2:
            during.append(len(site.requests))
        elif during:
            walk.unpause()

    assert walk.on("load", tick).run().pages == 1
    assert during == [0, 0]


def test_it_is_an_async_iterator_that_leaves_the_event_loop_free(serve, endless):
    released = threading.Event()
    site = serve({"/": lambda _: released.wait(60) and links("/a")})

    async def release():
        while not site.hits("/"):
            await asyncio.sleep(0.01)
        released.set()

    async def main():
        task = asyncio.create_task(release())
        urls = [page.url async for page in crawl(site.url)]
        async with crawl(endless.url) as walk:
            async for _ in walk:
                break
        await task
        return urls

    assert asyncio.run(main()) == [site.url, site("/a")]
    assert consumers_of() == []


def test_cancelling_an_async_crawl_stops_it(serve):
    site = serve({"/": Reply(delay=600)})

    async def main():
        task = asyncio.create_task(anext(aiter(crawl(site.url, timeout=600))))
        await asyncio.to_thread(wait_until, lambda: site.hits("/"))
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
        assert consumers_of() == []

    asyncio.run(main())


def test_an_async_wait_that_times_out_loses_no_page(serve):
    released = threading.Event()
    site = serve({"/": lambda _: released.wait(60) and links("/slow"), "/slow": Reply(delay=600)})

    async def main():
        async with crawl(site.url, timeout=600) as walk:
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(anext(walk), 0.01)
            released.set()
            assert (await anext(walk)).url == site.url
            await asyncio.wait_for(anext(walk), 0.01)

    with pytest.raises(TimeoutError):
        asyncio.run(main())
    assert consumers_of() == []


def test_the_page_that_a_cancelled_loop_never_got_comes_with_the_resume(serve):
    site = serve({"/": links("/a"), "/a": ""})
    saved, cancelled = threading.Event(), threading.Event()

    def hold(stats):
        if stats.pages:
            saved.set()
            cancelled.wait(60)

    async def main():
        task = asyncio.create_task(anext(aiter(crawl(site.url).on("saved", hold))))
        await asyncio.to_thread(saved.wait, 60)
        task.cancel()
        cancelled.set()
        await asyncio.gather(task, return_exceptions=True)

    asyncio.run(main())
    assert [page.url for page in crawl(site.url, resume=True)] == [site.url, site("/a")]


@pytest.mark.parametrize("by", ["listener", "thread"])
def test_close_works_while_the_crawl_runs(serve, by):
    site = serve({"/": Reply(delay=600)})
    walk = crawl(site.url, timeout=600)
    if by == "listener":
        walk.on("progress", lambda _: walk.close())
    with ThreadPoolExecutor(1) as thread:
        stats = thread.submit(walk.run)
        if by == "thread":
            wait_until(lambda: site.hits("/"))
            walk.close()
            assert consumers_of() == []
        assert stats.result().stop_reason == "stopped"


def test_state_that_is_assigned_during_the_crawl_is_saved(serve):
    walk = crawl(serve({"/": ""}).url, store=":memory:")
    for page in walk:
        walk.state = {"last": page.status}
    assert walk.store.state == {"last": 200}


def test_what_would_silently_do_nothing_is_pointed_out():
    async def listener(stats):
        pass

    with pytest.warns(UserWarning, match="never started"):
        assert "not started" in repr(crawl("localhost"))
    with pytest.raises(UsageError, match="not an async one"), crawl("localhost") as walk:
        walk.on("progress", listener)


def test_crawls_run_side_by_side_off_the_main_thread(serve):
    site = serve({"/": links("/a")})
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(lambda _: crawl(site.url).run().pages, range(2))) == [2, 2]


SCRIPT = """
import sys
from crawler import crawl
print("top level")
class Price(int): pass
for _ in range(2):
    for page in crawl(sys.argv[1], handler=lambda ctx: ctx.push_data(int(Price(ctx.text)))):
        print(page.items)
"""


@pytest.mark.parametrize("how", ["file", "typed"])
def test_it_works_twice_in_a_script_with_no_guard_and_in_code_with_no_file(serve, tmp_path, how):
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run(
        [sys.executable, tmp_path / "script.py" if how == "file" else "-", serve({"/": "7"}).url],
        input=SCRIPT,
        capture_output=True,
        text=True,
        env={"PYTHONPATH": str(ROOT), "SITEWALK_STATE_DIR": str(tmp_path)},
    )
    assert (done.stdout, done.stderr) == ("top level\n[7]\n[7]\n", "")


def test_events_report_progress_load_saves_and_status(serve):
    walk = crawl(serve({"/": ""}).url, handler=lambda ctx: ctx.set_status("at home"))
    heard = {event: [] for event in ("progress", "load", "saved", "status")}
    for event, values in heard.items():
        walk.on(event, values.append)
    walk.run()
    assert (heard["progress"][0].queued, heard["saved"][-1].pages, heard["status"]) == (
        1,
        1,
        ["at home"],
    )
    assert heard["load"][0].in_flight == 0


def test_a_memory_store_writes_nothing_to_disk(serve, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    crawl(serve({"/": links("/a")}).url, store=":memory:", max_pages=1).run()
    assert list(tmp_path.iterdir()) == []


def test_a_users_own_transport_gets_every_request():
    class Canned:
        def fetch(self, request):
            if request.url.endswith("/down"):
                raise FetchError("gremlins", "they got in", retry=False)
            if request.url.endswith("/robots.txt"):
                return FetchResponse(200, {}, b"User-agent: *\nDisallow: /no")
            return FetchResponse(200, {"Content-Type": "text/html"}, links("/no", "/down").encode())

    stats = crawl("canned.invalid", transport=Canned()).run()
    assert (stats.pages, stats.by_error, stats.by_skip_reason) == (
        1,
        {"gremlins": 1},
        {"robots": 1},
    )


def test_a_consumer_that_cannot_load_the_handler_says_why():
    class Unloadable:
        def __call__(self, ctx):
            pass

        def __reduce__(self):
            return __import__, ("no_such_module",)

    with pytest.raises(CrawlError, match="no_such_module"):
        crawl("localhost", handler=Unloadable()).run()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_dept": 1}, "did you mean max_depth"),
        ({"workers": 0}, "workers takes a whole number from 1"),
        ({"workers": True}, "whole number"),
        ({"timeout": float("nan")}, "a time"),
        ({"scope": "site"}, "one of all, domain"),
        ({"exclude": "re:("}, "regular expression"),
        ({"extractors": ["soe"]}, "did you mean seo"),
        ({"extractors": [lambda page: 1]}, "distinct names"),
        ({"select": {"a": "p >"}}, "not a CSS selector"),
        ({"header": {"A": "b\r\nC: d"}}, "one line"),
        ({"robots": True, "ignore_robots": True}, "cannot be used together"),
        ({"ca_file": __file__}, "no PEM certificate"),
    ],
)
def test_bad_options_are_refused_before_anything_starts(options, message):
    with pytest.raises(UsageError, match=message):
        crawl("localhost", **options)
