"""Warnings that a crawl is not seeing what its user expects, each with the flag that would."""

from __future__ import annotations

from collections import Counter

from sitewalk.config.login import LoginOptions
from sitewalk.consumer.messages import Outcome
from sitewalk.frontier.frontier import Frontier
from sitewalk.logs import log
from sitewalk.safetext import counted, printable
from sitewalk.sessions.login import bare
from sitewalk.tasks import SEEDS, Task

MANY_PAGES = 3
_MAX_TARGETS = 1000


class Notices:
    """Watches the pages that are accepted, and says what stands between them and their content."""

    def __init__(self, *, options: LoginOptions, frontier: Frontier) -> None:
        self._options = options
        self._frontier = frontier
        self._redirected: Counter[str] = Counter()
        self._with_password: set[str] = set()
        self._said_login = options.login is not None
        self._said_routes = False
        self.problem: str | None = None
        """Why the crawl is incomplete: it was lent a session, and met a login all the same."""

    def see(self, task: Task, outcome: Outcome) -> None:
        if not self._said_login and (outcome.location or outcome.has_password):
            self._watch_for_login(task, outcome)
        if outcome.only_routes and not self._said_routes:
            self._said_routes = True
            log.warning("%s links only to routes such as #/page: try --hash-routes", task.url)
        if visit := outcome.visit:
            for warning in visit.warnings:
                log.warning("%s: %s", task.url, printable(warning))
            frontier = self._frontier
            if visit.requests and frontier.politeness.gap(frontier.host(task.host)):
                made = counted(visit.requests, "sub-request")
                log.info("%s made %s, which the delay does not space out", task.url, made)

    def _watch_for_login(self, task: Task, outcome: Outcome) -> None:
        target = bare(outcome.location or task.url)
        if len(self._redirected) + len(self._with_password) > _MAX_TARGETS:
            self._redirected = Counter(dict(self._redirected.most_common(10)))
            self._with_password &= self._redirected.keys()
        if outcome.location is None:
            self._with_password.add(target)
        elif target.rstrip("/").partition(":")[2] != bare(task.url).rstrip("/").partition(":")[2]:
            self._redirected[target] += MANY_PAGES if task.via in SEEDS else 1
        if self._redirected[target] >= MANY_PAGES and target in self._with_password:
            self._said_login = True
            seen = f"pages redirect to {target}, which asks for a password"
            advice = f"try --login {target}"
            if self._options.storage_state:
                advice = f"save a new --storage-state, or {advice}"
                self.problem = f"{seen}: the --storage-state has expired, or does not open them"
            log.warning("%s: %s", seen, advice)
