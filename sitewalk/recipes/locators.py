"""Following a locator to its value."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from turbohtml import Element, Node, Text

from sitewalk.extract.document import Document
from sitewalk.extract.lines import read_lines, text_of
from sitewalk.extract.regions import UNSEEN, ancestors_of
from sitewalk.extract.visibility import hidden_elements
from sitewalk.recipes.embedded import value_at
from sitewalk.recipes.recipe import Field, Locator
from sitewalk.standards.urls import resolve_url

_CSS = re.compile(r"([+ ]*)(.+?)(?:@([\w:-]+))?", re.S)
_EDGES = " :,|：·•"
_WORDY = re.compile(r"\w")
_SORT_MARKS = " ↑↓↕⇅▲▼△▽▴▾"
_SORT_RANK = re.compile(r"^\d ")


class Scope(NamedTuple):
    """Where one record is: a whole page, or a row of it."""

    document: Document
    root: Node

    @classmethod
    def of(cls, document: Document) -> Scope:
        return cls(document, document.doc)


class Hit(NamedTuple):
    """A value, and the element or text that it was read from. Embedded data has no node."""

    value: str
    node: Node | None

    @property
    def element(self) -> Element | None:
        node = self.node.parent if isinstance(self.node, Text) else self.node
        return node if isinstance(node, Element) else None


def read_field(field: Field, scope: Scope) -> Hit | None:
    is_money = field.type == "money"
    if field.outside:
        scope = Scope.of(scope.document)
    hit = locate(field, scope, is_money)
    for locator in field.otherwise:
        hit = hit or locate(locator, scope, is_money)
    return hit


def locate(locator: Locator, scope: Scope, spaced: bool = False) -> Hit | None:
    """Return a locator's first value. `spaced` keeps the texts of inline elements apart."""
    if locator.data:
        value = _cut(value_at(scope.document, locator.data), locator.pattern)
        return Hit(value, None) if value else None
    root: Node | None = scope.root
    if locator.column:
        root = _cell_under(label_key(locator.column), scope.root)
    if root is None:
        return None
    css = locator.css or ":scope"
    attribute = split_css(css)[2]
    label = label_key(locator.label) if locator.label else ""
    for element in matches(css, root):
        node = _piece(element, locator.text, label) if locator.text else element
        if node is None or (label and not locator.text and label_before(node) != label):
            continue
        if attribute:
            text = attribute_of(element, attribute, scope.document)
        elif node is not element:
            text = piece_text(node)
        elif locator.pattern:
            text = lines_of(element)
        elif spaced:
            text = spaced_text(element)
        else:
            text = _row_text(element, scope) or text_of(element)
        if value := _cut(text, locator.pattern):
            return Hit(value, node)
    return None


def _row_text(element: Element, scope: Scope) -> str:
    """Return the one text that most fields of a row are, without the cost of `text_of`'s walk."""
    if not isinstance(scope.root, Element) or element in _holders(scope.document.doc):
        return ""
    texts = list(islice(element.stripped_strings, 2))
    return " ".join(texts[0].split()) if len(texts) == 1 else ""


@lru_cache(maxsize=4)
def _holders(page: Node) -> set[Node]:
    """Return the elements around what is hidden, unseen or in a notation."""
    body = page.select_one("body")
    if body is None:
        return set()
    special = body.iter_elements((*UNSEEN, "sup", "sub", "math"))
    return ancestors_of([*hidden_elements(body), *special], body)


@lru_cache(maxsize=4096)
def split_css(css: str) -> tuple[int, str, str | None]:
    """Return how many elements to move on, the selector, and the attribute."""
    match = _CSS.fullmatch(css)
    assert match
    return match[1].count("+"), match[2], match[3]


def matches(css: str, root: Node) -> Iterator[Element]:
    """Yield what a locator's CSS matches. The first is found without looking for the others."""
    hops, selector, _ = split_css(css)
    for _ in range(hops):
        following = next_element(root)
        if following is None:
            return
        root = following
    if isinstance(root, Element) and (selector == ":scope" or (hops and root.matches(selector))):
        yield root
    elif (first := root.select_one(selector)) is not None:
        yield first
        yield from root.select(selector)[1:]


def cells_of(row: Node) -> dict[str, Element]:
    """Return the cells of a table's row, by the `label_key` of their headers."""
    table = row.closest("table")
    return {} if table is None else _cells_by_row(table).get(row, {})


