"""What a link check needs besides the links: what a page loads, its invalid URLs, its anchors."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING
from urllib.parse import unquote

from msgspec.structs import replace

from sitewalk.extract.links import anchor_text, link_elements, make_link, marked_elements
from sitewalk.extract.references import (
    BACKGROUND_TAGS,
    LOADED_RELS,
    URL_ATTRIBUTES,
    WITH_LAZY_BACKGROUND,
    hrefs_in,
    lazy_background,
    loaded_hrefs,
)
from sitewalk.extract.resolver import Resolver
from sitewalk.records import Link
from sitewalk.safetext import redact_written
from sitewalk.standards.charsets import declared_charset, decode, media_type
from sitewalk.standards.css import CssUrl, css_urls, decode_css
from sitewalk.standards.modules import SCRIPT_TYPES, mapped_modules, module_imports

if TYPE_CHECKING:
    from turbohtml import Element

    from sitewalk.extract.document import Document

INVALID = "about:invalid"
"""The `url` of a link or an asset that is no valid URL. Its `fragment` is what was written."""

OUTSIDE = "outside"
"""The `rel` of an invalid link that climbs out of a folder."""

MODULE = "module"
"""The `rel` of a script that is a JavaScript module."""

BLOCKING = "blocking"
"""The `rel` of a script that a browser must fetch and run before it shows anything."""

_NAMING_ATTRIBUTES = {"form": "action", "meta": "content"}
"""These name a URL that must exist, though no browser loads it."""
_ASSET_TAGS = (*URL_ATTRIBUTES, *_NAMING_ATTRIBUTES)
# Other `link` elements, such as `preconnect` and `rev="made"`, name nothing that must exist.
_NAMED = {"canonical", "alternate"}
_PREVIEWS = ("og:image", "og:image:url", "og:image:secure_url", "twitter:image")
_MAY_BE_INVALID = re.compile(
    r"[\0- ]*+(?:[/\\]{2}|(mailto):|(?:h{1,2}t{1,3}p{1,2}s{0,2}|ttps?|htts?|htpts?|httsp):)", re.I
)
"""An href that names a host, a mailbox or a misspelt `http`. Other schemes are not checked."""
_MAILBOX = re.compile(r"[^@]+@[^\s@.:/][^\s@:/]*")
_MAX_INVALID = 500
_MAX_CACHED_CSS = 256 * 1024

_Found = Iterator[tuple["Element", Link]]
"""Each link, with the element that holds it."""


def find_assets(document: Document) -> list[Link]:
    """Return what a page loads, and the URLs that `Document.links` lacks, such as invalid ones."""
    resolve = document.resolver
    marked = marked_elements(document)
    return [
        replace(link, marked=True) if element in marked else link
        for find in (_other_links, _of_elements, _of_styles, _of_scripts)
        for element, link in find(document, resolve)
    ]


def is_loaded(asset: Link) -> bool:
    """Say whether a browser needs the URL to show the page. It needs no canonical or form."""
    if asset.kind == "link":
        return not LOADED_RELS.isdisjoint(asset.rel.split())
    return asset.kind not in ("a", "form", "meta")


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
    if resolve.climbs_out(href):
        rel = OUTSIDE
    elif not _is_invalid(href):
        return None
    return make_link(INVALID, "#" + _shown(href.strip()), tag, text, rel, line)


def _is_invalid(href: str) -> bool:
    """Say whether an href that does not resolve is at fault. `mailto:?subject=…` is not."""
    match = _MAY_BE_INVALID.match(href)
    if match is None:
        return False
    is_mail = match[1] is not None
    if not is_mail:
        return True
    addresses = re.split("[,;]", unquote(href[match.end() :].partition("?")[0]))
    return not all(_MAILBOX.fullmatch(each.strip()) for each in addresses if each.strip())


def _shown(href: str) -> str:
    is_mail = href[:7].lower() == "mailto:"
    return href[:_MAX_INVALID] if is_mail else redact_written(href[:_MAX_INVALID])


def _other_links(document: Document, resolve: Resolver) -> _Found:
    """Yield the invalid links, and SVG's `xlink:href` ones."""
    elements, hrefs = link_elements(document)
    for element, href, url in zip(elements, hrefs, resolve.each(hrefs), strict=True):
        if href == "\\":  # what is left of `href="\"page\""`, which browsers take to the home page
            text = anchor_text(element)
            yield element, make_link(INVALID, "#\\", element.tag, text, None, element.source_line)
            continue
        if href is None:
            href = element.attr("xlink:href")
        elif url:
            continue
        if not href:
            continue
        text = anchor_text(element) or element.attr("alt") or ""
        if link := _link(resolve, href, element.tag, text, None, element.source_line):
            yield element, link


def _of_elements(document: Document, resolve: Resolver) -> _Found:
    for element in document.doc.iter_elements(_ASSET_TAGS):
        tag = element.tag
        if not _names_a_file(element):
            continue
        rel = element.attr("rel") or ""
        text = element.attr("alt") or ""
        if tag == "link" and (element.attr("as") or "").lower() == "style":
            rel += " stylesheet"
        elif tag == "script" and _type_of(element) == MODULE:
            rel = MODULE
        elif tag == "script" and _blocks_rendering(element):
            rel = BLOCKING
        for href in _hrefs(element):
            link = _link(resolve, href, tag, text, rel, element.source_line)
            if link is None:
                continue
            if tag == "meta":
                link = replace(link, kind="meta")  # and not a refresh
            if link.url != document.url or is_loaded(link):
                yield element, link


