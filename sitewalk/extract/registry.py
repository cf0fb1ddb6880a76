"""The built-in extractors, and how a crawl's list of extractors is run."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sitewalk.extract.document import Document

Extractor = Callable[["Document"], Any]

BUILT_IN = ("links", "seo", "headings", "images", "meta", "schema", "content")
"""Each is the function of that name in the module of that name."""

DETAILS = ("seo", "headings", "images", "meta", "schema")
"""What a kept store gets by default, and what an audit reads."""


def built_in(name: str) -> Extractor:
    function: Extractor = getattr(importlib.import_module(f"sitewalk.extract.{name}"), name)
    return function


def run_extractors(
    document: Document, extractors: Mapping[str, Extractor], encode: Callable[[Any], Any]
) -> dict[str, Any]:
    """An extractor that raises, or whose result cannot be encoded, spoils only its own field."""
    data = {}
    for name, extractor in extractors.items():
        try:
            data[name] = encode(extractor(document))
        except Exception as error:
            message = f"{type(error).__name__}: {error}".encode("utf-8", "replace").decode()
            data[name] = encode({"error": message})
    return data
