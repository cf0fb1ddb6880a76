"""The rules of a robots.txt, packed so that they are small to keep and quick to search.

Paths and targets come with uniform escapes, so they are ASCII and hold no control character.
"""

from __future__ import annotations

import re
from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate

from msgspec import Struct

_KEY_LENGTH = 4
_KEY_OVERHEAD = 160
_STARS = re.compile(r"\*+")
_ALLOW = "A"
_DISALLOW = "D"


class RuleIndex(Struct, array_like=True, gc=False):
    """Finds the rules that may match a target without looking at the others.

    A rule is written as A or D and then its path. Line breaks set rules apart.
    """

    table: str = ""
    """Sorted entries: what some rules start with, and then those rules. A path that is the same as
    that start is left out."""
    offsets: bytes = b""
    """Where each entry starts, and where the last ends."""
    by_key: dict[str, str] = {}
    """Rules with wildcards, under a few characters that any target that they match must have."""

    @property
    def size(self) -> int:
        """In bytes, roughly."""
        keyed = sum(len(rules) + _KEY_OVERHEAD for rules in self.by_key.values())
        return len(self.table) + len(self.offsets) + keyed

    def blocking_path(self, target: str) -> str | None:
        """Return the deciding rule's path, if it disallows. The longest wins, and then Allow."""
        target = _literal(target)
        matching = [rule for rule in self.candidates(target) if _matches(rule[1:], target)]
        if not matching:
            return None
        best = min(matching, key=lambda rule: (-len(rule), rule))
        return best[1:] if best[0] == _DISALLOW else None

    def candidates(self, target: str) -> Iterator[str]:
        """Yield every rule that may match, and few others."""
        keys: Iterable[str] = self.by_key
        if len(self.by_key) >= len(target):
            keys = self.by_key.keys() & _keys_in(target)
        for key in keys:
            if key in target:
                yield from self.by_key[key].split("\n")
        table = self.table
        offsets = memoryview(self.offsets).cast("I")

        def entry(at: int) -> str:
            return table[offsets[at] : offsets[at + 1]]

        # The last entry that sorts before the target is its longest prefix, or shows how long that
        # can be. A vertical tab sorts just after a line break.
        end = len(offsets) - 1
        while (end := bisect_right(range(end), target + "\v", key=entry) - 1) >= 0:
            start, *rules = entry(end).split("\n")
            if target.startswith(start):
                yield from (rule if rule[1:] else rule + start for rule in rules)
                target = start[:-1]
            else:
                shared = 0
                while start[shared] == target[shared]:  # they differ before either ends
                    shared += 1
                target = target[:shared]


def indexed(rules: Iterable[tuple[bool, str]]) -> RuleIndex:
    """Pack rules, each of which is whether it allows, and a path that is not empty."""
    by_start: defaultdict[str, list[str]] = defaultdict(list)
    by_key: defaultdict[str, list[str]] = defaultdict(list)
    for allows, path in sorted(set(rules)):
        verb = _ALLOW if allows else _DISALLOW
        start, *pieces = _pieces(path)
        if keys := [key for piece in pieces for key in _keys_in(piece)]:
            by_key[min(keys, key=lambda key: len(by_key.get(key, ())))].append(verb + path)
        else:
            by_start[start].append(verb if path == start else verb + path)
    entries = sorted("\n".join([start, *each]) for start, each in by_start.items())
    return RuleIndex(
        "".join(entries),
        array("I", accumulate(map(len, entries), initial=0)).tobytes() if entries else b"",
        {key: "\n".join(each) for key, each in by_key.items()},
    )


def _keys_in(text: str) -> list[str]:
    return [text[at : at + _KEY_LENGTH] for at in range(len(text) - _KEY_LENGTH + 1)]


def _literal(text: str) -> str:
    """Escape each `*` and `$`, as a rule must to match one."""
    return text.replace("*", "%2A").replace("$", "%24")


def _pieces(path: str) -> list[str]:
    """Return what stands between a path's wildcards."""
    return _STARS.split(path.removesuffix("$").replace("$", "%24"))


def _matches(path: str, target: str) -> bool:
    """Match a rule's path in linear time: the leftmost fit of a piece is never wrong."""
    start, *pieces = _pieces(path)
    if not target.startswith(start):
        return False
    at = len(start)
    for piece in pieces:
        found = target.find(piece, at)
        if found < 0:
            return False
        at = found + len(piece)
    if not path.endswith("$"):
        return True
    return target.endswith(pieces[-1]) if pieces else at == len(target)
