"""What the two libcurl transports share: options, header parsing, caps and error mapping.

pycurl and curl_cffi spell libcurl's options alike, so they are given here by name.
"""

from __future__ import annotations

import math
import os
import re
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from sitewalk.config.fetching import FetchOptions
from sitewalk.errors import FetchError
from sitewalk.fetch import wire
from sitewalk.fetch.bodies import Body
from sitewalk.fetch.protocol import FetchRequest, FetchResponse, timed_out
from sitewalk.fetch.wire import ca_bundle
from sitewalk.headers import Headers
from sitewalk.standards.urls import origin_of, target_of

_STATUS = re.compile(rb"HTTP/\S+\s+([1-9]\d\d)")
# libcurl's error codes, not all of which either binding names.
_UNREACHABLE = (5, 6, 7, 97)
_BROKEN = (16, 18, 52, 55, 56, 92)
_COULD_NOT_CONNECT = 7
_STOPPED = 23
_TIMED_OUT = 28
_HANDSHAKE_FAILED = 35
_NOT_TRUSTED = 60
_TOO_LARGE = 100


class Ending(NamedTuple):
    """What libcurl says of a transfer that is over."""

    code: int
    message: str
    info: Callable[[str], Any]
    """Reads one of the handle's figures, by name."""


def tls_options(options: FetchOptions) -> dict[str, Any]:
    verify = int(not options.insecure)
    own = {
        "SSL_VERIFYPEER": verify,
        "SSL_VERIFYHOST": 2 * verify,
        "CAINFO": os.fsencode(ca_bundle(options)),
    }
    return own | {f"PROXY_{name}": value for name, value in own.items()}


def request_options(request: FetchRequest, headers: Mapping[str, bytes]) -> dict[str, Any]:
    """Return libcurl's options for one request."""
    url = request.url
    proxy = request.proxy or ""
    # To libcurl `Name;` is an empty header, and `Name:` takes away one of its own.
    lines = [name.encode() + (b": " + value if value else b";") for name, value in headers.items()]
    if request.method != "GET" or request.body:
        given = {name.lower() for name in headers}
        lines += [f"{name}:".encode() for name in ("content-type", "expect") if name not in given]
    is_forwarded = proxy.startswith("http") and url.startswith("http:")
    # libcurl resends any request that breaks on a kept connection, even if it was acted on.
    needs_own_connection = int(request.method not in ("GET", "HEAD"))
    return {
        "FRESH_CONNECT": needs_own_connection,
        "FORBID_REUSE": needs_own_connection,
        "URL": origin_of(url),
        "REQUEST_TARGET": url if is_forwarded else target_of(url),
        "HTTPHEADER": lines,
        "PROXY": proxy.encode(),
        "NOPROXY": "",
        "NOSIGNAL": 1,
        "HTTP_CONTENT_DECODING": 0,  # `Body` does that, within the cap
    }


def milliseconds_until(deadline: float) -> int:
    return min(max(math.ceil((deadline - time.monotonic()) * 1000), 1), 2**31 - 1)


def proxy_resolves(request: FetchRequest) -> bool:
    return request.proxy is not None and not request.proxy.startswith(("socks4:", "socks5:"))


def bracketed(addresses: Iterable[str]) -> list[str]:
    return [f"[{address}]" if ":" in address else address for address in addresses]


class Reception:
    """Gathers one response from libcurl's callbacks, within the caps."""

    def __init__(self, request: FetchRequest) -> None:
        self._request = request
        self._lines: list[bytes] = []
        self._header_bytes = 0
        self._body: Body | None = None

    def on_header(self, line: bytes) -> bool:
        """Take one header line, and return whether the transfer should go on."""
        if self._body:  # a trailer
            return True
        self._header_bytes += len(line)
        if self._header_bytes > wire.MAX_HEADER_BYTES:
            return False
        if not line.startswith((b"\r", b"\n")):
            self._lines.append(line)
            return True
        lines = self._lines
        self._lines = []
        if not (match := _STATUS.match(lines[0] if lines else b"")):
            return False
        status = int(match[1])
        if status < 200 and status != 101:
            return True
        self._body = Body(self._request, status, Headers.parse(lines[1:]))
        return self._body.wants_more

    def on_data(self, data: bytes) -> bool:
        if (body := self._body) is None:
            return False
        body.add(data)
        return body.wants_more

    def result(self, ending: Ending) -> FetchResponse | FetchError:
        body = self._body
        self._body = None
        if body is None or (body.wanted and ending.code == _TIMED_OUT):
            return self._failure(ending)
        try:
            return body.finish(broke_off=ending.code != 0)
        except FetchError as error:
            return error

    def _failure(self, ending: Ending) -> FetchError:
        request = self._request
        code, message, info = ending
        if code == _TIMED_OUT:
            if self._header_bytes or info("LOCAL_PORT") > 0:  # it had connected
                return timed_out(request)
            return wire.unreachable(request, "timed out")
        if (
            self._header_bytes > wire.MAX_HEADER_BYTES
            or code == _TOO_LARGE
            or "Too large" in message
        ):
            return wire.headers_too_large()
        if request.proxy and (status := info("HTTP_CONNECTCODE")) >= 300:
            return wire.tunnel_refused(request.proxy, str(status))
        if code in _UNREACHABLE:
            errno = info("OS_ERRNO") if code == _COULD_NOT_CONNECT else 0
            return wire.unreachable(request, os.strerror(errno) if errno else message)
        if code == _NOT_TRUSTED:
            return wire.untrusted(message.rpartition(": ")[2])
        hung_up = any(word in message for word in ("unexpected eof", "reset", "SYSCALL"))
        if code == _HANDSHAKE_FAILED and not hung_up:
            return FetchError("tls", f"TLS failed: {message}", retry=False)
        if code == 0:
            return wire.headers_cut_short()
        if code in (*_BROKEN, _HANDSHAKE_FAILED):
            return FetchError("connection", f"the connection broke: {message}")
        reason = "it has no status" if code == _STOPPED else message
        return FetchError("protocol", f"the answer is not valid HTTP: {reason}")
