"""Microdata and RDFa, written as JSON-LD would have them.

turbohtml's own readers miss what shops write and search engines accept: `content` on any element,
and an item that names itself a property but has no owner.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from turbohtml import Element

from sitewalk.extract.lines import read_lines
from sitewalk.standards.urls import resolve_url

if TYPE_CHECKING:
    from sitewalk.extract.document import Document


class _Syntax(NamedTuple):
    """The attributes that a syntax uses."""

    name: str
    scope: str
    type: str
    property: str
    id: str


_SYNTAXES = (
    _Syntax("microdata", "itemscope", "itemtype", "itemprop", "itemid"),
    _Syntax("rdfa", "typeof", "typeof", "property", "resource"),
)
_SCHEMA_ORG = re.compile(r"^(?:(?:https?:)?//(?:www\.)?schema\.org/|schema:)", re.I)
_URL_ATTRIBUTES = {
    **dict.fromkeys(("a", "area", "link"), "href"),
    **dict.fromkeys(("audio", "embed", "iframe", "img", "source", "track", "video"), "src"),
    "object": "data",
}
_TEXT_ATTRIBUTES = {"time": "datetime", "data": "value", "meter": "value"}
_MAX_DEPTH = 16
_MAX_VALUES = 5000
_MAX_TEXT = 1000
"""Characters. A property such as `articleBody` would otherwise store the page a second time."""


def inline_items(document: Document) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the syntax and the data of each top-level item that has a property."""
    marked = document.doc.select("[itemscope], [typeof]")
    for syntax in _SYNTAXES:
        scopes = [each for each in marked if _is_scope(each, syntax)]
        if scopes:
            yield from ((syntax.name, item) for item in _Reader(document, syntax, scopes).items())


def short_name(name: str) -> str:
    """Return `Product` for `https://schema.org/Product`. Other vocabularies stay as written."""
    return _SCHEMA_ORG.sub("", name)


def _is_scope(element: Element, syntax: _Syntax) -> bool:
    value = element.attr(syntax.scope)
    return value is not None and not value.startswith("mw:")  # MediaWiki's notes for its editor


class _Reader:
    """Reads the items of one syntax."""

    def __init__(self, document: Document, syntax: _Syntax, scopes: list[Element]) -> None:
        self._document = document
        self._syntax = syntax
        self._values_left = _MAX_VALUES
        self._properties: dict[Element, list[Element]] = {scope: [] for scope in scopes}
        referrers: dict[str | None, list[Element]] = defaultdict(list)
        for scope in scopes:
            for name in (scope.attr("itemref") or "").split():
                referrers[name].append(scope)
        candidates = document.doc.select(f"[{syntax.property}], [{syntax.scope}]")
        for element in candidates[:_MAX_VALUES]:
            if self._names(element):
                for owner in self._owners(element, referrers):
                    self._properties[owner].append(element)

    def items(self) -> Iterator[dict[str, Any]]:
        owned = {each for elements in self._properties.values() for each in elements}
        for scope, properties in self._properties.items():
            if properties and scope not in owned and self._values_left > 0:
                yield self._item(scope, ())

    def _names(self, element: Element) -> list[str]:
        names = element.attr(self._syntax.property)
        if names is None and self._syntax.name == "rdfa":
            link = element.closest("[rel]")
            names = link.attr("rel") if link in (element, element.parent) and link else None
        return [name for name in map(short_name, (names or "").split()) if name[:1] not in "@"]

    def _owners(
        self, element: Element, referrers: dict[str | None, list[Element]]
    ) -> list[Element]:
        """Return the item around a property, and those that take it in by `itemref`."""
        owners = list(referrers.get(element.attr("id"), ()))
        for ancestor in element.ancestors:
            if not isinstance(ancestor, Element):
                break
            if ancestor in self._properties:
                owners.append(ancestor)
                break
            if referrers:
                owners += referrers.get(ancestor.attr("id"), ())
        return list(dict.fromkeys(owners))

    def _item(self, scope: Element, outer: tuple[Element, ...]) -> dict[str, Any]:
        values: dict[str, list[Any]] = defaultdict(list)
        for name in (scope.attr(self._syntax.type) or "").split():
            values["@type"].append(short_name(name))
        if identifier := scope.attr(self._syntax.id):
            values["@id"].append(self._absolute(identifier))
        path = (*outer, scope)
        for element in self._properties[scope]:
            if element in path or len(path) > _MAX_DEPTH:
                continue
            for name in self._names(element):
                self._values_left -= 1
                if self._values_left >= 0:
                    values[name].append(self._value(element, path))
        return {name: each[0] if len(each) == 1 else each for name, each in values.items()}

    def _value(self, element: Element, path: tuple[Element, ...]) -> Any:
        if element in self._properties:
            return self._item(element, path)
        text = element.attr("content")
        if text is None:
            link = element.attr("resource") or element.attr(
                _URL_ATTRIBUTES.get(element.tag, "href")
            )
            if link:
                return self._absolute(link)
            text = element.attr(_TEXT_ATTRIBUTES.get(element.tag, "content"))
        if text is None:
            text = " ".join(lines for lines, _ in read_lines(element, {}, ()))
        return " ".join(text.split())[:_MAX_TEXT]

    def _absolute(self, link: str) -> str:
        if "#" in link:  # a crawl's URLs have no fragment, but it is part of an identifier
            address, _, fragment = link.partition("#")
            return f"{self._absolute(address)}#{fragment}"[:_MAX_TEXT]
        return (resolve_url(self._document.base_url, link) or link)[:_MAX_TEXT]
