"""Telling the empty shell of a single-page app from a page that has its content."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from sitewalk.extract.links import href_of

if TYPE_CHECKING:
    from turbohtml import Element

    from sitewalk.extract.markup import Markup

_BARE = 100
"""Characters of text: room for "Loading…" and a copyright line."""
_FRAME = 1000
"""Room for a menu and a footer as well."""
_STUB_SCRIPT = 500
"""The characters of a script that does nothing but redirect."""

_SCRIPT_TAG = re.compile(rb"<script", re.I)
_UNSEEN = rb"""
    (?i: <script\b (?:[^<]++|<(?!/script))*+ | <style\b (?:[^<]++|<(?!/style))*+
       | <noscript\b (?:[^<]++|<(?!/noscript))*+ | <template\b (?:[^<]++|<(?!/template))*+ )
    | <!-- (?:[^-]++|-(?!->))*+ (?:-->)?
"""
_TAGS = rb"""(?: <(?![sSnNtT!]) [^>]*+ >? \s*+ | %b | <[^>]*+ >? | \s++ )*+""" % _UNSEEN
_MUCH_TEXT = re.compile(rb"(?: %b [^<]{1,25}+ ){100}+" % _TAGS, re.X)
"""Matches a page that starts with a hundred pieces of text, and reads no further."""
_SCRIPT_TYPES = ("", "module", "text/javascript", "application/javascript")
_MOUNT_POINTS = (
    "#root, #app, #__next, #__nuxt, #___gatsby, #svelte, #q-app, #react-root, "
    "app-root, [ng-view], [ui-view], [data-reactroot]"
)
_CONTAINERS = "main, :is(div, section, article, ul, ol, table, tbody)[id]"
_USABLE = ":is(a[href], canvas, input, button, select, textarea, video, audio, iframe, object)"
_LOADING = re.compile(r"loading|please wait|…|\.\.\.", re.I)
_REDIRECT = re.compile(r"\blocation(\.href)?\s*=[^=]|\blocation\.(replace|assign)\(")


def may_be_shell(body: bytes) -> bool:
    """Rule most pages out from their first bytes, with no parse."""
    return not _MUCH_TEXT.match(body) and bool(_SCRIPT_TAG.search(body))


def looks_like_shell(document: Markup) -> bool:
    """Say whether a page leaves its content to its scripts."""
    if not (document.is_html and may_be_shell(document.body)):
        return False
    doc = document.doc
    scripts = scripts_of(document)
    body = doc.select_one("body")
    if body is None or not scripts or _refreshes_elsewhere(document):
        return False
    size = _text_size(body)
    if size < _FRAME and any(map(_is_vacant, body.select(_MOUNT_POINTS))):
        return True
    if size >= _BARE or body.select_one(f"{_USABLE}:not(noscript *)") is not None:
        return False  # a short page, or a demo that works as it stands
    if any(_text_size(each) == 0 for each in body.select(_CONTAINERS)):
        return True
    if any(map(_is_redirect, scripts)):
        return False
    return size == 0 or any(map(_says_loading, body.select(":not(script, style, noscript)")))


def scripts_of(document: Markup) -> list[Element]:
    """Return the `script` elements that a browser runs."""
    return [each for each in document.doc.select("script") if _is_javascript(each)]


def _is_javascript(script: Element) -> bool:
    return (script.attr("type") or "").strip().lower() in _SCRIPT_TYPES


def _is_redirect(script: Element) -> bool:
    source = script.text
    return len(source) < _STUB_SCRIPT and bool(_REDIRECT.search(source))


def _refreshes_elsewhere(document: Markup) -> bool:
    return any(map(href_of, document.doc.select("meta[http-equiv]:not(noscript *)")))


def _says_loading(element: Element) -> bool:
    text = element.text
    return len(text) < _BARE and bool(_LOADING.search(text))


def _is_vacant(mount: Element) -> bool:
    return _text_size(mount) < _BARE // 4 and mount.select_one("a[href]") is None


def _text_size(element: Element) -> int:
    """Count the letters that a visitor with JavaScript sees."""
    unseen = element.select("script, style, noscript:not(noscript *)")
    return _letters(element) - sum(map(_letters, unseen))


def _letters(element: Element) -> int:
    return sum(map(len, element.text.split()))
