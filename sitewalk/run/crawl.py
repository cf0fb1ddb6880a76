"""`crawl()`, and the object that it returns."""

from __future__ import annotations

import inspect
import threading
import warnings
from collections import deque
from collections.abc import AsyncIterator, Callable, Generator, Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack, overload

from sitewalk.config.options import Options, check_names, parse_options
from sitewalk.config.output import LogOptions
from sitewalk.consumer.config import consumer_config
from sitewalk.errors import UsageError
from sitewalk.fetch.layers import check_transport, modules_for
from sitewalk.logs import log, logging_to
from sitewalk.pool.backend import Backend
from sitewalk.pool.machine import cpu_count
from sitewalk.pool.spawn import dismiss_spare
from sitewalk.producer.control import EVENTS, Clock, Control, NothingToRead, StoppedEarly
from sitewalk.records import Load, Page, Stats
from sitewalk.run.spec import CrawlSpec, Seeds, make_spec
from sitewalk.tasks import KINDS

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

    from sitewalk.run.keywords import Keywords
    from sitewalk.run.run import Run
    from sitewalk.store import Store


def crawl(urls: Seeds = (), /, **options: Unpack[Keywords]) -> Crawl:
    """Prepare a crawl of one seed or several. The keywords are the long flags.

    Bad options raise UsageError here. Nothing starts until the crawl is iterated or run.
    """
    spec = make_spec(urls, parse_options(options))
    made = Crawl(replace(spec, runs_saved_code=True))
    made._must_run = True
    return made


