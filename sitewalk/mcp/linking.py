"""Tools about links and coverage: a site's own links, broken ones, and comparing manifests."""

from __future__ import annotations

from itertools import islice
from typing import Annotated

import msgspec
from msgspec import Meta

from sitewalk.config.seeds import parse_seed
from sitewalk.errors import CrawlError, UsageError
from sitewalk.formats.manifest import Json, camel, present
from sitewalk.mcp.budget import counts, paged, reworded
from sitewalk.mcp.call import Call, readings
from sitewalk.mcp.crawling import MaxPages, TimeLimit
from sitewalk.mcp.manifest import Manifest, open_manifest
from sitewalk.mcp.tool import GRACE, Listing, ManifestPath, Pattern, Url
from sitewalk.reports.audit import Facts, SiteModel
from sitewalk.reports.diff import diff
from sitewalk.reports.links import LinkReport, LinkTarget, link_report, link_rules, run_check
from sitewalk.standards.urls import hostname_of

_TOP = 25
_MAX_SOURCES = 5


def entry(page: Facts, **more: object) -> Json:
    return {"url": page.url, "title": page.title, **more}


def partial_note(site: SiteModel) -> Json:
    """Links from pages that were never fetched cannot be counted."""
    note = "the crawl did not reach the whole site, so other pages may link to these"
    return {} if site.is_complete else {"note": note}


class AnalyzeLinks(Listing):
    """Analyze a crawl's internal links: orphans (no page links to them), single-path pages (one
    does), sinks (they link to none), broken links, and the most linked pages. Links that the
    crawl never followed are unvisited, not broken."""

    manifest_path: ManifestPath
    include_orphans: bool = True
    include_broken: bool = True
    include_single_path: bool = True
    include_top_pages: bool = True

    def run(self, call: Call) -> Json:
        with open_manifest(call.folder, self.manifest_path) as manifest:
            manifest.require("links")
            site = SiteModel(manifest.store)
            graph = site.graph
            # Another tool's manifest marks a duplicate, and has no digest to group it by.
            copies = {x.seq for x in site.store.records() if x.duplicate_of and not x.digest}
            pages = (group[0] for group in site.copies if group[0].seq not in copies)
            targets = {page: graph.out_links(page) for page in pages}
            lists = _link_lists(site, targets)
            unvisited = sorted(site.uncrawled_targets())
            ranked = (page for page in site.most_linked(len(site.pages)) if page in targets)
            most_in = [entry(page, inLinks=graph.in_links(page)) for page in islice(ranked, _TOP)]
        most_out = sorted(targets, key=lambda page: (-targets[page], page.url))[:_TOP]
        summary = {
            "pageCount": len(targets),
            "totalInternalLinks": sum(targets.values()),
            "orphanCount": len(lists["orphans"]),
            "sinkCount": len(lists["sinks"]),
            "singlePathCount": len(lists["singlePath"]),
            "brokenLinkCount": len(lists["broken"]),
            "unvisitedCount": len(unvisited),
            **partial_note(site),
        }
        wanted = {
            "orphans": self.include_orphans,
            "singlePath": self.include_single_path,
            "broken": self.include_broken,
        }
        shown = {name: each for name, each in lists.items() if wanted.get(name, True)}
        result = {"summary": summary, **paged(shown, self.offset, self.limit)}
        if self.include_broken:
            result["unvisited"] = unvisited[:_TOP]
        if self.include_top_pages:
            result["topByInLinks"] = most_in
            result["topByOutLinks"] = [entry(p, outLinks=targets[p]) for p in most_out]
        return result


def _link_lists(site: SiteModel, targets: dict[Facts, int]) -> dict[str, list[Json]]:
    report = link_report(site.store, external=False, assets=False, fragments=False)
    return {
        "orphans": [entry(page) for page in site.orphans() if page in targets],
        "singlePath": [
            entry(page, linkedFrom=source.url)
            for page, source in site.single_paths()
            if page in targets
        ],
        "broken": [
            {"from": source.page, "href": target.url, "anchor": source.text, **_why(target)}
            for target in report.broken
            for source in {each.page: each for each in reversed(target.sources)}.values()
        ],
        "sinks": [entry(page) for page in site.dead_ends() if page in targets],
    }


def _why(target: LinkTarget) -> Json:
    return {"statusCode": target.status, "reason": target.reason}


