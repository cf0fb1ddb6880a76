"""The seen set: every URL that the crawl has met, and whether it is queued, skipped or done."""

from __future__ import annotations

from collections.abc import Iterable

from sitewalk.frontier.domain_limit import DomainLimit
from sitewalk.frontier.scope import SETTLED_REASONS
from sitewalk.producer.commits import Commits
from sitewalk.producer.counters import Counters
from sitewalk.standards.urls import host_of
from sitewalk.store.writer import Writer
from sitewalk.tasks import Found, Record, Skip, Task

_GENERATION = 150_000
"""The cache holds between one and two times this many fingerprints. The store holds them all."""

# What the cache knows of a fingerprint: True for taken in, False for not in the store, or the id
# and reason of a skip that a later link may undo.
_Known = bool | tuple[int, str]


class Seen:
    """Records each URL once. The store holds them all, and memory a cache of the latest."""

    def __init__(self, writer: Writer, commits: Commits, counters: Counters) -> None:
        self._writer = writer
        self._commits = commits
        self._counters = counters
        self._young: dict[bytes, _Known] = {}
        self._old: dict[bytes, _Known] = {}
        self._knows_all = not writer.last_url_id
        self.limit: DomainLimit | None = None
        """It is told of each URL that enters or leaves the queue."""
        commits.before.append(counters.save)
        commits.after.append(self._age)

    def __len__(self) -> int:
        """Also the id of the latest URL."""
        return self._writer.last_url_id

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
            for fingerprint, id, reason in self._writer.seen(sorted(missing)):
                young[fingerprint] = _known(id, reason)

    def has_taken(self, found: Found) -> bool:
        """Only after `recall`."""
        return self._young.get(found.fingerprint) is True

    def is_known(self, found: Found) -> bool:
        """It is queued, done or skipped. Only after `recall`."""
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
            id, found.fingerprint, found.url, host_of(found.url), found.kind, found.via, depth
        )
        task.anywhere, task.extras, task.priority = found.anywhere, found.extras, found.priority
        if parent:
            task.parent_id, task.parent = parent.id, parent.url
        (self._commits.batch.change if known else self._commits.batch.add)(task, skip)
        self._young[found.fingerprint] = _known(id, skip.reason) if skip else True
        self._counters.count_urls(skip.reason if skip else None, 1)
        if self.limit and not skip:
            self.limit.queued(task)
        return task

    def move(self, task: Task, before: Skip | None, after: Skip | None) -> None:
        """Change a known URL from queued or skipped to queued or skipped."""
        self._commits.batch.change(task, after)
        self._young[task.fingerprint] = _known(task.id, after.reason if after else None)
        for skip, step in ((before, -1), (after, 1)):
            self._counters.count_urls(skip.reason if skip else None, step)
            if self.limit and not skip:
                (self.limit.queued if step > 0 else self.limit.unqueued)(task)

    def finish(self, task: Task, record: Record) -> None:
        self._commits.batch.finish(task, record)
        self._counters.count_record(record, 1)
        if self.limit:
            self.limit.unqueued(task)
            self.limit.count(record, 1)

    def reopen(self, record: Record) -> None:
        """Forget a failure, and queue its URL again."""
        self._commits.batch.dropped.append(record)
        self._counters.count_record(record, -1)
        if self.limit:
            self.limit.count(record, -1)

    def _age(self) -> None:
        """Only just after a commit does the store know all that the cache drops."""
        if len(self._young) > _GENERATION:
            self._old, self._young, self._knows_all = self._young, {}, False


def _known(id: int, reason: str | None) -> _Known:
    return True if reason is None or reason in SETTLED_REASONS else (id, reason)
