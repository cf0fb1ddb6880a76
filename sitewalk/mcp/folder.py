"""The one folder that a caller may read and write. Every path that it names goes through here."""

from __future__ import annotations

import os
import shutil
import tempfile
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from sitewalk import privacy
from sitewalk.errors import UsageError

MAX_FILE = 100 * 1024**2
"""For a file that is read or written whole. A store is neither."""
MAX_FOLDER = 2 * 1024**3
_SQLITE = b"SQLite format 3\0"
_MAX_NAME = 200
_DRAFT_LIFETIME = 3600
_NEVER_IN_A_NAME = frozenset(':*?"<>|')
_DEVICES = {
    *("con", "prn", "aux", "nul"),
    *(f"{port}{number}" for port in ("com", "lpt") for number in range(10)),
}


class Folder:
    """Turns the names that callers give into paths inside one folder."""

    def __init__(self, root: str) -> None:
        self._root = Path(os.path.realpath(root))

    def path(self, name: str) -> Path:
        """Return the absolute path of a name, which nothing can take for a URL or `:memory:`."""
        parts = PurePosixPath(name.replace("\\", "/")).parts
        if parts and parts[0].startswith("/"):
            raise UsageError(
                "an absolute path is not allowed: "
                "give a name inside the server's folder, such as site.json"
            )
        if not parts or len(name) > _MAX_NAME or not all(map(_is_plain, parts)):
            raise UsageError(
                f"{name[:_MAX_NAME]!r} is not a file name inside the server's folder: "
                "give a relative one such as site.json, in which no part starts with a dot"
            )
        path = Path(os.path.realpath(self._root.joinpath(*parts)))
        if not path.is_relative_to(self._root):
            raise UsageError(f"{name} is a link out of the server's folder: use another name")
        return path

    def existing(self, name: str) -> Path:
        path = self.path(name)
        if not path.is_file():
            there = [each.relative_to(self._root).as_posix() for each in self._files()]
            names = sorted(each for each in there if "/." not in f"/{each}")[:20]
            hint = f"there is {', '.join(names)}" if names else "make one with saveToFile"
            raise UsageError(f"there is no file {name}: {hint}")
        return path

    def read(self, name: str, most: int = MAX_FILE) -> bytes:
        path = self.existing(name)
        if path.stat().st_size > most:
            raise UsageError(f"{name} is larger than {most // 1024**2} MiB, the most that is read")
        return path.read_bytes()

    def check_target(self, name: str | None, endings: Collection[str]) -> None:
        """Refuse a name that cannot be saved to, before any work is done for it."""
        if name is None:
            return
        path = self.path(name)
        if path.suffix.lower() not in ("", *endings):
            raise UsageError(f"saveToFile must end in {' or '.join(endings)}, unlike {name}")
        if path.is_dir() or any(parent.is_file() for parent in path.parents):
            raise UsageError(f"a folder or file is in the way of {name}: use another name")
        if path.exists():
            raise _taken(name)
        if self._size() > MAX_FOLDER:
            raise UsageError("the server's folder holds over 2 GiB: ask the user to clear it")

    def write(self, name: str, content: bytes) -> None:
        if len(content) > MAX_FILE:
            raise UsageError(f"{name} would be over 100 MiB: ask for less, or crawl to a .db file")
        with self.draft() as draft:
            draft.write_bytes(content)
            self.keep(draft, name)

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """Yield a path to build a file at, so that a failure leaves no part of one."""
        self._root.mkdir(parents=True, exist_ok=True)
        for left in self._root.glob(".draft-*"):  # by a worker that was killed
            with suppress(OSError):
                if time.time() - left.stat().st_mtime > _DRAFT_LIFETIME:
                    shutil.rmtree(left)
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=self._root) as folder:
            yield Path(folder, "file")

    def keep(self, draft: Path, name: str) -> None:
        """Give a draft its name, unless another call or the user has taken that meanwhile."""
        path = self.path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if privacy.is_private():
            privacy.restrict(draft)
        try:
            _move_if_free(draft, path)
        except FileExistsError:
            raise _taken(name) from None

    def hide(self, message: str) -> str:
        """Take the folder's location out of a message."""
        return message.replace(f"{self._root}{os.sep}", "")

    def _files(self) -> Iterator[Path]:
        for folder, _, names in os.walk(self._root):
            yield from (Path(folder, name) for name in names)

    def _size(self) -> int:
        size = 0
        for path in self._files():
            with suppress(FileNotFoundError):  # another call's draft
                size += path.lstat().st_size
        return size


def _move_if_free(draft: Path, path: Path) -> None:
    try:
        os.link(draft, path)
    except FileExistsError:
        raise
    except OSError:  # this file system has no hard links
        path.touch(exist_ok=False)
        os.replace(draft, path)


def _taken(name: str) -> UsageError:
    return UsageError(f"{name} already exists, and is never replaced: give saveToFile another name")


def is_sqlite(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_SQLITE)) == _SQLITE


def _is_plain(part: str) -> bool:
    """Say whether a part of a name is safe everywhere: no Windows drive, stream or device."""
    return (
        part.isprintable()
        and not part.startswith(".")
        and _NEVER_IN_A_NAME.isdisjoint(part)
        and part.partition(".")[0].lower() not in _DEVICES
    )
