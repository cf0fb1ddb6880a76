"""The batch that is next to be committed.

Invariant: between two outcomes the batch is whole, so it may be committed at any such moment.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from time import monotonic
from typing import TypeVar

from sitewalk.store.notes import Note
from sitewalk.store.query import ROWS
from sitewalk.store.rows import Entry
from sitewalk.store.writer import Batch, Writer
from sitewalk.tasks import Record

T = TypeVar("T")


class Commits:
    """Gathers changes into batches, commits them, and answers as if the batch were committed."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._store = writer.store
        self.batch = Batch()
        self.before: list[Callable[[Batch], None]] = []
        """Each adds its notes to a batch that is about to be committed."""
        self.after: list[Callable[[], None]] = []
        self.committed: list[Record] = []
        """Committed, and not yet passed on to the output."""
        self.has_discarded = False
        """Then what was learnt in memory is ahead of the store."""
        self.last_at = 0.0
        self.last_seconds = 0.0

    def commit(self) -> None:
        started, batch = monotonic(), self.batch
        for add_notes in self.before:
            add_notes(batch)
        self._writer.commit(batch)
        self.batch = Batch()
        self.committed += [record for record in batch.records if record.kind in ROWS.kinds]
        for call in self.after:
            call()
        self.last_at = monotonic()
        self.last_seconds = self.last_at - started

    def discard(self) -> None:
        self.batch, self.has_discarded = Batch(), True

    def take_committed(self) -> list[Record]:
        records, self.committed = self.committed, []
        return records

    def set(self, note: Note[T], value: T | None) -> None:
        self.batch.set(note, value)

    def entries(self, fingerprints: Sequence[bytes]) -> list[Entry]:
        """Those of these URLs that are known."""
        stored = self._store.entries_of(fingerprints)
        return [e for each in fingerprints if (e := self.batch.entry(each, stored.get(each)))]

    def entry(self, fingerprint: bytes) -> Entry | None:
        return next(iter(self.entries([fingerprint])), None)

    def record(self, fingerprint: bytes) -> Record | None:
        pending = self.batch.finished.get(fingerprint)
        return pending or self._store.records_of([fingerprint]).get(fingerprint)
