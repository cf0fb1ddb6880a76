"""Finding, ranking and naming the columns of records for which no example is given."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from statistics import fmean, median

from turbohtml import Element, Node

from sitewalk.extract.lines import text_of
from sitewalk.extract.regions import UNSEEN
from sitewalk.recipes.candidates import label_of
from sitewalk.recipes.embedded import embedded_values
from sitewalk.recipes.locators import (
    Scope,
    attribute_of,
    cells_of,
    piece_text,
    pieces,
    spaced_text,
    trimmed,
)
from sitewalk.recipes.recipe import Field
from sitewalk.recipes.selectors import classes_of, name_quality, names_of, step_of, words_of
from sitewalk.recipes.spots import Page, Spot, fold, is_block, same
from sitewalk.recipes.values import MONEY, is_money, kind_of
from sitewalk.recipes.voting import choose

MAX_COLUMNS = 15
_FIELD_WORDS = (
    *("price", "author", "sku", "brand", "availability", "stock", "rating", "description"),
    *("summary", "excerpt", "date", "location", "address", "phone", "email", "company", "category"),
    *("salary", "status", "tags", "title", "name", "website"),
)
_VAGUE_WORDS = {
    *("item", "items", "value", "field", "inner", "wrapper", "container", "block", "wp", "mw"),
    *("link", "box", "main", "entry", "post", "product", "card", "list", "info", "data", "js"),
}
_DATA_NOISE = re.compile(
    r"^(?:WebSite|WebPage|BreadcrumbList|Organization|ImageObject|SiteNav|ItemList|SearchAction)"
    r"|\.(?:publisher\.|review\.|isPartOf|mainEntityOfPage|potentialAction|video|comment\.)"
    r"|(?:(?<!image)\.url|width|height|sameAs|priceCurrency|bestRating|worstRating)$"
)
_INLINE_LABEL = re.compile(r"([^\W\d][^:：\d]{1,30}[:：]\s*)(?!//)(\S.*)", re.S)
_CONTACT = re.compile(r"\+?[\d ()./-]{9,20}|\S+@\S+\.\w+|(?:https?://|www\.)\S+")
_CONTROLS = {*UNSEEN, "button", "select", "textarea", "svg", "noscript"}
_MAX_SPOTS = 1500


@dataclass
class Unit:
    """One record: a page, or a row with the elements that belong to it."""

    page: Page
    scope: Scope
    elements: list[Element]

    @property
    def is_row(self) -> bool:
        return isinstance(self.scope.root, Element)


@dataclass
class Column:
    """The spots that the records have at one place, or after one label."""

    label: str
    spots: dict[int, Spot] = field(default_factory=dict)
    places: list[int] = field(default_factory=list)
    """How many spots lie between each of these and its record's heading."""
    repeats: list[int] = field(default_factory=list)
    """How many spots of its record have the same path."""
    is_first: bool = True
    score: float = 0.0

    @cached_property
    def values(self) -> dict[int, str]:
        return {n: spot.value for n, spot in self.spots.items()}

    @cached_property
    def first(self) -> Spot:
        return next(iter(self.spots.values()))

    @cached_property
    def kind(self) -> str:
        if self.first.attribute.endswith("src"):
            return "image"
        return Counter(map(kind_of, self.values.values())).most_common(1)[0][0]


def find_fields(units: Sequence[Unit]) -> dict[str, Field]:
    """Return the most useful fields of some records of one kind, the best first."""
    columns = _columns(units)
    texts = Counter(text for unit in units for text in {trimmed(t.data) for t in unit.page.texts})
    for column in columns:
        column.score = _usefulness(column, units, texts)
    columns.sort(key=lambda column: -column.score)
    fields: dict[str, Field] = {}
    taken: list[Column] = []
    for column in columns:
        if column.score <= 0 or len(fields) == MAX_COLUMNS:
            break
        if any(_repeats(column, other) for other in taken):
            continue
        name = _unused(_name(column, units, is_first=not fields), fields)
        home, *rest = column.spots
        others = [n for n in range(len(units)) if n != home]
        known = {others.index(n): column.values[n] for n in rest}
        scopes = [units[n].scope for n in others]
        hints = frozenset(words_of(name))
        if choice := choose([column.first], units[home].scope, scopes, hints, known):
            fields[name] = choice.field
            taken.append(column)
    return fields


