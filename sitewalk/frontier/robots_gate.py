"""robots.txt, applied: no task passes until its origin has answered."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Container
from enum import Enum, auto
from itertools import count

from sitewalk.frontier.hosts import Host, Permission
from sitewalk.records import PageError
from sitewalk.standards.robots import ParsedRobots
from sitewalk.standards.urls import host_of, origin_of
from sitewalk.tasks import SEEDS, Skip, Task

RULES_LIFETIME = 24 * 3600.0
SILENCE_LIFETIME = 600.0
"""How long an origin that gave no answer is left alone."""
MAX_RULES_BYTES = 64 * 1024**2
"""Past this, the rules that were least lately used are dropped, and asked for again if needed."""


class Passage(Enum):
    """The gate's answer for a task that it does not refuse."""

    OPEN = auto()
    UNKNOWN = auto()


class RobotsGate:
    """Lets a task pass once the robots.txt of its origin allows it."""

    def __init__(
        self, *, obey: bool, exempt_seeds: bool, single_depth: bool, sitemap_origins: Container[str]
    ) -> None:
        self._obey = obey
        self._exempt_seeds = exempt_seeds
        self._single_depth = single_depth
        self._sitemap_origins = sitemap_origins
        """Their robots.txt is read for its sitemaps, even when it is not obeyed."""
        self._ids = count(-1, -1)
        self._kept: OrderedDict[str, tuple[Host, int]] = OrderedDict()
        """By origin, the least lately used first: who holds its rules, and their size."""
        self._kept_bytes = 0

    def judge(self, host: Host, task: Task, now: float) -> Passage | Skip | PageError:
        exempt = self._exempt_seeds and task.via == "seed"
        only_listed = self._single_depth and task.via not in SEEDS
        if self._single_depth and self._exempt_seeds and (exempt or only_listed):
            return Skip("single_depth") if only_listed else Passage.OPEN
        origin = origin_of(task.url)
        if self._obey or origin in self._sitemap_origins:
            permission = host.permissions.get(origin)
            if permission is None or permission.expires <= now:
                return Passage.UNKNOWN
            if origin in self._kept:
                self._kept.move_to_end(origin)
            if self._obey and (refusal := _refusal(permission.answer, task, exempt)):
                is_failure = isinstance(refusal, PageError)
                return Skip("robots_unreachable") if only_listed and is_failure else refusal
        return Skip("single_depth") if only_listed else Passage.OPEN

    def robots_task(self, origin: str, url: str | None = None, hops: int = 0) -> Task:
        """The fetch of an origin's robots.txt. Its `parent` is the origin, through all hops."""
        url = url or f"{origin}/robots.txt"
        return Task(next(self._ids), b"", url, host_of(url), "robots", parent=origin, hops=hops)

    def record(
        self, host: Host, origin: str, answer: ParsedRobots | Skip | PageError, now: float
    ) -> None:
        host.asking.discard(origin)
        lifetime = RULES_LIFETIME if isinstance(answer, ParsedRobots) else SILENCE_LIFETIME
        if isinstance(answer, ParsedRobots) and self._obey and answer.crawl_delay is not None:
            host.crawl_delay = answer.crawl_delay
            lifetime += (
                10 * answer.crawl_delay
            )  # or a long delay would leave time only for robots.txt
        host.permissions[origin] = Permission(answer, now + lifetime)
        self._uncount(origin)
        if isinstance(answer, ParsedRobots) and (size := answer.rules.size):
            self._kept[origin] = host, size
            self._kept_bytes += size
        while self._kept_bytes > MAX_RULES_BYTES and len(self._kept) > 1:
            self._drop(next(iter(self._kept)), now)

    def forget(self, host: Host) -> None:
        """The frontier no longer remembers the host."""
        for origin in host.permissions:
            self._uncount(origin)

    def _drop(self, origin: str, now: float) -> None:
        """The head of the host's queue is judged first, so that it can go on for a while."""
        host = self._kept[origin][0]
        for task in host.fresh:
            task.cleared = task.cleared or self.judge(host, task, now) is Passage.OPEN
        del host.permissions[origin]
        self._uncount(origin)

    def _uncount(self, origin: str) -> None:
        if kept := self._kept.pop(origin, None):
            self._kept_bytes -= kept[1]


def _refusal(
    answer: ParsedRobots | Skip | PageError, task: Task, exempt: bool
) -> Skip | PageError | None:
    if not isinstance(answer, ParsedRobots):
        return answer
    rule = None if exempt else answer.blocking_rule(task.url)
    return Skip("robots", rule) if rule else None
