"""`--select name=CSS`: an extractor made from a selector."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

import turbohtml

from sitewalk.errors import UsageError
from sitewalk.extract.lines import text_of
from sitewalk.extract.visibility import without_hidden
from sitewalk.standards.urls import resolve_url

if TYPE_CHECKING:
    from sitewalk.extract.document import Document

_ATTRIBUTE = re.compile(r"(.+)@([\w:-]+)", re.S)


@dataclass(frozen=True)
class Selection:
    """A CSS selector, and what to take from the elements that it matches."""

    css: str
    attribute: str | None
    every: bool

    @classmethod
    def parse(cls, name: str, text: str) -> Selection:
        """Read `CSS` or `CSS@attribute`. A name that ends in `[]` takes every match."""
        match = _ATTRIBUTE.fullmatch(text)
        every = name.endswith("[]")
        selection = cls(match[1], match[2], every) if match else cls(text, None, every)
        try:
            turbohtml.parse("").select(selection.css)
        except ValueError as error:
            raise UsageError(f"select {name}: {text!r} is not a CSS selector: {error}") from None
        return selection

    def __call__(self, document: Document) -> str | list[str] | None:
        elements = document.doc.select(self.css)
        if self.attribute is None:
            elements = without_hidden(elements)
        values = (self._value(element, document) for element in elements)
        present = (value for value in values if value is not None)
        return list(present) if self.every else next(present, None)

    def _value(self, element: turbohtml.Element, document: Document) -> str | None:
        if self.attribute is None:
            return text_of(element)
        value = element.attr(self.attribute)
        if value and self.attribute in ("href", "src"):
            return resolve_url(document.base_url, value) or value
        return value
