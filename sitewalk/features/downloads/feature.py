"""Giving downloaded files their places.

Invariant: a file gets its name only after the commit that records it. Until then it is a part, in a
hidden folder, so a resume can tell a file that was recorded from one that must be fetched again.
"""

from __future__ import annotations

import logging
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from sitewalk.consumer.hooks import PageHook
from sitewalk.consumer.messages import Outcome
from sitewalk.errors import StoreError
from sitewalk.features.downloads.streaming import DISPOSITION, SaveFiles
from sitewalk.formats.names import Names, download_name, safe_path, url_parts
from sitewalk.logs import log
from sitewalk.privacy import restrict
from sitewalk.producer.core import Core, Feature
from sitewalk.producer.ending import warn_of_skipped
from sitewalk.safetext import printable, redact
from sitewalk.scratch import Ownership, is_abandoned
from sitewalk.standards.charsets import HTML_TYPES
from sitewalk.standards.urls import fingerprint, target_of
from sitewalk.store import Store, is_postgres
from sitewalk.store.query import Query
from sitewalk.store.temporary import LIFETIME
from sitewalk.tasks import Record, Task

_WHOLE = re.compile(r"(\d+)\.whole")
_NO_PAGE = re.compile(r"[^?]*\.(?!\w*htm|php|aspx?|jsp|cgi|cfm)[a-z]\w{1,3}(?:\?|$)", re.I)
"""A path with an ending that pages do not have."""
_MAX_DOUBTS_NAMED = 10


class Downloads(Feature):
    """Saves files in `--files`, and says which of them are doubtful or missing."""

    def __init__(self, core: Core) -> None:
        super().__init__(core)
        self._parts_folder: str | None = None
        self._files: Files | None = None
        self._doubts = 0
        if folder := core.options.archive.files:
            self._parts_folder = parts_folder(folder, core.setup.location)
            self._files = Files(
                self._parts_folder, core.store, private=core.options.has_credentials
            )

    @classmethod
    def is_wanted(cls, core: Core) -> bool:
        """A resume that has no `--files` may find downloads queued, and must say so."""
        return bool(core.options.archive.files or core.setup.resumed)

    def page_hook(self) -> PageHook:
        options = self.core.options
        needs_bodies = options.archive.archive or options.archive.cache or options.login.login
        return SaveFiles(self._parts_folder, needs_bodies=bool(needs_bodies))

    def amend(self, task: Task, outcome: Outcome) -> None:
        if self._files and outcome.record.file:
            self._files.take(task, outcome)
            self.core.counters.stats.files += 1
            self._warn_if_page(task, outcome.record)

    def after_commit(self) -> None:
        if self._files:
            self._files.place_recorded()

    def warn(self) -> None:
        store = self.core.store
        patterns = self.core.options.archive.download
        if self._files:
            warn_of_skipped(store, "download", "file", "downloaded", "a wider --scope")
        if patterns and not _may_have_met_a_file(store):
            log.warning(
                "no URL matched --download %s: a pattern is a substring, such as .pdf, or starts "
                "with glob: or re:",
                printable(", ".join(patterns)),
            )

    def close(self) -> None:
        if self._files:
            self._files.close()

    def _warn_if_page(self, task: Task, record: Record) -> None:
        """A login page, or a site's own "not found", may come in a file's place."""
        asked = task.first[0] if task.first else task.url
        if record.content_type in HTML_TYPES and _NO_PAGE.match(target_of(asked)):
            self._doubts += 1
            level = logging.WARNING if self._doubts <= _MAX_DOUBTS_NAMED else logging.DEBUG
            log.log(level, "%s was saved, but the server called it an HTML page: check it", asked)


class Files:
    """Moves each whole part to a path of its own in `--files`, exactly once."""

    def __init__(self, folder: str, store: Store, *, private: bool) -> None:
        self._parts = Path(folder)
        self._is_private = private
        self._folder = self._parts.parent
        self._store = store
        self._names = Names(self._folder, (file.path for file in store.files()))
        self._recorded: list[tuple[Path, str]] = []
        with self._writing():
            _sweep(self._folder, self._parts)
            self._parts.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._ownership = Ownership(self._parts)
            self._settle_leftovers()

    def take(self, task: Task, outcome: Outcome) -> None:
        """Choose the file's path, which is committed with its record."""
        record = outcome.record
        if record.file is None:
            return
        whole = self._parts / f"{task.id}.whole"
        with self._writing():
            os.replace(self._parts / record.file.path, whole)
        path = self._names.claim(_wanted_path(task, record, DISPOSITION.get(outcome)), task.url)
        record.file = replace(record.file, path=path)
        if record.response and record.response.digest is None:  # it is too large for memory
            record.response.keep_file(str(whole), record.file)
        self._recorded.append((whole, path))

    def close(self) -> None:
        """What cannot be settled now is left for a resume."""
        with suppress(OSError, StoreError):
            with closing(self._ownership):
                self._settle_leftovers()
            self._parts.rmdir()

    def place_recorded(self) -> None:
        with self._writing():
            while self._recorded:
                self._place(*self._recorded.pop())

    def _settle_leftovers(self) -> None:
        for part in list(self._parts.glob("[!.]*")):
            match = _WHOLE.fullmatch(part.name)
            if path := match and self._store.path_of_file(int(match[1])):
                self._place(part, path)
            else:
                part.unlink(missing_ok=True)

    def _place(self, part: Path, path: str) -> None:
        target = self._folder / path
        target.parent.mkdir(parents=True, exist_ok=True)
        if self._is_private:
            restrict(part)
        os.replace(part, target)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._recorded.clear()
            raise StoreError(f"cannot write in {self._folder}: {error.strerror}") from None


def _sweep(folder: Path, own_parts: Path) -> None:
    """Remove what killed crawls left. A whole file may be recorded, so it waits for a resume."""
    for parts in folder.glob(".sitewalk-" + "[0-9a-f]" * 12):
        with suppress(OSError):
            if parts == own_parts or parts.is_symlink() or not is_abandoned(parts):
                continue
            for part in parts.glob("*.part"):
                part.unlink()
            wholes = parts.glob("*.whole")
            if all(whole.stat().st_mtime < time.time() - LIFETIME for whole in wholes):
                shutil.rmtree(parts)


def _may_have_met_a_file(store: Store) -> bool:
    if store.stats.files or store.stats.queued:
        return True
    return bool(store.skipped_of_kind("download") or store.count(Query(kinds=("download",))))


def parts_folder(folder: str, store_location: str) -> str:
    """Return a folder that is this crawl's own, so that several may share one `--files`."""
    if store_location == ":memory:":
        mark = os.urandom(6)
    elif is_postgres(store_location):
        mark = fingerprint(redact(store_location))
    else:
        mark = fingerprint(ascii(os.path.realpath(store_location)))
    return os.path.join(folder, f".sitewalk-{mark[:6].hex()}")


def _wanted_path(task: Task, record: Record, disposition: str | None) -> str:
    """The handler's name, or else the linked URL's place with the name that a browser gives."""
    if task.extras and task.extras.save_as:
        return safe_path(re.split(r"[/\\]", task.extras.save_as))
    url = task.url
    if task.first and _NO_PAGE.match(target_of(task.first[0])):
        url = task.first[0]
    parts = url_parts(url)
    suggested = _suggested_name(disposition) if disposition else ""
    parts[-1] = suggested or download_name(url, record.content_type)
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
