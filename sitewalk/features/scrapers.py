"""Noticing a scraper that broke: a selector that matches nothing, or items that stop coming.

The counts are taken from the store when the crawl ends, so they hold across any resume.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator

from sitewalk.consumer.messages import Outcome
from sitewalk.formats.datasets import ITEM_TYPES
from sitewalk.formats.table import MAX_COLUMNS
from sitewalk.gaps import Gap
from sitewalk.harvest import Harvest, lost_fields, lost_items, too_few_items
from sitewalk.producer.core import Core, Feature
from sitewalk.producer.ending import OWN_ENDINGS, too_many_failures
from sitewalk.safetext import counted
from sitewalk.store import Store
from sitewalk.store.notes import Note
from sitewalk.tasks import Task

LINK_SELECTORS = Note("link_selectors", dict[str, bool])
"""Whether each selector that was given to `enqueue_links` has found a link."""
_MAX_SELECTORS = 100
"""A handler may make its selectors from the page."""


class Scrapers(Feature):
    """Counts what `--select` and the handler gave, and calls the crawl incomplete if too little."""

    def __init__(self, core: Core) -> None:
        super().__init__(core)
        self._options = core.options.scrape
        self._columns = {name.removesuffix("[]"): css for name, css in self._options.select.items()}
        self._link_selectors = core.store.get(LINK_SELECTORS) or {}
        self._item_types = core.store.get(ITEM_TYPES) or {}

    @classmethod
    def is_wanted(cls, core: Core) -> bool:
        scrape = core.options.scrape
        if scrape.recipe_text is not None:
            return False
        return bool(scrape.handler or scrape.select or scrape.min_items)

    def start(self) -> None:
        stats = self.core.counters.stats
        stats.fill_rates = {}
        stats.unmatched_selectors = []

    def accept(self, task: Task, outcome: Outcome) -> None:
        known = self._link_selectors
        for selector, has_matched in outcome.link_selectors.items():
            is_new = selector not in known and len(known) < _MAX_SELECTORS
            if is_new or (has_matched and known.get(selector) is False):
                known[selector] = has_matched
                self.core.commits.set(LINK_SELECTORS, known)
        for dataset, types in outcome.item_types.items():
            noted = self._item_types.setdefault(dataset, {})
            if len(noted) < MAX_COLUMNS and not types.keys() <= noted.keys():
                noted.update(types)
                self.core.commits.set(ITEM_TYPES, self._item_types)

    def gaps(self) -> Iterator[Gap]:
        core = self.core
        if core.control.stop_reason not in OWN_ENDINGS or not core.seeds.is_reached:
            return
        selected = _selected(core.store, self._columns)
        unmatched = [
            f"--select {name}={css}"
            for name, css in self._columns.items()
            if not selected.fill_rates.get(name)
        ]
        item_rates = _item_fill_rates(core.store)
        stats = core.counters.stats
        stats.selected = selected.rows_with_values
        stats.fill_rates = selected.fill_rates | item_rates
        stats.unmatched_selectors = unmatched + self._unmatched_link_selectors()
        if too_many_failures(stats, core.counters.counted):  # that is the cause
            return

        if unmatched:
            pages = counted(selected.rows, "page")
            message = f"{', '.join(unmatched)} matched nothing in {pages}"
            yield Gap("unmatched_selector", message, option="select")
        yield from self._gave_nothing()
        items = stats.items if self._options.handler else stats.selected
        yield from too_few_items(items, self._options.min_items)
        if earlier := core.setup.earlier:
            yield from self._lost_since(earlier, selected, item_rates)

    def _unmatched_link_selectors(self) -> list[str]:
        selectors = self._link_selectors.items()
        return [f"enqueue_links({css!r})" for css, has_matched in selectors if not has_matched]

    def _gave_nothing(self) -> Iterator[Gap]:
        if not self._options.handler or self._options.min_items is not None:
            return
        stats = self.core.counters.stats
        if stats.items or stats.files or self.core.store.keys():
            return
        message = "the handler gave no item, value or file"
        if selectors := self._unmatched_link_selectors():
            message += f", and {selectors[0]} matched nothing"
        yield Gap("no_items", f"{message}; --min-items 0 allows that", option="min_items")

    def _lost_since(
        self, earlier: Store, selected: Harvest, item_rates: dict[str, float]
    ) -> Iterator[Gap]:
        if self._options.handler:
            yield from lost_items(self.core.counters.stats.items, earlier.stats.items)
            yield from lost_fields(item_rates, _item_fill_rates(earlier))
        earlier_columns = {name.removesuffix("[]") for name in earlier.options.scrape.select}
        before = _selected(earlier, self._columns.keys() & earlier_columns)
        yield from lost_items(selected.rows_with_values, before.rows_with_values)
        yield from lost_fields(selected.fill_rates, before.fill_rates)


def _selected(store: Store, columns: Collection[str]) -> Harvest:
    """Count the `--select` columns of the pages that they were tried on."""
    harvest = Harvest()
    if not columns:
        return harvest
    for record in store.records(parts=["data"]):
        data = record.details()
        row = {name: data[name] for name in columns if name in data}
        if row:
            harvest.add(row)
    return harvest


def _item_fill_rates(store: Store) -> dict[str, float]:
    """Return the rates of the items' fields. Another dataset's is named `dataset.field`."""
    rates: dict[str, float] = {}
    for dataset in store.datasets():
        harvest = Harvest(store.items(dataset))
        prefix = "" if dataset == "default" else f"{dataset}."
        rates |= {prefix + name: rate for name, rate in harvest.fill_rates.items()}
    return rates
