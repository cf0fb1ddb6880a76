"""A user's own table in SQLite or PostgreSQL, which a crawl's rows are merged into by key."""

from __future__ import annotations

import os
import re
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import date
from decimal import Decimal
from typing import Any

from sitewalk import privacy
from sitewalk.errors import StoreError, UsageError, require
from sitewalk.store import STORE_ENDINGS, is_postgres
from sitewalk.store.replacement import holds_a_crawl

_DEFAULT_TABLE = "items"
_NAMED_TABLE = re.compile(r"(.+)#([^\W\d]\w{0,62})", re.S)
_LOCK_WAIT = 30.0


def split_table(location: str) -> tuple[str, str]:
    """Return the database and the table of `shop.db#products`."""
    match = _NAMED_TABLE.fullmatch(location)
    return (match[1], match[2]) if match else (location, _DEFAULT_TABLE)


def is_database(location: str) -> bool:
    database, _ = split_table(location)
    is_url = database.startswith(("postgresql://", "postgres://"))
    return is_url or database.lower().endswith(STORE_ENDINGS)


class UserTable:
    """One table, inside a transaction. It may not exist yet."""

    def __init__(self, connection: Any, database: str, table: str) -> None:
        self.name = f"{database}#{table}"
        self._connection = connection
        self._table = _quoted(table)
        described = self._describe(table)
        self._types: dict[str, str] = {name: kind for name, kind, _ in described}
        self.key: list[str] = [name for name, _, is_key in described if is_key]
        if described and not self.key:
            raise UsageError(f"cannot write {self.name}: the table has no primary key")

    def upsert(
        self, types: Mapping[str, str], key: Sequence[str], rows: Iterable[Sequence[Any]]
    ) -> None:
        """Insert or update the rows. Columns are added as needed, and others are left alone."""
        self._make_columns(types, key)
        columns = list(map(_quoted, types))
        marks = ", ".join(map(self._mark, range(1, len(columns) + 1)))
        updates = ", ".join(f"{name} = excluded.{name}" for name in columns)
        self._connection.cursor().executemany(
            f"""INSERT INTO {self._table} ({", ".join(columns)}) VALUES ({marks})
            ON CONFLICT ({", ".join(map(_quoted, key))}) DO UPDATE SET {updates}""",
            (list(map(self._adapted, row)) for row in rows),
        )

    def _make_columns(self, types: Mapping[str, str], key: Sequence[str]) -> None:
        run = self._connection.execute
        new = [
            f"{_quoted(name)} {self._declared(kind)}"
            for name, kind in types.items()
            if name not in self._types
        ]
        if not self._types:
            primary = ", ".join(map(_quoted, key))
            run(f"CREATE TABLE {self._table} ({', '.join(new)}, PRIMARY KEY ({primary}))")
            return
        for column in new:
            run(f"ALTER TABLE {self._table} ADD COLUMN {column}")

    def _describe(self, table: str) -> list[tuple[str, str, bool]]:
        """Return each column's name and type, and whether it is in the primary key."""
        raise NotImplementedError

    def _mark(self, number: int) -> str:
        raise NotImplementedError

    def _declared(self, kind: str) -> str:
        return kind

    def _adapted(self, value: Any) -> Any:
        raise NotImplementedError


class _SqliteTable(UserTable):
    def _describe(self, table: str) -> list[tuple[str, str, bool]]:
        sql = "SELECT name, type, pk FROM pragma_table_info(?)"
        return list(self._connection.execute(sql, [table]))

    def _mark(self, number: int) -> str:
        return "?"

    def _declared(self, kind: str) -> str:
        return "text" if kind == "jsonb" else kind

    def _adapted(self, value: Any) -> Any:
        if isinstance(value, date):
            return value.isoformat()
        return str(value) if isinstance(value, Decimal) else value


class _PostgresTable(UserTable):
    def _describe(self, table: str) -> list[tuple[str, str, bool]]:
        sql = """SELECT attname::text, atttypid::regtype::text, attnum = ANY(indkey)
            FROM pg_attribute LEFT JOIN pg_index ON indrelid = attrelid AND indisprimary
            WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped"""
        return list(self._connection.execute(sql, [_quoted(table)]))

    def _make_columns(self, types: Mapping[str, str], key: Sequence[str]) -> None:
        """Also widen a column of whole numbers, which would round the first fraction."""
        super()._make_columns(types, key)
        for name, kind in types.items():
            is_whole = self._types.get(name) in ("smallint", "integer", "bigint")
            if is_whole and kind in ("numeric", "double precision"):
                self._connection.execute(
                    f"ALTER TABLE {self._table} ALTER COLUMN {_quoted(name)} TYPE numeric"
                )

    def _mark(self, number: int) -> str:
        return f"${number}"

    def _adapted(self, value: Any) -> Any:
        return value.replace("\0", "\ufffd") if isinstance(value, str) else value


@contextmanager
def open_table(location: str, *, create: bool) -> Iterator[UserTable]:
    """Open `DATABASE#TABLE`. What the block writes is committed if it raises nothing.

    Without `create`, a SQLite file that is missing stays missing.
    """
    database, table = split_table(location)
    opening = _in_postgres(database, table)
    if not is_postgres(database):
        opening = _in_sqlite(database if create or os.path.exists(database) else ":memory:", table)
    with opening as opened:
        yield opened


@contextmanager
def _in_sqlite(path: str, table: str) -> Iterator[UserTable]:
    if holds_a_crawl(path):
        raise UsageError(f"cannot write {path}: it is a crawl's store")
    try:
        with closing(sqlite3.connect(path, _LOCK_WAIT)) as connection, connection:
            if privacy.is_private() and os.path.exists(path):
                privacy.restrict(path)
            connection.execute("BEGIN IMMEDIATE")
            yield _SqliteTable(connection, path, table)
    except sqlite3.Error as error:
        raise StoreError(f"cannot write {path}: {error}") from None


@contextmanager
def _in_postgres(location: str, table: str) -> Iterator[UserTable]:
    psycopg = require("psycopg", "postgres")
    from sitewalk.store.postgres.connection import connect, parse_url

    url = parse_url(location)
    try:
        with connect(url.settings) as connection, connection.transaction():
            yield _PostgresTable(connection, url.name, table)
    except psycopg.Error as error:
        reason = str(error).strip().partition("\n")[0]
        raise StoreError(f"cannot write {url.name}: {reason}") from None


def _quoted(name: str) -> str:
    return '"' + name.replace("\0", "").replace('"', '""') + '"'
