"""A crawl that cannot log in: it says when a login stands between it and the pages."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Iterator

from sitewalk.consumer.hooks import PageHook
from sitewalk.consumer.messages import Outcome
from sitewalk.features.login.rules import login_address
from sitewalk.features.login.signs import LoginSigns, Signs, signs_of
from sitewalk.gaps import Gap
from sitewalk.producer.core import Core, Feature
from sitewalk.producer.hooks import Retry, Verdict
from sitewalk.store.notes import Notice
from sitewalk.tasks import Task

MANY_PAGES = 3
"""When so many redirect to a page with a password field, the site wants a login."""
_MAX_TARGETS = 1000


class Guest(Feature):
    """Watches for pages that lead to a login form, and names the flag that would send it."""

    def __init__(self, core: Core) -> None:
        super().__init__(core)
        self._has_lent_session = core.options.login.storage_state is not None
        self._is_watching = core.options.login.login is None
        self._redirects_to: Counter[str] = Counter()
        self._seed_targets: set[str] = set()
        self._password_pages: dict[str, Signs] = {}
        self._gap: Gap | None = None

    @classmethod
    def is_wanted(cls, core: Core) -> bool:
        return not core.options.has_credentials

    def page_hook(self) -> PageHook:
        return LoginSigns(self.core.options)

    def decide(self, task: Task, outcome: Outcome) -> Verdict | None:
        if not signs_of(outcome).logged_out:
            return None
        self.abort(f"the session ended at {task.url}, and there is no --login to renew it")
        return Retry()

    def accept(self, task: Task, outcome: Outcome) -> None:
        signs = signs_of(outcome)
        if not self._is_watching or not (outcome.location or signs.has_password):
            return
        self._forget_rare_targets()
        target = login_address(outcome.location or task.url)
        if outcome.location is None:
            self._password_pages[target] = signs
        elif _place(target) != _place(login_address(task.url)):
            self._redirects_to[target] += MANY_PAGES if task.is_seed else 1
            if task.is_seed:
                self._seed_targets.add(target)

        if self._redirects_to[target] >= MANY_PAGES and target in self._password_pages:
            is_login_page = self._password_pages[target].is_login_page
            stopped_a_seed = is_login_page and target in self._seed_targets
            seen = f"pages redirect to {target}, which asks for a password"
            self._advise(seen, target, "them", stopped_a_seed)
        elif task.is_seed and signs.is_login_page and self._has_lent_session:
            self._advise(f"{target} asks for a password", target, "it", True)

    def gaps(self) -> Iterator[Gap]:
        if self._gap:
            yield self._gap

    def abort(self, problem: str) -> None:
        self.core.control.stop("aborted", problem)

    def _advise(self, seen: str, url: str, pages: str, stopped_a_seed: bool) -> None:
        self._is_watching = False
        advice = f"try --login {shlex.quote(url)}"
        if self._has_lent_session:
            advice = f"save a new --storage-state, or {advice}"
            problem = f"{seen}: the --storage-state has expired, or does not open {pages}"
            self._gap = Gap("login", problem, examples=(url,), option="storage_state")
        self.core.notify("login", Notice(f"{seen}: {advice}", stopped_a_seed))

    def _forget_rare_targets(self) -> None:
        if len(self._redirects_to) + len(self._password_pages) <= _MAX_TARGETS:
            return
        common = self._redirects_to = Counter(dict(self._redirects_to.most_common(10)))
        pages = self._password_pages.items()
        self._password_pages = {url: signs for url, signs in pages if url in common}
        self._seed_targets &= common.keys()


def _place(url: str) -> str:
    """Return a URL without its scheme and its last slash, which redirects often mend."""
    return url.rstrip("/").partition(":")[2]
