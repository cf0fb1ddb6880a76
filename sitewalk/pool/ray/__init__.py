"""Consumers on a Ray cluster, as the producer sees them.

    producer ⇄ driver (a process beside it) ⇄ actor (one for each consumer, on any node)

Ray never runs in the producer's process. There it would print on stdout, take over signals, publish
the command line with its passwords, and end the process, unsaved, when the head node is lost.
"""

from __future__ import annotations

import os
import re
import selectors
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from importlib.util import find_spec
from itertools import count
from typing import Any
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from sitewalk.errors import CrawlError, UsageError, missing_extra
from sitewalk.logs import log
from sitewalk.pool.backend import Backend, Heard
from sitewalk.pool.spawn import ProducerEnd, framed


class _Message(Struct, array_like=True, tag=True):
    pass


class Connect(_Message):
    """The first command. The answer is a `Census` or a `Refusal`."""

    address: str
    runtime_env: dict[str, Any] = {}


class Start(_Message):
    number: int
    import_path: list[str]


class Send(_Message):
    number: int
    message: bytes


class Kill(_Message):
    number: int


class Census(_Message):
    cpus: int
    """Those that are free, and one for each of our consumers."""


class Refusal(_Message):
    reason: str


class Said(_Message):
    number: int
    reports: list[bytes]
    ending: str | None = None


Command = Connect | Start | Send | Kill
News = Census | Refusal | Said


_DRIVER = "sitewalk.pool.ray.driver"
_REACH_TIME = 10.0
_CONNECT_TIME = 180.0
_CLOSE_TIME = 30.0
_LOG_PREFIX = re.compile(r"^\[.*?\] \S+:\d+: ")
_ERROR_LINE = re.compile(r"\[\S+ \S+ [EC] |[\w.]*Error: ")
"""A line of Ray's log at the level of error or critical, or the end of a traceback."""
_NEWS = msgspec.msgpack.Decoder(News)
_LOCAL_ENVIRONMENT = {
    # Despite its name, this is what keeps Ray on loopback on every system. Without it, Ray swaps
    # 127.0.0.1 for the machine's own address.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
}


def open_cluster(address: str, workers: int | None) -> Backend:
    """Connect to `local`, `auto` or the head node's `HOST:PORT`."""
    if sys.platform == "win32":
        raise UsageError("--ray needs Linux or macOS")
    if find_spec("ray") is None:
        raise missing_extra("ray", "ray")
    cluster = Cluster(_target(address), workers)
    try:
        cluster.await_connection()
    except BaseException:
        cluster.close()
        raise
    return cluster


class Cluster:
    """Runs consumers as Ray actors, through a driver process."""

    def __init__(self, target: Connect, workers: int | None) -> None:
        self._address = target.address
        self._workers = workers
        self._cpus: int | None = None
        self._numbers = count(1)
        self._running: set[int] = set()
        self._output = tempfile.TemporaryFile()  # noqa: SIM115 (it lives until `close`)
        ours, theirs = socket.socketpair()
        with theirs:
            # A session of its own keeps Ctrl-C from it, and from a local cluster under it.
            self._driver = subprocess.Popen(
                [sys.executable, "-P", "-m", _DRIVER, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=self._output,
                pass_fds=[theirs.fileno()],
                env=_environment(target.address),
                start_new_session=True,
            )
        self._end = ProducerEnd(ours)
        self._selector = selectors.DefaultSelector()
        self._selector.register(ours, selectors.EVENT_READ)
        self._tell(target)

    def await_connection(self) -> None:
        deadline = time.monotonic() + _CONNECT_TIME
        while self._cpus is None:
            self.wait(1.0)
            if time.monotonic() > deadline:
                raise _unusable(self._address, f"no answer in {_CONNECT_TIME:.0f}s")

    def most(self) -> int:
        """At least one, so that an autoscaler sees a demand."""
        cpus = self._cpus or 1
        return min(self._workers or cpus, cpus)

    def start(self) -> int:
        number = next(self._numbers)
        self._running.add(number)
        self._tell(Start(number, _import_path()))
        return number

    def send(self, number: int, message: bytes) -> None:
        self._tell(Send(number, message))

    def wait(self, timeout: float) -> list[Heard]:
        self._flush()
        self._selector.select(timeout)
        messages = self._end.read()
        if messages is None:
            raise CrawlError(f"lost the Ray cluster at {self._address}: {self._last_error()}")
        heard: list[Heard] = []
        for news in map(_NEWS.decode, messages):
            match news:
                case Said(number, reports, ending) if number in self._running:
                    heard += [(number, report) for report in reports]
                    if ending:
                        self._running.remove(number)
                        heard.append((number, ending))
                case Census(cpus):
                    if not cpus and self._cpus != 0:
                        log.warning("the Ray cluster has no free CPU; waiting for one")
                    self._cpus = cpus
                case Refusal(reason):
                    raise _unusable(self._address, reason)
        return heard

    def kill(self, number: int) -> None:
        self._running.discard(number)
        self._tell(Kill(number))

    def close(self) -> None:
        """The driver ends its actors, and a local cluster, when its pipe closes."""
        self._selector.close()
        self._end.sock.close()
        self._output.close()
        if self._driver.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                self._driver.wait(_CLOSE_TIME)
            with suppress(OSError):  # a local cluster that crashed leaves processes in its group
                os.killpg(self._driver.pid, signal.SIGKILL)
            self._driver.wait()

    def _tell(self, command: Command) -> None:
        self._end.unsent += framed(msgspec.msgpack.encode(command))
        self._flush()

    def _flush(self) -> None:
        end = self._end
        if end.unsent:
            end.flush()
            self._selector.modify(end.sock, end.events)

    def _last_error(self) -> str:
        self._output.seek(0)
        lines = self._output.read().decode(errors="replace").strip().splitlines()
        errors = [line for line in lines if _ERROR_LINE.match(line)]
        if not errors:
            return "its driver process ended"
        return _LOG_PREFIX.sub("", errors[-1]).partition(". ")[0][:300]


def _target(address: str) -> Connect:
    """Choose the cluster. After `ray.init`, `auto` means that one, with its environment."""
    ray: Any = sys.modules.get("ray")
    if address != "local" and ray and ray.is_initialized():
        context = ray.get_runtime_context()
        if address in ("auto", context.gcs_address):
            return Connect(context.gcs_address, dict(context.runtime_env))
    if address not in ("local", "auto"):
        _check_reachable(address)
    return Connect(address)


def _check_reachable(address: str) -> None:
    """Refuse an address where nothing listens, which Ray would try for minutes."""
    host = None
    port = None
    with suppress(ValueError):
        parts = urlsplit(f"//{address}")
        if parts.netloc == address and "@" not in address:
            host = parts.hostname
            port = parts.port
    if not (host and port):
        raise UsageError(f"--ray must be local, auto or the head node's HOST:PORT, not {address!r}")
    try:
        socket.create_connection((host, port), _REACH_TIME).close()
    except (OSError, UnicodeError) as error:
        raise _unusable(address, getattr(error, "strerror", None) or str(error)) from None


def _unusable(address: str, reason: str) -> CrawlError:
    return CrawlError(f"cannot use the Ray cluster at {address}: {reason}")


def _import_path() -> list[str]:
    return [os.path.abspath(folder) for folder in sys.path]


def _environment(address: str) -> dict[str, str]:
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(_import_path())}
    if address == "local":
        environment |= _LOCAL_ENVIRONMENT
    return environment
