"""`--transport curl`: all of a consumer's fetches in one libcurl loop, with HTTP/2.

The loop has a thread of its own, so a slow handler holds up no transfer.
"""

from __future__ import annotations

import selectors
import socket
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from hashlib import blake2b
from typing import Any

import pycurl

from sitewalk.config.fetching import FetchOptions
from sitewalk.errors import FetchError
from sitewalk.fetch import wire
from sitewalk.fetch.guard import Guard
from sitewalk.fetch.libcurl import (
    Ending,
    Reception,
    bracketed,
    milliseconds_until,
    proxy_resolves,
    request_options,
    tls_options,
)
from sitewalk.fetch.openfiles import most_idle
from sitewalk.fetch.protocol import Done, Driver, FetchRequest, FetchResponse
from sitewalk.standards.urls import hostname_of, origin_of, port_of, target_of

_READ = selectors.EVENT_READ
_WRITE = selectors.EVENT_WRITE
_NO_PIN = ["none.invalid:1::"]
"""It matches no URL. PycURL ignores an empty list, which would leave the last fetch's pin."""
_EVENTS = {pycurl.POLL_IN: _READ, pycurl.POLL_OUT: _WRITE, pycurl.POLL_INOUT: _READ | _WRITE}
_ACTIONS = {
    _READ: pycurl.CSELECT_IN,
    _WRITE: pycurl.CSELECT_OUT,
    _READ | _WRITE: pycurl.CSELECT_IN | pycurl.CSELECT_OUT,
}
_STOP = -1
"""From a callback, any count but the one that it was given ends the transfer."""
_SWITCH_INTERVAL = 0.0002
"""The loop needs the GIL many times a fetch, and by default waits up to 5 ms for it each time."""


class Fetch:
    """A request, with its deadline and the addresses that it may go to."""

    __slots__ = ("addresses", "deadline", "done", "request")

    def __init__(self, request: FetchRequest, done: Done) -> None:
        self.request = request
        self.done = done
        self.deadline = time.monotonic() + request.timeout
        self.addresses: list[str] = []
        """From the guard. Empty only when a proxy is to resolve the name."""


class Transfer:
    """A libcurl handle that serves one fetch after another, and sets only changed options."""

    def __init__(self, options: FetchOptions) -> None:
        self.handle = pycurl.Curl()
        self._set: dict[str, Any] = {}
        self._shape: object = None
        """What the last fetch had besides its path and query, if it was a plain GET."""
        self._options = options
        self._has_tls = False
        self.handle.setopt(pycurl.BUFFERSIZE, 64 * 1024)
        self.handle.setopt(pycurl.HEADERFUNCTION, self._on_header)
        self.handle.setopt(pycurl.WRITEFUNCTION, self._on_data)

    def prepare(self, fetch: Fetch) -> None:
        self.fetch = fetch
        request = fetch.request
        self._reception = Reception(request)
        self._is_opening_tunnel = request.proxy is not None
        if request.proxy:
            self.handle.setopt(pycurl.PREREQFUNCTION, self._on_connected)
        if not self._has_tls and (request.url.startswith("https") or request.proxy):
            _set_up_tls(self.handle, self._options)
            self._has_tls = True
        self.handle.setopt(pycurl.TIMEOUT_MS, milliseconds_until(fetch.deadline))
        is_plain = request.method == "GET" and request.body is None and not request.proxy
        shape = (origin_of(request.url), request.headers, fetch.addresses) if is_plain else None
        if shape is None or shape != self._shape:
            self._shape = None  # in case an option is refused
            self._set_all(fetch)
            self._shape = shape
        else:
            target = target_of(request.url)
            self._set["REQUEST_TARGET"] = target
            self.handle.setopt(pycurl.REQUEST_TARGET, target)
        if pins := self._set["RESOLVE"]:  # libcurl reads them once, and forgets them in a minute
            self.handle.setopt(pycurl.RESOLVE, pins)

    def _set_all(self, fetch: Fetch) -> None:
        request = fetch.request
        for option, value in _options(fetch).items():
            if self._set.get(option) != value:
                self.handle.setopt(getattr(pycurl, option), value)
                self._set[option] = value
        self.handle.setopt(pycurl.HTTPGET, True)  # undoes both of the following
        if request.method == "HEAD":
            self.handle.setopt(pycurl.NOBODY, True)
        elif request.body:
            self.handle.setopt(pycurl.POSTFIELDS, request.body)

    def result(self, code: int, message: str) -> FetchResponse | FetchError:
        """Return what came of the fetch. `code` is libcurl's, and 0 for success."""
        return self._reception.result(Ending(code, message, self._info))

    def _info(self, name: str) -> Any:
        return self.handle.getinfo(getattr(pycurl, name))

    def _on_connected(self, *_: object) -> int:
        self._is_opening_tunnel = False
        return pycurl.PREREQFUNC_OK

    def _on_header(self, line: bytes) -> int | None:
        return None if self._is_opening_tunnel or self._reception.on_header(line) else _STOP

    def _on_data(self, data: bytes) -> int | None:
        return None if self._reception.on_data(data) else _STOP


