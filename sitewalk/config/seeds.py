"""Seeds, as users type them, and the addresses at which folders are served."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import Any

from sitewalk.config.values import Type
from sitewalk.errors import UsageError
from sitewalk.safetext import printable, redact_written
from sitewalk.standards.urls import origin_of, resolve_url, route_of, target_of

MAX_SEED_LENGTH = 65_000
HTML_ENDINGS = (".html", ".htm", ".xhtml")
MARKDOWN_ENDINGS = (".md", ".markdown", ".mdx")

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*):(?://|(?![^/]*@|\d+(?:[/?#]|$)))|(mailto):")
_PATH_START = re.compile(r"\.|/(?!/)|file:(?!\d+(?:/|$))", re.I)
_HOSTNAME = re.compile(r"https?://(?:[^/@]*@)?(?:\[[^/]+\]|(?:[\w-]+\.)*[\w-]+\.?)(?::\d+)?/")
_LOCAL_PATH = re.compile(r"[.\\]|/(?!/)")
_MISTYPED_SCHEME = re.compile(r"http://https?//")
BLANKS = " \t\xa0\u200b\u3000"


def is_path(seed: object) -> bool:
    """Tell whether a seed names a file or folder.

    `example.com` is a host even where a folder has that name, and so is `//example.com`.
    """
    if not isinstance(seed, str):
        return isinstance(seed, os.PathLike)
    if _PATH_START.match(seed) or os.path.splitdrive(seed)[0][1:] == ":":
        return True
    return seed.lower().endswith(HTML_ENDINGS + MARKDOWN_ENDINGS) and os.path.isfile(seed)


def path_hint(words: Iterable[object]) -> str:
    """Word a hint for a failure, if a word that was taken for a host may have been a path."""
    for word in words:
        if not isinstance(word, str) or is_path(word):
            continue
        if os.path.isdir(word):
            return f"; for the folder, write ./{word}"
        if word.lower().endswith(HTML_ENDINGS + MARKDOWN_ENDINGS) and ":" not in word:
            return f"; {word} was taken for a URL, as there is no such file"
    return ""


def parse_seed(text: str, *, route: bool = False) -> str:
    """Return the URL that a seed means. `example.com` and `localhost:8000` mean `http://`."""
    text = text.strip().strip(BLANKS)
    shown = quoted(text)
    scheme = _SCHEME.match(text)
    if scheme and (scheme[1] or scheme[2]).lower() not in ("http", "https"):
        raise UsageError(f"{shown} is not a valid seed: only http and https URLs can be crawled")
    if len(text) > MAX_SEED_LENGTH:
        raise UsageError(f"{shown}… is not a valid seed: it is over {MAX_SEED_LENGTH:,} characters")
    url = None
    if not _LOCAL_PATH.match(text):
        url = resolve_url(None, text if scheme else f"http://{text}")
    if url is None or not _HOSTNAME.match(url) or _MISTYPED_SCHEME.match(url):
        raise UsageError(f"{shown} is not a valid seed: expected a URL such as https://example.com")
    return url + route_of(text) if route else url


def quoted(text: str) -> str:
    """Quote what a user wrote for an error message, without any password."""
    return repr(printable(redact_written(text))[:200])


def _base(value: Any) -> str:
    expected = "the URL at which the folder is served, such as https://example.com/docs/"
    if not isinstance(value, str):
        raise ValueError(expected)
    try:
        url = parse_seed(value)
    except UsageError:
        raise ValueError(expected) from None
    if "?" in url:
        raise ValueError(expected)
    return origin_of(url) + target_of(url).removesuffix("index.html").rstrip("/") + "/"


def _folders(value: Any) -> dict[str, dict[str, Any]]:
    try:
        return {
            _base(base): {**each, "path": os.path.realpath(each["path"])}
            for base, each in value.items()
        }
    except (AttributeError, KeyError, TypeError):
        raise ValueError("a mapping from base URLs to their `path` and `is_build`") from None


BASE = Type(_base, "URL", "str")
FOLDERS = Type(_folders, "", "Mapping[str, Mapping[str, Any]]")
