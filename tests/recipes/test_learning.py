from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitewalk import recipes
from sitewalk.errors import UsageError
from sitewalk.extract.document import Document
from tests.recipes.pages import (
    SITE,
    WOODS,
    column,
    detail,
    learned,
    listing,
    old_design,
    page,
    product,
    rows,
)

DETAILS = [detail(n) for n in range(6)]
ABOUT = page("/about", "<main><h1>About us</h1><p>We make stools.</p></main>")


def names(numbers):
    return [product(n)["name"] for n in numbers]


def test_one_example_gives_every_record_and_no_other_page():
    recipe = learned([*DETAILS, ABOUT, listing("/", range(6))], product(0))
    contact = page("/contact", "<main><h1>Write to us</h1></main>")
    found = rows(recipe, [contact, listing("/2", range(20, 26)), detail(20)])
    assert [(row["name"], row["price"], row["maker"]) for row in found] == [
        ("Birch stool no. 20", Decimal("1740.50"), "Birchfield & Sons")
    ]


def test_a_missing_field_is_empty_and_not_its_neighbours_value():
    def design(name, price, maker):
        row = f"<tr><td>Maker:<td>{maker}" if maker else ""
        return f"<h1>{name}</h1><table>{row}<tr><td>Seller:<td>Hill & Sons</table>"

    example = {"name": product(0)["name"], "maker": product(0)["maker"]}
    pages = [detail(0, design), detail(1, design), detail(2, design, maker="")]
    recipe = learned(pages, example, seeds=3)
    assert column(recipe, pages, "maker") == [example["maker"], product(1)["maker"], None]


def test_other_pages_show_which_of_two_places_is_the_field():
    def design(name, price, maker):
        return f"<p class=maker>Oakfield & Sons</p><h1>{name}</h1><div><i>{maker}</i></div>"

    pages = [detail(n, design) for n in range(4)]
    recipe = learned(pages, {"maker": "Oakfield & Sons"})
    assert column(recipe, [detail(5, design)], "maker") == [product(5)["maker"]]


@pytest.mark.parametrize(
    ("body", "example", "expected"),
    [
        ("<p class=by>By <b>Ann</b> <i>No{n}</i></p>", "Ann No0", "Ann No7"),
        ("<p>Its call sign is KX{n}9, for now.</p>", "KX09", "KX79"),
        ("<p>Mill Lane<br>Town {n}<br>England</p>", "town 0", "Town 7"),
        ("<p class=cost><small>£</small>7{n}<sup>50</sup></p>", "70.50", Decimal("77.50")),
        ("<p class=cost>£1,29{n}.00</p>", "1290", Decimal(1297)),
        ("<script>window.app = {{sku: 'K{n}'}}</script>", "K0", "K7"),
        ("<img class=photo src=/i/{n}.jpg>", "/i/0.jpg", f"{SITE}/i/7.jpg"),
        ("<a class=manual href=/m/{n}>Manual</a>", f"{SITE}/m/0", f"{SITE}/m/7"),
    ],
)
def test_a_value_may_span_elements_be_part_of_a_text_or_be_a_link(body, example, expected):
    pages = [page(f"/{n}", f"<h1>Item {n}</h1>" + body.format(n=n)) for n in (0, 1, 2, 7)]
    assert column(learned(pages[:3], {"x": example}), pages[3:], "x") == [expected]


def test_a_value_that_is_not_there_shows_the_nearest_text():
    with pytest.raises(UsageError, match=r"name: 'Oak stol no. 0' .* 'Oak stool no. 0'"):
        recipes.learn(DETAILS, {"name": "Oak stol no. 0"})


def test_an_example_on_a_listing_gives_its_rows_with_their_links_and_its_heading():
    example = {"name": product(2)["name"], "price": product(2)["price"], "kind": "Stools"}
    found = rows(learned([listing("/", range(6))], example), [listing("/2", [8, 9]), ABOUT])
    assert [(row["url"], row["name"], row["kind"]) for row in found] == [
        (f"{SITE}/p/{n}", product(n)["name"], "Stools") for n in (8, 9)
    ]


