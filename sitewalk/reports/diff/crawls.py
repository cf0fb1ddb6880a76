"""Two crawls of a site, and how a URL of one is known in the other."""

from __future__ import annotations

import msgspec

from sitewalk.headers import Headers
from sitewalk.reports.facts import Facts
from sitewalk.reports.site import SiteModel
from sitewalk.standards.urls import origin_of, target_of
from sitewalk.store import Store
from sitewalk.store.lookups import outermost_seeds
from sitewalk.store.notes import ORIGINS

_JUDGED_HEADERS = ("content-type", "content-encoding", "link", "refresh", "x-robots-tag")


class Crawls:
    """The models of an earlier and a later crawl."""

    def __init__(self, old: Store, new: Store) -> None:
        self.old = SiteModel(old)
        self.new = SiteModel(new, like=self.old)
        self.origins = _moved_origins(old, new)
        """The earlier and the later origin, if the site is on two, such as staging and live."""
        self._moved_to: dict[str, str] = {}
        self._moved_from: dict[str, str] = {}
        self._is_same: dict[tuple[int, int], bool] = {}

    def note_move(self, old: str, new: str) -> None:
        """From now on, take a page's new URL for its old one."""
        self._moved_to[old] = new
        self._moved_from.setdefault(new, old)

    def page_in_new(self, url: str) -> str:
        """Return where the later crawl has a page of the earlier, which may have moved."""
        return self._moved_to.get(url) or self.in_new(url)

    def page_in_old(self, url: str) -> str:
        """Return where the earlier crawl had a page of the later."""
        return self._moved_from.get(url) or self.in_old(url)

    def one_spelling(self, url: str) -> str:
        """Return a URL as the later crawl wrote it, which goes by the link that it met first."""
        if "#" in url or not url.startswith("http"):
            return url
        page = self.new.page(url)
        return page.url if page else url

    def in_new(self, url: str) -> str:
        """Return a URL of the earlier crawl as the later knows it."""
        if self.origins is None:
            return url
        before, after = self.origins
        return _moved(url, before, after)

    def in_old(self, url: str) -> str:
        """Return a URL of the later crawl as the earlier knows it."""
        if self.origins is None:
            return url
        before, after = self.origins
        return _moved(url, after, before)

    def have_same_response(self, old: Facts, new: Facts) -> bool:
        """Whether the site sent the same page twice, however the two crawls read it."""
        if not (old.digest and old.is_html and new.is_html):
            return False
        if (old.url, old.status, old.digest) != (new.url, new.status, new.digest):
            return False
        pair = old.seq, new.seq
        if pair not in self._is_same:
            before = _judged_headers(self.old.store, old)
            after = _judged_headers(self.new.store, new)
            self._is_same[pair] = before is not None and before == after
        return self._is_same[pair]


def _moved(url: str, source: str, target: str) -> str:
    if url.startswith("http") and origin_of(url) == source:
        return target + target_of(url)
    return url


def _moved_origins(old: Store, new: Store) -> tuple[str, str] | None:
    before = set(map(origin_of, outermost_seeds(old)))
    after = set(map(origin_of, outermost_seeds(new)))
    if len(before) != 1 or len(after) != 1:
        return None
    if before <= new.all(ORIGINS).keys() or after <= old.all(ORIGINS).keys():
        return None
    return before.pop(), after.pop()


def _judged_headers(store: Store, page: Facts) -> list[list[str]] | None:
    kept = store.records_at([page.seq], ["headers"])[0].headers
    if not kept:
        return None
    headers = Headers(msgspec.json.decode(kept, type=list[tuple[str, str]]))
    return [headers.get_all(name) for name in _JUDGED_HEADERS]
