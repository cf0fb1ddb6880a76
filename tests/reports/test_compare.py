"""`diff` and `--since`: two crawls of a site that changed in between."""

import csv
import io
import json
from collections import Counter
from hashlib import sha256
from types import SimpleNamespace
from zlib import crc32

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitewalk import Request, UsageError, check, crawl, diff, open_store
from sitewalk.reports.diff.lines import as_edits, as_lines, edits_between
from sitewalk.store.query import Query
from tests.support.commands import run
from tests.support.sites import Reply, Site, links, redirect

pytestmark = pytest.mark.xdist_group("compare")
DATE = "Wed, 01 Jan 2025 00:00:00 GMT"


def tagged(body, type="text/html"):
    """A page with an ETag, which answers 304 to it."""
    headers = {"ETag": f'"{crc32(body.encode())}"'}
    return lambda seen: (
        Reply(status=304, headers=headers, type=None)
        if seen.headers["If-None-Match"] == headers["ETag"]
        else Reply(body, headers=headers, type=type)
    )


def dated(seen):
    if seen.headers["If-Modified-Since"] == DATE:
        return Reply(status=304, type=None)
    return Reply("<p>dated", headers={"Last-Modified": DATE})


def keep(site, store, **options):
    crawl(getattr(site, "url", site), store=store, workers=1, max_retries=0, **options).run()
    return store


def menu(*hrefs):
    """Links without text, so that the page's text does not change with them."""
    return "".join(f'<a href="{href}"></a>' for href in hrefs)


@pytest.fixture(scope="module")
def crawls(tmp_path_factory):
    """An old crawl; then, of the changed site, one in full and one with --since."""
    folder = tmp_path_factory.mktemp("compare")
    both = ("/hub", "/comment", "/title", "/status", "/move", "/file.pdf", "/dated")
    site = Site(
        {
            "/": tagged(menu(*both, "/removed")),
            "/hub": tagged('<title>Hub</title><h1 id="h">Hub</h1><img src="/i">' + links("/text")),
            "/text": tagged("<p>one<p>two<p>three"),
            "/comment": "<p>same  words<!-- 1 -->",
            "/title": "<title>Old</title>",
            "/status": "<p>here",
            "/move": redirect("/hub"),
            "/file.pdf": Reply(b"x", type="application/pdf"),
            "/dated": dated,
            "/removed": "<title>Gone</title>",
            "/added": "<title>New</title>",
        }
    )
    old = keep(site, folder / "old.db", bodies="html")
    site.pages.update(
        {
            "/": tagged(menu(*both, "/added")),
            "/text": tagged("<p>one<p>=2<p>three<p>four"),
            "/comment": '<p class="x">same\nwords<!-- 2 -->',
            "/title": "<title>=New\x1b[2J</title>",
            "/status": 404,
            "/move": redirect("/dated"),
            "/file.pdf": Reply(b"xy", type="application/pdf"),
        }
    )
    new = keep(site, folder / "new.db", bodies="html")
    site.requests.clear()
    since = keep(site, folder / "since.db", bodies="html", since=old)
    site.close()
    return SimpleNamespace(site=site, old=old, new=new, since=since)


def test_pages_are_added_removed_and_changed(crawls):
    site, result = crawls.site, diff(crawls.old, crawls.new)
    hashes = tuple(sha256(body).hexdigest()[:32] for body in (b"x", b"xy"))
    assert [(page.url, page.title) for page in result.added] == [(site("/added"), "New")]
    assert [(page.url, page.title) for page in result.removed] == [(site("/removed"), "Gone")]
    assert {path: (c.fields, c.lines) for path, c in site.by_path(result.changed).items()} == {
        "/text": ({}, ["-two", "+=2", "+four"]),
        "/title": ({"title": ("Old", "=New\x1b[2J")}, []),
        "/status": ({"status": (200, 404)}, []),
        "/move": ({"redirect_to": (site("/hub"), site("/dated"))}, []),
        "/file.pdf": ({"size": (1, 2), "hash": hashes}, []),
    }
    assert result.unchanged == 4
    unread = "the links in 1 document (damaged) were not read"
    assert [note.rpartition(": ")[2] for note in result.notes] == [unread, unread]


def test_lines_past_the_limit_are_counted(crawls):
    change = crawls.site.by_path(diff(crawls.old, crawls.new, max_lines=1).changed)["/text"]
    assert (change.lines, change.line_count) == (["-two"], 3)
    with pytest.raises(UsageError, match="--max-lines"):
        diff(crawls.old, crawls.new, max_lines=-1)


def test_the_command_prints_for_people_and_fails_only_on_request(crawls):
    shown = run("diff", crawls.old, crawls.new).stdout
    assert f"changed {crawls.site('/text')}\n  ~ [-two-] {{+=2+}}\n  + four\n" in shown
    assert shown.endswith("1 added, 1 removed, 5 changed, 4 unchanged.\n")
    assert "\x1b" not in shown
    printed = run("diff", crawls.old, crawls.new, "--exit-code", "-f", "json", code=1).stdout
    assert json.loads(printed) == diff(crawls.old, crawls.new).to_dict()


def test_changed_text_stays_text_in_a_spreadsheet(crawls):
    rows = list(csv.reader(io.StringIO(run("diff", crawls.old, crawls.new, "-f", "csv").stdout)))
    assert ["changed", crawls.site("/text"), "text", "two", "'=2\nfour"] in rows


@pytest.mark.slow
def test_two_origins_are_compared_by_path(serve, tmp_path):
    pages = {"/": links("/a", "/old"), "/a": "same", "/old": redirect("/a")}
    staging, live = serve(dict(pages)), serve({**pages, "/a": "other"})
    result = diff(keep(live, tmp_path / "live.db"), keep(staging, tmp_path / "staging.db"))
    assert (result.added, result.removed, result.unchanged) == ([], [], 2)
    assert [change.url for change in result.changed] == [staging("/a")]
    assert "path by path" in result.notes[0]


