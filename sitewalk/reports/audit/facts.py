"""The little that an audit remembers of each page."""

from __future__ import annotations

from itertools import pairwise
from sys import intern
from typing import TypeVar

import msgspec
from msgspec import Raw, Struct

from sitewalk.records import PageError
from sitewalk.standards.charsets import HTML_TYPES
from sitewalk.standards.urls import UrlRules, resolve_url
from sitewalk.tasks import Record

T = TypeVar("T")

OPEN_GRAPH = ("title", "description", "image")
"""What a link preview needs."""


class Seo(Struct, gc=False):
    description: str
    article_word_count: int
    fingerprint: str | None = None


class Headings(Struct, gc=False):
    h1_count: int
    first_level: int | None
    first_skip: tuple[int, int] | None


class Images(Struct, gc=False):
    """How many lack each thing, and the first that does."""

    without_alt: int
    first_without_alt: str
    without_size: int
    first_without_size: str


class Meta(Struct, gc=False):
    canonical: str | None
    canonical_count: int
    noindex: bool
    nofollow: bool
    has_viewport: bool
    open_graph_lacks: tuple[str, ...]
    languages: tuple[str, ...]
    alternates: tuple[str, ...]
    """The URL for each of `languages`."""


class Schema(Struct, gc=False):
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
    seo: Seo | None = None
    headings: Headings | None = None
    images: Images | None = None
    meta: Meta | None = None
    schema: Schema | None = None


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
        page.seo = _decode(data.get("seo"), Seo)
        page.headings = _headings(_decode(data.get("headings"), _Headings))
        page.images = _images(_decode(data.get("images"), _Images))
        page.meta = _meta(_decode(data.get("meta"), _Meta))
        page.schema = _schema(_decode(data.get("schema"), _Schema))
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


# The extractors' results, as far as they are read here.


class _Heading(Struct, gc=False):
    level: int


class _Headings(Struct):
    headings: list[_Heading]


class _Image(Struct, gc=False):
    src: str
    alt_status: str
    width: str | None
    height: str | None


class _Images(Struct):
    images: list[_Image]


class _Robots(Struct):
    noindex: bool
    nofollow: bool


class _Alternate(Struct, gc=False):
    hreflang: str
    href: str


class _Meta(Struct):
    canonical: str | None
    canonical_count: int
    robots: _Robots
    open_graph: dict[str, str]
    hreflang: list[_Alternate]
    viewport: str | None


class _SchemaError(Struct):
    line: int | None
    message: str


class _Schema(Struct):
    types: list[str]
    errors: list[_SchemaError]


def _headings(found: _Headings | None) -> Headings | None:
    if found is None:
        return None
    levels = [heading.level for heading in found.headings]
    skips = (pair for pair in pairwise(levels) if pair[1] > pair[0] + 1)
    return Headings(levels.count(1), next(iter(levels), None), next(skips, None))


def _images(found: _Images | None) -> Images | None:
    if found is None:
        return None
    no_alt = [image.src for image in found.images if image.alt_status == "missing"]
    no_size = [image.src for image in found.images if not (image.width or image.height)]
    return Images(len(no_alt), _first(no_alt), len(no_size), _first(no_size))


def _first(sources: list[str]) -> str:
    return intern(sources[0]) if sources else ""


def _meta(found: _Meta | None) -> Meta | None:
    if found is None:
        return None
    return Meta(
        found.canonical,
        found.canonical_count,
        found.robots.noindex,
        found.robots.nofollow,
        bool(found.viewport),
        tuple(name for name in OPEN_GRAPH if not found.open_graph.get(name)),
        tuple(intern(each.hreflang) for each in found.hreflang),
        tuple(intern(each.href) for each in found.hreflang),
    )


def _schema(found: _Schema | None) -> Schema | None:
    if found is None:
        return None
    errors = (f"line {error.line}: {error.message}" for error in found.errors)
    return Schema(tuple(map(intern, found.types)), next(errors, None))
