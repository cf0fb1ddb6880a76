"""The table that a crawl gave: a scrape's rows, or the items that a handler pushed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import msgspec

from sitewalk.formats.table import Table
from sitewalk.jsonable import with_types
from sitewalk.store import Store
from sitewalk.store.notes import Note
from sitewalk.store.query import Query
from sitewalk.tasks import RECORDS

if TYPE_CHECKING:
    from sitewalk.recipes import Recipe, Record

ITEM_TYPES = Note("item_types", dict[str, dict[str, str]])
"""By dataset, the fields that were pushed with a type that JSON lacks."""
_TYPES = {"number": int, "money": Decimal, "date": date, "datetime": datetime}
_PAGES = Query()
_PAGES_AT_ONCE = 100


def is_scrape(store: Store) -> bool:
    return store.options.scrape.recipe_text is not None


def table_of(store: Store, dataset: str = "default", query: Query = _PAGES) -> Table:
    """Return a scrape's rows, or a dataset's items, from the pages that `query` chooses."""
    if not is_scrape(store):
        types = (store.get(ITEM_TYPES) or {}).get(dataset, {})
        return Table(lambda: (with_types(item, types) for item in _items(store, dataset, query)))
    recipe = recipe_of(store)
    key = ["url"] if recipe.key == ["url"] else []
    return Table(lambda: scraped_rows(store, query), column_types(recipe), key)


def column_types(recipe: Recipe) -> dict[str, type]:
    return {name: _TYPES.get(kind, str) for name, kind in recipe.types.items()}


def _items(store: Store, dataset: str, query: Query) -> Iterator[Any]:
    if query == _PAGES:
        yield from store.items(dataset)
        return
    for record in store.records(query, ["items"]):
        yield from (msgspec.json.decode(item) for name, item in record.items if name == dataset)


def recipe_of(store: Store) -> Recipe:
    from sitewalk.recipes import loads

    return loads(store.options.scrape.recipe_text or "", f"the recipe in {store.name}")


def scraped_rows(store: Store, query: Query = _PAGES) -> Iterator[dict[str, Any]]:
    """Yield a row for each record, whichever run of the crawl read its pages."""
    from sitewalk.recipes import join

    return join(recipe_of(store), _stored_records(store, query), _redirects_of(store))


def _stored_records(store: Store, query: Query) -> Iterator[Record]:
    """Go by when each page was found, since the order of the answers differs from run to run."""
    order = [seq for _, seq in sorted((page.url_id, page.seq) for page in store.records(query))]
    for start in range(0, len(order), _PAGES_AT_ONCE):
        pages = store.records_at(order[start : start + _PAGES_AT_ONCE], ["data"])
        for page in sorted(pages, key=lambda page: page.url_id):
            yield from records_in(page.details())


def records_in(data: Mapping[str, Any]) -> list[Record]:
    """Return the records in a page's `data`."""
    from sitewalk.recipes import Record

    found = data.get(RECORDS)
    return msgspec.convert(found, list[Record]) if isinstance(found, list) else []


def _redirects_of(store: Store) -> Callable[[str], str]:
    """Return a function that gives a link as the crawl knows it, at the end of its redirects."""
    return lambda url: store.rules.clean(store.chain(url).end_url)


def unread_pages(store: Store) -> Iterable[str]:
    """Yield each page on which the recipe raised an error, with that error."""
    for page in store.records(parts=["data"]):
        found = page.details().get(RECORDS)
        if isinstance(found, dict):
            yield f"{page.url} ({found.get('error')})"
