"""A stored response answers only the account, and the kind of request, that it was for."""

import io
import sqlite3
from contextlib import closing

import pytest

from sitewalk import Request, audit, crawl
from tests.support.sites import Reply, links, redirect

DATE = "Mon, 01 Jan 2024 00:00:00 GMT"


def titles(seeds, **options):
    pages = crawl(seeds, **{"in_process": True, "base_delay": 0, **options})
    return [page.title for page in pages if page.title]


def echo(name, **headers):
    """A page that shows a request header, and never changes."""

    def page(seen):
        status = 304 if seen.headers["If-Modified-Since"] else 200
        return Reply(links(title=seen.headers[name]), status, {"Last-Modified": DATE, **headers})

    return page


def jar(folder, value):
    (folder / "jar.txt").write_text(f"127.0.0.1\tFALSE\t/\tFALSE\t0\tid\t{value}\n")
    return folder / "jar.txt"


WAYS = {
    "header": ("Authorization", lambda url, who, _: (url, {"header": {"Authorization": who}})),
    "cookie": ("Cookie", lambda url, who, _: (url, {"header": {"Cookie": f"id={who}"}})),
    "custom": ("X-Shop", lambda url, who, _: (url, {"header": {"X-Shop": who}})),
    "auth": ("Authorization", lambda url, who, _: (url, {"auth": f"me:{who}"})),
    "seed": ("Authorization", lambda url, who, _: (url.replace("//", f"//me:{who}@"), {})),
    "jar": ("Cookie", lambda url, who, folder: (url, {"cookies": jar(folder, who)})),
    "request": ("X-Token", lambda url, who, _: (Request(url, headers={"X-Token": who}), {})),
}


@pytest.mark.parametrize("way", WAYS)
def test_each_account_gets_its_own_page(serve, tmp_path, way):
    header, asking = WAYS[way]
    site = serve({"/": echo(header)})

    def ask(who, **more):
        seed, options = asking(site.url, who, tmp_path)
        return titles(seed, **options, **more)

    cache = tmp_path / "cache.db"
    ann = ask("ann", cache=cache, store=tmp_path / "ann.db")
    assert ask("bob", cache=cache, offline=True) == []
    bob = ask("bob", cache=cache)
    assert ann and bob and ann != bob
    assert (ask("ann", cache=cache), ask("bob", cache=cache, offline=True)) == (ann, bob)
    assert len(site.hits("/")) == 2
    assert ask("bob", since=tmp_path / "ann.db") == bob


def test_a_cache_alone_cannot_confirm_a_password(serve, tmp_path, monkeypatch):
    site, variants = serve({"/": links()}), set()
    for name in ("here", "there"):
        monkeypatch.setenv("SITEWALK_STATE_DIR", str(tmp_path / name))
        titles(site.url, cache=tmp_path / f"{name}.db", auth="me:1234")
        with closing(sqlite3.connect(tmp_path / f"{name}.db")) as db:
            variants |= set(db.execute("SELECT variant FROM responses"))
    assert len(variants) == 2


def test_the_accounts_that_a_handler_logs_in_to_are_kept_apart(serve, tmp_path):
    def login(seen):
        return redirect("/me", 303, Set_Cookie=seen.body.decode().partition("&")[0])

    site = serve({"/login": login, "/me": echo("Cookie")})
    for who in ("ann", "bob", "ann"):
        seed = Request.form(site("/login"), {"user": who, "password": "x"})
        assert titles(seed, cache=tmp_path / "cache.db") == [f"user={who}"]
    assert len(site.hits("/me")) == 2


def test_since_asks_in_full_for_a_page_that_varies_by_what_has_changed(serve, tmp_path):
    site = serve({"/": echo("User-Agent", Vary="Accept-Encoding, User-Agent")})
    titles(site.url, store=tmp_path / "old.db", user_agent="desktop", auth="me:x")
    for agent in ("desktop", "phone"):
        assert titles(site.url, since=tmp_path / "old.db", user_agent=agent, auth="me:x") == [agent]
    assert [seen.headers["If-Modified-Since"] for seen in site.hits("/")] == [None, DATE, None]


def test_a_page_that_varies_by_anything_is_served_only_offline(serve, tmp_path):
    site = serve({"/": echo("Host", Vary="*")})
    for offline in (False, False, True):
        assert titles(site.url, cache=tmp_path / "cache.db", offline=offline)
    assert len(site.hits("/")) == 2


def test_an_entry_is_revalidated_after_a_day(serve, tmp_path):
    site, cache = serve({"/": [404, links(title="Back")]}), tmp_path / "cache.db"
    titles(site.url, cache=cache)
    with closing(sqlite3.connect(cache)) as db, db:
        db.execute("UPDATE responses SET fetched_at = strftime('%Y-%m-%dT%H', 'now', '-25 hours')")
    assert titles(site.url, cache=cache, offline=True) == []
    assert titles(site.url, cache=cache, cache_age="2d") == []
    assert titles(site.url, cache=cache) == ["Back"]


def test_offline_replays_all_that_a_warc_recorded(tmp_path):
    warcio = pytest.importorskip("warcio")
    broken = {f"/broken{n}": 500 for n in range(12)}
    statuses = {"/": 200, "/a?utm_source=x": 200, "/no": 403, "/busy": 429, **broken}
    with (tmp_path / "site.warc").open("wb") as file:
        writer = warcio.WARCWriter(file, gzip=False)
        for path, status in statuses.items():
            body = links(*statuses).encode()
            fields = [("Content-Type", "text/html"), ("Retry-After", "3600")]
            http = warcio.StatusAndHeaders(f"{status} X", fields, protocol="HTTP/1.1")
            record = "http://a.test" + path, "response", io.BytesIO(body), len(body)
            writer.write_record(writer.create_warc_record(*record, http_headers=http))
    options = {"cache": tmp_path / "site.warc", "offline": True, "store": tmp_path / "s.db"}
    pages = crawl("http://a.test/", in_process=True, **options)
    statuses["/a"] = statuses.pop("/a?utm_source=x")
    assert {page.url[13:]: page.status for page in pages} == statuses
    assert pages.stats.retries == 0
    assert {"status_5xx", "status_4xx"} <= {f.check for f in audit(tmp_path / "s.db").findings}
