"""In a consumer: what a page lacks without a browser."""

from __future__ import annotations

from sitewalk.answers import SHELL_ERROR
from sitewalk.consumer.config import ConsumerConfig
from sitewalk.consumer.hooks import PageHook
from sitewalk.consumer.messages import Attachment, Job, Outcome, page_error
from sitewalk.extract.document import Document
from sitewalk.extract.links import links_only_to_routes
from sitewalk.extract.shell import looks_like_shell
from sitewalk.fetch.protocol import FetchResponse
from sitewalk.standards.charsets import HTML_TYPES

ONLY_ROUTES = Attachment("only_routes", bool)
"""The page's only links are routes such as `#/a`, which the crawl does not follow."""


class FindNeeds(PageHook):
    """Fails the shells that no browser has filled in."""

    def open(self, config: ConsumerConfig) -> None:
        self._options = config.fetch

    def inspect(self, job: Job, response: FetchResponse, outcome: Outcome) -> bool:
        self._response = response  # a consumer reads one response at a time
        return False

    def inspect_page(self, job: Job, page: Document, outcome: Outcome) -> None:
        record = outcome.record
        if self._may_be_unrendered(job, outcome) and looks_like_shell(page):
            advice = "try --render-js"
            if self._options.folders:  # a browser cannot render a folder
                advice = "serve it, and try --render-js"
            record.error = page_error(SHELL_ERROR, f"empty without JavaScript: {advice}")
            record.digest = None  # shells are alike, and their pages are not
        if (job.is_seed or outcome.visit) and not page.hash_routes and links_only_to_routes(page):
            ONLY_ROUTES.put(outcome, True)

    def _may_be_unrendered(self, job: Job, outcome: Outcome) -> bool:
        record = outcome.record
        if self._options.renders or job.method != "GET" or "render" in self._response.data:
            return False
        return record.ok and record.content_type in (None, *HTML_TYPES)