@pytest.mark.slow
def test_what_a_short_crawl_has_queued_is_not_called_removed(serve, tmp_path):
    site = serve({"/": links("/a"), "/a": "a"})
    short = keep(site, tmp_path / "short.db", max_pages=1, extractors=[])
    result = diff(keep(site, tmp_path / "whole.db"), short)
    assert (result.differs, result.uncompared) == (False, 1)
    run("diff", tmp_path / "whole.db", short, "--exit-code", code=3)
    for note in ("stopped at --max-pages", "left out 1 page", "text is not compared"):
        assert note in " ".join(result.notes)


@pytest.mark.slow
def test_posts_to_one_url_are_compared_each_with_its_own(serve, tmp_path):
    site = serve({"/": lambda seen: f"<p>{seen.body.decode()}"})
    posts = [Request.form(site.url, {"n": n}) for n in range(3)]
    result = diff(keep(posts, tmp_path / "a.db"), keep(posts[::-1], tmp_path / "b.db"))
    assert (result.differs, result.unchanged) == (False, 3)


TEXTS = st.lists(st.sampled_from(["a", "b", "c d", "c e", "$1", "$2", "c 3 euros"]), max_size=12)


def changed_lines(old, new):
    edits = edits_between(old, new)
    lines, replaced = as_lines(edits)
    assert as_edits(lines, replaced) == edits
    return lines


@given(TEXTS, TEXTS)
def test_the_changed_lines_turn_the_old_text_into_the_new(old, new):
    lines = changed_lines("\n".join(old), "\n\n".join(new))
    removed, added = (Counter(line[1:] for line in lines if line[0] == sign) for sign in "-+")
    assert Counter(old) - removed + added == Counter(new)
    assert bool(lines) == (old != new)


def test_huge_repetitive_texts_are_still_compared():
    middle = [str(n % 150) for n in range(200_000)]
    old, new = "\n".join(["a", *middle, "b"]), "\n".join(["c", *middle, "d"])
    assert changed_lines(old, new) == ["-a", "-b", "+c", "+d"]


def test_since_sends_each_pages_validators(crawls):
    hits = crawls.site.hits
    assert hits("/hub")[0].headers["If-None-Match"]
    assert hits("/dated")[0].headers["If-Modified-Since"] == DATE
    assert hits("/added")[0].headers["If-None-Match"] is None


def test_a_crawl_with_since_is_as_complete_as_one_without(crawls):
    def contents(path):
        with open_store(path) as store:
            parts = ("links", "assets", "anchors", "data", "text", "html")
            return {
                record.url: (
                    *(record.status, record.title, record.size, record.content_type),
                    *(getattr(record, part) for part in parts),
                    store.count(Query(links_to=store.fingerprint(record.url))),
                )
                for record in store.records(parts=parts)
            }

    assert contents(crawls.since) == contents(crawls.new)
    assert crawls.site("/text") in contents(crawls.since), "only an unchanged page links to it"
    assert not diff(crawls.new, crawls.since).differs


@pytest.mark.slow
def test_since_fetches_in_full_what_the_old_store_cannot_supply(serve, tmp_path, caplog):
    site = serve({"/": tagged("<h1>Head</h1><p>Body")})
    old = keep(site, tmp_path / "old.db", select={"x": "h1"})
    (page,) = crawl(site.url, since=old, select={"x": "p"}, workers=1)
    assert page.data["x"] == "Body"
    (page,) = crawl(site.url, since=old, bodies="markdown", workers=1)
    assert "# Head" in page.markdown
    assert "has no markdown, so every page is fetched in full" in caplog.text
    (page,) = crawl(site.url, since=old, select={"x": "h1"}, workers=1)
    assert page.data["x"] == "Head"
    asked = [bool(seen.headers["If-None-Match"]) for seen in site.hits("/")]
    assert asked == [False, False, False, True]


@pytest.mark.slow
def test_since_keeps_the_pages_of_an_unchanged_sitemap_seed(serve, tmp_path):
    site = serve({"/a": "a"})
    site.pages["/map.xml"] = tagged(
        f"<urlset><url><loc>{site('/a')}</loc></url></urlset>", "application/xml"
    )
    old = keep(site("/map.xml"), tmp_path / "old.db")
    assert [page.url for page in crawl(site("/map.xml"), since=old, workers=1)] == [site("/a")]


@pytest.mark.slow
def test_a_validator_that_a_304_renews_is_sent_next_time(serve, tmp_path):
    answers = [Reply("a", headers={"ETag": "1"}), Reply(status=304, headers={"etag": "2"})]
    site = serve({"/": answers})
    second = keep(site, tmp_path / "2.db", since=keep(site, tmp_path / "1.db"))
    keep(site, tmp_path / "3.db", since=second)
    assert [seen.headers["If-None-Match"] for seen in site.hits("/")] == [None, "1", "2"]


@pytest.mark.slow
def test_a_check_with_since_finds_what_broke_behind_an_unchanged_page(serve, tmp_path):
    site = serve({"/": tagged('<img src="/i">' + links("/a#x")), "/i": "i", "/a": "<p id=x>"})
    assert check(site.url, store=tmp_path / "old.db", workers=1).passed
    site.pages.update({"/i": 404, "/a": "<p id=y>"})
    report = check(site.url, since=tmp_path / "old.db", workers=1)
    assert [target.url for target in report.broken] == [site("/a#x"), site("/i")]
    assert site.hits("/")[1].headers["If-None-Match"]
