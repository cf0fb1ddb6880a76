"""The link check: every broken link is named with its sources, and nothing passes unread."""

import csv
import io
import json
import signal
import socket
import subprocess
from contextlib import closing
from datetime import datetime
from types import SimpleNamespace
from unittest.mock import ANY

import pytest

from sitewalk import UsageError, check, crawl
from sitewalk.config.options import build_options
from sitewalk.fetch.guard import Guard
from sitewalk.fetch.via_requests import RequestsTransport
from sitewalk.reports.links import Hop, LinkSource, link_report
from tests.support.certificates import Authority
from tests.support.commands import command, run, start, wait_until
from tests.support.sites import Reply, Site, links, redirect, text

pytestmark = pytest.mark.xdist_group("check")
QUICK = {"workers": 1, "max_retries": 0, "base_delay": 0}
QUICK_FLAGS = ("-w", 1, "--max-retries", 0)


def head_gives(status):
    return lambda seen: status if seen.method == "HEAD" else "fine"


def urls(targets):
    return {target.url for target in targets}


def sitemap(*listed):
    body = "".join(f"<url><loc>{url}</loc></url>" for url in listed)
    return Reply(f"<urlset>{body}</urlset>", type="application/xml")


HOME = """<link rel="preconnect" href="/never"><link rev="made" href="a@b.test">
<link rel="stylesheet" href="/gone.css"><script src="/gone.js"></script>
<a href="/gone">The  first</a>
<img src="/gone.png" alt="Logo" srcset="/ok.png 1x, /gone,2.png 2x">
<a href="/old">Moved</a> <a href="/a">A</a> <a href="/b">B</a> <a href="/loop">Loop</a>
<a href="/a#missing">Missing</a> <a href="/moved#missing">Missing too</a> <a href="#lost">Here</a>
<a href="/gone#part">\x1b[2J=1+1</a> <a href="/forbidden">Own</a> <a href="/private/x">Closed</a>
<a href="mailto:a@b.test">Mail</a> <img src="data:image/gif;base64,R0lG">
"""
FINE_FRAGMENTS = (
    *(
        "#",
        "#top",
        "#TOP",
        "/a#id",
        "/a#named",
        "/a#caf%C3%A9",
        "/a#café",
        "/a#100%25",
        "/a#/route",
    ),
    *("/a#:~:text=x", "/a#id:~:text=x", "/moved#id", "/file.pdf#page=2"),
)


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    """One site with a fault of each kind, checked once and kept."""
    outside = Site(
        {
            "/robots.txt": text("User-agent: *\nDisallow: /closed"),
            "/page": links("/deeper"),
            "/moved": redirect("/404", 301),
            **{f"/head{status}": head_gives(status) for status in (404, 405, 500)},
            **{f"/{status}": status for status in (401, 403, 410, 429, 500, 999)},
        },
        host="127.0.0.2",
    )
    paths = [path for path in outside.pages if path != "/robots.txt"] + ["/closed", "/page#any"]
    deaf = socket.socket()  # bound, so that nothing else can listen there meanwhile
    deaf.bind(("127.0.0.2", 0))
    dead = f"http://127.0.0.2:{deaf.getsockname()[1]}/"
    site = Site(
        {
            "/robots.txt": text("User-agent: *\nDisallow: /private"),
            "/": HOME + links(*FINE_FRAGMENTS, "/out"),
            "/a": '<p id="id"><a name="named"></a><p id="café"><p id="100%25">' + links("/gone"),
            "/b": "\n" + links("/gone?utm_source=b"),
            "/out": links(*map(outside, paths), dead),
            "/old": redirect("/older", 301),
            "/older": redirect("/oldest"),
            "/moved": redirect("/a"),
            "/loop": redirect("/loop"),
            "/forbidden": 403,
            "/ok.png": Reply(b"x", type="image/png"),
            "/file.pdf": Reply(b"x", type="application/pdf"),
            "/orphan": links("/gone-from-orphan"),
        }
    )
    site.pages["/sitemap.xml"] = sitemap(site("/orphan"), site("/listed-gone"))
    store = tmp_path_factory.mktemp("check") / "site.db"
    report = check(site.url, store=store, allow_private=True, **QUICK)
    site.close()
    outside.close()
    deaf.close()
    found = {each.url: each for each in report.broken + report.unverified}
    return SimpleNamespace(
        site=site, outside=outside, dead=dead, store=store, report=report, found=found
    )


