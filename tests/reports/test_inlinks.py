"""One URL's links are those that the model of the whole site counts."""

from random import Random

import pytest

from sitewalk import crawl, explain, open_store
from sitewalk.reports.site import SiteModel
from tests.support.sites import Reply, links, redirect

pytestmark = pytest.mark.xdist_group("stores")


def test_explain_and_the_audit_count_the_same_links(serve, new_store):
    chance, paths = Random(3), [f"/p{n}" for n in range(24)]
    pages = {path: links(*chance.sample(paths, 4), path + "?utm_source=x") for path in paths[:14]}
    pages |= {path: redirect(chance.choice(paths)) for path in paths[14:22]}
    site, location = serve({"/": links(*paths), **pages}), new_store()
    crawl(site.url, store=location).run()
    with open_store(location) as store:
        model = SiteModel(store)
        # A loop has no end for its links to count for.
        ending = [page for page in model.pages if not model.chain(page)[-1].redirect_to]
        counts = {page.url: model.graph.in_links(page) for page in ending}
        assert {url: explain(store, url).link_count for url in counts} == counts
        assert len(counts) > 20


def test_an_asset_is_linked_from_the_pages_and_stylesheets_that_load_it(serve, new_store):
    site = serve(
        {
            "/": links("/a") + '<link rel=stylesheet href="/s.css"><img src="/é.png?utm_source=x">',
            "/a": '<img src="/moved.png"><img src="/é.png.bak">',
            "/s.css": Reply("p { background: url(é.png) }", type="text/css"),
            "/moved.png": redirect("/%C3%A9.png"),
        }
    )
    location = new_store()
    crawl(site.url, store=location, check_assets=True).run()
    assert sorted(explain(location, "/é.png").linked_from) == [*map(site, ["/", "/a", "/s.css"])]
    assert explain(location, "/s.css").linked_from == [site.url]
