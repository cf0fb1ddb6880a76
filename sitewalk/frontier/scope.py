"""Whether a URL belongs in the crawl: small rules in order, and the deciding one is recorded."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection

from sitewalk.config.crawling import ScopeOptions
from sitewalk.frontier.sites import Sites
from sitewalk.standards.bases import path_under
from sitewalk.standards.patterns import Patterns
from sitewalk.standards.urls import hostname_of
from sitewalk.tasks import KINDS, SEEDS, Found, Skip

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
    "login": "the login page",
    "not_cached": "not in --cache",
    "robots": "disallowed by robots.txt",
    "robots_unreachable": "robots.txt never answered",
}
"""Each reason as it is stored, and as it is shown."""

SETTLED_REASONS = ("robots", "robots_unreachable", "logout", "not_cached")
"""Meeting the URL again cannot change these. For the others it may: a better link, a handler."""


class Scope:
    """Says whether a URL belongs in the crawl, and if not, which rule keeps it out."""

    def __init__(self, options: ScopeOptions, sites: Sites, bases: Collection[str] = ()) -> None:
        self._options = options
        self._bases = {hostname_of(base): base for base in bases}
        self._sites = sites
        self._include = Patterns(options.include)
        self._exclude = Patterns(options.exclude)
        rules: list[tuple[object, Callable[[Found, int], Skip | None]]] = [
            (self._exclude, self._excluded),
            (bases, self._beside_a_folder),
            (options.scope != "all", self._elsewhere),
            (self._include, self._not_included),
            (options.max_depth is not None, self._too_deep),
            (options.obey_nofollow, self._nofollow),
            (not options.single_depth, self._trapped),
        ]
        self._rules = [rule for applies, rule in rules if applies]

    def add_rule(self, rule: Callable[[Found, int], Skip | None]) -> None:
        """It goes first: a URL that is only out of scope may still be checked."""
        self._rules.insert(0, rule)

    def judge(self, found: Found, depth: int) -> Skip | None:
        for rule in self._rules:
            if skip := rule(found, depth):
                return skip
        return None

    def _excluded(self, found: Found, depth: int) -> Skip | None:
        pattern = self._exclude.match(found.url)
        return Skip("exclude", pattern) if pattern else None

    def _beside_a_folder(self, found: Found, depth: int) -> Skip | None:
        """The folder answered for that host's robots.txt, so its server's rules are not known."""
        base = self._bases.get(hostname_of(found.url))
        is_beside = base and path_under(base, found.url) is None
        return Skip("scope", "not under --base") if is_beside else None

    def _elsewhere(self, found: Found, depth: int) -> Skip | None:
        scope = self._options.scope
        if found.anywhere or self._sites.contains(found.url, scope):
            return None
        if KINDS[found.kind].is_check and self._options.check_external:
            return None
        return Skip("scope", f"not on a seed's {scope}")

    def _not_included(self, found: Found, depth: int) -> Skip | None:
        if found.via in SEEDS or not KINDS[found.kind].is_page or self._include.match(found.url):
            return None
        return Skip("include", ", ".join(self._options.include))

    def _too_deep(self, found: Found, depth: int) -> Skip | None:
        most = self._options.max_depth
        return Skip("depth", f"deeper than {most}") if most is not None and depth > most else None

    def _nofollow(self, found: Found, depth: int) -> Skip | None:
        return Skip("nofollow") if found.nofollow else None

    def _trapped(self, found: Found, depth: int) -> Skip | None:
        if found.via == "link" and KINDS[found.kind].is_page:
            return _past_a_cap(found.url, depth, self._options)
        return None


MAX_LINK_DEPTH = 1000
"""Applies unless the user sets a depth."""


def _past_a_cap(url: str, depth: int, options: ScopeOptions) -> Skip | None:
    """Caps that end a crawl of a site that makes up URLs for ever."""
    if len(url) > options.max_url_length:
        return Skip("url_length", f"longer than {options.max_url_length} characters")
    if depth > MAX_LINK_DEPTH and options.max_depth is None:
        return Skip("trap_depth", f"more than {MAX_LINK_DEPTH} links from a seed")
    if url.count("/") - 2 > options.max_repeats:
        segment, count = Counter(url.partition("?")[0].split("/")[3:]).most_common(1)[0]
        if count > options.max_repeats:
            return Skip("repeated_segments", f"/{segment} appears {count} times")
    return None
