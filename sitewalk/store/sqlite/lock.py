"""One writer for each store file."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from urllib.parse import quote

from sitewalk.errors import UsageError


class FileLock:
    """An open transaction on an empty SQLite file: it works on every platform and between threads,
    and it ends with its process, however that ends."""

    def __init__(self, path: str, refusal: str) -> None:
        self._path = path
        self._held = False
        with suppress(FileNotFoundError):
            if os.path.getsize(path):  # a lock is empty, and is removed on release
                raise UsageError(f"{path} is in the way of the store's lock: use another name")
        for _ in range(10):
            with _pinned(path) as before:
                is_busy = self._try(before)
            if self._held:
                return
            if is_busy:
                break
        raise UsageError(refusal)

    def _try(self, before: int | None) -> bool:
        """Whether another holds it. The last holder removes the file, so the one that is locked
        must be the one that was there `before`, and still is."""
        path = self._path
        self._db = sqlite3.connect(path, timeout=0.2, isolation_level=None, check_same_thread=False)
        try:
            self._db.execute("PRAGMA journal_mode = OFF")
            self._db.execute("BEGIN EXCLUSIVE")
            self._held = before is not None and file_identity(path) == before
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                return True
            if file_identity(path) == before:
                raise
        finally:
            if not self._held:
                self._db.close()
        return False

    def release(self) -> None:
        if not self._held:  # by now the file may be another writer's
            return
        self._held = False
        if os.name == "nt":  # Windows cannot remove a file that is open
            self._db.close()
        with suppress(OSError):
            os.remove(self._path)
        self._db.close()


def is_held(path: str) -> bool:
    """It looks for a moment, which a writer that is starting waits out, and makes no file."""
    try:
        with closing(sqlite3.connect(f"{file_uri(path)}?mode=ro", timeout=0, uri=True)) as db:
            db.execute("PRAGMA user_version")
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False


@contextmanager
def _pinned(path: str) -> Iterator[int | None]:
    """The file's identity. Linux gives a removed file's number to the next new one, unless it is
    still open. Closing any descriptor but an O_PATH one would drop this process's locks on it."""
    if not hasattr(os, "O_PATH"):
        yield file_identity(path)
        return
    with ExitStack() as stack:
        identity = None
        with suppress(OSError):
            pin = os.open(path, os.O_PATH)
            stack.callback(os.close, pin)
            identity = os.fstat(pin).st_ino
        yield identity


def file_uri(path: str) -> str:
    """Not Path.as_uri(), which makes a host of a Windows share or of a long path's prefix."""
    return "file:" + quote(os.fsencode(path), safe="/:")


def file_identity(path: str) -> int | None:
    try:
        return os.stat(path).st_ino
    except OSError:
        return None
