"""Finding a site's main records when no example is given."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median
from urllib.parse import urlsplit

from msgspec.structs import replace

from sitewalk.recipes.columns import Unit
from sitewalk.recipes.details import detail_part, peers_of, without_views
from sitewalk.recipes.embedded import embedded_values
from sitewalk.recipes.examples import Lesson
from sitewalk.recipes.groups import Group, groups_of
from sitewalk.recipes.listings import Listing
from sitewalk.recipes.locators import Scope, cells_of, read_field
from sitewalk.recipes.naming import PLAIN_NAMES, unused
from sitewalk.recipes.ranking import MAX_COLUMNS, find_fields
from sitewalk.recipes.recipe import Field, Part, UnsureError
from sitewalk.recipes.records import link_of, read_fields
from sitewalk.recipes.spots import Page, fold, same

_RECORD_NAME = re.compile(r"(?:Product|Recipe|JobPosting|Book|Movie|\w*Event)\.(?:name|title)")
_MAX_PAGES = 14
_MAX_KINDS = 6
_MIN_SCORE = 1.0
_STRONG_SCORE = 60
"""About that of eight cards with a heading, a link, an image and a line of text."""


@dataclass
class Discovery:
    listing: Lesson | None = None
    detail: Lesson | None = None
    others: list[str] = field(default_factory=list)
    """A line for each other kind of record."""


def discover(pages: Sequence[Page], seeds: Sequence[Page]) -> Discovery:
    """Return how to read the records that the seeds are, list or lead to."""
    found = _discover(pages, seeds, _MIN_SCORE)
    if found.listing or found.detail:
        return found
    found = _discover(pages, seeds, 0.0)  # a short list of bare links may still lead to records
    if found.detail:
        return found
    raise UnsureError(f"no records were found on {pages[0].url} or the pages that it links to")


def _discover(pages: Sequence[Page], seeds: Sequence[Page], least_score: float) -> Discovery:
    home = pages[0]
    groups = {page: _best_groups(page, least_score) for page in pages}
    listings = _listings(groups, pages, seeds)
    siblings = _siblings(home, groups, pages, seeds)
    main = next(iter(listings), None)
    if siblings:
        urls = {page.url for page in siblings}
        rich = (each for each in listings if len(each.group.columns) > 1)
        main = next((each for each in rich if len(each.links & urls) > len(urls) / 3), None)
    elif main:
        siblings = _linked_pages(main, pages)
    others = dict.fromkeys(_describe(each) for each in listings if _is_other(each, main))
    found = Discovery(others=list(others))
    if main and not (siblings and len(main.group.columns) == 1):
        found.listing = _listing_lesson(main)
    if siblings or not found.listing:
        found.detail = _detail_lesson(siblings or [home], pages)
    if main and found.listing and found.detail:
        _merge(found.listing, found.detail)
    return found


def _best_groups(page: Page, least_score: float) -> list[Group]:
    """Return a page's likeliest listings, none of which is inside another."""
    chosen: list[Group] = []
    groups = [group for group in groups_of(page) if group.score > least_score]
    groups = [each for each in groups if each.score > _MIN_SCORE or not page.is_frame(each.rows[0])]
    for group in sorted(groups, key=lambda each: -each.score):
        if not any(_overlap(group, other) for other in chosen):
            chosen.append(group.widened())
        if len(chosen) == 3:
            break
    return chosen


def _overlap(one: Group, other: Group) -> bool:
    def is_inside(inner: Group, outer: Group) -> bool:
        elements = {each for row in outer.rows for each in outer.elements(row)}
        return any(not elements.isdisjoint((row, *row.ancestors)) for row in inner.rows[:3])

    return is_inside(one, other) or is_inside(other, one)


def _coverage(group: Group, pages: Sequence[Page]) -> float:
    """Return how much of the text that is its page's own is in a group."""
    page = group.page
    others = [{text.data for text in each.texts} for each in pages[:6] if each is not page]
    rows = {each for row in group.rows for each in group.elements(row)}
    inside = outside = 0
    for text in page.texts:
        size = len(text.data.strip())
        if not rows.isdisjoint(text.ancestors):
            inside += size
        elif text not in page.hidden and not any(text.data in each for each in others):
            parent = text.closest("*")
            outside += 0 if parent is None or page.is_frame(parent) else size
    return inside / max(inside + outside, 1)


