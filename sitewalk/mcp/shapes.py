"""Between the extractors' data and the camelCase shapes that callers and JSON manifests use."""

from __future__ import annotations

import re
from typing import Any, Literal

import msgspec
from msgspec import Struct, field

from sitewalk.mcp.tool import Json
from sitewalk.records import Link

_PAGES_OWN = ("raw", "open_graph", "twitter_card")
"""The page chose the keys under these."""
_RELS = ("sponsored", "ugc", "nofollow")
_MAX_ANCHOR = 100


def camel(value: Any) -> Any:
    if isinstance(value, list):
        return [camel(each) for each in value]
    if not isinstance(value, dict):
        return value
    return {
        re.sub(r"_(.)", lambda match: match[1].upper(), key): (
            each if key in _PAGES_OWN else camel(each)
        )
        for key, each in value.items()
    }


def present(**fields: Any) -> Json:
    """The fields that have a value."""
    return {name: value for name, value in fields.items() if value is not None}


def shown(extractor: str, data: Json) -> Json:
    """An extractor's data, as a caller sees it."""
    if extractor == "links":
        return {side: [_link(each) for each in data[side]] for side in ("internal", "external")}
    if extractor == "images":
        data = {**data, "images": [present(**image) for image in data["images"]]}
    result: Json = camel({key: each for key, each in data.items() if key != "fingerprint"})
    return result


def _link(link: Json) -> Json:
    words = link["rel"].replace(",", " ").split()
    rel = next((name for name in _RELS if name in words), None)
    return present(href=link["url"], anchor=link["text"][:_MAX_ANCHOR], rel=rel)


# The way back. A manifest may come from anywhere, so whatever a report reads is checked here.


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


class Seo(Shape):
    title: str | None = None
    description: str | None = None
    h1: str | None = None
    word_count: int = 0
    article_word_count: int | None = None
    excerpt: str | None = None

    def __post_init__(self) -> None:
        for name in ("title", "description", "h1", "excerpt"):
            setattr(self, name, getattr(self, name) or "")
        if self.article_word_count is None:
            self.article_word_count = self.word_count


class _Heading(Shape):
    level: Literal[1, 2, 3, 4, 5, 6]
    text: str = ""


class _HeadingCounts(Shape):
    h1: int = 0
    h2: int = 0
    h3: int = 0
    h4: int = 0
    h5: int = 0
    h6: int = 0


class _HeadingIssues(Shape):
    missing_h1: bool
    multiple_h1: bool
    h1_not_first: bool
    skipped_levels: bool


class Headings(Shape):
    headings: list[_Heading]
    counts: _HeadingCounts
    issues: _HeadingIssues


class _Robots(Shape):
    noindex: bool = False
    nofollow: bool = False
    noarchive: bool = False
    nosnippet: bool = False
    raw: str | None = None


class _Alternate(Shape):
    hreflang: str
    href: str


class Meta(Shape):
    canonical: str | None = None
    canonical_count: int = 1
    robots: _Robots = field(default_factory=_Robots)
    open_graph: dict[str, Any] | None = None
    twitter_card: dict[str, Any] | None = None
    hreflang: list[_Alternate] = []
    viewport: str | None = None

    def __post_init__(self) -> None:
        self.open_graph, self.twitter_card = (
            {name: str(value) for name, value in (tags or {}).items() if value}
            for tags in (self.open_graph, self.twitter_card)
        )


class _Image(Shape):
    src: str
    alt_status: Literal["missing", "decorative", "present"]
    alt: str | None = None
    width: str | int | float | None = None
    height: str | int | float | None = None
    loading: str | None = None

    def __post_init__(self) -> None:
        self.width, self.height = (
            None if size is None else str(size) for size in (self.width, self.height)
        )


class _ImageCounts(Shape):
    total: int
    missing: int
    decorative: int
    present: int
    lazy_loaded: int


class Images(Shape):
    images: list[_Image]
    counts: _ImageCounts


class _Block(Shape):
    types: list[str]
    raw: Any = None


class _BadBlock(Shape):
    message: str
    line: int | None = None


class Schema(Shape):
    blocks: list[_Block]
    types: list[str]
    has_schema: bool
    errors: list[_BadBlock] = []


def native(value: Any) -> Any:
    """A shape as the extractor would have given it."""
    if isinstance(value, Struct):
        return {name: native(each) for name, each in msgspec.structs.asdict(value).items()}
    return [native(each) for each in value] if isinstance(value, list) else value
