"""Tools that set one manifest against another."""

from __future__ import annotations

from typing import Annotated

import msgspec
from msgspec import Meta

from sitewalk.errors import UsageError
from sitewalk.mcp.call import Call
from sitewalk.mcp.linking import entry, partial_note
from sitewalk.mcp.manifest import Manifest, open_manifest
from sitewalk.mcp.results import counts, paged, reworded
from sitewalk.mcp.shapes import camel
from sitewalk.mcp.tool import Json, Listing, ManifestPath
from sitewalk.reports.audit import Facts, Survey
from sitewalk.reports.diff import diff
from sitewalk.standards.urls import hostname_of

_MAX_LINES, _MAX_LINE = 10, 300


class CompareManifests(Listing):
    """Compare a crawl with a sitemap, to find what each lacks. Or give an older crawl first and
    a newer crawl second, to find the pages that were added, removed and changed."""

    crawl_manifest_path: ManifestPath
    sitemap_manifest_path: Annotated[str, Meta(description="a sitemap's, or a newer crawl's")]

    def run(self, call: Call) -> Json:
        with (
            open_manifest(call.folder, self.crawl_manifest_path) as first,
            open_manifest(call.folder, self.sitemap_manifest_path) as second,
        ):
            summary, lists = (_two_crawls if second.crawl else _crawl_and_sitemap)(first, second)
        return {"summary": summary, **paged(lists, self.offset, self.limit)}


def _two_crawls(old: Manifest, new: Manifest) -> tuple[Json, Json]:
    found = diff(old.store, new.store, max_lines=_MAX_LINES)
    lists: Json = {
        name: [{"url": p.url, "title": p.title or "", "statusCode": p.status} for p in pages]
        for name, pages in (("added", found.added), ("removed", found.removed))
    }
    lists["changed"] = [
        {
            "url": page.url,
            "fields": camel({name: {"old": a, "new": b} for name, (a, b) in page.fields.items()}),
            "lines": [line[:_MAX_LINE] for line in page.lines],
            "lineCount": page.line_count,
        }
        for page in found.changed
    ]
    figures = {**counts(lists), "unchanged": found.unchanged}
    notes = list(map(reworded, found.notes))
    return {"old": old.name, "new": new.name, **figures, "notes": notes}, lists


def _crawl_and_sitemap(crawl: Manifest, sitemap: Manifest) -> tuple[Json, Json]:
    survey = Survey(crawl.store)
    listed = {survey.page(each.url) for each in sitemap.listed}
    pages = [page for page in survey.pages if not page.redirect_to]
    unlisted: Json = {"genuineGaps": [], "noindexPages": [], "errorPages": [], "nonCanonical": []}
    for page in pages:
        if page not in listed:
            unlisted[_kind_of_gap(page)].append(entry(page, statusCode=page.status))
    lists = {"inSitemapNotCrawled": _unreached(survey, sitemap), "crawledNotInSitemap": unlisted}
    summary = {
        "crawledPageCount": len(pages),
        "sitemapUrlCount": len(sitemap.listed),
        "gaps": counts(lists),
        **partial_note(survey),
    }
    return summary, lists


def _kind_of_gap(page: Facts) -> str:
    if page.error or not page.status or page.status >= 400:
        return "errorPages"
    if page.meta and not page.indexable:
        return "noindexPages" if page.meta.noindex else "nonCanonical"
    return "genuineGaps"


def _unreached(survey: Survey, other: Manifest) -> list[Json]:
    return [msgspec.to_builtins(each) for each in other.listed if not survey.page(each.url)]


class FindOrphans(Listing):
    """Find the URLs in a sitemap or discovery manifest that a crawl did not reach by links.
    Given only the crawl, find its pages that no other page links to."""

    crawl_manifest_path: ManifestPath
    discovery_manifest_path: ManifestPath | None = None

    def run(self, call: Call) -> Json:
        with open_manifest(call.folder, self.crawl_manifest_path) as crawl:
            survey = Survey(crawl.store)
            domain = next(map(hostname_of, crawl.store.settings.seeds), None)
            if self.discovery_manifest_path is None:
                crawl.require("links")
                orphans = list(map(entry, survey.orphans()))
            else:
                with open_manifest(call.folder, self.discovery_manifest_path) as other:
                    if other.crawl:
                        raise UsageError(f"{other.name} is a crawl: use compare_manifests")
                    orphans, domain = _unreached(survey, other), other.domain or domain
        summary = {"orphansFound": len(orphans), "domain": domain, **partial_note(survey)}
        return {"summary": summary, **paged({"orphans": orphans}, self.offset, self.limit)}
