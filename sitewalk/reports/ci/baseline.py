"""Telling new findings from those in an earlier JSON report.

A finding is a group and a page. A link check's groups are its targets, and an audit's its checks.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import TypeVar

import msgspec
from msgspec import Struct

from sitewalk.errors import UsageError
from sitewalk.inputs.text import read_text
from sitewalk.safetext import counted

T = TypeVar("T")


class Comparison(Struct, frozen=True):
    """How many findings are new, were in the baseline, and are there no more."""

    new: int
    known: int
    fixed: int | None
    """None if the run was incomplete, and so may only have missed them."""
    uncertain: int = 0
    """Where the baseline only counted pages, a fixed finding may hide a new one."""

    def __str__(self) -> str:
        counts = [f"{self.new:,} new", f"{self.known:,} known"]
        if self.uncertain:
            counts.append(f"{self.uncertain:,} uncertain")
        if self.fixed is not None:
            counts.append(f"{self.fixed:,} fixed")
        return f"Against the baseline: {', '.join(counts)}."

    def gaps(self) -> list[str]:
        if not self.uncertain:
            return []
        return [
            f"{counted(self.uncertain, 'finding')} may be new, as the baseline counts pages that "
            "it does not name: write it again with -f json"
        ]


def within(site: str, url: str) -> str:
    """The same on a preview as in production, and on whatever port a server was given."""
    return "/" + url.removeprefix(site) if site and url.startswith(site) else url


def page_key(site: str, page: str) -> str:
    """What stands for a page in a report that does not list it."""
    return blake2b(within(site, page).encode("utf-8", "replace"), digest_size=6).hexdigest()


@dataclass
class Group:
    """The pages of one group in the baseline."""

    keys: set[str] = field(default_factory=set)
    unnamed: int = 0
    """Those that the report only counted."""

    def new_among(self, keys: Collection[str]) -> set[str]:
        """Where pages were only counted, only a rise in their number is news."""
        others = [key for key in dict.fromkeys(keys) if key not in self.keys]
        return set(others[self.unnamed :])

    def uncertain_among(self, keys: Collection[str]) -> int:
        return min(self.unnamed, len(set(keys) - self.keys))

    def fixed_among(self, keys: Collection[str]) -> int:
        present = set(keys)
        return len(self.keys - present) + max(self.unnamed - len(present - self.keys), 0)


def group_of(site: str, pages: Iterable[str], unlisted: Iterable[str], unnamed: int) -> Group:
    keys = set(unlisted)
    return Group(keys | {page_key(site, page) for page in pages}, 0 if keys else unnamed)


def read_report(path: str | os.PathLike[str], type: type[T], command: str) -> T:
    try:
        return msgspec.json.decode(read_text(os.fspath(path), "baseline"), type=type)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UsageError(
            f"the baseline {path} is not a report of `{command} -f json`: {error}"
        ) from None
