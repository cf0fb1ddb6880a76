"""Tools that walk a site and save a manifest of it."""

from __future__ import annotations

import re
from itertools import islice
from pathlib import Path
from time import strftime
from typing import Annotated
from uuid import uuid4

import msgspec
from msgspec import Meta

from sitewalk.answers import SHELL_ERROR
from sitewalk.config.seeds import parse_seed
from sitewalk.errors import CrawlError, UsageError
from sitewalk.formats.manifest import (
    EXTRACTORS,
    STOP_REASONS,
    Json,
    basics,
    crawl_manifest,
    failure,
    is_captured,
    manifest_meta,
    present,
)
from sitewalk.importers.manifest import listed_from
from sitewalk.mcp.budget import size_of
from sitewalk.mcp.call import MAX_DOWNLOAD, Call, readings
from sitewalk.mcp.manifest import Manifest
from sitewalk.mcp.tool import GRACE, Pattern, Tool, Url
from sitewalk.reports.sitemap import SitemapReading
from sitewalk.run.crawl import Crawl
from sitewalk.run.spec import make_spec
from sitewalk.standards.urls import origin_of, target_of
from sitewalk.store import STORE_ENDINGS, Store, open_store
from sitewalk.store.lookups import count_listed
from sitewalk.store.query import Query

_SITEMAP_SECONDS = 120
_NAMES_A_SITEMAP = re.compile(r"sitemap|\?|\.(xml|gz|txt)$|[./](feed|rss|atom)/?$|^/$", re.I)

MaxDepth = Annotated[int, Meta(ge=0, le=10)]
MaxPages = Annotated[int, Meta(ge=1, le=500)]
TimeLimit = Annotated[int, Meta(ge=10, le=300)]


class CrawlSite(Tool):
    """Crawl a site. saveToFile (.json or .db) keeps a manifest.
    sitemaps, checkAssets need .db."""

    network = True

    url: Url
    max_depth: MaxDepth = 2
    max_pages: MaxPages = 50
    time_limit_seconds: TimeLimit = 60
    include_pattern: Pattern | None = None
    exclude_pattern: Pattern | None = None
    crawl_subdomains: bool = False
    respect_robots_txt: bool = True
    render_js: bool = False
    bypass_bot: bool = False
    save_to_file: str | None = None
    sitemaps: bool = False
    check_assets: bool = False

    @classmethod
    def name(cls) -> str:
        return "crawl"

    def seconds(self) -> float:
        return self.time_limit_seconds + GRACE

    def run(self, call: Call) -> Json:
        name = self.save_to_file
        call.folder.check_target(name, (".json", *STORE_ENDINGS))
        is_store = (name or "").lower().endswith(STORE_ENDINGS)
        if (self.sitemaps or self.check_assets) and not is_store:
            raise UsageError("sitemaps and checkAssets need a saveToFile that ends with .db")
        with call.folder.draft() as draft:
            self._crawl(call, draft)
            with open_store(draft) as store:
                summary = self._summary(store)
                if name is None:
                    return self._inline(call, store, summary)
                if not is_store:
                    _save_json(call, name, store, summary)
            if is_store:
                call.folder.keep(draft, name)
        return {"savedTo": name, "summary": summary}

    def _crawl(self, call: Call, draft: Path) -> None:
        options = call.options(
            store=draft,
            workers=2,
            extractors=EXTRACTORS,
            bodies="markdown",
            scope="domain" if self.crawl_subdomains else "host",
            max_depth=self.max_depth,
            max_pages=self.max_pages,
            max_time=self.time_limit_seconds,
            include=readings(self.include_pattern),
            exclude=readings(self.exclude_pattern),
            ignore_robots=not self.respect_robots_txt,
            sitemaps=self.sitemaps,
            check_assets=self.check_assets,
            render_js=self.render_js,
            bypass_bot=self.bypass_bot,
        )
        crawl = call.watch(Crawl(make_spec(self.url, options)), self.max_pages)
        stats = crawl.run()
        with crawl.store as store:
            if not store.count(Query("2xx")):
                raise CrawlError(stats.problem or "no page answered within timeLimitSeconds")

    def _summary(self, store: Store) -> Json:
        stats = store.stats
        return present(
            seedUrl=store.settings.seeds[0],
            pagesCaptured=sum(map(is_captured, store.records())),
            pagesIgnored=stats.skipped,
            ignoredBy=stats.by_skip_reason,
            pagesFailed=len(_failures(store)),
            pagesLeft=stats.queued,
            durationMs=round(stats.elapsed * 1000),
            stoppedReason=STOP_REASONS.get(stats.stop_reason or "", stats.stop_reason),
            bypassBot=self.bypass_bot,
            crawlSubdomains=self.crawl_subdomains,
            warning=self._warning(store),
        )

    def _warning(self, store: Store) -> str | None:
        if store.stats.bytes > MAX_DOWNLOAD:
            return "stopped at 500 MiB"
        if SHELL_ERROR in store.stats.by_error:
            return "the page has no links and little text: if JavaScript builds it, try renderJs"
        return store.stats.problem

    def _inline(self, call: Call, store: Store, summary: Json) -> Json:
        pages = []
        for page in Manifest("", "crawl", store).pages():
            record = page.record
            seo = page.data.get("seo", {})
            pages.append(
                {
                    **basics(record),
                    "isDuplicate": record.duplicate_of is not None,
                    **{key: seo.get(key, "") for key in ("title", "description", "h1", "excerpt")},
                    "wordCount": seo.get("word_count", 0),
                }
            )
        failures = _failures(store)
        result = present(summary=summary, pages=pages, failures=failures or None)
        if size_of(result) > self.budget:  # it will be cut short, and no page should be lost
            name = f"crawl-{strftime('%Y%m%d-%H%M%S')}-{uuid4().hex[:4]}.json"
            call.folder.check_target(name, (".json",))
            _save_json(call, name, store, summary)
            result = {"savedTo": name, **result}
        return result


