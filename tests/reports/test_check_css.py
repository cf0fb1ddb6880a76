"""The link check finds URLs that are invalid, and URLs inside CSS."""

import pytest

from sitewalk import check, crawl, explain
from sitewalk.reports.links import LinkSource
from tests.support.commands import run
from tests.support.sites import Reply, links, redirect

QUICK = {"workers": 1, "max_retries": 0}
IMAGE = Reply(b"x", type="image/png")


def css(body):
    return Reply(body, type="text/css")


def stylesheet(href):
    return f'<link rel="stylesheet" href="{href}">'


def places(report):
    return {each.url: [(s.page, s.line) for s in each.sources] for each in report.broken}


INVALID = """<a href="http://exa mple.test/">A  space</a>
<a href=" https:// "><img alt="Nothing" src="/ok.png"></a> <iframe src="//[bad"></iframe>
<img src="http://user:secret@host:port/#x" alt="Port"> <a href="/a">A</a>
<a href="mailto:no body">1</a> <a href="tel:">2</a> <a href="javascript:[">3</a>
<a href="ftp://[bad">4</a> <a href="">5</a> <img src="data:,"> <link rel=preconnect href="https://">
"""


def test_an_invalid_url_is_broken_wherever_it_is(serve, tmp_path):
    site = serve({"/": INVALID, "/a": links("https://"), "/ok.png": IMAGE})
    store = tmp_path / "site.db"
    report = check(site.url, store=store, **QUICK)
    assert {each.url: each.sources for each in report.broken} == {
        "http://exa mple.test/": [LinkSource(site.url, 1, "A space", "a")],
        "https://": [
            *(LinkSource(site.url, 2, "Nothing", "a"), LinkSource(site("/a"), 1, "https://", "a"))
        ],
        "mailto:no body": [LinkSource(site.url, 4, "1", "a")],
        "//[bad": [LinkSource(site.url, 2, "", "iframe")],
        "http://***@host:port/#x": [LinkSource(site.url, 3, "Port", "img")],
    }
    assert {(each.reason, each.status) for each in report.broken} == {("not a valid URL", None)}
    assert (report.ok, report.incomplete) == (3, [])
    assert check(store, external=False) == report
    fewer = check(store, assets=False, ignore=["mple.test", "glob:/x*"])
    assert (list(places(fewer)), fewer.ignored) == (["//[bad", "https://", "mailto:no body"], 1)
    assert [step.via for step in explain(store, "/ok.png").path] == ["seed", "asset"]
    assert "broken //[bad: not a valid URL\n" in run("check", store, code=1).stdout


def test_an_invalid_url_is_not_among_a_pages_links(serve, tmp_path):
    site = serve({"/": INVALID})
    (page,) = crawl(site.url, store=tmp_path / "site.db", max_pages=1, **QUICK)
    assert [link.url for link in page.links] == [site("/a"), site.url]


@pytest.fixture
def styled(serve):
    outside = serve({"/theirs.css": css("a{b:url(/their.png)}")}, host="127.0.0.2")
    home = f"""<base href="/base/">{stylesheet("/old.css")}{stylesheet(outside("/theirs.css"))}
<style>
a{{b:url(in-style.png)}}</style><style type="text/less">a{{b:url(@x)}}</style>
<p style="background:url(&quot;in-attribute.png&quot;), url(/ok.png)">
<link rel="preload" as="style" href="/late.css">{stylesheet("/cdn.css")}{stylesheet("/soft.css")}
{links("/a")}"""
    main = f"""@import "parts/a.css"; @import url(gone.css);
/* url(comment.png) */ a{{b:url(#id) url(data:image/png;base64,AAAA) url(../ok.png?#iefix)}}
a{{b:url(gone.png) url({outside("/gone.png")}) url(http://[bad)}}"""
    pages = {
        "/": home,
        "/a": stylesheet("/css/main.css"),
        "/old.css": redirect("/css/main.css"),
        "/css/main.css": css(main),
        "/css/parts/a.css": css("@import '../main.css'; @import 'a.css';\na{b:url(../gone.png)}"),
        "/late.css": css("a{b:url(late.png)}"),
        "/cdn.css": redirect(outside("/theirs.css?2")),
        "/soft.css": "No such file: url(/soft.png)",
        "/ok.png": IMAGE,
    }
    site = serve(pages)
    main_url = site("/css/main.css")
    expected = {
        site("/base/in-style.png"): [(site.url, 3)],
        site("/base/in-attribute.png"): [(site.url, 4)],
        site("/css/gone.css"): [(main_url, 1)],
        site("/css/gone.png"): [(main_url, 3), (site("/css/parts/a.css"), 2)],
        site("/late.png"): [(site("/late.css"), 1)],
        outside("/gone.png"): [(main_url, 3)],
        "http://[bad": [(main_url, 3)],
    }
    return site, outside, expected


