"""A column's name: from its header or label, embedded data, its classes or its type."""

from __future__ import annotations

import re
from collections.abc import Collection
from itertools import count, islice

from turbohtml import Element

from sitewalk.extract.money import has_money
from sitewalk.recipes.columns import Column
from sitewalk.recipes.embedded import record_values
from sitewalk.recipes.locators import cells_of
from sitewalk.recipes.selectors import classes_of, name_quality, names_of, words_of
from sitewalk.recipes.spots import Spot, is_inside, same

PLAIN_NAMES = (
    *("price", "author", "sku", "brand", "availability", "stock", "rating", "description"),
    *("summary", "excerpt", "date", "location", "address", "phone", "email", "company", "category"),
    *("salary", "status", "tags", "label", "website", "title", "name"),
)
"""What sites call the fields that people want, in classes and labels."""
_OLD_PRICE_WORDS = {"old", "was", "compare", "original", "rrp", "strike", "through", "non"}
_VAGUE_WORDS = {
    *("item", "items", "value", "field", "inner", "wrapper", "container", "block", "link", "box"),
    *("main", "entry", "post", "product", "card", "list", "info", "data", "output", "parser"),
    *("ellipsis", "truncate", "clamp", "nowrap", "overflow", "hidden", "only", "body", "text"),
}


def words_around(spot: Spot) -> set[str]:
    """Return the words in the names of a spot's element, and of what only wraps it."""
    if spot.element is None:
        return set(words_of(spot.data.partition(".")[2]))
    near = [spot.element]
    for parent in islice(spot.element.ancestors, 2):
        if isinstance(parent, Element) and parent.text.strip() == spot.element.text.strip():
            near.append(parent)
    return {word for each in near for word in words_of(names_of(each))}


def is_old_price(column: Column) -> bool:
    """Say whether a column has prices that are struck out, or are there for comparison."""
    element = column.first.element
    if column.kind != "money" or element is None:
        return False
    words = words_around(column.first) | {*words_of(column.label)}
    return element.closest("del, s, strike") is not None or not words.isdisjoint(_OLD_PRICE_WORDS)


def name_of(column: Column, taken: Collection[str]) -> str:
    return unused(_best_name(column, taken), taken)


def unused(name: str, taken: Collection[str]) -> str:
    """Return a name, with a number if it is taken."""
    names = (name if n == 1 else f"{name}_{n}" for n in count(1))
    return next(each for each in names if each not in taken and each != "url")


def _best_name(column: Column, taken: Collection[str]) -> str:
    spot = column.first
    is_price = column.kind == "money" and "price" in words_of(column.label)
    if is_price and "price" not in taken and not is_old_price(column):
        return "price"
    if column.is_marked:
        return _identifier(column.label)
    if spot.element is None:
        return _data_name(spot.data)
    for header, cell in cells_of(column.unit.scope.root).items() if column.unit.is_row else ():
        if is_inside(spot.element, cell):
            return _identifier(header)
    if not column.unit.is_row and len(spot.value) > 2:
        for path, value in record_values(column.unit.page.document).items():
            if same(value, spot.value):
                return _data_name(path)
    if itemprop := spot.element.attr("itemprop"):
        return _identifier(itemprop)
    if column.is_name:
        return "name"
    if is_old_price(column):
        return "old_price"
    if column.kind == "money" and not (column.label and "price" in taken):
        return "price"
    if column.kind == "image":
        return "image"
    if column.kind in ("date", "datetime"):
        return "date"
    words = words_around(spot) | {*words_of(column.label)[-1:]}
    if column.kind != "money" and not all(map(has_money, column.values.values())):
        words.discard("price")
    if word := next(filter(words.__contains__, PLAIN_NAMES), ""):
        return word
    if column.label.casefold() == "by":
        return "author"
    if 0 < len(column.label.split()) <= 4 and not column.label[0].islower():
        return _identifier(column.label)
    if len(spot.value) > 40:
        return "description"
    return _class_name(spot.element, column) or column.kind


def _class_name(element: Element, column: Column) -> str:
    for each in islice([element, *element.ancestors], 3):
        if not isinstance(each, Element) or each in column.unit.elements:
            break
        for name in classes_of(each):
            words = [word for word in words_of(name) if word not in _VAGUE_WORDS and len(word) > 2]
            if words and name_quality(name) > 0.5:
                return "_".join(words[-2:])
    return ""


def _data_name(path: str) -> str:
    _, *keys = path.split(".")
    if len(keys) > 1 and keys[-1] in ("name", "url", "text", "value"):
        keys.pop()
    return _identifier(keys[-1] if keys else path)


def _identifier(text: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", text).lower()
    return "_".join(re.findall(r"\w+", spaced)[:4]) or "text"
