"""Paginated JSON APIs, through the same frontier as any crawl."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import TYPE_CHECKING, Any, Unpack

from sitewalk.config.options import parse_options
from sitewalk.config.seeds import parse_seed
from sitewalk.errors import CrawlError, UsageError
from sitewalk.gaps import SKIP_REASONS
from sitewalk.jsonable import encoded
from sitewalk.logs import log
from sitewalk.records import Page, Request
from sitewalk.run.api_templates import filled_body, filled_url
from sitewalk.run.crawl import Crawl
from sitewalk.run.spec import make_spec
from sitewalk.safetext import redact_api_keys
from sitewalk.standards.indexing import header_links
from sitewalk.standards.urls import resolve_url

if TYPE_CHECKING:
    from sitewalk.consumer.context import Context
    from sitewalk.run.keywords import Keywords

_USUAL_KEYS = ("results", "items", "data", "records", "hits", "entries")
_REMEMBERED = 16
"""Pages, to notice an API that goes round in a circle."""
_MORE = re.compile("@odata.next|next|has_?(?:more|next)", re.I)
_PAGING = re.compile("meta|pag|links|cursors", re.I)
_HOW = "put {offset}, {page} or {cursor} in the URL or the body, or give next_path"


def walk_api(
    url: str,
    /,
    *,
    page_size: int = 20,
    start: int | str | None = None,
    max_items: int | None = None,
    results_path: str | None = None,
    total_path: str | None = None,
    cursor_path: str | None = None,
    next_path: str | None = None,
    method: str = "GET",
    body: str | None = None,
    content_type: str = "application/json",
    **options: Unpack[Keywords],
) -> Iterator[Any]:
    """Each item of a paginated JSON API.

    It follows `{offset}`, `{page}`, or `{cursor}` with `cursor_path`, in the URL or the body; or
    the URL at `next_path`; or else `Link: rel=next`. `start` is the first offset, page or cursor,
    and `{limit}` the page size. Paths are dotted, such as `data.items`. If a page fails, CrawlError
    follows the items before it.
    """
    walk = Walk(
        url=url,
        page_size=page_size,
        start=start,
        max_items=max_items,
        results_path=results_path,
        total_path=total_path,
        cursor_path=cursor_path,
        next_path=next_path,
        method=method,
        body=body,
        content_type=content_type,
    )
    return walk.items(walk.crawl(parse_options(options)))


@dataclass(frozen=True)
class _Place:
    """Where a walk has got to. It travels with each request, so a resume has it too."""

    offset: int = 0
    page: int = 1
    cursor: int | str | None = None
    url: str | None = None
    """The API's own URL for this page."""
    step: int = 0
    size: int = 0
    """Of the page before."""
    before: str | None = None
    """A hash of its items."""
    trail: tuple[str, ...] = ()
    """Hashes of the latest requests with their answers."""
    milestone: str = ""
    """One such hash, renewed at each power of two, which catches a circle of any length."""


