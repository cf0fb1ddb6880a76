"""A set of hashes that forgets its oldest, and is saved a block at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

BLOCK = 1000
MAX_BLOCKS = 200


class Marks:
    """What trap detection has seen. Forgetting makes a page look new, so it cuts nothing."""

    def __init__(self, saved: Mapping[int, list[int]] | None = None) -> None:
        self._blocks = dict(sorted((saved or {0: []}).items()))
        self._last = max(self._blocks)
        self._all = {each for block in self._blocks.values() for each in block}
        self._changed: set[int] = set()

    def __contains__(self, mark: int) -> bool:
        return mark in self._all

    def __len__(self) -> int:
        return len(self._all)

    def add(self, marks: Iterable[int]) -> bool:
        """Whether any was new."""
        new = set(marks) - self._all
        self._all |= new
        for each in new:
            if len(self._blocks[self._last]) >= BLOCK:
                self._open_block()
            self._blocks[self._last].append(each)
            self._changed.add(self._last)
        return bool(new)

    def changes(self) -> Iterator[tuple[int, list[int] | None]]:
        """Each block that has changed since this was last asked. None is one that was dropped."""
        changed = self._changed
        self._changed = set()
        return ((number, self._blocks.get(number)) for number in changed)

    def _open_block(self) -> None:
        self._last += 1
        self._blocks[self._last] = []
        if len(self._blocks) > MAX_BLOCKS:
            oldest = next(iter(self._blocks))
            self._all.difference_update(self._blocks.pop(oldest))
            self._changed.add(oldest)
