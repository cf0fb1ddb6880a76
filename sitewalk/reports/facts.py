"""The little that the model of a site remembers of each page, and whether it is indexable."""

from __future__ import annotations

from collections.abc import Hashable
from functools import lru_cache
from itertools import filterfalse, pairwise
from sys import intern
from typing import Any

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from sitewalk.extract.details import (
    SHAPES,
    Headings,
    HtmlNotes,
    Images,
    MetaTags,
    Schema,
    Seo,
)
from sitewalk.headers import Headers
from sitewalk.records import PageError, is_ok
from sitewalk.reports.richresults import rich_result_faults
from sitewalk.standards.charsets import HTML_TYPES
from sitewalk.standards.indexing import directive_words, header_links, robots_headers, zoom_blocker
from sitewalk.standards.urls import UrlRules, resolve_url
from sitewalk.tasks import Record

PARTS = ("data", "headers")
"""What a record must be read with, for `facts_of`."""
OPEN_GRAPH = ("title", "description", "image")
"""What a link preview needs."""
NOINDEX = "noindex"
CANONICALISED = "canonicalised"
REFRESH = "meta refresh"
REDIRECT = "redirect"
MAX_REFRESH_DELAY = 30
"""Seconds. A page that waits longer is there to be read, and is no redirect."""


class SeoFacts(Struct, gc=False):
    """A page's description, h1 and main content."""

    description: str
    h1: str
    article_word_count: int
    fingerprint: str | None = None


class HeadingsFacts(Struct, frozen=True, gc=False):
    """The outline of a page's content."""

    h1_count: int
    first_level: int | None
    first_skip: tuple[int, int] | None


class ImagesFacts(Struct, frozen=True, gc=False):
    """How many images a page has, and the sources of those that lack something."""

    total: int
    without_alt: tuple[str, ...]
    without_size: tuple[str, ...]


class MetaFacts(Struct, frozen=True, gc=False):
    """What a page's `head` says, besides whether to index it."""

    canonical_count: int
    has_viewport: bool
    open_graph_lacks: tuple[str, ...]
    languages: tuple[str, ...]
    alternates: tuple[str, ...]
    """The URL for each of `languages`."""
    no_zoom: str | None = None
    """The part of its viewport that keeps visitors from zooming."""


class SchemaFacts(Struct, frozen=True, gc=False):
    """A page's structured data."""

    types: tuple[str, ...]
    """Those of its JSON-LD, which every store has."""
    inline_types: tuple[str, ...]
    """The others, of its microdata and RDFa."""
    first_error: str | None
    faults: tuple[str, ...]
    """What it lacks for a rich result."""
    bad_values: tuple[str, ...]

    @property
    def all_types(self) -> tuple[str, ...]:
        return self.types + self.inline_types


class Facts(Struct, gc=False, eq=False):
    """One URL. An extractor's field is None unless it ran, and ran well, on whole 2xx HTML."""

    url: str
    seq: int
    status: int | None
    error: PageError | None
    redirect_to: str | None
    truncated: bool
    is_html: bool
    """It is 2xx HTML."""
    title: str
    digest: bytes | None
    content_type: str | None
    size: int | None
    elapsed_ms: int
    reason: str | None = None
    """Why it is not indexable, in a word or two."""
    robots: tuple[str, ...] = ()
    """Its directives, from its tags and headers, in order of name."""
    canonical: str | None = None
    next_page: str | None = None
    previous_page: str | None = None
    compressed: bool = False
    rendered: bool = False
    """Its size, time and headers are not those that the server gave."""
    seo: SeoFacts | None = None
    headings: HeadingsFacts | None = None
    images: ImagesFacts | None = None
    meta: MetaFacts | None = None
    html: HtmlNotes | None = None
    """None also where an earlier version crawled the page."""
    schema: SchemaFacts | None = None

    @property
    def ok(self) -> bool:
        return is_ok(self.status, self.error)

    @property
    def indexable(self) -> bool:
        """It answers 2xx, does not say `noindex`, and points to no other URL in its place."""
        return self.reason is None

    @property
    def noindex(self) -> bool:
        return NOINDEX in self.robots

    @property
    def is_stub(self) -> bool:
        """It is there only for its meta refresh. Many say `noindex` too."""
        html = self.html
        return bool(html and html.refresh_to and html.refresh_after <= MAX_REFRESH_DELAY)

    @property
    def is_from_earlier_version(self) -> bool:
        return self.meta is not None and self.html is None

    @property
    def has_latest_details(self) -> bool:
        """Whether it was read with all that is noted today, which store format 2 lacks."""
        return self.html is not None and self.html.hidden_letters is not None

    @property
    def likeness(self) -> Hashable:
        """Equal for URLs that gave the same bytes and tell search engines the same."""
        return (self.digest, self.robots, self.canonical) if self.digest else self.seq


