"""One fetch on a libcurl handle: its options going in, and its answer or error coming out."""

from __future__ import annotations

import math
import os
import re
import time
from contextlib import suppress
from hashlib import blake2b
from typing import Any

import pycurl

from sitewalk.config.fetching import FetchOptions
from sitewalk.errors import FetchError
from sitewalk.fetch import wire
from sitewalk.fetch.bodies import Body
from sitewalk.fetch.protocol import Done, FetchRequest, FetchResponse, timed_out
from sitewalk.fetch.tls import ca_bundle, untrusted
from sitewalk.headers import Headers
from sitewalk.standards.urls import origin_of, port_of, target_of

_STATUS = re.compile(rb"HTTP/\S+\s+([1-9]\d\d)")
_STOP = -1
"""From a callback, any count but the one that it was given ends the transfer."""
# libcurl's error codes, not all of which pycurl names.
_UNREACHABLE = (5, 6, 7, 97)
_BROKEN = (16, 18, 52, 55, 56, 92)
_HANDSHAKE_FAILED, _NOT_TRUSTED, _TOO_LARGE = 35, 60, 100


class Fetch:
    __slots__ = ("addresses", "deadline", "done", "request")

    def __init__(self, request: FetchRequest, done: Done) -> None:
        self.request = request
        self.done = done
        self.deadline = time.monotonic() + request.timeout
        self.addresses: list[str] = []
        """From the guard. Empty only when a proxy is to resolve the name."""


class Transfer:
    """It serves one fetch after another. Only the options that differ are set again."""

    def __init__(self, options: FetchOptions) -> None:
        self.handle = handle = pycurl.Curl()
        self._set: dict[int, Any] = {}
        self._options, self._has_tls = options, False
        for option, value in {
            pycurl.NOSIGNAL: True,
            pycurl.NOPROXY: "",
            pycurl.HTTP_CONTENT_DECODING: False,  # it would fail on a coding that it does not know
            pycurl.BUFFERSIZE: 64 * 1024,
            pycurl.HEADERFUNCTION: self._on_header,
            pycurl.WRITEFUNCTION: self._on_data,
        }.items():
            handle.setopt(option, value)

    def prepare(self, fetch: Fetch) -> None:
        self.fetch, request = fetch, fetch.request
        self._lines: list[bytes] = []
        self._header_bytes = 0
        self._body: Body | None = None
        self._in_tunnel_talks = request.proxy is not None
        if request.proxy:
            self.handle.setopt(pycurl.PREREQFUNCTION, self._on_connected)
        if not self._has_tls and (request.url.startswith("https") or request.proxy):
            _set_up_tls(self.handle, self._options)
            self._has_tls = True
        for option, value in _options(fetch).items():
            if self._set.get(option) != value:
                self.handle.setopt(option, value)
                self._set[option] = value
        self.handle.setopt(pycurl.HTTPGET, True)  # undoes both of the following
        if request.method == "HEAD":
            self.handle.setopt(pycurl.NOBODY, True)
        elif request.body:
            self.handle.setopt(pycurl.POSTFIELDS, request.body)
        time_left = math.ceil((fetch.deadline - time.monotonic()) * 1000)
        self.handle.setopt(pycurl.TIMEOUT_MS, min(max(time_left, 1), 2**31 - 1))

    def result(self, code: int, message: str) -> FetchResponse | FetchError:
        """`code` is libcurl's, and 0 for success."""
        body, self._body = self._body, None
        if code == pycurl.E_OPERATION_TIMEDOUT and (body is None or body.wanted):
            return self._late()
        if body is None:
            return self._failure(code, message)
        try:
            return body.finish(broke_off=code != 0)
        except FetchError as error:
            return error

    def _on_connected(self, *_: object) -> int:
        self._in_tunnel_talks = False
        return pycurl.PREREQFUNC_OK

    def _on_header(self, line: bytes) -> int | None:
        if self._in_tunnel_talks or self._body:  # the proxy's own headers, or trailers
            return None
        self._header_bytes += len(line)
        if self._header_bytes > wire.MAX_HEADER_BYTES:
            return _STOP
        if not line.startswith((b"\r", b"\n")):
            self._lines.append(line)
            return None
        lines, self._lines = self._lines, []
        if not (match := _STATUS.match(lines[0] if lines else b"")):
            return _STOP
        status = int(match[1])
        if status < 200 and status != 101:
            return None
        self._body = Body(self.fetch.request, status, Headers.parse(lines[1:]))
        return None if self._body.hungry else _STOP

    def _on_data(self, data: bytes) -> int | None:
        if (body := self._body) is None:
            return _STOP
        body.add(data)
        return None if body.hungry else _STOP

    def _late(self) -> FetchError:
        request = self.fetch.request
        never_connected = not (self._header_bytes or self.handle.getinfo(pycurl.LOCAL_PORT) > 0)
        return wire.unreachable(request, "timed out") if never_connected else timed_out(request)

    def _failure(self, code: int, message: str) -> FetchError:
        request = self.fetch.request
        if self._header_bytes > wire.MAX_HEADER_BYTES or code == _TOO_LARGE:
            return wire.headers_too_large()
        if request.proxy and (status := self.handle.getinfo(pycurl.HTTP_CONNECTCODE)) >= 300:
            return wire.tunnel_refused(request.proxy, str(status))
        if code in _UNREACHABLE:
            errno = self.handle.getinfo(pycurl.OS_ERRNO) if code == pycurl.E_COULDNT_CONNECT else 0
            return wire.unreachable(request, os.strerror(errno) if errno else message)
        if code == _NOT_TRUSTED:
            return untrusted(message.rpartition(": ")[2])
        hung_up = any(word in message for word in ("unexpected eof", "reset", "SYSCALL"))
        if code == _HANDSHAKE_FAILED and not hung_up:
            return FetchError("tls", f"TLS failed: {message}", retry=False)
        if code == 0:
            return wire.headers_cut_short()
        if code in (*_BROKEN, _HANDSHAKE_FAILED):
            return FetchError("connection", f"the connection broke: {message}")
        reason = "it has no status" if code == pycurl.E_WRITE_ERROR else message
        return FetchError("protocol", f"the answer is not valid HTTP: {reason}")


