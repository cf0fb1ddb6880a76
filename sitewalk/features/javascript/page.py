"""In a consumer: what a page lacks without a browser."""

from __future__ import annotations

from sitewalk.answers import SHELL_ERROR
from sitewalk.consumer.config import ConsumerConfig
from sitewalk.consumer.hooks import PageHook
from sitewalk.consumer.messages import Attachment, Job, Outcome, page_error
from sitewalk.extract.document import Document
from sitewalk.extract.links import links_only_to_routes
from sitewalk.extract.shell import looks_like_shell
from sitewalk.features.javascript.calls import Calls
from sitewalk.fetch.protocol import FetchResponse
from sitewalk.standards.charsets import HTML_TYPES
from sitewalk.tasks import KINDS, Record

ONLY_ROUTES = Attachment("only_routes", bool)
"""The page's only links are routes such as `#/a`, which the crawl does not follow."""


class FindNeeds(PageHook):
    """Fails the shells that no browser has filled in, and the pages whose own requests failed."""

    def __init__(self, max_wait: float) -> None:
        self._calls = Calls(max_wait)

    def open(self, config: ConsumerConfig) -> None:
        self._options = config.fetch

    def inspect(self, job: Job, response: FetchResponse, outcome: Outcome) -> bool:
        self._response = response  # a consumer reads one response at a time
        if response.visit and KINDS[job.kind].is_page:
            return self._calls.judge(job, response, response.visit, outcome)
        return False

    def inspect_page(self, job: Job, page: Document, outcome: Outcome) -> None:
        record = outcome.record
        is_page = job.method == "GET" and record.ok and record.content_type in (None, *HTML_TYPES)
        may_be_shell = is_page and self._response.is_shell is not False
        if may_be_shell and not self._options.renders and looks_like_shell(page):
            self._fail_shell(record)
        if (job.is_seed or outcome.visit) and not page.hash_routes and links_only_to_routes(page):
            ONLY_ROUTES.put(outcome, True)

    def _fail_shell(self, record: Record) -> None:
        """Fail an empty page, unless a browser loaded all that it asked for."""
        response = self._response
        if render := response.data.get("render"):
            if not render.get("failed"):
                return
            url, reason = next(iter(render["failed"].items()))
            message = f"empty even in a browser, where {url} failed ({reason})"
        elif self._options.folders:  # a browser cannot render a folder
            message = "empty without JavaScript: serve it, and try --render-js"
        else:
            message = f"empty without JavaScript: {response.unrendered or 'try --render-js'}"
        record.error = page_error(SHELL_ERROR, message)
        record.digest = None  # shells are alike, and their pages are not
