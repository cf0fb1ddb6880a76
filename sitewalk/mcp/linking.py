"""The `check` command as a tool."""

from __future__ import annotations

from sitewalk.config.seeds import parse_seed
from sitewalk.errors import CrawlError, UsageError
from sitewalk.formats.manifest import Json, present
from sitewalk.mcp.budget import paged
from sitewalk.mcp.call import Call, readings
from sitewalk.mcp.crawling import MaxPages, TimeLimit
from sitewalk.mcp.manifest import Manifest, open_manifest
from sitewalk.mcp.tool import GRACE, Listing, Pattern, Url
from sitewalk.mcp.wording import not_seen, reworded
from sitewalk.reports.links import LinkReport, LinkTarget, link_report, link_rules, run_check

_MAX_SOURCES = 5


class CheckLinks(Listing):
    """Find broken links, images and #fragments, from url or a manifest."""

    network = True
    only_network = False

    url: Url | None = None
    manifest_path: str | None = None
    check_external: bool = True
    check_assets: bool = True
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
            **not_seen(report.gaps),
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
        """Judge a saved crawl, and list what it cannot answer.

        No request is made: it would inherit the saved crawl's proxy and private addresses.
        """
        manifest.require("links")
        saved = manifest.store.options.scope
        external = self.check_external and saved.check_external
        assets = self.check_assets and saved.check_assets
        fragments = "assets" in manifest.store.contents
        covered = {
            "external links": external,
            "images, scripts and styles": assets,
            "fragments and invalid URLs": fragments,
        }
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
        "statusCode": target.status,
        "reason": target.reason,
        "external": target.external,
        "sourceCount": target.source_count,
        "sources": [
            present(page=each.page, line=each.line, anchor=each.text, element=each.kind)
            for each in target.sources
        ],
    }
