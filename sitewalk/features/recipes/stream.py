"""A scrape's rows as its pages are committed, for a caller's loop."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from sitewalk.formats.datasets import records_in
from sitewalk.formats.table import Row
from sitewalk.producer.core import Core, Feature
from sitewalk.recipes import Recipe, Record, join
from sitewalk.records import Page
from sitewalk.standards.urls import UrlRules
from sitewalk.store.chain import follow_redirects


class RowStream:
    """Joins the records of a running crawl, after those that a resumed store already has.

    It keeps the redirects itself, since the last rows come when the store is closed.
    """

    def __init__(self) -> None:
        self._is_wanted = False
        self._rules = UrlRules()
        self._redirects: dict[bytes, Page] = {}
        self._records: list[Record] = []

    def feature(self, core: Core) -> Feature:
        """Read the store as the crawl starts. The feature then has nothing left to do."""
        self._rules = core.candidates.rules
        if self._is_wanted:
            for record in core.store.records(parts=["data"]):
                self._read(record.page())
        return Feature(core)

    def rows(self, recipe: Recipe, pages: Iterable[Page]) -> Iterator[Row]:
        self._is_wanted = True
        return join(recipe, self._records_of(pages), self._end_of_redirects)

    def _records_of(self, pages: Iterable[Page]) -> Iterator[Record]:
        for page in pages:
            self._read(page)
            yield from self._records
            self._records = []
        yield from self._records

    def _read(self, page: Page) -> None:
        self._records += records_in(page.data)
        if page.redirect_to:
            self._redirects[self._rules.fingerprint(page.url)] = page

    def _end_of_redirects(self, url: str) -> str:
        chain = follow_redirects(url, lambda hop: self._redirects.get(self._rules.fingerprint(hop)))
        return self._rules.clean(chain.end_url)
