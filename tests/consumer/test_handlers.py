"""Handlers, routers, requests and extractors."""

import os
import re
import sys
import threading
import time
from dataclasses import dataclass

import pytest

from sitewalk import Request, Router, UsageError, crawl, open_store
from sitewalk.consumer.timelimit import OutOfTime, TimeLimit
from tests.support.sites import Reply, links


def items(walk):
    return [item for page in walk for item in page.items]


def test_a_handler_runs_in_a_consumer_and_sees_the_whole_response(serve):
    page = Reply(
        "<h1>é</h1>".encode("latin-1"), type="text/html; charset=latin1", headers={"X-A": "b"}
    )
    site, captured = serve({"/": page}), "closure"

    def handler(ctx):
        seen = [
            ctx.url,
            ctx.status,
            ctx.headers["x-a"],
            len(ctx.body),
            ctx.text,
            ctx.label,
            ctx.user_data,
        ]
        ctx.push_data({"seen": seen, "h1": [ctx.doc.select_one("h1").text, ctx.soup.h1.text]})
        ctx.push_data([captured, os.getpid()])

    first, second, pid = items(
        crawl(Request(site.url, label="L", user_data={"n": 1}), handler=handler)
    )
    assert first == {
        "seen": [site.url, 200, "b", 10, "<h1>é</h1>", "L", {"n": 1}],
        "h1": ["é", "é"],
    }
    assert (second, pid != os.getpid()) == ("closure", True)


def test_only_what_a_handler_enqueues_is_followed(serve):
    other = serve({"*": ""}, host="127.0.0.2")
    html = f"<nav>{links('/nav')}</nav><main>{links('/a', '/b.pdf', '/skip', other('/no'))}</main>"
    site = serve({"/": html + f"<p>{links(other('/yes'))}", "*": ""})

    def handler(ctx):
        ctx.enqueue_links("main", include=["/a", "/b", "/no"], exclude="glob:*.pdf")
        ctx.enqueue_links("p a", scope="all")
        if ctx.depth == 0:
            ctx.enqueue("by-hand")

    crawl(site.url, handler=handler, allow_private=True).run()
    assert (sorted(site.paths), other.paths) == (["/", "/a", "/by-hand"], ["/yes"])


def test_a_router_sends_labels_to_handlers_after_its_middleware(serve):
    site, router = serve({"/": links("/a"), "*": ""}), Router()
    router.middleware(lambda ctx: ctx.user_data.update(stamp=ctx.label))

    @router.default
    def anything(ctx):
        ctx.push_data(["default"])
        ctx.enqueue_links(label="detail", user_data={"from": "home"})
        ctx.enqueue("/odd", label="unknown")

    @router.handler("detail")
    def detail(ctx):
        ctx.push_data(ctx.user_data)

    pages = site.by_path(crawl(site.url, handler=router))
    assert pages["/a"].items == [{"from": "home", "stamp": "detail"}]
    assert pages["/"].items == pages["/odd"].items == ["default"]
    with pytest.raises(UsageError, match="already has"):
        router.handler("detail")(detail)


def test_a_label_with_no_handler_fails_its_page_by_name(serve):
    (page,) = crawl(Request(serve({"/": ""}).url, label="typo"), handler=Router())
    assert "'typo'" in page.error.message


def test_requests_are_told_apart_by_method_body_and_key_and_may_jump_the_queue(serve):
    site = serve({"*": Reply("{}", type="application/json")})

    def handler(ctx):
        assert ctx.json() == {}
        if ctx.depth == 0:
            posts = [Request.json("/api", {"page": n}, headers={"X-A": "b"}) for n in (1, 2, 1)]
            keyed = [Request("/api", key=key) for key in "aab"]
            ctx.enqueue([*posts, *keyed, Request("/first", front=True)])

    assert crawl(site.url, handler=handler, per_host=1).run().failed == 0
    assert site.paths[1] == "/first"
    assert [(seen.method, seen.body, seen.headers["X-A"]) for seen in site.hits("/api")] == [
        ("POST", b'{"page":1}', "b"),
        ("POST", b'{"page":2}', "b"),
        *[("GET", b"", None)] * 2,
    ]


def test_a_handlers_writes_apply_only_when_it_succeeds(serve, caplog):
    site, errors, failures = serve({"/": ["first", "second"], "/second": "bad", "*": ""}), [], []

    def handler(ctx):
        ctx.push_data(ctx.text)
        ctx.set_value(ctx.text, 1)
        ctx.enqueue("/" + ctx.text)
        assert ctx.text == "second", "not yet"

    walk = crawl(
        site.url,
        handler=handler,
        base_delay=0,
        max_retries=1,
        store=":memory:",
        on_error=errors.append,
        on_failed=failures.append,
    )
    assert items(walk) == ["second"]
    assert (walk.store.keys(), site.paths) == (["second"], ["/", "/", "/second", "/second"])
    assert [(each.url, each.attempt) for each in errors] == [(site.url, 1), (site("/second"), 1)]
    (failure,) = failures
    assert (failure.url, failure.kind, failure.status, failure.attempt) == (
        site("/second"),
        "handler",
        200,
        2,
    )
    assert 'assert ctx.text == "second"' in failure.traceback
    assert "scraper.py" not in failure.traceback
    assert f"error on {site.url}\nTraceback" in caplog.text


