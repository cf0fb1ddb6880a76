"""The transports by name. Each module has `open_driver(options, guard)`."""

from __future__ import annotations

import importlib
from importlib.util import find_spec

from sitewalk.config.fetching import FetchOptions
from sitewalk.errors import missing_extra
from sitewalk.fetch.guard import Guard
from sitewalk.fetch.protocol import Driver
from sitewalk.fetch.threaded import Threaded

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
    if not isinstance(options.transport, str):
        return None
    renders = options.render_js or options.render_js_auto
    return "browser" if renders and options.transport != "scrapfly" else options.transport


def check_transport(options: FetchOptions) -> None:
    """Raise UsageError, before anything starts, if the transport cannot work here.

    A module other than the default's may add a `check(options)` of its own.
    """
    name = transport_name(options)
    if options.ca_file:
        from sitewalk.fetch.tls import tls_context

        tls_context(options)
    if name is None:
        return
    needs = TRANSPORTS[name]
    if needs and find_spec(needs[0]) is None:
        raise missing_extra(*needs)
    if name in ("browser", "impersonate", "scrapfly"):
        importlib.import_module(f"sitewalk.fetch.{name}").check(options)


def open_driver(options: FetchOptions, guard: Guard) -> Driver:
    name = transport_name(options)
    if name is None:
        return Threaded(options.transport)
    driver: Driver = importlib.import_module(f"sitewalk.fetch.{name}").open_driver(options, guard)
    return driver
