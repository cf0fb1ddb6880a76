"""Cutting Markdown into pieces of a given size, each of which is valid Markdown by itself.

Where to cut is decided by how each block starts, and not by how much came before it. An edit
therefore moves no cut that is further away than the next one.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from hashlib import sha256
from itertools import accumulate, pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt

_OPENING = 24
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")
_MARKER = re.compile(r" *(?:[-+*]|\d+[.)]) +")
_CELL_EDGE = re.compile(r"(?<!\\)\|")
_TERM = re.compile(r"(?:`|\*[*`]).*[`*)\]]")
# From the best place to cut prose to the worst. The third keeps links and code spans whole.
_PROSE = (
    re.compile(r"[^\n]*\n|[^\n]+"),
    re.compile(r".+?(?:[.!?] +(?=[A-Z])|[。！？]|\Z)", re.S),
    re.compile(r"(?:\[[^]\[]{0,300}\]\([^ ]{0,2000}\)|`[^`]{1,300}`|\S)+\s*|\s+"),
    re.compile(r"\S+\s*|\s+"),
)
_MAX_NESTING = 8


class Block(NamedTuple):
    """A paragraph, heading, list item, quotation, table or code block."""

    kind: str
    """`h1` to `h6`, or markdown-it's name for it."""
    line: int
    text: str
    """With the blank lines after it."""


class Piece(NamedTuple):
    name: str
    """It differs from those of the other pieces, and outlasts most edits."""
    text: str


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark").enable("table").disable(["inline", "reference", "html_block"])


def blocks_of(markdown: str) -> list[Block]:
    """Split Markdown into blocks, which add up to all but its leading blank lines."""
    starts = [
        (token.tag if token.type == "heading_open" else token.type, token.map[0])
        for token in _parser().parse(markdown.replace("\r", " "))
        if token.map
        and (token.level == 0 or (token.level == 1 and token.type == "list_item_open"))
        and not token.type.endswith("list_open")
    ]
    lines = markdown.split("\n")
    ends = [*(line for _, line in starts[1:]), len(lines)]
    return [
        Block(kind, start, "\n".join(lines[start:end]) + "\n")
        for (kind, start), end in zip(starts, ends, strict=False)
    ]


def cut(blocks: Sequence[Block], size: int, nesting: int = 0) -> list[Piece]:
    """Pack blocks into pieces of at most `size`. Only a longer block is cut inside."""
    units: list[str] = []
    inner_cuts: list[int] = []
    for at, block in enumerate(blocks):
        text = block.text.rstrip()
        if len(text) <= size:
            units.append(block.text)
            continue
        room = size
        if at and is_heading(blocks[at - 1]) and len(blocks[at - 1].text) < size / 3:
            room -= len(blocks[at - 1].text)  # so that the heading fits in the first piece
        parts = _cut_block(block.kind, text, room, nesting)
        inner_cuts += range(len(units) + 1, len(units) + len(parts))
        units += [part + "\n\n" for part in parts]
    return [Piece(name, text.rstrip()) for name, text in _packed(units, size, inner_cuts)]


def is_heading(block: Block) -> bool:
    return len(block.kind) == 2 and block.kind[1].isdigit()


def _packed(units: Sequence[str], size: int, cuts: Sequence[int] = ()) -> Iterator[Piece]:
    """Join units into pieces, by cutting each run that is too long at its best place."""
    if units and not cuts and len(whole := "".join(units)) <= size:
        yield Piece("", whole)
        return
    seen = Counter[str]()
    names = []
    ranks = []
    for before, unit in zip(["", *units], units, strict=False):
        opening = unit.lstrip()[:_OPENING].rstrip()
        seen[opening] += 1
        name = f"{seen[opening]} {opening}"
        names.append(name)
        # A heading, a term or a line with a colon belongs with what follows it.
        leads_in = before.startswith("#") or before.rstrip().endswith(":") or _is_term(before)
        ranks.append((not leads_in, _is_term(unit), sha256(name.encode(errors="replace")).digest()))
    ends = [0, *accumulate(map(len, units))]
    runs = list(pairwise([0, *cuts, len(units)]))[::-1] if units else []
    while runs:
        start, end = runs.pop()
        last = units[end - 1]
        if end - start == 1 or ends[end - 1] - ends[start] + len(last.rstrip()) <= size:
            yield Piece(names[start] if start else "", "".join(units[start:end]))
        else:
            at = max(range(start + 1, end), key=ranks.__getitem__)
            runs += [(at, end), (start, at)]


