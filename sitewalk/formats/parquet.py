"""Parquet, through pyarrow: pages or items, in typed columns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from itertools import islice
from typing import Any

from sitewalk.errors import UsageError, require
from sitewalk.formats.destination import writing
from sitewalk.formats.rows import FIELDS, MAX_COLUMNS, Layout
from sitewalk.tasks import Record, to_json

Shape = Any
"""None (nothing yet), a scalar's type, `_MIXED`, a list of one shape, or a dict of shapes."""

_MIXED = "mixed"
_MAX_DEPTH = 8
_MAX_FIELDS = 200
"""An object with more, over all items, is a mapping rather than a record."""
_ROWS_AT_ONCE = 64
_GROUP_BYTES = 32 * 1024**2
_GROUP_BATCHES = 2000
_LINK = {"url": str, "text": str, "rel": str, "kind": str}
_PAGE: dict[str, Shape] = {
    **dict.fromkeys(FIELDS, str),
    **dict.fromkeys(("status", "depth", "size", "elapsed_ms"), int),
    "error": {"kind": str, "message": str},
    "truncated": bool,
    "fetched_at": datetime,
    "links": [_LINK],
    "data": _MIXED,
}


def write_pages(records: Callable[[], Iterable[Record]], layout: Layout, path: str | None) -> int:
    """Write a row for each page. Each `--select` is a column, and makes it read them twice."""
    shapes = {**_PAGE, **dict.fromkeys(layout.bodies, str)}
    selected = {f"data.{name}" if name in shapes else name: name for name in layout.columns}

    def rows() -> Iterator[dict[str, Any]]:
        for record in records():
            row = record.page(layout.bodies).to_dict()
            row["fetched_at"] = None
            if record.fetched_at:
                row["fetched_at"] = datetime.fromisoformat(record.fetched_at)
            yield row | {column: row["data"].get(name) for column, name in selected.items()}

    if selected:
        shapes |= dict.fromkeys(selected) | _shapes({k: row[k] for k in selected} for row in rows())
    return _write(rows(), shapes, path)


def write_items(items: Callable[[], Iterable[Any]], path: str | None) -> int:
    """Write a row for each item. They are read twice, since any may add or widen a column."""

    def rows() -> Iterator[dict[str, Any]]:
        return (item if isinstance(item, dict) else {"value": item} for item in items())

    return _write(rows(), _shapes(rows()) or {"value": None}, path)


def _shapes(rows: Iterable[Mapping[str, Any]]) -> dict[str, Shape]:
    shapes: dict[str, Shape] = {}
    for row in rows:
        for name, value in row.items():
            shapes[name] = _widened(shapes.get(name), value, 0)
        if len(shapes) > MAX_COLUMNS:
            raise UsageError(f"the items have over {MAX_COLUMNS:,} fields: export them as jsonl")
    return shapes


class _Large(int):
    """The shape of whole numbers that a float would round."""


def _widened(shape: Shape, value: Any, depth: int) -> Shape:
    """Return the narrowest shape that holds both."""
    if value is None or shape == _MIXED:
        return shape
    if isinstance(value, list) and isinstance(shape, list | None) and depth < _MAX_DEPTH:
        inner = shape[0] if shape else None
        for each in value:
            inner = _widened(inner, each, depth + 1)
        return [inner]
    if isinstance(value, dict) and isinstance(shape, dict | None) and depth < _MAX_DEPTH:
        fields = shape or {}
        for name, each in value.items():
            fields[name] = _widened(fields.get(name), each, depth + 1)
        return fields if len(fields) <= _MAX_FIELDS else _MIXED
    kind: type = type(value)
    if kind is int and abs(value) > 2**53:
        kind = _Large if abs(value) < 2**63 else object
    if kind in (list, dict, object) or isinstance(shape, list | dict):
        return _MIXED
    if shape in (None, kind):
        return kind
    wider = {frozenset((int, float)): float, frozenset((int, _Large)): _Large}
    return wider.get(frozenset((shape, kind)), _MIXED)


def _arrow_type(arrow: Any, shape: Shape) -> Any:
    if isinstance(shape, list):
        return arrow.list_(_arrow_type(arrow, shape[0]))
    if isinstance(shape, dict):
        fields = [(name, _arrow_type(arrow, each)) for name, each in shape.items()]
        return arrow.struct(fields) if fields else arrow.string()
    types = {
        bool: arrow.bool_(),
        int: arrow.int64(),
        _Large: arrow.int64(),
        float: arrow.float64(),
        datetime: arrow.timestamp("ms", "UTC"),
    }
    return types.get(shape, arrow.string())


def _fitted(shape: Shape, value: Any) -> Any:
    """Convert a value to its column's shape. In a mixed column all but text becomes JSON."""
    if value is None:
        return None
    if shape in (_MIXED, {}):
        return value if isinstance(value, str) else to_json(value)
    if isinstance(shape, list):
        return [_fitted(shape[0], each) for each in value]
    if isinstance(shape, dict):
        return {name: _fitted(each, value.get(name)) for name, each in shape.items()}
    return value


def _write(rows: Iterator[dict[str, Any]], shapes: dict[str, Shape], path: str | None) -> int:
    arrow = require("pyarrow", "parquet")
    schema = arrow.schema([(name, _arrow_type(arrow, each)) for name, each in shapes.items()])
    make_writer = require("pyarrow.parquet", "parquet").ParquetWriter
    count = 0
    size = 0
    group = []
    with writing(path) as file, make_writer(file, schema, compression="zstd") as writer:
        while batch := [_fitted(shapes, row) for row in islice(rows, _ROWS_AT_ONCE)]:
            group.append(arrow.RecordBatch.from_pylist(batch, schema))
            count += len(batch)
            size += group[-1].nbytes
            if size > _GROUP_BYTES or len(group) >= _GROUP_BATCHES:
                writer.write_table(arrow.Table.from_batches(group, schema))
                size = 0
                group = []
        if group:
            writer.write_table(arrow.Table.from_batches(group, schema))
    return count
