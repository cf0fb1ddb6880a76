"""Which part of a page is its main content, and what in that part is only furniture.

The page's own markup decides, not a score: a little navigation left in is a smaller fault than a
paragraph left out.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from turbohtml import Element, Node

UNSEEN = (
    *("script", "style", "template", "title", "desc", "metadata", "iframe", "noembed", "noframes"),
    *("video", "audio", "datalist", "rp", "annotation", "annotation-xml"),
)
"""Elements whose text a browser does not show."""

# A document's own table of contents is part of it.
NAVIGATION = "nav:not(.contents, [role=doc-toc]), [role=navigation], [role=search]"
_WIDGETS = f"{NAVIGATION}, dialog, [role=dialog], .breadcrumb, .breadcrumbs, .skip-link"
_NAMES = (
    *("nav", "navbar", "navigation", "navheader", "navfooter", "menu", "sidebar", "header"),
    *("footer", "site-header", "site-footer", "cookie-banner"),
)
_NAMED = ", ".join(f"#{name}, .{name}" for name in _NAMES)
_AROUND = (
    "header, footer, aside, noscript, [role=banner], [role=contentinfo], [role=complementary], "
    f":is(div, ul, ol, table):is({_NAMED})"
)
_PERMALINKS = "a.headerlink, a.hash-link, a.header-anchor, a.anchor, a.permalink"


def main_element(body: Element) -> Element:
    """Return the one `main`, or the one `article` if it holds most of the text, or the body."""
    mains = _outermost(body.select("main:not([hidden]), [role=main]:not([hidden])"))
    if len(mains) == 1 and any(map(str.strip, mains[0].stripped_strings)):
        return mains[0]
    articles = _outermost(body.select("article"))
    if len(articles) == 1:
        around = [*furniture(body), *body.select("script, style")]
        rest = _size(body) - sum(map(_size, _outermost(around)))
        if _size(articles[0]) > 0.8 * rest:
            return articles[0]
    return body


def furniture(main: Element) -> list[Element]:
    """Return what is left out of the main content. Nothing that holds an `h1` or `article` is."""
    found = main.select(_WIDGETS)
    if main.tag == "body":
        content = "article, section, main, [role=main], table"
        found += [each for each in main.select(_AROUND) if not _is_within(each, content)]
    if not found:
        return found
    holders = ancestors_of(main.select("h1, article, main"), main)
    return [each for each in dict.fromkeys(found) if each not in holders]


def is_streamed(body: Element) -> bool:
    """Say whether React sent some of the page in a hidden element, for a script to move."""
    return any(
        "S:" in (child.attr("id") or "") and child.attr("hidden") is not None
        for child in body
        if type(child) is Element
    )


def permalinks(root: Node) -> list[Element]:
    """Return the `¶` and `#` that documentation puts after its headings."""
    return [
        link
        for link in root.select(_PERMALINKS)
        if len(link) == 1 and link.text.strip() in ("¶", "#", "§", "🔗", "\u200b")
    ]


def ancestors_of(elements: Iterable[Node], root: Node) -> set[Node]:
    """Return the elements' ancestors up to `root`, and `root` itself. Each is visited once."""
    found: set[Any] = {root, root.parent, None}
    parents: set[Any] = {each.parent for each in elements} - found
    while parents:
        found.update(parents)
        parents = {each.parent for each in parents} - found
    return found - {root.parent, None}


def _is_within(element: Element, selector: str) -> bool:
    return isinstance(element.parent, Element) and element.parent.closest(selector) is not None


def _outermost(elements: list[Element]) -> list[Element]:
    if len(elements) < 2:
        return elements
    inner: set[Element] = set()
    for element in elements:
        if element not in inner:
            inner.update(element.iter_elements())
    return [element for element in dict.fromkeys(elements) if element not in inner]


def _size(element: Element) -> int:
    return sum(map(len, element.text.split()))
