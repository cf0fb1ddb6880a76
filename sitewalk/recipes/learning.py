"""Learning a recipe from sample pages, with an example or with none."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from sitewalk.extract.document import Document
from sitewalk.extract.money import is_money
from sitewalk.recipes.discovery import discover
from sitewalk.recipes.examples import (
    Lesson,
    find_example,
    find_row,
    learn_detail,
    learn_listing,
)
from sitewalk.recipes.locators import Hit, read_field
from sitewalk.recipes.recipe import Field, Part, Recipe, Sample, Seen, UnsureError
from sitewalk.recipes.records import digest_of, read_fields
from sitewalk.recipes.selectors import markup_of
from sitewalk.recipes.spots import Page, abbreviated
from sitewalk.recipes.values import with_type

_SAMPLES = 3


@dataclass(frozen=True)
class Learned:
    recipe: Recipe
    others: list[str]
    """A line for each other kind of record on the sample pages."""


def learn(
    documents: Sequence[Document], example: Mapping[str, str] | None = None, seeds: int = 1
) -> Learned:
    """Learn a recipe from pages, of which the first `seeds` are those that the user gave.

    `example` has the values of one record on the first page.
    """
    pages = [Page(document) for document in documents if document.is_html]
    if not pages:
        raise UnsureError("no HTML page could be read, so there is nothing to learn from")
    home = pages[0]
    locale = _locale(home)
    if not example:
        found = discover(pages, pages[:seeds])
        listing = _finished(found.listing, locale) if found.listing else None
        detail = _finished(found.detail, locale) if found.detail else None
        return Learned(Recipe(locale, listing=listing, detail=detail), found.others)
    spots = find_example(home, example)
    row = find_row(spots, home)
    if row:
        lesson = learn_listing(spots, *row, pages)
        return Learned(Recipe(locale, listing=_finished(lesson, locale)), [])
    lesson = learn_detail(spots, home, pages, pages[:seeds])
    return Learned(Recipe(locale, detail=_finished(lesson, locale)), [])


def _locale(page: Page) -> str:
    root = page.doc.select_one("html[lang]")
    if root is not None:
        return (root.attr("lang") or "").strip()
    meta = page.doc.select_one('meta[property="og:locale"], meta[http-equiv=content-language i]')
    stated = meta and meta.attr("content")
    return (stated or page.document.headers.get("content-language") or "").partition(",")[0]


def _finished(lesson: Lesson, locale: str) -> Part:
    fields = {name: typed_field(name, lesson, locale) for name in lesson.part.fields}
    return with_samples(Lesson(replace(lesson.part, fields=fields), lesson.records))


def typed_field(name: str, lesson: Lesson, locale: str) -> Field:
    """Return a field with the type that its values have."""
    field = lesson.part.fields[name]

    def texts(reader: Field) -> list[str]:
        return [hit.value for scope in lesson.records if (hit := read_field(reader, scope))]

    spaced = texts(replace(field, type="money"))
    return with_type(field, name, spaced if any(map(is_money, spaced)) else texts(field), locale)


def with_samples(lesson: Lesson) -> Part:
    """Return a lesson's recipe with what `repair` needs: a few records, and the fields' markup."""
    part = lesson.part
    records = [(scope, hits) for scope in lesson.records if (hits := read_fields(part, scope))]
    fullest = sorted(records, key=lambda record: -len(record[1]))
    chosen = fullest[:_SAMPLES]
    for record in fullest:
        if record[1].keys() - {name for _, hits in chosen for name in hits}:
            chosen.append(record)
    samples = [
        Sample(scope.document.url, {name: abbreviated(hit.value) for name, hit in hits.items()})
        for scope, hits in chosen
    ]
    seen = {
        name: _seen(field, [hits.get(name) for _, hits in records])
        for name, field in part.fields.items()
    }
    return replace(part, samples=samples, seen=seen)


def _seen(field: Field, hits: list[Hit | None]) -> Seen:
    markup = {markup_of(hit.element) for hit in hits if hit and hit.element is not None}
    return Seen(digest_of(field.locators), sorted(markup), optional=None in hits)
