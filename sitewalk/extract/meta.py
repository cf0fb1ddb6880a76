"""What a page tells search engines and social sites, and what an audit needs of its HTML."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from turbohtml import Element, Namespace

from sitewalk.extract.content import hidden_letters
from sitewalk.extract.details import Alternate, HtmlNotes, MetaTags
from sitewalk.extract.directives import robots_directives
from sitewalk.extract.links import paging_rel, refresh_target
from sitewalk.extract.schema import meta_tags
from sitewalk.extract.script_links import script_links
from sitewalk.extract.template import signature
from sitewalk.standards.charsets import HTML_TYPES, media_type
from sitewalk.standards.indexing import header_links
from sitewalk.standards.urls import origin_of, resolve_url

if TYPE_CHECKING:
    from sitewalk.extract.document import Document

_MAX_NAMELESS = 20
_MAX_TEXT = 500
_LISTING_CLASSES = frozenset(("archive", "blog", "paged", "search-results"))
"""What WordPress puts on the `body` of a page that lists other pages."""
_DELAY = re.compile(r"\s*([0-9]{1,9})")
_NAMED = "[aria-label], [aria-labelledby], [title], title, img[alt]:not([alt=''])"


def meta(document: Document) -> MetaTags:
    """Read a page's tags. As for search engines, a canonical or hreflang must be in the `head`."""
    tags = meta_tags(document)
    canonicals: list[str] = []
    strays: list[str] = []
    relative = []
    alternates = []
    for element in document.doc.select("link"):
        rels = _attribute(element, "rel").lower().split()
        language = element.attr("hreflang")
        is_alternate = "alternate" in rels and language is not None
        href = element.attr("href")
        if not href or not ("canonical" in rels or is_alternate):
            continue
        if _is_for_another_use(element, is_canonical="canonical" in rels):
            continue
        url = resolve_url(document.base_url, href) or href
        in_head = element.closest("head") is not None
        if "canonical" in rels and in_head:
            canonicals.append(url)
        elif "canonical" in rels:
            strays.append(url)
        elif in_head:
            alternates.append(Alternate(_attribute(element, "hreflang"), url))
            if url != href and not resolve_url(None, href):
                relative.append(href)
    for href, _ in header_links(document.headers.get_all("link"), "canonical"):
        canonicals.append(resolve_url(document.url, href) or href)
    paging = _paging(document)
    return MetaTags(
        canonical=next(iter(canonicals), None),
        canonical_count=len(set(canonicals)),
        robots=robots_directives(document),
        open_graph=_prefixed(tags, "og:"),
        twitter_card=_prefixed(tags, "twitter:"),
        hreflang=alternates,
        viewport=tags.get("viewport"),
        html=_html_notes(document, next(iter(strays), ""), next(iter(relative), "")),
        next=paging.get("next"),
        prev=paging.get("prev"),
    )


def _is_for_another_use(link: Element, *, is_canonical: bool) -> bool:
    """Say whether Google ignores it, as it does a feed's hreflang, or a canonical with `media`."""
    if is_canonical:
        return any(link.attr(name) for name in ("hreflang", "lang", "media", "type"))
    media = media_type(link.attr("type"))
    return bool(link.attr("media")) or media not in (None, *HTML_TYPES, "application/pdf")


def _paging(document: Document) -> dict[str, str]:
    """Return the URLs of the next and the previous page. An `a` to the page itself is a button."""
    found: dict[str, str] = {}
    for link in document.links:
        rel = link.rel and paging_rel(link.rel)
        if rel and not (link.url == document.url and (link.kind == "a" or link.fragment)):
            found.setdefault(rel, link.url)
    return found


def _prefixed(tags: dict[str, str], prefix: str) -> dict[str, str]:
    return {name[len(prefix) :]: value for name, value in tags.items() if name.startswith(prefix)}


def _html_notes(document: Document, stray_canonical: str, relative_hreflang: str) -> HtmlNotes:
    """Note what an audit could not learn from a page's links or text."""
    doc = document.doc
    metas = doc.select("meta")
    root = doc.select_one("html")
    body = doc.select_one("body")
    titles = sum(each.namespace is Namespace.HTML for each in doc.select("title"))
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
        insecure_form=_insecure_form(document)[:_MAX_TEXT],
        nameless_links=_nameless_links(document),
        is_listing=not _LISTING_CLASSES.isdisjoint(_attribute(body, "class").split()),
        template=signature(document),
        hidden_letters=hidden_letters(document),
        script_links=script_links(document),
    )


def _attribute(element: Element | None, name: str) -> str:
    return "" if element is None else (element.attr(name) or "").strip()


def _refresh(document: Document, metas: list[Element]) -> tuple[str, int]:
    """Return a refresh's URL and delay. Search engines run scripts, so `noscript` is left out."""
    contents = [
        each.attr("content") or ""
        for each in metas
        if _attribute(each, "http-equiv").lower() == "refresh" and each.closest("noscript") is None
    ]
    for content in (*document.headers.get_all("refresh"), *contents):
        href = refresh_target(content)
        url = resolve_url(document.base_url, href) if href else None
        if url is None or url == document.url:
            continue
        delay = _DELAY.match(content)
        return url, int(delay[1]) if delay else 0
    return "", 0


def _insecure_form(document: Document) -> str:
    """Return the first http URL to which a form sends a password, or anything to another site."""
    for form in document.doc.select("form"):
        action = _attribute(form, "action")
        url = resolve_url(document.base_url, action) if action else document.url
        if url is None or not url.startswith("http:"):
            continue
        elsewhere = origin_of(url) != origin_of(document.url)
        if elsewhere or form.select_one("input[type=password i]") is not None:
            return url
    return ""


def _nameless_links(document: Document) -> tuple[str, ...]:
    """Return the URLs of links that have no text and no label."""
    textless = [link for link in document.links if not link.text]
    if all(link.kind != "a" or link.url == document.url for link in textless):
        return ()
    urls: dict[str, None] = {}
    for anchor in document.doc.select("a"):
        if anchor.text.strip():
            continue
        href = _attribute(anchor, "href")
        if not href or href.startswith("#"):
            continue
        if _has_name(anchor) or _is_split_off(anchor):
            continue
        if (url := resolve_url(document.base_url, href)) and url != document.url:
            urls[url] = None
            if len(urls) == _MAX_NAMELESS:
                break
    return tuple(urls)


def _is_split_off(anchor: Element) -> bool:
    """Say whether this is the empty link that a parser leaves where a link held its own twin."""
    after = anchor.next_sibling
    if not isinstance(after, Element):
        return False
    inner = next(after.iter_elements("a"), None)
    return inner is not None and inner.attr("href") == anchor.attr("href")


def _has_name(anchor: Element) -> bool:
    if any(_attribute(anchor, name) for name in ("aria-label", "aria-labelledby", "title")):
        return True
    return anchor.attr("aria-hidden") == "true" or anchor.select_one(_NAMED) is not None
