"""Pointing the URLs of a page or a stylesheet at local copies."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

import turbohtml

from sitewalk.extract.links import LINK_ATTRIBUTES, href_of
from sitewalk.extract.references import (
    BACKGROUND_TAGS,
    URL_ATTRIBUTES,
    WITH_LAZY_BACKGROUND,
    lazy_attributes,
    lazy_background,
    with_hrefs,
)
from sitewalk.extract.resolver import Resolver
from sitewalk.safetext import redact
from sitewalk.standards.css import with_css_urls

if TYPE_CHECKING:
    from sitewalk.extract.document import Document

Local = Callable[[str], str | None]
"""The relative address of a URL's copy, if there is one."""

_LINKING_ATTRIBUTES = {
    **{tag: (name,) for tag, name in LINK_ATTRIBUTES.items()},
    **dict.fromkeys(BACKGROUND_TAGS, ("background",)),
    **URL_ATTRIBUTES,
    "a": ("href", "xlink:href"),
    "form": ("action",),
}
_MAX_FRAME_DEPTH = 3


class _Relinker:
    """Points an href at its local copy. One with no copy is made absolute, for the live site."""

    def __init__(self, resolve: Resolver, local: Local) -> None:
        self._resolve = resolve
        self._local = local

    def __call__(self, href: str) -> str:
        written = href.strip()
        url = self._resolve(written) if written and not written.startswith("#") else None
        if url is None:
            return href
        _, mark, fragment = written.partition("#")
        return (self._local(url) or url) + mark + fragment


def relinked_html(document: Document, local: Local, first_script: str | None) -> bytes:
    """Return the page relinked, in UTF-8, since a file has no header.

    A page that loads scripts gets `first_script` ahead of them, which is told the page's URL.
    """
    doc = document.parse()
    _relink_tree(doc, document.resolver, local, 0)
    head = doc.select_one("head")
    if first_script and head is not None and doc.select_one("script[src]") is not None:
        attributes = {"src": first_script, "data-page": redact(document.base_url)}
        head.insert(0, turbohtml.Element("script", attributes))
    return doc.serialize(options=turbohtml.Html(meta_charset=True)).encode("utf-8", "replace")


def _relink_tree(doc: turbohtml.Document, resolve: Resolver, local: Local, depth: int) -> None:
    relink = _Relinker(resolve, local)
    absolute = _Relinker(resolve, lambda url: None)
    for element in doc.select("base"):
        element.attrs.pop("href", None)
    for element in list(doc.iter_elements(tuple(_LINKING_ATTRIBUTES))):
        is_canonical = "canonical" in (element.attr("rel") or "").lower().split()
        _relink_attributes(element, absolute if is_canonical else relink)
    for frame in doc.select("iframe[srcdoc]") if depth < _MAX_FRAME_DEPTH else ():
        inner = turbohtml.parse(frame.attr("srcdoc") or "", allow_declarative_shadow_roots=False)
        _relink_tree(inner, resolve, local, depth + 1)
        frame.attrs["srcdoc"] = inner.serialize()
    for element in doc.select("style"):
        element.set_text(with_css_urls(element.text, relink))
    for element in doc.select('[style*="("]'):
        element.attrs["style"] = with_css_urls(element.attr("style") or "", relink)
    for element in doc.select("meta[http-equiv]"):
        if (element.attr("http-equiv") or "").lower() == "content-security-policy":
            element.decompose()  # it names origins, and a file has none
        elif target := href_of(element):
            wait = re.split(r"[;,\s]", (element.attr("content") or "").strip())[0]
            element.attrs["content"] = f"{wait}; url={relink(target)}"
    for element in doc.select(WITH_LAZY_BACKGROUND):
        _show_background(element, relink)


def _relink_attributes(element: turbohtml.Element, relink: _Relinker) -> None:
    """Relink an element. A lazy image gets its real source, so that it needs no script."""
    lazy = lazy_attributes(element)
    for name in (*_LINKING_ATTRIBUTES[element.tag], *lazy.values()):
        if value := element.attr(name):
            element.attrs[name] = with_hrefs(name, value, relink)
    if "src" in lazy and (element.attr("srcset") or "").startswith("data:"):
        del element.attrs["srcset"]
    for real, name in lazy.items():
        element.attrs[real] = element.attr(name) or ""
    for name in ("integrity", "crossorigin"):  # a browser loads no file from disk with these
        element.attrs.pop(name, None)


def _show_background(element: turbohtml.Element, relink: _Relinker) -> None:
    lazy = lazy_background(element)
    if lazy is None:
        return
    name, href = lazy
    element.attrs[name] = (element.attr(name) or "").replace(href, relink(href))
    declaration = with_css_urls(f'background-image:url("{href}")', relink)
    element.attrs["style"] = f"{element.attr('style') or ''};{declaration}"


def relinked_css(url: str, css: str, local: Local) -> bytes:
    css = with_css_urls(css, _Relinker(Resolver(url), local))
    return css.encode("ascii" if css.isascii() else "utf-8-sig", "replace")
