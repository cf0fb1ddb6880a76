"""A transport with a browser's TLS and HTTP/2 fingerprint and headers, from curl_cffi.

libcurl never asks DNS: each name is pinned to the addresses that the guard gave.
"""

from __future__ import annotations

import re
import time
from typing import Any, get_args
from urllib.parse import SplitResult, urlsplit

from curl_cffi import Curl, CurlECode, CurlError, CurlInfo, CurlOpt
from curl_cffi.curl import CURL_WRITEFUNC_ERROR
from curl_cffi.requests.impersonate import REAL_TARGET_MAP, BrowserTypeLiteral

from sitewalk.config.fetching import FetchOptions
from sitewalk.config.values import unknown
from sitewalk.errors import FetchError, UsageError
from sitewalk.fetch import wire
from sitewalk.fetch.bodies import Body
from sitewalk.fetch.guard import Guard
from sitewalk.fetch.idle import Idle
from sitewalk.fetch.protocol import Driver, FetchRequest, FetchResponse, timed_out
from sitewalk.fetch.threaded import Threaded
from sitewalk.fetch.tls import ca_bundle, untrusted
from sitewalk.headers import Headers
from sitewalk.standards.addresses import is_address
from sitewalk.standards.urls import hostname_of, origin_of, port_of, target_of

_HANDLES_KEPT = 64
_OUR_AGENT = FetchOptions().user_agent
_REASON = re.compile(r"curl: \(\d+\) (.*?)\. See https://", re.S)
_BROKEN = (
    CurlECode.GOT_NOTHING,
    CurlECode.SEND_ERROR,
    CurlECode.RECV_ERROR,
    CurlECode.PARTIAL_FILE,
    CurlECode.HTTP2,
    CurlECode.HTTP2_STREAM,
)


def check(options: FetchOptions) -> None:
    known = get_args(BrowserTypeLiteral)
    if options.impersonate not in known:
        names = ", ".join(name for name in known if not any(map(str.isdigit, name)))
        problem = unknown("browser for --impersonate", options.impersonate, known)
        raise UsageError(f"{problem} (there are {names}, and versions such as chrome131)")


def open_driver(options: FetchOptions, guard: Guard) -> Driver:
    return Threaded(ImpersonatingTransport(options, guard))


class ImpersonatingTransport:
    def __init__(self, options: FetchOptions, guard: Guard) -> None:
        self._options = options
        self._guard = guard
        self._ca_bundle = ca_bundle(options)
        self._idle: Idle[Curl] = Idle(_HANDLES_KEPT)

    def fetch(self, request: FetchRequest) -> FetchResponse:
        deadline = time.monotonic() + request.timeout
        pins = self._pins(request)
        # A handle keeps its connection, so it serves only requests that may go where that goes.
        route = origin_of(request.url), request.proxy, *pins
        curl = self._idle.take(route) or Curl()
        answer = _Answer(request)
        try:
            self._prepare(curl, request)
            curl.setopt(CurlOpt.RESOLVE, pins)
            curl.setopt(CurlOpt.HEADERFUNCTION, answer.header)
            curl.setopt(CurlOpt.WRITEFUNCTION, answer.write)
            curl.setopt(CurlOpt.TIMEOUT_MS, max(1, round((deadline - time.monotonic()) * 1000)))
            curl.perform()
        except CurlError as error:
            return answer.despite(error, curl.getinfo(CurlInfo.HTTP_CONNECTCODE))
        finally:
            curl.clean_handles_and_buffers()
            curl.reset()
            self._idle.keep(route, curl)
        return answer.response()

    def close(self) -> None:
        self._idle.close()

    def _pins(self, request: FetchRequest) -> list[str]:
        """The checked addresses of the names that libcurl will have to connect to."""
        hostname, proxy = hostname_of(request.url), urlsplit(request.proxy or "")
        names = []
        if proxy.scheme in ("", "socks4", "socks5"):
            names.append((hostname, port_of(request.url), request.allow_private))
        else:
            self._guard.check_for_proxy(hostname, request.allow_private, request.timeout)
        if proxy.hostname:
            names.append((proxy.hostname, _proxy_port(proxy), True))
        pins = []
        for name, port, private in names:
            addresses = self._guard.addresses(name, private, request.timeout / len(names))
            if not is_address(name):
                spelt = (f"[{each}]" if ":" in each else each for each in addresses)
                # Without the plus, a name that begins with a minus would mean "unpin".
                pins.append(f"+{name}:{port}:{','.join(spelt)}")
        return pins

    def _prepare(self, curl: Curl, request: FetchRequest) -> None:
        options, verify = self._options, int(not self._options.insecure)
        curl.impersonate(REAL_TARGET_MAP.get(options.impersonate, options.impersonate))
        is_forwarded = (request.proxy or "").startswith("http") and request.url.startswith("http:")
        settings: dict[CurlOpt, Any] = {
            CurlOpt.URL: request.url,
            CurlOpt.REQUEST_TARGET: request.url if is_forwarded else target_of(request.url),
            CurlOpt.NOSIGNAL: 1,
            CurlOpt.HTTPHEADER: _header_lines(request),
            CurlOpt.ACCEPT_ENCODING: "",
            CurlOpt.PROXY: request.proxy or "",
            CurlOpt.NOPROXY: "",
            CurlOpt.SUPPRESS_CONNECT_HEADERS: 1,
            CurlOpt.CAINFO: self._ca_bundle,
            CurlOpt.PROXY_CAINFO: self._ca_bundle,
            CurlOpt.SSL_VERIFYPEER: verify,
            CurlOpt.SSL_VERIFYHOST: verify * 2,
            CurlOpt.PROXY_SSL_VERIFYPEER: verify,
            CurlOpt.PROXY_SSL_VERIFYHOST: verify * 2,
        }
        if request.proxy:
            settings[CurlOpt.PROXYPORT] = _proxy_port(urlsplit(request.proxy))
        if request.method == "HEAD":
            settings[CurlOpt.NOBODY] = 1
        elif request.method != "GET" or request.body is not None:
            settings[CurlOpt.CUSTOMREQUEST] = request.method
            if request.body is not None or request.method in ("POST", "PUT", "PATCH"):
                settings[CurlOpt.POSTFIELDSIZE] = len(request.body or b"")
                settings[CurlOpt.POSTFIELDS] = request.body or b""
        for option, value in settings.items():
            curl.setopt(option, value)


