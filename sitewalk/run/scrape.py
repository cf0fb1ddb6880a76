"""`scrape()`: learn or check a recipe on a few pages, and then crawl the site with it."""

from __future__ import annotations

import os
import time
from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

from msgspec import structs

from sitewalk import privacy
from sitewalk.config.options import flag_of, parse_options
from sitewalk.errors import CrawlError, UsageError
from sitewalk.extract.document import Document
from sitewalk.features.recipes.sampler import Sampler
from sitewalk.features.recipes.stream import RowStream
from sitewalk.formats.datasets import (
    is_scrape,
    recipe_of,
    scraped_rows,
)
from sitewalk.formats.destination import writing
from sitewalk.formats.table import Row
from sitewalk.inputs.text import read_text
from sitewalk.producer.core import Core
from sitewalk.recipes import Part, Recipe, UnsureError, apply, dumps, join, learn, loads, repair
from sitewalk.records import Stats
from sitewalk.run.crawl import Crawl
from sitewalk.run.output import check_writable
from sitewalk.run.spec import CrawlSpec, Seeds, make_spec
from sitewalk.safetext import hide_tokens
from sitewalk.standards.urls import origin_of, target_of
from sitewalk.store import open_store
from sitewalk.store.locations import same_file
from sitewalk.store.replacement import holds_a_crawl

if TYPE_CHECKING:
    from sitewalk.run.keywords import Keywords

_MAX_SAMPLED_SEEDS = 30
_MAX_SAMPLED_PAGES = 120
"""The learner asks for fewer. This ends the sampling of a seed that is a sitemap."""
_NOT_FOR_SAMPLES = {
    *("store", "resume", "overwrite", "retry_failed", "since", "archive", "output", "format"),
    *("download", "files", "screenshots", "check_external", "check_assets", "sitemaps", "bodies"),
    *("min_items", "max_depth", "single_depth", "prefer", "priority", "on_error", "on_failed"),
    *("trust_lastmod", "accessibility"),
}


def scrape(
    urls: Seeds = (),
    /,
    *,
    example: Mapping[str, str] | None = None,
    recipe: str | os.PathLike[str] | None = None,
    **options: Unpack[Keywords],
) -> Scrape:
    """Prepare to read a site as a table. Iterate the result for its rows, or `run` it.

    `example` has the values of one record on the first seed. `recipe` is a file, which is saved if
    it is absent and used otherwise. The other keywords are those of `crawl`.
    """
    return Scrape(make_spec(urls, parse_options(options)), example, recipe)


