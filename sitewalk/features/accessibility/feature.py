"""Chooses a few pages of each template, and keeps what axe-core finds on them.

Each is requested a second time, for the browser. So the page that is stored is the same with and
without the option, and so are its links and its findings.
"""

from __future__ import annotations

from collections import Counter

from msgspec.structs import replace

from sitewalk.consumer.hooks import PageHook
from sitewalk.consumer.messages import Job, Outcome
from sitewalk.errors import UsageError
from sitewalk.extract.template import Templates
from sitewalk.features.accessibility.page import BARRIERS, RunAxe
from sitewalk.fetch.protocol import Visitor
from sitewalk.logs import log
from sitewalk.producer.core import Core, Feature
from sitewalk.producer.hooks import Retry, Verdict
from sitewalk.records import PageError
from sitewalk.standards.charsets import HTML_TYPES
from sitewalk.standards.urls import origin_of
from sitewalk.store.notes import INSPECTIONS, Inspection
from sitewalk.tasks import Record, Skip, Task

PAGES_PER_TEMPLATE = 3
_MOST_PAGES = 200
"""Past this many, only a new template gets a page, since each takes seconds."""


class Accessibility(Feature):
    """Has the first few pages of each template inspected in a browser."""

    def __init__(self, core: Core) -> None:
        super().__init__(core)
        config = core.setup.config
        if not (config.kept and "meta" in config.extractors):
            raise UsageError("--accessibility needs --store with the default extractors, to audit")
        self._templates = Templates()
        self._chosen = sorted(core.store.all(INSPECTIONS).values(), key=lambda each: each.number)
        self._counts = Counter(self._templates.of(each.template) for each in self._chosen)
        self._digests: set[bytes | None] = set()

    @classmethod
    def is_wanted(cls, core: Core) -> bool:
        return core.options.fetch.accessibility

    def page_hook(self) -> PageHook:
        return RunAxe()

    def start(self) -> None:
        for inspection in self._chosen:
            if inspection.barriers is None:
                self._request(inspection)

    def accept(self, task: Task, outcome: Outcome) -> None:
        record = outcome.record
        if not task.is_page or task.extras or not self.core.sites.contains(task.url, "domain"):
            return
        signature = _signature_of(record)
        if signature is None or record.digest in self._digests:
            return
        template = self._templates.of(signature)
        wanted = PAGES_PER_TEMPLATE if len(self._chosen) < _MOST_PAGES else 1
        if self._counts[template] >= wanted:
            return
        self._counts[template] += 1
        self._digests.add(record.digest)
        inspection = Inspection(len(self._chosen), task.url, signature)
        self._chosen.append(inspection)
        self._save(inspection)
        self._request(inspection)

    def prepare(self, task: Task, job: Job) -> None:
        if task.kind != "inspection":
            return
        options = self.core.options
        storage = self.core.sessions.storage.get(origin_of(task.url), {})
        only_reads = options.has_credentials and not options.fetch.renders
        job.visitor = Visitor(task.session, storage=storage, only_reads=only_reads)

    def decide(self, task: Task, outcome: Outcome) -> Verdict | None:
        """Give a second try, since the first page of each browser also waits for its start."""
        if task.kind != "inspection" or not outcome.retry or task.retries:
            return None
        task.retries += 1
        return Retry()

    def _request(self, inspection: Inspection) -> None:
        def on_done(task: Task, result: Outcome | Skip | PageError) -> None:
            barriers = BARRIERS.get(result) if isinstance(result, Outcome) else None
            if barriers:
                self._save(replace(inspection, barriers=barriers.found, failure=None))
                return
            failure = _failure_of(result)
            log.warning("%s was not tested for accessibility: %s", task.url, failure)
            self._save(replace(inspection, failure=failure))

        self.core.request(self.core.own_task(inspection.url, "inspection"), on_done)

    def _save(self, inspection: Inspection) -> None:
        self.core.commits.set(INSPECTIONS[str(inspection.number)], inspection)


def _signature_of(record: Record) -> str | None:
    """Return the template of a whole HTML page that is there to be read."""
    if not record.ok or record.truncated or record.content_type not in (None, *HTML_TYPES):
        return None
    notes = record.details().get("meta", {}).get("html")
    if notes is None or notes.get("refresh_to"):
        return None
    return str(notes.get("template", ""))


def _failure_of(result: Outcome | Skip | PageError) -> str:
    if isinstance(result, Skip):
        return f"skipped ({result.reason})"
    if isinstance(result, PageError):
        return result.message
    record = result.record
    if record.error:
        return record.error.message
    return "it held no HTML" if record.ok else f"HTTP {record.status}"
