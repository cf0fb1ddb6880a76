"""`--trust-lastmod`: a page whose `lastmod` has not moved needs no request, if samples agree."""

from __future__ import annotations

import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from random import Random

from sitewalk.answers import classify
from sitewalk.config.fetching import FetchOptions
from sitewalk.consumer.hooks import PageHook
from sitewalk.consumer.messages import Attachment, Job, Outcome
from sitewalk.features.since import Since
from sitewalk.fetch.protocol import Done, FetchRequest, FetchResponse, Start
from sitewalk.gaps import Gap
from sitewalk.logs import log
from sitewalk.producer.core import Core
from sitewalk.safetext import counted
from sitewalk.standards.dates import moment
from sitewalk.store.lookups import Listing, sitemap_listing
from sitewalk.store.notes import SITEMAP_TRUST, SitemapTrust
from sitewalk.store.writer import Batch
from sitewalk.tasks import Record, Task, to_json

_FIRST_SAMPLES = 5
"""Pages of a sitemap that must prove unchanged before any is taken on its word."""
_SAMPLED_SHARE = 0.05
_DAY_IN_ANY_ZONE = timedelta(hours=36)
_OF_RENDERING = (
    *("renders", "renders_shells", "render_js_auto", "hash_routes"),
    *("wait_for", "render_wait", "scroll", "click", "capture"),
)

_IS_UNCHANGED = Attachment("unchanged", bool)


class AnswerUnchanged(PageHook):
    """Answers as the server would for a page that has not changed."""

    def fetch(self, job: Job, request: FetchRequest, done: Done, proceed: Start) -> None:
        if _IS_UNCHANGED.get(job):
            done(FetchResponse(304))
        else:
            proceed(request, done)


class TrustLastmod(Since):
    """`--since`, with no request for a page that a trusted sitemap calls unchanged."""

    def __init__(self, core: Core) -> None:
        super().__init__(core)
        self._trust = core.store.all(SITEMAP_TRUST)
        self._earlier_trust = self.earlier.all(SITEMAP_TRUST)
        self._uncommitted: dict[bytes, Listing] = {}
        self._listed_read = 0
        self._random = Random()
        self.needs_validators = False
        renders_alike = _renders_alike(self.earlier.options.fetch, core.options.fetch)
        self._is_comparable = self.is_same_request and renders_alike

    @classmethod
    def is_wanted(cls, core: Core) -> bool:
        return core.setup.earlier is not None and core.options.store.trust_lastmod

    def page_hook(self) -> PageHook:
        return AnswerUnchanged()

    def has_answer(self, task: Task) -> bool:
        sitemap = self._voucher(task)
        if sitemap is None or self.has_hidden_links(task):
            return False
        trust = self._trust.get(sitemap, SitemapTrust())
        was_wrong = self._earlier_trust.get(sitemap, SitemapTrust()).wrong_about
        if was_wrong or trust.wrong_about or trust.confirmed < _FIRST_SAMPLES:
            return False
        return self._random.random() >= _SAMPLED_SHARE

    def prepare(self, task: Task, job: Job) -> None:
        if task.cached:
            _IS_UNCHANGED.put(job, True)
        else:
            super().prepare(task, job)

    def amend(self, task: Task, outcome: Outcome) -> None:
        super().amend(task, outcome)
        sitemap = self._voucher(task)
        if sitemap is None:
            return
        old = self.earlier.record(task.url, ["text", "data"])
        assert old
        record = outcome.record
        trust = self._trust.setdefault(sitemap, SitemapTrust())
        if outcome.was_cached:
            record.fetched_at = old.fetched_at  # by which the coverage knows it
            record.elapsed_ms = old.elapsed_ms
            record.data = _with_browser_details(record.data, old)
            trust.taken += 1
        elif _is_same(old, record):
            trust.confirmed += 1
        elif classify(record).describes_url and not trust.wrong_about:
            trust.wrong_about = task.url
            log.warning("%s changed and its lastmod did not: not trusting %s", task.url, sitemap)
        self.core.commits.set(SITEMAP_TRUST[sitemap], trust)

    def before_commit(self, batch: Batch) -> None:
        self._uncommitted.clear()
        self._listed_read = 0

    def gaps(self) -> Iterator[Gap]:
        for sitemap, trust in self._trust.items():
            if trust.wrong_about and trust.taken:
                message = (
                    f"{counted(trust.taken, 'page')} may be out of date, since {sitemap} "
                    f"then proved wrong about {trust.wrong_about}: crawl again"
                )
                yield Gap("wrong_lastmod", message, trust.taken, (trust.wrong_about,))

    def _voucher(self, task: Task) -> str | None:
        """Return the sitemap, if any, which says that the earlier crawl's page is still right."""
        if not self._is_comparable:
            return None
        listing = self._listing(task.fingerprint)
        if listing is None or listing.lastmod is None:
            return None
        before = sitemap_listing(self.earlier, self.earlier.fingerprint(task.url))
        if before is None or before.lastmod != listing.lastmod:
            return None
        old = self.reusable(task, ["headers"])
        if old is None or not _was_fetched_after(old, listing.lastmod):
            return None
        return listing.sitemap

    def _listing(self, fingerprint: bytes) -> Listing | None:
        listed = self.core.commits.batch.listed
        for key, sitemap, entry in listed[self._listed_read :]:
            self._uncommitted.setdefault(key, Listing(sitemap, entry.lastmod))
        self._listed_read = len(listed)
        return sitemap_listing(self.core.store, fingerprint) or self._uncommitted.get(fingerprint)


def _renders_alike(old: FetchOptions, new: FetchOptions) -> bool:
    """A screenshot and a user's own interaction need the live page."""
    if new.screenshots or new.interact or old.interact:
        return False
    return all(getattr(old, name) == getattr(new, name) for name in _OF_RENDERING)


def _with_browser_details(data: str | None, old: Record) -> str | None:
    """Add what the browser noted, which `--since` alone never has to carry over."""
    details = old.details()
    noted = {name: details[name] for name in ("render", "responses") if name in details}
    return to_json(json.loads(data or "{}") | noted) if noted else data


def _was_fetched_after(old: Record, lastmod: str) -> bool:
    """A date with no time also covers an edit later on that day."""
    modified = moment(lastmod)
    if modified is None or len(lastmod) < len("2000-01-01"):
        return False
    fetched = datetime.fromisoformat(old.fetched_at).astimezone(UTC)
    if ":" not in lastmod:
        fetched -= _DAY_IN_ANY_ZONE
    return fetched > modified


def _is_same(old: Record, new: Record) -> bool:
    """Either the body or the text must agree.

    Markup may hold a token that always differs, and another version may read a body differently.
    """
    if not new.ok:
        return False
    if old.digest is not None and old.digest == new.digest:
        return True
    if old.text is None or new.text is None:
        return old.digest == new.digest
    return (old.title, old.text) == (new.title, new.text)
