"""Resolving a page's links, with a cache: most links repeat from page to page."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from urllib.parse import quote

from sitewalk.standards.bases import climbs_out, is_stand_in
from sitewalk.standards.urls import origin_of, resolve_url

_MAX_CACHED_HREF = 512
_CONTROLS_AND_SPACE = "".join(map(chr, range(0x21)))
_ROOTED = ("/", "http://", "https://")
_PLAIN_PATH = re.compile(r"(?:/[\w-][\w.-]*+)++/?", re.A)
"""A path in which the URL parser would change nothing."""
_CACHE_SIZE = 16384
_cached = lru_cache(maxsize=_CACHE_SIZE)(resolve_url)


class _FromRoots(dict[str | None, dict[str | None, str]]):
    """By origin and href, the links that mean the same on every page: menus and footers, mostly."""

    size = 0

    def add(self, root: str | None, href: str, url: str) -> None:
        if self.size >= _CACHE_SIZE:
            self.clear()
            self.size = 0
        self.size += 1
        self.setdefault(root, {})[href] = url


_from_roots = _FromRoots()


class Resolver:
    """Each href is cached under the least part of the base that it depends on."""

    def __init__(self, base: str, encoding: str = "utf-8") -> None:
        path_at = base.find("/", len("https://"))
        is_plain = base[: path_at + 1] in _from_roots and _PLAIN_PATH.fullmatch(base, path_at)
        resolved = base if is_plain else resolve_url(None, base)
        self._base = resolved
        self._root = resolved and origin_of(resolved) + "/"
        self._folder = resolved and resolved.partition("?")[0].rpartition("/")[0] + "/"
        self._encoding = None if encoding.lower().startswith("utf-") else encoding
        self._stand_in = resolved if resolved and is_stand_in(resolved) else None
        self._on_page: dict[str, str | None] = {}
        self._known = _from_roots.get(self._root, {}).get

    def __call__(self, href: str) -> str | None:
        return self._known(href) or self._learn(href)

    def climbs_out(self, href: str) -> bool:
        """Out of a folder that has no address, so that there is no telling where it leads."""
        return self._stand_in is not None and climbs_out(self._stand_in, href)

    def each(self, hrefs: Iterable[str | None]) -> list[str | None]:
        known = self._known
        learn = self._learn
        return [known(href) or (None if href is None else learn(href)) for href in hrefs]

    def _learn(self, href: str) -> str | None:
        bare, mark, _ = href.partition("#")
        if mark and bare[-1:] == " ":  # only spaces at the very end are stripped
            bare += "#"
        if bare not in self._on_page:
            self._on_page[bare] = self._resolve(bare)
        url = self._on_page[bare]
        is_rooted = href.startswith(_ROOTED) and href.isascii()
        if url and is_rooted and len(url) + len(href) + len(self._root or "") <= _MAX_CACHED_HREF:
            _from_roots.add(self._root, href, url)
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
