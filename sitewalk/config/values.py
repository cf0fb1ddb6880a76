"""How an option is declared, and the types of its values. Each type also reads text."""

from __future__ import annotations

import inspect
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from sitewalk.errors import UsageError

_NUMBER = r"(?:[0-9]{1,15}(?:\.[0-9]{0,15})?|\.[0-9]{1,15})"
_TIME_PART = re.compile(rf"\s*({_NUMBER})\s*([a-zµ]+)")
_SECONDS = {
    name: seconds
    for names, seconds in (
        ("ns", 1e-9),
        ("us µs", 1e-6),
        ("ms", 1e-3),
        ("s sec secs second seconds", 1),
        ("m min mins minute minutes", 60),
        ("h hr hour hours", 3600),
        ("d day days", 86400),
    )
    for name in names.split()
}
_LONGEST = 365 * 86400
_MIB = 1024**2
_GIB = 1024**3
_SIZE = re.compile(rf"({_NUMBER})\s*(?:([kmg])(i?))?b?")
_WHOLE = re.compile(r"[+-]?(?:[0-9]{1,15}|[0-9]{1,3}(?:[,_][0-9]{3}){1,4})")
_TRUTH = {
    **dict.fromkeys(("1", "true", "yes", "on"), True),
    **dict.fromkeys(("0", "false", "no", "off"), False),
}


@dataclass(frozen=True)
class Type:
    """A type of value. `parse` raises ValueError with what it expected, and is idempotent."""

    parse: Callable[[Any], Any]
    metavar: str
    annotation: str
    repeats: bool = False


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def parse_duration(value: Any) -> float:
    """Parse seconds from a number, a timedelta, or text such as `500ms` or `1m30s`."""
    if hasattr(value, "total_seconds"):
        value = value.total_seconds()
    elif isinstance(value, str):
        value = _seconds(value.strip().lower())
    if not _is_number(value) or not 0 <= value <= _LONGEST:
        raise ValueError("a time such as 2, 500ms or 1m30s, of at most 365 days")
    return float(value)


def _seconds(text: str) -> float:
    if re.fullmatch(_NUMBER, text):
        return float(text)
    total = 0.0
    at = 0
    while (match := _TIME_PART.match(text, at)) and match[2] in _SECONDS:
        total += float(match[1]) * _SECONDS[match[2]]
        at = match.end()
    if not text or at < len(text):
        return math.nan
    return total


def _positive_duration(value: Any) -> float:
    seconds = parse_duration(value)
    if not seconds:
        raise ValueError("a time above zero")
    return seconds


def parse_size(value: Any, most: int = 500 * _MIB) -> int:
    """Parse a number of bytes. `5MB` is 5,000,000 and `5MiB` is 5,242,880."""
    if isinstance(value, str) and (match := _SIZE.fullmatch(value.strip().lower())):
        power = " kmg".index(match[2] or " ")
        base = 1024 if match[3] else 1000
        value = float(match[1]) * base**power
    if not _is_number(value) or not 1 <= value <= most:
        largest = f"{most // _GIB}GiB" if most >= _GIB else f"{most // _MIB}MiB"
        raise ValueError(f"a size such as 500KB or 5MiB, from 1 byte to {largest}")
    return int(value)


def _switch(value: Any) -> bool:
    if isinstance(value, str):
        value = _TRUTH.get(value.strip().lower())
    if not isinstance(value, bool):
        raise ValueError("true or false")
    return value


def _text(value: Any) -> str:
    if not isinstance(value, str) or not value.strip() or not value.strip().isprintable():
        raise ValueError("one line of text")
    return value.strip()


def _path(value: Any) -> str:
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if not isinstance(value, str) or not value or "\0" in value:
        raise ValueError("a file name")
    if value in ("-", ":memory:") or "://" in value:
        return value
    return os.path.expanduser(value)


def _callback(value: Any) -> Any:
    if not callable(value):
        raise ValueError("a function")
    if inspect.iscoroutinefunction(value):
        raise ValueError("a plain function, not an async one")
    return value


def whole(least: int, most: int | None = None) -> Type:
    def parse(value: Any) -> int:
        if isinstance(value, str) and _WHOLE.fullmatch(value.strip()):
            value = int(value.strip().replace(",", ""))
        is_whole = isinstance(value, int) and not isinstance(value, bool)
        if not is_whole or not least <= value <= (most or 2**62):
            bound = f"from {least} to {most:,}" if most else f"of at least {least}"
            raise ValueError(f"a whole number {bound}")
        return int(value)

    return Type(parse, "N", "int")


