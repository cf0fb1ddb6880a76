"""The hooks through which features take part in a crawl, in the order of a URL's life."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from sitewalk.consumer.hooks import PageHook
from sitewalk.consumer.messages import Job, Outcome
from sitewalk.frontier.frontier import Turn
from sitewalk.gaps import Gap
from sitewalk.standards.robots import ParsedRobots
from sitewalk.store.writer import Batch
from sitewalk.tasks import Found, Offer, Record, Skip, Task


class Retry:
    """Fetch the task again now. It spends none of its retries, so the feature must count them."""


class Restart(NamedTuple):
    """Fetch the task's redirect chain again, from its first URL."""

    reason: str
    """The skip reason for the hops that the new chain does not pass through."""


class Hold:
    """The feature keeps the outcome, until it gives it back with `core.give_back`."""


Verdict = Retry | Restart | Hold | Skip


class Hooks:
    """Each method is optional. The engine calls only those that a feature overrides."""

    def page_hook(self) -> PageHook | None:
        """Return the feature's other half, of which each consumer gets a copy."""
        return None

    def start(self) -> None:
        """Runs once, after a resumed queue is brought up to date and before seeds are queued."""

    def admit(self, found: Found, depth: int) -> Skip | None:
        """Return a Skip to keep a new URL out. It is asked before the scope is."""
        return None

    def defer(self, offer: Offer) -> bool:
        """Return True to keep an admitted link out of the store, and `queue` it later or never."""
        return False

    def vouch(self, founds: Sequence[Found]) -> Collection[bytes]:
        """Return the fingerprints of those that, if a link has queued them, move to this parent."""
        return ()

    def queued(self, task: Task) -> None:
        """Runs when a URL has entered the queue."""

    def before_fetch(self, task: Task) -> Skip | Turn | None:
        """Skip or put off a task whose turn has come. It may be asked many times about one.

        After `Turn.WAIT` it is asked again only once another outcome has come.
        """
        return None

    def has_answer(self, task: Task) -> bool:
        """Return True if the page hook will answer with no request, so that no delay applies."""
        return False

    def prepare(self, task: Task, job: Job) -> None:
        """Change a job, or attach something to it, as it leaves for a consumer."""

    def observe(self, task: Task, outcome: Outcome) -> None:
        """Runs for every outcome, before its cookies are taken and its slot is freed."""

    def decide(self, task: Task, outcome: Outcome) -> Verdict | None:
        """Say what becomes of an outcome. The first answer wins, and with none the engine does.

        It also gets the outcomes of robots.txt files and of features' own requests.
        """
        return None

    def try_ended(self, task: Task) -> None:
        """Runs when one try at a task is over, and no feature holds its outcome."""

    def amend(self, task: Task, outcome: Outcome) -> None:
        """Change an outcome that will not be retried, before it is counted."""

    def accept(self, task: Task, outcome: Outcome) -> None:
        """Learn from that outcome, unless it is a robots.txt. Its links are offered afterwards."""

    def robots_read(self, origin: str, robots: ParsedRobots) -> None:
        """Runs when an origin's robots.txt has answered."""

    def finished(self, task: Task, result: Record | Skip) -> None:
        """Runs when a task leaves the queue, done or skipped."""

    def after_round(self) -> None:
        """Runs after each round of outcomes, before more tasks are handed out."""

    def before_commit(self, batch: Batch) -> None:
        """Add the feature's notes to the batch, so that a resume finds them."""

    def after_commit(self) -> None:
        """Runs when the batch is safely in the store."""

    def gaps(self) -> Iterable[Gap]:
        """Return what makes the crawl incomplete, now that it has stopped."""
        return ()

    def warn(self) -> None:
        """Log what is doubtful but no gap, after the last commit."""

    def close(self) -> None:
        """Runs last, however the crawl has ended."""


class Features:
    """A run's features, in order. `features["decide"]` is those that override that hook."""

    def __init__(self) -> None:
        names = (name for name in vars(Hooks) if not name.startswith("_"))
        self._by_hook: dict[str, list[Hooks]] = {name: [] for name in names}

    def add(self, feature: Hooks) -> None:
        for name, features in self._by_hook.items():
            if getattr(type(feature), name) is not getattr(Hooks, name):
                features.append(feature)

    def __getitem__(self, hook: str) -> list[Hooks]:
        return self._by_hook[hook]
