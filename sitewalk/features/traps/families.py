"""The accounts of trap detection: what each site, and each family of its URLs, has yielded.

A page is fruitful if it shows something that its site has not shown before. Fruitful pages earn
tries and all pages spend them, so fruitless pages cannot lead to more of their kind for ever.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Generic, TypeVar

from msgspec import Struct

from sitewalk.features.traps.evidence import Evidence, mark
from sitewalk.features.traps.marks import Marks

T = TypeVar("T")

SMALL_SITE = 1000
"""Nothing is cut until a site has given this many pages."""
TRIES = 3
"""The fetches that a fruitful page earns, for its site and for its family."""
STALLED_AFTER = 10
"""Fruitless pages in a row."""
LOGIN_FORMS = 3
"""After so many in a row, the rest of a family is taken to be the same form."""
TRUSTED_AFTER = 32
SAMPLE = 16
"""After so many fruitful pages in a row, at most one page in so many is examined."""
MAX_ACCOUNTS = 5000


class Site(Struct, omit_defaults=True):
    """What the pages of one registered domain have yielded."""

    fetched: int = 0
    earning: int = 0
    """Fruitful pages that the site does not disown."""
    disowns_all: bool = False
    """Even its seed is marked noindex, as on a staging site, so that says nothing of a page."""
    taken_on_trust: int = 0
    """Pages of a family that were taken for real ones, without being examined."""

    @property
    def has_trust_left(self) -> bool:
        """Most sites have a few short runs of like paths, such as an index from A to Z.

        Examining a page costs several times as much as crawling it. The tries that these pages
        earn stay within those that a small site gets anyway.
        """
        return self.taken_on_trust < SMALL_SITE // 10

    @property
    def has_tries_left(self) -> bool:
        return self.fetched < max(SMALL_SITE, TRIES * self.earning)


class Family(Struct, omit_defaults=True):
    """What the URLs of one shape have yielded."""

    fetched: int = 0
    fruitless: int = 0
    earning: int = 0
    run: int = 0
    """The latest pages in a row that were fruitful or, if it is negative, fruitless."""
    login_forms: int = 0
    """The latest pages in a row that were a login form with a return address."""
    has_path_filters: bool = False
    """Its latest page was a set of filters in the path, which is as suspect as a query."""
    deferred: int = 0
    """How many of its URLs have been sent to the back of the queue."""
    variants: int = 0
    """For a path with no query: how many families of that path have had a URL deferred."""

    @property
    def is_yielding(self) -> bool:
        return self.run > 0

    @property
    def is_trusted(self) -> bool:
        return min(self.run, self.earning) >= TRUSTED_AFTER

    @property
    def is_due_for_a_sample(self) -> bool:
        """The gap between samples doubles with the run, and stays under a quarter of it."""
        gap = max(SAMPLE, 2 ** self.run.bit_length() // 8)
        return self.fetched % gap == 0

    @property
    def has_stalled(self) -> bool:
        return self.run <= -STALLED_AFTER

    @property
    def has_tries_left(self) -> bool:
        return self.fetched < TRIES * self.earning

    def count(self, is_fruitful: bool) -> None:
        self.fetched += 1
        if is_fruitful:
            self.run = max(self.run, 0) + 1
        else:
            self.run = min(self.run, 0) - 1
            self.fruitless += 1

    def redeem(self) -> None:
        """Count one fruitless page as fruitful after all, since it led to something new."""
        self.fruitless = max(0, self.fruitless - 1)
        self.earning += 1
        self.run = max(self.run, 1)


class Accounts(Generic[T]):
    """Sites or families by name. The one that changed longest ago is forgotten to make room."""

    def __init__(self, kind: type[T], saved: Mapping[str, T]) -> None:
        self._kind = kind
        self._accounts = dict(saved)
        self._changes: dict[str, T | None] = {}

    def get(self, name: str) -> T:
        """Return an account to read."""
        return self._accounts.get(name) or self._kind()

    def edit(self, name: str) -> T:
        """Return an account to change."""
        account = self._accounts.pop(name, None) or self._kind()
        if len(self._accounts) >= MAX_ACCOUNTS:
            oldest = next(iter(self._accounts))
            del self._accounts[oldest]
            self._changes[oldest] = None
        self._accounts[name] = account
        self._changes[name] = account
        return account

    def all(self) -> Mapping[str, T]:
        return self._accounts

    def changes(self) -> dict[str, T | None]:
        """Return what has changed since this was last asked. None is a forgotten account."""
        changes = self._changes
        self._changes = {}
        return changes


def is_new(evidence: Evidence, site: str, marks: Marks, *, is_suspect: bool) -> bool:
    """Remember what a page shows, and say whether its site had not shown all that before.

    A new word, picture or line of prose always counts. Another arrangement of known ones counts
    unless the page is suspect, or is only another selection of links.
    """
    salt = mark(site)

    def add(*hashes: int) -> bool:
        return marks.add(each ^ salt for each in hashes)

    def add_both(forms: tuple[int, int]) -> bool:
        as_it_stands, reduced = forms
        return all([add(reduced), add(as_it_stands)])

    has_new_piece = add(*evidence.pieces)
    new_prose = sum(map(add_both, evidence.prose))
    new_lines = sum(map(add_both, evidence.lines))
    is_new_whole = add_both(evidence.whole)
    is_new_listing = add(evidence.listing)
    if has_new_piece or new_prose:
        return True
    if is_suspect or evidence.has_path_filters:
        return False
    return new_lines > 0 or (is_new_whole and not is_new_listing)
