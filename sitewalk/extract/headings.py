"""The outline of a page."""

from __future__ import annotations

from itertools import accumulate, islice, pairwise
from typing import TYPE_CHECKING

from sitewalk.extract.content import regions
from sitewalk.extract.details import Heading, HeadingIssues, Headings
from sitewalk.extract.lines import read_lines, text_of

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
    elements = [
        each for each in document.doc.iter_elements(_TAGS) if each.attr("aria-hidden") != "true"
    ]
    outline = [Heading(int(each.tag[1]), heading_text(each)) for each in elements]
    levels = [heading.level for heading in outline]
    counts = {tag: levels.count(int(tag[1])) for tag in _TAGS}
    issues = _issues(levels)
    if issues.h1_not_first or issues.skipped_levels:
        content = [int(each.tag[1]) for each in _in_content(document, elements)]
        if content != levels:
            return Headings(outline, counts, _issues(content), content, _page_lines(document))
    return Headings(outline, counts, issues, page_lines=_page_lines(document))


def _page_lines(document: Document) -> list[int] | None:
    if not document.is_paged:
        return None
    pages = (read_lines(each, {}, ()) for each in document.doc.iter_elements(("section",)))
    lengths = [sum(text.count("\n") + 1 for text, _ in lines) for lines in pages]
    return [0, *accumulate(lengths[:-1])]


def _issues(levels: list[int]) -> HeadingIssues:
    return HeadingIssues(
        missing_h1=1 not in levels,
        multiple_h1=levels.count(1) > 1,
        h1_not_first=1 in levels and levels[0] != 1,
        skipped_levels=any(after > before + 1 for before, after in pairwise(levels)),
    )


def _in_content(document: Document, elements: list[Element]) -> list[Element]:
    """Return the headings of the main content, and every h1."""
    main, furniture = regions(document)
    inside = set(main.iter_elements(_TAGS))
    for part in furniture:
        inside.difference_update(part.iter_elements(_TAGS))
    return [each for each in elements if each.tag == "h1" or each in inside]
