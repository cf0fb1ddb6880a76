from decimal import Decimal

import pytest

from sitewalk import recipes
from tests.recipes.pages import (
    card,
    column,
    detail,
    learned,
    listing,
    new_design,
    old_design,
    page,
    product,
    rows,
)

BEFORE = [detail(n) for n in range(5)]
AFTER = [detail(n, new_design) for n in range(5)]
RECIPE = learned(BEFORE, product(0))


def test_a_redesign_is_repaired_and_the_changes_are_shown():
    assert recipes.needs_repair(RECIPE, AFTER)
    repaired = recipes.repair(RECIPE, AFTER)
    assert rows(repaired.recipe, [detail(9, new_design)]) == rows(RECIPE, [detail(9)])
    assert [line.partition(":")[0] for line in repaired.changes] == ["name", "price", "maker"]
    assert not recipes.needs_repair(repaired.recipe, AFTER)


def test_new_values_in_the_same_markup_are_no_redesign():
    pages = [detail(n + 20, at=n) for n in range(5)]
    assert recipes.repair(RECIPE, pages) == recipes.Repaired(RECIPE, [])


def test_a_redesign_with_no_known_value_left_is_refused():
    with pytest.raises(recipes.UnsureError, match="known value of name"):
        recipes.repair(RECIPE, [detail(n + 20, new_design, at=n) for n in range(5)])


def test_an_earlier_run_supplies_the_values_that_the_samples_lack():
    dearer = [detail(n, price=product(n, 5)["price"]) for n in range(5)]
    pages = [detail(n, new_design, price=product(n, 5)["price"]) for n in range(5)]
    with pytest.raises(recipes.UnsureError, match="price"):
        recipes.repair(RECIPE, pages)
    repaired = recipes.repair(RECIPE, pages, rows(RECIPE, dearer))
    assert column(repaired.recipe, pages, "price")[1] == Decimal("1042.50")


def test_samples_that_have_moved_are_found_by_their_headings():
    def design(**values):
        return new_design(**values).replace("h2", "h1")

    pages = [detail(n, design, at=f"new-{n}") for n in range(5)]
    assert column(recipes.repair(RECIPE, pages).recipe, pages, "price")[1] == Decimal("1037.50")


def test_a_redesign_is_noticed_when_the_samples_are_gone():
    assert not recipes.needs_repair(RECIPE, [detail(n) for n in range(20, 24)])
    with pytest.raises(recipes.UnsureError):
        recipes.repair(RECIPE, [detail(n, new_design) for n in range(20, 24)])


def test_two_places_that_disagree_on_another_page_are_refused():
    def design(name, price, maker):
        other = maker if name == product(0)["name"] else "Yewfield & Sons"
        return f"<h1>{name}</h1><b class=cost>{price}</b><p class=a>{maker}<p class=b>{other}"

    recipe = learned(BEFORE[:1], product(0))
    with pytest.raises(recipes.UnsureError, match="maker is now ambiguous"):
        recipes.repair(recipe, [detail(0, design), detail(1, design)], seeds=2)


def test_fields_that_change_places_in_the_same_markup_are_repaired():
    def design(first, second):
        return lambda name, **_: f"<h1>{name}</h1><ul><li>{first} {name}<li>{second} {name}</ul>"

    before = [detail(n, design("Red", "Blue")) for n in range(4)]
    after = [detail(n, design("Blue", "Red")) for n in range(4)]
    name = product(0)["name"]
    recipe = learned(before, {"name": name, "a": f"Red {name}", "b": f"Blue {name}"})
    assert rows(recipes.repair(recipe, after).recipe, after) == rows(recipe, before)


def test_a_field_that_a_person_edited_is_left_alone():
    edited = recipes.loads(recipes.dumps(RECIPE).replace('label = "Maker"', 'label = "Legs"'))
    assert column(recipes.repair(edited, BEFORE).recipe, BEFORE[:1], "maker") == ["3"]


def test_an_optional_field_may_go_missing():
    def bare(name, price, maker):
        return old_design(name, price, maker).replace(f"<p class=price>{price}</p>", "")

    recipe = learned([*BEFORE, detail(5, bare)], product(0))
    assert not recipes.needs_repair(recipe, [detail(0, bare), detail(1, bare), detail(2)])


def test_a_listing_is_repaired_though_its_samples_have_moved_to_the_next_page():
    def table(path, numbers):
        cells = (
            f"<tr><td><a href=/p/{n}>{{name}}</a><td>{{price}}".format(**product(n))
            for n in numbers
        )
        return page(path, f"<table class=stock>{''.join(cells)}</table>")

    recipe = learned([listing("/", range(6))], {k: product(0)[k] for k in ("name", "price")})
    pages = [table("/", range(6, 12)), table("/2", range(6))]
    expected = rows(recipe, [listing("/", range(6, 12)), listing("/2", range(6))])
    assert rows(recipes.repair(recipe, pages).recipe, pages) == expected


def bare_listing():
    names = "".join(f"<p><a href=/p/{n}>{product(n)['name']}</a> <i>No. {n}</i>" for n in range(6))
    return page("/", f"<h2>From <b>{product(0)['price']}</b></h2><div class=names>{names}</div>")


def test_a_field_that_has_left_the_rows_is_not_taken_from_elsewhere_on_the_page():
    recipe = learned([listing("/", range(6))], {k: product(0)[k] for k in ("name", "price")})
    with pytest.raises(recipes.UnsureError, match="price"):
        recipes.repair(recipe, [bare_listing()])


def test_a_field_that_has_left_the_rows_is_still_read_from_the_detail_pages():
    before = [listing("/", range(6), lambda n: card(n).replace("img", "br")), *BEFORE]
    recipe = learned(before)
    after = [bare_listing(), *BEFORE]
    assert rows(recipes.repair(recipe, after).recipe, after)[:5] == rows(recipe, before)[:5]


def test_a_seed_that_lists_records_in_their_new_markup_does_not_become_one():
    def teaser(n):
        return new_design(**product(n) | {"name": f"<a href=/p/{n}>{product(n)['name']}</a>"})

    def design(**values):
        return new_design(**values).replace("h2", "h1")

    home = page("/", f"<main>{''.join(map(teaser, range(5)))}</main>")
    after = [home, *(detail(n, design) for n in range(5))]
    assert column(recipes.repair(RECIPE, after).recipe, after, "url") == [p.url for p in after[1:]]
