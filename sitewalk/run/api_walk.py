"""Paginated JSON APIs, through the same frontier as any crawl."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import TYPE_CHECKING, Any, Unpack
from urllib.parse import quote

from sitewalk.answers import Answer, answer_to
from sitewalk.config.options import parse_options
from sitewalk.config.seeds import parse_seed
from sitewalk.errors import CrawlError, UsageError
from sitewalk.gaps import SKIP_REASONS
from sitewalk.jsonable import encoded
from sitewalk.logs import log
from sitewalk.records import Page, Request
from sitewalk.run.crawl import Crawl
from sitewalk.run.spec import make_spec
from sitewalk.safetext import redact_api_keys
from sitewalk.standards.indexing import header_links
from sitewalk.standards.urls import resolve_url

if TYPE_CHECKING:
    from sitewalk.consumer.context import Context
    from sitewalk.run.keywords import Keywords

Cursor = int | str | None

_CURSOR_MARK = "{cursor}"
_IN_JSON = re.compile(r'(?<!\\)"\{cursor\}"|(?<=[:\[,])\s*\{cursor\}(?=\s*[,}\]])|(\{cursor\})')
_USUAL_KEYS = ("results", "items", "data", "records", "hits", "entries")
_REMEMBERED = 16
"""Pages, to notice an API that goes round in a circle."""
_MORE = re.compile("@odata.next|next|has_?(?:more|next)", re.I)
_PAGING = re.compile("meta|pag|links|cursors", re.I)
_PAGING_HINT = "put {offset}, {page} or {cursor} in the URL or the body, or give next_path"
_NO_SUCH_PAGE = tuple(
    status for status in range(400, 500) if answer_to(status) in (Answer.GONE, Answer.REJECTED)
)
"""How many APIs answer a request for a page past their last."""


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
class _Position:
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
    is_probe: bool = False
    """The first page was short: either it was the only one, or the API caps its pages.

    This page tells which. So an answer that has no new items is the end, and not a failure.
    """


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
        return next((name for name in ("cursor", "page", "offset") if self._uses(name)), "link")

    def crawl(self, given: dict[str, Any]) -> Crawl:
        self._check()
        if given.get("handler") is not None:
            raise UsageError("walk_api takes no handler: loop over its items, or use crawl()")
        defaults = {"workers": 1, "extractors": {}, "keep_params": True, "min_items": 0}
        given = {**defaults, **given, "handler": self, "handle_status": _NO_SUCH_PAGE}
        return Crawl(make_spec(self._request(self._first()), given))

    def items(self, crawl: Crawl) -> Iterator[Any]:
        count = 0
        for page in crawl:
            if problem := _page_problem(page):
                raise CrawlError(f"{page.url} {problem}")
            count += len(page.items)
            yield from page.items
        stats = crawl.stats
        if stats.problem:
            raise CrawlError(stats.problem)
        if reason := next(iter(stats.by_skip_reason), None):
            raise CrawlError(f"a page was {SKIP_REASONS[reason]}")
        is_one_page = stats.stop_reason == "done" and stats.by_status.get(200) == 1
        may_have_more = count > 0 and count != self.max_items
        if self.paging == "link" and is_one_page and may_have_more:
            url = redact_api_keys(parse_seed(self.url).rpartition("@")[2])
            log.warning(
                "%s has no Link header for a next page; if there is one, %s", url, _PAGING_HINT
            )

    def __call__(self, ctx: Context) -> None:
        place = _Position(**ctx.user_data)
        if place.is_probe and (ctx.status in _NO_SUCH_PAGE or not ctx.body):
            return
        if ctx.status in _NO_SUCH_PAGE:
            ctx.fail(f"HTTP {ctx.status}")
        try:
            reply = ctx.json()
            if place.is_probe and not _has_a_list(reply):
                return
            results = self._results(reply)
            total = int(_value_at(reply, self.total_path)) if self.total_path else math.inf
            following = self._next_position(ctx, reply, place, len(results), total)
        except (ValueError, TypeError, OverflowError, RecursionError) as error:
            ctx.fail(f"unexpected answer: {error}")
        digest = sha256(encoded(results)).hexdigest()
        visit = sha256(encoded([ctx.url, place.cursor, digest])).hexdigest()[:16]
        if results and digest == place.before:
            if place.is_probe:
                return
            what = self.paging if self._uses(self.paging) else "next URL"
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

    def _next_position(
        self, ctx: Context, reply: Any, place: _Position, size: int, total: float
    ) -> _Position | None:
        """Work out where the next page is, or return None at the end."""
        # An API may give more than it was asked for, or cap its pages at less.
        after = _Position(place.offset + size, place.page + 1, step=place.step + 1, size=size)
        if not place.step and size < self.page_size and self.paging in ("offset", "page"):
            has_more = _says_more(reply, size, total) or _header_link(ctx, "next")
            after = replace(after, is_probe=not has_more)
        if self.paging == "offset":
            is_full = self.total_path or size >= min(place.size, self.page_size)
            return after if size and is_full and after.offset < total else None
        if self.paging == "page":
            return after if self._has_next_page(ctx, reply, place, size, total) else None
        if self.paging == "cursor":
            cursor = _next_pointer(reply, self.cursor_path or "", place, size)
            if not cursor or (not size and cursor == place.cursor):
                return None
            return replace(after, cursor=cursor)
        if self.next_path:
            href = _next_pointer(reply, self.next_path, place, size)
        else:
            href = _header_link(ctx, "next")
        if not href:
            if self.paging == "link" and not place.step and _says_more(reply, size, total):
                raise ValueError(f"it has more pages, and no Link header for them: {_PAGING_HINT}")
            return None
        if not isinstance(href, str) or not (url := resolve_url(ctx.url, href)):
            raise ValueError(f"{repr(href)[:200]} is not a next page's URL")
        if not size and url == ctx.url:
            return None
        return replace(after, url=url)

    def _has_next_page(
        self, ctx: Context, reply: Any, place: _Position, size: int, total: float
    ) -> bool:
        """Heed any sign of the end, since many APIs answer a page past it with an error."""
        if not size:
            return False
        if self.total_path:
            passed_over = max(0, self._first().page - 1) * max(size, place.size)
            return passed_over + place.offset + size < total
        if _header_link(ctx, "next") or _header_link(ctx, "prev"):
            return bool(_header_link(ctx, "next"))
        if isinstance(reply, dict) and "next" in reply:
            return bool(reply["next"])
        return size >= place.size

    def _check(self) -> None:
        if self._uses("cursor") != bool(self.cursor_path):
            raise UsageError("{cursor}, in the URL or the body, and cursor_path need each other")
        if self.cursor_path and self.next_path:
            raise UsageError("give cursor_path or next_path, not both")
        if self.start and not any(map(self._uses, ("offset", "page", "cursor"))):
            raise UsageError("start needs {offset}, {page} or {cursor} in the URL or the body")
        start = 0 if self._uses("cursor") else self.start or 0
        if not isinstance(start, int):
            raise UsageError("start is a whole number, unless it is a cursor")
        wants_no_items = self.max_items is not None and self.max_items < 1
        if self.page_size < 1 or start < 0 or wants_no_items:
            raise UsageError("page_size and max_items must be at least 1, and start at least 0")

    def _uses(self, name: str) -> bool:
        return f"{{{name}}}" in self.url + (self.body or "")

    def _first(self) -> _Position:
        if self.start is None or self._uses("cursor"):
            return _Position(cursor=self.start)
        if self._uses("page"):
            return _Position(page=int(self.start))
        return _Position(offset=int(self.start))

    def _request(self, place: _Position) -> Request:
        numbers = {"offset": place.offset, "page": place.page, "limit": self.page_size}
        url = place.url or parse_seed(filled_url(self.url, numbers, place.cursor))
        headers = {"Accept": "application/json"}
        body = None
        if self.body is not None:
            body = filled_body(self.body, self.content_type, numbers, place.cursor)
        if body:
            headers["Content-Type"] = self.content_type
        # Some APIs give the same cursor each time, and keep the place themselves.
        key = None
        if place.url or (place.step and self.cursor_path):
            key = f"{place.step} {url}"
        user_data = {**vars(place), "url": None}
        return Request(url, self.method, headers, body, user_data=user_data, key=key)

    def _results(self, reply: Any) -> list[Any]:
        if self.results_path:
            reply = _value_at(reply, self.results_path)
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


def _has_a_list(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_has_a_list, value.values()))
    return isinstance(value, list)


def _value_at(value: Any, path: str) -> Any:
    for step in path.split("."):
        try:
            value = value[int(step) if isinstance(value, list) else step]
        except (LookupError, TypeError, ValueError):
            raise ValueError(f"it has no {path}") from None
    return value


def _next_pointer(reply: Any, path: str, place: _Position, size: int) -> int | str | None:
    """Read a cursor or next URL. The last page may lack it, but a wrong path is an error."""
    try:
        value = _value_at(reply, path)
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
    if not isinstance(reply, dict):
        return False
    for key, value in reply.items():
        if value and _MORE.match(key):
            return True
        if _PAGING.search(key) and _says_more(value, size, total):
            return True
    return False


def _header_link(ctx: Context, rel: str) -> str | None:
    return next((href for href, _ in header_links(ctx.headers.get_all("link"), rel)), None)


def _page_problem(page: Page) -> str | None:
    if page.error and page.truncated:
        return f"was cut off after {page.size:,} bytes: ask for smaller pages"
    if page.status in _NO_SUCH_PAGE:  # the handler lets only a probe's answer pass
        return f"answered HTTP {page.status}" if page.error else None
    if page.error:
        return f"failed: {page.error.message}"
    if page.ok or page.redirect_to:
        return None
    return f"answered HTTP {page.status}"


def filled_url(template: str, numbers: Mapping[str, int], cursor: Cursor) -> str:
    """Fill in `{offset}`, `{page}`, `{limit}` and `{cursor}` in a URL."""
    path, _, query = _with_numbers(template, numbers).partition("?")
    path = _with_cursor(path, cursor)
    query = _filled_form(query, cursor)
    return f"{path}?{query}" if query else path


def filled_body(template: str, media: str, numbers: Mapping[str, int], cursor: Cursor) -> str:
    """Fill in the placeholders of a form or JSON body, escaping the cursor to suit."""
    text = _with_numbers(template, numbers)
    if "urlencoded" in media:
        return _filled_form(text, cursor)
    inside = "" if cursor is None else json.dumps(str(cursor))[1:-1]

    def value(match: re.Match[str]) -> str:
        if match[1]:
            return inside
        if cursor is not None and '"' in match[0]:
            return f'"{inside}"'
        return json.dumps(cursor)

    return _IN_JSON.sub(value, text)


def _with_numbers(text: str, numbers: Mapping[str, int]) -> str:
    for name, number in numbers.items():
        text = text.replace(f"{{{name}}}", str(number))
    return text


def _filled_form(text: str, cursor: Cursor) -> str:
    """Fill in the cursor. Until there is one, its parameter is left out."""
    if cursor is None:
        text = "&".join(each for each in text.split("&") if each.partition("=")[2] != _CURSOR_MARK)
    return _with_cursor(text, cursor)


def _with_cursor(text: str, cursor: Cursor) -> str:
    return text.replace(_CURSOR_MARK, "" if cursor is None else quote(str(cursor), safe=""))
