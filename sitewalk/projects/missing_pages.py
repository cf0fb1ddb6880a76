"""Asking for the pages that earlier runs had, and to which this one found no link.

A crawl with a gap cannot tell whether such a page was deleted, or only missed. Its own answer can.
"""

from __future__ import annotations

from collections.abc import Iterator

from sitewalk.producer.core import Core, Feature
from sitewalk.projects.memory import Memory
from sitewalk.projects.project import Project
from sitewalk.projects.runs import Run
from sitewalk.store import open_store
from sitewalk.tasks import Record


class MissingPages(Feature):
    """Checks them, as it would an image, so that they do not become pages of this run."""

    def __init__(self, core: Core, run: Run, base: Run) -> None:
        super().__init__(core)
        self._base = base
        # A scrape first crawls a sample, which misses most pages on purpose.
        self._has_to_ask = core.options.store.store == str(run.store_path)

    def after_round(self) -> None:
        if not (self._has_to_ask and self._has_followed_every_link()):
            return
        self._has_to_ask = False
        core = self.core
        missing = [page.url for page in _earlier_pages(self._base) if self._is_missing(page)]
        core.admission.offer(core.candidates.checks(missing), 0, None)

    def _has_followed_every_link(self) -> bool:
        core = self.core
        if not core.frontier.is_idle or core.frontier.pages_left <= 0:
            return False
        is_between_levels = core.admission.goes_by_level and core.counters.stats.queued > 0
        return not is_between_levels

    def _is_missing(self, page: Record) -> bool:
        """Return whether nothing led to a page that today's settings would have fetched."""
        core = self.core
        found = core.candidates.url(page.url, "link", "page")
        core.seen.recall([found])
        return not core.seen.is_known(found) and core.scope.judge(found, page.depth) is None


def _earlier_pages(base: Run) -> Iterator[Record]:
    """Yield the working pages of the last complete run, and those that it left to older ones."""
    with open_store(base.store_path) as store:
        yield from (page for page in store.records() if page.ok)

    memory = Memory.of(base)
    awaited = memory.awaited()
    for older in Project(base.project_folder).runs_with_stores(memory.older_bases()):
        with open_store(older.store_path) as store:
            pages = (page for page in store.records() if page.ok)
            yield from (page for page in pages if (page.url, older.number) in awaited)
