"""Whose turn it is: of the hosts that are due, the one with the fewest requests in flight."""

from __future__ import annotations

from heapq import heapify, heappop, heappush
from itertools import count

from sitewalk.frontier.hosts import Host


class Schedule:
    """A host has at most one valid entry. Entries that it has outlived are dropped when met."""

    def __init__(self) -> None:
        self._ready: list[tuple[float, int, Host]] = []
        self._sleeping: list[tuple[float, int, Host]] = []
        self._tickets = count(1)
        self._size = 0

    def __len__(self) -> int:
        return self._size

    def put(self, host: Host, due: float, now: float) -> None:
        self.remove(host)
        host.ticket = next(self._tickets)
        self._size += 1
        heap = self._ready if due <= now else self._sleeping
        heappush(heap, (host.in_flight if due <= now else due, host.ticket, host))
        if len(heap) > 2 * self._size + 64:
            heap[:] = [entry for entry in heap if entry[1] == entry[2].ticket]
            heapify(heap)

    def remove(self, host: Host) -> None:
        if host.ticket:
            host.ticket = 0
            self._size -= 1

    def pop(self, now: float) -> Host | None:
        while self._sleeping and self._sleeping[0][0] <= now:
            _, ticket, host = heappop(self._sleeping)
            if ticket == host.ticket:
                heappush(self._ready, (host.in_flight, ticket, host))
        while self._ready:
            _, ticket, host = heappop(self._ready)
            if ticket == host.ticket:
                self.remove(host)
                return host
        return None

    def next_due(self, now: float) -> float | None:
        for heap in (self._ready, self._sleeping):
            while heap and heap[0][1] != heap[0][2].ticket:
                heappop(heap)
        if self._ready:
            return now
        return self._sleeping[0][0] if self._sleeping else None
