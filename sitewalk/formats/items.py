"""What handlers pushed, as JSON Lines or as a table."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from sitewalk.errors import UsageError
from sitewalk.formats.csv import csv_line

MAX_COLUMNS = 16_384
"""As many as a spreadsheet has."""


def item_table(items: Callable[[], Iterable[Any]]) -> tuple[str, Iterator[str]]:
    """A CSV header and its rows. The items are read twice, since any may bring a new column."""
    columns: dict[str, None] = {}
    for item in items():
        columns.update(dict.fromkeys(_cells(item)))
        if len(columns) > MAX_COLUMNS:
            raise UsageError(f"the items have over {MAX_COLUMNS:,} fields: export them as jsonl")
    rows = (csv_line(map(_cells(item).get, columns)) for item in items())
    return csv_line(columns) if columns else "", rows


def _cells(item: Any) -> dict[str, Any]:
    return item if isinstance(item, dict) else {"value": item}
