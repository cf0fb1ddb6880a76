"""The server's job runner: its jobs, its projects' runs, their schedules, and expiry."""

from __future__ import annotations

import os
import secrets
import shutil
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from sitewalk.config.options import parse_options
from sitewalk.config.seeds import parse_seed
from sitewalk.errors import SitewalkError, UsageError
from sitewalk.locks import FileLock
from sitewalk.logs import log
from sitewalk.projects.jobs import Job, JobRequest, Status
from sitewalk.projects.project import Project, Projects
from sitewalk.projects.queue import STOP_GRACE, JobQueue, Policy
from sitewalk.projects.runs import Run
from sitewalk.projects.state_files import write_private
from sitewalk.projects.typed_urls import refuse_private
from sitewalk.projects.work import moves_in
from sitewalk.records import timestamp
from sitewalk.run.spec import make_spec
from sitewalk.standards.urls import host_of

_TICK = 0.2
_SECONDS_BETWEEN_CHORES = 2.0


class QueueFull(UsageError):
    """Too many jobs are waiting to take another."""


class Runner:
    """A context manager. Entering it resumes every job, and leaving it stops them for next time."""

    def __init__(
        self,
        folder: str | os.PathLike[str],
        *,
        allow_private: bool = False,
        max_running: int = 2,
        max_queued: int = 100,
    ) -> None:
        self.folder = Path(os.path.abspath(os.path.expanduser(folder)))
        self.allow_private = allow_private
        self.projects = Projects(self.folder)
        self._jobs_folder = self.folder / ".jobs"
        self._max_queued = max_queued
        self._guard = {"untrusted_seeds": True, "allow_private": allow_private}
        policy = Policy(options=self._guard, shared_folder=str(self.folder))
        self._queue = JobQueue(policy, max_running)
        self._jobs: dict[str, Job] = {}
        self._lock = threading.RLock()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._loop, name="sitewalk-runner", daemon=True)
        self._warnings: set[str] = set()

    def __enter__(self) -> Self:
        try:
            self._jobs_folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"cannot keep projects in {self.folder}: {error.strerror}") from None
        refusal = f"another server is using {self.folder}"
        self._folder_lock = FileLock(str(self._jobs_folder / "runner.lock"), refusal)
        for folder in self._jobs_folder.glob("*/"):
            if folder.is_dir() and not (folder / "job.json").exists():  # a kill cut it short
                shutil.rmtree(folder, ignore_errors=True)
        self._jobs = {job.id: job for job in Job.all_in(self._jobs_folder)}
        unlocked = [project for project in self.projects.all() if not project.is_locked()]
        jobs = [*self._jobs.values(), *filter(None, map(Project.last_run, unlocked))]
        for job in sorted(jobs, key=lambda job: job.created_at):
            with self._warning_of_errors():
                if job.status().is_active:
                    self._enqueue(job)
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._closing.set()
        self._thread.join()
        self._queue.close()
        self._folder_lock.release()

    def check_url(self, url: str) -> str:
        """Return the URL that was typed, or refuse at once what the address guard would."""
        seed = parse_seed(url, route=True)
        if not self.allow_private:
            refuse_private(seed)
        return seed

    def submit(self, request: JobRequest, files: Mapping[str, bytes] | None = None) -> Job:
        """Check a request and queue it. `files` are put in the job's folder first."""
        with self._lock:
            if self._queue.count_waiting() >= self._max_queued:
                raise QueueFull(f"{self._max_queued} jobs are waiting: try again later")
            folder = self._jobs_folder / secrets.token_hex(16)
            folder.mkdir(mode=0o700)
            try:
                for name, content in (files or {}).items():
                    write_private(folder / Path(name).name, content)
                job = Job.create(folder, request, map(host_of, self._seeds(request, folder)))
            except BaseException:
                shutil.rmtree(folder, ignore_errors=True)
                raise
            self._jobs[job.id] = job
            self._enqueue(job)
        return job

    def start_run(self, project: Project) -> Run:
        """Queue a run of a project, unless it has one that is queued or running."""
        with self._lock:
            run = project.last_run()
            is_active = run is not None and run.status().is_active
            if project.is_locked():
                if run and is_active:
                    return run
                raise UsageError("sitewalk watch is running this project: stop that first")
            if run is None or not is_active:
                run = project.new_run()
            self._enqueue(run)
        return run

    def job(self, id: str) -> Job | None:
        job = self._jobs.get(id)
        return None if job is None or _has_expired(job) else job

    def jobs(self, owner: str | None = None) -> list[Job]:
        """Return the jobs that are not a project's runs, newest first."""
        with self._lock:
            jobs = list(reversed(self._jobs.values()))
        owned = (job for job in jobs if owner in (None, job.request.owner))
        return [job for job in owned if not _has_expired(job)]

    def stop(self, job: Job) -> None:
        job.ask_to_stop()

    def resume(self, job: Job) -> None:
        job.allow_to_run()
        if job.status().is_active:
            self._enqueue(job)

    def cancel(self, job: Job) -> None:
        """Stop a job for good. What it has fetched can still be read."""
        job.cancel()

    def delete(self, job: Job) -> None:
        with suppress(FileNotFoundError):  # another thread has just deleted it
            job.cancel()
        self.wait(job, 2 * STOP_GRACE)
        with self._lock:
            self._jobs.pop(job.id, None)
        job.remove()

    def delete_project(self, project: Project) -> None:
        """Stop a project's runs, and delete its files."""
        if project.is_locked():
            raise UsageError("sitewalk watch is running this project: stop that first")
        with self._lock:  # without its settings, no schedule starts another run
            project.settings_path.unlink(missing_ok=True)
        for run in project.runs():
            self.delete(run)
        project.remove()

    def wait(self, job: Job, timeout: float | None = None) -> Status:
        return self._queue.wait(job, timeout)

    def on_end(self, callback: Callable[[Job], None]) -> None:
        """Call this with each job that ends or stops while the runner is open."""
        self._queue.listeners.append(callback)

    def busy_hosts(self) -> set[str]:
        return self._queue.busy_hosts()

    def _seeds(self, request: JobRequest, folder: Path) -> list[str]:
        """Return the URLs that a job starts from. Refuse one that could not start."""
        given = parse_options(request.options | self._guard)
        if request.kind == "redirects":
            return [move.old for move in moves_in(folder, request)]
        return [seed.url for seed in make_spec(request.urls, given).seeds]

    def _enqueue(self, job: Job) -> None:
        self._queue.add(job, is_run=isinstance(job, Run))

    def _loop(self) -> None:
        chores_at = 0.0
        while not self._closing.is_set():
            if time.monotonic() >= chores_at:
                chores_at = time.monotonic() + _SECONDS_BETWEEN_CHORES
                self._do_chores()
            with self._warning_of_errors():
                self._queue.advance()
            self._closing.wait(_TICK)

    def _do_chores(self) -> None:
        for project in self.projects.all():
            with self._warning_of_errors():
                due = project.next_run_at()
                if due and due <= datetime.now(UTC) and not project.is_locked():
                    self.start_run(project)
        for job in list(self._jobs.values()):
            with self._warning_of_errors():
                if _has_expired(job):
                    self.delete(job)

    @contextmanager
    def _warning_of_errors(self) -> Iterator[None]:
        """One damaged project or failing callback must not stop the rest. Each is logged once."""
        try:
            yield
        except Exception as error:
            if str(error) not in self._warnings:
                self._warnings.add(str(error))
                is_bug = not isinstance(error, SitewalkError | OSError)
                log.warning("%s", error, exc_info=is_bug)


def _has_expired(job: Job) -> bool:
    expires_at = job.expires_at
    return expires_at is not None and expires_at <= timestamp()
