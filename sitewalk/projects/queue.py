"""Starting jobs in child processes: a bounded number at once, and one for each host."""

from __future__ import annotations

import json
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from sitewalk import privacy
from sitewalk.logs import log
from sitewalk.projects.jobs import Job, Status

STOP_GRACE = 15.0
"""Seconds for a child that was told to stop to save what it has."""
MAX_CRASHES = 3
_POLL = 0.1
_START = (
    "import sys, json; sys.path[:] = json.loads(sys.argv[1]); "
    "from sitewalk.projects.child import main; main()"
)


class Policy(Struct, frozen=True, kw_only=True):
    """What holds for every job of a queue. It reaches a child through a pipe, and no file."""

    options: dict[str, Any] = {}
    """These beat a job's own."""
    secrets: dict[str, Any] = {}
    """For a project that names them. They beat its `.env` and the environment."""
    shared_folder: str | None = None
    """The server's folder, through which its processes take turns at a host."""
    logs_to_file: bool = True


class Order(Struct, frozen=True):
    """The one line that a child reads. The end of its input means that its parent is gone."""

    folder: str
    is_run: bool
    policy: Policy
    crashes: int


@dataclass
class _Entry:
    job: Job
    is_run: bool
    child: subprocess.Popen[bytes] | None = None
    crashes: int = 0
    kill_at: float | None = None

    def is_running(self) -> bool:
        """A job may also be held by the orphan of a killed parent, which is about to stop."""
        return self.child is not None or self.job.is_running()


class JobQueue:
    """Works through its jobs each time that `advance` is called. Any thread may call a method."""

    def __init__(self, policy: Policy, max_running: int = 1) -> None:
        self._policy = policy
        self._max_running = max_running
        self._entries: dict[Path, _Entry] = {}
        self._lock = threading.RLock()
        self.listeners: list[Callable[[Job], None]] = []
        """Each is called with a job that has ended or stopped."""

    def add(self, job: Job, *, is_run: bool) -> None:
        with self._lock:
            self._entries.setdefault(job.folder, _Entry(job, is_run))

    def count_waiting(self) -> int:
        with self._lock:
            return sum(not entry.is_running() for entry in self._entries.values())

    def busy_hosts(self) -> set[str]:
        with self._lock:
            running = filter(_Entry.is_running, self._entries.values())
            return {host for entry in running for host in entry.job.hosts}

    def advance(self) -> None:
        """Take note of the children that have exited, and start those that may run."""
        with self._lock:
            for entry in self._entries.values():
                _check_child(entry)
            ended = [entry.job for entry in self._entries.values() if _has_ended(entry)]
            for job in ended:
                del self._entries[job.folder]
            self._start_children()
        for job in ended:
            for listener in self.listeners:
                listener(job)

    def wait(self, job: Job, timeout: float | None = None) -> Status:
        """Wait until a job has ended or stopped, and its process has exited."""
        started = time.monotonic()
        while timeout is None or time.monotonic() - started < timeout:
            self.advance()
            if job.folder not in self._entries and not job.status().is_active:
                break
            time.sleep(_POLL)
        return job.status()

    def close(self) -> None:
        """Stop the children. Their jobs stay queued on disk, for the next queue to resume."""
        with self._lock:
            children = [entry.child for entry in self._entries.values() if entry.child]
            self._entries.clear()
        for child in children:
            _close_input(child)
        for child in children:
            with suppress(subprocess.TimeoutExpired):
                child.wait(STOP_GRACE)
            child.kill()
            child.wait()

    def _start_children(self) -> None:
        waiting = [entry for entry in self._entries.values() if not entry.is_running()]
        free = self._max_running - (len(self._entries) - len(waiting))
        busy = self.busy_hosts()
        for entry in waiting:
            if free > 0 and busy.isdisjoint(entry.job.hosts):
                self._start(entry)
                free -= 1
            busy |= entry.job.hosts  # so that later jobs cannot keep one with many hosts waiting

    def _start(self, entry: _Entry) -> None:
        job = entry.job
        order = Order(str(job.folder), entry.is_run, self._policy, entry.crashes)
        try:
            entry.child = _spawn(order)
        except OSError as error:
            log.warning("cannot start a job: %s", error)
            _note_crash(entry)


def _spawn(order: Order) -> subprocess.Popen[bytes]:
    with ExitStack() as stack:
        output: Any = None
        if order.policy.logs_to_file:
            path = Path(order.folder, "log.txt")
            output = stack.enter_context(privacy.open_to_write(path, "ab", private=True))
        paths = [str(Path(each).absolute()) for each in sys.path]
        child = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, json.dumps(paths)],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,  # Ctrl-C is for the parent, which then stops its children
        )
    assert child.stdin
    with suppress(OSError):  # it has died, as the next check will show
        child.stdin.write(msgspec.json.encode(order) + b"\n")
        child.stdin.flush()
    return child


def _check_child(entry: _Entry) -> None:
    """Reap a child that has exited, and kill one that does not stop when it is told to."""
    child = entry.child
    if child is None:
        return
    if child.poll() is not None:
        _close_input(child)
        entry.child = None
        entry.kill_at = None
        if child.returncode and not entry.job.must_stop():
            _note_crash(entry)
    elif not entry.job.must_stop():
        entry.kill_at = None
    elif entry.kill_at is None:
        entry.kill_at = time.monotonic() + STOP_GRACE
    elif time.monotonic() > entry.kill_at:
        child.kill()


def _note_crash(entry: _Entry) -> None:
    """At the limit, one more child starts, only to report the failure. It may die too."""
    entry.crashes += 1
    if entry.crashes > MAX_CRASHES:
        entry.job.end("failed", "its process could not start, or kept dying")


def _has_ended(entry: _Entry) -> bool:
    return entry.child is None and not entry.job.status().is_active


def _close_input(child: subprocess.Popen[bytes]) -> None:
    assert child.stdin
    with suppress(OSError):
        child.stdin.close()
