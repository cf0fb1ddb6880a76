"""Walls: the challenge pages that bot protection shows in place of the page that was asked for."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from sitewalk.answers import classify, is_wall
from sitewalk.consumer.hooks import PageHook
from sitewalk.consumer.messages import Outcome
from sitewalk.features.walls.page import FindWall
from sitewalk.gaps import Gap
from sitewalk.producer.core import Feature
from sitewalk.producer.ending import OWN_ENDINGS
from sitewalk.store.query import Query
from sitewalk.tasks import KINDS, Record, Task

if TYPE_CHECKING:
    pass


_MAX_EXAMPLES = 3


class Walls(Feature):
    """Tries a walled page again, and calls a crawl incomplete if it was mostly turned away."""

    def page_hook(self) -> PageHook:
        return FindWall()

    def observe(self, task: Task, outcome: Outcome) -> None:
        """One more try is enough to learn whether a slower pace, or a new cookie, opens it."""
        kind = KINDS[task.kind]
        if not is_wall(outcome.record) or outcome.handled or kind.is_check or kind.is_own:
            return
        outcome.retry = not task.attempts
        if kind.is_page and self.core.sessions.size > 1 and not outcome.was_cached:
            outcome.steer = "retire"

    def gaps(self) -> Iterator[Gap]:
        core = self.core
        if core.control.stop_reason not in OWN_ENDINGS or not core.seeds.is_reached:
            return
        refused = 0
        walls = 0
        examples: list[Record] = []
        for record in filter(self._was_refused, core.store.records(Query("4xx, 999, failed"))):
            refused += 1
            walls += is_wall(record)
            if len(examples) < _MAX_EXAMPLES:
                examples.append(record)

        # A site may well keep one of its two pages private. A wall hides what is public.
        tried = core.counters.counted
        if not refused or (2 * refused <= tried and 2 * walls < tried):
            return
        first = examples[0]
        cause = first.error.message if first.error else f"HTTP {first.status}"
        message = (
            f"the crawl was turned away from {refused:,} of {tried:,} pages, "
            f"such as {first.url}: {cause}"
        )
        yield Gap("blocked", message, refused, tuple(each.url for each in examples))

    def _was_refused(self, record: Record) -> bool:
        scrape = self.core.options.scrape
        if scrape.handler and record.status in scrape.handle_status and not record.error:
            return False
        return classify(record).is_refusal
