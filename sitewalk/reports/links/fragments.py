"""Whether a `#fragment` points at anything."""

from __future__ import annotations

import re
from urllib.parse import unquote

import msgspec

from sitewalk.store import Store
from sitewalk.store.lookups import anchors_at

_MAX_BYTES = 64 * 1024**2
_OVERHEAD = 100
"""About what Python spends on an entry of a set or a dict, in bytes."""
_FEW = 200
_NAMES = msgspec.json.Decoder(frozenset[str])
_DROPPED_BY_BROWSERS = re.compile("[\t\n\r]|:~:.*", re.S)
"""`:~:` starts a text directive, which is no part of the name."""


def anchor_name(fragment: str) -> str | None:
    """None for the top of the page, and for the routes that scripts read: `#/a`, `#!a`."""
    name = _DROPPED_BY_BROWSERS.sub("", fragment)
    return None if name.lower() in ("", "top") or name.startswith(("/", "!")) else name


class Anchors:
    """The pages' anchors, read as they are needed and cached up to a fixed size."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._pages: dict[int, str | frozenset[str] | None] = {}
        self._bytes = 0
        self._forwards: dict[int, bool] = {}

    def lacks(self, seq: int, name: str) -> bool:
        """False too where there is no telling, as of any place in a PDF but its page."""
        names = self._pages[seq] if seq in self._pages else self._read(seq)
        if names and ("\0page=1\0" if isinstance(names, str) else "page=1") in names:
            page = re.search(r"(?i)(?:^|[&#])page=0*(\d+)", name)
            name = f"page={page[1] if page else 1}"
        if isinstance(names, str):
            return f"\0{name}\0" not in names and f"\0{unquote(name)}\0" not in names
        return names is not None and name not in names and unquote(name) not in names

    def forwards(self, seq: int) -> bool:
        """Whether a meta refresh leads on. Such a stub's script often takes the fragment along."""
        if seq not in self._forwards:
            (record,) = self._store.records_at([seq], ["links"])
            self._forwards[seq] = any(link.kind == "refresh" for link in record.link_list())
        return self._forwards[seq]

    def _read(self, seq: int) -> str | frozenset[str] | None:
        """A few names are kept as one string, in a tenth of a set's room. No name holds a NUL."""
        if self._bytes > _MAX_BYTES:
            self._pages, self._bytes = {}, 0
        names: str | frozenset[str] | None = None
        if stored := anchors_at(self._store, seq):
            names = _NAMES.decode(stored)
            is_few = len(names) <= _FEW
            self._bytes += len(stored) + (0 if is_few else _OVERHEAD * len(names))
            names = "\0".join(["", *names, ""]) if is_few else names
        self._bytes += _OVERHEAD
        self._pages[seq] = names
        return names
