"""Markdown from a copy of the main content, first made into markup that Markdown can hold."""

from __future__ import annotations

import re
from itertools import islice, takewhile

from turbohtml import Element, Markdown, Node, Text

from sitewalk.extract.emphasis import CONVERTERS, settle_emphasis
from sitewalk.extract.images import source_of
from sitewalk.extract.lines import BLOCKS, BOXES
from sitewalk.extract.mending import TEX
from sitewalk.extract.regions import ancestors_of
from sitewalk.extract.resolver import Resolver

_OPTIONS = Markdown(
    tables=Markdown.Tables(cell_blocks="text"),
    converters={**CONVERTERS, TEX: lambda element, _: _tex(element)},
)
# turbohtml takes these for inline elements, and would join their words to those around them.
_UNKNOWN_BLOCKS = (
    *("center", "dialog", "dir", "fieldset", "form", "hgroup", "legend", "noscript", "optgroup"),
    *("option", "search"),
)
_TABLE_PARTS = ("table", "caption", "thead", "tbody", "tfoot", "tr", "td", "th")
_NEEDS_LINES = "table, pre, blockquote, h1, h2, h3, li + li + li + li + li + li + li + li"
_MAX_SPAN = 20
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_NOTES = (
    ".admonition, .theme-admonition, .markdown-alert, .callout, .starlight-aside, "
    "div:is(.note, .tip, .warning, .caution, .important):has(> .title)"
)
_NOTE_TITLES = "[class*=title i], [class*=heading i], summary"
_PLACE = re.compile("\ufdd0([0-9]{1,9})\ufdd1")
"""Unicode keeps these two for a program's own use. They mark places while Markdown is written."""

_BLANK_LINES = re.compile(r"\n\n\n+")
"""Empty elements leave them. Those in code are kept by a third such character."""
_ODD_SPACE = re.compile("[\xa0\u2000-\u200a\u2028\u2029\u202f\u205f]")

Outline = list[tuple[int, str]]
"""Each line of the Markdown (from 0) where a heading or a PDF's page starts, and its anchor."""


def to_markdown(root: Element, resolve: Resolver) -> tuple[str, Outline]:
    """Return the Markdown and its outline. `root` is changed, so it must be a mended copy."""
    _rename(root, _UNKNOWN_BLOCKS, "div")
    _rename(root, ("listing", "xmp", "plaintext", "textarea"), "pre")
    _labels(root)
    _tables(root)
    _images(root, resolve)
    _links(root, resolve)
    _drop_empty(root)
    _spaces(root)
    _join_code(root)
    settle_emphasis(root)
    _tasks(root)
    for element in list(root.iter_elements(set(BOXES) - {"td", "th", "img"})):
        element.insert_before(Text(" "))
        element.insert_after(Text(" "))
    anchors = _mark_places(root)
    for code in root.select("pre > code:only-child"):
        if "\n\n\n" in (text := code.text):
            code.text = text.replace("\n\n\n", "\n\n\ufdd2\n")
    marked = _BLANK_LINES.sub("\n\n", root.to_markdown(_OPTIONS)).replace("\ufdd2", "")
    return _find_places(marked, anchors)


def _tasks(root: Element) -> None:
    """Write each list item that starts with a checkbox as a task."""
    for box in root.select("li input[type=checkbox]"):
        if _starts_item(box):
            mark = "[ ]" if box.attr("checked") is None else "[x]"
            box.replace_with(Element(TEX, None, [Text(mark)]), Text(" "))


def _starts_item(box: Element) -> bool:
    item = box.closest("li")
    if item is None:
        return False
    for node in item.descendants:
        if node == box:
            return True
        if type(node) is Text and node.data.strip():
            break
    return False


def _spaces(root: Element) -> None:
    """Make unusual spaces plain, which turbohtml would write as character references."""
    if _ODD_SPACE.search(root.text):
        for node in root.descendants:
            if type(node) is Text and _ODD_SPACE.search(node.data):
                node.data = _ODD_SPACE.sub(" ", node.data)


def _tex(element: Element) -> str:
    """Return a formula unescaped, but split where it would read as a tag, link or cell's end."""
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
    """Return the anchor that is in a heading, just before it, or on a section that it starts."""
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
    parts = []
    line = 0
    start = 0
    for mark in _PLACE.finditer(marked):
        before = marked[start : mark.start()]
        start = mark.end()
        if before.endswith(" "):
            before = before[:-1]
        elif marked.startswith("\n\n", start):  # it was a paragraph of its own
            start += 2
        parts.append(before)
        line += before.count("\n")
        if int(mark[1]) < len(anchors):
            outline.append((line, anchors[int(mark[1])]))
    return "".join([*parts, marked[start:]]), outline


