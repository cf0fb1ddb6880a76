"""A page's images, and whether each has alternative text and a size."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from sitewalk.extract.details import AltStatus, Image, ImageCounts, Images

if TYPE_CHECKING:
    from turbohtml import Element

    from sitewalk.extract.document import Document

_STATUSES: tuple[AltStatus, ...] = ("missing", "decorative", "present")
_MAX_TEXT = 200
_LAZY = re.compile(
    r"(?:data-)?(?:[a-z]+-)?(?:lazy-?(?:load(?:ed)?)?-?(?:src)?|original(?:-src)?)"
    r"|data-(?:src|cfsrc|echo|url|(?:img|image|actual|delayed|orig|defer|ez|lz)-?(?:src|url))"
)
_STAND_IN = re.compile(r"(?i)\b(?:blank|spacer|placeholder|pixel|transparent|lazy|loading|1x1)\b")


def source_of(image: Element) -> str:
    """Return an image's source. A lazy loader keeps the real one in an attribute of its own."""
    src = (image.attr("src") or "").strip()
    names = [name for name in image.attrs if _LAZY.fullmatch(name)]
    if not src or src.startswith("data:") or _STAND_IN.search(src):
        names += sorted(name for name in image.attrs if name.endswith("srcset"))
    for name in names:
        value = (image.attr(name) or "").strip()
        if name.endswith("srcset"):
            value = next(iter(value.split()), "").rstrip(",")
        if not value.startswith("data:") and ("/" in value or "." in value):
            return value
    return src


def _alt_status(alt: str | None) -> AltStatus:
    if alt is None:
        return "missing"
    return "present" if alt.strip() else "decorative"


def images(document: Document) -> Images:
    resolve = document.resolver
    found = []
    for element in document.doc.select("img"):
        src = source_of(element)
        url = resolve(src) if src else None
        alt = element.attr("alt")
        found.append(
            Image(
                src=url or src[:_MAX_TEXT],
                alt_status=_alt_status(alt),
                alt=alt and alt[:_MAX_TEXT],
                width=element.attr("width"),
                height=element.attr("height"),
                loading=(element.attr("loading") or "").lower() or None,
            )
        )
    statuses = [image.alt_status for image in found]
    counts = {status: statuses.count(status) for status in _STATUSES}
    lazy = [image.loading for image in found].count("lazy")
    return Images(found, ImageCounts(total=len(found), **counts, lazy_loaded=lazy))
