"""Crawled text stays text, and secrets stay hidden, wherever either is shown."""

from __future__ import annotations

import re
from collections.abc import Callable
from hashlib import blake2b
from typing import Literal
from urllib.parse import unquote

# C0 and C1 controls, lone surrogates, and the marks that reverse the direction of text.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")
_USERINFO = re.compile(r"(?<=://)[^/\s]*@|^[^/\s:@]*:[^/\s]*@")
_LOOSE_USERINFO = re.compile(r"^((?:[^/@]*//)?+)[^/@:[]*:(?!\d+/).*@")
_API_KEY = re.compile(r"([?&][\w-]*(?:key|token|secret|password|auth)=)[^&\s]*", re.I)
_PASSWORD = re.compile(r"(?i)(password=)(?!…)[^&\s#]+")
_NEGATIVE_NUMBER = re.compile(r"-\.?[0-9]+(?:[.,][0-9]+)*(?:[eE][-+]?[0-9]+)?")

# A parameter of a URL as it stands alone, in HTML, in JSON, or inside another URL.
_PARAMETER = re.compile(
    r"""(?:\?|&(?:amp;|\#0*38;|\#x26;)*|\\+u0026(?:amp;)?) ([\w.\[\]-]{3,40}) =
        ((?: [^\s?&\#"'`<>()\[\]{}\\;,*] | \\/ ){6,})
    | %(?:25)*(?:3F|26) ([\w.-]{3,40}) %(?:25)*3D
        ((?: (?!%(?:25)*2[36]) [\w.~%+-] ){6,})""",
    re.I | re.X,
)
# A part of a path after the word that names it, as in `/form_key/…` or Django's `/reset/MQ/…`.
_IN_PATH = re.compile(
    r"""(?:/|%2F)
        (?: (?:\w{1,12}[_-])?(?:token|key|nonce|secret|reset) | reset[_-]password | magic[_-]?link
          | invit(?:e|ations?) | confirm | verify | activate | unsubscribe )
        (?:\\?/|%2F) (?:\w{1,8}(?:\\?/|%2F))? (?!0x) ([a-z0-9_-]{16,})""",
    re.I | re.X,
)
_GENERATED = re.compile(
    r"[a-z]\d+[a-z]+\d|\d[a-z]+\d+[a-z]|(?:[A-Z][a-zA-Z0-9]{0,3}){4}|[\da-f]{12}"
)
"""Tells a token from a title, such as `how-to-use-oauth2`."""
_TOKEN_NAME = re.compile(r"token|nonce|[cx]srf|sesskey|sectok|form_?(?:key|hash)|^sesc$", re.I)
_CURSOR_NAME = re.compile(r"page|paging|pagination|next|prev|continu|cursor|skip|sync", re.I)
_KEY_NAME = re.compile(
    r"(?:api|access|auth|private|secret|feed)[_-]?key|secret|passw(?:or)?d|signature|^jwt$", re.I
)
_VAGUE_NAME = re.compile(r"(?:^|[_-])(?:key|auth|sig)$", re.I)
_RANDOM = re.compile(r"(?=.*\d)(?=.*[a-z]).{16,}", re.I)
PLACEHOLDER = re.compile(r"\*\*\*[0-9a-f]{10}")
"""Stands for a token. Its digits tell two tokens apart, so that URLs keep their identity."""


def printable(text: str) -> str:
    """Make text one line that cannot move a terminal's cursor, colour it, or command CI."""
    text = text.replace("##[", "## [").replace("##vso[", "## vso[")
    return _UNPRINTABLE.sub(lambda match: " " if match[0].isspace() else "\ufffd", text)


def redact(text: str) -> str:
    """Hide the credentials and tokens of any URL in the text."""
    return hide_tokens(_PASSWORD.sub(r"\1***", _USERINFO.sub("***@", text)))


def token_kind(name: str, value: str) -> Literal["token", "key"] | None:
    """Say whether a URL's parameter is a secret: a `token` may allow an action, a `key` a read."""
    if _TOKEN_NAME.search(name):
        is_plural = name.lower().endswith("tokens")
        return None if is_plural or _CURSOR_NAME.search(name) else "token"
    if _KEY_NAME.search(name) or (_VAGUE_NAME.search(name) and _RANDOM.match(value)):
        return "key"
    return None


def placeholder_of(token: str) -> str:
    """Return what stands for a token, however its characters were escaped."""
    if PLACEHOLDER.fullmatch(token):
        return token
    plain = unquote(token.replace("\\/", "/")).replace(" ", "+")
    return "***" + blake2b(plain.encode("utf-8", "replace"), digest_size=5).hexdigest()


def hide_tokens(text: str, stand_in: Callable[[str], str] = placeholder_of) -> str:
    """Hide the tokens of every URL in a text, which may be HTML or JSON."""

    def hide(match: re.Match[str]) -> str:
        name = match[1] or match[3]
        value = match[2] or match[4]
        if token_kind(name, value) is None:
            inner = hide_tokens(value, stand_in) if match[2] else value
            return match[0].removesuffix(value) + inner
        return match[0].removesuffix(value) + stand_in(value)

    def hide_in_path(match: re.Match[str]) -> str:
        value = match[1]
        if not _GENERATED.search(value):
            return match[0]
        return match[0].removesuffix(value) + stand_in(value)

    return _IN_PATH.sub(hide_in_path, _PARAMETER.sub(hide, text))


def tokens_in(url: str) -> dict[str, str]:
    """Return a URL's tokens, by their placeholders."""
    tokens = {}

    def note(token: str) -> str:
        tokens[placeholder_of(token)] = token
        return token

    hide_tokens(url, note)
    return tokens


def redact_written(url: str) -> str:
    """Hide the credentials of one URL that may be invalid, as with a `/` in its password."""
    return redact(_LOOSE_USERINFO.sub(r"\1***@", url))


def redact_api_keys(text: str) -> str:
    """Hide credentials, and the keys that APIs take in the query."""
    return _API_KEY.sub(r"\1***", redact(text))


def spreadsheet_cell(text: str) -> str:
    """Escape a cell, so that no spreadsheet runs it as a formula."""
    if _NEGATIVE_NUMBER.fullmatch(text):
        return text
    risky = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return "'" + text if risky else text


def counted(count: int, noun: str) -> str:
    """`1 page`, `1,200 pages`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def and_more(text: str, others: int) -> str:
    """`a.pdf and 2 more`, or only `a.pdf`."""
    return f"{text} and {others:,} more" if others > 0 else text


def with_detail(text: str, detail: str | None) -> str:
    """`excluded (/cart)`, or only `excluded`."""
    return f"{text} ({detail})" if detail else text
