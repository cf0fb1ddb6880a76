"""What a handler receives."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta
from functools import cached_property, lru_cache
from typing import Any, NoReturn

from msgspec.structs import replace

from sitewalk.config.values import parse_duration
from sitewalk.consumer.messages import Job, Steer
from sitewalk.errors import UsageError
from sitewalk.extract.content import main_markdown
from sitewalk.extract.document import Document
from sitewalk.extract.links import find_urls
from sitewalk.extract.media import as_html
from sitewalk.fetch.protocol import FetchResponse
from sitewalk.frontier.candidates import Candidates, extras_of
from sitewalk.frontier.scope import Sites
from sitewalk.jsonable import encoded, plain, types_of
from sitewalk.records import Link, Request
from sitewalk.safetext import redact
from sitewalk.standards.patterns import Patterns
from sitewalk.standards.urls import fingerprint, resolve_url, route_of
from sitewalk.tasks import Extras, Found, Value, request_of

MAX_WRITES = 256 * 1024**2
"""Bytes of items and values from one page."""

_SCOPES = ("all", "domain", "host", "origin")
_DATASET = re.compile(r"[A-Za-z0-9][\w.-]{0,63}", re.A)
_patterns = lru_cache(maxsize=256)(Patterns)


class Steering(BaseException):
    """Ends a handler early. Not an Exception, so that `except Exception` lets it through."""

    def __init__(self, kind: str, message: str, retry: bool, steer: Steer | None = None) -> None:
        super().__init__(plain(str(message)))
        self.kind = kind
        self.retry = retry
        self.steer = steer


class Writes:
    """What a handler asked for. All but `wait` and `status` is dropped unless it succeeds."""

    def __init__(self, *, has_folder: bool = True) -> None:
        self.has_folder = has_folder
        """Whether downloads have anywhere to go."""
        self.items: list[tuple[str, str]] = []
        self.item_keys: dict[int, bytes] = {}
        """By their places in `items`."""
        self.item_types: dict[str, dict[str, str]] = {}
        self.values: list[Value] = []
        self.found: list[Found] = []
        self.link_selectors: dict[str, bool] = {}
        self.size = 0
        self.wait: float | None = None
        self.status: str | None = None

    def spend(self, size: int) -> None:
        self.size += size
        if self.size > MAX_WRITES:
            raise UsageError("one page may write at most 256 MiB of items and values")


class CapturedResponse:
    """An answer to a request that the page's own scripts made."""

    def __init__(self, kept: Mapping[str, Any]) -> None:
        self.url: str = kept["url"]
        self.method: str = kept["method"]
        self.status: int = kept["status"]
        self._kept = kept

    def __repr__(self) -> str:
        return f"<CapturedResponse {self.status} {self.url}>"

    @property
    def text(self) -> str:
        kept = self._kept
        if "json" in kept:
            return json.dumps(kept["json"], ensure_ascii=False)
        return str(kept["text"])

    def json(self) -> Any:
        """A copy, so that a handler may change it. Raises ValueError if the body is not JSON."""
        return json.loads(self.text)


