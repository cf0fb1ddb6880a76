"""Keeping a result small enough for a model's context, and saying what was left out."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import msgspec

from sitewalk.errors import UsageError
from sitewalk.formats.manifest import Json

_MAX_TEXT = 4000
_MAX_NESTING = 100
"""The SDK cannot send or read JSON that is much deeper."""
_ROOM_FOR_NOTES = 1000
_WINDOW_BYTES = 45_000
_BRIEF_BYTES = 7_500
_BRIEF_TEXT = 200


def paged(lists: Json, offset: int, limit: int) -> Json:
    """Return the same window of each list, at any depth of keys, and where the next one starts.

    A window that would be too large is narrowed, so following `nextOffset` misses nothing.
    """
    window: Json = _window(lists, offset, offset + limit)
    while limit > 1 and size_of(window) > _WINDOW_BYTES:
        limit //= 2
        window = _window(lists, offset, offset + limit)
    if _longest(lists) > offset + limit:
        window["nextOffset"] = offset + limit
    return window


def _window(lists: Any, start: int, end: int) -> Any:
    if isinstance(lists, dict):
        return {key: _window(each, start, end) for key, each in lists.items()}
    return lists[start:end]


def _longest(lists: Any) -> int:
    if isinstance(lists, dict):
        return max(map(_longest, lists.values()), default=0)
    return len(lists)


def first_to_fit(layouts: Iterator[Json]) -> Json:
    """Return the first of these forms of one result that is brief, or else the last."""
    for layout in layouts:
        if size_of(layout) <= _BRIEF_BYTES:
            break
    return layout


def shortened(text: str) -> str:
    if len(text) <= _BRIEF_TEXT:
        return text
    return text[: _BRIEF_TEXT - 1] + "…"


def counts(lists: Json) -> Json:
    """Return the length of each list, at any depth of keys."""
    return {key: counts(v) if isinstance(v, dict) else len(v) for key, v in lists.items()}


def piece(text: str, offset: int, size: int) -> tuple[str, Json]:
    """Return part of a text, and the fields that say whether more follows."""
    end = offset + size
    fields: Json = {"length": len(text), "truncated": len(text) > end}
    if len(text) > end:
        fields["nextOffset"] = end
    return text[offset:end], fields


def size_of(value: Any) -> int:
    return len(msgspec.json.encode(value))


def fitted(result: Json | list[Json], budget: int) -> Json | list[Json]:
    """Shorten the result's largest lists until it fits. `omitted` counts the loss."""
    if _is_deeper(result, _MAX_NESTING):
        raise UsageError(f"the result is nested more than {_MAX_NESTING} deep: give saveToFile")
    if size_of(result) <= budget:
        return result
    if isinstance(result, list):
        raise UsageError(f"the result is over {budget:,} bytes: send fewer pages, or saveToFile")
    omitted: dict[str, int] = {}
    result = {key: each if isinstance(each, str) else _clip(each) for key, each in result.items()}
    while (excess := size_of(result) + _ROOM_FOR_NOTES - budget) > 0:
        lists = [(size_of(entries), path, entries) for path, entries in _lists(result, "")]
        if not lists:
            raise UsageError(f"the result is over {budget:,} bytes: ask for less, or saveToFile")
        size, path, entries = max(lists, key=lambda each: each[0])
        drop = max(1, min(len(entries) // 2, len(entries) * excess // size))
        del entries[-drop:]
        omitted[path] = omitted.get(path, 0) + drop
    result.pop("nextOffset", None)  # following it would skip what was dropped
    advice = "ask for less at a time, or save to a file, to see it all"
    return {**result, "omitted": omitted, "omittedNote": f"cut to {budget:,} bytes: {advice}"}


def _is_deeper(value: Any, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    inner = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_is_deeper(each, levels - 1) for each in inner)


def _clip(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _clip(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_clip(each) for each in value]
    if isinstance(value, str) and len(value) > _MAX_TEXT:
        return value[:_MAX_TEXT] + "…"
    return value


def _lists(value: Any, path: str) -> Iterator[tuple[str, list[Any]]]:
    """Yield the outermost lists that can be shortened, so that entries stay whole if they can."""
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _lists(each, f"{path}.{key}" if path else key)
    elif isinstance(value, list) and len(value) > 1:
        yield path, value
    elif isinstance(value, list) and value:
        yield from _lists(value[0], f"{path}[0]")