def _listings(
    groups: dict[Page, list[Group]], pages: Sequence[Page], seeds: Sequence[Page]
) -> list[Listing]:
    """Return the kinds of listing, the main one first. One that fills a seed is what was meant."""

    def weight(page: Page) -> float:
        if page not in seeds:
            return 1.0
        is_root = urlsplit(page.url).path == "/"
        return 1 + (3 if is_root else 30) * _listing_share(groups[page][:1], pages) ** 2

    weights = {page: weight(page) for page in groups}
    candidates = [group for each in groups.values() for group in each]
    candidates = [each for each in candidates if not _is_facts_of_a_record(each, pages, seeds)]
    found: dict[Listing, float] = {}
    for group in sorted(candidates, key=lambda each: -each.score * weights[each.page]):
        if len(found) == _MAX_KINDS:
            break
        if any(_overlap(group, _on_page(each, group.page)) for each in found):
            continue
        listing = Listing(group, pages)
        count = min(len(listing.links) or len(listing.rows), 100)
        spread = max(count / len(group.rows), 1) ** 0.7
        found[listing] = group.score * weights[group.page] * spread
    return sorted(found, key=lambda each: -found[each])


def _is_facts_of_a_record(group: Group, pages: Sequence[Page], seeds: Sequence[Page]) -> bool:
    return group.is_label_table and group.page not in seeds and bool(peers_of(group.page, pages))


def _on_page(listing: Listing, page: Page) -> Group:
    rows = page.doc.select(listing.css)
    return Group(page, rows if len(rows) > 1 else rows * 2)


def _siblings(
    home: Page,
    groups: dict[Page, list[Group]],
    pages: Sequence[Page],
    seeds: Sequence[Page],
) -> list[Page]:
    """Return the first seed and the pages like it, if it is a record and not a list of them."""
    alike = without_views([home, *peers_of(home, pages)])
    if len(seeds) > 1:
        shares = [_listing_share(groups[page], pages) for page in seeds[:_MAX_PAGES]]
        if median(shares) < 0.7:
            return list(dict.fromkeys([*seeds, *alike]))
        return []
    if _listing_share(groups[home], pages) < 0.6 and (listed := _listed_with(home, groups, alike)):
        return listed
    if _listing_share(groups[home], pages) < 0.6 and _declares_a_record(home):
        return alike
    is_strong = any(group.score > _STRONG_SCORE for group in groups[home])
    if len(pages) == 1 and not is_strong and _listing_share(groups[home], pages) < 0.15:
        return [home]
    return []


def _listed_with(home: Page, groups: dict[Page, list[Group]], alike: Sequence[Page]) -> list[Page]:
    """Return a page and the others of a list that has it: the list of those most like it."""
    lists = [
        [page for page in alike if page.url in group.urls]
        for page, found in groups.items()
        for group in found
        if page is not home and home.url in group.urls and not page.is_frame(group.rows[0])
    ]
    own = {text.data for text in home.texts}

    def likeness(pages: list[Page]) -> float:
        return median(len(own & {text.data for text in page.texts}) for page in pages[1:])

    return max((each for each in lists if len(each) > 1), key=likeness, default=[])


def _declares_a_record(page: Page) -> bool:
    """Say whether a page's embedded data describes one thing, which its heading names."""
    heading = page.doc.select_one("h1")
    name = fold(heading.text) if heading is not None else None
    values = embedded_values(page.document).items()
    return any(_RECORD_NAME.fullmatch(path) and fold(value) == name for path, value in values)


def _listing_share(groups: Sequence[Group], pages: Sequence[Page]) -> float:
    lists = [each for each in groups if each.has_links or cells_of(each.rows[-1])]
    return max((_coverage(each, pages) for each in lists if len(each.rows) > 2), default=0.0)


