"""Crawlee's storage folder: its layout, and writing a crawl as one."""

from __future__ import annotations

import base64
import os
import re
import secrets
import time
from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime
from hashlib import sha256
from itertools import chain, islice
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode

import msgspec

from sitewalk import privacy
from sitewalk.errors import StoreError, UsageError
from sitewalk.logs import log
from sitewalk.safetext import counted
from sitewalk.scratch import scratch_folder
from sitewalk.standards.urls import origin_of, target_of
from sitewalk.store import Store
from sitewalk.store.lookups import count_urls
from sitewalk.store.notes import FOREIGN_KEYS
from sitewalk.store.rows import Entry
from sitewalk.tasks import Extras, Record, Task, Value

DATASETS = "datasets"
VALUES = "key_value_stores"
QUEUES = "request_queues"
STORAGES = (DATASETS, VALUES, QUEUES)
METADATA = "__metadata__.json"
SIDECAR = f".{METADATA}"
QUEUE_STATE = "__RQ_STATE_"
"""With a queue's id, the key of the value in which Crawlee for Python keeps that queue's order."""
DONE = 4
FAILED = 6
"""Values of a request's `state`."""
_METHODS = ("GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH")
_LONGEST_NAME = 255 - len(SIDECAR)


def storage_folder(folder: str | os.PathLike[str] | None) -> Path:
    return Path(folder or os.environ.get("CRAWLEE_STORAGE_DIR") or "storage").expanduser()


def unique_key(url: str) -> str:
    """Return a URL's key as Crawlee for Python makes it, so that it knows what was crawled."""
    path, _, query = target_of(url).partition("?")
    params = sorted(pair for pair in parse_qsl(query, True) if not pair[0].startswith("utm_"))
    path = quote(unquote(path).removesuffix("/"), safe="/:@!$&'()*+,;=")
    query = urlencode(params, safe="/?:@!$'()*,")
    return (origin_of(url) + (f"{path or '/'}?{query}" if query else path)).lower()


def write_crawlee(store: Store, folder: str | None) -> int:
    """Write the storage, and return the number of items. A folder in use is refused."""
    root = storage_folder(folder)
    try:
        for kind in STORAGES:
            _refuse_if_used(root / kind)
        root.mkdir(parents=True, exist_ok=True)
        # Built aside, so that a failure leaves nothing that Crawlee would take for a whole crawl.
        with scratch_folder(root) as draft:
            order = _write_queue(store, draft / QUEUES / "default")
            _write_values(order, store, draft / VALUES / "default")
            count = _write_datasets(store, draft / DATASETS)
            if privacy.is_private():
                for file in filter(Path.is_file, draft.rglob("*")):
                    privacy.restrict(file)
            for kind in STORAGES:
                if (root / kind).exists():
                    (root / kind).rmdir()
                (draft / kind).rename(root / kind)
    except OSError as error:
        raise StoreError(f"cannot write {root}: {error.strerror}") from None
    return count


def _refuse_if_used(path: Path) -> None:
    if not path.exists():
        return
    if not path.is_dir() or any(path.iterdir()):
        raise UsageError(f"{path} already holds data: remove it, or name another folder")


def _write_datasets(store: Store, root: Path) -> int:
    datasets: dict[str, Iterable[Any]] = {
        theirs: store.items(ours) for theirs, ours in _dataset_names(store.datasets()).items()
    }
    if not datasets:
        datasets["default"] = (page.to_dict() for page in store.pages())
    datasets.setdefault("default", ())
    total = 0
    for name, items in datasets.items():
        (root / name).mkdir(parents=True)
        count = 0
        for count, item in enumerate(items, 1):
            # Crawlee's items are objects.
            row = item if isinstance(item, dict) else {"value": item}
            _write_json(root / name / f"{count:09}.json", row)
        _write_metadata(root / name, itemCount=count)
        total += count
    return total


def _dataset_names(names: Collection[str]) -> dict[str, str]:
    """Return our names by Crawlee's, which have only letters, digits and inner hyphens."""
    chosen: dict[str, str] = {}
    for name in names:
        if re.fullmatch("[A-Za-z0-9]+(-+[A-Za-z0-9]+)*", name):
            chosen[name] = name
            continue
        stem = "-".join(re.findall("[A-Za-z0-9]+", name)) or "dataset"
        theirs = stem
        number = 1
        while theirs in chosen or theirs in names or theirs == "default":
            number += 1
            theirs = f"{stem}-{number}"
        log.warning("the dataset %r is written as %s, a name that Crawlee takes", name, theirs)
        chosen[theirs] = name
    return chosen


def _write_values(order: Value, store: Store, folder: Path) -> None:
    folder.mkdir(parents=True)
    _write_metadata(folder)
    for value in chain([order], filter(None, map(store.value, store.keys()))):
        name = quote(value.key, safe="")
        if name in (".", "..", METADATA) or name.endswith(SIDECAR) or len(name) > _LONGEST_NAME:
            log.warning("left out the value %r: Crawlee cannot name a file after it", value.key)
            continue
        with (folder / name).open("xb") as file:  # two keys may be one name, where case is ignored
            file.write(value.body)
        sidecar = {"key": value.key, "contentType": value.content_type, "size": len(value.body)}
        _write_json(folder / (name + SIDECAR), sidecar)


