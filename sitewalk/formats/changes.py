"""What `export --changed-since` needs to know of two crawls."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from sitewalk.formats.destination import spare_the_store
from sitewalk.logs import log
from sitewalk.safetext import counted
from sitewalk.store import Source, Store, opened
from sitewalk.store.absence import Absence
from sitewalk.tasks import Record


class Changes:
    """Compares a crawl with an earlier one. A page is gone only on evidence."""

    def __init__(self, *, old: Store, new: Store) -> None:
        self.old = old
        self._new = new
        self._absence = Absence(old=old, new=new)
        self._spared: set[str] = set()

    def is_changed(self, record: Record) -> bool:
        """Return whether a page is new, or has another answer or body."""
        before = self.old.record(record.url, kind=record.kind)
        return before is None or _state(before) != _state(record)

    def spares(self, url: str) -> bool:
        """Whether what was written of this page must stay, as the new crawl could not see it."""
        if url not in self._spared and self._absence.may_be_live(url):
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


def _state(record: Record) -> tuple[object, ...]:
    """A body that was not downloaded is known only by its size."""
    error = record.error and record.error.kind
    return record.status, error, record.redirect_to, record.title, record.digest or record.size
