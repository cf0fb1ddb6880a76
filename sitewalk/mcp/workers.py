"""The server's side of the workers: a few at a time, reused, and ended when a call is."""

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
from sitewalk.formats.manifest import Json
from sitewalk.mcp.worker import ToolCall

Progress = Callable[[float, float | None, str | None], Awaitable[None]]

MAX_RUNNING = 4
MAX_WAITING = 32
_GRACE = 10.0
"""Seconds for a cancelled crawl to save what it has."""
_MAX_LINE = 4 * 1024**2
_START = (
    "import sys, json; sys.path[:] = json.loads(sys.argv[1]); "
    "from sitewalk.mcp.worker import main; main()"
)
_LOST = (anyio.IncompleteRead, anyio.BrokenResourceError, anyio.ClosedResourceError)


class _Worker:
    def __init__(self, process: Process) -> None:
        assert process.stdin and process.stdout
        self.process = process
        self._input = process.stdin
        self._output = BufferedByteReceiveStream(process.stdout)

    async def ask(self, job: ToolCall, progress: Progress) -> Json:
        await self._input.send(msgspec.json.encode(job) + b"\n")
        while True:
            message: Json = json.loads(await self._output.receive_until(b"\n", _MAX_LINE))
            if "progress" not in message:
                return message
            await progress(*message["progress"])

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
    """Runs each call in a worker process."""

    def __init__(self) -> None:
        self._slots = anyio.Semaphore(MAX_RUNNING)
        self._idle: list[_Worker] = []
        self._calls = 0

    async def run(self, job: ToolCall, progress: Progress) -> Json:
        """Return the worker's answer, which has a `result` or an `error`."""
        if self._calls >= MAX_RUNNING + MAX_WAITING:
            raise CrawlError("the server is busy: try again when an earlier call has finished")
        self._calls += 1
        try:
            async with self._slots:
                return await self._run(await self._take(), job, progress)
        finally:
            self._calls -= 1

    async def close(self) -> None:
        while self._idle:
            await self._idle.pop().end(_GRACE)

    async def _run(self, worker: _Worker, job: ToolCall, progress: Progress) -> Json:
        try:
            with anyio.fail_after(job.seconds):
                answer = await worker.ask(job, progress)
        except TimeoutError:
            await worker.end(0)
            raise CrawlError(
                f"{job.tool} was stopped after {job.seconds:g}s: "
                "ask for less, or give a simpler pattern"
            ) from None
        except _LOST:
            await worker.end(0)
            raise CrawlError(f"the process that ran {job.tool} died: try again") from None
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
        command = [sys.executable, "-P", "-c", _START, json.dumps(sys.path)]
        with anyio.CancelScope(shield=True):
            process = await anyio.open_process(command, stderr=None)
        return _Worker(process)
