"""What a crawl failed to read. Any of it may hide broken links, so none of it may pass."""

from __future__ import annotations

from collections.abc import Iterator

from sitewalk.gaps import Gap
from sitewalk.reports.links.report import LinkSource, LinkTarget
from sitewalk.reports.links.verdicts import Judge
from sitewalk.reports.site import sitemap_fault
from sitewalk.standards.bases import is_guessed_sitemap, sitemap_beside
from sitewalk.standards.urls import origin_of
from sitewalk.store import Store
from sitewalk.store.coverage import (
    ENDLESS_GAPS,
    HIDDEN_CONTENT,
    HOST_GIVEN_UP,
    OUTDATED,
    ROBOTS_CLOSED,
    SHELLS,
    UNANSWERED,
    UNREAD_DOCUMENTS,
)
from sitewalk.store.query import Query
from sitewalk.store.traps import trap_notes
from sitewalk.tasks import Record

_HARMLESS = (UNANSWERED, HOST_GIVEN_UP, OUTDATED)
"""Each link to such a URL gets a verdict of its own, or else no link is affected."""
_NOTED = (HIDDEN_CONTENT, SHELLS, UNREAD_DOCUMENTS, "depth", *ENDLESS_GAPS)
"""The report names these and may still pass: the user set the depth, and the rest have no cure."""


class CrawlGaps:
    """The gaps in a crawl's coverage of the checked site, as a link report words them."""

    def __init__(self, store: Store, judge: Judge) -> None:
        self._store = store
        self._judge = judge
        self._coverage = store.coverage.within(judge.is_checked_here)

    def failing(self) -> Iterator[str]:
        """Yield the gaps that make the check incomplete."""
        for gap in self._coverage.gaps_except(*_HARMLESS, *_NOTED):
            if gap.code == ROBOTS_CLOSED:
                yield f"{gap.message} (--ignore-robots overrides it)"
            else:
                yield gap.message

    def notes(self) -> Iterator[str]:
        yield from trap_notes(self._store, "Not checked")
        for gap in self._coverage.gaps:
            if gap.code in _NOTED and (note := self._note(gap)):
                yield f"Not checked: {note}"

    def _note(self, gap: Gap) -> str | None:
        folders = self._judge.folders
        if gap.code == HIDDEN_CONTENT:
            return gap.message
        if gap.code == SHELLS:
            return gap.message.replace(gap.examples[0], folders.shown(gap.examples[0]))
        if gap.code == "trap":  # `trap_notes` names each family
            return None
        if gap.code == "depth" and folders:  # only the files that were named are checked
            return None
        examples = ", ".join(map(folders.shown, gap.examples))
        return f"{gap.message}, such as {examples}"


def failed_sitemaps(store: Store, judge: Judge) -> Iterator[LinkTarget]:
    """Yield each sitemap that could not be read, since the pages that it lists were not seen."""
    guesses = {*map(sitemap_beside, store.settings.seeds)}
    guesses.update(folder.base + "sitemap.xml" for folder in judge.folders)
    for record in store.records(Query(kinds=("sitemap",)), ["data"]):
        fault = sitemap_fault(record)
        if not fault or judge.ignored.match(record.url):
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
    if not store.options.fetch.renders:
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
