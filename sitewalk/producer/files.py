"""Giving downloaded files their places.

Invariant: a file gets its name only after the commit that records it. Until then it is a part, in a
hidden folder, so a resume can tell a file that was recorded from one that must be fetched again.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from sitewalk.consumer.messages import Outcome
from sitewalk.errors import StoreError
from sitewalk.formats.names import Names, safe_path, url_parts
from sitewalk.producer.commits import Commits
from sitewalk.safetext import redact
from sitewalk.standards.urls import fingerprint
from sitewalk.store import Store, is_postgres
from sitewalk.tasks import Task

_WHOLE = re.compile(r"(\d+)\.whole")


class Files:
    """Moves each whole part to a path of its own in `--files`, exactly once."""

    def __init__(self, parts_folder: str, *, store: Store, commits: Commits) -> None:
        self._parts = Path(parts_folder)
        self._folder = self._parts.parent
        self._store = store
        self._names = Names(self._folder, (file.path for file in store.files()))
        self._recorded: list[tuple[Path, str]] = []
        commits.after.append(self._place_recorded)
        with self._writing():
            self._parts.mkdir(parents=True, exist_ok=True)
            self._settle_leftovers()

    def take(self, task: Task, outcome: Outcome) -> None:
        """Choose the file's path, which is committed with its record."""
        record = outcome.record
        if record.file is None:
            return
        whole = self._parts / f"{task.id}.whole"
        with self._writing():
            os.replace(self._parts / record.file.path, whole)
        path = self._names.claim(_wanted_path(task, outcome.disposition), task.url)
        record.file = replace(record.file, path=path)
        self._recorded.append((whole, path))

    def close(self) -> None:
        """What cannot be settled now is left for a resume."""
        with suppress(OSError, StoreError):
            self._settle_leftovers()
            self._parts.rmdir()

    def _place_recorded(self) -> None:
        with self._writing():
            while self._recorded:
                self._place(*self._recorded.pop())

    def _settle_leftovers(self) -> None:
        for part in list(self._parts.iterdir()):
            match = _WHOLE.fullmatch(part.name)
            if path := match and self._store.path_of_file(int(match[1])):
                self._place(part, path)
            else:
                part.unlink(missing_ok=True)

    def _place(self, part: Path, path: str) -> None:
        target = self._folder / path
        target.parent.mkdir(parents=True, exist_ok=True)
        os.replace(part, target)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._recorded.clear()
            raise StoreError(f"cannot write in {self._folder}: {error.strerror}") from None


def parts_folder(folder: str, store_location: str) -> str:
    """Each crawl has its own, so that several may share one `--files`."""
    if store_location == ":memory:":
        mark = os.urandom(6)
    elif is_postgres(store_location):
        mark = fingerprint(redact(store_location))
    else:
        mark = fingerprint(ascii(os.path.realpath(store_location)))
    return os.path.join(folder, f".sitewalk-{mark[:6].hex()}")


def _wanted_path(task: Task, disposition: str | None) -> str:
    """The handler's name, or else the URL's place with the name that the server suggests."""
    if task.extras and task.extras.save_as:
        return safe_path(re.split(r"[/\\]", task.extras.save_as))
    parts = url_parts(task.url)
    if disposition and (name := _suggested_name(disposition)):
        parts[-1] = name
    return safe_path(parts)


def _suggested_name(disposition: str) -> str:
    """`filename*` beats `filename`. Headers were decoded as Latin-1, and many hold UTF-8."""
    from email.message import Message  # slow to import

    with suppress(UnicodeError):
        disposition = disposition.encode("latin-1").decode()
    header = Message()
    if "filename*=" in disposition.lower():
        disposition = re.sub(r'(?i);\s*filename=(?:"[^"]*"|[^;]*)', "", disposition)
    header["Content-Disposition"] = disposition
    try:
        name = header.get_filename() or ""
    except (ValueError, TypeError):
        return ""
    return re.split(r"[/\\]", name)[-1].strip(". ")
