"""In a consumer: the evidence of a page that trap detection is watching."""

from __future__ import annotations

from turbohtml import Element, Node, Text

from sitewalk.consumer.hooks import PageHook
from sitewalk.consumer.messages import Attachment, Job, Outcome
from sitewalk.extract.document import Document
from sitewalk.extract.links import find_urls
from sitewalk.extract.regions import UNSEEN
from sitewalk.features.traps.evidence import MEDIA_TAGS, Evidence, evidence_of
from sitewalk.standards.urls import resolve_url

_UNSEEN = frozenset(UNSEEN) - {"title"}

WATCHED = Attachment("watched", bool)
EVIDENCE = Attachment("evidence", Evidence)


class GatherEvidence(PageHook):
    """Attaches the evidence of each page whose job asks for it."""

    def inspect_page(self, job: Job, page: Document, outcome: Outcome) -> None:
        if WATCHED.get(job):
            EVIDENCE.put(outcome, page_evidence(page))


def page_evidence(page: Document) -> Evidence:
    texts: list[str] = []
    link_texts: list[str] = []
    waiting: list[Node] = list(page.doc)
    while waiting:
        node = waiting.pop()
        if type(node) is Text:
            if not node.data.isspace():
                texts.append(node.data)
        elif type(node) is Element and node.tag not in _UNSEEN:
            if node.tag == "a":
                link_texts.append(node.text)
            else:
                waiting += node
    shown = page.doc.iter_elements(MEDIA_TAGS)
    media = [url for each in shown if (url := resolve_url(page.base_url, each.attr("src") or ""))]
    return evidence_of(page.url, texts, link_texts, find_urls(page), media)