def test_a_record_may_be_a_run_of_siblings():
    terms = "".join(
        f"<dt><a href=/p/{n}>{name}</a><dd>Seats {n}" for n, name in enumerate(names(range(5)))
    )
    pages = [page("/", f"<dl>{terms}</dl>")]
    recipe = learned(pages, {"name": product(1)["name"], "note": "Seats 1"})
    assert column(recipe, pages, "note") == [f"Seats {n}" for n in range(5)]


def test_a_link_that_rows_share_is_not_their_key():
    def quote(n):
        return f"<li class=quote><q>Saying number {n}</q> <a href=/by/{n % 3}>Sage {n % 3}</a>"

    pages = [listing("/", range(8), quote)]
    assert len(rows(learned(pages, {"text": "Saying number 1"}), pages)) == 8


def test_with_no_example_a_shop_gives_its_products_with_the_useful_columns_first():
    pages = [listing("/", range(8)), *DETAILS, ABOUT]
    recipe = learned(pages)
    assert list(recipe.types)[:4] == ["url", "name", "price", "currency"]
    found = rows(recipe, pages)
    assert sorted(row["name"] for row in found) == sorted(names(range(8)))
    assert found[0]["maker"] == product(0)["maker"]


def test_seeds_that_are_records_give_a_row_each_in_spite_of_their_teasers():
    def design(name, price, maker):
        teasers = "".join(f"<li><a href=/x/{n}>{name} {n}</a> <b>£{n}</b>" for n in range(3))
        story = f"<p>{name} was made by {maker}. " * 6
        return f"<h1>{name}</h1><p class=price>{price}</p>{story}<ul>{teasers}</ul>"

    pages = [detail(n, design) for n in range(5)]
    assert column(learned(pages, seeds=5), pages, "name") == names(range(5))


def test_a_tables_headers_name_its_columns_and_other_tables_stay_out():
    def table(headers, count):
        cells = "".join(f"<tr><td>Model {n}<td>{n},5 kg<td>{n + 1}.3.2021" for n in range(count))
        return f"<table><tr>{''.join(f'<th>{each}' for each in headers)}{cells}</table>"

    pages = [page("/", table(["Modell", "Gewicht", "Seit"], 6), lang="de")]
    found = rows(learned(pages), [*pages, page("/x", table("ABC", 9))])
    assert len(found) == 6
    assert (found[1]["gewicht"], str(found[1]["seit"])) == (Decimal("1.5"), "2021-03-02")


def test_a_price_in_pieces_is_one_column():
    def card(n):
        price = f"<span class=cost><i>$</i><span>7{n}</span><span class=cents>0{n}</span></span>"
        return f"<li class=card><h3><a href=/p/{n}>{product(n)['name']}</a></h3>{price}"

    pages = [listing("/", range(6), card)]
    recipe = learned(pages)
    assert list(recipe.types) == ["url", "name", "price", "currency"]
    assert column(recipe, pages, "price")[5] == Decimal("75.05")


def test_the_other_kinds_of_record_are_named():
    staff = "".join(f"<li><a href=/s/{n}>Joiner {n}</a> <i>Bench {n}</i>" for n in range(4))
    pages = [listing("/", range(8)), page("/staff", f"<ol>{staff}</ol>")]
    assert recipes.learn(pages).others == [f"4 rows on {SITE}/staff, such as 'Joiner 0 | Bench 0'"]


def test_a_site_with_no_records_is_refused():
    with pytest.raises(recipes.UnsureError, match="no records"):
        recipes.learn([ABOUT])


def test_sampling_reaches_the_siblings_of_an_example_and_ends():
    site = {each.url: each for each in [*map(detail, range(90)), listing("/c/3", range(90))]}
    pages = [detail(0)]
    asked = {pages[0].url}
    while urls := recipes.wanted_samples(pages, asked):
        assert asked.isdisjoint(urls)
        asked.update(urls)
        pages += [site[url] for url in urls if url in site]
    assert len(asked) < 50
    assert sum("/p/" in each.url for each in pages) > 10


