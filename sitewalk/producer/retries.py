"""Whether a failed fetch is tried again, and telling the user of failures."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto

from sitewalk.answers import Answer, answer_to, classify
from sitewalk.config.crawling import RetryOptions
from sitewalk.consumer.messages import Outcome
from sitewalk.frontier.pacing import backoff
from sitewalk.logs import log
from sitewalk.producer.state import State
from sitewalk.records import Failure, PageError
from sitewalk.tasks import Extras, Task

MAX_THROTTLES = 5
"""429s in a row that one URL sits out. They spend no retry."""
MAX_ROTATIONS = 10
"""Sessions that one URL may use up."""
_SHORTEST_WAIT_ANNOUNCED = 1.0
_MAX_SEEDS_ANNOUNCED = 5
_MAX_TRACEBACKS_SHOWN = 100


class Cause(Enum):
    """Why a fetch is retried. Each cause has a budget of its own."""

    TRANSIENT = auto()
    """A network error, a 408, a 5xx or a handler's error."""
    THROTTLED = auto()
    BLOCKED = auto()
    """The site has turned against the session."""


def spend(task: Task, cause: Cause, options: RetryOptions) -> float | None:
    """Charge the task's budget. Return the wait before its next try, or None if it has none."""
    if cause is Cause.THROTTLED:
        task.throttles += 1
        return 0.0 if task.throttles <= MAX_THROTTLES else None  # the host's pause is the wait
    task.throttles = 0
    if cause is Cause.BLOCKED:
        task.rotations += 1
        return 0.0 if task.rotations <= MAX_ROTATIONS else None
    task.retries += 1
    if task.retries > options.max_retries:
        return None
    return backoff(options, task.retries)


class Retries:
    """Queues a task again while another try may help."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._seeds_announced: set[str] = set()
        self._tracebacks_shown: set[str] = set()
        self._blocked_statuses: tuple[int, ...] = ()
        if state.sessions.size > 1:
            self._blocked_statuses = state.options.identity.blocked_status

    def tells_of_host(self, task: Task, outcome: Outcome) -> bool:
        """Return whether the outcome counts towards its host's pace and health."""
        return not (outcome.was_cached or self._gets_one_try(task))

    def retry(self, task: Task, outcome: Outcome) -> bool:
        """Queue the task again, or return False. Its record then says whether it failed."""
        state = self._state
        record = outcome.record
        if self._gets_one_try(task):
            return False
        if task.uses_head and _needs_get(outcome):
            task.head_failed = True  # only a GET may call a link broken
            state.frontier.again(task, state.now, state.now)
            return True
        cause = self._cause(task, outcome)
        if cause is None:
            return False

        if record.error is None:
            kind = "blocked" if cause is Cause.BLOCKED else "http"
            record.error = PageError(kind, f"HTTP {record.status}")
        if state.options.archive.offline:  # another try would get the same recording
            return False
        if self._ends_session(cause, outcome):
            state.sessions.retire(task.session)
        wait = spend(task, cause, state.options.retry)
        if task.host in state.frontier.given_up:
            wait = 0.0  # it stays queued
        if wait is None or (task.is_check and record.status == 429):
            return False

        state.counters.stats.retries += 1
        log.debug("retrying %s in %.3gs: %s", task.url, wait, record.error.message)
        if wait >= _SHORTEST_WAIT_ANNOUNCED and not state.seeds.is_reached:
            self._announce(task, record.error, wait)
        self._report(task, outcome, record.error, state.options.scrape.on_error)
        state.frontier.again(task, state.now + wait, state.now)
        return True

    def report_failure(self, task: Task, outcome: Outcome, error: PageError) -> None:
        """Tell the user of a task that failed for good."""
        # A lone seed's failure is the crawl's last word, and is said there.
        is_lone_seed = task.is_seed and len(self._state.seen) <= task.hops + 1
        if not (task.is_check or is_lone_seed):
            fields = {"url": task.url, "error": error.kind}
            log.warning("%s failed: %s", task.url, error.message, extra={"fields": fields})
        self._report(task, outcome, error, self._state.options.scrape.on_failed)

    def _gets_one_try(self, task: Task) -> bool:
        """With `-sd`, a robots.txt only sorts the links, so it is not worth a wait."""
        return task.kind == "robots" and self._state.options.scope.single_depth

    def _cause(self, task: Task, outcome: Outcome) -> Cause | None:
        status = outcome.record.status
        if outcome.steer == "retire":
            return Cause.BLOCKED
        if outcome.is_throttle and not outcome.handled:
            return Cause.THROTTLED
        if outcome.record.error:
            return Cause.TRANSIENT if outcome.retry else None
        if outcome.handled:
            return None
        if status in self._blocked_statuses and task.is_page:
            return Cause.BLOCKED
        if status == 503 and not task.attempts and self._state.hosts.pacing.rate_of(task.host):
            return Cause.THROTTLED
        return Cause.TRANSIENT if answer_to(status) is Answer.TRANSIENT else None

    def _ends_session(self, cause: Cause, outcome: Outcome) -> bool:
        if cause is Cause.THROTTLED:
            return outcome.is_throttle and 429 in self._blocked_statuses
        return cause is Cause.BLOCKED

    def _announce(self, task: Task, error: PageError, wait: float) -> None:
        """Say why a seed fails as soon as it does, since nothing else is happening."""
        state = self._state
        if task.kind == "robots":
            is_for_a_seed = state.seeds.has(task.parent or "")
        else:
            is_for_a_seed = task.is_seed and not task.is_check
        if not is_for_a_seed:
            return
        state.hosts.wait_for(task.host, error.message, state.now + wait)
        announced = self._seeds_announced
        if task.host not in announced and len(announced) < _MAX_SEEDS_ANNOUNCED:
            announced.add(task.host)
            log.warning("%s: %s; trying again in %.3gs", task.url, error.message, wait)

    def _report(
        self,
        task: Task,
        outcome: Outcome,
        error: PageError,
        callback: Callable[[Failure], object] | None,
    ) -> None:
        if outcome.traceback:
            self._show_traceback(task, outcome.traceback)
        task.attempts += 1
        if callback is None or task.is_check or task.kind == "robots":
            return
        extras = task.extras or Extras()
        failure = Failure(
            url=task.url,
            kind=error.kind,
            message=error.message,
            status=outcome.record.status,
            attempt=task.attempts,
            label=extras.label,
            user_data=dict(extras.user_data),
            traceback=outcome.traceback,
        )
        callback(failure)

    def _show_traceback(self, task: Task, traceback: str) -> None:
        """One bug in a handler fails on many pages, so its traceback is shown only once."""
        place = traceback.rpartition("\n")[0]
        shown = self._tracebacks_shown
        if place not in shown and len(shown) < _MAX_TRACEBACKS_SHOWN:
            shown.add(place)
            log.warning("error on %s\n%s", task.url, traceback)


def _needs_get(outcome: Outcome) -> bool:
    """Return whether the failure of a HEAD may be the fault of the method."""
    record = outcome.record
    if record.status is None:
        return record.error is not None and not classify(record).describes_host
    return record.status >= 400 and not outcome.is_throttle