@pytest.mark.parametrize(
    ("act", "kind", "message", "fetches"),
    [
        (lambda ctx: ctx.retry("not ready"), "handler", "not ready", 2),
        (lambda ctx: ctx.fail("sold out"), "handler", "sold out", 1),
        (lambda ctx: time.sleep(600), "handler_timeout", "ran past 0.5s", 2),
        (lambda ctx: sys.exit(1), "handler", "SystemExit", 2),
        (lambda ctx: {"item": 1}, "handler", "call ctx.push_data", 2),
        (lambda ctx: ctx.push_data(object()), "handler", "TypeError", 2),
        (lambda ctx: ctx.enqueue(Request("mailto:a@b.test")), "handler", "cannot enqueue", 2),
    ],
)
def test_a_handler_that_does_not_succeed_fails_its_page(serve, act, kind, message, fetches):
    site = serve({"/": ""})
    limit = 0.5 if kind == "handler_timeout" else 60
    walk = crawl(site.url, handler=act, max_retries=1, base_delay=0, handler_timeout=limit)
    (page,) = walk
    assert (page.error.kind, len(site.paths)) == (kind, fetches)
    assert message in page.error.message
    assert message in walk.stats.problem


def test_what_parsers_and_models_give_is_saved_as_it_is(serve):
    site = serve({"/": "<h1>Hi</h1>" + links("/link"), "*": '["cut \\ud83d"]'})

    @dataclass
    class Item:
        name: str

    class Model:
        def model_dump(self, mode):
            return {"mode": mode}

    def handler(ctx):
        if ctx.depth:
            ctx.push_data([*ctx.json(), ctx.label, ctx.user_data])
            return
        word = ctx.soup.h1.string  # of a subclass of str
        ctx.push_data((each for each in ({word: word}, Item(word), Model())), word)
        ctx.set_value(word, [word])
        ctx.set_status(word)
        ctx.enqueue(ctx.links, label=word, user_data={"from": word})

    walk = crawl(site.url, handler=handler, store=":memory:", max_retries=0)
    first = [{"Hi": "Hi"}, {"name": "Hi"}, {"mode": "json"}]
    assert items(walk) == [*first, "cut \ufffd", "Hi", {"from": "Hi"}]
    assert walk.store.get_value("Hi") == ["Hi"]


def yielding(ctx):
    yield {"url": ctx.url, "label": ctx.label}
    if ctx.label is None:
        yield Request("/labelled", label="detail")
        yield None
        yield from ctx.links


async def yielding_async(ctx):
    for each in yielding(ctx):
        yield each


@pytest.mark.parametrize("handler", [yielding, yielding_async])
def test_a_handler_may_yield_items_requests_and_links(serve, handler):
    site = serve({"/": links("/linked"), "/linked": "", "/labelled": links("/not-followed")})
    found = {item["url"]: item["label"] for item in items(crawl(site.url, handler=handler))}
    assert found == {site("/"): None, site("/linked"): None, site("/labelled"): "detail"}


def test_what_a_handler_yields_before_it_fails_is_dropped(serve):
    def handler(ctx):
        yield {"a": 1}
        yield Request("/next")
        ctx.fail("no price")

    site = serve({"*": ""})
    (page,) = crawl(site.url, handler=handler)
    assert (page.items, page.error.message, site.paths) == ([], "no price", ["/"])


def test_a_mistake_in_a_handler_fails_its_page_and_says_what_to_do(serve):
    mistakes = {
        "returned a dict": lambda ctx: {"name": "x"},
        "returned a list": lambda ctx: [Request("/next")],
        "yield Request(url)": lambda ctx: (yield "/next"),
        "take its .text": lambda ctx: ctx.push_data(ctx.doc.select_one("p")),
        "cannot enqueue None": lambda ctx: ctx.enqueue(None),
        "a pattern is text": lambda ctx: ctx.enqueue_links(include=re.compile("a")),
        "content_type is text": lambda ctx: ctx.set_value("a", b"", 5),
    }
    site, router = serve({"*": "<p>"}), Router()
    for label, mistake in mistakes.items():
        router.handler(label)(mistake)
    seeds = [Request(site.url, label=label, key=label) for label in mistakes]
    failures = []
    crawl(seeds, handler=router, max_retries=0, workers=1, on_failed=failures.append).run()
    assert {each.label for each in failures if each.label in each.message} == set(mistakes)


def test_a_form_is_encoded_as_a_browser_would():
    fields = [("a", 1), ("a", 2), ("unset", None)]
    request = Request.form("/", fields, headers={"content-type": "mine"})
    assert (request.body, request.headers) == ("a=1&a=2", {"content-type": "mine"})