class Scrape:
    """An iterator of rows. `scrape()` makes one. Nothing is fetched until it is used."""

    def __init__(
        self,
        spec: CrawlSpec,
        example: Mapping[str, str] | None = None,
        recipe_file: str | os.PathLike[str] | None = None,
    ) -> None:
        self._spec = spec
        self._example = _checked_example(example or {})
        self._file = None if recipe_file is None else os.path.expanduser(recipe_file)
        self.options = self._spec_with(Recipe()).options
        self._check_options()
        self.saved = self._read_recipe()
        """The recipe that its file had."""
        self.changes: list[str] = []
        """A line for each selector that was repaired."""
        self.others: list[str] = []
        """A line for each other kind of record that the learner saw."""
        self._samples: list[Document] = []
        self._stream = RowStream()
        self._rows = self._crawl_rows()

    @cached_property
    def recipe(self) -> Recipe:
        """The recipe to crawl with. It fetches the samples, and may raise `UnsureError`."""
        if resumed := self._recipe_of_resumed():
            return resumed
        if self.saved:
            return self._repaired(self.saved)
        sampler = self._sample(None)
        first = self._spec.seeds[0].url
        if self._example and not sampler.page_of(first):
            raise CrawlError(f"the example's page could not be read as HTML: {first}")
        learned = learn(sampler.pages, self._example or None, len(sampler.seeds))
        self.others = learned.others
        self._save(learned.recipe)
        return learned.recipe

    @cached_property
    def crawl(self) -> Crawl:
        """The crawl that applies the recipe, for its `stats`, its events and `stop()`."""
        features = (*self._spec.features, self._stream.feature)
        return Crawl(replace(self._spec_with(self.recipe), features=features))

    def preview(self) -> list[Row]:
        """Return the rows of the sample pages."""
        recipe = self.recipe
        records = (record for page in self._samples for record in apply(recipe, page))
        return list(join(recipe, records))

    def run(self) -> Stats:
        """Scrape to the end, into `output` or `store`. The result's `problem` says if it failed."""
        stats = self.crawl.run()
        self._save_repairs()
        return stats

    def __iter__(self) -> Iterator[Row]:
        """Yield the rows, also those from before a resume. If incomplete, raise `UnsureError`."""
        with closing(self._rows):  # leaving the loop stops the crawl
            yield from self._rows

    def __next__(self) -> Row:
        return next(self._rows)

    def _crawl_rows(self) -> Generator[Row, None, None]:
        with self.crawl:
            yield from self._stream.rows(self.recipe, self.crawl)
        self._save_repairs()
        if problem := self.crawl.stats.problem:
            raise UnsureError(problem)

    def _check_options(self) -> None:
        """Refuse what would fail later, before any page is fetched."""
        options = self.options
        for name in ("handler", "select"):
            if self._spec.given.get(name):
                raise UsageError(f"scrape takes no {flag_of(name)}: put selectors in a --recipe")
        if options.fetch.plugins.has("on_item"):
            raise UsageError("a plug-in's on_item sees only a handler's items, not a scrape's rows")
        check_writable(options)
        store = options.store
        if store.store and not (store.resume or store.overwrite) and holds_a_crawl(store.store):
            raise UsageError("the store already holds a crawl: give --resume or --overwrite")
        others = filter(None, [options.output.output, store.store, store.since])
        if self._file and any(same_file(self._file, other) for other in others):
            raise UsageError(f"{self._file} cannot be both the recipe and a store or the output")
        if self._file and not os.path.isdir(os.path.dirname(self._file) or "."):
            raise UsageError(f"cannot write {self._file}: its folder does not exist")

    def _read_recipe(self) -> Recipe | None:
        if self._file is None or not os.path.exists(self._file):
            return None
        recipe = loads(read_text(self._file, "recipe"), self._file)
        if missing := [name for name in self._example if name not in recipe.fields]:
            raise UsageError(
                f"{self._file} exists, and has no field {missing[0]}: delete it to learn again"
            )
        return recipe

    def _recipe_of_resumed(self) -> Recipe | None:
        """Return the recipe that the pages in the store were read with, if this is a resume."""
        if not self._spec.options.store.resume:
            return None
        location = self._spec.store_location()
        if self._spec.seeds and not holds_a_crawl(location):
            return None
        with open_store(location) as store:
            if store.settings.started_at and not is_scrape(store):
                raise UsageError(f"{store.name} holds a crawl that is not a scrape")
            return recipe_of(store) if is_scrape(store) else None

    def _repaired(self, saved: Recipe) -> Recipe:
        recipe = _on_seeds_site(saved, [seed.url for seed in self._spec.seeds])
        if not recipe.sample_urls:  # a person wrote it, and there is nothing to compare with
            return recipe
        sampler = self._sample(recipe)
        with ExitStack() as stack:
            since = self._spec.options.store.since
            earlier = stack.enter_context(open_store(since)) if since else None
            known = scraped_rows(earlier) if earlier and is_scrape(earlier) else ()
            repaired = repair(recipe, sampler.pages, known, len(sampler.seeds))
        self.changes = repaired.changes
        return repaired.recipe

    def _sample(self, recipe: Recipe | None) -> Sampler:
        spec = _sampling_spec(self._spec)
        samplers: list[Sampler] = []

        def make_sampler(core: Core) -> Sampler:
            samplers.append(Sampler(core, [seed.url for seed in spec.seeds], recipe))
            return samplers[0]

        stats = Crawl(replace(spec, features=(*self._spec.features, make_sampler))).run()
        if not samplers or not samplers[0].pages:
            raise CrawlError(stats.problem or "no seed is a page that can be read as HTML")
        self._samples = samplers[0].pages
        time.sleep(samplers[0].seconds_until_due())  # the next crawl knows nothing of this one
        return samplers[0]

    def _spec_with(self, recipe: Recipe) -> CrawlSpec:
        given = {**self._spec.given, "recipe_text": self._toml(recipe)}
        return replace(self._spec, given=given, runs_saved_code=True)

    @cached_property
    def _is_private(self) -> bool:
        spec = self._spec
        return spec.options.has_credentials or any(seed.has_credentials for seed in spec.seeds)

    def _toml(self, recipe: Recipe) -> str:
        text = dumps(recipe)
        return hide_tokens(text) if self._is_private or self._spec.has_tokens else text

    def _save_repairs(self) -> None:
        """Rewrite the file, once the crawl has shown that the repairs work."""
        if self.changes and not self.crawl.stats.problem:
            self._save(self.recipe)

    def _save(self, recipe: Recipe) -> None:
        if self._file is None:
            return
        with privacy.tracking():
            privacy.note_source(lambda: self._is_private)
            with writing(self._file) as file:
                file.write(self._toml(recipe).encode("utf-8", "replace"))


def _checked_example(example: Mapping[str, Any]) -> dict[str, str]:
    if not isinstance(example, Mapping):
        raise UsageError('an example is a mapping, such as {"name": "Oak stool"}')
    for name, value in example.items():
        if not isinstance(name, str) or not name.strip() or not str(value).strip():
            raise UsageError("an example is NAME=VALUE, and neither may be empty")
        if name == "url":
            raise UsageError("every row has a url column, so give that example another name")
    return {name.strip(): str(value) for name, value in example.items()}


def _sampling_spec(spec: CrawlSpec) -> CrawlSpec:
    """Return a crawl that fetches as this one does, and keeps and writes nothing."""
    options = spec.options
    seeds = spec.seeds[:_MAX_SAMPLED_SEEDS]
    most = min(options.pace.max_pages or _MAX_SAMPLED_PAGES, _MAX_SAMPLED_PAGES)
    values = {**spec.defaults, **spec.given}
    given = {name: value for name, value in values.items() if name not in _NOT_FOR_SAMPLES}
    given |= {"store": ":memory:", "extractors": {}, "follow_traps": True, "max_pages": most}
    given["in_process"] = not options.run.ray
    if options.scope.single_depth or options.scope.max_depth == 0:
        given["max_depth"] = 0
    return CrawlSpec(seeds, given)


def _on_seeds_site(recipe: Recipe, seeds: list[str]) -> Recipe:
    """Move the samples to the seeds' site, if the recipe was learned on another copy of it."""
    origins = set(map(origin_of, seeds))
    if not origins.isdisjoint(map(origin_of, recipe.sample_urls)):
        return recipe
    origin = origin_of(seeds[0])

    def moved(part: Part | None) -> Part | None:
        if part is None:
            return None
        samples = [structs.replace(each, url=origin + target_of(each.url)) for each in part.samples]
        return structs.replace(part, samples=samples)

    return structs.replace(recipe, listing=moved(recipe.listing), detail=moved(recipe.detail))
