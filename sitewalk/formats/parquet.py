"""Parquet, through pyarrow: pages or items, in typed columns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from datetime import date, datetime
from itertools import islice
from typing import Any

from sitewalk.errors import require
from sitewalk.formats.destination import writing
from sitewalk.formats.rows import FIELDS, Layout
from sitewalk.formats.shapes import (
    MAX_DIGITS,
    MIXED,
    Fixed,
    Large,
    Local,
    Shape,
    fitted,
    shapes_of,
    shapes_of_table,
)
from sitewalk.formats.table import Table
from sitewalk.tasks import Record


class _Milliseconds(datetime):
    """The shape of the crawl's own times."""


_DECIMAL128_DIGITS = 38
_ROWS_AT_ONCE = 64
_GROUP_BYTES = 32 * 1024**2
_GROUP_BATCHES = 2000
_LINK = {"url": str, "text": str, "rel": str, "kind": str}
_PAGE: dict[str, Shape] = {
    **dict.fromkeys(FIELDS, str),
    **dict.fromkeys(("status", "depth", "size", "elapsed_ms"), int),
    "error": {"kind": str, "message": str},
    "truncated": bool,
    "fetched_at": _Milliseconds,
    "links": [_LINK],
    "data": MIXED,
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
        shapes |= dict.fromkeys(selected) | shapes_of(
            {k: row[k] for k in selected} for row in rows()
        )
    return _write(rows(), shapes, path)


def write_table(table: Table, path: str | None) -> int:
    """Write a table. It is read twice, since any row may add or widen a column."""
    return _write(table.rows(), shapes_of_table(table) or {"value": None}, path)


def _arrow_type(arrow: Any, shape: Shape) -> Any:
    if isinstance(shape, list):
        return arrow.list_(_arrow_type(arrow, shape[0]))
    if isinstance(shape, dict):
        fields = [(name, _arrow_type(arrow, each)) for name, each in shape.items()]
        return arrow.struct(fields) if fields else arrow.string()
    if isinstance(shape, Fixed):
        if shape.whole_digits + shape.scale > _DECIMAL128_DIGITS:
            return arrow.decimal256(MAX_DIGITS, shape.scale)
        return arrow.decimal128(_DECIMAL128_DIGITS, shape.scale)
    types = {
        bool: arrow.bool_(),
        int: arrow.int64(),
        Large: arrow.int64(),
        float: arrow.float64(),
        date: arrow.date32(),
        datetime: arrow.timestamp("us", "UTC"),
        Local: arrow.timestamp("us"),
        _Milliseconds: arrow.timestamp("ms", "UTC"),
    }
    return types.get(shape, arrow.string())


def _write(rows: Iterator[dict[str, Any]], shapes: dict[str, Shape], path: str | None) -> int:
    arrow = require("pyarrow", "parquet")
    schema = arrow.schema([(name, _arrow_type(arrow, each)) for name, each in shapes.items()])
    make_writer = require("pyarrow.parquet", "parquet").ParquetWriter
    count = 0
    size = 0
    group = []
    with writing(path) as file, make_writer(file, schema, compression="zstd") as writer:
        while batch := [fitted(shapes, row) for row in islice(rows, _ROWS_AT_ONCE)]:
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
