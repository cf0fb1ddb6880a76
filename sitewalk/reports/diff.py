"""What changed between two crawls. Each store is read a slice at a time."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any

import msgspec
from msgspec import Struct

from sitewalk.errors import UsageError
from sitewalk.reports.changedlines import changed_lines
from sitewalk.reports.site import cut_short
from sitewalk.safetext import counted
from sitewalk.standards.urls import origin_of, target_of
from sitewalk.store import Source, Store, opened
from sitewalk.store.lookups import outermost_seeds, stored_fingerprints
from sitewalk.store.notes import ORIGINS
from sitewalk.tasks import Record

MAX_LINES = 100
_SLICE = 200


class DiffPage(Struct, frozen=True, gc=False):
    """A page that only one of the crawls has."""

    url: str
    status: int | None
    title: str | None


class PageChange(Struct, frozen=True, kw_only=True):
    url: str
    fields: dict[str, tuple[Any, Any]]
    """Old and new, for those that differ: status, error, redirect_to, content_type, title, size."""
    lines: list[str]
    """Lines of its text, each starting with `-` or `+`."""
    line_count: int
    """How many lines changed, which may be more than are listed."""


class Diff(Struct, kw_only=True):
    added: list[DiffPage] = []
    removed: list[DiffPage] = []
    changed: list[PageChange] = []
    unchanged: int = 0
    uncompared: int = 0
    """Pages that the other crawl knows and does not hold: still queued, or imported."""
    notes: list[str] = []
    """What limits the comparison."""

    @property
    def differs(self) -> bool:
        return bool(self.added or self.removed or self.changed)

    def to_dict(self) -> dict[str, Any]:
        row: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return row


def diff(old: Source, new: Source, *, max_lines: int | None = MAX_LINES) -> Diff:
    """The pages added, removed and changed, by URL, with up to `max_lines` lines for each."""
    if max_lines is not None and max_lines < 0:
        raise UsageError(f"--max-lines takes a whole number from 0, not {max_lines}")
    with opened(old) as before, opened(new) as after:
        return _Comparison(before, after, max_lines).run()


class _Comparison:
    def __init__(self, old: Store, new: Store, max_lines: int | None) -> None:
        self._old, self._new, self._max_lines = old, new, max_lines
        self._origins = _moved_origins(old, new)
        self._textless = [store for store in (old, new) if "text" not in store.contents]
        self._uncompared = 0

    def run(self) -> Diff:
        result = Diff()
        for record, earlier in self._pairs(self._new, self._old):
            if earlier is None:
                result.added.append(DiffPage(record.url, record.status, record.title))
            elif change := self._change(earlier, record):
                result.changed.append(change)
            else:
                result.unchanged += 1
        for record, later in self._pairs(self._old, self._new):
            if later is None:
                result.removed.append(DiffPage(record.url, record.status, record.title))
        for pages in (result.added, result.removed, result.changed):
            pages.sort(key=lambda page: page.url)
        result.uncompared = self._uncompared
        result.notes = list(self._notes())
        return result

    def _pairs(self, store: Store, other: Store) -> Iterator[tuple[Record, Record | None]]:
        """Each page with its counterpart. One that the other crawl has yet to fetch is left out."""
        rest = store.records()
        while records := list(islice(rest, _SLICE)):
            prints = self._fingerprints(records, store, other)
            found = other.records_of(prints)
            for record, fingerprint in zip(records, prints, strict=True):
                entry = None if fingerprint in found else other.entry(fingerprint)
                if entry and entry.state != "skipped":
                    self._uncompared += 1
                else:
                    yield record, found.get(fingerprint)

    def _fingerprints(self, records: list[Record], store: Store, other: Store) -> list[bytes]:
        if self._origins or store.rules != other.rules:
            return [other.fingerprint(self._moved(record.url, store)) for record in records]
        return stored_fingerprints(store, records)

    def _moved(self, url: str, store: Store) -> str:
        """A URL of one crawl, as the other would know it."""
        if self._origins:
            here, there = self._origins if store is self._old else self._origins[::-1]
            if origin_of(url) == here:
                return there + target_of(url)
        return url

    def _change(self, old: Record, new: Record) -> PageChange | None:
        fields: dict[str, tuple[Any, Any]] = {
            "status": (old.status, new.status),
            "error": (old.error and old.error.kind, new.error and new.error.kind),
        }
        if (old.redirect_to and self._moved(old.redirect_to, self._old)) != new.redirect_to:
            fields["redirect_to"] = old.redirect_to, new.redirect_to
        lines: list[str] = []
        if old.ok and new.ok:
            fields.update(
                content_type=(old.content_type, new.content_type), title=(old.title, new.title)
            )
            if old.digest is None or old.digest != new.digest:
                lines = self._lines(old, new)
            if _is_file(old) and _is_file(new):
                fields["size"] = old.size, new.size
        fields = {name: pair for name, pair in fields.items() if pair[0] != pair[1]}
        if not (fields or lines):
            return None
        shown = lines[: self._max_lines]
        return PageChange(url=new.url, fields=fields, lines=shown, line_count=len(lines))

    def _lines(self, old: Record, new: Record) -> list[str]:
        if self._textless:
            return []
        return changed_lines(_text(self._old, old), _text(self._new, new))

    def _notes(self) -> Iterator[str]:
        if self._origins:
            yield "{} and {} are compared as one site, path by path".format(*self._origins)
        for store, seems in ((self._old, "added"), (self._new, "removed")):
            if how := cut_short(store):
                yield f"{store.name} {how}: pages that it never reached show as {seems}"
            elif store.stats.problem:
                yield f"{store.name} is incomplete: {store.stats.problem}"
        if count := self._uncompared:
            yield f"left out {counted(count, 'page')} that the other crawl knows and never fetched"
        for store in self._textless:
            yield f"{store.name} holds no text, so text is not compared"


def _text(store: Store, record: Record) -> str:
    return store.records_at([record.seq], ["text"])[0].text or ""


def _is_file(record: Record) -> bool:
    """Its body is not kept, so its size is all that there is to compare."""
    return record.size is not None and "html" not in (record.content_type or "html")


def _moved_origins(old: Store, new: Store) -> tuple[str, str] | None:
    """Staging and production, say: each crawl has its pages on one origin, and the two differ."""
    before, after = (set(map(origin_of, outermost_seeds(store))) for store in (old, new))
    if len(before) != 1 or len(after) != 1:
        return None
    if before <= new.all(ORIGINS).keys() or after <= old.all(ORIGINS).keys():
        return None
    return before.pop(), after.pop()
