"""Where each outcome goes: to a feature, to a retry, along a redirect, or into the store."""

from __future__ import annotations

import logging
from collections.abc import Callable

from sitewalk.consumer.messages import Outcome, failed_record
from sitewalk.logs import log
from sitewalk.producer.admission import Admission
from sitewalk.producer.hooks import Hold, Hooks, Restart, Retry, Verdict
from sitewalk.producer.redirects import Redirects
from sitewalk.producer.retries import Retries
from sitewalk.producer.robots import read_robots
from sitewalk.producer.state import State
from sitewalk.records import PageError
from sitewalk.tasks import KINDS, Record, Skip, Task

OnDone = Callable[[Task, Outcome | Skip | PageError], None]
"""Gets the outcome of a feature's own request, or the reason why it was not made."""

_MAX_CUT_BODIES_NAMED = 10


class Outcomes:
    """Takes each outcome through `_receive`, `decide` and `_conclude`."""

    def __init__(self, state: State, admission: Admission, redirects: Redirects) -> None:
        self._state = state
        self._admission = admission
        self._redirects = redirects
        self.retries = Retries(state)
        self._callbacks: dict[int, OnDone] = {}

    def expect(self, task: Task, on_done: OnDone) -> None:
        self._callbacks[task.id] = on_done

    def apply(self, round: list[tuple[Task, Outcome]]) -> None:
        """Deal with the outcomes that came together, and with the tasks that were refused."""
        state = self._state
        frontier = state.frontier
        has_news = bool(round or frontier.refused)
        state.seen.recall(found for _, outcome in round for found in outcome.found)
        for task, outcome in round:
            self._receive(task, outcome)
        while frontier.refused:
            self._refuse(*frontier.refused.popleft())
        self._admission.after_round()
        for feature in state.features["after_round"]:
            feature.after_round()
        if has_news:
            frontier.wake_waiting(state.now)

    def _receive(self, task: Task, outcome: Outcome) -> None:
        """Learn what the host's next request must know, and only then free the slot."""
        state = self._state
        outcome.was_cached = bool(task.cached)
        for feature in state.features["observe"]:
            feature.observe(task, outcome)
        self._learn(task, outcome)
        if self.retries.tells_of_host(task, outcome):
            state.hosts.adjust_pace(task, outcome, state.now)
        state.frontier.release(task, state.now)
        task.cached = None

        if outcome.steer == "abort":  # the task stays queued, for a resume
            error = outcome.record.error
            state.control.stop("aborted", error.message if error else None)
        elif outcome.steer == "lost":
            self.carry_out(task, outcome, Retry())
        else:
            self.decide(task, outcome)

    def decide(self, task: Task, outcome: Outcome, after: Hooks | None = None) -> None:
        """Carry out the first verdict of the features, or of those that come `after` one."""
        features = self._state.features["decide"]
        if after:
            features = features[features.index(after) + 1 :]
        for feature in features:
            if verdict := feature.decide(task, outcome):
                self.carry_out(task, outcome, verdict)
                return
        self.carry_out(task, outcome, None)

    def carry_out(self, task: Task, outcome: Outcome, verdict: Verdict | None) -> None:
        state = self._state
        if isinstance(verdict, Hold):
            return
        for feature in state.features["try_ended"]:
            feature.try_ended(task)
        if verdict and outcome.found:  # a consumer sends a link once, so another try may lack them
            links = [found for found in outcome.found if found.via == "link"]
            self._admission.offer(links, task.depth + 1, task)
        if isinstance(verdict, Retry):
            state.frontier.again(task, state.now, state.now)
        elif isinstance(verdict, Restart):
            first = self._redirects.rewind(task, verdict.reason)
            state.frontier.again(first, state.now, state.now)
        elif isinstance(verdict, Skip):
            self._refuse(task, verdict)
        elif on_done := self._callbacks.pop(task.id, None):
            on_done(task, outcome)
        elif not self.retries.retry(task, outcome):
            self._conclude(task, outcome)

    def _refuse(self, task: Task, refusal: Skip | PageError) -> None:
        """End a task that is not fetched."""
        if on_done := self._callbacks.pop(task.id, None):
            on_done(task, refusal)
        elif isinstance(refusal, Skip):
            log.debug("skipped (%s) %s", refusal.reason, task.url)
            self._redirects.end(task, refusal)
        else:
            record = failed_record(task.url, refusal.kind, refusal.message)
            self._conclude(task, Outcome(task.id, record), was_fetched=False)

    def _learn(self, task: Task, outcome: Outcome) -> None:
        state = self._state
        session = state.sessions.get(task.session)
        if session and outcome.cookies:
            session.cookies.receive(task.url, outcome.cookies)
        if session and outcome.visit:
            for url, line in outcome.visit.cookies:
                session.cookies.receive(url, [line])
        if outcome.private is not None:
            state.seeds.resolved(task.url, outcome.private)
        if outcome.status_message is not None:
            state.control.emit("status", outcome.status_message)

    def _conclude(self, task: Task, outcome: Outcome, *, was_fetched: bool = True) -> None:
        """Act on the last outcome of a task or of a hop."""
        state = self._state
        for feature in state.features["amend"]:
            feature.amend(task, outcome)
        record = outcome.record
        _log_fetch(record)
        if task.kind == "robots":
            read_robots(state, task, outcome)
            return

        record.kind = KINDS[task.kind].stored_as
        if not outcome.location:
            self._clean_url(task, record)
        for feature in state.features["accept"]:
            feature.accept(task, outcome)
        self._keep(task, outcome)
        if outcome.location:
            self._redirects.follow(task, record, outcome.location)
            return

        if record.error:
            self.retries.report_failure(task, outcome, record.error)
            if was_fetched:
                state.hosts.count_failure(task, record.error, state.now)
        self._admission.follow(task, outcome)
        self._redirects.end(task, record)

    def _clean_url(self, task: Task, record: Record) -> None:
        """A seed is requested as typed, and a redirect may insist on a session id."""
        if task.is_seed or task.hops:
            task.url = self._state.candidates.rules.clean(task.url)
            record.url = task.url

    def _keep(self, task: Task, outcome: Outcome) -> None:
        """Put what a handler wrote in the batch, and count what was not kept whole."""
        counters = self._state.counters
        if outcome.item_keys:
            self._drop_repeated_items(outcome)
        for value in outcome.values:
            self._state.commits.batch.values[value.key] = value
        if outcome.cut:
            counters.stats.truncated += 1
            is_named = counters.stats.truncated <= _MAX_CUT_BODIES_NAMED
            log.log(logging.WARNING if is_named else logging.DEBUG, "%s %s", task.url, outcome.cut)
        if outcome.links_cut:
            log.warning("%s has %d links past --max-links", task.url, outcome.links_cut)
            counters.count_urls("max_links", outcome.links_cut)

    def _drop_repeated_items(self, outcome: Outcome) -> None:
        pending = self._state.commits.batch.item_keys
        stored = self._state.store.known_item_keys(list(outcome.item_keys.values()))
        kept = []
        for position, item in enumerate(outcome.record.items):
            key = outcome.item_keys.get(position)
            if key in pending or key in stored:
                continue
            if key:
                pending.add(key)
            kept.append(item)
        outcome.record.items = kept


def _log_fetch(record: Record) -> None:
    if not log.isEnabledFor(logging.DEBUG):
        return
    fields = {"url": record.url, "status": record.status, "elapsed_ms": record.elapsed_ms}
    status = record.status or "---"
    log.debug("%s %s (%d ms)", status, record.url, record.elapsed_ms, extra={"fields": fields})
