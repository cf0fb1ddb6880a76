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
from sitewalk.tasks import Skip, Task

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

    def __init__(self, *, obey: bool, exempt_seeds: bool, single_depth: bool) -> None:
        self._obey = obey
        self._exempt_seeds = exempt_seeds
        self._single_depth = single_depth
        self.always_read: Container[str] = ()
        """The origins whose robots.txt is read even when it is not obeyed."""
        self._ids = count(-1, -1)
        self._kept: OrderedDict[str, tuple[Host, int]] = OrderedDict()
        """By origin, the least lately used first: who holds its rules, and their size."""
        self._kept_bytes = 0

    def judge(self, host: Host, task: Task, now: float) -> Passage | Skip | PageError:
        is_exempt = self._exempt_seeds and task.via == "seed"
        if not self._single_depth:
            return self._apply_rules(host, task, is_exempt, now)
        if task.is_seed:
            return Passage.OPEN if is_exempt else self._apply_rules(host, task, False, now)

        # With `-sd` a link is only listed, and robots.txt is asked about it only under `-r`.
        verdict = Passage.OPEN if self._exempt_seeds else self._apply_rules(host, task, False, now)
        if verdict is Passage.OPEN:
            return Skip("single_depth")
        if isinstance(verdict, PageError):
            return Skip("robots_unreachable")
        return verdict

    def _apply_rules(
        self, host: Host, task: Task, is_exempt: bool, now: float
    ) -> Passage | Skip | PageError:
        origin = origin_of(task.url)
        if not self._obey and origin not in self.always_read:
            return Passage.OPEN
        permission = host.permissions.get(origin)
        if permission is None or permission.expires <= now:
            return Passage.UNKNOWN
        if origin in self._kept:
            self._kept.move_to_end(origin)
        if not self._obey:
            return Passage.OPEN
        if not isinstance(permission.answer, ParsedRobots):
            return permission.answer
        if not is_exempt and (rule := permission.answer.blocking_rule(task.url)):
            return Skip("robots", rule)
        return Passage.OPEN

    def robots_task(self, origin: str, url: str | None = None, hops: int = 0) -> Task:
        """Make the fetch of a robots.txt. Its `parent` is the origin, through all hops."""
        url = url or f"{origin}/robots.txt"
        return Task(next(self._ids), b"", url, host_of(url), "robots", parent=origin, hops=hops)

    def record(
        self, host: Host, origin: str, answer: ParsedRobots | Skip | PageError, now: float
    ) -> None:
        host.asking.discard(origin)
        lifetime = RULES_LIFETIME if isinstance(answer, ParsedRobots) else SILENCE_LIFETIME
        if isinstance(answer, ParsedRobots) and self._obey and answer.crawl_delay is not None:
            host.crawl_delay = answer.crawl_delay
            # Otherwise a long delay would leave time only for robots.txt itself.
            lifetime += 10 * answer.crawl_delay
        host.permissions[origin] = Permission(answer, now + lifetime)
        self._uncount(origin)
        if isinstance(answer, ParsedRobots) and (size := answer.rules.size):
            self._kept[origin] = host, size
            self._kept_bytes += size
        while self._kept_bytes > MAX_RULES_BYTES and len(self._kept) > 1:
            self._drop(next(iter(self._kept)), now)

    def forget(self, host: Host) -> None:
        """Drop the rules of a host that the frontier no longer remembers."""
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
