"""Learning from the values of one record."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from msgspec.structs import replace
from turbohtml import Element, Node

from sitewalk.errors import UsageError
from sitewalk.recipes.details import detail_part, peers_of, without_views
from sitewalk.recipes.groups import Group, groups_of
from sitewalk.recipes.listings import Listing
from sitewalk.recipes.locators import Scope, read_field
from sitewalk.recipes.recipe import Field, Part, UnsureError
from sitewalk.recipes.records import read_fields, values_of
from sitewalk.recipes.selectors import words_of
from sitewalk.recipes.spots import Page, Spot, fold, same
from sitewalk.recipes.voting import Choice, choose, shape_likeness

_MAX_PEERS = 16
_MIN_SCORE = 1.5
_SYNONYMS = (
    {"name", "title", "headline", "heading"},
    {"author", "byline", "by", "creator"},
    {"description", "summary", "excerpt", "intro"},
    {"date", "published", "posted", "time"},
    {"price", "amount", "cost"},
    {"phone", "tel", "telephone"},
)


@dataclass
class Lesson:
    """A recipe for one kind of page, with the records that it was learned from."""

    part: Part
    records: list[Scope]
    doubts: dict[str, str] = field(default_factory=dict)


def hints_for(name: str, former: Field | None = None) -> frozenset[str]:
    """Return the words by which a page may call a field."""
    words = set(words_of(name)) - {"first", "of", "the"}
    for synonyms in _SYNONYMS:
        if words & synonyms:
            words |= synonyms
    if former:
        words.update(words_of(former.label))
    return frozenset(words | {f"{word}s" for word in words})


def find_example(page: Page, example: Mapping[str, str]) -> dict[str, list[Spot]]:
    """Return the places of each value, or raise a `UsageError` that shows the nearest text."""
    spots = {}
    for name, value in example.items():
        if name == "url" or not name:
            raise UsageError(f"example {name}={value}: give the field a name other than url")
        spots[name] = page.find(value)
        if not spots[name]:
            nearest = page.nearest(value)
            hint = f"; the nearest text is {nearest[:200]!r}" if nearest else ""
            raise UsageError(f"example {name}: {value!r} is not on {page.url}{hint}")
    return spots


def learn_detail(
    spots: Mapping[str, list[Spot]],
    home: Page,
    pages: Sequence[Page],
    seeds: Sequence[Page],
    known: Mapping[str, Mapping[str, str]] | None = None,
    former: Part | None = None,
) -> Lesson:
    """Learn to read pages like `home`. `known` has the values of other records, by URL."""
    known = known or {}
    alike = peers_of(home, pages)
    given = [page for page in pages if page in seeds or page.url in known]
    peers = list(dict.fromkeys([home, *given, *without_views([home, *alike])]))
    voters = _likeliest(peers[1:], spots, home)
    scopes = [Scope.of(page.document) for page in voters]
    answers = [known.get(page.url, {}) for page in voters]
    choices = _choose_all(spots, Scope.of(home.document), scopes, answers, former)
    fields = {name: choice.field for name, choice in choices.items()}

    def share(page: Page) -> float:
        return len(read_fields(Part(fields=fields), Scope.of(page.document))) / len(fields)

    records = [page for page in peers if share(page) > 0.5]
    if len(fields) > 2:
        records += [page for page in pages if page not in peers and share(page) == 1]
    records = [page for page in records if page in given or page in without_views(records)]
    listed = _listed_with(records, pages)
    records += [
        page
        for page in alike
        if page not in records
        if (page in given and share(page) > 0) or (page.url in listed and share(page) >= 0.5)
    ]
    part = detail_part(fields, records, [page for page in pages if page not in records])
    return Lesson(part, [Scope.of(page.document) for page in records], _doubts(choices))


def _likeliest(peers: list[Page], spots: Mapping[str, list[Spot]], home: Page) -> list[Page]:
    """Return the pages that should vote: those with the most of the example's fields."""
    if len(peers) <= _MAX_PEERS:
        return peers
    rough = _choose_all(spots, Scope.of(home.document), [], [], None).values()

    def found(page: Page) -> int:
        return sum(read_field(each.field, Scope.of(page.document)) is not None for each in rough)

    return sorted(peers, key=found, reverse=True)[:_MAX_PEERS]


def _listed_with(records: Sequence[Page], pages: Sequence[Page]) -> set[str]:
    """Return the URLs in any list of links whose sampled pages are nearly all records."""
    sampled = {page.url for page in pages}
    wanted = {page.url for page in records}
    listed: set[str] = set()
    for page in pages:
        if len(wanted & page.document.followed_urls) < 3:
            continue
        for group in groups_of(page):
            links = group.urls & sampled
            if len(links & wanted) >= max(3, 0.7 * len(links)):
                listed |= links
    return listed


