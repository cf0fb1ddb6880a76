"""The media types that are read, in one table.

A reader gives a response as an HTML document, so that links, text, Markdown and the extractors need
no other code for it. A transport downloads a page's body only if its type has a row here.
"""

from __future__ import annotations

import importlib
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote

from sitewalk.errors import Unread

if TYPE_CHECKING:
    from sitewalk.extract.document import Document


class Reader(NamedTuple):
    """How a type other than HTML is read."""

    module: str
    """A module of this package with `read(document) -> Document`, which may raise Unread."""
    endings: tuple[str, ...] = ()
    """A file with such a name is of this type, if its server gives only a general one."""
    needs: str | None = None
    """A package of the extra that is named like the module.

    Such a module has `convert(body, max_text)` in place of `read`. It runs in a child process, and
    only on whole files.
    """


def _office(*endings: str) -> Reader:
    return Reader("office", endings, needs="anydoc")


_OPEN_XML = "application/vnd.openxmlformats-officedocument"
_OPEN_DOCUMENT = "application/vnd.oasis.opendocument"

READERS: dict[str, Reader | None] = {
    "text/html": None,
    "application/xhtml+xml": None,
    "application/pdf": Reader("pdf", (".pdf",), needs="pypdfium2"),
    "application/x-pdf": Reader("pdf", needs="pypdfium2"),
    f"{_OPEN_XML}.wordprocessingml.document": _office(".docx"),
    f"{_OPEN_XML}.presentationml.presentation": _office(".pptx"),
    f"{_OPEN_XML}.spreadsheetml.sheet": _office(".xlsx"),
    "application/msword": _office(".doc"),
    "application/vnd.ms-powerpoint": _office(".ppt"),
    "application/vnd.ms-excel": _office(".xls"),
    f"{_OPEN_DOCUMENT}.text": _office(".odt"),
    f"{_OPEN_DOCUMENT}.presentation": _office(".odp"),
    f"{_OPEN_DOCUMENT}.spreadsheet": _office(".ods"),
    "text/markdown": Reader("commonmark", (".md", ".markdown", "/llms.txt", "/llms-full.txt")),
    "text/x-markdown": Reader("commonmark"),
    "text/plain": Reader("plaintext"),
}
"""By media type. HTML needs no reader."""

_GENERAL = (None, "application/octet-stream", "binary/octet-stream", "text/plain")
_MISLABELLED_CSV = "application/vnd.ms-excel"
"""Servers on Windows give CSV files this type."""


def reader_of(media: str | None, url: str) -> Reader | None:
    """Return a type's reader, or None for HTML and for a type that is not read."""
    path = url.partition("?")[0].lower()
    if media in _GENERAL:
        for reader in READERS.values():
            if reader and path.endswith(reader.endings) and path.count("/") > 2:
                return reader
    if media == _MISLABELLED_CSV and path.endswith(".csv"):
        return None
    return READERS.get(media or "")


def is_readable(media: str | None, url: str, *, fits: bool) -> bool:
    """Say whether a body is worth downloading. It `fits` unless known to be past the limit."""
    if reader_of(media, url):
        return obstacle(media, url, fits=fits) is None
    return media in READERS and READERS[media] is None


def obstacle(media: str | None, url: str, *, fits: bool) -> str | None:
    """Return why a document cannot be read, where that is known without looking inside."""
    reader = reader_of(media, url)
    if reader is None:
        return None
    if not _is_installed(reader.needs):
        return "missing_extra"
    if reader.needs and not fits:
        return "too_large"
    return None


def as_html(document: Document, *, is_whole: bool = True) -> Document | None:
    """Return the document as HTML, or None for a type that has no reader."""
    if document.is_html:
        return document
    reader = reader_of(document.content_type, document.url)
    if reader is None:
        return None
    if reason := obstacle(document.content_type, document.url, fits=is_whole):
        raise Unread(reason)
    page = _read(document, reader)
    page.content_by = "markup"
    page.title = page.title or unquote(document.url.partition("?")[0].rpartition("/")[2])[:200]
    return page


def _read(document: Document, reader: Reader) -> Document:
    if reader.needs:
        from sitewalk.extract import child

        return child.read(document, reader.module)
    page: Document = importlib.import_module(f"sitewalk.extract.{reader.module}").read(document)
    return page


@cache
def _is_installed(package: str | None) -> bool:
    return package is None or find_spec(package) is not None
