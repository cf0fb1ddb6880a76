"""What a scraper gave, and whether that shows that it has broken."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from sitewalk.gaps import Gap
from sitewalk.safetext import counted, printable

_MAX_FIELDS = 1000
"""Items whose keys are data have no end of them."""


class Harvest:
    """Counts rows, such as a dataset's items, and how many have a value in each field."""

    def __init__(self, rows: Iterable[Any] = ()) -> None:
        self.rows = 0
        self.rows_with_values = 0
        self._filled: Counter[str] = Counter()
        for row in rows:
            self.add(row)

    def add(self, row: Any) -> None:
        self.rows += 1
        if not isinstance(row, dict):
            return
        self.rows_with_values += any(map(has_value, row.values()))
        for name, value in row.items():
            if name in self._filled or len(self._filled) < _MAX_FIELDS:
                self._filled[name] += has_value(value)

    @property
    def fill_rates(self) -> dict[str, float]:
        """For each field, the share of the rows that have a value in it."""
        return {name: count / self.rows for name, count in self._filled.items()}


def has_value(value: Any) -> bool:
    """Return whether a field is filled. 0 and False are values, and blank text is none."""
    if isinstance(value, str):
        return bool(value.strip())
    if isinstance(value, list):
        return any(map(has_value, value))
    return value is not None and value != {}


def percent(rate: float) -> str:
    """Format a fill rate. Only none is 0%, and only all is 100%."""
    if 0 < rate < 0.01:
        return "under 1%"
    return f"{min(rate, 0.99):.0%}" if rate < 1 else "100%"


def too_few_items(items: int, least: int | None) -> Iterator[Gap]:
    if least is not None and items < least:
        message = f"the crawl gave {counted(items, 'item')}, fewer than --min-items {least}"
        yield Gap("few_items", message, option="min_items")


def lost_items(items: int, before: int) -> Iterator[Gap]:
    """Yield a gap if there are under half as many items as in an earlier crawl."""
    if 2 * items < before:
        message = f"the crawl gave {counted(items, 'item')}, and the earlier one {before:,}"
        yield Gap("lost_items", message, option="since")


def lost_fields(rates: dict[str, float], before: dict[str, float]) -> Iterator[Gap]:
    """Yield a gap for the fields whose fill rates have halved since an earlier crawl."""
    falls = [
        f"{printable(name)} from {percent(old)} to {percent(rates.get(name, 0))}"
        for name, old in before.items()
        if old and 2 * rates.get(name, 0) <= old
    ]
    if falls:
        message = f"fill rates fell since the earlier crawl: {', '.join(falls[:10])}"
        yield Gap("lost_fields", message, option="since")
