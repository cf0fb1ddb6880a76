"""Fetching a scrape's records first, so that a limit or a stop leaves as many rows as it can."""

from __future__ import annotations

import re
from urllib.parse import parse_qsl, urlsplit

from msgspec.structs import replace

from sitewalk.consumer.messages import Outcome
from sitewalk.formats.datasets import records_in
from sitewalk.producer.core import Core, Feature
from sitewalk.tasks import Found, Task

_RECORD = 2.0
_LISTING = 1.0
_MAX_FORMS = 1000
_NUMBER = re.compile(r"\d+")
_PAGE_NUMBER = re.compile(r"[?&/](?:p|pg|page|paged|start|offset)[=/-]?\d+(?=$|[&/.])", re.I)


class Focus(Feature):
    """Raises the priority of links that look like records' pages, and of a listing's next pages."""

    def __init__(self, core: Core) -> None:
        super().__init__(core)
        from sitewalk.recipes import loads  # every crawl imports this module

        detail = loads(core.options.scrape.recipe_text or "").detail
        self._forms = {_form_of(sample.url) for sample in detail.samples} if detail else set()

    @classmethod
    def is_wanted(cls, core: Core) -> bool:
        """An order of the user's stands, and a depth limit needs the levels taken in turn."""
        scope = core.options.scope
        has_own_order = scope.prefer or scope.priority or scope.max_depth is not None
        return core.options.scrape.recipe_text is not None and not has_own_order

    def amend(self, task: Task, outcome: Outcome) -> None:
        if not outcome.found:
            return
        records = records_in(outcome.record.details())
        if len(self._forms) < _MAX_FORMS and any(record.is_detail for record in records):
            self._forms.add(_form_of(task.url))
        likely = {found.url for found in outcome.found if _form_of(found.url) in self._forms}
        listing = _without_page_number(task.url) if records or likely else None

        def rated(found: Found) -> Found:
            if found.url in likely:
                return replace(found, priority=_RECORD)
            is_next = _without_page_number(found.url) == listing
            return replace(found, priority=_LISTING) if is_next else found

        outcome.found = list(map(rated, outcome.found))


def _form_of(url: str) -> tuple[str, ...]:
    """Return what the URLs of one kind of record share: their folder and their parameters."""
    parts = urlsplit(url)
    folder, _, name = parts.path.rstrip("/").rpartition("/")
    names = sorted(name for name, _ in parse_qsl(parts.query))
    return parts.netloc, _NUMBER.sub("0", folder), "0" if name.isdigit() else "", *names


def _without_page_number(url: str) -> str:
    return _PAGE_NUMBER.sub("", url).rstrip("/")
