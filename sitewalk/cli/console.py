"""A crawl as a person sees it on stderr: the log, one live progress line, and Ctrl-C."""

from __future__ import annotations

import logging
import os
import shutil
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sitewalk.cli.main import INTERRUPTED
from sitewalk.config.output import LogOptions
from sitewalk.logs import logging_to
from sitewalk.records import Stats
from sitewalk.run.crawl import Crawl, interrupt
from sitewalk.safetext import printable

_CLEAR_LINE = "\r\x1b[K"


class Console(logging.Handler):
    """The progress line is cleared before anything else is written, and drawn again afterwards."""

    def __init__(self, options: LogOptions) -> None:
        super().__init__()
        on_terminal = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._live = on_terminal and not options.silent and options.log_format == "text"
        self._colour = self._live and not os.environ.get("NO_COLOR")
        self._drawn = False
        self._status = ""
        self._samples: deque[tuple[float, int]] = deque(maxlen=15)

    def emit(self, record: logging.LogRecord) -> None:
        text = self.format(record)
        if self._colour and record.levelno >= logging.WARNING:
            level, colon, rest = text.partition(":")
            colour = 33 if record.levelno == logging.WARNING else 31
            text = f"\x1b[{colour}m{level}{colon}\x1b[0m{rest}"
        self.clear()
        _write(text + "\n")

    def follow(self, crawl: Crawl) -> None:
        if self._live:
            crawl.on("progress", self._draw).on("status", self._set_status)
            if sys.stdout.isatty():  # results are about to be printed on the same screen
                crawl.on("saved", lambda _: self.clear())

    def clear(self) -> None:
        if self._drawn:
            self._drawn = False
            _write(_CLEAR_LINE)

    def _set_status(self, message: str) -> None:
        self._status = f" | {message}"

    def _draw(self, stats: Stats) -> None:
        done = stats.pages + stats.checked
        self._samples.append((time.monotonic(), done))
        (start, done_then) = self._samples[0]
        (now, _) = self._samples[-1]
        rate = (done - done_then) / (now - start) if now > start else 0.0
        parts = [f"{done:,} done", f"{stats.queued:,} queued", f"{stats.failed:,} failed"]
        if rate or not stats.waiting:  # otherwise the wait needs the room
            parts.append(f"{rate:,.1f} pages/s")
            if stats.retries:
                parts.append(f"{stats.retries:,} retried")
        if stats.waiting:
            parts.append(printable(stats.waiting))
        line = ", ".join(parts) + self._status
        _write(_CLEAR_LINE + line[: shutil.get_terminal_size().columns - 1])
        self._drawn = True


def _write(text: str) -> None:
    with suppress(OSError):  # a crawl outlives the reader of its log
        sys.stderr.write(text)
        sys.stderr.flush()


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

    on_main = threading.current_thread() is threading.main_thread()
    before = {
        number: signal.signal(number, on_signal)
        for number in (signal.SIGINT, signal.SIGTERM)
        if on_main
    }
    console.follow(crawl)
    try:
        yield
    finally:
        console.clear()
        for number, handler in before.items():
            signal.signal(number, handler)
