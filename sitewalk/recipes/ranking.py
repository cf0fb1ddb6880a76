"""Choosing the columns that a person would want, when no example says which."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence
from statistics import fmean, median

from turbohtml import Element

from sitewalk.extract.money import has_money, is_money
from sitewalk.recipes.columns import Column, Unit, columns_of
from sitewalk.recipes.groups import groups_of
from sitewalk.recipes.locators import pieces, spaced_text
from sitewalk.recipes.naming import PLAIN_NAMES, is_old_price, name_of, words_around
from sitewalk.recipes.recipe import Field
from sitewalk.recipes.selectors import markup_of, words_of
from sitewalk.recipes.spots import Page, Spot, fold, is_inside, same
from sitewalk.recipes.values import kind_of
from sitewalk.recipes.voting import choose
from sitewalk.standards.urls import origin_of

MAX_COLUMNS = 15
_ENOUGH = 1.0
"""The least that a column must rate."""
_CONTACT = re.compile(r"\+?[\d ()./-]{10,20}|\S+@\S+\.\w+|(?:https?://|www\.)\S+")
_COMMENTS = "#comments, .comments, .comment-list, .comments-area, .wp-block-comments"
_PROPERTIES = {
    *PLAIN_NAMES,
    *("publisher", "published", "publication", "isbn", "ean", "upc", "mpn", "format", "language"),
    *("manufacturer", "model", "type", "color", "colour", "size", "material", "condition", "year"),
    *("weight", "height", "genre", "genres", "director", "directed", "artist", "duration", "team"),
    *("employer", "posted", "city", "country", "telephone", "tel", "web", "cuisine", "engine"),
}
"""Common properties of schema.org's types, as labels and classes word them."""
_OFTEN_EQUAL = {"price", "availability", "stock", "author", "brand", "category", "status"}
_KINDS = {"money": 1.3, "date": 0.8, "datetime": 0.8, "image": 0.0}
_CROWDING = {"money": 1.0, "image": 1.5, "date": 0.3, "datetime": 0.3}
"""How much less a column is worth for each one of its type that is already chosen."""


def find_fields(units: Sequence[Unit], others: Sequence[Page] = ()) -> dict[str, Field]:
    """Return the most useful fields of some records of one kind, the best first.

    `others` are pages of other kinds, which show what belongs to the site and not to a record.
    """
    teasers = {each for unit in units if not unit.is_row for each in _teasers(unit.page)}
    columns = columns_of(units)
    names = [(rate, column) for column in columns if (rate := _name_rate(column, units)) > 0]
    if names:
        max(names, key=lambda each: each[0])[1].is_name = True
    rated = [(_usefulness(column, units, teasers), column) for column in columns]
    rated = [each for each in rated if each[0] > _ENOUGH and not _is_furniture(each[1], others)]
    fields: dict[str, Field] = {}
    taken: list[Column] = []
    kinds: Counter[str] = Counter()

    def worth(item: tuple[float, Column]) -> float:
        score, column = item
        return score - _CROWDING.get(column.kind, 0) * kinds[column.kind]

    while rated and len(fields) + kinds["money"] < MAX_COLUMNS:
        rated.sort(key=worth, reverse=True)
        best = rated.pop(0)
        column = best[1]
        if worth(best) <= _ENOUGH or _adds_nothing(column, taken):
            continue
        name = name_of(column, fields)
        if found := _field_for(column, name, units):
            fields[name] = found
            taken.append(column)
            kinds[column.kind] += 1
    return fields


def _field_for(column: Column, name: str, units: Sequence[Unit]) -> Field | None:
    home, *rest = column.spots
    others = [n for n in range(len(units)) if n != home]
    known = {others.index(n): column.values[n] for n in rest}
    scopes = [units[n].scope for n in others]
    choice = choose([column.first], units[home].scope, scopes, frozenset(words_of(name)), known)
    return choice.field if choice else None


def _teasers(page: Page) -> list[Element]:
    """Return the elements of a record's page that are about other records."""
    return [
        element
        for group in groups_of(page)
        if len(group.rows) > 2 and len(group.columns) > 1 and group.has_links
        if group.richness > 1 and not any(row.select_one("h1") for row in group.rows)
        for row in group.rows
        for element in group.elements(row)
    ]


