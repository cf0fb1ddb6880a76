"""The places on a page where a value is written."""

from __future__ import annotations

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from itertools import accumulate, islice, takewhile
from typing import TYPE_CHECKING

from turbohtml import Element, Node, Text

from sitewalk.extract.document import Document
from sitewalk.extract.lines import BLOCKS, text_of
from sitewalk.extract.regions import UNSEEN
from sitewalk.extract.visibility import hidden_elements
from sitewalk.recipes.embedded import embedded_values, state_values
from sitewalk.recipes.locators import (
    attribute_of,
    lines_of,
    piece_text,
    pieces,
    spaced_text,
    trimmed,
)
from sitewalk.recipes.selectors import names_of, words_of
from sitewalk.recipes.values import same_typed

if TYPE_CHECKING:
    from sitewalk.recipes.groups import Group

ELLIPSIS = " … "
_MAX_SAMPLE = 200
_MAX_OCCURRENCES = 300
_PLAIN = str.maketrans("‘’“”–—−", "''\"\"---", "\u200b\u200e\u200f\xad^")
_ATTRIBUTES = ("href", "src", "data-src", "datetime", "content", "title", "alt", "value")
_FRAMES = (
    "nav, footer, select, dialog, [role=navigation], [role=dialog], [role=menu], [role=menubar]"
)
_ASIDE_WORDS = {
    *("footer", "cookie", "cookies", "consent", "gdpr", "onetrust", "modal", "newsletter", "ad"),
    *("ads", "related", "comments", "recommended", "recommendations", "similar", "faq", "faqs"),
    *("facet", "facets", "filters", "breadcrumb", "breadcrumbs", "pagination", "minicart"),
    "respond",
}
_MENU_WORDS = {
    *("nav", "navbar", "navigation", "menu", "submenu", "megamenu", "dropdown", "sidebar", "aside"),
    *("pager", "share", "social", "filter", "toc", "header"),
}
"""Sites use these for layout too, so they count only for what is mostly links."""


@dataclass(frozen=True)
class Spot:
    """One place of a value: an element's text, a piece of it, an attribute or embedded data."""

    value: str
    """As the page writes it."""
    element: Element | None = None
    piece: Text | None = None
    attribute: str = ""
    data: str = ""
    before: str = ""
    """The rest of the text there, if the value is only a part of it."""
    after: str = ""
    weight: float = 0.0

    @property
    def node(self) -> Node | None:
        return self.piece or self.element

    @property
    def is_partial(self) -> bool:
        return bool(self.before or self.after)


