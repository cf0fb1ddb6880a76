"""Resolving a page's links, with a cache: most links repeat from page to page."""

from __future__ import annotations

from contextlib import suppress
from functools import lru_cache
from urllib.parse import quote

from sitewalk.standards.urls import origin_of, resolve_url

_MAX_CACHED_HREF = 512
_CONTROLS_AND_SPACE = "".join(map(chr, range(0x21)))
_cached = lru_cache(maxsize=16384)(resolve_url)


class Resolver:
    """Each href is cached under the least part of the base that it depends on."""

    def __init__(self, base: str, encoding: str = "utf-8") -> None:
        resolved = resolve_url(None, base)
        self._base = resolved
        self._root = resolved and origin_of(resolved) + "/"
        self._folder = resolved and resolved.partition("?")[0].rpartition("/")[0] + "/"
        self._encoding = None if encoding.lower().startswith("utf-") else encoding

    def __call__(self, href: str) -> str | None:
        href, mark, _ = href.partition("#")
        if mark and href[-1:] == " ":  # only spaces at the very end are stripped
            href += "#"
        if self._encoding and not href.isascii():
            href = self._with_encoded_query(href, self._encoding)
        if len(href) > _MAX_CACHED_HREF:
            return resolve_url(self._base, href)
        if href.startswith(("/", "http://", "https://")):
            return _cached(self._root, href)
        start = href.lstrip(_CONTROLS_AND_SPACE)[:1]
        if start in ("", "?", "#") or ":" in href:  # `http:?q` too keeps the base's path
            return _cached(self._base, href)
        return _cached(self._folder, href)

    @staticmethod
    def _with_encoded_query(href: str, encoding: str) -> str:
        """Browsers write a query in the page's own encoding, and the rest in UTF-8."""
        path, mark, query = href.partition("?")
        with suppress(LookupError, UnicodeError):
            query = quote(query.encode(encoding), safe=bytes(range(0x80)))
        return path + mark + query
