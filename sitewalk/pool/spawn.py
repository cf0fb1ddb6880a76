"""Starting a consumer process, and its life from the inside. It is kept quick to import."""

from __future__ import annotations

import gc
import importlib
import os
import selectors
import signal
import socket
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from multiprocessing import context, get_context, spawn
from multiprocessing.process import BaseProcess
from typing import Any

from sitewalk.fetch.openfiles import raise_limit

_NAME = "sitewalk-consumer"
_ORPHAN_GRACE = 1.5
"""Seconds for an orphan to close its transport."""
_GC_THRESHOLD = 10_000
"""Objects. A page makes and frees more than Python's own 700."""

_spares: list[tuple[BaseProcess, socket.socket]] = []


def spawn_consumer(preload: Sequence[str]) -> tuple[BaseProcess, socket.socket]:
    """Start a consumer, which imports the modules in `preload` while the producer gets ready."""
    process, sock = _spares.pop() if _spares else _spawn()
    with suppress(OSError):  # it has died, as the first read will show
        sock.sendall(framed(" ".join(preload).encode()))
    return process, sock


def _spawn() -> tuple[BaseProcess, socket.socket]:
    _skip_main_import()
    ours, theirs = socket.socketpair()
    with theirs, _sigint_blocked():
        process = get_context("spawn").Process(
            target=_run_consumer, args=(_for_child(theirs),), name=_NAME, daemon=True
        )
        process.start()
    return process, ours


def spawn_ahead() -> None:
    """Start a command's first consumer before its options are read, so both import at once."""
    with suppress(OSError):  # it is reported when a consumer is really needed
        _spares.append(_spawn())


def dismiss_spare() -> None:
    """End the consumer that was spawned ahead, if nothing has taken it."""
    while _spares:
        process, sock = _spares.pop()
        process.kill()
        process.join()
        sock.close()


if sys.platform == "win32":

    class _SharedSocket:
        """Unpickles as the socket, with no help from the parent.

        A plain one is fetched from a thread there, which prints a traceback if the child dies.
        """

        def __init__(self, sock: socket.socket) -> None:
            self._sock = sock

        def __reduce__(self) -> tuple[Any, ...]:
            child: Any = context.get_spawning_popen()
            return socket.fromshare, (self._sock.share(child.pid),)


def _for_child(sock: socket.socket) -> object:
    if sys.platform == "win32":
        return _SharedSocket(sock)
    return sock


@cache
def _skip_main_import() -> None:
    """Keep spawn from running the caller's script again in each consumer."""
    original = spawn.get_preparation_data

    def get_preparation_data(name: str) -> dict[str, Any]:
        data = original(name)
        if name == _NAME:
            data.pop("init_main_from_name", None)
            data.pop("init_main_from_path", None)
        return data

    spawn.get_preparation_data = get_preparation_data


@contextmanager
def _sigint_blocked() -> Iterator[None]:
    """Block SIGINT. A child inherits the mask, so Ctrl-C cannot hit it before it ignores it."""
    if sys.platform == "win32":
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # the first time, this would lift the mask
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _warm_up(inbox: Iterator[bytes]) -> None:
    gc.disable()  # imports make no garbage, and what they make need never be looked at again
    importlib.import_module("sitewalk.consumer.loop")
    for module in next(inbox, b"").decode().split():
        with suppress(Exception):  # it is reported when the module is really needed
            importlib.import_module(module)
    # Once glibc has freed a block this large, it no longer returns each page's memory at once.
    bytes(4 * 1024**2)
    gc.freeze()
    gc.set_threshold(_GC_THRESHOLD)
    gc.enable()


def _max_growth() -> int:
    """Limit a consumer's leak, so that two for each CPU take at most half of the memory."""
    from sitewalk.consumer.leaks import LEAST_GROWTH, MOST_GROWTH
    from sitewalk.pool.machine import cpu_count, memory

    share = memory().total // (4 * cpu_count())
    return max(LEAST_GROWTH, min(MOST_GROWTH, share))


def _run_consumer(sock: socket.socket) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sock.set_inheritable(False)  # or a child of ours would hide our death from the producer
    sock.setblocking(True)
    with suppress(AttributeError):  # a handler's prints must not die in a buffer
        sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    raise_limit()
    inbox = messages(sock)
    _warm_up(inbox)
    from sitewalk.consumer.leaks import Leaks
    from sitewalk.consumer.loop import Consumer

    leaks = Leaks(_max_growth())

    def listen(consumer: Consumer) -> None:
        try:
            for message in inbox:
                consumer.receive(message)
        finally:
            consumer.stop()
            threading.Event().wait(_ORPHAN_GRACE)
            os._exit(0)

    def send(message: bytes) -> None:
        sock.sendall(framed(message))

    with suppress(ConnectionError):
        config = next(inbox, None)
        if config and (consumer := Consumer.from_message(config, send, leaks)):
            threading.Thread(target=listen, args=(consumer,), name="inbox", daemon=True).start()
            consumer.run()
    os._exit(0)


# The pair of queues between the producer and one consumer: a socket pair that carries messages.
#
# Unlike multiprocessing's own pipes, the producer's end never blocks, not even on a consumer that
# froze in the middle of a message.


_HEADER = 4
_READ_SIZE = 256 * 1024


def framed(message: bytes) -> bytes:
    """Put its length before a message."""
    return len(message).to_bytes(_HEADER) + message


def messages(sock: socket.socket) -> Iterator[bytes]:
    """Yield each message at the consumer's end, until the producer is gone."""
    stream = sock.makefile("rb")
    try:
        while len(header := stream.read(_HEADER)) == _HEADER:
            size = int.from_bytes(header)
            message = stream.read(size)
            if len(message) < size:
                return
            yield message
    except OSError:
        return


class ProducerEnd:
    """The producer's end of a consumer's socket pair, which never blocks."""

    def __init__(self, sock: socket.socket) -> None:
        sock.setblocking(False)
        self.sock = sock
        self.unsent = bytearray()
        self._received = bytearray()

    @property
    def events(self) -> int:
        """What a selector should wait for."""
        if self.unsent:
            return selectors.EVENT_READ | selectors.EVENT_WRITE
        return selectors.EVENT_READ

    def flush(self) -> None:
        try:
            del self.unsent[: self.sock.send(self.unsent)]
        except BlockingIOError:
            pass
        except OSError:  # the consumer is gone, as the next read will show
            self.unsent.clear()

    def read(self) -> list[bytes] | None:
        """Return the whole messages that have come, or None when the consumer is gone."""
        try:
            data = self.sock.recv(_READ_SIZE)
        except BlockingIOError:
            return []
        except OSError:
            return None
        if not data:
            return None
        buffer = self._received
        whole = []
        buffer += data
        while len(buffer) >= (end := _HEADER + int.from_bytes(buffer[:_HEADER])):
            whole.append(bytes(buffer[_HEADER:end]))
            del buffer[:end]
        return whole
