"""Whole crawls with --render-js, in real Chromium."""

import json
import os
import signal
import struct
import threading
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from sitewalk import UsageError, crawl
from sitewalk.config.options import parse_options
from sitewalk.config.saved import to_save
from tests.support import browsers as fixtures
from tests.support.browsers import app, browser_processes, browsers, javascript
from tests.support.commands import consumers_of, is_gone, rows, run, start, wait_until
from tests.support.sites import Reply, Site, links, redirect, text

pytestmark = [pytest.mark.xdist_group("rendering"), pytest.mark.usefixtures("chromium")]

chromium, scratch = fixtures.chromium, fixtures.scratch

RENDER = ("--render-js", "-w", 1, "--timeout", 120, "-f", "jsonl")
TO_THE_END = ("--scope", "origin", "--wait-for", "title")
"""Workers and WebSockets are not waited for, so these pages set a title when they are done."""
ROUTER = """
const page = await (await fetch('/api' + location.pathname)).json();
document.title = page.title;
root.innerHTML = page.links.map((href) => `<a href="${href}">link</a>`).join('');
"""
SHELL = '<!doctype html><div id="root"></div><script type="module" src="/app.js"></script>'


def data(title, *hrefs):
    return Reply(json.dumps({"title": title, "links": hrefs}), type="application/json")


def reaching_for(other):
    """A page that tries every way to load from another origin, and says when it has."""
    return app(
        f"""
        const other = '{other}';
        const ended = (thing) => new Promise((end) => {{
            thing.onload = thing.onerror = thing.onclose = thing.onmessage = end;
        }});
        const script = Object.assign(document.createElement('script'), {{src: other + '/script'}});
        document.head.append(script);
        window.open(other + '/popup');
        navigator.sendBeacon(other + '/beacon');
        await Promise.allSettled([
            ended(script),
            fetch(other + '/fetch', {{credentials: 'include'}}),
            fetch('/bounce', {{credentials: 'include'}}),
            ended(new Worker('/worker.js')),
            ended(new WebSocket(other.replace('http', 'ws') + '/socket')),
        ]);
        document.title = 'tried';
        """,
        f'<link rel=preconnect href="{other}"><link rel=stylesheet href="{other}/style">'
        f'<img src="{other}/image"><iframe src="{other}/frame"></iframe>',
    )


def reaching_pages(other):
    return {
        "/reach": reaching_for(other.origin),
        "/bounce": redirect(other("/bounced")),
        "/worker.js": javascript(f"fetch('{other('/worker')}').finally(() => postMessage(0))"),
    }


@pytest.fixture(scope="module")
def spa(chromium):
    with closing(Site()) as site, closing(Site({"*": "secret"}, host="127.0.0.2")) as denied:
        site.pages |= {
            "*": SHELL,
            "/robots.txt": text("User-agent: *\nDisallow: /private"),
            "/app.js": javascript(ROUTER),
            "/api/": data("Home", "/shop", "/old", "/away", "/hidden", "/reach", "/notes.txt"),
            "/api/shop": data("Shop", "/", "/shop/café", "/private/1"),
            "/api/shop/caf%C3%A9": data("Café 雨"),
            "/api/new": data("New"),
            "/old": redirect("/shop", 301),
            "/away": "<script>location.replace('/new')</script><a href=/new>Moved</a>",
            "/hidden": app("location.href = '/private/2'"),
            "/notes.txt": text("<script>fetch('/never')</script>"),
            **reaching_pages(denied),
        }
        done = run(site.url, *RENDER, *TO_THE_END)
        pages = {row["url"].removeprefix(site.origin): row for row in rows(done.stdout)}
        yield SimpleNamespace(site=site, denied=denied, pages=pages)


def test_an_app_whose_links_exist_only_after_its_scripts_run_is_crawled_whole(spa):
    assert {path: row["title"] for path, row in spa.pages.items() if row["status"] == 200} == {
        "/": "Home",
        "/shop": "Shop",
        "/shop/caf%C3%A9": "Café 雨",
        "/new": "New",
        "/reach": "tried",
        "/notes.txt": "notes.txt",
    }


def test_a_host_that_the_guard_denies_sees_no_connection(spa):
    assert spa.denied.connections == 0
    refused = spa.pages["/reach"]["data"]["render"]["failed"]
    for path in ("/", "/script", "/style", "/fetch", "/bounced", "/worker"):
        assert "--allow-private" in refused[spa.denied(path)]


def test_redirects_and_a_scripts_navigation_go_back_to_the_frontier(spa):
    hops = {path: (row["status"], row["redirect_to"]) for path, row in spa.pages.items()}
    assert hops["/old"] == (301, spa.site("/shop"))
    assert hops["/away"] == (302, spa.site("/new"))
    assert hops["/hidden"] == (302, spa.site("/private/2"))
    assert not [path for path in spa.site.paths if "private" in path]


def test_each_page_is_fetched_once_and_nothing_else_for_nothing(spa):
    assert {len(spa.site.hits(path)) for path in spa.pages} == {1}
    assert len(spa.site.hits("/app.js")) == 1
    assert not {"/never", "/favicon.ico"} & set(spa.site.paths)


