"""How records map to table rows, in both directions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from hashlib import blake2b
from operator import attrgetter, itemgetter
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from sitewalk.ranks import priority_of
from sitewalk.records import PageError
from sitewalk.standards.urls import host_of
from sitewalk.store.protocol import Database, Row
from sitewalk.tasks import KINDS, Extras, Record, Skip, Task, kind_of_check, to_json

T = TypeVar("T")

PAGE_COLUMNS = (
    *("seq", "url_id", "kind", "url", "status", "error_kind", "error_message", "depth", "parent"),
    *("redirect_to", "content_type", "title", "size", "truncated", "duplicate_of", "fetched_at"),
    *("elapsed_ms", "digest"),
)
PARTS = ("charset", "headers", "data", "anchors", "assets", "links", "text", "markdown", "html")
"""The columns of `page_contents`."""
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
_PARTS_OF = attrgetter(*PARTS)
_LINKS_AT = PARTS.index("links")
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


def page_row(record: Record) -> Row:
    """Return the values of PAGE_COLUMNS."""
    error = record.error
    return (
        record.seq,
        record.url_id,
        record.kind,
        record.url,
        record.status,
        error and error.kind,
        error and error.message,
        record.depth,
        record.parent,
        record.redirect_to,
        record.content_type,
        record.title,
        record.size and min(record.size, _LARGEST),  # it may be only what a server claimed
        int(record.truncated),
        record.duplicate_of,
        record.fetched_at,
        record.elapsed_ms,
        record.digest,
    )


def contents_row(record: Record, packed_links: str | None) -> Row | None:
    """Return the record's `seq` and PARTS, or None if it has none of those."""
    parts = list(_PARTS_OF(record))
    parts[_LINKS_AT] = packed_links
    if all(part is None for part in parts):
        return None
    return (record.seq, *parts)


def to_record(row: Row, parts: Sequence[str]) -> Record:
    """Make a record from PAGE_COLUMNS and then `parts`, by position since reports make many."""
    record = Record(*_IN_RECORD_ORDER(row))
    record.truncated = bool(record.truncated)
    if record.error:
        record.error = PageError(*_ERROR(row))
    for at, name in enumerate(parts, len(PAGE_COLUMNS)):
        setattr(record, name, row[at])
    return record


def url_row(task: Task, skip: Skip | None) -> Row:
    """Return the values of URL_COLUMNS."""
    return (
        task.id,
        task.fingerprint,
        task.url,
        short_key(task.host),
        KINDS[task.kind].stored_as,
        task.via,
        task.depth,
        task.parent_id,
        task.rank,
        int(task.anywhere),
        task.extras and to_json(task.extras),
        "skipped" if skip else "queued",
        skip and skip.reason,
        skip and skip.detail,
    )


def to_entry(row: Row) -> Entry:
    """Make an entry from a row of SELECT_ENTRIES."""
    anywhere, request, state, reason, detail, rank = row[9:]
    task = Task(*row[:9])
    task.anywhere = bool(anywhere)
    if request:
        task.extras = _EXTRAS.decode(request)
    if rank != task.id:
        task.priority = priority_of(rank, task.place)
    if task.kind == "check":
        task.kind = kind_of_check(task.url, task.extras)
    if len(task.host) > MAX_KEY:
        task.host = host_of(task.url)
    return Entry(task, state, reason and Skip(reason, detail))


def short_key(text: str) -> str:
    """Return a host or an origin as an index holds it: shortened if too long to be real."""
    if len(text) <= MAX_KEY:
        return text
    return text[:MAX_KEY] + blake2b(text.encode(errors="replace"), digest_size=16).hexdigest()


def storable(values: Sequence[Any]) -> Row:
    """Put U+FFFD for each NUL and lone surrogate, which not every back end can hold."""
    return tuple([_storable_text(each) if isinstance(each, str) else each for each in values])


def _storable_text(text: str) -> str:
    if not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\0", "\ufffd")


def marks(count: int) -> str:
    """Return that many placeholders, with commas between them."""
    return ", ".join("?" * count)


def chunks(values: Sequence[T], size: int = 500) -> Iterator[Sequence[T]]:
    """Yield slices that are short enough for an `IN (…)`."""
    return (values[at : at + size] for at in range(0, len(values), size))


def rows_in(database: Database, sql: str, values: Sequence[Any]) -> Iterator[Row]:
    """Run a query that has `IN ({})` for any number of values."""
    for chunk in chunks(values):
        yield from database.rows(sql.format(marks(len(chunk))), chunk)
