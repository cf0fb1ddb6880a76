"""Links that are easily misjudged, and what a check remembers."""

import time
from contextlib import closing

import pytest

from sitewalk import FetchError, FetchResponse, UsageError, check, crawl
from sitewalk.extract.assets import INVALID, find_assets, is_loaded
from sitewalk.extract.document import Document
from sitewalk.reports.links.remembered import LinkCache
from sitewalk.store import open_database
from tests.support.commands import run
from tests.support.sites import Raw, Reply, links, redirect

QUICK = {"workers": 1, "max_retries": 0, "allow_private": True}
APP = "<title>App</title><div id=root></div><script src=/app.js></script>"


def reasons(targets):
    return {target.url: target.reason for target in targets}


def test_every_place_that_names_a_url_is_found():
    page = """<link rel=canonical href=/1><link rel=alternate href=/2><link rel=canonical href=/>
    <meta property=og:image content=/3><meta name=description content=/no><body background=/4>
    <svg><image href="/5"/><use xlink:href="/6#i"/><use href="#i"/><a xlink:href="/7"/></svg>
    <input type=image src=/8><input src=/no><form action=/9></form><form method=post action=/no>
    """
    assets = find_assets(Document("http://a.test/", page))
    assert sorted(each.url[-1] for each in assets) == list("123456789")
    assert sorted(each.url[-1] for each in assets if is_loaded(each)) == list("4568")


@pytest.mark.parametrize("check_assets", [False, True])
def test_an_archive_requests_only_what_a_browser_loads(serve, tmp_path, check_assets):
    page = """<link rel=canonical href=/c><link rel=alternate href=/feed><form action=/find></form>
    <meta property=og:image content=/og><link rel="alternate stylesheet" href=/css><img src=/i>"""
    site = serve({"/": page})
    options = {"archive": True, "check_assets": check_assets, "in_process": True}
    crawl(site.url, store=tmp_path / "s.db", **options).run()
    named = {"/c", "/feed", "/find", "/og"} if check_assets else set()
    assert set(site.paths) == {"/", "/css", "/i"} | named


def test_a_misspelt_scheme_or_address_is_invalid():
    bad = ["htps://x", "htttp://x", "ttps://x", "mailto:not-an-address", "mailto:a@b.test,c", "\\"]
    fine = ["mailto:a@b.test?cc=x", "mailto:?subject=x", "mailto:a%40b.test", "ftp://x", "tel:1"]
    assets = find_assets(Document("http://a.test/", links(*bad, *fine)))
    assert [(each.url, each.fragment) for each in assets] == [(INVALID, href) for href in bad]


def test_marks_redirected_fragments_forms_and_a_sitemap_under_the_seed(serve):
    home = """<nav data-proofer-ignore><a href=/marked>x</a><img src=/marked.png></nav>
    <a data-sitewalk-ignore href="https://">x</a><a href=/gone data-sitewalk-ignore>x</a>
    <form action=/search></form><form action=/no-form></form>
    """ + links("/gone", "/cdn-cgi/l/email-protection#ab", "/to-b#a", "/to-z#b", "/plain#b")
    site = serve({"/docs/": home, "/page": "<p id=b>", "/search": 400})
    site.pages |= {"/to-b": redirect("/page#b"), "/to-z": redirect("/page#z")}
    site.pages["/plain"] = redirect("/page")
    listing = f"<urlset><url><loc>{site('/docs/listed')}</loc></url></urlset>"
    site.pages["/docs/sitemap.xml"] = Reply(listing, type="application/xml")
    report = check(site("/docs/"), soft_404=False, **QUICK)
    assert reasons(report.broken) == {
        **dict.fromkeys(map(site, ("/gone", "/no-form", "/docs/listed")), "HTTP 404"),
        site("/to-z#b"): "no such fragment: it redirects to #z",
    }
    assert {each.source_count for each in report.broken} == {1}
    assert list(reasons(report.unverified)) == [site("/search")]
    assert not site.hits("/marked") + site.hits("/marked.png")


