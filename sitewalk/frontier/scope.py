"""Whether a URL belongs in the crawl: small rules in order, and the deciding one is recorded."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection
from functools import lru_cache

from sitewalk.config.crawling import ScopeOptions
from sitewalk.standards.addresses import is_address, is_public
from sitewalk.standards.bases import path_under
from sitewalk.standards.domains import site_of
from sitewalk.standards.patterns import Patterns
from sitewalk.standards.urls import hostname_of, origin_of, port_of
from sitewalk.tasks import KINDS, SEEDS, Found, Skip

MAX_LINK_DEPTH = 1000
"""Applies unless the user sets a depth."""

Rule = Callable[[Found, int], Skip | None]
"""Gets a URL and its depth."""


class Sites:
    """The seeds' origins, hosts and domains."""

    def __init__(self) -> None:
        self.origins: set[str] = set()
        self._private: dict[str, bool | None] = {}
        """By hostname. None until a consumer has resolved the name."""
        self._ports: set[tuple[str, int]] = set()
        self._domains: set[str] | None = None
        self._private_domains: set[str] | None = None

    def add(self, url: str) -> bool:
        """Add a seed, and return whether its origin is new."""
        origin = origin_of(url)
        hostname = hostname_of(url)
        if origin in self.origins:
            return False
        self.origins.add(origin)
        self._ports.add((hostname, port_of(url)))
        if is_address(hostname):
            self._private.setdefault(hostname, not is_public(hostname))
        else:
            self._private.setdefault(hostname, None)
        self._domains = self._private_domains = None
        return True

    def contains(self, url: str, scope: str) -> bool:
        if scope == "all":
            return True
        if scope == "origin":
            return origin_of(url) in self.origins
        hostname = hostname_of(url)
        if scope == "domain" and _names_a_machine(hostname):
            return (hostname, port_of(url)) in self._ports
        if hostname in self._private:
            return True
        if scope == "host":
            return False
        if self._domains is None:
            self._domains = set(map(site_of, self._private))
        return site_of(hostname) in self._domains

    def is_unresolved(self, hostname: str) -> bool:
        return self._private.get(hostname, False) is None

    def resolved(self, hostname: str, private: bool) -> None:
        """The first answer stands, so a public name that later turns private is refused."""
        if self.is_unresolved(hostname):
            self._private[hostname] = private
            if private:
                self._private_domains = None

    def may_be_private(self, hostname: str) -> bool:
        """A seed may be private, and then so may the rest of its domain."""
        if self._private.get(hostname, False) is not False:
            return True
        if self._private_domains is None:
            self._private_domains = {
                site_of(name) for name, private in self._private.items() if private
            }
        return bool(self._private_domains) and site_of(hostname) in self._private_domains


@lru_cache(maxsize=1024)
def _names_a_machine(hostname: str) -> bool:
    """Return whether a name is a machine's, whose other ports are other programs."""
    return hostname.removesuffix(".") == "localhost" or is_address(hostname)


class Scope:
    """Says whether a URL belongs in the crawl, and if not, which rule keeps it out."""

    def __init__(
        self,
        options: ScopeOptions,
        sites: Sites,
        bases: Collection[str] = (),
        *,
        allow_private: bool = False,
    ) -> None:
        self._allows_private = allow_private
        self._options = options
        self._bases = {hostname_of(base): base for base in bases}
        self._sites = sites
        self._include = Patterns(options.include)
        self._exclude = Patterns(options.exclude)
        rules: list[tuple[object, Rule]] = [
            (self._exclude, self._excluded),
            (bases, self._beside_a_folder),
            (options.scope != "all", self._elsewhere),
            (self._include, self._not_included),
            (options.max_depth is not None, self._too_deep),
            (options.obey_nofollow, self._nofollow),
            (not options.single_depth, self._past_a_cap),
        ]
        self._rules = [rule for applies, rule in rules if applies]
        self._added = 0

    def add_rule(self, rule: Rule) -> None:
        """Add a rule ahead of the scope's own, since a URL that is out of scope may be checked."""
        self._rules.insert(self._added, rule)
        self._added += 1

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
        if self._may_be_on_any_host(found):
            return None
        if scope == "domain" and self._sites.contains(found.url, "host"):
            return Skip("scope", "not on a seed's port")
        return Skip("scope", f"not on a seed's {scope}")

    def _may_be_on_any_host(self, found: Found) -> bool:
        """The guard refuses other private hosts, but it would let a private seed's pass."""
        if not (found.extras and found.extras.any_host and self._options.outside_files):
            return False
        return self._allows_private or not self._sites.may_be_private(hostname_of(found.url))

    def _not_included(self, found: Found, depth: int) -> Skip | None:
        if found.via in SEEDS or not KINDS[found.kind].is_page or self._include.match(found.url):
            return None
        return Skip("include", ", ".join(self._options.include))

    def _too_deep(self, found: Found, depth: int) -> Skip | None:
        most = self._options.max_depth
        if most is None or depth <= most:
            return None
        return Skip("depth", f"deeper than {most}")

    def _nofollow(self, found: Found, depth: int) -> Skip | None:
        return Skip("nofollow") if found.nofollow else None

    def _past_a_cap(self, found: Found, depth: int) -> Skip | None:
        if found.via == "link" and KINDS[found.kind].is_page:
            return _past_a_cap(found.url, depth, self._options)
        return None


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