def _is_furniture(column: Column, others: Sequence[Page]) -> bool:
    """Say whether a column is the site's own: the same on other pages, or a URL of the site."""
    spot = column.first
    page = column.unit.page
    if spot.element is None or spot.attribute:
        return False
    if spot.value.startswith(origin_of(page.url)):
        return True
    if column.variety:
        return column.variety < 0.35 and not column.is_marked and page.is_frame(spot.element)
    css = markup_of(spot.element)
    copies = [any(e.text == spot.element.text for e in each.doc.select(css)) for each in others]
    return page.is_frame(spot.element) or sum(copies) > len(copies) / 2


def _usefulness(column: Column, units: Sequence[Unit], teasers: set[Element]) -> float:
    spot = column.first
    values = list(column.values.values())
    words = words_around(spot) | {*words_of(column.label)}
    is_named = not words.isdisjoint(_PROPERTIES) and len(column.label.split()) < 4
    if not column.variety and not _may_be_equal(column, words):
        return 0.0
    if not column.is_name and not column.unit.is_row and _is_of_others(column, units, teasers):
        return 0.0
    stands_out = column.label or spot.data or is_named or column.is_name or column.kind != "text"
    if len(units) == 1 and not stands_out:
        return 0.0
    length = median(map(len, values))
    score = 1.4 + 0.7 * min(column.variety * 4, 1) - 0.6 * (not column.variety) + spot.weight
    score -= 0.9 * (not words.isdisjoint(("title", "name")) and column.variety < 0.3)
    score += 1.5 if column.is_marked else 0.9 * bool(column.label)
    score += 0.9 * is_named + _KINDS.get(column.kind, 0.0)
    score -= 0.5 * (length > 200) + 0.5 * (length < 2)
    share = math.pow(len(values) / len(units), 0.7)
    if spot.element is None:
        return (score + 0.5 - 0.4 * spot.data.count(".")) * share
    if column.kind in ("text", "number") and all(map(_CONTACT.fullmatch, values[:3])):
        score += 1.2
    score -= 2.5 * _is_wording(column) + 1.0 * _is_compound(spot.element, spot)
    score += 10.0 * column.is_name - 1.0 * is_old_price(column)
    score += _row_standing(column) if column.unit.is_row else _page_standing(column, units, teasers)
    return score * share


def _is_of_others(column: Column, units: Sequence[Unit], teasers: set[Element]) -> bool:
    """Say whether a column links to another record, or is a heading or rare part of comments."""
    elements = [spot.element for spot in column.spots.values() if spot.element]
    if not elements:
        return False
    if all(each.closest(_COMMENTS) for each in elements):
        return len(elements) < len(units) / 2 or elements[0].matches("h2, h3, h4")
    is_teaser = fmean(not teasers.isdisjoint(each.ancestors) for each in elements) > 0.6
    return is_teaser and all(_is_in_link(spot) > 0.7 for spot in column.spots.values())


def _may_be_equal(column: Column, words: set[str]) -> bool:
    """Say whether a column with one value all through the sample is a field all the same."""
    spot = column.first
    if column.is_marked or column.kind == "money":
        return True
    if spot.element is not None and spot.element.closest("label, legend, th, h2, h3, h4"):
        return False
    title = column.unit.page.document.title or ""
    is_in_title = len(spot.value) > 3 and spot.value in title[1:-1]
    is_near = abs(median(column.places)) < 15
    return is_near and (is_in_title or not words.isdisjoint(_OFTEN_EQUAL))


def _name_rate(column: Column, units: Sequence[Unit]) -> float:
    """Rate how likely a column is to have the records' names."""
    spot = column.first
    share = len(column.spots) / len(units)
    if spot.element is None or spot.attribute or share < 0.7 or not column.variety:
        return 0.0
    if not column.unit.is_row:
        return (median(column.places) == 0) * (share - 0.1 * bool(column.label))
    if column.kind != "text" or has_money(spot.value):
        return 0.0
    length = median(map(len, column.values.values()))
    rate = 1.0 - 0.02 * median(column.places) - 1.5 * (length > 150) - spot.is_partial
    rate += 2.0 * (spot.element.closest("h1, h2, h3, h4, h5") is not None)
    rate += 1.0 * (not words_around(spot).isdisjoint(("title", "name", "headline")))
    rate += 0.5 * min(length / 20, 1) - 0.7 * _is_compound(spot.element, spot)
    rate += 2.0 * fmean(_is_in_link(spot) for spot in column.spots.values())
    return float(rate * share * min(column.variety * 1.5, 1))


