"""Reading a store of an older format as today's, without changing it.

The migration runs on a private SQLite database. A table is copied there only when a step changes
it, or when a query joins it to one that was changed. Every other query goes to the store itself, so
the size of a store matters only as far as its migration rewrites it.
"""

from __future__ import annotations

import re
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sitewalk.errors import StoreError
from sitewalk.store import schema
from sitewalk.store.migration import Migration
from sitewalk.store.protocol import Database, Index, Revision, Row, Statement
from sitewalk.store.rows import marks, storable
from sitewalk.store.sqlite.fts5 import Fts5
from sitewalk.store.words import documents

_JOINED_TO_SEARCH = {"pages", "edges"}
_BULKY_TABLES = {"contents", "bodies", "key_values"}
_REST_FACTOR = 20
"""A copy is kept this many times as long as it took to make, before a newer commit replaces it."""


class MigratedDatabase:
    """An older store, open to read. It follows a crawl that is still writing that store."""

    def __init__(self, original: Database) -> None:
        self.name = original.name
        self._original = original
        self._lock = threading.RLock()
        self._copy: _Copy | None = None
        self._trusted_until = 0.0

    @property
    def index(self) -> Index:
        with self._current_copy() as copy:
            return copy.index if "search" in copy.changed else self._original.index

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        with self._current_copy() as copy:
            return copy.rows(sql, parameters)

    def write(self, statements: Sequence[Statement]) -> None:
        raise StoreError(f"cannot write the store {self.name}: it is open read-only")

    def revision(self) -> Revision:
        return self._original.revision()

    def has_writer(self) -> bool:
        return self._original.has_writer()

    def close(self) -> None:
        with self._lock:
            self._discard_copy()
            self._original.close()

    @contextmanager
    def _current_copy(self) -> Iterator[_Copy]:
        with self._lock:
            try:
                yield self._refreshed_copy()
            except (sqlite3.Error, OverflowError) as error:
                self._discard_copy()
                raise StoreError(
                    f"cannot read the store {self.name} through a temporary copy, "
                    f"which its older format needs: {error}"
                ) from None

    def _refreshed_copy(self) -> _Copy:
        """Return the copy, made again if the store has had a commit since."""
        started = time.monotonic()
        if self._copy and started < self._trusted_until + self._copy.seconds * _REST_FACTOR:
            return self._copy
        revision = self._original.revision()
        if self._copy is None or self._copy.revision != revision:
            self._discard_copy()
            schema.refuse_newer(self.name, revision.format)
            self._copy = _Copy(self._original, revision)
        self._trusted_until = started + (time.monotonic() - started) * _REST_FACTOR
        return self._copy

    def _discard_copy(self) -> None:
        if self._copy:
            self._copy.close()
        self._copy = None


class _Copy(Migration):
    """One revision of the store, migrated. Each table is empty until it is needed."""

    dialect = schema.SQLITE
    index: Index = Fts5()

    def __init__(self, original: Database, revision: Revision) -> None:
        super().__init__(revision.format)
        self.revision = revision
        self.changed: set[str] = set()
        """The tables that differ from the store's own."""
        self.seconds = 0.0
        """The time spent on filling tables."""
        self._original = original
        self._old_names: dict[str, str] = {}
        self._tables = {*schema.tables(schema.FORMAT), *schema.tables(revision.format)}
        self._unfilled = set(schema.tables(revision.format))
        # With no name, SQLite keeps it in memory while it is small, and no kill leaves it behind.
        self._db = sqlite3.connect("", check_same_thread=False)
        try:
            for sql in schema.statements(revision.format, self.dialect):
                self._db.execute(sql)
            schema.migrate(self)
        except BaseException:
            self.close()
            raise
        if self.changed & _JOINED_TO_SEARCH:
            self.rebuild_search_index()

    def execute(self, sql: str) -> None:
        """A renamed table keeps its old name here, and stands for the view that took the name."""
        if renamed := schema.RENAME.fullmatch(sql):
            self._old_names[renamed[2]] = renamed[1]
            return
        if any(sql.startswith(f"CREATE VIEW {name} ") for name in self._old_names.values()):
            return
        if not sql.startswith("CREATE INDEX"):  # which changes no row
            self._prepare_change(sql)
        self._db.execute(sql)

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        for new, old in self._old_names.items():
            sql = sql.replace(new, old)
        tables = self._tables_in(sql)
        if self.changed.isdisjoint(tables):
            return self._original.rows(sql, parameters)
        self._fill(tables)
        return self._db.execute(sql, storable(parameters)).fetchall()

    def write(self, sql: str, rows: Sequence[Row]) -> None:
        if rows:
            self._prepare_change(sql)
            self._db.executemany(sql, rows)

    def rebuild_search_index(self) -> None:
        """Leave it to the first search."""
        self.changed.add("search")

    def close(self) -> None:
        self._db.close()

    def _prepare_change(self, sql: str) -> None:
        """Fill the tables that a statement names. The first is the one that it changes."""
        tables = self._tables_in(sql)
        self._fill(tables)
        self.changed.update(tables[:1])

    def _tables_in(self, sql: str) -> list[str]:
        return [word for word in re.findall(r"\w+", sql) if word in self._tables]

    def _fill(self, tables: list[str]) -> None:
        for table in tables:
            if table not in self._unfilled:
                continue
            started = time.monotonic()
            if table == "search":
                self._index_pages()
            else:
                self._copy_rows(table)
            self._unfilled.remove(table)
            self.seconds += time.monotonic() - started

    def _index_pages(self) -> None:
        self._db.execute(self.index.clearing)
        for records in self.searched_pages():
            self._db.executemany(*self.index.adding(documents(records)))

    def _copy_rows(self, table: str) -> None:
        """Copy a slice at a time, in the order of the primary key."""
        sql = "SELECT name, pk FROM pragma_table_info(?) ORDER BY pk = 0, pk"
        columns = self._db.execute(sql, [table]).fetchall()
        names = ", ".join(name for name, _ in columns)
        key = [name for name, place_in_key in columns if place_in_key]
        select = f"SELECT {names} FROM {table}"
        after = f"WHERE ({', '.join(key)}) > ({marks(len(key))})"
        order = f"ORDER BY {', '.join(key)} LIMIT {50 if table in _BULKY_TABLES else 2000}"
        # A lost connection may have left some of the rows here.
        insert = f"INSERT OR REPLACE INTO {table} ({names}) VALUES ({marks(len(columns))})"
        rows = self._original.rows(f"{select} {order}")
        while rows:
            self._db.executemany(insert, rows)
            rows = self._original.rows(f"{select} {after} {order}", rows[-1][: len(key)])
