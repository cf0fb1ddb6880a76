"""The pure-Python link finder, on BeautifulSoup. The fast one is tested against it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bs4 import Tag

from sitewalk.extract.links import (
    LINK_ATTRIBUTES,
    LINK_TAGS,
    header_links,
    make_link,
    paging_rel,
    refresh_target,
)
from sitewalk.extract.resolver import Resolver
from sitewalk.records import Link
from sitewalk.standards.urls import resolve_url

if TYPE_CHECKING:
    from sitewalk.extract.document import Document


def find_links_with_soup(document: Document) -> list[Link]:
    base = document.soup.find("base", href=True)
    base_url = resolve_url(document.url, _attr(base, "href") or "") if base else None
    resolve = Resolver(base_url or document.url, document.encoding)
    found = header_links(document)
    for tag in document.soup.find_all(LINK_TAGS):
        href = _href(tag)
        if href is not None and (url := resolve(href)):
            found.append(
                make_link(url, href, tag.name, _text(tag), _attr(tag, "rel"), tag.sourceline)
            )
    for tag in document.soup.find_all("link", href=True):
        href = _attr(tag, "href") or ""
        rel = _attr(tag, "rel")
        if (kind := paging_rel(rel)) and (url := resolve(href)):
            found.append(make_link(url, href, kind, "", rel, tag.sourceline))
    return found


def _attr(tag: Tag, name: str) -> str | None:
    value = tag.get(name)
    return " ".join(value) if isinstance(value, list) else value


def _href(tag: Tag) -> str | None:
    if tag.name in LINK_ATTRIBUTES:
        return _attr(tag, LINK_ATTRIBUTES[tag.name])
    is_refresh = (_attr(tag, "http-equiv") or "").strip().lower() == "refresh"
    return refresh_target(_attr(tag, "content")) if is_refresh else None


def _text(tag: Tag) -> str:
    if tag.name != "a":
        return _attr(tag, "alt") or ""
    text = tag.get_text()
    if text.strip():
        return text
    image = tag.find("img", alt=True)
    if image is None:
        return text
    return _attr(image, "alt") or ""
