"""Offset-paginated JSON APIs, through the same frontier as any crawl."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from typing import TYPE_CHECKING, Any, Unpack

from sitewalk.config import parse_options
from sitewalk.config.seeds import parse_seed
from sitewalk.errors import CrawlError, UsageError
from sitewalk.frontier.scope import SKIP_REASONS
from sitewalk.jsonable import encoded
from sitewalk.records import Page, Request
from sitewalk.run.crawl import Crawl
from sitewalk.run.spec import make_spec

if TYPE_CHECKING:
    from sitewalk.consumer.context import Context
    from sitewalk.run.keywords import Keywords

_USUAL_KEYS = ("results", "items", "data", "records", "hits", "entries")


def walk_api(
    url: str,
    /,
    *,
    page_size: int = 20,
    start: int = 0,
    max_items: int | None = None,
    results_path: str | None = None,
    total_path: str | None = None,
    method: str = "GET",
    body: str | None = None,
    content_type: str = "application/json",
    **options: Unpack[Keywords],
) -> Iterator[Any]:
    """Each item of an API in which `{offset}`, in the URL or the body, grows by `page_size`.

    `{limit}` stands for the page size. Paths are dotted, such as `data.items`. The walk ends at the
    total (without one, a short page) or a limit. If a page fails, CrawlError follows those before.
    """
    walk = Walk(
        url, page_size, start, max_items, results_path, total_path, method, body, content_type
    )
    return walk.items(walk.crawl(parse_options(options)))


@dataclass(frozen=True)
class Walk:
    """The handler that follows a paginated API from page to page."""

    url: str
    page_size: int = 20
    start: int = 0
    max_items: int | None = None
    results_path: str | None = None
    total_path: str | None = None
    method: str = "GET"
    body: str | None = None
    content_type: str = "application/json"

    def crawl(self, given: dict[str, Any]) -> Crawl:
        if "{offset}" not in self.url + (self.body or ""):
            raise UsageError("put {offset} in the URL or the body, where the offset goes")
        if (
            self.page_size < 1
            or self.start < 0
            or (self.max_items is not None and self.max_items < 1)
        ):
            raise UsageError("page_size and max_items must be at least 1, and start at least 0")
        if given.get("handler") is not None:
            raise UsageError("walk_api takes no handler: loop over its items, or use crawl()")
        given = {"workers": 1, "extractors": {}, "keep_params": True, **given, "handler": self}
        return Crawl(make_spec(self._request(self.start), given))

    def items(self, crawl: Crawl) -> Iterator[Any]:
        for page in crawl:
            if problem := _problem(page):
                raise CrawlError(f"{page.url} {problem}")
            yield from page.items
        stats = crawl.stats
        skipped = next(
            (f"a page was {SKIP_REASONS[reason]}" for reason in stats.by_skip_reason), None
        )
        if stats.problem or skipped:
            raise CrawlError(stats.problem or skipped)

    def __call__(self, ctx: Context) -> None:
        offset = ctx.user_data["offset"]
        try:
            reply = ctx.json()
            results = self._results(reply)
            total = int(_at(reply, self.total_path)) if self.total_path else math.inf
        except (ValueError, TypeError, OverflowError, RecursionError) as error:
            ctx.fail(f"unexpected answer: {error}")
        digest = sha256(encoded(results)).hexdigest()
        if results and digest == ctx.user_data.get("before"):
            ctx.fail("it repeats the page before, so the API ignores the offset")
        end = math.inf if self.max_items is None else self.start + self.max_items
        ctx.push_data([item for at, item in enumerate(results, offset) if at < end])
        # An API may give more than it was asked for, or cap its pages at less.
        following = offset + len(results)
        is_full = len(results) >= (1 if self.total_path else self.page_size)
        if is_full and following < min(end, total):
            ctx.enqueue(self._request(following, digest))

    def _request(self, offset: int, before: str | None = None) -> Request:
        def filled(text: str) -> str:
            return text.replace("{offset}", str(offset)).replace("{limit}", str(self.page_size))

        headers = {
            "Accept": "application/json",
            **({"Content-Type": self.content_type} if self.body else {}),
        }
        body = None if self.body is None else filled(self.body)
        place = {"offset": offset, "before": before}
        return Request(parse_seed(filled(self.url)), self.method, headers, body, user_data=place)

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


def _problem(page: Page) -> str | None:
    if page.error and page.truncated:
        return f"was cut off after {page.size:,} bytes: ask for smaller pages"
    if page.error:
        return f"failed: {page.error.message}"
    return None if page.ok or page.redirect_to else f"answered HTTP {page.status}"
