"""What the producer does with each outcome."""

from __future__ import annotations

import logging
from dataclasses import dataclass

from sitewalk.engine.control import Control
from sitewalk.engine.messages import Outcome, failed_record
from sitewalk.engine.producing.chains import Chains
from sitewalk.engine.producing.errands import Errands
from sitewalk.engine.producing.intake import Intake
from sitewalk.engine.producing.ledger import Ledger
from sitewalk.engine.producing.seeding import SeedSites
from sitewalk.engine.producing.since import Since
from sitewalk.engine.producing.troubles import Troubles
from sitewalk.frontier.frontier import Frontier
from sitewalk.frontier.sessions import Sessions
from sitewalk.logs import log
from sitewalk.records import PageError
from sitewalk.standards.urls import target_of
from sitewalk.tasks import SEEDS, Record, Skip, Task


@dataclass
class Settler:
    ledger: Ledger
    frontier: Frontier
    intake: Intake
    chains: Chains
    errands: Errands
    troubles: Troubles
    sessions: Sessions
    seeds: SeedSites
    since: Since | None
    control: Control
    retry_robots: bool

    def settle(self, task: Task, outcome: Outcome, now: float) -> None:
        asked_once = task.kind == "robots" and not self.retry_robots
        self._learn(task, outcome)
        if not asked_once:
            self.troubles.heed(task, outcome, now)
        self.frontier.release(task, now)
        if outcome.steer == "lost":
            self.frontier.again(task, now, now)
        elif outcome.steer == "abort":
            error = outcome.record.error
            self.control.stop("aborted", error.message if error else None)
        elif not asked_once and self.troubles.retried(task, outcome, now):
            pass
        elif task.kind == "robots":
            _log_fetch(outcome.record)
            self.errands.robots(task, outcome, now)
        else:
            self._accept(task, outcome, now)

    def refuse(self, task: Task, refusal: Skip | PageError, now: float) -> None:
        """A task that ends without a fetch."""
        if isinstance(refusal, Skip):
            log.debug("skipped (%s) %s", refusal.reason, task.url)
            self.chains.end(task, refusal, now)
        else:
            self._accept(
                task,
                Outcome(task.id, failed_record(task.url, refusal.kind, refusal.message)),
                now,
                fetched=False,
            )

    def _learn(self, task: Task, outcome: Outcome) -> None:
        if outcome.cookies and (session := self.sessions.get(task.session)):
            session.cookies.receive(task.url, outcome.cookies)
        if outcome.private is not None:
            self.seeds.resolved(task.url, outcome.private)
        if outcome.status_message is not None:
            self.control.emit("status", outcome.status_message)

    def _accept(self, task: Task, outcome: Outcome, now: float, *, fetched: bool = True) -> None:
        if self.since and outcome.record.status == 304:
            self.since.fill(task, outcome)
        record = outcome.record
        record.kind = task.kind
        _log_fetch(record)
        if outcome.location:
            self.chains.redirect(task, record, outcome.location, now)
            return
        if task.hops:  # a redirect may have insisted on a session id, which no link's parent keeps
            task.url = self.intake.finder.rules.clean(task.url)
        if outcome.sitemap:
            self.errands.sitemap(task, record, outcome.sitemap, now)
        elif record.error:
            self._fail(task, outcome, record.error)
            if fetched:
                self.troubles.count_unreachable(task, record.error, now)
        elif task.kind == "sitemap":
            is_guess = task.parent is None and target_of(task.url) == "/sitemap.xml"
            say = log.debug if is_guess else log.warning
            say("no sitemap at %s (HTTP %s)", task.url, record.status)
        if outcome.is_shell:
            log.warning("%s looks empty without JavaScript: try --render-js", task.url)
        if outcome.links_cut:
            log.warning("%s has %d links past --max-links", task.url, outcome.links_cut)
            self.ledger.count_skips("max_links", outcome.links_cut)
        if outcome.values:
            self.ledger.batch.values.update((value.key, value) for value in outcome.values)
        self.intake.offer(outcome.found, task.depth + 1, task, now)
        self.chains.end(task, record, now)

    def _fail(self, task: Task, outcome: Outcome, error: PageError) -> None:
        # A lone seed's failure is the crawl's last word, and is said there.
        if task.kind != "check" and (
            task.via not in SEEDS or self.ledger.writer.last_url_id > task.hops + 1
        ):
            fields = {"fields": {"url": task.url, "error": error.kind}}
            log.warning("%s failed: %s", task.url, error.message, extra=fields)
        self.troubles.failed(task, outcome)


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
