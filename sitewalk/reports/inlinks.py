"""What links to one URL, through redirects and with assets, without a model of the whole site.

It counts as the model's graph does. A link to a redirect counts for that redirect and for the URL
where it ends, two links from one page count once, and a page's link to itself does not count.
"""

from __future__ import annotations

import re
from functools import cached_property, lru_cache

from sitewalk.extract.assets import INVALID
from sitewalk.records import Link
from sitewalk.standards.charsets import HTML_TYPES
from sitewalk.standards.urls import hostname_of, target_of
from sitewalk.store import Store
from sitewalk.store.listings import assets_naming, pages_with_edges, redirects_naming
from sitewalk.store.query import Query
from sitewalk.tasks import Record

_MOST_MARKS = 20
"""With more redirects than this, one pass over everything is quicker than a search for each."""


class Inlinks:
    """The pages and stylesheets that lead to a URL."""

    def __init__(self, store: Store, url: str) -> None:
        self._store = store
        self._url = url
        self._key = lru_cache(maxsize=10_000)(store.fingerprint)
        self._record = store.record(url) or store.record(url, kind="check")

    @cached_property
    def redirects(self) -> dict[bytes, str]:
        """By fingerprint, the URLs whose redirects lead to it, nearest first."""
        own = self._key(self._url)
        found: dict[bytes, str] = {}
        targets = {own: self._url}
        while targets:
            sources = self._redirects_to(targets)
            targets = {key: url for key, url in sources.items() if key != own and key not in found}
            found.update(targets)
        return found

    def _redirects_to(self, targets: dict[bytes, str]) -> dict[bytes, str]:
        """Return the URLs that redirect straight to one of the targets, by fingerprint."""
        sources = {}
        for mark in _marks(targets):
            for source, target in redirects_naming(self._store, mark):
                if self._key(target) in targets:
                    sources[self._key(source)] = source
        return sources

    def query(self) -> Query:
        seqs = pages_with_edges(self._store, list(self._spellings)) | self._loaders()
        if self._record:
            seqs.discard(self._record.seq)
        return Query(seqs=tuple(sorted(seqs)), kinds=("page", "check"))

    def places(self, source: Record) -> list[Link]:
        """The links to change. `source` has its links and its assets."""
        links = dict.fromkeys(source.link_list() + source.asset_list())
        return [link for link in links if self._leads_here(link)]

    def is_indirect(self, link: Link) -> bool:
        return self._key(link.url) != self._key(self._url)

    @cached_property
    def _spellings(self) -> dict[bytes, str]:
        """By fingerprint, the URLs whose links count as links to this one."""
        own = {self._key(self._url): self._url}
        if self._record and self._record.redirect_to:
            return own
        return own | self.redirects

    def _leads_here(self, link: Link) -> bool:
        return link.url != INVALID and self._key(link.url) in self._spellings

    def _loaders(self) -> set[int]:
        """Return the seqs of what loads it as an asset. That search is skipped for an HTML page."""
        if self._record and self._record.ok and self._record.content_type in HTML_TYPES:
            return set()
        verbatim = f'"url":"{self._url}"'
        return {
            seq
            for seq, assets in assets_naming(self._store, _marks(self._spellings))
            if verbatim in assets
            or any(map(self._leads_here, Record("", assets=assets).asset_list()))
        }


def _marks(urls: dict[bytes, str]) -> list[str]:
    """For each URL, some text that its other spellings have too."""
    marks = set()
    for url in urls.values():
        path = re.sub("%..", "/", target_of(url).partition("?")[0])
        marks.add(max(re.findall(r"[\w.-]+", path)[-2:], key=len, default=hostname_of(url)))
    return sorted(marks) if len(marks) <= _MOST_MARKS else [""]
