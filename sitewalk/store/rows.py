"""How records map to table rows, in both directions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from hashlib import blake2b
from operator import itemgetter
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from sitewalk.ranks import priority_of
from sitewalk.records import PageError
from sitewalk.standards.urls import host_of
from sitewalk.store.protocol import Row
from sitewalk.tasks import KINDS, Extras, Record, Skip, Task, kind_of_check, to_json

T = TypeVar("T")

PAGE_COLUMNS = (
    *("seq", "url_id", "kind", "url", "status", "error_kind", "error_message", "depth", "parent"),
    *("redirect_to", "content_type", "title", "size", "truncated", "duplicate_of", "fetched_at"),
    *("elapsed_ms", "digest"),
)
PARTS = ("charset", "headers", "data", "anchors", "assets", "links", "text", "markdown", "html")
"""The columns of `contents`."""
URL_COLUMNS = (
    *("id", "fingerprint", "url", "host", "kind", "via", "depth", "parent_id", "rank", "anywhere"),
    *("request", "state", "reason", "detail"),
)
SELECT_ENTRIES = """
    SELECT u.id, u.fingerprint, u.url, u.host, u.kind, u.via, u.depth, u.parent_id,
        (SELECT parent.url FROM urls parent WHERE parent.id = u.parent_id),
        u.anywhere, u.request, u.state, u.reason, u.detail, u.rank
    FROM urls u"""

MAX_KEY = 600
"""Characters. An entry of a PostgreSQL index holds 2,704 bytes."""
_LARGEST = 2**63 - 1
_EXTRAS = msgspec.json.Decoder(Extras)
_ERROR = itemgetter(*map(PAGE_COLUMNS.index, ("error_kind", "error_message")))
_IN_RECORD_ORDER = itemgetter(
    *(
        PAGE_COLUMNS.index("error_kind" if name == "error" else name)
        for name in Record.__struct_fields__[: len(PAGE_COLUMNS) - 1]
    )
)


class Entry(Struct, frozen=True, gc=False):
    """A URL that the crawl has seen, and what became of it."""

    task: Task
    state: str
    """`queued`, `done` or `skipped`."""
    skip: Skip | None = None


def page_row(r: Record) -> Row:
    kind, message = (r.error.kind, r.error.message) if r.error else (None, None)
    size = r.size and min(r.size, _LARGEST)  # it may be only what a server claimed
    return (
        *(r.seq, r.url_id, r.kind, r.url, r.status, kind, message, r.depth, r.parent),
        *(r.redirect_to, r.content_type, r.title, size, int(r.truncated), r.duplicate_of),
        *(r.fetched_at, r.elapsed_ms, r.digest),
    )


def contents_row(r: Record) -> Row | None:
    parts = (r.charset, r.headers, r.data, r.anchors, r.assets, r.links, r.text, r.markdown, r.html)
    return None if parts.count(None) == len(parts) else (r.seq, *parts)


def to_record(row: Row, parts: Sequence[str]) -> Record:
    """From PAGE_COLUMNS and then `parts`. A report does it for every page, so it is by position."""
    record = Record(*_IN_RECORD_ORDER(row))
    record.truncated = bool(record.truncated)
    if record.error:
        record.error = PageError(*_ERROR(row))
    for at, name in enumerate(parts, len(PAGE_COLUMNS)):
        setattr(record, name, row[at])
    return record


def url_row(t: Task, skip: Skip | None) -> Row:
    request = t.extras and to_json(t.extras)
    state = ("skipped", skip.reason, skip.detail) if skip else ("queued", None, None)
    return (
        *(
            t.id,
            t.fingerprint,
            t.url,
            short_key(t.host),
            KINDS[t.kind].stored_as,
            t.via,
            t.depth,
            t.parent_id,
            t.rank,
        ),
        *(int(t.anywhere), request, *state),
    )


def to_entry(row: Row) -> Entry:
    anywhere, request, state, reason, detail, rank = row[9:]
    task = Task(*row[:9], bool(anywhere), request and _EXTRAS.decode(request))  # type: ignore[call-arg]
    if rank != task.id:
        task.priority = priority_of(rank, task.place)
    if task.kind == "check":
        task.kind = kind_of_check(task.url, task.extras)
    if len(task.host) > MAX_KEY:
        task.host = host_of(task.url)
    return Entry(task, state, reason and Skip(reason, detail))


def short_key(text: str) -> str:
    """What an index holds for a host or an origin: itself, unless it is too long to be real."""
    if len(text) <= MAX_KEY:
        return text
    return text[:MAX_KEY] + blake2b(text.encode(errors="replace"), digest_size=16).hexdigest()


def storable(values: Sequence[Any]) -> Row:
    """With U+FFFD for each NUL and lone surrogate, which not every back end can hold."""
    return tuple([_storable_text(each) if isinstance(each, str) else each for each in values])


def _storable_text(text: str) -> str:
    if not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\0", "\ufffd")


def marks(count: int) -> str:
    return ", ".join("?" * count)


def chunks(values: Sequence[T], size: int = 500) -> Iterator[Sequence[T]]:
    """Slices short enough for an `IN (…)`."""
    return (values[at : at + size] for at in range(0, len(values), size))