@dataclass(frozen=True, kw_only=True)
class Walk:
    """The handler that follows a paginated API from page to page."""

    url: str
    page_size: int = 20
    start: int | str | None = None
    max_items: int | None = None
    results_path: str | None = None
    total_path: str | None = None
    cursor_path: str | None = None
    next_path: str | None = None
    method: str = "GET"
    body: str | None = None
    content_type: str = "application/json"

    @property
    def paging(self) -> str:
        """`next_path`, `cursor`, `page`, `offset` or `link`."""
        if self.next_path:
            return "next_path"
        return next((name for name in ("cursor", "page", "offset") if self._has(name)), "link")

    def crawl(self, given: dict[str, Any]) -> Crawl:
        self._check()
        if given.get("handler") is not None:
            raise UsageError("walk_api takes no handler: loop over its items, or use crawl()")
        given = {"workers": 1, "extractors": {}, "keep_params": True, **given, "handler": self}
        return Crawl(make_spec(self._request(self._first()), given))

    def items(self, crawl: Crawl) -> Iterator[Any]:
        count = 0
        for page in crawl:
            if problem := _problem(page):
                raise CrawlError(f"{page.url} {problem}")
            count += len(page.items)
            yield from page.items
        stats = crawl.stats
        skipped = next(
            (f"a page was {SKIP_REASONS[reason]}" for reason in stats.by_skip_reason), None
        )
        if stats.problem or skipped:
            raise CrawlError(stats.problem or skipped)
        is_one_page = stats.stop_reason == "done" and stats.by_status.get(200) == 1
        if is_one_page and self.paging == "link" and 0 < count != self.max_items:
            url = redact_api_keys(parse_seed(self.url).rpartition("@")[2])
            log.warning("%s has no Link header for a next page; if there is one, %s", url, _HOW)

    def __call__(self, ctx: Context) -> None:
        place = _Place(**ctx.user_data)
        try:
            reply = ctx.json()
            results = self._results(reply)
            total = int(_at(reply, self.total_path)) if self.total_path else math.inf
            following = self._following(ctx, reply, place, len(results), total)
        except (ValueError, TypeError, OverflowError, RecursionError) as error:
            ctx.fail(f"unexpected answer: {error}")
        digest = sha256(encoded(results)).hexdigest()
        visit = sha256(encoded([ctx.url, place.cursor, digest])).hexdigest()[:16]
        if results and digest == place.before:
            what = self.paging if self._has(self.paging) else "next URL"
            ctx.fail(f"it repeats the page before, so the API ignores the {what}")
        if self.paging not in ("offset", "page") and visit in (*place.trail, place.milestone):
            ctx.fail("it repeats an earlier page, so the API goes round in a circle")
        end = math.inf if self.max_items is None else self._first().offset + self.max_items
        ctx.push_data([item for at, item in enumerate(results, place.offset) if at < end])
        if following and following.offset < end:
            trail = (*place.trail, visit)[-_REMEMBERED:]
            milestone = visit if place.step.bit_count() <= 1 else place.milestone
            following = replace(following, before=digest, trail=trail, milestone=milestone)
            ctx.enqueue(self._request(following))

    def _following(
        self, ctx: Context, reply: Any, place: _Place, size: int, total: float
    ) -> _Place | None:
        """The next page's place, or None at the end."""
        # An API may give more than it was asked for, or cap its pages at less.
        after = _Place(place.offset + size, place.page + 1, step=place.step + 1, size=size)
        if self.paging == "offset":
            is_full = size >= (1 if self.total_path else self.page_size)
            return after if is_full and after.offset < total else None
        if self.paging == "page":
            return after if self._has_next_page(ctx, reply, place, size, total) else None
        if self.paging == "cursor":
            cursor = _pointer(reply, self.cursor_path or "", place, size)
            is_over = not cursor or (not size and cursor == place.cursor)
            return None if is_over else replace(after, cursor=cursor)
        href = (
            _pointer(reply, self.next_path, place, size) if self.next_path else _linked(ctx, "next")
        )
        if not href:
            if self.paging == "link" and not place.step and _says_more(reply, size, total):
                raise ValueError(f"it has more pages, and no Link header for them: {_HOW}")
            return None
        if not isinstance(href, str) or not (url := resolve_url(ctx.url, href)):
            raise ValueError(f"{repr(href)[:200]} is not a next page's URL")
        return None if not size and url == ctx.url else replace(after, url=url)

    def _has_next_page(
        self, ctx: Context, reply: Any, place: _Place, size: int, total: float
    ) -> bool:
        """Many APIs answer a page past the end with an error, so any word on the end is heeded."""
        if not size:
            return False
        if self.total_path:
            passed_over = max(0, self._first().page - 1) * max(size, place.size)
            return passed_over + place.offset + size < total
        if _linked(ctx, "next") or _linked(ctx, "prev"):
            return bool(_linked(ctx, "next"))
        if isinstance(reply, dict) and "next" in reply:
            return bool(reply["next"])
        if place.size:
            return size >= place.size
        # The API may cap its pages at less than it was asked for.
        return not self._has("limit") or size >= self.page_size or _says_more(reply, size, total)

    def _check(self) -> None:
        if self._has("cursor") != bool(self.cursor_path):
            raise UsageError("{cursor}, in the URL or the body, and cursor_path need each other")
        if self.cursor_path and self.next_path:
            raise UsageError("give cursor_path or next_path, not both")
        if self.start and not any(map(self._has, ("offset", "page", "cursor"))):
            raise UsageError("start needs {offset}, {page} or {cursor} in the URL or the body")
        start = 0 if self._has("cursor") else self.start or 0
        if not isinstance(start, int):
            raise UsageError("start is a whole number, unless it is a cursor")
        if self.page_size < 1 or start < 0 or (self.max_items is not None and self.max_items < 1):
            raise UsageError("page_size and max_items must be at least 1, and start at least 0")

    def _has(self, name: str) -> bool:
        return f"{{{name}}}" in self.url + (self.body or "")

    def _first(self) -> _Place:
        if self.start is None or self._has("cursor"):
            return _Place(cursor=self.start)
        return _Place(page=int(self.start)) if self._has("page") else _Place(int(self.start))

    def _request(self, place: _Place) -> Request:
        numbers = {"offset": place.offset, "page": place.page, "limit": self.page_size}
        url = place.url or parse_seed(filled_url(self.url, numbers, place.cursor))
        headers = {"Accept": "application/json"}
        body = None
        if self.body is not None:
            body = filled_body(self.body, self.content_type, numbers, place.cursor)
        if body:
            headers["Content-Type"] = self.content_type
        # Some APIs give the same cursor each time, and keep the place themselves.
        key = f"{place.step} {url}" if place.url or (place.step and self.cursor_path) else None
        user_data = {**vars(place), "url": None}
        return Request(url, self.method, headers, body, user_data=user_data, key=key)

    def _results(self, reply: Any) -> list[Any]:
        if self.results_path:
            reply = _at(reply, self.results_path)
        elif isinstance(reply, dict):
            lists = [key for key, value in reply.items() if isinstance(value, list)]
            keys = [key for key in _USUAL_KEYS if key in lists] or lists
            if not keys or (len(keys) > 1 and keys[0] not in _USUAL_KEYS):
                raise ValueError(
                    f"give results_path to say where the items are, among {', '.join(reply)[:300]}"
                )
            reply = reply[keys[0]]
        if not isinstance(reply, list):
            raise ValueError(f"{self.results_path or 'it'} is not a list")
        return reply


