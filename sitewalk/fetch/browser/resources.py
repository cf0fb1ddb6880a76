"""What one page asks for as it renders, fetched by the transport under the page's own rules."""

from __future__ import annotations

import asyncio
import re
import socket
import time
from collections.abc import Hashable, Mapping

from sitewalk.config.fetching import FetchOptions
from sitewalk.errors import FetchError
from sitewalk.fetch.browser.capture import Capture
from sitewalk.fetch.browser.cookies import PageCookies
from sitewalk.fetch.browser.proxy import open_socket
from sitewalk.fetch.guard import Guard
from sitewalk.fetch.protocol import Driver, FetchRequest, FetchResponse
from sitewalk.headers import merged
from sitewalk.safetext import counted, printable
from sitewalk.standards.domains import site_of
from sitewalk.standards.urls import hostname_of, origin_of, target_of

MAX_BYTES = 32 * 1024**2
LIFETIME = 300.0
_OVERHEAD = 4096
_FORBIDDEN = re.compile(r"no-store|no-cache", re.I)
_MAX_AGE = re.compile(r"\bmax-age=(\d{1,9})", re.I)


class Cache:
    """A response is reused only for a request with the same cookies, credentials and proxy."""

    def __init__(self) -> None:
        self._entries: dict[Hashable, tuple[float, FetchResponse]] = {}
        """The least recently used first."""
        self._size = 0

    def get(self, request: FetchRequest) -> FetchResponse | None:
        key = _key(request)
        if key not in self._entries:
            return None
        expires, response = self._entries[key] = self._entries.pop(key)
        return response if time.monotonic() < expires else None

    def put(self, request: FetchRequest, response: FetchResponse) -> None:
        headers = response.headers
        key = _key(request)
        control = ",".join(headers.get_all("cache-control"))
        personal = "set-cookie" in headers or re.search(
            r"\*|referer", ",".join(headers.get_all("vary")), re.I
        )
        if response.status != 200 or personal or _FORBIDDEN.search(control):
            return
        max_age = _MAX_AGE.search(control)
        lifetime = min(int(max_age[1]), LIFETIME) if max_age else LIFETIME
        if key in self._entries:
            self._drop(key)
        self._entries[key] = time.monotonic() + lifetime, response
        self._size += _size(response)
        while self._size > MAX_BYTES:
            self._drop(next(iter(self._entries)))

    def _drop(self, key: Hashable) -> None:
        self._size -= _size(self._entries.pop(key)[1])


def _key(request: FetchRequest) -> Hashable:
    headers = frozenset(pair for pair in request.headers.items() if pair[0].lower() != "referer")
    return request.url, request.proxy, request.allow_private, headers


def _size(response: FetchResponse) -> int:
    return len(response.body or b"") + _OVERHEAD


MAX_REQUESTS = 1000
AT_ONCE = 6
TIME_SHARE = 0.5
"""Of the page's time, for one resource. A script that never comes must not cost the page."""
_FAILURES_KEPT = 10
_THE_BROWSERS_OWN = ("accept", "cookie", "referer", "range")


