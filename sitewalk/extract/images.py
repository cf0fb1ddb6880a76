"""A page's images, and whether each has alternative text and a size."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from sitewalk.extract.details import AltStatus, Image, ImageCounts, Images
from sitewalk.extract.references import hrefs_in, lazy_attributes

if TYPE_CHECKING:
    from turbohtml import Element

    from sitewalk.extract.document import Document

_STATUSES: tuple[AltStatus, ...] = ("missing", "decorative", "present")
_MAX_TEXT = 200
_STAND_IN = re.compile(r"(?i)\b(?:blank|spacer|placeholder|pixel|transparent|lazy|loading|1x1)\b")


def source_of(image: Element) -> str:
    """Return an image's source. A lazy loader keeps the real one in an attribute of its own."""
    src = (image.attr("src") or "").strip()
    lazy = lazy_attributes(image)
    if "src" in lazy:
        return (image.attr(lazy["src"]) or "").strip()
    if src and not src.startswith("data:") and not _STAND_IN.search(src):
        return src
    candidates = hrefs_in("srcset", image.attr(lazy.get("srcset", "srcset")) or "")
    return next((href for href in candidates if not href.startswith("data:")), src)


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
