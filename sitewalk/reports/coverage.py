"""How much a crawl covered. A report must not pass what its crawl never saw."""

from __future__ import annotations

from sitewalk.frontier.sites import Sites
from sitewalk.safetext import counted
from sitewalk.standards.urls import hostname_of
from sitewalk.store import Store
from sitewalk.tasks import Record

_STOPS = {
    None: "is still running, or was killed",
    "max_pages": "stopped at --max-pages",
    "max_time": "stopped at --max-time",
    "interrupted": "was interrupted",
}


def cut_short(store: Store) -> str | None:
    """How the crawl ended before its queue did. Giving up on a host is judged link by link."""
    stats = store.stats
    if stats.stop_reason in ("done", "host_given_up"):
        return None
    how = _STOPS.get(stats.stop_reason, "was stopped")
    return f"{how}, with {counted(stats.queued, 'URL')} queued"


def handled_before_import(store: Store) -> str | None:
    """An import marks as done what another crawler fetched, and has no page for any of it."""
    sql = """SELECT count(*) FROM urls u WHERE u.state = 'done'
        AND NOT EXISTS (SELECT 1 FROM pages p WHERE p.url_id = u.id)"""
    count = store.db.rows(sql)[0][0]
    return f"{counted(count, 'URL')} that another crawler handled" if count else None


def sitemap_fault(record: Record) -> str | None:
    """Why a sitemap could not be read. For a redirect, that is asked of where it ends."""
    if record.error:
        return record.error.message
    if not record.ok:
        return None if record.redirect_to else f"HTTP {record.status}"
    return None if record.details().get("format") else "not a sitemap"


def sites_of(store: Store) -> Sites:
    """The seeds' sites, as the crawl knew them."""
    sites = Sites()
    for origin, facts in store.notes("origins").items():
        sites.add(origin + "/")
        if "private" in facts:
            sites.resolved(hostname_of(origin + "/"), facts["private"])
    return sites
