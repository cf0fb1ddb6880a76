"""Consumers as processes on this machine."""

from __future__ import annotations

import selectors
import time
from collections.abc import Sequence
from itertools import count
from multiprocessing.process import BaseProcess
from typing import NamedTuple

from sitewalk.errors import CrawlError
from sitewalk.pool.backend import Heard, ending_of
from sitewalk.pool.spawn import ProducerEnd, framed, spawn_consumer
from sitewalk.pool.watcher import Watcher

_GRACE = 1.5
_CHECK_EVERY = 1.0


class _Child(NamedTuple):
    process: BaseProcess
    end: ProducerEnd
    watcher: Watcher

    def kill(self) -> None:
        self.process.kill()
        self.process.join()
        self.watcher.dismiss()


class Processes:
    """Runs consumers as child processes. The first is spawned at once, to save start-up time."""

    def __init__(self, most: int, preload: Sequence[str] = ()) -> None:
        self._most = most
        self._preload = preload
        self._numbers = count(1)
        self._running: dict[int, _Child] = {}
        self._starting: set[int] = set()
        self._selector = selectors.DefaultSelector()
        self._checked_at = time.monotonic()
        self._early: int | None = None
        self._early = self.start()

    def most(self) -> int:
        return self._most

    def start(self) -> int:
        if early := self._early:
            self._early = None
            return early
        try:
            process, sock = spawn_consumer(self._preload)
        except (OSError, AssertionError) as error:  # the latter, in a daemonic process
            raise CrawlError(f"cannot start a consumer process: {error}") from None
        number = next(self._numbers)
        self._running[number] = _Child(process, ProducerEnd(sock), Watcher(process.pid))
        self._starting.add(number)
        self._selector.register(sock, selectors.EVENT_READ, number)
        return number

    def send(self, number: int, message: bytes) -> None:
        self._running[number].end.unsent += framed(message)
        self._flush(number)

    def wait(self, timeout: float) -> list[Heard]:
        if not self._running:
            time.sleep(timeout)
            return []
        heard: list[Heard] = []
        for key, events in self._selector.select(timeout):
            number = key.data
            if events & selectors.EVENT_WRITE:
                self._flush(number)
            if events & selectors.EVENT_READ:
                heard += self._read(number)
        return heard or self._reap_dead()

    def kill(self, number: int) -> None:
        self._reap(number)

    def close(self) -> None:
        """Close the pipes, which makes consumers leave. Kill those that are starting or stuck."""
        for number, child in self._running.items():
            child.end.sock.close()
            if number in self._starting:
                child.process.kill()
        deadline = time.monotonic() + _GRACE
        while self._running:
            _, child = self._running.popitem()
            child.process.join(max(0.0, deadline - time.monotonic()))
            child.kill()
        self._selector.close()

    def _read(self, number: int) -> list[Heard]:
        messages = self._running[number].end.read()
        self._starting.discard(number)
        if messages is None:
            return [(number, self._reap(number))]
        return [(number, message) for message in messages]

    def _reap_dead(self) -> list[Heard]:
        """Look for dead consumers now and then: a process that one forked keeps its pipe open."""
        if time.monotonic() - self._checked_at <= _CHECK_EVERY:
            return []
        self._checked_at = time.monotonic()
        dead = [number for number, child in self._running.items() if not child.process.is_alive()]
        return [(number, self._reap(number)) for number in dead]

    def _flush(self, number: int) -> None:
        end = self._running[number].end
        end.flush()
        self._selector.modify(end.sock, end.events, number)

    def _reap(self, number: int) -> str:
        child = self._running.pop(number)
        self._starting.discard(number)
        self._selector.unregister(child.end.sock)
        child.end.sock.close()
        child.kill()
        return ending_of(child.process.exitcode or 0)
