"""A table of typed values: its columns, and what tells one row from another."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any

from sitewalk.errors import UsageError
from sitewalk.jsonable import encoded

MAX_COLUMNS = 16_384
"""As many as a spreadsheet has."""
_KEY_NAMES = ("id", "sku", "url")

Row = dict[str, Any]


@dataclass(frozen=True)
class Table:
    """Rows that can be read many times, so that no writer holds them all."""

    items: Callable[[], Iterable[Any]]
    types: Mapping[str, type] = field(default_factory=dict)
    """The columns that are known beforehand. Any item may add others."""
    key: Sequence[str] = ()
    """The columns that are known to tell the rows apart."""

    def rows(self) -> Iterator[Row]:
        return (item if isinstance(item, dict) else {"value": item} for item in self.items())

    def columns(self) -> list[str]:
        names = dict.fromkeys(self.types)
        for row in self.rows():
            names.update(dict.fromkeys(row))
            check_width(names)
        return list(names)

    def is_key(self, names: Sequence[str]) -> bool:
        """Return whether every row has these columns, and no two agree in them all."""
        seen = set()
        for row in self.rows():
            values = [row.get(name) for name in names]
            if None in values or (mark := encoded(values)) in seen:
                return False
            seen.add(mark)
        return True

    def keys(self) -> Iterator[list[str]]:
        """Yield the known key, or else each column with a key's name whose values are distinct."""
        if self.key:
            yield list(self.key)
            return
        by_name = {name.lower(): name for name in self.columns()}
        # The url of a scraped row that has no page of its own is that of its listing.
        names = [name for name in _KEY_NAMES if name != "url" or not self.types]
        for name in filter(None, map(by_name.get, names)):
            if self.is_key([name]):
                yield [name]

    def digests(self) -> Iterator[tuple[str, Row]]:
        """Yield each row with a digest of its values, which is all that a row with no key has."""
        copies: Counter[bytes] = Counter()
        for row in self.rows():
            values = {name: row[name] for name in sorted(row) if row[name] is not None}
            if self.types:  # it may move to another page of its listing
                values.pop("url", None)
            digest = blake2b(encoded(values), digest_size=12).digest()
            copies[digest] += 1
            yield f"{digest.hex()}-{copies[digest]}", row

    def with_strict_types(self) -> Table:
        """Move text such as `n/a` out of a column of numbers or dates, into `NAME_text`."""
        typed = [name for name, kind in self.types.items() if kind is not str]
        if not typed:
            return self

        def rows() -> Iterator[Row]:
            for row in self.rows():
                texts = [name for name in typed if isinstance(row.get(name), str)]
                yield row | dict.fromkeys(texts) | {f"{name}_text": row[name] for name in texts}

        return Table(rows, self.types, self.key)


def check_width(columns: Mapping[str, Any]) -> None:
    if len(columns) > MAX_COLUMNS:
        raise UsageError(f"the items have over {MAX_COLUMNS:,} fields: export them as jsonl")
