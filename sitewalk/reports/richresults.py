"""What Google requires of a page's structured data for its common rich results."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from typing import Any, NamedTuple

from sitewalk.extract.microdata import short_name

Node = dict[str, Any]

# Google reads schema.org's subtypes as it does LocalBusiness and Event. These are the common ones.
_BUSINESSES = """LocalBusiness AccountingService AnimalShelter Attorney AutoBodyShop AutoDealer
AutomotiveBusiness AutoRental AutoRepair Bakery BankOrCreditUnion BarOrPub BeautySalon
BedAndBreakfast BookStore Brewery CafeOrCoffeeShop Campground ChildCare ClothingStore
ConvenienceStore DaySpa Dentist DepartmentStore DryCleaningOrLaundry Electrician ElectronicsStore
EmploymentAgency EntertainmentBusiness ExerciseGym FastFoodRestaurant FinancialService Florist
FoodEstablishment FurnitureStore GasStation GeneralContractor GroceryStore HairSalon HardwareStore
HealthAndBeautyBusiness HealthClub HomeAndConstructionBusiness Hospital Hostel Hotel HousePainter
HVACBusiness IceCreamShop InsuranceAgency JewelryStore LegalService Library Locksmith
LodgingBusiness MedicalBusiness MedicalClinic Motel MovieTheater MovingCompany NailSalon NightClub
Notary Optician PetStore Pharmacy Physician Plumber ProfessionalService RealEstateAgent Resort
Restaurant RoofingContractor SelfStorage ShoeStore ShoppingCenter SportsActivityLocation SportsClub
Store TravelAgency Winery"""
_EVENTS = """Event BusinessEvent ChildrensEvent ComedyEvent DanceEvent EducationEvent
ExhibitionEvent Festival FoodEvent Hackathon LiteraryEvent MusicEvent SaleEvent ScreeningEvent
SocialEvent SportsEvent TheaterEvent VisualArtsEvent"""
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
    "BreadcrumbList": "itemListElement",
    "Recipe": f"name image {_RATINGS}",
    "JobPosting": "title description datePosted hiringOrganization "
    "jobLocation|applicantLocationRequirements jobLocation?.address",
    "VideoObject": "name thumbnailUrl uploadDate",
    "FAQPage": "mainEntity.name mainEntity.acceptedAnswer.text",
    "QAPage": "mainEntity.name mainEntity.answerCount",
    "Dataset": "name description",
    "Course": "name description",
    **dict.fromkeys(_BUSINESSES.split(), "name address"),
    **dict.fromkeys(_EVENTS.split(), "name startDate location.address|url"),
    **dict.fromkeys(_APPS, "name offers.price aggregateRating|review"),
    **dict.fromkeys(("Article", "NewsArticle", "BlogPosting"), ""),
}
_PATHS = {name: [rule.split(".") for rule in rules.split()] for name, rules in REQUIRED.items()}
_SPELLINGS = {name.lower(): name for name in (*REQUIRED, "Organization", "Person", "WebSite")}
_RELATIONS = frozenset(("mainEntity", "breadcrumb", "review", "itemReviewed"))
"""The properties that decide which things are judged in their own right."""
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
        date(int(match[1]), int(match[2] or 1), int(match[3] or 1))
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
    roots = [*blocks, *_nodes(list(inline))]
    top = [node for root in roots for node in (root, *_nodes(root.get("@graph")))]
    lacks, bad_values = _judge(_Graph(top, top))
    if lacks:  # it may be defined deep inside another thing, and only then is that worth a walk
        lacks, bad_values = _judge(_Graph(top, _all_nodes(roots)))
    if any("@context" not in block for block in blocks):
        lacks.insert(0, "a block has no @context")
    return Faults(_first_few(lacks), _first_few(bad_values))


def _judge(graph: _Graph) -> tuple[list[str], list[str]]:
    lacks: list[str] = []
    bad_values: list[str] = []
    for thing in graph.things():
        for name in _types(thing):
            if name in REQUIRED:
                lacks += _lacks(graph, thing, name)
                bad_values += [f"{name}.{fault}" for fault in _bad_values(graph, thing)]
            elif (spelling := _SPELLINGS.get(name.lower(), name)) != name:
                lacks.append(f"the type {name} is spelt {spelling}")
    return lacks, bad_values


def _all_nodes(roots: list[Node]) -> list[Node]:
    nodes = list(roots)
    for node in nodes:
        for value in node.values():
            nodes += _nodes(value)
    return nodes


class _Graph:
    """A page's nodes. Those with one `@id` are one thing, wherever each is written."""

    def __init__(self, top: list[Node], known: list[Node]) -> None:
        """`top` are the top-level nodes, and `known` those in which an `@id` is looked for."""
        self._top = top
        self._by_id: dict[str, Node] = {}
        for node in known:
            if isinstance(name := node.get("@id"), str):
                earlier = self._by_id.get(name)
                self._by_id[name] = {**earlier, **node} if earlier else node

    def things(self) -> list[Node]:
        """Return what may be a rich result. What a review is of needs no offer, and the like."""
        things = [self.whole(node) for node in self._top if "@type" in node]
        for thing in [each for each in things if not _RELATIONS.isdisjoint(each)]:
            things += self.parts(thing, "mainEntity") + self.parts(thing, "breadcrumb")
        related = [each for each in things if not _RELATIONS.isdisjoint(each)]
        if not related:
            return things
        reviews = _ids(related, "review")
        reviewed = _ids(related, "itemReviewed")
        distinct = {id(thing): thing for thing in things}
        return [
            thing
            for thing in distinct.values()
            if _id(thing) not in reviews and (_id(thing) not in reviewed or "review" in thing)
        ]

    def parts(self, node: Node, name: str) -> list[Node]:
        return [self.whole(part) if "@id" in part else part for part in _nodes(node.get(name))]

    def whole(self, node: Node) -> Node:
        name = node.get("@id")
        known = self._by_id.get(name, node) if isinstance(name, str) else node
        return known if known is node or len(node) == 1 else {**known, **node}