class Context(Document):
    """A fetched page, and the means to save data and to crawl further. It lives in a consumer."""

    def __init__(
        self,
        job: Job,
        response: FetchResponse,
        candidates: Candidates,
        writes: Writes,
        obey_nofollow: bool,
    ) -> None:
        super().__init__(job.url, response.body or b"", response.status, response.headers)
        self.depth = job.depth
        self.label: str | None = job.extras.label if job.extras else None
        self.user_data: dict[str, Any] = job.extras.user_data if job.extras else {}
        self.responses: list[CapturedResponse] = []
        if "render" in response.data:  # a transport of the user's own may have other `responses`
            self.responses = list(map(CapturedResponse, response.data.get("responses", ())))
        self.truncated = (
            response.truncated
            or response.incomplete
            or (response.body is None and job.method != "HEAD")
        )
        """`body` is not the whole body."""
        self._first = job.first or (job.url, job.extras)
        self._candidates = candidates
        self._writes = writes
        self._obey_nofollow = obey_nofollow

    @cached_property
    def request(self) -> Request:
        """What was asked for, before any redirect."""
        return request_of(*self._first)

    @cached_property
    def markdown(self) -> str:
        """The page's main content. It is empty for a type that has no reader."""
        page = as_html(self, is_whole=not self.truncated)
        return "" if page is None else main_markdown(page)

    def push_data(self, data: Any, dataset: str = "default", *, key: Any = None) -> None:
        """Save an item, or each of a list or generator of items: anything that JSON can hold.

        Of the items with one `key`, a dataset keeps the first.
        """
        if not isinstance(dataset, str) or not _DATASET.fullmatch(dataset):
            raise UsageError(f"{dataset!r} is not a dataset name: use letters, digits, - _ and .")
        dataset = plain(dataset)
        if key is not None and isinstance(data, list | Iterator):
            raise UsageError("a key names one item: call push_data for each")
        for item in data if isinstance(data, list | Iterator) else [data]:
            text = encoded(item)
            self._writes.spend(len(text))
            if key is not None:
                mark = fingerprint(f"{dataset} {encoded(key).decode()}")
                self._writes.item_keys[len(self._writes.items)] = mark
            self._writes.items.append((dataset, text.decode()))
            if types := types_of(item):
                self._writes.item_types.setdefault(dataset, {}).update(types)

    def set_value(self, key: str, value: Any, content_type: str | None = None) -> None:
        """Save bytes, text or a JSON value under a key. The last write wins."""
        if not isinstance(key, str) or not 0 < len(key) <= 256 or not key.isprintable():
            raise UsageError("a key is 1 to 256 printable characters")
        if not isinstance(content_type, str | None):
            raise UsageError("content_type is text, such as image/png")
        value = value if isinstance(value, bytes | bytearray) else plain(value)
        entry = Value.of(plain(key), value, plain(content_type))
        self._writes.spend(len(entry.body))
        self._writes.values.append(entry)

    def enqueue(
        self,
        requests: str | Link | Request | Iterable[str | Link | Request],
        *,
        label: str | None = None,
        user_data: Mapping[str, Any] | None = None,
        scope: str | None = None,
    ) -> None:
        """Queue URLs, which may be relative, Links or Requests. `scope` replaces the crawl's.

        Text that makes no web URL, such as a `mailto:` from a page, is passed over.
        """
        here = self._sites(scope)
        base = self.base_url if self.is_html else self.url
        for each in _each(requests):
            request = each if isinstance(each, Request) else Request(_url_of(each))
            url = resolve_url(base, request.url) if isinstance(request.url, str) else None
            if url and self.hash_routes:
                url += route_of(request.url)
            if url is None and isinstance(each, str):
                continue
            if url is None:
                raise UsageError(f"cannot enqueue {redact(repr(request.url))}: not an http(s) URL")
            if scope is None or here.contains(url, scope):
                request = replace(
                    request,
                    label=plain(request.label or label),
                    user_data=plain(request.user_data or user_data or {}),
                )
                found = self._candidates.request(url, request, "handler")
                self._writes.found.append(replace(found, anywhere=scope is not None))

    def enqueue_links(
        self,
        selector: str | None = None,
        *,
        label: str | None = None,
        user_data: Mapping[str, Any] | None = None,
        scope: str | None = None,
        include: str | Iterable[str] = (),
        exclude: str | Iterable[str] = (),
    ) -> None:
        """Queue the page's links, or those in or under what `selector` matches.

        `scope` is judged against this page, and replaces the crawl's for these links.
        """
        urls = list(find_urls(self, selector)) if self.is_html else []
        if selector is not None:
            self._writes.link_selectors[plain(selector)] = bool(urls)
        if scope is not None:
            here = self._sites(scope)
            urls = [url for url in urls if here.contains(url, scope)]
        for patterns, wanted in ((include, True), (exclude, False)):
            if patterns:
                matcher = _matcher(patterns)
                urls = [url for url in urls if bool(matcher.match(url)) is wanted]
        founds = self._candidates.links(urls, self.followed_urls if self._obey_nofollow else None)
        if label is not None or user_data or scope is not None:
            extras = extras_of(
                Request(self.url, label=plain(label), user_data=plain(user_data or {}))
            )
            founds = [replace(found, extras=extras, anywhere=scope is not None) for found in founds]
        self._writes.found += founds

    def download(
        self, url: str | Link, name: str | None = None, *, scope: str | None = None
    ) -> None:
        """Queue a file, to be saved in the `files` folder under `name` or a path from its URL.

        As in `enqueue`, the URL may be relative, and `scope` replaces the crawl's.
        """
        if not isinstance(written := _url_of(url), str) or not isinstance(name, str | None):
            raise UsageError("download takes a URL and, if you like, a name, both as text")
        if not self._writes.has_folder:
            self.abort("ctx.download needs a folder: give --files DIR")
        here = self._sites(scope)
        resolved = resolve_url(self.base_url if self.is_html else self.url, written)
        if resolved and (scope is None or here.contains(resolved, scope)):
            found = self._candidates.url(resolved, "handler", "download")
            extras = Extras(save_as=plain(name[-1000:])) if name else None
            self._writes.found.append(replace(found, extras=extras, anywhere=scope is not None))

    def retry(self, reason: str = "the handler asked for a retry") -> NoReturn:
        """Drop this handler's writes and fetch the page again, within `max_retries`."""
        raise Steering("handler", reason, retry=True)

    def fail(self, reason: str = "the handler failed the page") -> NoReturn:
        """Drop this handler's writes and fail the page for good."""
        raise Steering("handler", reason, retry=False)

    def retire_session(self, reason: str = "the handler retired the session") -> NoReturn:
        """Drop this session's cookies, and fetch the page again on another."""
        raise Steering("blocked", reason, retry=True, steer="retire")

    def abort(self, reason: str = "the handler aborted the crawl") -> NoReturn:
        """Stop the crawl. This page stays queued, with the rest, for a resume."""
        raise Steering("aborted", reason, retry=False, steer="abort")

    def throttle(self, wait: float | str | timedelta) -> None:
        """Pause this host, in every consumer. The handler goes on."""
        self._writes.wait = parse_duration(wait)

    def set_status(self, message: str) -> None:
        """Send a line to the progress display and the `status` event."""
        self._writes.status = plain(str(message))

    def _sites(self, scope: str | None) -> Sites:
        if scope is not None and scope not in _SCOPES:
            raise UsageError(f"scope is one of {', '.join(_SCOPES)}, not {scope!r}")
        sites = Sites()
        if scope is not None:
            sites.add(self.url)
        return sites


def _each(given: Any) -> Iterable[Any]:
    return given if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]


def _url_of(given: Any) -> Any:
    return given.url if isinstance(given, Link) else given


def _matcher(patterns: str | Iterable[str]) -> Patterns:
    texts = tuple(_each(patterns))
    if not all(isinstance(text, str) for text in texts):
        raise UsageError('a pattern is text: part of the URL, "glob:..." or "re:..."')
    return _patterns(texts)
