"""A crawl's counters, which are committed with the pages that they count."""

from __future__ import annotations

from sitewalk.records import Stats
from sitewalk.store.notes import COUNTED, STATS
from sitewalk.store.reader import Store
from sitewalk.store.writer import Batch
from sitewalk.tasks import KINDS, Record


class Counters:
    """Keeps the stats in step with the store, across resumes."""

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
        """With no reason they are queued. A negative step takes them back."""
        if skip_reason is None:
            self.stats.queued += step
        else:
            self.stats.skipped += step
            _bump(self.stats.by_skip_reason, skip_reason, step)

    def count_retry(self) -> None:
        self.stats.retries += 1

    def count_record(self, record: Record, step: int) -> None:
        stats, kind = self.stats, KINDS[record.kind]
        stats.queued -= step
        if kind.is_check:
            stats.checked += step
            return
        if record.error:
            stats.failed += step
            _bump(stats.by_error, record.error.kind, step)
        if not kind.is_page:
            return
        self.counted += step * (record.redirect_to is None)
        if record.status is not None:
            stats.pages += step
            stats.items += step * len(record.items)
            stats.bytes += step * (record.size or 0) * bool(record.digest or record.truncated)
            stats.fetch_ms_total += step * record.elapsed_ms
            stats.fetch_ms_max = max(stats.fetch_ms_max, record.elapsed_ms)
            _bump(stats.by_status, record.status, step)
        if reason := record.unread_reason():
            _bump(stats.by_unread_reason, reason, step)
            named = stats.first_unread.get(reason, [])
            stats.first_unread[reason] = list(dict.fromkeys([*named, record.url]))[:3]


def _bump(counts: dict[str, int] | dict[int, int], key: str | int, step: int) -> None:
    table: dict[str | int, int] = counts  # type: ignore[assignment]
    table[key] = table.get(key, 0) + step
    if not table[key]:
        del table[key]
