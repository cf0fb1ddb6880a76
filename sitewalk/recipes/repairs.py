"""Checking a saved recipe against today's pages, and learning it again after a redesign."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from msgspec.structs import replace

from sitewalk.extract.document import Document
from sitewalk.recipes.details import detail_part, peers_of
from sitewalk.recipes.examples import Lesson, find_row, learn_detail, learn_listing, names_page
from sitewalk.recipes.learning import typed_field, with_samples
from sitewalk.recipes.locators import Hit, Scope, read_field
from sitewalk.recipes.recipe import Field, Part, Recipe, Sample, UnsureError
from sitewalk.recipes.records import digest_of, link_of, read_detail, read_fields, read_rows
from sitewalk.recipes.selectors import markup_of
from sitewalk.recipes.spots import Page, Spot, fold, same

_MAX_KNOWN_ROWS = 2000
_MAX_TRIES = 12


@dataclass(frozen=True)
class Repaired:
    recipe: Recipe
    changes: list[str]
    """A line for each selector that changed."""


def needs_repair(recipe: Recipe, documents: Sequence[Document]) -> bool:
    """Say whether the markup of a recipe's sample pages is not what it was."""
    pages = [Page(document) for document in documents if document.is_html]
    return any(_changed_fields(part, pages) or _gaps(part, pages) for part in recipe.parts)


def repair(
    recipe: Recipe,
    documents: Sequence[Document],
    known: Iterable[Mapping[str, Any]] = (),
    seeds: int = 1,
) -> Repaired:
    """Return a recipe that is right for these pages, or raise `UnsureError`.

    The pages are the seeds, then those of `recipe.sample_urls`, then any others. `known` has rows
    of an earlier run.
    """
    pages = [Page(document) for document in documents if document.is_html]
    earlier = [_as_sample(row) for row in islice(known, _MAX_KNOWN_ROWS)]
    changes: list[str] = []
    for kind in ("listing", "detail"):
        part: Part | None = getattr(recipe, kind)
        if part is None:
            continue
        lesson = _lesson(part, recipe, pages, pages[:seeds], [*part.samples, *earlier])
        if lesson is None:
            continue
        lesson.part = _with_types(lesson, part, recipe.locale)
        changes += _differences(part, lesson.part)
        if lesson.part.fields.keys() != part.fields.keys():
            recipe = replace(recipe, columns=list(recipe.fields))
        recipe = replace(recipe, **{kind: with_samples(lesson)})
    return Repaired(recipe, changes)


def _lesson(
    part: Part, recipe: Recipe, pages: list[Page], seeds: list[Page], samples: list[Sample]
) -> Lesson | None:
    """Learn one part of a recipe again, unless it is still right."""
    changed = _changed_fields(part, pages)
    if not changed:
        # Either another selector finds what is missing, or those records do lack it.
        with suppress(UnsureError):
            if gaps := _gaps(part, pages):
                return _relearn(part, gaps, pages, seeds, samples)
        return None
    try:
        return _relearn(part, changed, pages, seeds, samples)
    except UnsureError:
        if not (spare := _spare_fields(part, recipe)):
            raise
    part = replace(part, fields={k: v for k, v in part.fields.items() if k not in spare})
    return _relearn(part, [name for name in changed if name not in spare], pages, seeds, samples)


def _gaps(part: Part, pages: Sequence[Page]) -> list[str]:
    """Return the fields that every record used to have, and that many detail pages now lack."""
    if part.rows:
        return []
    records = [hits for page in pages for hits in _read(part, page)]
    usual = [name for name in part.fields if name in part.seen and not part.seen[name].optional]
    return [
        name
        for name in usual
        if _is_checked(part, name) and sum(name not in hits for hits in records) > len(records) / 4
    ]


def _spare_fields(part: Part, recipe: Recipe) -> list[str]:
    """Return the fields of a listing, after its first, that the detail pages have too."""
    if not part.rows or recipe.detail is None:
        return []
    return [name for name in list(part.fields)[1:] if name in recipe.detail.fields]


def _as_sample(row: Mapping[str, Any]) -> Sample:
    values = {name: str(value) for name, value in row.items() if value is not None}
    return Sample(values.pop("url", ""), values)


