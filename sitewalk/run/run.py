"""One run of a crawl, from opening its store to saying why it stopped."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from sitewalk import privacy
from sitewalk.config.options import Options, build_options, check_names
from sitewalk.config.saved import Settings, refuse_saved_code, refuse_saved_paths, resumed, to_save
from sitewalk.consumer.config import ConsumerConfig, consumer_config
from sitewalk.errors import SitewalkError, StoreError, UsageError
from sitewalk.features.cache.files import open_cache
from sitewalk.features.cache.variants import UNKNOWN_ACCOUNT, accounts_in, words_of_crawl
from sitewalk.fetch.layers import check_transport
from sitewalk.frontier.politeness import Politeness
from sitewalk.inputs.cookie_files import read_cookie_file
from sitewalk.inputs.storage_state import read_storage_state
from sitewalk.logs import log
from sitewalk.plugins import Plugins
from sitewalk.pool.autoscale import browsers_for
from sitewalk.pool.backend import Backend
from sitewalk.pool.machine import cpu_count, memory
from sitewalk.pool.pool import Pool
from sitewalk.producer.commits import Commits
from sitewalk.producer.control import Control
from sitewalk.producer.core import Core
from sitewalk.producer.ending import Ending, ending_of, is_worth_retrying
from sitewalk.producer.jobs import proxy_variables
from sitewalk.producer.loop import Producer
from sitewalk.producer.state import Setup
from sitewalk.records import Stats, timestamp
from sitewalk.run.output import (
    Output,
    check_writable,
    format_name,
    parts_needed,
    with_listed_links,
    would_replace_a_result,
)
from sitewalk.run.resuming import resume
from sitewalk.run.spec import CrawlSpec
from sitewalk.run.table_output import write_table_output
from sitewalk.run.wiring import add_features, add_seed_sites, load_queue
from sitewalk.store import Store, open_database, open_store
from sitewalk.store.locations import is_at
from sitewalk.store.notes import (
    CONTENTS,
    DELIVERED,
    GAPS,
    OUTPUT,
    SETTINGS,
    STATE,
    VARIANT,
)
from sitewalk.store.protocol import Mode
from sitewalk.store.query import ROWS
from sitewalk.store.reader import EVERYTHING
from sitewalk.store.replacement import Replacement, holds_a_crawl
from sitewalk.store.sqlite import remove_files
from sitewalk.store.temporary import state_folder
from sitewalk.store.traps import Trap, traps_of
from sitewalk.store.writer import Batch, Writer
from sitewalk.tasks import Record, to_json

WATCHDOG_GRACE = 10.0
"""A consumer that is silent this long past the fetch and handler time limits is killed."""


class Run:
    """One run of a crawl. Making one opens the store and checks it against the spec."""

    def __init__(
        self, spec: CrawlSpec, control: Control, stack: ExitStack, *, iterated: bool
    ) -> None:
        self._spec = spec
        self._control = control
        self._stack = stack
        self._iterated = iterated
        asked = spec.options
        check_writable(asked)
        if not asked.identity.proxy:
            proxy_variables()  # a bad one is refused before a store is replaced
        self._cookies = read_cookie_file(asked.identity.cookies) if asked.identity.cookies else []
        read_storage_state(asked.login.storage_state)  # as with the proxy
        if not asked.store.resume:
            asked.login.check()
        self.location = spec.store_location()
        self._earlier = self._open_earlier(asked)
        self._cache = None if asked.store.resume else open_cache(asked, self.location, stack)
        self._replacement: Replacement | None = None
        if asked.store.overwrite and holds_a_crawl(self.location):
            self._replacement = Replacement(self.location)
        mode = _mode(asked, bool(spec.seeds))
        self._writer = Writer(self._replacement or open_database(self.location, mode))
        self.store = self._writer.store
        self._settings = self.store.get(SETTINGS)
        self.kept = self._settings.kept if self._settings else asked.store.store is not None
        self._commits = Commits(self._writer)
        self._counters = self._commits.counters
        self._safe_to_remove = self._settings is None
        stack.callback(self._close_store)
        if self._settings is None and self.store.responses.last_id():
            raise UsageError(f"{self.store.name} is a cache, not a crawl: give it to --cache")
        if self._settings is None and not spec.seeds:
            raise UsageError(f"{self.store.name} holds no crawl to resume: give a URL")
        if self._settings and not spec.runs_saved_code:
            refuse_saved_code(self._settings, spec.given)
            refuse_saved_paths(self._settings, spec.given)
        given = resumed(self._settings, spec.given) if self._settings else spec.given
        self._values = {**spec.defaults, **given}
        plugins = Plugins.of(self._values.get("plugins"))
        if plugins.may_add_credentials(self._values.get("transport")):
            self._values["plugin_credentials"] = True
        if build_options(self._values).has_credentials or any(
            s.has_credentials for s in spec.seeds
        ):
            self._values["had_credentials"] = True
        has_secrets = self._values.get("had_credentials") or spec.has_tokens
        if has_secrets and self._settings is None:  # it decides which URLs are one
            self._values["hides_tokens"] = True
        self.options = build_options(self._values)
        check_names(self.options)
        privacy.note_source(lambda: self.options.has_credentials)
        self.withheld: dict[str, list[str]] = {}
        self.traps: list[Trap] = []
        self.ending = Ending()
        self._finished_seq = self._writer.last_seq if self.stats.stop_reason == "done" else None
        """The last page of a crawl that an earlier run finished."""
        self._output: Output | None = None
        self._output_waits = False
        """Its file holds an earlier result, which stays until this crawl has one."""
        self._has_result = False
        self._delivered = self.store.get(DELIVERED) or 0
        self._saved_state = "{}"

    @property
    def stats(self) -> Stats:
        return self._counters.stats

    @property
    def is_saved(self) -> bool:
        """Whether this crawl is at `location`, to be opened or resumed from there."""
        if self._replacement:
            return self._replacement.is_published
        return self.location != ":memory:"

    def records(self, backend: Backend, state: dict[str, Any]) -> Generator[Record, None, None]:
        """Crawl. Records are yielded only if the run is `iterated`."""
        self._state = state
        self._started_at = self._control.clock.now() - self.stats.elapsed
        producer = self._prepare(backend)
        whole = True  # whether the batch may be committed: an error can leave half an outcome in it
        try:
            yield from self._deliver(self._undelivered())
            batches = producer.run()
            if self.options.scope.single_depth:
                batches = with_listed_links(
                    batches, self._writer, self._config.rules, self._control
                )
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

    def _open_earlier(self, options: Options) -> Store | None:
        if options.store.trust_lastmod and not (options.store.since and options.scope.sitemaps):
            raise UsageError("--trust-lastmod needs --since and --sitemaps")
        if not options.store.since:
            return None
        earlier = self._stack.enter_context(open_store(options.store.since))
        if is_at(earlier, self.location):
            raise UsageError(
                f"--since and --store must be two stores, and both are {earlier.name}: "
                + (
                    "give another --since, or --since none"
                    if options.store.resume
                    else "give another --store"
                )
            )
        if options.store.trust_lastmod and earlier.is_archive:
            raise UsageError(
                f"--trust-lastmod cannot be used with an archive such as {earlier.name}, "
                "which holds only responses that a server gave"
            )
        if options.scrape.handler and not earlier.is_archive:
            raise UsageError(
                f"--since with --handler needs bodies: {earlier.name} had no --archive"
            )
        return earlier

    def _prepare(self, backend: Backend) -> Producer:
        options = self.options
        options.login.check()
        options.archive.check(kept=self.kept, ray=options.run.ray)
        if not options.archive.offline:
            check_transport(options.fetch)
        check_writable(options)

        core = self._core = Core(self._setup(), self._commits, self._control)
        config = self._config = core.setup.config
        self._stack.callback(core.close)
        add_seed_sites(core, self._spec)
        add_features(core, self._spec)
        pool = self._open_pool(backend, replace(config, hooks=core.page_hooks()))

        self._state.update(self.store.state)
        self.stats.stop_reason = None
        self.stats.problem = None
        self._commits.set(GAPS, None)
        if core.setup.resumed:
            resume(core, core.setup.resumed)
        elif options.store.resume:
            log.info("found no crawl to resume, so starting a new one")
        load_queue(core, self._spec)
        # Saved last, so that a store with only some of its seeds is not taken for a whole crawl.
        self._save_settings(config)
        self._commits.commit()
        self._commits.before.append(self._take_notes)
        self._commits.after.append(self._publish)

        self._has_result = core.seeds.is_reached
        self._output_waits = not self._has_result and would_replace_a_result(options, self.store)
        if not self._output_waits:
            self._open_output()
        return Producer(core, pool, self._batch_size(config))

    def _open_output(self) -> Output | None:
        if name := format_name(self.options):
            self._output = Output(name, self.options, self.store)
            self._stack.callback(self._output.close)
        return self._output

    def _publish(self) -> None:
        """After a commit: once a seed or any page has answered well, replace the old crawl."""
        if not self._has_result:
            has_page = any(record.ok for record in self._commits.committed)
            self._has_result = has_page or self._core.seeds.is_reached
        if self._has_result and self._replacement and not self._replacement.is_published:
            self._replacement.publish()

    def _warn_of_kept_results(self) -> None:
        if self._replacement and not self._replacement.is_published:
            log.warning("kept %s as it was, since no seed was read", self.store.name)
        if self._output_waits:
            log.warning("kept %s as it was, since no seed was read", self.options.output.output)

    def _setup(self) -> Setup:
        options = self.options
        needs = list(parts_needed(options))
        if self._iterated:
            needs.append("links")
        config = consumer_config(options, kept=self.kept, needs=needs)
        earlier = self._earlier or self._open_earlier(options)
        earlier_options = None
        if self._settings:
            earlier_options = build_options(resumed(Settings(self._settings.values), {}))
        browser_state = read_storage_state(options.login.storage_state)
        return Setup(
            options=options,
            config=config,
            location=self.location,
            seed_urls=[seed.url for seed in self._spec.seeds[:100] if seed.via == "seed"],
            seed_kind=self._spec.kind,
            resumed=earlier_options,
            earlier=earlier,
            cache=self._cache or open_cache(options, self.location, self._stack),
            cookies=[*self._cookies, *browser_state.cookies],
            local_storage=browser_state.storage,
        )

    def _open_pool(self, backend: Backend, config: ConsumerConfig) -> Pool:
        options = self.options
        patience = options.fetch.timeout + WATCHDOG_GRACE
        if config.runs_user_code:
            patience += config.time_limit
        enough = None if options.pace.workers or options.run.ray else cpu_count()
        may_render = options.fetch.renders or options.fetch.renders_shells
        if may_render and options.fetch.transport != "scrapfly" and not options.run.ray:
            renders_some = options.fetch.render_js_auto or options.fetch.renders_shells
            sparing = enough if renders_some else None  # it may render nothing
            count = browsers_for(cpu_count(), memory(), options.pace.workers or sparing)
            enough = enough and count.browsers
            fetch = replace(config.fetch, tabs=config.fetch.tabs or count.tabs)
            config = replace(config, fetch=fetch)
        self._sent_config = config  # an in-process consumer refers to it only weakly
        concurrency = Politeness(options.pace).most
        pool = Pool(
            backend,
            config.pickled(),
            concurrency,
            patience,
            enough,
            may_block=config.runs_user_code,
        )
        pool.submit([], self._control.clock.now())
        return pool

    def _batch_size(self, config: ConsumerConfig) -> int:
        """A caller's loop wants its pages soon, and a page that is stored whole takes memory."""
        if self._iterated:
            return 64
        return 500 if config.parts else 5000

    def _save_settings(self, config: ConsumerConfig) -> None:
        before = self._settings
        batch = self._commits.batch
        values = {**self._values, "scope": self.options.scope.scope}
        stored, self.withheld = to_save(
            {name: value for name, value in values.items() if (name, value) != ("output", "-")}
        )
        seeds = [config.rules.clean(seed.url) for seed in self._spec.seeds[:100]]
        seeds = list(dict.fromkeys([*(before.seeds if before else ()), *seeds]))[:100]
        batch.set(
            SETTINGS,
            Settings(
                stored,
                self.withheld,
                self.kept,
                seeds,
                before.started_at if before else timestamp(),
            ),
        )
        if self.kept:
            words = words_of_crawl(self._core)
            is_mixed = self.stats.pages and words != self.store.get(VARIANT)
            batch.set(VARIANT, [UNKNOWN_ACCOUNT] if is_mixed and accounts_in(words) else words)
        # What every page of this store has, whichever run fetched it.
        had = self.store.get(CONTENTS)
        if had is not None and self.stats.pages and (lacking := config.contents - set(had)):
            log.warning("the pages that are done were kept without: %s", ", ".join(sorted(lacking)))
        batch.set(CONTENTS, sorted(config.contents if had is None else config.contents & set(had)))

    def _undelivered(self) -> Iterator[Record]:
        """Pages that an earlier run committed and never got to pass on."""
        if self._output:
            self._output.catch_up()
        return self.store.records(ROWS, EVERYTHING, self._delivered) if self._iterated else iter(())

    def _write(self, batch: list[Record]) -> None:
        if self._output_waits and self._has_result:
            self._output_waits = False
            if output := self._open_output():
                output.catch_up(before=batch[0].seq if batch else None)
        if self._output:
            self._output.write(batch)
            if self._output.closed_by_reader:
                self._control.stop("stopped")

    def _deliver(self, records: Iterator[Record]) -> Iterator[Record]:
        if not self._iterated:
            self._delivered = self._writer.last_seq
            return
        for record in records:
            self._delivered = record.seq
            yield record

    def _take_notes(self, batch: Batch) -> None:
        """`state` is saved with the place of the last page delivered, so the two always agree."""
        self.stats.elapsed = round(self._control.clock.now() - self._started_at, 3)
        batch.set(DELIVERED, self._delivered)
        if self._output:
            batch.set(OUTPUT, self._output.cursor)
        try:
            state = to_json(self._state)
        except TypeError as error:
            raise UsageError(f"crawl.state must hold only what JSON can: {error}") from None
        if state != self._saved_state:
            self._saved_state = state
            batch.set(STATE, self._state)

    def _finish(self, whole: bool) -> None:
        control = self._control
        if not whole:
            self._commits.discard()
            self._saved_state = ""
            with suppress(StoreError):
                self._counters.load()
        self.stats.stop_reason = control.stop_reason
        gaps = list(self._core.gaps())
        self.stats.problem = gaps[0].message if gaps else None
        self._commits.set(GAPS, gaps or None)
        if whole:
            self._commits.commit()
            self._warn_of_kept_results()
            self._safe_to_remove = False  # if the table cannot be written, a resume writes it
            write_table_output(self.options, self.store)
            self.traps = traps_of(self.store)
            was_finished = self._writer.last_seq == self._finished_seq and not self.stats.queued
            self.ending = ending_of(self.store, was_finished=was_finished)
            for feature in self._core.features["warn"]:
                feature.warn()
            retryable = self.stats.problem and "robots_unreachable" in self.stats.by_skip_reason
            retryable = retryable or is_worth_retrying(self.stats)
            owed = self._iterated and any(self.store.records(ROWS, (), self._delivered))
            self._safe_to_remove = not (self.stats.queued or retryable or owed)
        else:
            self._safe_to_remove = False
            with suppress(SitewalkError):
                self._commits.commit()

    def _close_store(self) -> None:
        if self.location == ":memory:":  # it stays open, to be read through the crawl
            return
        self._writer.close()
        # A temporary store may be resumed by name. A copy that the user made elsewhere is theirs.
        is_ours = not self.kept and Path(self.location).parent == state_folder()
        if is_ours and self._safe_to_remove:
            remove_files(self.location)


def _mode(options: Options, has_seeds: bool) -> Mode:
    store = options.store
    if store.resume and not has_seeds and store.store:
        open_store(store.store).close()  # with no seeds to start from, it must exist
    return "resume" if store.resume else "overwrite" if store.overwrite else "create"
