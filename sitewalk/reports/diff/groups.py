"""Telling each change once: a template or a setting changes many pages in the same way."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from sitewalk.answers import Answer, answer_to
from sitewalk.reports.diff.changes import PAGE_FIELDS, ChangeGroup, Diff, DiffPage, PageChange
from sitewalk.reports.diff.lines import common_start
from sitewalk.safetext import counted
from sitewalk.standards.urls import origin_of, target_of

_MIN_SHARING = 2
_MIN_SHARING_TEXT = 3
_MAX_ALONE = 5
"""More added or removed pages than this are one group."""
_ORDER = ("lost", "removed", *PAGE_FIELDS, "added", "text")
_LOST = _ORDER.index("lost")
"""The rank of a change that takes a page out of search results."""
_QUOTED = ("title", "description", "h1")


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


def _works(status: int | None) -> bool:
    return answer_to(status) in (Answer.CONTENT, Answer.MOVED, Answer.UNCHANGED)


def grouped(result: Diff, max_lines: int | None, *, with_blocked: bool) -> list[ChangeGroup]:
    """Return each change once, the most harmful first, and then the most widespread."""
    changed = result.changed
    blocked = [page.url for page in result.unreached if page.blocked and with_blocked]
    own_fields = {change.url: dict(change.fields) for change in changed}
    own_lines = {change.url: change.lines for change in changed}
    ranked = [
        *_blocked(blocked),
        *_dead_ends(changed),
        *_pages("removed", result.removed),
        *_pages("added", result.added),
        *_shared_fields(changed, own_fields),
        *((_ORDER.index("text"), each) for each in _shared_text(changed, own_lines, max_lines)),
    ]
    for change in changed:
        fields = own_fields[change.url]
        lines = own_lines[change.url]
        unlisted = change.line_count - len(change.lines)
        if fields or lines or unlisted:
            rank = min((_harm(*each) for each in fields.items()), default=len(_ORDER))
            group = ChangeGroup(
                kind="page",
                summary=f"changed {change.url}",
                urls=[change.url],
                details=[described(change, name) for name in fields],
                lines=lines[:max_lines],
                line_count=len(lines) + unlisted,
                harmful=rank == _LOST,
            )
            ranked.append((rank, group))
    ranked.sort(key=lambda each: (each[0], -len(each[1].urls)))
    return [group for _, group in ranked]


def _blocked(urls: list[str]) -> Iterator[tuple[int, ChangeGroup]]:
    if urls:
        summary = f"{counted(len(urls), 'page')}: now disallowed by robots.txt"
        yield _LOST, ChangeGroup(kind="blocked", summary=summary, urls=urls, harmful=True)


def _dead_ends(changed: Sequence[PageChange]) -> Iterator[tuple[int, ChangeGroup]]:
    by_ending = defaultdict(list)
    for change in changed:
        if change.dead_end:
            by_ending[change.dead_end].append(change.url)
    for ending, urls in by_ending.items():
        summary = f"{counted(len(urls), 'page')}: now a redirect that ends in {ending}"
        yield _LOST, ChangeGroup(kind="redirect_to", summary=summary, urls=urls, harmful=True)


def _pages(word: str, pages: Sequence[DiffPage]) -> Iterator[tuple[int, ChangeGroup]]:
    rank = _ORDER.index(word)
    if len(pages) > _MAX_ALONE:
        summary = f"{len(pages):,} pages were {word}"
        yield rank, ChangeGroup(kind=word, summary=summary, urls=[page.url for page in pages])
        return
    for page in pages:
        status = "" if page.status == 200 else f" ({page.status or 'failed'})"
        title = f' "{page.title}"' if page.title else ""
        summary = f"{word:<8}{page.url}{status}{title}"
        yield rank, ChangeGroup(kind=word, summary=summary, urls=[page.url])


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
            yield rank, ChangeGroup(kind=field, summary=summary, urls=urls, harmful=rank == _LOST)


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
    before = old.split()
    after = new.split()
    start = common_start(before, after)
    end = common_start(before[start:][::-1], after[start:][::-1])

    def middle(words: list[str]) -> str:
        kept = words[start : len(words) - end]
        if start:
            kept.insert(0, "…")
        if end:
            kept.append("…")
        return " ".join(kept)

    return middle(before), middle(after)


def _shared_text(
    changed: Sequence[PageChange], own: dict[str, list[str]], max_lines: int | None
) -> Iterator[ChangeGroup]:
    """Yield the changed lines that pages share, and take them out of `own`."""
    holders: dict[str, list[str]] = defaultdict(list)
    for change in changed:
        for line in dict.fromkeys(change.lines):
            holders[line].append(change.url)
    moved = _moved(holders)
    by_pages: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for line, urls in holders.items():
        if len(urls) >= _MIN_SHARING_TEXT and line not in moved:
            by_pages[tuple(urls)].append(line)
    told = {*moved, *(line for lines in by_pages.values() for line in lines)}
    for url, lines in own.items():
        own[url] = [line for line in lines if line not in told]
    for pages, lines in by_pages.items():
        summary = f"{len(pages):,} pages: the same text changed"
        yield ChangeGroup(
            kind="text",
            summary=summary,
            urls=sorted(pages),
            lines=lines[:max_lines],
            line_count=len(lines),
        )
    if moved:
        urls = sorted({url for line in moved for url in holders[line]})
        lines = [line for line in holders if line in moved]
        summary = f"{len(urls):,} pages: text moved from one to another, as when a list grows"
        yield ChangeGroup(
            kind="text", summary=summary, urls=urls, lines=lines[:max_lines], line_count=len(lines)
        )


def _moved(holders: dict[str, list[str]]) -> set[str]:
    """Return the lines that about as many pages gained as lost."""
    moved = set()
    for line, gained in holders.items():
        if not line.startswith("+"):
            continue
        removal = "-" + line[1:]
        lost = holders.get(removal)
        if not lost or lost == gained:
            continue
        if abs(len(lost) - len(gained)) <= min(len(lost), len(gained)):
            moved |= {line, removal}
    pages = {url for line in moved for url in holders[line]}
    return moved if len(pages) >= _MIN_SHARING_TEXT else set()
