"""One page with no crawl around it, for a test or a notebook."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Unpack

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from sitewalk.answers import answer_to
from sitewalk.config.options import parse_options
from sitewalk.config.seeds import parse_seed
from sitewalk.consumer.context import Context, Steering, Writes
from sitewalk.consumer.messages import Job
from sitewalk.consumer.router import call_handler
from sitewalk.consumer.user_code import load_handler
from sitewalk.errors import CrawlError, UsageError
from sitewalk.extract.document import Document
from sitewalk.fetch.protocol import FetchResponse
from sitewalk.frontier.candidates import Candidates, extras_of
from sitewalk.headers import Headers
from sitewalk.records import Request
from sitewalk.standards.urls import UrlRules
from sitewalk.tasks import KINDS, request_of

if TYPE_CHECKING:
    from sitewalk.run.keywords import Keywords

_FINAL_ERRORS = [status for status in range(400, 500) if not answer_to(status).is_temporary]


class HandlerResult(Struct, frozen=True, kw_only=True):
    """What a handler wrote for one page."""

    items: list[Any]
    requests: list[Request]
    """What it enqueued, before a crawl's scope and seen set have a say."""
    values: dict[str, Any]
    downloads: list[str]


def run_handler(
    handler: Callable[[Context], object] | str,
    url: str,
    body: bytes | str,
    label: str | None = None,
    *,
    user_data: Mapping[str, Any] | None = None,
    status: int = 200,
    headers: Mapping[str, str] | None = None,
) -> HandlerResult:
    """Run a handler or a router on a saved page, here and with no request.

    Its exceptions come through. `ctx.fail`, `ctx.retry` and the like raise CrawlError.
    """
    given = parse_options({"handler": handler})["handler"]
    if given is None or not isinstance(body, bytes | str):
        raise UsageError("run_handler takes a handler, a URL, and the page as bytes or text")
    url = parse_seed(url)
    fields = Headers(headers or {})
    if isinstance(body, str):
        media = fields.get("content-type") or _guessed_type(body)
        pairs = [pair for pair in fields.pairs if pair[0].lower() != "content-type"]
        fields = Headers([*pairs, ("Content-Type", f"{media.partition(';')[0]}; charset=utf-8")])
        body = body.encode("utf-8", "replace")
    job = Job(0, url, extras=extras_of(Request(url, label=label, user_data=user_data or {})))
    writes = Writes()
    ctx = Context(job, FetchResponse(status, fields, body), Candidates(UrlRules()), writes, False)
    try:
        call_handler(load_handler(given) if isinstance(given, str) else given, ctx)
    except Steering as steering:
        raise CrawlError(str(steering)) from None
    return HandlerResult(
        items=_unique_items(writes),
        requests=[
            replace(request_of(found.url, found.extras), priority=found.priority)
            for found in writes.found
            if not KINDS[found.kind].is_file
        ],
        values={value.key: value.decoded() for value in writes.values},
        downloads=[found.url for found in writes.found if KINDS[found.kind].is_file],
    )


def _unique_items(writes: Writes) -> list[Any]:
    """Decode the items, keeping the first of those that share a key, as a store does."""
    items: dict[bytes | int, Any] = {}
    for index, (_, item) in enumerate(writes.items):
        items.setdefault(writes.item_keys.get(index, index), msgspec.json.decode(item))
    return list(items.values())


def _guessed_type(body: str) -> str:
    return "application/json" if body.lstrip().startswith(("{", "[")) else "text/html"


def fetch_page(url: str | Request, /, **options: Unpack[Keywords]) -> Document:
    """Fetch one page as a crawl would, through redirects and retries. The keywords are `crawl`'s.

    A 4xx is returned, with its `status`. If no such answer comes, CrawlError says why.
    """
    from sitewalk.run.crawl import crawl

    pages: list[Document] = []

    def keep(ctx: Context) -> None:
        pages.append(Document(ctx.url, ctx.body, ctx.status, ctx.headers))

    ours = {"handler": keep, "in_process": True, "single_depth": True, "min_items": 0}
    if taken := sorted(options.keys() & {*ours, "ray", "seeds", "download"}):
        raise UsageError(f"fetch_page takes no {taken[0]}")
    if not isinstance(url, str | Request):
        raise UsageError("fetch_page takes one URL or Request")
    keywords: Any = {"scope": "all", "handle_status": _FINAL_ERRORS, **options, **ours}
    stats = crawl(url, **keywords).run()
    if not pages:
        raise CrawlError(stats.problem or "the page was not fetched")
    return pages[-1]
