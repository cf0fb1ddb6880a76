"""What one page asks for as it renders, fetched by the transport under the page's own rules."""

from __future__ import annotations

import asyncio
import re
import socket
import time
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import msgspec
from cachetools import TLRUCache

from sitewalk.answers import Answer, answer_to
from sitewalk.config.fetching import FetchOptions
from sitewalk.errors import FetchError
from sitewalk.fetch.browser.cookies import PageCookies
from sitewalk.fetch.browser.proxy import open_socket
from sitewalk.fetch.guard import Guard
from sitewalk.fetch.protocol import Driver, FailedCall, FetchRequest, FetchResponse
from sitewalk.headers import merged
from sitewalk.safetext import counted, printable, redact_api_keys
from sitewalk.standards.charsets import declared_charset, decode
from sitewalk.standards.domains import site_of
from sitewalk.standards.patterns import Patterns
from sitewalk.standards.retry_after import retry_after
from sitewalk.standards.urls import hostname_of, origin_of, target_of

MAX_BYTES = 32 * 1024**2
LIFETIME = 300.0
_OVERHEAD = 4096
_FORBIDDEN = re.compile(r"no-store|no-cache", re.I)
_VARIES_BY_PAGE = re.compile(r"\*|referer", re.I)
_MAX_AGE = re.compile(r"\bmax-age=(\d{1,9})", re.I)


class Cache:
    """Keeps scripts and styles for requests with the same cookies, credentials and proxy."""

    def __init__(self) -> None:
        self._responses: TLRUCache[Hashable, FetchResponse] = TLRUCache(
            MAX_BYTES, _expiry, getsizeof=_size
        )

    def get(self, request: FetchRequest) -> FetchResponse | None:
        return self._responses.get(_key(request))

    def put(self, request: FetchRequest, response: FetchResponse) -> None:
        if _is_cacheable(response) and _size(response) <= MAX_BYTES:
            self._responses[_key(request)] = response


def _is_cacheable(response: FetchResponse) -> bool:
    headers = response.headers
    if response.status != 200 or "set-cookie" in headers:
        return False
    if _VARIES_BY_PAGE.search(",".join(headers.get_all("vary"))):
        return False
    return not _FORBIDDEN.search(",".join(headers.get_all("cache-control")))


def _expiry(key: Hashable, response: FetchResponse, now: float) -> float:
    max_age = _MAX_AGE.search(",".join(response.headers.get_all("cache-control")))
    if max_age is None:
        return now + LIFETIME
    return now + min(int(max_age[1]), LIFETIME)


def _key(request: FetchRequest) -> Hashable:
    headers = frozenset(pair for pair in request.headers.items() if pair[0].lower() != "referer")
    return request.url, request.proxy, request.allow_private, headers


def _size(response: FetchResponse) -> int:
    return len(response.body or b"") + _OVERHEAD


class Capture:
    """Keeps one page's API responses that `--capture` matches, up to a size in all."""

    def __init__(self, patterns: Sequence[str], room: int) -> None:
        self.kept: list[dict[str, Any]] = []
        self.dropped = 0
        self._patterns = Patterns(patterns)
        self._room = room

    @property
    def has_matched(self) -> bool:
        return bool(self.kept or self.dropped)

    def offer(self, url: str, method: str, response: FetchResponse) -> None:
        is_hop = answer_to(response.status) in (Answer.MOVED, Answer.UNCHANGED)
        if method == "OPTIONS" or is_hop or not self._patterns.match(url):
            return
        body = response.body or b""
        if len(body) > self._room:
            self.dropped += 1
            return
        self._room -= len(body)
        text = decode(body, declared_charset(response.headers.get("content-type")) or "utf-8")
        entry = {"url": redact_api_keys(url), "method": method, "status": response.status}
        try:
            self.kept.append(entry | {"json": msgspec.json.decode(text)})
        except (msgspec.DecodeError, RecursionError):
            self.kept.append(entry | {"text": text})


