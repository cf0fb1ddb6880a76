"""The one way into the frontier, for seeds, links, redirects and sitemap entries alike."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from sitewalk.consumer.messages import Outcome
from sitewalk.frontier.priorities import Priorities
from sitewalk.logs import log
from sitewalk.producer.state import State
from sitewalk.ranks import FIRST, LAST
from sitewalk.records import Link
from sitewalk.store.notes import Note
from sitewalk.tasks import KINDS, Found, Offer, Skip, Task

BEST_FIRST = Note("best_first", bool)
"""A URL had a priority, so levels are not finished in turn."""


class Admission:
    """Puts each URL to the scope and the seen set, and queues those that pass."""

    def __init__(self, state: State) -> None:
        options = state.options.scope
        self._state = state
        self._seen = state.seen
        self._priorities = Priorities(options)
        self._offer_after_round: list[Offer] = []
        self._levels: _Levels | None = None
        if options.max_depth is not None:
            self._levels = _Levels(state)
            if self._priorities:
                self._levels.open_all()

    @property
    def goes_by_level(self) -> bool:
        return self._levels is not None and not self._levels.are_open

    def follow(self, task: Task, outcome: Outcome) -> None:
        """Offer what a fetched page leads to."""
        links = outcome.record.link_list() if self._priorities.reads_links else ()
        self.offer(outcome.found, task.depth + 1, task, links)

    def offer(
        self, founds: Sequence[Found], depth: int, parent: Task | None, links: Sequence[Link] = ()
    ) -> None:
        """Queue what is new and in scope, and record why the rest is not.

        `links` are the parent's, for a `priority=` function.
        """
        self.recall(founds, depth, parent)
        links_by_url = self._by_url(links)
        for found in founds:
            if not self._seen.has_taken(found):
                self._offer_new(Offer(found, depth, parent), links_by_url)

    def queue(self, offer: Offer) -> None:
        """Queue a URL that a feature deferred, if it is still new and in scope."""
        self._seen.recall([offer.found])
        skip = self._state.scope.judge(offer.found, offer.depth)
        if task := self._enter(offer, skip):
            self._state.frontier.add(task, self._state.now)

    def admit(self, found: Found, depth: int, parent: Task | None) -> Task | Skip | None:
        """Return the task of a recalled seed or hop, or why it is skipped. None if it is known."""
        skip = self._state.scope.judge(found, depth)
        if parent:
            found = replace(found, priority=parent.priority)
        elif self._priorities:
            found = replace(found, priority=self._priorities.rate(found, None, ()))
        return self._enter(Offer(found, depth, parent), skip) or skip

    def after_round(self) -> None:
        offers = self._offer_after_round
        self._offer_after_round = []
        for offer in offers:
            self.queue(offer)

    def recall(self, founds: Sequence[Found], depth: int, parent: Task | None) -> None:
        """Look URLs up, and give those that are already queued the benefit of this new way in."""
        self._seen.recall(founds)
        vouched: set[bytes] = set()
        for feature in self._state.features["vouch"]:
            vouched.update(feature.vouch(founds))

        may_be_nearer = self._levels is not None and self._levels.are_open
        better = {
            found.fingerprint: found
            for found in founds
            if may_be_nearer or found.priority or found.fingerprint in vouched
            if KINDS[found.kind].is_page and self._seen.has_taken(found)
        }
        if not better:
            return
        for entry in self._state.commits.entries(list(better)):
            task = entry.task
            if entry.state == "queued":
                is_vouched = task.via == "link" and task.fingerprint in vouched
                self._improve(task, Offer(better[task.fingerprint], depth, parent), is_vouched)

    def _improve(self, task: Task, offer: Offer, is_vouched: bool) -> None:
        """Give a queued task a higher priority, a shorter path or a better parent."""
        state = self._state
        found, depth, parent = offer
        if state.frontier.is_active(task):
            if is_vouched:  # it may be on its way to being skipped
                self._offer_after_round.append(offer)
            return

        priority = task.priority
        if found.priority or (is_vouched and priority <= LAST):
            priority = max(priority, self._rate(found, parent, ()))
        if is_vouched or depth < task.depth:
            task.depth = min(depth, task.depth)
            task.set_parent(parent)
        elif priority == task.priority:
            return
        if is_vouched:
            task.via = found.via
        task.priority = priority

        state.commits.batch.change(task)
        if self._levels:
            self._levels.queued(task)
        state.frontier.update(task, state.now)

    def _offer_new(self, offer: Offer, links_by_url: Mapping[str, Sequence[Link]]) -> None:
        state = self._state
        found, depth, parent = offer
        kind = KINDS[found.kind]
        if parent and (kind.is_check or kind.is_file):
            depth = parent.depth  # it is part of the page that needs it, not a step beyond
        skip = state.scope.judge(found, depth)
        if self._priorities and not skip:
            priority = self._rate(found, parent, links_by_url.get(found.url, ()))
            found = replace(found, priority=priority)
        if state.options.pace.max_pages is not None and (kind.is_check or kind.is_file):
            found = replace(found, priority=FIRST)  # or it would wait behind pages past the limit

        offer = Offer(found, depth, parent)
        for feature in state.features["defer"]:
            if not skip and feature.defer(offer):
                return
        if task := self._enter(offer, skip):
            state.frontier.add(task, state.now)

    def _enter(self, offer: Offer, skip: Skip | None) -> Task | None:
        """Record a URL as queued or skipped. Return its task if it is newly queued."""
        state = self._state
        found, depth, parent = offer
        if found.extras:
            found = state.credentials.withhold(found)
        task = self._seen.enter(found, depth, parent, skip)
        if task is None:
            return None
        if skip:
            log.debug("skipped (%s) %s", skip.reason, found.url)
            if skip.reason == "scope" and state.options.scope.check_external and task.is_page:
                self.offer(state.candidates.checks([found.url]), depth, parent)
            return None
        if self._levels:
            self._levels.queued(task)
        for feature in state.features["queued"]:
            feature.queued(task)
        return task

    def _rate(self, found: Found, parent: Task | None, links: Sequence[Link]) -> float:
        if not self._priorities:
            return found.priority
        return self._priorities.rate(found, parent, links)

    def _by_url(self, links: Sequence[Link]) -> dict[str, list[Link]]:
        by_url: dict[str, list[Link]] = {}
        if self._priorities.reads_links:
            for link in links:
                by_url.setdefault(self._state.candidates.rules.clean(link.url), []).append(link)
        return by_url


class _Levels:
    """`--max-depth` finishes each level before the next, until a task has a priority."""

    def __init__(self, state: State) -> None:
        self._state = state
        self.are_open = bool(state.store.get(BEST_FIRST))
        self._uncommitted_hosts: set[str] = set()
        state.commits.after.append(self._uncommitted_hosts.clear)

    def queued(self, task: Task) -> None:
        if self.are_open:
            return
        self._uncommitted_hosts.add(task.host)
        if task.is_page and task.rank != task.id:
            self.open_all()

    def open_all(self) -> None:
        state = self._state
        self.are_open = True
        state.commits.set(BEST_FIRST, True)
        if not 0 <= state.frontier.level < math.inf:  # the queue is yet to be loaded
            return
        state.frontier.level = math.inf
        hosts = [*state.commits.writer.queued_hosts(), *self._uncommitted_hosts]
        for name in dict.fromkeys(hosts):
            state.frontier.reopen(name, state.now)
