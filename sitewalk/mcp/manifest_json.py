"""JSON manifests: writing one, and loading one into a store, so that every report can read it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Annotated, Any, Literal

import msgspec
from msgspec import field

from sitewalk.config.saved import Settings
from sitewalk.engine.messages import timestamp
from sitewalk.errors import UsageError
from sitewalk.extract.registry import DETAILS
from sitewalk.mcp import shapes
from sitewalk.mcp.shapes import Shape, present
from sitewalk.mcp.tool import Json
from sitewalk.records import Link, PageError, Stats
from sitewalk.reports.audit import Facts
from sitewalk.standards.urls import UrlRules, host_of, origin_of, resolve_url
from sitewalk.store import Store, open_database
from sitewalk.store.writer import Batch, Writer
from sitewalk.tasks import Record, Task, to_json

EXTRACTORS = ("links", *DETAILS)
STOP_REASONS = {"done": "drained", "max_time": "time_limit", "stopped": "interrupted"}
"""Those that a manifest spells differently."""
_RULES = UrlRules()


def meta(source: str, **facts: Any) -> Json:
    return {"source": source, "createdAt": timestamp(), **facts}


def crawl_manifest(records: Iterable[Record], facts: Json) -> bytes:
    """`redirects`, and a page's text and Markdown, are our additions to the format."""
    lists: dict[str, list[Json]] = {"pages": [], "failures": [], "redirects": []}
    for record in records:
        if is_captured(record):
            lists["pages"].append(_page(record))
        elif record.error:
            lists["failures"].append(failure(record))
        else:
            lists["redirects"].append({**basics(record), "redirectTo": record.redirect_to})
    extractors = [f"mcp.{name}" for name in EXTRACTORS]
    return msgspec.json.encode({"meta": meta("crawl", **facts, extractors=extractors), **lists})


def is_captured(page: Record | Facts) -> bool:
    """It answered, and not with a redirect. A 5xx fails in a crawl, but is a page in a manifest."""
    return (page.status or 0) >= 400 or not (page.error or page.redirect_to)


def basics(record: Record) -> Json:
    return {"url": record.url, "statusCode": record.status, "depth": record.depth}


def failure(record: Record) -> Json:
    return present(**basics(record), **_error(record))


def _error(record: Record) -> Json:
    error = record.error
    return {"errorType": error.kind, "errorMessage": error.message} if error else {}


def details(record: Record) -> Json:
    """Each extractor's data, less any that failed on this page."""
    return {
        name: data
        for name, data in record.details().items()
        if name in EXTRACTORS and isinstance(data, dict) and "error" not in data
    }


def _page(record: Record) -> Json:
    return {
        **basics(record),
        "isDuplicate": record.duplicate_of is not None,
        **_error(record),
        **present(duplicateOf=record.duplicate_of, contentType=record.content_type),
        **present(digest=record.digest, size=record.size, truncated=record.truncated or None),
        **{f"mcp.{name}": shapes.shown(name, data) for name, data in details(record).items()},
        **present(text=record.text, markdown=record.markdown),
    }


class _Page(Shape):
    url: str
    status_code: Annotated[int, msgspec.Meta(ge=0, le=999)] | None = None
    depth: Annotated[int, msgspec.Meta(ge=0, le=10**6)] = 0
    is_duplicate: bool = False
    duplicate_of: str | None = None
    content_type: str | None = None
    digest: bytes | None = None
    size: Annotated[int, msgspec.Meta(ge=0, le=2**62)] | None = None
    truncated: bool = False
    redirect_to: str | None = None
    error_type: str | None = None
    error_message: str = ""
    text: str | None = None
    markdown: str | None = None
    links: shapes.Links | None = field(default=None, name="mcp.links")
    seo: shapes.Seo | None = field(default=None, name="mcp.seo")
    headings: shapes.Headings | None = field(default=None, name="mcp.headings")
    meta: shapes.Meta | None = field(default=None, name="mcp.meta")
    images: shapes.Images | None = field(default=None, name="mcp.images")
    schema: shapes.Schema | None = field(default=None, name="mcp.schema")


class Listed(Shape, omit_defaults=True):
    """A URL in a sitemap, or one that a search found."""

    url: str
    lastmod: str | None = None
    changefreq: str | None = None
    priority: float | str | None = None
    title: str | None = None
    position: int | None = None
    snippet: str | None = None


