"""A forgiving scanner for XML that arrives in pieces.

Real sitemaps have bare ampersands, unclosed elements and missing ends, at which a conforming parser
must stop. This one goes on, reads no DTD and expands no entity but the five built-in ones.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Literal

Token = tuple[Literal["open", "close", "text"], str, str]
"""For an element, its name and attributes; for text, nothing and the text."""

_MAX_TAG = 64 * 1024
_TAG = re.compile(r"<(/?)([^\s<>/]++)([^<>]*+)>")
_SPANS = (("<![CDATA[", "]]>"), ("<!--", "-->"))
_ENTITY = re.compile(r"&(?:(amp|lt|gt|quot|apos)|#([0-9]{1,7})|#[xX]([0-9a-fA-F]{1,6}));")
_NAMED = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}


def scan(chunks: Iterable[str]) -> Iterator[Token]:
    """Tokens in order. Text may come in several tokens, and is as `unescape` expects it."""
    buffer = ""
    for chunk in chunks:
        buffer += chunk
        at = 0
        while (start := buffer.find("<", at)) >= 0:
            if start > at:
                yield "text", "", buffer[at:start]
            end, tokens = _markup(buffer, start)
            yield from tokens
            at = end
            if end == start:
                break
        else:
            yield "text", "", buffer[at:]
            at = len(buffer)
        buffer = buffer[at:]


def _markup(buffer: str, start: int) -> tuple[int, tuple[Token, ...]]:
    """What begins at a `<`, and where it ends. It ends at `start` when more input is needed."""
    if buffer.startswith("<!", start):
        for opening, closing in _SPANS:
            if buffer.startswith(opening, start):
                end = buffer.find(closing, start + len(opening))
                if end < 0:
                    return start, ()
                text = buffer[start + len(opening) : end] if closing == "]]>" else ""
                return end + len(closing), (("text", "", text.replace("&", "&amp;")),)
    match = _TAG.match(buffer, start)
    if match is None:
        unfinished = len(buffer) - start < _MAX_TAG and buffer.find("<", start + 1) < 0
        return start if unfinished else start + 1, ()
    slash, name, attributes = match.groups()
    if name[0] in "!?":
        return match.end(), ()
    name = name.lower()
    if slash:
        return match.end(), (("close", name, ""),)
    if attributes.endswith("/"):
        return match.end(), (("open", name, attributes), ("close", name, ""))
    return match.end(), (("open", name, attributes),)


def unescape(text: str) -> str:
    return _ENTITY.sub(_character, text) if "&" in text else text


def _character(match: re.Match[str]) -> str:
    if match[1]:
        return _NAMED[match[1]]
    code = int(match[2]) if match[2] else int(match[3], 16)
    return chr(code) if 0 < code < 0xD800 or 0xDFFF < code <= 0x10FFFF else "\ufffd"


def attribute(attributes: str, name: str) -> str | None:
    """An attribute's value, still escaped."""
    match = re.search(rf"""\s{name}\s*+=\s*+(?:"([^"]*+)"|'([^']*+)')""", attributes)
    return (match[1] or match[2] or "") if match else None