@pytest.mark.slow
def test_a_page_that_a_made_up_url_also_gives_is_broken(serve):
    def not_found(seen):
        return f"<title>Oops</title><p>We have no {seen.path} here."

    soft = serve({"*": not_found, "/real": "<title>Oops</title>Real"}, host="127.0.0.2")
    homing = serve({"*": redirect("/"), "/": "Welcome", "/real": "Real"}, host="127.0.0.2")
    app = serve({"*": APP}, host="127.0.0.2")
    closed = serve({"*": redirect("/login"), "/login": "Who are you?"}, host="127.0.0.2")
    strict = serve({"/a": "same", "/b": "same"}, host="127.0.0.2")
    outside = [host(path) for host in (soft, homing) for path in ("/", "/real", "/lost")]
    outside += [app("/route"), closed("/inside"), closed("/login"), strict("/a"), strict("/b")]
    home = links("/real", "/lost", *outside) + "<img src=/lost.png>"
    site = serve({"*": not_found, "/": home, "/real": "<title>Oops</title>Real"})
    report = check(site.url, **QUICK)
    lost = (site("/lost"), site("/lost.png"), soft("/lost"), homing("/lost"))
    assert reasons(report.broken) == dict.fromkeys(
        lost, "soft 404: a made-up URL gives the same page"
    )
    assert set(reasons(report.unverified)) == {app("/route"), closed("/inside")}
    assert [seen.method for seen in strict.hits("/a")] == ["HEAD"]
    assert check(site.url, soft_404=False, **QUICK).passed


@pytest.mark.slow
def test_fragments_on_other_sites_are_looked_for_on_request(serve):
    page = "<p id=a><p id=user-content-b>" + links("/deeper")
    other = serve({"/p": page, "/old": redirect("/p"), "/app": APP}, host="127.0.0.2")
    site = serve({"/": links(*map(other, ("/p#a", "/p#b", "/p#c", "/old#a", "/old#d", "/app#x")))})
    report = check(site.url, external_fragments=True, **QUICK)
    assert set(reasons(report.broken)) == {other("/p#c"), other("/old#d")}
    assert (list(reasons(report.unverified)), other.hits("/deeper")) == ([other("/app#x")], [])


class Unplugged:
    def fetch(self, request):
        if "dns.test" in request.url:
            raise FetchError("dns", "Temporary failure in name resolution")
        if "route.test" in request.url:
            raise FetchError("connect", "cannot connect to route.test: Network is unreachable")
        page = links("http://dns.test/", "http://route.test/").encode()
        return FetchResponse(200, {"Content-Type": "text/html"}, page)


@pytest.mark.slow
def test_a_check_with_no_network_is_incomplete():
    report = check("site.test", transport=Unplugged(), **QUICK)
    assert (report.passed, report.broken, len(report.unverified)) == (False, [], 2)
    assert "no outside link could be verified, of 2 tried" in report.incomplete[0]


@pytest.mark.slow
def test_a_check_whose_outside_links_are_all_refused_is_incomplete(serve):
    closed = serve({"*": 403, "/robots.txt": "User-agent: *\nDisallow: /no"}, host="127.0.0.2")
    site = serve({"/": links(*map(closed, ("/a", "/b", "/no")))})
    report = check(site.url, soft_404=False, **QUICK)
    assert (report.passed, report.broken, len(report.unverified)) == (False, [], 3)
    closed.pages["/a"] = "Open"
    assert check(site.url, soft_404=False, **QUICK).passed


@pytest.mark.slow
def test_a_made_up_url_that_gets_no_answer_proves_nothing(serve):
    mute = serve({"*": 503, "/robots.txt": 404, "/a": "a"}, host="127.0.0.2")
    flaky = serve({"*": [503, 404], "/robots.txt": 404, "/a": "a"}, host="127.0.0.2")
    shy = serve({"/robots.txt": "User-agent: *\nDisallow: /s", "/a": "a"}, host="127.0.0.2")
    home = links("/a", mute("/a"), flaky("/a"), shy("/a"))
    site = serve({"*": Raw(b""), "/robots.txt": 404, "/sitemap.xml": 404, "/": home, "/a": "a"})
    report = check(site.url, **QUICK)
    assert (report.broken, list(reasons(report.unverified))) == ([], [mute("/a")])
    (gap,), (note,) = report.incomplete, report.notes
    assert gap.startswith(f"{site.url} gave no answer for a made-up URL")
    assert note.startswith(f"Not checked: soft 404s on 1 host, such as {shy.url}")


