"""Finding the tables on a PDF's page: by a grid of rules, or else by words that line up."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby, pairwise
from statistics import fmean

from sitewalk.extract.pdf_layout import BREAK, LEADERS, Line
from sitewalk.extract.pdf_rules import Rule
from sitewalk.extract.pdf_text import Word, Worded

_NEAR = 3.0
"""Points. Rules that come this close meet."""
_MOST_RULES = 600
_LONGEST_CELL = 300
"""Words. A box with more is a part of the page's layout."""
_FEWEST_ROWS = 3
"""Of a table that has no rules between them."""
_GUTTER = 0.9
_ROW_GAP = 3.0
"""The least space between columns, and the most between rows, as multiples of the text's size."""
_HEADING = 1.15
"""A line that is this much larger than its neighbours is no row of their table."""
_PROSE = 5
"""The words in a line of a column of running text."""
_MARKER = re.compile(r"\W{1,2}|o|[(\[]?(?:\d{1,3}|[a-zA-Z]|[ivx]+)[.)\]]|\d+(?:\.\d+)+\.")
"""What starts an item of a list."""

_Cells = list[list[list[Word]]]
_Span = tuple[float, float]


def with_tables(lines: list[Worded], rules: list[Rule]) -> list[Line]:
    """Return the lines, with each table as one of them."""
    for grid in _grids(rules):
        lines = _with_grid(lines, grid)
    return list(_with_aligned_tables(lines))


class _Grid:
    """Rules that cross. Rows count from the top."""

    def __init__(self, rules: list[Rule]) -> None:
        self._vertical = [rule for rule in rules if rule.is_vertical]
        self._horizontal = [rule for rule in rules if not rule.is_vertical]
        self.xs = _edges(self._vertical, self._horizontal)
        self.ys = _edges(self._horizontal, self._vertical)

    def holds(self, word: Word) -> bool:
        return self.xs[0] - 1 < word.left < self.xs[-1] and self.ys[0] < word.middle < self.ys[-1]

    def cell_of(self, word: Word) -> tuple[int, int]:
        """Return a word's row and column. A merged cell is at its top left."""
        x = min(word.left + 2, word.right)
        walls = [r.at for r in self._vertical if r.at <= x and r.start <= word.middle <= r.end]
        roofs = [r.at for r in self._horizontal if r.at >= word.middle and r.start <= x <= r.end]
        column = bisect_right(self.xs, max(walls, default=self.xs[0])) - 1
        roof = bisect_right(self.ys, min(roofs, default=self.ys[-1])) - 1
        return len(self.ys) - 1 - roof, column


def _edges(along: list[Rule], across: list[Rule]) -> list[float]:
    """Return where the rules are, and where those across them end, since a frame may be open."""
    ends = min(rule.start for rule in across), max(rule.end for rule in across)
    edges: list[float] = []
    for at in sorted([*ends, *(rule.at for rule in along)]):
        if not edges or at - edges[-1] > _NEAR:
            edges.append(at)
    return edges


def _grids(rules: list[Rule]) -> list[_Grid]:
    """Group the rules that cross. The smallest grid is first, as it may be inside a frame."""
    rules = _joined(rules)
    if len(rules) > _MOST_RULES:
        return []
    grids = []
    while rules:
        group = [rules.pop()]
        for rule in group:  # which grows
            group += [other for other in rules if _cross(rule, other)]
            rules = [other for other in rules if not _cross(rule, other)]
        if len(group) >= 3:
            grids.append(_Grid(group))
    grids = [grid for grid in grids if len(grid.xs) > 2 and len(grid.ys) > 1]
    return sorted(grids, key=lambda grid: grid.ys[-1] - grid.ys[0])


def _joined(rules: list[Rule]) -> list[Rule]:
    """Join rules that continue each other, since each cell may draw its own."""
    joined: list[Rule] = []
    for _, same in groupby(sorted(rules), key=lambda rule: (rule.is_vertical, round(rule.at))):
        pieces = list(same)
        spans = _merged(((rule.start, rule.end) for rule in pieces), _NEAR)
        joined += [pieces[0]._replace(start=start, end=end) for start, end in spans]
    return joined


def _merged(spans: Iterable[_Span], gap: float) -> list[_Span]:
    merged: list[_Span] = []
    for start, end in sorted(spans):
        if merged and start - merged[-1][1] <= gap:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return merged


def _cross(one: Rule, other: Rule) -> bool:
    return (
        one.is_vertical != other.is_vertical
        and one.start - _NEAR <= other.at <= one.end + _NEAR
        and other.start - _NEAR <= one.at <= other.end + _NEAR
    )


def _with_grid(lines: list[Worded], grid: _Grid) -> list[Worded]:
    """Put a grid's words into a table, where the first of them was, if they make one."""
    found: dict[tuple[int, int], list[Word]] = defaultdict(list)
    for line, words in lines:
        for word in () if line.level else filter(grid.holds, words):
            found[grid.cell_of(word)].append(word)
    rows = sorted({row for row, _ in found})
    columns = sorted({column for _, column in found})
    cells = [[found.get((row, column), []) for column in columns] for row in rows]
    if len(cells) <= _FEWEST_ROWS:
        cells = [each for row in cells for each in _unruled_rows(row)]
    if not _is_table(cells):
        return lines
    result = []
    for worded in lines:
        line, words = worded
        outside = [word for word in words if not grid.holds(word)]
        if line.level or len(outside) == len(words):
            result.append(worded)
            continue
        if cells:
            result.append(Worded(_table(line, cells), []))
            cells = []
        if outside:
            result.append(Worded(replace(line, text=_text(outside)), outside))
    return result


