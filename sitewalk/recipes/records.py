"""Applying a recipe to pages, and joining what they gave into rows."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from hashlib import blake2b
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from msgspec import Struct

from sitewalk.extract.document import Document
from sitewalk.extract.money import currency_of
from sitewalk.recipes.locators import Hit, Scope, matches, read_field
from sitewalk.recipes.recipe import Part, Recipe
from sitewalk.recipes.values import typed
from sitewalk.standards.urls import normalize_url, resolve_url, target_of


class Record(Struct):
    """What one page says of one record, as text. It can be stored as JSON."""

    url: str
    """The record's own page. For a row with no link, the page that it is on."""
    values: dict[str, str]
    is_detail: bool = False
    identity: str = ""
    """Equal for the copies of a record that have different URLs."""
    link_identity: str = ""
    """Equal for the copies of a row whose links differ only in where they were followed from."""
    lacks_link: bool = False


def apply(recipe: Recipe, document: Document) -> list[Record]:
    """Return the records on a page: none, the one that it is about, or the rows of a listing."""
    if not document.is_html:
        return []
    records = []
    if recipe.detail and (hits := read_detail(recipe.detail, document)):
        values = values_of(hits)
        records.append(Record(document.url, values, True, _page_identity(document, values)))
    if recipe.listing:
        records += _listed_records(recipe.listing, document)
    return records


def _listed_records(part: Part, document: Document) -> Iterator[Record]:
    rows = [(link, values_of(hits)) for link, hits in read_rows(part, document)]
    divided = _divided_pages(rows)
    context = _context_of({link for link, _ in rows if link}, document.url)
    copies: Counter[str] = Counter()
    for link, values in rows:
        page = link.partition("#")[0]
        if not link:  # equal rows on one page are separate records
            digest = digest_of(values)
            copies[digest] += 1
            yield Record(document.url, values, False, f"{digest}-{copies[digest]}", lacks_link=True)
        elif page in divided:
            yield Record(link, values, False, digest_of(link))
        else:
            own = sorted(_parameters(page) - context)
            identity = digest_of((page.partition("?")[0], own, values))
            yield Record(page, values, link_identity=identity)


def _context_of(links: set[str], listing_url: str) -> set[tuple[str, str]]:
    """Return the parameters of the rows' links that tell of the listing, such as its sort order."""
    parameters = list(map(_parameters, links))
    if len(parameters) > 1:
        return set.intersection(*parameters)
    query = urlsplit(listing_url).query
    return {(name, value) for each in parameters for name, value in each if value == query}


def _parameters(url: str) -> set[tuple[str, str]]:
    return set(parse_qsl(url.partition("?")[2], keep_blank_values=True))


def _divided_pages(rows: list[tuple[str, dict[str, str]]]) -> set[str]:
    """Return the pages whose sections are separate records, as the terms of a glossary are."""
    firsts: dict[str, tuple[str, dict[str, str]]] = {}
    divided = set()
    for link, values in rows:
        page = link.partition("#")[0]
        first_link, first_values = firsts.setdefault(page, (link, values))
        if link != first_link and values != first_values:
            divided.add(page)
    return divided


def read_detail(part: Part, document: Document) -> dict[str, Hit]:
    if not _is_record_url(part, document.url) or not _has_marker(part, document):
        return {}
    return read_fields(part, Scope.of(document))


def read_rows(part: Part, document: Document) -> Iterator[tuple[str, dict[str, Hit]]]:
    """Yield the link, with its fragment, and the fields of each row."""
    if not _has_marker(part, document):
        return
    rows = document.doc.select(part.rows)
    for row in rows:
        scope = Scope(document, row)
        link = link_of(part.link, scope)
        if part.link and not link and len(rows) == 1:  # the record's own page, and no listing
            return
        if _is_record_url(part, link or document.url) and (hits := read_fields(part, scope)):
            yield link and link + _fragment_of(part.link, scope), hits


def read_fields(part: Part, scope: Scope) -> dict[str, Hit]:
    hits = {}
    for name, field in part.fields.items():
        if hit := read_field(field, scope):
            hits[name] = hit
        elif field.required:
            return {}
    return {} if all(part.fields[name].outside for name in hits) else hits


def values_of(hits: dict[str, Hit]) -> dict[str, str]:
    return {name: hit.value for name, hit in hits.items()}


