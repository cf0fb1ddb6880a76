"""A page's robots directives."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from sitewalk.extract.details import Directives
from sitewalk.standards.indexing import SEARCH_AGENT, directive_words, robots_headers

if TYPE_CHECKING:
    from turbohtml import Element

    from sitewalk.extract.markup import Markup


def robots_directives(document: Markup, metas: Iterable[Element] | None = None) -> Directives:
    """From `meta` and `X-Robots-Tag`. Of what is said to Google alone, only `noindex` counts."""
    to_all: list[str] = []
    to_google: list[str] = []
    for element in document.doc.select("meta") if metas is None else metas:
        name = (element.attr("name") or "").strip().lower()
        if name in ("robots", SEARCH_AGENT):
            (to_all if name == "robots" else to_google).append(element.attr("content") or "")
    in_headers = robots_headers(document.headers.get_all("x-robots-tag"))
    to_all = to_all + in_headers[0]
    to_google = to_google + in_headers[1]
    if not (to_all or to_google):
        return Directives()
    words = directive_words(to_all) | directive_words(to_google) & {"noindex"}
    flags = {name: name in words for name in ("noindex", "nofollow", "noarchive", "nosnippet")}
    if to_google:
        to_all.append(f"{SEARCH_AGENT}: {', '.join(to_google)}")
    return Directives(**flags, raw=", ".join(to_all) or None)
