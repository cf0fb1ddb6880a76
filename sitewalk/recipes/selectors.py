"""CSS selectors for an element, each with how likely it is to hold on other pages."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from turbohtml import Element, Node
from turbohtml.query import escape_identifier

from sitewalk.recipes.locators import next_element

Rated = dict[str, float]
"""Selectors, and their quality from 0 to about 1."""

_STATE = re.compile(
    r"(?:^|[-_])(?:active|selected|current|odd|even|first|last|open|closed|hover|lazy\w*|loaded"
    r"|instock|outofstock|in-stock|out-of-stock|sticky|alt)$|^(?:is|has|no|tag|category|cat|status"
    r"|format|product_cat|product_tag|ng)-(?!(?:name|title|list|links?|label)$)"
)
_LAYOUT = re.compile(
    r"^(?:tw-|u-)|[:\[/!]|^-?(?:[mp][trblxyse]?|[wh]|d|g|gap|col|text|font|bg|border|flex|grid"
    r"|align|justify|items|float|pull|rounded|leading|tracking|max|min|space|order|fs|fw|z)-"
    r"|^(?:row|col|flex|grid|block|inline|container|wrapper|wrap|inner|clearfix|clear|left|right"
    r"|center|bold|small|large|relative|absolute|ui|muted|align\w+|span\d+|text|uppercase)$"
)
_MODULE = re.compile(r"(\w[\w-]+?)(?:__|--|_)(?=[\w-]*[A-Z\d])[\w-]{5,8}(?:_\d+)?")
"""A CSS module's name, and the hash that the next build changes."""
_GENERATED = re.compile(r"^(?:css|sc|jsx|svelte|emotion)-|\d[a-zA-Z]+\d|[a-z]\d[a-zA-Z]|^_")
_SERIAL = re.compile(r"\d\d|[-_]\d+$")
_MARKERS = ("itemprop", "property", "data-testid", "data-test", "data-test-id", "data-qa", "name")
_TAGS = {"h1": 0.9, "title": 0.5, "time": 0.6, "main": 0.6, "article": 0.6, "address": 0.7}
_MAX_NAMES = 3
_MAX_ANCHORS = 5
_MAX_STEPS = 12


def words_of(name: str) -> list[str]:
    """Split `priceBox`, `price-box` and `price_box` alike."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


@lru_cache(maxsize=8192)
def name_quality(name: str) -> float:
    """Rate a class or an id. One that belongs to a single record, or to its state, gets 0."""
    if "@" in name:  # in a locator it starts an attribute
        return 0.0
    if _LAYOUT.search(name):
        return 0.2
    if _MODULE.fullmatch(name):
        return 0.6
    if _GENERATED.search(name):
        return 0.15
    if _STATE.search(name.lower()) or _SERIAL.search(name):
        return 0.0
    return 0.7


def classes_of(element: Element) -> tuple[str, ...]:
    """Return the classes that other records may share, the best first."""
    return _ranked(element.attr("class") or "")


@lru_cache(maxsize=8192)
def _ranked(classes: str) -> tuple[str, ...]:
    usable = filter(name_quality, dict.fromkeys(classes.split()))
    return tuple(sorted(usable, key=name_quality, reverse=True))


def names_of(element: Element) -> str:
    """Return all that the page's author called an element."""
    return " ".join(filter(None, map(element.attr, (*_MARKERS, "class", "id", "rel"))))


def step_of(element: Element) -> str:
    """Return an element's tag with its best class."""
    tag = escape_identifier(element.tag)
    return tag + "".join(map(_class_selector, classes_of(element)[:1]))


@lru_cache(maxsize=8192)
def _class_selector(name: str) -> str:
    module = _MODULE.fullmatch(name)
    if module and name.isascii() and not _LAYOUT.search(name):
        return f'[class*="{module[1]}"]'
    return f".{escape_identifier(name)}"