def _failures(store: Store) -> list[Json]:
    return [failure(each) for each in store.records(Query("failed")) if not is_captured(each)]


def _save_json(call: Call, name: str, store: Store, summary: Json) -> None:
    records = store.records(parts=("data", "text", "markdown"))
    call.folder.write(name, crawl_manifest(records, summary))


class ParseSitemap(Tool):
    """Save the URLs in a sitemap, or a site's, as a manifest."""

    network = True

    url: Url
    save_to_file: str
    max_urls: Annotated[int, Meta(ge=1, le=50_000)] = 5000

    def seconds(self) -> float:
        return _SITEMAP_SECONDS + GRACE

    def run(self, call: Call) -> Json:
        call.folder.check_target(self.save_to_file, (".json",))
        url = parse_seed(self.url)
        if not _NAMES_A_SITEMAP.search(target_of(url)):
            url = url.rstrip("/") + "/sitemap.xml"
        reading = SitemapReading(url, call.options(max_time=_SITEMAP_SECONDS, per_host=2))

        def stop_when_full(stats: object) -> None:
            if count_listed(reading.crawl.store) > self.max_urls:
                reading.crawl.stop()

        call.watch(reading.crawl).on("saved", stop_when_full).run()
        with reading.crawl.store as store:
            found = list(islice(store.sitemap_entries(), self.max_urls + 1))
            note = self._shortfall(reading, len(found))
        urls = [listed_from(entry) for entry, _ in found[: self.max_urls]]
        facts = {"sitemapUrl": origin_of(url) + target_of(url), "urlCount": len(urls)}
        manifest = {"meta": manifest_meta("sitemap", **facts), "urls": urls}
        call.folder.write(self.save_to_file, msgspec.json.encode(manifest))
        return present(savedTo=self.save_to_file, **facts, usedBypass=False, note=note)

    def _shortfall(self, reading: SitemapReading, count: int) -> str | None:
        if count > self.max_urls:
            return f"the sitemaps list more than {self.max_urls:,} URLs: raise maxUrls"
        try:
            reading.check_complete()
        except CrawlError as error:
            if not count:
                raise CrawlError(f"no sitemap could be read: {error}") from None
            return str(error)
        return None
