"""Pointing the URLs of a page or a stylesheet at local copies."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

import turbohtml

from sitewalk.extract.links import href_of
from sitewalk.extract.resolver import Resolver
from sitewalk.standards.css import decode_css, with_css_urls

if TYPE_CHECKING:
    from sitewalk.extract.document import Document

Local = Callable[[str], str | None]
"""The relative address of a URL's copy, if there is one."""

_URL_ATTRIBUTES = ("href", "src", "poster", "action", "background", "xlink:href")
_SRCSETS = ("srcset", "imagesrcset")
_CANDIDATE = re.compile(r"([\s,]*+)(\S*[^\s,])((?=,+(?:\s|$))|[^,]*+)")
_HOLDERS = (
    "[href], [src], [poster], [action], [background], [srcset], [imagesrcset], object, use, image"
)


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

    def srcset(self, value: str) -> str:
        return _CANDIDATE.sub(lambda m: m[1] + self(m[2]) + m[3], value)


def relinked_html(document: Document, local: Local) -> bytes:
    """Return the page relinked, in UTF-8, since a file has no header."""
    doc = document.parse()
    resolve = document.resolver
    relink = _Relinker(resolve, local)
    absolute = _Relinker(resolve, lambda url: None)
    for element in doc.select("base"):
        element.attrs.pop("href", None)
    for element in doc.select(_HOLDERS):
        is_canonical = "canonical" in (element.attr("rel") or "").lower().split()
        for name in (*_URL_ATTRIBUTES, *(["data"] if element.tag == "object" else [])):
            if value := element.attr(name):
                element.attrs[name] = absolute(value) if is_canonical else relink(value)
        for name in _SRCSETS:
            if value := element.attr(name):
                element.attrs[name] = relink.srcset(value)
        for name in ("integrity", "crossorigin"):  # a browser loads no file from disk with these
            element.attrs.pop(name, None)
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
    return doc.serialize(options=turbohtml.Html(meta_charset=True)).encode("utf-8", "replace")


def relinked_css(url: str, body: bytes, charset: str | None, local: Local) -> bytes:
    css = with_css_urls(decode_css(body, charset), _Relinker(Resolver(url), local))
    return css.encode("ascii" if css.isascii() else "utf-8-sig", "replace")