@pytest.mark.slow
def test_a_missing_intermediate_certificate_is_unverified_outside(serve, tmp_path):
    import ssl

    trustme = pytest.importorskip("trustme")
    root = trustme.CA()
    leaf = root.create_child_ca().issue_cert("leaf.test")
    (tmp_path / "leaf.pem").write_bytes(
        leaf.private_key_pem.bytes() + leaf.cert_chain_pems[0].bytes()
    )
    root.cert_pem.write_to_path(tmp_path / "ca.pem")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "leaf.pem")
    url = f"https://leaf.test:{serve({'/': 'a'}, tls=context).port}/"
    options = {"resolve": "leaf.test:127.0.0.1", "ca_file": tmp_path / "ca.pem", **QUICK}
    report = check(serve({"/": links(url)}).url, **options)
    assert (list(reasons(report.unverified)), report.broken) == ([url], [])


@pytest.mark.slow
def test_a_list_of_urls_with_no_page_to_read_still_reports_its_404(serve):
    new = serve({"/a": "a"}, host="127.0.0.2")
    old = serve({"/a": redirect(new("/a"))})
    done = run("check", old("/a"), old("/b"), "--max-depth", 0, "--allow-private", code=1)
    assert f"broken {old('/b')}: HTTP 404" in done.stdout


@pytest.mark.slow
def test_the_cache_spares_good_outside_links_and_nothing_else(serve, tmp_path):
    other = serve({"/good": "a", "/busy": 403}, host="127.0.0.2")
    site = serve({"/": links("/own", *map(other, ("/good", "/gone", "/busy"))), "/own": "a"})
    cache = tmp_path / "new" / "links.db"
    check(site.url, cache=cache, **QUICK)
    assert LinkCache(str(cache), None, time.time()).good == {other("/good")}
    del site.pages["/own"], other.pages["/good"], other.requests[:]
    report = check(site.url, cache=cache, **QUICK)
    assert set(reasons(report.broken)) == {site("/own"), other("/gone")}
    assert set(other.paths) == {"/gone", "/busy"}
    assert report.notes == ["Good according to --cache: 1 outside link."]
    assert other("/good") in reasons(check(site.url, cache=cache, cache_age=0, **QUICK).broken)


def test_the_cache_forgets_after_a_day_and_never_replaces_another_file(tmp_path):
    path = str(tmp_path / "cache")
    LinkCache(path, None, 1000).save(["http://a.test/"])
    LinkCache(path, None, 80_000).save(["http://b.test/"])
    assert LinkCache(path, None, 90_000).good == {"http://b.test/"}
    (tmp_path / "cache").write_text("SQLite format 3")
    with pytest.raises(UsageError, match="left untouched"):
        LinkCache(path, None, time.time())


def test_a_cache_that_a_crawl_is_writing_costs_a_check_only_a_note(tmp_path):
    path = str(tmp_path / "cache.db")
    LinkCache(path, None, 1000).save(["http://a.test/"])
    with closing(open_database(path, "resume")):
        cache = LinkCache(path, None, 1000)
        assert cache.good == {"http://a.test/"}
        assert "another crawl is writing" in cache.save(["http://b.test/"])[0]


@pytest.mark.slow
def test_one_cache_serves_crawls_and_checks_and_neither_trusts_the_other(serve, tmp_path):
    other = serve({"/good": "<title>Good</title>", "/gone": "a"}, host="127.0.0.2")
    site = serve({"/": links("/own", other("/good"), other("/gone")), "/own": "a"})
    cache, store = tmp_path / "cache.db", tmp_path / "site.db"
    crawl([site.url, other("/gone")], cache=cache, store=store, workers=1).run()
    del site.pages["/own"], other.pages["/gone"]
    for notes in ([], ["Good according to --cache: 1 outside link."]):
        report = check(site.url, cache=cache, **QUICK)
        assert set(reasons(report.broken)) == {site("/own"), other("/gone")}
        assert report.notes == notes
        pages = crawl([site("/own"), other("/good")], cache=cache, max_depth=0, workers=1)
        assert {(page.status, page.title) for page in pages} == {(200, None), (200, "Good")}
    before = store.read_bytes()
    with pytest.raises(UsageError, match="is a crawl, not a cache"):
        check(site.url, cache=store)
    assert store.read_bytes() == before


