"""Writing a table: as CSV, JSON, JSON Lines, Parquet or a workbook, or into a database."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from typing import Any

from sitewalk.errors import UsageError, require
from sitewalk.formats import parquet, xlsx
from sitewalk.formats.destination import writing
from sitewalk.formats.rows import BOM, csv_line, json_line
from sitewalk.formats.shapes import Fixed, Large, Local, Shape, fitted, shapes_of_table
from sitewalk.formats.table import Table
from sitewalk.jsonable import as_text
from sitewalk.store.upserts import is_database, open_table

TABLE_FORMATS = ("csv", "json", "jsonl", "parquet", "xlsx")
_BY_ENDING = {f".{name}": name for name in TABLE_FORMATS} | {".ndjson": "jsonl"}
_DIGEST_COLUMN = "row_key"
_SQL_TYPES: dict[Shape, str] = {
    bool: "boolean",
    int: "bigint",
    Large: "bigint",
    float: "double precision",
    date: "date",
    datetime: "timestamptz",
    Local: "timestamp",
}


def table_format(output: str | None) -> str | None:
    """Return the format that an output's name stands for. A database's is `sql`."""
    if output and is_database(output):
        return "sql"
    return _BY_ENDING.get(os.path.splitext(output or "")[1].lower())


def check_table_output(name: str, output: str | None) -> None:
    """Refuse an output that could not be written at the end of a crawl."""
    if name == "parquet":
        require("pyarrow", "parquet")
    elif name == "xlsx":
        xlsx.require_xlsx()
    elif name == "sql" and output:
        with open_table(output, create=False):
            pass


def write_table(table: Table, name: str, output: str | None, *, raw_csv: bool = False) -> int:
    """Write the whole table or nothing, and return the number of rows. None is stdout."""
    count = 0

    def counted_items() -> Iterator[Any]:
        nonlocal count
        count = 0
        for item in table.items():
            count += 1
            yield item

    counting = Table(counted_items, table.types, table.key)
    if name == "sql" and output:
        _upsert(counting.with_strict_types(), output)
    elif name == "parquet":
        parquet.write_table(counting.with_strict_types(), output)
    elif name == "xlsx":
        _write_workbook(counting, output)
    elif name == "csv":
        _write_text(_csv_lines(counting, is_file=output is not None, raw=raw_csv), output)
    elif name == "json":
        _write_text(_json_array(counting), output)
    else:
        _write_text(map(json_line, counting.items()), output)
    return count


def _write_text(parts: Iterable[str], output: str | None) -> None:
    with writing(output) as file:
        file.writelines(part.encode("utf-8", "replace") for part in parts)


def _csv_lines(table: Table, *, is_file: bool, raw: bool) -> Iterator[str]:
    columns = table.columns()
    if is_file:
        yield BOM
    if columns:
        yield csv_line(columns, raw=raw)
    for row in table.rows():
        yield csv_line(map(row.get, columns), raw=raw)


def _json_array(table: Table) -> Iterator[str]:
    yield "["
    for at, item in enumerate(table.items()):
        yield ("," if at else "") + "\n" + json_line(item).rstrip("\n")
    yield "\n]\n"


def _write_workbook(table: Table, output: str | None) -> None:
    columns = table.columns() or ["value"]
    rows = ([row.get(name) for name in columns] for row in table.rows())
    with writing(output) as file, xlsx.workbook(file) as book:
        book.add_table("items", columns, rows)


def _upsert(table: Table, location: str) -> None:
    """Add the rows to a database's table, and update those whose key it already has."""
    shapes = shapes_of_table(table)
    if not shapes:
        return
    with open_table(location, create=True) as target:
        key = target.key or next(table.keys(), [_DIGEST_COLUMN])
        if key == [_DIGEST_COLUMN]:
            keyed = table
            table = Table(lambda: (row | {key[0]: digest} for digest, row in keyed.digests()))
            shapes[_DIGEST_COLUMN] = str
        elif not table.is_key(key):
            raise UsageError(
                f"cannot write {target.name}: its key is {', '.join(key)}, "
                "which some rows lack or share"
            )
        types = {name: _sql_type(shape) for name, shape in shapes.items()}
        rows = ([_sql_value(shapes[name], row.get(name)) for name in types] for row in table.rows())
        target.upsert(types, key, rows)


def _sql_type(shape: Shape) -> str:
    if isinstance(shape, list | dict):
        return "jsonb"
    return "numeric" if isinstance(shape, Fixed) else _SQL_TYPES.get(shape, "text")


def _sql_value(shape: Shape, value: Any) -> Any:
    if isinstance(value, list | dict):
        return as_text(value)
    return fitted(shape, value)
