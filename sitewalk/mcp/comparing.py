"""Tools that set two manifests side by side: views of the diff, and of the model of a site."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated

import msgspec
from msgspec import Meta

from sitewalk.answers import Answer, classify
from sitewalk.errors import UsageError
from sitewalk.formats.manifest import Json, camel, present
from sitewalk.mcp.auditing import affected_urls, finding_in_brief
from sitewalk.mcp.budget import counts, first_to_fit, paged, shortened
from sitewalk.mcp.call import Call
from sitewalk.mcp.manifest import Manifest, entry, open_manifest
from sitewalk.mcp.tool import Count, Listing, Report
from sitewalk.mcp.wording import not_seen, partial_note, reworded
from sitewalk.reports import audit
from sitewalk.reports.audit import Facts, SiteModel
from sitewalk.reports.diff import ChangeGroup, DiffPage, PageChange, diff
from sitewalk.reports.diff import Diff as Changes
from sitewalk.reports.wording import besides
from sitewalk.standards.urls import hostname_of

_MAX_LINES = 10
_MAX_LINE = 300


class Diff(Report):
    """What changed between two crawls. Give change (an id), url or check for one part."""

    old_manifest_path: str
    new_manifest_path: str
    fields: list[str] = []
    ignore_text: list[str] = []
    change: Count | None = None
    url: str | None = None

    def run(self, call: Call) -> Json:
        if sum(part is not None for part in (self.change, self.url, self.check)) > 1:
            raise UsageError("give only one of change, url and check")
        with (
            open_manifest(call.folder, self.old_manifest_path) as old,
            open_manifest(call.folder, self.new_manifest_path) as new,
        ):
            changes = diff(old.store, new.store, fields=self.fields, ignore_text=self.ignore_text)
            record = new.store.record(self.url) if self.url else None
        if self.change is not None:
            return self._of_change(changes, self.change)
        if self.url is not None:
            return _of_page(changes, record.url if record else self.url)
        if self.check is not None:
            return self._of_check(changes, self.check)
        return first_to_fit(self._layouts(changes))

    def _of_change(self, changes: Changes, id: int) -> Json:
        if id >= len(changes.groups):
            raise UsageError(f"there is no change {id}: ids are below {len(changes.groups)}")
        group = changes.groups[id]
        window = paged({"urls": group.urls}, self.offset, self.limit)
        return {**_change(id, group, examples=0, lines=None), **window}

    def _of_check(self, changes: Changes, check: str) -> Json:
        audit.chosen([check])  # refuses an unknown name
        lists: Json = {"new": [], "fixed": []}
        for name, findings in (("new", changes.new_findings), ("fixed", changes.fixed_findings)):
            for finding in findings:
                if finding.check == check:
                    lists[name] += affected_urls(finding)
        return paged(lists, self.offset, self.limit)

    def _layouts(self, changes: Changes) -> Iterator[Json]:
        """Yield ever shorter forms: examples go first, and then the window of changes narrows."""
        yield self._layout(changes, self.limit, examples=3)
        for divisor in (1, 2, 4, 8):
            yield self._layout(changes, max(self.limit // divisor, 1), examples=1)
        yield self._layout(changes, 1, examples=0)

    def _layout(self, changes: Changes, limit: int, examples: int) -> Json:
        end = self.offset + limit
        groups = list(enumerate(changes.groups))[self.offset : end]
        return present(
            **_gaps(changes),
            added=len(changes.added),
            removed=len(changes.removed),
            changed=len(changes.changed),
            unchanged=changes.unchanged,
            notReached=len(changes.unreached) or None,
            changes=[_change(id, group, examples, 2 * examples) for id, group in groups],
            nextOffset=end if end < len(changes.groups) else None,
            newFindings=[
                finding_in_brief(finding, examples // 3, titled=examples > 0)
                for finding in changes.new_findings
            ],
            fixedFindings=[
                finding_in_brief(finding, 0, titled=examples > 1)
                for finding in changes.fixed_findings
            ],
            notes=_notes(changes),
        )


def _gaps(changes: Changes) -> Json:
    return not_seen(changes.gaps) | not_seen(changes.old_gaps, "notSeenBefore")


def _notes(changes: Changes) -> list[str]:
    return [reworded(note) for note in besides([*changes.old_gaps, *changes.gaps], changes.notes)]


def _change(id: int, group: ChangeGroup, examples: int, lines: int | None) -> Json:
    return present(
        id=id,
        summary=shortened(group.summary),
        harmful=group.harmful or None,
        pages=len(group.urls),
        examples=list(map(shortened, group.urls[:examples])) or None,
        details=list(map(shortened, group.details)) or None,
        lines=list(map(shortened, group.lines[:lines])) or None,
        lineCount=group.line_count or None,
    )


def _of_page(changes: Changes, url: str) -> Json:
    lone = {"added": changes.added, "removed": changes.removed, "notReached": changes.unreached}
    for word, pages in lone.items():
        if any(page.url == url for page in pages):
            return {"url": url, "change": word}
    for page in changes.changed:
        if page.url == url:
            lines = {"lines": page.lines, "lineCount": page.line_count}
            return {"url": url, "change": "changed", "fields": _fields(page), **lines}
    if "://" not in url:
        raise UsageError(f"url takes a whole URL, as in `examples`, not {shortened(url)}")
    raise UsageError(f"{shortened(url)} is not among the added, removed or changed pages")


def _fields(page: PageChange) -> Json:
    return {name: {"old": old, "new": new} for name, (old, new) in page.fields.items()}


class CompareManifests(Listing):
    """Find what a crawl and a sitemap each lack."""

    crawl_manifest_path: str
    sitemap_manifest_path: Annotated[str, Meta(description="or a newer crawl")]

    def run(self, call: Call) -> Json:
        with (
            open_manifest(call.folder, self.crawl_manifest_path) as first,
            open_manifest(call.folder, self.sitemap_manifest_path) as second,
        ):
            compare = _two_crawls if second.crawl else _crawl_and_sitemap
            summary, lists = compare(first, second)
        return {"summary": summary, **paged(lists, self.offset, self.limit)}


def _two_crawls(old: Manifest, new: Manifest) -> tuple[Json, Json]:
    changes = diff(old.store, new.store, max_lines=_MAX_LINES)
    lists = {
        "added": [_lone_page(page) for page in changes.added],
        "removed": [_lone_page(page) for page in changes.removed],
        "changed": [_changed_page(page) for page in changes.changed],
    }
    summary = {
        **_gaps(changes),
        "old": old.name,
        "new": new.name,
        **counts(lists),
        "unchanged": changes.unchanged,
        **present(notReached=len(changes.unreached) or None),
        "notes": _notes(changes),
    }
    return summary, lists


def _lone_page(page: DiffPage) -> Json:
    return {"url": page.url, "title": page.title or "", "statusCode": page.status}


def _changed_page(page: PageChange) -> Json:
    return {
        "url": page.url,
        "fields": camel(_fields(page)),
        "lines": [line[:_MAX_LINE] for line in page.lines],
        "lineCount": page.line_count,
    }


def _crawl_and_sitemap(crawl: Manifest, sitemap: Manifest) -> tuple[Json, Json]:
    site = SiteModel(crawl.store)
    unlisted: Json = {"genuineGaps": [], "noindexPages": [], "errorPages": [], "nonCanonical": []}
    for page in site.unlisted(each.url for each in sitemap.listed):
        if not page.redirect_to:
            unlisted[_list_for(page)].append(entry(page, statusCode=page.status))
    lists = {"inSitemapNotCrawled": _unreached(site, sitemap), "crawledNotInSitemap": unlisted}
    summary = {
        "crawledPageCount": sum(not page.redirect_to for page in site.pages),
        "sitemapUrlCount": len(sitemap.listed),
        "gaps": counts(lists),
        **partial_note(site),
    }
    return summary, lists


def _list_for(page: Facts) -> str:
    """Name the list of `crawledNotInSitemap` that a page belongs in."""
    if classify(page) is not Answer.CONTENT:
        return "errorPages"
    if page.indexable:
        return "genuineGaps"
    return "noindexPages" if page.noindex else "nonCanonical"


def _unreached(site: SiteModel, other: Manifest) -> list[Json]:
    return [msgspec.to_builtins(each) for each in other.listed if not site.page(each.url)]


class FindOrphans(Listing):
    """Find listed URLs that a crawl missed, or else its unlinked pages."""

    crawl_manifest_path: str
    discovery_manifest_path: str | None = None

    def run(self, call: Call) -> Json:
        with open_manifest(call.folder, self.crawl_manifest_path) as crawl:
            site = SiteModel(crawl.store)
            domain = next(map(hostname_of, crawl.store.settings.seeds), None)
            if self.discovery_manifest_path is None:
                crawl.require("links")
                orphans = [entry(page) for page in site.orphans()]
            else:
                with open_manifest(call.folder, self.discovery_manifest_path) as other:
                    if other.crawl:
                        raise UsageError(f"{other.name} is a crawl: use compare_manifests")
                    orphans = _unreached(site, other)
                    domain = other.domain or domain
            summary = {"orphansFound": len(orphans), "domain": domain, **partial_note(site)}
        return {"summary": summary, **paged({"orphans": orphans}, self.offset, self.limit)}