def _columns(units: Sequence[Unit]) -> list[Column]:
    columns: dict[Hashable, Column] = {}
    for n, unit in enumerate(units):
        spots = list(islice(_spots(unit), _MAX_SPOTS))
        paths = [_path(spot, unit) for spot in spots]
        totals = Counter(paths)
        heading = _heading_place(spots, unit)
        counts: Counter[Hashable] = Counter()
        for place, (spot, path) in enumerate(zip(spots, paths, strict=True)):
            counts[path] += 1
            label = _label(spot, unit)
            keys: list[tuple[Hashable, str]] = [((path, counts[path]), "")]
            if label:
                keys = [((label.casefold(), path[1:], spot.element and spot.element.tag), label)]
            elif spot.node and (before := label_of(spot.node)[0]):
                keys.append(((before, path), ""))
            for key, name in keys:
                column = columns.setdefault(key, Column(name, is_first=counts[path] == 1))
                if n not in column.spots:
                    column.spots[n] = spot
                    column.places.append(place - heading)
                    column.repeats.append(totals[path])
    least = min(len(units), max(2, len(units) * (0.15 if units[0].is_row else 0.3)))
    return [column for column in columns.values() if len(column.spots) >= least]


def _heading_place(spots: list[Spot], unit: Unit) -> int:
    """Return which spot is the record's name: the heading that the page's title has too."""
    if unit.is_row:
        return 0
    rates = [_heading_rate(spot, unit.page) for spot in spots]
    return rates.index(max(rates)) if rates else 0


def _heading_rate(spot: Spot, page: Page) -> float:
    if spot.element is None or spot.attribute or len(spot.value) < 3:
        return 0.0
    title = fold(page.document.title or "")
    share = len(fold(spot.value)) / len(title) if title and fold(spot.value) in title else 0.0
    level = {"h1": 1.0, "h2": 0.4, "h3": 0.2}
    heading = spot.element.closest("h1, h2, h3")
    rate = level[heading.tag] if heading is not None else 0.0
    return rate + (0.5 + share if share else 0.0) - 0.7 * page.is_frame(spot.element)


def _spots(unit: Unit) -> Iterator[Spot]:
    """Yield whatever in a record could be the value of a column."""
    if not unit.is_row:
        for path, value in islice(embedded_values(unit.page.document).items(), 200):
            if not _DATA_NOISE.search(path):
                yield Spot(value, data=path)
    stack = unit.elements[::-1]
    while stack:
        element = stack.pop()
        if element.tag in _CONTROLS or (element in unit.page.hidden and not unit.is_row):
            continue
        if not unit.is_row and element.tag in ("nav", "footer") and unit.page.is_frame(element):
            continue
        children = [child for child in element if isinstance(child, Element)]
        yield from _own_spots(element, children, unit)
        if not _is_split_price(element, children):
            stack += reversed(children)


def _is_split_price(element: Element, children: list[Element]) -> bool:
    if not 0 < len(children) < 6 or len(element.text) > 200:
        return False
    return is_money(spaced_text(element)) and not any(is_money(text_of(c)) for c in children)


def _own_spots(element: Element, children: list[Element], unit: Unit) -> Iterator[Spot]:
    if element.tag == "img":
        name = "data-src" if element.attr("data-src") else "src"
        url = attribute_of(element, name, unit.page.document)
        if url.startswith("http"):
            yield Spot(url, element, attribute=name)
        return
    if moment := element.attr("datetime"):
        yield Spot(moment, element, attribute="datetime")
        return
    own = pieces(element)
    filled = [child for child in children if any(child.stripped_strings)]
    is_line = not any(is_block(each) for each in element.iter_elements())
    is_prose = len(filled) > 1 and sum(child.tag == "p" for child in filled) > 0.6 * len(filled)
    is_cell = element.tag in ("td", "th") and unit.is_row and element.parent == unit.scope.root
    is_whole = is_line or is_cell or _is_split_price(element, children)
    is_wrapper = not own and len(filled) == 1 and not is_cell and not is_block(element)
    if (is_whole or (is_prose and not unit.is_row)) and not is_wrapper:
        text = trimmed(text_of(element))
        if re.search(r"\w", text):
            yield from _with_parts(Spot(text, element), has_label=not filled)
    if filled or not is_line:
        for node in own:
            yield from _with_parts(Spot(trimmed(piece_text(node)), element, node), has_label=True)


def _with_parts(spot: Spot, has_label: bool) -> Iterator[Spot]:
    """Yield a spot, or what follows a label in its text, and an amount that is part of it."""
    text = spot.value
    labelled = _INLINE_LABEL.fullmatch(text)
    is_heading = spot.element is not None and spot.element.closest("h1, h2, h3, a") is not None
    if labelled and not is_heading:
        yield replace(spot, value=labelled[2], before=labelled[1], weight=-0.3 * (not has_label))
    yield spot
    if not labelled and len(text) < 40 and not is_money(text) and (money := re.search(MONEY, text)):
        yield replace(spot, value=money[0], before=text[: money.start()], after=text[money.end() :])


