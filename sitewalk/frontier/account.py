"""The links that a crawl keeps away from while it is logged in."""

from __future__ import annotations

from collections.abc import Iterable

from sitewalk.sessions.login import LoginPages, logs_out
from sitewalk.standards.urls import UrlRules, target_of
from sitewalk.tasks import Found, Skip

_MAX_REMEMBERED = 10_000


class AccountRule:
    """A rule of the scope: neither log out, nor go back to the login page."""

    def __init__(self, rules: UrlRules, pages: LoginPages | None) -> None:
        self._rules = rules
        self._pages = pages
        self._exits: dict[str, None] = {}

    def note_exits(self, urls: Iterable[str]) -> None:
        """These links say that they log out, whatever their URLs look like."""
        for url in urls:
            if target_of(url) != "/":
                self._exits[self._rules.clean(url)] = None
        while len(self._exits) > _MAX_REMEMBERED:
            del self._exits[next(iter(self._exits))]

    def __call__(self, found: Found, depth: int) -> Skip | None:
        if found.via == "seed" or (found.extras and found.extras.method != "GET"):
            return None
        if found.url in self._exits or logs_out(found.url):
            return Skip("logout")
        if self._pages and self._pages.is_no_content(found.url):
            return Skip("login")
        return None
