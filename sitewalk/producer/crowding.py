"""`--max-pages-per-domain` across runs, and saying when it may have left a domain short."""

from __future__ import annotations

from sitewalk.frontier.domain_limit import DomainLimit
from sitewalk.producer.commits import Commits
from sitewalk.safetext import counted
from sitewalk.store.notes import Topic
from sitewalk.store.reader import Store
from sitewalk.store.writer import Batch

CROWDED = Topic("crowded_domains", bool)
"""Domains with links that were not stored."""


def open_limit(most: int, store: Store, commits: Commits) -> DomainLimit:
    """Counted from the store itself, since the limit may be new to this run."""
    limit = DomainLimit(most)
    for record in store.records():
        limit.count(record, 1)
    for entry in store.entries("queued"):
        limit.queued(entry.task)

    def take_notes(batch: Batch) -> None:
        while limit.crowded:
            batch.set(CROWDED[limit.crowded.pop()], True)

    commits.before.append(take_notes)
    return limit


def short_domains(limit: DomainLimit | None, stop_reason: str | None) -> str | None:
    """The problem of a crawl that ran out of links after it had dropped some."""
    short = limit.short() if limit and stop_reason == "done" else []
    if not short:
        return None
    return (
        f"{counted(len(short), 'domain')}, such as {short[0]}, ended below --max-pages-per-domain "
        "and may have more pages: not every link was kept; "
        "a new crawl with a higher limit keeps more"
    )
