"""Whether a page that answers 2xx is an error page. The audit and the link check both ask here.

There are two signs: the page says so, or its host gives the same page for a made-up URL.
"""

from __future__ import annotations

import re
from enum import Enum
from urllib.parse import unquote

from sitewalk.extract.content import page_text
from sitewalk.extract.document import Document
from sitewalk.extract.shell import looks_like_shell
from sitewalk.standards.urls import target_of

MADE_UP = "sitewalk-no-such-page-"
"""How the last part of a made-up URL starts."""

_TITLE_PARTS = re.compile(r" [-|–—·•»]+ |: ")
_NOT_FOUND = re.compile(
    r"(?:oops\W+|sorry\W+)?(?:(?:error )?404(?: error)?\W*|(?:(?:error )?404\W+)?(?:"
    r"(?:page |file |product |article )?not found|nothing found"
    r"|(?:that|this|the) page (?:can.?t|cannot|could not) be found"
    r"|(?:(?:that|this|the) )?page (?:does not|doesn.t) exist"
    r"|seite nicht gefunden|page introuvable|página n[oã]o? encontrada|pagina non trovata"
    r")\W*(?:404\W*)?)",
    re.I,
)
_MAX_NOT_FOUND_WORDS = 150
"""A longer page with such a heading is an article about the error."""
_GATE = re.compile(
    r"log-?[io]n|sign-?_?in|consent|captcha|challenge"
    r"|(?<![a-z])(?:sso|o?auth(?:enticat[a-z]+|ori[sz][a-z]+)?)(?![a-z])",
    re.I,
)
_MAX_LOGIN_TEXT = 1000


def says_not_found(heading: str) -> bool:
    """Return whether a title or an h1 is that of an error page."""
    return any(map(_NOT_FOUND.fullmatch, _TITLE_PARTS.split(heading[:200])))


def error_heading(title: str, h1: str, word_count: int) -> str | None:
    """Describe the heading by which a page says that it is an error page, if it does."""
    if word_count >= _MAX_NOT_FOUND_WORDS:
        return None
    for name, heading in (("title", title), ("h1", h1)):
        if says_not_found(heading):
            return f'its {name} is "{heading[:200]}"'
    return None


class CatchAll(Enum):
    """What the page is that a host gives for any URL."""

    ERROR = "error"
    SHELL = "shell"
    GATE = "gate"
    """A login, a consent page or a bot challenge."""


class VisiblePage:
    """What a visitor sees of a page, less its own URL."""

    def __init__(self, url: str, size: int, document: Document) -> None:
        self.url = url
        self.size = size
        self.title = without_url(url, document.title or "")
        self.text = without_url(url, page_text(document))
        self._is_shell = looks_like_shell(document)
        self._has_password = document.doc.select_one("input[type=password]") is not None

    def looks_like(self, other: VisiblePage) -> bool:
        return self.title == other.title and self.text == other.text

    def as_catch_all(self) -> CatchAll:
        """Return what this page is, given that a made-up URL led to it."""
        if self._is_shell:
            return CatchAll.SHELL
        if self._is_gate() and not says_not_found(self.title):
            return CatchAll.GATE
        return CatchAll.ERROR

    def _is_gate(self) -> bool:
        address = self.url.partition("?")[0]
        was_redirected = MADE_UP not in address
        if was_redirected and _GATE.search(address):
            return True
        if _GATE.search(self.title):
            return True
        return self._has_password and len(self.text) < _MAX_LOGIN_TEXT


def without_url(url: str, text: str) -> str:
    """Remove a URL, its path and its last part from a text, as error pages often repeat them."""
    target = target_of(url)
    path = target.partition("?")[0]
    for part in (url, target, path, path.strip("/"), path.rstrip("/").rpartition("/")[2]):
        for spelling in {part, unquote(part)} - {"", "/"}:
            text = re.sub(rf"(?<![\w-]){re.escape(spelling)}(?![\w-])", "", text, count=3)
    return " ".join(text.split())
