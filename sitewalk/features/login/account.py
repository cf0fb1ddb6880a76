"""A crawl that acts as someone who has logged in, and the links that it keeps away from."""

from __future__ import annotations

from sitewalk.consumer.messages import Outcome
from sitewalk.features.login.guest import Guest
from sitewalk.features.login.rules import LoginPages, logs_out
from sitewalk.features.login.signs import signs_of
from sitewalk.producer.core import Core
from sitewalk.standards.urls import hostname_of, target_of
from sitewalk.tasks import Found, Skip, Task

_MAX_LOGOUT_LINKS = 10_000


class Account(Guest):
    """Neither logs out, nor goes back to the login page."""

    def __init__(self, core: Core) -> None:
        super().__init__(core)
        login_url = core.options.login.login
        self.login_pages = LoginPages(login_url) if login_url else None
        self._logout_links: dict[str, None] = {}
        """The latest links whose text says that they log out, whatever their URLs look like."""

    @classmethod
    def is_wanted(cls, core: Core) -> bool:
        return core.options.has_credentials and not can_log_in(core)

    def admit(self, found: Found, depth: int) -> Skip | None:
        is_named_by_user = found.via == "seed" or (found.extras and found.extras.method != "GET")
        if is_named_by_user:
            return None
        if found.url in self._logout_links or logs_out(found.url):
            return Skip("logout")
        if self.login_pages and self.login_pages.is_no_content(found.url):
            return Skip("login")
        return None

    def queued(self, task: Task) -> None:
        self.core.sessions.keep_cookies_of(hostname_of(task.url))

    def observe(self, task: Task, outcome: Outcome) -> None:
        self.queued(task)  # an earlier run may have queued it
        links = self._logout_links
        for url in signs_of(outcome).logout_links:
            if target_of(url) != "/":
                links[self.core.candidates.rules.clean(url)] = None
        while len(links) > _MAX_LOGOUT_LINKS:
            del links[next(iter(links))]


def can_log_in(core: Core) -> bool:
    return core.options.login.login is not None and not core.options.archive.offline
