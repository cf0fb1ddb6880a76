"""The one way into the frontier, for seeds, links, redirects and sitemap entries alike."""

from __future__ import annotations

from collections.abc import Sequence

from sitewalk.frontier.candidates import Candidates
from sitewalk.frontier.frontier import Frontier
from sitewalk.frontier.scope import Scope
from sitewalk.logs import log
from sitewalk.producer.seen import Seen
from sitewalk.sessions.credentials import Credentials
from sitewalk.tasks import KINDS, Found, Skip, Task


class Admission:
    """Puts each URL to the scope and the seen set, and queues those that pass."""

    def __init__(
        self,
        *,
        seen: Seen,
        frontier: Frontier,
        scope: Scope,
        candidates: Candidates,
        credentials: Credentials,
        check_external: bool,
    ) -> None:
        self._seen = seen
        self._frontier = frontier
        self._scope = scope
        self._candidates = candidates
        self._credentials = credentials
        self._check_external = check_external

    def offer(self, founds: Sequence[Found], depth: int, parent: Task | None, now: float) -> None:
        """Queue what is new and in scope, and record why the rest is not."""
        self._seen.recall(founds)
        for found in founds:
            if not self._seen.has_taken(found):
                # A check or a file is part of the page that needs it, not a step beyond.
                kind = KINDS[found.kind]
                own_depth = parent.depth if parent and (kind.is_check or kind.is_file) else depth
                if isinstance(task := self.admit(found, own_depth, parent, now), Task):
                    self._frontier.add(task, now)

    def admit(
        self, found: Found, depth: int, parent: Task | None, now: float
    ) -> Task | Skip | None:
        """Its task, which the caller must schedule, or why it is skipped. None if it is not new."""
        if found.extras:
            found = self._credentials.withhold(found)
        skip = self._scope.judge(found, depth)
        task = self._seen.enter(found, depth, parent, skip)
        if skip is None:
            return task
        if task:
            log.debug("skipped (%s) %s", skip.reason, found.url)
            if skip.reason == "scope" and self._check_external and KINDS[found.kind].is_page:
                self.offer(self._candidates.checks([found.url]), depth, parent, now)
        return skip
