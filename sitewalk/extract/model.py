"""Which blocks are the main content, by the boosted trees in content_model.json.

Each level of a tree asks one question of every block, so a tree is run on all blocks at once: a
column is one long integer with a byte for each block, and `bytes.translate` does the look-ups.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from math import exp

import msgspec
from msgspec import Struct
from turbohtml import Element

from sitewalk.extract.blocks import Layout
from sitewalk.extract.features import Columns, Features
from sitewalk.extract.regions import main_element

_ABOVE = [bytes(limit + 1) + b"\1" * (255 - limit) for limit in range(256)]
_RECALL = 0.9
"""The weight of recall beside precision, tuned on sites that were left out of training."""
_HEADING_CHANCE = 40
_UNITS = "figure, blockquote, details, dl, [class*=accordion i], [class*=faq i]"
_CONTROLS = "dialog, .modal, form :is(select, [role=listbox], label, button)"
_MAX_UNIT = 6
"""In blocks. A longer one is a section, in which the model has enough to go by."""


class Forest(Struct):
    """Trees whose leaves add up to the log-odds that a block is content."""

    questions: list[tuple[str, int]]
    """Is this feature above this value?"""
    trees: list[tuple[list[int], bytes]]
    """Its questions, from the highest bit of a leaf's number down, and its leaves."""
    scale: float
    offset: float

    def chances(self, columns: Columns) -> bytes:
        """Return each block's chance of being content, from 0 to 255.

        For one block, a tree's leaf is the number whose bits are the answers to its questions,
        and the chance is the logistic function of the sum of the leaves' values.
        """
        count = len(columns["size"])
        answers = [
            int.from_bytes(columns[name].translate(_ABOVE[limit])) for name, limit in self.questions
        ]
        total = 0
        wide = bytearray(3 * count)  # three bytes a block, so that sums do not carry over
        for questions, leaves in self.trees:
            leaf = 0
            for question in questions:
                leaf = leaf << 1 | answers[question]
            wide[2::3] = leaf.to_bytes(count).translate(leaves.ljust(256))
            total += int.from_bytes(wide)
        sums = total.to_bytes(3 * count)
        scale = self.scale
        offset = self.offset
        return bytes(
            [
                int(255.9 / (1 + exp(-offset - scale * (high << 16 | middle << 8 | low))))
                for high, middle, low in zip(sums[::3], sums[1::3], sums[2::3], strict=True)
            ]
        )


class Model(Struct):
    """Scores each block alone, and then again beside the scores of those around it."""

    credit: str
    names: dict[str, int]
    words: dict[str, int]
    first: Forest
    second: Forest

    def chances(self, layout: Layout, head: Element | None) -> bytes:
        features = Features(layout, head)
        columns = features.columns(self.names, self.words)
        return self.second.chances(columns | features.context(self.first.chances(columns)))


@cache
def shipped() -> Model:
    data = files("sitewalk.extract").joinpath("content_model.json").read_bytes()
    return msgspec.json.decode(data, type=Model)


def choose(layout: Layout, head: Element | None) -> list[bool]:
    """Return whether to keep each block."""
    chances = shipped().chances(layout, head)
    kept = likeliest(chances, [len(block.text) for block in layout.blocks])
    _keep_lists(layout, kept)
    _keep_units(layout, kept)
    _keep_structure(layout, kept, chances)
    _drop_controls(layout, kept)
    return kept


def likeliest(chances: bytes, sizes: Sequence[int]) -> list[bool]:
    """Choose the blocks with the best expected F-score: an unsure page keeps more."""
    by_chance = [0] * 256
    for chance, size in zip(chances, sizes, strict=True):
        by_chance[chance] += size
    content = sum(size * (chance + 0.5) / 256 for chance, size in enumerate(by_chance))
    right = 0.0
    taken = 0
    best = 0.0
    least = 0
    for chance in range(255, -1, -1):
        right += by_chance[chance] * (chance + 0.5) / 256
        taken += by_chance[chance]
        if (score := right / (taken + _RECALL * content)) > best:
            best = score
            least = chance
    return [chance >= least for chance in chances]


def _drop_controls(layout: Layout, kept: list[bool]) -> None:
    """Drop dialogs and the fields of forms, which pass for prose on a page that has little else."""
    found = layout.boxes[0].element.select(_CONTROLS)
    controls = {each for each in found if each.select_one("h1, article") is None}
    rest = [keep and not inside for keep, inside in zip(kept, layout.within(controls), strict=True)]
    if any(rest):
        kept[:] = rest


def _keep_lists(layout: Layout, kept: list[bool]) -> None:
    """Keep a list of plain items whole if any of them is kept."""
    lists: dict[int, list[int]] = {}
    for at, block in enumerate(layout.blocks):
        if not block.linked and (box := layout.boxes[block.box]).element.tag == "li":
            lists.setdefault(box.parent, []).append(at)
    for items in lists.values():
        if any(kept[at] for at in items):
            for at in items:
                kept[at] = True


def _keep_units(layout: Layout, kept: list[bool]) -> None:
    """Keep a short figure, quotation or accordion whole, if it or the text beside it is kept.

    The page must have a clear `main`. A unit that is mostly links is left to the model.
    """
    boxes = layout.boxes
    root = layout.boxes[0].element
    main = main_element(root)
    units = set(main.select(_UNITS)) if main != root else ()
    if not units:
        return
    chosen = [block.box for block, keep in zip(layout.blocks, kept, strict=True) if keep]
    has_text = {*chosen, *(boxes[at].parent for at in chosen)}
    for box in boxes:
        if box.end - box.start > _MAX_UNIT or box.element not in units:
            continue
        blocks = layout.blocks[box.start : box.end]
        if 2 * sum(block.linked for block in blocks) > sum(len(block.text) for block in blocks):
            continue
        if box.parent in has_text or any(kept[box.start : box.end]):
            kept[box.start : box.end] = [True] * len(blocks)


def _keep_structure(layout: Layout, kept: list[bool], chances: bytes) -> None:
    """Keep kept text's headline, the heading above it, and code, data or prose amid it."""
    boxes = [layout.boxes[block.box] for block in layout.blocks]
    tags = [box.element.tag for box in boxes]
    for at in range(len(kept) - 1, -1, -1):
        if kept[at]:
            continue
        above = at > 0 and kept[at - 1]
        below = at + 1 < len(kept) and kept[at + 1]
        if tags[at] == "pre":
            kept[at] = above or below
        elif tags[at] == "table":
            block = layout.blocks[at]
            kept[at] = above and below and block.linked < len(block.text) / 2
        elif tags[at] in ("h2", "h3", "h4", "h5", "h6"):
            kept[at] = below and chances[at] > _HEADING_CHANCE
        elif above and below and tags[at] in ("p", "li") and not boxes[at].element.attr("class"):
            block = layout.blocks[at]
            is_sibling = boxes[at - 1].parent == boxes[at].parent == boxes[at + 1].parent
            kept[at] = is_sibling and (tags[at] == "li" or block.linked < len(block.text) / 2)
    first = kept.index(True)
    titles = [at for at, tag in enumerate(tags[: first + 10]) if tag == "h1"]
    if titles and not any(kept[at] for at in titles):
        nearest = min(titles, key=lambda at: abs(at - first))
        block = layout.blocks[nearest]
        kept[nearest] = block.linked < len(block.text) or first - nearest < 4
