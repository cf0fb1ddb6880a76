"""Scripts and styles that many pages share. Each tab starts empty, and would fetch them anew."""

from __future__ import annotations

import re
import time
from collections.abc import Hashable

from sitewalk.fetch.protocol import FetchRequest, FetchResponse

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
        headers, key = response.headers, _key(request)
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
