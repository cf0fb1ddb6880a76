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
_LABEL = 25
"""Room for an app's name or "Loading…", and not for a sentence."""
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
_EMPTY_MAIN = re.compile(rb"<main\b[^>]{0,500}+>(?:\s*+<(?!/main)[^>]{0,500}+>){0,50}+\s*+</main")
"""It may come after a menu of any size."""
_SCRIPT_TYPES = ("", "module", "text/javascript", "application/javascript")
_MOUNT_POINTS = (
    "#root, #app, #__next, #__nuxt, #___gatsby, #svelte, #q-app, #react-root, "
    "app-root, [ng-view], [ui-view], [data-reactroot]"
)
_MAIN = "main, [role=main]"
_MEDIA = ":is(img, svg, canvas, video, audio, iframe, object, embed)"
_CONTAINERS = "main, :is(div, section, article, ul, ol, table, tbody)[id]"
_USABLE = ":is(a[href], canvas, input, button, select, textarea, video, audio, iframe, object)"
_OWN = ":not(:is(nav, header, footer, aside, noscript, dialog, [role*=dialog]) *)"
_LOADING = re.compile(r"\bloading|please wait", re.I)
_STAND_IN_PICTURE = re.compile(r"\bload(?:ing|er)|spinner|splash|logo", re.I)
_REDIRECT = re.compile(r"\blocation(\.href)?\s*=[^=]|\blocation\.(replace|assign)\(")


def may_be_shell(body: bytes) -> bool:
    """Rule most pages out from their first bytes, with no parse."""
    if _MUCH_TEXT.match(body) and not _EMPTY_MAIN.search(body):
        return False
    return bool(_SCRIPT_TAG.search(body))


def looks_like_shell(document: Markup) -> bool:
    """Say whether a page leaves its content to its scripts."""
    if not (document.is_html and may_be_shell(document.body)):
        return False
    doc = document.doc
    scripts = scripts_of(document)
    body = doc.select_one("body")
    if body is None or not scripts or _refreshes_elsewhere(document):
        return False
    if _has_only_a_frame(body):
        return True
    size = _text_size(body)
    if size >= _FRAME:
        return False
    prose = _prose_size(body)
    if prose >= _BARE and body.select_one(f":is(h1, main, article){_OWN}") is not None:
        return False  # an empty mount point is then a widget's
    if any(map(_is_vacant, body.select(_MOUNT_POINTS))):
        return True
    if size >= _BARE or prose >= _LABEL or _is_usable(body):
        return False  # a short page, or a demo that works as it stands
    if any(map(_is_blank, body.select(_CONTAINERS))):
        return True
    if any(map(_is_redirect, scripts)):
        return False
    parts = body.select(":not(script, style, noscript)")
    if size < _LABEL and any(each.text.rstrip().endswith(("…", "...")) for each in parts):
        return True  # "Loading…" in any language
    return _is_blank(body) or any(map(_says_loading, parts))


def has_little_content(document: Markup) -> bool:
    """Say whether a page shows no more, besides its menus, than a message such as an error."""
    body = document.doc.select_one("body")
    if body is None:
        return True
    if body.select_one(f":is(input, textarea, canvas, video, iframe){_OWN}") is not None:
        return False
    return _unframed_size(body) < _BARE


def scripts_of(document: Markup) -> list[Element]:
    """Return the `script` elements that a browser runs."""
    if not _SCRIPT_TAG.search(document.body):  # which spares a parse
        return []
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


def _has_only_a_frame(body: Element) -> bool:
    """Say whether the page names its main part, and has nothing there or in its place."""
    mains = body.select(_MAIN)
    if not mains or not all(map(_awaits_content, mains)):
        return False
    return _prose_size(body) < _BARE and _unframed_size(body) < _FRAME


def _awaits_content(main: Element) -> bool:
    if not _is_vacant(main):
        return False
    if _text_size(main):
        return _says_loading(main)
    return main.select_one(_MEDIA) is None or (_is_blank(main) and bool(main.select("img")))


def _unframed_size(body: Element) -> int:
    """Count the letters outside the page's menus, header, footer and dialogs."""
    frame = body.select(f":is(nav, header, footer, aside, dialog, [role*=dialog]){_OWN}")
    return _text_size(body) - sum(map(_text_size, frame))


def _is_vacant(mount: Element) -> bool:
    return _text_size(mount) < _LABEL and not _is_usable(mount)


def _is_usable(element: Element) -> bool:
    return element.select_one(f"{_USABLE}:not(noscript *)") is not None


def _is_blank(element: Element) -> bool:
    """Say whether it shows no text, and no picture but a spinner or a logo."""
    if _text_size(element):
        return False
    names = (
        f"{each.attr('src')} {each.attr('alt')} {each.attr('class')}"
        for each in element.select(f"img{_OWN}:not([width='1'])")
    )
    return all(map(_STAND_IN_PICTURE.search, names))


def _prose_size(body: Element) -> int:
    """Count the letters of the page's own paragraphs, less those that stand in for content."""
    return sum(
        _text_size(each)
        for each in body.select(f"p{_OWN}")
        if not (_says_loading(each) or "javascript" in each.text.lower())
    )


def _text_size(element: Element) -> int:
    """Count the letters that a visitor with JavaScript sees."""
    unseen = element.select("script, style, noscript:not(noscript *)")
    return _letters(element) - sum(map(_letters, unseen))


def _letters(element: Element) -> int:
    return sum(map(len, element.text.split()))
