"""Keeps the site's robots.txt files, so that a report can read them as another crawler would."""

from __future__ import annotations

from sitewalk.consumer.hooks import PageHook
from sitewalk.consumer.messages import Attachment, Job, Outcome
from sitewalk.fetch.protocol import FetchResponse
from sitewalk.producer.core import Core, Feature
from sitewalk.standards.robots import PUBLISHED, ParsedRobots, robots_text
from sitewalk.store.notes import ROBOTS_FILES
from sitewalk.tasks import Task

_TEXT = Attachment("robots_text", str)
_IS_UNKNOWN = Attachment("robots_unknown", bool)


class ReadRobotsText(PageHook):
    def read(self, job: Job, response: FetchResponse, outcome: Outcome) -> bool:
        if job.kind != "robots":
            return False
        text = response.data.get(PUBLISHED, robots_text(response.body or b""))
        if text is None:
            _IS_UNKNOWN.put(outcome, True)
        else:
            _TEXT.put(outcome, text)
        return False


class RobotsFiles(Feature):
    """Stores the text of each robots.txt on the seeds' sites."""

    def __init__(self, core: Core) -> None:
        super().__init__(core)
        self._latest: str | None = ""

    @classmethod
    def is_wanted(cls, core: Core) -> bool:
        return core.setup.config.kept

    def page_hook(self) -> PageHook:
        return ReadRobotsText()

    def amend(self, task: Task, outcome: Outcome) -> None:
        if task.kind == "robots":  # if it is the answer, `robots_read` comes next
            self._latest = None if _IS_UNKNOWN.get(outcome) else _TEXT.get(outcome) or ""

    def robots_read(self, origin: str, robots: ParsedRobots) -> None:
        if self._latest is not None and self.core.sites.contains(origin + "/", "domain"):
            self.core.commits.set(ROBOTS_FILES[origin], self._latest)
