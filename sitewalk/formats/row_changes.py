"""The rows that are new, changed or gone since an earlier crawl. A row is gone only on evidence."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import Any, Literal

import msgspec
from msgspec import Struct

from sitewalk.formats.datasets import is_scrape, table_of
from sitewalk.formats.table import Row, Table
from sitewalk.jsonable import as_text, plain
from sitewalk.store import Store
from sitewalk.store.absence import Absence
from sitewalk.tasks import to_json

_MAX_SHOWN = 60


class RowChange(Struct, frozen=True, kw_only=True):
    """A scraped row or a handler's item that is not as it was."""

    change: Literal["new", "changed", "gone"]
    dataset: str
    key: str
    """The value that names it, such as its URL. Empty if the table has no key."""
    row: dict[str, Any]
    """As it is now, or as it was last seen."""
    fields: dict[str, tuple[Any, Any]] = {}
    """Old and new, for those that differ."""

    @property
    def changes(self) -> str:
        """Such as `price 10 → 12; stock 3 → none`."""
        pairs = self.fields.items()
        return "; ".join(f"{name} {_shown(old)} → {_shown(new)}" for name, (old, new) in pairs)

    @property
    def label(self) -> str:
        """Its key, and its first other values."""
        values = (value for value in self.row.values() if value not in (None, self.key))
        first = ", ".join(map(_shown, islice(values, 1 if self.key else 3)))
        return f"{self.key} ({first})" if self.key and first else self.key or first


def _shown(value: Any) -> str:
    text = "none" if value is None else as_text(value)
    return text if len(text) <= _MAX_SHOWN else text[: _MAX_SHOWN - 1] + "…"


def datasets_of(*stores: Store) -> list[str]:
    """Return the datasets that any of these crawls has. A scrape's rows are `default`."""
    names = {name for store in stores for name in store.datasets()}
    return sorted(names | {"default" for store in stores if is_scrape(store)})


