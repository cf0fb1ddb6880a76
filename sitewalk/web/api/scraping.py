"""In a worker: one page, as a crawl of its own in this process."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from cachetools import TTLCache
from msgspec import Raw, Struct

from sitewalk.answers import classify
from sitewalk.config.options import parse_options
from sitewalk.consumer.hooks import PageHook
from sitewalk.consumer.messages import Attachment, Job, Outcome
from sitewalk.features.shared_hosts import SharedHost, SharedHosts
from sitewalk.fetch.protocol import Done, FetchRequest, FetchResponse, Start
from sitewalk.producer.core import Core, Feature
from sitewalk.run.crawl import Crawl
from sitewalk.run.spec import make_spec
from sitewalk.standards.robots import ParsedRobots
from sitewalk.standards.urls import host_of
from sitewalk.tasks import Record, Skip, Task
from sitewalk.web.api.actions import Actions, Album
from sitewalk.web.api.documents import Documents
from sitewalk.web.api.errors import ApiError, Problem, problem_of, timed_out, worded
from sitewalk.web.api.params import ScrapeRequest

_ROBOTS_LIFETIME = 600.0
_robots_files: TTLCache[object, FetchResponse] = TTLCache(
    8 * 1024**2, _ROBOTS_LIFETIME, getsizeof=lambda response: len(response.body or b"") + 4096
)
_WAS_REMEMBERED = Attachment("remembered_robots", bool)


class Setting(Struct):
    """What the server, and not its caller, decides about a call."""

    hosts_folder: str
    allow_private: bool
    album: Album
    seconds: float


def quick_crawl(
    url: str, keywords: dict[str, Any], setting: Setting, *features: Callable[[Core], Feature]
) -> Crawl:
    """Return a crawl for a caller who is waiting: it starts no process, and soon gives up."""
    if pause := _long_pause(url, setting):
        raise ApiError(pause)
    ours = {
        "in_process": True,
        "untrusted_seeds": True,
        "allow_private": setting.allow_private,
        "max_time": setting.seconds,
        "max_wait": setting.seconds,
        "max_retries": 1,
        "base_delay": 0.5,
    }
    spec = make_spec(url, parse_options({**keywords, **ours}))
    shared = partial(_SharedDelays, folder=Path(setting.hosts_folder))
    return Crawl(replace(spec, features=(shared, _RememberedRobots, *features)))


def _long_pause(url: str, setting: Setting) -> Problem | None:
    """Return the problem of a host that wants a pause for longer than the caller will wait."""
    host = host_of(url)
    pause = SharedHost(Path(setting.hosts_folder), host).pause_left()
    if pause < setting.seconds:
        return None
    error = f"{host} wants no request for another {pause:.0f}s"
    return Problem(429, "SCRAPE_THROTTLED", error, math.ceil(pause))


class FirstUrl:
    """Learns what became of the URL that was asked for, at the end of its redirects."""

    def __init__(self, url: str) -> None:
        self._url = url
        self.result: Record | Skip | None = None

    def problem(self, crawl: Crawl, setting: Setting) -> Problem:
        """Say why it gave no document."""
        result = self.result
        is_unfollowed = isinstance(result, Record) and result.redirect_to and not result.error
        if result and not is_unfollowed:
            return problem_of(result)
        if crawl.stats.stop_reason == "max_time":
            return timed_out(round(setting.seconds))
        error = worded(crawl.stats.problem or "the page was not fetched")
        return _long_pause(self._url, setting) or Problem(500, "SCRAPE_FAILED", error)


class WatchFirstUrl(Feature):
    def __init__(self, core: Core, first: FirstUrl) -> None:
        super().__init__(core)
        self._first = first

    def finished(self, task: Task, result: Record | Skip) -> None:
        """A chain may come back to an earlier URL, so a redirect never replaces its end."""
        is_redirect = isinstance(result, Record) and result.redirect_to and not result.error
        if task.is_seed and not (is_redirect and self._first.result):
            self._first.result = result


def scrape(request: ScrapeRequest, setting: Setting) -> Raw:
    """Return the page's document, or raise ApiError."""
    keywords = request.keywords([request.url])
    keywords |= {"single_depth": True, "scope": "all", "keep_params": True}
    if request.has_script:
        keywords["interact"] = Actions(request, setting.album)
    first = FirstUrl(request.url)
    documents = partial(Documents, options=request, named=True)
    watch = partial(WatchFirstUrl, first=first)
    crawl = quick_crawl(request.url, keywords, setting, documents, watch)
    crawl.run()
    if isinstance(first.result, Record) and first.result.items:
        _, document = first.result.items[0]
        return Raw(document)
    raise ApiError(first.problem(crawl, setting))


class _SharedDelays(SharedHosts):
    """Leaves Crawl-delay to the shared folder alone.

    The frontier would wait it out after each robots.txt, even one that came from memory.
    """

    def __init__(self, core: Core, folder: Path) -> None:
        super().__init__(core, folder)
        self._delays: dict[str, float] = {}

    def amend(self, task: Task, outcome: Outcome) -> None:
        robots: ParsedRobots | None = outcome.robots
        if not (robots and robots.crawl_delay):
            return
        host = host_of(f"{task.parent}/")
        self._delays[host] = robots.crawl_delay
        if not _WAS_REMEMBERED.get(outcome):
            SharedHost(self.folder, host).pause(robots.crawl_delay)
        robots.crawl_delay = None

    def crawl_delay(self, host: str) -> float | None:
        return self._delays.get(host)


class _RememberedRobots(Feature):
    """Spares a site the request for its robots.txt before each page."""

    def page_hook(self) -> PageHook:
        return _RememberRobots()


class _RememberRobots(PageHook):
    def __init__(self) -> None:
        self._remembered: set[int] = set()

    def fetch(self, job: Job, request: FetchRequest, done: Done, proceed: Start) -> None:
        if job.kind == "robots" and (response := _robots_files.get(_key_of(job))):
            self._remembered.add(job.id)
            done(response)
        else:
            proceed(request, done)

    def inspect(self, job: Job, response: FetchResponse, outcome: Outcome) -> bool:
        if job.id in self._remembered:
            _WAS_REMEMBERED.put(outcome, True)
        elif job.kind == "robots" and not response.incomplete:
            _remember(job, response, outcome.record)
        return False


def _remember(job: Job, response: FetchResponse, record: Record) -> None:
    answer = classify(record)
    if answer.describes_url or answer.is_refusal:
        _robots_files[_key_of(job)] = response


def _key_of(job: Job) -> object:
    """A caller's headers may get another answer, which must not reach other callers."""
    return job.url, tuple(sorted(job.headers.items()))
