"""Reading a Crawlee storage folder. Python writes snake_case, and the others camelCase."""

from __future__ import annotations

import mimetypes
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import unquote

import msgspec
from msgspec import Struct, field

from sitewalk.errors import UsageError
from sitewalk.formats.crawlee import (
    DATASETS,
    FAILED,
    METADATA,
    QUEUE_STATE,
    QUEUES,
    SIDECAR,
    STORAGES,
    VALUES,
    unique_key,
)
from sitewalk.frontier.candidates import extras_of
from sitewalk.importers.foreign import ForeignCrawl, Visit, parse_json, read_json, utc_time
from sitewalk.records import Request
from sitewalk.standards.urls import resolve_url
from sitewalk.tasks import Value

T = TypeVar("T")

MAX_VALUE = 256 * 1024**2

# Crawlee's own books. The session pool's also holds cookies.
_INTERNAL = re.compile(rf"{QUEUE_STATE}|(?:__|SDK_|CRAWLEE_)(?:CRAWLER_STATISTICS|SESSION_POOL)")
# A key that Crawlee made from the request, rather than one that the user chose.
_DERIVED_KEY = re.compile(r"(?:[A-Z]+(?:\|\w*\|\w*\||\([^)]*\):))?https?://")


class _Saved(Struct, rename="camel"):
    url: str
    unique_key: str
    method: str = "GET"
    payload: str | None = None
    headers: dict[str, str] | None = None
    user_data: dict[str, Any] | None = None
    error_messages: list[str] | None = None
    loaded_url: str | None = None
    handled_at: str | None = None
    order_no: float | None = None


class _Progress(Struct, rename="camel"):
    crawl_depth: int = 0
    state: int | None = None


class _Order(Struct, rename="camel"):
    regular_requests: dict[str, int] = field(default_factory=dict)
    forefront_requests: dict[str, int] = field(default_factory=dict)


class _Sidecar(Struct, rename="camel"):
    key: str | None = None
    content_type: str = "application/octet-stream"


class _Metadata(Struct):
    id: str = ""


def is_crawlee(root: Path) -> bool:
    return any((root / kind).is_dir() for kind in STORAGES)


def read_crawlee(root: Path) -> ForeignCrawl:
    queued = [pair for folder in _storages(root / QUEUES) for pair in _queue(folder, root)]
    visits = [visit for visit, _ in queued]
    top = min((visit.depth for visit in visits), default=0)
    seeds = [visit.request.url for visit in visits if visit.depth == top]
    # Where a handled request ended up is handled too, whichever link leads there later.
    visits += [Visit(Request(url), visit.depth, handled=True) for visit, url in queued if url]
    return ForeignCrawl(seeds, visits, _items(root), _values(root))


def _storages(folder: Path) -> list[Path]:
    """List the storages, less the `__OLD…` and like folders that JavaScript's Crawlee leaves."""
    if not folder.is_dir():
        return []
    found = folder.iterdir()
    return sorted(each for each in found if each.is_dir() and not each.name.startswith((".", "__")))


def _files(folder: Path, pattern: str) -> list[Path]:
    return sorted(
        path
        for path in folder.glob(pattern)
        if path.is_file() and not path.name.endswith(METADATA) and not path.name.startswith("._")
    )


def _items(root: Path) -> Iterator[tuple[str, Any]]:
    for folder in _storages(root / DATASETS):
        yield from ((folder.name, read_json(path)) for path in _files(folder, "*.json"))


def _values(root: Path) -> Iterator[Value]:
    for folder in _storages(root / VALUES):
        prefix = "" if folder.name == "default" else f"{folder.name}/"
        for path in _files(folder, "*"):
            about = _describe_value(path)
            if about is None:
                continue
            key = about.key or unquote(path.name)
            if _INTERNAL.match(key):
                continue
            if path.stat().st_size > MAX_VALUE:
                raise UsageError(f"{path} is larger than 256 MiB, the most that a value may be")
            if about.content_type == "application/x-none":
                yield Value.of(prefix + key, None)
            else:
                yield Value(prefix + key, about.content_type, path.read_bytes())