def _proxy_port(proxy: SplitResult) -> int:
    return proxy.port or {"http": 80, "https": 443}.get(proxy.scheme, 1080)


def _header_lines(request: FetchRequest) -> list[bytes]:
    """Our own defaults would give the game away, so the browser's stand in their place."""
    headers, given = wire.request_headers(request), Headers(request.headers)
    if "accept-encoding" not in given:
        del headers["Accept-Encoding"]
    if given.get("user-agent") == _OUR_AGENT:
        headers.pop("User-Agent", None)
    if headers.get("Accept", b"").startswith(b"text/html,application/xhtml+xml,"):
        del headers["Accept"]
    unwanted = [
        b"%s:" % name for name in (b"content-type", b"expect") if name.decode() not in given
    ]
    return [
        *(name.encode() + (b": " + value if value else b";") for name, value in headers.items()),
        *unwanted,
    ]


class _Answer:
    """A response, as libcurl hands it over: decompressed, since a browser also asks for zstd."""

    def __init__(self, request: FetchRequest) -> None:
        self._request = request
        self._lines: list[bytes] = []
        self._headers = Headers()
        self._body: Body | None = None
        self._has_data = False

    def header(self, line: bytes) -> int:
        if self._body:  # a trailer
            return len(line)
        if line.strip(b"\r\n"):
            self._lines.append(line)
            return len(line)
        first, *rest = self._lines
        self._lines = []
        if (status := int(first.split()[1][:3])) >= 200:
            self._headers = Headers.parse(rest)
            plain = (pair for pair in self._headers.pairs if pair[0].lower() != "content-encoding")
            self._body = Body(self._request, status, Headers(plain))
        return self._taken(line)

    def write(self, chunk: bytes) -> int:
        if self._body:
            self._has_data = True
            self._body.add(chunk)
        return self._taken(chunk)

    def response(self, broke_off: bool = False) -> FetchResponse:
        if self._body is None:
            raise wire.headers_cut_short()
        response = self._body.finish(broke_off)
        response.headers = self._headers
        return response

    def despite(self, error: CurlError, tunnel_status: object) -> FetchResponse:
        """What there is of the response, or else a FetchError is raised."""
        hopeless = error.code == CurlECode.OPERATION_TIMEDOUT or (
            error.code == CurlECode.BAD_CONTENT_ENCODING and not self._has_data
        )
        if self._body is None or (hopeless and self._body.wanted):
            raise _explained(error, self._request, tunnel_status) from None
        return self.response(broke_off=True)

    def _taken(self, data: bytes) -> int:
        return CURL_WRITEFUNC_ERROR if self._body and not self._body.hungry else len(data)


def _explained(error: CurlError, request: FetchRequest, tunnel_status: object) -> FetchError:
    code, words = error.code, _REASON.search(str(error))
    reason = words[1] if words else str(error)
    if code == CurlECode.OPERATION_TIMEDOUT:
        return timed_out(request)
    if code == CurlECode.PEER_FAILED_VERIFICATION:
        return untrusted(reason)
    if request.proxy and isinstance(tunnel_status, int) and tunnel_status >= 300:
        return wire.tunnel_refused(request.proxy, str(tunnel_status))
    if code in (CurlECode.COULDNT_CONNECT, CurlECode.PROXY):
        return wire.unreachable(request, reason)
    if code == CurlECode.SSL_CONNECT_ERROR:
        return FetchError("tls", f"TLS failed: {reason}", retry="SYSCALL" in reason)
    if code in _BROKEN and "Too large" not in reason:
        return FetchError("connection", f"the connection broke: {reason}")
    return FetchError("protocol", f"the answer is not valid HTTP: {reason}", retry=False)