def fold(text: str) -> str:
    """Return text without what a person who copies it may change: spaces, case and quotes."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
    return "".join(text.translate(_PLAIN).casefold().split())


def abbreviated(value: str) -> str:
    if len(value) <= _MAX_SAMPLE:
        return value
    return value[: _MAX_SAMPLE // 2].rstrip() + ELLIPSIS + value[-_MAX_SAMPLE // 3 :].lstrip()


def same(known: str, value: str) -> bool:
    """Say whether a value is the known one, which may be abbreviated or in another notation."""
    start, ellipsis, end = known.partition(ELLIPSIS)
    if ellipsis and fold(value).startswith(fold(start)) and fold(value).endswith(fold(end)):
        return True
    return fold(trimmed(known)) == fold(trimmed(value)) or same_typed(known, value)


def is_block(element: Element) -> bool:
    return element.tag in BLOCKS or element.tag in ("td", "th", "body")


def is_inside(node: Node, outer: Node) -> bool:
    return node == outer or any(each == outer for each in node.ancestors)


def common_ancestor(nodes: list[Node]) -> Element:
    lines = [{node, *node.ancestors} for node in nodes[1:]]
    return next(
        each
        for each in (nodes[0], *nodes[0].ancestors)
        if isinstance(each, Element) and all(each in line for line in lines)
    )


class Page:
    """A sample page, with the index of its text that learning needs."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.url = document.url
        self.doc = document.doc
        self.body = self.doc.select_one("body") or self.doc.select("html")[0]
        self.groups: list[Group] | None = None
        """Kept here by `groups_of`."""
        self._is_frame: dict[Node, bool] = {self.body: False}

    @cached_property
    def hidden(self) -> set[Node]:
        return {node for each in hidden_elements(self.body) for node in (each, *each.descendants)}

    @cached_property
    def texts(self) -> list[Text]:
        """The texts of the body in order, with the hidden ones last."""
        unseen = {node for each in self.body.iter_elements(UNSEEN) for node in each.descendants}
        found = [
            node
            for node in self.body.descendants
            if type(node) is Text and node not in unseen and node.data.strip()
        ]
        return sorted(found, key=self.hidden.__contains__)

    @cached_property
    def size(self) -> int:
        return sum(len(text.data.strip()) for text in self.texts)

    @cached_property
    def _index(self) -> tuple[str, list[int]]:
        folded = [fold(text.data) for text in self.texts]
        return "".join(folded), [0, *accumulate(map(len, folded))]

    def is_frame(self, element: Element) -> bool:
        """Say whether an element is in a menu, a footer, comments or the like."""
        unknown = []
        current: Node | None = element
        while isinstance(current, Element) and current not in self._is_frame:
            unknown.append(current)
            current = current.parent
        is_frame = current is not None and self._is_frame.get(current, False)
        for each in reversed(unknown):
            is_frame = is_frame or self._starts_frame(each)
            self._is_frame[each] = is_frame
        return is_frame

    def _starts_frame(self, element: Element) -> bool:
        if element.tag in ("header", "footer") and element.closest("main, article, section, li"):
            return False
        words = {element.tag, *words_of(names_of(element))}
        is_marked = element.matches(_FRAMES)
        if not is_marked and words.isdisjoint(_ASIDE_WORDS | _MENU_WORDS):
            return False
        if is_marked or element.select_one("main, h1") is not None:
            return is_marked and element.select_one("main, h1") is None
        size = _size(element)
        if words & _ASIDE_WORDS:
            return size < self.size / 2 or element.select_one("article, img") is None
        links = element.select("a")
        return len(links) > 2 and sum(map(_size, links)) > size / 2

    def find(self, value: str) -> list[Spot]:
        """Return the places of a value, each with a weight for how plainly it stands there."""
        value = trimmed(value)
        spots = [*self._in_text(value), *self._in_attributes(value), *self._in_data(value)]
        if all(spot.is_partial or spot.element is None or spot.attribute for spot in spots):
            spots += self._in_other_notation(value)
        if not spots:  # a script's state has many copies of what is shown, so it comes last
            values = state_values(self.document).items()
            spots = [Spot(text, data=path) for path, text in values if same(value, text)]
        weighed = [replace(spot, weight=spot.weight + self._standing(spot)) for spot in spots]
        exact = [spot for spot in weighed if spot.value.split() == value.split()]
        if any(spot.weight > -0.25 for spot in exact):
            weighed = [spot for spot in weighed if spot in exact or fold(spot.value) != fold(value)]
        return sorted(dict.fromkeys(weighed), key=lambda spot: -spot.weight)

    def nearest(self, value: str) -> str | None:
        """Return the text that is most like a value."""
        parents = {text.parent for text in self.texts if isinstance(text.parent, Element)}
        texts = {trimmed(text.data) for text in self.texts}
        texts |= {trimmed(each.text) for each in parents if len(each) < 10}
        return next(iter(get_close_matches(value, texts, 1, 0.2)), None)

    def _standing(self, spot: Spot) -> float:
        if spot.element is None:
            return 0.0
        return (
            0.5 * (spot.element.closest("h1") is not None)
            - 0.6 * self.is_frame(spot.element)
            - 0.3 * (spot.element in self.hidden)
        )

    def _in_text(self, value: str) -> Iterator[Spot]:
        text, starts = self._index
        start, _, end = (re.escape(fold(each)) for each in value.partition(ELLIPSIS))
        if not start:
            return
        wanted = f"{start}(?:(?!{start}).){{0,50000}}?{end}" if end else start
        for match in islice(re.finditer(wanted, text), _MAX_OCCURRENCES):
            first = self.texts[bisect_right(starts, match.start()) - 1]
            last = self.texts[bisect_right(starts, match.end() - 1) - 1]
            yield from _spots_in(common_ancestor([first, last]), first, value)
        title = self.doc.select_one("head > title")
        if title is not None and (spot := _within(text_of(title), value)):
            yield replace(spot, element=title, weight=spot.weight - 0.3)

    def _in_attributes(self, value: str) -> Iterator[Spot]:
        for name in _ATTRIBUTES:
            is_url = name.endswith(("href", "src"))
            if is_url and (" " in value or not re.search("[/.]", value)):
                continue
            for element in self.doc.select(f"[{name}]"):
                raw = element.attr(name) or ""
                text = attribute_of(element, name, self.document) if is_url else trimmed(raw)
                if value in (raw, text) or (not is_url and raw and same(value, text)):
                    yield Spot(text, element, attribute=name, weight=0.0 if is_url else -0.6)

    def _in_data(self, value: str) -> Iterator[Spot]:
        for path, text in embedded_values(self.document).items():
            if same(value, text):
                yield Spot(text, data=path, weight=-0.3)

    def _in_other_notation(self, value: str) -> Iterator[Spot]:
        """Find `1299` as `£1,299.00`, a date in another format, and a price in pieces."""
        figures = [text for text in self.texts if re.search(r"\d", text.data)]
        near = (each for text in figures for each in islice(text.ancestors, 2))
        for element in dict.fromkeys(near):
            if isinstance(element, Element) and len(element) < 12:
                text = trimmed(spaced_text(element))
                if same_typed(value, text):
                    yield Spot(text_of(element), element)
        for node in figures:
            if same_typed(value, trimmed(node.data)) and isinstance(node.parent, Element):
                yield Spot(trimmed(node.data), node.parent, node, weight=-0.2)


