"""A scraper that broke makes its crawl incomplete."""

import pytest

from sitewalk import crawl, walk_api
from sitewalk.harvest import Harvest, percent
from tests.support.commands import run
from tests.support.sites import Reply, links


def shop(products=4, priced=4):
    pages = {f"/{n}": "<h1>Tea</h1>" + "<b>5</b>" * (n < priced) for n in range(products)}
    return {"/": f"<nav>{links(*pages)}</nav>", **pages}


def handler(ctx):
    ctx.enqueue_links("nav")
    ctx.enqueue_links("a.next")
    if name := ctx.doc.select_one("h1"):
        price = ctx.doc.select_one("b")
        ctx.push_data({"name": name.text, "price": price and price.text})


def scrape(site, **options):
    return crawl(site.url, in_process=True, **options).run()


def test_zero_and_false_are_values_and_a_missing_key_is_none():
    harvest = Harvest([{"a": 0, "b": " ", "c": [""]}, {"a": False, "b": "x"}, {"a": None}, "text"])
    assert harvest.fill_rates == {"a": 0.5, "b": 0.25, "c": 0}
    assert [percent(rate) for rate in (0, 0.001, 0.999, 1)] == ["0%", "under 1%", "99%", "100%"]


def test_a_selector_that_matches_nowhere_exits_3(serve):
    site = serve(shop(priced=2))
    said = run("-l", site.url, "--select", "cost=.cost", "--select", "price=b", code=3).stderr
    assert "--select cost=.cost matched nothing in 5 pages" in said
    assert "2 with a selected value" in said
    assert "Filled: cost 0%, price 40%." in said


def test_a_handler_that_gives_nothing_exits_3(serve, tmp_path):
    (tmp_path / "h.py").write_text("def handler(ctx):\n    ctx.enqueue_links('li.product')\n")
    args = ("-l", serve(shop()).url, "--handler", tmp_path / "h.py")
    assert "enqueue_links('li.product') matched nothing" in run(*args, code=3).stderr
    assert ", 0 items." in run(*args, "--min-items", 0).stderr


def test_a_value_is_enough(serve):
    assert scrape(serve(shop()), handler=lambda ctx: ctx.set_value("a", 1)).problem is None


def test_an_empty_api_is_no_fault(serve):
    site = serve({"/": Reply("[]", type="application/json")})
    assert list(walk_api(site.url, in_process=True)) == []


@pytest.mark.parametrize("how", [{"handler": handler}, {"select": {"name": "h1"}}])
def test_min_items(serve, how):
    site = serve(shop())
    assert scrape(site, min_items=4, **how).problem is None
    assert "4 items, fewer than --min-items 5" in scrape(site, min_items=5, **how).problem


def test_the_counts_cover_every_run_of_a_crawl(serve, tmp_path):
    site = serve(shop(priced=1))
    options = {"handler": handler, "select": {"cost": "b"}, "store": tmp_path / "s.db"}
    scrape(site, max_pages=3, concurrency=1, **options)
    stats = scrape(site, max_pages=100, resume=True, **options)
    assert stats.fill_rates == {"cost": 0.2, "name": 1, "price": 0.25}
    assert stats.unmatched_selectors == ["enqueue_links('a.next')"]
    assert stats.problem is None


@pytest.mark.parametrize("how", [{"handler": handler}, {"select": {"name": "h1", "price": "b"}}])
def test_since_compares_items_and_fill_rates(serve, tmp_path, how):
    site = serve(shop())
    scrape(site, store=tmp_path / "old.db", archive=True, **how)

    def problem(pages):
        site.pages = pages
        return scrape(site, since=tmp_path / "old.db", **how).problem

    assert problem(shop(products=2)) is None
    assert problem(shop(priced=3)) is None
    assert "1 item, and the earlier one 4" in problem(shop(products=1))
    assert "price from" in problem(shop(priced=2))
