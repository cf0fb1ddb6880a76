"""Links that only a script can follow. Google follows nothing but an `a` with an `href`."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from sitewalk.standards.urls import resolve_url

if TYPE_CHECKING:
    from turbohtml import Element

    from sitewalk.extract.document import Document

_MAX_URLS = 20
_MAX_SCRIPT = 500
_CANDIDATES = (
    '[onclick], [routerlink], [data-href], a[href^="javascript:" i], :is(span, div, button)[href]'
)
_NAVIGATION = re.compile(
    r"""(?:\blocation(?:\.href)?\s*=|\blocation\.(?:assign|replace)\(|\bwindow\.open\(
    |\b(?:go_?to|navigate)\w*\(|\brouter\.push\()\s*(["'])([^"'\s]+)\1(?!\s*\+)""",
    re.I | re.X,
)
"""A script that goes to a URL which it spells out whole."""


def script_links(document: Document) -> tuple[str, ...]:
    """Return the URLs that a click leads to, and that no real link on the page names."""
    hrefs = filter(None, map(_destination, document.doc.select(_CANDIDATES)))
    urls = dict.fromkeys(resolve_url(document.base_url, href) for href in hrefs)
    if not urls:
        return ()
    linked = {document.url, *(link.url for link in document.links)}
    return tuple(url for url in urls if url and url not in linked)[:_MAX_URLS]


def _destination(element: Element) -> str | None:
    href = (element.attr("href") or "").strip()
    is_script = href[:11].lower() == "javascript:"
    if element.tag == "a" and href and not (is_script or href.startswith("#")):
        return None
    if element.closest("template") is not None:
        return None
    for script in (element.attr("onclick"), href if is_script else None):
        if match := _NAVIGATION.search((script or "")[:_MAX_SCRIPT]):
            return match[2]
    if element.tag == "tr" or element.attr("role") == "link" or (element.tag == "a" and not href):
        href = element.attr("data-href") or href  # on others, it is often what a widget loads
    return element.attr("routerlink") or href
