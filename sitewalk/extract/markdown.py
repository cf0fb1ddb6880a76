"""Markdown from a copy of the main content, first made into markup that Markdown can hold."""

from __future__ import annotations

import re
from itertools import islice, takewhile

from turbohtml import Element, Markdown, Node, Text

from sitewalk.extract.images import source_of
from sitewalk.extract.lines import BLOCKS, BOXES
from sitewalk.extract.mending import TEX
from sitewalk.extract.regions import ancestors_of
from sitewalk.extract.resolver import Resolver

_OPTIONS = Markdown(
    tables=Markdown.Tables(cell_blocks="text"),
    converters={TEX: lambda element, _: _tex(element)},
)
# turbohtml takes these for inline elements, and would join their words to those around them.
_UNKNOWN_BLOCKS = (
    *("center", "dialog", "dir", "fieldset", "form", "hgroup", "legend", "noscript", "optgroup"),
    *("option", "search"),
)
_TABLE_PARTS = ("table", "caption", "thead", "tbody", "tfoot", "tr", "td", "th")
_NEEDS_LINES = "table, pre, blockquote, h1, h2, h3"
_MAX_SPAN = 20
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_EMPHASIS = ("b", "strong", "i", "em", "s", "del", "strike")
_NOTES = (
    ".admonition, .theme-admonition, .markdown-alert, .callout, .starlight-aside, "
    "div:is(.note, .tip, .warning, .caution, .important):has(> .title)"
)
_NOTE_TITLES = "[class*=title i], [class*=heading i], summary"
_PLACE = re.compile("(?:^\ufdd0([0-9]+)\ufdd1(?:\n\n|$))| ?\ufdd0([0-9]+)\ufdd1", re.M)
"""Unicode keeps these two for a program's own use. They mark places while Markdown is written."""

Outline = list[tuple[int, str]]
"""Each line of the Markdown (from 0) where a heading or a PDF's page starts, and its anchor."""


def to_markdown(root: Element, resolve: Resolver) -> tuple[str, Outline]:
    """`root` is changed, so it must be a mended copy."""
    _rename(root, _UNKNOWN_BLOCKS, "div")
    _rename(root, ("listing", "xmp", "plaintext", "textarea"), "pre")
    _labels(root)
    _tables(root)
    _images(root, resolve)
    _links(root, resolve)
    _emphasis(root)
    for element in list(root.iter_elements(set(BOXES) - {"td", "th", "img"})):
        element.insert_before(Text(" "))
        element.insert_after(Text(" "))
    anchors = _mark_places(root)
    return _find_places(root.to_markdown(_OPTIONS), anchors)


def _tex(element: Element) -> str:
    """It is not escaped, so what would be read as a tag, a link or a cell's end is spelled out."""
    source = re.sub(r"<(?=[A-Za-z/!?])", "< ", element.text).replace("](", "] (")
    return source.replace("|", "\\|") if element.closest("td, th") else source


def _mark_places(root: Element) -> list[str]:
    anchors: list[str] = []
    for element in root.select(f'{", ".join(_HEADINGS)}, main > section[id^="page="]'):
        is_page = element.tag == "section"
        if not element.text.strip():
            if not is_page:
                element.tag = "div"
        elif anchor := element.attr("id") or _anchor_near(element):
            mark = f"\ufdd0{len(anchors)}\ufdd1"
            if is_page:
                element.insert(0, Element("p", None, [Text(mark)]))
            elif next(element.iter_elements(("pre", "table")), None) is None:
                element.append(Text(f" {mark}"))
            anchors.append(anchor)
    return anchors


def _anchor_near(heading: Element) -> str | None:
    """It is in the heading, just before it, or on a section that starts with it."""
    if inner := heading.select_one("[id], a[name]"):
        return inner.attr("id") or inner.attr("name")
    node: Node = heading
    for _ in range(5):
        before = [
            each
            for each in islice(node.previous_siblings, 12)
            if isinstance(each, Element) or (isinstance(each, Text) and each.data.strip())
        ]
        empty = list(takewhile(lambda each: not each.text.strip(), before))
        parent = node.parent
        if not isinstance(parent, Element):
            return None
        is_first = len(empty) == len(before) and parent.tag in ("section", "div", "header")
        if is_first and (name := parent.attr("id")):
            return None if name.startswith("page=") else name
        for each in empty:
            if isinstance(each, Element) and (name := each.attr("id") or each.attr("name")):
                return name
        if not is_first:
            return None
        node = parent
    return None


def _find_places(marked: str, anchors: list[str]) -> tuple[str, Outline]:
    outline: Outline = []
    parts, line, start = [], 0, 0
    for mark in _PLACE.finditer(marked):
        parts.append(marked[start : mark.start()])
        line, start = line + parts[-1].count("\n"), mark.end()
        if (number := int((mark[1] or mark[2])[:9])) < len(anchors):
            outline.append((line, anchors[number]))
    return "".join([*parts, marked[start:]]), outline


