"""The basics that a search engine reads: title, description, h1 and how much there is to read."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sitewalk.extract.content import body_text, marked_text, words_of
from sitewalk.extract.details import Seo
from sitewalk.extract.headings import heading_text
from sitewalk.extract.meta import meta_tags
from sitewalk.extract.minhash import fingerprint

if TYPE_CHECKING:
    from sitewalk.extract.document import Document

_EXCERPT = 300
_MAX_DESCRIPTION = 1000


def seo(document: Document) -> Seo:
    h1 = document.doc.select_one('h1:not([aria-hidden="true"])')
    text = marked_text(document)
    words = words_of(text)
    return Seo(
        title=document.title or "",
        description=meta_tags(document).get("description", "")[:_MAX_DESCRIPTION],
        h1=heading_text(h1) if h1 else "",
        word_count=len(words_of(body_text(document))),
        article_word_count=len(words),
        excerpt=" ".join(text.split(maxsplit=_EXCERPT)[:_EXCERPT])[:_EXCERPT],
        fingerprint=fingerprint(words),
    )
