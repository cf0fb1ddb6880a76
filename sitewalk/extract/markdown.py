"""Markdown from a copy of the main content, first made into markup that Markdown can hold."""

from __future__ import annotations

import re
from itertools import islice

from turbohtml import Element, Markdown, Text

from sitewalk.extract.images import source_of
from sitewalk.extract.lines import BOXES
from sitewalk.extract.regions import UNSEEN, ancestors_of, permalinks
from sitewalk.extract.resolver import Resolver

_OPTIONS = Markdown(tables=Markdown.Tables(cell_blocks="text"))
# turbohtml takes these for inline elements, and would join their words to those around them.
_UNKNOWN_BLOCKS = (
    *("center", "dialog", "dir", "fieldset", "form", "hgroup", "legend", "noscript", "optgroup"),
    *("option", "search"),
)
_TABLE_PARTS = ("table", "caption", "thead", "tbody", "tfoot", "tr", "td", "th")
_NEEDS_LINES = "table, pre, blockquote, h1, h2, h3"
_LANGUAGE = re.compile(r"(?:^|\s)(?:language|lang|highlight(?:-source)?)-([\w+#-]{1,30})(?!\S)")
_NO_LANGUAGE = ("default", "none", "text", "plaintext")
_MAX_SPAN = 20


def to_markdown(root: Element, resolve: Resolver) -> str:
    """`root` is changed, so it must be a copy."""
    root.remove(", ".join(UNSEEN))
    for link in permalinks(root):
        link.extract()
    _rename(root, _UNKNOWN_BLOCKS, "div")
    _rename(root, ("listing", "xmp", "plaintext", "textarea"), "pre")
    _tables(root)
    _links(root, resolve)
    _images(root, resolve)
    for element in list(root.iter_elements(set(BOXES) - {"td", "th", "img"})):
        element.insert_before(Text(" "))
        element.insert_after(Text(" "))
    for block in root.select("pre"):
        _name_language(block)
    return root.to_markdown(_OPTIONS)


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
        if url := resolve(href):
            link.attrs["href"] = url + "".join(href.partition("#")[1:])
        elif not href.lower().startswith(("mailto:", "tel:")):
            del link.attrs["href"]


def _images(root: Element, resolve: Resolver) -> None:
    for image in root.select("img"):
        if url := (src := source_of(image)) and resolve(src):
            image.attrs["src"] = url
        else:
            image.replace_with(Text(f" {image.attr('alt') or ''} "))


def _name_language(block: Element) -> None:
    """Highlighters name the language on the block or just around it. turbohtml reads `code`."""
    code = block.select_one("code")
    for holder in (code, block, *islice(block.ancestors, 2)):
        named = isinstance(holder, Element) and _LANGUAGE.search(holder.attr("class") or "")
        if named and named[1] not in _NO_LANGUAGE:
            block.wrap_children(Element("code", {"class": f"language-{named[1]}"}))
            return
