"""Gaps in words for a reader who has no command line, as in the web app and MCP."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from sitewalk.gaps import Gap
from sitewalk.safetext import counted
from sitewalk.store.coverage import UNFINISHED

_BY_CODE = {
    UNFINISHED: "the crawl stopped or still runs, with {urls} queued",
    "depth": "the crawl skipped {urls} past its depth limit",
    "url_length": "the crawl skipped {urls} past its limit on a URL's length",
    "repeated_segments": "the crawl skipped {urls} with a path that repeats itself",
    "domain_limit": "the crawl skipped {urls} past its limit for one domain",
    "max_links": "the crawl skipped {urls} on pages with too many links",
    "not_cached": "the crawl was offline, and its cache lacked {urls}",
}
_FLAG = r"(?<![^\s(])--[a-z][a-z-]*"
_ADVICE = re.compile(rf" \([^()]*{_FLAG}[^()]*\)|[;:] (?:(?![;:] ).)*{_FLAG}(?:(?![;:] ).)*")
"""A bracket or a clause that names a flag."""


def describe(gap: Gap) -> str:
    """Word a gap by its code. Any other has its own message, less its advice about flags."""
    if gap.code in _BY_CODE:
        return _BY_CODE[gap.code].format(urls=counted(gap.count, "URL"))
    return without_flags(gap.message)


def without_flags(message: str) -> str:
    plain = _ADVICE.sub("", message)
    return re.sub(_FLAG, lambda flag: flag[0].removeprefix("--"), plain)


def besides(gaps: Sequence[Gap], sentences: Iterable[str]) -> list[str]:
    """Return the sentences that do not repeat one of the gaps."""
    return [
        each for each in sentences if not any(gap.message.removesuffix(".") in each for gap in gaps)
    ]
