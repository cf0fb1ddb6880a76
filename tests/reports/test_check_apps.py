"""The link check on pages that lean on JavaScript."""

import pytest

from sitewalk import check
from tests.support import browsers as fixtures
from tests.support.browsers import app

chromium = fixtures.chromium

ROUTES = """const routes = {
  '/': '<h1>Shop</h1><a href=/tea>Tea</a><a href=/lost>Lost</a><a href=/blank>Blank</a>'
    + '<img src=/missing.png>',
  '/tea': '<h1>Tea</h1><p>Green and black.',
  '/blank': '',
};
show(routes[location.pathname] ?? '<h1>Page not found</h1>');"""


@pytest.mark.slow
def test_an_app_that_answers_every_path_does_not_pass_its_dead_ones(serve, chromium):
    site = serve({"*": app(ROUTES), "/sitemap.xml": 404})
    report = check(site.url, render_js=True, workers=1, timeout=120)
    assert {each.url.removeprefix(site.origin): each.verdict for each in report.targets} == {
        "/lost": "broken",
        "/missing.png": "broken",
        "/blank": "unverified",
    }


def test_a_refresh_for_visitors_without_scripts_does_not_excuse_a_missing_fragment(serve):
    refresh = "<noscript><meta http-equiv=refresh content='0; url=/plain'></noscript>"
    site = serve({"/": f"<head>{refresh}</head><a href=#lost>Lost</a>", "/plain": "Plain"})
    report = check(site.url, in_process=True)
    assert [each.url for each in report.broken] == [site("/#lost")]
