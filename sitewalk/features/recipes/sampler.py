"""The short crawl before a scrape, which fetches the pages that the learner asks for."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from sitewalk.consumer.hooks import PageHook
from sitewalk.consumer.messages import Attachment, Job, Outcome
from sitewalk.extract.document import Document
from sitewalk.headers import Headers
from sitewalk.producer.core import Core, Feature
from sitewalk.recipes import Recipe, needs_repair, wanted_samples
from sitewalk.safetext import hide_tokens
from sitewalk.standards.urls import host_of, resolve_url
from sitewalk.store.chain import follow_redirects
from sitewalk.tasks import Record, Task


class _Body(Struct):
    content: bytes
    headers: list[tuple[str, str]]


_BODY = Attachment("sample", _Body)


class _SendBody(PageHook):
    def inspect_page(self, job: Job, page: Document, outcome: Outcome) -> None:
        _BODY.put(outcome, _Body(page.body, list(page.headers.pairs)))


class Sampler(Feature):
    """Follows no link. Whenever the queue runs empty, it queues the next samples instead."""

    def __init__(self, core: Core, seed_urls: Sequence[str], recipe: Recipe | None) -> None:
        """With a recipe, it goes beyond that recipe's samples only if their markup has changed."""
        super().__init__(core)
        self._seed_urls = seed_urls
        self._recipe = recipe
        self._asked = set(seed_urls)
        self._records: dict[bytes, Record] = {}
        self._documents: dict[str, Document] = {}
        self._is_learning = recipe is None

    def page_hook(self) -> PageHook:
        return _SendBody()

    def amend(self, task: Task, outcome: Outcome) -> None:
        outcome.found = [found for found in outcome.found if found.via != "link"]

    def accept(self, task: Task, outcome: Outcome) -> None:
        record = outcome.record
        self._records[self.core.candidates.rules.fingerprint(record.url)] = record
        if record.ok and (body := _BODY.get(outcome)):
            url = hide_tokens(record.url) if self.core.options.login.hides_tokens else record.url
            document = Document(url, body.content, headers=Headers(body.headers))
            self._documents[record.url] = document

    def after_round(self) -> None:
        core = self.core
        while core.frontier.is_idle and (urls := self._next_urls()):
            self._asked.update(urls)
            resolved = filter(None, (resolve_url(None, url) for url in urls))
            depth = 1 if self._is_learning else 0  # no depth limit keeps a recipe from its check
            core.admission.offer(core.candidates.links(resolved), depth, None)

    def seconds_until_due(self) -> float:
        """Return how long the sampled hosts are still to be left alone."""
        core = self.core
        hosts = {host_of(record.url) for record in self._records.values()}
        due = max((core.frontier.host(name).due for name in hosts), default=0.0)
        return min(max(due - core.control.clock.now(), 0.0), core.options.retry.max_wait)

    @property
    def seeds(self) -> list[Document]:
        """The pages at which the seeds ended, in order. For a sitemap, those that it lists."""
        pages = filter(None, map(self.page_of, self._seed_urls))
        return list(dict.fromkeys(pages)) or list(self._documents.values())

    @property
    def pages(self) -> list[Document]:
        """The seeds, and then the rest in an order that does not depend on which came first."""
        others = (self._documents[url] for url in sorted(self._documents))
        return list(dict.fromkeys([*self.seeds, *others]))

    def page_of(self, url: str) -> Document | None:
        rules = self.core.candidates.rules
        end = follow_redirects(url, lambda hop: self._records.get(rules.fingerprint(hop))).end
        return self._documents.get(end.url) if end else None

    def _next_urls(self) -> list[str]:
        recipe = self._recipe
        if recipe and not self._is_learning:
            if known := [url for url in recipe.sample_urls if url not in self._asked]:
                return known
            self._is_learning = needs_repair(recipe, self.pages)
        if not self._is_learning:
            return []
        return wanted_samples(self.pages, self._asked, len(self.seeds))
