"""Finding the pages of a PDF whose contents are broken. PDFium shows them as blank, or in part.

It has no call that tells. But a copy that it saves is decrypted, and has each object in one plain
form, so that the contents can be looked at there.
"""

from __future__ import annotations

import re
import zlib
from io import BytesIO
from typing import Any

from pypdfium2 import PdfiumError, raw

_OBJECT = re.compile(rb"\n(\d+) 0 obj\r\n")
_PAGE = re.compile(rb"/Type/Page\b")
_CONTENTS = re.compile(rb"/Contents(?: (\d+) 0 R|\[([\d R]*)\])")
_REFERENCE = re.compile(rb"(\d+) 0 R")
_DEFLATED = re.compile(rb"/Filter\[?/FlateDecode")
_STEP = 4096


def damaged_pages(pdf: Any) -> int:
    """Count the pages whose contents are missing, or do not inflate."""
    copy = BytesIO()
    try:
        pdf.save(copy, flags=raw.FPDF_REMOVE_SECURITY)
    except PdfiumError:
        return 0
    _, *parts = _OBJECT.split(copy.getvalue())
    objects = dict(zip(parts[::2], parts[1::2], strict=True))
    count = 0
    for each in objects.values():
        head, is_stream, _ = each.partition(b">>stream\r\n")
        if not is_stream and _PAGE.search(head) and (contents := _CONTENTS.search(head)):
            numbers = _REFERENCE.findall(contents[0])
            count += any(_is_broken(objects.get(number)) for number in numbers)
    return count


def _is_broken(content: bytes | None) -> bool:
    if content is None:
        return True
    head, _, data = content.partition(b">>stream\r\n")
    data = data.rpartition(b"\r\nendstream")[0]
    if not _DEFLATED.search(head):
        return False
    inflater = zlib.decompressobj()
    try:
        for at in range(0, len(data), _STEP):  # so that little is in memory at once
            inflater.decompress(data[at : at + _STEP])
    except zlib.error:
        return True
    return False
