"""urllib3's connections, made to pass the guard, keep to a deadline and send the exact target."""

from __future__ import annotations

import http.client
import io
import socket
import threading
import time
from collections.abc import Hashable, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, urlsplit

from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.connectionpool import HTTPConnectionPool, HTTPSConnectionPool

from sitewalk.errors import FetchError
from sitewalk.fetch import wire
from sitewalk.fetch.bodies import BODILESS_STATUSES
from sitewalk.fetch.guard import Guard, connect
from sitewalk.fetch.openfiles import Idle
from sitewalk.fetch.protocol import FetchRequest, declared_size
from sitewalk.headers import Headers
from sitewalk.standards.urls import host_of, origin_of, target_of

_TICK = 0.1
_BUFFER = 64 * 1024
"""Most pages then come in one read with their headers. Each read gives up the GIL twice."""


class Attempt:
    """A fetch under way, and the socket that it is waiting on."""

    __slots__ = ("deadline", "expired", "may_resend", "request", "sock")

    def __init__(self, request: FetchRequest) -> None:
        self.request = request
        self.deadline = time.monotonic() + request.timeout
        self.expired = False
        self.may_resend = False
        """It went out on a kept connection, and nothing has come back."""
        self.sock: Any = None

    @property
    def time_left(self) -> float:
        return max(self.deadline - time.monotonic(), 0.001)


