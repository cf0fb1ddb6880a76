"""A recipe: which pages hold records, where each field is, and what it was when last seen."""

from __future__ import annotations

import re
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from sitewalk.errors import SitewalkError, UsageError
from sitewalk.extract.select import Selection

Type = Literal["text", "number", "money", "date", "datetime", "url"]


class UnsureError(SitewalkError):
    """No recipe that can be trusted was found (exit code 3)."""


class _Table(Struct, omit_defaults=True, forbid_unknown_fields=True, frozen=True):
    """A table of the TOML file."""


class Locator(_Table, frozen=True):
    """One way to find a value. The first match that gives any text wins."""

    css: str = ""
    """`CSS` or `CSS@attribute`. In a row, each leading `+` moves on to the next element."""
    column: str = ""
    """In a table's row, look only in the cell under this header."""
    label: str = ""
    """The text just before the value."""
    text: Annotated[int, Meta(ge=0)] = 0
    """Take only this piece of the element's own text, counted from 1 or from the label."""
    pattern: str = ""
    """A regular expression, whose first group is the value."""
    data: str = ""
    """A path in the page's embedded data, in place of `css`."""

    def __str__(self) -> str:
        extras = {name: getattr(self, name) for name in ("column", "label", "text", "pattern")}
        words = [f"{name} {value!r}" for name, value in extras.items() if value]
        return ", ".join(filter(None, [self.css, self.data, *words]))


class Field(Locator, frozen=True):
    """A column: its locator, the ones to try if that finds nothing, and its type."""

    type: Type = "text"
    unit: str = ""
    """What follows a number, or the currency of an amount that names none."""
    decimal: Literal["", ".", ","] = ""
    order: Literal["", "dmy", "mdy"] = ""
    outside: bool = False
    """The value is the page's, such as a listing's heading, and each row gets it."""
    required: bool = False
    """A page or row without this field is no record."""
    otherwise: tuple[Locator, ...] = ()

    @property
    def locators(self) -> tuple[Locator, ...]:
        first = Locator(**{name: getattr(self, name) for name in Locator.__struct_fields__})
        return (first, *self.otherwise)


class Sample(_Table, frozen=True):
    """A record as it was written on the page at `url`."""

    url: str
    values: dict[str, str]


class Seen(_Table, frozen=True):
    """What a field's surroundings were, by which a redesign is told from new values."""

    digest: str
    """Of the field's locators. If it differs, a person has edited them."""
    markup: list[str] = []
    optional: bool = False


class Part(_Table, frozen=True):
    """How to read one kind of page: a listing, or a record's own page."""

    pages: str = ""
    """A regular expression for the path and query of the record's own page."""
    when: str = ""
    """CSS that such a page has."""
    rows: str = ""
    link: str = ""
    """CSS, within a row, of the link to the record's own page."""
    fields: dict[str, Field] = {}
    samples: list[Sample] = []
    seen: dict[str, Seen] = {}


class Recipe(_Table, frozen=True):
    """A listing, detail pages, or both, which are then joined by the listing's links."""

    locale: str = ""
    columns: list[str] = []
    """The fields that come first."""
    listing: Part | None = None
    detail: Part | None = None

    @property
    def parts(self) -> list[Part]:
        return [part for part in (self.listing, self.detail) if part]

    @property
    def fields(self) -> dict[str, Field]:
        """Each field by name, in the order of the columns."""
        fields = {name: field for part in self.parts for name, field in part.fields.items()}
        return {name: fields[name] for name in [*self.columns, *fields] if name in fields}

    @property
    def types(self) -> dict[str, Type]:
        """The type of each column of a row, in order, with `url` and the currencies."""
        types: dict[str, Type] = {"url": "url"}
        for name, field in self.fields.items():
            types[name] = field.type
            if field.type == "money":
                types[self.currency_column(name)] = "text"
        return types

    @property
    def key(self) -> list[str]:
        """The columns that tell one record from another."""
        if self.listing is None or self.listing.link:
            return ["url"]
        return list(self.fields)

    @property
    def sample_urls(self) -> list[str]:
        return list(dict.fromkeys(each.url for part in self.parts for each in part.samples))

    def currency_column(self, name: str) -> str:
        """Name the column for a field's currency. That of the first amount is `currency`."""
        fields = self.fields
        first = next(each for each, field in fields.items() if field.type == "money")
        return "currency" if name == first and "currency" not in fields else f"{name}_currency"


def dumps(recipe: Recipe) -> str:
    """Write a recipe as TOML."""
    return msgspec.toml.encode(recipe).decode()


def loads(text: str, source: str = "the recipe") -> Recipe:
    """Read a recipe from TOML, or raise a `UsageError` that names `source` and the mistake."""
    try:
        recipe = msgspec.toml.decode(text, type=Recipe)
        _check(recipe)
    except (msgspec.DecodeError, UsageError) as error:
        raise UsageError(f"{source}: {error}") from None
    return recipe


def _check(recipe: Recipe) -> None:
    if not recipe.fields:
        raise UsageError("it has no fields: add a table such as [detail.fields.name]")
    if "url" in recipe.fields:
        raise UsageError("every row has a url column, so give that field another name")
    if recipe.listing and not recipe.listing.rows:
        raise UsageError("[listing] needs rows, the CSS of one record")
    if recipe.detail and (recipe.detail.rows or recipe.detail.link):
        raise UsageError("rows and link belong in [listing], not in [detail]")
    if recipe.listing and recipe.detail and not recipe.listing.link:
        raise UsageError("[listing] needs link, the CSS of a row's link to its detail page")
    for part in recipe.parts:
        _check_pattern("pages", part.pages)
        _check_css("link", part.link)
        _check_elements("when", part.when)
        _check_elements("rows", part.rows)
        for name, field in part.fields.items():
            for locator in field.locators:
                if bool(locator.css or locator.column) == bool(locator.data):
                    raise UsageError(
                        f"field {name} needs css, column or data, and data stands alone"
                    )
                _check_css(name, locator.css)
                _check_pattern(name, locator.pattern)
        for name, seen in part.seen.items():
            _check_elements(name, ", ".join(seen.markup))


def _check_css(name: str, css: str) -> None:
    if css:
        Selection.parse(name, css.lstrip("+ "))


def _check_elements(name: str, css: str) -> None:
    if css and Selection.parse(name, css).attribute:
        raise UsageError(f"{name}: {css!r} is not a CSS selector: it cannot take an attribute")


def _check_pattern(name: str, pattern: str) -> None:
    try:
        re.compile(pattern)
    except re.error as error:
        raise UsageError(f"{name}: {pattern!r} is not a regular expression: {error}") from None
