"""Wiring: makes the producer's parts from the options, and loads the queue into them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from time import monotonic

from sitewalk.config.options import Options, build_options
from sitewalk.config.saved import Settings, resumed
from sitewalk.config.storagestate import read_storage_state
from sitewalk.consumer.config import ConsumerConfig
from sitewalk.errors import UsageError
from sitewalk.frontier.candidates import Candidates
from sitewalk.frontier.frontier import Frontier
from sitewalk.frontier.politeness import Politeness
from sitewalk.frontier.robots_gate import RobotsGate
from sitewalk.frontier.scope import SKIP_REASONS, Scope
from sitewalk.frontier.sites import Sites
from sitewalk.logs import log
from sitewalk.pool.pool import Pool
from sitewalk.producer.admission import Admission
from sitewalk.producer.commits import Commits
from sitewalk.producer.control import Control
from sitewalk.producer.counters import Counters
from sitewalk.producer.crowding import short_domains
from sitewalk.producer.ending import too_many_failures
from sitewalk.producer.failures import Failures
from sitewalk.producer.files import Files
from sitewalk.producer.host_notes import HostNotes
from sitewalk.producer.jobs import Jobs
from sitewalk.producer.keeping import Keeping
from sitewalk.producer.logins import open_account
from sitewalk.producer.loop import Producer
from sitewalk.producer.notices import Notices
from sitewalk.producer.outages import Outages
from sitewalk.producer.outcomes import Outcomes
from sitewalk.producer.redirects import Redirects
from sitewalk.producer.replay import Cache, Replay
from sitewalk.producer.robots import RobotsFiles
from sitewalk.producer.seeds import SeedSites
from sitewalk.producer.seen import Seen
from sitewalk.producer.since import Since
from sitewalk.producer.sitemaps import Sitemaps
from sitewalk.run.resuming import SavedQueue
from sitewalk.run.spec import CrawlSpec, Seed
from sitewalk.safetext import counted, redact
from sitewalk.sessions import Sessions
from sitewalk.sessions.credentials import Credentials
from sitewalk.standards.routes import without_route
from sitewalk.standards.set_cookie import SavedCookie
from sitewalk.store.notes import COOKIES, ORIGINS, PAUSES, SEEDING, SESSIONS
from sitewalk.store.reader import Store
from sitewalk.store.writer import Batch, Writer
from sitewalk.tasks import KINDS, Skip

_SEED_BATCH = 20_000


class Wiring:
    """Makes the parts of one run's producer, and readies its queue."""

    def __init__(
        self,
        spec: CrawlSpec,
        options: Options,
        *,
        config: ConsumerConfig,
        writer: Writer,
        commits: Commits,
        counters: Counters,
        control: Control,
        cookies: Sequence[SavedCookie],
        earlier: Store | None,
        cache: Cache | None,
        files: Files | None,
    ) -> None:
        self._spec, self._options, self._control = spec, options, control
        self._writer, self._store = writer, writer.store
        self._commits, self._counters = commits, counters
        self._seen = seen = Seen(writer, commits, counters)
        self._sites = sites = Sites()
        credentials = Credentials(options.identity.header, options.identity.auth)
        self._seeds = seeds = self._seed_sites(credentials)
        self._scope = scope = Scope(options.scope, sites, options.fetch.folders)
        self._frontier = frontier = self._make_frontier()
        self._candidates = candidates = Candidates(config.rules, config.download)
        archived = earlier.responses if earlier and earlier.is_archive else None
        since = Since(earlier, config, candidates) if earlier and not archived else None
        replay = None
        if cache or archived or config.archive:
            replay = Replay(
                options=options,
                config=config,
                cache=cache,
                earlier=archived,
                commits=commits,
                counters=counters,
                credentials=credentials,
            )
            frontier.is_cached = replay.holds if cache else None
        sessions = self._sessions(cookies)
        self._admission = admission = Admission(
            seen=seen,
            frontier=frontier,
            scope=scope,
            candidates=candidates,
            credentials=credentials,
            options=options.scope,
            writer=writer,
            commits=commits,
        )
        self._host_notes = notes = HostNotes(self._store, commits)
        self._failures = failures = Failures(
            notes=notes,
            options=options,
            commits=commits,
            counters=counters,
            frontier=frontier,
            sessions=sessions,
            seeds=seeds,
        )
        outages = Outages(
            options=options.retry,
            frontier=frontier,
            failures=failures,
            seeds=seeds,
            notes=notes,
            limit=seen.limit,
        )
        redirects = Redirects(
            options=options,
            seen=seen,
            commits=commits,
            frontier=frontier,
            admission=admission,
            candidates=candidates,
            seeds=seeds,
            sessions=sessions,
            credentials=credentials,
        )
        sitemaps = Sitemaps(
            options=options.scope,
            commits=commits,
            counters=counters,
            frontier=frontier,
            admission=admission,
            candidates=candidates,
            seeds=[seed.url for seed in spec.seeds[:100] if seed.via == "seed"],
            queue_listed=KINDS[spec.kind].is_page,
        )
        robots = RobotsFiles(
            rules=config.rules,
            frontier=frontier,
            seeds=seeds,
            failures=failures,
            sitemaps=sitemaps,
        )
        self._account = account = open_account(
            options,
            rules=config.rules,
            scope=scope,
            frontier=frontier,
            sessions=sessions,
            redirects=redirects,
            sitemaps=sitemaps,
            control=control,
            store=self._store,
            commits=commits,
        )
        self._jobs = Jobs(
            options=options,
            sites=sites,
            sessions=sessions,
            credentials=credentials,
            since=since,
            login=account.pages,
            replay=replay,
        )
        self._notices = Notices(
            options=options, frontier=frontier, store=self._store, commits=commits
        )
        self._outcomes = Outcomes(
            rules=config.rules,
            seen=seen,
            commits=commits,
            counters=counters,
            frontier=frontier,
            admission=admission,
            redirects=redirects,
            robots=robots,
            sitemaps=sitemaps,
            failures=failures,
            outages=outages,
            sessions=sessions,
            seeds=seeds,
            since=since,
            replay=replay,
            keeping=Keeping(store=self._store, commits=commits, counters=counters, files=files),
            control=control,
            retry_robots=not options.scope.single_depth,
            account=account,
            notices=self._notices,
        )

    def producer(self, pool: Pool, batch_size: int) -> Producer:
        return Producer(
            options=self._options,
            writer=self._writer,
            commits=self._commits,
            counters=self._counters,
            frontier=self._frontier,
            jobs=self._jobs,
            pool=pool,
            outcomes=self._outcomes,
            control=self._control,
            host_notes=self._host_notes,
            batch_size=batch_size,
        )

    def problem(self) -> str | None:
        """Why the crawl, now that it has stopped, counts as failed."""
        return (
            self._control.problem
            or self._account.problem()
            or self._notices.problem
            or self._seeds.problem(self._control.stop_reason)
            or too_many_failures(self._counters.stats, self._counters.counted)
            or short_domains(self._seen.limit, self._control.stop_reason)
        )

    def warn_at_the_end(self) -> None:
        self._account.warn_at_the_end()
        self._notices.warn_at_the_end()

    def resume(self, before: Settings) -> None:
        """The new settings are saved after this, so a kill in the middle has it done again."""
        options, origins = self._options, self._sites.origins
        was = build_options(resumed(Settings(before.values), {}))
        new_seeds = not origins <= self._store.all(ORIGINS).keys()
        queue = SavedQueue(
            store=self._store,
            seen=self._seen,
            commits=self._commits,
            scope=self._scope,
            control=self._control,
        )
        if options.store.retry_failed:
            queue.retry_failed()
        queue.rejudge(was, options, new_seeds=new_seeds)
        queue.offer_links_again(was, options, self._admission)
        if options.scope.sitemaps and not was.scope.sitemaps:
            for origin in origins:  # otherwise it is read only when a URL of theirs is due
                self._frontier.ask_for_robots(origin, monotonic())
        stats = self._counters.stats
        log.info("resuming: %s done, %s queued", counted(stats.pages, "page"), f"{stats.queued:,}")

    def load_queue(self) -> None:
        """Queue the seeds, and let the frontier know what the store has queued."""
        frontier, options, now = self._frontier, self._options, monotonic()
        frontier.level = -1  # everything stays in the store for now
        self._queue_seeds(now)
        self._account.admit_sessions(now)
        if options.pace.max_pages is not None and not options.scope.single_depth:
            frontier.pages_left = options.pace.max_pages - self._counters.counted
        self._failures.restore_pauses(self._store.all(PAUSES), monotonic())  # seeds took time
        if not self._admission.goes_by_level:  # otherwise the producer opens one at a time
            frontier.level = float("inf")
            for name in self._writer.queued_hosts():
                if self._control.stop_reason:
                    break
                frontier.reopen(name, now)

    def _queue_seeds(self, now: float) -> None:
        """While the store has only some of them, a note says so."""
        commits, seeds = self._commits, iter(self._spec.seeds)
        if not self._options.fetch.hash_routes:
            seeds = _without_routes(seeds)
        while batch := list(islice(seeds, _SEED_BATCH)):
            founds = [seed.found(self._candidates, self._spec.kind) for seed in batch]
            self._admission.recall(founds, 0, None, now)
            for found in founds:
                result = self._admission.admit(found, 0, None, now)
                if isinstance(result, Skip):
                    self._seeds.let_down(f"{found.url} is {SKIP_REASONS[result.reason]}")
            if len(batch) == _SEED_BATCH:
                if commits.batch.new_urls:
                    commits.set(SEEDING, True)
                commits.commit()
        commits.set(SEEDING, None)
        commits.commit()

    def _seed_sites(self, credentials: Credentials) -> SeedSites:
        if not self._spec.seeds and self._store.get(SEEDING):
            raise UsageError("this crawl stopped while it was queueing seeds: give them again")
        seeds = SeedSites(
            sites=self._sites, store=self._store, commits=self._commits, credentials=credentials
        )
        for seed in self._spec.seeds:
            seeds.add(seed.url)
        if (missing := seeds.missing_logins()) and not self._options.identity.auth:
            raise UsageError(
                f"give the password for {', '.join(missing)} again to resume: it is never stored"
            )
        return seeds

    def _make_frontier(self) -> Frontier:
        pace, scope = self._options.pace, self._options.scope
        gate = RobotsGate(
            obey=not pace.ignore_robots,
            exempt_seeds=not (pace.robots or self._options.identity.untrusted_seeds),
            single_depth=scope.single_depth,
            sitemap_origins=self._sites.origins if scope.sitemaps else (),
        )
        return Frontier(Politeness(pace), gate)

    def _sessions(self, cookies: Sequence[SavedCookie]) -> Sessions:
        identity, store = self._options.identity, self._store
        saved_ids = store.get(SESSIONS) or ()
        state = read_storage_state(self._options.login.storage_state)
        cookies = [*cookies, *state.cookies]
        sessions = Sessions(
            identity.sessions,
            identity.proxy,
            saved_ids=saved_ids,
            saved_cookies=store.all(COOKIES),
            starting=cookies,
            storage=state.storage,
        )

        def take_notes(batch: Batch) -> None:
            batch.set(SESSIONS, sessions.ids)
            for name, jar in sessions.unsaved_cookies():
                # An account's cookies are as good as its password, and a resume gets its own.
                batch.set(COOKIES[name], None if self._options.login.has_account else jar)

        self._commits.before.append(take_notes)
        return sessions


def _without_routes(seeds: Iterator[Seed]) -> Iterator[Seed]:
    is_said = False
    for seed in seeds:
        if "#" in seed.url and not is_said:
            is_said = True
            log.warning("the route of %s is ignored without --hash-routes", redact(seed.url))
        yield seed._replace(url=without_route(seed.url)) if "#" in seed.url else seed