def _path(spot: Spot, unit: Unit) -> tuple[Hashable, ...]:
    if spot.element is None:
        return (spot.data,)
    steps = []
    for each in islice([spot.element, *spot.element.ancestors], 5):
        if isinstance(each, Element) and each in unit.elements:
            steps.append(str(unit.elements.index(each)))
            break
        if isinstance(each, Element):
            is_cell = each.tag in ("td", "th") and unit.is_row
            place = sum(isinstance(n, Element) for n in each.previous_siblings) if is_cell else ""
            steps.append(f"{each.tag}{place}" if is_cell else step_of(each))
    return (tuple(steps), spot.piece is not None, spot.attribute, spot.is_partial)


def _label(spot: Spot, unit: Unit) -> str:
    """Return the header or the label that the page gives a spot."""
    if spot.node is None or spot.attribute.endswith("src"):
        return ""
    if spot.before.rstrip().endswith((":", "：")):
        return trimmed(spot.before)
    cells = cells_of(unit.scope.root) if unit.is_row else {}
    for header, cell in cells.items():
        if cell == spot.element and spot.piece is None and not spot.is_partial:
            return header
    if cells:
        return ""
    label, is_marked = label_of(spot.node)
    return label if is_marked else ""


def _usefulness(column: Column, units: Sequence[Unit], texts: Counter[str]) -> float:
    """Rate a column. One that rates 0 or less is not worth having."""
    values = list(column.values.values())
    spot = column.first
    unit = units[next(iter(column.spots))]
    variety = (len(set(values)) - 1) / (len(values) - 1) if len(values) > 1 else 0.3
    words = _words_around(spot)
    is_named = not words.isdisjoint(_FIELD_WORDS)
    is_marked = bool(column.label or spot.data)
    is_heading = not unit.is_row and median(column.places) == 0 and spot.element is not None
    if not variety and not (column.label or column.kind == "money" or is_named):
        return 0.0
    if len(units) == 1 and not (is_marked or is_named or is_heading or column.kind != "text"):
        return 0.0
    length = median(map(len, values))
    score = 1.0 + 1.2 * min(variety * 2, 1) - 0.8 * (not variety)
    score += 1.5 * bool(column.label) + 0.8 * is_named + 0.3 * bool(spot.data) + spot.weight
    score += {"money": 1.6, "date": 0.8, "datetime": 0.8, "image": -0.3}.get(column.kind, 0.0)
    score += (
        0.8 * all(map(_CONTACT.fullmatch, values[:3])) * (column.kind == "text" and not spot.data)
    )
    score -= 0.5 * (length > 200) + 0.5 * (length < 2)
    if spot.element is None:
        return (score - 0.4 * spot.data.count(".")) * len(values) / len(units)
    score -= 1.5 * _holds_label(column, texts, len(units))
    score -= 1.0 * _is_compound(spot)
    if unit.is_row:
        score += _row_standing(column, spot.element, variety, length)
    else:
        score += 5.0 * is_heading + _page_standing(column, units)
    return score * math.pow(len(values) / len(units), 0.7)


def _row_standing(column: Column, element: Element, variety: float, length: float) -> float:
    is_text = column.kind == "text" and not column.first.is_partial and variety > 0.7
    is_link = element.closest("a") is not None or element.select_one("a") is not None
    is_heading = element.closest("h1, h2, h3, h4, h5") is not None
    is_title = is_heading or not _words_around(column.first).isdisjoint(("title", "name"))
    score = is_text * (2.5 * is_title + 1.2 * is_link * min(length / 15, 1))
    is_listed = not column.is_first and not column.label and max(column.repeats) > 3
    return score - 0.02 * median(column.places) - 2.5 * is_listed * (len(set(column.repeats)) > 1)


def _page_standing(column: Column, units: Sequence[Unit]) -> float:
    """Favour what is near the heading, and is no item of a list or a menu."""
    distance = median(place if place >= 0 else -3 * place for place in column.places)
    score = 2.0 / (1 + distance / 25) - 1.0
    spots = column.spots.items()
    score -= 2.0 * fmean(units[n].page.is_frame(s.element) for n, s in spots if s.element)
    titles = (fold(s.value) in fold(units[n].page.document.title or "") for n, s in spots)
    score += 1.0 * fmean(titles) * (len(column.first.value) > 3)
    if not column.label and median(column.repeats) > 2:
        score -= 0.8 if column.is_first else 1.3
    return score


