"""A response as a tree. It is parsed once, when someone looks inside."""

from __future__ import annotations

import json
import re
import warnings
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import turbohtml

from sitewalk.errors import Unread
from sitewalk.extract import xhtml
from sitewalk.extract.flat_tree import flatten
from sitewalk.extract.resolver import Resolver
from sitewalk.headers import Headers
from sitewalk.standards.charsets import HTML_TYPES, declared_charset, decode, media_type
from sitewalk.standards.urls import resolve_url

if TYPE_CHECKING:
    from bs4 import BeautifulSoup

MAX_TITLE = 1000
# Older releases of html.parser read `&copy=2` in an attribute as a copyright sign.
_BARE_AMPERSAND = re.compile(r"&(?=[A-Za-z][A-Za-z0-9]*+=)")
_parse = partial(turbohtml.parse, detect_encoding=True, allow_declarative_shadow_roots=False)


class Markup:
    """A `Document` less its links, which are found by functions that take one of these."""

    content_by = "model"
    """Internal: what chooses its main content: `model` or `markup`."""
    unread: Unread | None = None
    """Internal: why a part of it is missing, where a reader made it from another type."""
    hash_routes = False
    """Internal: whether its links keep a route such as `#/a` in their URLs."""

    def __init__(
        self,
        url: str,
        body: bytes | str,
        status: int = 200,
        headers: Headers | None = None,
    ) -> None:
        self.url = url
        self.status = status
        self.headers = Headers() if headers is None else headers
        content_type = self.headers.get("content-type")
        self.content_type = media_type(content_type)
        self._charset = declared_charset(content_type)
        if isinstance(body, str):
            self._charset = "utf-8"
            body = body.encode("utf-8", "replace")
        self.body = body

    @cached_property
    def is_html(self) -> bool:
        """It says that it is HTML, or says nothing and starts like markup."""
        if self.content_type is None:
            return self.body[:1024].lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<")
        return self.content_type in HTML_TYPES

    @cached_property
    def doc(self) -> turbohtml.Document:
        """The turbohtml tree, with shadow roots and `srcdoc` frames where a browser shows them."""
        tree = self.parse()
        flatten(tree)
        return tree

    def parse(self) -> turbohtml.Document:
        """Internal: a new tree, in the BOM's encoding, the header's, the meta's or a guess."""
        body = self.body
        charset = self._charset
        if self.content_type == "application/xhtml+xml":
            body, charset = xhtml.rewritten(body, charset)
        try:
            return _parse(body, encoding=charset)
        except (LookupError, ValueError):  # the header names no known encoding
            return _parse(body)

    @cached_property
    def soup(self) -> BeautifulSoup:
        from bs4 import BeautifulSoup

        text = _BARE_AMPERSAND.sub("&amp;", self.text)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # it warns of pages that look like XML or a file name
            return BeautifulSoup(text, "html.parser", on_duplicate_attribute="ignore")

    @cached_property
    def encoding(self) -> str:
        found = self.doc.encoding if self.is_html else self._charset
        return found or "utf-8"

    @cached_property
    def text(self) -> str:
        """The body, decoded."""
        return decode(self.body, self.encoding)

    def json(self) -> Any:
        return json.loads(decode(self.body, self._charset or "utf-8"))

    @cached_property
    def base_url(self) -> str:
        """What relative links are resolved against."""
        base = self.doc.select_one("base[href]")
        if base is None:
            return self.url
        return resolve_url(self.url, base.attr("href") or "") or self.url

    @cached_property
    def resolver(self) -> Resolver:
        """Internal: resolves the page's links."""
        return Resolver(self.base_url, self.encoding)

    @cached_property
    def title(self) -> str | None:
        for element in self.doc.iter_elements("title"):
            if element.namespace is turbohtml.Namespace.HTML:
                return " ".join(element.text.split())[:MAX_TITLE]
        return None