def number(metavar: str, least: float, most: float) -> Type:
    def parse(value: Any) -> float:
        if isinstance(value, str):
            digits = value.strip().removesuffix("%")
            if re.fullmatch(_NUMBER, digits):
                value = float(digits)
        if not _is_number(value) or not least <= value <= most:
            raise ValueError(f"a number from {least:g} to {most:,.0f}")
        return float(value)

    return Type(parse, metavar, "float")


def choice(*names: str) -> Type:
    def parse(value: Any) -> str:
        if not isinstance(value, str) or value.strip().lower() not in names:
            raise ValueError(f"one of {', '.join(names)}")
        return value.strip().lower()

    return Type(parse, "|".join(names), f"Literal[{', '.join(map(repr, names))}]")


def text(metavar: str, check: Callable[[str], object] | None = None) -> Type:
    def parse(value: Any) -> str:
        line = _text(value)
        if check:
            check(line)
        return line

    return Type(parse, metavar, "str")


def one_or_many(value: Any) -> Iterable[Any]:
    """Return the items of a collection, or else a list of the one value. Text is one value."""
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return value
    return [value]


def several(one: Type, *, commas: bool = False) -> Type:
    """Make a type that takes one value or many. Its flag may repeat."""

    def parse(value: Any) -> tuple[Any, ...]:
        parts = []
        for each in one_or_many(value):
            if commas and isinstance(each, str):
                parts += [part for part in each.split(",") if part]
            else:
                parts.append(each)
        return tuple(map(one.parse, parts))

    metavar = one.metavar.replace("|", ",") if commas else one.metavar
    return Type(parse, metavar, f"{one.annotation} | Iterable[{one.annotation}]", repeats=True)


def pairs(metavar: str, separator: str, check: Callable[[str, str], tuple[str, str]]) -> Type:
    """Make a type that takes a mapping, or `name<separator>value` strings."""

    def split(line: Any) -> tuple[str, str]:
        if not isinstance(line, str) or separator not in line:
            raise ValueError(metavar)
        name, _, value = line.partition(separator)
        return name, value

    def parse(value: Any) -> dict[str, str]:
        if isinstance(value, Mapping):
            items = list(value.items())
        elif isinstance(value, list | tuple):
            items = [split(line) for line in value]
        else:
            items = [split(value)]
        if not all(isinstance(part, str) for item in items for part in item):
            raise ValueError("names and values that are text")
        return dict(check(name.strip(), each.strip()) for name, each in items)

    return Type(parse, metavar, "Mapping[str, str] | str | list[str]", repeats=True)


def suggestion(word: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """Return `; did you mean …?` with the closest known word, or nothing."""
    from difflib import get_close_matches

    close = get_close_matches(word, list(known), n=1, cutoff=cutoff)
    return f"; did you mean {close[0]}?" if close else ""


def unknown(what: str, word: str, known: Iterable[str]) -> UsageError:
    return UsageError(f"unknown {what} {word!r}{suggestion(word, known)}")


SWITCH = Type(_switch, "", "bool")
DURATION = Type(parse_duration, "T", "float | str | timedelta")
POSITIVE_DURATION = Type(_positive_duration, "T", "float | str | timedelta")
SIZE = Type(parse_size, "SIZE", "int | str")
PATH = Type(_path, "FILE", "str | PathLike[str]")
CALLBACK = Type(_callback, "", "Callable[[Failure], object]")


@dataclass(frozen=True)
class Option:
    type: Type
    default: Any
    help: str
    short: str | None = None
    shown_default: str | None = None
    """The default in words, where its value would not tell."""
    saved: bool = True
    """It is kept in the store, and holds on a resume unless given anew."""
    secret: bool = False
    """Its value is never stored or shown, so a resume must give it again."""
    flag: bool = True
    """False for a keyword that has no flag, key or variable."""
    internal: bool = False
    """sitewalk sets it for itself, so it is not even a keyword."""
    fixed: bool = False
    """It decides which URLs are one, so a resume cannot change it."""
    may_hold_password: bool = False
    """It is stored only if it holds none."""
    commands: str = ""
    """The commands that take it, besides a crawl, with spaces between them."""
    recheck: Literal["saved", "given", "secret", "refused"] | None = None
    """How it reaches the requests of `check STORE`. `saved`: as given, or else as the crawl had
    it. `given`: only as given. `secret`: as given, and to the seeds' origins alone."""


def option(default: Any, type: Type, help: str, **more: Any) -> Any:
    """Declare a field of an option group. With a default of None, the word `none` clears it."""
    metadata = {"option": Option(type, default, help, **more)}
    return field(default_factory=lambda: default, metadata=metadata)
