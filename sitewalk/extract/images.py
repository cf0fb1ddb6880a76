"""A page's images, and whether each has alternative text and a size."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from sitewalk.extract.details import AltStatus, Image, ImageCounts, Images

if TYPE_CHECKING:
    from turbohtml import Element

    from sitewalk.extract.document import Document

_STATUSES: tuple[AltStatus, ...] = ("missing", "decorative", "present")
_MAX_TEXT = 200
_MAX_CACHED_NAMES = 512
_LAZY = re.compile(
    r"(?:data-)?(?:[a-z]+-)?(?:lazy-?(?:load(?:ed)?)?-?(?:src)?|original(?:-src)?)"
    r"|data-(?:src|cfsrc|echo|url|(?:img|image|actual|delayed|orig|defer|ez|lz)-?(?:src|url))"
)
_STAND_IN = re.compile(r"(?i)\b(?:blank|spacer|placeholder|pixel|transparent|lazy|loading|1x1)\b")


def source_of(image: Element) -> str:
    """A script that loads images lazily keeps the real one in an attribute of its own."""
    src = (image.attr("src") or "").strip()
    attributes = " ".join(image.attrs)
    find = _repeated_sources if len(attributes) <= _MAX_CACHED_NAMES else _other_sources
    names, sets = find(attributes)
    if sets and (not src or src.startswith("data:") or _STAND_IN.search(src)):
        names += sets
    for name in names:
        value = (image.attr(name) or "").strip()
        if name.endswith("srcset"):
            value = next(iter(value.split()), "").rstrip(",")
        if not value.startswith("data:") and ("/" in value or "." in value):
            return value
    return src


def _other_sources(attributes: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Those that may hold the real source, and those that may hold a set of sources."""
    names = attributes.split(" ")
    sets = sorted(name for name in names if name.endswith("srcset"))
    return tuple(filter(_LAZY.fullmatch, names)), tuple(sets)


_repeated_sources = lru_cache(maxsize=64)(_other_sources)


def _alt_status(alt: str | None) -> AltStatus:
    if alt is None:
        return "missing"
    return "present" if alt.strip() else "decorative"


def images(document: Document) -> Images:
    resolve = document.resolver
    found = []
    for element in document.doc.select("img"):
        src = source_of(element)
        alt = element.attr("alt")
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
    statuses = [image.alt_status for image in found]
    counts = {status: statuses.count(status) for status in _STATUSES}
    lazy = [image.loading for image in found].count("lazy")
    return Images(found, ImageCounts(total=len(found), **counts, lazy_loaded=lazy))
