"""The exports that ask the model of the site: its tables, and a sitemap of what is indexable."""

from __future__ import annotations

from collections.abc import Iterator
from email.utils import parsedate_to_datetime

from sitewalk.config.values import unknown
from sitewalk.errors import UsageError
from sitewalk.formats.destination import writing
from sitewalk.formats.rows import BOM, csv_line
from sitewalk.formats.sitemap import write_entries
from sitewalk.headers import Headers
from sitewalk.logs import log
from sitewalk.reports.facts import CANONICALISED, Facts
from sitewalk.reports.site import SiteModel
from sitewalk.reports.tables import TABLES
from sitewalk.standards.urls import origin_of, resolve_url, target_of
from sitewalk.store import Store
from sitewalk.store.notes import ORIGINS
from sitewalk.store.query import Query
from sitewalk.tasks import Record


def write_table(
    store: Store, name: str, query: Query, path: str | None, *, raw: bool = False
) -> int:
    """Write a table as CSV. The query chooses its rows by their first column, the page."""
    if name not in TABLES:
        raise unknown("table", name, TABLES)
    table = TABLES[name]
    site = SiteModel(store)
    if lack := table.lack(site):
        raise UsageError(lack)
    rows = table.rows(site)
    if query != Query():
        chosen = {record.url for record in store.records(query)}
        rows = (row for row in rows if row[0] in chosen)
    count = 0
    with writing(path) as file:
        file.write(((BOM if path else "") + csv_line(table.columns)).encode())
        for row in rows:
            file.write(csv_line(row, raw=raw).encode("utf-8", "replace"))
            count += 1
    return count


def write_sitemap(store: Store, query: Query, path: str | None) -> int:
    if "data:meta" not in store.contents:
        log.warning("%s lacks the meta extractor: noindex pages are listed too", store.name)
    site = SiteModel(store, every_site=bool(query.url))
    entries = dict(_entries(site, query))
    if not entries:
        reasons = (page.reason for page in site.pages if page.is_html and page.reason)
        why = f" (the first is {reason})" if (reason := next(reasons, None)) else ""
        raise UsageError(f"{store.name} has no indexable page{why}, and a sitemap cannot be empty")
    return write_entries(entries, path)


def _entries(site: SiteModel, query: Query) -> Iterator[tuple[str, str | None]]:
    """Yield each URL to list, with its date. Without a filter by URL, only the seeds' origins."""
    origins = site.store.all(ORIGINS)
    listed = (
        next((page for page in group if _is_listed(site, page)), None) for group in site.copies
    )
    wanted = {page.seq for page in listed if page}
    for record in site.store.records(query, ["headers"]):
        if record.seq in wanted and (query.url or origin_of(record.url) in origins):
            yield record.url, _modified(record)


def _is_listed(site: SiteModel, page: Facts) -> bool:
    """Return whether a page is indexable, or a staging page whose canonical is its live twin."""
    if page.reason != CANONICALISED:
        return page.indexable
    named = resolve_url(None, page.canonical or "")
    if named is None or target_of(named) != target_of(page.url):
        return False
    crawled = site.store.record(named)
    return not (crawled and crawled.ok)


def _modified(record: Record) -> str | None:
    try:
        header = Headers(record.header_pairs()).get("last-modified") or ""
        return parsedate_to_datetime(header).date().isoformat()
    except (ValueError, OverflowError, IndexError):
        return None
