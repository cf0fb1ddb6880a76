"""What each route does: read the request, make one call, and word the result."""

from __future__ import annotations

import asyncio
import re
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

import msgspec
from anyio.from_thread import BlockingPortal
from msgspec import Raw
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, Response

from sitewalk.errors import UsageError
from sitewalk.features.shared_hosts import HOSTS_FOLDER
from sitewalk.projects.jobs import Job
from sitewalk.projects.runner import Runner
from sitewalk.records import timestamp
from sitewalk.safetext import redact_written
from sitewalk.standards.urls import origin_of, target_of
from sitewalk.web.api import results
from sitewalk.web.api.actions import Album
from sitewalk.web.api.calls import MAX_RUNNING, Cache, Calls
from sitewalk.web.api.errors import ApiError, Problem, bad_request, not_found
from sitewalk.web.api.job_spec import SCREENSHOTS
from sitewalk.web.api.jobs import KEEP_FOR, Jobs
from sitewalk.web.api.params import (
    BatchRequest,
    CrawlRequest,
    MapRequest,
    ScrapeRequest,
    parse,
    web_url,
)
from sitewalk.web.api.results import Kind
from sitewalk.web.api.scraping import Setting
from sitewalk.web.api.webhooks import webhook_problem

B = TypeVar("B", ScrapeRequest, MapRequest, CrawlRequest, BatchRequest)

MAX_BODY = 2 * 1024**2
PATHS: dict[Kind, str] = {"crawl": "/v2/crawl", "batch_scrape": "/v2/batch/scrape"}
SCREENSHOTS_PATH = "/v2/screenshots"
_OF_A_SCRAPE = "scrape"
"""In a screenshot's URL, in place of a job's id."""
_SCREENSHOT_NAME = re.compile(r"[0-9a-f]{32}\.(png|jpg)")
_ENDLESS_CREDIT = 1_000_000_000
"""Nothing is billed, but clients stop when no credit is left."""