def _is_checked(part: Part, name: str) -> bool:
    """A field that a person has written or edited is taken at their word."""
    seen = part.seen.get(name)
    return seen is None or seen.digest == digest_of(part.fields[name].locators)


def _changed_fields(part: Part, pages: Sequence[Page]) -> list[str]:
    """Return the fields that most of their samples no longer have in the same markup."""
    readings: list[tuple[Sample | None, Page, list[dict[str, Hit]]]]
    readings = [(each, page, _read(part, page)) for each, page in _present(part.samples, pages)]
    if not readings:  # the samples are gone, so any record has to show the markup
        readings = [(None, page, found) for page in pages if (found := _read(part, page))]
    changed = []
    for name in filter(lambda name: _is_checked(part, name), part.fields):
        verdicts = [
            _has_changed(part, name, sample, page, records)
            for sample, page, records in readings
            if (name in sample.values if sample else name in part.seen)
        ]
        verdicts = [each for each in verdicts if each is not None]
        if sum(map(bool, verdicts)) > len(verdicts) / 2:
            changed.append(name)
    return changed


def _present(samples: Sequence[Sample], pages: Sequence[Page]) -> list[tuple[Sample, Page]]:
    """Pair samples with their pages: by URL or, for one that has moved, by its heading."""
    by_url = {page.url: page for page in pages}
    by_heading = {fold(h1.text): page for page in pages[::-1] if (h1 := page.doc.select_one("h1"))}
    pairs = []
    for sample in samples:
        moved = (by_heading.get(fold(value)) for value in islice(sample.values.values(), 1))
        if page := by_url.get(sample.url) or next(moved, None):
            pairs.append((sample, page))
    return pairs


def _read(part: Part, page: Page) -> list[dict[str, Hit]]:
    if part.rows:
        return [hits for _, hits in read_rows(part, page.document)]
    hits = read_detail(part, page.document)
    return [hits] if hits else []


def _has_changed(
    part: Part, name: str, sample: Sample | None, page: Page, records: list[dict[str, Hit]]
) -> bool | None:
    """Say whether a page shows that a field's markup changed. None if it cannot show that."""
    seen = part.seen.get(name)
    value = sample.values[name] if sample else ""
    hits = [record[name] for record in records if name in record]
    if not hits:
        is_just_absent = records and seen and seen.optional and not _plain_spots(page, value)
        return None if is_just_absent else True
    markup = ", ".join(seen.markup) if seen else ""
    if markup and not any(hit.element is None or hit.element.matches(markup) for hit in hits):
        return True
    if sample is None or any(same(value, hit.value) for hit in hits):
        return False
    return _has_moved(part, name, sample, page, records)


def _has_moved(
    part: Part, name: str, sample: Sample, page: Page, records: list[dict[str, Hit]]
) -> bool:
    """Say whether the record is the same, and the field's old value stands somewhere else in it."""
    value = sample.values[name]
    if not _plain_spots(page, value):
        return False
    for record in records:
        now = {other: hit.value for other, hit in record.items()}
        takers = [other for other in now.keys() - {name} if same(value, now[other])]
        olds = [sample.values[other] for other in takers if other in sample.values]
        if any(not same(old, value) and same(old, now.get(name, "")) for old in olds):
            return True  # two fields have changed places
    if part.rows or part.fields[name].type != "text" or len(value) < 4:
        return False
    is_same_page = any(names_page(each, page) for each in sample.values.values())
    return is_same_page and all(_plain_spots(page, each) for each in sample.values.values())


def _plain_spots(page: Page, value: str) -> list[Spot]:
    return [
        spot
        for spot in (page.find(value) if value else ())
        if spot.element and not spot.is_partial and not page.is_frame(spot.element)
    ]


def _relearn(
    part: Part,
    changed: list[str],
    pages: Sequence[Page],
    seeds: Sequence[Page],
    samples: Sequence[Sample],
) -> Lesson:
    if part.rows:
        lesson = _relearn_listing(part, changed, pages, samples)
    else:
        lesson = _relearn_detail(part, changed, pages, seeds, samples)
    for name, doubt in lesson.doubts.items():
        raise UnsureError(f"the markup changed, and {name} is now ambiguous: {doubt}")
    return lesson