def _names_a_file(element: Element) -> bool:
    def value(name: str) -> str:
        return (element.attr(name) or "").strip().lower()

    match element.tag:
        case "link":
            return not (LOADED_RELS | _NAMED).isdisjoint(value("rel").split())
        case "meta":
            return (value("property") or value("name")) in _PREVIEWS
        case "input":
            return value("type") == "image"
        case "form":
            return value("method") in ("", "get") and not value("action").startswith("#")
        case "use" | "image" | "feImage":
            return not (value("href") or value("xlink:href")).startswith("#")
    return True


def _of_styles(document: Document, resolve: Resolver) -> _Found:
    for element in document.doc.select("style"):
        if (element.attr("type") or "text/css").lower() != "text/css":
            continue
        css = element.text
        urls = _cached_css_urls(css) if len(css) <= _MAX_CACHED_CSS else css_urls(css)
        for link in css_assets(urls, resolve, element.source_line or 1):
            yield element, link
    for element in document.doc.select(f'[style*="("], [background], {WITH_LAZY_BACKGROUND}'):
        declared = (url for url in css_urls(element.attr("style") or "") if not url.is_import)
        for link in css_assets(declared, resolve, element.source_line or 1):
            yield element, link
        for href in _backgrounds(element):
            if background := _link(resolve, href, element.tag, "", None, element.source_line):
                yield element, background


def _backgrounds(element: Element) -> Iterator[str]:
    if element.tag in BACKGROUND_TAGS:
        yield from hrefs_in("background", element.attr("background") or "")
    if lazy := lazy_background(element):
        yield lazy[1]


@lru_cache(maxsize=32)
def _cached_css_urls(css: str) -> tuple[CssUrl, ...]:
    """Scan a `<style>` once, since many sites put the same large one on every page."""
    return tuple(css_urls(css))


def _hrefs(element: Element) -> list[str]:
    if name := _NAMING_ATTRIBUTES.get(element.tag):
        return hrefs_in(name, element.attr(name) or "")
    return loaded_hrefs(element)


def _of_scripts(document: Document, resolve: Resolver) -> _Found:
    for element in document.doc.select("script[type]"):
        if _type_of(element) == "importmap":
            imports: Iterable[tuple[str, int]] = [(url, 1) for url in mapped_modules(element.text)]
        elif _type_of(element) == MODULE:
            imports = module_imports(element.text)
        else:
            continue
        for link in _module_assets(imports, resolve, element.source_line or 1):
            yield element, link


def _blocks_rendering(script: Element) -> bool:
    if script.attr("src") is None or _type_of(script) not in ("", *SCRIPT_TYPES):
        return False
    waits = any(script.attr(name) is not None for name in ("async", "defer", "nomodule"))
    return not waits and script.closest("head") is not None


def _type_of(script: Element) -> str:
    return (script.attr("type") or "").strip().lower()


def _module_assets(
    imports: Iterable[tuple[str, int]], resolve: Resolver, first_line: int = 1
) -> Iterator[Link]:
    for href, line in imports:
        if link := _link(resolve, href, "script", "", MODULE, first_line + line - 1):
            yield link


def find_anchors(document: Document) -> list[str]:
    """Return every name that a `#fragment` can point at."""
    ids = [element.attr("id") for element in document.doc.select("[id]")]
    names = [element.attr("name") for element in document.doc.select("a[name]")]
    return [name for name in dict.fromkeys(ids + names) if name]


def is_stylesheet(kind: str, rel: str) -> bool:
    return kind in ("link", "css") and "stylesheet" in rel.split()


def has_imports(kind: str, rel: str) -> bool:
    """Say whether an asset is a stylesheet or a module, and so is read for what it loads."""
    return is_stylesheet(kind, rel) or not {MODULE, "modulepreload"}.isdisjoint(rel.split())


def stylesheet_assets(url: str, body: bytes, content_type: str | None) -> list[Link]:
    """Return what a stylesheet or a module loads. A body of another type loads nothing."""
    media = media_type(content_type)
    if media in SCRIPT_TYPES:
        return list(_module_assets(module_imports(decode(body, "utf-8")), Resolver(url)))
    if media not in (None, "text/css"):
        return []
    css = decode_css(body, declared_charset(content_type))
    return list(css_assets(css_urls(css), Resolver(url)))


def split_stylesheets(assets: Sequence[Link]) -> tuple[list[str], list[str]]:
    """Return the distinct valid URLs of the stylesheets and modules, and of the other assets."""
    sheets: dict[str, None] = {}
    others: dict[str, None] = {}
    for each in assets:
        if each.url == INVALID:
            continue
        if has_imports(each.kind, each.rel):
            sheets[each.url] = None
        else:
            others[each.url] = None
    return list(sheets), list(others)
