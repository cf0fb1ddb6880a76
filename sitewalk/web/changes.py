"""The views of `serve NEW --since OLD`: the diff, down to each page."""

from __future__ import annotations

from msgspec.structs import replace
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from sitewalk.reports.diff import Diff, PageChange
from sitewalk.reports.diff.groups import described
from sitewalk.reports.explain import explain
from sitewalk.reports.inlinks import Inlinks
from sitewalk.store import Store
from sitewalk.web.analyses import PATIENCE
from sitewalk.web.params import analyses_of, kept_findings, paging, shown_in, text, whole
from sitewalk.web.rendering import address_in, render

_Rows = list[tuple[str, str]]
"""URLs, each with a few words."""


def diff_of(
    request: Request, *, every_line: bool = False, patience: float | None = PATIENCE
) -> Diff:
    analyses = analyses_of(request)
    kept = analyses.all_lines if every_line else analyses.changes
    if kept is None:
        raise HTTPException(404, "there is no earlier crawl: give serve --since OLD")
    result = kept.get(patience)
    return replace(result, new_findings=kept_findings(request, result.new_findings))


def summary(request: Request) -> Response:
    result = diff_of(request)
    earlier = shown_in(request).earlier
    at = paging(request, 25).within(len(result.groups))
    return render(request, "changes.html", diff=result, earlier=earlier, at=at)


def pages(request: Request) -> Response:
    heading, rows = _listed(request, diff_of(request))
    at = paging(request, 100).within(len(rows))
    # A finding may be about an image or a link, and a URL's own view names the pages that hold it.
    view = "/page" if text(request, "check") else "/change"
    return render(request, "changed_pages.html", heading=heading, rows=rows, view=view, at=at)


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
    if kind == "moved":
        return "Moved", [(each.new, f"from {each.old}") for each in result.moved]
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
    result = diff_of(request)
    store = shown_in(request).store
    url = text(request, "url")
    removed = {each.url for each in result.removed}
    if url not in removed | {each.old for each in result.moved}:
        url = explain(store, url).url  # it may be a path, or another spelling
    is_crawled = store.record(url) is not None
    change = _change_of(result, url)
    if change and len(change.lines) < change.line_count:
        change = _change_of(diff_of(request, every_line=True), url)
    move = next((each for each in result.moved if url in (each.old, each.new)), None)
    if not (is_crawled or move or url in removed) and _is_resource(store, result, url):
        return RedirectResponse(address_in(request, "/page", url=url), 303)
    edits = change.edits if change else []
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
        move=move,
        edits=edits,
        at=paging(request, 100).within(len(edits)),
    )


def _is_resource(store: Store, result: Diff, url: str) -> bool:
    """Return whether a URL that is no page has a view of its own, as an image or a sitemap has."""
    is_listed = any(each.url == url for each in result.resources)
    return is_listed or bool(Inlinks(store, url).query().seqs)


def _change_of(result: Diff, url: str) -> PageChange | None:
    return next((each for each in result.changed if each.url == url), None)