@pytest.mark.slow
def test_allow_private_opens_the_other_host_but_credentials_stay_behind(serve):
    other = serve({"*": "open"}, host="127.0.0.2")
    site = serve(reaching_pages(other))
    secrets = ("-H", "X-Key: hush", "--auth", "ann:pw")
    run(site("/reach"), *RENDER, *TO_THE_END, "--allow-private", *secrets)
    assert set(other.paths) == {"/script", "/style", "/fetch", "/bounced", "/worker", "/socket"}
    assert not any(
        seen.headers["X-Key"] or seen.headers["Authorization"] for seen in other.requests
    )
    assert all(seen.headers["X-Key"] and seen.headers["Authorization"] for seen in site.requests)


@pytest.mark.slow
def test_cookies_that_scripts_set_last_through_the_crawl(serve):
    def gate(seen):
        if "pass=1" in seen.headers.get("Cookie", ""):
            return app("await fetch('/login'); show('<a href=/next>next</a>')")
        return Reply(
            app("document.cookie = 'pass=1'; location.reload()"), headers={"Set-Cookie": "old=1"}
        )

    login = Reply(headers=[("Set-Cookie", "sid=7; HttpOnly"), ("Set-Cookie", "old=; Max-Age=0")])
    site = serve({"/": gate, "/login": login, "/next": text("end")})
    assert [row["status"] for row in rows(run(site.url, *RENDER).stdout)] == [200, 200]
    sent = {path: set(site.hits(path)[0].headers["Cookie"].split("; ")) for path in site.paths[2:]}
    assert sent == {"/login": {"old=1", "pass=1"}, "/next": {"pass=1", "sid=7"}}


@pytest.mark.slow
def test_only_shells_are_rendered_unasked_and_screenshots_show_them(serve, tmp_path):
    full = links("/app") + "<script>document.title = 'ran'</script>"
    tall = app("document.title = 'ran'", "<img src=/a.png><div style='height: 50000px'></div>")
    site = serve({"/": full, "/app": tall})
    options = {"screenshots": tmp_path / "shots", "timeout": 120}
    pages = site.by_path(crawl(site.url, workers=1, **options))
    assert (pages["/"].title, pages["/app"].title) == (None, "ran")
    (picture,) = (tmp_path / "shots").iterdir()
    assert Path(pages["/app"].data["render"]["screenshot"]) == picture
    assert struct.unpack(">4x4s8xII", picture.read_bytes()[:24]) == (b"\r\n\x1a\n", 1280, 10_000)
    assert "/a.png" in site.paths


@pytest.mark.slow
def test_a_browser_that_cannot_start_stops_the_crawl_with_its_urls_queued(serve, tmp_path):
    site, store = serve({"/": app("document.title = 'ran'")}), tmp_path / "crawl.db"
    done = run(site.url, *RENDER, "--store", store, "--chromium", "/bin/false", code=3)
    assert "cannot start the browser" in done.stderr
    resumed = run("--resume", "--store", store, "--chromium", "none", "-f", "jsonl")
    assert [row["title"] for row in rows(resumed.stdout)] == ["ran"]


@pytest.mark.slow
@pytest.mark.parametrize("victim", ["ctrl-c", "producer", "consumer", "group"])
def test_no_browser_is_left_behind(serve, scratch, victim):
    release = threading.Event()
    page = "<script src=/hold.js></script>"
    script = javascript("document.title = 'ran'")
    site = serve({"/": page, "/hold.js": lambda _: (release.wait(120), script)[1]})
    with start(site.url, *RENDER) as process:
        wait_until(lambda: site.hits("/hold.js"), "the page to be rendering")
        helpers = browser_processes(process.pid)
        assert len(browsers(process.pid)) == 1
        if victim == "consumer":
            consumers_of(process.pid)[0].kill()
        elif victim == "producer":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGINT if victim == "ctrl-c" else signal.SIGKILL)
        wait_until(lambda: all(map(is_gone, helpers)), "the browser to go")
        release.set()
        out, err = process.communicate(timeout=120)
    assert "Error" not in err
    assert victim == "group" or not list(scratch.iterdir())
    if victim == "consumer":
        assert [row["title"] for row in rows(out)] == ["ran"]
    assert process.returncode == {"ctrl-c": 130, "consumer": 0}.get(victim, -signal.SIGKILL)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"chromium": "/no/such/browser"}, "--chromium: /no/such/browser is not a program"),
        ({"render_wait": "1m"}, "--render-wait must be shorter than --timeout"),
        ({"screenshots": __file__}, "cannot make the folder"),
    ],
)
def test_bad_settings_are_refused_before_any_request(serve, options, words):
    site = serve({"/": "ok"})
    with pytest.raises(UsageError, match=words):
        crawl(site.url, render_js=True, **options).run()
    assert site.connections == 0


def test_a_resume_looks_for_the_browser_where_the_crawl_did():
    for given, saved in (("chromium", "chromium"), ("./chrome", os.path.abspath("chrome"))):
        assert to_save(parse_options({"chromium": given}))[0] == {"chromium": saved}
