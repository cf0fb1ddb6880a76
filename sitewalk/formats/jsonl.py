"""JSON Lines: the whole page record."""

from __future__ import annotations

import re
from typing import Any

from sitewalk.formats.rows import Layout
from sitewalk.tasks import Record, to_json

# Legal inside a JSON string, but some readers end a line at them and terminals obey them.
_UNSAFE = re.compile("[\x7f-\x9f\u2028\u2029]")


def json_line(value: Any) -> str:
    text = to_json(value)
    return (text if text.isascii() else _UNSAFE.sub(lambda m: f"\\u{ord(m[0]):04x}", text)) + "\n"


class JsonLines:
    def __init__(self, layout: Layout) -> None:
        self._bodies = layout.bodies

    def header(self) -> str:
        return ""

    def row(self, record: Record) -> str:
        row = record.page(self._bodies).to_dict()
        return json_line({**row, **{body: row.get(body) for body in self._bodies}})
