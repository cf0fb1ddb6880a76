"""The API's crawls and batches in the job runner, and the limits on what they keep."""

from __future__ import annotations

import threading
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from sitewalk.errors import SitewalkError
from sitewalk.features.cache.variants import secret_mark
from sitewalk.features.shared_hosts import HOSTS_FOLDER, forget_idle_hosts
from sitewalk.logs import log
from sitewalk.projects.jobs import Job, JobRequest
from sitewalk.projects.runner import QueueFull, Runner
from sitewalk.web.api.errors import ApiError, Problem, not_found, over_limit
from sitewalk.web.api.job_spec import ADAPTER, PLAN_FILE, SCREENSHOTS, job_keywords, plan_of
from sitewalk.web.api.params import BatchRequest, CrawlRequest
from sitewalk.web.api.results import PROBLEM_FILE, Kind, kind_of
from sitewalk.web.api.webhooks import WEBHOOK_FILE, Sender, checked_webhook

OWNER = "api"
KEEP_FOR = 24 * 3600.0
MAX_JOBS = 2000
MAX_DISK = 10 * 1024**3
_TIDY_EVERY = 10.0


class Jobs:
    """Starts jobs, sends their webhooks, and keeps the results within the disk limit."""

    def __init__(self, runner: Runner, token: str | None) -> None:
        self._runner = runner
        self._token = token
        self._stopping = threading.Event()
        self._submitting = threading.Lock()
        self._disk_used = 0
        self.screenshots = runner.folder / ".api" / SCREENSHOTS
        """Those of single scrapes."""

    def open(self) -> None:
        for job in self._runner.jobs(OWNER):
            if (job.folder / WEBHOOK_FILE).exists():
                self._send_events(job)
        threading.Thread(target=self._keep_tidy, name="api-tidy", daemon=True).start()

    def close(self) -> None:
        self._stopping.set()

    def submit(
        self,
        request: CrawlRequest | BatchRequest,
        urls: list[str],
        screenshots_url: str,
        idempotency_key: str | None,
    ) -> Job:
        """Queue a job, or return the one that was queued with the same key."""
        kind: Kind = "crawl" if isinstance(request, CrawlRequest) else "batch_scrape"
        labels = {"kind": kind, "key": idempotency_key}
        if idempotency_key:
            labels["request"] = secret_mark(request)
        files = {PLAN_FILE: msgspec.json.encode(plan_of(request, screenshots_url))}
        if request.webhook:
            webhook = checked_webhook(request.webhook, self._runner.allow_private)
            files[WEBHOOK_FILE] = msgspec.json.encode(webhook)
        wanted = JobRequest(
            urls=urls,
            options=job_keywords(request, urls),
            owner=OWNER,
            labels=labels,
            keep_for=KEEP_FOR,
            adapter=ADAPTER,
        )
        with self._submitting:
            kept = self._runner.jobs(OWNER)
            for job in kept:
                if not idempotency_key or job.request.labels["key"] != idempotency_key:
                    continue
                if job.request.labels != labels:
                    error = "this X-Idempotency-Key was used for another request"
                    raise ApiError(Problem(409, "KEY_REUSED", error))
                return job
            self.check_disk()
            if len(kept) >= MAX_JOBS:
                raise over_limit(f"{MAX_JOBS:,} jobs are kept: wait for some to expire", 600)
            try:
                job = self._runner.submit(wanted, files)
            except QueueFull as error:
                raise over_limit(str(error), 30) from None
        if request.webhook:
            self._send_events(job)
        return job

    def find(self, id: str, kind: Kind | None = None) -> Job:
        job = self._runner.job(id)
        if job is None or job.request.owner != OWNER or kind not in (None, kind_of(job)):
            raise not_found("there is no such job, or it has expired")
        return job

    def active(self) -> list[Job]:
        return [job for job in self._runner.jobs(OWNER) if job.status().is_active]

    def check_disk(self) -> None:
        if self._disk_used > MAX_DISK:
            raise over_limit(f"{_disk_problem()}: wait for some to expire", 600)

    def tidy(self) -> None:
        """Remove what is no longer needed, and end the active jobs if the disk limit is passed."""
        forget_idle_hosts(self._runner.folder / HOSTS_FOLDER)
        used = sum(map(_size_unless_expired, self.screenshots.glob("*")))
        jobs = self._runner.jobs(OWNER)
        self._disk_used = used + sum(job.size() for job in jobs)
        for job in jobs:
            state = job.status().state
            if state in ("done", "incomplete", "failed", "cancelled"):
                (job.folder / PLAN_FILE).unlink(missing_ok=True)
            elif state == "running" and self._disk_used > MAX_DISK:
                (job.folder / PROBLEM_FILE).write_text(_disk_problem(), encoding="utf-8")
                self._runner.cancel(job)

    def _keep_tidy(self) -> None:
        while not self._stopping.is_set():
            try:
                self.tidy()
            except (OSError, SitewalkError) as error:  # a job may expire while it is looked at
                log.debug("cannot tidy the API's files: %s", error)
            self._stopping.wait(_TIDY_EVERY)

    def _send_events(self, job: Job) -> None:
        sender = Sender(job, self._token, self._runner.allow_private, self._stopping)
        threading.Thread(target=sender.run, name="api-webhook", daemon=True).start()


def _disk_problem() -> str:
    return f"the API's results take more than {MAX_DISK / 1024**3:g} GiB"


def _size_unless_expired(screenshot: Path) -> int:
    with suppress(FileNotFoundError):
        facts = screenshot.stat()
        if facts.st_mtime > time.time() - KEEP_FOR:
            return facts.st_size
        screenshot.unlink()
    return 0
