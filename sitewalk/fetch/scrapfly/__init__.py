"""Fetching through the Scrapfly API.

The key travels in the query of each call, so no call goes anywhere but the API's origin, and no
text from a call becomes an error until the key is taken out of it.
"""

from __future__ import annotations

import re
import threading
import time
from collections.abc import Hashable
from typing import Any
from urllib.parse import quote, urlencode

from cachetools import TTLCache
from msgspec.structs import replace

from sitewalk.config.fetching import FetchOptions
from sitewalk.errors import FetchError, UsageError
from sitewalk.fetch.guard import Guard
from sitewalk.fetch.protocol import Driver, FetchRequest, FetchResponse, timed_out
from sitewalk.fetch.scrapfly.replies import MAX_REPLY, Result, read_reply, refusal
from sitewalk.fetch.threaded import Threaded
from sitewalk.fetch.via_requests import RequestsTransport
from sitewalk.inputs.scrapfly import api_key
from sitewalk.standards.urls import UrlRules, hostname_of, origin_of, resolve_url

_EXACT = UrlRules(keep_params=True)
_OUR_AGENT = FetchOptions().user_agent
_KEPT_PAGES = 256
_KEPT_BYTES = 64 * 1024**2
_KEPT_SECONDS = 600.0


def check(options: FetchOptions) -> None:
    _base_url(options)
    if options.country and not re.fullmatch(
        r"-?[a-z]{2}(:\d+)?(,-?[a-z]{2}(:\d+)?)*", options.country, re.I
    ):
        raise UsageError("--country takes two-letter codes, such as us or us,ca")
    for flag, wanted in (
        ("--render-js-auto", options.render_js_auto),
        ("--screenshots", options.screenshots),
    ):
        if wanted:
            raise UsageError(f"{flag} needs the local browser, not --transport scrapfly")
    api_key()


def open_driver(options: FetchOptions, guard: Guard) -> Driver:
    return Threaded(ScrapflyTransport(options, guard))


def _base_url(options: FetchOptions) -> str:
    url = resolve_url(None, options.scrapfly_url)
    if url is None or "?" in url or "@" in url:
        raise UsageError("--scrapfly-url takes an http or https URL, with no query or password")
    return url.rstrip("/").removesuffix("/scrape")


