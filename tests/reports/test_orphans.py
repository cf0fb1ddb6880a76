"""A page is not called an orphan outright if a page that was not read could link to it."""

import pytest

from sitewalk import audit, crawl
from tests.support.sites import Raw, Reply, links, text

CHECKS = ["orphan", "cut_off"]
OPTIONS = {"in_process": True, "sitemaps": True, "max_retries": 0, "render_js": False}


@pytest.fixture
def audited(serve, tmp_path):
    def run(hub, **options):
        site = serve({"/": links("/hub", "/a.pdf", "/gone", *(f"/{n}" for n in range(5)))})
        site.pages |= {f"/{n}": f"<p>Page {n}" for n in range(5)}
        site.pages |= {"/hub": hub, "/lone": links("/island"), "/island": "<p>Island"}
        site.pages["/robots.txt"] = text(f"Sitemap: {site('/map.txt')}")
        site.pages["/map.txt"] = text(site("/lone"))
        crawl(site.url, store=tmp_path / "site.db", **OPTIONS, **options).run()
        return site, audit(tmp_path / "site.db", only=CHECKS)

    return run


@pytest.mark.parametrize(
    ("hub", "options"), [("<p>Hub", {}), (401, {}), ("<p>Hub", {"exclude": "a.pdf"})]
)
def test_an_orphan_and_the_pages_behind_it_are_found(audited, hub, options):
    site, result = audited(hub, **options)
    found = {each.check: [row.url for row in each.examples] for each in result.findings}
    assert found == {"orphan": [site("/lone")], "cut_off": [site("/island")]}
    assert not any("unless" in each.examples[0].detail for each in result.findings)


@pytest.mark.parametrize(
    ("hub", "options"),
    [
        (Reply(links("/lone"), 503), {}),
        (Raw(b""), {}),
        ("<div id=root></div><script src=/app.js></script>", {}),
        ("<p>word " * 1000 + links("/lone"), {"max_body": 2000}),
    ],
    ids=["failed", "silent", "shell", "cut"],
)
def test_a_page_that_was_not_read_may_link_to_it(audited, hub, options):
    site, result = audited(hub, **options)
    doubt = f"unless an unread page links to it: {site('/hub')}"
    assert [each.examples[0].detail.endswith(doubt) for each in result.findings] == [True, True]


def test_no_page_is_called_an_orphan_if_the_user_excluded_some(audited):
    site, result = audited(links("/lone"), exclude="hub")
    assert result.findings == []
    reason = f"the crawl left out {site('/hub')}, which may hold links"
    assert result.not_run == dict.fromkeys(CHECKS, reason)
