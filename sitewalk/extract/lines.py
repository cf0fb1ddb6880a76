"""A page's text, a line for each block, in one walk that leaves the tree as it is.

turbohtml's own `to_text` drops the words of deeply nested tables and joins those of some blocks.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from turbohtml import Element, Node, Text

from sitewalk.extract.notation import drawn_copy, is_tex, written
from sitewalk.extract.regions import UNSEEN, ancestors_of, permalinks
from sitewalk.extract.visibility import hidden_elements, styled_boxes

BLOCKS = (
    *("address", "article", "aside", "blockquote", "br", "caption", "center", "dd", "details"),
    *("dialog", "dir", "div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "header", "hgroup", "hr", "legend", "li", "main", "menu"),
    *("nav", "noscript", "ol", "optgroup", "option", "p", "search", "section", "summary", "table"),
    *("tr", "ul"),
)
VERBATIM = ("pre", "listing", "xmp", "plaintext", "textarea")
BOXES = ("td", "th", "button", "select", "input", "img", "svg", "text", "rt", "mtd")
"""Elements that stay on their line, but a word ends at their edges."""

PREFORMATTED = 1
"""The lowest bit of a line's marks. The others are the caller's."""

OTHER_SPACES = (
    "\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009"
    "\u200a\u2028\u2029\u202f\u205f\u3000"
)
"""What `str.split` takes for a space, and `bytes.split` does not."""

_RARE_SPACES = "\t\r\v\f" + OTHER_SPACES
_SHORT = 500
"""Characters. Below this, splitting a text into its words is the quicker way."""
_BREAK = "\0"
"""The edge of a block. The parser leaves no such character in a page's text."""
# An element's role is one of these, or else it is a block and its role is its marks.
_SKIP = -1
_BOX = -2
_NOTATION = -3
_ROLES = {
    **dict.fromkeys(BLOCKS, 0),
    **dict.fromkeys(VERBATIM, PREFORMATTED),
    **dict.fromkeys(BOXES, _BOX),
    **dict.fromkeys(UNSEEN, _SKIP),
    **dict.fromkeys(("sup", "sub", "math", "script"), _NOTATION),
}
_TAGS = tuple(_ROLES)


def read_lines(
    root: Element, marks: Mapping[Element, int], skipped: Iterable[Element]
) -> list[tuple[str, int]]:
    """Return each run of lines that have the same marks: those of the elements around them.

    A marked element is a block.
    """
    roles: dict[Node, int] = {each: _ROLES[each.tag] for each in root.iter_elements(_TAGS, True)}
    for element, is_block in styled_boxes(root):
        roles.setdefault(element, 0 if is_block else _BOX)
    for element, mark in marks.items():
        if (role := roles.get(element, 0)) != _SKIP:
            roles[element] = max(role, 0) | mark
    roles.update(dict.fromkeys(skipped, _SKIP))
    roles.setdefault(root, 0)
    runs = _walk(root, roles, ancestors_of(roles, root))
    return [(text, marks) for parts, marks in runs if (text := _tidied("".join(parts), marks))]


def _walk(root: Node, roles: dict[Node, int], mixed: set[Node]) -> list[tuple[list[str], int]]:
    """Collect the pieces of text of each run.

    Only the `mixed` elements, which hold one with a role, are entered. The others are read whole.
    """
    parts: list[str] = []
    marks = 0
    runs = [(parts, marks)]
    # Each level has its nodes, what follows them, and the marks to go back to.
    stack: list[tuple[Iterator[Node], str, int]] = [(iter((root,)), "", marks)]
    while stack:
        for node in stack[-1][0]:
            if type(node) is Text:
                parts.append(node.data)
                continue
            role = roles.get(node)
            outer = marks
            if role == 0:
                edge = _BREAK
            elif role == _SKIP or type(node) is not Element:
                continue
            elif role is None:
                edge = ""
            elif role == _BOX:
                edge = " "
            elif role == _NOTATION:
                if node.tag == "math" and (drawn := drawn_copy(node)):
                    roles[drawn] = _SKIP
                if node.tag != "script" or is_tex(node):
                    parts.append(written(node))
                continue
            else:
                edge = _BREAK
                marks |= role
                parts = []
                runs.append((parts, marks))
            if node in mixed:
                parts.append(edge)
                stack.append((iter(node), edge, outer))
                break
            parts += edge, node.text, edge
            if marks != outer:
                marks = outer
                parts = []
                runs.append((parts, marks))
        else:
            _, edge, outer = stack.pop()
            parts.append(edge)
            if marks != outer:
                marks = outer
                parts = []
                runs.append((parts, marks))
    return runs


def _tidied(text: str, marks: int) -> str:
    """Cut text into lines at the edges of blocks, with no blank line and single spaces."""
    if marks & PREFORMATTED:
        lines = [line.rstrip() for line in text.replace(_BREAK, "\n").splitlines()]
        return "\n".join(filter(None, lines))
    return _rejoined(_single_spaced(text), _BREAK, "\n")


def _single_spaced(text: str) -> str:
    """Return `" ".join(text.split())`, without making an object of each word of a long text."""
    if len(text) < _SHORT:
        return " ".join(text.split())
    for space in _RARE_SPACES:
        if space in text:
            text = text.replace(space, "\n")
    if "\n" in text:
        text = _rejoined(text, "\n", " ")
    return _rejoined(text, "  ", " ")


def _rejoined(text: str, cut: str, joint: str) -> str:
    """Split text at `cut`, and join the pieces that are not blank, stripped, with `joint`."""
    return joint.join(filter(None, map(str.strip, text.split(cut))))


def text_of(element: Element) -> str:
    """Return what a reader sees in one element, on one line. It may itself be hidden."""
    if (len(element) == 1 and type(element[0]) is Text) or element.tag in UNSEEN:
        return " ".join(element.text.split())
    lines = read_lines(element, {}, [*permalinks(element), *hidden_elements(element)])
    return " ".join(" ".join([text for text, _ in lines]).split())
