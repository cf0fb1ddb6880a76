"""Developing a handler: in this process, on a saved page, or with `async def`."""

import asyncio
import threading

import pytest

from sitewalk import CrawlError, Request, Router, crawl, fetch_page, open_store, run_handler
from tests.support.commands import run
from tests.support.sites import Reply, closed_port, links, redirect


def test_in_process_a_handler_shares_variables_and_the_thread(serve):
    site, seen, lock = serve({"/": links("/a"), "/a": "a"}), [], threading.Lock()

    def handler(ctx):
        with lock:
            seen.append((ctx.url, threading.current_thread()))
        ctx.enqueue_links()

    crawl(site.url, handler=handler, in_process=True).run()
    assert seen == [(url, threading.current_thread()) for url in (site.url, site("/a"))]


def test_in_process_ctrl_c_in_a_handler_reaches_the_caller(serve):
    def handler(ctx):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        crawl(serve({"/": "a"}).url, handler=handler, in_process=True).run()


def test_a_breakpoint_opens_pdb_in_process_and_otherwise_says_how(serve, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONBREAKPOINT", raising=False)
    site, handler = serve({"/": links(title="Home")}), tmp_path / "h.py"
    handler.write_text("def handler(ctx):\n    breakpoint()\n    ctx.push_data(1)\n")
    args = ["-l", site.url, "--handler", handler, "-o", tmp_path / "out.jsonl"]
    assert "give --in-process" in run(*args, code=3).stderr
    assert len(site.paths) == 1
    done = run(*args, "--in-process", input="p ctx.title.upper()\nc\n")
    assert "'HOME'" in done.stdout and "1 item" in done.stderr


def test_async_handlers_share_one_loop_and_keep_the_time_limit(serve):
    site, router = serve({"/": links("/slow", "/a"), "*": "page"}), Router()

    @router.middleware
    async def stall(ctx):
        await asyncio.sleep(3600 if ctx.url.endswith("slow") else 0)

    @router.default
    async def page(ctx):
        ctx.push_data(id(asyncio.get_running_loop()))
        ctx.enqueue_links()

    options = {"handler_timeout": 1, "max_retries": 0, "workers": 1}
    pages = site.by_path(crawl(site.url, handler=router, **options))
    assert pages["/slow"].error.kind == "handler_timeout"
    assert pages["/"].items == pages["/a"].items != []


def test_run_handler_gives_what_a_router_wrote_even_inside_an_event_loop():
    router = Router()

    @router.handler("list")
    async def listing(ctx):
        for _ in range(2):
            ctx.push_data({"title": ctx.title, **ctx.user_data}, key="k")
        ctx.set_value("md", ctx.markdown)
        ctx.enqueue_links(label="item")
        ctx.enqueue(Request.json("/api", [1]))
        ctx.download("a.pdf")

    async def notebook():
        html = "<meta charset=latin1><title>é</title><h1>Hi</h1><a href=p></a>"
        return run_handler(router, "http://a.test/d/", html, "list", user_data={"n": 1})

    result = asyncio.run(notebook())
    assert result.items == [{"title": "é", "n": 1}]
    assert result.requests == [
        Request("http://a.test/d/p", label="item"),
        Request.json("http://a.test/api", [1]),
    ]
    assert "# Hi" in result.values["md"] and result.downloads == ["http://a.test/d/a.pdf"]
    with pytest.raises(CrawlError, match="no handler for the label 'other'"):
        run_handler(router, "http://a.test/", b"", "other")
    with pytest.raises(ZeroDivisionError):
        run_handler(lambda ctx: 1 / 0, "http://a.test/", b"")


def test_fetch_page_gives_one_document_of_any_type(serve):
    sitemap = Reply("<urlset></urlset>", type="application/xml")
    site = serve({"/": redirect("/a"), "/a": links("/b", title="A"), "/s.xml": sitemap})
    page = fetch_page(site.url)
    assert (page.url, page.title, page.links[0].url) == (site("/a"), "A", site("/b"))
    assert fetch_page(site("/s.xml")).text == sitemap.body
    assert fetch_page(site("/gone")).status == 404
    assert site.paths == ["/", "/a", "/s.xml", "/gone"]
    with pytest.raises(CrawlError, match="failed"):
        fetch_page(closed_port(), max_retries=0)


def test_the_request_is_the_one_before_any_redirect(serve):
    site = serve({"/form": redirect("/on", 303), "/on": redirect("/end"), "/end": "end"})
    sent, got = Request.form(site("/form"), {"q": 1}, label="x"), []
    crawl(sent, handler=lambda ctx: got.append((ctx.url, ctx.request)), in_process=True).run()
    assert [(url, r.url, r.method, r.body, r.label) for url, r in got] == [
        (site("/end"), sent.url, "POST", b"q=1", "x")
    ]


def test_the_request_outlasts_a_stop_in_the_middle_of_its_redirects(serve, new_store):
    site = serve({"/": links("/first", "/plain"), "/first": redirect("/on"), "*": "page"})
    site.pages["/on"] = redirect("/end")
    options, got = {"store": new_store(), "resume": True, "in_process": True}, {}

    def stop_at_the_end(ctx):
        ctx.abort() if ctx.url != site.url else ctx.enqueue_links()

    site.pages["/plain"] = lambda seen: Reply("page", delay=60)
    assert crawl(site.url, handler=stop_at_the_end, **options).run().queued == 4
    site.pages["/plain"] = "page"
    crawl(site.url, handler=lambda ctx: got.update({ctx.url: ctx.request.url}), **options).run()
    assert got == {site("/end"): site("/first"), site("/plain"): site("/plain")}


def test_a_key_keeps_one_item_across_pages_and_resumes(serve, new_store):
    site, store = serve({"*": links("/1", "/2", "/3")}), new_store()

    def handler(ctx):
        ctx.push_data("same", key=7)
        ctx.push_data("other dataset", "more", key=7)
        ctx.push_data(ctx.url, key=ctx.url)
        ctx.enqueue_links()

    options = {"handler": handler, "store": store, "resume": True, "in_process": True}
    pages = [*crawl(site.url, max_pages=3, **options), *crawl(site.url, max_pages=None, **options)]
    with open_store(store) as kept:
        assert sorted(kept.items()) == sorted([*(page.url for page in pages), "same"])
        assert (len(pages), sum(len(page.items) for page in pages), kept.stats.items) == (4, 6, 6)


def test_a_page_whose_handler_failed_keeps_its_bodies(serve):
    options = {"bodies": "html,text", "max_retries": 0, "in_process": True}
    (page,) = crawl(serve({"/": "<p>Kept"}).url, handler=lambda ctx: 1 / 0, **options)
    assert (page.error.kind, page.html, page.text) == ("handler", "<p>Kept", "Kept")


def test_a_handler_gets_any_body_within_the_limit_and_is_told_of_the_rest(serve, caplog):
    site = serve(
        {
            "/a.mp3": Reply(b"x" * 100, type="audio/mpeg"),
            "/big.mp4": Reply(b"x" * 101, type="video/mp4"),
            "/long": "x" * 101,
        }
    )

    def handler(ctx):
        ctx.push_data([len(ctx.body), ctx.truncated])

    walk = crawl(map(site, site.pages), handler=handler, max_body=100, in_process=True)
    items = {path: page.items for path, page in site.by_path(walk).items()}
    assert items == {"/a.mp3": [100, False], "/big.mp4": [0, True], "/long": [100, True]}
    assert walk.stats.truncated == 2
    assert f"{site('/big.mp4')} is past --max-body" in caplog.text
    assert f"{site('/long')} was cut at --max-body" in caplog.text