class Deadlines:
    """Shuts the socket of every attempt that is past its deadline, which wakes whoever reads it."""

    def __init__(self) -> None:
        self.attempts: set[Attempt] = set()
        self._closed = threading.Event()
        threading.Thread(target=self._watch, name="deadlines", daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _watch(self) -> None:
        while not self._closed.wait(_TICK):
            now = time.monotonic()
            for attempt in self.attempts.copy():
                if attempt.deadline <= now and (sock := attempt.sock) is not None:
                    attempt.expired = True
                    with suppress(OSError):  # beneath TLS, whose state is the other thread's
                        socket.socket.shutdown(getattr(sock, "socket", sock), socket.SHUT_RDWR)


class _Current(threading.local):
    """This thread's fetch, which urllib3 has no way to pass down to a connection."""

    attempt: Attempt
    guard: Guard
    idle: Idle[_Guarded]


current = _Current()


class WireResponse(http.client.HTTPResponse):
    """A response that reads its own headers.

    http.client drops all that follow a malformed one, refuses more than a hundred, and takes
    `103 Early Hints` for the answer.
    It stands in for urllib3's response, which would parse them twice more.
    """

    connection: _Guarded
    fields: Headers

    def begin(self) -> None:
        self.fp = io.BufferedReader(self.fp.detach(), _BUFFER)
        self._bytes_left = wire.MAX_HEADER_BYTES
        while True:
            self.version_string, self.status, self.reason = self._read_status()  # type: ignore[attr-defined]
            current.attempt.may_resend = False
            headers = Headers.parse(self._header_lines())
            if self.status >= 200 or self.status == 101:
                break
        self.fields = headers
        self.chunked = "chunked" in (headers.get("transfer-encoding") or "").lower()
        self.chunk_left = None
        self.length = None if self.chunked else declared_size(headers)
        if self.status in (101, *BODILESS_STATUSES) or current.attempt.request.method == "HEAD":
            self.chunked = False
            self.length = 0
        self.length_remaining = self.length
        connection = (headers.get("connection") or "").lower()
        is_persistent = self.version_string == "HTTP/1.1" or "keep-alive" in connection
        stays_open = is_persistent and "close" not in connection
        is_framed = self.status != 101 and (self.chunked or self.length is not None)
        self.will_close = not (stays_open and is_framed)

    def _header_lines(self) -> list[bytes]:
        lines: list[bytes] = []
        while True:
            line = self.fp.readline(self._bytes_left)
            self._bytes_left -= len(line)
            if not self._bytes_left:
                raise wire.headers_too_large()
            if not line:
                raise wire.headers_cut_short()
            if line in (b"\r\n", b"\n"):
                return lines
            lines.append(line)

    def get_redirect_location(self) -> None:
        """Return None, so that urllib3 follows no redirect."""

    def release(self, is_read: bool) -> None:
        """Keep the connection for another request, if this one has left nothing on it."""
        self.close()
        current.attempt.sock = None  # its deadline is no longer this socket's
        if is_read and not self.will_close and not current.attempt.expired:
            current.idle.keep(route(), self.connection)
        else:
            self.connection.close()


def route() -> Hashable:
    """Return the key of the connections that the request may use under the address guard."""
    request = current.attempt.request
    return origin_of(request.url), request.proxy, request.allow_private


class _Guarded(HTTPConnection):
    response_class = WireResponse

    def _new_conn(self) -> socket.socket:
        attempt = current.attempt
        guard = current.guard
        request = attempt.request
        hostname = self._dns_host.strip("[]")
        try:
            if request.proxy and request.proxy.startswith("socks"):
                sock = _through_socks(request.proxy, hostname, self.port)
            else:  # with an HTTP proxy, this host is the proxy, which is trusted
                private = request.allow_private or request.proxy is not None
                sock = connect(
                    guard.addresses(hostname, private, attempt.time_left),
                    self.port,
                    attempt.deadline,
                )
        except (OSError, FetchError) as error:
            raise _unreachable(error) from None
        sock.settimeout(attempt.time_left)  # bounds the TLS handshake as a whole
        attempt.sock = sock
        return sock

    def request(
        self, method: str, url: str, body: Any = None, headers: Any = None, **_: Any
    ) -> None:
        """Send the request in one write, with the exact target. `headers` may hold a proxy's."""
        attempt = current.attempt
        exact = target_of(attempt.request.url) if url.startswith("/") else attempt.request.url
        head = _head(f"{method} {exact} HTTP/1.1", host_of(attempt.request.url), headers)
        if self.sock is not None:
            self.sock.settimeout(attempt.time_left)
        self.send(head + body if body else head)

    def send(self, data: Any) -> None:
        current.attempt.sock = self.sock
        super().send(data)

    def getresponse(self) -> Any:
        answer: Any = WireResponse(self.sock)
        answer.connection = self
        answer.headers = {}
        try:
            answer.begin()
        except BaseException:
            answer.close()
            self.close()
            raise
        return answer


def _head(line: str, host: str, headers: Mapping[str, bytes | str]) -> bytes:
    lines = [line.encode("ascii")]
    if "host" not in map(str.lower, headers):
        lines.append(b"Host: " + host.encode("ascii"))
    for name, value in headers.items():
        raw = value.encode() if isinstance(value, str) else value
        lines.append(b"%b: %b" % (name.encode(), raw))
    head = b"\r\n".join(lines)
    if not head.count(b"\r") == head.count(b"\n") == len(lines) - 1:
        raise FetchError("transport", "a request header holds a line break", retry=False)
    return head + b"\r\n\r\n"


def kept_connection() -> _Guarded | None:
    """Return an idle connection for the current request, which the server has not closed."""
    while connection := current.idle.take(route()):
        if connection.is_connected:
            break
        connection.close()
    current.attempt.may_resend = connection is not None
    return connection


def _unreachable(error: OSError | FetchError) -> FetchError:
    request = current.attempt.request
    if isinstance(error, FetchError) and (error.kind == "private_address" or not request.proxy):
        return error
    return wire.unreachable(request, getattr(error, "strerror", None) or str(error) or "timed out")


def _through_socks(proxy: str, hostname: str, port: int) -> socket.socket:
    import socks

    attempt = current.attempt
    guard = current.guard
    parts = urlsplit(proxy)
    remote_dns = parts.scheme in ("socks5h", "socks4a")
    if not remote_dns:
        hostname = guard.addresses(hostname, attempt.request.allow_private, attempt.time_left)[0]
    address = guard.addresses(parts.hostname or "", True, attempt.time_left)[0]
    sock = socks.socksocket(socket.AF_INET6 if ":" in address else socket.AF_INET)
    attempt.sock = sock
    version = socks.SOCKS5 if parts.scheme.startswith("socks5") else socks.SOCKS4
    login = (part and unquote(part) for part in (parts.username, parts.password))
    sock.set_proxy(version, address, parts.port or 1080, remote_dns, *login)
    sock.settimeout(attempt.time_left)
    sock.connect((hostname, port))
    return sock


class _GuardedTls(_Guarded, HTTPSConnection):
    pass


class _Pool(HTTPConnectionPool):
    """Makes connections. `current.idle` keeps them, with one bound for all hosts."""

    ConnectionCls = _Guarded

    def _get_conn(self, timeout: float | None = None) -> Any:
        return kept_connection() or self._new_conn()

    def _put_conn(self, conn: Any) -> None:
        """Do nothing: urllib3 calls this only after a failure, with the connection closed."""


class _TlsPool(_Pool, HTTPSConnectionPool):
    ConnectionCls = _GuardedTls


POOL_CLASSES = {"http": _Pool, "https": _TlsPool}