def _set_up_tls(handle: pycurl.Curl, options: FetchOptions) -> None:
    for name, value in tls_options(options).items():
        handle.setopt(getattr(pycurl, name), value)
    for folder in (pycurl.CAPATH, pycurl.PROXY_CAPATH):
        with suppress(pycurl.error):  # not every TLS library has such a folder
            handle.unsetopt(folder)  # or the system's authorities would be trusted as well


def _options(fetch: Fetch) -> dict[str, Any]:
    request = fetch.request
    url = fetch.request.url
    connect_to, resolve = _pins(fetch.addresses, port_of(url)) if fetch.addresses else ([], [])
    return {
        **request_options(request, wire.request_headers(request)),
        "CUSTOMREQUEST": request.method,
        "CONNECT_TO": connect_to or _NO_PIN,
        "RESOLVE": resolve,
        "PIPEWAIT": url.startswith("https"),  # for one HTTP/2 connection, rather than many
    }


def _pins(addresses: list[str], port: int) -> tuple[list[str], list[str]]:
    """Send libcurl to these addresses alone, whatever it has resolved or connected to before.

    Several get a made-up name, which keys the connection and which no DNS can answer.
    """
    written = bracketed(addresses)
    if len(written) == 1:
        return [f"::{written[0]}:"], []
    name = blake2b(" ".join(sorted(written)).encode(), digest_size=16).hexdigest() + ".invalid"
    return [f"::{name}:"], [f"+{name}:{port}:{','.join(written)}"]


def open_driver(options: FetchOptions, guard: Guard) -> Driver:
    sys.setswitchinterval(_SWITCH_INTERVAL)
    return CurlDriver(options, guard)


class CurlDriver:
    """Has the guard resolve each request, and hands it to the libcurl loop."""

    def __init__(self, options: FetchOptions, guard: Guard) -> None:
        self._guard = guard
        self._loop = _Loop(options)
        self._closing = False
        self._thread = threading.Thread(target=self._run, name="curl", daemon=True)
        self._thread.start()

    def start(self, request: FetchRequest, done: Done) -> None:
        fetch = Fetch(request, done)
        try:
            known = self._guard.known_addresses(hostname_of(request.url), request.allow_private)
        except FetchError as error:
            done(error.with_traceback(None))
            return
        if known:
            self._send(fetch, known)
        else:
            threading.Thread(target=self._look_up, args=(fetch,), name="dns", daemon=True).start()

    def close(self) -> None:
        self._closing = True
        self._loop.wake()
        self._thread.join()

    def _look_up(self, fetch: Fetch) -> None:
        request = fetch.request
        addresses = []
        asked = hostname_of(request.url), request.allow_private, request.timeout
        try:
            if proxy_resolves(request):
                self._guard.check_for_proxy(*asked)
            else:
                addresses = self._guard.addresses(*asked)
        except FetchError as error:
            fetch.done(error.with_traceback(None))
        else:
            self._send(fetch, addresses)

    def _send(self, fetch: Fetch, addresses: list[str]) -> None:
        if not proxy_resolves(fetch.request):
            fetch.addresses = addresses[:1] if fetch.request.proxy else addresses
        self._loop.add(fetch)

    def _run(self) -> None:
        while not self._closing:
            try:
                self._loop.run_once()
            except Exception as error:  # or each fetch would wait for the producer's watchdog
                self._loop.fail_all(FetchError("transport", f"curl failed: {error!r}"))
        self._loop.close()