MAX_REQUESTS = 1000
AT_ONCE = 6
TIME_SHARE = 0.5
"""Of the page's time, for one resource. A script that never comes must not cost the page."""
_FAILURES_KEPT = 10
_SEPARATORS = re.compile(r"[/?#&=.]")
_READING = ("GET", "HEAD", "OPTIONS")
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
        self.faults: dict[Hashable, FailedCall] = {}
        """The requests to the site whose last try failed in a way that may pass."""
        self.pending: dict[Hashable, FailedCall] = {}
        """The requests to the site that are under way."""
        self.answered: set[str] = set()
        """The site's endpoints that gave data."""
        self.loaded: dict[str, None] = {}
        """The URLs that answered a GET, less those that hold a key or a token."""
        self.answers: set[int] = set()
        """A hash of each distinct answer from the site's APIs."""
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
        self._slots = asyncio.Semaphore(AT_ONCE)

    def last_fault(self) -> str | None:
        if not self.faults:
            return None
        return str(next(reversed(self.faults.values())))

    def warnings(self) -> list[str]:
        warnings = []
        if self._over_the_limit:
            warnings.append(
                f"it made more than {MAX_REQUESTS:,} requests, and the rest were refused"
            )
        if dropped := self.capture.dropped:
            warnings.append(f"--capture left out {counted(dropped, 'response')}: raise --max-body")
        return warnings

    async def fetch(
        self, url: str, method: str, headers: Mapping[str, str], body: bytes | None, static: bool
    ) -> FetchResponse | None:
        """Return the response, or None if there is none. The browser follows any redirect."""
        request = self._request(url)
        request.method = method
        request.body = body
        request.headers = self._headers(url, headers)
        cacheable = static and method == "GET"
        if cacheable and (cached := self._cache.get(request)):
            self._note_loaded(request, cached)
            return cached
        try:
            response = await self._send(request)
        except FetchError as error:
            self._note_failure(url, str(error))
            if error.retry:
                self._note_fault(request, str(error), wait=error.wait)
            return None
        self._note_answer(request, response)
        if response.status == 401 and not static and self._is_on_site(url):
            self.unauthorized[_without_query(url)] = None
        elif response.status < 300:  # the app has renewed its token, and asked again
            self.unauthorized.pop(_without_query(url), None)
        if response.status >= 400:
            self._note_failure(url, f"HTTP {response.status}")
        self._note_loaded(request, response)
        if response.status < 300 and response.body and not static and self._is_on_site(url):
            self.answers.add(hash(response.body))
            self.answered.add(self._endpoint(request))
        if cacheable:
            self._cache.put(request, response)
        return response

    def dial(self, url: str) -> socket.socket:
        try:
            return open_socket(self._request(url), self._guard)
        except FetchError as error:
            self._note_failure(url, str(error))
            raise

    async def _send(self, request: FetchRequest) -> FetchResponse:
        visitor = self._page.visitor
        if visitor and visitor.only_reads and request.method not in _READING:
            advice = "give --render-js to send it"
            raise FetchError(
                "render", f"a {request.method} may act as the user: {advice}", retry=False
            )
        if self.requests >= MAX_REQUESTS:
            self._over_the_limit = True
            raise FetchError(
                "render", f"the page made more than {MAX_REQUESTS} requests", retry=False
            )
        self.requests += 1
        loop = asyncio.get_running_loop()
        answers: asyncio.Queue[FetchResponse | FetchError] = asyncio.Queue()

        def done(result: FetchResponse | FetchError) -> None:
            loop.call_soon_threadsafe(answers.put_nowait, result)

        if self._is_on_site(request.url):
            self.pending[answers] = self._call(request, "no answer in time")
        async with self._slots:
            self._plain.start(request, done)
            result = await answers.get()
        self.pending.pop(answers, None)
        if isinstance(result, FetchError):
            raise result
        if result.truncated or result.incomplete:
            why = "is larger than --max-body" if result.truncated else "broke off"
            raise FetchError("render", f"the body {why}", retry=not result.truncated)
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
        """Add the user's headers, which the browser never holds, for the page's own origin."""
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

    def _note_loaded(self, request: FetchRequest, response: FetchResponse) -> None:
        url = request.url
        if request.method == "GET" and response.status < 400 and redact_api_keys(url) == url:
            self.loaded[url] = None

    def _note_answer(self, request: FetchRequest, response: FetchResponse) -> None:
        status = response.status
        if not answer_to(status).is_temporary:
            self.faults.pop(_identity(request), None)  # the page may have tried again by itself
            return
        headers = response.headers
        wait = retry_after(headers.get("retry-after"), time.time(), headers.get("date"))
        self._note_fault(request, f"HTTP {status}", status, wait)

    def _note_fault(
        self, request: FetchRequest, why: str, status: int | None = None, wait: float | None = None
    ) -> None:
        if self._is_on_site(request.url):
            self.faults[_identity(request)] = self._call(request, why, status, wait)

    def _call(
        self, request: FetchRequest, why: str, status: int | None = None, wait: float | None = None
    ) -> FailedCall:
        url = _without_query(request.url)
        return FailedCall(url, self._endpoint(request), printable(why), status, wait)

    def _endpoint(self, request: FetchRequest) -> str:
        """Return the method and the URL, less the query and the parts that name one page."""
        page_words = set(_SEPARATORS.split(self._page.url.removeprefix(origin_of(self._page.url))))
        path = target_of(request.url).partition("?")[0][:500]
        words = [
            "*" if word in page_words or any(map(str.isdigit, word)) else word
            for word in _SEPARATORS.split(path)
            if word
        ]
        return f"{request.method} {origin_of(request.url)}/{'/'.join(words)}"

    def _note_failure(self, url: str, reason: str) -> None:
        if len(self.failures) < _FAILURES_KEPT:
            self.failures[_without_query(url)] = printable(reason)


def _identity(request: FetchRequest) -> Hashable:
    return request.method, request.url, hash(request.body)


def _without_query(url: str) -> str:
    return (origin_of(url) + target_of(url).partition("?")[0])[:500]
