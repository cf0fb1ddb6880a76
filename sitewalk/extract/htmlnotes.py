"""What an audit needs to know of a page's HTML, and could not learn from its links or text."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from turbohtml import Element, Namespace

from sitewalk.extract.details import HtmlNotes
from sitewalk.extract.links import refresh_target
from sitewalk.standards.urls import origin_of, resolve_url

if TYPE_CHECKING:
    from sitewalk.extract.document import Document

_MAX_NAMELESS = 20
_MAX_TEXT = 500
_LISTING_CLASSES = frozenset(("archive", "blog", "paged", "search-results"))
"""What WordPress puts on the `body` of a page that lists other pages."""
_DELAY = re.compile(r"\s*([0-9]{0,9})")
_NAMED = "[aria-label], [aria-labelledby], [title], title, img[alt]:not([alt=''])"


def html_notes(
    document: Document,
    found: dict[str, list[Element]],
    stray_canonical: str,
    relative_hreflang: str,
) -> HtmlNotes:
    """`found` holds the page's `meta`, `title` and `form` elements."""
    doc = document.doc
    metas = found["meta"]
    root, body = (doc.select_one(tag) for tag in ("html", "body"))
    titles = sum(each.namespace is Namespace.HTML for each in found["title"])
    descriptions = sum((each.attr("name") or "").lower() == "description" for each in metas)
    refresh_to, refresh_after = _refresh(document, metas)
    return HtmlNotes(
        lang=_attribute(root, "lang")[:35] or _attribute(root, "xml:lang")[:35],
        extra_titles=max(titles - 1, 0),
        extra_descriptions=max(descriptions - 1, 0),
        stray_canonical=stray_canonical[:_MAX_TEXT],
        relative_hreflang=relative_hreflang[:_MAX_TEXT],
        refresh_to=refresh_to,
        refresh_after=refresh_after,
        insecure_form=_insecure_form(document, found["form"])[:_MAX_TEXT],
        nameless_links=_nameless_links(document),
        is_listing=not _LISTING_CLASSES.isdisjoint(_attribute(body, "class").split()),
    )


def _attribute(element: Element | None, name: str) -> str:
    return "" if element is None else (element.attr(name) or "").strip()


def _refresh(document: Document, metas: list[Element]) -> tuple[str, int]:
    """One in `noscript` does not count: search engines run scripts."""
    contents = [
        each.attr("content") or ""
        for each in metas
        if _attribute(each, "http-equiv").lower() == "refresh" and each.closest("noscript") is None
    ]
    for content in (*document.headers.get_all("refresh"), *contents):
        href = refresh_target(content)
        delay = _DELAY.match(content)
        if href and (url := resolve_url(document.base_url, href)) and url != document.url:
            return url, int(delay[1]) if delay and delay[1] else 0
    return "", 0


def _insecure_form(document: Document, forms: list[Element]) -> str:
    """An http page's form to its own site is left to the check for http, unless for a password."""
    for form in forms:
        action = _attribute(form, "action")
        url = resolve_url(document.base_url, action) if action else document.url
        if url and url.startswith("http:"):
            elsewhere = origin_of(url) != origin_of(document.url)
            if elsewhere or form.select_one("input[type=password i]") is not None:
                return url
    return ""


def _nameless_links(document: Document) -> tuple[str, ...]:
    """An icon with a label has no text either, so the elements must be looked at again."""
    textless = [link for link in document.links if not link.text]
    if all(link.kind != "a" or link.url == document.url for link in textless):
        return ()
    urls: dict[str, None] = {}
    for anchor in document.doc.select("a"):
        if anchor.text.strip():
            continue
        href = _attribute(anchor, "href")
        if not href or href.startswith("#") or _has_name(anchor) or _held_another(anchor):
            continue
        if (url := resolve_url(document.base_url, href)) and url != document.url:
            urls[url] = None
            if len(urls) == _MAX_NAMELESS:
                break
    return tuple(urls)


def _held_another(anchor: Element) -> bool:
    """Of a link that is written inside its twin, a parser leaves an empty shell in front."""
    after = anchor.next_sibling
    inner = next(after.iter_elements("a"), None) if isinstance(after, Element) else None
    return inner is not None and inner.attr("href") == anchor.attr("href") and inner != after


def _has_name(anchor: Element) -> bool:
    if any(_attribute(anchor, name) for name in ("aria-label", "aria-labelledby", "title")):
        return True
    return anchor.attr("aria-hidden") == "true" or anchor.select_one(_NAMED) is not None
