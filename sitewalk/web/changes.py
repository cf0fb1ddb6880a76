"""The views of `serve NEW --since OLD`: the diff, down to each page."""

from __future__ import annotations

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from sitewalk.reports.diff import Diff, PageChange
from sitewalk.reports.diff.groups import described
from sitewalk.reports.explain import explain
from sitewalk.web.params import analyses_of, paging, shown_in, text, whole
from sitewalk.web.rendering import render

_Rows = list[tuple[str, str]]
"""URLs, each with a few words."""


def _diff(request: Request) -> Diff:
    kept = analyses_of(request).changes
    if kept is None:
        raise HTTPException(404, "there is no earlier crawl: give serve --since OLD")
    return kept.get()


def summary(request: Request) -> Response:
    result = _diff(request)
    earlier = shown_in(request).earlier
    at = paging(request, 25).within(len(result.groups))
    return render(request, "changes.html", diff=result, earlier=earlier, at=at)


def pages(request: Request) -> Response:
    heading, rows = _listed(request, _diff(request))
    at = paging(request, 100).within(len(rows))
    return render(request, "changed_pages.html", heading=heading, rows=rows, at=at)


def _listed(request: Request, result: Diff) -> tuple[str, _Rows]:
    kind = text(request, "kind")
    number = whole(request, "group")
    if number is not None and number < len(result.groups):
        group = result.groups[number]
        return group.summary, [(url, "") for url in group.urls]
    if kind in ("added", "removed"):
        return kind.title(), [(each.url, each.title or "") for each in getattr(result, kind)]
    if kind == "unreached":
        return "Not reached", [(each.url, each.title or "") for each in result.unreached]
    if kind == "changed":
        return "Changed", [(each.url, _changed_parts(each)) for each in result.changed]
    for finding in {"new": result.new_findings, "fixed": result.fixed_findings}.get(kind, ()):
        if finding.check == text(request, "check"):
            return f"{kind.title()}: {finding.title}", [(x.url, x.detail) for x in finding.examples]
    raise HTTPException(404, "there is no such change")


def _changed_parts(change: PageChange) -> str:
    names = list(change.fields)
    if change.line_count:
        names.append("text")
    return ", ".join(names)


def page(request: Request) -> Response:
    result = _diff(request)
    store = shown_in(request).store
    url = text(request, "url")
    removed = {each.url for each in result.removed}
    if url not in removed:
        url = explain(store, url).url  # it may be a path, or another spelling
    is_crawled = store.record(url) is not None
    change = next((each for each in result.changed if each.url == url), None)
    return render(
        request,
        "change.html",
        url=url,
        change=change,
        details=[described(change, name) for name in change.fields] if change else [],
        is_added=any(each.url == url for each in result.added),
        is_removed=url in removed,
        is_unread=is_crawled and not store.coverage.saw(url),
        is_crawled=is_crawled,
        diff=result,
    )