def link_of(css: str, scope: Scope) -> str:
    href = _href_of(css, scope)
    return (href and resolve_url(scope.document.base_url, href)) or ""


def _fragment_of(css: str, scope: Scope) -> str:
    fragment = _href_of(css, scope).partition("#")[2].strip()
    return fragment and f"#{fragment}"


def _href_of(css: str, scope: Scope) -> str:
    anchor = next(matches(css, scope.root), None) if css else None
    return (anchor and anchor.attr("href")) or ""


def digest_of(value: object) -> str:
    return blake2b(ascii(value).encode(), digest_size=8).hexdigest()


def _is_record_url(part: Part, url: str) -> bool:
    return not part.pages or re.search(part.pages, target_of(url)) is not None


def _has_marker(part: Part, document: Document) -> bool:
    return not part.when or document.doc.select_one(part.when) is not None


def _page_identity(document: Document, values: dict[str, str]) -> str:
    """Pages are one record if their values are equal, and so is their canonical URL or title."""
    link = document.doc.select_one("head > link[rel=canonical][href]")
    canonical = link and resolve_url(document.base_url, link.attr("href") or "")
    title = document.title or ""
    if not canonical and not any(len(each) > 3 and each in title for each in values.values()):
        return ""
    return digest_of((canonical, title, values))


def join(
    recipe: Recipe, records: Iterable[Record], resolve: Callable[[str], str] = str
) -> Iterator[dict[str, Any]]:
    """Yield one typed row for each record, as soon as its listing and its page are both read.

    `resolve` gives the URL at which a link's redirects end.
    """
    make_row = _RowMaker(recipe)
    has_halves = len(recipe.parts) == 2
    done: set[str] = set()
    waiting: dict[str, Record] = {}
    first_links: dict[str, str] = {}
    if recipe.listing and recipe.listing.link:
        records = _without_unlinked_copies(records)
    for record in records:
        copy = record.link_identity
        if copy and first_links.setdefault(copy, record.url) != record.url:
            continue
        if record.identity and not record.is_detail:  # a row with no page of its own
            if _is_new([record], done):
                yield make_row(record.url, [record])
            continue
        url = resolve(record.url)
        key = normalize_url(url)
        if key in done:
            continue
        halves = [record]
        if has_halves:
            if waiting.setdefault(key, record).is_detail == record.is_detail:
                continue
            halves.append(waiting.pop(key))
        done.add(key)
        if _is_new(halves, done):
            yield make_row(url, halves)
    late: dict[str, list[Record]] = {}
    for record in waiting.values():  # a redirect may have become known since
        late.setdefault(normalize_url(resolve(record.url)), []).append(record)
    for key, halves in late.items():
        if key not in done and _is_new(halves, done):
            yield make_row(resolve(halves[0].url), halves)


def _without_unlinked_copies(records: Iterable[Record]) -> Iterator[Record]:
    """Leave out a row with no link if another has its values and a link, as in a print view."""
    linked: set[str] = set()
    unlinked: dict[str, Record] = {}
    for record in records:
        if record.lacks_link:
            unlinked.setdefault(record.identity, record)
            continue
        if not record.is_detail:
            linked.add(digest_of(record.values))
        yield record
    yield from (record for record in unlinked.values() if digest_of(record.values) not in linked)


def _is_new(halves: list[Record], done: set[str]) -> bool:
    identities = {half.identity for half in halves if half.identity}
    is_new = done.isdisjoint(identities)
    done.update(identities)
    return is_new


class _RowMaker:
    """Types the values of a record. Those of its own page win over a listing's."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.columns = list(recipe.types)
        self.currencies = {
            name: recipe.currency_column(name)
            for name, field in recipe.fields.items()
            if field.type == "money"
        }

    def __call__(self, url: str, halves: list[Record]) -> dict[str, Any]:
        locale = self.recipe.locale
        row: dict[str, Any] = dict.fromkeys(self.columns)
        row["url"] = url
        for half in sorted(halves, key=lambda each: each.is_detail):
            part = self.recipe.detail if half.is_detail else self.recipe.listing
            fields = part.fields if part else {}
            for name in fields.keys() & half.values.keys():
                text = half.values[name]
                row[name] = typed(text, fields[name], locale)
                if name in self.currencies and row[name] is not None:
                    currency = currency_of(text, locale) or fields[name].unit
                    row[self.currencies[name]] = currency or None
        return row