class ScrapflyTransport:
    """Makes each request through Scrapfly's API."""

    def __init__(self, options: FetchOptions, guard: Guard) -> None:
        self._options = options
        self._guard = guard
        self._base = _base_url(options)
        self._key = api_key()
        self._http = RequestsTransport(options, guard)
        self._redirect_targets = _RedirectTargets()

    def fetch(self, request: FetchRequest) -> FetchResponse:
        deadline = time.monotonic() + request.timeout
        self._guard.check_for_proxy(
            hostname_of(request.url), request.allow_private, request.timeout
        )
        try:
            return self._fetch(request, deadline)
        except FetchError as error:
            message = str(error).replace(self._key, "***").replace(quote(self._key, safe=""), "***")
            raise FetchError(
                error.kind, message, retry=error.retry, wait=error.wait, fatal=error.fatal
            ) from None

    def close(self) -> None:
        self._http.close()

    def _fetch(self, request: FetchRequest, deadline: float) -> FetchResponse:
        result = self._redirect_targets.take(self._cache_key(request, request.url))
        if result is None:
            result = read_reply(self._call(self._scrape_call(request), request, deadline))
            final = resolve_url(request.url, result.url) or request.url
            if _EXACT.key(final) != _EXACT.key(request.url):
                # The API followed redirects. The frontier must judge where they led.
                self._redirect_targets.keep(self._cache_key(request, final), result)
                status = 302 if request.method in ("GET", "HEAD") else 303
                return FetchResponse(status, {"Location": final})  # type: ignore[arg-type]
        facts = {**result.facts, "render_js": self._renders(request), "asp": self._options.asp}
        response = FetchResponse(result.status, result.headers, data={"scrapfly": facts})
        if limit := request.body_limit(result.headers):
            if result.large_object:
                large = self._download(result.large_object, limit, request, deadline)
                return replace(
                    large, status=result.status, headers=result.headers, data=response.data
                )
            response.body = result.body[:limit]
            response.truncated = len(result.body) > limit
        return response

    def _renders(self, request: FetchRequest) -> bool:
        return bool(self._options.render_js) and request.is_page and request.method == "GET"

    def _cache_key(self, request: FetchRequest, url: str) -> Hashable | None:
        """Return the key of the requests that may share an answer, or None for a POST."""
        if request.method not in ("GET", "HEAD"):
            return None
        return UrlRules().key(url), self._renders(request)

    def _scrape_call(self, request: FetchRequest) -> FetchRequest:
        options = self._options
        query: dict[str, Any] = {"key": self._key, "url": request.url}
        if self._renders(request):
            query["render_js"] = "true"
            query["wait_for_selector"] = options.wait_for
            query["rendering_wait"] = round(options.render_wait * 1000)
        query["asp"] = options.asp and "true"
        query["country"] = options.country and options.country.lower()
        headers = {"Accept": "application/json", "User-Agent": _OUR_AGENT}
        for name, value in request.headers.items():
            # Our own agent would undo the disguise that --asp pays for.
            if not (options.asp and value == _OUR_AGENT):
                query[f"headers[{name.lower()}]"] = value
            if name.lower() == "content-type":
                headers["Content-Type"] = value
        encoded = urlencode(
            {name: value for name, value in query.items() if value}, quote_via=quote
        )
        method = "GET" if request.method == "HEAD" else request.method  # the result is in the body
        url = f"{self._base}/scrape?{encoded}"
        return FetchRequest(url, method, headers, request.body, max_body=MAX_REPLY)

    def _download(
        self, location: str, limit: int, request: FetchRequest, deadline: float
    ) -> FetchResponse:
        url = resolve_url(self._base + "/", location)
        if url is None or origin_of(url) != origin_of(self._base):
            problem = "Scrapfly put the body on another host, which is not given the key"
            raise FetchError("scrapfly", problem, retry=False)
        url += ("&" if "?" in url else "?") + urlencode({"key": self._key}, quote_via=quote)
        reply = self._call(FetchRequest(url, max_body=limit), request, deadline)
        if reply.status != 200:
            raise refusal(reply)
        return reply

    def _call(self, call: FetchRequest, request: FetchRequest, deadline: float) -> FetchResponse:
        call.timeout = max(deadline - time.monotonic(), 0.001)
        call.allow_private = True  # the user chose the API's address
        # Without TLS, a proxy would read the key.
        call.proxy = request.proxy if call.url.startswith("https:") else None
        try:
            return self._http.fetch(call)
        except FetchError as error:
            if error.kind == "timeout":
                raise timed_out(request) from None
            # What no retry can mend is wrong with the API's address, and so for every page.
            problem = f"cannot reach the Scrapfly API: {error}"
            raise FetchError(error.kind, problem, fatal=not error.retry) from None


class _RedirectTargets:
    """Keeps the pages that redirects led to until the frontier asks, so none is paid for twice."""

    def __init__(self) -> None:
        self._results: TTLCache[Hashable, Result] = TTLCache(
            _KEPT_BYTES, _KEPT_SECONDS, getsizeof=_size
        )
        self._lock = threading.Lock()

    def keep(self, key: Hashable | None, result: Result) -> None:
        if key is None or _size(result) > _KEPT_BYTES:
            return
        with self._lock:
            self._results[key] = result

    def take(self, key: Hashable | None) -> Result | None:
        with self._lock:
            return self._results.pop(key, None)


def _size(result: Result) -> int:
    """Return the room that a page takes. A small one counts for more, to bound their number."""
    return max(len(result.body), _KEPT_BYTES // _KEPT_PAGES)
