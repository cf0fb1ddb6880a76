"""What a JavaScript module imports, and what an import map names. No script is run."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

SCRIPT_TYPES = ("text/javascript", "application/javascript", "application/x-javascript")

_TOKEN = re.compile(
    r"""(?<![\w$.])(?:import\s*+(?P<call>\()?|from)\s*+
        (?P<quote>["'])(?P<specifier>[^"'\\\n]*+)(?P=quote)(?(call)\s*+[,)])
    | //[^\n]*+ | /\*.*?(?:\*/|\Z)
    | "(?:[^"\\\n]++|\\.)*+"? | '(?:[^'\\\n]++|\\.)*+'? | `(?:[^`\\]++|\\.)*+`?
    | (?:[(,=:\[!&|?;]|\breturn)[ ]?/(?![/*])(?:[^/\\\[\n]++|\\.|\[(?:[^\]\\\n]++|\\.)*+\]?)*+/?
    """,
    re.S | re.X,
)
"""An import, or else what may hold a false one: a comment, a string or a regular expression."""
_IS_URL = re.compile(r"\.{0,2}/|https?://")


def module_imports(source: str) -> Iterator[tuple[str, int]]:
    """Yield each imported URL and its line, from 1. A bare name such as `react` is no URL."""
    line = 1
    counted = 0
    for token in _TOKEN.finditer(source):
        if _IS_URL.match(token["specifier"] or ""):
            line += source.count("\n", counted, token.start())
            counted = token.start()
            yield token["specifier"], line


def mapped_modules(import_map: str) -> list[str]:
    """Return the files that an import map gives to bare names."""
    try:
        targets = json.loads(import_map)["imports"].values()
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return []
    urls = [each for each in targets if isinstance(each, str) and _IS_URL.match(each)]
    return [url for url in urls if not url.endswith("/")]
