"""Data written as JavaScript. It is parsed, never run, and whatever is not a literal is refused."""

from __future__ import annotations

import json
import math
import re
from typing import Any

_NAME = r"[A-Za-z_$][\w$]*"
_TOKEN = re.compile(
    rf"""\s*+(
        "(?:[^"\\]++|\\.)*+" | '(?:[^'\\]++|\\.)*+'
        | -?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?
        | void\ 0 | ![01] | JSON\.parse | new\ Date | {_NAME} | \S
    )""",
    re.S | re.X,
)
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]+)\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.S)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_CONSTANTS = {
    **dict.fromkeys(("true", "!0"), True),
    **dict.fromkeys(("false", "!1"), False),
    **dict.fromkeys(("null", "undefined", "void 0", "NaN", "Infinity")),
}
_END = re.compile(r"[ \t]*(?:[;,)}\r\n]|//|/\*|$)")
_JSON = json.JSONDecoder(strict=False)


class _Parameter(str):
    """The name of a function's parameter, in place of the argument that is yet to be read."""


def literal_at(code: str, start: int) -> tuple[Any, int]:
    """Return the value that starts at an index, and where it ends. Raise ValueError if none does.

    Parts of the value may be shared, or hold themselves.
    """
    try:
        value, end = _JSON.raw_decode(code, start)
    except ValueError:
        parser = _Parser(code, start)
        value = parser.value()
        end = parser.position
    if not _END.match(code, end):
        raise ValueError("the literal is only part of an expression")
    return value, end


class _Parser:
    def __init__(self, code: str, position: int) -> None:
        self.position = position
        self._code = code
        self._parameters: dict[str, _Parameter] = {}
        self._uses: list[tuple[Any, Any, _Parameter]] = []

    def value(self) -> Any:
        token = self._next()
        if token in _CONSTANTS:
            return _CONSTANTS[token]
        if token in self._parameters:
            return self._parameters[token]
        if token[0] in "\"'":
            return _unquoted(token)
        if token == "{":
            return self._object()
        if token == "[":
            return self._values("]")
        if token == "(":
            return self._called_function()
        if token in ("JSON.parse", "new Date", "Array"):
            return self._constructed(token)
        if token.lstrip("-").isdecimal():
            return int(token)
        number = float(token)
        return number if math.isfinite(number) else None

    def _next(self) -> str:
        match = _TOKEN.match(self._code, self.position)
        if not match or match[1] in ("'", '"'):
            raise ValueError("the literal is cut short")
        self.position = match.end()
        return match[1]

    def _accept(self, token: str) -> bool:
        match = _TOKEN.match(self._code, self.position)
        if not match or match[1] != token:
            return False
        self.position = match.end()
        return True

    def _expect(self, *tokens: str) -> None:
        if not all(map(self._accept, tokens)):
            raise ValueError("this is code, not a literal")

    def _put(self, holder: Any, key: Any, value: Any) -> None:
        holder[key] = value
        if isinstance(value, _Parameter):
            self._uses.append((holder, key, value))

    def _object(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        while not self._accept("}"):
            key = self._next()
            self._expect(":")
            self._put(found, _unquoted(key) if key[0] in "\"'" else key, self.value())
            if not self._accept(","):
                self._expect("}")
                break
        return found

    def _values(self, closing: str) -> list[Any]:
        found: list[Any] = []
        while not self._accept(closing):
            found.append(None)
            self._put(found, len(found) - 1, self.value())
            if not self._accept(","):
                self._expect(closing)
                break
        return found

    def _constructed(self, name: str) -> Any:
        self._expect("(")
        (argument,) = self._values(")")
        if name == "Array":
            return []
        if name == "new Date":
            return argument
        if type(argument) is not str:
            raise ValueError("JSON.parse is given no string")
        return _JSON.decode(argument)

    def _called_function(self) -> Any:
        """Read Nuxt 2's `(function(a,b){b.id=a;return {x:a,y:b}}(1,{}))`, which shares values."""
        self._expect("function", "(")
        names = []
        while not self._accept(")"):
            names.append(self._next())
            self._accept(",")
        self._parameters = {name: _Parameter(name) for name in names}
        self._expect("{")
        assignments = []
        while not self._accept("return"):
            assignments.append(self._assignment())
        result = self.value()
        self._accept(";")
        self._expect("}")
        self._parameters = {}
        is_closed = self._accept(")")
        self._expect("(")
        arguments = dict(zip(names, self._values(")"), strict=False))
        if not is_closed:
            self._expect(")")
        for name, key, value in assignments:
            holder = arguments.get(name)
            if isinstance(holder, dict):
                self._put(holder, str(key), value)
            elif isinstance(holder, list) and key == len(holder):
                holder.append(None)
                self._put(holder, key, value)
        for holder, key, name in self._uses:
            holder[key] = arguments.get(name)
        self._uses = []
        return result

    def _assignment(self) -> tuple[str, Any, Any]:
        """Read `a.key=value;` or `a[key]=value;`."""
        name = self._next()
        if self._accept("."):
            key = self._next()
        else:
            self._expect("[")
            (key,) = self._values("]")
        self._expect("=")
        value = self.value()
        self._expect(";")
        return name, key, value


def _unquoted(token: str) -> str:
    text = _ESCAPE.sub(_unescaped, token[1:-1])
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unescaped(escape: re.Match[str]) -> str:
    if escape[4]:
        return _ESCAPED.get(escape[4], escape[4])
    return chr(min(int(escape[1] or escape[2] or escape[3], 16), 0x10FFFF))
