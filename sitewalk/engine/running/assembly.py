"""Wiring: makes the producer's parts from the options, and loads the queue into them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from time import monotonic

from sitewalk.config import Options
from sitewalk.config.cookiefile import SavedCookie
from sitewalk.engine.control import Control
from sitewalk.engine.order import Order
from sitewalk.engine.plan import Plan
from sitewalk.engine.producing.chains import Chains
from sitewalk.engine.producing.dispatch import Dispatch
from sitewalk.engine.producing.errands import Errands
from sitewalk.engine.producing.intake import Intake
from sitewalk.engine.producing.ledger import Ledger
from sitewalk.engine.producing.seeding import SeedSites
from sitewalk.engine.producing.settler import Settler
from sitewalk.engine.producing.since import Since
from sitewalk.engine.producing.troubles import Troubles
from sitewalk.errors import UsageError
from sitewalk.frontier.credentials import Credentials
from sitewalk.frontier.finder import Finder
from sitewalk.frontier.frontier import Frontier
from sitewalk.frontier.gate import Gate
from sitewalk.frontier.politeness import Politeness
from sitewalk.frontier.scope import SKIP_REASONS, Scope
from sitewalk.frontier.sessions import Sessions
from sitewalk.store import Store
from sitewalk.store.writer import Batch
from sitewalk.tasks import Skip

_SEED_BATCH = 20_000


class Assembly:
    def __init__(
        self,
        order: Order,
        options: Options,
        plan: Plan,
        ledger: Ledger,
        control: Control,
        cookies: Sequence[SavedCookie],
        earlier: Store | None,
    ) -> None:
        self._order, self._options, self._ledger = order, options, ledger
        scope, identity, retry = options.scope, options.identity, options.retry
        self._credentials = credentials = Credentials(identity.header, identity.auth)
        self.seeds = seeds = self._seed_sites()
        self.scope = Scope(scope, seeds.sites)
        self.frontier = frontier = self._frontier()
        finder = Finder(plan.rules)
        since = Since(earlier, plan, finder) if earlier else None
        sessions = self._sessions(cookies)
        self._intake = intake = Intake(
            ledger, frontier, self.scope, finder, credentials, scope.check_external
        )
        callbacks = options.scrape.on_error, options.scrape.on_failed
        self._troubles = troubles = Troubles(
            retry, identity.blocked_status, ledger, frontier, sessions, seeds, *callbacks
        )
        chains = Chains(
            ledger,
            frontier,
            intake,
            seeds,
            sessions,
            credentials,
            retry.max_redirects,
            scope.single_depth,
        )
        agent = options.pace.robots_agent
        errands = Errands(
            scope, agent, ledger, frontier, intake, seeds, troubles, order.kind == "page"
        )
        allow_private = options.fetch.allow_private
        self.dispatch = Dispatch(
            identity, allow_private, retry.max_retries, seeds.sites, sessions, credentials, since
        )
        self.settler = Settler(
            ledger,
            frontier,
            intake,
            chains,
            errands,
            troubles,
            sessions,
            seeds,
            since,
            control,
            not scope.single_depth,
        )

    def load_queue(self) -> None:
        """Queue the seeds, and let the frontier know what the store has queued."""
        ledger, frontier, options, now = self._ledger, self.frontier, self._options, monotonic()
        frontier.level = -1  # everything stays in the store for now
        self._queue_seeds(now)
        if options.pace.max_pages is not None and not options.scope.single_depth:
            frontier.pages_left = options.pace.max_pages - ledger.counted
        self._troubles.restore_pauses(monotonic())  # queueing the seeds took time
        if options.scope.max_depth is None:  # otherwise the producer opens one level at a time
            frontier.level = float("inf")
            for name in ledger.writer.queued_hosts():
                if self.settler.control.stop_reason:
                    break
                frontier.reopen(name, now)

    def _queue_seeds(self, now: float) -> None:
        """While the store has only some of them, a note says so."""
        ledger, seeds = self._ledger, iter(self._order.seeds)
        while batch := list(islice(seeds, _SEED_BATCH)):
            founds = [seed.found(self._intake.finder, self._order.kind) for seed in batch]
            ledger.recall(founds)
            for found in founds:
                result = self._intake.admit(found, 0, None, now)
                if isinstance(result, Skip):
                    self.seeds.let_down(f"{found.url} is {SKIP_REASONS[result.reason]}")
            if len(batch) == _SEED_BATCH:
                if ledger.batch.new_urls:
                    ledger.batch.note("crawl", "seeding", True)
                ledger.commit()
        ledger.batch.note("crawl", "seeding", None)
        ledger.commit()

    def _seed_sites(self) -> SeedSites:
        if not self._order.seeds and self._ledger.writer.store.note("crawl", "seeding"):
            raise UsageError("this crawl stopped while it was queueing seeds: give them again")
        seeds = SeedSites(self._ledger, self._credentials)
        for seed in self._order.seeds:
            seeds.add(seed.url)
        if (missing := seeds.missing_logins()) and not self._options.identity.auth:
            raise UsageError(
                f"give the password for {', '.join(missing)} again to resume: it is never stored"
            )
        return seeds

    def _frontier(self) -> Frontier:
        pace, scope = self._options.pace, self._options.scope
        gate = Gate(
            obey=not pace.ignore_robots,
            exempt_seeds=not (pace.robots or self._options.identity.untrusted_seeds),
            single_depth=scope.single_depth,
            sitemap_origins=self.seeds.sites.origins if scope.sitemaps else (),
        )
        return Frontier(Politeness(pace), gate)

    def _sessions(self, cookies: Sequence[SavedCookie]) -> Sessions:
        identity, store = self._options.identity, self._ledger.writer.store
        saved_ids = store.note("crawl", "sessions") or ()
        sessions = Sessions(
            identity.sessions, identity.proxy, saved_ids, store.notes("cookies"), cookies
        )

        def take_notes(batch: Batch) -> None:
            batch.note("crawl", "sessions", sessions.ids)
            for name, jar in sessions.unsaved_cookies():
                batch.note("cookies", name, jar)

        self._ledger.note_takers.append(take_notes)
        return sessions
