"""The data that a page hands to its scripts, such as Next.js's and Nuxt's. No code is run."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from sitewalk.extract.literals import literal_at
from sitewalk.extract.schema import MAX_NESTING

if TYPE_CHECKING:
    from sitewalk.extract.document import Document

_JSON_TYPE = re.compile(r"(?:application|text)/(?!ld\+)(?:[\w.-]+\+)?json")
_SCRIPT_TYPES = ("", "module", "text/javascript", "application/javascript")
_ASSIGNMENT = re.compile(
    r"""(?:\b(?:window|self|globalThis)(?:\.|\[["'])
    | (?:^|;)[ \t]*+(?:var|let|const)\  | ^[ \t]*+(?=__))
    ([\w$]++(?:\.[\w$]++)*+)(?:["']\])?\s*+=\s*+(?=[{\[]|JSON\.parse\(|\(function\()""",
    re.M | re.X,
)
_FLIGHT_CHUNK = re.compile(r"__next_f\.push\((?=\[1,)")
_FLIGHT_ROW = re.compile(rb"([0-9a-f]*):(?:T([0-9a-f]+),)?")
_SURROGATE = re.compile("[\ud800-\udfff]")
_MAX_GROWTH = 20
"""How many times the page's size the result may be. Shared values are written out at each use."""
_MAX_REFUSALS = 50
"""Assignments in one script that turn out to be code. Each may be read to the script's end."""
_UNREADABLE = (ValueError, RecursionError)


def state(document: Document) -> dict[str, Any]:
    """Return each payload under the page's own name for it. A repeated name gets a number."""
    found: dict[str, Any] = {}
    uses: dict[str, int] = {}
    copier = _Copier(_MAX_GROWTH * len(document.body))
    for name, payload in _payloads(document):
        if not payload or not isinstance(payload, dict | list):
            continue
        with suppress(ValueError):
            value = copier.copy(payload)
            uses[name] = uses.get(name, 0) + 1
            found[name if uses[name] == 1 else f"{name}#{uses[name]}"] = value
    return found


def _payloads(document: Document) -> Iterator[tuple[str, Any]]:
    chunks: list[str] = []
    for script in document.doc.select("script"):
        kind = (script.attr("type") or "").partition(";")[0].strip().lower()
        if _JSON_TYPE.fullmatch(kind):
            name = script.attr("id") or "json"
            with suppress(*_UNREADABLE):
                value = json.loads(script.text.strip().removeprefix("<!--").removesuffix("-->"))
                is_nuxt = name == "__NUXT_DATA__" or script.attr("data-nuxt-data") is not None
                yield name, _unflattened(value) if is_nuxt else value
        elif kind in _SCRIPT_TYPES:
            code = script.text
            for _, pushed in _literals(_FLIGHT_CHUNK, code):
                chunks += (each for each in pushed if isinstance(each, str))
            if "__next_f.push" not in code:
                yield from ((match[1], value) for match, value in _literals(_ASSIGNMENT, code))
    yield "__next_f", _flight_rows("".join(chunks))
    for element in document.doc.select("[data-page^='{']"):  # Inertia
        with suppress(*_UNREADABLE):
            yield "data-page", json.loads(element.attr("data-page") or "")


def _literals(opening: re.Pattern[str], code: str) -> Iterator[tuple[re.Match[str], Any]]:
    """Yield each match that a literal follows, with the literal's value."""
    position = 0
    refusals = 0
    while refusals < _MAX_REFUSALS and (match := opening.search(code, position)):
        try:
            value, position = literal_at(code, match.end())
        except _UNREADABLE:
            position = match.end()
            refusals += 1
            continue
        yield match, value


def _flight_rows(stream: str) -> dict[str, Any]:
    """Read the stream of Next.js's app router: its rows of data and text, by their ids.

    A row is `id:JSON` and a line break, or `id:T`, a length in bytes, a comma and text. Rows with
    another letter name scripts and styles.
    """
    data = stream.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()
    rows: dict[str, Any] = {}
    position = 0
    while row := _FLIGHT_ROW.match(data, position):
        if row[2]:
            position = min(row.end() + int(row[2], 16), len(data))
            rows[row[1].decode()] = data[row.end() : position].decode(errors="replace")
            continue
        position = data.find(b"\n", row.end()) + 1 or len(data)
        with suppress(*_UNREADABLE):
            rows[row[1].decode()] = json.loads(data[row.end() : position])
    return rows


def _unflattened(table: Any) -> Any:
    """Read Nuxt 3's table of values, in which objects and arrays hold their parts' indexes."""
    if not isinstance(table, list):
        return table
    made: dict[int, Any] = {}

    def at(index: Any) -> Any:
        if type(index) is not int or not 0 <= index < len(table):
            return None  # negative indexes stand for undefined, NaN and the like
        if index not in made:
            made[index] = None  # what a value finds where it holds itself
            made[index] = build(table[index])
        return made[index]

    def build(entry: Any) -> Any:
        match entry:
            case dict():
                return {key: at(index) for key, index in entry.items()}
            case ["Set", *items]:
                return [at(index) for index in items]
            case ["Map" | "null" as kind, *items]:
                keys = items[::2] if kind == "null" else map(at, items[::2])
                pairs = zip(keys, items[1::2], strict=False)
                return {str(k): at(index) for k, index in pairs if isinstance(k, str | int)}
            case ["Date" | "BigInt" | "RegExp" | "URL" | "Object", value, *_]:
                return value
            case ["EmptyRef" | "EmptyShallowRef", *_]:
                return None
            case [str(), index]:  # a wrapper, such as Reactive or Ref
                return at(index)
            case list():
                return [at(index) for index in entry]
        return entry

    return at(0)


class _Copier:
    """Copies values into what any reader of JSON can take, up to a size in characters."""

    def __init__(self, size: int) -> None:
        self._size_left = size

    def copy(self, value: Any, outer: tuple[int, ...] = ()) -> Any:
        self._size_left -= len(value) + 1 if isinstance(value, str) else 1
        if self._size_left < 0:
            raise ValueError("the payload is too large")
        if isinstance(value, str):
            return _SURROGATE.sub("\ufffd", str(value))
        if isinstance(value, float) and not math.isfinite(value):
            return None
        if isinstance(value, int) and value.bit_length() > 63:
            return str(value)
        if not isinstance(value, dict | list):
            return value
        if id(value) in outer or len(outer) >= MAX_NESTING:
            return None
        path = (*outer, id(value))
        if isinstance(value, list):
            return [self.copy(each, path) for each in value]
        return {self.copy(key): self.copy(each, path) for key, each in value.items()}
