"""What Google requires of a page's structured data for its common rich results."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from typing import Any, NamedTuple

from sitewalk.extract.microdata import short_name

Node = dict[str, Any]

_BUSINESSES = ("LocalBusiness", "Restaurant", "Store", "Hotel", "Dentist", "CafeOrCoffeeShop")
_EVENTS = ("Event", "MusicEvent", "BusinessEvent", "SportsEvent", "TheaterEvent", "Festival")
_APPS = ("SoftwareApplication", "MobileApplication", "WebApplication")

# `a|b` is either. `a.b` is asked of each value of `a`, and `a?.b` only where there is an `a`.
_RATINGS = (
    "aggregateRating?.ratingValue aggregateRating?.ratingCount|reviewCount "
    "review?.author review?.reviewRating.ratingValue"
)
REQUIRED = {
    "Product": "name offers|review|aggregateRating offers?.price|lowPrice|priceSpecification "
    + _RATINGS,
    "Review": "author itemReviewed reviewRating.ratingValue",
    "BreadcrumbList": "itemListElement.position",
    "Recipe": f"name image {_RATINGS}",
    "JobPosting": "title description datePosted hiringOrganization "
    "jobLocation|applicantLocationRequirements",
    "VideoObject": "name thumbnailUrl uploadDate",
    "FAQPage": "mainEntity.name mainEntity.acceptedAnswer.text",
    "QAPage": "mainEntity.name mainEntity.answerCount",
    "Dataset": "name description",
    "Course": "name description",
    **dict.fromkeys(_BUSINESSES, "name address"),
    **dict.fromkeys(_EVENTS, "name startDate location"),
    **dict.fromkeys(_APPS, "name offers.price aggregateRating|review"),
    **dict.fromkeys(("Article", "NewsArticle", "BlogPosting"), ""),
}
_PATHS = {name: [rule.split(".") for rule in rules.split()] for name, rules in REQUIRED.items()}
_SPELLINGS = {name.lower(): name for name in (*REQUIRED, "Organization", "Person", "WebSite")}
_PAGE_PARTS = ("mainEntity", "breadcrumb")
"""The properties of a page that hold things in their own right."""
_PARTS_WITH_VALUES = frozenset(
    ("offers", "priceSpecification", "aggregateRating", "review", "reviewRating", "itemListElement")
)
_MAX_DEPTH = 3
_MAX_FAULTS = 10
_MAX_SHOWN = 40

_DATE = re.compile(
    r"(\d{4})(?:-?(\d\d)(?:-?(\d\d)"
    r"(?:[T ]\d\d?(?::?\d\d){0,2}(?:[.,]\d+)? ?(?:Z|[+-]\d\d?(?::?\d\d)?)?)?)?)?",
    re.A,
)
_NUMBER = re.compile(r"[0-9]+(?:\.[0-9]*)?|\.[0-9]+")
_RATING = re.compile(rf"(?:{_NUMBER.pattern})(?: ?%| ?/ ?[0-9]+)?")
_DURATION = re.compile(r"P(?=.*\d)(?:[\d.]+[YMWD])*(?:T(?:[\d.]+[HMS])+)?")
_AVAILABILITIES = """backorder discontinued instock instoreonly limitedavailability madetoorder
onlineonly outofstock preorder presale reserved soldout"""


def _is_date(text: str) -> bool:
    match = _DATE.fullmatch(text)
    if match is None:
        return False
    try:
        date(*(int(part or 1) for part in match.groups()))
    except ValueError:
        return False
    return True


def _is_availability(text: str) -> bool:
    return short_name(text).lower() in _AVAILABILITIES.split()


_DATES = "startDate endDate datePublished dateModified datePosted uploadDate validFrom validThrough"
_VALUES: dict[str, tuple[Callable[[str], object], str]] = {
    **dict.fromkeys((*_DATES.split(), "priceValidUntil"), (_is_date, "an ISO 8601 date")),
    **dict.fromkeys(("price", "lowPrice", "highPrice"), (_NUMBER.fullmatch, "a plain number")),
    **dict.fromkeys(("ratingCount", "reviewCount", "position"), (str.isdecimal, "a whole number")),
    **dict.fromkeys(
        ("duration", "cookTime", "prepTime", "totalTime"),
        (_DURATION.fullmatch, "an ISO 8601 duration"),
    ),
    "ratingValue": (_RATING.fullmatch, "a number"),
    "priceCurrency": (re.compile("[A-Za-z]{3}").fullmatch, "an ISO 4217 code"),
    "availability": (_is_availability, "one of schema.org's, such as InStock"),
}
"""By property, a test of its value, and what that must be."""


class Faults(NamedTuple):
    """What keeps a page's structured data from a rich result, in words."""

    lacks: tuple[str, ...]
    bad_values: tuple[str, ...]


def rich_result_faults(json_ld: list[Any], inline: Iterable[Any] = ()) -> Faults:
    """Judge a page's JSON-LD blocks, and its microdata and RDFa items."""
    blocks = [root for block in json_ld for root in _nodes(block)]
    graph = _Graph([*blocks, *_nodes(list(inline))])
    lacks = ["a block has no @context" for block in blocks if "@context" not in block]
    bad_values: list[str] = []
    for thing in graph.things():
        for name in _types(thing):
            spelling = _SPELLINGS.get(name.lower(), name)
            if spelling != name:
                lacks.append(f"the type {name} is spelt {spelling}")
            elif name in REQUIRED:
                lacks += _lacks(graph, thing, name)
                bad_values += (f"{name}.{fault}" for fault in _bad_values(graph, thing))
    return Faults(_first_few(lacks), _first_few(bad_values))


