"""The basics that a search engine reads: title, description, h1 and how much there is to read."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from sitewalk.extract.content import body_text, marked_text
from sitewalk.extract.details import Seo
from sitewalk.extract.headings import heading_text
from sitewalk.extract.lines import OTHER_SPACES
from sitewalk.extract.meta import meta_tags
from sitewalk.extract.minhash import MIN_WORDS, fingerprint

if TYPE_CHECKING:
    from sitewalk.extract.document import Document

_EXCERPT = 300
_MAX_DESCRIPTION = 1000
_UNSPACED = "([\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0002ffff])"
_UNSPACED_LEADS = b"\xe3\xe4\xe5\xe6\xe7\xe8\xe9\xf0"
"""What those characters start with in UTF-8. Bytes are far quicker to look for."""
_IN_A_WORD = bytes(not bytes([code]).isspace() for code in range(256))


def spaced(text: str) -> bytes:
    """In UTF-8, with only ASCII's white space. Each Chinese or Japanese character is a word."""
    for space in filter(text.__contains__, OTHER_SPACES):
        text = text.replace(space, " ")
    data = text.encode(errors="replace")
    if any(map(data.__contains__, _UNSPACED_LEADS)):
        return " ".join(" ".join(re.split(_UNSPACED, text)).split()).encode(errors="replace")
    return data


def count_words(text: bytes) -> int:
    """A word has two edges. Counting those makes no object for each word, as `split` would."""
    letters = int.from_bytes(text.translate(_IN_A_WORD), "little")
    return (letters ^ letters << 8).bit_count() // 2


def seo(document: Document) -> Seo:
    h1 = document.doc.select_one('h1:not([aria-hidden="true"])')
    text = marked_text(document)
    body = body_text(document)
    words = spaced(text)
    count = count_words(words)
    return Seo(
        title=document.title or "",
        description=meta_tags(document).get("description", "")[:_MAX_DESCRIPTION],
        h1=heading_text(h1) if h1 else "",
        word_count=count if body == text else count_words(spaced(body)),
        article_word_count=count,
        excerpt=" ".join(text.split(maxsplit=_EXCERPT // 2 + 1)[: _EXCERPT // 2 + 1])[:_EXCERPT],
        fingerprint=fingerprint(words) if count >= MIN_WORDS else None,
    )
