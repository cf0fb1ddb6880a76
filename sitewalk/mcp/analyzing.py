"""Tools that audit one side of a crawl's pages. The audit's own checks decide what is a fault."""

from __future__ import annotations

from collections import defaultdict
from typing import Annotated

from msgspec import Meta

from sitewalk.formats.manifest import Json
from sitewalk.mcp.budget import counts, paged
from sitewalk.mcp.call import Call
from sitewalk.mcp.manifest import Captured, open_manifest
from sitewalk.mcp.tool import Listing, ManifestPath, Offset, Tool
from sitewalk.reports.sitemap import distribution
from sitewalk.standards.urls import hostname_of, resolve_url

_HEADING_CHECKS = {
    "missingH1": "h1_missing",
    "multipleH1": "h1_multiple",
    "h1NotFirst": "h1_not_first",
    "skippedLevels": "heading_skipped",
}


def _pages(call: Call, name: str, extractor: str) -> list[Captured]:
    """Each with only this extractor's data."""
    with open_manifest(call.folder, name) as manifest:
        return [page._replace(data=page.data[extractor]) for page in manifest.analyzed(extractor)]


def _failing(pages: list[Captured], check: str) -> list[Captured]:
    return [page for page in pages if check in page.faults]


def _rate(part: int, whole: int) -> str:
    return f"{part / whole:.0%}" if whole else "n/a"


class AnalyzeMeta(Listing):
    """Audit a crawl's robots directives, canonicals, Open Graph and Twitter tags, viewports and
    hreflang."""

    manifest_path: ManifestPath

    def run(self, call: Call) -> Json:
        pages = _pages(call, self.manifest_path, "meta")
        lists = {
            "noindex": [page.brief() for page in _failing(pages, "noindex")],
            "nofollow": [page.brief() for page in _failing(pages, "nofollow")],
            "canonicalization": _canonicals(pages),
            "openGraph": _open_graph(pages),
            "missingTwitterCard": [page.brief() for page in pages if not page.data["twitter_card"]],
            "missingViewport": [page.brief() for page in _failing(pages, "viewport_missing")],
        }
        languages = {each["hreflang"] for page in pages for each in page.data["hreflang"]}
        summary = {
            "pagesAnalyzed": len(pages),
            **counts(lists),
            "pagesWithHreflang": sum(bool(page.data["hreflang"]) for page in pages),
            "hreflangLanguages": sorted(languages),
        }
        return {"summary": summary, **paged(lists, self.offset, self.limit)}


def _canonicals(pages: list[Captured]) -> Json:
    lists: Json = {"missing": [], "invalid": [], "crossPage": [], "crossDomain": []}
    for page in pages:
        written = page.data["canonical"]
        own = page.record.url
        if not written:
            lists["missing"].append(page.brief())
        elif "canonical_invalid" in page.faults:
            lists["invalid"].append(page.brief(problem=page.faults["canonical_invalid"]))
        elif (url := resolve_url(None, written)) and page.rules.key(url) != page.rules.key(own):
            kind = "crossPage" if hostname_of(url) == hostname_of(own) else "crossDomain"
            lists[kind].append(page.brief(canonical=url))
    return lists


def _open_graph(pages: list[Captured]) -> Json:
    """A page with no tag at all is listed once, under missingAll."""
    lists: Json = {
        "missingAll": [],
        "missingTitle": [],
        "missingDescription": [],
        "missingImage": [],
    }
    for page in pages:
        assert page.facts.meta
        for name in page.facts.meta.open_graph_lacks if page.data["open_graph"] else ["all"]:
            lists[f"missing{name.title()}"].append(page.brief())
    return lists


class AnalyzeHeadings(Listing):
    """Audit a crawl's headings: no H1, several, one that is not first, and skipped levels."""

    manifest_path: ManifestPath
    include_page_lists: bool = True

    def run(self, call: Call) -> Json:
        pages = _pages(call, self.manifest_path, "headings")
        lists = {
            name: [_heading_entry(page, check) for page in _failing(pages, check)]
            for name, check in _HEADING_CHECKS.items()
        }
        summary = {
            "pagesAnalyzed": len(pages),
            "issues": counts(lists),
            "h1Distribution": distribution(page.data["counts"].get("h1", 0) for page in pages),
            "h2Distribution": distribution(page.data["counts"].get("h2", 0) for page in pages),
        }
        shown = lists if self.include_page_lists else {}
        return {"summary": summary, **paged(shown, self.offset, self.limit)}


