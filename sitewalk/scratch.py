"""Temporary folders that do not outlast a kill: the next run removes those whose owner is gone."""

from __future__ import annotations

import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from sitewalk.errors import UsageError
from sitewalk.locks import FileLock, is_held

_PREFIX = ".sitewalk-tmp-"
_LOCK = ".lock"
_OWNED = ".owned"
"""Made once the lock is held, so that a folder which is just being made is not swept."""
_MAX_AGE_WITHOUT_LOCK = 86400


class Ownership:
    """Marks a folder as in use, until `close` or the end of this process."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock: FileLock | None = None
        # Some network drives have no locks. There, only a folder's age tells.
        with suppress(sqlite3.Error, UsageError):
            self._lock = FileLock(str(folder / _LOCK), "it is in use")
            (folder / _OWNED).touch()

    def close(self) -> None:
        if self._lock:
            with suppress(OSError):
                (self._folder / _OWNED).unlink()
            self._lock.release()


def is_abandoned(folder: Path) -> bool:
    """Return whether the process that used a folder has ended."""
    if is_held(str(folder / _LOCK)):
        return False
    is_old = folder.stat().st_mtime < time.time() - _MAX_AGE_WITHOUT_LOCK
    return is_old or (folder / _OWNED).exists()


def sweep(parent: str | Path | None = None) -> None:
    """Remove the abandoned scratch folders in a folder, by default the system's temporary one."""
    with suppress(OSError):
        for folder in Path(parent or tempfile.gettempdir()).glob(f"{_PREFIX}*"):
            with suppress(OSError):  # it is another user's, or another run has just swept it
                if is_abandoned(folder):
                    shutil.rmtree(folder)


@contextmanager
def scratch_folder(parent: str | Path | None = None) -> Iterator[Path]:
    """Give a private folder, and remove it afterwards."""
    sweep(parent)
    folder = Path(os.path.abspath(tempfile.mkdtemp(prefix=_PREFIX, dir=parent)))
    try:
        with closing(Ownership(folder)):
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
