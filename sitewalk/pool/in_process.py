"""One consumer in the calling process, so that a debugger and shared variables work."""

from __future__ import annotations

import pickle
from itertools import count

from sitewalk.consumer.loop import Consumer
from sitewalk.pool.backend import Heard


class InProcess:
    """Fetches run on threads. Pages are read, and handlers run, while the producer waits."""

    def __init__(self) -> None:
        self._numbers = count(1)
        self._number = 0
        self._consumer: Consumer | None = None
        self._heard: list[Heard] = []

    def most(self) -> int:
        return 1

    def start(self) -> int:
        self._number = next(self._numbers)
        return self._number

    def send(self, number: int, message: bytes) -> None:
        if self._consumer:
            self._consumer.receive(message)
        else:
            self._consumer = Consumer(pickle.loads(message), self._hear)
            self._consumer.greet()

    def wait(self, timeout: float) -> list[Heard]:
        if self._consumer and not self._heard:
            self._consumer.step(timeout)
        heard = self._heard
        self._heard = []
        return heard

    def kill(self, number: int) -> None:
        self.close()

    def close(self) -> None:
        if self._consumer:
            self._consumer.close()
        self._consumer = None

    def _hear(self, message: bytes) -> None:
        self._heard.append((self._number, message))
