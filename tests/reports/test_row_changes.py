"""`diff` and `export --changed-since` on a scrape's rows and a handler's items."""

import json
from decimal import Decimal

import pytest

from sitewalk import crawl, diff, export, scrape
from tests.support.commands import run
from tests.support.shops import Shop

JOINED = """
[listing]
rows = "li.card"
link = "a"
fields.name = {css = "h3"}
fields.price = {css = ".cost", type = "money"}
[detail]
pages = '^/p/'
fields.added = {css = "td", type = "date"}
"""
WITH_NO_LINK = JOINED.partition("[detail]")[0].replace('link = "a"', "")


def handler(ctx):
    ctx.enqueue_links()
    if price := ctx.doc.select_one(".price"):
        amount = Decimal(price.text.strip("£").replace(",", ""))
        ctx.push_data({"name": ctx.doc.select_one("h1").text, "price": amount})


@pytest.fixture
def shop():
    return Shop()


@pytest.fixture(params=[JOINED, WITH_NO_LINK, None], ids=["joined", "no-link", "handler"])
def read(request, serve, shop, tmp_path):
    """Read the shop into a store of that name."""
    site = serve(shop.pages)

    def read(name, **limits):
        options = {"store": tmp_path / name, "in_process": True, "max_retries": 0, **limits}
        if request.param is None:
            crawl(site.url, handler=handler, **options).run()
        else:
            (tmp_path / "shop.toml").write_text(request.param)
            scrape(site.url, recipe=tmp_path / "shop.toml", **options).run()
        return tmp_path / name

    read.has_own_pages = request.param != WITH_NO_LINK
    return read


def changes(old, new):
    rows = diff(old, new, fields="rows").rows
    return sorted((each.change, each.row["name"], each.changes) for each in rows)


def test_rows_are_new_changed_or_gone_wherever_they_have_moved(read, shop, tmp_path):
    old = read("old.db")
    del shop.products[2]
    shop.products[7]["price"] = Decimal("12.00")
    shop.products[13] = {"name": "Tin mug", "price": Decimal("4.00")}
    new = read("new.db")
    expected = [
        ("changed", "Willow basket", "price 691.50 → 12.00"),
        ("gone", "Brass lamp", ""),
        ("new", "Tin mug", ""),
    ]
    assert changes(old, new) == expected
    assert export(new, tmp_path / "c.json", items=True, changed_since=old) == 3
    rows = json.loads((tmp_path / "c.json").read_text("utf-8"))
    assert sorted((row["change"], row["name"], row["changes"] or "") for row in rows) == expected


def test_a_page_that_fails_changes_and_removes_no_row(read, shop):
    old = read("old.db")
    shop.answers = {"/?page=3": 500, "/p/1": 500}
    new = read("new.db")
    assert changes(old, new) == []
    assert diff(old, new, fields="rows").uncompared_rows >= 2


@pytest.mark.parametrize("read", [JOINED], indirect=True, ids=["joined"])
@pytest.mark.parametrize("limits", [{}, {"max_pages": 3}], ids=["failure", "limit"])
def test_what_only_the_earlier_crawl_missed_is_exported_but_no_change(read, shop, tmp_path, limits):
    shop.answers = {"/p/1": 500}
    old = read("old.db", **limits)
    shop.answers = {}
    new = read("new.db")
    assert changes(old, new) == []
    assert export(new, tmp_path / "c.json", items=True, changed_since=old) >= 1


def test_a_row_whose_own_page_is_gone_is_gone_though_other_pages_fail(read, shop):
    old = read("old.db")
    del shop.products[1]
    shop.answers = {"/about": '<a href="/p/1">Stool</a>', "/?page=3": 500}
    expected = [("gone", "Oak stool", "")] if read.has_own_pages else []
    assert changes(old, read("new.db")) == expected


@pytest.mark.parametrize("read", [JOINED], indirect=True, ids=["joined"])
def test_the_command_shows_each_changed_value(read, shop):
    old = read("old.db")
    shop.products[7]["price"] = Decimal("12.00")
    shown = run("diff", old, read("new.db"), "--exit-code", code=1).stdout
    assert shown.startswith("1 row changed\n")
    assert "/p/7 (Willow basket): price 691.50 → 12.00\n" in shown
