"""The one way into the frontier, for seeds, links, redirects and sitemap entries alike."""

from __future__ import annotations

from collections.abc import Sequence

from sitewalk.engine.producing.ledger import Ledger
from sitewalk.frontier.credentials import Credentials
from sitewalk.frontier.finder import Finder
from sitewalk.frontier.frontier import Frontier
from sitewalk.frontier.scope import Scope
from sitewalk.logs import log
from sitewalk.tasks import Found, Skip, Task


class Intake:
    def __init__(
        self,
        ledger: Ledger,
        frontier: Frontier,
        scope: Scope,
        finder: Finder,
        credentials: Credentials,
        check_external: bool,
    ) -> None:
        self.finder = finder
        self._ledger = ledger
        self._frontier = frontier
        self._scope = scope
        self._credentials = credentials
        self._check_external = check_external

    def offer(self, founds: Sequence[Found], depth: int, parent: Task | None, now: float) -> None:
        """Queue what is new and in scope, and record why the rest is not."""
        self._ledger.recall(founds)
        for found in founds:
            if not self._ledger.has_taken(found):
                # A check is part of the page that needs it, not a step beyond.
                own_depth = parent.depth if parent and found.kind == "check" else depth
                if isinstance(task := self.admit(found, own_depth, parent, now), Task):
                    self._frontier.add(task, now)

    def admit(
        self, found: Found, depth: int, parent: Task | None, now: float
    ) -> Task | Skip | None:
        """Its task, which the caller must schedule, or why it is skipped. None if it is not new."""
        if found.extras:
            found = self._credentials.withhold(found)
        skip = self._scope.judge(found, depth)
        task = self._ledger.enter(found, depth, parent, skip)
        if skip is None:
            return task
        if task:
            log.debug("skipped (%s) %s", skip.reason, found.url)
            if skip.reason == "scope" and self._check_external and found.kind == "page":
                self.offer(self.finder.checks([found.url]), depth, parent, now)
        return skip