def _is_in_link(spot: Spot) -> float:
    """Rate from 0 to 1 whether a text is a link, and the link's URL has the same words."""
    link = spot.element and (spot.element.closest("a") or spot.element.select_one("a"))
    if link is None:
        return 0.0
    words = set(words_of(spot.value))
    return 0.5 + 0.5 * len(words & {*words_of(link.attr("href") or "")}) / max(len(words), 2)


def _row_standing(column: Column) -> float:
    """Favour what comes early in a row, and leave out the later items of a list in it."""
    is_listed = not column.is_first and not column.is_marked and len(set(column.repeats) - {1}) > 1
    return -0.02 * median(column.places) - 2.0 * is_listed


def _page_standing(column: Column, units: Sequence[Unit], teasers: set[Element]) -> float:
    """Favour what is near the heading, and is no item of a long list, a menu or a teaser."""
    distance = median(place if place >= 0 else -3 * place for place in column.places)
    score = 2.2 / (1 + distance / 25) - 1.0
    found = [(units[n].page, spot.element) for n, spot in column.spots.items() if spot.element]
    score -= 1.8 * fmean(page.is_frame(element) for page, element in found)
    score -= 0.8 * fmean(element in page.hidden for page, element in found)
    score -= 1.5 * fmean(not teasers.isdisjoint(element.ancestors) for _, element in found)
    titles = [fold(units[n].page.document.title or "") for n in column.spots]
    pairs = zip(column.values.values(), titles, strict=True)
    score += fmean(len(value) > 3 and fold(value) in title for value, title in pairs)
    if not column.is_marked:
        score -= math.log2(median(column.repeats)) * (0.12 if column.label else 0.25)
    return score


def _is_wording(column: Column) -> bool:
    """Say whether a column's values are labels, start with one, or only join other values."""
    spot = column.first
    if spot.element is None or spot.is_partial or spot.attribute:
        return False
    if (spot.piece or spot.element).text.rstrip().endswith(":"):
        return True
    values = set(column.values.values())
    starts = Counter(value.partition(":")[0] for value in values if ": " in value)
    if column.kind == "text" and max(starts.values(), default=0) > len(values) / 2:
        return True
    if column.is_marked:
        return False
    own = pieces(spot.element) if spot.piece is None else []
    if own and spot.element.select_one("a, time") and (start := own[0].data.strip()):
        return len(values) > 1 and all(value.startswith(start) for value in values)
    if spot.piece is not None and len(values) < 3 and len(column.values) > 5:
        return any(any(each.stripped_strings) for each in spot.element.iter_elements("a"))
    return spot.element.matches("dt, label") and not column.is_name


def _is_compound(element: Element, spot: Spot) -> bool:
    """Say whether a text is put together from several elements."""
    if spot.piece is not None or is_money(spaced_text(element)) or element.matches("p, h1, td"):
        return False
    inner = (each for each in element.iter_elements() if any(each.stripped_strings))
    return len({each.text.strip() for each in inner if each.attr("class")}) > 1


def _adds_nothing(column: Column, taken: Sequence[Column]) -> bool:
    """Say whether a column mostly repeats another, is a scrap of one, or is made of others."""
    parts = 0
    for other in taken:
        shared = column.spots.keys() & other.spots.keys()
        pairs = [(column.spots[n], other.spots[n]) for n in shared]
        if len(pairs) < 0.5 * len(column.spots):
            continue
        if sum(_is_copy(*pair) for pair in pairs) >= 0.7 * len(pairs):
            return True
        parts += _holds(*pairs[0])
    return parts > 1


def _is_copy(spot: Spot, taken: Spot) -> bool:
    if same(taken.value, spot.value):
        return True
    if is_money(taken.value) and has_money(spot.value) and not is_money(spot.value):
        return fold(taken.value) in fold(spot.value)
    if taken.value in spot.value and len(spot.value) - 20 < len(taken.value) > 12:
        return True  # such as "Add … to the basket"
    if _holds(spot, taken):  # it adds little but a label
        return len(spot.value) < 2 * len(taken.value) or spot.value.endswith(taken.value)
    is_prose = len(taken.value) > 100 or (taken.element is not None and taken.element.tag == "p")
    is_value = spot.is_partial or _CONTACT.fullmatch(spot.value) or kind_of(spot.value) != "text"
    return is_prose and not is_value and _holds(taken, spot)


def _holds(outer: Spot, inner: Spot) -> bool:
    if inner.node is None or outer.node is None or outer.attribute:
        return False
    is_written = inner.attribute == "datetime" or inner.value in outer.value
    return is_written and is_inside(inner.node, outer.node)
