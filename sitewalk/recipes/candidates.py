"""The locators that lead to one spot."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec.structs import replace
from turbohtml import Element, Node

from sitewalk.recipes.locators import (
    Scope,
    cells_of,
    label_key,
    locate,
    pieces,
    text_before,
    trimmed,
)
from sitewalk.recipes.recipe import Locator
from sitewalk.recipes.selectors import best, names_of, selectors_for, words_of
from sitewalk.recipes.spots import Spot, fold
from sitewalk.recipes.values import kind_of

_MAX_LABEL = 40
_MAX_PLAIN = 12
_MAX_LABELLED = 4
_LABEL_WORDS = {"label", "key", "term", "lbl"}


def label_of(node: Node) -> tuple[str, bool]:
    """Return the short text before a node, and whether it is marked up as that node's label."""
    before = text_before(node)
    if before is None or len(label := trimmed(before.data)) > _MAX_LABEL:
        return "", False
    parent = before.parent
    if not isinstance(parent, Element) or kind_of(label) != "text":
        return "", False
    if before.data.rstrip().endswith((":", "：")) or parent.text.rstrip().endswith((":", "：")):
        return label, True
    around = set(node.ancestors)
    marked = parent.closest("th, dt, label")
    if marked is not None and marked not in around:
        return label, marked.parent in around
    is_named = not _LABEL_WORDS.isdisjoint(words_of(names_of(parent)))
    return label, is_named and parent not in around and parent.parent in around


def locators_for(spot: Spot, scope: Scope, hints: frozenset[str]) -> dict[Locator, float]:
    """Return locators whose first value in a scope is the spot's, each with its quality."""
    if spot.element is None:
        return {Locator(data=spot.data): 0.8}
    found: dict[Locator, float] = {}
    for family, limit in _families(spot, spot.element, scope, hints):
        working = (
            (locator, rate)
            for locator, rate in sorted(family.items(), key=lambda item: -item[1])
            if _leads_to(locator, spot, scope)
        )
        found.update(each for _, each in zip(range(limit), working, strict=False))
    return found


def _leads_to(locator: Locator, spot: Spot, scope: Scope) -> bool:
    hit = locate(locator, scope)
    return (
        hit is not None and hit.node == spot.node and fold(hit.value) == fold(trimmed(spot.value))
    )


def _families(
    spot: Spot, element: Element, scope: Scope, hints: frozenset[str]
) -> Iterator[tuple[dict[Locator, float], int]]:
    """Yield groups of locators that work alike, and how many of each are worth trying."""
    suffix = f"@{spot.attribute}" if spot.attribute else ""
    piece = pieces(element).index(spot.piece) + 1 if spot.piece in pieces(element) else 0
    selectors = selectors_for(element, scope.root, hints)
    label, is_marked = label_of(spot.node or element)
    patterns = dict(_patterns(spot)) if spot.is_partial else {"": 0.0}
    if (shape := _shape_pattern(spot.value)) and not (spot.is_partial or spot.attribute):
        patterns[f"^{shape}$"] = -0.25
    for pattern, bonus in patterns.items():
        share = 3 if pattern else 1
        base = Locator(text=piece, pattern=pattern)
        plain = {replace(base, css=css + suffix): rate + bonus for css, rate in selectors.items()}
        yield plain, _MAX_PLAIN // share
        if label and element.closest("head") is None:
            base = replace(base, label=label, text=min(piece, 1))
            lift = bonus + (0.75 if is_marked else 0.0) + 0.2 * bool(hints & {*words_of(label)})
            labelled = {
                replace(base, css=css + suffix): rate * 0.4 + lift
                for css, rate in selectors.items()
                if ":nth" not in css
            }
            yield labelled, _MAX_LABELLED // share
            tag = element.tag + suffix
            yield {each: rate for each, rate in labelled.items() if each.css == tag}, 1
        for header, cell in cells_of(scope.root).items():
            if cell == element or cell in element.ancestors:
                base = Locator(column=header, text=piece, pattern=pattern)
                inner = best(selectors_for(element, cell, hints), 4)
                yield (
                    {
                        replace(base, css=_in_cell(css + suffix)): 1.2 + rate * 0.2 + bonus
                        for css, rate in inner.items()
                    },
                    2,
                )


def _in_cell(css: str) -> str:
    return "" if css == ":scope" else css


def _patterns(spot: Spot) -> Iterator[tuple[str, float]]:
    """Yield regular expressions that cut a value from the text around it, each with a bonus."""
    for left, left_bonus in _starts(spot.before):
        for right, right_bonus in _ends(spot):
            yield left + right, left_bonus + right_bonus
    if shape := _shape_pattern(spot.value):
        yield shape, 0.0


def _starts(before: str) -> Iterator[tuple[str, float]]:
    *lines, line = before.split("\n")
    words = line.split()
    gap = r"\s*" if words else ""
    if not words:
        yield (rf"^(?:.*\n){{{len(lines)}}}" if lines else "^"), 0.0
        if lines and len(lines[-1]) <= _MAX_LABEL:
            yield rf"{_literal(lines[-1])}\n", 0.4 * lines[-1].endswith(":")
        return
    if not lines and len(words) <= 3:
        is_label = words[-1].endswith((":", "："))
        yield f"^{_literal(line.strip())}{gap}", 0.6 if is_label else 0.1
        if not re.search(r"\w", line):  # a bullet or a check box
            yield f"^(?:{_literal(line.strip())})?{gap}", 0.12
    for count in (2, 1):
        if len(words) > count or (lines and len(words) == count):
            bonus = 0.5 if words[-1].endswith((":", "：")) else 0.02 * count
            yield _literal(" ".join(words[-count:])) + gap, bonus
    if len(words) > 1 and not re.search(r"\w", words[-1]):
        yield _literal(words[-1]) + gap, 0.0


def _ends(spot: Spot) -> Iterator[tuple[str, float]]:
    rest = spot.after.partition("\n")[0]
    wide = r"([\s\S]+?)" if len(spot.value) > 80 else "(.+?)"
    if not trimmed(rest):
        yield "(.+)", 0.0
        return
    token = re.match(r"\s*(?:\w+|\S)", rest)
    assert token
    ending = _literal(token[0])
    if re.fullmatch(r"[.,-]", token[0]):
        ending += r"(?:\s|$)"
    yield f"{wide}(?:{ending}|$)" if spot.before.strip() == "" else wide + ending, 0.02
    if shape := _shape_pattern(spot.value):
        yield shape, 0.04


def _shape_pattern(value: str) -> str:
    """Return a pattern for values that are laid out like a short one with digits."""
    if len(value) > 30 or sum(map(str.isdigit, value)) < 0.3 * len(value):
        return ""
    return "(" + re.sub(r"\d(?:[\d.,]*\d)?|[^\W\d]+|.", _generalized, value) + ")"


def _generalized(match: re.Match[str]) -> str:
    if match[0][0].isdigit():
        return r"\d(?:[\d.,]*\d)?"
    return r"[^\W\d]+" if match[0].isalpha() else _literal(match[0])


def _literal(text: str) -> str:
    """Escape text for a pattern, in which any number stands for its numbers."""
    return re.sub(r"\d+", r"\\d+", re.sub(r"([\\^$.|?*+()\[\]{}])", r"\\\1", text))


def is_same_label(one: str, other: str) -> bool:
    """Say whether two labels differ at most in their endings, as `Author` and `Authors` do."""
    short, long = sorted((label_key(one), label_key(other)), key=len)
    return bool(short) and long.startswith(short) and len(long) - len(short) <= 3
