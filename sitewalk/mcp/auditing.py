"""The `audit` and `diff` commands as tools: all of the result in brief, and any part in full."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from msgspec import Meta

from sitewalk.errors import UsageError
from sitewalk.formats.manifest import Json, present
from sitewalk.mcp.budget import paged, reworded, size_of
from sitewalk.mcp.call import Call
from sitewalk.mcp.manifest import open_manifest
from sitewalk.mcp.tool import Limit, ManifestPath, Offset, Tool
from sitewalk.reports import audit
from sitewalk.reports.audit.terminal import limits
from sitewalk.reports.diff import changes, diff

_BRIEF = 7_500
"""Bytes."""
_MAX_TEXT = 200
_SECONDS = 300

Check = Annotated[str, Meta(description="a finding's check: list its URLs, with the fix")]


def _cut(text: str) -> str:
    return text if len(text) <= _MAX_TEXT else text[: _MAX_TEXT - 1] + "…"


def _first_to_fit(layouts: Iterator[Json]) -> Json:
    for layout in layouts:
        if size_of(layout) <= _BRIEF:
            break
    return layout


def _window(name: str, entries: Sequence[Any], offset: int, limit: int, rest: Json) -> Json:
    return {**rest, **paged({name: entries}, offset, limit)}


def _brief(finding: audit.Finding, examples: int, titled: bool = True) -> Json:
    return present(
        check=finding.check,
        severity=finding.severity,
        title=finding.title if titled else None,
        count=finding.count,
        examples=[_cut(f"{x.url} {x.detail}".rstrip()) for x in finding.examples[:examples]]
        or None,
    )


def _urls(finding: audit.Finding) -> list[Json]:
    return [present(url=each.url, detail=each.detail or None) for each in finding.examples]


class Audit(Tool):
    """Start here: everything that is wrong with a crawled site for search engines, the worst
    first, in a few KB. Then give check to list one finding's URLs and read its fix."""

    manifest_path: ManifestPath
    check: Check | None = None
    limit: Limit = 25
    offset: Offset = 0

    def seconds(self) -> float:
        return _SECONDS

    def run(self, call: Call) -> Json:
        with open_manifest(call.folder, self.manifest_path) as manifest:
            if self.check is None:
                return audit_in_brief(audit.audit(manifest.store, examples=3))
            result = audit.audit(manifest.store, only=self.check, examples=None)
        about: Json = {"limits": list(map(reworded, limits(result)))}
        if not result.findings:
            return {"check": self.check, "count": 0, "passed": bool(result.passed), **about}
        (finding,) = result.findings
        about = {**_brief(finding, 0), "fix": finding.fix, **about}
        return _window("urls", _urls(finding), self.offset, self.limit, about)


def audit_in_brief(result: audit.Audit) -> Json:
    return _first_to_fit(_audit_layouts(result))


def _audit_layouts(result: audit.Audit) -> Iterator[Json]:
    """Examples give way, and then titles. No finding is ever left out."""
    overview = result.overview
    for errors, others, titled in (
        *((3, 3, True), (3, 1, True), (1, 1, True), (1, 0, True), (0, 0, True), (0, 0, False)),
    ):
        yield {
            "urls": overview.urls,
            "byStatus": overview.by_status,
            "htmlPages": overview.html_pages,
            "indexable": overview.indexable,
            "findings": [
                _brief(each, errors if each.severity == "error" else others, titled)
                for each in result.findings
            ],
            "checksPassed": len(result.passed),
            "limits": list(map(reworded, limits(result))),
        }


class Diff(Tool):
    """What changed between an older and a newer crawl, the most harmful first: indexability,
    status, canonical, titles, text, and the audit findings that are new or fixed. A change that
    many pages share is told once. Then give change, url or check for one part in full."""

    old_manifest_path: ManifestPath
    new_manifest_path: ManifestPath
    fields: Annotated[list[str], Meta(description=f"only: {', '.join(changes.FIELDS)}")] = []
    ignore_text: Annotated[list[str], Meta(description="skip lines of text that hold these")] = []
    change: Annotated[int, Meta(ge=0, description="a change's id: list its URLs")] | None = None
    url: Annotated[str, Meta(description="a page: give all of its changes")] | None = None
    check: Annotated[str, Meta(description="a check: list its new and fixed URLs")] | None = None
    limit: Limit = 25
    offset: Offset = 0

    def seconds(self) -> float:
        return _SECONDS

    def run(self, call: Call) -> Json:
        if sum(each is not None for each in (self.change, self.url, self.check)) > 1:
            raise UsageError("give only one of change, url and check")
        with (
            open_manifest(call.folder, self.old_manifest_path) as old,
            open_manifest(call.folder, self.new_manifest_path) as new,
        ):
            result = diff(old.store, new.store, fields=self.fields, ignore_text=self.ignore_text)
            record = new.store.record(self.url) if self.url else None
        if self.change is not None:
            return self._of_change(result, self.change)
        if self.url is not None:
            return _of_page(result, record.url if record else self.url)
        if self.check is not None:
            audit.chosen([self.check])
            sides = {"new": result.new_findings, "fixed": result.fixed_findings}
            lists = {
                side: [url for each in found if each.check == self.check for url in _urls(each)]
                for side, found in sides.items()
            }
            return paged(lists, self.offset, self.limit)
        return _first_to_fit(self._layouts(result))

    def _of_change(self, result: changes.Diff, id: int) -> Json:
        if id >= len(result.groups):
            raise UsageError(f"there is no change {id}: ids are below {len(result.groups)}")
        group = result.groups[id]
        return _window("urls", group.urls, self.offset, self.limit, _change(id, group, 0, None))

    def _layouts(self, result: changes.Diff) -> Iterator[Json]:
        """Examples give way, and then the window of changes narrows."""
        rooms = [(self.limit, 3), *((max(self.limit >> at, 1), 1) for at in range(4)), (1, 0)]
        for limit, room in rooms:
            end = self.offset + limit
            groups = list(enumerate(result.groups))[self.offset : end]
            yield present(
                added=len(result.added),
                removed=len(result.removed),
                changed=len(result.changed),
                unchanged=result.unchanged,
                changes=[_change(id, group, room, 2 * room) for id, group in groups],
                nextOffset=end if end < len(result.groups) else None,
                newFindings=[_brief(x, room // 3, room > 0) for x in result.new_findings],
                fixedFindings=[_brief(x, 0, room > 1) for x in result.fixed_findings],
                notes=list(map(reworded, result.notes)),
            )


def _change(id: int, group: changes.ChangeGroup, examples: int, lines: int | None) -> Json:
    return present(
        id=id,
        summary=_cut(group.summary),
        harmful=group.harmful or None,
        pages=len(group.urls),
        examples=list(map(_cut, group.urls[:examples])) or None,
        details=list(map(_cut, group.details)) or None,
        lines=list(map(_cut, group.lines[:lines])) or None,
        lineCount=group.line_count or None,
    )


def _of_page(result: changes.Diff, url: str) -> Json:
    for word, pages in (("added", result.added), ("removed", result.removed)):
        if any(page.url == url for page in pages):
            return {"url": url, "change": word}
    for page in result.changed:
        if page.url == url:
            fields = {name: {"old": old, "new": new} for name, (old, new) in page.fields.items()}
            lines = {"lines": page.lines, "lineCount": page.line_count}
            return {"url": url, "change": "changed", "fields": fields, **lines}
    if "://" not in url:
        raise UsageError(f"url takes a whole URL, as in `examples`, not {url[:_MAX_TEXT]}")
    raise UsageError(f"{url[:_MAX_TEXT]} is not among the added, removed or changed pages")
