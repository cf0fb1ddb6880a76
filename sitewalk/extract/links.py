"""Finding the links that a crawl follows."""

from __future__ import annotations

import re
from collections.abc import Container
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from sitewalk.extract.routes import resolver_for
from sitewalk.records import Link
from sitewalk.standards.urls import origin_of, resolve_url

if TYPE_CHECKING:
    from turbohtml import Element

    from sitewalk.extract.markup import Markup

MAX_LINK_TEXT = 200
LINK_ATTRIBUTES = {"a": "href", "area": "href", "frame": "src", "iframe": "src"}
LINK_TAGS = (*LINK_ATTRIBUTES, "meta")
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
    """The URL in a meta refresh such as `0; url='/next'`."""
    match = _REFRESH.match(content or "")
    if not match or match[1] in ";,":
        return None
    target = match[1]
    return target[1:].partition(target[0])[0] if target[0] in "'\"" else target


def href_of(element: Element) -> str | None:
    attribute = LINK_ATTRIBUTES.get(element.tag)
    if attribute:
        return element.attr(attribute)
    if (element.attr("http-equiv") or "").strip().lower() == "refresh":
        return refresh_target(element.attr("content"))
    return None


def make_link(url: str, href: str, tag: str, text: str, rel: str | None, line: int | None) -> Link:
    if len(text) > MAX_LINK_TEXT:
        text = " ".join(text[: 20 * MAX_LINK_TEXT].split())[:MAX_LINK_TEXT]
    else:
        text = " ".join(text.split())
    return Link(
        url,
        text,
        " ".join(rel.lower().split()) if rel else "",
        "refresh" if tag == "meta" else tag,
        href.partition("#")[2].rstrip() if "#" in href and "#" not in url else "",
        line,
    )


def header_links(document: Markup) -> list[Link]:
    """A Refresh header does what a meta refresh does."""
    header = document.headers.get("refresh")
    href = header and refresh_target(header)
    url = href and resolve_url(document.url, href)
    return [make_link(url, href, "meta", "", None, None)] if href and url else []


def marked_elements(document: Markup) -> Container[Element]:
    """What a link check passes over. A script fills in a template's placeholders before use."""
    doc = document.doc
    marked = set(doc.select(f"{_MARK}, {_MARK} *") if doc.select(_MARK) else ())
    for template in doc.select("template"):
        marked.update(template.select(_PLACEHOLDER))
    return marked


def _with_hrefs(document: Markup) -> tuple[list[Element], list[str | None]]:
    """In page order. The tree has an index by tag, which serves when all of them are `a`."""
    if has_other_links(document):
        elements = list(document.doc.iter_elements(LINK_TAGS))
        return elements, list(map(href_of, elements))
    elements = document.doc.select("a")
    return elements, [each.attr("href") for each in elements]


def has_other_links(document: Markup) -> bool:
    return any(map(document.doc.select, _OTHER_LINKS))


def find_links(document: Markup) -> list[Link]:
    elements, hrefs = _with_hrefs(document)
    found = header_links(document)
    marked = marked_elements(document)
    for element, href, url in zip(elements, hrefs, resolver_for(document).each(hrefs), strict=True):
        if url and href is not None:
            tag = element.tag
            text = anchor_text(element) if tag == "a" else element.attr("alt") or ""
            found.append(make_link(url, href, tag, text, element.attr("rel"), element.source_line))
            if marked and element in marked:
                found[-1] = replace(found[-1], marked=True)
    return found


def anchor_text(anchor: Element) -> str:
    text = anchor.text
    if text and not text.isspace():
        return text
    image = anchor.select_one("img[alt]")
    return (image and image.attr("alt")) or ""


def find_urls(document: Markup, selector: str | None = None) -> list[str]:
    """The links' URLs alone, which is cheaper. A selector picks links, or what holds them."""
    if selector is None:
        hrefs = _with_hrefs(document)[1]
    else:
        holders = document.doc.select(selector)
        hrefs = [href_of(link) for each in holders for link in each.iter_elements(LINK_TAGS, True)]
    urls = list(filter(None, resolver_for(document).each(hrefs)))
    return urls if selector else [link.url for link in header_links(document)] + urls


def followed_urls(found: list[Link], page_is_nofollow: bool) -> set[str]:
    if page_is_nofollow:
        return set()
    return {link.url for link in found if "nofollow" not in link.rel.replace(",", " ").split()}


def links(document: Markup) -> dict[str, list[dict[str, Any]]]:
    """Each distinct link once, as `internal` (the page's origin) or `external`."""
    origin = origin_of(document.url)
    sides: dict[str, list[dict[str, Any]]] = {"internal": [], "external": []}
    seen = set()
    for link in find_links(document):
        if link.url not in seen and not (link.fragment and link.url == document.url):
            seen.add(link.url)
            side = sides["internal" if origin_of(link.url) == origin else "external"]
            side.append({"url": link.url, "text": link.text, "rel": link.rel})
    return sides