def simple_selectors(element: Element, hints: frozenset[str] = frozenset()) -> Rated:
    """Return the selectors of an element by itself. Names with a word of `hints` rate higher."""
    tag = escape_identifier(element.tag)
    named: list[tuple[str, str, float]] = []
    for marker in _MARKERS:
        value = element.attr(marker) or ""
        if re.fullmatch(r"[\w :.-]+", value) and not _SERIAL.search(value):
            named.append((f'{tag}[{marker}="{value}"]', value, 0.85))
    identifier = element.attr("id") or ""
    if identifier and name_quality(identifier) > 0.5:
        named.append((f"#{escape_identifier(identifier)}", identifier, 0.75))
    for n, name in enumerate(classes_of(element)):
        named.append((tag + _class_selector(name), name, name_quality(name) - 0.01 * n))
    rated = {css: rate + 0.3 * bool(hints & {*words_of(name)}) for css, name, rate in named}
    return best(rated, _MAX_NAMES) | {tag: _TAGS.get(tag, 0.3 if tag in ("h2", "h3") else 0.1)}


def best(rated: Rated, count: int) -> Rated:
    return dict(sorted(rated.items(), key=lambda item: -item[1])[:count])


def ancestors_within(element: Node, root: Node) -> Iterator[Element]:
    """Yield an element's ancestors below `root`, the nearest first."""
    for ancestor in element.ancestors:
        if ancestor == root or not isinstance(ancestor, Element) or ancestor.tag == "html":
            return
        yield ancestor


def selectors_for(element: Element, root: Node, hints: frozenset[str] = frozenset()) -> Rated:
    """Return selectors that match an element, and perhaps others, when run from `root`.

    The element is within `root`, or within one of the elements that follow it.
    """
    if element == root:
        return {":scope": 0.7}
    line = [element, *element.ancestors]
    if root not in line:
        following = next_element(root)
        if following is None:
            return {}
        return {f"+ {css}": rate for css, rate in selectors_for(element, following, hints).items()}
    own = simple_selectors(element, hints)
    rated = dict(own)
    for css, rate in _anchored(element, own, root, hints):
        rated[css] = max(rate, rated.get(css, 0))
    return rated


def _anchored(
    element: Element, own: Rated, root: Node, hints: frozenset[str]
) -> Iterator[tuple[str, float]]:
    """Yield selectors that start at a named ancestor, or at the element before."""
    leading = best(own, 2)
    plain = [escape_identifier(element.tag)]
    counted = [_counted(element)]
    anchors = 0
    for ancestor in ancestors_within(element, root):
        names = best(simple_selectors(ancestor, hints), 1 if anchors > 1 else 2)
        is_named = max(names.values()) > 0.25
        if (is_named or len(plain) == 1) and anchors < _MAX_ANCHORS:
            anchors += 1
            for anchor, rate in names.items():
                rate -= 0.04 * min(len(plain), 6)
                for css, own_rate in leading.items():
                    yield f"{anchor} {css}", max(rate, own_rate) * 0.8 + min(rate, own_rate) * 0.3
                if len(plain) < _MAX_STEPS:
                    yield " > ".join([anchor, *plain]), rate * 0.85
                    yield " > ".join([anchor, *counted]), rate * 0.5 - 0.03 * len(plain)
        plain.insert(0, escape_identifier(ancestor.tag))
        counted.insert(0, _counted(ancestor))
    start = ":scope" if isinstance(root, Element) else "html"
    yield " > ".join([start, *counted]), 0.2 - 0.03 * min(len(counted), _MAX_STEPS)
    before = next((each for each in element.previous_siblings if isinstance(each, Element)), None)
    if before is not None:
        for anchor, rate in best(simple_selectors(before, hints), 1).items():
            yield f"{anchor} + {plain[-1]}", rate * 0.6


def _counted(element: Element) -> str:
    tag = element.tag
    place = 1 + sum(
        isinstance(each, Element) and each.tag == tag for each in element.previous_siblings
    )
    if place == 1 and tag not in ("td", "th"):
        return escape_identifier(tag)
    return f"{escape_identifier(tag)}:nth-of-type({place})"


def markup_of(element: Element) -> str:
    """Return the CSS of an element with its parents, which a redesign is likely to break."""
    line = [element, *ancestors_within(element, element.closest("body") or element)][:3]
    return " > ".join(step_of(each) for each in reversed(line))
