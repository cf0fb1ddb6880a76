"""Cookies on their way between the producer, which keeps them, and a tab, which borrows them."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping
from typing import Any

from sitewalk.fetch.protocol import FetchRequest
from sitewalk.headers import Headers
from sitewalk.standards.domains import site_of
from sitewalk.standards.set_cookie import SavedCookie, domain_matches
from sitewalk.standards.urls import hostname_of, origin_of

BrowserCookie = Mapping[str, Any]


class PageCookies:
    """The cookies of a page's site as the page opens, and what it makes of them."""

    def __init__(self, page: FetchRequest) -> None:
        self._url = page.url
        self._kept = page.visitor.cookies if page.visitor else []
        known = {f"{each.name}={each.value}" if each.name else each.value for each in self._kept}
        sent = _pairs(Headers(page.headers).get("cookie") or "")
        self.given = [pair for pair in sent if pair not in known]
        """Those that came in a -H header, and so have no attributes."""

    def lend(self, response: Headers) -> list[BrowserCookie]:
        replaced = {line.partition("=")[0].strip() for line in response.get_all("set-cookie")}
        given = {}
        for pair in reversed(self.given):  # of two with one name, the first is the more specific
            name, _, value = _as_text(pair).partition("=")
            if name not in replaced:
                given[name] = value
        where = {"url": origin_of(self._url), "path": "/", "secure": self._url.startswith("https")}
        return [
            *({"name": name, "value": value, **where} for name, value in given.items()),
            *map(_for_browser, self._kept),
        ]

    def without_given(self, header: str) -> str:
        """Remove the cookies of a -H header, which is for one origin: a browser ignores ports."""
        return "; ".join(pair for pair in _pairs(header) if pair not in self.given)

    def changes(
        self, before: Iterable[BrowserCookie], after: Iterable[BrowserCookie]
    ) -> tuple[list[str], list[tuple[str, str]]]:
        """Return Set-Cookie lines: the page's own, and those of the site's other hosts by URL."""
        old = self._of_site(before)
        new = self._of_site(after)
        host = hostname_of(self._url)
        gone = [{**cookie, "expires": 0} for key, cookie in old.items() if key not in new]
        set_anew = [cookie for key, cookie in new.items() if cookie != old.get(key)]
        own = []
        others = []
        for cookie in (*gone, *set_anew):
            domain = cookie["domain"].strip("[]")
            if domain == host or (domain.startswith(".") and domain_matches(host, domain[1:])):
                own.append(_line(cookie))
            else:
                others.append((_url_of(domain.lstrip("."), cookie["secure"]), _line(cookie)))
        return own, others

    def _of_site(
        self, cookies: Iterable[BrowserCookie]
    ) -> dict[tuple[str, str, str], BrowserCookie]:
        site = site_of(hostname_of(self._url))
        return {
            (each["name"], each["domain"], each["path"]): each
            for each in cookies
            if site_of(each["domain"].lstrip(".").strip("[]")) == site
        }


def _for_browser(cookie: SavedCookie) -> BrowserCookie:
    lent: dict[str, Any] = {
        "name": _as_text(cookie.name),
        "value": _as_text(cookie.value),
        "url": _url_of(cookie.domain, cookie.secure),
        "path": cookie.path,
        "secure": cookie.secure,
        "httpOnly": cookie.http_only,
    }
    if cookie.subdomains:
        lent["domain"] = f".{cookie.domain}"
    if cookie.expires is not None:
        lent["expires"] = cookie.expires
    return lent


def _url_of(host: str, secure: bool) -> str:
    return f"{'https' if secure else 'http'}://{f'[{host}]' if ':' in host else host}/"


def _as_text(raw: str) -> str:
    """Convert a header's text, which was read as Latin-1, to UTF-8 for the browser."""
    try:
        return raw.encode("latin-1").decode()
    except UnicodeError:
        return raw


def _pairs(header: str) -> list[str]:
    return [pair.strip(" \t") for pair in header.split(";") if pair.strip()]


def _line(cookie: BrowserCookie) -> str:
    parts = [f"{cookie['name']}={cookie['value']}", f"Path={cookie['path']}"]
    if cookie["domain"].startswith("."):
        parts.append(f"Domain={cookie['domain']}")
    if cookie["expires"] >= 0:
        parts.append(f"Max-Age={max(0, round(cookie['expires'] - time.time()))}")
    parts += [name for name, key in (("Secure", "secure"), ("HttpOnly", "httpOnly")) if cookie[key]]
    return "; ".join(parts).encode("utf-8", "replace").decode("latin-1")  # as headers are read
