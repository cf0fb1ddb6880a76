"""The `analyze_` tools. Each shows one side of the audit, in the shape that its callers know."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Annotated

from msgspec import Meta

from sitewalk.formats.manifest import Json, details, present
from sitewalk.mcp.budget import counts, paged
from sitewalk.mcp.call import Call
from sitewalk.mcp.manifest import entry, open_manifest
from sitewalk.mcp.tool import Listing, Offset, Tool
from sitewalk.mcp.wording import audit_limits, partial_note
from sitewalk.reports.audit import Facts, SiteModel, audit_site
from sitewalk.reports.audit.settings import AuditSettings
from sitewalk.reports.facts import OPEN_GRAPH
from sitewalk.reports.links import link_report
from sitewalk.reports.sitemap import distribution
from sitewalk.standards.urls import hostname_of

_TOP = 25
_HEADING_CHECKS = {
    "missingH1": "h1_missing",
    "multipleH1": "h1_multiple",
    "h1NotFirst": "h1_not_first",
    "skippedLevels": "heading_skipped",
}
_META_CHECKS = (
    "noindex",
    "nofollow",
    "canonical_missing",
    "canonical_invalid",
    "canonical_elsewhere",
    "canonical_broken",
    "open_graph_missing",
    "viewport_missing",
)
_IMAGE_FIGURES = (
    "totalImages",
    "missingAlt",
    "decorativeAlt",
    "presentAlt",
    "missingDimensions",
    "lazyLoaded",
)


class AuditView:
    """The findings of some checks, with the pages that they read and one extractor's data."""

    def __init__(self, site: SiteModel, extractor: str, checks: Iterable[str]) -> None:
        self.site = site
        self._audit = audit_site(site, list(checks), None, AuditSettings(judges_noindex=True))
        self.depths: dict[Facts, int] = {}
        self.copies: set[Facts] = set()
        """Duplicates that another program's manifest marks, with no digest to group them by."""
        extracted: dict[Facts, Json | None] = {}
        for record in site.store.records(parts=["data"]):
            page = site.at(record.seq)
            if page is None:
                continue
            self.depths[page] = record.depth
            if record.duplicate_of and not record.digest:
                self.copies.add(page)
            elif getattr(page, extractor, None):
                extracted[page] = details(record).get(extractor)
        self.pages = {page: data for page in site.html_pages if (data := extracted.get(page))}

    def failing(self, *checks: str) -> dict[Facts, str]:
        """Return the pages that fail these checks, each with the audit's detail."""
        failed = {}
        for finding in self._audit.findings:
            if finding.check not in checks:
                continue
            for affected in finding.examples:
                page = self.site.page(affected.url)
                if page and page not in self.copies:
                    failed[page] = affected.detail
        return failed

    def entries(self, check: str) -> list[Json]:
        return [entry(page) for page in self.failing(check)]

    def problems(self, check: str) -> list[Json]:
        return [entry(page, problem=detail) for page, detail in self.failing(check).items()]

    def limits(self) -> Json:
        """Return the summary's field that says what the audit could not look at, if anything."""
        return present(limits=audit_limits(self._audit) or None)


@contextmanager
def _view(call: Call, name: str, part: str, checks: Iterable[str]) -> Iterator[AuditView]:
    """Audit a manifest, which must hold `part`."""
    with open_manifest(call.folder, name) as manifest:
        manifest.require(part)
        yield AuditView(SiteModel(manifest.store), part.removeprefix("data:"), checks)


def _rate(part: int, whole: int) -> str:
    return f"{part / whole:.0%}" if whole else "n/a"


class AnalyzeMeta(Listing):
    """List audit's pages by robots, canonical and social tags."""

    manifest_path: str

    def run(self, call: Call) -> Json:
        with _view(call, self.manifest_path, "data:meta", _META_CHECKS) as view:
            without_card = [page for page, meta in view.pages.items() if not meta["twitter_card"]]
            lists = {
                "noindex": view.entries("noindex"),
                "nofollow": view.entries("nofollow"),
                "canonicalization": _canonicals(view),
                "openGraph": _open_graph(view),
                "missingTwitterCard": [entry(page) for page in without_card],
                "missingViewport": view.entries("viewport_missing"),
            }
        hreflangs = [meta["hreflang"] for meta in view.pages.values() if meta["hreflang"]]
        summary = {
            "pagesAnalyzed": len(view.pages),
            **counts(lists),
            "pagesWithHreflang": len(hreflangs),
            "hreflangLanguages": sorted(
                {link["hreflang"] for links in hreflangs for link in links}
            ),
            **view.limits(),
        }
        return {"summary": summary, **paged(lists, self.offset, self.limit)}


