"""A server's worker processes: a few at a time, reused, and ended when a call is."""

from __future__ import annotations

import json
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress

import anyio
import msgspec
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream

from sitewalk.errors import CrawlError
from sitewalk.run.worker import Message, Order

Progress = Callable[..., Awaitable[None]]

_GRACE = 10.0
"""Seconds for a cancelled crawl to save what it has."""
_MAX_LINE = 256 * 1024**2
_START = (
    "import importlib, json, sys; sys.path[:] = json.loads(sys.argv[1]); "
    "importlib.import_module(sys.argv[2]).main()"
)
_LOST = (
    anyio.IncompleteRead,
    anyio.DelimiterNotFound,
    anyio.BrokenResourceError,
    anyio.ClosedResourceError,
)


class Busy(CrawlError):
    """Too many calls are waiting already."""


class WorkerDied(CrawlError):
    """The process ended before it answered."""


class _Worker:
    def __init__(self, process: Process) -> None:
        assert process.stdin and process.stdout
        self.process = process
        self._input = process.stdin
        self._output = BufferedByteReceiveStream(process.stdout)

    async def ask(self, order: Order[object], progress: Progress | None) -> msgspec.Raw:
        await self._input.send(msgspec.json.encode(order) + b"\n")
        while True:
            line = await self._output.receive_until(b"\n", _MAX_LINE)
            message = msgspec.json.decode(line, type=Message)
            if message.progress is None:
                return message.answer
            if progress:
                await progress(*message.progress)

    async def end(self, grace: float) -> None:
        """Ask the worker to stop, and kill it after `grace`. Its consumers end by themselves."""
        with anyio.move_on_after(grace, shield=True), suppress(OSError, *_LOST):
            await self._input.aclose()
            await self.process.wait()
        with anyio.CancelScope(shield=True):
            with suppress(ProcessLookupError):
                self.process.kill()
            await self.process.aclose()


class Workers:
    """Runs each call in a process, whose `module` has a `main` that serves a `worker.Line`."""

    def __init__(self, module: str, max_running: int, max_waiting: int) -> None:
        self._module = module
        self._slots = anyio.Semaphore(max_running)
        self._max_calls = max_running + max_waiting
        self._idle: list[_Worker] = []
        self._calls = 0

    async def run(
        self, call: object, seconds: float, progress: Progress | None = None
    ) -> msgspec.Raw:
        """Return the answer, as JSON. After `seconds`, kill the worker and raise TimeoutError."""
        if self._calls >= self._max_calls:
            raise Busy("the server is busy: try again when an earlier call has finished")
        self._calls += 1
        try:
            async with self._slots:
                return await self._run(await self._take(), Order(call, seconds), progress)
        finally:
            self._calls -= 1

    async def close(self) -> None:
        async with anyio.create_task_group() as group:
            while self._idle:
                group.start_soon(self._idle.pop().end, _GRACE)

    async def _run(
        self, worker: _Worker, order: Order[object], progress: Progress | None
    ) -> msgspec.Raw:
        try:
            with anyio.fail_after(order.seconds):
                answer = await worker.ask(order, progress)
        except TimeoutError:
            await worker.end(0)
            raise
        except _LOST:
            await worker.end(0)
            raise WorkerDied("the process that ran this call died: try again") from None
        except BaseException:
            await worker.end(_GRACE)
            raise
        self._idle.append(worker)
        return answer

    async def _take(self) -> _Worker:
        while self._idle:
            worker = self._idle.pop()
            if worker.process.returncode is None:
                return worker
            await worker.end(0)
        command = [sys.executable, "-P", "-c", _START, json.dumps(sys.path), self._module]
        with anyio.CancelScope(shield=True):
            process = await anyio.open_process(command, stderr=None)
        return _Worker(process)
