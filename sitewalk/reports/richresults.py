"""The properties that Google requires of a page's JSON-LD for its common rich results."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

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
    "BreadcrumbList": "itemListElement.position itemListElement.name|item",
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
}
_KNOWN = (*REQUIRED, "Article", "NewsArticle", "BlogPosting", "Organization", "Person", "WebSite")
_SPELLINGS = {name.lower(): name for name in _KNOWN}
_MAX_FAULTS = 10


def rich_result_faults(blocks: list[Any]) -> tuple[str, ...]:
    """Return what the top-level things lack. A product named inside a review needs no offer."""
    roots = [root for block in blocks for root in _nodes(block)]
    things = [thing for root in roots for thing in (root, *_nodes(root.get("@graph")))]
    by_id: dict[str, Node] = {}
    for thing in things:
        if isinstance(name := thing.get("@id"), str):
            by_id.setdefault(name, {}).update(thing)
    faults = ["a block has no @context" for root in roots if "@context" not in root]
    for thing in things:
        faults += _faults(_whole(thing, by_id), by_id)
    return tuple(dict.fromkeys(faults))[:_MAX_FAULTS]


def _faults(thing: Node, by_id: dict[str, Node]) -> Iterator[str]:
    for each in _as_list(thing.get("@type")):
        if not isinstance(each, str):
            continue
        name = each.rpartition("/")[2]
        spelling = _SPELLINGS.get(name.lower(), name)
        if spelling != name:
            yield f"the type {name} is spelt {spelling}"
        elif name in REQUIRED:
            paths = (_lack(thing, rule.split("."), by_id) for rule in REQUIRED[name].split())
            if lacks := list(dict.fromkeys(filter(None, paths))):
                yield f"{name} lacks {', '.join(lacks)}"


def _lack(thing: Node, path: list[str], by_id: dict[str, Node]) -> str | None:
    step, *rest = path
    names = step.removesuffix("?").split("|")
    values = [thing[name] for name in names if thing.get(name) not in (None, "", [], {})]
    if not values:
        return None if step.endswith("?") else " or ".join(names)
    if not rest:
        return None
    for inner in _nodes(values[0]):
        whole = _whole(inner, by_id)
        is_defined_elsewhere = whole.keys() == {"@id"}
        if not is_defined_elsewhere and (lack := _lack(whole, rest, by_id)):
            return f"{names[0]}.{lack}"
    return None


def _whole(thing: Node, by_id: dict[str, Node]) -> Node:
    """Nodes with one `@id` are one thing."""
    name = thing.get("@id")
    return {**by_id[name], **thing} if isinstance(name, str) and name in by_id else thing


def _nodes(value: Any) -> list[Node]:
    return [each for each in _as_list(value) if isinstance(each, dict)]


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
