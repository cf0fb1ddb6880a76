"""The basics that a search engine reads: title, description, h1 and how much there is to read."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from sitewalk.extract.content import body_text, marked_text
from sitewalk.extract.details import Seo
from sitewalk.extract.headings import heading_text
from sitewalk.extract.lines import OTHER_SPACES
from sitewalk.extract.minhash import MIN_WORDS, fingerprint
from sitewalk.extract.schema import meta_tags

if TYPE_CHECKING:
    from sitewalk.extract.document import Document

_EXCERPT = 300
_MAX_DESCRIPTION = 1000
_UNSPACED = "([\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0002ffff])"
_UNSPACED_LEADS = b"\xe3\xe4\xe5\xe6\xe7\xe8\xe9\xf0"
"""What those characters start with in UTF-8. Stored fingerprints depend on this very list."""


def spaced(text: str) -> bytes:
    """Encode text with only ASCII spaces, and one around each Chinese or Japanese character."""
    for space in filter(text.__contains__, OTHER_SPACES):
        text = text.replace(space, " ")
    data = text.encode(errors="replace")
    if any(map(data.__contains__, _UNSPACED_LEADS)):
        return " ".join(" ".join(re.split(_UNSPACED, text)).split()).encode(errors="replace")
    return data


def seo(document: Document) -> Seo:
    h1 = document.doc.select_one('h1:not([aria-hidden="true"])')
    main = marked_text(document)
    words = spaced(main)
    article_word_count = len(words.split())
    body = body_text(document)
    word_count = article_word_count if body == main else len(spaced(body).split())
    return Seo(
        title=document.title or "",
        description=meta_tags(document).get("description", "")[:_MAX_DESCRIPTION],
        h1=heading_text(h1) if h1 else "",
        word_count=word_count,
        article_word_count=article_word_count,
        excerpt=_excerpt(main),
        fingerprint=fingerprint(words) if article_word_count >= MIN_WORDS else None,
    )


def _excerpt(text: str) -> str:
    most_words = _EXCERPT // 2 + 1
    first_words = text.split(maxsplit=most_words)[:most_words]
    return " ".join(first_words)[:_EXCERPT]
