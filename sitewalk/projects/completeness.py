"""Whether a run's crawl is fit to compare. One dead page or subdomain must not end all alerts."""

from __future__ import annotations

from sitewalk.standards.urls import host_of
from sitewalk.store import Store
from sitewalk.store.coverage import HOST_GIVEN_UP, PAGE_GAPS, SENT_TO_LOGIN
from sitewalk.store.rows import Entry

_ROBOTS_UNREACHABLE = "robots_unreachable"


def problem_of(store: Store) -> str | None:
    """Return what makes a crawl incomplete, other than single pages and hosts beside the seeds'."""
    seeds = store.settings.seeds
    main_hosts = {host_of(url) for seed in seeds for url in (seed, store.chain(seed).end_url)}
    spared = [*PAGE_GAPS, SENT_TO_LOGIN]
    if main_hosts.isdisjoint(map(host_of, pages_of_closed_hosts(store))):
        spared += [HOST_GIVEN_UP, _ROBOTS_UNREACHABLE]
    gaps = store.coverage.gaps_except(*spared)
    return next((gap.message for gap in gaps if not gap.is_limit), None)


def pages_of_closed_hosts(store: Store) -> list[str]:
    """Return the pages that were not requested, as their host or its robots.txt kept failing."""
    entries: list[Entry] = []
    if store.stats.stop_reason == HOST_GIVEN_UP:
        entries += store.entries("queued")
    if _ROBOTS_UNREACHABLE in store.stats.by_skip_reason:
        skipped = store.entries("skipped")
        entries += (
            each for each in skipped if each.skip and each.skip.reason == _ROBOTS_UNREACHABLE
        )
    return [entry.task.url for entry in entries if entry.task.is_page]