def _is_term(unit: str) -> bool:
    """Return whether it is one line that starts as code or bold and is no sentence."""
    return _TERM.fullmatch(unit.rstrip()) is not None


def _cut_block(kind: str, text: str, size: int, nesting: int) -> list[str]:
    if kind == "fence":
        parts = _cut_code(text, size)
    elif kind == "table_open":
        parts = _cut_table(text, size)
    elif kind in ("list_item_open", "blockquote_open") and nesting < _MAX_NESTING:
        parts = _cut_nested(text, size, nesting + 1)
    else:
        parts = []
    # In a very small size there may be no room for the marks around a part.
    if parts and max(map(len, parts)) <= size:
        return parts
    return [part.rstrip() for part in _cut_prose(text, size) if part.strip()]


def _cut_prose(text: str, size: int, level: int = 0) -> list[str]:
    if len(text.rstrip()) <= size:
        return [text]
    if level == len(_PROSE):
        return [text[at : at + size] for at in range(0, len(text), size)]
    units = [
        part for unit in _PROSE[level].findall(text) for part in _cut_prose(unit, size, level + 1)
    ]
    return [piece.text for piece in _packed(units, size)]


def _cut_code(text: str, size: int) -> list[str]:
    opening, *lines = text.split("\n")
    marks = _FENCE.match(opening)
    fence = marks[1] if marks else "```"
    if lines and lines[-1].strip().startswith(fence):
        lines.pop()
    room = size - len(opening) - len(fence) - 2
    if room < 1:
        return []
    units = [
        line[at : at + room].rstrip() + "\n"
        for line in lines
        for at in range(0, len(line) or 1, room)
    ]
    codes = (piece.text.rstrip() for piece in _packed(units, room))
    return [f"{opening}\n{code}\n{fence}" for code in codes if code]


def _cut_table(text: str, size: int) -> list[str]:
    """Cut a table. Each part has the header, or an empty one if that would take most room."""
    header, rule, *rows = text.split("\n")
    columns = len(_CELL_EDGE.findall(rule)) - 1
    if len(header) + len(rule) > 0.6 * size or not rows:
        rows = [header, *rows]
        header = "|" + " |" * columns
        rule = "|" + "-|" * columns
    room = size - len(header) - len(rule) - 2
    if room < 3 * columns + 8:
        return []
    units = [part + "\n" for row in rows for part in _cut_row(row, room)]
    return [f"{header}\n{rule}\n{piece.text.rstrip()}" for piece in _packed(units, room)]


def _cut_row(row: str, size: int) -> Iterator[str]:
    """Cut a row that is too long into several, with each cell in its own column."""
    if len(row) <= size:
        yield row
        return
    cells = [cell.strip() for cell in _CELL_EDGE.split(row)[1:-1]]
    room = max(size - 3 * len(cells) - 2, 1)
    line = [""] * len(cells)
    for column, cell in enumerate(cells):
        for part in _cut_prose(cell, room):
            if line[column] or sum(map(len, line)) + len(part.strip()) > room:
                yield f"| {' | '.join(line)} |"
                line = [""] * len(cells)
            line[column] = part.strip()
    yield f"| {' | '.join(line)} |"


def _cut_nested(text: str, size: int, nesting: int) -> list[str]:
    """Cut the content of a list item or a quotation, and put each part in one of its own."""
    if marker := _MARKER.match(text):
        first = marker[0]
        rest = " " * len(marker[0])
        inner = re.sub(f"(?m)^ {{0,{len(first)}}}", "", text[len(first) :])
    else:
        first = "> "
        rest = "> "
        inner = re.sub("(?m)^ {0,3}> ?", "", text)
    blocks = blocks_of(inner)
    room = size - len(first)
    while room >= 20:
        parts = [
            first + piece.text.replace("\n", "\n" + rest) for piece in cut(blocks, room, nesting)
        ]
        if max(map(len, parts), default=0) <= size:
            return parts
        room = room * 2 // 3  # each line's indent takes room too
    return []
