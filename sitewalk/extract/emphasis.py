"""Bold, italic and struck text as Markdown's marks, where they would be read as marks.

Elsewhere the text is left plain. By itself turbohtml writes HTML tags whenever it is in doubt.
"""

from __future__ import annotations

from collections.abc import Callable

from turbohtml import Element, Node, Text

from sitewalk.extract.lines import BLOCKS, VERBATIM

_MARKS = {"b": "**", "strong": "**", "i": "*", "em": "*", "s": "~~", "del": "~~", "strike": "~~"}
_BREAKS = frozenset((*BLOCKS, *VERBATIM, "td", "th"))
_HAS_MARKS = ("a", "code", "kbd", "samp", "tt", "img", *_MARKS)


def _marked(element: Element, markdown: str) -> str:
    mark = _MARKS[element.tag]
    return f"{mark}{markdown.strip()}{mark}"


CONVERTERS: dict[str, Callable[[Element, str], str]] = dict.fromkeys(_MARKS, _marked)


def settle_emphasis(root: Element) -> None:
    """Make a `span` of what cannot be marked, and put a space beside the edges of the rest."""
    marks_within: dict[Element, set[str]] = {}
    for element in list(root.iter_elements(_MARKS)):
        mark = _MARKS[element.tag]
        text = element.text
        is_marked_already = mark in marks_within.get(element, ())
        if is_marked_already or not text.strip() or not _can_mark(element, text):
            element.tag = "span"
            continue
        for inner in element.iter_elements(_MARKS):
            marks_within.setdefault(inner, set()).add(mark)
        if text[0].isspace():
            element.insert_before(Text(" "))
        if text[-1].isspace():
            element.insert_after(Text(" "))


def _can_mark(element: Element, text: str) -> bool:
    if next(element.iter_elements(_BREAKS), None) or element.closest("code, kbd, samp, tt, pre"):
        return False
    is_plain = next(element.iter_elements(_HAS_MARKS), None) is None
    for edge, side in ((0, "previous_sibling"), (-1, "next_sibling")):
        neighbour = None if text[edge].isspace() else _neighbour(element, side)
        if neighbour is not None:
            beside = neighbour.text[-1 - edge]
            if beside.isalnum() and not (is_plain and text[edge].isalnum()):
                return False
            if edge == 0 and not beside.isspace() and _has_marks(neighbour):
                return False
    return True


def _has_marks(node: Node) -> bool:
    return next(node.iter_elements(_MARKS, True), None) is not None


def _neighbour(node: Node, side: str) -> Node | None:
    """Return the nearest node with text on that side, in the same line."""
    for _ in range(20):
        if (sibling := getattr(node, side)) is not None:
            node = sibling
            if isinstance(node, Element) and node.tag in _BREAKS:
                break
            if isinstance(node, Element | Text) and node.text:
                return node
        elif isinstance(parent := node.parent, Element) and parent.tag not in _BREAKS:
            node = parent
        else:
            break
    return None