class Crawl:
    """An iterator of pages, an async iterator and a context manager. `crawl()` makes one.

    The producer runs in the caller's thread, between pages, so a slow caller slows the crawl down.
    Leaving a loop over it stops the consumers.
    """

    _must_run = False

    def __init__(self, spec: CrawlSpec, clock: Clock | None = None) -> None:
        self._spec = spec
        options = spec.options
        if not options.store.resume:  # a resume's store may name more plug-ins
            check_names(options)
            options.archive.check(kept=options.store.store is not None, ray=options.run.ray)
        if not options.archive.offline:
            check_transport(options.fetch)
        config = consumer_config(options, kept=False, needs=())
        if config.ships_user_code:
            from sitewalk.consumer.user_code import check_shipping

            check_shipping(config)
        self._control = Control(clock)
        self._run: Run | None = None
        self._stopped_early = False
        self._pages: Generator[Page, None, None] | None = None
        self._producer_lock = threading.RLock()
        self._thread: ThreadPoolExecutor | None = None
        self._unclaimed: deque[Future[Page | None]] = deque()
        self._state: dict[str, Any] = {}

    @property
    def state(self) -> dict[str, Any]:
        """Yours, saved with the crawl and restored by a resume. It must hold only what JSON can."""
        return self._state

    @state.setter
    def state(self, value: dict[str, Any]) -> None:
        """The run holds this one dict, so it is refilled rather than replaced."""
        contents = dict(value)
        self._state.clear()
        self._state.update(contents)

    @property
    def stats(self) -> Stats:
        return self._run.stats if self._run else Stats(stop_reason=self._control.stop_reason)

    @property
    def store(self) -> Store:
        """The crawl's store, open for reading. It is the only way to a `":memory:"` one."""
        from sitewalk.store import open_store

        if self._stopped_early:
            raise NothingToRead("the crawl stopped before its queue was ready")
        if self._run is None or not self._run.kept:
            raise UsageError(
                'there is no store to read: run the crawl with store="FILE" or ":memory:"'
            )
        return open_store(self._run.location) if self._run.is_saved else self._run.store

    def run(self) -> Stats:
        """Crawl to the end. Look at `problem` in the result to know whether it went well."""
        self._pages = self._pages or self._crawl(iterated=False)
        for _ in self:
            pass
        return self.stats

    def stop(self) -> None:
        """Take on no more. Pages that are already fetched still come, and the rest stay queued."""
        self._control.stop("stopped")

    def pause(self) -> None:
        """Start no more requests until `unpause`."""
        self._control.paused = True

    def unpause(self) -> None:
        self._control.paused = False

    @overload
    def on(
        self, event: Literal["progress", "saved"], listener: Callable[[Stats], object]
    ) -> Self: ...
    @overload
    def on(self, event: Literal["load"], listener: Callable[[Load], object]) -> Self: ...
    @overload
    def on(self, event: Literal["status"], listener: Callable[[str], object]) -> Self: ...
    def on(self, event: str, listener: Callable[[Any], object]) -> Self:
        """Call `listener` in the producer, on each such event."""
        if event not in EVENTS:
            raise UsageError(f"the events are {', '.join(EVENTS)}; not {event!r}")
        if not callable(listener) or inspect.iscoroutinefunction(listener):
            raise UsageError("a listener must be a plain function, not an async one")
        self._control.listeners[event].append(listener)
        return self

    def close(self) -> None:
        """Stop now, save, and end the consumers. From a listener or callback, it only stops."""
        self.stop()
        with self._producer_lock:
            if self._pages and inspect.getgeneratorstate(self._pages) != inspect.GEN_RUNNING:
                self._pages.close()

    def __next__(self) -> Page:
        with self._producer_lock:
            self._pages = self._pages or self._crawl(iterated=True)
            return next(self._pages)

    def __iter__(self) -> Iterator[Page]:
        try:
            while (page := next(self, None)) is not None:
                yield page
        finally:
            self.close()

    async def __aiter__(self) -> AsyncIterator[Page]:
        async with self:
            while (page := await anext(self, None)) is not None:
                yield page

    async def __anext__(self) -> Page:
        """Wait for a page. A wait that is cancelled leaves its page for the next one."""
        import asyncio

        if self._unclaimed:
            coming = self._unclaimed.popleft()
        else:
            coming = self._run_in_thread(next, self, None)
        try:
            page = await asyncio.shield(asyncio.wrap_future(coming))
        except asyncio.CancelledError:
            self._unclaimed.append(coming)
            raise
        if page is None:
            raise StopAsyncIteration
        return page

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        import asyncio

        self.stop()
        closed = self._run_in_thread(self._abandon)
        self._thread = None  # it ends once it has done that
        await asyncio.shield(asyncio.wrap_future(closed))

    def __repr__(self) -> str:
        stats = self.stats
        status = "running" if self._pages else "not started: loop or .run()"
        return f"<Crawl {stats.stop_reason or status}, pages={stats.pages}, items={stats.items}>"

    def __del__(self) -> None:
        if self._must_run and not self._pages and not self._control.stop_reason:
            warnings.warn("a crawl was never started: loop over it, or call .run()", stacklevel=2)

    def _abandon(self) -> None:
        """Close. The page that a cancelled wait never received is left for a resume to give."""
        if self._run and self._unclaimed:
            last = self._unclaimed.pop()
            if not last.exception() and last.result():
                self._run.take_back()
        self._unclaimed.clear()
        self.close()

    def _run_in_thread(self, function: Callable[..., Any], *arguments: object) -> Future[Any]:
        """Call a function on this crawl's own thread: many crawls would use up the loop's."""
        from concurrent.futures import ThreadPoolExecutor

        self._thread = self._thread or ThreadPoolExecutor(1, "sitewalk-producer")
        return self._thread.submit(function, *arguments)

    def _crawl(self, *, iterated: bool) -> Generator[Page, None, None]:
        with ExitStack() as stack:
            options = self._spec.options.log
            if options != LogOptions() and not log.handlers:
                stack.enter_context(logging_to(options))
            try:
                yield from self._pages_of_run(stack, iterated=iterated)
            except StoppedEarly:
                self._run = None
                self._stopped_early = True
                log.warning("stopped before the queue was ready: %s", self._how_to_resume())

    def _how_to_resume(self) -> str:
        resumable = KINDS[self._spec.kind].is_page and not self._spec.options.store.overwrite
        return "run the same again, with --resume" if resumable else "run the same again"

    def _pages_of_run(self, stack: ExitStack, *, iterated: bool) -> Iterator[Page]:
        options = self._spec.options
        control = self._control
        # Started first, so that it imports its modules while the producer imports its own.
        backend = _backend(options, stack)
        from sitewalk.run.output import writes_items
        from sitewalk.run.run import Run

        run = Run(self._spec.stoppable(control), control, stack, iterated=iterated)
        self._run = run
        if _backend_settings(run.options) != _backend_settings(options):  # saved by an earlier run
            backend.close()
            backend = _backend(run.options, stack)
        keeps_items = iterated or run.kept or writes_items(run.options)
        if run.options.scrape.handler and not keeps_items:
            self._warn_of_lost_items()
        records = run.records(backend, self.state)
        stack.callback(records.close)
        for record in records:
            yield record.page(run.options.scrape.bodies)

    def _warn_of_lost_items(self) -> None:
        """Warn at the first item, since a handler may well push none."""
        warned = False

        def warn_once(stats: Stats) -> None:
            nonlocal warned
            if stats.items and not warned:
                warned = True
                log.warning("the handler's items are not being kept: give a store, or write jsonl")

        self.on("saved", warn_once)


def run_of(crawl: Crawl) -> Run | None:
    """Return the run behind a crawl, or None until it has begun."""
    return crawl._run


def interrupt(crawl: Crawl) -> bool:
    """Stop it as Ctrl-C does, whatever else was stopping it. False if that was done before."""
    before = crawl._control.stop_reason
    crawl._control.stop_reason = "interrupted"
    return before != "interrupted"


def _backend_settings(options: Options) -> tuple[int | None, str | None]:
    workers = 1 if options.pace.robots else options.pace.workers
    return workers, options.run.ray


def _backend(options: Options, stack: ExitStack) -> Backend:
    workers, ray = _backend_settings(options)
    backend: Backend
    if options.run.in_process:
        from sitewalk.pool.in_process import InProcess

        backend = InProcess()
    elif ray:
        from sitewalk.pool.ray import open_cluster

        backend = open_cluster(ray, workers)
    else:
        from sitewalk.pool.processes import Processes

        backend = Processes(workers or 2 * cpu_count(), modules_for(options.fetch))
    stack.callback(backend.close)
    dismiss_spare()
    return backend
