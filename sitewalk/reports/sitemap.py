"""What a site's sitemaps list, without crawling the pages."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from sitewalk.config.seeds import parse_seed
from sitewalk.errors import CrawlError
from sitewalk.formats.manifest import Json
from sitewalk.importers.manifest import Listed, priority_of
from sitewalk.reports.site import sitemap_fault
from sitewalk.run.crawl import Crawl
from sitewalk.run.spec import make_spec
from sitewalk.safetext import counted
from sitewalk.standards.dates import moment
from sitewalk.standards.sitemaps import SitemapEntry
from sitewalk.standards.urls import resolve_url, target_of
from sitewalk.store.query import Query
from sitewalk.tasks import Record

_MAX_KINDS = 50


class SitemapReading:
    """Run `crawl`, read `entries`, and then `check_complete`."""

    def __init__(self, url: str, given: Mapping[str, Any], store: str = ":memory:") -> None:
        """`given` holds parsed options. A site's own address stands for all of its sitemaps."""
        url = parse_seed(url)
        url = url.removesuffix("robots.txt") if target_of(url) == "/robots.txt" else url
        is_site = target_of(url) == "/"
        self._guess = url + "sitemap.xml" if is_site else None
        fixed = {"store": store, "sitemaps": is_site, "extractors": {}}
        spec = make_spec(self._guess or url, {**given, **fixed}, {"scope": "all"}, "sitemap")
        self.options = spec.options
        self.crawl = Crawl(spec)

    def entries(self) -> Iterator[SitemapEntry]:
        """Each URL once, in the order listed."""
        return (entry for entry, _ in self.crawl.store.sitemap_entries())

    def check_complete(self) -> None:
        """Raise CrawlError if a sitemap could not be read, or there was none."""
        stats = self.crawl.stats
        store = self.crawl.store
        files = list(store.records(Query(kinds=("sitemap",)), ["data"]))
        if not any(map(_was_read, files)):
            raise CrawlError(stats.problem or "found no sitemap")
        for record in files:
            is_guess = self._guess is not None and record.depth == 0
            if is_guess and not (record.error or record.truncated):
                continue  # a site need not have /sitemap.xml
            if fault := _fault(record):
                raise CrawlError(f"the list is incomplete: {record.url} {fault}")
        if unread := stats.queued + stats.skipped:
            raise CrawlError(f"the list is incomplete: {counted(unread, 'sitemap')} went unread")


def _was_read(record: Record) -> bool:
    return record.ok and record.details().get("format") is not None


def _fault(record: Record) -> str | None:
    if fault := sitemap_fault(record):
        return f"is {fault}" if record.ok else f"failed: {fault}"
    return "was read only in part" if record.truncated else None


def distribution(values: Iterable[Any]) -> dict[str, int]:
    """The commonest values and their counts, in the order of the values."""
    counts = Counter(value for value in values if value is not None).most_common(_MAX_KINDS)
    return {str(value): count for value, count in sorted(counts)}


def sitemap_figures(listed: list[Listed]) -> Json:
    """The dates, priorities and depths of what a sitemap lists."""
    dated = sorted((at, each.lastmod) for each in listed if (at := moment(each.lastmod)))
    priorities = [priority_of(each.priority) for each in listed]
    paths = (target_of(url) for each in listed if (url := resolve_url(None, each.url)))
    return {
        "totalUrls": len(listed),
        "withLastmod": len(dated),
        "withPriority": len(priorities) - priorities.count(None),
        "oldestLastmod": dated[0][1] if dated else None,
        "newestLastmod": dated[-1][1] if dated else None,
        "priorityDistribution": distribution(priorities),
        "changefreqDistribution": distribution(each.changefreq for each in listed),
        "urlDepthDistribution": distribution(
            sum(map(bool, path.partition("?")[0].split("/"))) for path in paths
        ),
    }
