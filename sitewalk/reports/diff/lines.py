"""What differs between two texts: by line, and within an edited line by word."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

_MAX_ALIGNED = 1_000_000
"""Pairs of equal items. Aligning costs at least that many steps, so past it order is ignored."""
_MAX_ITEMS = 5_000
_LOOK_AHEAD = 8
"""How many added lines are tried as the new form of a removed one."""
_CONTEXT_WORDS = 6

_UNSPACED = "\u0e00-\u0e7f\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"
"""Thai, Chinese and Japanese, where each character stands for a word."""
_WORD = re.compile(rf"(?:[{_UNSPACED}]|[^\s{_UNSPACED}]+) ?")
_NUMBER = re.compile(r"(?<!\d)\d+(?:[.,' ]\d+)*+")
_CURRENCY = (
    r"(?:[$¢£¥\u20a0-\u20c0円元원]|(?<![A-Za-z])(?:USD|EUR|GBP|CHF|CAD|AUD|JPY|INR|SEK|NOK|DKK|PLN"
    r"|(?i:euros?|dollars?|pounds?|kr|zł|Kč))(?![A-Za-z]))"
)
_PRICED = re.compile(rf"^[\W\d]+$|{_CURRENCY} ?\d|\d ?{_CURRENCY}")


class Edit(NamedTuple):
    """A line that was changed in place. One that was only added or removed has an empty side."""

    old: str
    new: str

    @property
    def is_in_place(self) -> bool:
        return bool(self.old and self.new)

    def words(self) -> list[tuple[str, str]]:
        """Return its stretches of words, each marked `-`, `+` or ` `. Long kept ones are cut."""
        before = _WORD.findall(self.old + " ")
        after = _WORD.findall(self.new + " ")
        stretches = []
        for is_equal, old, new in _stretches(before, after):
            if is_equal:
                stretches.append((" ", _context(before, old)))
                continue
            stretches += [("-", "".join(before[old])), ("+", "".join(after[new]))]
        return [(sign, text.strip()) for sign, text in stretches if text]

    def __str__(self) -> str:
        """Mark the words as `git diff --word-diff` does."""
        if not self.is_in_place:
            return f"- {self.old}" if self.old else f"+ {self.new}"
        marks = {" ": "{}", "-": "[-{}-]", "+": "{{+{}+}}"}
        return "~ " + " ".join(marks[sign].format(text) for sign, text in self.words())


def edits_between(old: str, new: str) -> list[Edit]:
    """Compare two texts. Blank lines and the amount of white space do not count."""
    if old == new or old.split() == new.split():
        return []
    before = _lines(old)
    after = _lines(new)
    start, end = _common_ends(before, after)
    before = before[start : len(before) - end]
    after = after[start : len(after) - end]
    keys = list(map(_without_prices, before)), list(map(_without_prices, after))
    if not _can_align(*keys):
        return _in_any_order(before, after)
    edits: list[Edit] = []
    for is_equal, was, now in _stretches(*keys):
        if is_equal:
            pairs = zip(before[was], after[now], strict=True)
            edits += [Edit(*pair) for pair in pairs if pair[0] != pair[1]]
        else:
            edits += _paired(before[was], after[now])
    return edits


def as_lines(edits: Iterable[Edit], most: int | None = None) -> tuple[list[str], list[int]]:
    """Return up to `most` signed lines, and the index of each that the next one replaces."""
    lines: list[str] = []
    replaced = []
    for edit in edits:
        if edit.is_in_place and (most is None or len(lines) + 1 < most):
            replaced.append(len(lines))
        lines += [sign + line for sign, line in zip("-+", edit, strict=True) if line]
    return lines[:most], replaced


def as_edits(lines: Sequence[str], replaced: Collection[int]) -> list[Edit]:
    """Undo `as_lines`."""
    replacing = {at + 1 for at in replaced}
    edits: list[Edit] = []
    for at, line in enumerate(lines):
        if at in replacing:
            edits[-1] = Edit(edits[-1].old, line[1:])
        elif line.startswith("-"):
            edits.append(Edit(line[1:], ""))
        else:
            edits.append(Edit("", line[1:]))
    return edits


def count_lines(edits: Iterable[Edit]) -> int:
    return sum(2 if edit.is_in_place else 1 for edit in edits)


def _common_ends(first: list[str], second: list[str]) -> tuple[int, int]:
    """Return how many items two lists share at their start, and then at their end."""
    start = _common_start(first, second)
    return start, _common_start(first[start:][::-1], second[start:][::-1])


def _common_start(first: list[str], second: list[str]) -> int:
    differing = (at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))


def _lines(text: str) -> list[str]:
    return [" ".join(words) for line in text.split("\n") if (words := line.split())]


def _without_prices(line: str) -> str:
    """Prices that rise a step are edits in place, though each new one equals the next old one."""
    return _NUMBER.sub("0", line) if _NUMBER.search(line) and _PRICED.search(line) else line


def _can_align(before: list[str], after: list[str]) -> bool:
    has = Counter(after)
    pairs = sum(has[item] for item in before)
    return before == after or (pairs <= _MAX_ALIGNED and min(len(before), len(after)) <= _MAX_ITEMS)


def _stretches(before: list[str], after: list[str]) -> Iterator[tuple[bool, slice, slice]]:
    """Cut two lists into stretches that are equal, and those between them."""
    start, end = _common_ends(before, after)
    old = before[start : len(before) - end]
    new = after[start : len(after) - end]
    yield True, slice(0, start), slice(0, start)
    if _can_align(old, new):
        for action, a, b, c, d in SequenceMatcher(None, old, new).get_opcodes():
            yield action == "equal", slice(start + a, start + b), slice(start + c, start + d)
    else:
        yield False, slice(start, start + len(old)), slice(start, start + len(new))
    yield True, slice(start + len(old), len(before)), slice(start + len(new), len(after))


def _in_any_order(before: list[str], after: list[str]) -> list[Edit]:
    had = Counter(before)
    has = Counter(after)
    removed = list((had - has).elements())
    added = list((has - had).elements())
    if not (removed or added):  # the same lines in another order
        removed = before
        added = after
    return [Edit(line, "") for line in removed] + [Edit("", line) for line in added]


def _paired(removed: list[str], added: list[str]) -> Iterator[Edit]:
    """Pair each removed line with an added one that is like it, keeping their order."""
    if len(removed) == len(added) == 1:
        yield Edit(removed[0], added[0])
        return
    vocabularies = list(map(_vocabulary, added))
    taken = 0
    for line in removed:
        words = _vocabulary(line)
        ahead = range(taken, min(taken + _LOOK_AHEAD, len(added)))
        likeness = {at: _likeness(words, vocabularies[at]) for at in ahead}
        best = max(likeness, key=likeness.__getitem__, default=None)
        if best is None or likeness[best] < 0.5:
            yield Edit(line, "")
            continue
        yield from (Edit("", each) for each in added[taken:best])
        if line != added[best]:
            yield Edit(line, added[best])
        taken = best + 1
    yield from (Edit("", each) for each in added[taken:])


def _vocabulary(line: str) -> set[str]:
    return set(_WORD.findall(_without_prices(line) + " "))


def _likeness(one: set[str], other: set[str]) -> float:
    return 2 * len(one & other) / (len(one) + len(other))


def _context(words: list[str], kept: slice) -> str:
    """Return a stretch of kept words, less those that are far from any change."""
    stretch = words[kept]
    head = stretch[:_CONTEXT_WORDS] if kept.start else []
    tail = stretch[-_CONTEXT_WORDS:] if kept.stop < len(words) else []
    if len(stretch) <= len(head) + len(tail) + _CONTEXT_WORDS:
        return "".join(stretch)
    return "".join([*head, "… ", *tail])
