"""The Markdown of a stored page, from the best that its store holds."""

from __future__ import annotations

from typing import NamedTuple

from sitewalk.errors import UsageError
from sitewalk.extract.content import main_content
from sitewalk.extract.document import Document
from sitewalk.headers import Headers
from sitewalk.logs import log
from sitewalk.standards.charsets import decode
from sitewalk.store import Store
from sitewalk.tasks import Record


class Body(NamedTuple):
    text: str
    anchors: dict[int, str]
    """By line: the anchor of the heading, or of the PDF's page, that starts there."""
    is_markdown: bool


class Bodies:
    """Reads the body of each page of one store."""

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
        self._content_by = store.options.scrape.content

    def of(self, record: Record) -> Body | None:
        if not record.ok:
            return None
        if record.markdown is not None:
            outline = record.details().get("outline")
            try:
                return Body(record.markdown, dict(outline or ()), True)
            except (TypeError, ValueError):  # a user's extractor has that name
                return Body(record.markdown, {}, True)
        if record.html is not None:
            headers = Headers({"Content-Type": record.content_type or "text/html"})
            html = decode(record.html, record.charset or "utf-8")
            document = Document(record.url, html, headers=headers)
            document.content_by = self._content_by
            content = main_content(document)
            return Body(content.markdown, dict(content.outline), True)
        return None if record.text is None else Body(record.text, {}, False)