def _labels(root: Element) -> None:
    """A note becomes a quotation under its title. A term or a summary is set in bold."""
    for note in root.select(_NOTES):
        if note.tag in ("div", "aside", "details") and not note.closest("td, th, blockquote"):
            note.tag = "blockquote"
            title = next((each for each in note if isinstance(each, Element)), None)
            if title is not None and title.matches(_NOTE_TITLES):
                title.tag = "summary"
    for label in list(root.iter_elements(("dt", "summary"))):
        if label.has_class("sig"):  # Sphinx sets each part of a signature in its own style
            label.remove(".viewcode-link")
            signature = " ".join(label.text.split())
            label.clear()
            label.append(Element("code", None, [Text(signature)]))
        elif next(label.iter_elements((*BLOCKS, "pre", "a", "code")), None) is None:
            label.wrap_children(Element("strong"))


def _emphasis(root: Element) -> None:
    """Where Markdown's marks would not be read as marks, turbohtml would write HTML."""
    for element in list(root.iter_elements(("code", "kbd", "samp", "tt"))):
        after = element.next_sibling
        if element.tag == "code" and isinstance(after, Element) and after.tag == "code":
            after.insert(0, Text(element.text))
            element.extract()
    for element in list(root.iter_elements(_EMPHASIS)):
        text = element.text
        if text.strip() and element.parent is not None:
            start, end = _beside(element.previous_sibling, -1), _beside(element.next_sibling, 0)
            has_marks = next(element.iter_elements(("a", "code", "img", *_EMPHASIS)), None)
            opens = not start or text[0].isspace() or (text[0].isalnum() and not has_marks)
            closes = not end or text[-1].isspace() or (text[-1].isalnum() and not has_marks)
            if not (opens and closes):
                element.tag = "span"


def _beside(node: Node | None, at: int) -> bool:
    """Whether a letter or digit touches this side."""
    text = "" if node is None else node.text
    return bool(text) and text[at].isalnum()


def _rename(root: Element, tags: tuple[str, ...], to: str) -> None:
    for element in list(root.iter_elements(tags, True)):
        element.tag = to


def _tables(root: Element) -> None:
    """A table that lays out blocks becomes those blocks. The others lose their merged cells."""
    layout = ancestors_of(root.select(_NEEDS_LINES), root)
    flattened = set()
    for part in list(root.iter_elements(_TABLE_PARTS, True)):
        if part.tag == "table":
            flatten = part in layout or part.attr("role") in ("presentation", "none")
        else:
            flatten = part.parent in flattened
        if flatten:
            flattened.add(part)
            part.tag = "div"
    for block in root.select(":is(td, th) :is(p, div, dt, dd)"):
        block.insert_after(Text(" "))
    for table in root.select("table"):
        if table.select_one("[colspan], [rowspan]"):
            _split_cells(table)


def _split_cells(table: Element) -> None:
    """Empty cells fill what a merged one covered, so that the rest stay in their columns."""
    covered: dict[int, int] = {}  # by column: the last row that a cell from above reaches
    budget = 4 * len(table.select("td, th")) + 100
    for at, row in enumerate(table.select("tr")):
        column = 0
        for cell in row.select("td, th"):
            while budget > 0 and covered.get(column, -1) >= at:
                cell.insert_before(Element("td"))
                column, budget = column + 1, budget - 1
            wide, tall = _take_span(cell, "colspan"), _take_span(cell, "rowspan")
            wide = min(wide, _MAX_SPAN) if budget > 0 else 1
            for _ in range(wide - 1):
                cell.insert_after(Element("td"))
            covered.update(dict.fromkeys(range(column, column + wide), at + tall - 1))
            column, budget = column + wide, budget - (wide - 1)


def _take_span(cell: Element, name: str) -> int:
    value = (cell.attr(name) or "").strip()
    cell.attrs.pop(name, None)
    return max(int(value), 1) if re.fullmatch("[0-9]{1,5}", value) else 1


def _links(root: Element, resolve: Resolver) -> None:
    """Absolute, and only to where a reader can go: a `javascript:` link leaves its text."""
    for link in root.select("a[title]"):
        del link.attrs["title"]
    for link in root.select("a[href]"):
        href = (link.attr("href") or "").strip()
        if not link.text.strip() and link.select_one("img") is None:
            del link.attrs["href"]
        elif url := resolve(href):
            link.attrs["href"] = url + "".join(href.partition("#")[1:])
        elif not href.lower().startswith(("mailto:", "tel:")):
            del link.attrs["href"]


def _images(root: Element, resolve: Resolver) -> None:
    for image in root.select("img"):
        if url := (src := source_of(image)) and resolve(src):
            image.attrs["src"] = url
        else:
            image.replace_with(Text(f" {image.attr('alt') or ''} "))
