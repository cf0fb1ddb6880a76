"""What `export --changed-since` needs to know of two crawls."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from sitewalk.formats.destination import spare_the_store
from sitewalk.logs import log
from sitewalk.safetext import counted
from sitewalk.store import Source, Store, opened
from sitewalk.store.coverage import OUTDATED, PARTLY_READ, UNANSWERED, UNREAD_DOCUMENTS
from sitewalk.tasks import Record

_GAPS_AT_KNOWN_URLS = (UNANSWERED, PARTLY_READ, UNREAD_DOCUMENTS, OUTDATED)
"""A lost page lies behind one of these only if the earlier crawl found it that way."""


class Changes:
    """Compares a crawl with an earlier one. A page is gone only on evidence."""

    def __init__(self, *, old: Store, new: Store) -> None:
        self.old = old
        self._new = new
        self._coverage = new.coverage
        self._has_loose_gap = bool(self._coverage.gaps_except(*_GAPS_AT_KNOWN_URLS))
        self._unknown: dict[str, bool] = {}
        self._spared: set[str] = set()

    def is_changed(self, record: Record) -> bool:
        """Return whether a page is new, or has another answer or body."""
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
        """Return whether a page may still be there, though the new crawl did not read it.

        A page that the new crawl never met takes the answer of the page that it was found on.
        """
        path: list[str] = []
        is_unknown = False
        at: str | None = url
        while at and at not in path:
            path.append(at)
            answer = self._unknown[at] if at in self._unknown else self._was_missed(at)
            if answer is None and self._has_loose_gap:
                answer = True
            if answer is not None:
                is_unknown = answer
                break
            before = self.old.record(at) or self.old.record(at, kind="sitemap")
            at = before.parent if before else None
        self._unknown.update(dict.fromkeys(path, is_unknown))
        return is_unknown

    def _was_missed(self, url: str) -> bool | None:
        """Return whether the new crawl failed to see a URL. None if it never met the URL."""
        for kind in ("page", "sitemap"):
            if self._new.entry(self._new.fingerprint(url, kind)):
                return not self._coverage.saw(url, kind)
        return None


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
