"""The pages that a diff calls moved, where it would call one removed and another added."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from sitewalk.answers import PERMANENT_REDIRECTS, Answer, classify
from sitewalk.reports.diff.changes import PageMove
from sitewalk.reports.diff.crawls import Crawls
from sitewalk.reports.facts import Facts
from sitewalk.reports.pairing import is_destination, pair_pages
from sitewalk.reports.site import SiteModel
from sitewalk.store.absence import Absence
from sitewalk.store.coverage import is_sent_to_login


def find_moves(
    crawls: Crawls, later: Mapping[Facts, Facts | None], added: Sequence[Facts], absence: Absence
) -> dict[Facts, tuple[PageMove, Facts]]:
    """Return each earlier page that moved, with its move and the added page that it became.

    `later` gives what the later crawl has at the URL of each earlier page.
    """
    old = crawls.old
    new = crawls.new
    candidates = [page for page in added if new.at(page.seq) and is_destination(new, page)]
    if not candidates:
        return {}
    gone = [
        page
        for page, answer in later.items()
        if old.at(page.seq) and _has_left(page, answer, absence) and is_destination(old, page)
    ]
    moves = {}
    pairs = pair_pages(old, new, gone=gone, candidates=candidates)
    for page in filter(pairs.__contains__, gone):
        target, confidence, reason = pairs[page]
        redirects = _leads_to(new, later[page], target)
        moves[page] = PageMove(page.url, target.url, confidence, reason, redirects), target
    return moves


def _has_left(page: Facts, answer: Facts | None, absence: Absence) -> bool:
    """A page that may still be at its URL has only been copied."""
    if answer is None:
        return not absence.may_be_live(page.url)
    if is_sent_to_login(answer.url, answer.redirect_to):
        return False
    return answer.is_stub or classify(answer) in (Answer.MOVED, Answer.GONE)


def _leads_to(site: SiteModel, answer: Facts | None, target: Facts) -> bool | None:
    if answer is None:
        return None
    if answer.is_stub and answer.html:  # Google takes an instant refresh as permanent
        return not answer.html.refresh_after and site.page(answer.html.refresh_to) is target
    *hops, last = site.chain(answer)
    return last is target and all(hop.status in PERMANENT_REDIRECTS for hop in hops)
