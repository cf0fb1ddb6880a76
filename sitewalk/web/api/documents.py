"""The feature that makes each page's document in a consumer, and keeps it as the page's item."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from sitewalk.answers import Answer, classify
from sitewalk.consumer.hooks import PageHook
from sitewalk.consumer.messages import Attachment, Job, Outcome, page_error
from sitewalk.extract.document import Document
from sitewalk.extract.media import is_readable
from sitewalk.fetch.protocol import Done, FetchRequest, FetchResponse, Start
from sitewalk.producer.core import Core, Feature
from sitewalk.standards.urls import origin_of, target_of
from sitewalk.store.coverage import is_sent_to_login
from sitewalk.store.notes import COOKIES
from sitewalk.store.writer import Batch
from sitewalk.tasks import KINDS, Task, to_json
from sitewalk.web.api.errors import worded
from sitewalk.web.api.formats import formats_of, metadata_of
from sitewalk.web.api.params import PageOptions

DATASET = "default"
_DOCUMENT = Attachment("document", str)
_ERROR_PAGES = (Answer.GONE, Answer.REJECTED, Answer.LOGIN, Answer.BLOCKED)


class Documents(Feature):
    """Gives a document to each page that was read.

    If the caller `named` each URL, no link is followed, and a 4xx page and plain data such as JSON
    have a document too.
    """

    def __init__(
        self, core: Core, options: PageOptions, *, named: bool, deduplicates: bool = False
    ) -> None:
        super().__init__(core)
        self._hook = _MakeDocument(options, named)
        self._named = named
        self._deduplicates = deduplicates

    def page_hook(self) -> PageHook:
        return self._hook

    def before_commit(self, batch: Batch) -> None:
        """Keep no cookies: one may be a caller's session, and the store outlives the job."""
        for topic, name in batch.notes:
            if topic == COOKIES.name:
                batch.notes[topic, name] = None

    def accept(self, task: Task, outcome: Outcome) -> None:
        if self._named:
            outcome.found = []
        record = outcome.record
        document = _DOCUMENT.get(outcome)
        if document is None or record.error:
            return
        record.items = [(DATASET, document)]
        if self._deduplicates and record.digest:
            outcome.item_keys = {0: record.digest}


class _MakeDocument(PageHook):
    def __init__(self, options: PageOptions, named: bool) -> None:
        self._options = options
        self._named = named

    def fetch(self, job: Job, request: FetchRequest, done: Done, proceed: Start) -> None:
        if self._named and request.is_page:
            request.want = "content"
        proceed(request, done)

    def inspect(self, job: Job, response: FetchResponse, outcome: Outcome) -> bool:
        """Make the documents of the responses that the engine does not parse."""
        self._response = response  # a consumer reads one response at a time
        if not (self._named and KINDS[job.kind].is_page) or response.incomplete:
            return False
        answer = classify(outcome.record)
        page = Document(job.url, response.body or b"", response.status, response.headers)
        if answer in _ERROR_PAGES and page.is_html:
            self._put(job, outcome, formats_of(page, self._options), metadata_of(page))
            return False
        is_parsed = page.is_html or is_readable(page.content_type, page.url, fits=True)
        is_data = answer is Answer.CONTENT and not is_parsed and _is_text(response, page)
        if is_data or answer in _ERROR_PAGES:
            names = {"markdown", "rawHtml"}.intersection(self._options.format_names)
            self._put(job, outcome, dict.fromkeys(sorted(names), page.text), {})
        return is_data  # or a sitemap would be taken for a list of seeds

    def inspect_page(self, job: Job, page: Document, outcome: Outcome) -> None:
        from_script = self._response.data.get("render", {}).get("script", {})
        if "error" in from_script:
            outcome.record.error = page_error("render", from_script["error"])
            return
        fields = formats_of(page, self._options) | from_script
        self._put(job, outcome, fields, metadata_of(page), page)

    def _put(
        self,
        job: Job,
        outcome: Outcome,
        fields: dict[str, Any],
        metadata: dict[str, Any],
        page: Document | None = None,
    ) -> None:
        record = outcome.record
        first_url = job.first[0] if job.first else job.url
        metadata |= {
            "sourceURL": origin_of(first_url) + target_of(first_url),
            "url": job.url,
            "statusCode": record.status,
            "contentType": record.content_type,
        }
        if not record.ok:
            metadata["error"] = f"HTTP {record.status}"
        document = {**fields, "metadata": metadata}
        warnings = list(self._warnings(fields, outcome, page))
        if is_sent_to_login(first_url, job.url):
            warnings.insert(0, "this is a login page, to which the site redirected")
        if warnings:
            document["warning"] = "; ".join(map(worded, warnings))
        _DOCUMENT.put(outcome, to_json(document))

    def _warnings(
        self, fields: dict[str, Any], outcome: Outcome, page: Document | None
    ) -> Iterator[str]:
        """Yield each way in which the document is less than what was asked for."""
        options = self._options
        visit = outcome.visit
        if "warning" in fields:
            yield fields["warning"]
        if not outcome.record.ok:
            yield f"this is the site's error page, for HTTP {outcome.record.status}"
        if outcome.record.truncated:
            yield "only a part of the page was read"
        if page and page.unread:
            yield f"a part of the document was not read: {page.unread}"
        if visit:
            yield from visit.warnings
        if visit and visit.failure:
            yield f"the page may lack content: {visit.failure}"
        if options.has_script and not ("screenshot" in fields or "actions" in fields):
            yield "there is no screenshot, and the actions were not carried out"
        if "product" in options.format_names and "product" not in fields:
            yield "the page is not that of one product"
        if options.include_tags and fields.get("markdown") == "":
            yield "includeTags matched no text"


def _is_text(response: FetchResponse, page: Document) -> bool:
    if response.body is None:
        return False
    start = page.text[:1024]
    return "\0" not in start and "\ufffd" not in start[:16]
