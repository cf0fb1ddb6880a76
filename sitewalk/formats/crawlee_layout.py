"""What reading and writing Crawlee's storage folder share: its names, and its key for a URL."""

from __future__ import annotations

import os
from pathlib import Path
from urllib.parse import parse_qsl, quote, unquote, urlencode

from sitewalk.standards.urls import origin_of, target_of

DATASETS, VALUES, QUEUES = STORAGES = ("datasets", "key_value_stores", "request_queues")
METADATA = "__metadata__.json"
SIDECAR = f".{METADATA}"
QUEUE_STATE = "__RQ_STATE_"
"""With a queue's id, the key of the value in which Crawlee for Python keeps that queue's order."""
DONE = 4
FAILED = 6
"""Values of a request's `state`."""


def storage_folder(folder: str | os.PathLike[str] | None) -> Path:
    return Path(folder or os.environ.get("CRAWLEE_STORAGE_DIR") or "storage").expanduser()


def unique_key(url: str) -> str:
    """As Crawlee for Python makes it, so that it knows a link to a page that was crawled here."""
    path, _, query = target_of(url).partition("?")
    params = sorted(pair for pair in parse_qsl(query, True) if not pair[0].startswith("utm_"))
    path = quote(unquote(path).removesuffix("/"), safe="/:@!$&'()*+,;=")
    query = urlencode(params, safe="/?:@!$'()*,")
    return (origin_of(url) + (f"{path or '/'}?{query}" if query else path)).lower()
