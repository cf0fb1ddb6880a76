"""urllib3's connections, made to pass the guard, keep to a deadline and send the exact target."""

from __future__ import annotations

import http.client
import io
import socket
import threading
from typing import Any
from urllib.parse import unquote, urlsplit

from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.connectionpool import HTTPConnectionPool, HTTPSConnectionPool

from sitewalk.errors import FetchError
from sitewalk.fetch.deadlines import Attempt
from sitewalk.fetch.guard import Guard, connect
from sitewalk.headers import Headers
from sitewalk.safetext import redact
from sitewalk.standards.urls import host_of, target_of

MAX_HEADER_BYTES = 256 * 1024
_FRAMING = ("content-length", "transfer-encoding", "content-encoding", "connection", "keep-alive")


class _Current(threading.local):
    """urllib3 has no way to pass a request's own facts down to its connection."""

    attempt: Attempt
    guard: Guard
    headers: Headers


current = _Current()


class _Response(http.client.HTTPResponse):
    """Reads the headers itself. http.client drops all that follow a malformed one, refuses more
    than a hundred, and takes `103 Early Hints` for the answer."""

    _stream: Any = None

    def begin(self) -> None:
        self._stream = self.fp
        try:
            super().begin()
        finally:
            if self.fp is not None:
                self.fp = self._stream

    def _read_status(self) -> tuple[str, int, str]:
        while True:
            status: tuple[str, int, str] = super()._read_status()  # type: ignore[misc]
            if self._stream is None:  # a proxy's answer to CONNECT
                return status
            headers = Headers.parse(self._header_lines())
            if status[1] >= 200 or status[1] == 101:
                break
        current.headers = headers
        framing = [f"{name}: {', '.join(values)}\r\n" for name, values in _framing(headers)]
        self.fp = io.BytesIO("".join(framing).encode("latin-1"))  # type: ignore[assignment]
        return status

    def _header_lines(self) -> list[bytes]:
        lines, left = [], MAX_HEADER_BYTES
        while (line := self.fp.readline(left)) not in (b"\r\n", b"\n"):
            left -= len(line)
            if not left:
                raise FetchError("protocol", "the headers are larger than 256 KiB", retry=False)
            if not line:
                raise FetchError("connection", "the connection closed in the middle of the headers")
            lines.append(line)
        return lines


def _framing(headers: Headers) -> list[tuple[str, list[str]]]:
    found = [(name, headers.get_all(name)) for name in _FRAMING if name in headers]
    return [(name, values[:1] if name == "content-length" else values) for name, values in found]


class _Guarded(HTTPConnection):
    response_class = _Response
    _attempt: Attempt | None = None

    def _new_conn(self) -> socket.socket:
        attempt, guard = current.attempt, current.guard
        request, hostname = attempt.request, self._dns_host.strip("[]")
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

    def putrequest(
        self, method: str, url: str, skip_host: bool = False, skip_accept_encoding: bool = False
    ) -> None:
        request = current.attempt.request
        exact = target_of(request.url) if url.startswith("/") else request.url
        super().putrequest(method, exact, skip_host, skip_accept_encoding)

    def send(self, data: Any) -> None:
        attempt = current.attempt
        if self._attempt is not None and self._attempt is not attempt:
            self._attempt.sock = None  # its deadline is no longer this socket's
        self._attempt = attempt
        attempt.sock = self.sock
        super().send(data)


def _unreachable(error: OSError | FetchError) -> FetchError:
    request = current.attempt.request
    reason = getattr(error, "strerror", None) or str(error) or "timed out"
    if isinstance(error, FetchError) and (error.kind == "private_address" or not request.proxy):
        return error
    if request.proxy:
        return FetchError("proxy", f"cannot connect through {redact(request.proxy)}: {reason}")
    return FetchError("connect", f"cannot connect to {host_of(request.url)}: {reason}")


def _through_socks(proxy: str, hostname: str, port: int) -> socket.socket:
    import socks

    attempt, guard, parts = current.attempt, current.guard, urlsplit(proxy)
    remote_dns = parts.scheme in ("socks5h", "socks4a")
    if not remote_dns:
        hostname = guard.addresses(hostname, attempt.request.allow_private, attempt.time_left)[0]
    address = guard.addresses(parts.hostname or "", True, attempt.time_left)[0]
    sock = attempt.sock = socks.socksocket(socket.AF_INET6 if ":" in address else socket.AF_INET)
    version = socks.SOCKS5 if parts.scheme.startswith("socks5") else socks.SOCKS4
    login = (part and unquote(part) for part in (parts.username, parts.password))
    sock.set_proxy(version, address, parts.port or 1080, remote_dns, *login)
    sock.settimeout(attempt.time_left)
    sock.connect((hostname, port))
    return sock


class _GuardedTls(_Guarded, HTTPSConnection):
    pass


class _Pool(HTTPConnectionPool):
    ConnectionCls = _Guarded


class _TlsPool(HTTPSConnectionPool):
    ConnectionCls = _GuardedTls


POOL_CLASSES = {"http": _Pool, "https": _TlsPool}