class _Details(Struct, gc=False):
    """The built-in extractors' part of a page's `data`."""

    seo: Seo | None = None
    headings: Headings | None = None
    images: Images | None = None
    meta: MetaTags | None = None
    schema: Schema | None = None
    render: Raw = Raw()


_DETAILS = msgspec.json.Decoder(_Details)
_NO_SCHEMA = SchemaFacts((), (), None, (), ())


def facts_of(record: Record, rules: UrlRules) -> Facts:
    """Return the facts of a record that was read with PARTS."""
    page = bare_facts(record)
    complete(page, record.data, record.headers, rules)
    return page


def bare_facts(record: Record) -> Facts:
    """What is known without a page's contents. It needs `complete` before it is read."""
    media = record.content_type
    return Facts(
        url=record.url,
        seq=record.seq,
        status=record.status,
        error=record.error,
        redirect_to=record.redirect_to,
        truncated=record.truncated,
        is_html=media in HTML_TYPES or (media is None and bool(record.title)),
        title=record.title or "",
        digest=record.digest,
        content_type=media and intern(media),
        size=record.size,
        elapsed_ms=record.elapsed_ms,
    )


def complete(page: Facts, data: str | None, headers: str | None, rules: UrlRules) -> None:
    """Fill in what a page's stored details and headers say."""
    if not page.ok:
        page.is_html = False
        page.reason = _why_not_ok(page)
        return
    if page.content_type is None and data is not None:
        page.is_html = True
    if page.is_html and data and not page.truncated:
        _read_details(page, details_of(data))
    if headers:
        _read_headers(page, headers)
    page.reason = _reason(page, rules)


def share(page: Facts, other: Facts) -> None:
    """Keep one copy of the bulky things that two crawls of a URL agree on."""
    page.url = other.url
    for name in ("title", "digest", "canonical", "seo"):
        if (value := getattr(other, name)) == getattr(page, name):
            setattr(page, name, value)


def _why_not_ok(page: Facts) -> str:
    if page.redirect_to:
        return REDIRECT
    if page.status is None:
        return "no answer"
    return f"HTTP {page.status}" if page.status >= 300 else "failed"


def _reason(page: Facts, rules: UrlRules) -> str | None:
    if page.redirect_to:
        return REDIRECT
    if NOINDEX in page.robots:
        return NOINDEX
    if page.is_stub:
        return REFRESH
    if page.canonical and page.canonical != page.url:
        named = resolve_url(None, page.canonical)
        if named and rules.key(named) != rules.key(page.url):
            return CANONICALISED
    return None


def details_of(data: str) -> _Details:
    """Decode a page's data. An extractor's error, or a user's own result, becomes None."""
    try:
        return _DETAILS.decode(data)
    except msgspec.ValidationError:
        fields = msgspec.json.decode(data, type=dict[str, Raw])
        found = {name: _decode(fields.get(name), SHAPES[name]) for name in SHAPES}
        return _Details(**found, render=fields.get("render", Raw()))


def _decode(raw: Raw | None, shape: type[Struct]) -> Any:
    try:
        return None if raw is None else msgspec.json.decode(raw, type=shape)
    except msgspec.ValidationError:
        return None