def _lost(names: Iterable[str], part: Part) -> UnsureError:
    values = {name: each.values[name] for each in part.samples[::-1] for name in each.values}
    lost = ", ".join(f"{name} ({values.get(name, '')[:40]!r})" for name in names)
    return UnsureError(
        f"the markup changed, and no sample page still shows the known value of {lost}"
    )


def _spots_of(part: Part, sample: Sample, page: Page) -> dict[str, list[Spot]]:
    """Find a sample's values, but for those that show only deep in a menu or in other text."""
    names = [name for name in part.fields if name in sample.values and _is_checked(part, name)]
    found = {name: page.find(sample.values[name]) for name in names}
    return {name: spots for name, spots in found.items() if spots and spots[0].weight > -0.95}


def _relearn_detail(
    part: Part,
    changed: list[str],
    pages: Sequence[Page],
    seeds: Sequence[Page],
    samples: Sequence[Sample],
) -> Lesson:
    present = _present(samples, pages)[:_MAX_TRIES]
    found = [(page, _spots_of(part, sample, page)) for sample, page in present]
    # With half of its values gone, the page is about something else, and the rest are chance.
    found = [
        each
        for each, (sample, _) in zip(found, present, strict=True)
        if len(each[1]) > len(sample.values.keys() & part.fields.keys()) / 2
    ]
    found.sort(key=lambda each: -len(each[1]))
    if lost := [name for name in changed if not any(name in spots for _, spots in found)]:
        raise _lost(lost, part)
    known = {
        page.url: {name: places[0].value for name, places in spots.items()} for page, spots in found
    }
    home, spots = found[0]
    seeds = _like_seeds(home, pages, seeds)
    lesson = learn_detail(spots, home, pages, seeds, known, part)
    fields = part.fields | lesson.part.fields
    learned = set(spots)
    for page, more in found[1:]:
        if rest := {name: more[name] for name in more.keys() - learned}:
            extra = learn_detail(rest, page, pages, seeds, known, part)
            fields |= extra.part.fields
            lesson.doubts |= extra.doubts
            learned.update(rest)
    lesson.part = replace(lesson.part, fields=fields)
    _leave_out_listings(lesson, home, pages)
    if part.when and all(scope.root.select_one(part.when) for scope in lesson.records):
        lesson.part = replace(lesson.part, when=part.when)
    _check_known(lesson.part, known, lesson.records)
    _check_peers(lesson.part, part, [home, *seeds], lesson.records)
    return lesson


def _leave_out_listings(lesson: Lesson, home: Page, pages: Sequence[Page]) -> None:
    """Narrow a recipe that took a listing for a record, since its rows have a record's markup."""
    fields = lesson.part.fields
    own = read_fields(lesson.part, Scope.of(home.document))
    marks = [markup_of(hit.element) for hit in own.values() if hit.element is not None]
    single = [css for css in marks if len(home.doc.select(css)) == 1]

    def is_listing(scope: Scope) -> bool:
        repeats = any(len(scope.root.select(css)) > 2 for css in single)
        return repeats and bool(own.keys() - read_fields(lesson.part, scope).keys())

    kept = [scope for scope in lesson.records if not is_listing(scope)]
    if len(kept) == len(lesson.records):
        return
    records = [page for page in pages if any(page.document is each.document for each in kept)]
    lesson.part = detail_part(fields, records, [page for page in pages if page not in records])
    lesson.records = kept


def _like_seeds(home: Page, pages: Sequence[Page], seeds: Sequence[Page]) -> list[Page]:
    """Return the seeds that should be records: those like `home`, and those that lead to none."""
    urls = {page.url for page in pages}
    alike = peers_of(home, seeds)
    return [page for page in seeds if page in alike or urls.isdisjoint(page.document.followed_urls)]


def _check_known(part: Part, known: Mapping[str, Mapping[str, str]], records: list[Scope]) -> None:
    """Refuse a recipe that misses known values which the pages still show."""
    for name, field in part.fields.items():
        scopes = [each for each in records if name in known.get(each.document.url, ())]
        pairs = [(known[each.document.url][name], read_field(field, each)) for each in scopes]
        wrong = [value for value, hit in pairs if not hit or not same(value, hit.value)]
        if wrong and len(wrong) >= len(pairs) / 2:
            raise UnsureError(
                f"the markup changed, and no one selector gives {name} ({wrong[0][:40]!r})"
            )


