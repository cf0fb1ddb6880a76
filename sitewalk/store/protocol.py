"""What a back end provides. The reader and the writer speak SQL that every back end understands."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

if TYPE_CHECKING:
    from sitewalk.store.terms import Terms
    from sitewalk.store.words import PageWords

Mode = Literal["read", "create", "resume", "overwrite", "reserve"]
"""`create` refuses an existing crawl, and `resume` creates one where there is none.

`reserve` only takes the writer's lock of a store that exists.
"""

Row = tuple[Any, ...]
Statement = tuple[str, Sequence[Row]]
"""SQL with `?` placeholders, and the rows to run it with."""


class Revision(NamedTuple):
    """The state that a store is in now."""

    format: int
    commit: object
    """Differs after each commit by another connection."""


class Matching(NamedTuple):
    """Two queries, each with its parameters."""

    every: tuple[str, list[Any]]
    """Gives each page's `seq`, in any order."""
    ranked: tuple[str, list[Any]]
    """Gives each page's `seq`, best first. LIMIT may be added to it."""


class Index(Protocol):
    """The SQL for the `search` table, which is the one table that differs between back ends."""

    clearing: str
    """The statement that empties it."""

    def adding(self, documents: list[PageWords]) -> Statement: ...

    def matching(self, terms: Terms, condition: str, parameters: list[Any]) -> Matching:
        """Return the queries for terms of which one is wanted. `condition` is on `pages p`."""

    def titled(self, terms: Terms) -> tuple[str, list[Any]]:
        """Return the query for pages that have the terms in the title, or as a name."""


class Database(Protocol):
    """Opening raises UsageError for a store that is foreign, newer, damaged or being written."""

    name: str
    """Its location, with no password in it."""

    @property
    def index(self) -> Index: ...

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]: ...

    def write(self, statements: Sequence[Statement]) -> None:
        """Apply all of them exactly once, or none and raise StoreError."""

    def revision(self) -> Revision: ...

    def has_writer(self) -> bool:
        """Return whether a crawl holds the store's lock now."""

    def close(self) -> None: ...
