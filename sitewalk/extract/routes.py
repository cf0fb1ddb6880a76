"""A page's links, where a route such as `#/a` is a page of its own."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from sitewalk.extract.resolver import Resolver
from sitewalk.standards.routes import route_of

if TYPE_CHECKING:
    from sitewalk.extract.markup import Markup


class RouteResolver(Resolver):
    """Keeps each link's route in its URL."""

    def __init__(self, document: Markup) -> None:
        super().__init__(document.base_url, document.encoding)
        # docsify writes a heading's anchor as `#/page?id=heading`.
        self._anchor_mark = "?id=" if b"docsify" in document.body else None

    def __call__(self, href: str) -> str | None:
        url = super().__call__(href)
        if self._anchor_mark:
            href = href.partition(self._anchor_mark)[0]
        return url and url + route_of(href)

    def each(self, hrefs: Iterable[str | None]) -> list[str | None]:
        return [None if href is None else self(href) for href in hrefs]


def resolver_for(document: Markup) -> Resolver:
    if document.hash_routes:
        return RouteResolver(document)
    return document.resolver


def links_only_to_routes(document: Markup) -> bool:
    """Whether it has links to routes, and no other link to its own site."""
    hrefs = [anchor.attr("href") or "" for anchor in document.doc.select("a[href]")]
    if not any(map(route_of, hrefs)):
        return False
    resolve = document.resolver
    site = "/".join(document.url.split("/", 3)[:3]) + "/"
    others = (resolve(href) for href in hrefs if not route_of(href))
    return not any(url and url != document.url and url.startswith(site) for url in others)
