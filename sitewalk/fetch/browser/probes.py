"""`--render-js-auto`: learning from a few pages of each template whether scripts add anything."""

from __future__ import annotations

import asyncio
import re
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field

from cachetools import LRUCache

from sitewalk.extract.content import page_text
from sitewalk.extract.document import Document
from sitewalk.extract.links import find_urls
from sitewalk.extract.shell import scripts_of
from sitewalk.extract.template import Templates, signature
from sitewalk.fetch.protocol import FetchResponse
from sitewalk.standards.urls import origin_of

PROBES = 3
"""How many pages of a template are rendered before it is taken for static."""
_FIRST_RECHECK = 16
_MAX_KINDS = 10_000
_MAX_SOURCE = 20_000
_LITERAL = re.compile(r""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?""")
_CALL = re.compile(r"\b([A-Za-z_]\w*+)\(")


@dataclass
class Evidence:
    """What is known of the pages that have one template and the same scripts."""

    pages: int = 0
    idle_renders: int = 0
    needs_browser: bool = False
    probing: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Held during a probe, so that the pages behind it can use what it shows."""

    def is_probe_due(self) -> bool:
        """Count a page. A static template is tried again at its 16th, its 32nd and so on."""
        self.pages += 1
        is_recheck = self.pages >= _FIRST_RECHECK and self.pages.bit_count() == 1
        return self.idle_renders < PROBES or is_recheck

    def learn(self, plain: Document, rendered: FetchResponse) -> None:
        if _adds_content(plain, rendered):
            self.needs_browser = True
        else:
            self.idle_renders += 1


class Probes:
    """One consumer's evidence. If it is lost, a few more pages are rendered."""

    def __init__(self) -> None:
        self._templates = Templates()
        self._evidence: LRUCache[Hashable, Evidence] = LRUCache(_MAX_KINDS)

    def evidence_for(self, page: Document) -> Evidence:
        kind = (origin_of(page.url), self._templates.of(signature(page)), _scripts(page))
        return self._evidence.setdefault(kind, Evidence())


def _scripts(page: Document) -> int:
    """Hash the files that a page runs and the functions that it calls, but not their data."""
    names = set()
    for script in scripts_of(page):
        if source := script.attr("src"):
            names.add(source.partition("?")[0].rpartition("/")[2])
        else:
            names.update(_CALL.findall(_LITERAL.sub("", script.text[:_MAX_SOURCE])))
    return hash(frozenset(names))


def _adds_content(plain: Document, response: FetchResponse) -> bool:
    if response.body is None:  # its scripts lead elsewhere
        return True
    rendered = Document(plain.url, response.body, response.status, response.headers)
    if set(find_urls(rendered)) - {plain.url, *find_urls(plain)}:
        return True
    return bool(_letters(rendered) - _letters(plain))


def _letters(page: Document) -> Counter[str]:
    """Count letters and not words, since styles decide where a word ends."""
    return Counter(filter(str.isalnum, f"{page.title or ''}{page_text(page)}"))
