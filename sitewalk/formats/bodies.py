"""The Markdown of a stored page, from the best that its store holds."""

from __future__ import annotations

from collections.abc import Collection, Container, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple
from zlib import crc32

import msgspec

from sitewalk.errors import UsageError
from sitewalk.extract.boilerplate import Boilerplate
from sitewalk.extract.content import main_content, slots
from sitewalk.extract.document import Document
from sitewalk.extract.slots import Slots
from sitewalk.formats.repeats import Quotes
from sitewalk.headers import Headers
from sitewalk.logs import log
from sitewalk.standards.charsets import decode
from sitewalk.store import Store
from sitewalk.store.query import Query
from sitewalk.store.rows import chunks
from sitewalk.tasks import SLOTS, Record

_BATCH = 20


class _Stored(msgspec.Struct):
    """What a crawl keeps beside a page's Markdown."""

    outline: Any = None
    slots: Slots | None = msgspec.field(default=None, name=SLOTS)


_STORED = msgspec.json.Decoder(_Stored)


class Body(NamedTuple):
    text: str
    anchors: dict[int, str]
    """By line: the anchor of the heading, or of the PDF's page, that starts there."""
    is_markdown: bool


class Bodies:
    """Reads the body of each page of one store, without its template's boilerplate."""

    def __init__(self, store: Store) -> None:
        best = next((part for part in ("markdown", "html", "text") if part in store.contents), None)
        if best is None:
            raise UsageError(f"{store.name} holds no content: crawl with --bodies markdown")
        if best == "text":
            log.warning(
                "%s holds plain text only; crawl with --bodies markdown for headings and links",
                store.name,
            )
        self.parts = {best, "charset", "markdown", "data"}
        """What to read of each record."""
        self._store = store
        self._content_by = store.options.scrape.content

    def of(self, record: Record, beside: Container[str] = ()) -> Body | None:
        """Return a page's body. A listing loses its quotes of the pages that it stands `beside`."""
        if not record.ok:
            return None
        body, found = self._read(record)
        if body is None or found is None:
            return body
        boilerplate, quotes = self._site
        unwanted = quotes.keys_in(record.url, found, body.text, beside, boilerplate)
        return Body(*boilerplate.cleaned(found, body.text, body.anchors, unwanted), True)

    @cached_property
    def _site(self) -> tuple[Boilerplate, Quotes]:
        """Learn from the whole crawl, whatever is exported, in an order that is no crawl's."""
        quotes = Quotes()
        pages = (each for each in self._store.records(Query()) if each.ok)
        order = sorted((crc32(each.url.encode()), each.url, each.seq) for each in pages)

        def read_all() -> Iterator[Slots]:
            for record in in_order(self._store, [seq for _, _, seq in order], self.parts):
                if found := self._read(record)[1]:
                    quotes.add(record.url, found)
                    yield found

        return Boilerplate(read_all()), quotes

    def _read(self, record: Record) -> tuple[Body | None, Slots | None]:
        if record.markdown is not None:
            stored = _STORED.decode(record.data or "{}")
            try:
                anchors = dict(stored.outline or ())
            except (TypeError, ValueError):  # a user's extractor has that name
                anchors = {}
            return Body(record.markdown, anchors, True), stored.slots
        if record.html is not None:
            headers = Headers({"Content-Type": record.content_type or "text/html"})
            html = decode(record.html, record.charset or "utf-8")
            document = Document(record.url, html, headers=headers)
            document.content_by = self._content_by
            content = main_content(document)
            return Body(content.markdown, dict(content.outline), True), slots(document)
        return (None if record.text is None else Body(record.text, {}, False)), None


def in_order(store: Store, seqs: Sequence[int], parts: Collection[str]) -> Iterator[Record]:
    """Yield the records with these numbers, with few bodies in memory at once."""
    for some in chunks(seqs, _BATCH):
        yield from sorted(store.records_at(some, parts), key=lambda record: some.index(record.seq))
