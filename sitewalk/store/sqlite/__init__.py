"""The default back end: one ordinary SQLite file."""

from __future__ import annotations

import errno
import os
import sqlite3
import threading
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import Any, Literal

from sitewalk.errors import StoreError, UsageError
from sitewalk.locks import FileLock, file_identity, file_uri, is_held
from sitewalk.store import schema
from sitewalk.store.migration import Migration
from sitewalk.store.protocol import Index, Mode, Revision, Row, Statement
from sitewalk.store.rows import storable
from sitewalk.store.sqlite.fts5 import Fts5

APPLICATION_ID = int.from_bytes(b"walk")
NAMELESS = "\0"
"""The location of a store in a temporary file, which is gone when its process ends."""
_CHECKED_WHOLE_UP_TO = 128 * 1024**2
"""A larger file would take too long to check on every resume. Its damage shows when it is met."""
_SIDE_FILES = ("-wal", "-shm", "-journal")

_Access = Literal["", "mode=ro", "immutable=1"]
"""To write, to read, or to read with no lock and no side file."""


class Sqlite:
    """A store in one SQLite file."""

    index: Index = Fts5()

    def __init__(self, location: str, mode: Mode) -> None:
        self.name = location
        self._writes = mode != "read"
        self._file_lock: FileLock | None = None
        self._lock = threading.RLock()
        self._identity: int | None = None
        if location in (":memory:", NAMELESS):
            self._db = _connect(location.removeprefix(NAMELESS))
            _migrate(self._db, 0)
            return
        self._path = os.path.realpath(location)
        try:
            self._db = self._open(self._path, mode)
        except BaseException as error:
            if self._file_lock:
                self._file_lock.release()
            if isinstance(error, sqlite3.Error | OSError):
                raise self._unusable(error) from None
            raise

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        # SQLite would read the old file through the new one's log, and answer nonsense.
        if self._identity and file_identity(self._path) not in (self._identity, None):
            raise StoreError(f"the store {self.name} was replaced by another: open it again")
        try:
            with self._lock:
                return self._db.execute(sql, storable(parameters)).fetchall()
        except (sqlite3.Error, OverflowError) as error:
            raise StoreError(f"cannot read the store {self.name}: {error}") from None

    def write(self, statements: Sequence[Statement]) -> None:
        try:
            with self._lock, self._db:
                self._db.execute("BEGIN IMMEDIATE")
                for sql, rows in statements:
                    self._db.executemany(sql, rows)
        except UnicodeEncodeError:  # too rare to check every row for
            self.write([(sql, [storable(row) for row in rows]) for sql, rows in statements])
        except sqlite3.Error as error:
            raise StoreError(f"cannot write the store {self.name}: {error}") from None

    def revision(self) -> Revision:
        return Revision(*self.rows("SELECT * FROM pragma_user_version, pragma_data_version")[0])

    def has_writer(self) -> bool:
        return self._writes or is_held(self._path + "-lock")

    def close(self) -> None:
        with self._lock:
            if self._writes:
                _fold_in_log(self._db)
            self._db.close()
        if self._file_lock:
            self._file_lock.release()

    def _open(self, path: str, mode: Mode) -> sqlite3.Connection:
        exists = self._is_ours(path)
        if mode != "read":
            return self._open_to_write(path, mode)
        if not exists:
            raise UsageError(f"there is no store at {self.name}: a crawl with --store makes one")
        self._identity = file_identity(path)
        self._stored_format(path, check=False)
        # Where no log can be made, SQLite reads a file that was left in WAL mode in no other way.
        can_make_log = os.access(os.path.dirname(path), os.W_OK)
        if not can_make_log and _is_alone(path) and not _is_readable(path):
            return _connect(path, "immutable=1")
        return _connect(path, "mode=ro")

    def _open_to_write(self, path: str, mode: Mode) -> sqlite3.Connection:
        self._file_lock = FileLock(path + "-lock", f"another crawl is writing {self.name}")
        if mode == "reserve":
            return _connect(":memory:")
        exists = self._is_ours(path)
        if exists and mode == "create":
            raise UsageError(f"{self.name} already holds a crawl: give --resume or --overwrite")
        if exists and mode == "overwrite":
            with suppress(sqlite3.DatabaseError):  # a damaged store of ours may be replaced
                self._stored_format(path, check=False)
        if not exists or mode == "overwrite":
            _create(path)
        version = self._stored_format(path, check=os.path.getsize(path) <= _CHECKED_WHOLE_UP_TO)
        db = _connect(path)
        try:
            # NORMAL loses nothing when a process dies, and the last commits when the power does.
            db.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "PRAGMA wal_autocheckpoint = 16000; SELECT count(*) FROM notes"
            )
            _migrate(db, version)
        except BaseException:
            db.close()
            raise
        return db

    def _is_ours(self, path: str) -> bool:
        """Return whether a store is there, and not nothing or an empty file. Refuse all else."""
        if os.path.isdir(path):
            raise UsageError(f"{self.name} is a folder, not a store")
        if not os.path.isdir(os.path.dirname(path)):
            raise UsageError(f"cannot use the store {self.name}: its folder does not exist")
        if is_vacant(path):
            return False
        if not os.access(path, os.R_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        if os.path.isfile(path):
            # Not with open(): closing any handle on a file drops this process's locks on it.
            with suppress(sqlite3.DatabaseError), closing(_connect(path, "immutable=1")) as db:
                db.execute("PRAGMA writable_schema = ON")  # so a cut-off file is still recognised
                if db.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID:
                    return True
        raise UsageError(
            f"{self.name} is not a sitewalk store, or is damaged; it was left untouched"
        )

    def _stored_format(self, path: str, *, check: bool) -> int:
        """Return the store's format, and refuse one that is newer or damaged.

        A file on its own is read without locks, or a refusal could leave a log beside it.
        """
        if not _is_alone(path):
            return self._inspect(path, check=check, alone=False)
        before = os.stat(path)
        try:
            return self._inspect(path, check=check, alone=True)
        except sqlite3.DatabaseError:
            if _is_alone(path) and os.stat(path).st_mtime_ns == before.st_mtime_ns:
                raise
        return self._inspect(path, check=check, alone=False)  # a crawl has begun to write it

    def _inspect(self, path: str, *, check: bool, alone: bool) -> int:
        access: _Access = "mode=ro"
        if alone:
            access = "immutable=1"
        elif os.path.exists(path + "-journal"):  # only a writer can roll it back
            access = ""
        with closing(_connect(path, access)) as db:
            version: int = db.execute("PRAGMA user_version").fetchone()[0]
            schema.refuse_newer(self.name, version)
            if alone and os.path.getsize(path) % db.execute("PRAGMA page_size").fetchone()[0]:
                raise sqlite3.DatabaseError("its end is cut off")
            names = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
            if missing := set(schema.tables(max(version, 1))) - names:
                raise sqlite3.DatabaseError(f"it has no table {min(missing)}")
            verdict = db.execute("PRAGMA quick_check(1)").fetchone()[0] if check else "ok"
            if verdict != "ok":
                raise sqlite3.DatabaseError(" ".join(verdict.split()))
        return version

    def _unusable(self, error: sqlite3.Error | OSError) -> UsageError | StoreError:
        if type(error) is sqlite3.DatabaseError:
            return UsageError(f"the store {self.name} is damaged ({error}); it was left untouched")
        reason = getattr(error, "strerror", None) or error
        verb = "write" if self._writes else "read"
        return StoreError(f"cannot {verb} the store {self.name}: {reason}")


def _connect(path: str, access: _Access = "") -> sqlite3.Connection:
    uri = f"{file_uri(path)}?{access}"
    db = sqlite3.connect(uri, timeout=10, isolation_level=None, check_same_thread=False, uri=True)
    with suppress(sqlite3.DatabaseError):
        db.execute("PRAGMA cache_size = -32000")
    return db


def _is_alone(path: str) -> bool:
    """Return whether the file has no log or journal beside it."""
    return not any(os.path.exists(path + ending) for ending in _SIDE_FILES)


def _is_readable(path: str) -> bool:
    with suppress(sqlite3.OperationalError), closing(_connect(path, "mode=ro")) as db:
        return bool(db.execute("PRAGMA user_version").fetchall())
    return False


def _fold_in_log(db: sqlite3.Connection) -> None:
    """Move the log into the file, so that a copy of the file alone is whole, and remove the log.

    While a reader is open, the emptied log stays.
    """
    with suppress(sqlite3.Error):
        db.executescript(
            "PRAGMA busy_timeout = 2000; PRAGMA wal_checkpoint(TRUNCATE);"
            "PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE"
        )


class _SqliteMigration(Migration):
    dialect = schema.SQLITE
    index: Index = Fts5()

    def __init__(self, db: sqlite3.Connection, start: int) -> None:
        super().__init__(start)
        self._db = db

    def execute(self, sql: str) -> None:
        self._db.execute(sql)

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        return self._db.execute(sql, parameters).fetchall()

    def write(self, sql: str, rows: Sequence[Row]) -> None:
        self._db.executemany(sql, rows)


def _migrate(db: sqlite3.Connection, version: int) -> None:
    """Bring the store to today's format in one transaction."""
    if version == schema.FORMAT:
        return
    db.execute("PRAGMA legacy_alter_table = ON")  # a user's own views keep the names that they use
    with db:
        db.execute("BEGIN IMMEDIATE")
        schema.migrate(_SqliteMigration(db, version))
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {schema.FORMAT}")


def _create(path: str) -> None:
    """Make an empty private store aside and move it into place, so no kill leaves half a one."""
    draft = path + "-sitewalk-new"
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


def is_vacant(path: str) -> bool:
    """Return whether there is nothing at a path, or only an empty file as `mktemp` makes."""
    if not os.path.exists(path):
        return True
    return os.path.isfile(path) and not os.path.getsize(path)


def remove_files(path: str) -> None:
    for ending in ("", *_SIDE_FILES):
        with suppress(FileNotFoundError):
            os.remove(path + ending)
