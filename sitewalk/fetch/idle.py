"""Connections that are kept for later. However many hosts there are, only so many stay open."""

from __future__ import annotations

import threading
from collections.abc import Hashable
from typing import Generic, Protocol, TypeVar


class _Closable(Protocol):
    def close(self) -> None: ...


C = TypeVar("C", bound=_Closable)


class Idle(Generic[C]):
    """A route names the requests that may share a connection. Any thread may call this."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._count = 0
        self._by_route: dict[Hashable, list[C]] = {}  # the least lately used first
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
