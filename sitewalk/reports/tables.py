"""The site as tables: its pages, links, images and more. The workbook and CSV share them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from sitewalk.answers import PERMANENT_REDIRECTS
from sitewalk.reports.facts import Facts, details_of
from sitewalk.reports.resources import resources
from sitewalk.reports.site import SiteModel
from sitewalk.reports.translations import all_annotations
from sitewalk.store.parts import scan_links
from sitewalk.store.query import Query
from sitewalk.tasks import to_json


class PageRow(NamedTuple):
    """One crawled URL. A cell is None where it does not apply, or the crawl did not keep it."""

    url: str
    status: int | None
    indexable: bool | None
    """None for HTML whose tags were not read, unless its headers settle it."""
    reason: str | None
    """Why it is not indexable."""
    title: str | None
    description: str | None
    h1: str | None
    canonical: str | None
    words: int | None
    """Of its main content."""
    links_in: int | None
    links_out: int | None
    clicks: int | None
    pagerank: float | None
    robots: str | None
    content_type: str | None
    size: int | None
    elapsed_ms: int


class LinkRow(NamedTuple):
    """One link on one page."""

    source: str
    target: str
    text: str
    rel: str
    status: int | str
    line: int | None
    kind: str
    internal: bool


class ImageRow(NamedTuple):
    """One image on one page."""

    page: str
    image: str
    alt: str | None
    alt_status: str
    status: int | str
    size: int | None
    width: str | None
    height: str | None
    loading: str | None


class RedirectRow(NamedTuple):
    """One URL that redirects, and where that ends."""

    url: str
    status: int | None
    redirect_to: str
    final_url: str
    final_status: int | str
    hops: int
    permanent: bool
    links_in: int | None
    linked_from: str | None


class HreflangRow(NamedTuple):
    """One translation that is named for one page."""

    page: str
    hreflang: str
    target: str
    status: int | str
    indexable: bool | None
    target_lang: str | None
    source: str
    """The page itself, or a sitemap."""


class ResourceRow(NamedTuple):
    """One file that pages load."""

    url: str
    kind: str
    status: int | str
    content_type: str | None
    size: int | None
    blocks_rendering: bool
    loaded_by: int
    first_page: str


class StructuredDataRow(NamedTuple):
    """One block of JSON-LD, or one item of microdata or RDFa."""

    page: str
    syntax: str
    types: str
    page_faults: str | None
    """Those of all the page's blocks, which may refer to each other."""
    data: str | None


def page_row(site: SiteModel, page: Facts) -> PageRow:
    has_unread_tags = page.is_html and not page.meta
    row = PageRow(
        url=page.url,
        status=page.status,
        indexable=None if page.indexable and has_unread_tags else page.indexable,
        reason=page.reason,
        title=page.title or None,
        description=page.seo.description if page.seo else None,
        h1=page.seo.h1 if page.seo else None,
        canonical=page.canonical,
        words=page.seo.article_word_count if page.seo else None,
        links_in=None,
        links_out=None,
        clicks=None,
        pagerank=None,
        robots=", ".join(page.robots) or None,
        content_type=page.content_type,
        size=page.size,
        elapsed_ms=page.elapsed_ms,
    )
    if "links" not in site.contents:
        return row
    graph = site.graph
    rank = graph.pagerank(page)
    return row._replace(
        links_in=graph.in_links(page),
        links_out=graph.out_links(page) if page.is_html else None,
        clicks=graph.clicks(page),
        pagerank=None if rank is None else round(rank, 3),
    )


def page_rows(site: SiteModel) -> Iterator[PageRow]:
    """In URL order."""
    return (page_row(site, page) for page in site.pages)


def _status(site: SiteModel, url: str, answer: Facts | None) -> int | str:
    if answer is None:
        return "blocked by robots.txt" if site.is_blocked(url) else "not requested"
    if answer.error and (answer.status is None or answer.redirect_to):
        return answer.error.kind
    return answer.status or "no answer"


def link_rows(site: SiteModel) -> Iterator[LinkRow]:
    @lru_cache(maxsize=50_000)
    def about(url: str) -> tuple[int | str, bool]:
        return _status(site, url, site.answer(url)), site.is_internal(url)

    for seq, links in scan_links(site.store, "links"):
        page = site.at(seq)
        if page is None:
            continue
        for link in links:
            status, internal = about(link.url)
            yield LinkRow(
                source=page.url,
                target=f"{link.url}#{link.fragment}" if link.fragment else link.url,
                text=link.text,
                rel=link.rel,
                status=status,
                line=link.line,
                kind=link.kind,
                internal=internal,
            )


