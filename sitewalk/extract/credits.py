"""Who wrote a page, when, and for which site, where the page says so."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from sitewalk.extract.lines import text_of
from sitewalk.extract.meta import meta_tags
from sitewalk.extract.schema import schema

if TYPE_CHECKING:
    from sitewalk.extract.document import Document

_MAX_TEXT = 200
# For each field: meta tags, then a JSON-LD property, then selectors. The first found is taken.
_SOURCES = {
    "byline": (("author", "dc.creator"), "author", ("[itemprop~=author]", "a[rel~=author]")),
    "published_time": (
        ("article:published_time", "date", "dc.date"),
        "datePublished",
        ("[itemprop~=datePublished]", "article time[datetime]"),
    ),
    "site_name": (("og:site_name", "application-name"), "publisher", ()),
}


def credits_of(document: Document) -> dict[str, str | None]:
    tags = meta_tags(document)
    things = list(_things([block.raw for block in schema(document).blocks]))
    found = {}
    for field, (names, key, selectors) in _SOURCES.items():
        said = [tags.get(name) for name in names] + [_name(thing.get(key)) for thing in things]
        for element in filter(None, map(document.doc.select_one, selectors)):
            said.append(element.attr("datetime") or element.attr("content") or text_of(element))
        found[field] = next((text[:_MAX_TEXT] for text in said if text), None)
    return found


def _things(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, list):
        for inner in value:
            yield from _things(inner)
    elif isinstance(value, dict):
        yield value
        yield from _things(value.get("@graph"))


def _name(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(filter(None, map(_name, value)))
    if isinstance(value, dict):
        return _name(value.get("name"))
    return " ".join(value.split()) if isinstance(value, str) else ""
