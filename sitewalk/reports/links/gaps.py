"""What a crawl failed to read. Any of it may hide broken links, so none of it may pass."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import fields

from sitewalk.config.fetching import FetchOptions
from sitewalk.errors import UNREAD_REASONS
from sitewalk.reports.links.report import LinkSource, LinkTarget
from sitewalk.reports.links.verdicts import Judge
from sitewalk.reports.site import cut_short, handled_before_import, sitemap_fault
from sitewalk.safetext import and_more, counted
from sitewalk.standards.bases import is_guessed_sitemap, sitemap_beside
from sitewalk.standards.charsets import HTML_TYPES
from sitewalk.standards.urls import origin_of
from sitewalk.store import Store
from sitewalk.store.lookups import partly_read
from sitewalk.store.notes import NOTICES
from sitewalk.store.query import Query
from sitewalk.tasks import Record


def crawl_gaps(store: Store) -> Iterator[str]:
    stats = store.stats
    if stats.problem:
        yield stats.problem
    if how := cut_short(store):
        yield f"the crawl {how}"
    if unread := handled_before_import(store):
        yield f"the store has no links for {unread}"
    if count := stats.by_skip_reason.get("max_links"):
        yield f"{counted(count, 'link')} came past --max-links"
    for option, notice in store.all(NOTICES).items():
        if notice.stopped_a_seed and not (option == "login" and stats.problem):
            yield notice.text


def unseen_content(store: Store, judge: Judge) -> Iterator[str]:
    """Notes, and not gaps: their URLs work, and a scan has no links to check."""
    for notice in store.all(NOTICES).values():
        if not notice.stopped_a_seed:
            yield f"Not checked: {notice.text}"
    stats = store.stats
    for reason, count in stats.by_unread_reason.items():
        why = UNREAD_REASONS.get(reason, reason)
        named = ", ".join(map(judge.folders.shown, stats.first_unread[reason]))
        yield f"Not checked: the links in {counted(count, 'document')} ({why}), such as {named}"


def unread_pages(store: Store, judge: Judge, pages_read: int) -> Iterator[str]:
    partial = (
        f"{url} ({error or 'cut off, or too large'})"
        for url, kind, media, error in partly_read(store)
        if (kind == "sitemap" or media in (None, *HTML_TYPES, "text/markdown"))
        and judge.is_own(url)
        and not judge.ignored.match(url)
    )
    if first := next(partial, None):
        others = sum(1 for _ in partial)
        yield and_more(f"could not read all of {first}", others)
    # One closed folder is ordinary. A staging site that is closed altogether must not pass.
    if pages_read <= len(store.settings.seeds) and store.stats.by_skip_reason.get("robots"):
        blocked = (
            entry.task
            for entry in store.entries("skipped")
            if entry.skip and entry.skip.reason == "robots" and entry.task.kind == "page"
        )
        if any(judge.is_own(task.url) and not judge.ignored.match(task.url) for task in blocked):
            yield "robots.txt allowed no page beyond the seeds (--ignore-robots overrides it)"


def failed_sitemaps(store: Store, judge: Judge) -> Iterator[LinkTarget]:
    """The pages that they list may never have been seen."""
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
    values = store.settings.values
    given = {each.name: values[each.name] for each in fields(FetchOptions) if each.name in values}
    if not FetchOptions(**given).renders:
        return
    for record in store.records(Query(), ["data"]):
        render = record.details().get("render")
        for url, reason in render.get("failed", {}).items() if isinstance(render, dict) else ():
            if judge.is_own(url) and not judge.ignored.match(url):
                yield record.url, url, reason


def _before_redirects(store: Store, record: Record) -> Record:
    passed = {record.seq}
    while record.parent:
        parent = store.record(record.parent, kind="sitemap")
        if not (parent and parent.redirect_to) or parent.seq in passed:
            break
        record = parent
        passed.add(parent.seq)
    return record
