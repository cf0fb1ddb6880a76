"""Telling each change once: a template or a setting changes many pages in the same way."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from sitewalk.answers import Answer, answer_to
from sitewalk.reports.diff.changes import (
    PAGE_FIELDS,
    ChangeGroup,
    Diff,
    DiffPage,
    PageChange,
    PageMove,
)
from sitewalk.reports.diff.lines import Edit, as_lines, count_lines
from sitewalk.reports.findings import SEVERITIES, Severity
from sitewalk.safetext import counted
from sitewalk.standards.urls import origin_of, target_of

_MIN_SHARING = 2
_MIN_SHARING_TEXT = 3
_MAX_ALONE = 5
"""More added or removed pages than this are one group."""
_ORDER = ("lost", "removed", "moved", *PAGE_FIELDS, "added", "text")
_LOST = _ORDER.index("lost")
"""The rank of a change that takes a page out of search results."""
_QUOTED = ("title", "description", "h1")
_DIRECTIVES = ("error", "redirect_to", "canonical", "robots", "hreflang", "content_type")
"""Any change to one of these is a warning."""
_MOVES: dict[bool | None, tuple[str, Severity]] = {
    False: ("with no permanent redirect to it", "error"),
    None: ("with no redirect seen", "warning"),
    True: ("with a redirect", "notice"),
}
"""By `PageMove.redirects`."""


def harm(change: PageChange) -> int:
    """Rank a change by its worst field. A lower rank is more harmful."""
    if change.dead_end:
        return _LOST
    return min((_harm(*each) for each in change.fields.items()), default=len(_ORDER) - 1)


def _harm(field: str, pair: tuple[Any, Any]) -> int:
    old, new = pair
    if field == "status" and _works(old) and not _works(new):
        return _LOST
    if field == "indexable" and old:
        return _LOST
    return _ORDER.index(field)


def _severity(field: str, pair: tuple[Any, Any]) -> Severity:
    old, new = pair
    if _harm(field, pair) == _LOST:
        return "error"
    if field in _DIRECTIVES or field == "status":
        is_mended = (field == "error" and not new) or (field == "status" and not _works(old))
        return "notice" if is_mended else "warning"
    return "warning" if old and not new else "notice"


def _works(status: int | None) -> bool:
    return answer_to(status) in (Answer.CONTENT, Answer.MOVED, Answer.UNCHANGED)


def group_of(kind: str, summary: str, urls: list[str], severity: Severity) -> ChangeGroup:
    return ChangeGroup(
        kind=kind, summary=summary, urls=urls, severity=severity, harmful=severity == "error"
    )


def with_edits(group: ChangeGroup, edits: list[Edit], max_lines: int | None) -> ChangeGroup:
    lines, replaced = as_lines(edits, max_lines)
    line_count = group.line_count + count_lines(edits)
    return replace(group, lines=lines, replaced=replaced, line_count=line_count)


def worst_groups_first(groups: Iterable[ChangeGroup]) -> list[ChangeGroup]:
    return sorted(groups, key=lambda group: SEVERITIES.index(group.severity))


def grouped(result: Diff, max_lines: int | None, *, with_blocked: bool) -> list[ChangeGroup]:
    """Return each change to pages once, the most harmful first, and then the most widespread."""
    changed = result.changed
    blocked = [page.url for page in result.unreached if page.blocked and with_blocked]
    own_fields = {change.url: dict(change.fields) for change in changed}
    own_edits = {change.url: change.edits for change in changed}
    ranked = [
        *_blocked(blocked),
        *_dead_ends(changed),
        *_pages("removed", result.removed),
        *_moves(result.moved),
        *_pages("added", result.added),
        *_shared_fields(changed, own_fields),
        *((_ORDER.index("text"), each) for each in _shared_text(own_edits, max_lines)),
    ]
    for change in changed:
        fields = own_fields[change.url]
        edits = own_edits[change.url]
        unlisted = change.line_count - len(change.lines)
        if fields or edits or unlisted:
            rank = min((_harm(*each) for each in fields.items()), default=len(_ORDER))
            severities = [_severity(*each) for each in fields.items()]
            severity = min(severities, key=SEVERITIES.index, default=SEVERITIES[-1])
            group = group_of("page", f"changed {change.url}", [change.url], severity)
            details = [described(change, name) for name in fields]
            group = replace(group, details=details, line_count=unlisted)
            ranked.append((rank, with_edits(group, edits, max_lines)))
    ranked.sort(key=lambda each: (each[0], -len(each[1].urls)))
    return [group for _, group in ranked]


def _blocked(urls: list[str]) -> Iterator[tuple[int, ChangeGroup]]:
    if urls:
        summary = f"{counted(len(urls), 'page')}: now disallowed by robots.txt"
        yield _LOST, group_of("blocked", summary, urls, "error")


def _dead_ends(changed: Sequence[PageChange]) -> Iterator[tuple[int, ChangeGroup]]:
    by_ending = defaultdict(list)
    for change in changed:
        if change.dead_end:
            by_ending[change.dead_end].append(change.url)
    for ending, urls in by_ending.items():
        summary = f"{counted(len(urls), 'page')}: now a redirect that ends in {ending}"
        yield _LOST, group_of("redirect_to", summary, urls, "error")


def _pages(word: str, pages: Sequence[DiffPage]) -> Iterator[tuple[int, ChangeGroup]]:
    rank = _ORDER.index(word)
    severity: Severity = "warning" if word == "removed" else "notice"
    if len(pages) > _MAX_ALONE:
        summary = f"{len(pages):,} pages were {word}"
        yield rank, group_of(word, summary, [page.url for page in pages], severity)
        return
    for page in pages:
        status = "" if page.status == 200 else f" ({page.status or 'failed'})"
        title = f' "{page.title}"' if page.title else ""
        summary = f"{word:<8}{page.url}{status}{title}"
        yield rank, group_of(word, summary, [page.url], severity)


def _moves(moves: Sequence[PageMove]) -> Iterator[tuple[int, ChangeGroup]]:
    for redirects, (how, severity) in _MOVES.items():
        alike = [move for move in moves if move.redirects is redirects]
        if not alike:
            continue
        summary = f"{counted(len(alike), 'page')}: moved to another URL, {how}"
        group = group_of("moved", summary, [move.new for move in alike], severity)
        details = [_move_in_words(move) for move in alike[:_MAX_ALONE]]
        yield _ORDER.index("moved"), replace(group, details=details)


def _move_in_words(move: PageMove) -> str:
    doubt = "" if move.confidence == "high" else f" (probably: {move.reason})"
    return f"{move.old} -> {move.new}{doubt}"


def described(change: PageChange, field: str) -> str:
    old, new = change.fields[field]
    if field == "indexable":
        return "indexable: no -> yes" if new else f"indexable: yes -> no ({change.reason})"
    return f"{field}: {_shown(field, old)} -> {_shown(field, new)}"


def _shown(field: str, value: Any) -> str:
    if value in (None, "", []):
        return "none"
    if isinstance(value, list):
        return ", ".join(value)
    return f'"{value}"' if field in _QUOTED else str(value)


def _shared_fields(
    changed: Sequence[PageChange], own: dict[str, dict[str, Any]]
) -> Iterator[tuple[int, ChangeGroup]]:
    """Yield the changes of a field that pages share, and take them out of `own`."""
    alike: dict[tuple[str, str], list[PageChange]] = defaultdict(list)
    for change in changed:
        for field in change.fields:
            alike[field, _gist(change, field)].append(change)
    for (field, gist), changes in alike.items():
        rank = _harm(field, changes[0].fields[field])
        if len(changes) >= _MIN_SHARING or (field == "indexable" and rank == _LOST):
            urls = sorted(change.url for change in changes)
            for url in urls:
                own[url].pop(field, None)
            summary = f"{counted(len(urls), 'page')}: {gist}"
            severity = _severity(field, changes[0].fields[field])
            yield rank, group_of(field, summary, urls, severity)


def _gist(change: PageChange, field: str) -> str:
    """The change, less whatever in it belongs to this page alone."""
    old, new = change.fields[field]
    if field == "indexable":
        return "now indexable" if new else f"no longer indexable ({change.reason})"
    if field == "canonical" and (host := _origin(new)) not in (None, _origin(old or change.url)):
        return f"canonical now names {host}"
    if field in ("canonical", "redirect_to"):
        old = _by_path(old, change.url)
        new = _by_path(new, change.url)
    elif field == "hreflang":
        old = list(map(_code, old))
        new = list(map(_code, new))
        if old == new:
            return "hreflang names other URLs"
    elif field in ("size", "hash"):
        return f"{field} changed"
    elif field in _QUOTED and old and new:
        old, new = _edit(old, new)
    elif field in _QUOTED:
        return f"{field} {'added' if new else 'removed'}"
    return f"{field}: {_shown(field, old)} -> {_shown(field, new)}"


def _origin(url: str | None) -> str | None:
    return origin_of(url) if url and url.startswith(("http://", "https://")) else None


def _by_path(url: str | None, page: str) -> str | None:
    if url == page:
        return "the page itself"
    if url and (origin := _origin(url)) and target_of(url) == target_of(page):
        return f"the same path on {origin}"
    return url


def _code(alternate: str) -> str:
    return alternate.partition(" ")[0]


def _edit(old: str, new: str) -> tuple[str, str]:
    """The words that differ, such as the site's name at the end of each title."""
    stretches = Edit(old, new).words()

    def side(own: str) -> str:
        return " ".join(
            text if sign == own else "…" for sign, text in stretches if sign in (own, " ")
        )

    return side("-"), side("+")


