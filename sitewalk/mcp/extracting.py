"""Tools for HTML that the caller already has, from a browser, say. They make no request."""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta, Struct

from sitewalk.config.seeds import parse_seed
from sitewalk.errors import UsageError
from sitewalk.extract.content import main_markdown, page_text
from sitewalk.extract.document import Document
from sitewalk.extract.meta import meta
from sitewalk.extract.registry import built_in
from sitewalk.extract.schema import meta_tags
from sitewalk.formats.manifest import EXTRACTORS, Json, crawl_manifest, shown
from sitewalk.jsonable import plain
from sitewalk.mcp.call import Call
from sitewalk.mcp.tool import Tool, Url
from sitewalk.standards.urls import UrlRules
from sitewalk.tasks import Record, to_json

MAX_HTML = 10 * 1024**2
_MAX_BATCH = 3 * MAX_HTML

Html = Annotated[str, Meta(max_length=MAX_HTML)]


class _OnePage(Tool):
    url: Url
    html: Html


class ExtractPage(_OnePage):
    """Get SEO, links, headings and JSON-LD from HTML."""

    def run(self, call: Call) -> Json:
        return _everything(document_of(self.url, self.html))


class ExtractSeo(_OnePage):
    """Get the title, description and word counts from HTML."""

    def run(self, call: Call) -> Json:
        return _seo(document_of(self.url, self.html))


class ExtractLinks(_OnePage):
    """Get the internal and external links from HTML."""

    def run(self, call: Call) -> Json:
        return _extracted("links", document_of(self.url, self.html))


class _Given(Struct, forbid_unknown_fields=True):
    url: Url
    html: Html


class BatchExtract(Tool):
    """Run extract_page on up to 100 pages, or save a manifest."""

    budget = 300_000

    pages: Annotated[list[_Given], Meta(min_length=1, max_length=100)]
    save_to_file: str | None = None

    def run(self, call: Call) -> Json | list[Json]:
        call.folder.check_target(self.save_to_file, (".json",))
        if sum(len(page.html) for page in self.pages) > _MAX_BATCH:
            raise UsageError("the pages hold over 30 MiB of HTML in all: send fewer at a time")
        documents = (document_of(page.url, page.html) for page in self.pages)
        if self.save_to_file is None:
            return [_everything(document) for document in documents]
        records = [_record(document, min(at, 1)) for at, document in enumerate(documents)]
        summary = {"seedUrl": records[0].url, "pagesCaptured": len(records)}
        call.folder.write(self.save_to_file, crawl_manifest(records, summary))
        return {"savedTo": self.save_to_file, "summary": summary}


def document_of(url: str, html: str | bytes) -> Document:
    return Document(UrlRules(keep_params=True).clean(parse_seed(url)), html)


def _extracted(name: str, document: Document) -> Json:
    return shown(name, plain(built_in(name)(document)))


def _seo(document: Document) -> Json:
    tags = meta(document)
    return {
        **_extracted("seo", document),
        "canonical": tags.canonical,
        "robots": tags.robots.raw,
    }


def _everything(document: Document) -> Json:
    tags = meta_tags(document)
    return {
        "url": document.url,
        "seo": _seo(document),
        "links": _extracted("links", document),
        "headings": _extracted("headings", document),
        "schema": [
            {"type": next(iter(block["types"]), "Unknown"), "raw": block["raw"]}
            for block in _extracted("schema", document)["blocks"]
        ],
        "openGraph": {name: tags[name] for name in tags if name.startswith(("og:", "twitter:"))},
    }


def _record(document: Document, depth: int) -> Record:
    return Record(
        document.url,
        200,
        content_type="text/html",
        depth=depth,
        data=to_json({name: built_in(name)(document) for name in EXTRACTORS}),
        text=page_text(document),
        markdown=main_markdown(document),
    )