def _lacks(graph: _Graph, thing: Node, name: str) -> list[str]:
    lacks = [lack for path in _PATHS[name] if (lack := _lack(graph, thing, path))]
    if name == "BreadcrumbList":
        lacks += _breadcrumb_lacks(graph, thing)
    if name == "Product" and any(map(_is_range_without_currency, graph.parts(thing, "offers"))):
        lacks.append("offers.priceCurrency")
    return [f"{name} lacks {', '.join(dict.fromkeys(lacks))}"] if lacks else []


def _is_range_without_currency(offer: Node) -> bool:
    """Google requires a currency of an AggregateOffer, and only recommends one for an Offer."""
    return "AggregateOffer" in _types(offer) and not _has(offer, "priceCurrency")


def _lack(graph: _Graph, thing: Node, path: list[str]) -> str | None:
    step, *rest = path
    names = step.removesuffix("?").split("|")
    given = [name for name in names if _has(thing, name)]
    if not given:
        return None if step.endswith("?") else " or ".join(names)
    for part in graph.parts(thing, given[0]) if rest else ():
        if part.keys() == {"@id"}:  # Google does not look for it on another page
            return f"{given[0]} (nothing on the page has the @id {str(part['@id'])[:200]})"
        if lack := _lack(graph, part, rest):
            return f"{given[0]}.{lack}"
    return None


def _breadcrumb_lacks(graph: _Graph, trail: Node) -> Iterator[str]:
    """Each step needs a position and a name, and each but the last a URL."""
    steps = graph.parts(trail, "itemListElement")
    for place, step in enumerate(steps, 1):
        if not _has(step, "position"):
            yield f"position in step {place}"
        if not (step.get("item") or _is_last(step, steps)):
            yield f"item in step {place}"
        if not (step.get("name") or any(item.get("name") for item in graph.parts(step, "item"))):
            yield f"name in step {place}"


def _is_last(step: Node, steps: list[Node]) -> bool:
    return step is steps[-1] or _number(step.get("position")) == len(steps)


def _bad_values(graph: _Graph, node: Node, depth: int = 0) -> list[str]:
    faults = []
    for name in node:
        if name in _VALUES:
            is_right, expected = _VALUES[name]
            for text in _texts(node[name]):
                if not is_right(text):
                    faults.append(f'{name} "{text[:_MAX_SHOWN]}" is not {expected}')
        elif name in _PARTS_WITH_VALUES and depth < _MAX_DEPTH:
            for part in graph.parts(node, name):
                if inner := _bad_values(graph, part, depth + 1):
                    faults += [f"{name}.{fault}" for fault in inner]
    if "ratingValue" in node and (fault := _rating_fault(node)):
        faults.append(fault)
    return faults


def _rating_fault(rating: Node) -> str | None:
    value = _number(rating["ratingValue"])
    worst = _number(rating.get("worstRating", 1))
    best = _number(rating.get("bestRating", 5))
    if value is None or worst is None or best is None or worst <= value <= best:
        return None
    return f"ratingValue {value:g} is not from {worst:g} to {best:g}"


def _texts(given: Any) -> list[str]:
    """Return a property's plain values. An empty one counts as missing, and not as wrong."""
    if isinstance(given, (str, int)):
        text = str(given).strip()
        return [text] if text else []
    if isinstance(given, float):
        return [str(int(given) if given.is_integer() else given)]
    if isinstance(given, dict):
        return _texts(given.get("@value"))
    return [text for each in given or () for text in _texts(each)]


def _number(given: Any) -> float | None:
    text = next(iter(_texts(given)), "")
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
    given = thing.get("@type")
    if isinstance(given, str) and given.isalnum():
        return [given]
    return [short_name(name) for name in _as_list(given) if isinstance(name, str)]


def _first_few(faults: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(faults))[:_MAX_FAULTS]


def _nodes(value: Any) -> list[Node]:
    if isinstance(value, list):
        return [each for each in value if isinstance(each, dict)]
    return [value] if isinstance(value, dict) else []


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