def _size(element: Element) -> int:
    return sum(map(len, element.stripped_strings))


def _spots_in(element: Element, first: Text, value: str) -> Iterator[Spot]:
    """Yield the ways to read a value from the smallest element that holds it."""
    text = text_of(element)
    if _is_whole(value, text):
        yield from _wrappers(element, trimmed(text))
        return
    own = pieces(element) if first.parent == element else []
    has_elements = any(isinstance(node, Element) for node in element)
    if has_elements and first in own and (spot := _within(piece_text(first), value)):
        yield replace(spot, element=element, piece=first, weight=spot.weight - 0.1)
    spot = _within(lines_of(element), value)
    if spot and (ELLIPSIS not in value or len(spot.value) > len(text) / 2):
        yield replace(spot, element=element, weight=spot.weight - 0.05)


def _is_whole(value: str, text: str) -> bool:
    if ELLIPSIS in value:
        return same(value, text)
    return fold(trimmed(text)) == fold(value)


def _wrappers(element: Element, text: str) -> Iterator[Spot]:
    """Yield an element and those around it that have the same text. The nearest block is best."""
    line = [each for each in islice([element, *element.ancestors], 4) if isinstance(each, Element)]
    line = list(takewhile(lambda each: trimmed(text_of(each)) == text, line))
    # In other records, a list's item often has more beside this element: an amount, or a note.
    inline_weight = -0.3 if any(each.tag == "li" for each in line) else -0.05
    blocks = 0
    for each in line:
        weight = -0.15 * blocks if blocks or is_block(each) else inline_weight
        yield Spot(text, each, weight=weight)
        blocks += is_block(each)


def _within(text: str, value: str) -> Spot | None:
    """Find a value in a text, as whole words."""
    halves = [
        r"\s*".join(map(re.escape, "".join(half.translate(_PLAIN).split())))
        for half in value.split(ELLIPSIS, 1)
    ]
    plain = "".join(each.translate(_PLAIN) or " " for each in text) if not text.isascii() else text
    wanted = ".*?".join(halves)
    # Chinese and Japanese have no spaces, so only other letters make a longer word.
    letter = r"[^\W\u3000-\u9fff]"
    match = re.search(rf"(?<!{letter}){wanted}(?!{letter})(?![.,]\d)", plain, re.I | re.S)
    if not match:
        return None
    before = text[: match.start()]
    after = text[match.end() :]
    found = trimmed(text[match.start() : match.end()])
    if not trimmed(before) and not trimmed(after):
        return Spot(found)
    rest = len(before.rpartition("\n")[2]) + len(after.partition("\n")[0])
    return Spot(found, before=before, after=after, weight=-0.3 - 0.4 * min(rest / 60, 1))
