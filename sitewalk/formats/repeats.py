"""Where a site says again what one of its pages says: in views of that page, and in listings."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Container
from math import inf
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

from msgspec import Struct, ValidationError, field, json
from msgspec.structs import replace

from sitewalk.extract.boilerplate import Boilerplate
from sitewalk.extract.slots import Entry, Slots
from sitewalk.standards.charsets import HTML_TYPES
from sitewalk.store import Store
from sitewalk.store.query import Query
from sitewalk.tasks import Record

_PAGING = frozenset(("page", "paged", "cpage", "p", "pg", "start", "offset", "after", "cursor"))
_MIN_QUOTED_PAGES = 3
_MIN_QUOTE = 15
"""Characters. Shorter texts are values, such as prices, which many pages have by chance."""
_LINK = re.compile(r"\]\((https?://[^\s#)]+)")


class _Robots(Struct):
    noindex: bool = False
    nofollow: bool = False


class Meta(Struct):
    """What a page says about being indexed."""

    robots: _Robots = field(default_factory=_Robots)
    canonical: str | None = None


class _Data(Struct):
    meta: Meta = field(default_factory=Meta)


def meta_of(record: Record) -> Meta:
    try:
        return json.decode(record.data or "{}", type=_Data).meta
    except ValidationError:  # a user's extractor has that name
        return Meta()


class _Url(NamedTuple):
    whole: str
    script: str
    """All before the query."""
    pairs: frozenset[tuple[str, str]]

    @classmethod
    def of(cls, url: str) -> _Url:
        script, _, query = url.partition("?")
        return cls(url, script, frozenset(parse_qsl(query)))


def views_of_pages(store: Store, query: Query) -> set[str]:
    """Return the URLs of the editors, histories and old revisions of the chosen pages.

    A view is marked noindex, and nofollow or with another canonical. It has a parameter that no
    indexable page has, such as `action`. It names such a page, or its script does in another view.
    """
    indexable: list[_Url] = []
    marked: list[_Url] = []
    for record in store.records(query, ["data"]):
        if not record.ok or record.content_type not in HTML_TYPES:
            continue
        meta = meta_of(record)
        disowns_itself = meta.canonical != record.url if meta.canonical else meta.robots.nofollow
        if meta.robots.noindex and disowns_itself:
            marked.append(_Url.of(record.url))
        elif not meta.robots.noindex:
            indexable.append(_Url.of(meta.canonical or record.url))
    usual = _PAGING.union(name for each in indexable for name, _ in each.pairs)
    pages = {(each.script, each.pairs) for each in indexable}
    names = {unquote(each.script.rpartition("/")[2]) for each in indexable if not each.pairs}
    suspects = [each for each in marked if any(name not in usual for name, _ in each.pairs)]
    scripts = set()
    for each in suspects:
        bare = frozenset(pair for pair in each.pairs if pair[0] in usual)
        named = (value for _, value in each.pairs if value and not value.isdigit())
        if (each.script, bare) in pages or not names.isdisjoint(named):
            scripts.add(each.script)
    return {each.whole for each in suspects if each.script in scripts}


class Quotes:
    """Finds the text that a listing copies from the pages that it links to."""

    def __init__(self) -> None:
        self._sizes: dict[str, int] = {}
        self._prose: dict[str, Slots] = {}
        """By URL: the entries that could be quoted, without their text."""

    def add(self, url: str, page: Slots) -> None:
        self._sizes[url] = sum(entry.size for entry in page.entries if entry.left_out is None)
        prose = (entry for entry in page.entries if entry.role == "prose")
        entries = [replace(entry, left_out=entry.left_out and "") for entry in prose]
        self._prose[url] = Slots(page.template, [], entries, [])

    def keys_in(
        self, url: str, page: Slots, markdown: str, among: Container[str], site: Boilerplate
    ) -> set[int]:
        """Return the keys of a page's quotes. Their sources are smaller, so one always keeps it."""
        sources = {}
        for link in dict.fromkeys(_LINK.findall(markdown)):
            if link in among and self._sizes.get(link, inf) < self._sizes.get(url, 0):
                source = self._prose[link]
                own = (entry for entry in source.entries if site.is_own(source, entry))
                sources.update({entry.wording: link for entry in own})
        by_slot: dict[int, list[Entry]] = defaultdict(list)
        for entry in page.entries:
            if entry.role != "fixed" and entry.size >= _MIN_QUOTE and entry.wording in sources:
                by_slot[entry.slot].append(entry)
        keys: set[int] = set()
        for quotes in by_slot.values():
            if len({sources[entry.wording] for entry in quotes}) >= _MIN_QUOTED_PAGES:
                keys.update(entry.key for entry in quotes)
        return keys
