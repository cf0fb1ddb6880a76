"""A web server that costs next to nothing, and that keeps count of what it served."""

from __future__ import annotations

import asyncio
import heapq
import math
import threading
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any

from benchmarks.sites import Pages

_HEAD = b"HTTP/1.1 %b\r\nContent-Type: %b\r\nContent-Length: %d\r\n\r\n"


class Server:
    """It runs on a thread of this process, so its CPU time is never a crawler's."""

    def __init__(
        self,
        pages: Pages,
        latency: float = 0,
        hosts: Sequence[str] = ("127.0.0.1",),
        workers: int | None = None,
    ) -> None:
        """With `workers`, a request waits for one of them, and then takes `latency`."""
        self._free_at = [0.0] * (workers or 0)
        self.pages, self.latency = pages, latency
        self.loop = asyncio.new_event_loop()
        self._listeners = [
            self.loop.run_until_complete(
                self.loop.create_server(lambda: _Connection(self), host, 0, backlog=1024)
            )
            for host in hosts
        ]
        self.origins = [
            "http://{}:{}".format(*each.sockets[0].getsockname()) for each in self._listeners
        ]
        self._thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self.least_gap = math.inf
        """On any host and in any run, from one answer to the next request."""
        self.reset()

    def reset(self) -> None:
        self.served: Counter[str] = Counter()
        """How often each page that exists was asked for."""
        self.first_request_at = math.inf
        self.waits: list[float] = []
        self.answered_at: dict[str, float] = {}

    def wait_for_answer(self, now: float) -> float:
        """Return how long a request that comes now takes."""
        done_at = now + self.latency
        if self._free_at:
            done_at = max(now, self._free_at[0]) + self.latency
            heapq.heapreplace(self._free_at, done_at)
        self.waits.append(done_at - now)
        return done_at - now

    def __enter__(self) -> Server:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()
        for listener in self._listeners:
            listener.close()
        self.loop.close()


class _Connection(asyncio.Protocol):
    def __init__(self, server: Server) -> None:
        self._server = server
        self._unread = b""

    def connection_made(self, transport: Any) -> None:
        self._transport = transport
        self._host = transport.get_extra_info("sockname")[0]

    def data_received(self, data: bytes) -> None:
        *requests, self._unread = (self._unread + data).split(b"\r\n\r\n")
        server, now = self._server, time.monotonic()
        for request in requests:
            path = request.split(b" ", 2)[1].decode()
            if b"X-Front: " in request:  # the address at which nginx was asked
                self._host = request.partition(b"X-Front: ")[2].split()[0].decode()
            server.first_request_at = min(server.first_request_at, now)
            gap = now - server.answered_at.get(self._host, -math.inf)
            server.least_gap = min(server.least_gap, gap)
            if server.latency:
                server.loop.call_later(server.wait_for_answer(now), self._answer, path)
            else:
                self._answer(path)

    def _answer(self, path: str) -> None:
        server, status = self._server, b"200 OK"
        if (body := server.pages(path)) is None:
            status, body = b"404 Not Found", b""
        else:
            server.served[self._host + path] += 1
        server.answered_at[self._host] = time.monotonic()
        kind = b"application/xml" if path.endswith(".xml") else b"text/html; charset=utf-8"
        self._transport.write(_HEAD % (status, kind, len(body)) + body)
