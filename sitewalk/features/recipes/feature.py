"""Noticing a recipe that broke on pages other than its samples."""

from __future__ import annotations

from collections.abc import Iterator

from sitewalk.formats.datasets import recipe_of, scraped_rows, unread_pages
from sitewalk.gaps import Gap
from sitewalk.harvest import Harvest, lost_fields, lost_items, too_few_items
from sitewalk.producer.core import Core, Feature
from sitewalk.producer.ending import OWN_ENDINGS, too_many_failures
from sitewalk.safetext import and_more, counted, printable
from sitewalk.store import Store


class Recipes(Feature):
    """Counts the rows in the store when a scrape ends, and calls it incomplete if too few."""

    @classmethod
    def is_wanted(cls, core: Core) -> bool:
        return core.options.scrape.recipe_text is not None

    def gaps(self) -> Iterator[Gap]:
        core = self.core
        stats = core.counters.stats
        harvest = Harvest(scraped_rows(core.store))
        stats.rows = harvest.rows
        stats.fill_rates = harvest.fill_rates
        if core.control.stop_reason not in OWN_ENDINGS or not core.seeds.is_reached:
            return
        if too_many_failures(stats, core.counters.counted):  # that is the cause
            return

        if errors := list(unread_pages(core.store)):
            message = f"the recipe failed on {and_more(printable(errors[0]), len(errors) - 1)}"
            yield Gap("recipe_error", message, len(errors))
        least = core.options.scrape.min_items
        if least is None and not harvest.rows:
            message = f"the recipe gave no row in {counted(stats.pages, 'page')}"
            yield Gap("no_items", f"{message}; --min-items 0 allows that", option="min_items")
        yield from too_few_items(harvest.rows, least)
        if core.control.stop_reason == "done":
            yield from _empty_fields(core.store, harvest)
            yield from _lost_since(core.setup.earlier, harvest)


def _empty_fields(store: Store, harvest: Harvest) -> Iterator[Gap]:
    """Yield a gap for the fields that no row has, unless some samples lacked them too."""
    recipe = recipe_of(store)
    optional = {name for part in recipe.parts for name, seen in part.seen.items() if seen.optional}
    rates = harvest.fill_rates
    empty = [name for name in recipe.fields if name not in optional and rates.get(name) == 0]
    if empty:
        names = printable(", ".join(empty))
        message = f"the recipe found no {names} in {counted(harvest.rows, 'row')}"
        yield Gap("unmatched_selector", message)


def _lost_since(earlier: Store | None, harvest: Harvest) -> Iterator[Gap]:
    if earlier is None or earlier.options.scrape.recipe_text is None:
        return
    before = Harvest(scraped_rows(earlier))
    rates = harvest.fill_rates
    yield from lost_items(harvest.rows, before.rows)
    shared = {name: rate for name, rate in before.fill_rates.items() if name in rates}
    yield from lost_fields(rates, shared)
