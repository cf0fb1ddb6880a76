"""A worker process, which answers a server's calls one at a time, as lines of JSON.

A caller's request never runs in the server: a regex that backtracks holds the interpreter, and only
killing a process ends it. The end of the input means "stop, save what you have, and exit".
"""

from __future__ import annotations

import faulthandler
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, BinaryIO, Generic, TypeVar

import msgspec
from msgspec import Raw, Struct

C = TypeVar("C")

_ORPHAN_GRACE = 30


class Order(Struct, Generic[C]):
    """What the server sends."""

    call: C
    seconds: float


class Message(Struct, omit_defaults=True):
    """What a worker sends: progress any number of times, and then the answer."""

    progress: tuple[Any, ...] | None = None
    answer: Raw = Raw()


class Line:
    """A worker's end of the connection to its server."""

    def __init__(self) -> None:
        self.ended = threading.Event()
        """Set when the server wants the worker to stop."""
        self._inbox, self._outbox = _take_pipes()
        self._orders: SimpleQueue[bytes | None] = SimpleQueue()

    def serve(self, call_type: type[C], answer: Callable[[C], object]) -> None:
        """Answer calls until the input ends."""
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server decides
        threading.Thread(target=self._listen, name="inbox", daemon=True).start()
        decoder = msgspec.json.Decoder(Order[call_type])  # type: ignore[valid-type]
        while line := self._orders.get():
            order = decoder.decode(line)
            # This timer needs no interpreter, so a stuck worker ends even if its server was killed.
            faulthandler.dump_traceback_later(order.seconds + _ORPHAN_GRACE, exit=True)
            self._send(Message(answer=Raw(msgspec.json.encode(answer(order.call)))))
            faulthandler.cancel_dump_traceback_later()

    def report(self, *progress: object) -> None:
        self._send(Message(progress))

    def _listen(self) -> None:
        for line in self._inbox:
            self._orders.put(line)
        self.ended.set()
        self._orders.put(None)

    def _send(self, message: Message) -> None:
        with suppress(OSError):  # the server is gone, and the input is about to end
            if not self.ended.is_set():
                self._outbox.write(msgspec.json.encode(message) + b"\n")
                self._outbox.flush()


def _take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Take stdin and stdout for the protocol, and send all later printing to stderr."""
    inbox = os.fdopen(os.dup(0), "rb")
    outbox = os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return inbox, outbox
