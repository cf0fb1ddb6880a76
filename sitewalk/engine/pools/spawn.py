"""Starting a consumer process, and its life from the inside. It is kept quick to import."""

from __future__ import annotations

import gc
import importlib
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from multiprocessing import get_context, spawn
from multiprocessing.process import BaseProcess
from typing import Any

from sitewalk.engine.pools.pipes import framed, messages
from sitewalk.fetch.openfiles import raise_limit

_NAME = "sitewalk-consumer"
_LAST_WORDS = 1.5
"""Seconds for an orphan to close its transport."""
_GC_THRESHOLD = 10_000
"""Objects. A page makes and frees more than Python's own 700."""


def spawn_consumer(preload: Sequence[str]) -> tuple[BaseProcess, socket.socket]:
    """`preload` names modules to import while the producer is still getting ready."""
    _skip_main_import()
    ours, theirs = socket.socketpair()
    with theirs, _interrupts_held():
        process = get_context("spawn").Process(
            target=_live, args=(theirs, preload), name=_NAME, daemon=True
        )
        process.start()
    return process, ours


@cache
def _skip_main_import() -> None:
    """Spawn would run the caller's script again in each child. Ours need nothing from it."""
    original = spawn.get_preparation_data

    def get_preparation_data(name: str) -> dict[str, Any]:
        data = original(name)
        if name == _NAME:
            data.pop("init_main_from_name", None)
            data.pop("init_main_from_path", None)
        return data

    spawn.get_preparation_data = get_preparation_data


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """The child inherits the mask, so Ctrl-C cannot hit it before it has chosen to ignore it."""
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


def _warm_up(preload: Sequence[str]) -> None:
    gc.disable()  # imports make no garbage, and what they make need never be looked at again
    for module in (*preload, "sitewalk.engine.consumer"):
        with suppress(Exception):  # it is reported when the module is really needed
            importlib.import_module(module)
    gc.freeze()
    gc.set_threshold(_GC_THRESHOLD)
    gc.enable()


def _live(sock: socket.socket, preload: Sequence[str]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sock.set_inheritable(False)  # or a child of ours would hide our death from the producer
    sock.setblocking(True)
    with suppress(AttributeError):  # a handler's prints must not die in a buffer
        sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    raise_limit()
    _warm_up(preload)
    from sitewalk.engine.consumer import Consumer

    inbox = messages(sock)

    def listen(consumer: Consumer) -> None:
        try:
            for message in inbox:
                consumer.receive(message)
        finally:
            consumer.stop()
            threading.Event().wait(_LAST_WORDS)
            os._exit(0)

    with suppress(ConnectionError):
        plan = next(inbox, None)
        if plan and (
            consumer := Consumer.from_message(plan, lambda data: sock.sendall(framed(data)))
        ):
            threading.Thread(target=listen, args=(consumer,), name="inbox", daemon=True).start()
            consumer.run()
    os._exit(0)
