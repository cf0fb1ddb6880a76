"""Superscripts, subscripts and formulas as plain text that keeps their meaning."""

from __future__ import annotations

import re

from turbohtml import Element, Text

_LOWERED = str.maketrans("0123456789+-−", "₀₁₂₃₄₅₆₇₈₉₊₋₋")
_DIGITS = re.compile("[-+−]?[0-9]+")
_SIMPLE = re.compile(r"[-+−]?\w+(?:\.\d+)?")
_NOT_RAISED = re.compile(r"st|nd|rd|th|er?|re|[èe]me|TM|SM|\[.*|\W*", re.S)
"""Ordinals, marks and notes in brackets read rightly as they are."""
_INFIXES = {
    "mfrac": ("/",),
    "msup": ("^",),
    "msub": ("_",),
    "msubsup": ("_", "^"),
    "mover": ("^",),
    "munder": ("_",),
    "munderover": ("_", "^"),
    "mroot": ("^1/",),
}
_SEPARATORS = {"mtable": "; ", "mtr": ", ", "mfenced": ", "}
_MAX_DEPTH = 40


def is_tex(script: Element) -> bool:
    return (script.attr("type") or "").startswith("math/tex")


def written(element: Element) -> str:
    """Write a `sup`, `sub`, `math` or TeX script as `^6`, `₂`, `a/b` or `$\\frac{a}{b}$`."""
    if tex := tex_of(element):
        return tex
    if element.tag == "math":
        return f" {_linear(element, 0)} " if _is_display(element) else _linear(element, 0)
    if element.tag == "script":
        return ""
    raw = element.text
    text = raw.strip()
    if not text or (element.tag == "sup" and _NOT_RAISED.fullmatch(text)):
        return raw
    if fraction := _part_of_fraction(element, text):
        return fraction
    if element.tag == "sub" and _DIGITS.fullmatch(text):
        return raw.translate(_LOWERED)
    if len(text) > 40:  # small print
        return f" {raw} "
    mark = "^" if element.tag == "sup" else "_"
    return raw.replace(text, mark + _grouped(text), 1)


def _part_of_fraction(element: Element, text: str) -> str | None:
    """Return the text of a half of a fraction: `3<sup>1</sup>⁄<sub>2</sub>` holds no power."""
    is_top = element.tag == "sup"
    beside = element.next_sibling if is_top else element.previous_sibling
    if not (text.isdigit() and isinstance(beside, Text) and beside.data == "\u2044"):
        return None
    if not is_top:
        return text
    before = element.previous_sibling
    if before is None and element.parent is not None:
        before = element.parent.previous_sibling
    follows_number = before is not None and before.text[-1:].isdigit()
    return f" {text}" if follows_number else text


def tex_of(element: Element) -> str | None:
    """Return a formula's source between dollar signs, if the page has it."""
    if element.tag == "script":
        source = element.text
    elif element.tag == "math":
        note = element.select_one('annotation[encoding*="tex" i]')
        source = note.text if note else element.attr("alttext") or ""
    else:
        return None
    fence = "$$" if _is_display(element) else "$"
    return fence + " ".join(source.split()) + fence if source.strip() else None


def drawn_copy(math: Element) -> Element | None:
    """Return the spans in which KaTeX draws a formula a second time."""
    outer = math.parent and math.parent.parent
    if isinstance(outer, Element) and outer.has_class("katex"):
        return outer.select_one(".katex-html")
    return None


def _is_display(element: Element) -> bool:
    return element.attr("display") == "block" or "mode=display" in (element.attr("type") or "")


def _grouped(text: str) -> str:
    is_whole = len(text) == 1 or _SIMPLE.fullmatch(text) or re.fullmatch(r"\([^()]*\)", text)
    return text if is_whole else f"({text})"


def _linear(element: Element, depth: int) -> str:
    tag = element.tag
    children = [child for child in element if isinstance(child, Element)]
    if tag.startswith("annotation"):
        return ""
    if not children or depth > _MAX_DEPTH:
        return " ".join(element.stripped_strings)
    parts = [_linear(child, depth + 1) for child in children]
    signs = _INFIXES.get(tag, ())
    if signs and len(parts) == len(signs) + 1:
        if tag == "mroot":
            return f"{_grouped(parts[0])}^(1/{_grouped(parts[1])})"
        terms = [part if part.isdigit() or len(part) == 1 else f"({part})" for part in parts]
        return "".join(sign + term for sign, term in zip(("", *signs), terms, strict=True))
    if tag in _SEPARATORS:
        return f"({_SEPARATORS[tag].join(parts)})"
    text = ""
    for child, part in zip(children, parts, strict=True):
        if child.tag == "mfrac" and len(parts) > 1:
            part = f"({part})"
        text += f" {part}" if text[-1:].isdigit() and part[:1].isdigit() else part
    return f"√({text})" if tag == "msqrt" else text