def _set_up_tls(handle: pycurl.Curl, options: FetchOptions) -> None:
    verify, authorities = not options.insecure, os.fsencode(ca_bundle(options))
    for peer, host, file, folder in (
        (pycurl.SSL_VERIFYPEER, pycurl.SSL_VERIFYHOST, pycurl.CAINFO, pycurl.CAPATH),
        (
            pycurl.PROXY_SSL_VERIFYPEER,
            pycurl.PROXY_SSL_VERIFYHOST,
            pycurl.PROXY_CAINFO,
            pycurl.PROXY_CAPATH,
        ),
    ):
        handle.setopt(peer, verify)
        handle.setopt(host, 2 * verify)
        handle.setopt(file, authorities)
        with suppress(pycurl.error):  # not every TLS library has such a folder
            handle.unsetopt(folder)  # or the system's authorities would be trusted as well


def _options(fetch: Fetch) -> dict[int, Any]:
    request = fetch.request
    url, proxy = request.url, request.proxy or ""
    is_forwarded = proxy.startswith("http") and url.startswith("http:")
    connect_to, resolve = _pins(fetch.addresses, port_of(url)) if fetch.addresses else ([], [])
    return {
        pycurl.URL: origin_of(url),
        pycurl.REQUEST_TARGET: url if is_forwarded else target_of(url),
        pycurl.CUSTOMREQUEST: request.method,
        pycurl.HTTPHEADER: _header_lines(request),
        pycurl.PROXY: proxy.encode(),
        pycurl.CONNECT_TO: connect_to,
        pycurl.RESOLVE: resolve,
        pycurl.PIPEWAIT: url.startswith("https"),  # for one HTTP/2 connection, rather than many
    }


def _pins(addresses: list[str], port: int) -> tuple[list[str], list[str]]:
    """Send libcurl to these addresses alone, whatever it has resolved or connected to before.

    Several get a made-up name, which keys the connection and which no DNS can answer.
    """
    written = [f"[{address}]" if ":" in address else address for address in addresses]
    if len(written) == 1:
        return [f"::{written[0]}:"], []
    name = blake2b(" ".join(sorted(written)).encode(), digest_size=16).hexdigest() + ".invalid"
    return [f"::{name}:"], [f"+{name}:{port}:{','.join(written)}"]


def _header_lines(request: FetchRequest) -> list[bytes]:
    """To libcurl `Name;` is an empty header, and `Name:` takes away one of its own."""
    headers = wire.request_headers(request)
    lines = [name.encode() + (b": " + value if value else b";") for name, value in headers.items()]
    if request.body:
        given = {name.lower() for name in headers}
        lines += [f"{name}:".encode() for name in ("content-type", "expect") if name not in given]
    return lines