def _shared_text(own: dict[str, list[Edit]], max_lines: int | None) -> Iterator[ChangeGroup]:
    """Yield the edits that pages share, and take them out of `own`."""
    holders: dict[Edit, list[str]] = defaultdict(list)
    for url, edits in own.items():
        for edit in dict.fromkeys(edits):
            holders[edit].append(url)
    moved = _moved_text(holders)
    by_pages: dict[tuple[str, ...], list[Edit]] = defaultdict(list)
    for edit, urls in holders.items():
        if len(urls) >= _MIN_SHARING_TEXT and edit not in moved:
            by_pages[tuple(urls)].append(edit)
    told = {*moved, *(edit for edits in by_pages.values() for edit in edits)}
    for url, edits in own.items():
        own[url] = [edit for edit in edits if edit not in told]
    for pages, edits in by_pages.items():
        summary = f"{len(pages):,} pages: the same text changed"
        yield with_edits(group_of("text", summary, sorted(pages), "notice"), edits, max_lines)
    if moved:
        urls = sorted({url for edit in moved for url in holders[edit]})
        summary = f"{len(urls):,} pages: text moved from one to another, as when a list grows"
        edits = [edit for edit in holders if edit in moved]
        yield with_edits(group_of("text", summary, urls, "notice"), edits, max_lines)


def _moved_text(holders: dict[Edit, list[str]]) -> set[Edit]:
    """Return the whole lines that about as many pages gained as lost. No edit in place is one."""
    moved = set()
    for edit, gained in holders.items():
        removal = Edit(edit.new, "")
        lost = None if edit.old else holders.get(removal)
        if not lost or lost == gained:
            continue
        if abs(len(lost) - len(gained)) <= min(len(lost), len(gained)):
            moved |= {edit, removal}
    pages = {url for edit in moved for url in holders[edit]}
    return moved if len(pages) >= _MIN_SHARING_TEXT else set()