def _unruled_rows(row: list[list[Word]]) -> _Cells:
    """Split a row whose cells all have the same lines, as when only the header has a rule."""
    levels = [_merged(((word.middle, word.middle) for word in cell), _NEAR) for cell in row]
    if len(levels[0]) < _FEWEST_ROWS or any(len(each) > len(levels[0]) for each in levels):
        return [row]
    if sum(len(each) == len(levels[0]) for each in levels) < 2:
        return [row]
    borders = [(below[1] + above[0]) / 2 for below, above in pairwise(levels[0])]
    return [
        [[word for word in cell if bisect_left(borders, word.middle) == number] for cell in row]
        for number in reversed(range(len(levels[0])))
    ]


def _is_table(cells: _Cells) -> bool:
    """Return whether two rows have two cells each, and a quarter of all cells have text."""
    filled = [sum(map(bool, row)) for row in cells]
    if sum(count > 1 for count in filled) < 2:
        return False
    if any(len(cell) > _LONGEST_CELL for row in cells for cell in row):
        return False
    return 4 * sum(filled) >= len(cells) * len(cells[0])


def _table(first: Line, cells: _Cells) -> Line:
    rows = [list(map(_text, row)) for row in cells]
    text = " ".join(cell for row in rows for cell in row)
    return replace(first, text=text, rows=rows, is_code=False)


def _text(words: list[Word]) -> str:
    return " ".join(word.text for word in words).replace(f"{BREAK} ", BREAK)


def _with_aligned_tables(lines: list[Worded]) -> Iterator[Line]:
    at = 0
    while at < len(lines):
        end, columns = _aligned_run(lines, at)
        found = _read_run(lines[at:end], columns) if end - at >= _FEWEST_ROWS else []
        if found:
            yield from found
        else:
            yield from (line for line, _ in lines[at:end])
        at = end


def _spans(worded: Worded) -> list[_Span]:
    """Return the stretches of a line that are set apart by more than a space."""
    line, words = worded
    if line.level or LEADERS.search(line.text):
        return []
    return _merged(((word.left, word.right) for word in words), _GUTTER * line.size)


def _aligned_run(lines: list[Worded], start: int) -> tuple[int, list[_Span]]:
    """Return the end of the lines that leave the same gutters open, and their columns."""
    columns = _spans(lines[start])
    if len(columns) < 2:
        return start + 1, columns
    first = lines[start].line
    lowest = first.bottom
    for at in range(start + 1, len(lines)):
        line = lines[at].line
        spans = _spans(lines[at])
        wider = _merged([*columns, *spans], _GUTTER * line.size / 2)
        # A cell that is centred in its row is lower than the taller one that follows it.
        tops = [line.top, *(each.top for each, _ in lines[at + 1 : at + 2] if each.top < lowest)]
        is_near = lowest - _ROW_GAP * line.size <= max(tops) and line.top <= first.top + line.size
        if not spans or not is_near or len(wider) < len(columns):
            return at, columns
        if max(first.least_size / (line.size or 1), line.least_size / (first.size or 1)) > _HEADING:
            return at, columns
        is_alone = len(spans) == 1 and spans[0][0] < columns[0][1]
        if is_alone and not _has_neighbour(lines, at):  # a caption, or the next paragraph
            return at, columns
        columns = wider
        lowest = min(lowest, line.bottom)
    return len(lines), columns


def _has_neighbour(lines: list[Worded], at: int) -> bool:
    """Return whether a line is soon followed by one beside it, as when cells take several lines."""
    line, words = lines[at]
    return any(
        other.left > words[-1].right and other.top > line.top - line.size
        for other, _ in lines[at + 1 : at + 5]
    )


def _read_run(run: list[Worded], columns: list[_Span]) -> list[Line]:
    """Read aligned lines as a table or as columns of prose. Code and lists are neither."""
    if all(line.is_code for line, _ in run[1:]):
        return []
    starts = [start for start, _ in columns]
    by_line: _Cells = [[[] for _ in columns] for _ in run]
    for row, (_, words) in zip(by_line, run, strict=True):
        for word in words:
            row[bisect_right(starts, word.left) - 1].append(word)
    if all(_is_prose(column) for column in zip(*by_line, strict=True)):
        return [
            replace(line, text=_text(row[number]), left=row[number][0].left)
            for number in range(len(columns))
            for (line, _), row in zip(run, by_line, strict=True)
            if row[number]
        ]
    cells = by_line[:1]
    for row in by_line[1:]:
        if row[0] and any(cells[-1][1:]):
            cells.append(row)
        else:  # the cells above go on
            cells[-1] = [above + more for above, more in zip(cells[-1], row, strict=True)]
    if len(cells) < _FEWEST_ROWS or not _is_table(cells) or _is_list(by_line):
        return []
    return [_table(run[0].line, cells)]


def _is_list(lines: _Cells) -> bool:
    """Return whether the first column has only bullets, or numbers that count the lines."""
    firsts = [_text(row[0]) for row in lines if row[0]]
    if all(re.fullmatch(r"\d{1,3}", text) for text in firsts):  # a year is none
        return all(int(below) == int(above) + 1 for above, below in pairwise(firsts))
    return all(map(_MARKER.fullmatch, firsts))


def _is_prose(column: Iterable[list[Word]]) -> bool:
    """Return whether a column's lines are long, and many go on with the sentence above."""
    lines = [words for words in column if words]
    continued = sum(words[0].text[0].islower() for words in lines)
    return bool(lines) and fmean(map(len, lines)) >= _PROSE and 3 * continued >= len(lines)
