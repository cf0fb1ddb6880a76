"""A page's text, and its main content as text and as Markdown. The shared tree is only read."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from turbohtml import Element

from sitewalk.extract.lines import read_lines
from sitewalk.extract.regions import NAVIGATION, furniture, is_streamed, main_element, permalinks
from sitewalk.extract.visibility import hidden_elements, is_panel

if TYPE_CHECKING:
    from sitewalk.extract.document import Document
    from sitewalk.extract.main_content import MainContent
    from sitewalk.extract.slots import Slots

# The marks of a line: which kinds of element it is in.
_MAIN = 2
_FURNITURE = 4
_NAVIGATION = 8
_UNCOUNTED = 16
_CLOSED_PANEL = 32
_LEFT_OUT = _NAVIGATION | _CLOSED_PANEL
"""Of a page's text, unless it is main content."""


def _is_main(marks: int) -> bool:
    """Say whether a line is in the main element, and not in its furniture."""
    return marks & (_MAIN | _FURNITURE) == _MAIN


class _Reading:
    """One page's lines, and what is made of them. It must not refer to its Document."""

    def __init__(self, document: Document) -> None:
        self._page = document.doc
        self._body = document.doc.select_one("body") or Element("body")
        self._resolve = document.resolver
        self._chosen: dict[str, MainContent] = {}

    @cached_property
    def regions(self) -> tuple[Element, list[Element]]:
        main = main_element(self._body)
        return main, furniture(main)

    @cached_property
    def _hidden(self) -> set[Element]:
        return hidden_elements(self._body)

    @cached_property
    def hidden_letters(self) -> int:
        gone = {each for each in self._hidden if not is_panel(each)}
        outermost = (each for each in gone if gone.isdisjoint(each.ancestors))
        texts = [each.text for each in outermost if each.closest(NAVIGATION) is None]
        if len(gone) < len(self._hidden):
            closed = (pair for pair in self._lines if pair[1] & _LEFT_OUT == _CLOSED_PANEL)
            texts += [line for line, marks in closed if not _is_main(marks)]
        return len("".join("".join(texts).split()))

    @cached_property
    def _lines(self) -> list[tuple[str, int]]:
        marks: dict[Element, int] = defaultdict(int)
        main, around = self.regions
        hidden = self._hidden
        panels = set(filter(is_panel, hidden))
        for mark, elements in (
            (_CLOSED_PANEL, panels),
            (_MAIN, [main]),
            (_FURNITURE, around),
            (_NAVIGATION, self._body.select(NAVIGATION)),
            (_UNCOUNTED, self._body.select("noscript, nav, header, footer, aside")),
        ):
            for element in elements:
                marks[element] |= mark
        return read_lines(self._body, marks, [*permalinks(self._page), *(hidden - panels)])

    def _text(self, having: int = 0, lacking: int = 0) -> str:
        mask = having | lacking
        return "\n".join([line for line, marks in self._lines if marks & mask == having])

    @cached_property
    def page_text(self) -> str:
        kept = [line for line, marks in self._lines if _is_main(marks) or not marks & _LEFT_OUT]
        return "\n".join(kept) or self._text()

    @cached_property
    def body_text(self) -> str:
        has_main_text = any(_is_main(marks) for _, marks in self._lines)
        kept = []
        for line, marks in self._lines:
            is_content = _is_main(marks) if has_main_text else marks & _MAIN
            if is_content or not marks & _UNCOUNTED:
                kept.append(line)
        return "\n".join(kept)

    @cached_property
    def marked_text(self) -> str:
        if is_streamed(self._body):
            return self.main("markup").text
        return self._text(_MAIN, lacking=_FURNITURE) or self._text(_MAIN)

    def main(self, by: str) -> MainContent:
        if by not in self._chosen:
            from sitewalk.extract.main_content import MainContent

            self._chosen[by] = MainContent(self._body, by=by, resolve=self._resolve)
        return self._chosen[by]


_readings: WeakKeyDictionary[Document, _Reading] = WeakKeyDictionary()


def _reading(document: Document) -> _Reading:
    if document not in _readings:
        _readings[document] = _Reading(document)
    return _readings[document]


def regions(document: Document) -> tuple[Element, list[Element]]:
    """Return the main element by the page's markup, and the furniture in it."""
    return _reading(document).regions


def page_text(document: Document) -> str:
    """Return all but the navigation, a line for each block. It is stored, searched and compared."""
    return _reading(document).page_text


def hidden_letters(document: Document) -> int:
    """Count the letters that `page_text` leaves out as hidden."""
    return _reading(document).hidden_letters


def body_text(document: Document) -> str:
    """Return what the word count reads: the main content, and all outside `nav` and the like."""
    return _reading(document).body_text


def marked_text(document: Document) -> str:
    """Return the main content by markup alone, which costs far less than `main_text`."""
    return _reading(document).marked_text


def main_content(document: Document) -> MainContent:
    return _reading(document).main(document.content_by)


def main_text(document: Document) -> str:
    return main_content(document).text


def main_markdown(document: Document) -> str:
    return main_content(document).markdown


def slots(document: Document) -> Slots | None:
    """Return what `Boilerplate` needs to know of a page, beside its Markdown."""
    return main_content(document).slots(document)


def content(document: Document) -> dict[str, str | None]:
    from sitewalk.extract.credits import credits_of

    texts = {"text": main_text(document), "markdown": main_markdown(document)}
    return {**texts, **credits_of(document)}