def test_exactly_the_broken_targets_are_reported(faulty):
    own = (
        *("/gone", "/gone.css", "/gone.js", "/gone.png", "/gone,2.png", "/old", "/loop"),
        *("/a#missing", "/moved#missing", "/#lost", "/forbidden", "/gone-from-orphan"),
        "/listed-gone",
    )
    outside = map(faulty.outside, ("/410", "/500", "/moved"))
    assert urls(faulty.report.broken) == {*map(faulty.site, own), *outside, faulty.dead}
    assert (faulty.report.incomplete, faulty.report.passed) == ([], False)


def test_refusals_and_robots_rules_are_unverified_not_broken(faulty):
    outside = map(faulty.outside, ("/401", "/403", "/429", "/999", "/closed"))
    assert urls(faulty.report.unverified) == {*outside, faulty.site("/private/x")}
    assert "Disallow: /closed" in faulty.found[faulty.outside("/closed")].reason
    assert not faulty.outside.hits("/closed")


def test_a_target_names_every_place_that_holds_it(faulty):
    site = faulty.site
    assert faulty.found[site("/gone")].sources == [
        LinkSource(site("/"), 3, "The first", "a"),
        LinkSource(site("/"), 7, "\x1b[2J=1+1", "a"),
        LinkSource(site("/a"), 1, "/gone", "a"),
        LinkSource(site("/b"), 2, "/gone?utm_source=b", "a"),
    ]
    assert faulty.found[site("/gone.png")].sources == [LinkSource(site("/"), 4, "Logo", "img")]
    assert faulty.found[site("/listed-gone")].sources[0].page == site("/sitemap.xml")


def test_a_redirect_to_a_404_shows_its_chain(faulty):
    site = faulty.site
    assert faulty.found[site("/old")].redirects == [
        Hop(site("/old"), 301),
        Hop(site("/older"), 302),
        Hop(site("/oldest"), 404),
    ]
    assert faulty.found[site("/loop")].reason == "redirect loop"


def test_outside_links_are_checked_with_head_then_get_and_never_crawled(faulty):
    def methods(path):
        return [seen.method for seen in faulty.outside.hits(path)]

    assert methods("/page") == ["HEAD"]
    assert methods("/head405") == methods("/410") == ["HEAD", "GET"]
    assert not methods("/deeper")
    assert not faulty.site.hits("/never")


def test_the_store_gives_the_same_report_with_the_site_gone(faulty):
    later = check(faulty.store)
    assert later.notes.pop().startswith("Not checked: soft 404s on 2 hosts")
    assert later == link_report(faulty.store) == faulty.report


def test_a_report_does_not_depend_on_the_size_of_its_caches(faulty, monkeypatch):
    monkeypatch.setattr("sitewalk.reports.links.scan._CACHE_SIZE", 0)
    monkeypatch.setattr("sitewalk.reports.links.scan._PAGES_AT_ONCE", 1)
    monkeypatch.setattr("sitewalk.reports.links.fragments._MAX_BYTES", 0)
    monkeypatch.setattr("sitewalk.reports.links.fragments._FEW", 0)
    assert link_report(faulty.store) == faulty.report


@pytest.mark.parametrize(
    ("rule", "is_dropped"),
    [
        ({"external": False}, lambda url: "127.0.0.2" in url),
        ({"assets": False}, lambda url: url.endswith((".css", ".js", ".png"))),
        ({"fragments": False}, lambda url: "#" in url),
        ({"ignore": "#missing"}, lambda url: "#missing" in url),
        ({"ignore": ["glob:*.png", "re:oldest$"]}, lambda url: url.endswith((".png", "/old"))),
    ],
)
def test_each_rule_drops_only_its_own_targets(faulty, rule, is_dropped):
    expected = {url for url in urls(faulty.report.broken) if not is_dropped(url)}
    assert urls(link_report(faulty.store, **rule).broken) == expected != urls(faulty.report.broken)


