"""The page table's columns and order, which its download shares."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import unquote

from sitewalk.errors import UsageError
from sitewalk.reports.site import SiteModel
from sitewalk.reports.tables import PageRow, page_row
from sitewalk.store import Store
from sitewalk.store.listings import SORTS, column_of
from sitewalk.store.query import Query
from sitewalk.store.rows import chunks
from sitewalk.tasks import Record
from sitewalk.web.collation import as_people_sort

AUDIT_COLUMNS = (
    *("indexable", "reason", "description", "h1", "canonical", "words", "links_in", "links_out"),
    *("clicks", "pagerank"),
)
"""Those that need the model of the whole site."""


def audit_row(site: SiteModel | None, seq: int) -> PageRow | None:
    """Return a page's row. None for another site's page, and for one newer than the model."""
    if site is None or (page := site.at(seq)) is None:
        return None
    return page_row(site, page)


def ordered(store: Store, query: Query, sort: str, site: SiteModel | None) -> list[int]:
    """The pages' seqs by `size`, `-size` and the like. Empty cells come last either way."""
    column = sort.removeprefix("-")
    values: dict[int, Any]
    if column in AUDIT_COLUMNS:
        seqs = (seq for seq, _ in column_of(store, query, "depth"))
        values = {seq: getattr(audit_row(site, seq), column, None) for seq in seqs}
    elif column == "url":
        values = {seq: unquote(url) for seq, url in column_of(store, query, column)}
    elif column in SORTS:
        values = dict(column_of(store, query, column))
    else:
        raise UsageError(f"sort must be one of {', '.join(SORTS + AUDIT_COLUMNS)}, not {sort!r}")
    keys = {seq: _key(value) for seq, value in values.items() if value not in (None, "")}
    filled = sorted(keys, key=keys.__getitem__, reverse=sort != column)
    return filled + [seq for seq in values if seq not in keys]


def _key(value: Any) -> Any:
    return as_people_sort(value) if isinstance(value, str) else value


def records_in_order(store: Store, seqs: Sequence[int]) -> Iterator[Record]:
    for some in chunks(seqs):
        found = {record.seq: record for record in store.records_at(some)}
        yield from (found[seq] for seq in some if seq in found)
