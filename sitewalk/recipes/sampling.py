"""Which pages to fetch, so that the learner sees a site's listings, its records and the rest."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from itertools import islice, takewhile
from urllib.parse import urlsplit

from turbohtml import Element

from sitewalk.extract.document import Document
from sitewalk.recipes.details import query_names
from sitewalk.recipes.locators import attribute_of
from sitewalk.recipes.selectors import step_of
from sitewalk.recipes.spots import Page
from sitewalk.standards.urls import host_of

MAX_SAMPLES = 48
_ROUND = 12
_FILE = re.compile(
    r"\.(?:jpe?g|png|gif|svg|webp|pdf|zip|gz|xml|rss|atom|json|css|js|mp[34])$", re.I
)


def wanted_samples(
    documents: Sequence[Document], asked: Collection[str], seeds: int = 1
) -> list[str]:
    """Return the next URLs to fetch, or nothing once the pages are enough to learn from.

    `asked` has every URL that was requested or refused so far.
    """
    pages = [Page(document) for document in documents if document.is_html]
    room = min(_ROUND, MAX_SAMPLES + seeds - len(asked))
    if not pages or room <= 0:
        return []
    taken = {*asked, *(page.url for page in pages)}
    lists = _link_lists(pages, seeds)
    wanted: list[str] = []
    while len(wanted) < room:
        unfinished = [each for each in lists if not taken.issuperset(each.urls)]
        if not unfinished:
            break
        best = max(unfinished, key=lambda each: each.worth / (1 + 0.6 * len(taken & {*each.urls})))
        wanted.append(best.next_url(taken))
        taken.add(wanted[-1])
    return wanted


@dataclass
class _LinkList:
    """The links that stand at one place on the pages, and what a sample of them is worth."""

    urls: dict[str, None] = field(default_factory=dict)
    worth: float = 0.0

    def next_url(self, taken: set[str]) -> str:
        """Return a URL that is not taken, from another part of the list each time."""
        left = [url for url in self.urls if url not in taken]
        return left[int((len(self.urls) - len(left)) * 0.618 % 1 * len(left))]


def _link_lists(pages: Sequence[Page], seeds: int) -> list[_LinkList]:
    hosts = {host_of(page.url) for page in pages[:seeds]}
    home = pages[0].url
    linkers = Counter(url for page in pages for url in page.document.followed_urls)
    lists: dict[Hashable, _LinkList] = {}
    for n, page in enumerate(pages):
        for place, anchors in _anchors_by_place(page, hosts).items():
            url, anchor = next(iter(anchors.items()))
            worth = math.log2(1 + min(len(anchors), 30)) * (1 + 2 * _likeness(url, home))
            worth *= 2 if n < seeds else 1
            worth *= 0.4 if page.is_frame(anchor) else 1
            worth *= 0.5 if len(pages) > 3 and linkers[url] > 0.8 * len(pages) else 1
            worth /= 1 + len(query_names(url) - query_names(home))
            found = lists.setdefault(place, _LinkList())
            found.urls.update(dict.fromkeys(anchors))
            found.worth = max(found.worth, worth)
    return list(lists.values())


def _anchors_by_place(page: Page, hosts: set[str]) -> dict[Hashable, dict[str, Element]]:
    places: dict[Hashable, dict[str, Element]] = {}
    for anchor in page.doc.select("a[href]"):
        url = attribute_of(anchor, "href", page.document)
        if url not in page.document.followed_urls or host_of(url) not in hosts:
            continue
        if not _FILE.search(urlsplit(url).path):
            line = [anchor, *islice(anchor.ancestors, 3)]
            steps = tuple(step_of(each) for each in line if isinstance(each, Element))
            places.setdefault((steps, query_names(url)), {}).setdefault(url, anchor)
    return places


def _likeness(url: str, home: str) -> float:
    """Rate from 0 to 1 how much a URL is like the first seed's, or below it."""
    path, own = (re.sub(r"\d+", "0", urlsplit(each).path) for each in (url, home))
    shared = list(takewhile(lambda pair: pair[0] == pair[1], zip(path, own, strict=False)))
    return (len(shared) / len(own)) ** 2 if len(own) > 1 else 0.0
