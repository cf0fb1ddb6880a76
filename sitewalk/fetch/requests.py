"""The default transport: requests, one adapter shared by all of a consumer's threads.

It calls the adapter rather than a Session, which would read a redirect's whole body, keep cookies
of its own and cost twice the CPU.
"""

from __future__ import annotations

import http.client
import logging
import ssl
import threading
import time
from contextlib import suppress
from typing import Any

import urllib3
from requests import PreparedRequest, RequestException
from requests.adapters import HTTPAdapter

from sitewalk.config.fetching import FetchOptions
from sitewalk.errors import FetchError
from sitewalk.fetch.connections import POOL_CLASSES, current
from sitewalk.fetch.deadlines import Attempt, Deadlines
from sitewalk.fetch.guard import Guard
from sitewalk.fetch.protocol import Driver, FetchRequest, FetchResponse, declared_size, timed_out
from sitewalk.fetch.threaded import Threaded
from sitewalk.fetch.tls import tls_context, untrusted
from sitewalk.safetext import redact
from sitewalk.standards.urls import hostname_of, port_of

_CHUNK = 256 * 1024
_WORTH_DRAINING = 16 * 1024
_HOSTS_KEPT_OPEN = 32
_ERRORS = (RequestException, urllib3.exceptions.HTTPError, http.client.HTTPException, OSError)


def open_driver(options: FetchOptions, guard: Guard) -> Driver:
    return Threaded(RequestsTransport(options, guard))


class RequestsTransport:
    def __init__(self, options: FetchOptions, guard: Guard) -> None:
        self._guard = guard
        self._adapter = _Adapter(options)
        self._deadlines = Deadlines()
        logging.getLogger("urllib3").setLevel(logging.ERROR)
        if options.insecure:
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)

    def fetch(self, request: FetchRequest) -> FetchResponse:
        attempt = current.attempt = Attempt(request)
        current.guard = self._guard
        if request.proxy:
            self._guard.check_for_proxy(
                hostname_of(request.url), request.allow_private, request.timeout
            )
        self._deadlines.attempts.add(attempt)
        try:
            raw: Any = self._adapter.send(_prepared(request), stream=True, timeout=request.timeout)
            response = _read(raw, request)
        except (*_ERRORS, FetchError) as error:
            failure = _explained(error, request)
            late = attempt.expired or (
                failure.kind == "connection" and time.monotonic() >= attempt.deadline
            )
            raise timed_out(request) if late else failure from None
        finally:
            self._deadlines.attempts.discard(attempt)
        if attempt.expired or (response.incomplete and time.monotonic() >= attempt.deadline):
            raise timed_out(request)
        return response

    def close(self) -> None:
        self._deadlines.close()
        self._adapter.close()


class _Adapter(HTTPAdapter):
    def __init__(self, options: FetchOptions) -> None:
        super().__init__(pool_connections=_HOSTS_KEPT_OPEN, pool_maxsize=128)
        self.poolmanager.pool_classes_by_scheme = POOL_CLASSES
        self._options = options
        self._tls: dict[str, Any] = {}
        self._lock = threading.Lock()

    def get_connection_with_tls_context(self, *args: Any, **more: Any) -> Any:
        request = current.attempt.request
        url, proxy = request.url, request.proxy
        manager = self.poolmanager
        if proxy:
            with self._lock:
                manager = self._manager_for(proxy)
        scheme, hostname = url.partition(":")[0], hostname_of(url)
        secure = scheme == "https" or (proxy or "").startswith("https")
        host = f"[{hostname}]" if ":" in hostname else hostname
        return manager.connection_from_host(
            host, port_of(url), scheme, self._tls_settings() if secure else None
        )

    def _manager_for(self, proxy: str) -> Any:
        if (
            proxy.startswith("socks") and proxy not in self.proxy_manager
        ):  # the connection does SOCKS
            self.proxy_manager[proxy] = urllib3.PoolManager(_HOSTS_KEPT_OPEN, maxsize=128)
        tls = (
            {"proxy_ssl_context": tls_context(self._options)}
            if (proxy.startswith("https") and proxy not in self.proxy_manager)
            else {}
        )
        manager = self.proxy_manager_for(proxy, **tls)
        manager.pool_classes_by_scheme = POOL_CLASSES
        return manager

    def _tls_settings(self) -> dict[str, Any]:
        """One context for all connections, made on first use: loading the authorities is slow."""
        with self._lock:
            if not self._tls:
                context = tls_context(self._options)
                self._tls = {"ssl_context": context, "cert_reqs": context.verify_mode}
        return self._tls

    def cert_verify(self, *args: Any, **more: Any) -> None:
        """The shared context already holds the authorities."""

    def request_url(self, request: PreparedRequest, proxies: Any) -> str:
        """Only its form matters: the connection sends the exact target, unquoted by urllib3."""
        ours = current.attempt.request
        forwarded = ours.proxy and ours.proxy.startswith("http") and ours.url.startswith("http:")
        return ours.url if forwarded else "/"

    def build_response(self, req: PreparedRequest, resp: Any) -> Any:
        return resp


