"""The cache and the archive: what is fetched once is not fetched again."""

import gzip
import io
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from sitewalk import Request, UsageError, audit, check, crawl, diff, export, open_store
from sitewalk.config.options import build_options
from sitewalk.frontier.candidates import Candidates
from sitewalk.frontier.frontier import Frontier
from sitewalk.frontier.politeness import Politeness
from sitewalk.frontier.robots_gate import RobotsGate
from sitewalk.standards.urls import UrlRules
from sitewalk.tasks import Task
from tests.support import browsers
from tests.support.commands import run
from tests.support.sites import Raw, Reply, links, redirect, text

chromium = browsers.chromium

PNG = Reply(b"\x89PNG", type="image/png")


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache.db"


@pytest.fixture
def site(serve):
    return serve(
        {
            "/": links("/a", "/old", "/gone", "/file.zip", title="Home") + "<img src=/1.png>",
            "/a": links(title="A") + "<link rel=stylesheet href=/s.css>",
            "/old": redirect("/b"),
            "/b": links(title="B"),
            "/file.zip": Reply(b"PK" * 50, type="application/zip"),
            "/s.css": Reply("a { background: url(2.png) }", type="text/css"),
            "/1.png": PNG,
            "/2.png": PNG,
        }
    )


def walk(seeds, **options):
    return crawl(seeds, **{"in_process": True, "base_delay": 0, **options})


def rows_of(pages):
    return sorted((page.to_dict() for page in pages), key=lambda row: row["url"])


def titles(ctx):
    ctx.push_data([ctx.title if ctx.is_html else len(ctx.body)])
    ctx.enqueue_links()


def count(path, table):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def versioned(state):
    def page(seen):
        headers = {"ETag": f'"{state["version"]}"', **state.get("headers", {})}
        is_same = seen.headers["If-None-Match"] == headers["ETag"]
        return Reply(links(title=f"v{state['version']}"), 304 if is_same else 200, headers)

    return page


@pytest.mark.parametrize("transport", ["requests", "curl", "impersonate"])
def test_a_second_crawl_makes_no_request_and_gives_the_same_rows(site, cache, transport):
    pytest.importorskip({"curl": "pycurl", "impersonate": "curl_cffi"}.get(transport, "requests"))
    options = {"cache": cache, "transport": transport, "in_process": transport != "requests"}
    first = rows_of(walk(site.url, **options))
    site.requests.clear()
    again = walk(site.url, **options)
    assert rows_of(again) == first
    assert (site.requests, again.stats.cached) == ([], 6)


def test_a_handler_that_raises_costs_each_page_once(serve, cache):
    site = serve({"*": "page"})
    seeds = [site(f"/{n}") for n in range(6)]
    for _ in range(2):
        stats = walk(seeds, cache=cache, handler=lambda ctx: ctx.doc.select("no")[0]).run()
        assert (stats.by_error, stats.retries, len(site.paths)) == ({"handler": 6}, 0, 6)


def test_a_page_that_the_handler_rejects_is_fetched_again_and_not_kept(serve, cache):
    site = serve({"/": ["captcha", "captcha", "real"]})

    def handler(ctx):
        ctx.retry() if ctx.text == "captcha" else ctx.push_data(ctx.text)

    assert walk(site.url, cache=cache, handler=handler, max_retries=0).run().failed == 1
    assert walk(site.url, cache=cache, offline=True).run().by_skip_reason == {"not_cached": 1}
    walk(site.url, cache=cache).run()
    assert walk(site.url, cache=cache, offline=True, handler=handler).run().retries == 0
    for _ in range(2):
        assert [page.items for page in walk(site.url, cache=cache, handler=handler)] == [["real"]]
    assert len(site.paths) == 3


