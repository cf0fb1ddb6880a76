"""Another crawler's crawl, in the one shape that the importer takes."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sitewalk.errors import UsageError
from sitewalk.inputs.text import read_text
from sitewalk.records import Request, timestamp
from sitewalk.tasks import Value, Via


@dataclass
class Visit:
    """A request that the other crawler knew of. Its URL is resolved.

    One that is handled, with no `status` and no `error`, is remembered as done and makes no page.
    """

    request: Request
    depth: int = 0
    handled: bool = False
    status: int | None = None
    error: str | None = None
    html: str | None = None
    fetched_at: str = ""
    spare_key: str | None = None
    """Tells it from an earlier request for the same URL. Without one, it is dropped as a repeat."""
    foreign_key: str | None = None
    """The other crawler's key, where an export could not work it out again."""


@dataclass
class ForeignCrawl:
    seeds: list[str]
    visits: Iterable[Visit]
    """In the order of the queue."""
    items: Iterable[tuple[str, Any]] = ()
    """(dataset, item) pairs."""
    values: Iterable[Value] = ()
    options: dict[str, Any] = field(default_factory=dict)
    via: Via = "handler"
    """Where the URLs that are not seeds came from."""


def read_json(path: Path) -> Any:
    return parse_json(read_text(str(path), "file"), str(path))


def parse_json(text: str, where: str) -> Any:
    """Parse JSON as Python and JavaScript write it: NaN is null, and a lone surrogate `?`."""
    try:
        value = json.loads(text, parse_constant=lambda _: None)
        if "\\ud" in text or "\\uD" in text:
            value = json.loads(json.dumps(value, ensure_ascii=False).encode("utf-8", "replace"))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{where} is not valid JSON: {error}") from None
    return value


def utc_time(text: str | None) -> str:
    """Convert an ISO time to ours, or to "" if it is none. One without a zone is local."""
    try:
        moment = datetime.fromisoformat(text or "").astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        return ""
    return timestamp(moment)
