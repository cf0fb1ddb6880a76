"""A page cut into the blocks that are kept or dropped whole, and the boxes that hold them."""

from __future__ import annotations

import copy
from collections.abc import Container, Iterator, Sequence
from itertools import accumulate

from msgspec import Struct
from turbohtml import Element, Node, Text

from sitewalk.extract.lines import BLOCKS, VERBATIM
from sitewalk.extract.regions import NAVIGATION, ancestors_of

_CUT_AT = frozenset((*BLOCKS, *VERBATIM, "td", "th", "select")) - {"br"}
_ALWAYS_WHOLE = frozenset((*VERBATIM, "select"))
_SUBHEADINGS = ("h2", "h3", "h4", "h5", "h6")
_LISTS = frozenset(("ul", "nav"))
_LAYOUT = ("table", "h1", "h2", "h3", "form", "blockquote")
_PICTURES = ("img", "hr")


class Box(Struct, gc=False):
    """An element, and the range of blocks in it. Its parent comes before it in the list."""

    element: Element
    parent: int
    start: int
    end: int


class Block(Struct, gc=False):
    """A paragraph, heading, list item, code block, data table or menu."""

    nodes: Sequence[Node]
    box: int
    text: str
    links: int
    linked: int
    """How many of its characters are in links."""


class Layout:
    """The blocks and boxes under a root that holds nothing unseen, in page order."""

    def __init__(self, root: Element) -> None:
        self.blocks: list[Block] = []
        self.boxes = [Box(root, 0, 0, 0)]
        self._pictures: list[tuple[Sequence[Node], int]] = []
        """What has no text: its nodes, and the number of the next block."""
        self._cut(root)

    def _cut(self, root: Element) -> None:
        blocks = self.blocks
        boxes = self.boxes
        edges = set(root.iter_elements(_CUT_AT))
        holders = ancestors_of(edges, root)
        stack: list[tuple[Iterator[Node], int, bool]] = [(iter(root), 0, False)]
        run: list[Node] = []
        while stack:
            nodes, box, in_link = stack[-1]
            for node in nodes:
                if type(node) is Text:
                    if run or not node.data.isspace():
                        run.append(node)
                elif type(node) is not Element:
                    continue
                elif node in holders or node in edges:
                    if run:
                        self._add(run, box, in_link)
                        run = []
                    inner = Box(node, box, len(blocks), 0)
                    boxes.append(inner)
                    if node in holders and not _is_whole(node):
                        stack.append((iter(node), len(boxes) - 1, in_link or node.tag == "a"))
                        break
                    self._add((node,), len(boxes) - 1, in_link)
                    inner.end = len(blocks)
                    if inner.end == inner.start:
                        boxes.pop()
                else:
                    run.append(node)
            else:
                if run:
                    self._add(run, box, in_link)
                    run = []
                stack.pop()
                boxes[box].end = len(blocks)
                if box and boxes[box].start == len(blocks):
                    del boxes[box:]

    def _add(self, nodes: Sequence[Node], box: int, in_link: bool) -> None:
        raw = "".join([node.text for node in nodes])
        text = " ".join(raw.split())
        if not text:
            if any(next(node.iter_elements(_PICTURES, True), None) for node in nodes):
                self._pictures.append((nodes, len(self.blocks)))
            return
        if in_link:
            links = [text]
        else:
            links = [link.text for node in nodes for link in node.iter_elements("a", True)]
        linked = len(" ".join(" ".join(links).split()))
        self.blocks.append(Block(nodes, box, text, len(links), min(linked, len(text))))

    def within(self, elements: Container[Element]) -> list[bool]:
        """Say, for each block, whether it is in one of these elements."""
        inside = [self.boxes[0].element in elements]
        for box in self.boxes[1:]:
            inside.append(inside[box.parent] or box.element in elements)
        return [inside[block.box] for block in self.blocks]

    def prune(self, kept: Sequence[bool]) -> None:
        """Take the other blocks out of the tree. A picture stays if it is among kept blocks."""
        before = [0, *accumulate(kept)]
        is_live = [before[box.end] > before[box.start] for box in self.boxes]
        padded = [False, *kept, False]
        for box, live in zip(self.boxes[1:], is_live[1:], strict=True):
            if live or not is_live[box.parent]:
                continue
            is_figure = box.element.tag == "figure" or box.end - box.start == 1
            is_between_kept = padded[box.start] and padded[box.end + 1]
            images = []
            if is_figure and is_between_kept and not box.element.closest(NAVIGATION):
                images = [copy.copy(image) for image in box.element.iter_elements("img")]
            _blank([box.element], images)
        for block, keep in zip(self.blocks, kept, strict=True):
            if not keep and is_live[block.box]:
                _blank(block.nodes, [])
        for nodes, following in self._pictures:
            if not self._keeps_picture(nodes[0], following, kept):
                _blank(nodes, [])

    def _keeps_picture(self, picture: Node, following: int, kept: Sequence[bool]) -> bool:
        """Say whether a picture is between two kept blocks, or close to one. A logo is not."""
        if isinstance(picture.parent, Element) and picture.parent.closest(NAVIGATION):
            return False
        beside = [at for at in (following - 1, following) if 0 <= at < len(kept) and kept[at]]
        if len(beside) == 1:
            return self._is_near(picture, self.blocks[beside[0]])
        return len(beside) == 2

    def _is_near(self, picture: Node, block: Block) -> bool:
        holder = block.nodes[0].parent
        outer = picture.parent
        return holder != self.boxes[0].element and holder in (outer, outer and outer.parent)


def _blank(nodes: Sequence[Node], keeping: list[Element]) -> None:
    """Replace nodes with an empty block, so that the words on each side stay apart."""
    first = nodes[0]
    is_cell = isinstance(first, Element) and first.tag in ("td", "th")
    gap = Element("td" if is_cell else "div")
    first.replace_with(gap)
    gap.extend(keeping)
    for node in nodes[1:]:
        node.extract()


def _is_whole(element: Element) -> bool:
    """Say whether an element is one block: code, a table of data, or a list of links."""
    tag = element.tag
    if tag in _LISTS:
        size = len("".join(element.text.split()))
        linked = "".join([link.text for link in element.iter_elements("a")])
        return len("".join(linked.split())) > 0.9 * size
    if tag == "table":
        if next(element.iter_elements(_LAYOUT), None):
            return False
        cells = len(list(element.iter_elements(("td", "th"))))
        return cells > 3 and len(" ".join(element.text.split())) < 150 * cells
    if tag in _SUBHEADINGS:
        return len(element.text) < 500
    return tag in _ALWAYS_WHOLE
