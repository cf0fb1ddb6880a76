"""A page's structured data: JSON-LD, microdata, RDFa and `meta` tags."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import msgspec

from sitewalk.extract.details import Schema, SchemaBlock, SchemaError
from sitewalk.extract.microdata import inline_items

if TYPE_CHECKING:
    from sitewalk.extract.document import Document

MAX_NESTING = 64


def schema(document: Document) -> Schema:
    blocks, errors = json_ld(document)
    blocks += [SchemaBlock(_types(raw), raw, syntax) for syntax, raw in inline_items(document)]
    types = list(dict.fromkeys(name for block in blocks for name in block.types))
    return Schema(blocks, types, bool(blocks), errors)


def json_ld(document: Document) -> tuple[list[SchemaBlock], list[SchemaError]]:
    blocks = []
    errors = []
    for script in document.doc.select('script[type^="application/ld+json" i]'):
        try:
            raw = msgspec.json.decode(script.text)
            check_nesting(raw)
            blocks.append(SchemaBlock(list(dict.fromkeys(_types(raw))), raw))
        except (msgspec.DecodeError, RecursionError) as error:
            errors.append(SchemaError(line=script.source_line, message=str(error)))
    return blocks, errors


def meta_tags(document: Document) -> dict[str, str]:
    """Return the content of the first `meta` of each name or property."""
    tags: dict[str, str] = {}
    for element in document.doc.select("meta"):
        content = element.attr("content")
        for name in (element.attr("name"), element.attr("property")):
            if name and content is not None:
                tags.setdefault(name.strip().lower(), " ".join(content.split()))
    return tags


def check_nesting(value: Any, depth: int = 0) -> None:
    """Refuse JSON so deep that a reader of the store could not decode it."""
    if depth > MAX_NESTING:
        raise RecursionError(f"JSON is nested more than {MAX_NESTING} deep")
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            check_nesting(inner, depth + 1)


def _types(value: Any) -> list[str]:
    """Return the types of the top-level things, those of a `@graph` included."""
    if isinstance(value, list):
        return [name for inner in value for name in _types(inner)]
    if not isinstance(value, dict):
        return []
    own = value.get("@type")
    names = [name for name in (own if isinstance(own, list) else [own]) if isinstance(name, str)]
    return names + _types(value.get("@graph"))
