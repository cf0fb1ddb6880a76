"""Filling in `{offset}`, `{page}`, `{limit}` and `{cursor}`. A cursor is the API's text."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from urllib.parse import quote

Cursor = int | str | None

_MARK = "{cursor}"
_IN_JSON = re.compile(r'(?<!\\)"\{cursor\}"|(?<=[:\[,])\s*\{cursor\}(?=\s*[,}\]])|(\{cursor\})')


def filled_url(template: str, numbers: Mapping[str, int], cursor: Cursor) -> str:
    path, _, query = _with_numbers(template, numbers).partition("?")
    path = _with_cursor(path, cursor)
    query = _filled_form(query, cursor)
    return f"{path}?{query}" if query else path


def filled_body(template: str, media: str, numbers: Mapping[str, int], cursor: Cursor) -> str:
    text = _with_numbers(template, numbers)
    if "urlencoded" in media:
        return _filled_form(text, cursor)
    inside = "" if cursor is None else json.dumps(str(cursor))[1:-1]

    def value(match: re.Match[str]) -> str:
        if match[1]:
            return inside
        return f'"{inside}"' if cursor is not None and '"' in match[0] else json.dumps(cursor)

    return _IN_JSON.sub(value, text)


def _with_numbers(text: str, numbers: Mapping[str, int]) -> str:
    for name, number in numbers.items():
        text = text.replace(f"{{{name}}}", str(number))
    return text


def _filled_form(text: str, cursor: Cursor) -> str:
    """Until there is a cursor, its parameter is left out."""
    if cursor is None:
        text = "&".join(each for each in text.split("&") if each.partition("=")[2] != _MARK)
    return _with_cursor(text, cursor)


def _with_cursor(text: str, cursor: Cursor) -> str:
    return text.replace(_MARK, "" if cursor is None else quote(str(cursor), safe=""))