class RowComparison:
    """Pairs the rows of one dataset in two crawls by their key."""

    def __init__(self, *, old: Store, new: Store, dataset: str = "default") -> None:
        self._old = old
        self._new = new
        self._dataset = dataset
        self._before = table_of(old, dataset)
        self._after = table_of(new, dataset)
        self._key = _shared_key(self._before, self._after)
        self._absence = Absence(old=old, new=new)
        self._is_whole = not self._absence.may_have_missed_links
        self.unseen_rows: list[RowChange] = []
        """Earlier rows that may still be as they were, since the later crawl missed pages."""
        self.partly_read_rows: list[RowChange] = []
        """Those that look the same, though the later crawl missed their own pages."""
        self.first_seen_rows: list[RowChange] = []
        """Later rows that may have been so all along, since the earlier crawl missed pages."""
        self.changes = list(self._compare())

    @property
    def unseen(self) -> int:
        return len(self.unseen_rows)

    def table(self) -> Table:
        """Return the rows that the earlier table lacks, each with `change` and `changes` first."""
        changes = [*self.changes, *self.first_seen_rows]
        own = {name for each in changes for name in each.row}
        kind, words = (f"row_{name}" if name in own else name for name in ("change", "changes"))
        rows = [{kind: each.change, words: each.changes or None} | each.row for each in changes]
        return Table(lambda: rows, {kind: str, words: str, **self._after.types}, self._key)

    def _compare(self) -> Iterator[RowChange]:
        earlier = dict(self._keyed(self._before))
        for key, row in self._keyed(self._after):
            before = earlier.pop(key, None)
            fields = {} if before is None else self._differences(before, row)
            change = self._change("new" if before is None else "changed", row, fields)
            if before is not None and not fields:
                if self._has_unread_page(row):
                    self.partly_read_rows.append(change)
            elif fields and self._is_partly_read(row, fields):
                self.unseen_rows.append(change)
            elif self._was_missed(before, row):
                self.first_seen_rows.append(change)
            else:
                yield change
        for row in earlier.values():
            if self._is_whole or self._has_lost_its_page(row):
                yield self._change("gone", row)
            else:
                self.unseen_rows.append(self._change("gone", row))

    def _keyed(self, table: Table) -> Iterator[tuple[str, Row]]:
        if not self._key:
            return table.digests()
        return ((as_text(row[self._key[0]]), row) for row in table.rows())

    def _change(self, change: Any, row: Row, fields: dict[str, Any] | None = None) -> RowChange:
        key = as_text(row[self._key[0]]) if self._key else ""
        return RowChange(
            change=change, dataset=self._dataset, key=key, row=row, fields=fields or {}
        )

    def _differences(self, old: Row, new: Row) -> dict[str, tuple[Any, Any]]:
        """Return the fields that differ. Of two scrapes, only the columns that both have count."""
        names = list(old | new)
        if self._before.types and self._after.types:
            names = [name for name in new if name in old and name != "url"]
        pairs = {name: (old.get(name), new.get(name)) for name in names}
        return {name: (a, b) for name, (a, b) in pairs.items() if a != b and plain(a) != plain(b)}

    def _has_unread_page(self, row: Row) -> bool:
        """Return whether only the earlier crawl read a joined row's own page."""
        if self._is_whole or not self._after.types:
            return False
        return not self._new.coverage.saw(row["url"]) and self._old.coverage.saw(row["url"])

    def _is_partly_read(self, row: Row, fields: dict[str, tuple[Any, Any]]) -> bool:
        """Return whether a joined row may differ only for want of its page, or of its listing."""
        if self._is_whole or not self._after.types:
            return False
        if self._has_unread_page(row):
            return True
        if any(new is not None for _, new in fields.values()):
            return False
        return self._later_had_failures or not self._new.coverage.saw(row["url"])

    def _was_missed(self, before: Row | None, row: Row) -> bool:
        """Return whether the earlier crawl did not read where a scraped row comes from."""
        if not self._after.types:
            return False
        if before is None:
            return self._earlier_was_cut_short and not self._would_have_found(row["url"])
        return self._new.coverage.saw(row["url"]) and not self._old.coverage.saw(before["url"])

    def _would_have_found(self, url: str) -> bool:
        """Return whether the earlier crawl read the last page that it knew on the way to a URL."""
        old = self._old
        entry = self._new.entry(self._new.fingerprint(url))
        passed = set()
        while entry and entry.task.id not in passed:
            task = entry.task
            if old.entry(old.fingerprint(task.url, task.kind)):
                return old.coverage.saw(task.url, task.kind)
            passed.add(task.id)
            entry = self._new.entry_by_id(task.parent_id) if task.parent_id else None
        return False

    def _has_lost_its_page(self, row: Row) -> bool:
        """Return whether the page that was about this row alone now says that it is gone."""
        url = row["url"] if self._before.key else self._sole_items.get(to_json(plain(row)))
        return bool(url and self._absence.is_gone(url))

    @cached_property
    def _later_had_failures(self) -> bool:
        return self._new.coverage.unanswered is not None

    @cached_property
    def _earlier_was_cut_short(self) -> bool:
        return not self._old.coverage.asked_for_everything

    @cached_property
    def _sole_items(self) -> dict[str, str]:
        """The URL of each earlier page that pushed one item, by that item's JSON."""
        pages = {}
        for record in self._old.records(parts=["items"]):
            items = [item for dataset, item in record.items if dataset == self._dataset]
            if len(items) == 1:
                pages[to_json(msgspec.json.decode(items[0]))] = record.url
        return pages


def _shared_key(old: Table, new: Table) -> list[str]:
    """Return a column that tells the rows of both tables apart: a key, or else their first text."""
    candidates = [*new.keys(), *old.keys()]
    first = next(new.rows(), {})
    texts = [name for name, value in first.items() if isinstance(value, str) and name != "url"]
    if texts:
        candidates.append(texts[:1])
    return next((key for key in candidates if old.is_key(key) and new.is_key(key)), [])