def _canonicals(view: AuditView) -> Json:
    lists = {
        "missing": view.entries("canonical_missing"),
        "invalid": view.problems("canonical_invalid"),
        "crossPage": [],
        "crossDomain": [],
    }
    for page in view.failing("canonical_elsewhere", "canonical_broken"):
        is_same_host = hostname_of(page.canonical or page.url) == hostname_of(page.url)
        name = "crossPage" if is_same_host else "crossDomain"
        lists[name].append(entry(page, canonical=page.canonical))
    return lists


def _open_graph(view: AuditView) -> Json:
    """Group the pages by the tag that they lack. One with no tag at all is only in missingAll."""
    lists: Json = {f"missing{tag.title()}": [] for tag in ("all", *OPEN_GRAPH)}
    for page in view.failing("open_graph_missing"):
        assert page.meta
        lacking = page.meta.open_graph_lacks if view.pages[page]["open_graph"] else ("all",)
        for tag in lacking:
            lists[f"missing{tag.title()}"].append(entry(page))
    return lists


class AnalyzeHeadings(Listing):
    """List audit's pages with faults in their headings."""

    manifest_path: str
    include_page_lists: bool = True

    def run(self, call: Call) -> Json:
        with _view(call, self.manifest_path, "data:headings", _HEADING_CHECKS.values()) as view:
            lists = {name: _heading_entries(view, check) for name, check in _HEADING_CHECKS.items()}
        levels = [outline["counts"] for outline in view.pages.values()]
        summary = {
            "pagesAnalyzed": len(view.pages),
            "issues": counts(lists),
            "h1Distribution": distribution(count.get("h1", 0) for count in levels),
            "h2Distribution": distribution(count.get("h2", 0) for count in levels),
            **view.limits(),
        }
        if not self.include_page_lists:
            return {"summary": summary}
        return {"summary": summary, **paged(lists, self.offset, self.limit)}


def _heading_entries(view: AuditView, check: str) -> list[Json]:
    rows = []
    for page, detail in view.failing(check).items():
        row = entry(page, depth=view.depths[page])
        if check == "h1_multiple":
            texts = [each["text"] for each in view.pages[page]["headings"] if each["level"] == 1]
            row.update(h1Count=len(texts), h1Texts=texts[:10])
        elif check == "heading_skipped":
            row["firstSkip"] = detail
        rows.append(row)
    return rows


class AnalyzeImages(Tool):
    """Count audit's images with no alt or size, by page."""

    manifest_path: str
    top_offenders: Annotated[int, Meta(ge=1, le=100)] = 25
    offset: Offset = 0

    def run(self, call: Call) -> Json:
        checks = ("image_alt_missing", "image_size_missing")
        with _view(call, self.manifest_path, "data:images", checks) as view:
            rows = [_image_row(page, images["counts"]) for page, images in view.pages.items()]
        totals = {key: sum(row[key] for row in rows) for key in _IMAGE_FIGURES}
        no_alt = _worst(rows, "missingAlt")
        no_size = _worst(rows, "missingDimensions")
        none_described = [row for row in no_alt if not row["presentAlt"]]
        content_images = totals["presentAlt"] + totals["missingAlt"]
        summary = {
            "pagesAnalyzed": len(rows),
            "sitewide": {
                **totals,
                "contentImageCoverageRate": _rate(totals["presentAlt"], content_images),
                "lazyAdoptionRate": _rate(totals["lazyLoaded"], totals["totalImages"]),
            },
            "issues": {
                "pagesWithMissingAlt": len(no_alt),
                "pagesWithCompleteAltFailure": len(none_described),
                "pagesWithClsRisk": len(no_size),
            },
            **view.limits(),
        }
        lists = {
            "worstMissingAlt": no_alt,
            "completeAltFailures": none_described,
            "worstClsRisk": no_size,
        }
        return {"summary": summary, **paged(lists, self.offset, self.top_offenders)}


def _image_row(page: Facts, figures: Json) -> Json:
    """Count by page the images that the audit lists by URL."""
    assert page.images
    return entry(
        page,
        totalImages=figures["total"],
        missingAlt=len(page.images.without_alt),
        decorativeAlt=figures["decorative"],
        presentAlt=figures["present"],
        missingDimensions=len(page.images.without_size),
        lazyLoaded=figures["lazy_loaded"],
    )


