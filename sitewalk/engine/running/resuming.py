"""What a resume changes in the queue before the crawl goes on."""

from __future__ import annotations

from time import monotonic

from sitewalk.config import Options, build_options
from sitewalk.config.saved import Settings, resumed
from sitewalk.engine.producing.ledger import Ledger
from sitewalk.engine.running.assembly import Assembly
from sitewalk.engine.running.output import Cursor
from sitewalk.frontier.scope import SETTLED_REASONS
from sitewalk.logs import log
from sitewalk.safetext import counted
from sitewalk.store.query import Query
from sitewalk.tasks import Found, Skip

_BATCH = 20_000


def resume(ledger: Ledger, parts: Assembly, before: Settings, options: Options) -> None:
    """The new settings are saved after this, so a kill in the middle has it done again."""
    was, origins = build_options(resumed(Settings(before.values), {})), parts.seeds.sites.origins
    new_seeds = not origins <= ledger.writer.store.notes("origins").keys()
    if options.store.retry_failed:
        _retry_failed(ledger)
    _rejudge(
        ledger,
        parts,
        new_scope=was.scope != options.scope or new_seeds,
        new_robots=_robots_policy(was) != _robots_policy(options),
        obey_nofollow=options.scope.obey_nofollow,
    )
    if options.scope.sitemaps and not was.scope.sitemaps:
        parts.settler.errands.ask_for_sitemaps(monotonic())
    stats = ledger.stats
    log.info("resuming: %s done, %s queued", counted(stats.pages, "page"), f"{stats.queued:,}")


def _robots_policy(options: Options) -> tuple[bool, bool, str]:
    return options.pace.ignore_robots, options.pace.robots, options.pace.robots_agent


def _rejudge(
    ledger: Ledger, parts: Assembly, *, new_scope: bool, new_robots: bool, obey_nofollow: bool
) -> None:
    """New rules apply to what is queued or skipped, and a silent robots.txt is asked again."""
    if not (new_scope or new_robots or "robots_unreachable" in ledger.stats.by_skip_reason):
        return
    entries = ledger.writer.store.entries(None if new_scope else "skipped")
    for entry in parts.settler.control.until_stopped(entries):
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
        after: Skip | None = parts.scope.judge(found, task.depth)
        if after != before:
            ledger.move(task, before, after)
        if len(ledger.batch) >= _BATCH:
            ledger.commit()


def _retry_failed(ledger: Ledger) -> None:
    """Queue the failures again. An output file has rows for them, so it is written afresh."""
    store = ledger.writer.store
    cursor = store.note("crawl", "output", Cursor) or Cursor()
    for record in store.records(Query("failed", kinds=("page", "check", "sitemap"))):
        ledger.reopen(record)
        ledger.batch.note("crawl", "output", Cursor(cursor.seq))
        if len(ledger.batch.dropped) >= _BATCH:
            ledger.commit()
    ledger.commit()  # so that new rules find them queued