def image_rows(site: SiteModel) -> Iterator[ImageRow]:
    answer_of = lru_cache(maxsize=10_000)(site.last_answer)
    for record in site.store.records(Query(), ["data"]):
        if not (record.data and site.at(record.seq)):
            continue
        found = details_of(record.data).images
        if found is None:
            continue
        for image in found.images:
            is_url = image.src.startswith(("http://", "https://"))
            answer = answer_of(image.src) if is_url else None
            yield ImageRow(
                page=record.url,
                image=image.src,
                alt=image.alt,
                alt_status=image.alt_status,
                status=_status(site, image.src, answer) if is_url else "not a URL",
                size=answer.size if answer and answer.ok else None,
                width=image.width,
                height=image.height,
                loading=image.loading,
            )


def redirect_rows(site: SiteModel) -> Iterator[RedirectRow]:
    for page in site.pages:
        if not page.redirect_to:
            continue
        hops = [hop for hop in site.chain(page) if hop.redirect_to]
        last_target = hops[-1].redirect_to or ""
        failed_hop = next((hop for hop in hops if hop.error), None)
        end = failed_hop or site.last_answer(last_target)
        source = site.graph.first_source(page)
        yield RedirectRow(
            url=page.url,
            status=page.status,
            redirect_to=page.redirect_to,
            final_url=end.url if end and not end.redirect_to else last_target,
            final_status=_status(site, last_target, end),
            hops=len(hops),
            permanent=all(hop.status in PERMANENT_REDIRECTS for hop in hops),
            links_in=site.graph.in_links(page) if "links" in site.contents else None,
            linked_from=source.url if source else None,
        )


def hreflang_rows(site: SiteModel) -> Iterator[HreflangRow]:
    for said in site.kept(all_annotations):
        for code, url in zip(said.codes, said.urls, strict=True):
            target = site.page(url)
            yield HreflangRow(
                page=said.url,
                hreflang=code,
                target=url,
                status=_status(site, url, site.answer(url)),
                indexable=target.indexable if target else None,
                target_lang=target.html.lang if target and target.html else None,
                source=said.sitemap or said.url,
            )


def resource_rows(site: SiteModel) -> Iterator[ResourceRow]:
    for file in site.kept(resources):
        answer = file.answer
        yield ResourceRow(
            url=file.url,
            kind=file.kind,
            status=_status(site, file.url, answer),
            content_type=answer.content_type if answer else None,
            size=answer.size if answer and answer.ok else None,
            blocks_rendering=bool(file.blocks),
            loaded_by=len(file.holders),
            first_page=min(file.holders),
        )


def structured_data_rows(site: SiteModel) -> Iterator[StructuredDataRow]:
    for record in site.store.records(Query(), ["data"]):
        page = site.at(record.seq)
        found = details_of(record.data).schema if record.data else None
        if not (found and page and page.schema):
            continue
        faults = "; ".join(page.schema.faults + page.schema.bad_values) or None
        for block in found.blocks:
            types = ", ".join(block.types)
            yield StructuredDataRow(page.url, block.syntax, types, faults, to_json(block.raw))
        for error in found.errors:
            fault = f"line {error.line}: {error.message}"
            yield StructuredDataRow(page.url, "json-ld", "", fault, None)


class Table(NamedTuple):
    """A table's header, and how to read its rows."""

    columns: Sequence[str]
    rows: Callable[[SiteModel], Iterable[Sequence[Any]]]
    needs: str | None = None
    """What the store must have kept."""

    def lack(self, site: SiteModel) -> str | None:
        if self.needs is None or self.needs in site.contents:
            return None
        kept = self.needs.removeprefix("data:")
        return f"the store has no {kept} (crawl with --store and the default extractors)"


TABLES = {
    "pages": Table(tuple(PageRow.__annotations__), page_rows),
    "links": Table(tuple(LinkRow.__annotations__), link_rows, "links"),
    "images": Table(tuple(ImageRow.__annotations__), image_rows, "data:images"),
    "redirects": Table(tuple(RedirectRow.__annotations__), redirect_rows),
    "hreflang": Table(tuple(HreflangRow.__annotations__), hreflang_rows, "data:meta"),
    "resources": Table(tuple(ResourceRow.__annotations__), resource_rows, "assets"),
    "structured-data": Table(
        tuple(StructuredDataRow.__annotations__), structured_data_rows, "data:schema"
    ),
}
