"""Users' values as JSON. They come from parsers and models, and are seldom of the exact types."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import msgspec

_SIMPLER: dict[Any, Callable[[Any], object]] = {
    str: str.__str__,  # BeautifulSoup's strings are of a subclass
    int: int,
    float: float,
    Mapping: dict,
    os.PathLike: os.fspath,
}
_RICH_TYPES: dict[str, type] = {"decimal": Decimal, "datetime": datetime, "date": date}
"""JSON holds these as text. A datetime is also a date, so it comes first."""
_FOR_OUTPUT = msgspec.json.Encoder(decimal_format="number")


def encoded(value: object) -> bytes:
    """Encode a value as JSON.

    Half of a surrogate pair, which APIs leave when they cut an emoji, becomes U+FFFD.
    """
    try:
        return msgspec.json.encode(value, enc_hook=_simplify)
    except UnicodeEncodeError:
        return msgspec.json.encode(
            _without_surrogates(msgspec.to_builtins(value, enc_hook=_simplify))
        )


def plain(value: object) -> Any:
    """Return the value as it will be read back from JSON."""
    return msgspec.json.decode(encoded(value))


def types_of(item: object) -> dict[str, str]:
    """Name the types of an item's fields that JSON turns into text."""
    if hasattr(type(item), "model_dump"):  # pydantic
        item = item.model_dump(mode="python")  # type: ignore[attr-defined]
    elif not isinstance(item, Mapping):
        item = msgspec.to_builtins(item, builtin_types=_RICH_TYPES.values(), enc_hook=_simplify)
    if not isinstance(item, Mapping):
        return {}
    return {
        plain(str(name)): next(
            word for word, kind in _RICH_TYPES.items() if isinstance(value, kind)
        )
        for name, value in item.items()
        if isinstance(value, Decimal | date)
    }


def with_types(item: Any, types: Mapping[str, str]) -> Any:
    """Give the fields of an item that was read from JSON the types that `types_of` named."""
    if not isinstance(item, dict):
        return item
    for name in types.keys() & item.keys():
        if isinstance(item[name], str):
            with suppress(msgspec.ValidationError):  # this item has text there
                value: Any = msgspec.convert(item[name], _RICH_TYPES[types[name]])
                if not isinstance(value, Decimal) or value.is_finite():
                    item[name] = value
    return item


def as_json(value: object) -> str:
    """Write a value for a user's file, where a Decimal is a number."""
    return _FOR_OUTPUT.encode(value).decode()


def as_text(value: object) -> str:
    """Write a value for a cell: text as it is, a date in ISO 8601, and the rest as JSON."""
    if isinstance(value, str):
        return value
    if isinstance(value, date):
        return value.isoformat()
    return as_json(value)


def _simplify(value: Any) -> object:
    for kind, convert in _SIMPLER.items():
        if isinstance(value, kind):
            return convert(value)
    if hasattr(type(value), "model_dump"):  # pydantic
        return value.model_dump(mode="json")
    name = type(value).__name__
    advice = ": take its .text" if hasattr(type(value), "text") else ""
    raise TypeError(f"JSON cannot hold {name}{advice}")


def _without_surrogates(value: Any) -> Any:
    if isinstance(value, str):
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, dict):
        return {_without_surrogates(key): _without_surrogates(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_without_surrogates(each) for each in value]
    return value
