"""Whether a `#fragment` points at anything."""

from __future__ import annotations

import re
from urllib.parse import unquote

from sitewalk.store import Store

_MAX_NAMES = 300_000
_DROPPED_BY_BROWSERS = re.compile("[\t\n\r]|:~:.*", re.S)
"""`:~:` starts a text directive, which is no part of the name."""


def anchor_name(fragment: str) -> str | None:
    """None for the top of the page, and for the routes that scripts read: `#/a`, `#!a`."""
    name = _DROPPED_BY_BROWSERS.sub("", fragment)
    return None if name.lower() in ("", "top") or name.startswith(("/", "!")) else name


class Anchors:
    """The pages' anchors, read as they are needed and cached up to a fixed number of names."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._pages: dict[int, frozenset[str] | None] = {}
        self._size = 0

    def lacks(self, seq: int, name: str) -> bool:
        """False too where there is no telling, as in a PDF."""
        if seq not in self._pages:
            self._read(seq)
        names = self._pages[seq]
        return names is not None and name not in names and unquote(name) not in names

    def _read(self, seq: int) -> None:
        if self._size > _MAX_NAMES:
            self._pages, self._size = {}, 0
        (record,) = self._store.select("p.seq = ?", [seq], ["anchors"])
        names = None if record.anchors is None else frozenset(record.anchor_names())
        self._pages[seq] = names
        self._size += 1 + len(names or ())
