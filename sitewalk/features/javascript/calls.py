"""In a consumer: what becomes of a rendered page when a request to its own site has failed.

A page's data and a beacon fail in the same way, so the evidence of other pages tells them apart.
If that evidence is lost with its consumer, a few more pages are retried.
"""

from __future__ import annotations

from cachetools import LRUCache

from sitewalk.consumer.messages import Job, Outcome, page_error
from sitewalk.extract.markup import Markup
from sitewalk.extract.shell import has_little_content
from sitewalk.fetch.protocol import FailedCall, FetchResponse, Visit

_MAX_ENDPOINTS = 10_000


class Calls:
    """Retries a page whose calls failed, and fails it if it turns out to depend on one."""

    def __init__(self, max_wait: float) -> None:
        self._max_wait = max_wait
        self._has_worked: LRUCache[str, bool] = LRUCache(_MAX_ENDPOINTS)
        """True if an endpoint has served a page. False if it has only failed, on all of a page's
        tries, so that no other page is retried for it."""

    def judge(self, job: Job, response: FetchResponse, visit: Visit, outcome: Outcome) -> bool:
        """Give the outcome any error. Return True if it will be retried, and need not be read."""
        failing = {call.endpoint for call in visit.failed_calls}
        for endpoint in set(visit.answered) - failing:
            self._has_worked[endpoint] = True

        if needed := [call for call in visit.failed_calls if self._has_worked.get(call.endpoint)]:
            _fail(outcome, needed)
            if any(call.status == 429 for call in needed):
                outcome.record.status = 429  # the engine then learns the host's rate
                return True
            return not job.last_try

        unanswered = visit.failed_calls + visit.pending_calls
        if unanswered and _stayed_empty(job, response, visit):
            _fail(outcome, unanswered)
            return not job.last_try

        hopeful = list(filter(self._is_worth_retrying, visit.failed_calls))
        if hopeful and not job.last_try:
            _fail(outcome, hopeful)
            return True
        for call in hopeful:
            self._has_worked[call.endpoint] = False
        return False

    def _is_worth_retrying(self, call: FailedCall) -> bool:
        """A host is not given up for the sake of a call that may be a beacon."""
        return call.endpoint not in self._has_worked and (call.wait or 0) <= self._max_wait


def _stayed_empty(job: Job, response: FetchResponse, visit: Visit) -> bool:
    if not (visit.was_shell and response.body):
        return False
    return has_little_content(Markup(job.url, response.body, response.status, response.headers))


def _fail(outcome: Outcome, calls: list[FailedCall]) -> None:
    outcome.record.error = page_error("render", f"its request to {calls[0]}")
    outcome.retry = True
    outcome.wait = max((call.wait for call in calls if call.wait is not None), default=None)