def _at(value: Any, path: str) -> Any:
    for step in path.split("."):
        try:
            value = value[int(step) if isinstance(value, list) else step]
        except (LookupError, TypeError, ValueError):
            raise ValueError(f"it has no {path}") from None
    return value


def _pointer(reply: Any, path: str, place: _Place, size: int) -> int | str | None:
    """A cursor or a next URL. The last page may lack it, but a wrong path must not end a walk."""
    try:
        value = _at(reply, path)
    except ValueError:
        if not place.step and size and _says_more(reply, size, math.inf):
            raise
        return None
    if value is True or not isinstance(value, int | str | None):
        raise ValueError(f"{path} is not text or a whole number")
    return value


def _says_more(reply: Any, size: int, total: float) -> bool:
    """Whether a first page shows that it is not the only one."""
    if size < total < math.inf:
        return True
    for key, value in reply.items() if isinstance(reply, dict) else ():
        if value and _MORE.match(key):
            return True
        if _PAGING.search(key) and _says_more(value, size, total):
            return True
    return False


def _linked(ctx: Context, rel: str) -> str | None:
    return next((href for href, _ in header_links(ctx.headers.get_all("link"), rel)), None)


def _problem(page: Page) -> str | None:
    if page.error and page.truncated:
        return f"was cut off after {page.size:,} bytes: ask for smaller pages"
    if page.error:
        return f"failed: {page.error.message}"
    return None if page.ok or page.redirect_to else f"answered HTTP {page.status}"
