"""What a site's sitemaps list, without crawling the pages."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from sitewalk.config.seeds import parse_seed
from sitewalk.engine.crawl import Crawl
from sitewalk.engine.order import make_order
from sitewalk.errors import CrawlError
from sitewalk.standards.sitemaps import SitemapEntry
from sitewalk.standards.urls import target_of
from sitewalk.store.query import Query


class SitemapReading:
    """Run `crawl`, read `entries`, and then `check_complete`."""

    def __init__(self, url: str, given: Mapping[str, Any]) -> None:
        """`given` holds parsed options. A site's own address stands for all of its sitemaps."""
        url = parse_seed(url)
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
        files = list(store.records(Query(kinds=("sitemap",))))
        if not any(record.ok for record in files):
            raise CrawlError(stats.problem or "found no sitemap")
        for record in files:
            guessed = self._guess is not None and record.depth == 0
            if not (record.ok or record.redirect_to or guessed) or record.error:
                why = record.error.message if record.error else f"HTTP {record.status}"
                raise CrawlError(f"the list is incomplete: {record.url} failed: {why}")
        if stats.queued or stats.skipped:
            raise CrawlError(
                f"the list is incomplete: {stats.queued + stats.skipped} sitemaps were not read"
            )
