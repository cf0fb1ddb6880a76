"""Politeness between processes: crawls that share a folder share each host's slots and pauses.

A slot is a lock, so a process that is killed frees its own. The time before which a host wants no
request is the modification time of an empty file.
"""

from __future__ import annotations

import os
import random
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sitewalk.consumer.config import ConsumerConfig
from sitewalk.consumer.hooks import PageHook
from sitewalk.consumer.messages import Attachment, Job
from sitewalk.errors import FetchError, UsageError
from sitewalk.fetch.protocol import Done, FetchRequest, FetchResponse, Start
from sitewalk.locks import FileLock
from sitewalk.producer.core import Core, Feature
from sitewalk.standards.retry_after import retry_after
from sitewalk.standards.urls import fingerprint, host_of
from sitewalk.tasks import Task

HOSTS_FOLDER = ".hosts"
SLOTS = 8
"""Requests in flight to one host, as many as a single crawl grows to."""
MAX_PAUSE = 300.0
"""A crawl gives up on a host that asks for more, and the next may then ask again."""
CRAWL_DELAY = Attachment("crawl_delay", float)
_POLL = 0.01


class SharedHost:
    """One host's files in the folder."""

    def __init__(self, folder: Path, host: str) -> None:
        self._stem = folder / fingerprint(host).hex()
        self._due = self._stem.with_suffix(".due")

    def pause_left(self) -> float:
        try:
            return max(self._due.stat().st_mtime - time.time(), 0.0)
        except FileNotFoundError:
            return 0.0

    def pause(self, seconds: float) -> None:
        if seconds <= self.pause_left():
            return
        due = time.time() + seconds
        self._due.touch()
        os.utime(self._due, (due, due))

    def try_lock(self, name: str) -> FileLock | None:
        try:
            return FileLock(f"{self._stem}.{name}", "it is taken", wait=0)
        except UsageError:
            return None

    def try_slot(self, slots: int) -> FileLock | None:
        """Take one of the first so many slots, if the host is due."""
        if self.pause_left():
            return None
        numbers = random.sample(range(slots), slots)
        slot = next(filter(None, (self.try_lock(str(number)) for number in numbers)), None)
        if slot and self.pause_left():  # its last holder has only just begun the gap
            slot.release()
            return None
        return slot


def forget_idle_hosts(folder: Path) -> None:
    """Remove the files of pauses that ended over a day ago."""
    for path in folder.glob("*.due"):
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < time.time() - 86400:
                path.unlink()


class SharedHosts(Feature):
    """Makes each request wait for the other crawls that use the same folder."""

    def __init__(self, core: Core, folder: Path) -> None:
        super().__init__(core)
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def page_hook(self) -> PageHook:
        return _TakeTurns(self.folder, max(SLOTS, self.core.options.pace.per_host or 0))

    def prepare(self, task: Task, job: Job) -> None:
        if delay := self.crawl_delay(task.host):
            CRAWL_DELAY.put(job, delay)

    def crawl_delay(self, host: str) -> float | None:
        return self.core.frontier.host(host).crawl_delay


class _Waiting(NamedTuple):
    slots: int
    """How many it may choose from."""
    start: Callable[[FileLock], None]
    done: Done


class _Queue:
    """A consumer's requests that wait for one host."""

    def __init__(self, host: SharedHost) -> None:
        self.host = host
        self.requests: deque[_Waiting] = deque()
        self._turn: FileLock | None = None

    def start_those_due(self) -> None:
        """Only the holder of the turn takes a slot, so a busy crawl cannot starve another."""
        while self.requests:
            self._turn = self._turn or self.host.try_lock("turn")
            slot = self._turn and self.host.try_slot(self.requests[0].slots)
            if not slot:
                return
            self.give_up_turn()
            self.requests.popleft().start(slot)

    def give_up_turn(self) -> None:
        if self._turn:
            self._turn.release()
            self._turn = None


class _TakeTurns(PageHook):
    """Holds a slot for as long as a request is in flight."""

    pulse = 1.0

    def __init__(self, folder: Path, slots: int) -> None:
        self._folder = folder
        self._slots = slots

    def open(self, config: ConsumerConfig) -> None:
        self._queues: dict[str, _Queue] = {}
        self._held: set[FileLock] = set()
        self._lock = threading.RLock()
        self._is_polling = False

    def fetch(self, job: Job, request: FetchRequest, done: Done, proceed: Start) -> None:
        name = host_of(job.url)
        host = SharedHost(self._folder, name)
        delay = CRAWL_DELAY.get(job) or 0.0

        def start(slot: FileLock) -> None:
            self._held.add(slot)
            proceed(request, partial(finish, slot, time.monotonic()))

        def finish(slot: FileLock, started: float, result: FetchResponse | FetchError) -> None:
            if isinstance(result, FetchResponse) and result.seconds is None:
                result.seconds = time.monotonic() - started  # the wait was not the server's
            with suppress(OSError):
                host.pause(max(delay, _pause_asked_for(result)))
            with self._lock:
                slot.release()
                self._held.discard(slot)
            done(result)

        with self._lock:
            queue = self._queues.setdefault(name, _Queue(host))
            queue.requests.append(_Waiting(1 if delay else self._slots, start, done))
            self._advance(name)
            if self._queues and not self._is_polling:
                self._is_polling = True
                threading.Thread(target=self._poll, name="turns", daemon=True).start()

    def is_busy(self) -> bool:
        return bool(self._queues)

    def close(self) -> None:
        with self._lock:
            for queue in self._queues.values():
                queue.give_up_turn()
            self._queues.clear()
            for slot in self._held:
                slot.release()

    def _poll(self) -> None:
        while True:
            time.sleep(_POLL)
            with self._lock:
                for name in list(self._queues):
                    self._advance(name)
                if not self._queues:
                    self._is_polling = False
                    return

    def _advance(self, name: str) -> None:
        queue = self._queues[name]
        try:
            queue.start_those_due()
        except (OSError, sqlite3.Error) as error:
            queue.give_up_turn()
            problem = FetchError("disk", f"cannot take a turn at {name}: {error}", fatal=True)
            while queue.requests:
                queue.requests.popleft().done(problem)
        if not queue.requests:
            del self._queues[name]


def _pause_asked_for(result: FetchResponse | FetchError) -> float:
    if isinstance(result, FetchError) or result.status not in (429, 503):
        return 0.0
    headers = result.headers
    wait = retry_after(headers.get("retry-after"), time.time(), headers.get("date"))
    return min(wait or 0.0, MAX_PAUSE)
