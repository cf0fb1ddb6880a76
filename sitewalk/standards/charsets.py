"""Media types and character encodings, as browsers read them."""

from __future__ import annotations

import re
from functools import lru_cache

_CHARSET = re.compile(r""";\s*charset\s*=\s*["']?\s*([^"';,\s]+)""", re.I)
_MEDIA = re.compile(r"\s*([\w.+-]+/[\w.+-]+)", re.A)
_BOMS = ((b"\xef\xbb\xbf", "utf-8"), (b"\xff\xfe", "utf-16le"), (b"\xfe\xff", "utf-16be"))

HTML_TYPES = ("text/html", "application/xhtml+xml")


@lru_cache(maxsize=32)
def media_type(content_type: str | None) -> str | None:
    """Return `text/html` for `Text/HTML; charset=x`, and None for a missing or junk header."""
    match = _MEDIA.match(content_type or "")
    return match[1].lower() if match else None


@lru_cache(maxsize=32)
def declared_charset(content_type: str | None) -> str | None:
    match = _CHARSET.search(content_type or "")
    return match[1] if match else None


def decode(body: bytes, label: str) -> str:
    """Decode by the WHATWG standard. A BOM beats the label, and an unknown label means UTF-8."""
    for bom, name in _BOMS:
        if body.startswith(bom):
            return body[len(bom) :].decode(name, "replace")
    if label.lower() != "utf-8":
        import turbohtml.detect  # noqa: F401 - registers the whatwg-* codecs

        try:
            return body.decode(f"whatwg-{label}")
        except (LookupError, ValueError):
            pass
    return body.decode("utf-8", "replace")
