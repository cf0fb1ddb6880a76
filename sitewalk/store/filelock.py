"""One writer for each store file."""

from __future__ import annotations

import os
import sqlite3
from contextlib import suppress

from sitewalk.errors import UsageError


class FileLock:
    """An open transaction on an empty SQLite file: it works on every platform and between threads,
    and it ends with its process, however that ends."""

    def __init__(self, path: str, refusal: str) -> None:
        self._path = path
        for _ in range(5):
            self._db = sqlite3.connect(
                path, timeout=0.2, isolation_level=None, check_same_thread=False
            )
            try:
                opened = os.stat(path).st_ino
                self._db.execute("PRAGMA journal_mode = OFF")
                self._db.execute("BEGIN EXCLUSIVE")
                if os.stat(path).st_ino == opened:  # or its last holder removed it meanwhile
                    return
            except FileNotFoundError:
                pass
            except sqlite3.OperationalError as error:
                self._db.close()
                if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                    break
                raise
            self._db.close()
        raise UsageError(refusal)

    def release(self) -> None:
        if os.name == "nt":  # Windows cannot remove a file that is open
            self._db.close()
        with suppress(OSError):
            os.remove(self._path)
        self._db.close()
