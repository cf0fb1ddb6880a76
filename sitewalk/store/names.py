"""What a page calls itself and its parts: its title, its headings and its anchors."""

from __future__ import annotations

import re

import msgspec
from msgspec import Struct

from sitewalk.tasks import Record

_NUMBERING = re.compile(r"(?:[A-Z][a-z]+ )?(?:[0-9]+|[A-Z])\.(?:[0-9]+\.?)*\s+")
_TITLE_PARTS = re.compile(r"\s+[-|–—·»]\s+|:\s+")
_SERIAL_NUMBER = re.compile(r"[-.:][0-9]+\Z")
_PREFIX = re.compile(r"[^-.]*[-.]+")


class Heading(Struct, gc=False):
    level: int = 1
    text: str = ""


class _Outline(Struct, gc=False):
    headings: list[Heading] = []
    page_lines: list[int] | None = None


class _Data(Struct, gc=False):
    headings: _Outline | None = None


class _Html(Struct, gc=False):
    template: str = ""


class _Meta(Struct, gc=False):
    html: _Html | None = None


class _WithMeta(Struct, gc=False):
    meta: _Meta | None = None


_WITH_META = msgspec.json.Decoder(_WithMeta)
_DATA = msgspec.json.Decoder(_Data)
_ANCHORS = msgspec.json.Decoder(list[str])


def headings_of(record: Record) -> list[str]:
    return [heading.text for heading in outline_of(record)]


def outline_of(record: Record) -> list[Heading]:
    return _outline(record).headings


def page_lines_of(record: Record) -> list[int]:
    """Return the line of the text at which each page of a PDF starts."""
    return _outline(record).page_lines or []


def _outline(record: Record) -> _Outline:
    try:
        return _DATA.decode(record.data or "{}").headings or _Outline()
    except msgspec.DecodeError:  # a user's own extractor may have that name
        return _Outline()


def template_of(record: Record) -> str:
    """Return the signature of an HTML page's template, or nothing."""
    try:
        meta = _WITH_META.decode(record.data or "{}").meta
    except msgspec.DecodeError:
        return ""
    return meta.html.template if meta and meta.html else ""


def anchors_of(record: Record) -> list[str]:
    try:
        return _ANCHORS.decode(record.anchors or "[]")
    except msgspec.DecodeError:
        return []


def heading_names(heading: str) -> list[str]:
    """Return what a heading names: `5.4. json — Codec` gives `json`, `Codec` and the whole."""
    if numbering := _NUMBERING.match(heading):
        heading = heading[numbering.end() :]
    parts = _TITLE_PARTS.split(heading)
    return parts if len(parts) == 1 else [heading, *parts[:2]]


def anchor_names(anchor: str) -> list[str]:
    """Return what an anchor names, itself first.

    `os.path.join` also names `path.join` and `join`, and `term-loop` names `loop`. An anchor
    that ends in a serial number, such as `note-12`, names nothing.
    """
    if _SERIAL_NUMBER.search(anchor):
        return []
    prefix = _PREFIX.match(anchor)
    if prefix is None:
        return [anchor]
    return list(dict.fromkeys([anchor, anchor[prefix.end() :], anchor.rpartition(".")[2]]))
