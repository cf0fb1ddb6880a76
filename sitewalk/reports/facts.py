"""The little that the model of a site remembers of each page."""

from __future__ import annotations

from itertools import pairwise
from sys import intern
from typing import TypeVar

import msgspec
from msgspec import Raw, Struct

from sitewalk.extract.details import Headings, Images, MetaTags, Schema, Seo
from sitewalk.records import PageError
from sitewalk.standards.charsets import HTML_TYPES
from sitewalk.standards.urls import UrlRules, resolve_url
from sitewalk.tasks import Record

T = TypeVar("T")

OPEN_GRAPH = ("title", "description", "image")
"""What a link preview needs."""


class SeoFacts(Struct, gc=False):
    description: str
    article_word_count: int
    fingerprint: str | None = None


class HeadingsFacts(Struct, gc=False):
    h1_count: int
    first_level: int | None
    first_skip: tuple[int, int] | None


class ImagesFacts(Struct, gc=False):
    """How many lack each thing, and the first that does."""

    without_alt: int
    first_without_alt: str
    without_size: int
    first_without_size: str


class MetaFacts(Struct, gc=False):
    canonical: str | None
    canonical_count: int
    noindex: bool
    nofollow: bool
    has_viewport: bool
    open_graph_lacks: tuple[str, ...]
    languages: tuple[str, ...]
    alternates: tuple[str, ...]
    """The URL for each of `languages`."""


class SchemaFacts(Struct, gc=False):
    types: tuple[str, ...]
    first_error: str | None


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
    indexable: bool = False
    """2xx HTML that neither says `noindex` nor names another URL as canonical."""
    seo: SeoFacts | None = None
    headings: HeadingsFacts | None = None
    images: ImagesFacts | None = None
    meta: MetaFacts | None = None
    schema: SchemaFacts | None = None


def facts_of(record: Record, rules: UrlRules) -> Facts:
    """From a record that was read with its `data`."""
    unlabelled = record.content_type is None and (record.title or record.data) is not None
    is_html = record.ok and (record.content_type in HTML_TYPES or unlabelled)
    page = Facts(
        *(record.url, record.seq, record.status, record.error, record.redirect_to),
        *(record.truncated, is_html, record.title or "", record.digest),
        indexable=is_html,
    )
    if is_html and record.data and not record.truncated:
        data = msgspec.json.decode(record.data, type=dict[str, Raw])
        if seo := _decode(data.get("seo"), Seo):
            page.seo = SeoFacts(seo.description, seo.article_word_count, seo.fingerprint)
        page.headings = _headings(_decode(data.get("headings"), Headings))
        page.images = _images(_decode(data.get("images"), Images))
        page.meta = _meta(_decode(data.get("meta"), MetaTags))
        page.schema = _schema(_decode(data.get("schema"), Schema))
    if page.meta:
        canonical = page.meta.canonical and resolve_url(None, page.meta.canonical)
        defers = canonical and canonical != page.url and rules.key(canonical) != rules.key(page.url)
        page.indexable = not (page.meta.noindex or defers)
    return page


def _decode(raw: Raw | None, shape: type[T]) -> T | None:
    """The field may hold an extractor's error, or a user's own extractor of the same name."""
    try:
        return None if raw is None else msgspec.json.decode(raw, type=shape)
    except msgspec.ValidationError:
        return None


def _headings(found: Headings | None) -> HeadingsFacts | None:
    if found is None:
        return None
    levels = [heading.level for heading in found.headings]
    skips = (pair for pair in pairwise(levels) if pair[1] > pair[0] + 1)
    return HeadingsFacts(levels.count(1), next(iter(levels), None), next(skips, None))


def _images(found: Images | None) -> ImagesFacts | None:
    if found is None:
        return None
    no_alt = [image.src for image in found.images if image.alt_status == "missing"]
    no_size = [image.src for image in found.images if not (image.width or image.height)]
    return ImagesFacts(len(no_alt), _first(no_alt), len(no_size), _first(no_size))


def _first(sources: list[str]) -> str:
    return intern(sources[0]) if sources else ""


def _meta(found: MetaTags | None) -> MetaFacts | None:
    if found is None:
        return None
    return MetaFacts(
        found.canonical,
        found.canonical_count,
        found.robots.noindex,
        found.robots.nofollow,
        bool(found.viewport),
        tuple(name for name in OPEN_GRAPH if not found.open_graph.get(name)),
        tuple(intern(each.hreflang) for each in found.hreflang),
        tuple(intern(each.href) for each in found.hreflang),
    )


def _schema(found: Schema | None) -> SchemaFacts | None:
    if found is None:
        return None
    errors = (f"line {error.line}: {error.message}" for error in found.errors)
    return SchemaFacts(tuple(map(intern, found.types)), next(errors, None))
