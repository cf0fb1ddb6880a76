"""What a page tells search engines and social sites about itself."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from sitewalk.extract.details import Alternate, Directives, MetaTags
from sitewalk.standards.urls import resolve_url

if TYPE_CHECKING:
    from sitewalk.extract.markup import Markup

_VALUED = ("max-snippet", "max-image-preview", "max-video-preview", "unavailable_after")
_AGENT = re.compile(r"\s*([\w-]+)\s*:")
_CANONICAL_HEADER = re.compile(r'<([^<>]*+)>[^<]*?\brel="?canonical\b', re.I)


def meta_tags(document: Markup) -> dict[str, str]:
    """The content of the first `meta` of each name or property."""
    tags: dict[str, str] = {}
    for element in document.doc.iter_elements("meta"):
        content = element.attr("content")
        for name in (element.attr("name"), element.attr("property")):
            if name and content is not None:
                tags.setdefault(name.strip().lower(), " ".join(content.split()))
    return tags


def robots_directives(document: Markup) -> Directives:
    """From `meta name=robots` and `X-Robots-Tag`, less those addressed to one crawler."""
    said = [element.attr("content") or "" for element in document.doc.select("meta[name=robots i]")]
    for value in document.headers.get_all("x-robots-tag"):
        agent = _AGENT.match(value)
        if not agent or agent[1].lower() in _VALUED:
            said.append(value)
    raw = ", ".join(said)
    words = set(re.split(r"[\s,]+", re.sub(r":\s+", ":", raw.lower())))
    if "none" in words:
        words |= {"noindex", "nofollow"}
    flags = {name: name in words for name in ("noindex", "nofollow", "noarchive", "nosnippet")}
    return Directives(**flags, raw=raw or None)


def meta(document: Markup) -> MetaTags:
    tags = meta_tags(document)
    canonicals = [url for url, _ in _related(document, "canonical")]
    for value in document.headers.get_all("link"):
        hrefs = _CANONICAL_HEADER.findall(value)
        canonicals += [resolve_url(document.url, href) or href for href in hrefs]
    return MetaTags(
        canonical=next(iter(canonicals), None),
        canonical_count=len(set(canonicals)),
        robots=robots_directives(document),
        open_graph=_prefixed(tags, "og:"),
        twitter_card=_prefixed(tags, "twitter:"),
        hreflang=[
            Alternate(language.strip(), url)
            for url, language in _related(document, "alternate")
            if language is not None
        ],
        viewport=tags.get("viewport"),
    )


def _related(document: Markup, rel: str) -> list[tuple[str, str | None]]:
    return [
        (resolve_url(document.base_url, href) or href, element.attr("hreflang"))
        for element in document.doc.select(f"link[rel~={rel} i]")
        if (href := element.attr("href"))
    ]


def _prefixed(tags: dict[str, str], prefix: str) -> dict[str, str]:
    return {name[len(prefix) :]: value for name, value in tags.items() if name.startswith(prefix)}
