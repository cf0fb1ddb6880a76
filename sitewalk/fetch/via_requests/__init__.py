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
from functools import lru_cache
from typing import Any, cast

import urllib3
from requests import PreparedRequest, RequestException
from requests.adapters import HTTPAdapter

from sitewalk.config.fetching import FetchOptions
from sitewalk.errors import FetchError
from sitewalk.fetch import wire
from sitewalk.fetch.bodies import Body
from sitewalk.fetch.guard import Guard
from sitewalk.fetch.openfiles import Idle, most_idle
from sitewalk.fetch.protocol import Driver, FetchRequest, FetchResponse, timed_out
from sitewalk.fetch.threaded import Threaded
from sitewalk.fetch.via_requests.connections import (
    POOL_CLASSES,
    Attempt,
    Deadlines,
    WireResponse,
    current,
    kept_connection,
    route,
)
from sitewalk.fetch.wire import tls_context, untrusted
from sitewalk.standards.urls import hostname_of, origin_of, port_of

_CHUNK = 256 * 1024
_ERRORS = (RequestException, urllib3.exceptions.HTTPError, http.client.HTTPException, OSError)


def open_driver(options: FetchOptions, guard: Guard) -> Driver:
    return Threaded(RequestsTransport(options, guard))


class RequestsTransport:
    """Makes each request on a kept or a new connection, within its deadline."""

    def __init__(self, options: FetchOptions, guard: Guard) -> None:
        self._guard = guard
        self._adapter = _Adapter(options)
        self._deadlines = Deadlines()
        self._idle: Idle[Any] = Idle(most_idle())
        logging.getLogger("urllib3").setLevel(logging.ERROR)
        if options.insecure:
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)

    def fetch(self, request: FetchRequest) -> FetchResponse:
        attempt = Attempt(request)
        current.attempt = attempt
        current.guard = self._guard
        current.idle = self._idle
        if request.proxy:
            self._guard.check_for_proxy(
                hostname_of(request.url), request.allow_private, request.timeout
            )
        self._deadlines.attempts.add(attempt)
        try:
            return _read(self._send(attempt), attempt)
        finally:
            self._deadlines.attempts.discard(attempt)

    def close(self) -> None:
        self._deadlines.close()
        self._idle.close()

    def _send(self, attempt: Attempt) -> WireResponse:
        request = attempt.request
        try:
            answer = _send_on_idle_connection(request) or self._adapter.send(
                _prepared(request), stream=True, timeout=attempt.time_left
            )
        except (*_ERRORS, FetchError) as error:
            failure = _as_fetch_error(error, request)
        else:
            return cast("WireResponse", answer)
        is_broken = failure.kind == "connection"
        if attempt.expired or (is_broken and time.monotonic() >= attempt.deadline):
            raise timed_out(request)
        if is_broken and attempt.may_resend and request.method in ("GET", "HEAD"):
            self._idle.forget(route())  # the server closed it just as we used it
            return self._send(attempt)
        raise failure


class _Adapter(HTTPAdapter):
    def __init__(self, options: FetchOptions) -> None:
        super().__init__(pool_maxsize=1)
        self.poolmanager.pool_classes_by_scheme = POOL_CLASSES
        self._options = options
        self._tls: dict[str, Any] = {}
        self._lock = threading.Lock()
        self._pool = lru_cache(maxsize=64)(self._make_pool)

    def get_connection_with_tls_context(self, *args: Any, **more: Any) -> Any:
        request = current.attempt.request
        return self._pool(origin_of(request.url), request.proxy)

    def _make_pool(self, origin: str, proxy: str | None) -> Any:
        manager = self.poolmanager
        if proxy and not proxy.startswith("socks"):  # the connection does SOCKS
            with self._lock:
                manager = self._manager_for(proxy)
        scheme = origin.partition(":")[0]
        hostname = hostname_of(origin)
        secure = scheme == "https" or (proxy or "").startswith("https")
        host = f"[{hostname}]" if ":" in hostname else hostname
        return manager.connection_from_host(
            host, port_of(origin), scheme, self._tls_settings() if secure else None
        )

    def _manager_for(self, proxy: str) -> Any:
        tls = {}
        if proxy.startswith("https") and proxy not in self.proxy_manager:
            tls["proxy_ssl_context"] = tls_context(self._options)
        manager = self.proxy_manager_for(proxy, **tls)
        manager.pool_classes_by_scheme = POOL_CLASSES
        return manager

    def _tls_settings(self) -> dict[str, Any]:
        """Return the TLS context of all connections. It is slow to make, so it is made late."""
        with self._lock:
            if not self._tls:
                context = tls_context(self._options)
                self._tls = {"ssl_context": context, "cert_reqs": context.verify_mode}
        return self._tls

    def cert_verify(self, *args: Any, **more: Any) -> None:
        """Do nothing: the shared context already holds the authorities."""

    def request_url(self, request: PreparedRequest, proxies: Any) -> str:
        """Return a stand-in of the right form. The connection sends the exact target."""
        ours = current.attempt.request
        forwarded = ours.proxy and ours.proxy.startswith("http") and ours.url.startswith("http:")
        return ours.url if forwarded else "/"

    def build_response(self, req: PreparedRequest, resp: Any) -> Any:
        return resp


def _send_on_idle_connection(request: FetchRequest) -> WireResponse | None:
    """Send a plain request past the adapter, if a connection is open for it."""
    if request.proxy or request.body or not (connection := kept_connection()):
        return None
    try:
        connection.request(request.method, "/", None, wire.request_headers(request))
    except BaseException:
        connection.close()
        raise
    answer: WireResponse = connection.getresponse()
    return answer


def _prepared(request: FetchRequest) -> PreparedRequest:
    prepared = PreparedRequest()
    prepared.method = request.method
    prepared.url = request.url
    prepared.body = request.body
    prepared.headers = wire.request_headers(request)  # type: ignore[assignment]
    return prepared


def _read(answer: WireResponse, attempt: Attempt) -> FetchResponse:
    body = Body(attempt.request, answer.status, answer.fields)
    is_read = False
    try:
        while body.wants_more and answer.length != 0 and (chunk := answer.read1(_CHUNK)):
            body.add(chunk)
        is_read = body.wants_more and not answer.length
    except (*_ERRORS, ValueError):  # the last is for a chunk of negative size
        pass
    finally:
        answer.release(is_read)
    is_late = attempt.expired or (not is_read and time.monotonic() >= attempt.deadline)
    if is_late and body.wanted and body.wants_more:
        raise timed_out(attempt.request)
    return body.finish(broke_off=not is_read)


def _as_fetch_error(error: BaseException, request: FetchRequest) -> FetchError:
    """Describe the real cause, which requests and urllib3 wrap in up to three layers."""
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
        return wire.tunnel_refused(request.proxy, reason.partition(": ")[2])
    if isinstance(cause, ssl.SSLError) and not isinstance(cause, ssl.SSLEOFError):
        return FetchError("tls", f"TLS failed: {cause.reason or reason}", retry=False)
    if isinstance(cause, OSError):
        return FetchError("connection", f"the connection broke: {reason}")
    return FetchError("protocol", f"the answer is not valid HTTP: {reason}")