def _check_peers(part: Part, former: Part, seeds: Sequence[Page], records: list[Scope]) -> None:
    """Refuse a recipe that leaves out what every record used to have."""
    scopes = list(dict.fromkeys([*records, *(Scope.of(page.document) for page in seeds)]))
    for name, field in part.fields.items():
        if name in former.seen and former.seen[name].optional:
            continue
        lacking = [scope for scope in scopes if not read_field(field, scope)]
        if len(lacking) > len(scopes) / 4:
            url = lacking[0].document.url
            raise UnsureError(f"the markup changed, and {name} cannot be found on {url}")


def _relearn_listing(
    part: Part, changed: list[str], pages: Sequence[Page], samples: Sequence[Sample]
) -> Lesson:
    """Find a known record on any page: rows move down a listing as new ones arrive."""
    first = {each.url for each in part.samples}
    ordered = sorted(pages, key=lambda page: page.url not in first)
    texts = {page: fold(page.body.text) for page in ordered}
    name = next(iter(part.fields))
    tries = (
        (page, sample)
        for page in ordered
        for sample in samples
        if fold(sample.values.get(name, "")[:40]) in texts[page]
    )
    lost = set(changed)
    for page, sample in islice(tries, _MAX_TRIES):
        spots = _spots_of(part, sample, page)
        lost -= spots.keys()
        if not spots.keys() >= set(changed) or not (row := find_row(spots, page)):
            continue
        lesson = learn_listing(spots, *row, pages, [each.values for each in samples], part)
        if any(new.outside != part.fields[n].outside for n, new in lesson.part.fields.items()):
            continue  # a row's value that is now only in a menu, say, is not every row's
        lesson.part = replace(lesson.part, fields=part.fields | lesson.part.fields)
        if part.link and not link_of(lesson.part.link, lesson.records[0]):
            raise UnsureError(f"the markup changed, and the rows on {page.url} have no link")
        if not part.link:
            lesson.part = replace(lesson.part, link="")
        _check_peers(lesson.part, part, [], lesson.records)
        return lesson
    raise _lost([name for name in changed if name in lost] or changed, part)


def _with_types(lesson: Lesson, former: Part, locale: str) -> Part:
    """Keep each column's type, and take its notation from the new pages."""
    fields: dict[str, Field] = {}
    for name, new in lesson.part.fields.items():
        old = former.fields[name]
        if old.type not in ("text", "url"):
            new = typed_field(name, lesson, locale)
        if old.type == "datetime":
            new = _with_time_of_day(new, lesson.records)
        fields[name] = replace(new, type=old.type, unit=new.unit or old.unit)
    part = replace(lesson.part, fields=fields)
    if former.pages and not part.pages:
        part = replace(part, pages=former.pages)
    if not any(read_fields(part, scope) for scope in lesson.records):
        raise UnsureError("the markup changed, and no record can be read any more")
    return part


def _with_time_of_day(field: Field, records: Sequence[Scope]) -> Field:
    """Read a `<time>` by its attribute, since its text may be only the day."""
    hits = [hit for scope in records if (hit := read_field(field, scope))]
    are_times = all(hit.element and hit.element.matches("time[datetime*=T]") for hit in hits)
    if not (hits and are_times) or "@" in field.css or field.text or field.pattern:
        return field
    return replace(field, css=f"{field.css}@datetime")


def _differences(old: Part, new: Part) -> list[str]:
    pairs = {name: (getattr(old, name), getattr(new, name)) for name in ("when", "rows", "link")}
    lines = [f"{name}: {a or 'none'} → {b or 'none'}" for name, (a, b) in pairs.items() if a != b]
    for name, field in old.fields.items():
        if name not in new.fields:
            lines.append(f"{name}: now read from the detail page only")
            continue
        before, after = (" or ".join(map(str, f.locators)) for f in (field, new.fields[name]))
        if before != after:
            lines.append(f"{name}: {before} → {after}")
    return lines