def test_the_time_limit_works_off_the_main_thread():
    def spin():
        with pytest.raises(OutOfTime):
            TimeLimit(0.05).run(lambda: any(False for _ in iter(int, 1)))
        ended.set()

    ended = threading.Event()
    threading.Thread(target=spin, daemon=True).start()
    assert ended.wait(60)


def test_a_handler_may_retire_its_session(serve):
    site = serve({"/": [Reply("captcha", headers={"Set-Cookie": "marked=1"}), "fine"]})
    walk = crawl(
        site.url, max_retries=0, handler=lambda ctx: ctx.text == "captcha" and ctx.retire_session()
    )
    assert walk.run().failed == 0
    assert [seen.headers["Cookie"] for seen in site.hits("/")] == [None, None]


def test_a_handler_may_throttle_its_host(serve):
    site = serve({"/": links("/a"), "/a": ""})
    crawl(site.url, handler=lambda ctx: (ctx.enqueue_links(), ctx.throttle("400ms"))).run()
    assert site.gaps()[-1] >= 0.4


def test_a_handler_may_abort_the_crawl_which_stays_resumable(serve):
    site = serve({"/": links("/a"), "/a": ["logged out", "fine"]})

    def handler(ctx):
        ctx.abort("log in again") if ctx.text == "logged out" else ctx.enqueue_links()

    stats = crawl(site.url, handler=handler).run()
    assert (stats.stop_reason, stats.problem, stats.queued) == ("aborted", "log in again", 1)
    with pytest.raises(UsageError, match="--handler"):
        crawl(site.url, resume=True).run()
    assert crawl(site.url, handler=handler, resume=True).run().pages == 2


def test_error_statuses_reach_the_handler_only_on_request(serve):
    site = serve({"/": links("/404", "/503"), "/503": 503})

    def handler(ctx):
        ctx.push_data(ctx.status)
        ctx.enqueue_links()

    assert items(crawl(site.url, handler=handler, handle_status=503)) == [200, 503]
    assert len(site.hits("/503")) == 1


def test_items_values_and_state_are_readable_afterwards(serve, tmp_path):
    def handler(ctx):
        ctx.push_data({"n": 1})
        ctx.push_data([{"n": 2}, {"n": 3}], dataset="more")
        for key, value in {"json": {"a": [1]}, "text": "雨", "bytes": b"\0\xff"}.items():
            ctx.set_value(key, value)

    walk = crawl(serve({"/": ""}).url, handler=handler, store=tmp_path / "s.db")
    walk.state["mine"] = [1]
    assert walk.run().items == 3
    with open_store(tmp_path / "s.db") as store:
        assert (store.datasets(), store.state) == (["default", "more"], {"mine": [1]})
        assert (list(store.items()), list(store.items("more"))) == (
            [{"n": 1}],
            [{"n": 2}, {"n": 3}],
        )
        assert [store.get_value(key, 0) for key in ("json", "text", "bytes", "no")] == [
            {"a": [1]},
            "雨",
            b"\0\xff",
            0,
        ]


def test_an_extractor_that_raises_spoils_only_its_own_field(serve):
    def size(page):
        return len(page.body)

    def broken(page):
        raise KeyError("price")

    (page,) = crawl(serve({"/": "<h1>Hi</h1>"}).url, extractors=[broken, size, "seo"])
    assert (page.error, page.data["size"], page.data["seo"]["h1"]) == (None, 11, "Hi")
    assert page.data["broken"] == {"error": "KeyError: 'price'"}


def test_nothing_is_extracted_that_no_output_uses(serve):
    site = serve({"/": links("/") + "words"})
    walk = crawl(site.url, handler=lambda ctx: None, extractors=[], store=":memory:")
    walk.run()
    bare = walk.store.page(site.url)
    assert (bare.links, bare.data, bare.text) == ([], {}, None)
    walk = crawl(site.url, store=":memory:")
    walk.run()
    full = walk.store.page(site.url)
    assert (len(full.links), "seo" in full.data, "words" in full.text) == (1, True, True)


def test_handlers_that_could_not_work_are_refused_before_anything_starts():
    lock = threading.Lock()

    for handler, why in (
        (lambda ctx: lock, "cannot be sent to the consumers"),
        (lambda: None, "takes ctx alone"),
        (lambda self, response: None, "takes ctx alone"),
        (Router, "or a Router()"),
    ):
        with pytest.raises(UsageError, match=why):
            crawl("localhost", handler=handler)


def test_an_href_that_is_no_web_link_is_passed_over_and_its_siblings_are_enqueued(serve):
    site = serve({"/": links("mailto:a@b.test", " JavaScript:go()", "http://[", "/a"), "/a": ""})
    walk = crawl(
        site.url,
        max_retries=0,
        handler=lambda ctx: ctx.enqueue(a.attr("href") for a in ctx.doc.select("a")),
    )
    assert {path: page.ok for path, page in site.by_path(walk).items()} == {"/": True, "/a": True}


def test_an_object_with_a_static_call_is_a_handler(serve):
    class Handler:
        @staticmethod
        def __call__(ctx):
            ctx.push_data(ctx.status)

    assert items(crawl(serve({"/": ""}).url, handler=Handler())) == [200]
