"""The task queue: a queue for each host, and a schedule of when each host is due.

Invariant: a task leaves `take` only when its host is due and has room, and robots.txt allows it.
The store holds the whole queue. Memory holds each host's head, which `refill` renews.

A task's life: `add`, `take`, `release`, and then `again` (a retry), `follow` (a hop) or `finish`.
One that robots.txt refuses appears in `refused` instead of leaving `take`, and is finished too.
"""

from __future__ import annotations

import math
from bisect import insort
from collections import deque
from collections.abc import Callable
from heapq import heappop, heappush

from sitewalk.frontier.hosts import Host, Schedule
from sitewalk.frontier.politeness import Politeness
from sitewalk.frontier.robots_gate import Passage, RobotsGate
from sitewalk.frontier.screens import Screen, Turn
from sitewalk.records import PageError
from sitewalk.standards.robots import Robots
from sitewalk.standards.urls import host_of, origin_of
from sitewalk.tasks import KINDS, Skip, Task

HEADS_IN_MEMORY = 50_000
MAX_HEAD = 1024
MIN_HEAD = 4
MAX_WAITING_RETRIES = 1000
"""A host with this many starts nothing new."""
MAX_IDLE_HOSTS = 10_000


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
        self.is_cached: Callable[[Task], bool] | None = None
        """Sets `task.cached`. Such a task makes no request, so it keeps no gap and starts none."""
        self.in_flight = 0
        self.refused: deque[tuple[Task, Skip | PageError]] = deque()
        self.hungry: set[Host] = set()
        """Hosts whose head is empty while the store has more."""
        self.given_up: set[str] = set()
        self._hosts: dict[str, Host] = {}
        self._idle: dict[str, Host] = {}
        self._parked: set[Host] = set()
        self.screens: list[Screen] = []
        self._held: set[Host] = set()
        """Hosts whose next task a screen has told to wait."""
        self._schedule = Schedule()
        self._settled: list[Task] = []
        self._after_login: list[Task] | None = None
        """While a session logs in: the retries and hops that wait for it."""

    @property
    def is_idle(self) -> bool:
        """Nothing is in flight, waiting for its time, or waiting to be read from the store."""
        return not (self.in_flight or len(self._schedule) or self.hungry or self.refused)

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
        """A task that has just been queued in the store."""
        if task.depth > self.level:
            return
        host = self.host(task.host)
        self._revive(host, task)
        self._place(host, task)
        if not host.fresh or host.fresh[0] is task:
            self._reschedule(host, now)

    def update(self, task: Task, now: float) -> None:
        """A task that is queued and not active has been changed in the store."""
        host = self.host(task.host)
        host.fresh = deque(each for each in host.fresh if each.id != task.id)
        if task.depth <= self.level:
            self._place(host, task)
        self._reschedule(host, now)

    def reopen(self, name: str, now: float) -> None:
        """The store has queued URLs of this host."""
        host = self.host(name)
        host.spilled = True
        self._reschedule(host, now)

    def refill(self, host: Host, queued: list[Task], asked_for: int, now: float) -> None:
        """The start of a hungry host's queue, as the store has it just after a commit."""
        self.hungry.discard(host)
        host.spilled = len(queued) >= asked_for
        host.fresh = deque(task for task in queued if task.id not in host.active)
        self._reschedule(host, now)

    def committed(self) -> None:
        """The store no longer calls finished tasks queued."""
        for task in self._settled:
            if host := self._hosts.get(task.host) or self._idle.get(task.host):
                host.active.discard(task.id)
        self._settled.clear()

    def take(self, now: float) -> Task | None:
        if self.in_flight >= self.politeness.limit or now < self.politeness.rate_due:
            return None
        while host := self._schedule.pop(now):
            due, task = self._front(host, now)
            if task and due <= now:
                self._pop(host, task)
                host.in_flight += 1
                self.in_flight += 1
                task.sent_at = now
                for screen in self.screens:
                    screen.started(task)
                if not task.cached:
                    self.politeness.started(now)
            self._reschedule(host, now)
            if task and due <= now:
                return task
        return None

    def next_due(self, now: float) -> float | None:
        """When `take` may next have something, if nothing comes back before."""
        due = self._schedule.next_due(now) if self.in_flight < self.politeness.limit else None
        return None if due is None else max(due, self.politeness.rate_due)

    def release(self, task: Task, now: float) -> None:
        """The fetch is over: its slot is free and its host's gap begins."""
        host = self.host(task.host)
        host.in_flight -= 1
        self.in_flight -= 1
        if not task.cached:
            self.politeness.rest(host, now)
        for screen in self.screens:
            screen.released(task)
        self._reschedule(host, now)
        while self._held:  # `take` asks the screens again, once this task's outcome is counted
            self._schedule.put(self.host(self._held.pop().name), now, now)

    def again(self, task: Task, due: float, now: float) -> None:
        host = self.host(task.host)
        if host.given_up:
            self._refund(task, now)
            return
        heappush(
            host.robots_fetches if KINDS[task.kind].is_permission else host.started,
            (due, task.id, task),
        )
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
        """A task and its hops are settled. Unless it is `counted`, it did not use up a page."""
        self._settled += chain
        # Asking for a host after its last `release` brings it back from among the idle ones.
        if (host := self._hosts.get(chain[-1].host)) and host.is_empty:
            self._retire(host, now)
        if not counted:
            self._refund(chain[0], now)

    def answered(self, origin: str, answer: Robots | Skip | PageError, now: float) -> None:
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

    def succeeded(self, task: Task, latency: float, now: float) -> None:
        self.host(task.host).concurrency.succeeded(latency, task.sent_at, now)

    def overloaded(self, task: Task, now: float) -> None:
        self.host(task.host).concurrency.overloaded(task.sent_at, now)

    def count_answer(self, task: Task, now: float, *, answered: bool, throttled: bool) -> int:
        """How many times in a row the host has now asked for a pause."""
        host = self.host(task.host)
        if answered:
            host.unreachable = 0
            host.pauses = host.pauses if throttled else 0
        if throttled and task.sent_at >= host.paused_at:  # once for all that were on their way
            host.pauses, host.paused_at = host.pauses + 1, now
        return host.pauses

    def count_unreachable(self, name: str) -> int:
        """How many of the host's pages in a row could not reach it."""
        host = self.host(name)
        host.unreachable += 1
        return host.unreachable

    def pause(self, name: str, until: float, now: float) -> None:
        host = self.host(name)
        host.due = max(host.due, until)
        self._reschedule(host, now)

    def wait_for_login(self) -> None:
        """Until `logged_in`, hand out only a login's own requests and the robots.txt for them."""
        self._after_login = self._after_login or []

    def logged_in(self, now: float) -> None:
        waiting, self._after_login = self._after_login or [], None
        for task in waiting:
            self.again(task, now, now)
        for host in list(self._hosts.values()):
            self._reschedule(host, now)

    def give_up(self, name: str, now: float) -> None:
        """Leave the host's URLs queued in the store, for another run."""
        host = self.host(name)
        host.given_up = host.spilled = True
        self.given_up.add(name)
        host.fresh.clear()
        while host.started:
            self._refund(host.started.pop()[2], now)
        self._reschedule(host, now)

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

    def _refund(self, task: Task, now: float) -> None:
        if KINDS[task.kind].is_page:
            self.pages_left += 1
            parked, self._parked = self._parked, set()
            for host in parked:
                self._reschedule(self.host(host.name), now)

    def _reschedule(self, host: Host, now: float) -> None:
        due, task = self._front(host, now)
        if task:
            host.priority = task.priority
            self._schedule.put(host, due, now)
        else:
            self._schedule.remove(host)
        if host.spilled and not host.fresh and not host.given_up:
            self.hungry.add(host)
        elif not task:
            self.hungry.discard(host)
            if host.is_empty:
                self._retire(host, now)

    def _retire(self, host: Host, now: float) -> None:
        """Remember an idle host for a while, and always until its gap has passed."""
        self._idle[host.name] = self._hosts.pop(host.name, host)
        if len(self._idle) > MAX_IDLE_HOSTS:
            oldest = self._idle.pop(next(iter(self._idle)))
            if oldest.due > now or oldest.active:
                self._idle[oldest.name] = oldest

    def _front(self, host: Host, now: float) -> tuple[float, Task | None]:
        """The host's next task, and when it may go."""
        if host.given_up:
            return math.inf, None
        while host.started and (
            self._sets_aside(host) or self._refuses(host, host.started[0][2], now)
        ):
            pass
        while self._may_start(host) and self._refuses(host, host.fresh[0], now):
            pass
        due, task = math.inf, None
        if host.robots_fetches:
            due, _, task = host.robots_fetches[0]
        elif host.started and host.started[0][2].cleared:
            due, _, task = host.started[0]
        if due > now and self._may_start(host) and host.fresh[0].cleared:
            due, task = now, host.fresh[0]
        if task and self.is_cached and self.is_cached(task):
            return due, task
        if task and self.politeness.has_room(host, len(self._hosts) > 1):
            return max(due, host.due), task
        return math.inf, None

    def _sets_aside(self, host: Host) -> bool:
        if self._after_login is None or KINDS[host.started[0][2].kind].is_login:
            return False
        self._after_login.append(heappop(host.started)[2])
        return True

    def _may_start(self, host: Host) -> bool:
        if self._after_login is not None:
            return False
        if not host.fresh or len(host.started) >= MAX_WAITING_RETRIES:
            return False
        if self.pages_left <= 0 and KINDS[host.fresh[0].kind].is_page:
            self._parked.add(host)
            return False
        return True

    def _refuses(self, host: Host, task: Task, now: float) -> bool:
        """Put a task to the screens and the gate. A refused one is taken off its queue."""
        for screen in self.screens:
            if turn := screen.judge(task):
                return self._turn_away(host, task, turn)
        if task.cleared:
            return False
        verdict = self._gate.judge(host, task, now)
        if verdict is Passage.OPEN:
            task.cleared = True
        elif verdict is not Passage.UNKNOWN:
            self._pop(host, task)
            self.refused.append((task, verdict))
            return True
        elif (origin := origin_of(task.url)) not in host.asking:
            host.asking.add(origin)
            fetch = self._gate.robots_task(origin)
            heappush(host.robots_fetches, (now, fetch.id, fetch))
        return False

    def _turn_away(self, host: Host, task: Task, turn: Skip | Turn) -> bool:
        """Whether the task has left the front of its queue."""
        if isinstance(turn, Skip):
            self._pop(host, task)
            self.refused.append((task, turn))
        elif turn is Turn.LATER:
            self._place(host, host.fresh.popleft())
        else:
            task.cleared = False
            self._held.add(host)
        return turn is not Turn.WAIT

    def _pop(self, host: Host, task: Task) -> None:
        if host.fresh and task is host.fresh[0]:
            host.active.add(host.fresh.popleft().id)
            self.pages_left -= KINDS[task.kind].is_page
        else:
            heappop(host.robots_fetches if KINDS[task.kind].is_permission else host.started)
