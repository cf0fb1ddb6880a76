"""Whether a `#fragment` points at anything."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from urllib.parse import unquote

import msgspec

from sitewalk.extract.dialects import MORE_ANCHORS
from sitewalk.extract.media import reader_of
from sitewalk.extract.shell import looks_like_shell
from sitewalk.inputs.folders import Fault
from sitewalk.reports.links.evidence import Look
from sitewalk.reports.links.report import Hop
from sitewalk.store import Store
from sitewalk.store.lookups import anchors_at
from sitewalk.tasks import Record

_MAX_BYTES = 64 * 1024**2
_OVERHEAD = 100
"""About what Python spends on an entry of a set or a dict, in bytes."""
_FEW = 200
_NAMES = msgspec.json.Decoder(frozenset[str])
_DROPPED_BY_BROWSERS = re.compile("[\t\n\r]|:~:.*", re.S)
"""`:~:` starts a text directive, which is no part of the name."""
_MADE_BY_FORGES = re.compile(r"L\d+(?:C\d+)?(?:-L?\d+(?:C\d+)?)?|readme(?:-ov-file)?")
_ROUTES = ("/", "!")
_MISSING = "no such fragment"


def anchor_name(fragment: str, *, routes_too: bool = False) -> str | None:
    """Return the anchor that a fragment names. None for the top, and for routes such as `#/a`."""
    name = _DROPPED_BY_BROWSERS.sub("", fragment)
    if name.startswith(_ROUTES):
        return name if routes_too and name not in _ROUTES else None
    return None if name.lower() in ("", "top") else name


def fragment_of_redirects(store: Store, hops: Sequence[Hop]) -> str | None:
    """A browser drops a link's fragment for that of the last redirect that has one."""
    for hop in reversed(hops[:-1]):
        record = store.record(hop.url, ["headers"]) or store.record(hop.url, ["headers"], "check")
        for name, value in record.header_pairs() if record else ():
            if name.lower() == "location" and "#" in value:
                return value.partition("#")[2]
    return None


class Anchors:
    """The anchors of one store's pages, read as they are needed and cached up to a fixed size."""

    def __init__(self, store: Store, *, is_own: bool) -> None:
        self._store = store
        self._is_own = is_own
        self._pages: dict[int, str | frozenset[str] | None] = {}
        self._bytes = 0
        self._facts = lru_cache(maxsize=1000)(self._facts_of)

    def fault(self, seq: int, name: str) -> Fault | None:
        """Return what is wrong with an anchor. None if it exists, or the page can have none."""
        if self._has(seq, name):
            return None
        record, doubt = self._facts(seq)
        if name.startswith(_ROUTES):
            doubt = "unless it is a route that a script reads"
        elif self._has(seq, MORE_ANCHORS):
            doubt = "unless the site's build adds it"
        reader = reader_of(record.content_type, record.url)
        kind = reader.module if reader else "html"
        if kind == "pdf":  # a viewer also takes named places, and more beside the page's number
            page = re.search(r"(?i)(?:^|[&#])page=0*(\d+)", name)
            if page is None or self._has(seq, f"page={page[1]}"):
                return None
        elif kind not in ("html", "commonmark"):
            return None
        elif kind == "commonmark" or not self._is_own:
            spellings = (unquote(name).lower(), name.removeprefix("user-content-"))
            names = (*spellings, f"user-content-{name}", f"user-content-{spellings[0]}")
            if _MADE_BY_FORGES.fullmatch(name) or any(self._has(seq, each) for each in names):
                return None
        return ("unverified", f"{_MISSING} {doubt}") if doubt else ("broken", _MISSING)

    def _has(self, seq: int, name: str) -> bool:
        names = self._pages[seq] if seq in self._pages else self._read(seq)
        if isinstance(names, str):
            return f"\0{name}\0" in names or f"\0{unquote(name)}\0" in names
        return names is None or name in names or unquote(name) in names

    def _facts_of(self, seq: int) -> tuple[Record, str | None]:
        """Return a page's record, and any reason why it may have more anchors than were seen."""
        (record,) = self._store.records_at([seq], ["links"])
        forwards = any(x.kind == "refresh" and x.rel != "noscript" for x in record.link_list())
        record.links = None
        if record.truncated:
            return record, "in the part that was read"
        if forwards:
            return record, "on a page with a meta refresh"
        document = None if self._is_own else Look(self._store, record).document()
        is_shell = document and looks_like_shell(document)
        return record, "on a page that needs JavaScript" if is_shell else None

    def _read(self, seq: int) -> str | frozenset[str] | None:
        """A few names are kept as one string, in a tenth of a set's room. No name holds a NUL."""
        if self._bytes > _MAX_BYTES:
            self._pages = {}
            self._bytes = 0
        names: str | frozenset[str] | None = None
        if stored := anchors_at(self._store, seq):
            names = _NAMES.decode(stored)
            is_few = len(names) <= _FEW
            self._bytes += len(stored) + (0 if is_few else _OVERHEAD * len(names))
            names = "\0".join(["", *names, ""]) if is_few else names
        self._bytes += _OVERHEAD
        self._pages[seq] = names
        return names
