"""In a consumer: what a page lacks without a browser."""

from __future__ import annotations

from msgspec import Struct

from sitewalk.consumer.config import ConsumerConfig
from sitewalk.consumer.hooks import PageHook
from sitewalk.consumer.messages import Attachment, Job, Outcome
from sitewalk.extract.document import Document
from sitewalk.extract.links import links_only_to_routes
from sitewalk.extract.shell import looks_like_shell, refreshes_elsewhere
from sitewalk.standards.charsets import HTML_TYPES


class Needs(Struct, array_like=True):
    """What a page lacks without a browser."""

    is_shell: bool = False
    """It has next to nothing in it until its scripts run."""
    only_routes: bool = False
    """Its only links are routes such as `#/a`, which the crawl does not follow."""


NEEDS = Attachment("javascript", Needs)


class FindNeeds(PageHook):
    """Looks at the seeds, and at rendered pages."""

    def open(self, config: ConsumerConfig) -> None:
        self._renders = config.fetch.renders

    def inspect_page(self, job: Job, page: Document, outcome: Outcome) -> None:
        if not (job.is_seed or outcome.visit):
            return
        needs = Needs()
        is_html = outcome.record.content_type in (None, *HTML_TYPES)
        if is_html and outcome.record.ok and not self._renders:
            needs.is_shell = looks_like_shell(page) and not refreshes_elsewhere(page)
        needs.only_routes = not page.hash_routes and links_only_to_routes(page)
        NEEDS.put(outcome, needs)
