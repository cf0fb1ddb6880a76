"""What a page plainly hides, as far as its own HTML shows. No other file's CSS is read."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from turbohtml import Element, Node, Text

from sitewalk.standards.css import style_rules

_HIDING_CLASSES = ".hidden, .tw-hidden, .d-none, .is-hidden"
_SHOWING_CLASS = re.compile(r":(?:tw-)?(?:block|flex|grid|inline|table|contents)|\bd-\w\w\w?-")
"""Such as `md:block` and `d-lg-flex`, which show an element on a wider screen."""
_MAY_HIDE = (
    f'[hidden], [style*="none" i], [style*="visibility" i], dialog, [aria-hidden=true], '
    f"{_HIDING_CLASSES}"
)
_DISPLAY = re.compile(r"(?:^|;)\s*(?:--shown-)?display\s*:\s*([\w-]+)", re.I)
_VISIBILITY = re.compile(r"(?:^|;)\s*(?:--shown-)?visibility\s*:\s*(\w+)", re.I)
"""A rendered page has its computed styles as `--shown-display` and `--shown-visibility`."""
_RENDERED = 'html[style*="--shown-display"]'
_PLAIN_SELECTOR = re.compile(
    r"(?:[.#]?[A-Za-z_][\w-]*+)++(?:[\s>+~]++(?:[.#]?[A-Za-z_][\w-]*+)++)*+"
)
_MAX_SELECTORS = 500
_MAX_CSS = 256 * 1024
_MAX_COPY = 200
"""Characters. A price or a label has a copy for screen readers, and a paragraph has none."""
_MIN_WRAPPER = 400
"""Characters. With fewer, an element is no wrapper of the whole page."""

_PANEL_NAME = re.compile(r"(?<![a-z])tabs?(?!l)|accordion|collaps|panel|answer|spoiler|faq", re.I)
_PANEL_LABELS = ("h2", "h3", "h4", "h5", "h6", "dt", "button", "summary")
_POPUP_NAME = re.compile(r"modal|dialog|popup|dropdown|menu|tooltip|alert", re.I)


def hidden_elements(root: Element, page: Node | None = None) -> set[Element]:
    """Return the elements under `root` that a visitor does not see as the page opens.

    `page` holds the `style` elements, if `root` is a copy that has left its tree.
    """
    by_rule = _hidden_by_rules(root, page or _top_of(root))
    found = {each for each in (*root.select(_MAY_HIDE), *by_rule) if _is_hidden(each, by_rule)}
    if found and root.tag == "body":
        return found - _wrappers(root, found)
    return found


def without_hidden(elements: list[Element]) -> list[Element]:
    """Return those of a page's elements that a visitor sees, or can open. If none is, all."""
    body = _top_of(elements[0]).select_one("body") if len(elements) > 1 else None
    if body is None:
        return elements
    hidden = {each for each in hidden_elements(body) if not is_panel(each)}
    if not hidden:
        return elements
    return [each for each in elements if hidden.isdisjoint((each, *each.ancestors))] or elements


def is_panel(hidden: Element) -> bool:
    """Say whether a hidden element is a tab or an accordion's part, which one click shows."""
    role = hidden.attr("role") or ""
    if role in ("tabpanel", "region") or hidden.attr("hidden") == "until-found":
        return True
    if hidden.tag in ("span", "form") or _POPUP_NAME.search(
        f"{hidden.tag} {role} {_names(hidden)}"
    ):
        return False
    if _PANEL_NAME.search(f"{_names(hidden)} {_names(hidden.parent)}"):
        return True
    label = next((each for each in hidden.previous_siblings if type(each) is Element), None)
    if label is None:
        return False
    return label.tag in _PANEL_LABELS or label.matches("[aria-expanded], [aria-controls]")


def styled_boxes(root: Element) -> Iterator[tuple[Element, bool]]:
    """Yield what a `style` attribute sets apart from its neighbours, and whether it is a block."""
    for element in root.select('[style*="display" i]'):
        display = _declared(_DISPLAY, element.attr("style"))
        if display in ("block", "flex", "grid", "list-item", "table", "table-row"):
            yield element, True
        elif display == "table-cell":
            yield element, False
        if display.endswith(("flex", "grid")):
            yield from ((child, False) for child in element if type(child) is Element)


