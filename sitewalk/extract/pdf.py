"""A PDF as HTML, in which each page is an element with the id `page=N`. It runs in a child."""

from __future__ import annotations

import ctypes
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

from sitewalk.errors import Unread
from sitewalk.extract.pdf_damage import damaged_pages
from sitewalk.extract.pdf_forms import fill_in
from sitewalk.extract.pdf_layout import Sheet, mark_bookmarked, to_html
from sitewalk.extract.pdf_rules import RuleReader
from sitewalk.extract.pdf_tables import with_tables
from sitewalk.extract.pdf_text import lines_of

_MAX_BOOKMARKS = 20_000
_MAX_STAMP = 100


def convert(body: bytes, max_text: int) -> tuple[str, Unread | None]:
    """Return a PDF's HTML, and why a part of it is missing, if one is."""
    try:
        with closing(pdfium.PdfDocument(body)) as pdf:
            pdf.init_forms()
            sheets = list(_sheets(pdf, max_text))
            damaged = max(damaged_pages(pdf), sum(sheet.is_damaged for sheet in sheets))
            title = ""
            with suppress(UnicodeError):
                title = pdf.get_metadata_value("Title")
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Unread("encrypted", "it needs a password") from None
        raise Unread("damaged", str(error)) from None
    if not any(sheet.lines for sheet in sheets):
        raise Unread("damaged" if damaged else "scanned", "none of its pages has text")
    return to_html(sheets, title), _missing(sheets, damaged)


def _missing(sheets: list[Sheet], damaged: int) -> Unread | None:
    if damaged:
        return Unread("partly_damaged", f"{damaged} of its {len(sheets)} pages cannot be read")
    scans = sum(sheet.is_picture for sheet in sheets)
    if scans > sheets[0].is_picture:  # a picture on the cover is no scan
        message = f"{scans} of its {len(sheets)} pages have a picture and no text"
        return Unread("partly_scanned", message)
    if all(sheet.is_stamped for sheet in sheets):
        message = "each of its pages is a picture, with no more text than a stamp"
        return Unread("partly_scanned", message)
    return None


def _sheets(pdf: Any, max_text: int) -> Iterator[Sheet]:
    rule_reader = RuleReader()
    bookmarks = _bookmarks(pdf)
    size = 0
    for number in range(len(pdf)):
        try:
            with closing(pdf[number]) as page:
                sheet = _sheet(pdf, page, bookmarks[number], rule_reader)
        except pdfium.PdfiumError:
            sheet = Sheet([], [], is_damaged=True)
        size += sum(len(line.text) for line in sheet.lines)
        if size > max_text:
            raise Unread("too_complex", f"it has over {max_text:,} characters")
        yield sheet


def _sheet(pdf: Any, page: Any, bookmarks: list[tuple[int, str]], rule_reader: RuleReader) -> Sheet:
    with closing(page.get_textpage()) as text:
        lines = list(lines_of(text))
        links = list(_links(pdf, page, text))
    mark_bookmarked([line for line, _ in lines], bookmarks)
    if pdf.formenv:
        fill_in(lines, pdf.formenv.raw, page.raw)
    rules = rule_reader.read(page.raw) if len(lines) > 1 else []
    sheet = Sheet(with_tables(lines, rules), links)
    if not sheet.lines:
        sheet.is_picture = any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    elif sum(len(line.text) for line in sheet.lines) <= _MAX_STAMP:
        half = page.get_width() * page.get_height() / 2
        boxes = (each.get_bounds() for each in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
        sheet.is_stamped = any((x2 - x1) * (y2 - y1) > half for x1, y1, x2, y2 in boxes)
    return sheet


def _links(pdf: Any, page: Any, text: Any) -> Iterator[tuple[str, str]]:
    """Yield each link's target and its text."""
    position = ctypes.c_int(0)
    link = raw.FPDF_LINK()
    box = raw.FS_RECTF()
    target = ctypes.create_string_buffer(8192)
    while raw.FPDFLink_Enumerate(page.raw, position, link):
        action = raw.FPDFLink_GetAction(link)
        target.value = b""
        kind = raw.FPDFAction_GetType(action) if action else None
        if kind == raw.PDFACTION_URI:
            raw.FPDFAction_GetURIPath(pdf.raw, action, target, len(target))
        elif kind == raw.PDFACTION_REMOTEGOTO:
            raw.FPDFAction_GetFilePath(action, target, len(target))
        if target.value:
            raw.FPDFLink_GetAnnotRect(link, box)
            bottom, top = sorted((box.bottom, box.top))
            middle = (bottom + top) / 2
            margin = (top - bottom) / 4
            words = text.get_text_bounded(box.left, middle - margin, box.right, middle + margin)
            yield target.value.decode(errors="replace"), words


def _bookmarks(pdf: Any) -> dict[int, list[tuple[int, str]]]:
    """Return, by page, the level and the title of each bookmark."""
    found = defaultdict(list)
    for bookmark in islice(pdf.get_toc(), _MAX_BOOKMARKS):
        place = bookmark.get_dest()
        at = place.get_index() if place else None
        if at is not None:
            with suppress(UnicodeError):
                found[at].append((bookmark.level + 1, bookmark.get_title()))
    return found
