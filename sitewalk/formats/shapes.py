"""The narrowest type that holds all of a column's values, for formats with typed columns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

from sitewalk.formats.table import Table, check_width
from sitewalk.jsonable import as_text

Shape = Any
"""None (nothing yet), a scalar's type, `Fixed`, `MIXED`, a list of one shape, or a dict of them."""

MIXED = "mixed"
MAX_DIGITS = 76
_MAX_DEPTH = 8
_MAX_FIELDS = 200
"""An object with more, over all items, is a mapping rather than a record."""


class Large(int):
    """The shape of whole numbers that a float would round."""


class Local(datetime):
    """The shape of times with no zone."""


@dataclass(frozen=True)
class Fixed:
    """The shape of decimals, with the most digits after the point that any has."""

    scale: int
    whole_digits: int = 19


def shapes_of_table(table: Table) -> dict[str, Shape]:
    """Return each column's shape. One with no value has that of its declared type."""
    found = shapes_of(table.rows())
    declared = {name: Fixed(2) if kind is Decimal else kind for name, kind in table.types.items()}
    filled = {name: shape for name, shape in found.items() if shape is not None}
    return dict.fromkeys([*declared, *found]) | declared | filled


def shapes_of(rows: Iterable[Mapping[str, Any]]) -> dict[str, Shape]:
    shapes: dict[str, Shape] = {}
    for row in rows:
        for name, value in row.items():
            shapes[name] = _widened(shapes.get(name), value, 0)
        check_width(shapes)
    return shapes


def fitted(shape: Shape, value: Any) -> Any:
    """Convert a value to its column's shape. In a mixed column everything becomes text."""
    if value is None:
        return None
    if shape in (MIXED, {}):
        return as_text(value)
    if isinstance(shape, list):
        return [fitted(shape[0], each) for each in value]
    if isinstance(shape, dict):
        return {name: fitted(each, value.get(name)) for name, each in shape.items()}
    return float(value) if shape is float else value


def _widened(shape: Shape, value: Any, depth: int) -> Shape:
    """Return the narrowest shape that holds both."""
    if value is None or shape == MIXED:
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
        return fields if len(fields) <= _MAX_FIELDS else MIXED
    if isinstance(value, list | dict) or isinstance(shape, list | dict):
        return MIXED
    kind = _scalar_shape(value)
    if isinstance(kind, Fixed) or isinstance(shape, Fixed):
        return _with_decimals([shape or kind, kind])
    if shape in (None, kind):
        return kind
    wider = {frozenset((int, float)): float, frozenset((int, Large)): Large}
    return wider.get(frozenset((shape, kind)), MIXED)


def _scalar_shape(value: Any) -> Shape:
    if type(value) is int and abs(value) > 2**53:
        return Large if abs(value) < 2**63 else MIXED
    if isinstance(value, Decimal):
        return Fixed(max(0, -int(value.as_tuple().exponent)), value.adjusted() + 1)
    if isinstance(value, datetime) and value.tzinfo is None:
        return Local
    return type(value)


def _with_decimals(shapes: list[Shape]) -> Shape:
    if float in shapes:
        return float
    fixed = [Fixed(0) if each in (int, Large) else each for each in shapes]
    if not all(isinstance(each, Fixed) for each in fixed):
        return MIXED
    both = Fixed(max(each.scale for each in fixed), max(0, *(each.whole_digits for each in fixed)))
    return both if both.scale + both.whole_digits <= MAX_DIGITS else MIXED
