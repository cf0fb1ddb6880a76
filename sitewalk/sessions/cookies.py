"""One session's cookies: a standard jar for each registered domain.

Separate jars keep each lookup short, and keep a cookie for `.co.uk` from reaching other sites.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from sitewalk.config.cookiefile import SavedCookie
from sitewalk.standards.domains import site_of
from sitewalk.standards.urls import hostname_of

if TYPE_CHECKING:
    from http.cookiejar import CookieJar

MAX_COOKIE_BYTES = 4096
MAX_COOKIES_A_DOMAIN = 180
MAX_DOMAINS = 10_000


class _Reply:
    """As much of a response as `http.cookiejar` reads."""

    def __init__(self, line: str) -> None:
        self._line = line

    def info(self) -> _Reply:
        return self

    def get_all(self, name: str, default: list[str]) -> list[str]:
        return [self._line] if name.lower() == "set-cookie" else default


class Cookies:
    """One session's cookies."""

    def __init__(self) -> None:
        self._jars: dict[str, CookieJar] = {}
        self.version = 0
        """Goes up whenever a cookie changes."""
        self.changed: set[str] = set()
        """Domains whose cookies have not been saved yet."""

    def header(self, url: str) -> str | None:
        jar = self._jars.get(site_of(hostname_of(url))) if self._jars else None
        if jar is None:
            return None
        request = _request(url)
        jar.add_cookie_header(request)
        header: str | None = request.get_header("Cookie")
        return header

    def receive(self, url: str, lines: list[str]) -> None:
        lines = [
            line
            for line in lines
            if len(line) <= MAX_COOKIE_BYTES and not any(char in line for char in "\0\r\n")
        ]
        domain = site_of(hostname_of(url))
        before = self.saved(domain)
        jar = self._jar(domain)
        request = _request(url)
        for line in lines[:MAX_COOKIES_A_DOMAIN]:  # one by one: the jar drops all if one trips it
            reply: Any = _Reply(line)
            jar.extract_cookies(reply, request)
        for cookie in list(jar)[:-MAX_COOKIES_A_DOMAIN]:
            jar.clear(cookie.domain, cookie.path, cookie.name)
        after = self.saved(domain)
        if after != before:
            self.changed.add(domain)
        if [(each.name, each.value) for each in after] != [
            (each.name, each.value) for each in before
        ]:
            self.version += 1

    def add(self, cookies: Iterable[SavedCookie]) -> None:
        for saved in cookies:
            from http.cookiejar import Cookie

            name = saved.domain + ".local" * ("." not in saved.domain)  # as the jar does
            dotted = saved.subdomains
            cookie = Cookie(
                version=0,
                name=saved.name,
                value=saved.value,
                port=None,
                port_specified=False,
                domain="." * dotted + name,
                domain_specified=dotted,
                domain_initial_dot=dotted,
                path=saved.path,
                path_specified=True,
                secure=saved.secure,
                expires=saved.expires,
                discard=False,
                comment=None,
                comment_url=None,
                rest={},
            )
            domain = site_of(saved.domain.strip("[]"))
            self._jar(domain).set_cookie(cookie)
            self.changed.add(domain)

    def saved(self, domain: str) -> list[SavedCookie]:
        suffix = "" if "." in domain else ".local"
        return [
            SavedCookie(
                each.domain.lstrip(".").removesuffix(suffix),
                each.domain_specified,
                each.path,
                each.secure,
                each.expires,
                each.name,
                each.value or "",
            )
            for each in self._jars.get(domain, ())
        ]

    def clear(self) -> None:
        self.changed.update(self._jars)
        self._jars.clear()
        self.version += 1

    def _jar(self, domain: str) -> CookieJar:
        from http.cookiejar import CookieJar, DefaultCookiePolicy

        jar = self._jars.pop(domain, None)
        if jar is None:
            # It prints a traceback for a cookie that it cannot read, such as one with no real date.
            warnings.filterwarnings("ignore", "http.cookiejar bug")
            # Without this, a cookie with no Domain would be sent to subdomains too.
            jar = CookieJar(
                DefaultCookiePolicy(strict_ns_domain=DefaultCookiePolicy.DomainStrictNonDomain)
            )
        self._jars[domain] = jar
        if len(self._jars) > MAX_DOMAINS:
            oldest = next(iter(self._jars))
            del self._jars[oldest]
            self.changed.add(oldest)
        return jar


def _request(url: str) -> Any:
    from urllib.request import Request

    return Request(url)
