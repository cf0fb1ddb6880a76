"""Plug-ins in a fetch: the layer that calls `on_request` and `on_response`, and their transports.

The layer lies right on the transport. So it sees each hop, each retry and each request of a
rendered page, and no cache, archive or log above it sees the headers that it adds.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from queue import SimpleQueue

from msgspec.structs import replace

from sitewalk.config.fetching import FetchOptions
from sitewalk.errors import FetchError, UsageError
from sitewalk.fetch.guard import Guard
from sitewalk.fetch.protocol import Done, Driver, FetchRequest, FetchResponse, Transport
from sitewalk.headers import Headers, checked_header
from sitewalk.plugins import Plugins
from sitewalk.registry import Registry, describe_failure
from sitewalk.standards.urls import hostname_of


def wrap(inner: Driver, options: FetchOptions, guard: Guard) -> Driver:
    return HookLayer(inner, options.plugins)


class HookLayer:
    """Calls the hooks one at a time on its own thread: they need no locks, and stall no socket."""

    def __init__(self, inner: Driver, plugins: Plugins) -> None:
        self._inner = inner
        self._on_request = plugins.hooks("on_request")
        self._on_response = plugins.hooks("on_response")
        self._calls: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._is_closed = False
        threading.Thread(target=self._serve, name="plug-ins", daemon=True).start()

    def start(self, request: FetchRequest, done: Done) -> None:
        self._calls.put(partial(self._send, request, done))

    def close(self) -> None:
        self._is_closed = True
        self._calls.put(None)
        self._inner.close()

    def _serve(self) -> None:
        while (call := self._calls.get()) and not self._is_closed:
            call()
            del call  # an idle thread should not hold a body

    def _send(self, request: FetchRequest, done: Done) -> None:
        try:
            for hook in self._on_request:
                with _failing_the_fetch(hook.plugin, "on_request"):
                    shown = _copy_of(request)
                    hook.function(shown)
                    request = replace(request, headers=_checked_headers(shown, request))
        except FetchError as error:
            done(error)
            return
        if self._on_response:
            done = partial(self._queue_result, request, done)
        self._inner.start(request, done)

    def _queue_result(
        self, request: FetchRequest, done: Done, result: FetchResponse | FetchError
    ) -> None:
        if isinstance(result, FetchError):
            done(result)
        else:
            self._calls.put(partial(self._show_response, request, result, done))

    def _show_response(self, request: FetchRequest, response: FetchResponse, done: Done) -> None:
        try:
            for hook in self._on_response:
                with _failing_the_fetch(hook.plugin, "on_response"):
                    headers = Headers(response.headers.pairs)
                    shown = replace(response, headers=headers, data=deepcopy(response.data))
                    hook.function(_copy_of(request), shown)
        except FetchError as error:
            done(error)
            return
        done(response)


def _copy_of(request: FetchRequest) -> FetchRequest:
    """Return a request that a hook can change without effect on where the real one goes."""
    return replace(request, headers=dict(request.headers), visitor=None, sink=None)


def _checked_headers(changed: FetchRequest, original: FetchRequest) -> dict[str, str]:
    """Return the headers that a hook left. Of two spellings of a name, the one it set wins."""
    if not hasattr(changed.headers, "items"):
        raise UsageError("request.headers must stay a dict")
    headers: dict[str, tuple[str, str]] = {}
    for name, value in changed.headers.items():
        if name in original.headers and original.headers[name] == value:
            headers.setdefault(name.lower(), (name, value))
        else:
            header = checked_header(name, value)
            headers[header[0].lower()] = header
    return dict(headers.values())


@contextmanager
def _failing_the_fetch(plugin: str, place: str) -> Iterator[None]:
    """Turn an error into a FetchError that names the plug-in, with any advice on retrying."""
    try:
        yield
    except FetchError as error:
        message = describe_failure(plugin, place, error)
        raise FetchError(
            error.kind, message, retry=error.retry, wait=error.wait, fatal=error.fatal
        ) from None
    except BaseException as error:  # it may even call sys.exit()
        raise FetchError("plugin", describe_failure(plugin, place, error), retry=False) from None


class PluginTransport:
    """A transport that a plug-in registered, behind the address guard."""

    def __init__(self, registry: Registry, name: str, guard: Guard) -> None:
        self._plugin = registry.transports.plugin_of(name) or ""
        self._place = f"its transport {name}"
        self._guard = guard
        transport = registry.transports[name]
        with registry.transports.running(name):
            self._transport: Transport = transport() if isinstance(transport, type) else transport

    def fetch(self, request: FetchRequest) -> FetchResponse:
        hostname = hostname_of(request.url)
        self._guard.check_for_proxy(hostname, request.allow_private, request.timeout)
        with _failing_the_fetch(self._plugin, self._place):
            response: object = self._transport.fetch(request)
            if not isinstance(response, FetchResponse):
                problem = f"it returned {type(response).__name__}, not a FetchResponse"
                raise FetchError("plugin", problem, fatal=True)
        return response

    def close(self) -> None:
        if hasattr(self._transport, "close"):
            self._transport.close()
