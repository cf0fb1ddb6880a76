"""The task queue: a queue for each host, and a schedule of when each host is due.

Invariant: a task leaves `take` only when its host is due and has room, and robots.txt allows it.
The store holds the whole queue. Memory holds each host's head, which `refill` renews.

A task's life: `add`, `take`, `release`, and then `again` (a retry), `follow` (a hop) or `finish`.
`free_slot` may come before `release`.
One that robots.txt refuses appears in `refused` instead of leaving `take`, and is finished too.
An origin's robots.txt is asked for only when one of its tasks has been started and has its turn.
"""

from __future__ import annotations

import math
from bisect import insort
from collections import OrderedDict, deque
from collections.abc import Callable
from enum import Enum, auto
from heapq import heappop, heappush

from sitewalk.frontier.hosts import Host, Schedule, Timed
from sitewalk.frontier.politeness import Politeness
from sitewalk.frontier.robots_gate import Passage, RobotsGate
from sitewalk.records import PageError
from sitewalk.standards.robots import ParsedRobots
from sitewalk.standards.urls import host_of, origin_of
from sitewalk.tasks import KINDS, Skip, Task

HEADS_IN_MEMORY = 50_000
MAX_HEAD = 1024
MIN_HEAD = 4
MAX_WAITING_RETRIES = 1000
"""A host with this many starts nothing new."""
MAX_IDLE_HOSTS = 10_000
MANY_HOSTS = 256
TURN = 8
"""Among more hosts than a consumer keeps connections to, a host's turn is this many requests, which
share one connection. Under a page limit it is one, so that the pages are shared out evenly."""


_NO_TASK = (math.inf, None)


class Turn(Enum):
    """A screen's answer for a task that may neither go now nor be skipped."""

    WAIT = auto()
    """Ask again after the next round of outcomes."""
    LATER = auto()
    """The screen has lowered its priority. Only for a task that has not been started."""


class _Check(Enum):
    """What came of putting the task at the head of a queue to the screens and robots.txt."""

    GO = auto()
    WAIT = auto()
    REMOVED = auto()