class _Meta(Shape):
    source: Literal["crawl", "sitemap", "discovery"]
    seed_url: str | None = None
    domain: str | None = None
    stopped_reason: str = "drained"
    pages_left: int = 0
    ignored_by: dict[str, int] = {}
    crawl_subdomains: bool = False


class JsonManifest(Shape):
    meta: _Meta
    pages: list[_Page] = []
    failures: list[_Page] = []
    redirects: list[_Page] = []
    urls: list[Listed] = []
    results: list[Listed] = []


def parse_manifest(content: bytes, name: str) -> JsonManifest:
    try:
        text = content.decode(
            "utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
        )
        return msgspec.json.decode(text, type=JsonManifest, strict=False)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise UsageError(
            f"{name} is not a manifest ({error}): make one with crawl or parse_sitemap"
        ) from None


def load(manifest: JsonManifest) -> Store:
    """The crawl, in a store in memory. Of two entries for one URL, the first stands."""
    writer, batch = Writer(open_database(":memory:", "create")), Batch()
    seed = resolve_url(None, manifest.meta.seed_url or "")
    seen: set[bytes] = set()
    seeds = [seed] if seed else []
    for page in (*manifest.redirects, *manifest.pages, *manifest.failures):
        url = resolve_url(None, page.url)
        if url is None:
            raise UsageError(f"the manifest lists {page.url[:200]!r}, which is no http(s) URL")
        if (fingerprint := _RULES.fingerprint(url)) not in seen:
            seen.add(fingerprint)
            task = Task(len(seen), fingerprint, url, host_of(url), depth=page.depth)
            if url == seed or not (page.depth or page.error_type):
                task.via = "seed"
                seeds.append(url)
            batch.add(task)
            batch.records.append(_record(page, task))
    _describe(manifest.meta, batch, seeds)
    batch.note("crawl", "contents", _contents(batch.records, manifest.pages))
    writer.commit(batch)
    return writer.store


def _describe(said: _Meta, batch: Batch, seeds: list[str]) -> None:
    """The notes from which reports learn what the site is, and whether all of it was crawled."""
    scope = "domain" if said.crawl_subdomains else "host"
    settings = Settings({"scope": scope}, kept=True, seeds=list(dict.fromkeys(seeds)))
    batch.note("crawl", "settings", settings)
    for url in seeds:
        batch.note("origins", origin_of(url), {"trusted": False})
    ours = {theirs: name for name, theirs in STOP_REASONS.items()}
    stats = Stats(pages=len(batch.records), queued=said.pages_left, by_skip_reason=said.ignored_by)
    stats.stop_reason = ours.get(said.stopped_reason, said.stopped_reason)
    batch.note("crawl", "stats", stats)


def _record(page: _Page, task: Task) -> Record:
    data = {name: shapes.native(each) for name in DETAILS if (each := getattr(page, name))}
    links = [
        Link(url, link.text, link.rel)
        for link in (page.links.all() if page.links else ())
        if (url := resolve_url(task.url, link.url))
    ]
    return Record(
        task.url,
        page.status_code,
        PageError(page.error_type, page.error_message) if page.error_type else None,
        content_type=page.content_type or ("text/html" if data else None),
        title=(page.seo.title or None) if page.seo else None,
        redirect_to=resolve_url(task.url, page.redirect_to) if page.redirect_to else None,
        duplicate_of=page.duplicate_of or (task.url if page.is_duplicate else None),
        digest=page.digest,
        size=page.size,
        truncated=page.truncated,
        depth=page.depth,
        url_id=task.id,
        links=to_json(links) if page.links else None,
        data=to_json(data) if data else None,
        text=page.text,
        markdown=page.markdown,
        targets=list({_RULES.fingerprint(link.url) for link in links}),
    )


def _contents(records: list[Record], pages: list[_Page]) -> list[str]:
    parts = [
        part for part in ("links", "text", "markdown") if any(getattr(r, part) for r in records)
    ]
    data = [f"data:{name}" for name in DETAILS if any(getattr(page, name) for page in pages)]
    return [*parts, *["edges"] * ("links" in parts), *data]
