"""A page's text, a line for each block, in one walk that leaves the tree as it is.

turbohtml's own `to_text` drops the words of deeply nested tables and joins those of some blocks.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from turbohtml import Element, Node, Text

from sitewalk.extract.notation import drawn_copy, is_tex, written
from sitewalk.extract.regions import UNSEEN, ancestors_of, permalinks

BLOCKS = (
    *("address", "article", "aside", "blockquote", "br", "caption", "center", "dd", "details"),
    *("dialog", "dir", "div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "header", "hgroup", "hr", "legend", "li", "main", "menu"),
    *("nav", "noscript", "ol", "optgroup", "option", "p", "search", "section", "summary", "table"),
    *("tr", "ul"),
)
VERBATIM = ("pre", "listing", "xmp", "plaintext", "textarea")
BOXES = ("td", "th", "button", "select", "input", "img", "svg", "text", "rt", "mtd")
"""They stay on their line, but a word ends at their edges."""

PREFORMATTED = 1
"""The lowest bit of a line's marks. The others are the caller's."""

_SKIP, _BOX, _NOTATION = -1, -2, -3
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
    """Each line, with the marks of all the elements around it. A marked element is a block."""
    roles: dict[Node, int] = {each: _ROLES[each.tag] for each in root.iter_elements(_TAGS, True)}
    for element, mark in marks.items():
        if (role := roles.get(element, 0)) != _SKIP:
            roles[element] = max(role, 0) | mark
    roles.update(dict.fromkeys(skipped, _SKIP))
    roles.setdefault(root, 0)
    return _walk(root, roles, ancestors_of(roles, root))


def _walk(root: Node, roles: dict[Node, int], mixed: set[Node]) -> list[tuple[str, int]]:
    """Python visits only the `mixed` elements. The text of any other is read whole, in C."""
    lines: list[tuple[str, int]] = []
    parts: list[str] = []
    marks = 0
    # Each level has its nodes, and what follows them: nothing, a space, or the marks to go back to.
    stack: list[tuple[Iterator[Node], int]] = [(iter((root,)), _SKIP)]
    while stack:
        for node in stack[-1][0]:
            if type(node) is Text:
                if not (text := node.data).isspace() or parts or marks & PREFORMATTED:
                    parts.append(text)
            elif type(node) is Element and (role := roles.get(node)) != _SKIP:
                if role is None:
                    ending = _SKIP
                elif role == _NOTATION:
                    if node.tag == "math" and (drawn := drawn_copy(node)):
                        roles[drawn] = _SKIP
                    if node.tag != "script" or is_tex(node):
                        parts.append(written(node))
                    continue
                elif role == _BOX:
                    parts.append(" ")
                    ending = _BOX
                else:
                    if parts:
                        _end_line(lines, "".join(parts), marks)
                        parts.clear()
                    if node not in mixed:
                        _end_line(lines, node.text, marks | role)
                        continue
                    ending, marks = marks, marks | role
                if node in mixed:
                    stack.append((iter(node), ending))
                    break
                parts.append(node.text if role is None else node.text + " ")
        else:
            ending = stack.pop()[1]
            if ending == _BOX:
                parts.append(" ")
            elif ending != _SKIP:
                if parts:
                    _end_line(lines, "".join(parts), marks)
                    parts.clear()
                marks = ending
    return lines


def _end_line(lines: list[tuple[str, int]], text: str, marks: int) -> None:
    if marks & PREFORMATTED:
        lines += [(line, marks) for line in map(str.rstrip, text.splitlines()) if line]
        return
    text = text.strip()
    if "  " in text or not text.isprintable():  # of all white space, only " " is printable
        text = " ".join(text.split())
    if text:
        lines.append((text, marks))


def text_of(element: Element) -> str:
    """What a reader sees of one element, on one line."""
    if (len(element) == 1 and type(element[0]) is Text) or element.tag in UNSEEN:
        return " ".join(element.text.split())
    lines = read_lines(element, {}, permalinks(element))
    return " ".join(word for line, _ in lines for word in line.split())
