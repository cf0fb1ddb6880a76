"""Which attributes name what a page loads. Checks, audits, archives and mirrors all ask here."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from turbohtml import Element

_SVG_HREFS = ("href", "xlink:href")
URL_ATTRIBUTES = {
    "img": ("src", "srcset"),
    "source": ("src", "srcset"),
    "script": ("src", *_SVG_HREFS),
    "link": ("href", "imagesrcset"),
    "video": ("src", "poster"),
    "audio": ("src",),
    "track": ("src",),
    "embed": ("src",),
    "object": ("data",),
    "input": ("src",),
    **dict.fromkeys(("image", "use", "feImage"), _SVG_HREFS),
}
"""By tag."""

BACKGROUND_TAGS = ("body", "table", "thead", "tbody", "tfoot", "tr", "td", "th")
"""The elements whose `background` attribute is an image."""

LOADED_RELS = frozenset(
    (
        *("stylesheet", "manifest", "preload", "modulepreload", "icon", "mask-icon"),
        *("apple-touch-icon", "apple-touch-icon-precomposed"),
    )
)

_LAZY_TAGS = ("img", "source", "video", "audio")
_LAZY_SRC = re.compile(
    r"(?:data-)?(?:[a-z]+-)?(?:lazy-?(?:load(?:ed)?)?-?(?:src)?|original(?:-src)?)"
    r"|data-(?:src|cfsrc|echo|url|(?:img|image|actual|delayed|orig|defer|ez|lz)-?(?:src|url))"
)
_LAZY_BACKGROUNDS = ("data-bg", "data-background", "data-background-image", "data-bg-image")
WITH_LAZY_BACKGROUND = ", ".join(f"[{name}]" for name in _LAZY_BACKGROUNDS)
_IMAGE_FILE = re.compile(r"""(?:url\(["']?)?([^\s"'(){}]*(?:/|\.[a-z]{3})[^\s"'(){}]*)["']?\)?""")
_CANDIDATE = re.compile(r"([\s,]*+)(\S*[^\s,])((?=,+(?:\s|$))|[^,]*+)")


def loaded_hrefs(element: Element) -> list[str]:
    """Return what an element of `URL_ATTRIBUTES` loads, at once or through a lazy loader."""
    hrefs = []
    for name in (*URL_ATTRIBUTES[element.tag], *lazy_attributes(element).values()):
        hrefs += hrefs_in(name, element.attr(name) or "")
    return list(dict.fromkeys(hrefs))


def hrefs_in(attribute: str, value: str) -> list[str]:
    if attribute.endswith("srcset"):
        return [match[2] for match in _CANDIDATE.finditer(value.rstrip(", \t\n\r\f"))]
    return [value.strip()] if value.strip() else []


def with_hrefs(attribute: str, value: str, change: Callable[[str], str]) -> str:
    """Return an attribute's value, with what `change` makes of each URL in it."""
    if attribute.endswith("srcset"):
        candidates = value.rstrip(", \t\n\r\f")
        return _CANDIDATE.sub(lambda match: match[1] + change(match[2]) + match[3], candidates)
    return change(value)


def lazy_attributes(element: Element) -> dict[str, str]:
    """Return, for `src`, `srcset` and `poster`, where a lazy loader keeps the real value."""
    found: dict[str, str] = {}
    if element.tag not in _LAZY_TAGS:
        return found
    for name in element.attrs:
        real = _real_attribute(name)
        if real and _is_address((element.attr(name) or "").strip()):
            found.setdefault(real, name)
    return found


def lazy_background(element: Element) -> tuple[str, str] | None:
    """Return the attribute in which a lazy loader keeps a background image, and its href."""
    for name in _LAZY_BACKGROUNDS:
        match = _IMAGE_FILE.fullmatch((element.attr(name) or "").strip()[:2048])
        if match and _is_address(match[1]):
            return name, match[1]
    return None


def _real_attribute(name: str) -> str | None:
    if name.endswith("-srcset"):
        return "srcset"
    if name == "data-poster":
        return "poster"
    return "src" if _LAZY_SRC.fullmatch(name) else None


def _is_address(value: str) -> bool:
    """Say whether a value is a URL, and no flag or template such as `photo_{width}.jpg`."""
    if value.startswith("data:") or "{" in value:
        return False
    return "/" in value or "." in value
