"""What a word is. Pages, queries and snippets all go through here, so every back end agrees.

The index holds what this module makes: a change to `words` needs a migration step that calls
`rebuild_search_index`.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import lru_cache
from urllib.parse import unquote

from sitewalk.store.names import anchor_names, anchors_of, heading_names, headings_of
from sitewalk.tasks import Record

UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u3005-\u3007\u3040-\u31ff\u3400-\u9fff"
    "\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff"
)
"""Thai, Lao, Burmese, Khmer, Korean, Japanese and Chinese put no space around a word. Each of their
characters is indexed as a word, and a run of them is looked for as a phrase."""

_UNSPACED_RUN = f"[{UNSPACED}]+"  # slow to compile, so that is left until it is needed
_ASCII_BYTES = bytes(range(128))
_INVISIBLE = "\xad\u200c\u200d\u2060\ufeff"
_MAY_COMPOSE = re.compile("[^\x80-\xac\xae-\u02ff\u2010-\u2027]")
"""`composed` changes nothing in Latin letters, dashes and quotation marks."""
_FOLD_ASCII = bytes(
    code if code > 127 else ord(chr(code).lower() if chr(code).isalnum() else " ")
    for code in range(256)
)

PageWords = tuple[int, str, str, str, str]
"""A page's `seq`, the words of its title, its URL and its text, and its names as tokens."""

MAX_NAME = 100
"""Characters."""
_MOST_NAMES = 2000
"""Of a page's headings, and of its anchors."""


class _Folds(dict[int, str]):
    """The one character that the index has for each code point, worked out when first met."""

    def __missing__(self, code: int) -> str:
        char = chr(code)
        plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", char).casefold())
        plain = unicodedata.normalize("NFC", plain)
        if unicodedata.category(char)[0] not in "LNM" or "\ufe00" <= char <= "\ufe0f":
            plain = " "
        elif len(plain) != 1:  # PostgreSQL takes ½ for a word only in some locales
            plain = " " if unicodedata.category(char) == "No" else char.lower()[0]
        if code < 0x10000:  # which bounds the table
            self[code] = plain
        return plain


_FOLDS = _Folds()


def composed(text: str) -> str:
    """Spell the text one way: accents joined to their letters, and no invisible characters."""
    if text.isascii():
        return text
    for char in _INVISIBLE:
        text = text.replace(char, "")
    return unicodedata.normalize("NFC", text)


def folded(text: str) -> str:
    """Drop case and accents, and put a space for all but letters and digits. Nothing moves."""
    return _folded(text, _beyond_ascii(text))


def _folded(text: str, beyond_ascii: str) -> str:
    unusual = set(beyond_ascii)
    if len(unusual) > 60:
        text = text.translate(_FOLDS)
    else:  # most pages have only a few, and this is ten times quicker
        for char in unusual:
            text = text.replace(char, _FOLDS[ord(char)])
    return text.encode().translate(_FOLD_ASCII).decode()


def words(text: str) -> str:
    """Return the text's words, with spaces between them."""
    if text.isascii():
        return text.encode().translate(_FOLD_ASCII).decode()
    unusual = _beyond_ascii(text)
    if _MAY_COMPOSE.search(unusual):
        text = composed(text)
        unusual = _beyond_ascii(text)
    text = _folded(text, unusual)
    if text.isascii() or not re.search(_UNSPACED_RUN, _beyond_ascii(text)):
        return text
    return re.sub(_UNSPACED_RUN, lambda run: f" {' '.join(run[0])} ", text)


def _beyond_ascii(text: str) -> str:
    """Return the text without its ASCII characters."""
    rest = text.encode(errors="surrogatepass").translate(None, _ASCII_BYTES)
    return rest.decode(errors="surrogatepass")


def name_token(found: Iterable[str]) -> str:
    """Make a whole name one word of the index. No text has that word, since `§` is no letter."""
    return "§" + "§".join(found)


@lru_cache(maxsize=4096)  # a site's template repeats on every page
def _tokens(names_in: Callable[[str], list[str]], text: str) -> str:
    names = [words(name).split() for name in names_in(text) if len(name) <= MAX_NAME]
    return " ".join([name_token(name) for name in names if name])


def _names(record: Record) -> str:
    headings = [record.title or "", *headings_of(record)[:_MOST_NAMES]]
    tokens = [_tokens(heading_names, text) for text in headings]
    anchors = anchors_of(record)[:_MOST_NAMES]
    tokens += [_tokens(anchor_names, text) for text in anchors if len(text) <= MAX_NAME]
    return " ".join(tokens)


def url_words(url: str) -> str:
    return words(unquote(url.partition("://")[2]))


def documents(records: list[Record]) -> list[PageWords]:
    """Return the words to index. Failures are left out, as only they are ever deleted."""
    found = []
    for record in records:
        if record.text is None or record.kind != "page" or record.error:
            continue
        title = words(record.title or "")
        found.append((record.seq, title, url_words(record.url), words(record.text), _names(record)))
    return found
