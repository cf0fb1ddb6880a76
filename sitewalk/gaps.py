"""What a crawl did not see: the reasons for which a URL is skipped, and the record of a gap."""

from __future__ import annotations

from msgspec import Struct

SKIP_REASONS = {
    "scope": "out of scope",
    "exclude": "excluded",
    "include": "not included",
    "depth": "past --max-depth",
    "nofollow": "marked nofollow",
    "single_depth": "listed, not fetched",
    "url_length": "past --max-url-length",
    "repeated_segments": "past --max-repeats",
    "trap_depth": "more than 1,000 links deep",
    "trap": "in an endless family",
    "domain_limit": "past --max-pages-per-domain",
    "max_links": "past --max-links",
    "logout": "would log out",
    "action": "may change something",
    "login": "the login page",
    "not_cached": "not in --cache",
    "robots": "disallowed by robots.txt",
    "robots_unreachable": "robots.txt never answered",
}
"""Each reason as it is stored, and as it is shown."""

SETTLED_REASONS = ("robots", "robots_unreachable", "logout", "action", "not_cached")
"""Meeting the URL again cannot change these. For the others it may: a better link, a handler."""

BOUNDARY_REASONS = (
    "scope",
    "exclude",
    "include",
    "nofollow",
    "robots",
    "logout",
    "action",
    "login",
)
"""These draw the bounds of what is crawled. Any other reason leaves a gap inside those bounds."""

SKIP_OPTIONS = {
    "depth": "max_depth",
    "single_depth": "single_depth",
    "url_length": "max_url_length",
    "repeated_segments": "max_repeats",
    "trap_depth": "max_depth",
    "trap": "follow_traps",
    "domain_limit": "max_pages_per_domain",
    "max_links": "max_links",
    "not_cached": "offline",
}
"""The option that decides each reason that leaves a gap."""


class Gap(Struct, frozen=True, omit_defaults=True):
    """Something that a crawl should have seen, and did not."""

    code: str
    """Names its kind, for programs."""
    message: str
    count: int = 0
    """How many URLs it is known to cover."""
    examples: tuple[str, ...] = ()
    option: str | None = None
    """The option that would close it."""
    is_limit: bool = False
    """The user asked for it, or no crawl could close it. Any other gap keeps a report from passing.

    A report with only such gaps passes in part, and names them.
    """
