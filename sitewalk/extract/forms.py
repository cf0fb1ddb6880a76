"""Which fields belong to a form, and what each sends, by the HTML standard."""

from __future__ import annotations

import re
from bisect import bisect_right
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from turbohtml import Element

    from sitewalk.extract.document import Document

_MAX_FORMS = 100
_FIELDS = ":is(input, button, select, textarea):not(:disabled, template *, datalist *)"
_FORM_END = re.compile(
    r"(?P<end></form[\s>])|<!--.*?(?:-->|\Z)|<(script|textarea)\b.*?(?:</\2|\Z)", re.I | re.S
)
_NEWLINE = re.compile(r"\r\n?|\n")

_Position = tuple[int, int]
"""A line and a column in the page's source."""


def fields_by_form(page: Document) -> dict[Element, list[Element]]:
    """Return each form's enabled fields, in page order.

    The parser closes a form that stands between a table's rows at once. Its fields are then not in
    it, but a browser still gives it all that come before its end tag.
    """
    forms = page.doc.select("form")[:_MAX_FORMS]
    found: dict[Element, list[Element]] = {form: [] for form in forms}
    if not forms:
        return found
    by_id = {form.attr("id"): form for form in reversed(forms)}
    spans = _source_spans(page, forms)
    for field in page.doc.select(_FIELDS):
        if (name := field.attr("form")) is not None:
            owner = by_id.get(name)
        else:
            at = field.position or (0, 0)
            around = (form for form, start, end in spans if start < at < end)
            owner = field.closest("form") or next(around, None)
        if owner is not None and owner in found:
            found[owner].append(field)
    return found


def _source_spans(
    page: Document, forms: list[Element]
) -> list[tuple[Element, _Position, _Position]]:
    """Return where each form's start tag and end tag stand."""
    source = _NEWLINE.sub("\n", page.text)
    line_starts = [0, *(match.end() for match in re.finditer("\n", source))]
    ends = []
    for match in _FORM_END.finditer(source):
        if match["end"]:
            line = bisect_right(line_starts, match.start())
            ends.append((line, match.start() - line_starts[line - 1]))
    ends.append((len(line_starts) + 1, 0))
    return [
        (form, form.position, ends[bisect_right(ends, form.position, hi=len(ends) - 1)])
        for form in forms
        if form.position
    ]


def type_of(field: Element) -> str:
    return (field.attr("type") or ("submit" if field.tag == "button" else "text")).lower()


def encoding_of(form: Element, page: Document) -> str:
    return next(iter((form.attr("accept-charset") or "").replace(",", " ").split()), page.encoding)


def entries_of(field: Element, encoding: str) -> list[tuple[str, str]]:
    """Return the names and values that a field sends. A submit button is taken to be pressed."""
    name = field.attr("name") or ""
    kind = type_of(field)
    if kind == "image":
        return [(f"{name}.x", "0"), (f"{name}.y", "0")]
    if kind == "hidden" and name.lower() == "_charset_":
        return [(name, encoding)]
    return [(name, _NEWLINE.sub("\r\n", value)) for value in _values_of(field, kind)]


def _values_of(field: Element, kind: str) -> list[str]:
    value = field.attr("value")
    if field.tag == "textarea":
        return [field.text]
    if field.tag == "select":
        return [_option_value(option) for option in _chosen_options(field)]
    if kind in ("button", "reset", "file"):
        return []
    if kind in ("checkbox", "radio"):
        if field.attr("checked") is None:
            return []
        return ["on" if value is None else value]
    if value is None and kind == "submit" and field.tag == "input":
        return ["Submit"]
    return [value or ""]


def _chosen_options(select: Element) -> list[Element]:
    chosen = select.select("option[selected]")
    if select.attr("multiple") is None:
        chosen = chosen[-1:] or select.select("option:not(:disabled)")[:1]
    return [option for option in chosen if not option.matches(":disabled")]


def _option_value(option: Element) -> str:
    value = option.attr("value")
    return " ".join(option.text.split()) if value is None else value
