"""What a crawl's failures mean once it has stopped."""

from __future__ import annotations

from typing import NamedTuple

from sitewalk.gaps import SKIP_REASONS, Gap
from sitewalk.logs import log
from sitewalk.records import Stats
from sitewalk.safetext import counted
from sitewalk.store.query import Query
from sitewalk.store.reader import Store
from sitewalk.tasks import Kind

LEAST_FAILURES = 20
MOST_FAILED_SHARE = 1 / 5
_SETTLED_ERRORS = (
    "bad_redirect",
    "credentials",
    "imported",
    "private_address",
    "redirect_loop",
    "shell",
    "too_large",
    "too_many_redirects",
)
"""These say what is at the URL, or that it may not be asked for. Another try would say the same."""
OWN_ENDINGS = ("done", "max_pages", "max_time", "host_given_up")


class Ending(NamedTuple):
    """What a summary needs from the store, which may be gone by the time that it is shown."""

    gaps: tuple[Gap, ...] = ()
    unanswered: int = 0
    """URLs that gave no response. They are not among the `pages`."""
    finished_at: str | None = None
    """When an earlier run finished the crawl, if this one had nothing left to fetch."""


def ending_of(store: Store, *, was_finished: bool) -> Ending:
    """Read how a crawl has ended. One that was stopped is spared the pass over its store."""
    if store.stats.stop_reason not in OWN_ENDINGS:
        return Ending()
    finished_at = None
    if was_finished:
        last_pages = store.window(Query(), max(0, store.count() - 1), 1)
        finished_at = max([store.settings.started_at, *(page.fetched_at for page in last_pages)])
    return Ending(tuple(store.coverage.gaps), store.count(Query("none")), finished_at)


def retryable_failures(stats: Stats) -> int:
    return sum(count for kind, count in stats.by_error.items() if kind not in _SETTLED_ERRORS)


def is_worth_retrying(stats: Stats) -> bool:
    """When the only page failed, the same command again does as well as a resume."""
    return bool(retryable_failures(stats)) and max(stats.pages, stats.failed, stats.queued) > 1


def too_many_failures(stats: Stats, tried: int) -> str | None:
    """Return the problem of a crawl that failed on too many of the pages that it `tried`."""
    failed = retryable_failures(stats)
    is_too_many = failed >= LEAST_FAILURES and failed > tried * MOST_FAILED_SHARE
    if not is_too_many or stats.stop_reason not in OWN_ENDINGS:
        return None
    return (
        f"the crawl is incomplete: {failed:,} of {max(tried, failed):,} pages failed, and what "
        "they link to may be missing; --resume --retry-failed tries them again"
    )


def warn_of_skipped(store: Store, kind: Kind, noun: str, verb: str, wider_scope: str) -> None:
    """Name the skipped URLs of one kind, which would pass unseen among the skipped links."""
    for reason, count, example in store.skipped_of_kind(kind):
        message = f"not {verb}: {counted(count, noun)} {SKIP_REASONS.get(reason, reason)}"
        advice = f"; {wider_scope} takes them" if reason == "scope" else ""
        log.warning("%s, such as %s%s", message, example, advice)
