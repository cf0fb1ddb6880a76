"""`diff` of what pages depend on, and how bad each change is."""

from contextlib import closing
from types import SimpleNamespace

import pytest

from sitewalk import crawl, diff
from sitewalk.cli.main import main
from tests.support.sites import Reply, Site, links, text

pytestmark = pytest.mark.xdist_group("diff_alerts")

PATHS = ("/", "/a", "/b")
ROBOTS = "# Ours\nUser-agent: *\nDisallow: /private\n"


def pages(title="The page at {} of this site", said="Hello"):
    head = "<link rel=stylesheet href=/site.css><script src=/app.js defer></script>"
    return {
        path: f"<title>{title.format(path)}</title>{head}<p>{said} {path}{links(*PATHS)}"
        for path in PATHS
    }


@pytest.fixture(scope="module")
def crawls(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alerts")
    with closing(Site()) as site:

        def sitemap(*paths):
            entries = "".join(f"<url><loc>{site(path)}</loc></url>" for path in paths)
            return Reply(f"<urlset>{entries}</urlset>", type="application/xml")

        base = {
            **pages(),
            "/robots.txt": text(ROBOTS),
            "/sitemap.xml": sitemap(*PATHS),
            "/site.css": Reply("p {}", type="text/css"),
            "/app.js": Reply("1", type="text/javascript"),
        }
        versions = {
            "base": {},
            "flaky": {"/app.js": 429},
            "broken": {"/site.css": 404, "/robots.txt": text(ROBOTS + "Disallow: /app.js")},
            "shut": {
                "/robots.txt": text(ROBOTS + "\nUser-agent: Googlebot\nDisallow: /"),
                "/sitemap.xml": 404,
            },
            "untitled": {**pages(title=""), "/sitemap.xml": sitemap("/", "/a")},
            "edited": {
                **pages(said="Welcome"),
                "/site.css": Reply("p { margin: 0 }", type="text/css"),
                "/robots.txt": text(ROBOTS.replace("Ours", "Written today")),
            },
        }
        for name, changes in versions.items():
            site.pages = {**base, **changes}
            crawl(
                site.url,
                store=folder / name,
                sitemaps=True,
                check_assets=True,
                workers=1,
                max_retries=0,
            ).run()
    return SimpleNamespace(site=site, **{name: str(folder / name) for name in versions})


def told(result, kind):
    return [(x.severity, x.summary, x.urls) for x in result.groups if x.kind == kind]


def test_a_stylesheet_that_died_and_a_script_that_is_disallowed_are_errors(crawls):
    result = diff(crawls.base, crawls.broken)
    assert told(result, "assets") == [
        ("error", "1 asset: no longer loads (disallowed by robots.txt)", [crawls.site("/app.js")]),
        ("error", "1 asset: no longer loads (HTTP 404)", [crawls.site("/site.css")]),
    ]
    assert result.fails("error")
    assert not diff(crawls.base, crawls.broken, fields="title,text").differs


def test_a_sitemap_that_died_is_an_error_and_drops_no_page(crawls):
    assert told(diff(crawls.base, crawls.shut), "sitemaps") == [
        ("error", "1 sitemap: can no longer be read (HTTP 404)", [crawls.site("/sitemap.xml")])
    ]


def test_a_live_page_that_left_the_sitemap_is_a_warning(crawls):
    assert told(diff(crawls.base, crawls.untitled), "sitemaps") == [
        ("warning", "1 page: no longer in a sitemap", [crawls.site("/b")])
    ]


@pytest.mark.parametrize(
    ("version", "codes"),
    [("base", [0, 0, 0]), ("edited", [0, 0, 1]), ("broken", [1, 1, 1])],
)
def test_fail_on_takes_the_level_and_worse(crawls, version, codes):
    command = ["diff", crawls.base, getattr(crawls, version), "--fail-on"]
    assert [main([*command, level]) for level in ("error", "warning", "notice")] == codes


def test_titles_that_were_emptied_are_a_warning_by_themselves(crawls):
    command = ["diff", crawls.base, crawls.untitled, "--fields", "title", "--fail-on"]
    assert [main([*command, level]) for level in ("error", "warning")] == [0, 1]


def test_stores_in_the_wrong_order_are_named_first(crawls):
    assert diff(crawls.edited, crawls.base).notes[0].startswith(f"{crawls.edited} is newer than")
    assert diff(crawls.base, crawls.edited).notes == []


def test_shutting_google_out_is_the_first_error_and_the_first_new_finding(crawls):
    result, site = diff(crawls.base, crawls.shut), crawls.site
    first = result.groups[0]
    assert first.summary == f"3 pages: now closed to Google by {site('/robots.txt')}"
    assert (first.harmful, first.lines) == (True, ["+User-agent: Googlebot", "+Disallow: /"])
    assert result.new_findings[0].check == "blocked_for_google"


def test_another_rule_is_a_warning_and_a_comment_is_no_change(crawls):
    url = crawls.site("/robots.txt")
    assert told(diff(crawls.base, crawls.broken), "robots_txt") == [
        ("warning", f"changed {url}", [url])
    ]
    assert told(diff(crawls.base, crawls.edited), "robots_txt") == []


def test_a_script_that_never_answered_hides_no_finding(crawls):
    found = diff(crawls.flaky, crawls.broken).new_findings
    assert "asset_broken" in [finding.check for finding in found]


def test_a_page_that_is_reached_with_its_parameters_in_another_order_has_no_news(serve, tmp_path):
    hidden = "<meta name=robots content=noindex>"
    site = serve({"/p?a=1&b=2": hidden, "/p?b=2&a=1": hidden})
    for name, link in (("old.db", "/p?a=1&b=2"), ("new.db", "/p?b=2&a=1")):
        site.pages["/"] = f'<a href="{link}">The page</a>'
        crawl(site.url, store=tmp_path / name, in_process=True).run()
    result = diff(tmp_path / "old.db", tmp_path / "new.db")
    assert result.new_findings == []
    assert result.fixed_findings == []


def test_the_number_of_examples_also_bounds_the_pages_that_are_listed(crawls, capsys):
    def listed(examples):
        main(["audit", str(crawls.broken), "--only", "asset_broken", "--examples", examples])
        return [
            line for line in capsys.readouterr().out.splitlines() if line[:12] == " " * 11 + "/"
        ]

    assert len(listed("all")) == len(PATHS)
    assert len(listed("2")) == 2
