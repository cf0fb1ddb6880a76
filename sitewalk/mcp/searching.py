"""Tools that sum a manifest up, or find pages in it by their facts or their text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from statistics import mean, median
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from sitewalk.config.values import unknown
from sitewalk.errors import UsageError
from sitewalk.formats.manifest import Json, basics, camel
from sitewalk.mcp.budget import paged
from sitewalk.mcp.call import Call, readings
from sitewalk.mcp.manifest import Captured, Manifest, open_manifest
from sitewalk.mcp.tool import ManifestPath, Offset, Pattern, Tool
from sitewalk.reports.audit import SiteModel, notes_on, overview_of
from sitewalk.reports.search import search
from sitewalk.reports.sitemap import distribution, moment, sitemap_figures
from sitewalk.standards.patterns import Patterns
from sitewalk.standards.urls import hostname_of

_FLAG_OF_CHECK = {
    "h1_missing": "ERR_MISSING_H1",
    "description_missing": "ERR_MISSING_DESC",
    "thin_content": "WARN_THIN_CONTENT",
    "title_short": "WARN_TITLE_TOO_SHORT",
    "title_long": "WARN_TITLE_TOO_LONG",
    "description_short": "WARN_DESC_TOO_SHORT",
    "description_long": "WARN_DESC_TOO_LONG",
}
FLAGS = ("ERR_4XX", "ERR_5XX", "WARN_DUPLICATE", *_FLAG_OF_CHECK.values())
_FIELDS = {
    "crawl": (
        *("url", "statusCode", "depth", "title", "h1", "description"),
        *("wordCount", "articleWordCount", "flags"),
    ),
    "sitemap": ("url", "lastmod", "changefreq", "priority"),
    "discovery": ("url", "title", "position", "snippet"),
}
_MORE_FIELDS = ("excerpt", "isDuplicate")

Count = Annotated[int, Meta(ge=0)]
PageSize = Annotated[int, Meta(ge=1, le=100)]
Flag = Annotated[str, Meta(extra_json_schema={"enum": list(FLAGS)})]
Keyword = Annotated[str, Meta(description="text in the title, H1 or description, in any case")]
Date = Annotated[str, Meta(description="for a sitemap: a date such as 2026-01-31")]


def flags_of(page: Captured) -> list[str]:
    status = page.record.status or 0
    faults = set(page.faults)
    if page.facts.seo and not page.facts.headings and not page.data["seo"].get("h1"):
        faults.add("h1_missing")  # other tools' manifests have no outline
    return [
        *([f"ERR_{status // 100}XX"] if 400 <= status < 600 else []),
        *(["WARN_DUPLICATE"] if page.record.duplicate_of is not None else []),
        *(flag for check, flag in _FLAG_OF_CHECK.items() if check in faults),
    ]


class SearchManifest(Tool):
    """List the pages of a crawl, or the URLs of a sitemap, that pass all of the filters given.
    To search the pages' whole text, use search_pages."""

    manifest_path: ManifestPath
    url_pattern: Pattern | None = None
    keyword: Keyword | None = None
    status_code: int | None = None
    has_flag: Flag | None = None
    min_word_count: Count | None = None
    max_word_count: Count | None = None
    min_article_word_count: Count | None = None
    max_article_word_count: Count | None = None
    modified_after: Date | None = None
    fields: Annotated[list[str], Meta(description="the only fields to return")] = []
    format: Literal["json", "table"] = "json"
    limit: PageSize = 20
    offset: Offset = 0

    def seconds(self) -> float:
        return 30

    def run(self, call: Call) -> Json:
        with open_manifest(call.folder, self.manifest_path) as manifest:
            tests = list(self._tests(manifest))
            names = self._names(manifest.source)
            total = 0
            matched = []
            for row in _rows(manifest):
                total += 1
                if all(test(row) for test in tests):
                    matched.append(row)
        chosen = [{name: row[name] for name in names if name in row} for row in matched]
        window = paged({"results": chosen}, self.offset, self.limit)
        returned = len(window["results"])
        if self.format == "table":
            window["table"] = _table(names, window.pop("results"))
        return {
            "source": manifest.source,
            "totalPages" if manifest.crawl else "totalUrls": total,
            "totalMatched": len(matched),
            "returned": returned,
            "offset": self.offset,
            "limit": self.limit,
            **window,
        }

    def _names(self, source: str) -> list[str]:
        known = [*_FIELDS[source], *(_MORE_FIELDS if source == "crawl" else ())]
        for name in self.fields:
            if name not in known:
                raise UsageError(f"{unknown('field', name, known)} (there are {', '.join(known)})")
        return self.fields or list(_FIELDS[source])

    def _tests(self, manifest: Manifest) -> Iterator[Callable[[Json], object]]:
        if self.has_flag not in (None, *FLAGS):
            raise UsageError(f"hasFlag is one of {', '.join(FLAGS)}")
        patterns = Patterns(readings(self.url_pattern))
        since = moment(self.modified_after)
        if self.modified_after is not None and since is None:
            raise UsageError("modifiedAfter takes a date such as 2026-01-31")
        filters: dict[str, tuple[str, Callable[[Any, Any], object]]] = {
            "url_pattern": ("url", lambda url, _: patterns.match(url)),
            "status_code": ("statusCode", int.__eq__),
            "has_flag": ("flags", list.__contains__),
            "min_word_count": ("wordCount", int.__ge__),
            "max_word_count": ("wordCount", int.__le__),
            "min_article_word_count": ("articleWordCount", int.__ge__),
            "max_article_word_count": ("articleWordCount", int.__le__),
            "modified_after": ("lastmod", lambda at, _: since and (moment(at) or since) > since),
        }
        for name, (key, test) in filters.items():
            if (wanted := getattr(self, name)) is not None:
                if key not in _FIELDS[manifest.source]:
                    (argument,) = camel({name: None})
                    raise UsageError(f"{argument} does not apply to a {manifest.source} manifest")
                yield _on(key, test, wanted)
        if self.keyword:
            word = self.keyword.casefold()
            keys = ("title", "h1", "description") if manifest.crawl else ("url", "title", "snippet")
            yield lambda row: any(word in row.get(key, "").casefold() for key in keys)