def _holds_label(column: Column, texts: Counter[str], count: int) -> bool:
    """Say whether a column's values are labels, or start with one."""
    spot = column.first
    assert spot.node is not None
    if spot.is_partial or spot.attribute:
        return False
    if spot.node.text.rstrip().endswith(":"):
        return True
    starts = {value.partition(":")[0] for value in column.values.values()}
    if len(starts) == 1 and ":" in spot.value and column.kind == "text":
        return True
    return spot.element is not None and not column.label and spot.element.matches("dt, label")


def _is_compound(spot: Spot) -> bool:
    """Say whether a text is made of several elements that have classes of their own."""
    if spot.element is None or spot.piece is not None or is_money(spaced_text(spot.element)):
        return False
    inner = (each for each in spot.element.iter_elements() if any(each.stripped_strings))
    texts = {step_of(each): each.text.strip() for each in inner}
    return len(set(texts.values())) > 1 and spot.element.tag not in ("p", "h1", "td")


def _words_around(spot: Spot) -> set[str]:
    if spot.element is None:
        return set(words_of(spot.data.partition(".")[2]))
    near = [spot.element]
    parent = spot.element.parent
    if isinstance(parent, Element) and parent.text.strip() == spot.element.text.strip():
        near.append(parent)
    return {word for each in near for word in words_of(names_of(each))}


def _repeats(column: Column, taken: Column) -> bool:
    """Say whether a column mostly has the values of another, or the same text with a label."""
    shared = column.values.keys() & taken.values.keys()
    if len(shared) < 0.5 * len(column.values):
        return False
    return sum(_is_copy(column.spots[n], taken.spots[n]) for n in shared) >= 0.8 * len(shared)


def _is_copy(spot: Spot, taken: Spot) -> bool:
    if same(taken.value, spot.value):
        return True
    if spot.node is None or taken.node is None or spot.attribute or taken.attribute:
        return False
    if _is_inside(taken.node, spot.node):  # it adds little but a label
        return len(spot.value) < 2 * len(taken.value) or spot.value.endswith(taken.value)
    return _is_inside(spot.node, taken.node) and len(taken.value) > 150


def _is_inside(node: Node, outer: Node) -> bool:
    return outer in (node, *node.ancestors)


def _name(column: Column, units: Sequence[Unit], is_first: bool) -> str:
    spot = column.first
    unit = units[next(iter(column.spots))]
    if column.label:
        return _identifier(column.label)
    if spot.element is None:
        return _data_name(spot.data)
    if itemprop := spot.element.attr("itemprop"):
        return _identifier(itemprop)
    if not unit.is_row and len(spot.value) > 2:
        for path, value in embedded_values(unit.page.document).items():
            if not _DATA_NOISE.search(path) and same(value, spot.value):
                return _data_name(path)
    if is_first and column.kind == "text":
        return "name"
    if column.kind == "money":
        return "old_price" if spot.element.closest("del, s, strike") else "price"
    words = _words_around(spot)
    if column.kind != "image" and (word := next(filter(words.__contains__, _FIELD_WORDS), "")):
        return word
    if column.kind in ("image", "date", "datetime"):
        return column.kind.removesuffix("time")
    return _name_from_context(column, spot.element, unit)


def _name_from_context(column: Column, element: Element, unit: Unit) -> str:
    """Name a column by the words that always stand before it, or by a class near it."""
    labels = {label_of(spot.node)[0] for spot in column.spots.values() if spot.node}
    label = labels.pop() if len(labels) == 1 else ""
    if label.casefold() == "by":
        return "author"
    for n, each in enumerate(islice([element, *element.ancestors], 3)):
        if each in unit.elements or not isinstance(each, Element):
            break
        for name in classes_of(each):
            words = [word for word in words_of(name) if word not in _VAGUE_WORDS and len(word) > 2]
            if words and name_quality(name) > 0.6:
                return "_".join(words[-2:])
        if n == 0 and 0 < len(label.split()) <= 3:
            return _identifier(label)
    return "description" if len(column.first.value) > 80 else column.kind


def _data_name(path: str) -> str:
    _, *keys = path.split(".")
    if len(keys) > 1 and keys[-1] in ("name", "url", "text", "value"):
        keys.pop()
    return _identifier(keys[-1] if keys else path)


def _identifier(text: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", text).lower()
    return "_".join(re.findall(r"\w+", spaced)[:4]) or "text"


def _unused(name: str, fields: dict[str, Field]) -> str:
    names = (name, *(f"{name}_{n}" for n in range(2, MAX_COLUMNS + 3)))
    return next(each for each in names if each not in fields and each != "url")
