"""A page's embedded data, as plain values by path."""

from __future__ import annotations

import html
import re
from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

from sitewalk.extract.document import Document
from sitewalk.extract.schema import schema
from sitewalk.extract.state import state

_ABOUT_THE_SITE = re.compile(
    r"^(?:WebSite|WebPage|BreadcrumbList|Organization|ImageObject|SiteNav|ItemList|SearchAction)"
    r"|\.(?:publisher\.|review\.|isPartOf|mainEntityOfPage|potentialAction|video|comment\.)"
    r"|(?:(?<!image)\.url|width|height|sameAs|priceCurrency|bestRating|worstRating)$"
)
_MAX_DEPTH = 12
_READ: WeakKeyDictionary[Document, dict[str, str]] = WeakKeyDictionary()


def embedded_values(document: Document) -> dict[str, str]:
    """Return values by paths such as `Product.offers.price`. A list gives its first item."""
    if document not in _READ:
        values: dict[str, str] = {}
        for block in schema(document).blocks:
            _add_things(block.raw, values)
        _READ[document] = values
    return _READ[document]


@lru_cache(maxsize=2)
def state_values(document: Document) -> dict[str, str]:
    """Return what a page hands to its scripts, by paths such as `state.__NEXT_DATA__.props.id`."""
    values: dict[str, str] = {}
    _add("state", state(document), values)
    return values


def value_at(document: Document, path: str) -> str:
    read = state_values if path.startswith("state.") else embedded_values
    return read(document).get(path, "")


def record_values(document: Document) -> dict[str, str]:
    """Return the values that describe the page's subject, and not the site or the page."""
    values = embedded_values(document).items()
    return {path: value for path, value in values if not _ABOUT_THE_SITE.search(path)}


def _add_things(thing: Any, values: dict[str, str]) -> None:
    if isinstance(thing, list):
        for each in thing:
            _add_things(each, values)
    elif isinstance(thing, dict):
        _add_things(thing.get("@graph"), values)
        kind = thing.get("@type")
        kind = kind[0] if isinstance(kind, list) and kind else kind
        if isinstance(kind, str):
            _add(kind.rpartition("/")[2], thing, values)


def _add(path: str, value: Any, values: dict[str, str]) -> None:
    if isinstance(value, list):
        for first in value[:1]:
            _add(path, first, values)
    elif isinstance(value, dict):
        for key, inner in value.items():
            if not key.startswith("@") and path.count(".") < _MAX_DEPTH:
                _add(f"{path}.{key}", inner, values)
    elif value is not None and (text := " ".join(html.unescape(str(value)).split())):
        values.setdefault(path, text.removeprefix("https://schema.org/"))