def test_sources_past_the_limit_are_still_counted(faulty):
    report = link_report(faulty.store, max_sources=1)
    gone = next(each for each in report.broken if each.url == faulty.site("/gone"))
    assert (len(gone.sources), gone.source_count) == (1, 4)


def test_the_command_prints_for_people_and_exits_1(faulty):
    shown, site = run("check", faulty.store, code=1).stdout, faulty.site
    assert f'broken {site("/gone")}: HTTP 404\n  on {site("/")} line 3 "The first"\n' in shown
    assert f"  301 to {site('/older')}\n  302 to {site('/oldest')}\n" in shown
    assert shown.splitlines()[-1].startswith("Failed: 17 broken, 6 unverified")
    assert "\x1b" not in shown


def test_the_command_prints_json_and_csv(faulty):
    printed = run("check", faulty.store, "-f", "json", code=1).stdout
    assert json.loads(printed) == {**faulty.report.to_dict(), "notes": [*faulty.report.notes, ANY]}
    rows = list(csv.DictReader(io.StringIO(run("check", faulty.store, "-f", "csv", code=1).stdout)))
    assert len(rows) == sum(each.source_count for each in faulty.found.values())


def test_an_ignore_file_can_make_a_check_pass(faulty, tmp_path):
    lines = ["# known", "", "gone  # for now", "#missing", " #lost\t", "re:old|loop|forbidden"]
    (tmp_path / "ignore").write_text("\r\n".join(lines), "utf-16")
    done = run("check", faulty.store, "--no-external", "--ignore-file", tmp_path / "ignore")
    assert done.stdout.splitlines()[-1].startswith("Passed in part: 0 broken, 1 unverified")
    assert "Not checked: the links in 1 document" in done.stdout


def test_a_bad_pattern_names_its_line(faulty, tmp_path):
    (tmp_path / "ignore").write_text("fine\nre:(\n")
    done = run("check", faulty.store, "--ignore-file", tmp_path / "ignore", code=2)
    assert "line 2" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("format", ["text", "json"])
def test_a_closed_pipe_does_not_change_the_verdict(faulty, format):
    with subprocess.Popen(
        command("check", faulty.store, "-f", format), stdout=subprocess.PIPE
    ) as process:
        process.stdout.close()
    assert process.returncode == 1


def test_what_cannot_apply_is_refused(faulty, tmp_path):
    for target, options, message in (
        (faulty.store, {"max_pages": 1}, "--max-pages applies to checking a URL"),
        (faulty.site.url, {"offline": True}, "--offline applies"),
        (faulty.site.url, {"resume": True}, "--resume needs"),
        (faulty.store, {"max_sources": -1}, "--max-sources"),
        (faulty.store, {"ignore": ""}, "--ignore"),
        (str(tmp_path / "typo.db"), {}, "there is no store"),
        ([faulty.site.url, str(faulty.store)], {}, "one store alone"),
    ):
        with pytest.raises(UsageError, match=message):
            check(target, **options)


