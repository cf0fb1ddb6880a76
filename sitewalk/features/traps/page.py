"""In a consumer: the evidence of a page that trap detection is watching."""

from __future__ import annotations

from sitewalk.consumer.hooks import PageHook
from sitewalk.consumer.messages import Attachment, Job, Outcome
from sitewalk.extract.assets import find_assets
from sitewalk.extract.content import page_text
from sitewalk.extract.document import Document
from sitewalk.extract.login import has_password_field, is_login_page
from sitewalk.extract.meta import meta
from sitewalk.features.login.rules import LOOKS_LIKE_LOGIN
from sitewalk.features.traps.evidence import Evidence, evidence_of
from sitewalk.features.traps.shapes import has_return_address
from sitewalk.records import Link
from sitewalk.standards.urls import target_of

WATCHED = Attachment("watched", bool)
EVIDENCE = Attachment("evidence", Evidence)

_TRACKING_PIXELS = 'img[src]:is([width="0"], [width="1"]):is([height="0"], [height="1"])'


class GatherEvidence(PageHook):
    """Attaches the evidence of each page whose job asks for it."""

    def inspect_page(self, job: Job, page: Document, outcome: Outcome) -> None:
        if WATCHED.get(job) and outcome.record.ok:
            EVIDENCE.put(outcome, _page_evidence(page))


def _page_evidence(page: Document) -> Evidence:
    evidence = evidence_of(page.url, page_text(page), page.links, _shown_assets(page))
    tags = meta(page)
    evidence.is_copy = target_of(tags.canonical or page.url) != target_of(page.url)
    evidence.is_noindex = tags.robots.noindex
    if has_return_address(page.url) and has_password_field(page):
        is_named = bool(LOOKS_LIKE_LOGIN.search(target_of(page.url)))
        evidence.is_login_form = is_login_page(page, is_named_so=is_named)
    return evidence


def _shown_assets(page: Document) -> list[Link]:
    pixels = {page.resolver(each.attr("src") or "") for each in page.doc.select(_TRACKING_PIXELS)}
    return [asset for asset in find_assets(page) if asset.url not in pixels]
