"""The pure-Python link finder, on BeautifulSoup. The fast one is tested against it."""

from __future__ import annotations

import re
import warnings
from typing import TYPE_CHECKING

from bs4 import BeautifulSoup, Tag

from sitewalk.extract.links import LINK_ATTRIBUTES, LINK_TAGS, make_link, refresh_target
from sitewalk.extract.resolver import Resolver
from sitewalk.records import Link
from sitewalk.standards.urls import resolve_url

if TYPE_CHECKING:
    from sitewalk.extract.document import Document

# Older releases of html.parser read `&copy=2` in an attribute as a copyright sign.
_BARE_AMPERSAND = re.compile(r"&(?=[A-Za-z][A-Za-z0-9]*+=)")


def make_soup(text: str) -> BeautifulSoup:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it warns of pages that look like XML or a file name
        return BeautifulSoup(
            _BARE_AMPERSAND.sub("&amp;", text), "html.parser", on_duplicate_attribute="ignore"
        )


def find_links_with_soup(document: Document) -> list[Link]:
    base = document.soup.find("base", href=True)
    base_url = resolve_url(document.url, _attr(base, "href") or "") if base else None
    resolve = Resolver(base_url or document.url, document.encoding)
    found = []
    for tag in document.soup.find_all(LINK_TAGS):
        href = _href(tag)
        if href is not None and (url := resolve(href)):
            found.append(
                make_link(url, href, tag.name, _text(tag), _attr(tag, "rel"), tag.sourceline)
            )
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
    image = None if text.strip() else tag.find("img", alt=True)
    return (_attr(image, "alt") or "") if image else text