def test_a_sound_site_passes_and_leaves_no_file(serve, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    outside = serve({}, host="127.0.0.2")
    site = serve({"/": links("/a", "/logout", outside.url), "/a": links("/")})
    flags = ("--ignore", "/logout", "--no-external", "--allow-private", *QUICK_FLAGS)
    done = run("check", site.url, *flags)
    assert done.stdout == "Passed: 0 broken, 0 unverified, 2 ok, 2 ignored, on 2 pages.\n"
    assert (outside.requests, site.hits("/logout")) == ([], [])
    assert list(tmp_path.iterdir()) == []


def test_a_check_that_was_cut_short_never_passes_until_resumed(serve, tmp_path):
    site = serve({"/": links("/a", "/b"), "/a": "a", "/b": "b"})
    store = tmp_path / "check.db"
    done = run("check", site.url, "--max-pages", 1, "--store", store, *QUICK_FLAGS, code=3)
    assert "incomplete: the crawl stopped at --max-pages, with 2 URLs queued" in done.stdout
    assert not check(store).passed
    assert check(site.url, store=store, resume=True, max_pages=None).passed


@pytest.mark.slow
def test_an_interrupted_check_reports_what_it_has_and_exits_130(serve):
    site = serve({"/": links("/slow"), "/slow": Reply(delay=200)})
    with start("check", site.url, "-w", 1) as process:
        wait_until(lambda: site.hits("/slow"))
        process.send_signal(signal.SIGINT)
        shown, _ = process.communicate(timeout=90)
    assert process.returncode == 130
    assert "the crawl was interrupted" in shown


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pages", "options", "gap"),
    [
        ({"/": 404}, {}, "HTTP 404"),
        ({"/": text("no links")}, {}, "no HTML page"),
        ({"/": "x" * 2000 + links("/gone")}, {"max_body": 1000}, "could not read all of"),
        ({"/": links("/a", "/gone"), "/a": "a"}, {"max_links": 1}, "past --max-links"),
        ({"/": links("/a"), "/a": 429}, {}, "could not be checked: HTTP 429"),
        ({"/": "a", "/robots.txt": 503}, {}, "robots.txt never answered"),
        (
            {"/": links("/gone"), "/robots.txt": text("User-agent: *\nDisallow: /")},
            {},
            "robots.txt (Disallow: /) kept the crawl from every page but its seeds",
        ),
    ],
)
def test_a_site_that_was_not_read_never_passes(serve, pages, options, gap):
    report = check(serve(pages).url, **QUICK, **options)
    assert not report.passed
    assert gap in " ".join(report.incomplete)


@pytest.mark.slow
def test_a_named_sitemap_must_exist_and_a_guessed_one_need_not(serve):
    site = serve({"/": "a", "/robots.txt": text("Sitemap: /map.xml")})
    (target,) = check(site.url, **QUICK).broken
    assert (target.url, target.sources[0].page) == (site("/map.xml"), site("/robots.txt"))
    assert check(serve({"/": "a", "/sitemap.xml": redirect("/404")}).url, **QUICK).passed


@pytest.mark.slow
def test_a_named_sitemap_that_is_a_web_page_is_broken(serve):
    app = "<title>An app</title>"
    site = serve({"*": app, "/robots.txt": text("Sitemap: /map.xml")})
    (target,) = check(site.url, **QUICK).broken
    assert (target.url, target.reason) == (site("/map.xml"), "not a sitemap")
    assert check(serve({"*": app}).url, **QUICK).passed


@pytest.mark.slow
def test_a_fragment_on_a_stub_that_leads_on_is_unverified(serve):
    stub = '<meta http-equiv=refresh content="0; url=/new">'
    site = serve({"/": links("/old#part"), "/old": stub, "/new": "<p id=part>"})
    report = check(site.url, **QUICK)
    assert (urls(report.unverified), report.passed) == ({site("/old#part")}, True)


@pytest.mark.slow
def test_a_certificate_that_has_expired_or_names_another_host_is_broken(serve, tmp_path):
    authority = Authority(tmp_path)
    good = serve({"/": "a"}, tls=authority.server("good.test"))
    old = serve({"/": "a"}, tls=authority.server("old.test", not_after=datetime(2020, 1, 1)))
    ports = {"good.test": good.port, "old.test": old.port, "wrong.test": good.port}
    site = serve({"/": links(*(f"https://{name}:{port}/" for name, port in ports.items()))})
    resolve = [f"{name}:127.0.0.1" for name in ports]
    report = check(site.url, resolve=resolve, ca_file=authority.file, allow_private=True, **QUICK)
    expired, mismatched = report.broken
    assert "expired" in expired.reason
    assert "not valid for 'wrong.test'" in mismatched.reason
    assert (report.ok, report.unverified) == (2, [])


@pytest.mark.slow
def test_no_such_host_is_broken_and_silent_dns_is_unverified(serve):
    def lookup(name):
        if name == "gone.test":
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")

    class WithoutDns:
        def fetch(self, request):
            with closing(RequestsTransport(build_options({}).fetch, Guard(lookup=lookup))) as real:
                return real.fetch(request)

    site = serve({"/": links("http://gone.test/", "http://silent.test/")})
    report = check(site.url, transport=WithoutDns(), **QUICK)
    assert urls(report.broken) == {"http://gone.test/"}
    assert urls(report.unverified) == {"http://silent.test/"}


