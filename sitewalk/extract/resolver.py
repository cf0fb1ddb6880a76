"""Resolving a page's links, with a cache: most links repeat, on a page and from page to page."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from urllib.parse import quote

from sitewalk.standards.bases import climbs_out, is_stand_in
from sitewalk.standards.urls import origin_of, resolve_url, route_of

_MAX_CACHED_HREF = 512
_CONTROLS_AND_SPACE = "".join(map(chr, range(0x21)))
_ROOTED = ("/", "http://", "https://")
_PLAIN_PATH = re.compile(r"(?:/[\w-][\w.-]*+)++/?", re.A)
"""A path in which the URL parser would change nothing, so that it need not be parsed."""
_CACHE_SIZE = 16384
_cached_resolve_url = lru_cache(maxsize=_CACHE_SIZE)(resolve_url)


class _RootedLinks:
    """By origin and href, the URLs of links that mean the same on every page, such as a menu's.

    Most links of most pages are such, and one look-up in a dict then resolves each.
    """

    def __init__(self) -> None:
        self._by_root: dict[str | None, dict[str | None, str]] = {}
        self._size = 0

    def of(self, root: str | None) -> dict[str | None, str]:
        return self._by_root.get(root, {})

    def add(self, root: str | None, href: str, url: str) -> None:
        if len(root or "") + len(href) + len(url) > _MAX_CACHED_HREF:
            return
        if self._size >= _CACHE_SIZE:
            self._by_root.clear()
            self._size = 0
        self._size += 1
        self._by_root.setdefault(root, {})[href] = url


_rooted_links = _RootedLinks()


class Resolver:
    """Gives what `resolve_url(base, href)` does, for the links of one page.

    Each href is cached under the least part of the base that it depends on, so that a menu is
    resolved once for a site, or once for a folder.
    """

    def __init__(self, base: str, encoding: str = "utf-8") -> None:
        resolved = resolve_url(None, base)
        self._base = resolved
        self._root = resolved and origin_of(resolved) + "/"
        self._folder = resolved and resolved.partition("?")[0].rpartition("/")[0] + "/"
        self._encoding = None if encoding.lower().startswith("utf-") else encoding
        self._stand_in = resolved if resolved and is_stand_in(resolved) else None
        self._on_page: dict[str, str | None] = {}
        self._known = _rooted_links.of(self._root)

    def __call__(self, href: str) -> str | None:
        return self._known.get(href) or self._learn(href)

    def each(self, hrefs: Iterable[str | None]) -> list[str | None]:
        """Resolve many hrefs, with None for a missing one."""
        return [self._known.get(href) or self._learn(href) for href in hrefs]

    def climbs_out(self, href: str) -> bool:
        """Say whether a link leaves a folder that has no address, and so leads nowhere known."""
        return self._stand_in is not None and climbs_out(self._stand_in, href)

    def _learn(self, href: str | None) -> str | None:
        if href is None:
            return None
        bare, mark, _ = href.partition("#")
        if mark and bare.endswith(" "):  # only spaces at the very end are stripped
            bare += "#"
        if bare not in self._on_page:
            self._on_page[bare] = self._resolve(bare)
        url = self._on_page[bare]
        if url and href.startswith(_ROOTED) and href.isascii():
            _rooted_links.add(self._root, href, url)
        return url

    def _resolve(self, href: str) -> str | None:
        if self._stand_in and self.climbs_out(href):
            return None
        if self._encoding and not href.isascii():
            href = self._with_encoded_query(href, self._encoding)
        if len(href) > _MAX_CACHED_HREF:
            return resolve_url(self._base, href)
        if self._root and _PLAIN_PATH.fullmatch(href):
            return self._root + href[1:]
        if href.startswith(_ROOTED):
            return _cached_resolve_url(self._root, href)
        start = href.lstrip(_CONTROLS_AND_SPACE)[:1]
        if start in ("", "?", "#") or ":" in href:  # `http:?q` too keeps the base's path
            return _cached_resolve_url(self._base, href)
        return _cached_resolve_url(self._folder, href)

    @staticmethod
    def _with_encoded_query(href: str, encoding: str) -> str:
        """Escape the query in the page's own encoding, as browsers do. The rest is UTF-8."""
        path, mark, query = href.partition("?")
        with suppress(LookupError, UnicodeError):
            query = quote(query.encode(encoding), safe=bytes(range(0x80)))
        return path + mark + query


class RouteResolver(Resolver):
    """Keeps each link's route, such as `#/a`, in its URL."""

    def __init__(self, base: str, encoding: str, *, is_docsify: bool) -> None:
        super().__init__(base, encoding)
        self._is_docsify = is_docsify

    def __call__(self, href: str) -> str | None:
        url = super().__call__(href)
        if url is None:
            return None
        if self._is_docsify:  # it writes a heading's anchor as `#/page?id=heading`
            href = href.partition("?id=")[0]
        return url + route_of(href)

    def each(self, hrefs: Iterable[str | None]) -> list[str | None]:
        return [None if href is None else self(href) for href in hrefs]
