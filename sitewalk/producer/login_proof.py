"""Whether a login worked. A site may take a wrong password without a word.

It worked if a page offers to log out, or if one that the session got is refused to a visitor.
"""

from __future__ import annotations

import re

from sitewalk.consumer.messages import Outcome
from sitewalk.sessions.login import LOOKS_LIKE_LOGIN, LoginPages
from sitewalk.standards.domains import site_of
from sitewalk.standards.urls import hostname_of, target_of
from sitewalk.tasks import Task

_MAX_HOPS = 5
_LOOKS_LIKE_FAILURE = re.compile(r"error|fail|invalid|denied|wrong", re.I)


class Proof:
    """Weighs the signs of a login, and chooses the pages to ask for again with no cookies."""

    def __init__(self, pages: LoginPages, *, is_judged: bool) -> None:
        """`is_judged` says that the user's `logged_out` passes each page."""
        self._pages, self._is_judged = pages, is_judged
        self._site = site_of(hostname_of(pages.origin + "/"))
        self._seen = self._awaited = 0
        self.is_given = False

    @property
    def is_lacking(self) -> bool:
        """Whether pages were read, and every look for a sign has come to nothing."""
        return self._seen > 0 and not (self.is_given or self._awaited)

    def wants_landing(self, task: Task, outcome: Outcome) -> bool:
        """Whether to compare a login's last page. One that tells of a failure proves nothing."""
        self._look(outcome)
        target, page = target_of(task.url), outcome.login_page
        is_bad = LOOKS_LIKE_LOGIN.search(target) or _LOOKS_LIKE_FAILURE.search(target)
        return not (is_bad or (page and page.complaint)) and self._wants(task)

    def wants_page(self, task: Task, outcome: Outcome) -> bool:
        """Whether to compare a page that was let through: the 1st, 2nd, 4th, 8th and so on."""
        if self.is_given or site_of(hostname_of(task.url)) != self._site:
            return False
        self.is_given = self._is_judged
        self._look(outcome)
        self._seen += 1
        return self._seen.bit_count() == 1 and self._wants(task)

    def hear(self, task: Task, outcome: Outcome | None) -> str | None:
        """What a visitor got, if anything. Returns the URL that they are sent on to."""
        if outcome and outcome.location:
            self.is_given |= outcome.location in self._pages
            if not self.is_given and task.hops < _MAX_HOPS:
                return outcome.location
        elif outcome:
            form = outcome.login_page and outcome.login_page.asks_for_login
            self.is_given |= bool(form) or outcome.record.status in (401, 403)
        self._awaited -= 1
        return None

    def _look(self, outcome: Outcome) -> None:
        self.is_given |= bool(outcome.login_page and outcome.login_page.offers_logout)

    def _wants(self, task: Task) -> bool:
        wants = not self.is_given and (task.extras is None or task.extras.method == "GET")
        self._awaited += wants
        return wants
