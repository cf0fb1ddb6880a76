"""What a page tells search engines and social sites about itself."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from sitewalk.extract.details import Alternate, MetaTags
from sitewalk.extract.directives import robots_directives
from sitewalk.extract.htmlnotes import html_notes
from sitewalk.standards.indexing import header_links
from sitewalk.standards.urls import resolve_url

if TYPE_CHECKING:
    from turbohtml import Element

    from sitewalk.extract.document import Document
    from sitewalk.extract.markup import Markup


def meta_tags(document: Markup) -> dict[str, str]:
    """The content of the first `meta` of each name or property."""
    return _by_name(document.doc.select("meta"))


def _by_name(metas: Iterable[Element]) -> dict[str, str]:
    tags: dict[str, str] = {}
    for element in metas:
        content = element.attr("content")
        for name in (element.attr("name"), element.attr("property")):
            if name and content is not None:
                tags.setdefault(name.strip().lower(), " ".join(content.split()))
    return tags


def meta(document: Document) -> MetaTags:
    """Search engines read a canonical or an hreflang only in the `head`, as a browser closes it."""
    found = {tag: document.doc.select(tag) for tag in ("meta", "link", "title", "form")}
    tags = _by_name(found["meta"])
    canonicals: list[str] = []
    strays: list[str] = []
    relative = []
    alternates = []
    for element in found["link"]:
        rels = (element.attr("rel") or "").lower().split()
        language = element.attr("hreflang")
        is_alternate = "alternate" in rels and language is not None
        if ("canonical" in rels or is_alternate) and (href := element.attr("href")):
            url = resolve_url(document.base_url, href) or href
            in_head = element.closest("head") is not None
            if "canonical" in rels:
                (canonicals if in_head else strays).append(url)
            elif in_head:
                alternates.append(Alternate((language or "").strip(), url))
                if url != href and not resolve_url(None, href):
                    relative.append(href)
    for href, _ in header_links(document.headers.get_all("link"), "canonical"):
        canonicals.append(resolve_url(document.url, href) or href)
    return MetaTags(
        canonical=next(iter(canonicals), None),
        canonical_count=len(set(canonicals)),
        robots=robots_directives(document, found["meta"]),
        open_graph=_prefixed(tags, "og:"),
        twitter_card=_prefixed(tags, "twitter:"),
        hreflang=alternates,
        viewport=tags.get("viewport"),
        html=html_notes(document, found, next(iter(strays), ""), next(iter(relative), "")),
    )


def _prefixed(tags: dict[str, str], prefix: str) -> dict[str, str]:
    return {name[len(prefix) :]: value for name, value in tags.items() if name.startswith(prefix)}
