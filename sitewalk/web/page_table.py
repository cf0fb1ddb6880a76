"""The order of the page table, which its download shares."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import unquote

from sitewalk.store import Store
from sitewalk.store.listings import column_of
from sitewalk.store.query import Query
from sitewalk.store.rows import chunks
from sitewalk.tasks import Record


def ordered(store: Store, query: Query, sort: str) -> list[int]:
    """The pages' seqs by `size`, `-size` and the like. Empty cells come last either way."""
    column = sort.removeprefix("-")
    values = dict(column_of(store, query, column))
    if column == "url":
        values = {seq: unquote(url) for seq, url in values.items()}
    keys = {seq: _key(value) for seq, value in values.items() if value not in (None, "")}
    filled = sorted(keys, key=keys.__getitem__, reverse=sort != column)
    return filled + [seq for seq in values if seq not in keys]


def _key(value: Any) -> Any:
    return value.casefold() if isinstance(value, str) else value


def records_in_order(store: Store, seqs: Sequence[int]) -> Iterator[Record]:
    for some in chunks(seqs):
        found = {record.seq: record for record in store.records_at(some)}
        yield from (found[seq] for seq in some if seq in found)