def _write_queue(store: Store, folder: Path) -> Value:
    """Write the queue, and return the value from which Crawlee for Python learns its order."""
    folder.mkdir(parents=True)
    regular: dict[str, int] = {}
    forefront: dict[str, int] = {}
    total = 0
    for total, request in enumerate(_requests(store), 1):
        key = request["uniqueKey"]
        _write_json(folder / f"{sha256(key.encode()).hexdigest()[:15]}.json", request)
        order = request["orderNo"] or 0
        if order < 0:
            forefront[key] = total
        elif order > 0:
            regular[key] = total
    pending = len(regular) + len(forefront)
    id = _write_metadata(
        folder,
        hadMultipleClients=False,
        handledRequestCount=total - pending,
        pendingRequestCount=pending,
        totalRequestCount=total,
    )
    state = {
        "sequence_counter": total + 1,
        "forefront_sequence_counter": total + 1,
        "regular_requests": regular,
        "forefront_requests": forefront,
    }
    return Value.of(QUEUE_STATE + id, state)


def _requests(store: Store) -> Iterator[dict[str, Any]]:
    foreign = store.all(FOREIGN_KEYS)
    taken = set(foreign.values())
    # An order number is a time in milliseconds, and one in the future would be a lock.
    start = int(time.time() * 1000) - count_urls(store)
    unfit = 0
    without_secrets = 0
    for entry, record in _entries(store):
        task = entry.task
        extras = entry.task.extras or Extras()
        if not _is_acceptable(extras):
            unfit += 1
            continue
        key = foreign.pop(task.fingerprint.hex(), None)
        if key is None:
            key = unique_key(task.url)
            if extras.own_key or key in taken:  # to Crawlee, /a, /A and /a/ are one page
                key = f"{extras.method}|{task.fingerprint.hex()}|{key}"
            taken.add(key)
        request = _request(task, extras, key)
        if entry.state == "queued":
            request["orderNo"] = (start + task.id) * (-1 if extras.front else 1)
            if extras.withheld:
                without_secrets += 1
        else:
            _mark_handled(request, record)
        yield request
    if unfit:
        log.warning("left out %s whose method or body Crawlee refuses", counted(unfit, "request"))
    if without_secrets:
        log.warning("credentials are missing from %s", counted(without_secrets, "queued request"))


def _entries(store: Store) -> Iterator[tuple[Entry, Record | None]]:
    entries = (e for e in store.entries() if e.task.kind == "page" and e.state != "skipped")
    while some := list(islice(entries, 500)):
        records = store.records_of([entry.task.fingerprint for entry in some])
        yield from ((entry, records.get(entry.task.fingerprint)) for entry in some)


def _is_acceptable(extras: Extras) -> bool:
    try:
        (extras.body or b"").decode()
    except UnicodeDecodeError:
        return False
    return extras.method in _METHODS


def _request(task: Task, extras: Extras, key: str) -> dict[str, Any]:
    user_data = {**extras.user_data, "__crawlee": {"crawlDepth": task.depth}}
    # Crawlee keeps the label here, and drops a request whose label is not text.
    if extras.label is not None or not isinstance(user_data.get("label", ""), str):
        user_data["label"] = extras.label
    digest = base64.b64encode(sha256(key.encode()).digest()).decode()
    return {
        "id": re.sub("[+/=]", "", digest)[:15],
        "url": task.url,
        "uniqueKey": key,
        "method": extras.method,
        "payload": None if extras.body is None else extras.body.decode(),
        "headers": extras.headers,
        "userData": user_data,
        "retryCount": 0,
        "noRetry": False,
        "errorMessages": [],
        "loadedUrl": None,
        "handledAt": None,
        "orderNo": None,
    }


def _mark_handled(request: dict[str, Any], record: Record | None) -> None:
    error = record.error if record else None
    request["handledAt"] = (record and record.fetched_at) or _now()
    if record and record.status:
        request["loadedUrl"] = record.redirect_to or record.url
    request["errorMessages"] = [error.message] if error else []
    request["userData"]["__crawlee"]["state"] = FAILED if error else DONE


def _write_metadata(folder: Path, **counts: int) -> str:
    """Return the new id. Crawlee empties a storage that has no `name` when it starts."""
    id = secrets.token_hex(9)[:17]
    times = dict.fromkeys(("accessedAt", "createdAt", "modifiedAt"), _now())
    _write_json(folder / METADATA, {"id": id, "name": folder.name, **times, **counts})
    return id


def _write_json(path: Path, value: Any) -> None:
    path.write_bytes(msgspec.json.format(msgspec.json.encode(value), indent=2))


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")
