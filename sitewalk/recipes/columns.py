"""Every column that some records of one kind could have: their spots, matched up."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

from turbohtml import Element, Node

from sitewalk.extract.lines import text_of
from sitewalk.extract.money import MONEY, is_money
from sitewalk.extract.regions import UNSEEN
from sitewalk.recipes.candidates import label_of
from sitewalk.recipes.embedded import record_values
from sitewalk.recipes.locators import (
    Scope,
    attribute_of,
    cells_of,
    piece_text,
    pieces,
    spaced_text,
    text_before,
    trimmed,
)
from sitewalk.recipes.selectors import step_of
from sitewalk.recipes.spots import Page, Spot, fold, is_block
from sitewalk.recipes.values import kind_of

_INLINE_LABEL = re.compile(r"([^\W\d][^:：]{0,30}[^:：\d][:：]\s*|ISBN[- ]?1[03]:\s*)(?!//)(\S.*)")
_CONTROLS = {*UNSEEN, "button", "select", "textarea", "svg", "noscript"}
_COLUMN_HEADERS = "thead > tr:has(> th + th)"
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

    unit: Unit
    """The first record that has it."""
    label: str
    is_marked: bool
    """The label is marked up as one, and is not just the text that always comes before."""
    is_first: bool
    """No earlier spot of its record has the same path."""
    is_name: bool = False
    spots: dict[int, Spot] = field(default_factory=dict)
    places: list[int] = field(default_factory=list)
    """How many spots lie between each of these and its record's heading."""
    repeats: list[int] = field(default_factory=list)
    """How many spots of its record have the same path."""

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

    @cached_property
    def variety(self) -> float:
        """From 0, if all the values are equal, to 1, if none are."""
        values = self.values.values()
        return (len(set(values)) - 1) / (len(values) - 1) if len(values) > 1 else 0.3


def columns_of(units: Sequence[Unit]) -> list[Column]:
    """Return the columns that enough of the records have."""
    columns: dict[Hashable, Column] = {}
    labelled = [
        {spot: _label(spot, unit) for spot in islice(_spots(unit), _MAX_SPOTS)} for unit in units
    ]
    uses = Counter(label for labels in labelled for label, _ in set(labels.values()))
    for n, unit in enumerate(units):
        spots = list(labelled[n])
        paths = [_path(spot, unit) for spot in spots]
        totals = Counter(paths)
        heading = _heading_place(spots, unit)
        counts: Counter[Hashable] = Counter()
        for place, (spot, path) in enumerate(zip(spots, paths, strict=True)):
            counts[path] += 1
            label, is_marked = labelled[n][spot]
            if unit.is_row and uses[label] == 1:  # a value, such as the name in a `dt`
                label, is_marked = "", False
            keys: dict[Hashable, str] = {}
            if label:
                keys[label.casefold(), path[1:], spot.element and spot.element.tag] = label
            if not is_marked:
                keys[path, counts[path]] = ""
            for key, name in keys.items():
                column = columns.setdefault(key, Column(unit, name, is_marked, counts[path] == 1))
                if n not in column.spots:
                    column.spots[n] = spot
                    column.places.append(place - heading)
                    column.repeats.append(totals[path])
    return [column for column in columns.values() if _is_common(column, len(units))]


def _is_common(column: Column, count: int) -> bool:
    if column.label and not column.is_marked:  # only other records can show that it is a label
        return len(column.spots) >= max(2, count / 2) and column.variety > 0
    share = 0.15 if column.unit.is_row else 0.3
    return len(column.spots) >= min(count, max(2, count * share))


def _heading_place(spots: list[Spot], unit: Unit) -> int:
    """Return which spot is the record's name: the heading that the page's title has too."""
    if unit.is_row:
        return 0
    rates = [_heading_rate(spot, unit.page) for spot in spots]
    return rates.index(max(rates)) if rates else 0


def _heading_rate(spot: Spot, page: Page) -> float:
    if spot.element is None or spot.attribute or spot.is_partial or len(spot.value) < 3:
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
        for path, value in record_values(unit.page.document).items():
            yield Spot(value, data=path)
    stack = unit.elements[::-1]
    while stack:
        element = stack.pop()
        if element.tag in _CONTROLS or (unit.is_row and _is_hidden_part(element, unit)):
            continue
        if not unit.is_row and element.tag in ("nav", "footer") and unit.page.is_frame(element):
            continue
        if not unit.is_row and element.matches(_COLUMN_HEADERS):
            continue
        children = [child for child in element if isinstance(child, Element)]
        yield from _own_spots(element, children, unit)
        if not _is_split_price(element, children) and not element.attr("datetime"):
            stack += reversed(children)


