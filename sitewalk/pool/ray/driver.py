"""The process that talks to Ray for the producer. It leaves, with its actors, when its pipe closes.

Each actor has at most one call under way in each direction, and a call carries all that gathered
during the one before. That keeps messages in order, and batches grow with the load.
"""

from __future__ import annotations

import asyncio
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import msgspec
import ray
from ray import cloudpickle
from ray.exceptions import RayError, RayTaskError

from sitewalk.consumer.messages import Report
from sitewalk.pool.backend import LOST, ending_of
from sitewalk.pool.machine import cpu_count
from sitewalk.pool.ray import (
    Census,
    Command,
    Connect,
    Kill,
    News,
    Refusal,
    Said,
    Send,
    Start,
)
from sitewalk.pool.ray import actor as ray_actor
from sitewalk.pool.spawn import framed, messages
from sitewalk.version import __version__

_CENSUS_EVERY = 1.0
_END_TIME = 5.0
_SHUTDOWN_TIME = 15.0
"""Seconds to end the actors and a local cluster, once the producer is gone."""
_LOCAL_OBJECT_STORE = 512 * 1024**2
"""Only messages pass through it. Ray's default is almost a third of the memory."""

Tell = Callable[[News], None]


class ActorLink:
    """Carries one consumer's messages, from its actor's start to its end."""

    def __init__(self, actor: Any, start: Start, tell: Tell) -> None:
        self._node: str | None = None
        """None until Ray has found it a CPU."""
        self.outbox: asyncio.Queue[bytes] = asyncio.Queue()
        self.over = asyncio.Event()
        self._actor = actor
        self._start = start
        self._tell = tell

    async def run(self) -> None:
        carrying = asyncio.create_task(self._carry())
        await self.over.wait()
        carrying.cancel()
        if self._node:
            with suppress(RayError, TimeoutError):
                await asyncio.wait_for(self._actor.end.remote(), _END_TIME)
        ray.kill(self._actor)

    async def _carry(self) -> None:
        try:
            starting = self._actor.start.remote(__version__, self._start.import_path)
            self._node, problem = await starting
            if problem:
                self._say([self._fatal(problem)])
            else:
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(self._send())
                    tasks.create_task(self._hear())
        except* RayError as errors:
            error = errors.exceptions[0]
            place = f" on {self._node}" if self._node else ""
            cause = _one_line(error.cause if isinstance(error, RayTaskError) else error)
            self._say([], f"{LOST}{place} ({cause})")
        finally:
            self.over.set()

    async def _send(self) -> None:
        while True:
            batch = [await self.outbox.get()]
            batch += [self.outbox.get_nowait() for _ in range(self.outbox.qsize())]
            await self._actor.send.remote(batch)

    async def _hear(self) -> None:
        heard = await self._actor.hear.remote()
        if isinstance(heard[0], bytes):
            greeting = msgspec.msgpack.decode(heard[0], type=Report)
            if greeting.fatal:
                heard[0] = self._fatal(greeting.fatal)
        while isinstance(heard[-1], bytes):
            self._say(heard)
            heard = await self._actor.hear.remote()
        self._say(heard[:-1], ending_of(heard[-1]))
        self.over.set()

    def _fatal(self, problem: str) -> bytes:
        return msgspec.msgpack.encode(Report(fatal=f"on the Ray node {self._node}: {problem}"))

    def _say(self, reports: list[bytes], ending: str | None = None) -> None:
        self._tell(Said(self._start.number, reports, ending))


class Relay:
    """Carries out the producer's commands on the cluster."""

    def __init__(self, tell: Tell) -> None:
        self._tell = tell
        self._links: dict[int, ActorLink] = {}
        cloudpickle.register_pickle_by_value(ray_actor)  # type: ignore[no-untyped-call]
        self._actors: Any = ray.remote(ray_actor.ConsumerActor).options(
            num_cpus=1, max_concurrency=3, scheduling_strategy="SPREAD"
        )

    async def serve(self, commands: asyncio.Queue[Command | None]) -> None:
        async with asyncio.TaskGroup() as tasks:
            census = tasks.create_task(self._keep_count())
            while command := await commands.get():
                match command:
                    case Start(number):
                        self._links[number] = ActorLink(self._actors.remote(), command, self._tell)
                        tasks.create_task(self._run_link(number))
                    case Send(number, message) if number in self._links:
                        self._links[number].outbox.put_nowait(message)
                    case Kill(number) if number in self._links:
                        self._links[number].over.set()
            census.cancel()
            for link in self._links.values():
                link.over.set()

    async def _run_link(self, number: int) -> None:
        await self._links[number].run()
        del self._links[number]

    async def _keep_count(self) -> None:
        while True:
            total, free = await asyncio.to_thread(_cpus)
            self._tell(Census(min(total, free + len(self._links))))
            await asyncio.sleep(_CENSUS_EVERY)


def _cpus() -> tuple[int, int]:
    """Count the cluster's CPUs: all of them, and the free ones."""
    total = ray.cluster_resources()
    free = ray.available_resources()
    return int(total.get("CPU", 0)), int(free.get("CPU", 0))


def _connect(target: Connect) -> None:
    settings: dict[str, Any] = {"runtime_env": target.runtime_env or None, "log_to_driver": False}
    if target.address == "local":
        settings.update(
            num_cpus=cpu_count(),
            include_dashboard=False,
            object_store_memory=_LOCAL_OBJECT_STORE,
            _node_ip_address="127.0.0.1",
        )
    ray.init(target.address, **settings)


def _one_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0][:300] or type(error).__name__


def _listen(inbox: Iterator[Command], deliver: Callable[[Command | None], object]) -> None:
    """On a thread, so that the producer's end is noticed even while a call to Ray is stuck."""
    with suppress(RuntimeError):  # the loop has closed
        for command in inbox:
            deliver(command)
        deliver(None)
    time.sleep(_SHUTDOWN_TIME)
    os.killpg(os.getpid(), signal.SIGKILL)


async def _run_driver(sock: socket.socket) -> None:
    def tell(news: News) -> None:
        with suppress(OSError):  # the producer is gone, as `_listen` will see
            sock.sendall(framed(msgspec.msgpack.encode(news)))

    incoming = messages(sock)
    target = msgspec.msgpack.decode(next(incoming), type=Connect)
    inbox = map(msgspec.msgpack.Decoder(Command).decode, incoming)
    loop = asyncio.get_running_loop()
    commands = asyncio.Queue[Command | None]()
    threading.Thread(
        target=_listen,
        args=(inbox, lambda command: loop.call_soon_threadsafe(commands.put_nowait, command)),
        daemon=True,
    ).start()
    try:
        _connect(target)
    except Exception as error:
        tell(Refusal(" ".join(str(error).split())[:500]))
    else:
        await Relay(tell).serve(commands)


if __name__ == "__main__":
    os.set_inheritable(int(sys.argv[1]), False)  # or Ray's processes would hide our death
    pipe = socket.socket(fileno=int(sys.argv[1]))
    asyncio.run(_run_driver(pipe))