def _worst(rows: list[Json], key: str) -> list[Json]:
    return sorted((row for row in rows if row[key]), key=lambda row: -row[key])


class AnalyzeSchema(Listing):
    """List a crawl's pages by their JSON-LD types and faults."""

    manifest_path: str
    include_page_lists: bool = True
    schema_types: list[str] = []

    def run(self, call: Call) -> Json:
        with _view(call, self.manifest_path, "data:schema", ["schema_invalid"]) as view:
            invalid = view.problems("schema_invalid")
        by_type: dict[str, list[Json]] = defaultdict(list)
        for page, schema in view.pages.items():
            for name in schema["types"]:
                by_type[name].append(entry(page))
        ranked = sorted(by_type, key=lambda name: (-len(by_type[name]), name))
        without = [entry(page) for page, schema in view.pages.items() if not schema["has_schema"]]
        with_schema = len(view.pages) - len(without)
        summary = {
            "pagesWithSchema": with_schema,
            "pagesWithoutSchema": len(without),
            "pagesWithInvalidSchema": len(invalid),
            "schemaAdoptionRate": _rate(with_schema, len(view.pages)),
            "uniqueTypesFound": len(ranked),
            "typesFound": ranked,
            **view.limits(),
        }
        wanted = {name.casefold() for name in self.schema_types or ranked}
        chosen = {name: by_type[name] for name in ranked if name.casefold() in wanted}
        types: list[Json] = [{"type": name, "pageCount": len(chosen[name])} for name in chosen]
        if not self.include_page_lists:
            return {"summary": summary, "byType": types}
        lists = {"byType": chosen, "noSchema": without, "invalidSchema": invalid}
        window = paged(lists, self.offset, self.limit)
        for row in types:
            row["pages"] = window["byType"][row["type"]]
        return {"summary": summary, **window, "byType": types}


class AnalyzeLinks(Listing):
    """List orphans, dead ends, broken links and most linked pages."""

    manifest_path: str
    include_orphans: bool = True
    include_broken: bool = True
    include_single_path: bool = True
    include_top_pages: bool = True

    def run(self, call: Call) -> Json:
        with _view(call, self.manifest_path, "links", ["dead_end"]) as view:
            site = view.site
            pages = [group[0] for group in site.copies if group[0] not in view.copies]
            in_links = Counter({page: site.graph.in_links(page) for page in pages})
            out_links = Counter({page: site.graph.out_links(page) for page in pages})
            lists = {
                "orphans": [entry(page) for page in site.orphans() if page in in_links],
                "singlePath": [
                    entry(page, linkedFrom=source.url)
                    for page, source in site.single_paths()
                    if page in in_links
                ],
                "broken": _broken_links(site),
                "sinks": view.entries("dead_end"),
            }
            unvisited = sorted(site.uncrawled_targets())
            summary = {
                "pageCount": len(pages),
                "totalInternalLinks": out_links.total(),
                "orphanCount": len(lists["orphans"]),
                "sinkCount": len(lists["sinks"]),
                "singlePathCount": len(lists["singlePath"]),
                "brokenLinkCount": len(lists["broken"]),
                "unvisitedCount": len(unvisited),
                **partial_note(site),
            }
        if not self.include_orphans:
            del lists["orphans"]
        if not self.include_single_path:
            del lists["singlePath"]
        if not self.include_broken:
            del lists["broken"]
        result = {"summary": summary, **paged(lists, self.offset, self.limit)}
        if self.include_broken:
            result["unvisited"] = unvisited[:_TOP]
        if self.include_top_pages:
            most_linked = in_links.most_common(_TOP)
            result["topByInLinks"] = [entry(page, inLinks=n) for page, n in most_linked if n]
            most_links = out_links.most_common(_TOP)
            result["topByOutLinks"] = [entry(page, outLinks=n) for page, n in most_links]
        return result


def _broken_links(site: SiteModel) -> list[Json]:
    """Return the link check's broken links, once for each page that holds one."""
    report = link_report(site.store, external=False, assets=False, fragments=False)
    rows: dict[tuple[str, str], Json] = {}
    for target in report.broken:
        for source in target.sources:
            row = {
                "from": source.page,
                "href": target.url,
                "anchor": source.text,
                "statusCode": target.status,
                "reason": target.reason,
            }
            rows.setdefault((source.page, target.url), row)
    return list(rows.values())
