"""The seen set: every URL that the crawl has met, and whether it is queued, skipped or done."""

from __future__ import annotations

from collections.abc import Iterable

from sitewalk.gaps import SETTLED_REASONS
from sitewalk.producer.commits import Commits
from sitewalk.standards.urls import host_of
from sitewalk.tasks import Found, Record, Skip, Task

_GENERATION = 150_000
"""The cache holds between one and two times this many fingerprints. The store holds them all."""

# What the cache knows of a fingerprint: True for taken in, False for not in the store, or the id
# and reason of a skip that a later link may undo.
_Known = bool | tuple[int, str]


class Seen:
    """Records each URL once. The store holds them all, and memory a cache of the latest."""

    def __init__(self, commits: Commits) -> None:
        self._commits = commits
        self._writer = commits.writer
        self._counters = commits.counters
        self._young: dict[bytes, _Known] = {}
        self._old: dict[bytes, _Known] = {}
        self._knows_all = not self._writer.last_url_id
        commits.after.append(self._age)

    def __len__(self) -> int:
        """Return the number of URLs, which is also the id of the latest."""
        return self._writer.last_url_id

    def recall(self, founds: Iterable[Found]) -> None:
        """Bring these into the cache, with one question to the store."""
        if self._knows_all:
            return
        young = self._young
        missing = []
        for found in founds:
            fingerprint = found.fingerprint
            if fingerprint in young:
                continue
            young[fingerprint] = self._old.get(fingerprint, False)
            if not young[fingerprint]:
                missing.append(fingerprint)
        # In the order of the store's index, so that each of its pages is read once.
        for fingerprint, id, reason in self._writer.seen(sorted(missing)):
            young[fingerprint] = _known(id, reason)

    def has_taken(self, found: Found) -> bool:
        """Return whether a recalled URL is queued, done, or skipped for good."""
        return self._young.get(found.fingerprint) is True

    def is_known(self, found: Found) -> bool:
        """Return whether a recalled URL is queued, done or skipped."""
        return bool(self._young.get(found.fingerprint))

    def enter(
        self, found: Found, depth: int, parent: Task | None, skip: Skip | None
    ) -> Task | None:
        """Record a recalled URL as queued or skipped. The task is returned if anything changed."""
        known = self._young.get(found.fingerprint, False)
        if known is True or (known and skip):
            return None
        if known:
            id, reason = known
            self._counters.count_urls(reason, -1)
        else:
            id = self._writer.next_url_id()
        task = Task(
            id=id,
            fingerprint=found.fingerprint,
            url=found.url,
            host=host_of(found.url),
            kind=found.kind,
            via=found.via,
            depth=depth,
            anywhere=found.anywhere,
            extras=found.extras,
            priority=found.priority,
        )
        task.set_parent(parent)
        if known:
            self._commits.batch.change(task, skip)
        else:
            self._commits.batch.add(task, skip)
        self._young[found.fingerprint] = _known(id, _reason(skip))
        self._counters.count_urls(_reason(skip), 1)
        return task

    def move(self, task: Task, before: Skip | None, after: Skip | None) -> None:
        """Change a known URL from queued or skipped to queued or skipped."""
        self._commits.batch.change(task, after)
        self._young[task.fingerprint] = _known(task.id, _reason(after))
        self._counters.count_urls(_reason(before), -1)
        self._counters.count_urls(_reason(after), 1)

    def finish(self, task: Task, record: Record) -> None:
        self._commits.batch.finish(task, record)
        self._counters.count_record(record, 1)

    def reopen(self, record: Record) -> None:
        """Forget a failure, and queue its URL again."""
        self._commits.batch.dropped.append(record)
        self._counters.count_record(record, -1)

    def _age(self) -> None:
        """Drop the older half of the cache. The store knows all of it just after a commit."""
        if len(self._young) > _GENERATION:
            self._old = self._young
            self._young = {}
            self._knows_all = False


def _known(id: int, reason: str | None) -> _Known:
    return True if reason is None or reason in SETTLED_REASONS else (id, reason)


def _reason(skip: Skip | None) -> str | None:
    return skip.reason if skip else None
