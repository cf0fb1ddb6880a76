"""The values that were entered in a PDF's form, which are no part of a page's text."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from typing import Any, NamedTuple

from pypdfium2 import raw

from sitewalk.extract.pdf_layout import Line
from sitewalk.extract.pdf_text import Word, Worded

_TICKED = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_TYPED = (raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_PASSWORD = 1 << 13
_SIZE = 10.0
"""Points, for a value that gets a line of its own."""


class _Field(NamedTuple):
    name: str
    value: Word
    height: float


def fill_in(lines: list[Worded], form: Any, page: Any) -> None:
    """Put each value in the line beside its field, or else under the field's name in a new one."""
    for name, value, height in _fields(form, page):
        beside = [each for each in lines if abs(each.words[0].middle - value.middle) < height / 2]
        if beside:
            line, words = min(beside, key=lambda each: _distance(each.words, value))
            words.insert(sum(word.left < value.left for word in words), value)
            line.text = " ".join(word.text for word in words)
            continue
        named = value._replace(text=f"{name}: {value.text}")
        line = Line(named.text, value.left, value.middle, value.middle, _SIZE, _SIZE, False)
        below = (at for at, each in enumerate(lines) if each.line.top < value.middle)
        lines.insert(next(below, len(lines)), Worded(line, [named]))


def _distance(words: list[Word], value: Word) -> float:
    return min(max(word.left - value.right, value.left - word.right) for word in words)


def _fields(form: Any, page: Any) -> Iterator[_Field]:
    box = raw.FS_RECTF()
    for number in range(raw.FPDFPage_GetAnnotCount(page)):
        widget = raw.FPDFPage_GetAnnot(page, number)
        try:
            if text := _value(form, widget):
                raw.FPDFAnnot_GetRect(widget, box)
                name = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, widget)
                name = name or _string(raw.FPDFAnnot_GetFormFieldName, form, widget)
                value = Word(text, box.left, box.right, (box.top + box.bottom) / 2)
                yield _Field(name, value, abs(box.top - box.bottom))
        finally:
            raw.FPDFPage_CloseAnnot(widget)


def _value(form: Any, widget: Any) -> str:
    """Return what a viewer shows in a field."""
    if raw.FPDFAnnot_GetFlags(widget) & raw.FPDF_ANNOT_FLAG_HIDDEN:
        return ""
    kind = raw.FPDFAnnot_GetFormFieldType(form, widget)
    if kind in _TICKED:
        return "☑" if raw.FPDFAnnot_IsChecked(form, widget) else "☐"
    if kind not in _TYPED or raw.FPDFAnnot_GetFormFieldFlags(form, widget) & _PASSWORD:
        return ""
    return _string(raw.FPDFAnnot_GetFormFieldValue, form, widget).strip()


def _string(getter: Any, form: Any, widget: Any) -> str:
    size = getter(form, widget, None, 0)
    buffer = ctypes.create_string_buffer(size)
    getter(form, widget, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return buffer.raw.decode("utf-16-le", "replace").rstrip("\0")
