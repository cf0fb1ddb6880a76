"""Fetching is a transport, and a list of layers around it."""

from __future__ import annotations

import importlib
from importlib.util import find_spec
from types import ModuleType
from typing import NamedTuple

from sitewalk.config.fetching import FetchOptions
from sitewalk.errors import UsageError, missing_extra
from sitewalk.fetch.guard import Guard
from sitewalk.fetch.protocol import Driver
from sitewalk.fetch.threaded import Threaded
from sitewalk.logs import log
from sitewalk.registry import Registry


class Part(NamedTuple):
    """A built-in transport or layer: its module in `sitewalk.fetch`, and what that needs.

    A transport's module has `open_driver(options, guard)`, and a layer's has
    `wrap(inner, options, guard)`. Both return a `Driver`.
    """

    module: str
    package: str | None = None
    extra: str = ""
    has_check: bool = False
    """The module has a `check(options)`, to refuse what cannot work before anything starts."""
    streams: bool = False
    """The transport can write a body to the request's sink."""

    def load(self) -> ModuleType:
        return importlib.import_module(f"sitewalk.fetch.{self.module}")


def register(registry: Registry) -> None:
    requests = Part("via_requests", streams=True)
    curl = Part("libcurl.curl", "pycurl", "curl", streams=True)
    impersonate = Part(
        "libcurl.impersonate", "curl_cffi", "impersonate", has_check=True, streams=True
    )
    registry.add_transport("requests", requests)
    registry.add_transport("curl", curl)
    registry.add_transport("browser", requests)  # under the rendering layer
    registry.add_transport("impersonate", impersonate)
    registry.add_transport("scrapfly", Part("scrapfly", has_check=True))


def _layers(options: FetchOptions) -> list[Part]:
    """Return the layers that these options call for, the innermost first."""
    layers = []
    if options.plugins.has("on_request", "on_response"):  # innermost, so that it sees every request
        layers.append(Part("plugins"))
    if options.renders and options.transport != "scrapfly":
        layers.append(Part("browser", "playwright", "browser", has_check=True))
    if options.renders_shells:
        layers.append(Part("browser.shells"))
    if options.folders:
        layers.append(Part("folder", has_check=True))
    if options.accessibility:
        layers.append(
            Part("browser.inspections", "axe_playwright_python", "accessibility", has_check=True)
        )
    return layers


def check_transport(options: FetchOptions) -> None:
    """Raise UsageError, before anything starts, if fetching cannot work here."""
    if options.ca_file:
        from sitewalk.fetch.wire import tls_context

        tls_context(options)
    for part in reversed(_parts(options)):
        if part.package and find_spec(part.package) is None:
            raise missing_extra(part.package, part.extra)
        if part.has_check:
            part.load().check(options)
    if options.transport == "scrapfly" and options.needs_browser:
        name = options.needs_browser.replace("_", "-")
        raise UsageError(f"--{name} needs a browser of our own, which Scrapfly's is not")
    waits = options.wait_for or options.render_wait or options.screenshots
    if waits and not (options.renders or options.transport == "scrapfly"):
        scope = "apply only to empty shells" if options.renders_shells else "do nothing"
        log.warning("--wait-for, --render-wait and --screenshots %s without --render-js", scope)


def modules_for(options: FetchOptions) -> list[str]:
    """Return what a consumer may import while it waits for its first job."""
    return [f"sitewalk.fetch.{part.module}" for part in _parts(options)]


def can_stream(options: FetchOptions) -> bool:
    """Return whether the transport can write a body to a request's sink."""
    transport = _built_in_transport(options)
    return transport is not None and transport.streams


def open_driver(options: FetchOptions, guard: Guard) -> Driver:
    """Open the transport, inside its layers."""
    driver: Driver
    if transport := _built_in_transport(options):
        driver = transport.load().open_driver(options, guard)
    elif isinstance(options.transport, str):
        from sitewalk.fetch.plugins import PluginTransport

        driver = Threaded(PluginTransport(options.plugins.registry, options.transport, guard))
    else:
        driver = Threaded(options.transport)
    for layer in _layers(options):
        driver = layer.load().wrap(driver, options, guard)
    return driver


def _built_in_transport(options: FetchOptions) -> Part | None:
    if not isinstance(options.transport, str):
        return None
    transport = options.plugins.registry.transports.get(options.transport)
    return transport if isinstance(transport, Part) else None


def _parts(options: FetchOptions) -> list[Part]:
    parts = _layers(options)
    if transport := _built_in_transport(options):
        parts.insert(0, transport)
    return parts
