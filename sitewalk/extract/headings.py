"""The outline of a page."""

from __future__ import annotations

from itertools import islice, pairwise
from typing import TYPE_CHECKING

from sitewalk.extract.details import Heading, HeadingIssues, Headings
from sitewalk.extract.lines import text_of

if TYPE_CHECKING:
    from turbohtml import Element

    from sitewalk.extract.document import Document

_TAGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_MAX_TEXT = 200


def heading_text(element: Element) -> str:
    if next(element.iter_elements(_TAGS), None) is None:
        return text_of(element)[:_MAX_TEXT]
    # An unclosed heading can hold the rest of the page, and so can each heading in it.
    start = " ".join(text[:_MAX_TEXT] for text in islice(element.stripped_strings, 20))
    return " ".join(start.split())[:_MAX_TEXT]


def headings(document: Document) -> Headings:
    outline = [
        Heading(int(element.tag[1]), heading_text(element))
        for element in document.doc.iter_elements(_TAGS)
        if element.attr("aria-hidden") != "true"
    ]
    levels = [heading.level for heading in outline]
    issues = HeadingIssues(
        missing_h1=1 not in levels,
        multiple_h1=levels.count(1) > 1,
        h1_not_first=1 in levels and levels[0] != 1,
        skipped_levels=any(after > before + 1 for before, after in pairwise(levels)),
    )
    return Headings(outline, {tag: levels.count(int(tag[1])) for tag in _TAGS}, issues)
