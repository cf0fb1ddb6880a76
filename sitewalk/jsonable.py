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
    """Half of a surrogate pair, which APIs leave when they cut an emoji, becomes U+FFFD."""
    try:
        return msgspec.json.encode(value, enc_hook=_simpler)
    except UnicodeEncodeError:
        return msgspec.json.encode(_mended(msgspec.to_builtins(value, enc_hook=_simpler)))


def plain(value: object) -> Any:
    """The value as it will be read back."""
    return msgspec.json.decode(encoded(value))


def _simpler(value: Any) -> object:
    for kind, convert in _SIMPLER.items():
        if isinstance(value, kind):
            return convert(value)
    if hasattr(type(value), "model_dump"):  # pydantic
        return value.model_dump(mode="json")
    name = type(value).__name__
    advice = ": take its .text" if hasattr(type(value), "text") else ""
    raise TypeError(f"JSON cannot hold {name}{advice}")


def _mended(value: Any) -> Any:
    if isinstance(value, str):
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, dict):
        return {_mended(key): _mended(each) for key, each in value.items()}
    return [_mended(each) for each in value] if isinstance(value, list | tuple) else value
