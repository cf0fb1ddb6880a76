"""The program that runs PDFium. It takes a length and a PDF, and answers with a line of JSON."""

from __future__ import annotations

import ctypes
import json
import os
import re
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice
from queue import SimpleQueue
from typing import Any

from sitewalk.extract.pdf_layout import Line, Sheet, to_html

_FIXED_WIDTH = re.compile(rb"(?i)mono|courier|consol|menlo|cmtt|sftt|typewriter|NimbusMon")
_MAX_BOOKMARKS = 20_000
_MAX_TEXT = 20_000_000
_MAX_STAMP = 100


def answer(body: bytes) -> dict[str, str]:
    try:
        import pypdfium2 as pdfium
    except ImportError as error:
        return {"reason": "missing_extra", "message": f"pypdfium2 cannot be imported: {error}"}
    try:
        with closing(pdfium.PdfDocument(body)) as pdf:
            sheets = []
            size = 0
            for page in pdf:
                with closing(page):
                    sheet = _sheet(pdfium.raw, pdf, page)
                sheets.append(sheet)
                size += sum(len(line.text) for line in sheet.lines)
                if size > _MAX_TEXT:
                    return {"reason": "too_complex", "message": "it has over 20 MB of text"}
            _add_bookmarks(pdf, sheets)
            title = ""
            with suppress(UnicodeError):
                title = pdf.get_metadata_value("Title")
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            return {"reason": "encrypted", "message": "it needs a password"}
        return {"reason": "damaged", "message": str(error)}
    if not size:
        return {"reason": "scanned", "message": "none of its pages has text"}
    found = {"html": to_html(sheets, title)}
    scans = sum(sheet.is_picture for sheet in sheets)
    if scans > sheets[0].is_picture:  # a picture on the cover is no scan
        message = f"{scans} of its {len(sheets)} pages have a picture and no text"
        found |= {"reason": "partly_scanned", "message": message}
    elif all(sheet.is_stamped for sheet in sheets):
        message = "each of its pages is a picture, with no more text than a stamp"
        found |= {"reason": "partly_scanned", "message": message}
    return found


def _sheet(raw: Any, pdf: Any, page: Any) -> Sheet:
    with closing(page.get_textpage()) as text:
        sheet = Sheet(list(_lines(raw, text)), list(_links(raw, pdf, page, text)))
    if not sheet.lines:
        sheet.is_picture = any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    elif sum(len(line.text) for line in sheet.lines) <= _MAX_STAMP:
        half = page.get_width() * page.get_height() / 2
        boxes = (each.get_bounds() for each in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
        sheet.is_stamped = any((x2 - x1) * (y2 - y1) > half for x1, y1, x2, y2 in boxes)
    return sheet


def _lines(raw: Any, text: Any) -> Iterator[Line]:
    handle = text.raw
    start = 0
    x = ctypes.c_double()
    y = ctypes.c_double()
    matrix = raw.FS_MATRIX()
    font = ctypes.create_string_buffer(128)

    def look(offset: int) -> tuple[float, float, float, bool]:
        at = raw.FPDFText_GetCharIndexFromTextIndex(handle, offset)
        raw.FPDFText_GetCharOrigin(handle, at, x, y)
        raw.FPDFText_GetMatrix(handle, at, matrix)
        size = raw.FPDFText_GetFontSize(handle, at) * (matrix.c**2 + matrix.d**2) ** 0.5
        font.value = b""
        raw.FPDFText_GetFontInfo(handle, at, font, len(font), None)
        return x.value, y.value, round(abs(size), 1), bool(_FIXED_WIDTH.search(font.value))

    for line in text.get_text_range(errors="replace").split("\r\n"):
        length = len(line.encode("utf-16-le")) // 2
        if line.strip():
            left, top, size, is_fixed = look(start + len(line) - len(line.lstrip()))
            _, bottom, last_size, ends_fixed = look(
                start + length - 1 - len(line) + len(line.rstrip())
            )
            is_code = is_fixed and ends_fixed
            yield Line(line, left, top, bottom, size, min(size, last_size), is_code)
        start += length + 2


def _links(raw: Any, pdf: Any, page: Any, text: Any) -> Iterator[tuple[str, str]]:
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


def _add_bookmarks(pdf: Any, sheets: list[Sheet]) -> None:
    for bookmark in islice(pdf.get_toc(), _MAX_BOOKMARKS):
        place = bookmark.get_dest()
        at = place.get_index() if place else None
        if at is not None and at < len(sheets):
            with suppress(UnicodeError):
                sheets[at].bookmarks.append((bookmark.level + 1, bookmark.get_title()))


def main(memory: int, seconds: int) -> None:
    with suppress(ImportError, ValueError, OSError):  # Windows and macOS have no such limit
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    bodies: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_receive, args=[bodies], daemon=True).start()
    # The parent keeps the time. The alarm ends this process if the parent is stopped.
    alarm = getattr(signal, "alarm", int)
    while True:
        body = bodies.get()
        alarm(seconds)
        print(json.dumps(answer(body)), flush=True)
        alarm(0)


def _receive(bodies: SimpleQueue[bytes]) -> None:
    """Read the parent's PDFs. When its pipe closes, end this process, even in the middle of one."""
    try:
        while length := sys.stdin.buffer.readline():
            bodies.put(sys.stdin.buffer.read(int(length)))
    finally:
        os._exit(0)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
