"""A tool that walks a paginated API."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from sitewalk.errors import CrawlError
from sitewalk.formats.manifest import Json, present
from sitewalk.mcp.budget import size_of
from sitewalk.mcp.call import Call
from sitewalk.mcp.fetching import Delay, Headers, Timeout
from sitewalk.mcp.tool import GRACE, Tool, Url
from sitewalk.mcp.wording import reworded
from sitewalk.run.api_walk import Walk
from sitewalk.run.crawl import Crawl
from sitewalk.safetext import redact_api_keys

_API_SECONDS = 300
_MAX_API_BYTES = 50 * 1024**2
_SUMMARY_BYTES = 3000

DottedPath = Annotated[str, Meta(max_length=200)]


class FetchApi(Tool):
    """Collect a JSON API's items. It pages by {offset}, {page} or {cursor} and {limit} in the URL
    or body, by nextPath, or by Link. Paths are dotted."""

    network = True

    url_template: Url
    headers: Headers | None = None
    page_size: Annotated[int, Meta(ge=1, le=500)] = 20
    start_offset: Annotated[int, Meta(ge=0, le=10**12)] = 0
    max_pages: Annotated[int, Meta(ge=1, le=1000)] = 10
    max_items: Annotated[int, Meta(ge=1, le=50_000)] = 50_000
    results_path: DottedPath | None = None
    total_path: DottedPath | None = None
    cursor_path: DottedPath | None = None
    next_path: DottedPath | None = None
    method: Literal["GET", "POST"] = "GET"
    request_body: Annotated[str, Meta(max_length=100_000)] | None = None
    request_content_type: str = "application/json"
    timeout_ms: Timeout = 10_000
    delay_ms: Delay = 300
    bypass_bot: bool = False
    save_to_file: str | None = None

    def seconds(self) -> float:
        return _API_SECONDS + GRACE

    def run(self, call: Call) -> Json:
        call.folder.check_target(self.save_to_file, (".json",))
        walk, crawl = self._prepare(call)
        items, warning = self._collect(walk, crawl)
        reached_end = crawl.stats.stop_reason == "done" and len(items) < self.max_items
        ended = reached_end and not warning
        can_resume = not ended and walk.paging == "offset"
        summary = present(
            urlTemplate=redact_api_keys(self.url_template),
            method=self.method,
            pagesFetched=sum(n for status, n in crawl.stats.by_status.items() if status < 300),
            itemsCollected=len(items),
            naturalEnd=ended,
            nextStartOffset=self.start_offset + len(items) if can_resume else None,
            autoBypass=False,
            warning=warning,
        )
        result = {"summary": summary, "results": items}
        if self.save_to_file is None:
            return result
        call.folder.write(self.save_to_file, msgspec.json.encode(result))
        return {"savedTo": self.save_to_file, "summary": summary}

    def _collect(self, walk: Walk, crawl: Crawl) -> tuple[list[Any], str | None]:
        """Return the items, and what cut the walk short."""
        if self.save_to_file:
            room = _MAX_API_BYTES
            container = "50 MiB"
        else:
            room = self.budget - size_of(self.url_template) - _SUMMARY_BYTES
            container = "a result: give saveToFile"
        items = []
        try:
            for item in walk.items(crawl):
                room -= size_of(item) + 1
                if room < 0:
                    raise CrawlError(f"the items are more than fit in {container}")
                items.append(item)
        except CrawlError as error:
            if not items:
                raise
            return items, reworded(redact_api_keys(str(error)))[:2000]
        finally:
            crawl.close()
        return items, None

    def _prepare(self, call: Call) -> tuple[Walk, Crawl]:
        walk = Walk(
            url=self.url_template,
            page_size=self.page_size,
            start=self.start_offset or None,
            max_items=self.max_items,
            results_path=self.results_path,
            total_path=self.total_path,
            cursor_path=self.cursor_path,
            next_path=self.next_path,
            method=self.method,
            body=self.request_body,
            content_type=self.request_content_type,
        )
        options = call.options(
            store=":memory:",
            header=self.headers,
            max_pages=self.max_pages,
            max_time=_API_SECONDS,
            timeout=self.timeout_ms / 1000,
            delay=self.delay_ms / 1000 or None,
            bypass_bot=self.bypass_bot,
        )
        return walk, call.watch(walk.crawl(options), self.max_pages)
