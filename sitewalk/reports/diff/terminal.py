"""A diff as lines for a terminal."""

from __future__ import annotations

from collections.abc import Iterator

from sitewalk.reports.diff.changes import ChangeGroup, Diff
from sitewalk.reports.diff.lines import Edit, count_lines
from sitewalk.reports.findings import Finding
from sitewalk.reports.formats import Line
from sitewalk.safetext import and_more, counted, printable
from sitewalk.standards.urls import origin_of, target_of

_SCREEN_LINES = 45
_SCREEN_WIDTH = 120
_ROOMS = (None, 12, 6, 4, 2)
"""Lines of text for each change."""
_EXAMPLES = 3


def totals(result: Diff) -> str:
    unreached = f", {len(result.unreached):,} not reached" if result.unreached else ""
    moved = f"{len(result.moved):,} moved, " if result.moved else ""
    pages = (
        f"{len(result.added):,} added, {len(result.removed):,} removed, {moved}"
        f"{len(result.changed):,} changed, {result.unchanged:,} unchanged{unreached}."
    )
    kinds = dict.fromkeys(each.kind.replace("_", ".") for each in result.resources)
    return f"{pages} Also changed: {', '.join(kinds)}." if kinds else pages


def text_lines(result: Diff, *, fit: bool) -> list[Line]:
    """With `fit`, lines of text give way until it fits a screen. No change is ever left out."""
    for room in _ROOMS if fit else (None,):
        lines = list(_laid_out(result, room))
        if sum(len(line) // _SCREEN_WIDTH + 1 for _, line in lines) <= _SCREEN_LINES:
            break
    return [(tone, printable(line)) for tone, line in lines]


def _laid_out(result: Diff, room: int | None) -> Iterator[Line]:
    for group in result.groups:
        yield from _group(group, room)
    findings = [
        *(_finding("New", finding) for finding in result.new_findings),
        *(_finding("Fixed", finding) for finding in result.fixed_findings),
    ]
    if findings and result.groups:
        yield "", ""
    yield from findings
    if findings or result.groups:
        yield "", ""
    if any(_is_cut(group, room) for group in result.groups):
        yield "aside", "For more pages and lines, add -o report.html or -f csv."
    yield "total", totals(result)


def _is_cut(group: ChangeGroup, room: int | None) -> bool:
    return len(group.urls) > _EXAMPLES or group.line_count > count_lines(group.edits[:room])


def _finding(word: str, finding: Finding) -> Line:
    count = counted(finding.count, "URL")
    first = finding.examples[0].url
    line = f"{word} {finding.severity}: {finding.title}: {count} [{finding.check}] {first}"
    if word == "Fixed":
        return "added", line
    return "error" if finding.severity == "error" else "changed", line


def _group(group: ChangeGroup, room: int | None) -> Iterator[Line]:
    tone = group.kind if group.kind in ("added", "removed") else "changed"
    yield "error" if group.harmful else tone, group.summary
    if not group.names_its_page and group.kind != "moved":
        yield "aside", f"  {_some_urls(group.urls)}"
    for detail in group.details:
        yield "", f"  {detail}"
    if group.kind == "moved" and (others := len(group.urls) - len(group.details)):
        yield "aside", f"  and {others:,} more"
    edits = group.edits[:room]
    for edit in edits:
        yield _tone(edit), f"  {edit}"
    if rest := group.line_count - count_lines(edits):
        yield "aside", f"  ({counted(rest, 'changed line')} not shown)"


def _tone(edit: Edit) -> str:
    if edit.is_in_place:
        return ""
    return "added" if edit.new else "removed"


def _some_urls(urls: list[str]) -> str:
    """Return the first few, with those on the first one's origin as paths."""
    first, *others = urls[:_EXAMPLES]
    shown = [first]
    for url in others:
        shown.append(target_of(url) if origin_of(url) == origin_of(first) else url)
    return and_more(", ".join(shown), len(urls) - len(shown))
