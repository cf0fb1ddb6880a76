"""JSON manifests, and the camelCase shapes in which they and MCP show the extractors' data."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

import msgspec

from sitewalk.extract.registry import DETAILS
from sitewalk.records import timestamp
from sitewalk.tasks import Record

Json = dict[str, Any]

EXTRACTORS = ("links", *DETAILS)
STOP_REASONS = {"done": "drained", "max_time": "time_limit", "stopped": "interrupted"}
"""Those that a manifest spells differently."""
PAGES_OWN = ("raw", "open_graph", "twitter_card")
"""The page chose the keys under these."""
_RELS = ("sponsored", "ugc", "nofollow")
_MAX_ANCHOR = 100


def camel(value: Any) -> Any:
    if isinstance(value, list):
        return [camel(each) for each in value]
    if not isinstance(value, dict):
        return value
    return {
        re.sub(r"_(.)", lambda match: match[1].upper(), key): (
            each if key in PAGES_OWN else camel(each)
        )
        for key, each in value.items()
    }


def present(**fields: Any) -> Json:
    """The fields that have a value."""
    return {name: value for name, value in fields.items() if value is not None}


def shown(extractor: str, data: Json) -> Json:
    """An extractor's data, as a caller sees it."""
    if extractor == "links":
        return {side: [_link(each) for each in data[side]] for side in ("internal", "external")}
    if extractor == "images":
        data = {**data, "images": [present(**image) for image in data["images"]]}
    result: Json = camel({key: each for key, each in data.items() if key != "fingerprint"})
    return result


def _link(link: Json) -> Json:
    words = link["rel"].replace(",", " ").split()
    rel = next((name for name in _RELS if name in words), None)
    return present(href=link["url"], anchor=link["text"][:_MAX_ANCHOR], rel=rel)


def manifest_meta(source: str, **facts: Any) -> Json:
    return {"source": source, "createdAt": timestamp(), **facts}


def crawl_manifest(records: Iterable[Record], facts: Json) -> bytes:
    """`redirects`, and a page's text and Markdown, are our additions to the format."""
    lists: dict[str, list[Json]] = {"pages": [], "failures": [], "redirects": []}
    for record in records:
        if is_captured(record):
            lists["pages"].append(_page(record))
        elif record.error:
            lists["failures"].append(failure(record))
        else:
            lists["redirects"].append({**basics(record), "redirectTo": record.redirect_to})
    extractors = [f"mcp.{name}" for name in EXTRACTORS]
    return msgspec.json.encode(
        {"meta": manifest_meta("crawl", **facts, extractors=extractors), **lists}
    )


def is_captured(page: Record) -> bool:
    """It answered, and not with a redirect. A 5xx fails in a crawl, but is a page in a manifest."""
    return (page.status or 0) >= 400 or not (page.error or page.redirect_to)


def basics(record: Record) -> Json:
    return {"url": record.url, "statusCode": record.status, "depth": record.depth}


def failure(record: Record) -> Json:
    return present(**basics(record), **_error(record))


def _error(record: Record) -> Json:
    error = record.error
    return {"errorType": error.kind, "errorMessage": error.message} if error else {}


def details(record: Record) -> Json:
    """Each extractor's data, less any that failed on this page."""
    return {
        name: data
        for name, data in record.details().items()
        if name in EXTRACTORS and isinstance(data, dict) and "error" not in data
    }


def _page(record: Record) -> Json:
    return {
        **basics(record),
        "isDuplicate": record.duplicate_of is not None,
        **_error(record),
        **present(duplicateOf=record.duplicate_of, contentType=record.content_type),
        **present(digest=record.digest, size=record.size, truncated=record.truncated or None),
        **{f"mcp.{name}": shown(name, data) for name, data in details(record).items()},
        **present(text=record.text, markdown=record.markdown),
    }
