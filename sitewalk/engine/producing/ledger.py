"""The producer's books: the seen set, the counters, and the batch that is next to be committed.

Invariant: between two outcomes the batch is whole, so it may be committed at any such moment.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable

from sitewalk.frontier.scope import SETTLED_REASONS
from sitewalk.records import Stats
from sitewalk.standards.urls import host_of
from sitewalk.store.writer import Batch, Writer
from sitewalk.tasks import Found, Record, Skip, Task

_GENERATION = 150_000
"""The cache holds between one and two times this many fingerprints. The store holds them all."""

# What the cache knows of a fingerprint: True for taken in, False for not in the store, or the id
# and reason of a skip that a later link may undo.
_Known = bool | tuple[int, str]


class Ledger:
    def __init__(self, writer: Writer) -> None:
        self.writer = writer
        self.stats: Stats = writer.store.stats
        self.counted: int = writer.store.note("crawl", "counted") or 0
        """Pages that count towards `max_pages`: all but redirect hops."""
        self.batch = Batch()
        self.committed: list[Record] = []
        """Committed, and not yet passed on to the output."""
        self.note_takers: list[Callable[[Batch], None]] = []
        self.committed_at = 0.0
        self.commit_seconds = 0.0
        self._young: dict[bytes, _Known] = {}
        self._old: dict[bytes, _Known] = {}
        self._knows_all = not writer.last_url_id

    def recall(self, founds: Iterable[Found]) -> None:
        """Bring these into the cache, with one question to the store."""
        if self._knows_all:
            return
        young, old, missing = self._young, self._old, []
        for found in founds:
            fingerprint = found.fingerprint
            if fingerprint not in young:
                young[fingerprint] = known = old.get(fingerprint, False)
                if not known:
                    missing.append(fingerprint)
        if missing:  # in the order of the store's index, so that each of its pages is read once
            for fingerprint, id, reason in self.writer.seen(sorted(missing)):
                young[fingerprint] = _known(id, reason)

    def has_taken(self, found: Found) -> bool:
        """Only after `recall`."""
        return self._young.get(found.fingerprint) is True

    def enter(
        self, found: Found, depth: int, parent: Task | None, skip: Skip | None
    ) -> Task | None:
        """Record a recalled URL as queued or skipped. The task is returned if anything changed."""
        known = self._young.get(found.fingerprint, False)
        if known is True or (known and skip):
            return None
        if known:
            id, reason = known
            self.count_skips(reason, -1)
        else:
            id = self.writer.last_url_id = self.writer.last_url_id + 1
        task = Task(
            id, found.fingerprint, found.url, host_of(found.url), found.kind, found.via, depth
        )
        task.anywhere, task.extras = found.anywhere, found.extras
        if parent:
            task.parent_id, task.parent = parent.id, parent.url
        (self.batch.change if known else self.batch.add)(task, skip)
        self._young[found.fingerprint] = _known(id, skip.reason) if skip else True
        if skip:
            self.count_skips(skip.reason, 1)
        else:
            self.stats.queued += 1
        return task

    def move(self, task: Task, before: Skip | None, after: Skip | None) -> None:
        """Change a known URL from queued or skipped to queued or skipped."""
        self.batch.change(task, after)
        self._young[task.fingerprint] = _known(task.id, after.reason if after else None)
        for skip, step in ((before, -1), (after, 1)):
            if skip:
                self.count_skips(skip.reason, step)
            else:
                self.stats.queued += step

    def finish(self, task: Task, record: Record) -> None:
        record.url_id, record.depth, record.parent = task.id, task.depth, task.parent
        self.batch.records.append(record)
        self._tally(record, 1)

    def reopen(self, record: Record) -> None:
        """Forget a failure, and queue its URL again."""
        self.batch.dropped.append(record)
        self._tally(record, -1)

    def count_skips(self, reason: str, step: int) -> None:
        self.stats.skipped += step
        _bump(self.stats.by_skip_reason, reason, step)

    def commit(self) -> None:
        started = time.monotonic()
        batch = self.batch
        for take_notes in self.note_takers:
            take_notes(batch)
        batch.note("crawl", "stats", self.stats)
        batch.note("crawl", "counted", self.counted)
        self.writer.commit(batch)
        self.batch = Batch()
        self.committed += [record for record in batch.records if record.kind != "sitemap"]
        if len(self._young) > _GENERATION:  # only now does the store know all that is dropped
            self._old, self._young, self._knows_all = self._young, {}, False
        self.committed_at = time.monotonic()
        self.commit_seconds = self.committed_at - started

    def _tally(self, record: Record, step: int) -> None:
        stats = self.stats
        stats.queued -= step
        if record.kind == "check":
            stats.checked += step
            return
        if record.error:
            stats.failed += step
            _bump(stats.by_error, record.error.kind, step)
        if record.kind != "page":
            return
        self.counted += step * (record.redirect_to is None)
        if record.status is not None:
            stats.pages += step
            stats.items += step * len(record.items)
            stats.bytes += step * (record.size or 0) * bool(record.digest or record.truncated)
            stats.fetch_ms_total += step * record.elapsed_ms
            stats.fetch_ms_max = max(stats.fetch_ms_max, record.elapsed_ms)
            _bump(stats.by_status, record.status, step)


def _known(id: int, reason: str | None) -> _Known:
    return True if reason is None or reason in SETTLED_REASONS else (id, reason)


def _bump(counts: dict[str, int] | dict[int, int], key: str | int, step: int) -> None:
    table: dict[str | int, int] = counts  # type: ignore[assignment]
    table[key] = table.get(key, 0) + step
    if not table[key]:
        del table[key]
