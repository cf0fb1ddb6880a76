"""The one way into the frontier, for seeds, links, redirects and sitemap entries alike."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import chain

from msgspec.structs import replace

from sitewalk.config.crawling import ScopeOptions
from sitewalk.consumer.messages import Outcome
from sitewalk.frontier.candidates import Candidates
from sitewalk.frontier.domain_limit import DomainLimit, Offer
from sitewalk.frontier.frontier import Frontier
from sitewalk.frontier.priorities import Priorities
from sitewalk.frontier.scope import Scope
from sitewalk.logs import log
from sitewalk.producer.commits import Commits
from sitewalk.producer.crowding import open_limit
from sitewalk.producer.levels import Levels
from sitewalk.producer.seen import Seen
from sitewalk.producer.traps import Traps
from sitewalk.ranks import LAST
from sitewalk.records import Link
from sitewalk.sessions.credentials import Credentials
from sitewalk.store.writer import Writer
from sitewalk.tasks import KINDS, Found, Skip, Task

LinksByUrl = Mapping[str, Sequence[Link]]
_NO_LINKS: LinksByUrl = {}


class Admission:
    """Puts each URL to the scope and the seen set, and queues those that pass."""

    def __init__(
        self,
        *,
        seen: Seen,
        frontier: Frontier,
        scope: Scope,
        candidates: Candidates,
        credentials: Credentials,
        options: ScopeOptions,
        writer: Writer,
        commits: Commits,
    ) -> None:
        self._seen = seen
        self._frontier = frontier
        self._scope = scope
        self._candidates = candidates
        self._credentials = credentials
        self._commits = commits
        self._check_external = options.check_external
        self._priorities = Priorities(options) or None
        self._levels: Levels | None = None
        self._traps: Traps | None = None
        self._limit: DomainLimit | None = None
        self._has_links = len(seen) > 0
        self._just_skipped: list[Offer] = []
        if options.max_depth is not None:
            self._levels = Levels(writer=writer, commits=commits, frontier=frontier)
            if self._priorities:
                self._levels.open(0.0)
        if options.max_pages_per_domain and not options.single_depth:
            self._limit = open_limit(options.max_pages_per_domain, writer.store, commits)
            seen.limit = self._limit
            frontier.screens.append(self._limit)
        if not (options.follow_traps or options.single_depth):
            self._traps = Traps(store=writer.store, commits=commits)
            frontier.screens.append(self._traps)

    @property
    def goes_by_level(self) -> bool:
        return self._levels is not None and not self._levels.are_open

    def follow(self, task: Task, outcome: Outcome, now: float) -> None:
        """Offer what a fetched page leads to."""
        if self._traps and task.watched:
            self._traps.weigh(task, outcome)
        links = _NO_LINKS
        if self._priorities and self._priorities.reads_links:
            links = self._by_url(outcome.record.link_list())
        self._has_links = self._has_links or any(each.via == "link" for each in outcome.found)
        self.offer(outcome.found, task.depth + 1, task, now, links)

    def offer(
        self,
        founds: Sequence[Found],
        depth: int,
        parent: Task | None,
        now: float,
        links: LinksByUrl = _NO_LINKS,
    ) -> None:
        """Queue what is new and in scope, and record why the rest is not."""
        self.recall(founds, depth, parent, now)
        for found in founds:
            if not self._seen.has_taken(found):
                # A check or a file is part of the page that needs it, not a step beyond.
                kind = KINDS[found.kind]
                own_depth = parent.depth if parent and (kind.is_check or kind.is_file) else depth
                if task := self._take(found, own_depth, parent, now, links):
                    self._frontier.add(task, now)
                    if self._traps and parent and parent.watched:
                        self._traps.doubt(task)

    def offer_again(self, founds: Sequence[Found], parent: Task, links: Sequence[Link]) -> None:
        """The links of a stored page, before the queue is loaded."""
        self._seen.recall(founds)
        by_url = self._by_url(links) if self._priorities else _NO_LINKS
        for found in founds:
            if not self._seen.is_known(found):
                self._take(found, parent.depth + 1, parent, 0.0, by_url)

    def top_up(self, now: float) -> None:
        """After a round of outcomes: queue what had to wait for them."""
        offers, self._just_skipped = self._just_skipped, []
        for found, depth, parent in chain(offers, self._limit.needed() if self._limit else ()):
            self._seen.recall([found])
            if task := self._enter(found, depth, parent, self._scope.judge(found, depth), now):
                self._frontier.add(task, now)

    def admit(
        self, found: Found, depth: int, parent: Task | None, now: float
    ) -> Task | Skip | None:
        """A seed's or a hop's task, to schedule, or why it is skipped. None if it is not new."""
        skip = self._scope.judge(found, depth)
        if parent:
            found = replace(found, priority=parent.priority)
        elif self._priorities:
            found = replace(found, priority=self._priorities.rate(found, None, ()))
        return self._enter(found, depth, parent, skip, now) or skip

    def recall(self, founds: Sequence[Found], depth: int, parent: Task | None, now: float) -> None:
        """Look these up, and give those that are already queued the benefit of this new way in."""
        self._seen.recall(founds)
        by_depth = self._levels is not None and self._levels.are_open
        vouched = self._traps.vouched_for(founds, parent) if self._traps and parent else ()
        better = {
            found.fingerprint: found
            for found in founds
            if (by_depth or found.via != "link" or found.fingerprint in vouched)
            and (by_depth or found.via == "link" or found.priority or self._spares(found))
            and KINDS[found.kind].is_page
            and self._seen.has_taken(found)
        }
        for entry in self._commits.entries(list(better)) if better else ():
            if entry.state == "queued":
                found = better[entry.task.fingerprint]
                is_spared = entry.task.via == "link" and (
                    found.fingerprint in vouched or self._spares(found)
                )
                self._improve(entry.task, Offer(found, depth, parent), is_spared, now)

    def _spares(self, found: Found) -> bool:
        """Only links are cut as traps, and a link may have queued this first."""
        is_named = found.via != "link" and self._has_links
        return is_named and self._traps is not None and self._traps.may_cut(found.url)

    def _improve(self, task: Task, offer: Offer, is_spared: bool, now: float) -> None:
        found, depth, parent = offer
        if self._frontier.is_active(task):
            if is_spared:  # it may be on its way to being skipped
                self._just_skipped.append(offer)
            return
        priority = task.priority
        if found.priority or (is_spared and priority == LAST):
            rated = self._priorities.rate(found, parent, ()) if self._priorities else found.priority
            priority = max(priority, rated)
        if is_spared or depth < task.depth:
            task.via, task.depth = found.via if is_spared else task.via, min(depth, task.depth)
            task.parent_id, task.parent = (parent.id, parent.url) if parent else (None, None)
        elif priority == task.priority:
            return
        task.priority = priority
        self._commits.batch.change(task)
        if self._levels:
            self._levels.queued(task, now)
        self._frontier.update(task, now)

    def _take(
        self, found: Found, depth: int, parent: Task | None, now: float, links: LinksByUrl
    ) -> Task | None:
        skip = self._scope.judge(found, depth)
        if self._priorities and not skip:
            priority = self._priorities.rate(found, parent, links.get(found.url, ()))
            found = replace(found, priority=priority)
        is_limited = self._limit and not skip and found.via == "link" and KINDS[found.kind].is_page
        if is_limited and self._limit and self._limit.sets_aside(Offer(found, depth, parent)):
            return None
        return self._enter(found, depth, parent, skip, now)

    def _enter(
        self, found: Found, depth: int, parent: Task | None, skip: Skip | None, now: float
    ) -> Task | None:
        """Record it as queued or skipped. Its task is returned if it is newly queued."""
        if found.extras:
            found = self._credentials.withhold(found)
        task = self._seen.enter(found, depth, parent, skip)
        if task and skip:
            log.debug("skipped (%s) %s", skip.reason, found.url)
            if skip.reason == "scope" and self._check_external and KINDS[found.kind].is_page:
                self.offer(self._candidates.checks([found.url]), depth, parent, now)
        elif task and self._levels:
            self._levels.queued(task, now)
        return None if skip else task

    def _by_url(self, links: Sequence[Link]) -> LinksByUrl:
        by_url: dict[str, list[Link]] = {}
        for link in links:
            by_url.setdefault(self._candidates.rules.clean(link.url), []).append(link)
        return by_url