def _describe_value(path: Path) -> _Sidecar | None:
    """Find a value's key and type, or return None for a file that is no value."""
    sidecar = path.with_name(path.name + SIDECAR)
    if sidecar.is_file():
        return _convert(read_json(sidecar), _Sidecar, sidecar)
    if path.name.startswith(".") or path.suffix == ".tmp":
        return None
    # JavaScript's Crawlee gives the type as an ending.
    return _Sidecar(path.stem, mimetypes.guess_type(path)[0] or _Sidecar().content_type)


def _queue(folder: Path, root: Path) -> list[tuple[Visit, str | None]]:
    """Read each request in order, with the URL that it loaded if it is handled."""
    order = _order(folder, root)
    placed = []
    for path in _files(folder, "*.json"):
        saved = _read_request(path)
        front = saved.unique_key in order.forefront_requests or (saved.order_no or 0) < 0
        visit = _visit(saved, front, path)
        loaded = None
        if visit.handled and not visit.error and saved.method == "GET":
            loaded = resolve_url(None, saved.loaded_url or saved.url)
        sort_key = (not visit.handled, _position(saved, order), visit.fetched_at)
        placed.append((sort_key, visit, loaded))
    return [(visit, loaded) for _, visit, loaded in sorted(placed, key=lambda each: each[0])]


def _read_request(path: Path) -> _Saved:
    table = read_json(path)
    if isinstance(table, dict) and isinstance(table.get("json"), str):  # JavaScript nests it
        inner = parse_json(table["json"], str(path))
        table = table | inner if isinstance(inner, dict) else inner
    return _convert(table, _Saved, path)


def _position(saved: _Saved, order: _Order) -> tuple[int, float]:
    """Sort the requests that the queue's state numbers before those that number themselves."""
    for numbers in (order.forefront_requests, order.regular_requests):
        if saved.unique_key in numbers:
            return 0, numbers[saved.unique_key]
    return 1, abs(saved.order_no or 0)


def _order(folder: Path, root: Path) -> _Order:
    if (metadata := folder / METADATA).is_file():
        id = _convert(read_json(metadata), _Metadata, metadata).id
        path = root / VALUES / "default" / (QUEUE_STATE + id)
        if id.isalnum() and path.is_file():
            return _convert(read_json(path), _Order, path)
    return _Order()


def _visit(saved: _Saved, front: bool, path: Path) -> Visit:
    url = resolve_url(None, saved.url)
    key = saved.unique_key
    if url is None:
        raise UsageError(f"{path}: its url is not an http or https URL")
    user_data = dict(saved.user_data or {})
    progress = _convert(user_data.pop("__crawlee", None) or {}, _Progress, path)
    request = Request(
        url,
        saved.method,
        saved.headers or {},
        saved.payload,
        user_data.pop("label", None),
        user_data,
        None if _DERIVED_KEY.match(key) else key,
        front,
    )
    try:
        extras_of(request)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    visit = Visit(request, min(max(progress.crawl_depth, 0), 10**6), saved.handled_at is not None)
    visit.fetched_at = utc_time(saved.handled_at)
    visit.spare_key = f"{path.parent.name} {key}"
    if key != unique_key(url) and "@" not in key:  # that may follow a password
        visit.foreign_key = key
    if visit.handled and progress.state == FAILED:
        visit.error = (saved.error_messages or ["it failed in Crawlee"])[-1].partition("\n")[0]
    return visit


def _convert(table: Any, shape: type[T], path: Path) -> T:
    if isinstance(table, dict):
        table = {re.sub("_([a-z])", lambda m: m[1].upper(), k): v for k, v in table.items()}
    try:
        return msgspec.convert(table, shape)
    except msgspec.ValidationError as error:
        raise UsageError(f"{path} is not as Crawlee writes it: {error}") from None
