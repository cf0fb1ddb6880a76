"""The basics that a search engine reads: title, description, h1 and how much there is to read."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from sitewalk.extract.content import body_text, marked_text
from sitewalk.extract.details import Seo
from sitewalk.extract.headings import heading_text
from sitewalk.extract.meta import meta_tags
from sitewalk.extract.minhash import fingerprint

if TYPE_CHECKING:
    from sitewalk.extract.document import Document

_EXCERPT = 300
_MAX_DESCRIPTION = 1000
_UNSPACED = "([\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0002ffff])"
_UNSPACED_LEADS = b"\xe3\xe4\xe5\xe6\xe7\xe8\xe9\xf0"
"""What those characters start with in UTF-8. Bytes are far quicker to look for."""
_OTHER_SPACES = (
    "\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009"
    "\u200a\u2028\u2029\u202f\u205f\u3000"
)
"""What `str.split` takes for a space, and `bytes.split` does not."""


def words_of(text: str) -> list[bytes]:
    """In UTF-8, with ASCII in lower case. Each Chinese or Japanese character counts as a word."""
    for space in filter(text.__contains__, _OTHER_SPACES):
        text = text.replace(space, " ")
    data = text.encode(errors="replace")
    if any(map(data.__contains__, _UNSPACED_LEADS)):
        data = " ".join(re.split(_UNSPACED, text)).encode(errors="replace")
    return data.lower().split()


def seo(document: Document) -> Seo:
    h1 = document.doc.select_one('h1:not([aria-hidden="true"])')
    text, body = marked_text(document), body_text(document)
    words = words_of(text)
    return Seo(
        title=document.title or "",
        description=meta_tags(document).get("description", "")[:_MAX_DESCRIPTION],
        h1=heading_text(h1) if h1 else "",
        word_count=len(words if body == text else words_of(body)),
        article_word_count=len(words),
        excerpt=" ".join(text.split(maxsplit=_EXCERPT)[:_EXCERPT])[:_EXCERPT],
        fingerprint=fingerprint(words),
    )