def _read_details(page: Facts, found: _Details) -> None:
    page.rendered = bool(found.render)
    if seo := found.seo:
        page.seo = SeoFacts(seo.description, seo.h1, seo.article_word_count, seo.fingerprint)
    if outline := found.headings:
        levels = outline.content_levels
        if levels is None:
            levels = [heading.level for heading in outline.headings]
        page.headings = _headings(tuple(levels))
    if found.images:
        page.images = _shared(_images(found.images))
    if meta := found.meta:
        page.meta = _shared(_meta(meta))
        page.html = _shared(meta.html)
        page.canonical = page.url if meta.canonical == page.url else meta.canonical
        page.next_page = meta.next and intern(meta.next)
        page.previous_page = meta.prev and intern(meta.prev)
        page.robots = _robots(meta.robots.raw, meta.robots.noindex, meta.robots.nofollow)
    if found.schema:
        page.schema = _shared(_schema(found.schema))


def _read_headers(page: Facts, pairs: str) -> None:
    """Add what the headers say about indexing. They count for files too."""
    written = pairs.lower()
    page.compressed = '["content-encoding",' in written
    if not ("x-robots-tag" in written or "canonical" in written or "hreflang" in written):
        return
    headers = Headers(msgspec.json.decode(pairs, type=list[tuple[str, str]]))
    to_all, to_google = robots_headers(headers.get_all("x-robots-tag"))
    page.robots = _shared(tuple(sorted({*page.robots, *directive_words(to_all + to_google)})))
    for href, _ in header_links(headers.get_all("link"), "canonical"):
        page.canonical = page.canonical or resolve_url(page.url, href) or href
    for href, code in header_links(headers.get_all("link"), "alternate"):
        if page.meta and code is not None:
            languages = (*page.meta.languages, code)
            urls = (*page.meta.alternates, href)
            page.meta = replace(page.meta, languages=languages, alternates=urls)


@lru_cache(maxsize=4096, typed=True)
def _shared(value: Any) -> Any:
    """Pages of one template say much the same, and so keep one copy of it."""
    return value


@lru_cache(maxsize=256)
def _robots(raw: str | None, noindex: bool, nofollow: bool) -> tuple[str, ...]:
    to_all, to_google = robots_headers([raw or ""])
    flags = [name for name, is_set in ((NOINDEX, noindex), ("nofollow", nofollow)) if is_set]
    return tuple(sorted(directive_words([*to_all, *to_google, *flags])))


@lru_cache(maxsize=1024)
def _headings(levels: tuple[int, ...]) -> HeadingsFacts:
    skips = (pair for pair in pairwise(levels) if pair[1] > pair[0] + 1)
    return HeadingsFacts(levels.count(1), next(iter(levels), None), next(skips, None))


def _images(found: Images) -> ImagesFacts:
    no_alt = []
    no_size = []
    for image in found.images:
        if image.alt_status == "missing":
            no_alt.append(intern(image.src))
        if not (image.width or image.height):
            no_size.append(intern(image.src))
    return ImagesFacts(len(found.images), tuple(no_alt), tuple(no_size))


def _meta(found: MetaTags) -> MetaFacts:
    alternates = found.hreflang
    return MetaFacts(
        found.canonical_count,
        bool(found.viewport),
        tuple(filterfalse(found.open_graph.get, OPEN_GRAPH)),
        tuple(intern(each.hreflang) for each in alternates),
        tuple(intern(each.href) for each in alternates),
        zoom_blocker(found.viewport or ""),
    )


def _schema(found: Schema) -> SchemaFacts:
    if not (found.blocks or found.errors):
        return _NO_SCHEMA
    error = None
    if found.errors:
        error = f"line {found.errors[0].line}: {found.errors[0].message}"
    json_ld = [block.raw for block in found.blocks if block.syntax == "json-ld"]
    inline = []
    types = tuple(found.types)
    inline_types: tuple[str, ...] = ()
    if len(json_ld) < len(found.blocks):
        inline = [block.raw for block in found.blocks if block.syntax != "json-ld"]
        named = (name for each in found.blocks if each.syntax == "json-ld" for name in each.types)
        types = tuple(dict.fromkeys(named))
        inline_types = tuple(name for name in found.types if name not in types)
    faults = rich_result_faults(json_ld, inline)
    return SchemaFacts(types, inline_types, error, faults.lacks, faults.bad_values)
