"""One function for each view: it asks the library, and names a template."""

from __future__ import annotations

import shlex
from functools import partial
from itertools import groupby

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from sitewalk.errors import UsageError
from sitewalk.reports.audit import CHECKS
from sitewalk.reports.links import LinkReport, LinkTarget
from sitewalk.reports.search import search
from sitewalk.reports.site import SiteModel
from sitewalk.store.listings import skipped_urls
from sitewalk.web.analyses import DEEPEST, NO_ANSWER, NotReady
from sitewalk.web.one_url import url_in
from sitewalk.web.page_table import AUDIT_COLUMNS, audit_row, ordered, records_in_order
from sitewalk.web.params import (
    analyses_of,
    kept_findings,
    page_filter,
    paging,
    store_of,
    text,
    verdict_in,
)
from sitewalk.web.progress import progress_of, troubled_hosts
from sitewalk.web.rendering import address_in, render, tone

_OPTIONAL_CHECKS = {
    "check_assets": "images, scripts and stylesheets",
    "check_external": "links to other sites",
}


def home(request: Request) -> Response:
    return results(request) if text(request, "q") else overview(request)


def results(request: Request) -> Response:
    store = store_of(request)
    query = text(request, "q")
    at = paging(request, 10)
    status = text(request, "status") or None
    url = text(request, "url") or None
    if pasted := url_in(store, query):
        return RedirectResponse(address_in(request, "/page", url=pasted), 303)
    if not query:
        return render(request, "search.html", found=None, at=at, problem=None)
    find = partial(search, store, query, limit=at.size, status=status, url=url)
    try:
        found = find(offset=at.offset)
    except UsageError as error:
        return render(request, "search.html", status=400, found=None, problem=str(error))
    if at != at.within(found.total):
        at = at.within(found.total)
        found = find(offset=at.offset)
    return render(request, "search.html", found=found, at=at, problem=None)


def overview(request: Request) -> Response:
    store = store_of(request)
    progress = progress_of(store)
    figures = analyses_of(request).figures.get()
    statuses = figures.by_status
    depths = figures.by_depth
    return render(
        request,
        "overview.html",
        progress=progress,
        hosts=troubled_hosts(store),
        settings=store.settings,
        figures=figures,
        status_tones={status: tone(status) for status in statuses},
        status_links={
            each: address_in(request, "/pages", status="none" if each == NO_ANSWER else each)
            for each in statuses
        },
        depth_links={
            each: address_in(request, "/pages", depth=each)
            for each in depths
            if each != f"{DEEPEST}+"
        },
    )


def pages(request: Request) -> Response:
    store = store_of(request)
    sort = text(request, "sort")
    try:
        query = page_filter(request)
        site = _site(request, is_needed=sort.removeprefix("-") in AUDIT_COLUMNS)
        seqs = ordered(store, query, sort, site) if sort else None
    except UsageError as error:
        return render(request, "pages.html", status=400, problem=str(error))
    total = store.count(query) if seqs is None else len(seqs)
    at = paging(request, 50).within(total)
    if seqs is None:
        records = store.window(query, at.offset, at.size)
    else:
        records = list(records_in_order(store, seqs[at.slice]))
    return render(
        request,
        "pages.html",
        rows=[(record, audit_row(site, record.seq)) for record in records],
        is_audited=site is not None,
        total=total,
        at=at,
        problem=None,
    )


def _site(request: Request, *, is_needed: bool) -> SiteModel | None:
    """Return the site's model. Unless it is needed, a large crawl's table does not wait for it."""
    try:
        return analyses_of(request).ranked.get(patience=0.5)
    except NotReady:
        if is_needed:
            raise
        return None


def skipped(request: Request) -> Response:
    reason = text(request, "reason")
    counts = analyses_of(request).figures.get().by_skip_reason
    total = counts.get(reason, 0) if reason else sum(counts.values())
    at = paging(request, 100).within(total)
    rows = skipped_urls(store_of(request), reason, at.offset, at.size)
    return render(request, "skipped.html", reason=reason, rows=rows, total=total, at=at)


def tree(request: Request) -> Response:
    site = analyses_of(request).tree.get()
    folder = text(request, "folder")
    at = paging(request, 200)
    branches = site.branches(folder)
    while len(branches) == 1 and branches[0].pages:  # nothing to choose yet
        folder = branches[0].url
        branches = site.branches(folder)
    at = at.within(len(branches))
    parts = folder.split("/")[:-1]
    crumbs = [("/".join(parts[: end + 1]) + "/", parts[end]) for end in range(2, len(parts))]
    return render(request, "tree.html", folder=folder, crumbs=crumbs, branches=branches, at=at)


def findings(request: Request) -> Response:
    _, audit = analyses_of(request).audit.get()
    kept = kept_findings(request, audit.findings)
    return render(request, "findings.html", audit=audit, findings=kept, checks=CHECKS)


def finding(request: Request) -> Response:
    name = request.path_params["check"]
    if name not in CHECKS:
        raise HTTPException(404, f"there is no check {name!r}")
    _, audit = analyses_of(request).audit.get()
    with_dismissed = [each for each in audit.findings if each.check == name]
    found = next(iter(kept_findings(request, with_dismissed)), None)
    total = found.count if found else 0
    at = paging(request, 100).within(total)
    return render(
        request,
        "finding.html",
        severity=found.severity if found else None,
        check=CHECKS[name],
        not_applicable=audit.not_applicable.get(name),
        not_run=audit.not_run.get(name),
        has_passed=name in audit.passed,
        gaps=audit.gaps,
        total=total,
        rows=found.examples[at.slice] if found else [],
        is_dismissed=bool(with_dismissed and not found),
        at=at,
    )


def links(request: Request) -> Response:
    store = store_of(request)
    verdict = verdict_in(request) or "broken"
    report = analyses_of(request).links.get()
    scope = store.options.scope
    unchecked = {name: what for name, what in _OPTIONAL_CHECKS.items() if not getattr(scope, name)}
    targets = report.broken if verdict == "broken" else report.unverified
    return render(
        request,
        "links.html",
        report=report,
        targets=targets,
        verdict=verdict,
        unchecked=unchecked,
        check_command=shlex.join(["sitewalk", "check", store.name]),
        at=paging(request, 25).within(len(targets)),
    )


def link(request: Request) -> Response:
    analyses = analyses_of(request)
    url = text(request, "url")
    target = _target(analyses.links.get(), url)
    if len(target.sources) < target.source_count:
        target = _target(analyses.all_places.get(), url)
    groups = [(page, list(places)) for page, places in groupby(target.sources, lambda s: s.page)]
    at = paging(request, 25).within(len(groups))
    return render(request, "link.html", target=target, groups=groups, at=at)


def _target(report: LinkReport, url: str) -> LinkTarget:
    target = next((each for each in report.broken + report.unverified if each.url == url), None)
    if target is None:
        raise HTTPException(404, f"{url} is not among the broken or unverified links")
    return target
