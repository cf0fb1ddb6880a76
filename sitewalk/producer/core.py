"""The engine as a feature sees it, and the class that a feature extends."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count

from sitewalk.consumer.hooks import PageHook
from sitewalk.consumer.messages import Outcome
from sitewalk.gaps import Gap
from sitewalk.logs import log
from sitewalk.producer.admission import Admission
from sitewalk.producer.commits import Commits
from sitewalk.producer.control import Control
from sitewalk.producer.ending import too_many_failures
from sitewalk.producer.hooks import Hooks, Verdict
from sitewalk.producer.jobs import Jobs
from sitewalk.producer.outcomes import OnDone, Outcomes
from sitewalk.producer.redirects import Redirects
from sitewalk.producer.state import Setup, State
from sitewalk.safetext import counted
from sitewalk.standards.urls import host_of
from sitewalk.store.notes import NOTICES, Notice
from sitewalk.tasks import Kind, Task

_FIRST_OWN_ID = -(2**48)
"""Far from the ids of robots.txt fetches, which count down from -1."""


class Core(State):
    """The run's state, with the steps that act on it."""

    def __init__(self, setup: Setup, commits: Commits, control: Control) -> None:
        super().__init__(setup, commits, control)
        self.admission = Admission(self)
        self.jobs = Jobs(self)
        self.redirects = Redirects(self, self.admission)
        self.outcomes = Outcomes(self, self.admission, self.redirects)
        self._own_ids = count(_FIRST_OWN_ID, -1)
        notices = self.store.all(NOTICES)
        self._final_notices = {name for name, notice in notices.items() if notice.stopped_a_seed}

    def add(self, feature: Hooks) -> None:
        """Bind a feature's hooks, after those of the features that were added before it."""
        features = self.features
        features.add(feature)
        if feature in features["admit"]:
            self.scope.add_rule(feature.admit)
        if feature in features["before_fetch"]:
            self.frontier.screens.append(feature.before_fetch)
        if feature in features["has_answer"]:
            self.frontier.caches.append(feature.has_answer)
        if feature in features["before_commit"]:
            self.commits.before.append(feature.before_commit)
        if feature in features["after_commit"]:
            self.commits.after.append(feature.after_commit)

    def own_task(self, url: str, kind: Kind) -> Task:
        """Make a task for `request`."""
        return Task(next(self._own_ids), b"", url, host_of(url), kind, "seed")

    def request(self, task: Task, on_done: OnDone, wait: float = 0.0) -> None:
        """Fetch a feature's own task, politely. It is not stored, retried or redirected."""
        self.outcomes.expect(task, on_done)
        self.frontier.again(task, self.now + wait, self.now)

    def give_back(
        self, holder: Hooks, task: Task, outcome: Outcome, verdict: Verdict | None = None
    ) -> None:
        """Give back a held outcome. With no verdict, the features after `holder` decide on it."""
        if verdict:
            self.outcomes.carry_out(task, outcome, verdict)
        else:
            self.outcomes.decide(task, outcome, after=holder)

    def notify(self, option: str, notice: Notice) -> None:
        """Warn that an option would reach more content, and record that for the reports."""
        log.warning("%s", notice.text)
        if option not in self._final_notices:
            self.commits.set(NOTICES[option], notice)
        if notice.stopped_a_seed:
            self._final_notices.add(option)

    def page_hooks(self) -> tuple[PageHook, ...]:
        hooks = (feature.page_hook() for feature in self.features["page_hook"])
        return tuple(hook for hook in hooks if hook)

    def gaps(self) -> Iterator[Gap]:
        """Yield what makes the stopped crawl incomplete, the likeliest cause first."""
        if self.control.problem:
            yield Gap("stopped", self.control.problem)
        for feature in self.features["gaps"]:
            yield from feature.gaps()
        if self.control.stop_reason == "host_given_up" and not self.frontier.given_up:
            queued = self.counters.stats.queued
            yield Gap("stalled", f"the crawl stalled with {counted(queued, 'URL')} queued", queued)
        if problem := self.seeds.problem(self.control.stop_reason):
            yield Gap("seeds", problem)
        if problem := too_many_failures(self.counters.stats, self.counters.counted):
            yield Gap("failures", problem, self.counters.stats.failed, option="retry_failed")

    def close(self) -> None:
        for feature in self.features["close"]:
            feature.close()


class Feature(Hooks):
    """The producer's half of a feature. List it in `features/order.py`."""

    def __init__(self, core: Core) -> None:
        self.core = core

    @classmethod
    def is_wanted(cls, core: Core) -> bool:
        """Return whether this run needs the feature. One that is not wanted costs nothing."""
        return True
