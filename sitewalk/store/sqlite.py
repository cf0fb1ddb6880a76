"""The default back end: one ordinary SQLite file."""

from __future__ import annotations

import os
import sqlite3
import threading
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from sitewalk.errors import StoreError, UsageError
from sitewalk.store.filelock import FileLock
from sitewalk.store.fts5 import Fts5
from sitewalk.store.protocol import Index, Mode, Row, Statement
from sitewalk.store.schema import FORMAT, SQLITE, steps_from

APPLICATION_ID = int.from_bytes(b"walk")
_CHECKED_WHOLE_UP_TO = 128 * 1024**2
"""A larger file would take too long to check on every resume. Its damage shows when it is met."""
_SIDE_FILES = ("-wal", "-shm", "-journal")


class Sqlite:
    index: Index = Fts5()

    def __init__(self, location: str, mode: Mode) -> None:
        self.name = location
        self._writes = mode != "read"
        self._file_lock: FileLock | None = None
        self._lock = threading.RLock()
        if location == ":memory:":
            self._db = _connect(location)
            _migrate(self._db, 0)
            return
        try:
            self._db = self._open(os.path.realpath(location), mode)
        except BaseException as error:
            if self._file_lock:
                self._file_lock.release()
            if isinstance(error, sqlite3.Error | OSError):
                raise self._unusable(error) from None
            raise

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        try:
            with self._lock:
                return self._db.execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            raise StoreError(f"cannot read the store {self.name}: {error}") from None

    def write(self, statements: Sequence[Statement]) -> None:
        try:
            with self._lock, self._db:
                self._db.execute("BEGIN IMMEDIATE")
                for sql, rows in statements:
                    self._db.executemany(sql, rows)
        except sqlite3.Error as error:
            raise StoreError(f"cannot write the store {self.name}: {error}") from None

    def close(self) -> None:
        with self._lock:
            if self._writes:  # at rest it is one file, which opens from a read-only folder too
                with suppress(sqlite3.Error):
                    self._db.execute("PRAGMA busy_timeout = 0")
                    self._db.execute("PRAGMA journal_mode = DELETE")
            self._db.close()
        if self._file_lock:
            self._file_lock.release()

    def _open(self, path: str, mode: Mode) -> sqlite3.Connection:
        exists = self._is_ours(path)
        if mode == "read":
            if not exists:
                raise UsageError(f"there is no store at {self.name}")
            if self._version(path, check=False) == FORMAT:
                return _connect(path, read_only=True)
        self._file_lock = FileLock(path + "-lock", f"another crawl is writing {self.name}")
        exists = self._is_ours(path)
        if exists and mode == "create":
            raise UsageError(f"{self.name} already holds a crawl: give --resume or --overwrite")
        if exists and mode == "overwrite":
            with suppress(sqlite3.DatabaseError):  # a damaged store of ours may be replaced
                self._version(path, check=False)
        if not exists or mode == "overwrite":
            _create(path)
        version = self._version(path, check=os.path.getsize(path) <= _CHECKED_WHOLE_UP_TO)
        db = _connect(path)
        # NORMAL loses nothing when a process dies, and only the last commits when the power does.
        for pragma in ("journal_mode = WAL", "synchronous = NORMAL", "wal_autocheckpoint = 16000"):
            db.execute(f"PRAGMA {pragma}")
        _migrate(db, version)
        return db

    def _is_ours(self, path: str) -> bool:
        """False for no file or an empty one. Anything foreign is refused, untouched."""
        if os.path.isdir(path):
            raise UsageError(f"{self.name} is a folder, not a store")
        if not os.path.isdir(os.path.dirname(path)):
            raise UsageError(f"cannot use the store {self.name}: its folder does not exist")
        if not os.path.exists(path) or (os.path.isfile(path) and not os.path.getsize(path)):
            return False
        if os.path.isfile(path):
            # Not with open(): closing any handle on a file drops this process's locks on it.
            with suppress(sqlite3.DatabaseError), closing(_connect(path, untouched=True)) as db:
                db.execute(
                    "PRAGMA writable_schema = ON"
                )  # so that a cut-off file is still recognised
                if db.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID:
                    return True
        raise UsageError(
            f"{self.name} is not a sitewalk store, or is damaged; it was left untouched"
        )

    def _version(self, path: str, *, check: bool) -> int:
        at_rest = not any(os.path.exists(path + ending) for ending in _SIDE_FILES)
        hot = os.path.exists(path + "-journal")  # only a writer can roll it back
        with closing(_connect(path, read_only=not hot, untouched=at_rest)) as db:
            version: int = db.execute("PRAGMA user_version").fetchone()[0]
            if version > FORMAT:
                raise UsageError(
                    f"{self.name} was written by a newer sitewalk (format {version}; "
                    f"this one reads up to {FORMAT}); it was left untouched"
                )
            db.execute("SELECT count(*) FROM notes")
            verdict = db.execute("PRAGMA quick_check(1)").fetchone()[0] if check else "ok"
            if verdict != "ok":
                raise sqlite3.DatabaseError(" ".join(verdict.split()))
        return version

    def _unusable(self, error: sqlite3.Error | OSError) -> UsageError | StoreError:
        if type(error) is sqlite3.DatabaseError or "no such table" in str(error):
            return UsageError(f"the store {self.name} is damaged ({error}); it was left untouched")
        reason = getattr(error, "strerror", None) or error
        return StoreError(
            f"cannot {'write' if self._writes else 'read'} the store {self.name}: {reason}"
        )


def _connect(path: str, *, read_only: bool = False, untouched: bool = False) -> sqlite3.Connection:
    query = "?immutable=1" if untouched else "?mode=ro" if read_only else ""
    uri = "file::memory:" if path == ":memory:" else Path(path).as_uri() + query
    db = sqlite3.connect(uri, timeout=10, isolation_level=None, check_same_thread=False, uri=True)
    with suppress(sqlite3.DatabaseError):
        db.execute("PRAGMA cache_size = -32000")
    return db


def _migrate(db: sqlite3.Connection, version: int) -> None:
    if version < FORMAT:
        with db:
            db.execute("BEGIN IMMEDIATE")
            for sql in steps_from(version, **SQLITE):
                db.execute(sql)
            db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            db.execute(f"PRAGMA user_version = {FORMAT}")


def _create(path: str) -> None:
    """Built aside and moved into place, so that no kill leaves half a store. It holds cookies."""
    draft = path + "-new"
    remove_files(draft)
    try:
        os.close(os.open(draft, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        with closing(_connect(draft)) as db:
            db.execute("PRAGMA journal_mode = OFF")
            _migrate(db, 0)
        remove_files(path)
        os.replace(draft, path)
    finally:
        remove_files(draft)


def remove_files(path: str) -> None:
    for ending in ("", *_SIDE_FILES):
        with suppress(FileNotFoundError):
            os.remove(path + ending)
