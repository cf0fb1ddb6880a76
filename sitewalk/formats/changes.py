"""What `export --changed-since` needs to know of two crawls."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from sitewalk.formats.destination import spare_the_store
from sitewalk.logs import log
from sitewalk.safetext import counted
from sitewalk.store import Source, Store, opened
from sitewalk.tasks import Record

_NOT_NOW = (401, 403, 407, 408, 429)


class Changes:
    """Compares a crawl with an earlier one. A page is gone only on evidence."""

    def __init__(self, *, old: Store, new: Store) -> None:
        self.old = old
        self._new = new
        stats = new.stats
        self._is_whole = stats.stop_reason == "done" and not stats.problem
        self._unknown: dict[str, bool] = {}
        self._spared: set[str] = set()

    def is_changed(self, record: Record) -> bool:
        """It is new, or it has another answer or body."""
        before = self.old.record(record.url, kind=record.kind)
        return before is None or _state(before) != _state(record)

    def spares(self, url: str) -> bool:
        """Whether what was written of this page must stay, as the new crawl could not see it."""
        if self._is_unknown(url):
            self._spared.add(url)
        return url in self._spared

    def warn(self) -> None:
        if self._spared:
            log.warning(
                "nothing is deleted for %s that %s could not read or did not reach, such as %s",
                counted(len(self._spared), "page"),
                self._new.name,
                min(self._spared),
            )

    def _is_unknown(self, url: str) -> bool:
        """A page that was not reached may be linked only from one that could not be read."""
        path: dict[str, None] = {}
        at: str | None = url
        unknown = False
        while at and at not in path:
            if at in self._unknown:
                unknown = self._unknown[at]
                break
            path[at] = None
            if record := self._new.record(at, ["data"]):
                unknown = _says_nothing(record)
                break
            entry = self._new.entry(self._new.fingerprint(at))
            is_unreachable = entry and entry.skip and entry.skip.reason == "robots_unreachable"
            if is_unreachable or not self._is_whole:
                unknown = True
                break
            before = self.old.record(at)
            at = before.parent if before else None
        self._unknown.update(dict.fromkeys(path, unknown))
        return unknown


@contextmanager
def changes_since(old: Source | None, new: Store, output: str | None) -> Iterator[Changes | None]:
    if old is None:
        yield None
        return
    with opened(old) as earlier:
        spare_the_store(earlier, output)
        changes = Changes(old=earlier, new=new)
        yield changes
        changes.warn()


def _says_nothing(record: Record) -> bool:
    status = record.status
    if status is None or status >= 500 or status in _NOT_NOW:
        return True
    is_unread = record.unread_reason() not in (None, "partly_scanned")
    return status < 300 and (not record.ok or record.truncated or is_unread)


def _state(record: Record) -> tuple[object, ...]:
    """A body that was not downloaded is known only by its size."""
    error = record.error and record.error.kind
    return record.status, error, record.redirect_to, record.title, record.digest or record.size