class Frontier:
    """Says which task goes next, and when. Only its methods change a host's state."""

    def __init__(
        self, politeness: Politeness, gate: RobotsGate, pages_left: int | None = None
    ) -> None:
        self.politeness = politeness
        self._gate = gate
        self.pages_left = math.inf if pages_left is None else pages_left
        """Pages that may still be started."""
        self.level: float = math.inf
        """Deeper tasks stay in the store until this level is finished."""
        self.screens: list[Callable[[Task], Skip | Turn | None]] = []
        """Rules that depend on how the crawl has gone, and so are asked when a turn comes."""
        self.caches: list[Callable[[Task], bool]] = []
        """Each says whether a task needs no request. Such a task keeps no gap and starts none."""
        self.in_flight = 0
        self._unread = 0
        """Tasks that have freed their slots, and are yet to be released."""
        self.refused: deque[tuple[Task, Skip | PageError]] = deque()
        self.needs_refill: dict[Host, None] = {}
        """Hosts whose head is empty while the store has more, in the order that they ran dry."""
        self.given_up: set[str] = set()
        self._hosts: dict[str, Host] = {}
        self._idle: dict[str, Host] = {}
        self._parked: OrderedDict[str, None] = OrderedDict()
        """Hosts that wait for `pages_left` to rise."""
        self._waiting: dict[Host, None] = {}
        """Hosts whose next task a screen has told to wait."""
        self._schedule = Schedule()
        self._settled: list[Task] = []

    @property
    def is_idle(self) -> bool:
        """Nothing is in flight, waiting for its time, or waiting to be read from the store."""
        if self.in_flight or self._unread or self.refused:
            return False
        return not (len(self._schedule) or self.needs_refill or self._may_unpark)

    @property
    def _may_unpark(self) -> bool:
        return self.pages_left > 0 and bool(self._parked)

    @property
    def head_size(self) -> int:
        return max(MIN_HEAD, min(MAX_HEAD, HEADS_IN_MEMORY // (len(self._hosts) or 1)))

    def host(self, name: str) -> Host:
        host = self._hosts.get(name)
        if host is None:
            host = self._idle.pop(name, None) or Host(name, self.politeness.new_concurrency())
            self._hosts[name] = host
        return host

    def add(self, task: Task, now: float) -> None:
        """Take in a task that has just been queued in the store."""
        if task.depth > self.level:
            return
        host = self.host(task.host)
        self._revive(host, task)
        self._place(host, task)
        if not host.fresh or host.fresh[0] is task:
            self._reschedule(host, now)

    def update(self, task: Task, now: float) -> None:
        """Move a task that has been changed in the store. It is queued, and not active."""
        host = self.host(task.host)
        host.fresh = deque(each for each in host.fresh if each.id != task.id)
        if task.depth <= self.level:
            self._place(host, task)
        self._reschedule(host, now)

    def reopen(self, name: str, now: float) -> None:
        """Note that the store has queued URLs of this host."""
        host = self.host(name)
        host.spilled = True
        self._reschedule(host, now)

    def refill(self, host: Host, queued: list[Task], asked_for: int, now: float) -> None:
        """Take in the start of a host's queue, as the store has it just after a commit."""
        self.needs_refill.pop(host, None)
        host.spilled = len(queued) >= asked_for
        host.fresh = deque(task for task in queued if task.id not in host.active)
        self._reschedule(host, now)

    def committed(self) -> None:
        """Forget the finished tasks, which the store no longer calls queued."""
        for task in self._settled:
            if host := self._hosts.get(task.host) or self._idle.get(task.host):
                host.active.discard(task.id)
        self._settled.clear()

    def take(self, now: float) -> Task | None:
        if self.in_flight >= self.politeness.limit or now < self.politeness.rate_due:
            return None
        while host := self._schedule.pop(now) or self._unpark():
            due, task = self._next_task(host, now)
            has_started = task is not None and due <= now and self._start(host, task, now)
            self._reschedule(host, now)
            if has_started:
                return task
        return None

    def next_due(self, now: float) -> float | None:
        """Return when `take` may next have something, if nothing comes back before."""
        if self.in_flight >= self.politeness.limit:
            return None
        due = now if self._may_unpark else self._schedule.next_due(now)
        return None if due is None else max(due, self.politeness.rate_due)

    def free_slot(self, task: Task, now: float) -> None:
        """Free the slot of a task whose answer is being read, unless it is the only slot."""
        host = self.host(task.host)
        if min(host.concurrency.size, self.politeness.limit) > 1:
            host.unread.add(task.id)
            self._unread += 1
            host.in_flight -= 1
            self.in_flight -= 1
            self._reschedule(host, now)

    def release(self, task: Task, now: float) -> None:
        """End a fetch: free its slot, and begin its host's gap."""
        host = self.host(task.host)
        if task.id in host.unread:
            host.unread.remove(task.id)
            self._unread -= 1
        else:
            host.in_flight -= 1
            self.in_flight -= 1
        if not task.cached:
            self.politeness.rest(host, now)
        self._reschedule(host, now)

    def wake_waiting(self, now: float) -> None:
        """Have `take` ask the screens again about the tasks that they told to wait."""
        for host in self._waiting:
            self._schedule.put(self.host(host.name), now, now)
        self._waiting.clear()

    def again(self, task: Task, due: float, now: float) -> None:
        """Queue a retry, a hop or a request that the store does not hold."""
        host = self.host(task.host)
        if host.given_up:
            self._refund(task)
            return
        if task.kind == "probe":
            due = -math.inf  # it goes first, even before a robots.txt
        heappush(_queue_of(host, task), (due, task.id, task))
        self._reschedule(host, now)

    def is_active(self, task: Task) -> bool:
        host = self._hosts.get(task.host) or self._idle.get(task.host)
        return host is not None and task.id in host.active

    def follow(self, hop: Task, now: float) -> None:
        """Go on to a redirect's target, taking it out of the queue if it is there."""
        host = self.host(hop.host)
        self._revive(host, hop)
        host.active.add(hop.id)
        if any(task.id == hop.id for task in host.fresh):
            host.fresh = deque(task for task in host.fresh if task.id != hop.id)
        self.again(hop, now, now)

    def finish(self, chain: list[Task], counted: bool, now: float) -> None:
        """Settle a task and its hops. Unless it is `counted`, it did not use up a page."""
        self._settled += chain
        # Asking for a host after its last `release` brings it back from among the idle ones.
        if (host := self._hosts.get(chain[-1].host)) and host.is_empty:
            self._retire(host, now)
        if not counted:
            self._refund(chain[0])

    def answered(self, origin: str, answer: ParsedRobots | Skip | PageError, now: float) -> None:
        host = self.host(host_of(origin + "/"))
        self._gate.record(host, origin, answer, now)
        self.politeness.rest(host, now)
        self._reschedule(host, now)

    def ask_for_robots(
        self, origin: str, now: float, url: str | None = None, hops: int = 0
    ) -> None:
        """Fetch an origin's robots.txt without waiting for a task to need it, or follow its hop."""
        self.host(host_of(origin + "/")).asking.add(origin)
        self.again(self._gate.robots_task(origin, url, hops), now, now)

    def hold(self, name: str, until: float, now: float) -> None:
        """Send the host one request at a time, and none before `until`."""
        host = self.host(name)
        host.is_held = True
        host.trial = None
        self.pause(name, until, now)

    def unhold(self, name: str, now: float) -> None:
        host = self.host(name)
        host.is_held = False
        host.trial = None
        self._reschedule(host, now)

    def pause(self, name: str, until: float, now: float) -> None:
        host = self.host(name)
        host.due = max(host.due, until)
        self._reschedule(host, now)

    def give_up(self, name: str, now: float) -> None:
        """Leave the host's URLs queued in the store, for another run."""
        host = self.host(name)
        host.given_up = host.spilled = True
        self.given_up.add(name)
        host.fresh.clear()
        host.own_requests.clear()
        while host.started:
            self._refund(host.started.pop()[2])
        self._reschedule(host, now)

    def _start(self, host: Host, task: Task, now: float) -> bool:
        """Put the task in flight, or ask for the robots.txt that it needs and return False."""
        task.sent_at = now
        self._pop(host, task)
        if not (task.cleared or KINDS[task.kind].skips_robots):
            heappush(_queue_of(host, task), (now, task.id, task))
            self.ask_for_robots(origin_of(task.url), now)
            return False
        host.in_flight += 1
        self.in_flight += 1
        if task.cached:
            return True
        if host.is_held:
            host.trial = task
        self.politeness.started(host, now)
        is_broad = len(self._hosts) > MANY_HOSTS and self.pages_left == math.inf
        host.streak = (host.streak + 1) % TURN if is_broad else 0
        return True

    def _place(self, host: Host, task: Task) -> None:
        """Keep the head in order of rank, and ahead of all that is only in the store."""
        fresh = host.fresh
        if fresh and task.rank < fresh[-1].rank:
            insort(fresh, task, key=lambda each: each.rank)
            if len(fresh) > self.head_size:
                fresh.pop()
                host.spilled = True
        elif host.spilled or len(fresh) >= self.head_size:
            host.spilled = True
        else:
            fresh.append(task)

    def _revive(self, host: Host, task: Task) -> None:
        """A task that a screen skipped may be queued again before that is committed."""
        if task.id in host.active and any(each.id == task.id for each in self._settled):
            self._settled = [each for each in self._settled if each.id != task.id]
            host.active.discard(task.id)

    def _refund(self, task: Task) -> None:
        if task.is_page:
            self.pages_left += 1

    def _unpark(self) -> Host | None:
        return self.host(self._parked.popitem(last=False)[0]) if self._may_unpark else None

    def _reschedule(self, host: Host, now: float) -> None:
        due, task = self._next_task(host, now)
        if task:
            if task.id > 0:  # a robots.txt or a probe is as urgent as what waits for it
                host.priority = task.priority
            self._schedule.put(host, due, now)
        else:
            self._schedule.remove(host)
        if host.spilled and not host.fresh and not host.given_up:
            self.needs_refill[host] = None
        elif not task:
            self.needs_refill.pop(host, None)
            if host.is_empty:
                self._retire(host, now)

    def _retire(self, host: Host, now: float) -> None:
        """Remember an idle host for a while, and always until its gap has passed."""
        self._idle[host.name] = self._hosts.pop(host.name, host)
        if len(self._idle) > MAX_IDLE_HOSTS:
            oldest = self._idle.pop(next(iter(self._idle)))
            if oldest.due > now or oldest.active:
                self._idle[oldest.name] = oldest
            else:
                self._gate.forget(oldest)

    def _next_task(self, host: Host, now: float) -> tuple[float, Task | None]:
        """Take off what is refused, and return when the next task may go, and that task."""
        if host.given_up:
            return _NO_TASK
        due, task = self._next_started(host, now)
        fresh = self._next_fresh(host, now)
        # A held host is tried with a new URL, since those that it has failed may be broken.
        needs_new_url = host.is_held and not (task and task.kind == "probe")
        if fresh and (due > now or needs_new_url):
            due = now
            task = fresh
        if task is None:
            return _NO_TASK
        if self.caches and self._is_cached(task):
            return due, task
        if self.politeness.has_room(host, len(self._hosts) > 1):
            return max(due, host.due), task
        return _NO_TASK

    def _next_started(self, host: Host, now: float) -> tuple[float, Task | None]:
        """Return the next of the host's tasks that are not new from the store."""
        heads = []
        for queue in (host.own_requests, host.started):
            while queue and (check := self._vet(host, queue[0][2], now)) is not _Check.WAIT:
                if check is _Check.GO:
                    heads.append(queue[0])
                    break
        if host.urgent:
            heads = [host.urgent[0]]
        if not heads:
            return _NO_TASK
        due, _, task = min(heads)
        return due, task

    def _next_fresh(self, host: Host, now: float) -> Task | None:
        while host.fresh and len(host.started) < MAX_WAITING_RETRIES:
            task = host.fresh[0]
            if self.pages_left <= 0 and task.is_page:
                self._parked[host.name] = None
                return None
            check = self._vet(host, task, now)
            if check is _Check.GO:
                return task
            if check is _Check.WAIT:
                return None
        return None

    def _vet(self, host: Host, task: Task, now: float) -> _Check:
        """Put the head of a queue to the screens and robots.txt, and take it off if refused."""
        turn = self._ask_screens(task)
        if turn is Turn.WAIT:
            self._waiting[host] = None
            return _Check.WAIT
        if turn is Turn.LATER:
            self._place(host, host.fresh.popleft())
            return _Check.REMOVED
        if task.cleared and turn is None:
            return _Check.GO

        verdict = turn or self._gate.judge(host, task, now)
        if verdict is Passage.OPEN:
            task.cleared = True
            return _Check.GO
        if verdict is Passage.UNKNOWN:  # starting the task asks for its robots.txt
            return _Check.WAIT if origin_of(task.url) in host.asking else _Check.GO
        self._pop(host, task)
        self.refused.append((task, verdict))
        return _Check.REMOVED

    def _ask_screens(self, task: Task) -> Skip | Turn | None:
        for screen in self.screens:
            if not KINDS[task.kind].is_own and (turn := screen(task)):
                return turn
        return None

    def _is_cached(self, task: Task) -> bool:
        """Ask the caches once for each try."""
        if task.cached is None:
            task.cached = any(has_answer(task) for has_answer in self.caches)
        return task.cached

    def _pop(self, host: Host, task: Task) -> None:
        if not (host.fresh and task is host.fresh[0]):
            heappop(_queue_of(host, task))
            return
        host.fresh.popleft()
        host.active.add(task.id)
        if task.is_page:
            self.pages_left -= 1


def _queue_of(host: Host, task: Task) -> Timed:
    kind = KINDS[task.kind]
    if kind.skips_robots:
        return host.urgent
    if kind.is_own:
        return host.own_requests
    return host.started