def _prepared(request: FetchRequest) -> PreparedRequest:
    headers: dict[str, Any] = {"Accept-Encoding": "gzip, deflate, br"}
    for name, value in request.headers.items():
        if name.lower() == "accept-encoding":
            headers.pop("Accept-Encoding", None)
        headers[name] = value if value.isascii() else _header_bytes(name, value)
    if request.body is not None:
        headers = {
            name: value for name, value in headers.items() if name.lower() != "content-length"
        }
        headers["Content-Length"] = str(len(request.body))
    prepared = PreparedRequest()
    prepared.method, prepared.url, prepared.body = request.method, request.url, request.body
    prepared.headers = headers  # type: ignore[assignment]
    return prepared


def _header_bytes(name: str, value: str) -> bytes:
    """A cookie goes back as the bytes that came. What a user typed goes as UTF-8."""
    with suppress(UnicodeEncodeError):
        if name.lower() == "cookie":
            return value.encode("latin-1")
    return value.encode("utf-8", "replace")


def _read(raw: urllib3.HTTPResponse, request: FetchRequest) -> FetchResponse:
    response = FetchResponse(raw.status, current.headers)
    try:
        if limit := request.body_limit(response.headers):
            _read_body(raw, response, limit)
        elif (
            request.method == "HEAD"
            or (declared_size(response.headers) or _CHUNK) <= _WORTH_DRAINING
        ):
            with suppress(*_ERRORS):  # cheaper than a new connection
                raw.read(_WORTH_DRAINING + 1, decode_content=False)
    finally:
        raw.close()
        raw.release_conn()
    return response


def _read_body(raw: urllib3.HTTPResponse, response: FetchResponse, limit: int) -> None:
    chunks, size = [], 0
    try:
        while size <= limit and (
            chunk := raw.read1(min(_CHUNK, limit + 1 - size), decode_content=True)
        ):
            chunks.append(chunk)
            size += len(chunk)
    except urllib3.exceptions.DecodeError:
        if not chunks:
            coding = response.headers.get("content-encoding")
            raise FetchError("protocol", f"the body is not valid {coding}", retry=False) from None
        response.incomplete = True
    except _ERRORS:
        response.incomplete = True
    response.body = b"".join(chunks)[:limit]
    response.truncated = size > limit


def _explained(error: BaseException, request: FetchRequest) -> FetchError:
    """requests and urllib3 wrap the real cause in up to three layers."""
    causes = [error]
    while len(causes) < 10:
        last = causes[-1]
        inner = (getattr(last, "reason", None), *last.args, last.__cause__)
        cause = next((each for each in inner if isinstance(each, BaseException)), None)
        if cause is None:
            break
        causes.append(cause)
    cause = causes[-1]
    reason = getattr(cause, "strerror", None) or str(cause)[:200] or type(cause).__name__
    if isinstance(cause, FetchError):
        return cause
    if isinstance(cause, ssl.SSLCertVerificationError):
        return untrusted(cause.verify_message)
    if isinstance(cause, TimeoutError):
        return timed_out(request)
    if request.proxy and "Tunnel connection failed" in reason:
        answer = reason.partition(": ")[2]
        return FetchError(
            "proxy", f"{redact(request.proxy)} answered {answer}", retry=answer[:1] != "4"
        )
    if isinstance(cause, ssl.SSLError) and not isinstance(cause, ssl.SSLEOFError):
        return FetchError("tls", f"TLS failed: {cause.reason or reason}", retry=False)
    if isinstance(cause, OSError):
        return FetchError("connection", f"the connection broke: {reason}")
    return FetchError("protocol", f"the answer is not valid HTTP: {reason}")
