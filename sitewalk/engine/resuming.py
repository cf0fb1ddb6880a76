"""What a resume changes in the queue before the crawl goes on."""

from __future__ import annotations

from sitewalk.engine.ledger import Ledger
from sitewalk.engine.output import Cursor
from sitewalk.frontier.scope import SETTLED_REASONS, Scope
from sitewalk.store.query import Query
from sitewalk.tasks import Found, Skip

_BATCH = 20_000


def rejudge(
    ledger: Ledger, scope: Scope, *, new_scope: bool, new_robots: bool, obey_nofollow: bool
) -> None:
    """New rules apply to what is queued or skipped, and a silent robots.txt is asked again."""
    if not (new_scope or new_robots or "robots_unreachable" in ledger.stats.by_skip_reason):
        return
    for entry in ledger.writer.store.entries(None if new_scope else "skipped"):
        task, before = entry.task, entry.skip
        reason = before.reason if before else None
        if entry.state == "done" or (reason == "robots" and not new_robots):
            continue
        if not new_scope and reason not in SETTLED_REASONS:
            continue
        nofollow = obey_nofollow and reason == "nofollow"
        found = Found(
            task.fingerprint, task.url, task.via, task.kind, None, task.anywhere, nofollow
        )
        after: Skip | None = scope.judge(found, task.depth)
        if after != before:
            ledger.move(task, before, after)
        if len(ledger.batch) >= _BATCH:
            ledger.commit()


def retry_failed(ledger: Ledger) -> None:
    """Queue the failures again. An output file has rows for them, so it is written afresh."""
    store = ledger.writer.store
    cursor = store.note("crawl", "output", Cursor) or Cursor()
    for record in store.records(Query("failed", kinds=("page", "check", "sitemap"))):
        ledger.reopen(record)
        ledger.batch.note("crawl", "output", Cursor(cursor.seq))
        if len(ledger.batch.dropped) >= _BATCH:
            ledger.commit()