def _choose_all(
    spots: Mapping[str, list[Spot]],
    home: Scope,
    others: Sequence[Scope],
    answers: Sequence[Mapping[str, str]],
    former: Part | None,
) -> dict[str, Choice]:
    choices = {}
    for name, places in spots.items():
        old = former.fields.get(name) if former else None
        known = {n: values[name] for n, values in enumerate(answers) if name in values}
        choice = choose(places, home, others, hints_for(name, old), known, old)
        if choice is None:
            raise UnsureError(f"no selector leads to {name} on {home.document.url}")
        choices[name] = choice
    return choices


def _doubts(choices: Mapping[str, Choice]) -> dict[str, str]:
    return {name: choice.doubt for name, choice in choices.items() if choice.doubt}


def find_row(spots: Mapping[str, list[Spot]], page: Page) -> tuple[Group, Element] | None:
    """Return the row of a listing that is the example's record, unless the page itself is."""
    holders = {
        name: {each for spot in places if spot.element for each in _line(spot.element)}
        for name, places in spots.items()
    }
    names = {name for name, places in spots.items() if names_page(places[0].value, page)}
    found: list[tuple[float, Group, Element]] = []
    for group in groups_of(page):
        for row in group.rows:
            held = {name for name in spots if not holders[name].isdisjoint(group.elements(row))}
            if not (len(held) == len(spots) or len(held) > max(len(spots) / 2, 1)):
                continue
            if len(held) < len(spots) and not (group.has_links and len(group.columns) > 1):
                continue
            if fit := _row_fit(_within(spots, group.elements(row)), group, row, names):
                found.append((fit * len(held) ** 2 * group.score, group, row))
            break
    if not found:
        return None
    _, group, row = max(found, key=lambda each: each[0])
    wide = group.widened()
    return wide, wide.rows[group.rows.index(row)]


def _line(element: Element) -> list[Node]:
    return [element, *element.ancestors]


def _row_fit(spots: Mapping[str, list[Spot]], group: Group, row: Element, names: set[str]) -> float:
    """Return how fully the other rows have values like the example's, or 0 if they are no records.

    `names` are the fields that name the page. They are of one record if the rows differ in them.
    """
    if group.is_label_table or not group.score:
        return 0.0
    if names - spots.keys() and len(group.rows) < 3:
        return 0.0
    others = [group.scope(each) for each in group.rows if each != row][:10]
    fits = []
    for name, places in spots.items():
        choice = choose(places, group.scope(row), others, frozenset())
        hits = [read_field(choice.field, scope) for scope in others] if choice else []
        values = [hit.value for hit in hits if hit]
        if name in names and sum(same(places[0].value, each) for each in values) <= len(others) / 2:
            return 0.0
        alike = [value for value in values if shape_likeness(places[0].value, value) > 0.5]
        fits.append(min(1.5 * len(alike) / len(others), 1))
    is_slight = group.score < _MIN_SCORE or all(each[0].is_partial for each in spots.values())
    return fmean(fits) if fmean(fits) > (0.9 if is_slight else 0.5) else 0.0


def _within(spots: Mapping[str, list[Spot]], elements: Sequence[Node]) -> dict[str, list[Spot]]:
    inside = {
        name: [each for each in places if each.element and {*_line(each.element)} & {*elements}]
        for name, places in spots.items()
    }
    return {name: places for name, places in inside.items() if places}


def names_page(text: str, page: Page) -> bool:
    """Say whether a value is most of the page's only `h1`, or much of its title."""
    value = fold(text)
    headings = [fold(each.text) for each in page.doc.select("h1")]
    if len(headings) == 1 and value in headings[0] and len(value) > len(headings[0]) / 2:
        return True
    title = fold(page.document.title or "")
    return value in title and len(value) > max(3, len(title) / 5)


def learn_listing(
    spots: Mapping[str, list[Spot]],
    group: Group,
    row: Element,
    pages: Sequence[Page],
    known: Sequence[Mapping[str, str]] = (),
    former: Part | None = None,
) -> Lesson:
    """Learn to read rows like `row`. `known` has the values of other records."""
    listing = Listing(group, pages)
    home = group.scope(row)
    others = [scope for scope in listing.scopes if scope != home]
    inside = _within(spots, group.elements(row))
    choices = _choose_all(inside, home, others, [], former)
    if known:
        rough = Part(fields={name: choice.field for name, choice in choices.items()})
        answers = [_matching(values_of(read_fields(rough, scope)), known) for scope in others]
        choices = _choose_all(inside, home, others, answers, former)
    fields = {name: choice.field for name, choice in choices.items()}
    outside = {name: places for name, places in spots.items() if name not in inside}
    peers = dict.fromkeys(Scope.of(scope.document) for scope in [home, *others])
    page, *other_pages = peers
    for name, choice in _choose_all(outside, page, other_pages, [], former).items():
        fields[name] = replace(choice.field, outside=True)
    part = listing.part({name: fields[name] for name in spots})
    return Lesson(part, [home, *others], _doubts(choices))


def _matching(values: Mapping[str, str], known: Sequence[Mapping[str, str]]) -> Mapping[str, str]:
    """Return the one known record that has most of these values, or nothing."""
    alike = [each for each in known if len(each.items() & values.items()) > len(values) / 2]
    return alike[0] if len(alike) == 1 else {}
