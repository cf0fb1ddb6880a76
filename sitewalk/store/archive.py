"""The tables of responses, their bodies, downloaded files and item keys."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import astuple, replace

from sitewalk.captures import Capture, SavedFile
from sitewalk.errors import StoreError
from sitewalk.store.protocol import Database, Row, Statement
from sitewalk.store.query import Query
from sitewalk.store.rows import marks, rows_in

# In the order of the fields of a Capture.
_COLUMNS = (
    *("url", "method", "status", "headers", "fetched_at", "elapsed_ms", "digest", "size"),
    *("truncated", "data", "variant", "request_headers", "request_body", "key", "id"),
)
_SELECT = f"SELECT r.id, {', '.join(f'r.{name}' for name in _COLUMNS)} FROM responses r"
_INSERT = f"INSERT INTO responses (seq, {', '.join(_COLUMNS)}) VALUES ({marks(len(_COLUMNS) + 1)})"
_INSERT_BODY = "INSERT INTO bodies (digest, zlib) VALUES (?, ?) ON CONFLICT DO NOTHING"
_INSERT_PART = "INSERT INTO body_parts VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
_SELECT_PART = "SELECT data FROM body_parts WHERE digest = ? AND position = ?"
_PART_SIZE = 1024**2
_INSERT_FILE = "INSERT INTO files (seq, url_id, url, path, size, sha256) VALUES (?, ?, ?, ?, ?, ?)"


class Responses:
    """The responses that a store or a cache holds."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def last_id(self) -> int:
        return int(self._db.rows("SELECT max(id) FROM responses")[0][0] or 0)

    def find(self, key: bytes) -> list[Capture]:
        """Return the responses to a request, the newest first, without their bodies."""
        rows = self._db.rows(f"{_SELECT} WHERE r.key = ? ORDER BY r.id DESC", [key])
        return [_to_capture(row) for row in rows]

    def load(self, capture: Capture) -> Capture:
        """Read a response's body into it."""
        if capture.digest and capture.packed is None:
            rows = self._db.rows("SELECT zlib FROM bodies WHERE digest = ?", [capture.digest])
            capture.packed = rows[0][0] if rows else None
        return capture

    def pieces(self, capture: Capture) -> Iterator[bytes]:
        """Yield a body of any size, a piece at a time."""
        body = self.load(replace(capture)).body()
        if body is not None:
            yield body
        elif capture.digest:
            for position in range(_count_parts(capture)):
                rows = self._db.rows(_SELECT_PART, [capture.digest, position])
                if not rows:
                    raise StoreError(f"the stored body of {capture.url} is damaged")
                yield rows[0][0]

    def in_order(self, query: Query | None = None) -> Iterator[Capture]:
        """Yield the responses, or those of a query's pages, in commit order and without bodies."""
        join = ""
        parameters: list[object] = []
        if query:
            condition, parameters = query.sql()
            join = f"JOIN pages p ON p.seq = r.seq AND {condition}"
        sql = f"{_SELECT} {join} WHERE r.id > ? ORDER BY r.id LIMIT 500"
        after = 0
        while rows := self._db.rows(sql, [*parameters, after]):
            yield from map(_to_capture, rows)
            after = rows[-1][0]

    def adding(self, captures: Sequence[tuple[int, Capture]]) -> list[Statement]:
        """Return the statements that add responses. Each has its page's `seq`, or 0."""
        if not captures:
            return []
        for id, (_, capture) in enumerate(captures, self.last_id() + 1):
            capture.id = id
        bodies = {each.digest: each.packed for _, each in captures if each.packed}
        rows = [_row(seq, capture) for seq, capture in captures]
        parts = [
            (_INSERT_PART, _Part(each, position))
            for _, each in captures
            if each.path
            for position in range(_count_parts(each))
        ]
        return [(_INSERT_BODY, list(bodies.items())), *parts, (_INSERT, rows)]

    def drop_replaced(self, up_to: int) -> None:
        """Forget the responses up to this id that later ones have replaced, and their bodies."""
        replaced = """DELETE FROM responses WHERE id IN (
            SELECT a.id FROM responses b JOIN responses a ON a.key = b.key AND a.id < b.id
                AND a.variant = b.variant AND (a.digest IS NULL OR b.digest IS NOT NULL)
            WHERE b.id > ?)"""
        unused = """DELETE FROM bodies
            WHERE digest NOT IN (SELECT digest FROM responses WHERE digest IS NOT NULL)"""
        if self.last_id() > up_to:
            self._db.write([(replaced, [(up_to,)]), (unused, [()])])


class _Part(Sequence[Row]):
    """The one row of a piece of a large body. It is read from its file only as it is written."""

    def __init__(self, capture: Capture, position: int) -> None:
        self._capture = capture
        self._position = position

    def __len__(self) -> int:
        return 1

    def __getitem__(self, index: Any) -> Any:
        capture = self._capture
        if index != 0:
            raise IndexError(index)
        try:
            with open(capture.path or "", "rb") as file:
                file.seek(self._position * _PART_SIZE)
                return capture.digest, self._position, file.read(_PART_SIZE)
        except OSError as error:
            raise StoreError(f"cannot archive {capture.url}: {error.strerror}") from None


def _count_parts(capture: Capture) -> int:
    return math.ceil((capture.size or 0) / _PART_SIZE)


def dropping_pageless(captures: Sequence[Capture]) -> Statement:
    """Return the statement that drops an earlier run's copies, such as of robots.txt."""
    return "DELETE FROM responses WHERE key = ? AND seq = 0", [(each.key,) for each in captures]


def _row(seq: int, capture: Capture) -> Row:
    values = astuple(capture)[: len(_COLUMNS)]
    return (seq, *(int(each) if isinstance(each, bool) else each for each in values))


def _to_capture(row: Row) -> Capture:
    capture = Capture(*row[1:])
    capture.truncated = bool(capture.truncated)
    return capture


def adding_files(files: Sequence[tuple[int, int, SavedFile]]) -> Statement:
    """Return the statement that adds files, each with its page's `seq` and `url_id`."""
    return _INSERT_FILE, [(seq, url_id, *astuple(file)) for seq, url_id, file in files]


def saved_files(database: Database) -> Iterator[SavedFile]:
    sql = "SELECT seq, url, path, size, sha256 FROM files WHERE seq > ? ORDER BY seq LIMIT 1000"
    after = 0
    while rows := database.rows(sql, [after]):
        yield from (SavedFile(*row[1:]) for row in rows)
        after = rows[-1][0]


def path_of_file(database: Database, url_id: int) -> str | None:
    rows = database.rows("SELECT path FROM files WHERE url_id = ?", [url_id])
    return str(rows[0][0]) if rows else None


def known_item_keys(database: Database, keys: Sequence[bytes]) -> set[bytes]:
    sql = "SELECT fingerprint FROM item_keys WHERE fingerprint IN ({})"
    return {key for (key,) in rows_in(database, sql, keys)}


def skipped_of_kind(database: Database, kind: str) -> list[tuple[str, int, str]]:
    """Return each skip reason, with its number of URLs and one of them."""
    sql = """SELECT reason, count(*), min(url) FROM urls
        WHERE kind = ? AND state = 'skipped' GROUP BY reason ORDER BY reason"""
    return database.rows(sql, [kind])
