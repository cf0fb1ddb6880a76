"""A page's images, and whether each has alternative text and a size."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sitewalk.extract.details import AltStatus, Image, ImageCounts, Images
from sitewalk.extract.resolver import Resolver

if TYPE_CHECKING:
    from turbohtml import Element

    from sitewalk.extract.document import Document

_STATUSES = ("missing", "decorative", "present")
_MAX_TEXT = 200


def source_of(image: Element) -> str:
    """A script that loads images lazily keeps the real one in `data-src`."""
    src = (image.attr("src") or "").strip()
    return src if src and not src.startswith("data:") else image.attr("data-src") or src


def _alt_status(alt: str | None) -> AltStatus:
    if alt is None:
        return "missing"
    return "present" if alt.strip() else "decorative"


def images(document: Document) -> Images:
    resolve = Resolver(document.base_url, document.encoding)
    found = []
    for element in document.doc.iter_elements("img"):
        src, alt = source_of(element), element.attr("alt")
        found.append(
            Image(
                src=(src and resolve(src)) or src[:_MAX_TEXT],
                alt_status=_alt_status(alt),
                alt=alt and alt[:_MAX_TEXT],
                width=element.attr("width"),
                height=element.attr("height"),
                loading=(element.attr("loading") or "").lower() or None,
            )
        )
    counts = {status: sum(image.alt_status == status for image in found) for status in _STATUSES}
    lazy = sum(image.loading == "lazy" for image in found)
    return Images(found, ImageCounts(total=len(found), **counts, lazy_loaded=lazy))
