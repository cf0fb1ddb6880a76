"""The URLs in CSS, found in one pass by the token rules of CSS Syntax Level 3."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from sitewalk.standards.charsets import decode

_ESCAPE = r"\\(?:[0-9a-fA-F]{1,6}+[ \t\n]?+|[^\n])"
_STRING = rf"""(?P<quote>["'])(?P<string>(?:[^"'\\\n]++|{_ESCAPE}|\\\n|(?!(?P=quote))["'])*+)"""
_TOKEN = re.compile(
    rf"/\*.*?(?:\*/|\Z)|{_STRING}(?P<closed>(?P=quote))?"
    rf"|(?P<name>[@#]?(?:[^\0-,./:-@\[-^`{{-\x7f]++|{_ESCAPE})++)(?P<call>\()?|(?P<mark>[(){{}};])",
    re.S | re.A,
)
_COMMENT_OR_STRING = re.compile(rf"/\*.*?(?:\*/|\Z)|{_STRING}(?P=quote)?", re.S)
_QUOTE_FOLLOWS = re.compile(r"""[ \t\n]*+["']""")
_TO_BRACKET = re.compile(r"(?:[^)\\]++|\\.?)*+", re.S)
_BARE_URL = re.compile(rf"""[ \t\n]*+((?:[^\0- "'(\\\x7f]++|{_ESCAPE})*+)[ \t\n]*+""")
_ESCAPED = re.compile(r"\\(?:([0-9a-fA-F]{1,6})[ \t\n]?|\n|(.))")
_MAY_HOLD_URLS = re.compile(r"url\(|@import|image-set\(|\\", re.I)
_ROOTED = re.compile(r"/|https?://", re.I)
_CHARSET = re.compile(rb'@charset "([ !#-~]{1,40})";')
_UNSAFE = re.compile(r"""[\0- "'()<\\]""")
_TAKE_STRINGS = ("url", "image-set", "-webkit-image-set")
_NEVER_LOADED = ("behavior", "-ms-behavior", "_behavior", "-moz-binding")


class CssUrl(NamedTuple):
    href: str
    line: int
    """From 1."""
    is_import: bool


def decode_css(body: bytes, declared: str | None, of_page: str = "utf-8") -> str:
    """Decode by the BOM, the header or `@charset`, or else as UTF-8, or as its page is."""
    rule = _CHARSET.match(body)
    named = rule[1].decode() if rule and not rule[1].lower().startswith(b"utf-16") else None
    css = decode(body, declared or named or "utf-8")
    if "\ufffd" in css and not (declared or named):
        return decode(body, of_page)
    return css


def css_urls(css: str) -> Iterator[CssUrl]:
    """Yield what a stylesheet or a `style` may load: `url()`, `image-set()` and `@import`."""
    if not _MAY_HOLD_URLS.search(css):
        return
    css = css.replace("\r\n", "\n").replace("\r", "\n")
    line = 1
    counted = 0
    for written, at, head in _candidates(css.replace("\f", "\n")):
        href = _unescaped(written).strip(" \t\n")
        if _is_loaded(href, head):
            line += css.count("\n", counted, at)
            counted = at
            yield CssUrl(href, line, head == "@import")


def with_css_urls(css: str, change: Callable[[str], str]) -> str:
    """Return the CSS, with what `change` makes of each URL that `css_urls` finds."""
    css = re.sub(r"\r\n?|\f", "\n", css)
    parts = list[str]()
    done = 0
    for written, at, head in _candidates(css):
        href = _unescaped(written).strip(" \t\n")
        if _is_loaded(href, head) and (new := change(href)) != href:
            start = at + 1 if css[at] in "\"'" else css.index(written, css.index("(", at) + 1)
            parts += css[done:start], _UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", new)
            done = start + len(written)
    return "".join(parts) + css[done:]


def style_rules(css: str) -> Iterator[tuple[str, str, bool]]:
    """Yield each innermost rule's selectors and declarations, and whether another holds it."""
    css = _COMMENT_OR_STRING.sub(" ", css)
    heads: list[str] = []
    start = 0
    is_innermost = False
    for brace in re.finditer("[{}]", css):
        text = css[start : brace.start()]
        start = brace.end()
        if brace[0] == "{":
            heads.append(text.rpartition(";")[2])
        elif heads:
            head = heads.pop()
            if is_innermost:
                yield head, text, bool(heads)
        is_innermost = brace[0] == "{"


def _candidates(css: str) -> Iterator[tuple[str, int, str]]:
    """Yield each URL, its offset, and the property or at-keyword that starts its statement."""
    at = 0
    head = ""
    calls: list[str] = []
    while token := _TOKEN.search(css, at):
        at = token.end()
        kind = token.lastgroup
        found = None
        if kind == "name":
            head = head or _unescaped(token[0]).lower()
        elif kind == "call":
            name = _unescaped(token["name"]).lower()
            if name == "url" and not _QUOTE_FOLLOWS.match(css, at):
                found, at = _bare_url(css, at)
            else:
                calls.append(name)
        elif kind == "closed":
            takes_url = calls[-1] in _TAKE_STRINGS if calls else head == "@import"
            if takes_url:
                found = token["string"]
        elif token[0] == "(":
            calls.append("")
        elif token[0] == ")":
            del calls[-1:]
        elif kind == "mark":
            head = ""
            calls = []
        if found is not None:
            yield found, token.start(), head
            if head == "@import":  # what follows is a condition
                head = "@media"


def _bare_url(css: str, start: int) -> tuple[str | None, int]:
    """Return an unquoted URL, unless it is malformed or cut off, and the offset after it."""
    rest = _TO_BRACKET.match(css, start)
    end = rest.end() if rest else start
    url = _BARE_URL.fullmatch(css, start, end) if end < len(css) else None
    return url[1] if url else None, end + 1


def _is_loaded(href: str, head: str) -> bool:
    # U+FFFD stands for bytes in an encoding that we were not told.
    if not href or href.startswith("#") or "\ufffd" in href or head in _NEVER_LOADED:
        return False
    if head.startswith("--"):  # a relative URL is resolved where the variable is used
        return bool(_ROOTED.match(href))
    return head == "@import" or not head.startswith("@")  # as in @namespace and @supports


def _unescaped(text: str) -> str:
    return _ESCAPED.sub(_character, text) if "\\" in text else text


def _character(escape: re.Match[str]) -> str:
    if not escape[1]:
        return escape[2] or ""
    code = int(escape[1], 16)
    return chr(code) if 0 < code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF else "\ufffd"
