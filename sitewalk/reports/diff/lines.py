"""The lines that differ between two texts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher

_MAX_ALIGNED = 1_000_000
"""Pairs of equal lines. Aligning costs at least that many steps, so past it order is ignored."""
_MAX_LINES = 5_000


def changed_lines(old: str, new: str) -> list[str]:
    """Each starts with `-` or `+`. Blank lines and the amount of white space do not count."""
    if old == new or old.split() == new.split():
        return []
    before = _lines(old)
    after = _lines(new)
    start = common_start(before, after)
    before = before[start:]
    after = after[start:]
    end = common_start(before[::-1], after[::-1])
    before = before[: len(before) - end]
    after = after[: len(after) - end]
    had = Counter(before)
    has = Counter(after)
    pairs = sum(count * has[line] for line, count in had.items())
    if pairs <= _MAX_ALIGNED and min(len(before), len(after)) <= _MAX_LINES:
        return list(_aligned(before, after))
    removed = list((had - has).elements())
    added = list((has - had).elements())
    if not (removed or added):  # the same lines in another order
        removed = before
        added = after
    return [f"-{line}" for line in removed] + [f"+{line}" for line in added]


def _lines(text: str) -> list[str]:
    return [" ".join(words) for line in text.split("\n") if (words := line.split())]


def common_start(first: list[str], second: list[str]) -> int:
    differing = (at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))


def _aligned(before: list[str], after: list[str]) -> Iterator[str]:
    for action, start, end, new_start, new_end in SequenceMatcher(
        None, before, after
    ).get_opcodes():
        if action != "equal":
            yield from (f"-{line}" for line in before[start:end])
            yield from (f"+{line}" for line in after[new_start:new_end])