@pytest.mark.parametrize(
    ("home", "flag"),
    [(APP, "--render-js"), (links("#/a"), "--hash-routes"), (redirect("/login"), "--login")],
    ids=["shell", "routes", "login"],
)
def test_a_check_that_could_not_see_past_its_seed_is_incomplete(serve, home, flag):
    site = serve({"/": home, "/app.js": "", "/login": "<form><input type=password></form>"})
    (gap,) = check(site.url, soft_404=False, render_js=False, **QUICK).incomplete
    assert f"try {flag}" in gap


@pytest.mark.parametrize(
    ("home", "flag"),
    [(links("/app", *"abcde"), "--render-js"), (links("/1", "/2", "/3"), "--login")],
    ids=["shell", "login"],
)
def test_a_check_that_saw_only_part_of_a_site_says_so(serve, home, flag):
    site = serve({"/": home, "/app.js": "", "/login": "<form><input type=password></form>"})
    site.pages |= {f"/{n}": redirect("/login") for n in (1, 2, 3)}
    site.pages |= {"/app": APP} | {f"/{name}": "Text" for name in "abcde"}
    report = check(site.url, soft_404=False, render_js=False, **QUICK)
    assert report.passed
    (note,) = report.notes
    assert note.startswith("Not checked: ") and f"try {flag}" in note


@pytest.mark.parametrize(
    ("home", "html"), [("/", APP), ("/login", "<input type=password>")], ids=["shell", "login"]
)
def test_an_unchanged_seed_still_makes_a_check_incomplete(serve, tmp_path, home, html):
    def page(seen):
        return 304 if "If-None-Match" in seen.headers else Reply(html, headers={"ETag": '"1"'})

    site = serve({"/": redirect(home), "/app.js": ""} | {home: page})
    first = check(site.url, store=tmp_path / "old.db", soft_404=False, render_js=False, **QUICK)
    second = check(site.url, since=tmp_path / "old.db", soft_404=False, render_js=False, **QUICK)
    assert second.incomplete == first.incomplete != []


@pytest.mark.parametrize(("home", "passed"), [("/en/", True), ("/sign-in", False)])
def test_a_home_page_with_a_login_box_is_no_login(serve, home, passed):
    pages = {f"/{n}": "Public" for n in range(10)}
    site = serve({"/": redirect(home), home: "<input type=password>" + links(*pages), **pages})
    assert check(site.url, soft_404=False, **QUICK).passed == passed


@pytest.mark.parametrize(("tag", "is_shell"), [("div", False), ("noscript", True)])
def test_a_stub_that_redirects_by_script_and_refresh_is_no_shell(serve, tag, is_shell):
    home = f"<script>go()</script><{tag}><meta http-equiv=refresh content='0;url=/a'></{tag}>"
    report = check(serve({"/": home, "/a": "A"}).url, soft_404=False, render_js=False, **QUICK)
    assert (report.passed, report.notes) == (not is_shell, [])


@pytest.mark.slow
def test_a_resume_keeps_on_record_the_seed_that_was_not_seen_past(serve, new_store):
    site, store = serve({"/a": APP, "/b": APP + links("/a"), "/app.js": ""}), new_store()
    crawl(
        [site("/a"), site("/b")], store=store, max_pages=1, concurrency=1, render_js=False, **QUICK
    ).run()
    assert not site.hits("/b")
    crawl(store=store, resume=True, max_pages=10, **QUICK).run()
    (gap,) = check(store, soft_404=False, **QUICK).incomplete
    assert gap.startswith(f"could not read {site('/a')}")


def test_only_the_placeholders_of_a_template_are_passed_over(serve):
    home = """<template><a href="{{x}}">x</a><a href="https://${host}:${port}/">x</a>
    <a href=/gone title="{{x}}"><img src="/img/${u}.png"></a></template><a href="/{{y}}">y</a>"""
    site = serve({"/": home})
    report = check(site.url, soft_404=False, **QUICK)
    assert set(reasons(report.broken)) == {site("/gone"), site("/%7B%7By%7D%7D")}
    assert report.ignored == 3


@pytest.mark.parametrize(
    ("title", "verdict"),
    [("Bike Accessories", "broken"), ("Not found | Login Labs", "broken"), ("SSO", "unverified")],
)
def test_a_soft_404_is_not_taken_for_a_login_by_a_part_of_its_title(serve, title, verdict):
    site = serve({"/": links("/lost"), "*": f"<title>{title}</title>Nothing here"})
    report = check(site.url, sitemaps=False, **QUICK)
    assert [target.url for target in getattr(report, verdict)] == [site("/lost")]
