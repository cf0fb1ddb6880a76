"""The outline of a page."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sitewalk.extract.document import Document

_TAGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_MAX_TEXT = 200


def headings(document: Document) -> dict[str, Any]:
    outline = [
        (int(element.tag[1]), " ".join(element.text.split())[:_MAX_TEXT])
        for element in document.doc.iter_elements(_TAGS)
        if element.attr("aria-hidden") != "true"
    ]
    levels = [level for level, _ in outline]
    return {
        "headings": [{"level": level, "text": text} for level, text in outline],
        "counts": {tag: levels.count(int(tag[1])) for tag in _TAGS},
        "issues": {
            "missing_h1": 1 not in levels,
            "multiple_h1": levels.count(1) > 1,
            "h1_not_first": 1 in levels and levels[0] != 1,
            "skipped_levels": any(after > before + 1 for before, after in pairwise(levels)),
        },
    }
