"""What a resume changes in the queue before the crawl goes on."""

from __future__ import annotations

from sitewalk.config.options import Options
from sitewalk.frontier.priorities import Priorities
from sitewalk.gaps import SETTLED_REASONS
from sitewalk.logs import log
from sitewalk.producer.core import Core
from sitewalk.ranks import LAST, as_priority
from sitewalk.safetext import counted
from sitewalk.store.notes import ORIGINS, OUTPUT, Cursor
from sitewalk.store.query import Query
from sitewalk.store.rows import Entry
from sitewalk.tasks import Found

_BATCH = 20_000
_TEMPORARY_REASONS = {"robots_unreachable", "not_cached"}
"""Every resume tries the URLs that were skipped for these again."""


def resume(core: Core, earlier: Options) -> None:
    """Bring the queue up to date. The new settings are saved later, so a kill has it redone."""
    has_new_seeds = not core.sites.origins <= core.store.all(ORIGINS).keys()
    if core.options.store.retry_failed:
        _retry_failed(core)
    _judge_again(core, earlier, has_new_seeds)
    stats = core.counters.stats
    log.info("resuming: %s done, %s queued", counted(stats.pages, "page"), f"{stats.queued:,}")


def _retry_failed(core: Core) -> None:
    """Queue the failures again. An output file has rows for them, so it is written afresh."""
    commits = core.commits
    cursor = core.store.get(OUTPUT) or Cursor()
    failed = Query("failed", kinds=("page", "check", "sitemap", "download"))
    for record in core.store.records(failed):
        core.seen.reopen(record)
        commits.set(OUTPUT, Cursor(cursor.seq))
        if len(commits.batch.dropped) >= _BATCH:
            commits.commit()
    commits.commit()  # so that new rules find them queued


def _judge_again(core: Core, earlier: Options, has_new_seeds: bool) -> None:
    """Apply new rules to what is queued or skipped, and ask a silent robots.txt again."""
    options = core.options
    has_new_scope = has_new_seeds or earlier.scope != options.scope
    reasons = _TEMPORARY_REASONS & core.store.stats.by_skip_reason.keys()
    if _robots_policy(earlier) != _robots_policy(options):
        reasons.add("robots")
    if options.login.follow_actions and not earlier.login.follow_actions:
        reasons.add("action")
    if not (has_new_scope or reasons):
        return

    old_priorities = Priorities(earlier.scope)
    new_priorities = Priorities(options.scope)
    entries = core.store.entries(None if has_new_scope else "skipped")
    for entry in core.control.until_stopped(entries):
        reason = entry.skip.reason if entry.skip else None
        is_outdated = reason in reasons if reason in SETTLED_REASONS else has_new_scope
        if entry.state == "done" or not is_outdated:
            continue
        url = entry.task.url
        _judge_entry(core, entry, new_priorities.preference(url) - old_priorities.preference(url))
        if len(core.commits.batch) >= _BATCH:
            core.commits.commit()


def _judge_entry(core: Core, entry: Entry, priority_change: int) -> None:
    task = entry.task
    was_nofollow = entry.skip is not None and entry.skip.reason == "nofollow"
    found = Found(
        task.fingerprint,
        task.url,
        task.via,
        task.kind,
        anywhere=task.anywhere,
        nofollow=was_nofollow,
    )
    skip = core.scope.judge(found, task.depth)
    if priority_change and task.is_page and task.priority > LAST:
        task.priority = as_priority(task.priority + priority_change)
    if priority_change or skip != entry.skip:
        core.seen.move(task, entry.skip, skip)


def _robots_policy(options: Options) -> tuple[bool, bool, str]:
    return options.pace.ignore_robots, options.pace.robots, options.pace.robots_agent
