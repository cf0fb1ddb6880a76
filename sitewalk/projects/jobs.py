"""A job is a folder. Its files say what was asked and how far it got, so any process can tell.

job.json      what was asked, less its secrets
secrets.json  the whole request, until the job ends
job.lock      held by the process that works on it
stop          asks that process to stop, and keeps another from starting
end.json      how it ended
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Literal, Self

from msgspec import Struct
from msgspec.structs import replace

from sitewalk.config.options import parse_options
from sitewalk.config.saved import to_save
from sitewalk.errors import StoreError, UsageError
from sitewalk.locks import FileLock, is_held
from sitewalk.projects.state_files import read_state, write_state
from sitewalk.records import Stats, timestamp
from sitewalk.safetext import redact
from sitewalk.store import open_store

State = Literal[
    "queued", "running", "stopping", "stopped", "cancelled", "done", "incomplete", "failed"
]


class JobRequest(Struct, kw_only=True):
    """What a job is to do."""

    kind: Literal["crawl", "scrape", "sitemap", "redirects"] = "crawl"
    urls: list[str] = []
    """The seeds. For `redirects`, the old site and the new one, either of which may be empty."""
    options: dict[str, Any] = {}
    """Keywords of `crawl()`, as JSON. They may name files and code, so a caller must vet them."""
    example: dict[str, str] = {}
    adapter: str = ""
    """`module:function` of ours, which gets the job and its `CrawlSpec` and returns another."""
    owner: str = ""
    labels: dict[str, Any] = {}
    """The owner's, which the runner never reads."""
    keep_for: float | None = None
    """Seconds after its end at which the job is deleted."""


class Status(Struct, frozen=True):
    state: State
    problem: str | None = None
    """Why it is incomplete, or failed."""
    ended_at: str | None = None

    @property
    def is_active(self) -> bool:
        return self.state in ("queued", "running", "stopping")


class _Description(Struct):
    request: JobRequest
    created_at: str
    hosts: list[str]


class Job:
    """One crawl that a child process makes, into a store of its own."""

    def __init__(self, folder: Path) -> None:
        described = read_state(folder / "job.json", _Description)
        if described is None:
            raise StoreError(f"{folder} holds no job")
        self.folder = folder
        self.id = folder.name
        self.request = described.request
        self.created_at = described.created_at
        self.hosts = frozenset(described.hosts)
        self.store_path = folder / "crawl.db"
        self.recipe_path = folder / "recipe.toml"

    @classmethod
    def create(cls, folder: Path, request: JobRequest, hosts: Iterable[str]) -> Self:
        """Fill a new folder. It holds a job only once all of that is written."""
        public = _without_secrets(request)
        if public != request:
            write_state(folder / "secrets.json", request)
        write_state(folder / "job.json", _Description(public, timestamp(), sorted(set(hosts))))
        return cls(folder)

    @classmethod
    def all_in(cls, parent: Path) -> list[Self]:
        """Return the jobs in a folder, oldest first, less any that is damaged or being deleted."""
        jobs = []
        for path in parent.glob("*/job.json"):
            with suppress(StoreError):
                jobs.append(cls(path.parent))
        return sorted(jobs, key=lambda job: (job.created_at, job.id))

    def status(self) -> Status:
        # In this order, so that a job which ends in between is not taken for a queued one.
        is_running = self.is_running()
        end = self._end()
        if end and end.state != "cancelled":
            return end
        if not self.must_stop():
            return Status("running" if is_running else "queued")
        if is_running:
            return Status("stopping")
        return end or Status("stopped")

    def is_running(self) -> bool:
        return is_held(str(self.folder / "job.lock"))

    def must_stop(self) -> bool:
        return (self.folder / "stop").exists() or not (self.folder / "job.json").exists()

    @property
    def has_store(self) -> bool:
        """Whether its store can be read, and says how it is crawled. A new one is blank."""
        try:
            with open_store(self.store_path) as store:
                return bool(store.settings.started_at)
        except (UsageError, StoreError):
            return False

    @property
    def expires_at(self) -> str | None:
        end = self._end()
        if self.request.keep_for is None or end is None or end.ended_at is None:
            return None
        lifetime = timedelta(seconds=self.request.keep_for)
        return timestamp(datetime.fromisoformat(end.ended_at) + lifetime)

    def stats(self) -> Stats:
        if not self.has_store:
            return Stats()
        with open_store(self.store_path) as store:
            return store.stats

    def result(self) -> Any:
        """Return the report of a `redirects` job."""
        return read_state(self.folder / "result.json", object)

    def size(self) -> int:
        total = 0
        for path in self.folder.rglob("*"):
            with suppress(OSError):  # a running job's files come and go
                total += path.stat().st_size
        return total

    def whole_request(self) -> JobRequest:
        """Return the request with its secrets."""
        return read_state(self.folder / "secrets.json", JobRequest) or self.request

    def lock(self) -> FileLock:
        """Take the job for this process. Raise UsageError if another has it."""
        return FileLock(str(self.folder / "job.lock"), "the job is running")

    def ask_to_stop(self) -> None:
        if self._end() is None:
            (self.folder / "stop").touch()

    def allow_to_run(self) -> None:
        end = self._end()
        if end and end.state == "cancelled":
            raise UsageError("a job that was cancelled cannot be resumed")
        (self.folder / "stop").unlink(missing_ok=True)

    def cancel(self) -> None:
        self.ask_to_stop()
        self.end("cancelled")

    def end(self, state: State, problem: str | None = None) -> None:
        """Record how the job ended. The first ending stands."""
        if self._end() is None:
            write_state(self.folder / "end.json", Status(state, problem, timestamp()))
        (self.folder / "secrets.json").unlink(missing_ok=True)

    def remove(self) -> None:
        with suppress(FileNotFoundError):  # first, so that a kill leaves no half of a job
            os.remove(self.folder / "job.json")
        shutil.rmtree(self.folder, ignore_errors=True)

    def _end(self) -> Status | None:
        return read_state(self.folder / "end.json", Status)


def _without_secrets(request: JobRequest) -> JobRequest:
    _, withheld = to_save(parse_options(request.options))
    options = {name: value for name, value in request.options.items() if name not in withheld}
    return replace(request, urls=list(map(redact, request.urls)), options=options)
