"""Cookies on their way between the frontier, which keeps them, and a tab, which keeps nothing.

The frontier gives only a page's Cookie header: names and values, with no attributes.
"""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping
from typing import Any

from sitewalk.fetch.protocol import FetchRequest
from sitewalk.headers import Headers
from sitewalk.standards.urls import hostname_of, origin_of


class PageCookies:
    def __init__(self, page: FetchRequest) -> None:
        self._url = page.url
        self._pairs = _pairs(Headers(page.headers).get("cookie") or "")

    def lend(self, response: Headers) -> list[dict[str, Any]]:
        """For the browser: all but those that the page's own response replaces."""
        replaced = {line.partition("=")[0].strip() for line in response.get_all("set-cookie")}
        lent = {}
        for pair in reversed(self._pairs):  # of two with one name, the first is the more specific
            name, _, value = pair.partition("=")
            if name not in replaced:
                lent[name] = value
        where = {"url": origin_of(self._url), "path": "/", "secure": self._url.startswith("https")}
        return [{"name": name, "value": value, **where} for name, value in lent.items()]

    def without_lent(self, header: str) -> str:
        """A browser shares cookies between ports, but these may be a -H header for one origin."""
        return "; ".join(pair for pair in _pairs(header) if pair not in self._pairs)

    def changes(
        self, before: Iterable[Mapping[str, Any]], after: Iterable[Mapping[str, Any]]
    ) -> list[str]:
        """Set-Cookie lines that tell the frontier what happened to this host's cookies."""
        old, new = self._ours(before), self._ours(after)
        names = {name for name, _, _ in new}
        return [
            *(
                _line({**cookie, "expires": 0})
                for key, cookie in old.items()
                if key[0] not in names
            ),
            *(
                _line(cookie)
                for key, cookie in new.items()
                if key not in old or old[key]["value"] != cookie["value"]
            ),
        ]

    def _ours(
        self, cookies: Iterable[Mapping[str, Any]]
    ) -> dict[tuple[str, str, str], Mapping[str, Any]]:
        host = hostname_of(self._url)
        return {
            (each["name"], each["domain"], each["path"]): each
            for each in cookies
            if each["domain"].strip("[]") == host
            or (each["domain"].startswith(".") and f".{host}".endswith(each["domain"]))
        }


def _pairs(header: str) -> list[str]:
    return [pair.strip() for pair in header.split(";") if pair.strip()]


def _line(cookie: Mapping[str, Any]) -> str:
    parts = [f"{cookie['name']}={cookie['value']}", f"Path={cookie['path']}"]
    if cookie["domain"].startswith("."):
        parts.append(f"Domain={cookie['domain']}")
    if cookie["expires"] >= 0:
        parts.append(f"Max-Age={max(0, round(cookie['expires'] - time.time()))}")
    if cookie["secure"]:
        parts.append("Secure")
    return "; ".join(parts).encode("utf-8", "replace").decode("latin-1")  # as headers are read