class _Graph:
    """A page's nodes. Those with one `@id` are one thing, wherever each is written."""

    def __init__(self, roots: list[Node]) -> None:
        self._top = [node for root in roots for node in (root, *_nodes(root.get("@graph")))]
        self._roots = roots
        self._by_id: dict[str, Node] | None = None

    def things(self) -> list[Node]:
        """Return what may be a rich result. What a review is of needs no offer, and the like."""
        top = [self.whole(node) for node in self._top if "@type" in node]
        things = [*top, *(part for node in top for part in self.parts(node, *_PAGE_PARTS))]
        reviews = _ids(things, "review")
        reviewed = _ids(things, "itemReviewed")
        if not (reviews or reviewed):
            return things
        return [
            thing
            for thing in things
            if _id(thing) not in reviews and (_id(thing) not in reviewed or "review" in thing)
        ]

    def parts(self, node: Node, *names: str) -> list[Node]:
        return [self.whole(part) for name in names if name in node for part in _nodes(node[name])]

    def whole(self, node: Node) -> Node:
        name = _id(node)
        if name is None:
            return node
        if self._by_id is None:
            self._by_id = self._index()
        return {**self._by_id.get(name, {}), **node}

    def _index(self) -> dict[str, Node]:
        by_id: dict[str, Node] = {}
        pending: list[Any] = list(self._roots)
        for value in pending:
            if type(value) is list:
                pending += value
            elif type(value) is dict:
                if len(value) > 1 and (name := _id(value)):
                    by_id.setdefault(name, {}).update(value)
                pending += value.values()
        return by_id


def _lacks(graph: _Graph, thing: Node, name: str) -> Iterator[str]:
    lacks = [_lack(graph, thing, path) for path in _PATHS[name]]
    if name == "BreadcrumbList":
        lacks += _breadcrumb_lacks(graph, thing)
    if distinct := list(dict.fromkeys(filter(None, lacks))):
        yield f"{name} lacks {', '.join(distinct)}"


def _lack(graph: _Graph, thing: Node, path: list[str]) -> str | None:
    step, *rest = path
    names = step.removesuffix("?").split("|")
    given = next((name for name in names if _has(thing, name)), None)
    if given is None:
        return None if step.endswith("?") else " or ".join(names)
    for part in graph.parts(thing, given) if rest else ():
        if part.keys() == {"@id"}:  # Google does not look for it on another page
            return f"{given} (nothing on the page has the @id {str(part['@id'])[:200]})"
        if lack := _lack(graph, part, rest):
            return f"{given}.{lack}"
    return None


def _breadcrumb_lacks(graph: _Graph, trail: Node) -> Iterator[str]:
    """Each step needs a name, and each but the last a URL."""
    steps = graph.parts(trail, "itemListElement")
    positions = [_number(step.get("position")) or 0 for step in steps]
    for place, (_, at) in enumerate(sorted(zip(positions, range(len(steps)), strict=True)), 1):
        step = steps[at]
        if step.keys() == {"@id"}:
            continue
        if place < len(steps) and not _has(step, "item"):
            yield f"item in step {place}"
        if not any(_has(node, "name") for node in (step, *graph.parts(step, "item"))):
            yield f"name in step {place}"


def _bad_values(graph: _Graph, node: Node, depth: int = 0) -> Iterator[str]:
    for name, given in node.items():
        if name in _VALUES:
            is_right, expected = _VALUES[name]
            for text in _texts(given):
                if not is_right(text):
                    yield f'{name} "{text[:_MAX_SHOWN]}" is not {expected}'
        elif name in _PARTS_WITH_VALUES and depth < _MAX_DEPTH:
            for part in graph.parts(node, name):
                yield from (f"{name}.{fault}" for fault in _bad_values(graph, part, depth + 1))
    if "ratingValue" in node and (fault := _rating_fault(node)):
        yield fault


def _rating_fault(rating: Node) -> str | None:
    value = _number(rating["ratingValue"])
    worst = _number(rating.get("worstRating", 1))
    best = _number(rating.get("bestRating", 5))
    if value is None or worst is None or best is None or worst <= value <= best:
        return None
    return f"ratingValue {value:g} is not from {worst:g} to {best:g}"


def _texts(given: Any) -> Iterator[str]:
    """Yield a property's plain values. An empty one counts as missing, and not as wrong."""
    for each in _as_list(given):
        value = each.get("@value") if isinstance(each, dict) else each
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if isinstance(value, str | int | float) and (text := str(value).strip()):
            yield text


def _number(given: Any) -> float | None:
    text = next(_texts(given), "")
    return float(text) if _NUMBER.fullmatch(text) else None


def _has(node: Node, name: str) -> bool:
    return node.get(name) not in (None, "", [], {})


def _id(node: Node) -> str | None:
    name = node.get("@id")
    return name if isinstance(name, str) else None


def _ids(things: list[Node], name: str) -> set[str]:
    parts = (part for thing in things if name in thing for part in _nodes(thing[name]))
    return set(filter(None, map(_id, parts)))


def _types(thing: Node) -> list[str]:
    return [short_name(name) for name in _as_list(thing.get("@type")) if isinstance(name, str)]


def _first_few(faults: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(faults))[:_MAX_FAULTS]


def _nodes(value: Any) -> list[Node]:
    return [each for each in _as_list(value) if isinstance(each, dict)]


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
