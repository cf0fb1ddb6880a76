from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitewalk import recipes
from sitewalk.errors import UsageError
from tests.recipes.pages import SITE, column, detail, listing, page, product, rows

JOINED = recipes.loads("""
[listing]
rows = "li.card"
link = "h3 a"
fields.name = { css = "h3" }
fields.price = { css = ".price", type = "money" }

[detail]
when = "div.product"
fields.maker = { css = "td", label = "Maker" }
""")


def test_a_listing_is_joined_to_its_detail_pages():
    assert rows(JOINED, [listing("/", [1]), detail(1)]) == [
        {
            "url": f"{SITE}/p/1",
            "name": "Ash stool no. 1",
            "price": Decimal("1037.50"),
            "currency": "GBP",
            "maker": "Pinefield & Sons",
        }
    ]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.permutations([listing("/a", [1, 2]), listing("/b", [2, 3]), *map(detail, [1, 2, 4])]))
def test_each_record_comes_once_in_whatever_order_the_pages_do(pages):
    found = sorted((r["url"][-1], bool(r["name"]), bool(r["maker"])) for r in rows(JOINED, pages))
    assert found == [("1", True, True), ("2", True, True), ("3", True, False), ("4", False, True)]


def test_a_link_that_redirects_is_joined_to_where_it_ends():
    pages = [listing("/", [1]), detail(1, at="new")]
    records = [record for each in pages for record in recipes.apply(JOINED, each)]
    (row,) = recipes.join(JOINED, records, lambda url: url.replace("/p/1", "/p/new"))
    assert (row["url"], row["maker"]) == (f"{SITE}/p/new", product(1)["maker"])


def test_one_page_at_two_urls_is_one_record_but_equal_values_alone_are_not():
    pages = [detail(1), detail(1, at="copy"), detail(9)]
    assert len(rows(recipes.loads('[detail.fields.name]\ncss = "h1"'), pages)) == 2
    assert column(recipes.loads('[detail.fields.legs]\ncss = "td"'), pages[1:], "legs") == [
        "3",
        "3",
    ]


def test_equal_rows_count_on_one_page_and_not_on_its_copy():
    recipe = recipes.loads('[listing]\nrows = "main p"\nfields.text.css = ":scope"')
    body = "<main><p>Tea<p>Tea<p>Milk</main>"
    assert column(recipe, [page("/", body), page("/?x", body)], "text") == ["Tea", "Tea", "Milk"]


@pytest.mark.parametrize(
    ("locator", "value"),
    [
        ('css = "a@href"', f"{SITE}/a"),
        ('css = "p", text = 2', "Leeds"),
        ('css = "p", label = "town", text = 1', "Leeds"),
        ("css = \"p\", pattern = 'Town: (\\w+)'", "Leeds"),
        ('data = "Product.offers.price"', "12.5"),
        ('css = "h6", otherwise = [{ css = "b" }]', "Town"),
    ],
)
def test_a_locator_finds_its_value(locator, value):
    data = '{"@type": "Product", "offers": [{"price": 12.5}]}'
    body = f"<p>Mill<br><b>Town:</b> Leeds</p><script type=application/ld+json>{data}</script>"
    recipe = recipes.loads(f"[detail]\nfields.x = {{ {locator.replace('a@', 'main a@')} }}")
    assert column(recipe, [page("/", f"<main>{body}<a href=a>A</a></main>")], "x") == [value]


def test_a_cell_is_found_by_its_header_past_spans():
    recipe = recipes.loads('[listing]\nrows = "tr"\nfields.size.column = "Size"')
    table = (
        "<table><tr><th>Kind<th>Model<th>Size<tr><td rowspan=2>Mast<td>A<td>S<tr><td>B<td>M"
        "<tr><td colspan=2>Kit<td>L</table>"
    )
    assert column(recipe, [page("/", table)], "size") == ["S", "M", "L"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no fields"),
        ("[detail", "line 1|end of document"),
        ('[detail.fields.a]\ncs = "p"', "unknown field `cs`"),
        ('[detail.fields.a]\ncss = "p["', "not a CSS selector"),
        ('[detail.fields.a]\ncss = "+"', "not a CSS selector"),
        ('[detail.fields.a]\ncss = "p"\ntype = "float"', "float"),
        ('[detail.fields.a]\ncss = "p"\npattern = "("', "not a regular expression"),
        ('[detail.fields.url]\ncss = "p"', "another name"),
        ('[listing.fields.a]\ncss = "p"', "needs rows"),
        ('[listing]\nrows = "a@href"\nfields.a.css = "p"', "not a CSS selector"),
    ],
)
def test_a_mistake_in_a_recipe_is_named(text, message):
    with pytest.raises(UsageError, match=f"shop.toml: .*({message})"):
        recipes.loads(text, "shop.toml")
