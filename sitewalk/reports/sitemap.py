"""What a site's sitemaps list, without crawling the pages."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from sitewalk.config.seeds import parse_seed
from sitewalk.engine.crawl import Crawl
from sitewalk.engine.order import make_order
from sitewalk.errors import CrawlError
from sitewalk.safetext import counted
from sitewalk.standards.sitemaps import SitemapEntry
from sitewalk.standards.urls import target_of
from sitewalk.store.query import Query
from sitewalk.tasks import Record


class SitemapReading:
    """Run `crawl`, read `entries`, and then `check_complete`."""

    def __init__(self, url: str, given: Mapping[str, Any]) -> None:
        """`given` holds parsed options. A site's own address stands for all of its sitemaps."""
        url = parse_seed(url)
        url = url.removesuffix("robots.txt") if target_of(url) == "/robots.txt" else url
        is_site = target_of(url) == "/"
        self._guess = url + "sitemap.xml" if is_site else None
        fixed = {"store": ":memory:", "sitemaps": is_site, "extractors": {}}
        order = make_order(self._guess or url, {**given, **fixed}, {"scope": "all"}, "sitemap")
        self.options = order.options
        self.crawl = Crawl(order)

    def entries(self) -> Iterator[SitemapEntry]:
        """Each URL once, in the order listed."""
        return (entry for entry, _ in self.crawl.store.sitemap_entries())

    def check_complete(self) -> None:
        """Raise CrawlError if a sitemap could not be read, or there was none."""
        stats, store = self.crawl.stats, self.crawl.store
        files = list(store.records(Query(kinds=("sitemap",)), ["data"]))
        if not any(map(_was_read, files)):
            raise CrawlError(stats.problem or "found no sitemap")
        for record in files:
            guessed = self._guess is not None and record.depth == 0
            if (fault := _fault(record)) and (record.error or record.truncated or not guessed):
                raise CrawlError(f"the list is incomplete: {record.url} {fault}")
        if unread := stats.queued + stats.skipped:
            raise CrawlError(f"the list is incomplete: {counted(unread, 'sitemap')} went unread")


def _was_read(record: Record) -> bool:
    return record.ok and record.details().get("format") is not None


def _fault(record: Record) -> str | None:
    if record.error:
        return f"failed: {record.error.message}"
    if record.redirect_to:
        return None
    if not record.ok:
        return f"failed: HTTP {record.status}"
    if not _was_read(record):
        return "is not a sitemap"
    return "was read only in part" if record.truncated else None
