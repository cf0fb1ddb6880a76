"""What a crawl failed to read. Any of it may hide broken links, so none of it may pass."""

from __future__ import annotations

from collections.abc import Iterator

from sitewalk.answers import is_wall
from sitewalk.gaps import Gap
from sitewalk.reports.links.report import LinkSource, LinkTarget
from sitewalk.reports.links.verdicts import Judge
from sitewalk.reports.site import sitemap_fault
from sitewalk.standards.bases import is_guessed_sitemap, sitemap_beside
from sitewalk.standards.urls import origin_of
from sitewalk.store import Store
from sitewalk.store.coverage import (
    HOST_GIVEN_UP,
    OUTDATED,
    ROBOTS_CLOSED,
    UNANSWERED,
    UNFINISHED,
    UNREAD_DOCUMENTS,
)
from sitewalk.store.notes import HAS_RENDERED
from sitewalk.store.query import Query
from sitewalk.store.traps import trap_notes
from sitewalk.tasks import Record

_NEVER_A_SAMPLE = (UNFINISHED, "domain_limit")
"""Limits that stop a check wherever it has got to. They choose no part of the site."""


class CrawlGaps:
    """The gaps in a crawl's coverage of the checked site, as a link report words them."""

    def __init__(self, store: Store, judge: Judge) -> None:
        self._store = store
        self._judge = judge
        coverage = store.coverage.within(judge.is_checked_here)
        self.gaps = coverage.gaps
        if judge.folders:  # only the files that were named are checked
            self.gaps = coverage.gaps_except("depth")

    def failing(self) -> Iterator[str]:
        """Yield the gaps that make the check incomplete."""
        for gap in self.gaps:
            if gap.code == ROBOTS_CLOSED:
                yield f"{gap.message} (--ignore-robots overrides it)"
            elif gap.code == UNANSWERED:
                yield from self._unreported_failures()
                yield from self._walled_sitemaps()
            elif gap.code == HOST_GIVEN_UP:
                continue  # each link that it left queued has a verdict that says so
            elif gap.code == UNREAD_DOCUMENTS and not gap.is_limit:
                yield self._with_examples(gap)
            elif not _is_limit(gap):
                yield gap.message

    def notes(self) -> Iterator[str]:
        """Yield the limits, within which the check may still pass."""
        yield from trap_notes(self._store, "Not checked")
        for gap in filter(_is_limit, self.gaps):
            if gap.code in ("trap", OUTDATED):
                continue
            yield f"Not checked: {self._with_examples(gap)}"

    def _with_examples(self, gap: Gap) -> str:
        shown = self._judge.folders.shown
        if not gap.examples:
            return gap.message
        first = gap.examples[0]
        if first in gap.message:
            return gap.message.replace(first, shown(first))
        return f"{gap.message}, such as {', '.join(map(shown, gap.examples))}"

    def _unreported_failures(self) -> Iterator[str]:
        """Yield the gap of the pages that gave no answer, and whose own verdict fails nothing."""

        def is_unreported(url: str) -> bool:
            if not self._judge.is_checked_here(url) or self._judge.folders:
                return False
            return self._judge.judge([url])[url].verdict == "unverified"

        if gap := self._store.coverage.within(is_unreported).unanswered:
            yield gap.message

    def _walled_sitemaps(self) -> Iterator[str]:
        """A wall does not show that a sitemap is broken, but it hides the pages that it lists."""
        for record in self._store.records(Query("failed", kinds=("sitemap",))):
            if is_wall(record) and self._judge.is_checked_here(record.url):
                yield f"could not read {record.url}: {sitemap_fault(record)}"


def _is_limit(gap: Gap) -> bool:
    return gap.is_limit and gap.code not in _NEVER_A_SAMPLE


def failed_sitemaps(store: Store, judge: Judge) -> Iterator[LinkTarget]:
    """Yield each sitemap that could not be read, since the pages that it lists were not seen."""
    guesses = {*map(sitemap_beside, store.settings.seeds)}
    guesses.update(folder.base + "sitemap.xml" for folder in judge.folders)
    for record in store.records(Query(kinds=("sitemap",)), ["data"]):
        fault = sitemap_fault(record)
        if not fault or is_wall(record) or judge.ignored.match(record.url):
            continue
        first = _before_redirects(store, record)
        is_guess = is_guessed_sitemap(first.url, first.parent, guesses)
        if is_guess and not record.error:
            continue
        holder = first.parent or f"{origin_of(first.url)}/robots.txt"
        sources = [] if is_guess else [LinkSource(holder, None, "", "sitemap")]
        yield LinkTarget(
            url=first.url,
            verdict="broken",
            reason=fault,
            status=record.status,
            external=not judge.is_own(first.url),
            redirects=[],
            source_count=len(sources),
            sources=sources,
        )


def failed_calls(store: Store, judge: Judge) -> Iterator[tuple[str, str, str]]:
    """Each rendered page, with each URL of the site that it could not load, and the reason."""
    if not (store.options.fetch.renders or store.get(HAS_RENDERED)):
        return
    for record in store.records(Query(), ["data"]):
        render = record.details().get("render")
        if not isinstance(render, dict):
            continue
        for url, reason in render.get("failed", {}).items():
            if judge.is_checked_here(url):
                yield record.url, url, reason


def _before_redirects(store: Store, record: Record) -> Record:
    """Return the sitemap that was first asked for, of those that redirect to this one."""
    passed = {record.seq}
    while record.parent:
        parent = store.record(record.parent, kind="sitemap")
        if not (parent and parent.redirect_to) or parent.seq in passed:
            break
        record = parent
        passed.add(parent.seq)
    return record
