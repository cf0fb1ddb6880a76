"""Telling the empty shell of a single-page app from a page that has its content."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from sitewalk.extract.links import href_of

if TYPE_CHECKING:
    from turbohtml import Element

    from sitewalk.extract.document import Document

_SCRIPT_TAG = re.compile(rb"<script", re.I)
_SCRIPT_TYPES = ("", "module", "text/javascript", "application/javascript")
_MOUNT_POINTS = (
    "#root, #app, #__next, #__nuxt, #___gatsby, #svelte, #q-app, #react-root, "
    "app-root, [ng-view], [ui-view], [data-reactroot]"
)
_BARE = 100
"""Characters of text: room for "Loading…" and a copyright line."""
_FRAME = 1000
"""Room for a menu and a footer as well."""


def looks_like_shell(document: Document) -> bool:
    """Say whether a page has scripts, and next to no text and links or an empty mount point."""
    if not (document.is_html and _SCRIPT_TAG.search(document.body)):  # spares a parse
        return False
    doc = document.doc
    types = ((script.attr("type") or "").strip().lower() for script in doc.select("script"))
    body = doc.select_one("body")
    if body is None or not any(each in _SCRIPT_TYPES for each in types):
        return False
    size = _text_size(body)
    if size < _BARE and len(body.select("a[href]")) == len(body.select("noscript a[href]")):
        return True
    return size < _FRAME and any(map(_is_vacant, body.select(_MOUNT_POINTS)))


def refreshes_elsewhere(document: Document) -> bool:
    """Say whether a page has a meta refresh, and so no content to miss."""
    return any(map(href_of, document.doc.select("meta[http-equiv]:not(noscript *)")))


def _is_vacant(mount: Element) -> bool:
    return _text_size(mount) < _BARE // 4 and mount.select_one("a[href]") is None


def _text_size(element: Element) -> int:
    """Count the letters that a visitor with JavaScript sees."""
    unseen = element.select("script, style, noscript:not(noscript *)")
    return _letters(element) - sum(map(_letters, unseen))


def _letters(element: Element) -> int:
    return sum(map(len, element.text.split()))