def json_response(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


class Routes:
    """The handlers. Those that are not async run on threads, since they read stores."""

    def __init__(self, runner: Runner, jobs: Jobs, calls: Calls, portal: BlockingPortal) -> None:
        self._runner = runner
        self._jobs = jobs
        self._calls = calls
        self._portal = portal
        self._cache = Cache()

    async def scrape(self, request: Request) -> Response:
        wanted = await _read(request, ScrapeRequest)
        wanted.url = web_url(wanted.url)
        if wanted.has_script:
            self._jobs.check_disk()
        document = self._cache.get(wanted)
        if document is None:
            document = await self._call(request, wanted)
            self._cache.put(wanted, document)
        return json_response({"success": True, "data": document})

    async def map(self, request: Request) -> Response:
        wanted = await _read(request, MapRequest)
        wanted.url = web_url(wanted.url)
        return json_response(await self._call(request, wanted))

    async def start_crawl(self, request: Request) -> Response:
        wanted = await _read(request, CrawlRequest)
        return json_response(await self._start(request, wanted, [web_url(wanted.url)]))

    async def start_batch(self, request: Request) -> Response:
        wanted = await _read(request, BatchRequest)
        urls, invalid = await run_in_threadpool(_sort_urls, wanted)
        return json_response({**await self._start(request, wanted, urls), "invalidURLs": invalid})

    def status(self, kind: Kind, request: Request) -> Response:
        job = self._jobs.find(request.path_params["id"], kind)
        after = _place_in(request)
        verdict = results.verdict_of(job)  # asked first, so that a job that has ended is whole
        documents = results.documents_of(job, after)
        answer: dict[str, Any] = {
            "success": True,
            "status": verdict.state,
            **results.progress_of(job),
            "creditsUsed": 0,
            "expiresAt": job.expires_at or timestamp(datetime.now(UTC) + timedelta(0, KEEP_FOR)),
            "next": None,
            "data": [document for _, document in documents.found],
        }
        if documents.has_more:
            last, _ = documents.found[-1]
            answer["next"] = f"{_url_of(request, job)}?after={last}"
        if verdict.error:
            answer["error"] = verdict.error
        if verdict.state != "scraping" and not after:
            warnings = [verdict.error, *results.warnings_of(job), webhook_problem(job)]
            answer["warning"] = "; ".join(dict.fromkeys(filter(None, warnings))) or None
        return json_response(answer)

    def errors(self, kind: Kind, request: Request) -> Response:
        return json_response(results.errors_of(self._jobs.find(request.path_params["id"], kind)))

    def cancel(self, kind: Kind, request: Request) -> Response:
        job = self._jobs.find(request.path_params["id"], kind)
        state = results.verdict_of(job).state
        if state in ("completed", "failed"):
            raise ApiError(Problem(409, "JOB_ENDED", f"the job has {state} already"))
        self._runner.cancel(job)
        return json_response({"success": True, "status": "cancelled"})

    def active_crawls(self, request: Request) -> Response:
        crawls = [
            {"id": job.id, "teamId": "sitewalk", "url": origin_of(url) + target_of(url)}
            for job in self._jobs.active()
            if results.kind_of(job) == "crawl"
            for url in job.request.urls
        ]
        return json_response({"success": True, "crawls": crawls})

    def queue_status(self, request: Request) -> Response:
        states = [job.status().state for job in self._jobs.active()]
        waiting = states.count("queued")
        answer = {
            "success": True,
            "jobsInQueue": len(states),
            "activeJobsInQueue": len(states) - waiting,
            "waitingJobsInQueue": waiting,
            "maxConcurrency": MAX_RUNNING,
        }
        return json_response(answer)

    async def concurrency(self, request: Request) -> Response:
        running = min(self._calls.count, MAX_RUNNING)
        answer = {"success": True, "concurrency": running, "maxConcurrency": MAX_RUNNING}
        return json_response(answer)

    async def usage(self, unit: str, request: Request) -> Response:
        data = {f"remaining{unit}": _ENDLESS_CREDIT, f"plan{unit}": _ENDLESS_CREDIT}
        return json_response({"success": True, "data": data})

    def screenshot(self, request: Request) -> Response:
        """Its name cannot be guessed, and stands in for the key, which an `<img>` cannot send."""
        owner = request.path_params["owner"]
        name = request.path_params["name"]
        folder = self._jobs.screenshots
        if owner != _OF_A_SCRAPE:
            folder = self._jobs.find(owner).folder / SCREENSHOTS
        if not (_SCREENSHOT_NAME.fullmatch(name) and (folder / name).is_file()):
            raise not_found("there is no such screenshot, or it has expired")
        return FileResponse(folder / name)

    async def _call(self, request: Request, wanted: ScrapeRequest | MapRequest) -> Raw:
        album = Album(
            str(self._jobs.screenshots), f"{_origin(request)}{SCREENSHOTS_PATH}/{_OF_A_SCRAPE}"
        )
        hosts_folder = str(self._runner.folder / HOSTS_FOLDER)
        setting = Setting(hosts_folder, self._runner.allow_private, album, wanted.timeout / 1000)
        coming = self._portal.start_task_soon(self._calls.run, wanted, setting)
        return await asyncio.wrap_future(coming)

    async def _start(
        self, request: Request, wanted: CrawlRequest | BatchRequest, urls: list[str]
    ) -> dict[str, Any]:
        key = request.headers.get("x-idempotency-key")
        screenshots_url = _origin(request) + SCREENSHOTS_PATH
        job = await run_in_threadpool(self._jobs.submit, wanted, urls, screenshots_url, key)
        return {"success": True, "id": job.id, "url": _url_of(request, job)}


async def _read(request: Request, kind: type[B]) -> B:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY:
            error = f"a request may have at most {MAX_BODY // 1024**2} MiB"
            raise ApiError(Problem(413, "TOO_LARGE", error))
    return parse(bytes(body), kind)


def _sort_urls(wanted: BatchRequest) -> tuple[list[str], list[str]]:
    """Return a batch's URLs, each once, and what was given that is no URL."""
    urls: dict[str, None] = {}
    invalid = []
    for text in wanted.urls:
        try:
            urls[web_url(text)] = None
        except UsageError:
            if not wanted.ignore_invalid_urls:
                raise
            invalid.append(redact_written(text))
    if not urls:
        raise bad_request("none of the urls is an http or https URL")
    return list(urls), invalid


def _place_in(request: Request) -> int:
    after = request.query_params.get("after", "0")
    if "skip" in request.query_params or not re.fullmatch(r"[0-9]{1,15}", after):
        raise bad_request("to get more results, request the URL in `next`")
    return int(after)


def _origin(request: Request) -> str:
    return str(request.base_url).removesuffix("/")


def _url_of(request: Request, job: Job) -> str:
    return f"{_origin(request)}{PATHS[results.kind_of(job)]}/{job.id}"