class CheckLinks(Listing):
    """Find broken links, images and #fragments, with the pages that hold them. Given url, it
    crawls that site now, and asks for its external links too. Given manifestPath, it makes no
    request, and judges what that crawl saw."""

    network = True
    only_network = False

    url: Url | None = None
    manifest_path: ManifestPath | None = None
    check_external: Annotated[bool, Meta(description="links to other sites")] = True
    check_assets: Annotated[bool, Meta(description="images, scripts and styles")] = True
    exclude_pattern: Pattern | None = None
    max_pages: MaxPages = 100
    time_limit_seconds: TimeLimit = 60

    def seconds(self) -> float:
        return self.time_limit_seconds + GRACE

    def run(self, call: Call) -> Json:
        if self.url is not None and self.manifest_path is None:
            report = self._of_site(call, parse_seed(self.url))
            left_out = list[str]()
        elif self.manifest_path is not None and self.url is None:
            with open_manifest(call.folder, self.manifest_path) as manifest:
                report, left_out = self._of_manifest(manifest)
        else:
            raise UsageError("give either url or manifestPath")
        summary = present(
            passed=report.passed,
            pagesRead=report.pages,
            ok=report.ok,
            broken=len(report.broken),
            unverified=len(report.unverified),
            unchecked=report.unchecked,
            incomplete=list(map(reworded, report.incomplete)),
            notCovered=left_out or None,
        )
        lists = {
            "broken": list(map(_target, report.broken)),
            "unverified": list(map(_target, report.unverified)),
        }
        return {"summary": summary, **paged(lists, self.offset, self.limit)}

    def _of_site(self, call: Call, url: str) -> LinkReport:
        ignore = readings(self.exclude_pattern)
        rules = link_rules(self.check_external, self.check_assets, True, ignore, _MAX_SOURCES)
        options = call.options(
            workers=2, max_pages=self.max_pages, max_time=self.time_limit_seconds, max_body="10MiB"
        )
        # In a list, so that it is never taken for a store.
        report = run_check([url], rules, options, run=lambda crawl: call.watch(crawl).run())
        if not report.pages and report.incomplete:
            raise CrawlError(report.incomplete[0])
        return report

    def _of_manifest(self, manifest: Manifest) -> tuple[LinkReport, list[str]]:
        """No request is made: it would inherit the saved crawl's proxy and private addresses."""
        manifest.require("links")
        saved = manifest.store.settings.values
        covered = {
            "external links": self.check_external and bool(saved.get("check_external")),
            "images, scripts and styles": self.check_assets and bool(saved.get("check_assets")),
            "fragments and invalid URLs": "assets" in manifest.store.contents,
        }
        external, assets, fragments = covered.values()
        report = link_report(
            manifest.store,
            external=external,
            assets=assets,
            fragments=fragments,
            ignore=readings(self.exclude_pattern),
            max_sources=_MAX_SOURCES,
        )
        return report, [name for name, is_covered in covered.items() if not is_covered]


def _target(target: LinkTarget) -> Json:
    return {
        "url": target.url,
        **_why(target),
        "external": target.external,
        "sourceCount": target.source_count,
        "sources": [
            present(page=each.page, line=each.line, anchor=each.text, element=each.kind)
            for each in target.sources
        ],
    }


_MAX_LINES = 10
_MAX_LINE = 300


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
    site = SiteModel(crawl.store)

    pages = [page for page in site.pages if not page.redirect_to]
    unlisted: Json = {"genuineGaps": [], "noindexPages": [], "errorPages": [], "nonCanonical": []}
    for page in site.unlisted(each.url for each in sitemap.listed):
        if not page.redirect_to:
            unlisted[_kind_of_gap(page)].append(entry(page, statusCode=page.status))
    lists = {"inSitemapNotCrawled": _unreached(site, sitemap), "crawledNotInSitemap": unlisted}
    summary = {
        "crawledPageCount": len(pages),
        "sitemapUrlCount": len(sitemap.listed),
        "gaps": counts(lists),
        **partial_note(site),
    }
    return summary, lists


def _kind_of_gap(page: Facts) -> str:
    if page.error or not page.status or page.status >= 400:
        return "errorPages"
    if not page.indexable:
        return "noindexPages" if page.noindex else "nonCanonical"
    return "genuineGaps"


def _unreached(site: SiteModel, other: Manifest) -> list[Json]:
    return [msgspec.to_builtins(each) for each in other.listed if not site.page(each.url)]


class FindOrphans(Listing):
    """Find the URLs in a sitemap or discovery manifest that a crawl did not reach by links.
    Given only the crawl, find its pages that no other page links to."""

    crawl_manifest_path: ManifestPath
    discovery_manifest_path: ManifestPath | None = None

    def run(self, call: Call) -> Json:
        with open_manifest(call.folder, self.crawl_manifest_path) as crawl:
            site = SiteModel(crawl.store)
            domain = next(map(hostname_of, crawl.store.settings.seeds), None)
            if self.discovery_manifest_path is None:
                crawl.require("links")
                orphans = list(map(entry, site.orphans()))
            else:
                with open_manifest(call.folder, self.discovery_manifest_path) as other:
                    if other.crawl:
                        raise UsageError(f"{other.name} is a crawl: use compare_manifests")
                    orphans = _unreached(site, other)
                    domain = other.domain or domain
        summary = {"orphansFound": len(orphans), "domain": domain, **partial_note(site)}
        return {"summary": summary, **paged({"orphans": orphans}, self.offset, self.limit)}