def _linked_pages(listing: Listing, pages: Sequence[Page]) -> list[Page]:
    """Return the sampled pages that a listing's rows lead to, if most have one template."""
    linked = [page for page in pages if page.url in listing.links]
    own = [page for page in linked if page.url in listing.group.page.document.followed_urls]
    if len(listing.group.columns) == 1 and len(own) > 2:  # bare links look alike on any page
        linked = own
    alike = max(([page, *peers_of(page, linked)] for page in linked[:4]), key=len, default=[])
    return alike if len(alike) >= max(2, len(linked) / 2) else []


def _listing_lesson(listing: Listing) -> Lesson | None:
    units = [
        Unit(page, Scope(page.document, row), listing.group.elements(row))
        for page, row in listing.sample
    ]
    fields = find_fields(units)
    return Lesson(listing.part(fields), listing.scopes) if fields else None


def _detail_lesson(records: Sequence[Page], pages: Sequence[Page]) -> Lesson | None:
    units = [Unit(page, Scope.of(page.document), [page.body]) for page in records[:_MAX_PAGES]]
    fields = find_fields(units, [page for page in pages if page not in records])
    if not fields or (len(records) == 1 and not _is_a_record(fields, records[0])):
        return None
    alike = peers_of(records[0], pages)
    part = Part(fields=fields)
    shares = {page: len(read_fields(part, Scope.of(page.document))) for page in pages}
    least = min(shares[page] for page in records)
    unlisted = [page for page in alike if shares[page] >= least]
    records = list(dict.fromkeys([*records, *without_views([*records, *unlisted])]))
    part = detail_part(fields, records, [page for page in pages if page not in records])
    return Lesson(part, [Scope.of(page.document) for page in records])


def _is_a_record(fields: dict[str, Field], page: Page) -> bool:
    """Say whether a page, with no other to compare, has a name and facts to go with it."""
    facts = [name for name, each in fields.items() if each.label or each.data or name == "date"]
    return _declares_a_record(page) or ("name" in fields and ("price" in fields or bool(facts)))


def _merge(listing: Lesson, detail: Lesson) -> None:
    """Give one name to a field that both have, and different names to those that differ."""
    pages = {scope.document.url: scope for scope in detail.records}
    pairs = [
        (row, pages[link])
        for row in listing.records
        if (link := link_of(listing.part.link, row)) in pages
    ]
    fields = listing.part.fields
    for name, own in fields.items():
        votes: Counter[str] = Counter()
        hits = [(hit.value, page) for row, page in pairs if (hit := read_field(own, row))]
        for value, page in hits:
            found = read_fields(detail.part, page).items()
            votes.update(other for other, hit in found if _is_shortened(value, hit.value))
        twins = [each for each, n in votes.most_common() if n >= 0.7 * len(hits)]
        twin = name if name in twins else next((each for each in twins if each not in fields), None)
        if name == "image" or (not hits and name in PLAIN_NAMES):  # a thumbnail has another URL
            twin = name
        if twin != name and name in detail.part.fields:
            _rename(detail, name, unused(name, {*detail.part.fields, *listing.part.fields}))
        if twin and twin != name:
            _rename(detail, twin, name)
    room = MAX_COLUMNS - len(fields)
    extra = [name for name in detail.part.fields if name not in fields][:room]
    kept = {
        name: each
        for name, each in detail.part.fields.items()
        if name in fields or name in extra or each.required
    }
    detail.part = replace(detail.part, fields=kept)


def _rename(lesson: Lesson, old: str, new: str) -> None:
    fields = {new if name == old else name: each for name, each in lesson.part.fields.items()}
    lesson.part = replace(lesson.part, fields=fields)


def _is_shortened(listed: str, full: str) -> bool:
    start = fold(listed).rstrip(".…[]")
    return same(listed, full) or (len(start) > 6 and fold(full).startswith(start))


def _is_other(listing: Listing, main: Listing | None) -> bool:
    group = listing.group
    is_furniture = group.is_label_table or group.page.is_frame(group.rows[0])
    return listing is not main and len(group.rows) > 2 and not is_furniture


def _describe(listing: Listing) -> str:
    group = listing.group
    texts = [text for place, text in group.slots(group.rows[0]).items() if place[-1] != "@"]
    example = " ".join(" | ".join(texts[:3]).split())[:80]
    return f"{len(group.rows)} rows on {group.page.url}, such as {example!r}"
