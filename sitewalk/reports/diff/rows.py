"""The part of a diff that is about a scrape's rows, or a handler's items."""

from __future__ import annotations

from collections.abc import Iterator

from sitewalk.formats.row_changes import RowComparison, datasets_of
from sitewalk.reports.diff.changes import ChangeGroup, Diff
from sitewalk.safetext import counted
from sitewalk.store import Store


def compare_rows(old: Store, new: Store, result: Diff, max_lines: int | None) -> None:
    """Add the rows that differ to a diff. Their groups go after those that do harm."""
    if not all(_gives_rows(store) for store in (old, new)):
        return
    groups: list[ChangeGroup] = []
    for dataset in datasets_of(old, new):
        comparison = RowComparison(old=old, new=new, dataset=dataset)
        result.rows += comparison.changes
        groups += _groups(comparison, dataset, max_lines)
        if comparison.unseen:
            result.uncompared_rows += comparison.unseen
            rows = counted(comparison.unseen, "row")
            result.notes.append(f"left out {rows} that may be on pages which {new.name} missed")
        if count := len(comparison.first_seen_rows):
            result.uncompared_rows += count
            rows = counted(count, "row")
            result.notes.append(f"left out {rows} from pages which {old.name} missed")
    at = next((n for n, group in enumerate(result.groups) if not group.harmful), len(result.groups))
    result.groups[at:at] = groups


def _gives_rows(store: Store) -> bool:
    """Return whether it was a scraper's crawl, even if that found nothing."""
    scrape = store.options.scrape
    return bool(scrape.recipe_text or "handler" in store.settings.withheld or scrape.handler)


def _groups(comparison: RowComparison, dataset: str, most: int | None) -> Iterator[ChangeGroup]:
    where = "" if dataset == "default" else f" in {dataset}"
    for change in ("changed", "new", "gone"):
        rows = [each for each in comparison.changes if each.change == change]
        if not rows:
            continue
        details = [": ".join(filter(None, [each.label, each.changes])) for each in rows[:most]]
        if len(rows) > len(details):
            details.append(f"({counted(len(rows) - len(details), 'row')} not shown)")
        summary = f"{counted(len(rows), 'row')} {change}{where}"
        yield ChangeGroup(kind="rows", summary=summary, urls=[], details=details)