def test_a_check_reads_the_sites_css_once_and_no_other(styled, new_store):
    site, outside, expected = styled
    store = new_store()
    report = check(site.url, store=store, allow_private=True, **QUICK)
    assert (places(report), report.incomplete, report.pages) == (expected, [], 2)
    assert [seen.method for seen in site.hits("/css/main.css")] == ["GET"]
    assert {seen.method for seen in outside.requests if "their" in seen.path} == {"HEAD"}
    assert check(store, offline=True) == report
    assert check(store, assets=False).passed
    path = explain(store, "/late.png").path
    assert [(step.via, step.line) for step in path] == [("seed", None), ("asset", 5), ("asset", 1)]


def test_a_check_of_a_store_reads_the_css_that_its_crawl_did_not(styled, new_store):
    site, outside, expected = styled
    store = new_store()
    crawl(site.url, store=store, **QUICK).run()
    assert not site.hits("/old.css")
    report = check(store, external=False)
    assert outside.requests == []
    assert places(report).keys() == expected.keys() - {outside("/gone.png")}
    report = check(store, allow_private=True)
    assert (places(report), report.incomplete) == (expected, [])


def test_a_stylesheet_that_was_first_met_as_another_file_is_still_read(serve, tmp_path):
    home = '<link rel="preload" href="/a.css">' + links("/a.css", "/next")
    site = serve({"/": home, "/next": stylesheet("/a.css"), "/a.css": css("a{b:url(x.png)}")})
    done = run("check", site.url, "--store", tmp_path / "site.db", code=1)
    assert f'  on {site("/a.css")} line 1 in CSS "x.png"\n' in done.stdout
    assert check(tmp_path / "site.db", offline=True).incomplete == [
        f"could not read all of {site('/a.css')} (a stylesheet that was only checked)"
    ]


def test_an_unchanged_page_still_has_its_stylesheets_read(serve, tmp_path):
    home = Reply(stylesheet("/a.css") + links("https://"), headers={"ETag": '"1"'})
    site = serve({"/": [home, 304], "/a.css": [css(""), css("a{b:url(x.png)}")]})
    check(site.url, store=tmp_path / "old.db", **QUICK)
    check(site.url, store=tmp_path / "new.db", since=tmp_path / "old.db", **QUICK)
    assert list(places(check(tmp_path / "new.db", offline=True))) == [site("/x.png"), "https://"]


def test_endless_imports_end_and_do_not_pass(serve):
    site = serve({"/": stylesheet("/a.css"), "/sitemap.xml": 404, "*": css("@import 'a/a.css';")})
    report = check(site.url, **QUICK)
    last = site("/a" * 9 + ".css")
    assert report.broken == []
    assert report.incomplete == [
        f"could not read all of {last} (imported through 8 other stylesheets)"
    ]
    assert sum(seen.path.endswith(".css") for seen in site.requests) == 9


@pytest.mark.parametrize("limit", [{"max_body": 100}, {"max_links": 5}])
def test_a_stylesheet_that_was_cut_off_does_not_pass_and_invents_no_url(serve, limit):
    site = serve({"/": stylesheet("/a.css"), "/a.css": css("b:url(ok.png);" * 9), "/ok.png": IMAGE})
    report = check(site.url, **limit, **QUICK)
    assert report.broken == []
    assert report.incomplete == [f"could not read all of {site('/a.css')} (cut off, or too large)"]


def test_assets_past_the_link_limit_do_not_pass(serve):
    images = "".join(f"<img src=/{name}.png>" for name in ("ok", "ok", "ok", "fine", "gone"))
    site = serve({"/": images, "/ok.png": IMAGE, "/fine.png": IMAGE})
    assert check(site.url, max_links=2, **QUICK).incomplete == [
        "the crawl skipped 1 URL (past --max-links)"
    ]


def test_a_password_that_makes_its_url_invalid_is_hidden(serve):
    hrefs = "http://bob:hu/sh@host/x", "http://exa mple.test:80/@bob"
    site = serve({"/": "".join(f'<a href="{href}">a</a>' for href in hrefs)})
    assert {each.url for each in check(site.url, **QUICK).broken} == {"http://***@host/x", hrefs[1]}
