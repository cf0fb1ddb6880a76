"""Tools that sum a manifest up, or find pages in it by their facts or their text."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from statistics import mean, median
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta

from sitewalk.config.values import unknown
from sitewalk.errors import UsageError
from sitewalk.formats.manifest import Json, basics, camel, present
from sitewalk.mcp.budget import paged
from sitewalk.mcp.call import Call, readings
from sitewalk.mcp.manifest import Captured, Manifest, open_manifest
from sitewalk.mcp.tool import Count, Offset, Pattern, Tool
from sitewalk.mcp.wording import reworded
from sitewalk.reports.audit import SiteModel, notes_on, overview_of
from sitewalk.reports.search import search
from sitewalk.reports.sitemap import distribution, sitemap_figures
from sitewalk.standards.dates import moment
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

PageSize = Annotated[int, Meta(ge=1, le=100)]


class _Filter(NamedTuple):
    """An argument of search_manifest: the field that it reads, and whether a value passes."""

    field: str
    passes: Callable[[Any, Any], object]
    """Takes the field's value and the argument's."""


def flags_of(page: Captured) -> list[str]:
    status = page.record.status or 0
    faults = set(page.faults)
    if page.facts.seo and not page.facts.headings and not page.data["seo"].get("h1"):
        faults.add("h1_missing")  # other tools' manifests have no outline
    flags = []
    if 400 <= status < 600:
        flags.append(f"ERR_{status // 100}XX")
    if page.record.duplicate_of is not None:
        flags.append("WARN_DUPLICATE")
    return flags + [flag for check, flag in _FLAG_OF_CHECK.items() if check in faults]


class SearchManifest(Tool):
    """Filter a manifest's pages. summarize_manifest names the flags."""

    manifest_path: str
    url_pattern: Pattern | None = None
    keyword: str | None = None
    status_code: int | None = None
    has_flag: str | None = None
    min_word_count: Count | None = None
    max_word_count: Count | None = None
    min_article_word_count: Count | None = None
    max_article_word_count: Count | None = None
    modified_after: str | None = None
    fields: list[str] = []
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

        def is_later(lastmod: str, _: str) -> bool:
            modified = moment(lastmod)
            return modified is not None and since is not None and modified > since

        filters = {
            "url_pattern": _Filter("url", lambda url, _: patterns.match(url)),
            "status_code": _Filter("statusCode", operator.eq),
            "has_flag": _Filter("flags", operator.contains),
            "min_word_count": _Filter("wordCount", operator.ge),
            "max_word_count": _Filter("wordCount", operator.le),
            "min_article_word_count": _Filter("articleWordCount", operator.ge),
            "max_article_word_count": _Filter("articleWordCount", operator.le),
            "modified_after": _Filter("lastmod", is_later),
        }
        for name, row_filter in filters.items():
            wanted = getattr(self, name)
            if wanted is None:
                continue
            if row_filter.field not in _FIELDS[manifest.source]:
                (argument,) = camel({name: None})
                raise UsageError(f"{argument} does not apply to a {manifest.source} manifest")
            yield partial(_passes, row_filter, wanted)
        if self.keyword:
            word = self.keyword.casefold()
            keys = ("title", "h1", "description") if manifest.crawl else ("url", "title", "snippet")
            yield lambda row: any(word in row.get(key, "").casefold() for key in keys)


def _passes(row_filter: _Filter, wanted: Any, row: Json) -> object:
    value = row.get(row_filter.field)
    return value is not None and row_filter.passes(value, wanted)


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
    lines = [names, ["---"] * len(names)]
    lines += [[_cell(row.get(name)) for name in names] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(value: Any) -> str:
    if value is None:
        return ""
    text = ", ".join(value) if isinstance(value, list) else str(value)
    return " ".join(text.split()).replace("|", r"\|")


class SearchPages(Tool):
    """Search a crawl's text: a question, words, "a phrase", -not, a or b, prefix*."""

    manifest_path: str
    query: Annotated[str, Meta(max_length=1000)]
    limit: PageSize = 10
    offset: Offset = 0

    def run(self, call: Call) -> Json:
        with open_manifest(call.folder, self.manifest_path) as manifest:
            manifest.require("text")
            found = search(manifest.store, self.query, limit=self.limit, offset=self.offset)
        results = [
            {
                "url": hit.url,
                "link": hit.link,
                "title": hit.title or "",
                "headings": hit.headings,
                "snippet": hit.to_dict()["snippet"],
                "text": hit.text,
            }
            for hit in found.hits
        ]
        results = paged({"results": results}, 0, self.limit)["results"]
        end = self.offset + len(results)
        return {
            "query": found.query,
            "totalMatched": found.total,
            "returned": len(results),
            **present(note=found.notice, nextOffset=end if end < found.total else None),
            "results": results,
        }


_TOP = 10


class SummarizeManifest(Tool):
    """Count a manifest's statuses, depths, words and flags."""

    manifest_path: str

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
        "notes": [reworded(note) for note in notes_on(site)],
    }


def _spread(counts: list[int]) -> Json | None:
    if not counts:
        return None
    middle = {"median": round(median(counts)), "avg": round(mean(counts))}
    return {"min": min(counts), "max": max(counts), **middle}
