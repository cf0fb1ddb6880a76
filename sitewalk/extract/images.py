"""A page's images, and whether each has alternative text and a size."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from sitewalk.extract.resolver import Resolver

if TYPE_CHECKING:
    from sitewalk.extract.document import Document

_STATUSES = ("missing", "decorative", "present")
_MAX_TEXT = 200


def images(document: Document) -> dict[str, Any]:
    resolve = Resolver(document.base_url, document.encoding)
    found = []
    for element in document.doc.iter_elements("img"):
        src, alt = element.attr("src") or element.attr("data-src") or "", element.attr("alt")
        found.append(
            {
                "src": (src and resolve(src)) or src[:_MAX_TEXT],
                "alt_status": "missing"
                if alt is None
                else "present"
                if alt.strip()
                else "decorative",
                "alt": alt and alt[:_MAX_TEXT],
                "width": element.attr("width"),
                "height": element.attr("height"),
                "loading": (element.attr("loading") or "").lower() or None,
            }
        )
    counts = {status: sum(image["alt_status"] == status for image in found) for status in _STATUSES}
    lazy = sum(image["loading"] == "lazy" for image in found)
    return {"images": found, "counts": {"total": len(found), **counts, "lazy_loaded": lazy}}