SOUP = st.lists(
    st.sampled_from(
        [
            *("<div class='a:b 1x'>", "<li>", "<ul id=9>", "<tr><td>", "<th colspan=0>", "<table>"),
            *("</div>", "<a href=/x>", "<a href=http://[>", "<x:y z=1>", "<br>", "<h1>", "<dt>"),
            *(
                "<p hidden>",
                "<svg><a>",
                "<img src=a>",
                "Size: ",
                "£5",
                "(a[",
                "Tea ",
                "<b class=a@b>",
            ),
        ]
    ),
    max_size=40,
).map("".join)


@settings(max_examples=120, derandomize=True, deadline=None)
@given(SOUP, SOUP)
def test_whatever_the_markup_a_recipe_gives_its_example_back_and_needs_no_repair(before, after):
    pages = [Document(f"{SITE}/{n}", f"<body>{before}<p>Stool{n}</p>{after}") for n in range(2)]
    recipe = learned(pages, {"name": "Stool0"}, seeds=2)
    assert "Stool0" in column(recipe, pages, "name")
    assert not recipes.needs_repair(recipe, pages)
    try:
        assert rows(learned(pages, seeds=2), pages)
    except recipes.UnsureError as error:
        assert "no records" in str(error)


def test_a_records_own_page_is_no_row_though_it_has_a_rows_markup():
    def post(n, link=True):
        title = f"<a href=/p/{n}>Post {n}</a>" if link else f"Post {n}"
        return f"<article class=post><h2>{title}</h2><p>It tells of gauge {n}.</p></article>"

    own = [page(f"/p/{n}", f"<main>{post(n, link=False)}</main>") for n in range(4)]
    pages = [page("/", f"<main>{''.join(map(post, range(4)))}</main>"), *own]
    recipe = learned(pages, {"title": "Post 1"})
    assert column(recipe, pages, "url") == [each.url for each in own]


def test_fields_of_one_name_stay_apart_if_the_listing_and_the_page_disagree():
    def card(n):
        name = product(n)["name"]
        return f"<li><h3><a href=/p/{n}>{name}</a></h3><i class=author>Joiner {n}</i>"

    def design(name, price, maker):
        return f"<h1>{name}</h1><p class=author>{maker}</p><p>Basket: <b>£0</b>"

    pages = [listing("/", range(6), card), *(detail(n, design) for n in range(6))]
    row = rows(learned(pages), pages)[0]
    assert (row["author"], row["author_2"]) == ("Joiner 0", product(0)["maker"])


def test_a_form_below_a_records_url_is_no_second_record():
    def with_review(n):
        return detail(n, lambda **values: old_design(**values) + f"<a href=/p/{n}/review>Rate</a>")

    def form(n):
        return page(f"/p/{n}/review", old_design(**product(n)) + "<textarea></textarea>", "Rate")

    pages = [*map(with_review, range(6)), form(1), form(2), ABOUT]
    for recipe in (learned(pages, product(0)), learned([listing("/", range(6)), *pages])):
        assert column(recipe, [with_review(9), form(9)], "url") == [SITE + "/p/9"]


def test_a_short_list_of_bare_links_leads_to_records():
    bare = listing("/all", range(3), lambda n: f"<li><a href=/p/{n}>{WOODS[n]}</a>")
    recipe = learned([page("/", "<main><a href=/all>Stools</a></main>"), bare, *DETAILS[:3]])
    assert column(recipe, [bare, ABOUT, detail(9)], "name") == names([9])


def test_an_occasional_comment_gives_no_column():
    def post(n):
        comment = f"<div id=comments><p>Author: <b class=author>Reader {n}</b></div>" * (n % 2)
        return detail(n, lambda **values: old_design(**values)[: -len("</main>")] + comment)

    recipe = learned([post(n) for n in range(9)], seeds=9)
    assert list(recipe.fields) == ["name", "price", "maker", "legs"]
