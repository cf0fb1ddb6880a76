"""Building a redirect map: where each URL of an earlier crawl should lead in a later one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from sitewalk.config.seeds import parse_seed
from sitewalk.errors import UsageError
from sitewalk.inputs.redirect_maps import Move
from sitewalk.reports.diff.crawls import Crawls
from sitewalk.reports.facts import Facts
from sitewalk.reports.pairing import Confidence, Pair, is_destination, is_error_page, pair_pages
from sitewalk.reports.site import SiteModel
from sitewalk.standards.urls import origin_of, target_of
from sitewalk.store import Source, opened
from sitewalk.store.coverage import OUTDATED, UNREAD_DOCUMENTS, is_sent_to_login
from sitewalk.store.lookups import outermost_seeds

_KINDS = ("open", "medium", "high", "unmoved")
_MAX_STAND_INS = 5
"""The most redirects, refreshes and canonicals that are followed in a row."""


class MapRow(Struct, frozen=True, gc=False):
    """An old URL, and where it should lead. An open row has no `new` and no `confidence`."""

    old: str
    new: str | None
    confidence: Confidence | None
    reason: str


class RedirectMap(Struct, frozen=True):
    """The rows that need a person's eye come first: the open ones, and then the doubtful."""

    rows: list[MapRow]
    notes: list[str]
    """What limits it."""
    is_incomplete: bool
    """A crawl missed pages, so rows may be missing, or open for no other reason."""

    @classmethod
    def of(cls, moves: Iterable[Move]) -> RedirectMap:
        """Return a map that its user wrote."""
        rows = [MapRow(old, new, "high" if new else None, "given") for old, new in moves]
        return cls(rows, notes=[], is_incomplete=False)

    @property
    def counts(self) -> dict[str, int]:
        found = Counter(map(_kind_of, self.rows))
        return {kind: found[kind] for kind in _KINDS if kind in found}

    def to_dict(self) -> dict[str, Any]:
        return {"counts": self.counts, **msgspec.to_builtins(self)}


def _kind_of(row: MapRow) -> str:
    return "unmoved" if row.old == row.new else row.confidence or "open"


def redirect_map(
    old: Source, new: Source, *, old_site: str | None = None, new_site: str | None = None
) -> RedirectMap:
    """Pair each page of an earlier crawl with the page of a later one that it should redirect to.

    `old_site` and `new_site` give a site's real address, if it was crawled at another.
    """
    with opened(old) as before, opened(new) as after:
        crawls = Crawls(before, after)
        old_origin = _Origin(crawls.old, old_site)
        new_origin = _Origin(crawls.new, new_site)
        rows = [
            replace(row, old=old_origin.real(row.old), new=row.new and new_origin.real(row.new))
            for row in _Builder(crawls).rows()
        ]
        rows.sort(key=lambda row: (_KINDS.index(_kind_of(row)), row.old))
        gaps = list(_gap_notes(crawls))
    notes = list(gaps)
    if old_origin.name != new_origin.name and not new_site:
        notes.append(
            f"the map leads from {old_origin.name} to {new_origin.name}: "
            "if the new site will have another address, give it with --new-site"
        )
    return RedirectMap(rows, notes, is_incomplete=bool(gaps))


class _Origin:
    """The origin that a site was crawled at, and the one that the map calls it by."""

    def __init__(self, site: SiteModel, given: str | None) -> None:
        if not any(page.ok for page in site.pages):
            raise UsageError(f"{site.store.name} has no page that answered 2xx")
        starts = outermost_seeds(site.store) or [page.url for page in site.pages if page.ok]
        self._crawled = origin_of(starts[0])
        self.name = origin_of(parse_seed(given)) if given else self._crawled

    def real(self, url: str) -> str:
        return self.name + target_of(url) if origin_of(url) == self._crawled else url


class _Builder:
    """A URL that the new site still uses is never redirected, whatever became of its text."""

    def __init__(self, crawls: Crawls) -> None:
        self._crawls = crawls
        old = crawls.old
        new = crawls.new
        pages = [page for page in old.pages if is_destination(old, page)]
        stayed = [(page, now) for page in pages if (now := self._in_use(page))]
        self._pairs = pair_pages(
            old,
            new,
            gone=[page for page in pages if not self._in_use(page)],
            candidates=[page for page in new.pages if is_destination(new, page)],
            stayed=stayed,
        )

    def rows(self) -> Iterator[MapRow]:
        crawls = self._crawls
        for page in crawls.old.pages:
            content = _content_at(crawls.old, page)
            if content is None:
                continue
            if now := self._in_use(page):
                if now.indexable or page.indexable:
                    yield MapRow(page.url, now.url, "high", "same path")
            elif self._was_not_read(page):
                yield MapRow(page.url, None, None, "the later crawl did not read this path")
            elif pair := self._pair_for(page, content):
                yield MapRow(page.url, pair.page.url, pair.confidence, pair.reason)
            else:
                yield MapRow(page.url, None, None, "no page is clearly the same")

    def _later(self, page: Facts) -> Facts | None:
        return self._crawls.new.page(self._crawls.in_new(page.url))

    def _in_use(self, page: Facts) -> Facts | None:
        """Return the later page at the same path, unless that only leads elsewhere."""
        now = self._later(page)
        return now if now and now.ok and not (now.is_stub or is_error_page(now)) else None

    def _was_not_read(self, page: Facts) -> bool:
        """Whether the later crawl found the same path, and did not learn what is there."""
        new = self._crawls.new
        url = self._crawls.in_new(page.url)
        return new.store.entry(new.store.fingerprint(url)) is not None and not new.coverage.saw(url)

    def _pair_for(self, page: Facts, content: Facts) -> Pair | None:
        """`content` is what the old URL showed: the page itself, or the one that it stood for."""
        found = self._pairs.get(content)
        if content is not page and (now := self._in_use(content)):
            found = Pair(now, "high", "same path")
        if found and content is not page:
            found = found._replace(reason=f"it stood for {target_of(content.url)}: {found.reason}")
            if (
                page.seo and not page.is_stub and page.seo != content.seo
            ):  # such as page 2 of a list
                found = found._replace(confidence="medium")
        later = self._later(page)
        led_to = _content_at(self._crawls.new, later) if later else None
        if led_to is None or (found and found.confidence == "high"):
            return found
        if found and found.page is led_to:
            return Pair(led_to, "high", f"{found.reason}, and it already leads there")
        if target_of(led_to.url) == "/":  # a catch-all, which says nothing of this page
            return found
        return Pair(led_to, "medium", "it already leads there")


def _content_at(site: SiteModel, page: Facts) -> Facts | None:
    """Follow redirects, refreshes and canonicals to the page that a URL stands for."""
    for _ in range(_MAX_STAND_INS):
        if is_sent_to_login(page.url, page.redirect_to):
            return None
        page = site.chain(page)[-1]
        if not page.ok or is_error_page(page):
            return None
        if is_destination(site, page):
            return page
        named = site.page(page.html.refresh_to if page.html and page.is_stub else page.canonical)
        if named is None:
            return None
        page = named
    return None


def _gap_notes(crawls: Crawls) -> Iterator[str]:
    effects = ((crawls.old, "some old URLs may be missing"), (crawls.new, "some rows may be open"))
    for site, effect in effects:
        gaps = site.coverage.gaps_except(OUTDATED, UNREAD_DOCUMENTS)
        if reasons := "; ".join(gap.message.removesuffix(".") for gap in gaps):
            yield f"{site.store.name} is incomplete, so {effect}: {reasons}"
