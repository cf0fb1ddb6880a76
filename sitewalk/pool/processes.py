"""Consumers as processes on this machine."""

from __future__ import annotations

import selectors
import time
from collections.abc import Sequence
from itertools import count
from multiprocessing.process import BaseProcess

from sitewalk.errors import CrawlError
from sitewalk.pool.backend import Heard, ending_of
from sitewalk.pool.spawn import ProducerEnd, framed, spawn_consumer
from sitewalk.pool.watcher import Watcher

_GRACE = 1.5
_CHECK_EVERY = 1.0


class Processes:
    """The first one is spawned at once, so that it starts up while the producer does."""

    def __init__(self, most: int, preload: Sequence[str] = ()) -> None:
        self._most = most
        self._preload = preload
        self._numbers = count(1)
        self._running: dict[int, tuple[BaseProcess, ProducerEnd]] = {}
        self._watchers: dict[int, Watcher] = {}
        self._silent: set[int] = set()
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
        self._running[number] = process, ProducerEnd(sock)
        self._watchers[number] = Watcher(process.pid)
        self._silent.add(number)
        self._selector.register(sock, selectors.EVENT_READ, number)
        return number

    def send(self, number: int, message: bytes) -> None:
        self._running[number][1].unsent += framed(message)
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
                messages = self._running[number][1].read()
                self._silent.discard(number)
                heard += (
                    [(number, self._reap(number))]
                    if messages is None
                    else [(number, m) for m in messages]
                )
        if not heard and time.monotonic() - self._checked_at > _CHECK_EVERY:
            # A process that a handler forked can hold a dead consumer's pipe open.
            self._checked_at = time.monotonic()
            dead = [
                number for number, (process, _) in self._running.items() if not process.is_alive()
            ]
            heard += [(number, self._reap(number)) for number in dead]
        return heard

    def kill(self, number: int) -> None:
        self._reap(number)

    def close(self) -> None:
        """A consumer leaves when its pipe closes. One that is starting or stuck is killed."""
        for number, (process, end) in self._running.items():
            end.sock.close()
            if number in self._silent:
                process.kill()
        deadline = time.monotonic() + _GRACE
        while self._running:
            number, (process, _) = self._running.popitem()
            process.join(max(0.0, deadline - time.monotonic()))
            process.kill()
            process.join()
            self._watchers.pop(number).dismiss()
        self._selector.close()

    def _flush(self, number: int) -> None:
        end = self._running[number][1]
        end.flush()
        self._selector.modify(
            end.sock, selectors.EVENT_READ | (selectors.EVENT_WRITE if end.unsent else 0), number
        )

    def _reap(self, number: int) -> str:
        process, end = self._running.pop(number)
        self._silent.discard(number)
        self._selector.unregister(end.sock)
        end.sock.close()
        process.kill()
        process.join()
        self._watchers.pop(number).dismiss()
        return ending_of(process.exitcode or 0)
