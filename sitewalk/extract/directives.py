"""What a page says to robots."""

from __future__ import annotations

from sitewalk.extract.details import Directives
from sitewalk.extract.markup import Markup
from sitewalk.standards.indexing import SEARCH_AGENT, directive_words, robots_headers


def robots_directives(document: Markup) -> Directives:
    """Read `meta` and `X-Robots-Tag`. Of what is said to Google alone, only `noindex` counts."""
    to_all = []
    to_google = []
    for element in document.doc.select("meta"):
        name = (element.attr("name") or "").strip().lower()
        if name == "robots":
            to_all.append(element.attr("content") or "")
        elif name == SEARCH_AGENT:
            to_google.append(element.attr("content") or "")
    headers_to_all, headers_to_google = robots_headers(document.headers.get_all("x-robots-tag"))
    to_all += headers_to_all
    to_google += headers_to_google
    if not (to_all or to_google):
        return Directives()
    words = directive_words(to_all)
    if "noindex" in directive_words(to_google):
        words.add("noindex")
    if to_google:
        to_all.append(f"{SEARCH_AGENT}: {', '.join(to_google)}")
    return Directives(
        noindex="noindex" in words,
        nofollow="nofollow" in words,
        noarchive="noarchive" in words,
        nosnippet="nosnippet" in words,
        raw=", ".join(to_all) or None,
    )
