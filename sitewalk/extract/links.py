"""Finding the links that a crawl follows."""

from __future__ import annotations

import re
from collections.abc import Container
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from sitewalk.extract.resolver import Resolver, RouteResolver
from sitewalk.records import Link
from sitewalk.standards.urls import origin_of, resolve_url, route_of

if TYPE_CHECKING:
    from turbohtml import Element

    from sitewalk.extract.markup import Markup

MAX_LINK_TEXT = 200
LINK_ATTRIBUTES = {"a": "href", "area": "href", "frame": "src", "iframe": "src"}
LINK_TAGS = (*LINK_ATTRIBUTES, "meta")
PAGING_RELS = ("next", "prev")
"""A `link` element with one of these is a link, of that kind."""
_OTHER_LINKS = ("area", "frame", "iframe", "meta[http-equiv*=refresh i]")
_MARK = ":is([data-proofer-ignore], [data-sitewalk-ignore])"
_PLACEHOLDER = ", ".join(
    f'[{name}*="{start}"]'
    for name in ("href", "src", "srcset", "poster", "data", "action", "style")
    for start in ("{{", "${")
)
_REFRESH = re.compile(
    r"\s*+[\d.]++(?=[;,\s])\s*+[;,]?\s*+(?:url\s*+=\s*+)?(.+)", re.I | re.S | re.A
)


def refresh_target(content: str | None) -> str | None:
    """Return the URL in a meta refresh such as `0; url='/next'`."""
    match = _REFRESH.match(content or "")
    if not match or match[1] in ";,":
        return None
    target = match[1]
    if target[0] in "'\"":
        return target[1:].partition(target[0])[0]
    return target


def href_of(element: Element) -> str | None:
    attribute = LINK_ATTRIBUTES.get(element.tag)
    if attribute:
        return element.attr(attribute)
    if (element.attr("http-equiv") or "").strip().lower() == "refresh":
        return refresh_target(element.attr("content"))
    return None


def make_link(url: str, href: str, tag: str, text: str, rel: str | None, line: int | None) -> Link:
    words = text[: 20 * MAX_LINK_TEXT].split()
    keeps_route = "#" in url
    text = " ".join(words)[:MAX_LINK_TEXT]
    rel = " ".join(rel.lower().split()) if rel else ""
    kind = "refresh" if tag == "meta" else tag
    fragment = "" if keeps_route else href.partition("#")[2].rstrip()
    return Link(url, text, rel, kind, fragment, line)


def header_links(document: Markup) -> list[Link]:
    """Return the link of a Refresh header, which does what a meta refresh does."""
    href = refresh_target(document.headers.get("refresh"))
    if not href:
        return []
    url = resolve_url(document.url, href)
    return [make_link(url, href, "meta", "", None, None)] if url else []


def paging_rel(rel: str | None) -> str | None:
    words = (rel or "").lower().split()
    return next((each for each in PAGING_RELS if each in words), None)


def _paging_elements(document: Markup) -> list[Element]:
    return document.doc.select("link[href]:is([rel~=next i], [rel~=prev i])")


def marked_elements(document: Markup) -> Container[Element]:
    """Return what a link check passes over: marked elements, and templates' placeholders."""
    doc = document.doc
    marked = set(doc.select(_MARK))
    if marked:
        marked.update(doc.select(f"{_MARK} *"))
    for template in doc.select("template"):
        marked.update(template.select(_PLACEHOLDER))
    return marked


def _resolver_for(document: Markup) -> Resolver:
    if not document.hash_routes:
        return document.resolver
    is_docsify = b"docsify" in document.body
    return RouteResolver(document.base_url, document.encoding, is_docsify=is_docsify)


def link_elements(document: Markup) -> tuple[list[Element], list[str | None]]:
    """Return the elements that may be links, in page order, and the href of each.

    On most pages they are all `a`, which the tree's index by tag gives without a walk.
    """
    doc = document.doc
    if any(doc.select(selector) for selector in _OTHER_LINKS):
        elements = list(doc.iter_elements(LINK_TAGS))
        hrefs = [href_of(element) for element in elements]
    else:
        elements = doc.select("a")
        hrefs = [element.attr("href") for element in elements]
    paging = _paging_elements(document)  # last, since a link with text says more of the same URL
    return elements + paging, hrefs + [element.attr("href") for element in paging]


def find_links(document: Markup) -> list[Link]:
    elements, hrefs = link_elements(document)
    urls = _resolver_for(document).each(hrefs)
    marked = marked_elements(document)
    found = header_links(document)
    for element, href, url in zip(elements, hrefs, urls, strict=True):
        if href is None or url is None:
            continue
        tag = element.tag
        text = anchor_text(element) if tag == "a" else element.attr("alt") or ""
        rel = element.attr("rel")
        if tag == "link":
            tag = paging_rel(rel) or tag
        elif tag == "meta" and element.closest("noscript") is not None:
            rel = "noscript"
        link = make_link(url, href, tag, text, rel, element.source_line)
        if marked and element in marked:
            link = replace(link, marked=True)
        found.append(link)
    return found


def anchor_text(anchor: Element) -> str:
    text = anchor.text
    if text and not text.isspace():
        return text
    image = anchor.select_one("img[alt]")
    if image is None:
        return ""
    return image.attr("alt") or ""


def find_urls(document: Markup, selector: str | None = None) -> list[str]:
    """Return only the links' URLs. A selector picks links, or the elements that hold them."""
    if selector is None:
        urls = [link.url for link in header_links(document)]
        _, hrefs = link_elements(document)
    else:
        urls = []
        holders = document.doc.select(selector)
        hrefs = [href_of(link) for each in holders for link in each.iter_elements(LINK_TAGS, True)]
    return urls + [url for url in _resolver_for(document).each(hrefs) if url]


def links_only_to_routes(document: Markup) -> bool:
    """Say whether a page has links to routes, and no other link to its own site."""
    hrefs = [anchor.attr("href") or "" for anchor in document.doc.select("a[href]")]
    routes = list(filter(route_of, hrefs))
    if not routes:
        return False
    resolve = document.resolver
    site = "/".join(document.url.split("/", 3)[:3]) + "/"
    if not any(url and url.startswith(site) for url in resolve.each(routes)):
        return False
    others = (resolve(href) for href in hrefs if not route_of(href))
    return not any(url and url != document.url and url.startswith(site) for url in others)


def followed_urls(found: list[Link], page_is_nofollow: bool) -> set[str]:
    if page_is_nofollow:
        return set()
    return {link.url for link in found if "nofollow" not in link.rel.replace(",", " ").split()}


def links(document: Markup) -> dict[str, list[dict[str, Any]]]:
    """Return each distinct link once, as `internal` (the page's origin) or `external`."""
    origin = origin_of(document.url)
    sides: dict[str, list[dict[str, Any]]] = {"internal": [], "external": []}
    seen = set()
    for link in find_links(document):
        is_anchor_on_page = link.fragment and link.url == document.url
        if is_anchor_on_page or link.url in seen:
            continue
        seen.add(link.url)
        side = "internal" if origin_of(link.url) == origin else "external"
        sides[side].append({"url": link.url, "text": link.text, "rel": link.rel})
    return sides