@pytest.mark.slow
def test_a_broken_seed_among_several_is_reported(serve):
    site = serve({"/": "a"})
    assert urls(check([site.url, site("/gone")], **QUICK).broken) == {site("/gone")}


@pytest.mark.slow
def test_links_past_the_depth_limit_are_checked_not_crawled(serve):
    site = serve({"/": links("/a", "/gone"), "/a": links("/b")})
    report = check(site.url, max_depth=0, **QUICK)
    assert (urls(report.broken), report.incomplete) == ({site("/gone")}, [])
    assert [seen.method for seen in site.hits("/a") + site.hits("/b")] == ["HEAD"]


@pytest.mark.slow
def test_an_outside_host_that_stalls_or_asks_for_a_long_pause_does_not_fail_the_check(serve):
    busy = serve({"*": Reply(status=429, headers={"Retry-After": "3600"})}, host="127.0.0.2")
    slow = serve({"*": Reply(delay=200)}, host="127.0.0.2")
    targets = {slow("/x"), *(busy(f"/{n}") for n in range(5))}
    site = serve({"/": links(*targets, serve({"/": "fine"}, host="127.0.0.2").url)})
    report = check(site.url, allow_private=True, timeout=3, **QUICK)
    assert (urls(report.unverified), report.passed) == (targets, True)


@pytest.fixture
def plain_crawl(serve, tmp_path):
    """An ordinary crawl, which requested neither the images nor the outside link."""
    outside = serve({}, host="127.0.0.2")
    neighbour = serve({"/": "another port"})
    page = "<img src=/gone.png><img src=/ok.png>" + links(outside("/gone"), neighbour.url)
    site = serve({"/": page, "/ok.png": "x"})
    store = tmp_path / "plain.db"
    crawl(site.url, store=store, scope="origin", header={"X-Key": "secret"}, **QUICK).run()
    return SimpleNamespace(site=site, outside=outside, neighbour=neighbour, store=store)


def test_a_store_is_completed_without_being_changed_or_trusting_strangers(plain_crawl):
    site, store = plain_crawl.site, plain_crawl.store
    before = store.read_bytes()
    offline = check(store, offline=True)
    assert (offline.passed, offline.broken, offline.unchecked) == (False, [], 4)
    with pytest.raises(UsageError, match="give --header again"):
        check(store)
    assert not site.hits("/ok.png")

    report = check(store, header={"X-Key": "secret"})
    assert (urls(report.broken), report.incomplete) == ({site("/gone.png")}, [])
    assert urls(report.unverified) == {plain_crawl.outside("/gone")}
    assert plain_crawl.outside.requests == []
    assert site.hits("/ok.png")[0].headers["X-Key"] == "secret"
    assert [seen.headers["X-Key"] for seen in plain_crawl.neighbour.requests] == [None, None]
    assert store.read_bytes() == before


@pytest.mark.slow
def test_a_site_that_went_down_after_its_crawl_is_unchecked_not_broken(plain_crawl):
    plain_crawl.site.close()
    report = check(plain_crawl.store, header={"X-Key": "secret"}, allow_private=True)
    assert (urls(report.broken), report.unchecked) == ({plain_crawl.outside("/gone")}, 2)
    assert "cannot connect" in report.incomplete[0]


def test_check_external_gives_an_ordinary_crawl_a_row_for_each_outside_link(serve):
    outside = serve({"/ok": links("/deeper"), "/old": redirect("/gone")}, host="127.0.0.2")
    site = serve({"/": links(outside("/ok"), outside("/old"), "/a"), "/a": links(outside("/ok"))})
    done = run(site.url, "--check-external", "--allow-private", "-f", "csv", *QUICK_FLAGS)
    rows = [(row["url"], row["status"]) for row in csv.DictReader(io.StringIO(done.stdout))]
    assert sorted(rows) == [
        *((site("/"), "200"), (site("/a"), "200")),
        *((outside("/gone"), "404"), (outside("/ok"), "200"), (outside("/old"), "302")),
    ]
    assert [seen.method for seen in outside.hits("/ok") + outside.hits("/deeper")] == ["HEAD"]
    assert "3 links checked" in done.stderr
