"""What a link check needs besides the links: the files that a page loads, and its anchors."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from sitewalk.extract.links import make_link
from sitewalk.extract.resolver import Resolver
from sitewalk.records import Link

if TYPE_CHECKING:
    from turbohtml import Element

    from sitewalk.extract.document import Document

_ATTRIBUTES = {
    "img": ("src", "srcset"),
    "source": ("src", "srcset"),
    "script": ("src",),
    "link": ("href",),
    "video": ("src", "poster"),
    "audio": ("src",),
    "track": ("src",),
    "embed": ("src",),
    "object": ("data",),
}
# Other `link` elements, such as `preconnect` and `rev="made"`, name nothing that must exist.
_LOADED = {"stylesheet", "icon", "apple-touch-icon", "manifest", "preload", "modulepreload"}
_CANDIDATE = re.compile(r"[\s,]*+(\S++)(?:(?<=,)|[^,]*+)")


def find_assets(document: Document) -> list[Link]:
    resolve = Resolver(document.base_url, document.encoding)
    found = []
    for element in document.doc.iter_elements(tuple(_ATTRIBUTES)):
        rel, text = element.attr("rel"), element.attr("alt") or ""
        if element.tag == "link" and _LOADED.isdisjoint((rel or "").lower().split()):
            continue
        for href in _hrefs(element):
            if url := resolve(href):
                found.append(make_link(url, href, element.tag, text, rel, element.source_line))
    return found


def _hrefs(element: Element) -> Iterator[str]:
    for attribute in _ATTRIBUTES[element.tag]:
        value = (element.attr(attribute) or "").strip()
        if attribute == "srcset":
            yield from (match[1].rstrip(",") for match in _CANDIDATE.finditer(value.rstrip(", ")))
        elif value:
            yield value


def find_anchors(document: Document) -> list[str]:
    """Every name that a `#fragment` can point at."""
    ids = [element.attr("id") for element in document.doc.select("[id]")]
    names = [element.attr("name") for element in document.doc.select("a[name]")]
    return [name for name in dict.fromkeys(ids + names) if name]
