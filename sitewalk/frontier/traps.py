"""Caps that end a crawl of a site that makes up URLs for ever. They cut only links found by us."""

from __future__ import annotations

from collections import Counter

from sitewalk.config.crawling import ScopeOptions
from sitewalk.tasks import Skip

MAX_LINK_DEPTH = 1000
"""Applies unless the user sets a depth."""


def trap(url: str, depth: int, options: ScopeOptions) -> Skip | None:
    if len(url) > options.max_url_length:
        return Skip("url_length", f"longer than {options.max_url_length} characters")
    if depth > MAX_LINK_DEPTH and options.max_depth is None:
        return Skip("trap_depth", f"more than {MAX_LINK_DEPTH} links from a seed")
    if url.count("/") - 2 > options.max_repeats:
        segment, count = Counter(url.partition("?")[0].split("/")[3:]).most_common(1)[0]
        if count > options.max_repeats:
            return Skip("repeated_segments", f"/{segment} appears {count} times")
    return None
