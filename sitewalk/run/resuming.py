"""What a resume changes in the queue before the crawl goes on."""

from __future__ import annotations

from sitewalk.config.options import Options
from sitewalk.extract.links import followed_urls
from sitewalk.frontier.candidates import Candidates
from sitewalk.frontier.priorities import Priorities
from sitewalk.frontier.scope import SETTLED_REASONS, Scope
from sitewalk.logs import log
from sitewalk.producer.admission import Admission
from sitewalk.producer.commits import Commits
from sitewalk.producer.control import Control
from sitewalk.producer.crowding import CROWDED
from sitewalk.producer.seen import Seen
from sitewalk.ranks import LAST, as_priority
from sitewalk.store.notes import OUTPUT, Cursor
from sitewalk.store.query import Query
from sitewalk.store.reader import Store
from sitewalk.tasks import KINDS, Found, Skip

_BATCH = 20_000


class SavedQueue:
    """The queue that an earlier run left, as this run's options change it."""

    def __init__(
        self, *, store: Store, seen: Seen, commits: Commits, scope: Scope, control: Control
    ) -> None:
        self._store, self._seen, self._commits = store, seen, commits
        self._scope, self._control = scope, control

    def retry_failed(self) -> None:
        """Queue the failures again. An output file has rows for them, so it is written afresh."""
        cursor = self._store.get(OUTPUT) or Cursor()
        for record in self._store.records(
            Query("failed", kinds=("page", "check", "sitemap", "download"))
        ):
            self._seen.reopen(record)
            self._commits.set(OUTPUT, Cursor(cursor.seq))
            if len(self._commits.batch.dropped) >= _BATCH:
                self._commits.commit()
        self._commits.commit()  # so that new rules find them queued

    def rejudge(self, was: Options, options: Options, *, new_seeds: bool) -> None:
        """New rules apply to what is queued or skipped, and a silent robots.txt is asked again."""
        new_scope = new_seeds or was.scope != options.scope
        new_robots = _robots_policy(was) != _robots_policy(options)
        passing = {"robots_unreachable", "not_cached"} & self._store.stats.by_skip_reason.keys()
        if not (new_scope or new_robots or passing):
            return
        old, new = Priorities(was.scope), Priorities(options.scope)
        entries = self._store.entries(None if new_scope else "skipped")
        for entry in self._control.until_stopped(entries):
            task, before = entry.task, entry.skip
            reason = before.reason if before else None
            if (
                entry.state == "done"
                or reason == "logout"
                or (reason == "robots" and not new_robots)
            ):
                continue
            if not new_scope and reason not in SETTLED_REASONS:
                continue
            nofollow = options.scope.obey_nofollow and reason == "nofollow"
            found = Found(
                task.fingerprint, task.url, task.via, task.kind, None, task.anywhere, nofollow
            )
            after: Skip | None = self._scope.judge(found, task.depth)
            change = new.preference(task.url) - old.preference(task.url)
            if change and KINDS[task.kind].is_page and task.priority != LAST:
                task.priority = as_priority(task.priority + change)
            if change or after != before:
                self._seen.move(task, before, after)
            if len(self._commits.batch) >= _BATCH:
                self._commits.commit()

    def offer_links_again(self, was: Options, options: Options, admission: Admission) -> None:
        """The links that --max-pages-per-domain did not store are still in the pages' records."""
        before, most = was.scope.max_pages_per_domain, options.scope.max_pages_per_domain
        if before is None:
            return
        if options.scrape.handler or "links" not in self._store.contents:
            if most is None or most > before:
                log.warning(
                    "the links past the earlier --max-pages-per-domain were not kept, so pages "
                    "that only they lead to are missed; a new crawl would find them"
                )
            if self._seen.limit:
                self._seen.limit.lose_links_of(self._store.all(CROWDED))
            return
        self._commits.commit()
        candidates, obey = Candidates(self._store.rules), options.scope.obey_nofollow
        records = self._store.records(Query("2xx"), ["links", "data"])
        for record in self._control.until_stopped(records):
            links, entry = record.link_list(), self._store.entry_by_id(record.url_id)
            robots = record.details().get("meta", {}).get("robots", {}) if obey else {}
            followed = followed_urls(links, robots.get("nofollow", False)) if obey else None
            if entry:
                founds = candidates.links((link.url for link in links), followed)
                admission.offer_again(founds, entry.task, links)
            if len(self._commits.batch) >= _BATCH:
                self._commits.commit()


def _robots_policy(options: Options) -> tuple[bool, bool, str]:
    return options.pace.ignore_robots, options.pace.robots, options.pace.robots_agent