def _cell_under(header: str, row: Node) -> Element | None:
    """Return a row's cell, also when the table is sorted and its header has an arrow or a rank."""
    cells = cells_of(row)
    if header in cells:
        return cells[header]
    plain = header.strip(_SORT_MARKS)
    alike = [name for name in cells if _SORT_RANK.sub("", name.strip(_SORT_MARKS)) == plain]
    return cells[alike[0]] if len(alike) == 1 else None


@lru_cache(maxsize=4)
def _cells_by_row(table: Element) -> dict[Node, dict[str, Element]]:
    headers: dict[int, list[str]] = {}
    found: dict[Node, dict[str, Element]] = {}
    for row, cells in _grid(table):
        is_header = row.matches("thead > tr, :not(:has(> td:not(:empty)))")
        if is_header and not found and len(set(cells)) > 1:
            for n, cell in enumerate(cells):
                headers.setdefault(n, []).append(label_key(text_of(cell)))
        elif headers and len(set(cells)) > 1:
            names = (" ".join(dict.fromkeys(each)).strip() for each in headers.values())
            found[row] = {}
            for name, cell in zip(names, cells, strict=False):
                if name and cell not in found[row].values():
                    found[row].setdefault(name, cell)
    return found


def _grid(table: Element) -> Iterator[tuple[Element, list[Element]]]:
    """Yield each row with the cell that covers each of its columns."""
    above: dict[int, tuple[Element, int]] = {}  # a column's cell, and the row at which it ends
    for n, row in enumerate(table.select(":scope > * > tr")):
        cells = {at: cell for at, (cell, end) in above.items() if end > n}
        at = 0
        for cell in row.select(":scope > :is(td, th)"):
            for _ in range(_span(cell, "colspan")):
                while at in cells:
                    at += 1
                cells[at] = cell
                above[at] = (cell, n + _span(cell, "rowspan"))
        yield row, [cells[at] for at in sorted(cells)]


def _span(cell: Element, name: str) -> int:
    text = cell.attr(name) or ""
    return max(int(text), 1) if text.isdecimal() and len(text) < 4 else 1


def next_element(node: Node) -> Element | None:
    return next((each for each in node.next_siblings if isinstance(each, Element)), None)


def attribute_of(element: Element, name: str, document: Document) -> str:
    value = " ".join((element.attr(name) or "").split())
    if value and name.endswith(("href", "src")):
        return resolve_url(document.base_url, value) or value
    return value


def lines_of(element: Element) -> str:
    """Return an element's text with its line breaks, which a pattern can use."""
    if element.tag in UNSEEN:
        return text_of(element)
    return "\n".join(text for text, _ in read_lines(element, {}, hidden_elements(element)))


def spaced_text(element: Element) -> str:
    return " ".join(" ".join(element.stripped_strings).split())


def pieces(element: Element) -> list[Text]:
    """Return where each piece of an element's own text starts. Only elements divide pieces."""
    found = []
    is_open = False
    for node in element:
        if isinstance(node, Element):
            is_open = False
        elif isinstance(node, Text) and not is_open and node.data.strip():
            found.append(node)
            is_open = True
    return [node for node in found if _WORDY.search(piece_text(node))]


def piece_text(first: Node) -> str:
    parts = [first.text]
    for node in first.next_siblings:
        if isinstance(node, Element):
            break
        if isinstance(node, Text):
            parts.append(node.data)
    return " ".join("".join(parts).split())


def _piece(element: Element, number: int, label: str) -> Text | None:
    own = pieces(element)
    if label:
        start = next((n for n, node in enumerate(own) if label_before(node) == label), len(own))
        own = own[start:]
    return own[number - 1] if number <= len(own) else None


def text_before(node: Node) -> Text | None:
    """Return the last text with a word in it before a node."""
    current: Node | None = node
    while current is not None:
        previous = current.previous_sibling
        if previous is None:
            current = current.parent
            continue
        while isinstance(previous, Element) and len(previous) and previous.tag not in UNSEEN:
            previous = previous[len(previous) - 1]
        if isinstance(previous, Text) and _WORDY.search(previous.data):
            return previous
        current = previous
    return None


def label_before(node: Node) -> str:
    before = text_before(node)
    return "" if before is None else label_key(before.data)


def label_key(text: str) -> str:
    return trimmed(text).casefold()


def trimmed(text: str) -> str:
    """Return text on one line, without the separators at its ends."""
    return " ".join(text.split()).strip(_EDGES)


def _cut(text: str, pattern: str) -> str:
    if not pattern:
        return text.strip(_EDGES)
    match = re.search(pattern, text)
    if not match:
        return ""
    return trimmed(match[1 if match.re.groups else 0] or "")
