"""Which pages share a template: a signature of a page's structure, and the grouping of signatures.

A signature is the set of the page's layout boxes, each named by its own tag and class and those of
its parent. A set does not count, so a list's length is no part of it, and prose is not entered.
Two pages of one template still differ by a pager or a notice, so signatures are compared by what
they share, and never for equality.
"""

from __future__ import annotations

import re
from base64 import b64decode, b64encode
from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING
from zlib import crc32

from turbohtml import Element

if TYPE_CHECKING:
    from sitewalk.extract.markup import Markup

SIMILAR = 0.75
"""The share of their boxes that two pages of one template have in common."""
MAX_TEMPLATES = 500
"""Past this many, a page joins the likest, so that grouping takes linear time."""

_BOXES = frozenset(
    ("div", "main", "section", "article", "aside", "nav", "header", "footer", "form", "table")
)
_FRAME = frozenset(("aside", "nav", "header", "footer"))
"""Not entered: all the templates of a site share what is in these."""
_PROSE = frozenset(("p", "pre", "blockquote", "dl"))
_MAX_DEPTH = 8
_MAX_VISITS = 300
_BITS = 512
_SERIAL = re.compile(r"[-_]*\d.*")


def signature(page: Markup) -> str:
    """Return a page's structure as a short string, for `Templates.of`."""
    bits = 0
    for box in _boxes(page):
        bits |= 1 << crc32(box.encode("utf-8", "replace")) % _BITS
    return b64encode(bits.to_bytes(_BITS // 8).lstrip(b"\0")).decode()


class Templates:
    """Numbers templates from 0, as it meets them. The first page of each stands for it."""

    def __init__(self) -> None:
        self._firsts: list[int] = []
        self._known: dict[str, int] = {}

    def of(self, signature: str) -> int:
        """Return the number of the template that a page with this signature has."""
        if signature not in self._known:
            self._known[signature] = self._place(int.from_bytes(b64decode(signature)))
        return self._known[signature]

    def _place(self, bits: int) -> int:
        shares = [_shared(bits, first) for first in self._firsts]
        best = max(shares, default=0.0)
        if best >= SIMILAR or len(shares) == MAX_TEMPLATES:
            return shares.index(best)
        self._firsts.append(bits)
        return len(shares)


def _shared(one: int, other: int) -> float:
    if one == other:
        return 1.0
    return 2 * (one & other).bit_count() / (one.bit_count() + other.bit_count())


def _boxes(page: Markup) -> Iterator[str]:
    """Yield the names of the outermost boxes, a level at a time."""
    body = page.doc.select_one("body")
    queue = deque([(body, "body", 1)] if body is not None else [])
    for _ in range(_MAX_VISITS):
        if not queue:
            return
        parent, parent_name, depth = queue.popleft()
        children = [child for child in parent.children if isinstance(child, Element)]
        if depth > 1 and sum(child.tag in _PROSE for child in children) * 2 >= len(children):
            continue
        for child in children:
            if child.tag not in _BOXES and "-" not in child.tag:
                continue
            name = _name(child)
            yield f"{parent_name}>{name}"
            if depth < _MAX_DEPTH and child.tag not in _FRAME:
                queue.append((child, name, depth + 1))


def _name(box: Element) -> str:
    """Return a box's tag with its first class, less a serial number. An id is often a slug."""
    words = (box.attr("class") or "").split()
    return f"{box.tag}.{_SERIAL.sub('', words[0])}" if words else box.tag
