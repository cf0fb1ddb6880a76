"""One function for each view: it asks the library, and names a template."""

from __future__ import annotations

from itertools import islice

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from sitewalk.records import Link
from sitewalk.reports.audit import CHECKS, SEVERITIES, affected, facts_of, page_faults
from sitewalk.reports.audit.checks.check import Check
from sitewalk.reports.explain import explain
from sitewalk.reports.search import search
from sitewalk.reports.site import linking_to
from sitewalk.store import Store
from sitewalk.tasks import Record
from sitewalk.web.analyses import DEEPEST
from sitewalk.web.params import analyses_of, page_filter, paging, store_of, text
from sitewalk.web.rendering import address, render, tone

_MAX_TEXT = 200_000


def home(request: Request) -> Response:
    return results(request) if text(request, "q") else overview(request)


def results(request: Request) -> Response:
    query, at = text(request, "q"), paging(request, 10)
    status, url = text(request, "status") or None, text(request, "url") or None
    found = query and search(
        store_of(request), query, limit=at.size, offset=at.offset, status=status, url=url
    )
    return render(request, "search.html", found=found, at=at)


def overview(request: Request) -> Response:
    store, figures = store_of(request), analyses_of(request).figures.get()
    statuses, depths = figures.by_status, figures.by_depth
    return render(
        request,
        "overview.html",
        stats=store.stats,
        settings=store.settings,
        figures=figures,
        status_tones={status: tone(status) for status in statuses},
        status_links={status: address("/pages", status=status) for status in statuses},
        depth_links={
            each: address("/pages", depth=each) for each in depths if each != f"{DEEPEST}+"
        },
    )


def pages(request: Request) -> Response:
    store, query, at = store_of(request), page_filter(request), paging(request, 50)
    records = store.window(query, at.offset, at.size, text(request, "sort"))
    return render(request, "pages.html", records=records, total=store.count(query), at=at)


def page(request: Request) -> Response:
    store = store_of(request)
    story = explain(store, text(request, "url"))
    record = store.record(story.url, ("links", "data", "text"))
    at_in, at_out = paging(request, 25, "in"), paging(request, 25, "out")
    links_out = _distinct_links(store, record)
    shown = dict(list(links_out.items())[at_out.slice])
    targets = store.records_of(list(shown))
    return render(
        request,
        "page.html",
        status=404 if story.state == "unseen" and not story.link_count else 200,
        story=story,
        record=record,
        faults=_faults(store, record),
        links_in=store.window(linking_to(store, story.url), at_in.offset, at_in.size),
        links_out=[(link, targets.get(fingerprint)) for fingerprint, link in shown.items()],
        out_count=len(links_out),
        at_in=at_in,
        at_out=at_out,
        max_text=_MAX_TEXT,
    )


def _faults(store: Store, record: Record | None) -> list[tuple[Check, str]] | None:
    """The gravest first. None for what was not audited, such as an error, an image or a skip."""
    facts = facts_of(record, store.rules) if record and record.data else None
    if facts is None or not facts.is_html or facts.truncated:
        return None
    faults = ((CHECKS[name], detail) for name, detail in page_faults(facts).items())
    return sorted(faults, key=lambda fault: SEVERITIES.index(fault[0].severity))


def _distinct_links(store: Store, record: Record | None) -> dict[bytes, Link]:
    by_url: dict[str, Link] = {}
    for each in record.link_list() if record else ():
        by_url.setdefault(each.url, each)
    return {store.rules.fingerprint(url): each for url, each in by_url.items()}


def tree(request: Request) -> Response:
    site, folder, at = (
        analyses_of(request).tree.get(),
        text(request, "folder"),
        paging(request, 200),
    )
    branches = site.branches(folder)
    while len(branches) == 1 and branches[0].pages:  # nothing to choose yet
        folder = branches[0].url
        branches = site.branches(folder)
    parts = folder.split("/")[:-1]
    crumbs = [("/".join(parts[: end + 1]) + "/", parts[end]) for end in range(2, len(parts))]
    return render(request, "tree.html", folder=folder, crumbs=crumbs, branches=branches, at=at)


def findings(request: Request) -> Response:
    _, audit = analyses_of(request).audit.get()
    return render(request, "findings.html", audit=audit, checks=CHECKS)


def finding(request: Request) -> Response:
    name, at = request.path_params["check"], paging(request, 100)
    if name not in CHECKS:
        raise HTTPException(404, f"there is no check {name!r}")
    site, audit = analyses_of(request).audit.get()
    return render(
        request,
        "finding.html",
        check=CHECKS[name],
        not_run=audit.not_run.get(name),
        total=next((each.count for each in audit.findings if each.check == name), 0),
        rows=list(islice(affected(site, name), at.offset, at.offset + at.size)),
        at=at,
    )


def links(request: Request) -> Response:
    report = analyses_of(request).links.get()
    unverified = text(request, "verdict") == "unverified"
    targets = report.unverified if unverified else report.broken
    at = paging(request, 25)
    return render(
        request, "links.html", report=report, targets=targets, unverified=unverified, at=at
    )


def link(request: Request) -> Response:
    report, url = analyses_of(request).links.get(), text(request, "url")
    target = next((each for each in report.broken + report.unverified if each.url == url), None)
    if target is None:
        raise HTTPException(404, f"{url} is not among the broken or unverified links")
    return render(request, "link.html", target=target)
