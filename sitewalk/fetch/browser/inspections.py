"""The layer that shows a page in a browser only if its request has a script to run there."""

from __future__ import annotations

import dataclasses
import threading
import time
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from sitewalk.config.fetching import FetchOptions
from sitewalk.errors import UsageError
from sitewalk.fetch.browser import find_chromium
from sitewalk.fetch.guard import Guard
from sitewalk.fetch.protocol import Done, Driver, FetchRequest
from sitewalk.standards.urls import without_route

if TYPE_CHECKING:
    from sitewalk.fetch.browser.driver import Rendering


def check(options: FetchOptions) -> None:
    if options.folders:
        raise UsageError("--accessibility needs a browser, which cannot render a folder: serve it")
    if options.transport == "scrapfly":
        raise UsageError("--accessibility needs a browser of our own, which Scrapfly's is not")
    find_chromium(options.chromium)


def wrap(inner: Driver, options: FetchOptions, guard: Guard) -> Driver:
    return Inspections(options, guard, inner)


class Inspections:
    """Starts its browser for the first request that has an `inspection`."""

    def __init__(self, options: FetchOptions, guard: Guard, inner: Driver) -> None:
        self._options = _as_it_opens(options)
        self._guard = guard
        self._inner = inner
        self._rendering: Rendering | None = None
        self._lock = threading.Lock()

    def start(self, request: FetchRequest, done: Done) -> None:
        if request.inspection is None:
            self._inner.start(request, done)
            return
        started = time.monotonic()  # before the slow imports, as the producer's watchdog counts
        plain = replace(request, url=without_route(request.url), visitor=None, inspection=None)
        self._inner.start(plain, partial(self._open().render, request, done, started))

    def close(self) -> None:
        (self._rendering or self._inner).close()

    def _open(self) -> Rendering:
        from sitewalk.fetch.browser.driver import Rendering

        with self._lock:
            if self._rendering is None:
                self._rendering = Rendering(self._options, self._guard, self._inner)
            return self._rendering


def _as_it_opens(options: FetchOptions) -> FetchOptions:
    """Return options that show one page at a time, as a visitor first sees it."""
    return dataclasses.replace(
        options,
        render_js=True,
        render_js_auto=False,
        scroll=False,
        click=None,
        interact=None,
        capture=(),
        screenshots=None,
        tabs=1,
    )
