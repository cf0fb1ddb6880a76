"""The records that users give to a crawl and get back from it."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any
from urllib.parse import urlencode

import msgspec
from msgspec import Struct, field

from sitewalk.headers import merged
from sitewalk.jsonable import encoded


class Link(Struct, frozen=True, omit_defaults=True, gc=False):
    """A reference from a page to an http(s) URL."""

    url: str
    """Absolute, without its fragment."""
    text: str = ""
    rel: str = ""
    """The `rel` attribute, in lower case."""
    kind: str = "a"
    """`a`, `area`, `frame`, `iframe`, `refresh`, `next` or `prev`; for an asset, its element."""
    fragment: str = ""
    line: int | None = None
    marked: bool = False
    """It is marked for link checkers to pass over, or is a placeholder in a `<template>`."""


class PageError(Struct, frozen=True, gc=False):
    kind: str
    message: str


def is_ok(status: int | None, error: object) -> bool:
    return error is None and status is not None and 200 <= status < 300


class Page(Struct, frozen=True, kw_only=True):
    """What became of one URL. Redirect hops and failures are pages too."""

    url: str
    status: int | None = None
    error: PageError | None = None
    depth: int = 0
    parent: str | None = None
    redirect_to: str | None = None
    content_type: str | None = None
    title: str | None = None
    size: int | None = None
    truncated: bool = False
    duplicate_of: str | None = None
    fetched_at: str = ""
    elapsed_ms: int = 0
    links: list[Link] = []
    data: dict[str, Any] = {}
    items: list[Any] = []
    html: str | None = None
    text: str | None = None
    markdown: str | None = None

    @property
    def ok(self) -> bool:
        """It answered 2xx, and nothing went wrong afterwards."""
        return is_ok(self.status, self.error)

    def to_dict(self) -> dict[str, Any]:
        """The JSON Lines row. It has `html`, `text` and `markdown` only where the page does."""
        row = msgspec.structs.asdict(self)
        if self.error:
            row["error"] = msgspec.structs.asdict(self.error)
        row["links"] = [
            {"url": link.url, "text": link.text, "rel": link.rel, "kind": link.kind}
            for link in self.links
        ]
        for body in ("html", "text", "markdown"):
            if row[body] is None:
                del row[body]
        return row


class Request(Struct, frozen=True):
    """A URL to crawl, with more to say than the URL alone."""

    url: str
    method: str = "GET"
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes | str | None = None
    label: str | None = None
    """Picks the handler in a `Router`."""
    user_data: Mapping[str, Any] = field(default_factory=dict)
    """Anything that JSON can hold; the handler reads it as `ctx.user_data`."""
    key: str | None = None
    """Requests with one key are made once. By default: the method, the URL and the body."""
    front: bool = False
    """Go ahead of the others of its priority in the host's queue."""
    priority: float = 0
    """Higher goes first."""

    @classmethod
    def form(
        cls, url: str, fields: Mapping[str, Any] | Iterable[tuple[str, Any]], **more: Any
    ) -> Request:
        """A POST of form fields. One whose value is None is left out."""
        pairs = fields.items() if isinstance(fields, Mapping) else fields
        body = urlencode([(name, value) for name, value in pairs if value is not None], doseq=True)
        return cls._post(url, "application/x-www-form-urlencoded", body, more)

    @classmethod
    def json(cls, url: str, value: Any, **more: Any) -> Request:
        """A POST of a JSON value."""
        return cls._post(url, "application/json", encoded(value), more)

    @classmethod
    def _post(cls, url: str, media: str, body: bytes | str, more: dict[str, Any]) -> Request:
        headers = merged({"Content-Type": media}, more.pop("headers", None) or {})
        return cls(url, more.pop("method", "POST"), headers, body, **more)


class Failure(Struct, frozen=True, kw_only=True):
    """One failed attempt, as `on_error` and `on_failed` receive it."""

    url: str
    kind: str
    message: str
    status: int | None
    attempt: int
    label: str | None
    user_data: dict[str, Any]
    traceback: str | None


class Stats(Struct, kw_only=True):
    """A crawl's counters. They carry on across resumes."""

    pages: int = 0
    """URLs that answered, whatever the status."""
    failed: int = 0
    """Pages with an `error`."""
    skipped: int = 0
    queued: int = 0
    """Waiting or in flight."""
    items: int = 0
    checked: int = 0
    """Links that were checked, not crawled."""
    retries: int = 0
    bytes: int = 0
    by_status: dict[int, int] = {}
    by_error: dict[str, int] = {}
    by_skip_reason: dict[str, int] = {}
    by_unread_reason: dict[str, int] = {}
    """Documents that answered, but whose text could not be read."""
    first_unread: dict[str, list[str]] = {}
    """The first few URLs for each of those reasons."""
    elapsed: float = 0.0
    """Seconds spent running."""
    fetch_ms_total: int = 0
    fetch_ms_max: int = 0
    stop_reason: str | None = None
    """`done`, `max_pages`, `max_time`, `stopped`, `interrupted`, `aborted`, `host_given_up` or
    `error`; None while the crawl runs, and after it was killed."""
    problem: str | None = None
    """Why the crawl counts as failed or incomplete, if it does."""
    cached: int = 0
    """Responses that came from the cache, with no request."""
    files: int = 0
    truncated: int = 0
    """Bodies that were cut short, or left unread, at `max_body`."""
    rows: int = 0
    """The rows of a scrape, counted when a run ends."""
    selected: int = 0
    """Pages on which `select` found a value. This and the next two are counted when a run ends."""
    fill_rates: dict[str, float] = {}
    """For each `select` column and each field of the items, the share that have a value."""
    unmatched_selectors: list[str] = []
    """Those of `select` and `enqueue_links` that matched on no page."""
    waiting: str | None = None
    """In a `progress` event: the host that the crawl is waiting for, and why."""

    @property
    def fetch_ms_mean(self) -> float:
        return self.fetch_ms_total / self.pages if self.pages else 0.0


class Load(Struct, frozen=True, kw_only=True):
    """How hard the machine is working, as the `load` event reports it."""

    memory: float
    """The share of memory in use, of the container's limit where there is one."""
    lag: float
    """The longest that a fetched page lately waited for a CPU, in seconds."""
    concurrency: int
    in_flight: int
    consumers: int


def timestamp(moment: datetime | None = None) -> str:
    """Format now, or a moment in UTC, as ISO 8601 with milliseconds."""
    if moment:
        return moment.isoformat(timespec="milliseconds")[:-6] + "Z"
    second, milliseconds = divmod(time.time_ns() // 1_000_000, 1000)
    return f"{_to_the_second(second)}.{milliseconds:03}Z"


@lru_cache(maxsize=1)
def _to_the_second(second: int) -> str:
    return datetime.fromtimestamp(second, UTC).isoformat()[:-6]
