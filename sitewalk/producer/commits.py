"""The batch that is next to be committed, and the counters that are committed with it.

Invariant: between two outcomes the batch is whole, so it may be committed at any such moment.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from sitewalk.records import Stats
from sitewalk.store.notes import COUNTED, STATS, Note
from sitewalk.store.query import ROWS
from sitewalk.store.reader import Store
from sitewalk.store.rows import Entry
from sitewalk.store.writer import Batch, Writer
from sitewalk.tasks import KINDS, Record

T = TypeVar("T")

_UNREAD_EXAMPLES = 3


class Commits:
    """Gathers changes into batches, commits them, and answers as if the batch were committed."""

    def __init__(self, writer: Writer) -> None:
        self.writer = writer
        self.store = writer.store
        self.counters = Counters(writer.store)
        self.batch = Batch()
        self.before: list[Callable[[Batch], None]] = []
        """Each adds its notes to a batch that is about to be committed."""
        self.after: list[Callable[[], None]] = []
        self.committed: list[Record] = []
        """Committed, and not yet passed on to the output."""
        self.has_discarded = False
        """A batch was dropped, so what was learnt in memory is ahead of the store."""

    def commit(self) -> None:
        batch = self.batch
        for add_notes in self.before:
            add_notes(batch)
        self.counters.save(batch)
        self.writer.commit(batch)
        self.batch = Batch()
        self.committed += [record for record in batch.records if record.kind in ROWS.kinds]
        for call in self.after:
            call()

    def discard(self) -> None:
        self.batch = Batch()
        self.has_discarded = True

    def take_committed(self) -> list[Record]:
        records = self.committed
        self.committed = []
        return records

    def set(self, note: Note[T], value: T | None) -> None:
        self.batch.set(note, value)

    def entries(self, fingerprints: Sequence[bytes]) -> list[Entry]:
        """Return the entries of those URLs that are known."""
        stored = self.store.entries_of(fingerprints)
        entries = (self.batch.entry(each, stored.get(each)) for each in fingerprints)
        return [entry for entry in entries if entry]

    def entry(self, fingerprint: bytes) -> Entry | None:
        return next(iter(self.entries([fingerprint])), None)

    def record(self, fingerprint: bytes) -> Record | None:
        pending = self.batch.finished.get(fingerprint)
        return pending or self.store.records_of([fingerprint]).get(fingerprint)


class Counters:
    """Keeps the stats in step with the store, across resumes. A step of -1 takes a count back."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.load()

    def load(self) -> None:
        """Go back to what was last committed."""
        self.stats: Stats = self._store.stats
        self.counted = self._store.get(COUNTED) or 0
        """Pages that count towards `max_pages`: all but redirect hops."""

    def save(self, batch: Batch) -> None:
        batch.set(STATS, self.stats)
        batch.set(COUNTED, self.counted)

    def count_urls(self, skip_reason: str | None, step: int) -> None:
        """Count URLs as skipped, or with no reason as queued."""
        if skip_reason is None:
            self.stats.queued += step
        else:
            self.stats.skipped += step
            _add(self.stats.by_skip_reason, skip_reason, step)

    def count_record(self, record: Record, step: int) -> None:
        stats = self.stats
        kind = KINDS[record.kind]
        stats.queued -= step
        if kind.is_check:
            stats.checked += step
            return
        if record.error:
            stats.failed += step
            _add(stats.by_error, record.error.kind, step)
        if kind.is_page:
            self._count_page(record, step)

    def _count_page(self, record: Record, step: int) -> None:
        stats = self.stats
        if record.redirect_to is None:
            self.counted += step
        if record.status is None:
            return
        stats.pages += step
        stats.items += step * len(record.items)
        if record.size and (record.digest or record.truncated):  # its body was downloaded
            stats.bytes += step * record.size
        stats.fetch_ms_total += step * record.elapsed_ms
        stats.fetch_ms_max = max(stats.fetch_ms_max, record.elapsed_ms)
        _add(stats.by_status, record.status, step)
        if reason := record.unread_reason():
            _add(stats.by_unread_reason, reason, step)
            examples = dict.fromkeys([*stats.first_unread.get(reason, []), record.url])
            stats.first_unread[reason] = list(examples)[:_UNREAD_EXAMPLES]


def _add(counts: dict[T, int], key: T, step: int) -> None:
    counts[key] = counts.get(key, 0) + step
    if not counts[key]:
        del counts[key]
