"""How a consumer's open files are shared out among fetches and idle connections."""

from __future__ import annotations

import threading
from collections.abc import Hashable
from contextlib import suppress
from typing import Generic, Protocol, TypeVar

_ENOUGH = 10_240
"""macOS allows no more, whatever its hard limit says."""
_ON_WINDOWS = 500
"""Its `select` takes 512 sockets."""
_SPARE = 32
"""For the interpreter and for a handler."""
_MOST_IDLE = 256


def raise_limit() -> None:
    """Raise the limit on open files. Call it only in our own processes, never the caller's."""
    with suppress(ImportError, OSError, ValueError):
        import resource

        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (_limit(), hard))


def most_idle() -> int:
    """Return how many connections one consumer keeps open for later."""
    return min(_MOST_IDLE, _limit() // 4)


def most_fetches() -> int:
    """Return how many fetches one consumer can run. Each may try IPv4 and IPv6 at once."""
    return max(1, (_limit() - most_idle() - _SPARE) // 2)


def _limit() -> int:
    """Return how many files a consumer can open once it has raised its limit."""
    try:
        import resource
    except ImportError:
        return _ON_WINDOWS
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    soft, hard = (_ENOUGH if each == resource.RLIM_INFINITY else each for each in limits)
    return max(soft, min(hard, _ENOUGH))


class _Closable(Protocol):
    def close(self) -> None: ...


C = TypeVar("C", bound=_Closable)


class Idle(Generic[C]):
    """A thread-safe pool of idle connections, by route: the requests that may share one."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._count = 0
        self._by_route: dict[Hashable, list[C]] = {}  # the least recently used first
        self._lock = threading.Lock()

    def take(self, route: Hashable) -> C | None:
        with self._lock:
            return self._pop(route, -1) if route in self._by_route else None

    def keep(self, route: Hashable, connection: C) -> None:
        with self._lock:
            self._by_route[route] = [*self._by_route.pop(route, ()), connection]
            self._count += 1
            if self._count > self._most:
                self._pop(next(iter(self._by_route)), 0).close()

    def forget(self, route: Hashable) -> None:
        while connection := self.take(route):
            connection.close()

    def close(self) -> None:
        for route in list(self._by_route):
            self.forget(route)

    def _pop(self, route: Hashable, index: int) -> C:
        connections = self._by_route[route]
        if len(connections) == 1:
            del self._by_route[route]
        self._count -= 1
        return connections.pop(index)
