"""Crawled text stays text, and secrets stay hidden, wherever either is shown."""

from __future__ import annotations

import re

# C0 and C1 controls, lone surrogates, and the marks that reverse the direction of text.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")
_USERINFO = re.compile(r"(?<=://)[^/\s]*@|^[^/\s:@]*:[^/\s]*@")
_LOOSE_USERINFO = re.compile(r"^((?:[^/@]*//)?+)[^/@:[]*:(?!\d+/).*@")
_API_KEY = re.compile(r"([?&][\w-]*(?:key|token|secret|password|auth)=)[^&\s]*", re.I)
_PASSWORD = re.compile(r"(?i)(password=)(?!…)[^&\s#]+")


def printable(text: str) -> str:
    """Make text one line that cannot move a terminal's cursor, colour it, or command CI."""
    text = text.replace("##[", "## [").replace("##vso[", "## vso[")
    return _UNPRINTABLE.sub(lambda match: " " if match[0].isspace() else "\ufffd", text)


def redact(text: str) -> str:
    """Hide the credentials of any URL in the text."""
    return _PASSWORD.sub(r"\1***", _USERINFO.sub("***@", text))


def redact_written(url: str) -> str:
    """Hide the credentials of one URL that may be invalid, as with a `/` in its password."""
    return redact(_LOOSE_USERINFO.sub(r"\1***@", url))


def redact_api_keys(text: str) -> str:
    """Hide credentials, and the keys that APIs take in the query."""
    return _API_KEY.sub(r"\1***", redact(text))


def spreadsheet_cell(text: str) -> str:
    """Escape a cell, so that no spreadsheet runs it as a formula."""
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
