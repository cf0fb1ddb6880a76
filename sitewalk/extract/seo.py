"""The basics that a search engine reads: title, description, h1 and how much there is to read."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from sitewalk.extract.content import body_text, main_text
from sitewalk.extract.fingerprint import fingerprint
from sitewalk.extract.meta import meta_tags

if TYPE_CHECKING:
    from sitewalk.extract.document import Document

_EXCERPT = 300


def seo(document: Document) -> dict[str, Any]:
    h1 = document.doc.select_one('h1:not([aria-hidden="true"])')
    words = main_text(document).split()
    return {
        "title": document.title or "",
        "description": meta_tags(document).get("description", ""),
        "h1": " ".join(h1.text.split()) if h1 else "",
        "word_count": len(body_text(document).split()),
        "article_word_count": len(words),
        "excerpt": " ".join(words[:_EXCERPT])[:_EXCERPT],
        "fingerprint": fingerprint(words),
    }
