"""What a link check needs besides the links: what a page loads, its invalid URLs, its anchors."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from sitewalk.extract.links import LINK_TAGS, anchor_text, href_of, make_link
from sitewalk.extract.resolver import Resolver
from sitewalk.records import Link
from sitewalk.safetext import redact_written
from sitewalk.standards.charsets import declared_charset, media_type
from sitewalk.standards.css import CssUrl, css_urls, decode_css

if TYPE_CHECKING:
    from turbohtml import Element

    from sitewalk.extract.document import Document

INVALID = "about:invalid"
"""The `url` of a link or an asset that is no valid URL. Its `fragment` is what was written."""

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
_NAMES_A_HOST = re.compile(r"[\0- ]*+(?:https?:|[/\\]{2})", re.I)
"""No other href can be invalid: it is a path, or has a scheme that is not checked."""
_MAX_INVALID = 500
_MAX_CACHED_CSS = 256 * 1024


def find_assets(document: Document) -> list[Link]:
    """Also the links that are no valid URL, which `Document.links` leaves out."""
    resolve = Resolver(document.base_url, document.encoding)
    return [
        *_invalid_links(document, resolve),
        *_of_elements(document, resolve),
        *_of_styles(document, resolve),
    ]


def css_assets(urls: Iterable[CssUrl], resolve: Resolver, first_line: int = 1) -> Iterator[Link]:
    for href, line, is_import in urls:
        rel = "stylesheet" if is_import else None
        if link := _link(resolve, href, "css", _shown(href), rel, first_line + line - 1):
            yield link


def _link(
    resolve: Resolver, href: str, tag: str, text: str, rel: str | None, line: int | None
) -> Link | None:
    if url := resolve(href):
        return make_link(url, href, tag, text, rel, line)
    if _NAMES_A_HOST.match(href):
        return make_link(INVALID, "#" + _shown(href.strip()), tag, text, rel, line)
    return None


def _shown(href: str) -> str:
    return redact_written(href[:_MAX_INVALID])


def _invalid_links(document: Document, resolve: Resolver) -> Iterator[Link]:
    for element in document.doc.iter_elements(LINK_TAGS):
        href = href_of(element)
        if href and _NAMES_A_HOST.match(href) and not resolve(href):
            text = anchor_text(element) or element.attr("alt") or ""
            if link := _link(resolve, href, element.tag, text, None, element.source_line):
                yield link


def _of_elements(document: Document, resolve: Resolver) -> Iterator[Link]:
    for element in document.doc.iter_elements(tuple(_ATTRIBUTES)):
        rel, text = element.attr("rel") or "", element.attr("alt") or ""
        if element.tag == "link":
            if _LOADED.isdisjoint(rel.lower().split()):
                continue
            if (element.attr("as") or "").lower() == "style":
                rel += " stylesheet"
        for href in _hrefs(element):
            if link := _link(resolve, href, element.tag, text, rel, element.source_line):
                yield link


def _of_styles(document: Document, resolve: Resolver) -> Iterator[Link]:
    for element in document.doc.iter_elements("style"):
        if (element.attr("type") or "text/css").lower() == "text/css":
            css = element.text
            urls = _repeated_css(css) if len(css) <= _MAX_CACHED_CSS else css_urls(css)
            yield from css_assets(urls, resolve, element.source_line or 1)
    for element in document.doc.select('[style*="("]'):
        declared = (url for url in css_urls(element.attr("style") or "") if not url.is_import)
        yield from css_assets(declared, resolve, element.source_line or 1)


@lru_cache(maxsize=32)
def _repeated_css(css: str) -> tuple[CssUrl, ...]:
    """Most sites put the same `<style>` on every page."""
    return tuple(css_urls(css))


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


def is_stylesheet(kind: str, rel: str) -> bool:
    return kind in ("link", "css") and "stylesheet" in rel.split()


def stylesheet_assets(url: str, body: bytes, content_type: str | None) -> list[Link]:
    """Browsers apply nothing that has another type, such as an error page that answers 200."""
    if media_type(content_type) not in (None, "text/css"):
        return []
    css = decode_css(body, declared_charset(content_type))
    return list(css_assets(css_urls(css), Resolver(url)))


def split_stylesheets(assets: Sequence[Link]) -> tuple[list[str], list[str]]:
    """The distinct valid URLs of the stylesheets, and those of the other assets."""
    sheets: dict[str, None] = {}
    others: dict[str, None] = {}
    for each in assets:
        if each.url != INVALID:
            (sheets if is_stylesheet(each.kind, each.rel) else others)[each.url] = None
    return list(sheets), list(others)
