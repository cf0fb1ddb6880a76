"""In a consumer: a response as a page, with a note in its data of what could not be read."""

from __future__ import annotations

from typing import Any

from sitewalk.errors import Unread
from sitewalk.extract.document import Document
from sitewalk.extract.media import as_html, obstacle
from sitewalk.tasks import Record


def readable_page(
    response: Document, record: Record, data: dict[str, Any], *, has_body: bool, max_body: int
) -> Document | None:
    """A document that cannot be read is not a failure, since its URL works."""
    is_too_large = (record.size or 0) > max_body
    if not has_body:  # it was not worth downloading, or the request was a HEAD
        reason = obstacle(response.content_type, response.url, fits=not is_too_large)
        _note(Unread(reason) if reason else None, record, data)
        return None
    try:
        if record.truncated and (record.size or 0) < max_body:
            page = _part_of(response)
        else:
            page = as_html(response, is_whole=not record.truncated)
    except Unread as error:
        _note(error, record, data)
        return None
    _note(page.unread if page else None, record, data)
    return page


def _note(unread: Unread | None, record: Record, data: dict[str, Any]) -> None:
    if unread and record.ok:
        data["unread"] = {"reason": unread.reason, "message": str(unread)}


def _part_of(response: Document) -> Document | None:
    try:
        return as_html(response, is_whole=False)
    except Unread as error:
        raise Unread("damaged", "its body broke off") from error