@pytest.mark.parametrize(
    "failure", [503, 429, 403, Raw(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf")]
)
def test_a_failure_is_never_served(serve, cache, tmp_path, failure):
    site, store = serve({"/": failure}), tmp_path / "site.db"
    walk(site.url, cache=cache, store=store, archive=True, max_retries=0, max_wait=0).run()
    site.pages["/"] = links(title="Mended")
    for source in (cache, store):
        assert [page.title for page in walk(site.url, cache=source)] == ["Mended"]


def test_a_body_that_was_cut_or_never_read_does_not_stand_for_the_whole(site, cache):
    walk([site("/a"), site("/file.zip")], cache=cache, max_body=10).run()
    pages = site.by_path(walk([site("/a"), site("/file.zip")], cache=cache, handler=titles))
    assert (pages["/a"].items, pages["/file.zip"].items) == (["A"], [100])


def test_a_cached_task_neither_waits_for_its_host_nor_makes_it_wait():
    gate = RobotsGate(obey=False, exempt_seeds=True, single_depth=False)
    frontier = Frontier(Politeness(build_options({"delay": 10.0}).pace), gate)
    frontier.caches.append(lambda task: "cached" in task.url)
    for id, name in enumerate(("cached", "live", "cached", "live"), 1):
        found = Candidates(UrlRules()).url(f"http://a.test/{name}{id}", "link")
        frontier.add(Task(id, found.fingerprint, found.url, "a.test"), 0)
    for id, now in ((1, 0), (2, 0), (3, 5)):
        task = frontier.take(now)
        assert task.id == id
        frontier.release(task, now)
    assert frontier.take(9.9) is None
    assert frontier.take(10).id == 4


def test_a_replay_keeps_robots_rules_and_not_their_delay(serve, cache):
    site = serve({"/robots.txt": text("User-agent: *\nDisallow: /no"), "*": links("/a", "/no")})
    walk(site.url, cache=cache).run()
    stats = walk(site.url, cache=cache, delay="1h").run()
    assert (stats.pages, stats.by_skip_reason, len(site.requests)) == (2, {"robots": 1}, 3)
    with closing(sqlite3.connect(cache)) as db, db:
        db.execute("UPDATE responses SET fetched_at = strftime('%Y-%m-%dT%H', 'now', '-2 days')")
    walk(site.url, cache=cache, cache_age="3d").run()
    assert [seen.path for seen in site.requests[3:]] == ["/robots.txt"]


def test_old_entries_are_revalidated_and_replaced(serve, cache):
    state = {"version": 1}
    site = serve({"/": versioned(state)})

    def page(**options):
        (only,) = walk(site.url, cache=cache, extractors="meta", **options)
        return only.status, only.title, only.data["meta"]["robots"]["noindex"]

    assert page() == page(cache_age="1h") == (200, "v1", False)
    state["headers"] = {"X-Robots-Tag": "noindex"}
    assert page(cache_age=0) == page() == (200, "v1", True)
    state["version"] = 2
    assert page(cache_age=0) == page() == (200, "v2", True)
    assert [seen.headers["If-None-Match"] for seen in site.hits("/")] == [None, '"1"', '"1"']
    assert (count(cache, "responses"), count(cache, "bodies")) == (2, 2)  # with robots.txt


def test_offline_a_miss_is_skipped_counted_and_named_and_a_resume_fetches_it(site, cache, tmp_path):
    walk(site.url, cache=cache, exclude="/a").run()
    connections, store = site.connections, tmp_path / "site.db"
    done = run("-l", site.url, "--cache", cache, "--offline", "--store", store)
    assert f"{site('/a')} is not in the cache" in done.stderr
    assert "1 not in --cache" in done.stderr and "5 responses from the cache" in done.stderr
    assert site.connections == connections
    stats = walk((), store=store, resume=True, offline=False).run()
    assert (stats.pages, stats.skipped, site.paths[-1]) == (6, 0, "/a")


def test_an_audit_says_what_an_offline_crawl_missed(site, cache, tmp_path):
    walk(site.url, cache=cache, exclude="/a").run()
    walk(site.url, cache=cache, offline=True, store=tmp_path / "s.db").run()
    report = audit(tmp_path / "s.db")
    assert [(gap.code, gap.count) for gap in report.gaps] == [("not_cached", 1)]
    assert report.not_run["deep"] == "the crawl did not reach the whole site"
    walk((), store=tmp_path / "s.db", resume=True, offline=False).run()
    report = audit(tmp_path / "s.db")
    assert not report.gaps and "deep" not in report.not_run


def test_a_diff_says_that_an_offline_crawl_missed_pages(site, cache, tmp_path):
    walk(site.url, store=tmp_path / "old.db").run()
    walk(site.url, cache=cache, exclude="/a").run()
    walk(site.url, cache=cache, offline=True, store=tmp_path / "new.db").run()
    result = diff(tmp_path / "old.db", tmp_path / "new.db")
    assert any("not in --cache" in note for note in result.notes)
    assert result.removed == []
    assert site("/a") in [page.url for page in result.unreached]


def test_an_offline_archive_holds_no_response_that_never_came(site, cache, tmp_path):
    walk(site("/b"), cache=cache, ignore_robots=True).run()
    walk(site("/b"), cache=cache, offline=True, store=tmp_path / "s.db", archive=True).run()
    with open_store(tmp_path / "s.db") as store:
        assert [each.url for each in store.responses.in_order()] == [site("/b")]


def test_another_user_agent_gets_entries_of_its_own(serve, cache):
    site = serve({"/": lambda seen: links(title=seen.headers["User-Agent"])})
    for agent in ("desktop", "phone") * 2:
        assert [page.title for page in walk(site.url, cache=cache, user_agent=agent)] == [agent]
    assert len(site.paths) == 2


def test_an_offline_crawl_that_has_no_seed_has_a_problem(site, cache):
    walk(site("/b"), cache=cache).run()
    assert "not in --cache" in walk(site("/a"), cache=cache, offline=True).run().problem


def test_requests_that_differ_do_not_share_an_entry(serve, cache):
    def echo(seen):
        names = ("Accept-Language", "Authorization")
        return text(f"{seen.body} {[bool(seen.headers[name]) for name in names]}")

    site = serve({"/": echo})
    seeds = [site.url, *(Request.form(site.url, {"page": n}) for n in (1, 2))]

    def answers(seeds, **options):
        pages = walk(seeds, cache=cache, handler=lambda ctx: ctx.push_data(ctx.text), **options)
        return [page.items[0] for page in pages]

    for _ in range(2):
        got = answers(seeds) + answers(site.url, auth="me:s3cret")
        got += answers(Request(site.url, headers={"Accept-Language": "de"}))
        assert (len(set(got)), len(site.paths)) == (5, 5)
    assert b"s3cret" not in cache.read_bytes()


def test_a_cookie_check_that_comes_back_to_its_url_is_no_loop(serve, cache):
    def home(seen):
        return links(title="In") if seen.headers["Cookie"] else redirect("/", Set_Cookie="a=1")

    site = serve({"/": home})
    for _ in range(2):
        assert [page.title for page in walk(site.url, cache=cache)] == ["In"]
    assert len(site.paths) == 2


def members_only(serve):
    form = "<form method=post><input name=user><input type=password name=password></form>"

    def login(seen):
        if seen.method == "GET":
            return Reply(form, headers={"Set-Cookie": "csrf=1"})
        is_good = "csrf=1" in (seen.headers["Cookie"] or "") and b"hunter2" in seen.body
        return redirect("/a", 303, Set_Cookie="id=s3cret") if is_good else 403

    def page(seen):
        is_in = "s3cret" in (seen.headers["Cookie"] or "")
        return links("/b", title=seen.path) if is_in else redirect("/login")

    return serve({"/login": login, "*": page})


def test_a_login_is_made_afresh_and_is_not_needed_offline(serve, cache):
    site = members_only(serve)
    login = {"login": site("/login"), "login_field": {"user": "me", "password": "hunter2"}}
    walk(site("/a"), cache=cache).run()  # what a visitor sees must not answer for a member
    walk(site("/a"), cache=cache, max_pages=1, **login).run()
    for offline in (False, True):
        pages = walk(site("/a"), cache=cache, offline=offline, **login)
        assert [page.title for page in pages] == ["/a", "/b"]
    assert Counter(seen.method for seen in site.hits("/login"))["POST"] == 2
    assert not any(secret in cache.read_bytes() for secret in (b"hunter2", b"s3cret"))


def test_a_handlers_own_login_still_gets_its_cookies(serve, cache):
    site = members_only(serve)

    def handler(ctx):
        if ctx.url.endswith("/login"):
            ctx.enqueue(Request.form(ctx.url, {"user": "me", "password": "hunter2"}))
        ctx.enqueue_links()

    walk(site("/login"), cache=cache, handler=handler, exclude="/b").run()
    for offline in (False, True):
        pages = walk(site("/login"), cache=cache, handler=handler, offline=offline)
        assert [page.title for page in pages if page.title] == ["/a", "/b"]
    assert not any(secret in cache.read_bytes() for secret in (b"hunter2", b"s3cret"))


def test_an_archive_has_every_response_once_and_answers_a_new_handler(site, new_store):
    store = new_store()
    walk(site.url, store=store, archive=True, max_pages=2).run()
    walk((), store=store, resume=True, max_pages=None).run()
    with open_store(store) as kept:
        captures = {c.url: kept.responses.load(c) for c in kept.responses.in_order()}
        assert len(list(kept.responses.in_order())) == len(captures)
    assert captures.keys() == {site(seen.path) for seen in site.requests}
    assert {seen.method for seen in site.requests} == {"GET"}
    assert captures[site("/2.png")].body() == PNG.body
    assert captures[site("/2.png")].digest == captures[site("/1.png")].digest
    assert (captures[site("/old")].status, captures[site("/gone")].body()) == (302, b"status 404")
    live = {page.url: page.items for page in walk(site.url, handler=titles)}
    site.close()
    replayed = walk(site.url, handler=titles, cache=store, offline=True)
    assert {page.url: page.items for page in replayed} == live


def test_an_archive_that_is_a_cache_is_only_read(site, tmp_path):
    store, copy = tmp_path / "site.db", tmp_path / "copy.db"
    walk(site.url, store=store, archive=True, exclude="/b").run()
    before = store.read_bytes()
    site.requests.clear()
    walk(site.url, cache=store, store=copy, archive=True).run()
    assert (site.paths, store.read_bytes()) == (["/b"], before)
    assert count(copy, "responses") == count(store, "responses") + 1
    assert count(copy, "bodies") == 8  # the two images, and the two 404s, are equal


def test_retrying_a_failure_replaces_its_response(serve, tmp_path):
    site, store = serve({"/": [500, "fine"]}), tmp_path / "site.db"
    walk(site.url, store=store, archive=True, max_retries=0).run()
    walk((), store=store, resume=True, retry_failed=True).run()
    with open_store(store) as kept:
        assert [c.status for c in kept.responses.in_order() if c.url == site.url] == [200]


def test_assets_on_other_sites_are_named_and_archived_when_asked(serve, tmp_path, caplog):
    cdn = serve({"/s.css": Reply("@font-face{src:url(f)}", type="text/css"), "/f": PNG})
    site = serve({"/": f"<link rel=stylesheet href={cdn('/s.css')}>"})
    options = {"store": tmp_path / "s.db", "archive": True, "scope": "origin", "overwrite": True}
    walk(site.url, **options).run()
    assert "not archived: 1 asset out of scope" in caplog.text and "--check-external" in caplog.text
    assert not cdn.requests
    walk(site.url, check_external=True, **options).run()
    assert cdn.paths == ["/s.css", "/f"]


def test_since_runs_a_handler_on_the_body_in_the_earlier_archive(serve, new_store, tmp_path):
    site, old, new = serve({"/": versioned({"version": 1})}), new_store(), tmp_path / "new.db"
    walk(site.url, store=old, archive=True).run()
    (page,) = walk(site.url, since=old, handler=titles, store=new, archive=True)
    assert (page.status, page.items) == (200, ["v1"])
    assert site.hits("/")[1].headers["If-None-Match"] == '"1"'
    assert [page.title for page in walk(site.url, cache=new, offline=True)] == ["v1"]


def test_since_a_plain_store_refuses_a_handler_and_leaves_no_hole_in_an_archive(serve, tmp_path):
    site, old, new = serve({"/": versioned({"version": 1})}), tmp_path / "a.db", tmp_path / "b.db"
    walk(site.url, store=old).run()
    with pytest.raises(UsageError, match="had no --archive"):
        walk(site.url, since=old, handler=titles).run()
    walk(site.url, since=old, store=new, archive=True).run()
    assert [page.title for page in walk(site.url, cache=new, offline=True)] == ["v1"]


@pytest.mark.parametrize("archive", [False, True])
def test_since_takes_the_headers_of_a_304_and_what_follows_from_them(serve, tmp_path, archive):
    state = {"version": 1}
    site, stores = serve({"/": versioned(state)}), [tmp_path / f"{n}.db" for n in range(3)]
    walk(site.url, store=stores[0], archive=archive).run()
    for old, new, more in ((0, 1, {}), (1, 2, {"Cache-Control": "max-age=5"})):
        state["headers"] = {"X-Robots-Tag": "noindex", **more}
        (page,) = walk(site.url, since=stores[old], store=stores[new], archive=archive)
        assert (page.status, page.title) == (200, "v1")
        assert page.data["meta"]["robots"]["noindex"]
    assert site.hits("/")[-1].headers["If-None-Match"]
    with open_store(stores[2]) as store:
        assert ("Cache-Control", "max-age=5") in store.record(site.url, ["headers"]).header_pairs()


@pytest.mark.parametrize("archive", [False, True])
def test_since_leaves_no_hole_in_a_cache(serve, cache, tmp_path, archive):
    site, old = serve({"/": versioned({"version": 1})}), tmp_path / "old.db"
    walk(site.url, store=old, archive=archive).run()
    walk(site.url, since=old, cache=cache).run()
    assert bool(site.hits("/")[1].headers["If-None-Match"]) == archive
    assert [page.title for page in walk(site.url, cache=cache, offline=True)] == ["v1"]


def test_a_check_leaves_the_responses_of_a_cache_and_a_cache_is_no_store(serve, cache, tmp_path):
    site, new = serve({"/": links()}), tmp_path / "new.db"
    walk(site.url, cache=cache).run()
    check(site.url, cache=cache, workers=1)
    with pytest.raises(UsageError, match="must be two files"):
        check(site.url, cache=new, store=new)
    with pytest.raises(UsageError, match="is a cache, not a crawl"):
        walk(site.url, store=cache, resume=True).run()
    assert walk(site.url, cache=cache, offline=True).run().cached == 1


@pytest.mark.slow
def test_routes_and_captures_are_replayed_and_an_unchanged_shell_is_rendered_again(
    chromium, serve, cache
):
    script = "show(location.hash + await (await fetch('/api')).text() + '<a href=#/a></a>')"
    shell = browsers.app(script)

    def home(seen):
        return Reply(shell, 304 if seen.headers["If-None-Match"] else 200, {"ETag": '"1"'})

    def handler(ctx):
        ctx.push_data([ctx.doc.select_one("#root").text, *(each.json() for each in ctx.responses)])
        ctx.enqueue_links()

    site = serve({"/": home})
    options = {"hash_routes": True, "capture": "/api", "handler": handler, "timeout": 120}
    for n, more in ((1, {}), (2, {"cache_age": 0}), (2, {"offline": True})):
        site.pages["/api"] = Reply(str(n), type="application/json")
        pages = crawl(site.url, scope="host", cache=cache, workers=1, **options, **more)
        assert [page.items for page in pages] == [[f"{n}", n], [f"#/a{n}", n]]


def test_a_warc_as_others_write_it_is_read(tmp_path):
    warcio = pytest.importorskip("warcio")
    path, packed = tmp_path / "theirs.warc.gz", gzip.compress(links("/same", title="Hi").encode())
    chunked = b"%x\r\n%s\r\n0\r\n\r\n" % (len(packed), packed)
    fields = [("Content-Encoding", "gzip"), ("Transfer-Encoding", "chunked")]
    http = warcio.StatusAndHeaders("200 OK", fields, protocol="HTTP/1.1")
    with path.open("wb") as file:
        writer = warcio.WARCWriter(file)
        first = writer.create_warc_record(
            "http://a.test/", "response", io.BytesIO(chunked), len(chunked), http_headers=http
        )
        writer.write_record(first)
        digest, date = (first.rec_headers[f"WARC-{name}"] for name in ("Payload-Digest", "Date"))
        again = "http://a.test/same", digest, "http://a.test/", date, http
        writer.write_record(writer.create_revisit_record(*again))
    pages = walk("a.test", cache=path, offline=True)
    assert [(page.url[13:], page.title) for page in pages] == [("/", "Hi"), ("/same", "Hi")]


@pytest.mark.parametrize("name", ["cut.warc", "cut.warc.gz"])
def test_a_warc_that_is_cut_off_gives_no_part_of_a_page_as_the_whole(serve, tmp_path, name):
    pytest.importorskip("warcio")
    site = serve({"/": links("/long"), "/long": " ".join(map(str, range(30_000)))})
    walk(site.url, store=tmp_path / "s.db", archive=True).run()
    export(tmp_path / "s.db", path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:-20_000])
    stats = walk(site.url, cache=path, offline=True).run()
    assert (stats.pages, stats.by_skip_reason) == (1, {"not_cached": 1})


def test_what_cannot_be_a_cache_is_refused_and_left_alone(site, tmp_path):
    pytest.importorskip("warcio")
    plain, notes, zipped = tmp_path / "plain.db", tmp_path / "notes.txt", tmp_path / "x.gz"
    walk(site("/b"), store=plain).run()
    notes.write_text("mine")
    zipped.write_bytes(gzip.compress(b"no\nrecords here\n"))
    site.requests.clear()
    for options, why in (
        ({"cache": plain}, "make it with --archive"),
        ({"cache": notes}, "not a sitewalk store"),
        ({"cache": zipped}, "as a WARC"),
        ({"cache": tmp_path}, "is a folder"),
        ({"cache": tmp_path / "none.db", "offline": True}, "there is no cache"),
        ({"cache": plain, "store": plain, "overwrite": True}, "must be two"),
        ({"offline": True}, "--offline needs --cache"),
        ({"cache_age": "1h"}, "--cache-age needs --cache"),
        ({"archive": True}, "--archive needs --store"),
    ):
        with pytest.raises(UsageError, match=why):
            walk(site.url, **options).run()
    assert (notes.read_text(), count(plain, "pages"), site.requests) == ("mine", 1, [])


def test_a_folder_is_never_answered_from_a_cache(tmp_path):
    (tmp_path / "index.html").write_text("<title>Home</title>")
    with pytest.raises(UsageError, match="--cache cannot be used with a folder"):
        crawl(str(tmp_path), cache=tmp_path / "cache.db")


def test_a_page_that_varies_by_cookie_answers_only_the_cookies_that_the_site_set(serve, cache):
    def price(seen):
        return Reply(links(title=seen.headers["Cookie"]), headers={"Vary": "Cookie"})

    site = serve({"/price": price})
    for name in ("USD", "EUR"):
        site.pages[f"/{name}"] = Reply(links("/price"), headers={"Set-Cookie": f"in={name}"})
    site.pages["/euro"] = site.pages["/EUR"]
    titles = []
    for seed in ("/USD", "/EUR", "/euro", "/EUR"):
        pages = crawl(site(seed), scope="host", cache=cache, in_process=True)
        titles.append(site.by_path(pages)["/price"].title)
    assert titles == ["in=USD", "in=EUR", "in=EUR", "in=EUR"]
    assert site.paths.count("/price") == 2
