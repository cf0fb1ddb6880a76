"""`explain`: the way to a URL, or the rule that stood in it."""

import json
from types import SimpleNamespace

import pytest

from sitewalk import UsageError, crawl, explain
from sitewalk.reports.explain import Step
from tests.support.commands import run
from tests.support.sites import Reply, Site, links, redirect, text

pytestmark = pytest.mark.xdist_group("explain")
ELSEWHERE = "http://127.0.0.2:1/"


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    site = Site(
        {
            "/robots.txt": text("User-agent: *\nDisallow: /private"),
            "/": '\n<a href="/old">Go \x1b[2Jon</a>' + links("/private", "/skip-me", ELSEWHERE),
            "/old": redirect("/docs/", 301),
            "/docs/": '<img src="/i.png" alt="Logo">' + links("/gone"),
            "/listed": links("/second"),
            "/second": links("/third", "/gone"),
        }
    )
    site.pages["/sitemap.xml"] = Reply(
        f"<urlset><url><loc>{site('/listed')}</loc></url></urlset>", type="application/xml"
    )
    store = tmp_path_factory.mktemp("explain") / "site.db"
    options = {"exclude": "skip", "max_depth": 2, "sitemaps": True, "check_assets": True}
    crawl(site.url, store=store, workers=1, **options).run()
    site.close()
    return SimpleNamespace(site=site, store=store)


def test_the_path_from_the_seed_has_each_link_and_redirect(kept):
    site, result = kept.site, explain(kept.store, kept.site("/gone?utm_source=x#part"))
    assert (result.state, result.status) == ("crawled", 404)
    assert result.path == [
        Step(site("/"), "seed", 200),
        Step(site("/old"), "link", 301, "Go \x1b[2Jon", 2),
        Step(site("/docs/"), "redirect", 200),
        Step(site("/gone"), "link", 404, "/gone", 1),
    ]
    assert result.linked_from == [site("/docs/"), site("/second")]


@pytest.mark.parametrize(
    ("url", "rule", "detail"),
    [
        ("/private", "robots", "Disallow: /private"),
        ("/skip-me", "exclude", "skip"),
        ("/third", "depth", "deeper than 2"),
        (ELSEWHERE, "scope", "not on a seed's domain"),
    ],
)
def test_a_skipped_url_names_its_rule(kept, url, rule, detail):
    result = explain(kept.store, url)
    assert (result.state, result.rule, result.detail) == ("skipped", rule, detail)
    assert detail in result.summary


def test_sitemaps_and_assets_are_ways_to_a_url(kept):
    listed, image = explain(kept.store, "/listed"), explain(kept.store, "/i.png")
    assert [step.url for step in listed.path] == [listed.sitemap, kept.site("/listed")]
    assert (image.state, image.path[-1].via, image.path[-1].text) == ("checked", "asset", "Logo")


def test_an_unseen_url_gets_its_near_misses_and_the_rule_that_would_skip_it(kept):
    result = explain(kept.store, "/docs")
    assert (result.state, result.similar) == ("unseen", [kept.site("/docs/")])
    assert "would be skipped: excluded (skip)" in explain(kept.store, "/skip-too").summary
    with pytest.raises(UsageError):
        explain(kept.store, "ftp://x")


@pytest.mark.slow
def test_a_handler_and_a_limit_are_reasons_too(serve, tmp_path):
    site, store = serve({"/": links("/a", "/b")}), tmp_path / "site.db"
    crawl(site.url, store=store, handler=lambda ctx: ctx.enqueue("/a"), max_pages=1).run()
    queued = explain(store, "/a")
    assert (queued.state, "stopped at --max-pages" in queued.summary) == ("queued", True)
    assert "the handler did not enqueue it" in explain(store, "/b").summary


def test_the_command_prints_for_people_and_as_data(kept):
    shown = run("explain", kept.store, "/gone").stdout
    assert shown.startswith(f"{kept.site('/gone')}\n  crawled at depth 2: HTTP 404\n")
    assert f"  redirect {kept.site('/docs/')}\n" in shown
    assert "\x1b" not in shown
    printed = run("explain", kept.store, "/gone", "-f", "json").stdout
    assert json.loads(printed) == explain(kept.store, "/gone").to_dict()
    rows = run("explain", kept.store, "/private", "-f", "csv").stdout.splitlines()
    assert (len(rows), rows[-1].endswith("(Disallow: /private)")) == (3, True)


def test_an_image_that_was_never_requested_is_not_blamed_on_a_handler(serve, tmp_path):
    site = serve({"/": '<img src="/logo.png">'})
    crawl(site.url, store=tmp_path / "site.db", in_process=True).run()
    assert "only as an asset" in explain(tmp_path / "site.db", "/logo.png").summary
