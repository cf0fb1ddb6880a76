"""The view of one URL, whatever became of it."""

from __future__ import annotations

import re
from http.client import responses

from starlette.requests import Request
from starlette.responses import Response

from sitewalk.errors import UsageError
from sitewalk.records import Link
from sitewalk.reports import facts, ranking
from sitewalk.reports.audit import CHECKS, SEVERITIES, Facts, facts_of, page_faults
from sitewalk.reports.audit.checks.check import Check
from sitewalk.reports.explain import explain
from sitewalk.reports.inlinks import Inlinks
from sitewalk.reports.search import marked_text
from sitewalk.reports.snippets import Piece
from sitewalk.standards.urls import host_of, origin_of
from sitewalk.store import Store
from sitewalk.tasks import Record
from sitewalk.web.params import paging, store_of, text
from sitewalk.web.rendering import render

MAX_TEXT = 200_000
"""Characters shown on each side of the match, or from the start."""
_PARTS = (*ranking.PARTS, *facts.PARTS)
_WHOLE_URL = re.compile(r"https?://[^/\s]+(?:/.*)?", re.I)


def url_in(store: Store, query: str) -> str | None:
    """The URL or path that was typed into the search box, unless it is words to look for."""
    if _WHOLE_URL.fullmatch(query) or re.fullmatch(r"/\S*", query):
        return query
    host, slash, _ = query.partition("/")
    for seed in store.settings.seeds:
        if host.lower().removeprefix("www.") == host_of(seed).removeprefix("www."):
            return f"{seed.partition(':')[0]}://{query}"
    if slash and store.settings.seeds:  # `docs/faq` may be a path, and so may `/a file.pdf`
        path = "/" + query.removeprefix("/")
        if store.entry(store.fingerprint(origin_of(store.settings.seeds[0]) + path)):
            return path
    return None


def page(request: Request) -> Response:
    store = store_of(request)
    url = text(request, "url")
    try:
        story = explain(store, url) if url else None
    except UsageError as error:
        return render(request, "lookup.html", status=400, problem=str(error))
    if story is None:
        return render(request, "lookup.html", problem=None)
    record = store.record(story.url, _PARTS) or store.record(story.url, kind="check")
    inlinks = Inlinks(store, story.url)
    links_out = _distinct_links(store, record)
    sources = inlinks.query().seqs or ()
    at_in = paging(request, 25, "in").within(len(sources))
    at_out = paging(request, 25, "out").within(len(links_out))
    holders = store.records_at(sources[at_in.slice], ("links", "assets")) if sources else []
    shown = dict(list(links_out.items())[at_out.slice])
    targets = store.records_of(list(shown))
    known = facts_of(record, store.rules) if record else None
    before, after = _text_around_match(record, text(request, "q"), text(request, "position"))
    return render(
        request,
        "page.html",
        status=404 if story.state == "unseen" and not sources else 200,
        story=story,
        record=record,
        heading=_heading(record),
        chain=store.chain(record.url, kind=record.kind) if record and record.redirect_to else None,
        known=known,
        faults=_faults(known) if known and record and record.data else None,
        inlinks=inlinks,
        links_in=[(each, inlinks.places(each)) for each in sorted(holders, key=lambda r: r.seq)],
        in_count=len(sources),
        links_are_kept="edges" in store.contents,
        links_out=[(link, targets.get(fingerprint)) for fingerprint, link in shown.items()],
        out_count=len(links_out),
        at_in=at_in,
        at_out=at_out,
        before=_shortened(before[::-1], from_end=True)[::-1],
        after=_shortened(after, from_end=False),
        is_cut=any(sum(len(each.text) for each in part) > MAX_TEXT for part in (before, after)),
    )


def _heading(record: Record | None) -> str | None:
    """Return a page's title, or else what its status means."""
    if record is None:
        return None
    if record.title or record.ok:
        return record.title
    return responses.get(record.status or 0)


def _text_around_match(
    record: Record | None, query: str, position: str
) -> tuple[list[Piece], list[Piece]]:
    if record is None or not record.text:
        return [], []
    is_given = re.fullmatch("[0-9]{1,9}", position)
    return marked_text(record, query, int(position) if is_given else None)


def _shortened(pieces: list[Piece], *, from_end: bool) -> list[Piece]:
    kept = []
    room = MAX_TEXT
    for piece in pieces:
        if room <= 0:
            break
        kept.append(Piece(piece.text[-room:] if from_end else piece.text[:room], piece.is_match))
        room -= len(piece.text)
    return kept


def _faults(known: Facts) -> list[tuple[Check, str]] | None:
    """Return a page's faults, the gravest first. None if it is no whole HTML page."""
    if not known.is_html or known.truncated:
        return None
    faults = ((CHECKS[name], detail) for name, detail in page_faults(known).items())
    return sorted(faults, key=lambda fault: SEVERITIES.index(fault[0].severity))


def _distinct_links(store: Store, record: Record | None) -> dict[bytes, Link]:
    """Return a page's first link to each other URL, by fingerprint."""
    if record is None:
        return {}
    by_url: dict[str, Link] = {}
    for each in record.link_list():
        by_url.setdefault(each.url, each)
    links = {store.rules.fingerprint(url): each for url, each in by_url.items()}
    links.pop(store.fingerprint(record.url), None)
    return links
