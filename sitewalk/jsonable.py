"""Users' values as JSON. They come from parsers and models, and are seldom of the exact types."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any

import msgspec

_SIMPLER: dict[Any, Callable[[Any], object]] = {
    str: str.__str__,  # BeautifulSoup's strings are of a subclass
    int: int,
    float: float,
    Mapping: dict,
    os.PathLike: os.fspath,
}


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
