"""What a request tells of the visitor: the page that it came from, and no cookies elsewhere."""

from __future__ import annotations

from sitewalk.consumer.messages import Job
from sitewalk.headers import merged
from sitewalk.producer.core import Feature
from sitewalk.standards.bases import is_stand_in
from sitewalk.standards.referrers import referrer_for
from sitewalk.tasks import Task

_LINKED_KINDS = ("page", "check", "stylesheet", "download")


class RequestHeaders(Feature):
    """Adds a browser's `Referer`, and sends no cookie for a file outside the scope."""

    def prepare(self, task: Task, job: Job) -> None:
        if self._is_outside_file(task):
            job.headers.pop("Cookie", None)
        if referrer := self._referrer(task):
            job.headers = merged({"Referer": referrer}, job.headers)

    def _is_outside_file(self, task: Task) -> bool:
        if not (task.extras and task.extras.any_host) or task.anywhere:
            return False
        return not self.core.sites.contains(task.url, self.core.options.scope.scope)

    def _referrer(self, task: Task) -> str | None:
        """A redirect keeps the page that linked to its start. Seeds and sitemaps name none."""
        if task.via not in ("link", "handler") or task.kind not in _LINKED_KINDS:
            return None
        page = self.core.redirects.first_of(task).parent
        if page is None or is_stand_in(page):
            return None
        return referrer_for(page, task.url)