def _heading_entry(page: Captured, check: str) -> Json:
    entry = page.brief(depth=page.record.depth)
    if check == "h1_multiple":
        texts = [each["text"] for each in page.data["headings"] if each["level"] == 1]
        entry.update(h1Count=len(texts), h1Texts=texts[:10])
    elif check == "heading_skipped":
        entry["firstSkip"] = page.faults[check]
    return entry


class AnalyzeImages(Tool):
    """Audit a crawl's images: missing alt text, missing sizes (layout shift) and lazy loading."""

    manifest_path: ManifestPath
    top_offenders: Annotated[int, Meta(ge=1, le=100, description="most pages in each list")] = 25
    offset: Offset = 0

    def run(self, call: Call) -> Json:
        rows = [_image_row(page) for page in _pages(call, self.manifest_path, "images")]
        site = {key: sum(row[key] for row in rows) for key in _IMAGE_FIGURES}
        no_alt = _worst(rows, "missingAlt")
        no_size = _worst(rows, "missingDimensions")
        none_described = [row for row in no_alt if not row["presentAlt"]]
        content = site["presentAlt"] + site["missingAlt"]
        summary = {
            "pagesAnalyzed": len(rows),
            "sitewide": {
                **site,
                "contentImageCoverageRate": _rate(site["presentAlt"], content),
                "lazyAdoptionRate": _rate(site["lazyLoaded"], site["totalImages"]),
            },
            "issues": {
                "pagesWithMissingAlt": len(no_alt),
                "pagesWithCompleteAltFailure": len(none_described),
                "pagesWithClsRisk": len(no_size),
            },
        }
        lists = {
            "worstMissingAlt": no_alt,
            "completeAltFailures": none_described,
            "worstClsRisk": no_size,
        }
        return {"summary": summary, **paged(lists, self.offset, self.top_offenders)}


_IMAGE_FIGURES = (
    *("totalImages", "missingAlt", "decorativeAlt", "presentAlt"),
    *("missingDimensions", "lazyLoaded"),
)


def _image_row(page: Captured) -> Json:
    found = page.data["counts"]
    facts = page.facts.images
    assert facts
    figures = (
        *(found["total"], len(facts.without_alt), found["decorative"], found["present"]),
        *(len(facts.without_size), found["lazy_loaded"]),
    )
    return page.brief(**dict(zip(_IMAGE_FIGURES, figures, strict=True)))


def _worst(rows: list[Json], key: str) -> list[Json]:
    return sorted((row for row in rows if row[key]), key=lambda row: -row[key])


class AnalyzeSchema(Listing):
    """Audit a crawl's JSON-LD: which types are on which pages, and which have none or a bad one."""

    manifest_path: ManifestPath
    include_page_lists: bool = True
    schema_types: Annotated[list[str], Meta(description="only these, such as Product")] = []

    def run(self, call: Call) -> Json:
        pages = _pages(call, self.manifest_path, "schema")
        by_type: dict[str, list[Json]] = defaultdict(list)
        for page in pages:
            for name in page.data["types"]:
                by_type[name].append(page.brief())
        ranked = sorted(by_type, key=lambda name: (-len(by_type[name]), name))
        without = [page.brief() for page in pages if not page.data["has_schema"]]
        invalid = [
            page.brief(problem=page.faults["schema_invalid"])
            for page in _failing(pages, "schema_invalid")
        ]
        summary = {
            "pagesWithSchema": len(pages) - len(without),
            "pagesWithoutSchema": len(without),
            "pagesWithInvalidSchema": len(invalid),
            "schemaAdoptionRate": _rate(len(pages) - len(without), len(pages)),
            "uniqueTypesFound": len(ranked),
            "typesFound": ranked,
        }
        wanted = {name.casefold() for name in self.schema_types}
        chosen = {name: by_type[name] for name in ranked if not wanted or name.casefold() in wanted}
        types: list[Json] = [{"type": name, "pageCount": len(chosen[name])} for name in chosen]
        if not self.include_page_lists:
            return {"summary": summary, "byType": types}
        lists = {"byType": chosen, "noSchema": without, "invalidSchema": invalid}
        window = paged(lists, self.offset, self.limit)
        types = [{**each, "pages": window["byType"][each["type"]]} for each in types]
        return {"summary": summary, **window, "byType": types}
