"""The texts of a crawl, each once: what chunks and `llms-full.txt` are made of."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterator
from hashlib import sha256
from typing import NamedTuple

from sitewalk.formats.bodies import Bodies, Body, in_order
from sitewalk.formats.repeats import views_of_pages
from sitewalk.logs import log
from sitewalk.safetext import counted
from sitewalk.standards.charsets import HTML_TYPES
from sitewalk.store import Store
from sitewalk.store.query import Query
from sitewalk.tasks import Record


class Text(NamedTuple):
    """One page of a corpus."""

    record: Record
    body: Body
    request: int
    """From 1. A handler may post to one URL many times."""
    digest: bytes
    """The same in two crawls only if the page's chunks are."""


class Corpus:
    """The distinct pages that a query chooses: of duplicates the shortest URL, in any crawl."""

    def __init__(self, store: Store, query: Query, *, without: Container[str] = ()) -> None:
        self._store = store
        self._bodies = Bodies(store)
        self._views = views_of_pages(store, query)
        pages = (each for each in store.records(query) if each.ok and each.url not in without)
        self._order = sorted(
            (len(each.url), each.url, each.seq) for each in pages if each.url not in self._views
        )

    def log_views(self) -> None:
        if self._views:
            views = counted(len(self._views), "view")
            log.info("Left out %s of other pages, such as %s", views, min(self._views))

    def __iter__(self) -> Iterator[Text]:
        urls = {url for _, url, _ in self._order}
        seqs = [seq for _, _, seq in self._order]
        seen: set[bytes] = set()
        requests = Counter[str]()
        has_routes = self._store.options.fetch.hash_routes
        for record in in_order(self._store, seqs, self._bodies.parts):
            if record.digest in seen or (body := self._bodies.of(record, beside=urls)) is None:
                continue
            is_route = has_routes or "#" in record.url
            if is_route and record.content_type in HTML_TYPES:  # an anchor would name a route
                body = body._replace(anchors={})
            content = sha(body.text.replace(f"({record.url}#", "(#"))
            if content not in seen:
                requests[record.url] += 1
                request = requests[record.url]
                facts = (record.url, request, record.title, content, body.anchors, body.is_markdown)
                yield Text(record, body, request, sha(repr(facts)))
            seen.update([content, record.digest or content])


def sha(text: str) -> bytes:
    return sha256(text.encode("utf-8", "replace")).digest()
