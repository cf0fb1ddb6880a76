"""Scrapes and maps, for which the caller waits: their workers, their queue and their cache."""

from __future__ import annotations

import time
import zlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple
from weakref import WeakValueDictionary

import anyio
import msgspec
from cachetools import LRUCache
from msgspec import Raw, structs

from sitewalk.records import timestamp
from sitewalk.run.workers import WorkerDied, Workers
from sitewalk.standards.urls import fingerprint, host_of
from sitewalk.tasks import to_json
from sitewalk.web.api.errors import ApiError, Problem, over_limit, timed_out
from sitewalk.web.api.params import MAX_TIMEOUT_MS, MapRequest, ScrapeRequest
from sitewalk.web.api.scraping import Setting
from sitewalk.web.api.worker import Call, Reply

MAX_RUNNING = 8
MAX_WAITING = 200
MAX_PER_HOST = 4
"""Fewer than all the workers, so that one slow site does not hold up the others."""
CACHE_BYTES = 4 * 1024**2
"""Compressed, which is some hundreds of pages."""
_MAX_CACHED_DOCUMENT = 1024**2
_GRACE = 5.0
"""Seconds past a call's timeout, after which its worker is killed."""


class Calls:
    """Runs each call in a worker, in turn. Use it on one event loop."""

    def __init__(self) -> None:
        self._workers = Workers("sitewalk.web.api.worker", MAX_RUNNING, MAX_WAITING)
        self._running = anyio.Semaphore(MAX_RUNNING)
        self._hosts: WeakValueDictionary[str, anyio.Semaphore] = WeakValueDictionary()
        self.count = 0

    async def run(self, request: ScrapeRequest | MapRequest, setting: Setting) -> Raw:
        """Return the result as JSON, or raise ApiError. The wait counts towards the timeout."""
        if self.count >= MAX_RUNNING + MAX_WAITING:
            raise over_limit(f"{MAX_WAITING} requests are waiting already", 5)
        timeout = setting.seconds
        deadline = anyio.current_time() + timeout
        self.count += 1
        try:
            async with self._turn(host_of(request.url), deadline):
                setting.seconds = max(deadline - anyio.current_time(), 0.001)
                answer = await self._workers.run(_call(request, setting), setting.seconds + _GRACE)
        except TimeoutError:
            raise ApiError(timed_out(timeout)) from None
        except WorkerDied as error:
            raise ApiError(Problem(500, "SCRAPE_FAILED", str(error))) from None
        finally:
            self.count -= 1
        reply = msgspec.json.decode(answer, type=Reply)
        if reply.problem:
            raise ApiError(reply.problem)
        return reply.result

    async def close(self) -> None:
        await self._workers.close()

    @asynccontextmanager
    async def _turn(self, host: str, deadline: float) -> AsyncIterator[None]:
        """Wait for the host and for a worker. The deadline holds only for that wait."""
        of_host = self._hosts.setdefault(host, anyio.Semaphore(MAX_PER_HOST))
        with anyio.fail_after(deadline - anyio.current_time()) as waiting:
            async with of_host, self._running:
                waiting.deadline = float("inf")
                yield


def _call(request: ScrapeRequest | MapRequest, setting: Setting) -> Call:
    if isinstance(request, MapRequest):
        return Call(setting, map=request)
    return Call(setting, scrape=request)


class _Kept(NamedTuple):
    document: bytes
    at: float
    shown_at: str


class Cache:
    """The latest documents, for `maxAge`. It holds nothing that a caller's headers could open."""

    def __init__(self) -> None:
        self._kept: LRUCache[bytes, _Kept] = LRUCache(
            CACHE_BYTES, lambda kept: len(kept.document) + 512
        )

    def get(self, request: ScrapeRequest) -> object | None:
        kept = self._kept.get(_key(request)) if _is_shareable(request) else None
        if kept is None or (time.monotonic() - kept.at) * 1000 >= request.max_age:
            return None
        document = msgspec.json.decode(zlib.decompress(kept.document))
        document["metadata"] |= {"cacheState": "hit", "cachedAt": kept.shown_at}
        return document  # type: ignore[no-any-return]

    def put(self, request: ScrapeRequest, document: Raw) -> None:
        """Keep a document, unless it warns that it is less than the page."""
        if not (request.store_in_cache and _is_shareable(request)):
            return
        if (
            len(document) > _MAX_CACHED_DOCUMENT
            or msgspec.json.decode(document, type=_Flaws).warning
        ):
            self._kept.pop(_key(request), None)
        else:
            packed = zlib.compress(bytes(document), 1)
            self._kept[_key(request)] = _Kept(packed, time.monotonic(), timestamp())


class _Flaws(msgspec.Struct):
    warning: str = ""


def _is_shareable(request: ScrapeRequest) -> bool:
    has_password = "@" in request.url.split("/")[2]
    return not (request.headers or request.has_script or has_password)


def _key(request: ScrapeRequest) -> bytes:
    same = structs.replace(request, max_age=0, store_in_cache=True, timeout=MAX_TIMEOUT_MS)
    return fingerprint(to_json(same))
