"""One run of a crawl, from opening its store to saying why it stopped."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from time import monotonic
from typing import Any

from sitewalk.config import Options, build_options
from sitewalk.config.cookiefile import read_cookie_file
from sitewalk.config.saved import Settings, resumed, to_save
from sitewalk.engine.control import Control
from sitewalk.engine.messages import timestamp
from sitewalk.engine.order import Order
from sitewalk.engine.plan import Plan, make_plan
from sitewalk.engine.pools.crew import Crew
from sitewalk.engine.pools.pool import Pool
from sitewalk.engine.producer import Producer
from sitewalk.engine.producing.dispatch import proxy_variables
from sitewalk.engine.producing.ledger import Ledger
from sitewalk.engine.producing.machine import cpu_count
from sitewalk.engine.running.assembly import Assembly
from sitewalk.engine.running.listing import with_listed_links
from sitewalk.engine.running.output import ROWS, Output, check_writable, format_name
from sitewalk.engine.running.resuming import resume
from sitewalk.errors import SitewalkError, StoreError, UsageError
from sitewalk.fetch.registry import check_transport
from sitewalk.formats.rows import ROW_FORMATS
from sitewalk.frontier.finder import Finder
from sitewalk.logs import log
from sitewalk.standards.urls import UrlRules
from sitewalk.store import Store, open_database, open_store
from sitewalk.store.identity import is_at
from sitewalk.store.lean import lean_location, state_folder
from sitewalk.store.protocol import Mode
from sitewalk.store.reader import EVERYTHING
from sitewalk.store.sqlite import remove_files
from sitewalk.store.writer import Batch, Writer
from sitewalk.tasks import Record, to_json

WATCHDOG_GRACE = 10.0
"""A consumer that is silent this long past the fetch and handler time limits is killed."""


class Run:
    """Making one opens the store and checks it against the order. `records` crawls."""

    def __init__(self, order: Order, control: Control, stack: ExitStack, *, iterated: bool) -> None:
        self._order, self._control, self._stack, self._iterated = order, control, stack, iterated
        asked = order.options
        check_writable(asked)
        if not asked.identity.proxy:
            proxy_variables()  # a bad one is refused before a store is replaced
        self._cookies = read_cookie_file(asked.identity.cookies) if asked.identity.cookies else []
        self.location = self._locate(asked)
        self._earlier = self._open_earlier(asked)
        self.writer = Writer(open_database(self.location, _mode(asked, bool(order.seeds))))
        self._settings: Settings | None = self.writer.store.note("crawl", "settings", Settings)
        self.kept = self._settings.kept if self._settings else asked.store.store is not None
        self.ledger = Ledger(self.writer)
        self._safe_to_remove = self._settings is None
        stack.callback(self._close_store)
        if self._settings is None and not order.seeds:
            raise UsageError(f"{self.writer.db.name} holds no crawl to resume: give a URL")
        given = resumed(self._settings, order.given) if self._settings else order.given
        self._values = {**order.defaults, **given}
        self.options = build_options(self._values)
        self.withheld: dict[str, list[str]] = {}
        self._output: Output | None = None
        self._delivered: int = self.writer.store.note("crawl", "delivered") or 0
        self._saved_state = "{}"

    def records(self, crew: Crew, state: dict[str, Any]) -> Generator[Record, None, None]:
        """Crawl. Records are yielded only if the run is `iterated`."""
        self._state = state
        self._clock = monotonic() - self.ledger.stats.elapsed
        producer = self._prepare(crew)
        whole = True  # whether the batch may be committed: an error can leave half an outcome in it
        try:
            yield from self._deliver(self._undelivered())
            batches = producer.run()
            if self.options.scope.single_depth:
                batches = with_listed_links(batches, self.writer, self._plan.rules, self._control)
            for batch in batches:
                self._write(batch)
                yield from self._deliver(iter(batch))
        except GeneratorExit:
            self._control.stop("stopped")
            raise
        except BaseException as error:
            whole = False
            self._control.stop_reason = "error" if isinstance(error, Exception) else "interrupted"
            self._control.problem = str(error) if isinstance(error, SitewalkError) else None
            raise
        finally:
            self._finish(whole)

    def take_back(self) -> None:
        """The last record never reached the caller, so a resume gives it again."""
        self._delivered -= 1

    def _locate(self, asked: Options) -> str:
        if asked.store.store:
            return asked.store.store
        if asked.scope.single_depth or self._order.kind != "page":
            return ":memory:"
        finder = Finder(UrlRules())
        return lean_location(
            (seed.found(finder, "page").fingerprint for seed in self._order.seeds),
            asked.store.resume,
        )

    def _open_earlier(self, options: Options) -> Store | None:
        if not options.store.since:
            return None
        earlier = self._stack.enter_context(open_store(options.store.since))
        if is_at(earlier, self.location):
            raise UsageError(
                f"--since and --store must be two stores, and both are {earlier.db.name}: "
                + (
                    "give another --since, or --since none"
                    if options.store.resume
                    else "give another --store"
                )
            )
        return earlier

    def _prepare(self, crew: Crew) -> Producer:
        options, ledger, stack = self.options, self.ledger, self._stack
        check_transport(options.fetch)
        check_writable(options)
        name = format_name(options)
        needs = [*(ROW_FORMATS[name][2] if name else ()), *["links"] * self._iterated]
        self._plan = plan = make_plan(options, kept=self.kept, needs=needs)
        earlier = self._earlier or self._open_earlier(options)
        self._parts = parts = Assembly(
            self._order, options, plan, ledger, self._control, self._cookies, earlier
        )
        patience = options.fetch.timeout + plan.time_limit * plan.runs_user_code + WATCHDOG_GRACE
        enough = None if options.pace.workers or options.run.ray else cpu_count()
        pool = Pool(crew, plan.pickled(), parts.frontier.politeness.most, patience, enough)
        pool.submit([], monotonic())
        self._state.update(self.writer.store.state)
        ledger.stats.stop_reason = ledger.stats.problem = None
        if self._settings:
            resume(ledger, parts, self._settings, options)
        elif options.store.resume:
            log.info("found no crawl to resume, so starting a new one")
        parts.load_queue()
        # Saved last, so that a store with only some of its seeds is not taken for a whole crawl.
        self._save_settings(plan)
        ledger.commit()
        ledger.note_takers.append(self._take_notes)
        if name:
            self._output = Output(name, options, self.writer.store)
            stack.callback(self._output.close)
        return Producer(
            pool,
            parts.dispatch,
            parts.settler,
            self._control,
            by_level=options.scope.max_depth is not None,
            max_time=options.pace.max_time,
            batch_size=64 if self._iterated else 500 if plan.parts else 5000,
        )

    def _save_settings(self, plan: Plan) -> None:
        before, batch = self._settings, self.ledger.batch
        values = {**self._values, "scope": self.options.scope.scope}
        stored, self.withheld = to_save(
            {name: value for name, value in values.items() if (name, value) != ("output", "-")}
        )
        seeds = [plan.rules.clean(seed.url) for seed in self._order.seeds[:100]]
        seeds = list(dict.fromkeys([*(before.seeds if before else ()), *seeds]))[:100]
        batch.note(
            "crawl",
            "settings",
            Settings(
                stored,
                self.withheld,
                self.kept,
                seeds,
                before.started_at if before else timestamp(),
            ),
        )
        # What every page of this store has, whichever run fetched it.
        had = self.writer.store.note("crawl", "contents")
        if had is not None and self.ledger.stats.pages and (lacking := plan.contents - set(had)):
            log.warning("the pages that are done were kept without: %s", ", ".join(sorted(lacking)))
        batch.note(
            "crawl", "contents", sorted(plan.contents if had is None else plan.contents & set(had))
        )

    def _undelivered(self) -> Iterator[Record]:
        """Pages that an earlier run committed and never got to pass on."""
        if self._output:
            self._output.catch_up()
        return (
            self.writer.store.records(ROWS, EVERYTHING, self._delivered)
            if self._iterated
            else iter(())
        )

    def _write(self, batch: list[Record]) -> None:
        if self._output:
            self._output.write(batch)
            if self._output.closed_by_reader:
                self._control.stop("stopped")

    def _deliver(self, records: Iterator[Record]) -> Iterator[Record]:
        if not self._iterated:
            self._delivered = self.writer.last_seq
            return
        for record in records:
            self._delivered = record.seq
            yield record

    def _take_notes(self, batch: Batch) -> None:
        """`state` is saved with the place of the last page delivered, so the two always agree."""
        self.ledger.stats.elapsed = round(monotonic() - self._clock, 3)
        batch.note("crawl", "delivered", self._delivered)
        if self._output:
            batch.note("crawl", "output", self._output.cursor)
        try:
            state = to_json(self._state)
        except TypeError as error:
            raise UsageError(f"crawl.state must hold only what JSON can: {error}") from None
        if state != self._saved_state:
            batch.notes["crawl", "state"] = self._saved_state = state

    def _finish(self, whole: bool) -> None:
        ledger, control = self.ledger, self._control
        if not whole:
            ledger.batch, self._saved_state = Batch(), ""
            with suppress(StoreError):
                ledger.stats = self.writer.store.stats
                ledger.counted = self.writer.store.note("crawl", "counted") or 0
        ledger.stats.stop_reason = control.stop_reason
        ledger.stats.problem = control.problem or self._parts.seeds.problem(control.stop_reason)
        if whole:
            ledger.commit()
            retryable = ledger.stats.problem and "robots_unreachable" in ledger.stats.by_skip_reason
            owed = self._iterated and any(self.writer.store.records(ROWS, (), self._delivered))
            self._safe_to_remove = not (ledger.stats.queued or retryable or owed)
        else:
            self._safe_to_remove = False
            with suppress(SitewalkError):
                ledger.commit()

    def _close_store(self) -> None:
        if self.location == ":memory:":  # it stays open, to be read through the crawl
            return
        self.writer.db.close()
        # A lean store may be resumed by name. A copy that the user made elsewhere is theirs.
        is_ours = not self.kept and Path(self.location).parent == state_folder()
        if is_ours and self._safe_to_remove:
            remove_files(self.location)


def _mode(options: Options, has_seeds: bool) -> Mode:
    store = options.store
    if store.resume and not has_seeds and store.store:
        open_store(store.store).close()  # with no seeds to start from, it must exist
    return "resume" if store.resume else "overwrite" if store.overwrite else "create"
