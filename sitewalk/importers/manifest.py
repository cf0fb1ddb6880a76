"""Loading a JSON manifest into a store, so that every report can read it."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Struct, field

from sitewalk.config.saved import Settings
from sitewalk.errors import UsageError
from sitewalk.extract.details import SHAPES
from sitewalk.extract.registry import DETAILS
from sitewalk.formats.manifest import PAGES_OWN, STOP_REASONS, Json
from sitewalk.inputs.text import decode_text
from sitewalk.records import Link, PageError, Stats
from sitewalk.standards.sitemaps import SitemapEntry
from sitewalk.standards.urls import UrlRules, host_of, origin_of, resolve_url
from sitewalk.store import Store, open_database
from sitewalk.store.notes import CONTENTS, ORIGINS, SETTINGS, STATS, OriginFacts
from sitewalk.store.writer import Batch, Writer
from sitewalk.tasks import Record, Task, to_json

_RULES = UrlRules()


class Shape(Struct, rename="camel"):
    pass


class _Href(Shape):
    href: str
    anchor: str | None = None
    rel: str | None = None


class Links(Shape):
    internal: list[_Href] = []
    external: list[_Href] = []

    def all(self) -> list[Link]:
        both = self.internal + self.external
        return [Link(each.href, each.anchor or "", each.rel or "") for each in both]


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
    links: Links | None = field(default=None, name="mcp.links")
    seo: Json | None = field(default=None, name="mcp.seo")
    headings: Json | None = field(default=None, name="mcp.headings")
    meta: Json | None = field(default=None, name="mcp.meta")
    images: Json | None = field(default=None, name="mcp.images")
    schema: Json | None = field(default=None, name="mcp.schema")
    data: dict[str, Any] = {}
    """Those five, as the extractors would have given them."""

    def __post_init__(self) -> None:
        self.data = {}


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
        text = decode_text(content) or ""
        manifest = msgspec.json.decode(text, type=JsonManifest, strict=False)
        for page in (*manifest.pages, *manifest.failures, *manifest.redirects):
            page.data.update(
                (name, _native(name, each))
                for name in DETAILS
                if (each := getattr(page, name)) is not None
            )
        return manifest
    except (msgspec.DecodeError, RecursionError) as error:
        raise UsageError(
            f"{name} is not a manifest ({error}): make one with crawl or parse_sitemap"
        ) from None


def _native(name: str, given: Json) -> Any:
    """Convert a detail to our extractor's shape. Other tools omit fields, or spell them loosely."""
    data = _snake(given)
    if name == "seo":
        words = data.get("word_count", 0)
        texts = dict.fromkeys(("title", "description", "h1", "excerpt"), "")
        data = {**texts, "word_count": words, "article_word_count": words, **data}
    elif name == "meta":
        blank: Json = {"canonical": None, "canonical_count": 1, "robots": {}, "hreflang": []}
        data = {**blank, "viewport": None, **data}
        for key in ("open_graph", "twitter_card"):
            tags = msgspec.convert(data.get(key, {}), dict[str, Any])
            data[key] = {tag: str(value) for tag, value in tags.items() if value}
    return msgspec.convert(data, SHAPES[name], strict=False)


def _snake(value: Any, key: str = "") -> Any:
    """Convert keys to the extractors' own, and drop nulls."""
    if key in PAGES_OWN:
        return value
    if isinstance(value, dict):
        keys = {old: re.sub("[A-Z]", lambda match: "_" + match[0].lower(), old) for old in value}
        return {new: _snake(value[old], new) for old, new in keys.items() if value[old] is not None}
    if isinstance(value, list):
        return [_snake(each) for each in value]
    return str(value) if key in ("width", "height") else value


def load(manifest: JsonManifest) -> Store:
    """Load the crawl into a store in memory. Of two entries for one URL, the first stands."""
    writer = Writer(open_database(":memory:", "create"))
    batch = Batch()
    seed = resolve_url(None, manifest.meta.seed_url or "")
    seen: set[bytes] = set()
    seeds = [seed] if seed else []
    for page in (*manifest.redirects, *manifest.pages, *manifest.failures):
        url = resolve_url(None, page.url)
        if url is None:
            raise UsageError(f"the manifest lists {page.url[:200]!r}, which is no http(s) URL")
        fingerprint = _RULES.fingerprint(url)
        if fingerprint in seen:
            continue
        seen.add(fingerprint)
        task = Task(len(seen), fingerprint, url, host_of(url), depth=page.depth)
        if url == seed or not (page.depth or page.error_type):
            task.via = "seed" if url == seed else "list"
            seeds.append(url)
        batch.add(task)
        batch.records.append(_record(page, task))
    _describe(manifest.meta, batch, seeds)
    batch.set(CONTENTS, _contents(batch.records, manifest.pages))
    writer.commit(batch)
    return writer.store


def _describe(said: _Meta, batch: Batch, seeds: list[str]) -> None:
    """Write the notes that tell reports what the site is, and whether all of it was crawled."""
    scope = "domain" if said.crawl_subdomains else "host"
    settings = Settings({"scope": scope}, kept=True, seeds=list(dict.fromkeys(seeds)))
    batch.set(SETTINGS, settings)
    for url in seeds:
        batch.set(ORIGINS[origin_of(url)], OriginFacts())
    ours = {theirs: name for name, theirs in STOP_REASONS.items()}
    stats = Stats(pages=len(batch.records), queued=said.pages_left, by_skip_reason=said.ignored_by)
    stats.stop_reason = ours.get(said.stopped_reason, said.stopped_reason)
    batch.set(STATS, stats)


def _record(page: _Page, task: Task) -> Record:
    data = page.data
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
        title=(data["seo"].title or None) if "seo" in data else None,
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
    data = [
        f"data:{name}" for name in DETAILS if any(getattr(page, name) is not None for page in pages)
    ]
    if "links" in parts:
        parts.append("edges")
    return parts + data


def listed_from(entry: SitemapEntry) -> Listed:
    return Listed(entry.url, entry.lastmod, entry.changefreq, priority_of(entry.priority))


def priority_of(written: str | float | None) -> float | None:
    with suppress(ValueError):
        if written is not None and 0 <= float(written) <= 1:
            return float(written)
    return None