def _top_of(node: Node) -> Node:
    while node.parent is not None:
        node = node.parent
    return node


def _names(node: Node | None) -> str:
    if not isinstance(node, Element):
        return ""
    return f"{node.attr('id') or ''} {node.attr('class') or ''}"


def _declared(declaration: re.Pattern[str], style: str | None) -> str:
    values = declaration.findall(style or "")
    return values[-1].lower() if values else ""


def _is_hidden(element: Element, by_rule: set[Element]) -> bool:
    if element.has_class("mwe-math-mathml-a11y"):  # MediaWiki shows a picture of this formula
        return False
    style = element.attr("style")
    if _declared(_VISIBILITY, style) in ("hidden", "collapse"):
        return element.select_one('[style*="visible" i]') is None
    if display := _declared(_DISPLAY, style):
        return display == "none"
    if element.attr("hidden") is not None:
        return "S:" not in (element.attr("id") or "")  # React streams content in such a one
    if element in by_rule or element.matches("dialog:not([open])"):
        return True
    if element.matches(_HIDING_CLASSES):
        return not _SHOWING_CLASS.search(element.attr("class") or "")
    return element.attr("aria-hidden") == "true" and _is_copy(element)


def _is_copy(element: Element) -> bool:
    """Say whether an `aria-hidden` element draws the same letters and digits as its neighbour."""
    letters = _letters(element)
    if not letters:
        return False
    for siblings in (element.previous_siblings, element.next_siblings):
        beside = next((each for each in siblings if not _is_blank(each)), None)
        if not isinstance(beside, Element) or beside.attr("aria-hidden") == "true":
            continue
        if _letters(beside) == letters and not _is_hidden(beside, set()):
            return True
    return False


def _is_blank(node: Node) -> bool:
    return type(node) is not Element and not (type(node) is Text and node.data.strip())


def _letters(element: Element) -> str:
    text = element.text.strip()
    return "".join(filter(str.isalnum, text)) if len(text) <= _MAX_COPY else ""


def _hidden_by_rules(root: Element, page: Node) -> set[Element]:
    """Return what the page's `style` elements hide, and no other rule of theirs may show."""
    hiding: list[str] = []
    showing: list[str] = []
    styles = page.select("style")
    if styles and styles[0].closest(_RENDERED):  # a browser has applied them
        return set()
    for style in styles:
        css = style.text
        if len(css) > _MAX_CSS:
            continue
        hides, shows = _display_selectors(css)
        showing += shows
        is_for_all = (style.attr("media") or "all").lower() in ("all", "screen")
        if hides and is_for_all and style.closest("noscript, template") is None:
            hiding += hides
    if not hiding:
        return set()
    found = set(root.select(", ".join(hiding[:_MAX_SELECTORS])))
    if found and showing:
        return found.difference(root.select(", ".join(showing[: 10 * _MAX_SELECTORS])))
    return found


@lru_cache(maxsize=64)
def _display_selectors(css: str) -> tuple[list[str], list[str]]:
    """Return the plain selectors that always hide, and those that ever show."""
    hiding: list[str] = []
    showing: list[str] = []
    for selectors, declarations, is_nested in style_rules(css):
        display = _declared(_DISPLAY, declarations)
        if not display:
            continue
        plain = filter(_PLAIN_SELECTOR.fullmatch, map(str.strip, selectors.split(",")))
        if display != "none":
            showing += plain
        elif not is_nested and "(" not in selectors:
            hiding += plain
    return hiding, showing


def _wrappers(body: Element, hidden: set[Element]) -> set[Element]:
    """Return those that hold nearly all of the page. A script shows them once it has loaded."""
    large = [each for each in hidden if len(each.text) >= _MIN_WRAPPER]
    if not large:
        return set()
    whole = _size(body)
    return {each for each in large if _size(each) > 0.8 * whole and not is_panel(each)}


def _size(element: Element) -> int:
    code = sum(len(each.text) for each in element.iter_elements(("script", "style")))
    return len(element.text) - code
