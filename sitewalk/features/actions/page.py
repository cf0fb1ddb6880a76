"""In a consumer: the links whose markup or token says that they act."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from sitewalk.consumer.hooks import PageHook
from sitewalk.consumer.messages import Attachment, Job, Outcome
from sitewalk.extract.links import link_elements
from sitewalk.features.actions.rules import is_clear_verb, token_in
from sitewalk.standards.urls import route_of, target_of

if TYPE_CHECKING:
    from turbohtml import Element

    from sitewalk.extract.document import Document

ACTING_LINKS = Attachment("actions", dict)
"""What shows that each acts, by URL."""

_METHOD_ATTRIBUTES = ("data-method", "data-turbo-method", "data-ajax-method", "data-request-method")
_BY_TEXT = "the link's text"
WEAK_SIGNS = (*_METHOD_ATTRIBUTES, _BY_TEXT)
"""A plain link to the same URL outweighs these. Rails shows and deletes a record at one URL."""
_CONFIRMS = re.compile(r"confirm\w*\s*\(", re.I)
_CONFIRMING_CLASS = re.compile(r"confirm(?:ation)?(?![a-z])", re.I)
_SCRIPTED_METHOD = re.compile(r"(?:data-)?hx-(?:post|put|patch|delete)|data-(?:task-)?post")


class FindActions(PageHook):
    """Reports a page's links that act, whether or not a handler goes on to enqueue them."""

    def __init__(self, seed_tokens: set[str]) -> None:
        self._seed_tokens = seed_tokens

    def inspect_page(self, job: Job, page: Document, outcome: Outcome) -> None:
        acting: dict[str, str] = {}
        plain = set()
        elements, hrefs = link_elements(page)
        for element, href, url in zip(elements, hrefs, page.resolver.each(hrefs), strict=True):
            if url and href and page.hash_routes:
                url += route_of(href)
            if url is None or url == page.url or target_of(url) == "/":
                continue
            sign = token_in(url, self._seed_tokens) or _sign_of(element)
            if sign is None:
                plain.add(url)
            elif url not in acting or acting[url] in WEAK_SIGNS:
                acting[url] = sign
        for url in plain:
            if acting.get(url) in WEAK_SIGNS:
                del acting[url]
        if acting:
            ACTING_LINKS.put(outcome, acting)
        if any(sign in WEAK_SIGNS for sign in acting.values()):
            job.repeats_links = True  # a plain link on a later page must still reach the producer


def _sign_of(link: Element) -> str | None:
    """Name what makes a link ask first, send another method, or read as a command."""
    for name in _METHOD_ATTRIBUTES:
        if (link.attr(name) or "get").strip().lower() != "get":
            return name
    for name in link.attrs:
        if "confirm" in name or _SCRIPTED_METHOD.fullmatch(name):
            return name[:40]
        if name.startswith(("on", "@", "x-on", "v-on")) and _CONFIRMS.search(link.attr(name) or ""):
            return "confirm("
    if _CONFIRMING_CLASS.search(link.attr("class") or ""):
        return "a class that asks to confirm"
    is_command = "?" in (link.attr("href") or "") and is_clear_verb(link.text)
    return _BY_TEXT if is_command else None
