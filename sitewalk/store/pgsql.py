"""The shared SQL, as PostgreSQL takes it: numbered parameters, and many rows to a round trip."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader

from sitewalk.store.protocol import Row
from sitewalk.store.rows import storable

Connection = psycopg.Connection[Row]

_PLAIN_INSERT = re.compile(r"INSERT INTO (\w+ \([^)]*\)) VALUES \([?, ]*\)\s*")


class _Number(Loader):
    """`sum` and `avg` give an int or a float, as in SQLite, and not a Decimal."""

    def load(self, data: Buffer) -> int | float:
        text = bytes(data)
        return int(text) if text.lstrip(b"-").isdigit() else float(text)


def connect(settings: dict[str, Any]) -> Connection:
    # Nothing is prepared: a plan that was made for an empty table would outlive its emptiness.
    connection = psycopg.connect(
        autocommit=True, prepare_threshold=None, cursor_factory=psycopg.RawCursor, **settings
    )
    connection.adapters.register_loader("numeric", _Number)
    return connection


def select(connection: Connection, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
    return connection.execute(_numbered(sql), storable(parameters)).fetchall()


def apply(connection: Connection, sql: str, rows: Sequence[Row]) -> None:
    rows = [storable(row) for row in rows]
    with connection.cursor() as cursor:
        if insert := _PLAIN_INSERT.fullmatch(sql):
            with cursor.copy(f"COPY {insert[1]} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        elif sql.endswith(" = ?") and sql.count("?") == 1:
            cursor.execute(sql.removesuffix("?") + "ANY($1)", [[value for (value,) in rows]])
        else:
            cursor.executemany(_numbered(sql), rows)


@lru_cache(maxsize=256)
def _numbered(sql: str) -> str:
    numbers = itertools.count(1)
    return re.sub(r"'[^']*'|\?", lambda m: f"${next(numbers)}" if m[0] == "?" else m[0], sql)