class _Loop:
    """The libcurl event loop. Only `add` and `wake` may be called from other threads."""

    def __init__(self, options: FetchOptions) -> None:
        self._options = options
        self._added: deque[Fetch] = deque()
        self._running: dict[pycurl.Curl, Transfer] = {}
        self._idle: list[Transfer] = []
        self._wakeup_reader, self._wakeup_writer = socket.socketpair()
        self._wakeup_writer.setblocking(False)
        self._is_woken = False
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._wakeup_reader, _READ)
        self._watched: set[int] = set()
        self._multi = pycurl.CurlMulti()
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, self._watch)
        self._multi.setopt(pycurl.M_MAXCONNECTS, most_idle())

    def add(self, fetch: Fetch) -> None:
        self._added.append(fetch)
        self.wake()

    def wake(self) -> None:
        if not self._is_woken:
            self._is_woken = True
            with suppress(OSError):  # it is closed
                self._wakeup_writer.send(b"!")

    def run_once(self) -> None:
        """Wait until something happens, and deal with it."""
        multi = self._multi
        wait = multi.timeout()
        for key, events in self._selector.select(None if wait < 0 else wait / 1000):
            if key.fileobj is self._wakeup_reader:
                self._wakeup_reader.recv(64)
                self._is_woken = False
            else:
                multi.socket_action(key.fd, _ACTIONS[events])
        while self._added:
            self._begin(self._added.popleft())
        if multi.timeout() == 0:
            multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)
        _, succeeded, failed = multi.info_read()
        for handle in succeeded:
            self._end(handle, 0, "")
        for handle, code, message in failed:
            self._end(handle, code, message)

    def close(self) -> None:
        for handle in self._running:
            self._multi.remove_handle(handle)
        self._multi.close()
        for transfer in (*self._running.values(), *self._idle):
            transfer.handle.close()
        for each in (self._selector, self._wakeup_reader, self._wakeup_writer):
            each.close()

    def fail_all(self, error: FetchError) -> None:
        while self._running:
            handle, transfer = self._running.popitem()
            with suppress(pycurl.error):
                self._multi.remove_handle(handle)
            transfer.fetch.done(error)

    def _begin(self, fetch: Fetch) -> None:
        try:
            transfer = self._idle.pop() if self._idle else Transfer(self._options)
            transfer.prepare(fetch)
            self._multi.add_handle(transfer.handle)
        except Exception as error:
            fetch.done(FetchError("transport", f"curl refuses the request: {error}", retry=False))
        else:
            self._running[transfer.handle] = transfer

    def _end(self, handle: pycurl.Curl, code: int, message: str) -> None:
        transfer = self._running[handle]
        self._multi.remove_handle(handle)
        result = transfer.result(code, message)
        self._idle.append(self._running.pop(handle))
        transfer.fetch.done(result)

    def _watch(self, what: int, fd: int, *_: object) -> None:
        """Wait for the events that libcurl asks for on one of its sockets."""
        if fd in self._watched:
            self._watched.remove(fd)
            self._selector.unregister(fd)
        if events := _EVENTS.get(what):
            self._selector.register(fd, events)
            self._watched.add(fd)
