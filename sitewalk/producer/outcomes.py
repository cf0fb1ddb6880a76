"""What the producer does with each outcome."""

from __future__ import annotations

import logging

from sitewalk.consumer.messages import Outcome, failed_record
from sitewalk.frontier.frontier import Frontier
from sitewalk.logs import log
from sitewalk.producer.admission import Admission
from sitewalk.producer.commits import Commits
from sitewalk.producer.control import Control
from sitewalk.producer.counters import Counters
from sitewalk.producer.failures import Failures
from sitewalk.producer.keeping import Keeping
from sitewalk.producer.logins import Account
from sitewalk.producer.notices import Notices
from sitewalk.producer.outages import Outages
from sitewalk.producer.redirects import Redirects
from sitewalk.producer.replay import Replay
from sitewalk.producer.robots import RobotsFiles
from sitewalk.producer.seeds import SeedSites
from sitewalk.producer.seen import Seen
from sitewalk.producer.since import Since
from sitewalk.producer.sitemaps import Sitemaps
from sitewalk.records import PageError
from sitewalk.sessions import Sessions
from sitewalk.standards.urls import UrlRules
from sitewalk.tasks import KINDS, NOT_CACHED, SEEDS, Record, Skip, Task


class Outcomes:
    """Sends each outcome on its way: to a retry, a redirect, or the end of its task."""

    def __init__(
        self,
        *,
        rules: UrlRules,
        seen: Seen,
        commits: Commits,
        counters: Counters,
        frontier: Frontier,
        admission: Admission,
        redirects: Redirects,
        robots: RobotsFiles,
        sitemaps: Sitemaps,
        failures: Failures,
        outages: Outages,
        sessions: Sessions,
        seeds: SeedSites,
        since: Since | None,
        replay: Replay | None,
        keeping: Keeping,
        control: Control,
        retry_robots: bool,
        account: Account,
        notices: Notices,
    ) -> None:
        self._rules = rules
        self._seen = seen
        self._commits = commits
        self._counters = counters
        self._frontier = frontier
        self._admission = admission
        self._redirects = redirects
        self._robots = robots
        self._sitemaps = sitemaps
        self._failures = failures
        self._outages = outages
        self._sessions = sessions
        self._seeds = seeds
        self._since = since
        self._replay = replay
        self._keeping = keeping
        self._control = control
        self._account = account
        self._notices = notices
        self._retry_robots = retry_robots

    def apply(self, finished: list[tuple[Task, Outcome]], now: float) -> None:
        self._seen.recall(found for _, outcome in finished for found in outcome.found)
        for task, outcome in finished:
            self._apply(task, outcome, now)
        while self._frontier.refused:
            self.refuse(*self._frontier.refused.popleft(), now)
        self._admission.top_up(now)
        self._account.admit_sessions(now)
        if self._replay:
            self._replay.fill_cache(is_in_doubt=self._account.is_in_doubt)

    def _apply(self, task: Task, outcome: Outcome, now: float) -> None:
        """The order matters: each comment says what its step must come before or after."""
        may_retry = self._retry_robots or not KINDS[task.kind].is_permission
        tells_of_host = may_retry and not task.cached
        self._account.screen(task, outcome)  # before cookies are learnt: it drops stale ones
        self._learn(task, outcome)
        if tells_of_host:  # before the release, which lets the host's next request go
            self._failures.adjust_pace(task, outcome, now)
        self._frontier.release(task, now)
        outcome.was_cached, task.cached = bool(task.cached), None  # before it is queued again
        if self._is_void(task, outcome, now):
            return
        finished = [(task, outcome)]
        if tells_of_host:  # before the account, since every answer of a held host counts
            finished = self._outages.screen(task, outcome, now)
        elif outcome.was_cached:  # its URL will do for a probe
            self._outages.remember(task, outcome)
        for each, its_outcome in finished:
            # Before a retry, which a page that waits for a login must not spend.
            if not KINDS[each.kind].is_probe and self._account.takes(each, its_outcome, now):
                continue
            if not (may_retry and self._failures.retry(each, its_outcome, now)):
                self._conclude(each, its_outcome, now)

    def _is_void(self, task: Task, outcome: Outcome, now: float) -> bool:
        """Whether the outcome is no answer to its task, which is then queued again or skipped."""
        if outcome.steer == "abort":
            error = outcome.record.error
            self._control.stop("aborted", error.message if error else None)
        elif self._replay and self._replay.missed(task, outcome):
            self.refuse(task, Skip(NOT_CACHED), now)
        elif (
            outcome.steer == "lost"
            or (self._replay and self._replay.turns_down(task, outcome))
            or (self._since and self._since.needs_body(task, outcome))
        ):
            self._frontier.again(task, now, now)
        else:
            return False
        return True

    def _conclude(self, task: Task, outcome: Outcome, now: float) -> None:
        if self._replay:
            self._replay.keep(task, outcome)
        if KINDS[task.kind].is_permission:
            _log_fetch(outcome.record)
            self._robots.read(task, outcome, now)
        else:
            self._accept(task, outcome, now)

    def refuse(self, task: Task, refusal: Skip | PageError, now: float) -> None:
        """A task that ends without a fetch."""
        if KINDS[task.kind].is_login:
            self._account.refused(task, refusal, now)
        elif isinstance(refusal, Skip):
            log.debug("skipped (%s) %s", refusal.reason, task.url)
            self._redirects.end(task, refusal, now)
        else:
            self._accept(
                task,
                Outcome(task.id, failed_record(task.url, refusal.kind, refusal.message)),
                now,
                fetched=False,
            )

    def _learn(self, task: Task, outcome: Outcome) -> None:
        if outcome.cookies and (session := self._sessions.get(task.session)):
            session.cookies.receive(task.url, outcome.cookies)
        if outcome.visit and (session := self._sessions.get(task.session)):
            for url, line in outcome.visit.cookies:
                session.cookies.receive(url, [line])
        if outcome.private is not None:
            self._seeds.resolved(task.url, outcome.private)
        if outcome.status_message is not None:
            self._control.emit("status", outcome.status_message)

    def _accept(self, task: Task, outcome: Outcome, now: float, *, fetched: bool = True) -> None:
        if self._since and outcome.record.status == 304:
            self._since.fill(task, outcome)
        self._keeping.settle(task, outcome)
        record = outcome.record
        record.kind = KINDS[task.kind].stored_as
        _log_fetch(record)
        if task.via in SEEDS and not (task.hops or outcome.location):  # it was requested as typed
            task.url = record.url = self._rules.clean(task.url)
        self._notices.see(task, outcome)
        if outcome.location:
            self._redirects.follow(task, record, outcome.location, now)
            return
        if task.hops:  # a redirect may have insisted on a session id, which no link's parent keeps
            task.url = self._rules.clean(task.url)
        if outcome.sitemap:
            self._sitemaps.read(task, record, outcome.sitemap, now)
        elif record.error:
            self._fail(task, outcome, record.error)
            if fetched:
                self._failures.count_unreachable(task, record.error, now)
        elif task.kind == "sitemap":
            say = log.debug if self._sitemaps.is_guess(task) else log.warning
            say("no sitemap at %s (HTTP %s)", task.url, record.status)
        if outcome.links_cut:
            log.warning("%s has %d links past --max-links", task.url, outcome.links_cut)
            self._counters.count_urls("max_links", outcome.links_cut)
        if outcome.values:
            self._commits.batch.values.update((value.key, value) for value in outcome.values)
        self._admission.follow(task, outcome, now)
        self._redirects.end(task, record, now)

    def _fail(self, task: Task, outcome: Outcome, error: PageError) -> None:
        # A lone seed's failure is the crawl's last word, and is said there.
        if not KINDS[task.kind].is_check and (
            task.via not in SEEDS or len(self._seen) > task.hops + 1
        ):
            fields = {"fields": {"url": task.url, "error": error.kind}}
            log.warning("%s failed: %s", task.url, error.message, extra=fields)
        self._failures.failed(task, outcome)


def _log_fetch(record: Record) -> None:
    if log.isEnabledFor(logging.DEBUG):
        fields = {"url": record.url, "status": record.status, "elapsed_ms": record.elapsed_ms}
        log.debug(
            "%s %s (%d ms)",
            record.status or "---",
            record.url,
            record.elapsed_ms,
            extra={"fields": fields},
        )
