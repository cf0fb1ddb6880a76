"""Fetching is a transport, and a list of layers around it.

A layer's module has `wrap(inner, options, guard)`, which gives a `Driver` as the transport does.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable
from importlib.util import find_spec
from types import ModuleType

from sitewalk.config.fetching import TRANSPORTS, FetchOptions, Part
from sitewalk.errors import UsageError, missing_extra
from sitewalk.fetch.guard import Guard
from sitewalk.fetch.protocol import Driver
from sitewalk.fetch.threaded import Threaded
from sitewalk.logs import log

_BROWSER = Part("browser", "playwright", "browser", checks=True)

LAYERS: tuple[tuple[Part, Callable[[FetchOptions], bool]], ...] = (
    (_BROWSER, lambda options: options.renders and options.transport != "scrapfly"),
    (Part("folder", checks=True), lambda options: bool(options.folders)),
)
"""The innermost first, each with the test of whether it applies."""


def check_transport(options: FetchOptions) -> None:
    """Raise UsageError, before anything starts, if fetching cannot work here."""
    if options.ca_file:
        from sitewalk.fetch.wire import tls_context

        tls_context(options)
    for part in reversed(_parts(options)):
        if part.package and find_spec(part.package) is None:
            raise missing_extra(part.package, part.extra)
        if part.checks:
            _module(part).check(options)
    if options.transport == "scrapfly" and options.needs_browser:
        name = options.needs_browser.replace("_", "-")
        raise UsageError(f"--{name} needs a browser of our own, which Scrapfly's is not")
    waits = options.wait_for or options.render_wait or options.screenshots
    if waits and not (options.renders or options.transport == "scrapfly"):
        log.warning("--wait-for, --render-wait and --screenshots do nothing without --render-js")


def modules_for(options: FetchOptions) -> list[str]:
    """What a consumer may import while it waits for its first job."""
    return [f"sitewalk.fetch.{part.module}" for part in _parts(options)]


def open_driver(options: FetchOptions, guard: Guard) -> Driver:
    driver: Driver
    if isinstance(options.transport, str):
        driver = _module(TRANSPORTS[options.transport]).open_driver(options, guard)
    else:
        driver = Threaded(options.transport)
    for layer in _layers(options):
        driver = _module(layer).wrap(driver, options, guard)
    return driver


def _layers(options: FetchOptions) -> list[Part]:
    return [layer for layer, applies in LAYERS if applies(options)]


def _parts(options: FetchOptions) -> list[Part]:
    built_in = [TRANSPORTS[options.transport]] if isinstance(options.transport, str) else []
    return built_in + _layers(options)


def _module(part: Part) -> ModuleType:
    return importlib.import_module(f"sitewalk.fetch.{part.module}")
