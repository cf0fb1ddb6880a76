"""Running an `async def` handler to its end."""

from __future__ import annotations

import asyncio
import os
import threading
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any


def awaited(coroutine: Coroutine[Any, Any, object]) -> object:
    """Every page shares one event loop, so a client that a handler keeps goes on working."""
    loop, turn = _shared_loop(os.getpid())
    if not _is_in_a_loop() and turn.acquire(blocking=False):
        try:
            return _run(loop, coroutine)
        finally:
            turn.release()
    with ThreadPoolExecutor(1) as thread:  # as in a notebook, whose own loop is running
        return thread.submit(asyncio.run, coroutine).result()


@cache
def _shared_loop(pid: int) -> tuple[asyncio.AbstractEventLoop, threading.Lock]:
    import atexit

    loop = asyncio.new_event_loop()
    atexit.register(lambda: loop.is_running() or loop.close())
    return loop, threading.Lock()


def _is_in_a_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def _run(loop: asyncio.AbstractEventLoop, coroutine: Coroutine[Any, Any, object]) -> object:
    task = loop.create_task(coroutine)
    try:
        return loop.run_until_complete(task)
    finally:
        if task.cancel():  # it ran out of time, and must not go on during the next page
            loop.run_until_complete(asyncio.wait([task], timeout=1))