def _labels(root: Element) -> None:
    """Make each note a quotation under its title, and set terms and summaries in bold."""
    for note in root.select(_NOTES):
        if note.tag in ("div", "aside", "details") and not note.closest("td, th, blockquote"):
            note.tag = "blockquote"
            title = next((each for each in note if isinstance(each, Element)), None)
            if title is not None and title.matches(_NOTE_TITLES):
                title.tag = "summary"
    for label in list(root.iter_elements(("dt", "summary"))):
        if label.has_class("sig"):  # Sphinx sets each part of a signature in its own style
            signature = " ".join(label.text.split())
            label.clear()
            label.append(Element("code", None, [Text(signature)]))
        elif next(label.iter_elements((*BLOCKS, "pre", "a", "code")), None) is None:
            label.wrap_children(Element("strong"))


def _join_code(root: Element) -> None:
    """Join spans of code that touch, whose backticks would run together."""
    for element in list(root.iter_elements("code")):
        after = element.next_sibling
        if isinstance(after, Element) and after.tag == "code":
            after.insert(0, Text(element.text))
            element.extract()


def _drop_empty(root: Element) -> None:
    """Drop empty items, quotations and code, which would leave a bare `-`, `>` or fence."""
    for element in list(root.iter_elements(("li", "blockquote", "pre"))):
        if not element.text.strip() and next(element.iter_elements("img"), None) is None:
            element.extract()


def _rename(root: Element, tags: tuple[str, ...], to: str) -> None:
    for element in list(root.iter_elements(tags, True)):
        element.tag = to


def _tables(root: Element) -> None:
    """Turn a table that lays out blocks into those blocks, and split the others' merged cells."""
    layout = ancestors_of(root.select(_NEEDS_LINES), root) if root.select_one("table") else ()
    flattened = set()
    for part in list(root.iter_elements(_TABLE_PARTS, True)):
        if part.tag == "table":
            flatten = part in layout or part.attr("role") in ("presentation", "none")
        else:
            flatten = part.parent in flattened
        if flatten:
            flattened.add(part)
            part.tag = "div"
    for table in root.select("table"):
        for block in list(table.iter_elements(("p", "div", "dt", "dd"))):
            block.insert_after(Text(" "))
        if table.select_one("[colspan], [rowspan]"):
            _split_cells(table)
        _pad_rows(table)


def _pad_rows(table: Element) -> None:
    """Even out the rows, or turbohtml writes HTML. A very uneven table becomes blocks."""
    rows = {row: len(row.select("td, th")) for row in table.select("tr")}
    width = max(rows.values(), default=0)
    if width * len(rows) > 4 * sum(rows.values()) + 100:
        _rename(table, _TABLE_PARTS, "div")
        return
    for row, count in rows.items():
        if count:
            row.extend([Element("td") for _ in range(width - count)])


def _split_cells(table: Element) -> None:
    """Fill what a merged cell covered with empty ones, so that the rest stay in their columns."""
    covered: dict[int, int] = {}  # by column: the last row that a cell from above reaches
    budget = 4 * len(table.select("td, th")) + 100
    for at, row in enumerate(table.select("tr")):
        column = 0
        for cell in row.select("td, th"):
            while budget > 0 and covered.get(column, -1) >= at:
                cell.insert_before(Element("td"))
                column += 1
                budget -= 1
            wide = _take_span(cell, "colspan")
            tall = _take_span(cell, "rowspan")
            wide = min(wide, _MAX_SPAN) if budget > 0 else 1
            for _ in range(wide - 1):
                cell.insert_after(Element("td"))
            covered.update(dict.fromkeys(range(column, column + wide), at + tall - 1))
            column += wide
            budget -= wide - 1


def _take_span(cell: Element, name: str) -> int:
    value = (cell.attr(name) or "").strip()
    cell.attrs.pop(name, None)
    return max(int(value), 1) if re.fullmatch("[0-9]{1,5}", value) else 1


def _links(root: Element, resolve: Resolver) -> None:
    """Make links absolute. One that a reader cannot follow, such as `javascript:`, is unlinked."""
    for link in root.select("a[title]"):
        del link.attrs["title"]
    for link in root.select("a[href]"):
        href = (link.attr("href") or "").strip()
        is_empty = not link.text.strip() and link.select_one("img") is None
        holds_blocks = next(link.iter_elements(("pre", "table")), None) is not None
        if is_empty or holds_blocks or link.has_class("toc-backref"):
            del link.attrs["href"]
        elif url := resolve(href):
            link.attrs["href"] = url + "".join(href.partition("#")[1:])
        elif not href.lower().startswith(("mailto:", "tel:")):
            del link.attrs["href"]


def _images(root: Element, resolve: Resolver) -> None:
    for drawing in root.select('object[data][type^="image/"]'):  # DocBook's figures
        if not drawing.text.strip() and drawing.select_one("img") is None:
            drawing.replace_with(Element("img", {"src": drawing.attr("data") or ""}))
    for image in root.select("img"):
        src = source_of(image)
        if src and (url := resolve(src)):
            image.attrs["src"] = url
        else:
            image.replace_with(Text(f" {image.attr('alt') or ''} "))
