"""A crawl as a person sees it on stderr: the log, one live progress line, and Ctrl-C."""

from __future__ import annotations

import logging
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING

from sitewalk.cli.main import INTERRUPTED
from sitewalk.config.output import LogOptions
from sitewalk.logs import logging_to
from sitewalk.records import Stats
from sitewalk.run.crawl import Crawl, interrupt
from sitewalk.safetext import printable

if TYPE_CHECKING:
    from rich.live import Live

_RATE_SAMPLES = 15


class Console(logging.Handler):
    """Writes the log to stderr. On a terminal it adds colours, and a progress line underneath."""

    def __init__(self, options: LogOptions) -> None:
        super().__init__()
        on_terminal = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._is_live = on_terminal and not options.silent and options.log_format == "text"
        self._status = ""
        self._samples: deque[tuple[float, int]] = deque(maxlen=_RATE_SAMPLES)

    @cached_property
    def _live(self) -> Live:
        import rich.console
        import rich.live

        return rich.live.Live(
            console=rich.console.Console(stderr=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # a crawl outlives the reader of its log
            if self._is_live:
                self._print_above_progress(record)
            else:
                sys.stderr.write(self.format(record) + "\n")
                sys.stderr.flush()

    def follow(self, crawl: Crawl) -> None:
        """Show the crawl's progress, if this is a terminal."""
        if not self._is_live:
            return
        crawl.on("progress", self._draw)
        crawl.on("status", self._set_status)
        if sys.stdout.isatty():  # results are about to be printed on the same screen
            crawl.on("saved", lambda _: self.clear())

    def show(self, read_stats: Callable[[], Stats]) -> None:
        """Show the progress of a crawl that another process makes, if this is a terminal."""
        if self._is_live:
            self._draw(read_stats())

    def clear(self) -> None:
        """Remove the progress line, until the next `progress` event."""
        if self._is_live:
            with suppress(OSError):
                self._live.stop()

    def _print_above_progress(self, record: logging.LogRecord) -> None:
        from rich.text import Text

        text = Text(self.format(record))
        if record.levelno >= logging.WARNING:
            colour = "yellow" if record.levelno == logging.WARNING else "red"
            text.stylize(colour, 0, len(f"{record.levelname}:"))
        self._live.console.print(text, soft_wrap=True)

    def _set_status(self, message: str) -> None:
        self._status = f" | {message}"

    def _draw(self, stats: Stats) -> None:
        from rich.text import Text

        rate = self._measure_rate(stats.pages + stats.checked)
        line = Text(_progress(stats, rate) + self._status, no_wrap=True, overflow="ellipsis")
        with suppress(OSError):
            self._live.start()
            self._live.console.show_cursor()  # a kill or Ctrl-Z would leave it hidden
            self._live.update(line, refresh=True)

    def _measure_rate(self, done: int) -> float:
        """Take a sample, and return the pages a second over the latest samples."""
        now = time.monotonic()
        self._samples.append((now, done))
        start, done_at_start = self._samples[0]
        if now == start:
            return 0.0
        return (done - done_at_start) / (now - start)


def _progress(stats: Stats, rate: float) -> str:
    done = stats.pages + stats.checked
    parts = [f"{done:,} done", f"{stats.queued:,} queued", f"{stats.failed:,} failed"]
    if rate or not stats.waiting:  # otherwise the wait needs the room
        parts.append(f"{rate:,.1f} pages/s")
        if stats.retries:
            parts.append(f"{stats.retries:,} retried")
    if stats.waiting:
        parts.append(printable(stats.waiting))
    return ", ".join(parts)


@contextmanager
def console_for(options: LogOptions) -> Iterator[Console]:
    console = Console(options)
    with logging_to(options, console):
        yield console


@contextmanager
def watching(crawl: Crawl, console: Console) -> Iterator[None]:
    """Show its progress. Ctrl-C or SIGTERM stops it cleanly, and a second one exits at once."""

    def on_signal(*_: object) -> None:
        if not interrupt(crawl):
            os._exit(INTERRUPTED)

    before = {}
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM):
            before[number] = signal.signal(number, on_signal)
    console.follow(crawl)
    try:
        yield
    finally:
        console.clear()
        for number, handler in before.items():
            signal.signal(number, handler)