def _is_hidden_part(element: Element, unit: Unit) -> bool:
    return element in unit.page.hidden and unit.scope.root not in unit.page.hidden


def _is_split_price(element: Element, children: list[Element]) -> bool:
    if not 0 < len(children) < 6 or len(text := spaced_text(element)) > 30:
        return False
    return is_money(text) and not any(spaced_text(child) == text for child in children)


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
    if _is_split_price(element, children):
        yield Spot(trimmed(text_of(element)), element)
        return
    own = pieces(element)
    filled = [child for child in children if any(child.stripped_strings)]
    is_line = not any(is_block(each) and each.tag != "br" for each in element.iter_elements())
    paragraphs = sum(child.tag == "p" and len(child.text) > 60 for child in filled)
    is_prose = paragraphs > max(1, 0.5 * len(filled)) and not unit.is_row
    is_cell = element.tag in ("td", "th") and element.parent == unit.scope.root
    is_wrapper = not own and len(filled) == 1 and not is_block(element)
    if (is_line or is_cell or is_prose) and not is_wrapper and not _only_wraps_time(own, filled):
        text = trimmed(text_of(element))
        has_lines = bool(own) and any(child.tag == "br" for child in children)
        if re.search(r"\w", text):
            spot = Spot(text, element, weight=-0.5 * (has_lines and len(text) < 200))
            yield from _with_parts(spot, element)
    if children:
        weight = -0.3 * (element.tag == "p" and element.find("br") is None)
        for node in own:
            spot = Spot(trimmed(piece_text(node)), element, node, weight=weight)
            yield from _with_parts(spot, element)


def _only_wraps_time(own: Sequence[Node], filled: list[Element]) -> bool:
    return not own and len(filled) == 1 and bool(filled[0].attr("datetime"))


def _with_parts(spot: Spot, element: Element) -> Iterator[Spot]:
    """Yield a spot, what follows a label in its text, and an amount that is part of it."""
    text = spot.value
    labelled = _INLINE_LABEL.fullmatch(text)
    if labelled and element.closest("h1, h2, h3, a") is None:
        is_several = spot.piece is None and re.search(r"\w: ", labelled[2]) is not None
        if not is_several:
            yield replace(spot, value=labelled[2], before=labelled[1], weight=spot.weight - 0.1)
    yield spot
    if not labelled and len(text) < 40 and not is_money(text) and (money := re.search(MONEY, text)):
        before, after = text[: money.start()], text[money.end() :]
        yield replace(spot, value=money[0], before=before, after=after, weight=-0.3)


def _path(spot: Spot, unit: Unit) -> tuple[Hashable, ...]:
    if spot.element is None:
        return (spot.data,)
    steps = []
    for each in islice([spot.element, *spot.element.ancestors], 5):
        if not isinstance(each, Element):
            break
        if each in unit.elements:
            steps.append(str(unit.elements.index(each)))
            break
        if unit.is_row and each.tag in ("td", "th"):
            steps.append(f"td{sum(isinstance(n, Element) for n in each.previous_siblings)}")
        else:
            steps.append(step_of(each))
    return (tuple(steps), spot.piece is not None, spot.attribute, spot.is_partial)


def _label(spot: Spot, unit: Unit) -> tuple[str, bool]:
    """Return the header of a spot or the text beside it, and whether that is surely a label."""
    if spot.node is None or spot.attribute.endswith("src"):
        return "", False
    if spot.before.rstrip().endswith((":", "：")):
        return trimmed(spot.before), True
    cells = cells_of(unit.scope.root) if unit.is_row else {}
    for header, cell in cells.items():
        if cell == spot.element and spot.piece is None and not spot.is_partial:
            return header, True
    label, is_marked = label_of(spot.node)
    if cells or not label or not _is_beside(spot.node, unit):
        return "", False
    return label, is_marked


def _is_beside(node: Node, unit: Unit) -> bool:
    """Say whether the text before a node is near it in the tree, and is no link or control."""
    before = text_before(node)
    if before is None or before in unit.page.hidden or before.closest("button, select"):
        return False
    if before.closest("a") and not before.data.rstrip().endswith(":"):
        return False
    around = set(islice(node.ancestors, 4))
    return not around.isdisjoint(islice(before.ancestors, 4))
