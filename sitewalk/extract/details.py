"""What the built-in extractors give, as it stands in a page's `data`.

The reports and the importers read it back through these same records.
"""

from __future__ import annotations

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Struct

AltStatus = Literal["missing", "decorative", "present"]


class Seo(Struct, gc=False):
    title: str
    description: str
    h1: str
    word_count: int
    article_word_count: int
    excerpt: str
    fingerprint: str | None = None


class Heading(Struct, gc=False):
    level: Annotated[int, msgspec.Meta(ge=1, le=6)]
    text: str = ""


class HeadingIssues(Struct, gc=False):
    missing_h1: bool
    multiple_h1: bool
    h1_not_first: bool
    skipped_levels: bool


class Headings(Struct, gc=False, omit_defaults=True):
    headings: list[Heading]
    counts: dict[str, int]
    issues: HeadingIssues
    content_levels: list[int] | None = None
    """The levels that `issues` judges, where headings outside the content were left out."""
    page_lines: list[int] | None = None
    """The line of the text, from 0, at which each page of a PDF starts."""


class Image(Struct, gc=False):
    src: str
    alt_status: AltStatus
    alt: str | None = None
    width: str | None = None
    height: str | None = None
    loading: str | None = None


class ImageCounts(Struct, gc=False):
    total: int
    missing: int
    decorative: int
    present: int
    lazy_loaded: int


class Images(Struct, gc=False):
    images: list[Image]
    counts: ImageCounts


class Directives(Struct, gc=False):
    noindex: bool = False
    nofollow: bool = False
    noarchive: bool = False
    nosnippet: bool = False
    raw: str | None = None


class Alternate(Struct, gc=False):
    hreflang: str
    href: str


class HtmlNotes(Struct, frozen=True, gc=False, omit_defaults=True):
    """What an audit needs of a page's HTML. A sound page has little but its `lang`."""

    lang: str = ""
    extra_titles: int = 0
    extra_descriptions: int = 0
    stray_canonical: str = ""
    """One that is outside the `head`."""
    relative_hreflang: str = ""
    refresh_to: str = ""
    refresh_after: int = 0
    """Seconds."""
    insecure_form: str = ""
    """The http URL that a form sends to."""
    nameless_links: tuple[str, ...] = ()
    is_listing: bool = False
    template: str = ""
    """The signature of its structure, which `template.Templates` groups."""
    hidden_letters: int | None = None
    """How much its stored text leaves out as hidden. None if an earlier version read it."""
    script_links: tuple[str, ...] = ()
    """The URLs that only its scripts lead to."""


class MetaTags(Struct, gc=False, omit_defaults=True):
    canonical: str | None
    canonical_count: int
    robots: Directives
    open_graph: dict[str, str]
    twitter_card: dict[str, str]
    hreflang: list[Alternate]
    viewport: str | None
    html: HtmlNotes | None = None
    next: str | None = None
    """The page that it marks as the next of a series."""
    prev: str | None = None


class SchemaBlock(Struct, gc=False, omit_defaults=True):
    types: list[str]
    raw: Any = None
    syntax: str = "json-ld"
    """Or `microdata` or `rdfa`, whose `raw` is written as JSON-LD would have it."""


class SchemaError(Struct, gc=False, kw_only=True):
    line: int | None = None
    message: str


class Schema(Struct, gc=False):
    blocks: list[SchemaBlock]
    types: list[str]
    has_schema: bool
    errors: list[SchemaError] = []


SHAPES: dict[str, type[Struct]] = {
    "seo": Seo,
    "headings": Headings,
    "images": Images,
    "meta": MetaTags,
    "schema": Schema,
}
