"""A deadline for a whole fetch. Socket timeouts cannot give one: each new byte restarts them."""

from __future__ import annotations

import socket
import threading
import time
from contextlib import suppress
from typing import Any

from sitewalk.fetch.protocol import FetchRequest

_TICK = 0.1


class Attempt:
    """A fetch under way, and the socket that it is waiting on."""

    __slots__ = ("deadline", "expired", "may_resend", "request", "sock")

    def __init__(self, request: FetchRequest) -> None:
        self.request = request
        self.deadline = time.monotonic() + request.timeout
        self.expired = False
        self.may_resend = False
        """It went out on a kept connection, and nothing has come back."""
        self.sock: Any = None

    @property
    def time_left(self) -> float:
        return max(self.deadline - time.monotonic(), 0.001)


class Deadlines:
    """Shuts the socket of every attempt that is past its deadline, which wakes whoever reads it."""

    def __init__(self) -> None:
        self.attempts: set[Attempt] = set()
        self._closed = threading.Event()
        threading.Thread(target=self._watch, name="deadlines", daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _watch(self) -> None:
        while not self._closed.wait(_TICK):
            now = time.monotonic()
            for attempt in self.attempts.copy():
                if attempt.deadline <= now and (sock := attempt.sock) is not None:
                    attempt.expired = True
                    with suppress(OSError):  # beneath TLS, whose state is the other thread's
                        socket.socket.shutdown(getattr(sock, "socket", sock), socket.SHUT_RDWR)
