"""The seeds' sites: what a scope is measured against, and which of them are private."""

from __future__ import annotations

from sitewalk.standards.addresses import is_address, is_public
from sitewalk.standards.domains import site_of
from sitewalk.standards.urls import hostname_of, origin_of


class Sites:
    """The seeds' origins, hosts and domains."""

    def __init__(self) -> None:
        self.origins: set[str] = set()
        self._private: dict[str, bool | None] = {}
        """By hostname. None until a consumer has resolved the name."""
        self._domains: set[str] | None = None
        self._private_domains: set[str] | None = None

    def add(self, url: str) -> bool:
        """Whether the origin is new."""
        origin, hostname = origin_of(url), hostname_of(url)
        if origin in self.origins:
            return False
        self.origins.add(origin)
        self._private.setdefault(
            hostname, not is_public(hostname) if is_address(hostname) else None
        )
        self._domains = self._private_domains = None
        return True

    def contains(self, url: str, scope: str) -> bool:
        if scope == "all":
            return True
        if scope == "origin":
            return origin_of(url) in self.origins
        hostname = hostname_of(url)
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