def _on(key: str, test: Callable[[Any, Any], object], wanted: Any) -> Callable[[Json], object]:
    return lambda row: row.get(key) is not None and test(row[key], wanted)


def _rows(manifest: Manifest) -> Iterator[Json]:
    if manifest.crawl is None:
        yield from msgspec.to_builtins(manifest.listed)
        return
    for page in manifest.pages():
        seo = page.data.get("seo", {})
        yield {
            **basics(page.record),
            "title": page.record.title or "",
            **{key: seo.get(key, "") for key in ("h1", "description", "excerpt")},
            "wordCount": seo.get("word_count"),
            "articleWordCount": seo.get("article_word_count"),
            "isDuplicate": page.record.duplicate_of is not None,
            "flags": flags_of(page),
        }


def _table(names: list[str], rows: list[Json]) -> str:
    def cell(value: Any) -> str:
        text = ", ".join(value) if isinstance(value, list) else "" if value is None else str(value)
        return " ".join(text.split()).replace("|", r"\|")

    lines = [names, ["---"] * len(names), *([cell(row.get(n)) for n in names] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


class SearchPages(Tool):
    """Search the titles, URLs and whole text of a crawl's pages, best match first, with snippets.
    Then read a hit with read_page."""

    manifest_path: ManifestPath
    query: Annotated[
        str, Meta(max_length=1000, description='words, "a phrase", -unwanted, a or b, prefix*')
    ]
    limit: PageSize = 10
    offset: Offset = 0

    def run(self, call: Call) -> Json:
        with open_manifest(call.folder, self.manifest_path) as manifest:
            manifest.require("text")
            found = search(manifest.store, self.query, limit=self.limit, offset=self.offset)
        end = self.offset + len(found.hits)
        return {
            "query": found.query,
            "totalMatched": found.total,
            "returned": len(found.hits),
            **({"nextOffset": end} if end < found.total else {}),
            "results": [
                {"url": hit.url, "title": hit.title or "", "snippet": hit.to_dict()["snippet"]}
                for hit in found.hits
            ],
        }


_TOP = 10


class SummarizeManifest(Tool):
    """Sum up a crawl (statuses, depths, word counts, SEO flags, most-linked pages) or a sitemap
    (dates, priorities, depths). List a flag's pages with search_manifest."""

    manifest_path: ManifestPath

    def run(self, call: Call) -> Json:
        with open_manifest(call.folder, self.manifest_path) as manifest:
            figures = _of_crawl(manifest) if manifest.crawl else sitemap_figures(manifest.listed)
        return {"source": manifest.source, **figures}


def _of_crawl(manifest: Manifest) -> Json:
    site = SiteModel(manifest.store)
    overview = overview_of(site)
    statuses = []
    depths = []
    words = []
    article_words = []
    flags = Counter[str]()
    domains = Counter[str]()
    for page in manifest.pages("links"):
        statuses.append(page.record.status)
        depths.append(page.record.depth)
        flags.update(flags_of(page))
        urls = {link.url for link in page.record.link_list()}
        domains.update(hostname_of(url) for url in sorted(urls) if not site.is_internal(url))
        if page.facts.seo:
            words.append(page.data["seo"]["word_count"])
            article_words.append(page.facts.seo.article_word_count)
    return {
        "totalPages": len(statuses),
        "statusCodes": distribution(statuses),
        "depthDistribution": distribution(depths),
        "clickDistribution": overview.by_depth,
        "duplicatePages": flags["WARN_DUPLICATE"],
        "redirects": sum(bool(page.redirect_to and not page.error) for page in site.pages),
        "failures": sum(bool(page.error) and (page.status or 0) < 400 for page in site.pages),
        "contentDepth": {
            "articleWordCount": _spread(article_words),
            "rawWordCount": _spread(words),
            "articleWordCountBuckets": overview.by_words,
        },
        "seoFlags": {flag: flags[flag] for flag in FLAGS},
        "linkAnalysis": {
            "topInLinkedPages": [{"url": u, "inLinks": n} for u, n in overview.most_linked.items()],
            "topExternalDomains": [{"domain": d, "count": n} for d, n in domains.most_common(_TOP)],
        },
        "notes": list(notes_on(site)),
    }


def _spread(counts: list[int]) -> Json | None:
    if not counts:
        return None
    middle = {"median": round(median(counts)), "avg": round(mean(counts))}
    return {"min": min(counts), "max": max(counts), **middle}
