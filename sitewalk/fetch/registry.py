"""The transports by name. Each module has `open_driver(options, guard)`."""

from __future__ import annotations

import importlib
from importlib.util import find_spec

from sitewalk.config.fetching import FetchOptions
from sitewalk.errors import missing_extra
from sitewalk.fetch.guard import Guard
from sitewalk.fetch.protocol import Driver
from sitewalk.fetch.threaded import Threaded
from sitewalk.logs import log

# Each transport's module in this package, and the package and extra that it needs.
TRANSPORTS: dict[str, tuple[str, str] | None] = {
    "requests": None,
    "curl": ("pycurl", "curl"),
    "browser": ("playwright", "browser"),
    "impersonate": ("curl_cffi", "impersonate"),
    "scrapfly": None,
}


def transport_name(options: FetchOptions) -> str | None:
    """None for the user's own. Rendering means the browser, unless Scrapfly does it."""
    if (options.render_js or options.render_js_auto) and options.transport != "scrapfly":
        return "browser"
    return options.transport if isinstance(options.transport, str) else None


def check_transport(options: FetchOptions) -> None:
    """Raise UsageError, before anything starts, if the transport cannot work here.

    A module other than the default's may add a `check(options)` of its own.
    """
    if options.ca_file:
        from sitewalk.fetch.tls import tls_context

        tls_context(options)
    names = dict.fromkeys((transport_name(options), _plain_name(options)))
    for name in filter(None, names):
        needs = TRANSPORTS[name]
        if needs and find_spec(needs[0]) is None:
            raise missing_extra(*needs)
        if name in ("browser", "impersonate", "scrapfly"):
            importlib.import_module(f"sitewalk.fetch.{name}").check(options)
    waits = options.wait_for or options.render_wait
    if (waits or options.screenshots) and not names.keys() & {"browser", "scrapfly"}:
        log.warning("--wait-for, --render-wait and --screenshots do nothing without --render-js")


def open_driver(options: FetchOptions, guard: Guard) -> Driver:
    return _open(transport_name(options), options, guard)


def open_plain_driver(options: FetchOptions, guard: Guard) -> Driver:
    """The transport that makes the requests for the browser."""
    return _open(_plain_name(options), options, guard)


def _plain_name(options: FetchOptions) -> str | None:
    if not isinstance(options.transport, str):
        return None
    return "requests" if options.transport == "browser" else options.transport


def _open(name: str | None, options: FetchOptions, guard: Guard) -> Driver:
    if name is None:
        return Threaded(options.transport)
    driver: Driver = importlib.import_module(f"sitewalk.fetch.{name}").open_driver(options, guard)
    return driver
