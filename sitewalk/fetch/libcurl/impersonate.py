"""A transport with a browser's TLS and HTTP/2 fingerprint and headers, from curl_cffi.

libcurl never asks DNS: each name is pinned to the addresses that the guard gave.
"""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from typing import get_args
from urllib.parse import SplitResult, urlsplit

from curl_cffi import Curl, CurlError, CurlInfo, CurlOpt
from curl_cffi.curl import CURL_WRITEFUNC_ERROR
from curl_cffi.requests.impersonate import REAL_TARGET_MAP, BrowserTypeLiteral

from sitewalk.config.fetching import FetchOptions
from sitewalk.config.values import unknown
from sitewalk.errors import FetchError, UsageError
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
from sitewalk.fetch.openfiles import Idle
from sitewalk.fetch.protocol import Driver, FetchRequest, FetchResponse
from sitewalk.fetch.threaded import Threaded
from sitewalk.headers import Headers
from sitewalk.standards.addresses import is_address
from sitewalk.standards.urls import hostname_of, origin_of, port_of

_HANDLES_KEPT = 64
_OUR_AGENT = FetchOptions().user_agent
_REASON = re.compile(r"curl: \(\d+\) (.*?)\. See https://", re.S)


def check(options: FetchOptions) -> None:
    known = get_args(BrowserTypeLiteral)
    if options.impersonate not in known:
        names = ", ".join(name for name in known if not any(map(str.isdigit, name)))
        problem = unknown("browser for --impersonate", options.impersonate, known)
        raise UsageError(f"{problem} (there are {names}, and versions such as chrome131)")


def open_driver(options: FetchOptions, guard: Guard) -> Driver:
    return Threaded(ImpersonatingTransport(options, guard))


class ImpersonatingTransport:
    """Makes each request as the chosen browser would."""

    def __init__(self, options: FetchOptions, guard: Guard) -> None:
        self._options = options
        self._guard = guard
        self._tls = tls_options(options)
        self._idle: Idle[Curl] = Idle(_HANDLES_KEPT)

    def fetch(self, request: FetchRequest) -> FetchResponse:
        deadline = time.monotonic() + request.timeout
        pins = self._pins(request)
        # A handle keeps its connection, so it serves only requests that may go where that goes.
        route = origin_of(request.url), request.proxy, *pins
        curl = self._idle.take(route) or Curl()
        reception = Reception(request)
        code = 0
        message = ""
        try:
            try:
                self._prepare(curl, request)
                curl.setopt(CurlOpt.RESOLVE, pins)
                curl.setopt(CurlOpt.HEADERFUNCTION, _callback(reception.on_header))
                curl.setopt(CurlOpt.WRITEFUNCTION, _callback(reception.on_data))
                curl.setopt(CurlOpt.TIMEOUT_MS, milliseconds_until(deadline))
                curl.perform()
            except CurlError as error:
                words = _REASON.search(str(error))
                code = error.code
                message = words[1] if words else str(error)
            result = reception.result(Ending(code, message, lambda n: curl.getinfo(CurlInfo[n])))
        finally:
            curl.clean_handles_and_buffers()
            curl.reset()
            self._idle.keep(route, curl)
        if isinstance(result, FetchError):
            raise result
        return result

    def close(self) -> None:
        self._idle.close()

    def _pins(self, request: FetchRequest) -> list[str]:
        """Return the guard's addresses for each name that libcurl will connect to."""
        hostname = hostname_of(request.url)
        proxy = urlsplit(request.proxy or "")
        names = []
        if not proxy_resolves(request):
            names.append((hostname, port_of(request.url), request.allow_private))
        else:
            self._guard.check_for_proxy(hostname, request.allow_private, request.timeout)
        if proxy.hostname:
            names.append((proxy.hostname, _proxy_port(proxy), True))
        pins = []
        for name, port, private in names:
            addresses = self._guard.addresses(name, private, request.timeout / len(names))
            if not is_address(name):
                # Without the plus, a name that begins with a minus would mean "unpin".
                pins.append(f"+{name}:{port}:{','.join(bracketed(addresses))}")
        return pins

    def _prepare(self, curl: Curl, request: FetchRequest) -> None:
        browser = self._options.impersonate
        curl.impersonate(REAL_TARGET_MAP.get(browser, browser))
        settings = {**self._tls, **request_options(request, _headers(request))}
        settings.update(ACCEPT_ENCODING="", SUPPRESS_CONNECT_HEADERS=1)
        if request.proxy:
            settings["PROXYPORT"] = _proxy_port(urlsplit(request.proxy))
        if request.method == "HEAD":
            settings["NOBODY"] = 1
        elif request.method != "GET" or request.body is not None:
            settings["CUSTOMREQUEST"] = request.method
            if request.body is not None or request.method in ("POST", "PUT", "PATCH"):
                settings["POSTFIELDSIZE"] = len(request.body or b"")
                settings["POSTFIELDS"] = request.body or b""
        for option, value in settings.items():
            curl.setopt(CurlOpt[option], value)


def _proxy_port(proxy: SplitResult) -> int:
    return proxy.port or {"http": 80, "https": 443}.get(proxy.scheme, 1080)


def _headers(request: FetchRequest) -> dict[str, bytes]:
    """Return the headers to send, less our own defaults, which the browser's replace."""
    headers = wire.request_headers(request)
    given = Headers(request.headers)
    if "accept-encoding" not in given:
        del headers["Accept-Encoding"]
    if given.get("user-agent") == _OUR_AGENT:
        headers.pop("User-Agent", None)
    if headers.get("Accept", b"").startswith(b"text/html,application/xhtml+xml,"):
        del headers["Accept"]
    return headers


def _callback(take: Callable[[bytes], bool]) -> Callable[[bytes], int]:
    return lambda data: len(data) if take(data) else CURL_WRITEFUNC_ERROR
