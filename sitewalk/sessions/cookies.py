"""One session's cookies, by RFC 6265bis, in a jar for each registered domain.

Separate jars keep each lookup short, and keep a cookie for `.co.uk` from reaching other sites.
`http.cookiejar` follows older rules, under which logins that work in a browser fail.
"""

from __future__ import annotations

import time
from collections.abc import Iterable

from sitewalk.standards.domains import site_of
from sitewalk.standards.set_cookie import (
    SavedCookie,
    domain_matches,
    is_secure,
    parse_set_cookie,
    path_matches,
)
from sitewalk.standards.urls import hostname_of, target_of

MAX_COOKIES_A_DOMAIN = 180
MAX_DOMAINS = 10_000

_Jar = dict[tuple[str, bool, str, str], SavedCookie]
"""By domain, whether subdomains count, path and name. The oldest comes first."""


class Cookies:
    """One session's cookies."""

    def __init__(self) -> None:
        self._jars: dict[str, _Jar] = {}
        self.version = 0
        """Goes up whenever a cookie changes."""
        self.changed: set[str] = set()
        """Domains whose cookies have not been saved yet."""

    def header(self, url: str) -> str | None:
        """Build the Cookie header for a URL, if it gets any cookies."""
        if not self._jars:
            return None
        host = hostname_of(url)
        path = target_of(url).partition("?")[0]
        sent = [each for each in self.saved(site_of(host)) if _is_sent(each, url, host, path)]
        sent.sort(key=lambda each: -len(each.path))
        return "; ".join(map(_as_sent, sent)) or None

    def receive(self, url: str, lines: list[str]) -> None:
        """Take in a response's Set-Cookie lines."""
        domain = site_of(hostname_of(url))
        now = time.time()
        before = self.saved(domain)
        jar = self._jar(domain)
        for line in lines[:MAX_COOKIES_A_DOMAIN]:
            cookie = parse_set_cookie(line, url, now)
            if cookie is None:
                continue
            if is_secure(url) or not any(_shadows(cookie, old) for old in jar.values()):
                _put(jar, cookie, now)
        after = self.saved(domain)
        if after != before:
            self.changed.add(domain)
        if _names_and_values(after) != _names_and_values(before):
            self.version += 1

    def add(self, cookies: Iterable[SavedCookie]) -> None:
        for cookie in cookies:
            host = cookie.domain.strip("[]")
            _put(self._jar(site_of(host)), cookie._replace(domain=host), time.time())
            self.changed.add(site_of(host))

    def saved(self, domain: str) -> list[SavedCookie]:
        now = time.time()
        return [each for each in self._jars.get(domain, {}).values() if _is_unexpired(each, now)]

    def clear(self) -> None:
        self.changed.update(self._jars)
        self._jars.clear()
        self.version += 1

    def _jar(self, domain: str) -> _Jar:
        jar = self._jars.pop(domain, {})
        self._jars[domain] = jar  # the most recently used comes last
        if len(self._jars) > MAX_DOMAINS:
            oldest = next(iter(self._jars))
            del self._jars[oldest]
            self.changed.add(oldest)
        return jar


def _is_sent(cookie: SavedCookie, url: str, host: str, path: str) -> bool:
    if cookie.secure and not is_secure(url):
        return False
    return path_matches(path, cookie.path) and is_for_host(cookie, host)


def is_for_host(cookie: SavedCookie, host: str) -> bool:
    if cookie.subdomains:
        return domain_matches(host, cookie.domain)
    return host == cookie.domain


def _as_sent(cookie: SavedCookie) -> str:
    return f"{cookie.name}={cookie.value}" if cookie.name else cookie.value


def _names_and_values(cookies: list[SavedCookie]) -> list[tuple[str, str]]:
    return [(cookie.name, cookie.value) for cookie in cookies]


def _is_unexpired(cookie: SavedCookie, now: float) -> bool:
    return cookie.expires is None or cookie.expires > now


def _put(jar: _Jar, cookie: SavedCookie, now: float) -> None:
    key = cookie.domain, cookie.subdomains, cookie.path, cookie.name
    jar[key] = cookie
    if not _is_unexpired(cookie, now):
        del jar[key]
    elif len(jar) > MAX_COOKIES_A_DOMAIN:
        oldest = next(iter(jar))
        expired = (old for old in jar if not _is_unexpired(jar[old], now))
        del jar[next(expired, oldest)]


def _shadows(new: SavedCookie, old: SavedCookie) -> bool:
    """Tell whether a new cookie would hide a secure one, which plain HTTP may not do."""
    if not old.secure or old.name != new.name:
        return False
    related = domain_matches(new.domain, old.domain) or domain_matches(old.domain, new.domain)
    return related and path_matches(new.path, old.path)
