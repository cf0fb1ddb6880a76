"""Locks that end with their process: one writer for each store file, and folders in use.

Every version of sitewalk must take the same kind of lock, or a migration could run under an older
crawl. That rules out the `filelock` package, whose `flock` does not see SQLite's locks.
"""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from urllib.parse import quote

from sitewalk.errors import UsageError


class FileLock:
    """An open transaction on an empty SQLite file.

    It works on every platform and between threads, and ends with its process, however that ends.
    """

    def __init__(self, path: str, refusal: str, wait: float = 0.2) -> None:
        self._wait = wait
        self._path = path
        self._held = False
        with suppress(FileNotFoundError):
            if os.path.getsize(path):  # a lock is empty, and is removed on release
                raise UsageError(f"{path} is in the way of the store's lock: use another name")
        for _ in range(10):
            with _pinned(path) as before:
                is_busy = self._try_to_take(before)
            if self._held:
                return
            if is_busy:
                break
        raise UsageError(refusal)

    def _try_to_take(self, before: int | None) -> bool:
        """Try to take the lock, and return whether another holds it.

        Each holder removes the file, so the locked one must have been there `before`, and still be.
        """
        path = self._path
        self._db = sqlite3.connect(
            path, timeout=self._wait, isolation_level=None, check_same_thread=False
        )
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
    """Return whether a writer has the lock. This makes no file, and turns no writer away."""
    try:
        with closing(sqlite3.connect(f"{file_uri(path)}?mode=ro", timeout=0, uri=True)) as db:
            db.execute("PRAGMA user_version")
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False


@contextmanager
def _pinned(path: str) -> Iterator[int | None]:
    """Give the file's identity, and keep Linux from giving its inode number to a new file.

    Closing any descriptor but an O_PATH one would drop this process's locks on the file.
    """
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
    """Return SQLite's URI for a path. Path.as_uri() would make a host of a Windows share."""
    return "file:" + quote(os.fsencode(path), safe="/:")


def file_identity(path: str) -> int | None:
    try:
        return os.stat(path).st_ino
    except OSError:
        return None
