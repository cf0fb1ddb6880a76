"""The built-in extractors, and how a crawl's list of extractors is run."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sitewalk.extract.document import Document
    from sitewalk.registry import Registry

Extractor = Callable[["Document"], Any]

GENERAL = ("links", "seo", "headings", "images", "meta", "schema", "content")
"""What `all` stands for. It leaves out `state`, which may be large and hold a session's tokens."""

BUILT_IN = (*GENERAL, "state", "product")
"""Each is the function of that name in the module of that name."""

DETAILS = ("seo", "headings", "images", "meta", "schema")
"""What a kept store gets by default, and what an audit reads."""


def register(registry: Registry) -> None:
    for name in BUILT_IN:
        registry.add_extractor(name, partial(_run_built_in, name))


@cache
def built_in(name: str) -> Extractor:
    """Import a built-in extractor. Some are slow to import, and most crawls use none."""
    function: Extractor = getattr(importlib.import_module(f"sitewalk.extract.{name}"), name)
    return function


def _run_built_in(name: str, document: Document) -> Any:
    return built_in(name)(document)


def extractor_named(registry: Registry, name: str) -> Extractor:
    """Return a registered extractor. If it is a plug-in's, its errors name the plug-in."""
    extractor = registry.extractors[name]
    if registry.extractors.plugin_of(name) is None:
        return extractor

    def extract(document: Document) -> Any:
        with registry.extractors.running(name):
            return extractor(document)

    return extract


def run_extractors(
    document: Document, extractors: Mapping[str, Extractor], encode: Callable[[Any], Any]
) -> dict[str, Any]:
    """Run each. One that raises, or whose result cannot be encoded, spoils only its own field."""
    data = {}
    for name, extractor in extractors.items():
        try:
            data[name] = encode(extractor(document))
        except Exception as error:
            message = f"{type(error).__name__}: {error}".encode("utf-8", "replace").decode()
            data[name] = encode({"error": message})
    return data
