"""What a back end provides. The reader and the writer speak SQL that every back end understands."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, Protocol

Mode = Literal["read", "create", "resume", "overwrite"]
"""`create` refuses an existing crawl, and `resume` creates one where there is none."""

Row = tuple[Any, ...]
Statement = tuple[str, Sequence[Row]]
"""SQL with `?` placeholders, and the rows to run it with."""


class Database(Protocol):
    """Opening raises UsageError for a store that is foreign, newer, damaged or being written."""

    name: str
    """Its location, with no password in it."""

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]: ...

    def write(self, statements: Sequence[Statement]) -> None:
        """Apply all of them exactly once, or none and raise StoreError."""

    def close(self) -> None: ...