class Resources:
    """Fetches what one page asks for, and keeps count."""

    def __init__(
        self, options: FetchOptions, guard: Guard, plain: Driver, cache: Cache, page: FetchRequest
    ) -> None:
        self.cookies = PageCookies(page)
        self.failures: dict[str, str] = {}
        """The reason, by URL. A query may hold a token, so it is left out."""
        self.capture = Capture(options.capture, page.max_body)
        self.unauthorized: dict[str, None] = {}
        self.faults: dict[str, str] = {}
        """As `failures`, of the site's own URLs whose last try got no answer, a 429 or a 5xx."""
        self.requests = 0
        """Those that were sent: not those that the cache answered."""
        self._over_the_limit = False
        self._options = options
        self._guard = guard
        self._plain = plain
        self._cache = cache
        self._page = page
        # A seed has leave to be private until its name is resolved, even if it then proves public.
        self._page_is_private = page.allow_private and guard.was_private(hostname_of(page.url))
        self._turns = asyncio.Semaphore(AT_ONCE)

    def last_fault(self) -> str | None:
        return next((f"{url} failed ({why})" for url, why in reversed(self.faults.items())), None)

    def warnings(self) -> list[str]:
        said = []
        if self._over_the_limit:
            said.append(f"it made more than {MAX_REQUESTS:,} requests, and the rest were refused")
        if dropped := self.capture.dropped:
            said.append(f"--capture left out {counted(dropped, 'response')}: raise --max-body")
        return said

    async def fetch(
        self, url: str, method: str, headers: Mapping[str, str], body: bytes | None, static: bool
    ) -> FetchResponse | None:
        """None if it failed. The browser follows a redirect itself, and comes back with the hop."""
        request = self._request(url)
        request.method = method
        request.body = body
        request.headers = self._headers(url, headers)
        cacheable = static and method == "GET"
        if cacheable and (cached := self._cache.get(request)):
            return cached
        try:
            response = await self._send(request)
        except FetchError as error:
            self._note(url, str(error))
            self._note_fault(url, str(error))
            return None
        is_fault = response.status == 429 or response.status >= 500
        self._note_fault(url, f"HTTP {response.status}" if is_fault else None)
        if response.status == 401 and not static and self._is_on_site(url):
            self.unauthorized[_without_query(url)] = None
        elif response.status < 300:  # the app has renewed its token, and asked again
            self.unauthorized.pop(_without_query(url), None)
        if response.status >= 400:
            self._note(url, f"HTTP {response.status}")
        if cacheable:
            self._cache.put(request, response)
        return response

    def dial(self, url: str) -> socket.socket:
        try:
            return open_socket(self._request(url), self._guard)
        except FetchError as error:
            self._note(url, str(error))
            raise

    async def _send(self, request: FetchRequest) -> FetchResponse:
        if self.requests >= MAX_REQUESTS:
            self._over_the_limit = True
            raise FetchError("render", f"the page made more than {MAX_REQUESTS} requests")
        self.requests += 1
        loop = asyncio.get_running_loop()
        answers: asyncio.Queue[FetchResponse | FetchError] = asyncio.Queue()

        def done(result: FetchResponse | FetchError) -> None:
            loop.call_soon_threadsafe(answers.put_nowait, result)

        async with self._turns:
            self._plain.start(request, done)
            result = await answers.get()
        if isinstance(result, FetchError):
            raise result
        if result.truncated or result.incomplete:
            why = "is larger than --max-body" if result.truncated else "broke off"
            raise FetchError("render", f"the body {why}")
        return result

    def _request(self, url: str) -> FetchRequest:
        page = self._page
        allow_private = self._options.allow_private or bool(
            self._page_is_private and self._is_on_site(url)
        )
        return FetchRequest(
            origin_of(url) + target_of(url),
            proxy=page.proxy,
            timeout=page.timeout * TIME_SHARE,
            max_body=page.max_body,
            allow_private=allow_private,
            is_page=False,
        )

    def _is_on_site(self, url: str) -> bool:
        return site_of(hostname_of(url)) == site_of(hostname_of(self._page.url))

    def _headers(self, url: str, asked: Mapping[str, str]) -> dict[str, str]:
        """The browser never holds the user's headers. They are added here, for one origin."""
        own_origin = origin_of(url) == origin_of(self._page.url)
        headers = {}
        for name, value in asked.items():
            if name.lower() == "cookie":
                kept = value if own_origin else self.cookies.without_given(value)
                if kept:
                    headers[name] = kept.encode("utf-8", "replace").decode("latin-1")
            elif not name.lower().startswith(("sec-ch-ua", "accept-encoding")):
                headers[name] = value
        if not own_origin:
            return headers
        given = self._page.headers.items()
        return merged(headers, {k: v for k, v in given if k.lower() not in _THE_BROWSERS_OWN})

    def _note_fault(self, url: str, reason: str | None) -> None:
        self.faults.pop(name := _without_query(url), None)
        if reason and self._is_on_site(url) and len(self.faults) < MAX_REQUESTS:
            self.faults[name] = printable(reason)

    def _note(self, url: str, reason: str) -> None:
        if len(self.failures) < _FAILURES_KEPT:
            self.failures[_without_query(url)] = printable(reason)


def _without_query(url: str) -> str:
    return (origin_of(url) + target_of(url).partition("?")[0])[:500]
