"""The media types that are read, in one table.

A reader gives a response as an HTML document, so that links, text, Markdown and the extractors need
no other code for it. A transport downloads a page's body only if its type has a row here.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sitewalk.extract.document import Document

READERS: dict[str, str | None] = {
    "text/html": None,
    "application/xhtml+xml": None,
}
"""By media type: a module of this package with `read(document) -> Document`, or None for HTML."""


def as_html(document: Document) -> Document | None:
    """None for a type that has no reader. A body with no type is read if it starts like markup."""
    module = READERS.get(document.content_type or "")
    if module is None:
        return document if document.is_html else None
    page: Document = importlib.import_module(f"sitewalk.extract.{module}").read(document)
    return page
