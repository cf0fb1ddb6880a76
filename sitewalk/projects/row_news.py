"""Which of the rows that differ between two runs really changed on the site."""

from __future__ import annotations

from sitewalk.formats.datasets import scraped_rows
from sitewalk.formats.row_changes import RowChange, RowComparison
from sitewalk.store import Store


def sort_rows(old: Store, new: Store) -> tuple[list[RowChange], set[str]]:
    """Return the rows that changed, and the names of those that the later run did not read whole.

    A row is joined from a listing and a page of its own, so it also differs if a run missed one.
    """
    comparison = RowComparison(old=old, new=new)
    changed = []
    unread = set(map(name_of, comparison.unseen_rows)) | _rows_without_their_pages(old, new)
    was_cut_short = not old.coverage.asked_for_everything
    has_failures = new.coverage.unanswered is not None
    for row in comparison.changes:
        url = row.row["url"]
        if row.change == "new" and was_cut_short and not _would_have_found(old, new, url):
            continue
        if row.change != "changed":
            changed.append(row)
            continue
        saw_before = old.coverage.saw(url)
        sees_now = new.coverage.saw(url)
        is_emptied = all(value is None for _, value in row.fields.values())
        if (saw_before and not sees_now) or (is_emptied and has_failures):
            unread.add(name_of(row))
        elif saw_before == sees_now:
            changed.append(row)
    return changed, unread


def name_of(row: RowChange) -> str:
    return f"row {row.key or row.label}"


def _rows_without_their_pages(old: Store, new: Store) -> set[str]:
    """Name the rows that only a listing gave this time, even if they look the same."""
    if new.coverage.is_whole:
        return set()
    urls = {row["url"] for row in scraped_rows(new)}
    return {f"row {url}" for url in urls if not new.coverage.saw(url) and old.coverage.saw(url)}


def _would_have_found(old: Store, new: Store, url: str) -> bool:
    """Return whether the earlier run read a row's page, or the one that now links to it."""
    if old.entry(old.fingerprint(url)):
        return old.coverage.saw(url)
    entry = new.entry(new.fingerprint(url))
    parent_id = entry.task.parent_id if entry else None
    parent = new.entry_by_id(parent_id) if parent_id else None
    return parent is not None and old.coverage.saw(parent.task.url, parent.task.kind)
