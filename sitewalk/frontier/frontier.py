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
from heapq import heappop, heappush

from sitewalk.frontier.hosts import Host, Schedule
from sitewalk.frontier.politeness import Politeness
from sitewalk.frontier.robots_gate import Passage, RobotsGate
from sitewalk.frontier.screens import Screen, Turn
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
MANY_HOSTS, TURN = 256, 8
"""Among more hosts than a consumer keeps connections to, a host's turn is this many requests, which
share one connection. Under a page limit it is one, so that the pages are shared out evenly."""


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
        self._unread = 0
        """Tasks that have freed their slots, and are yet to be released."""
        self.refused: deque[tuple[Task, Skip | PageError]] = deque()
        self.hungry: dict[Host, None] = {}
        """Hosts whose head is empty while the store has more, in the order that they ran dry."""
        self.given_up: set[str] = set()
        self._hosts: dict[str, Host] = {}
        self._idle: dict[str, Host] = {}
        self._parked: OrderedDict[str, None] = OrderedDict()
        """Hosts that wait for `pages_left` to rise."""
        self.screens: list[Screen] = []
        self._screened: dict[Host, None] = {}
        """Hosts whose next task a screen has told to wait."""
        self._schedule = Schedule()
        self._settled: list[Task] = []
        self._after_login: list[Task] | None = None
        """While a session logs in: the retries and hops that wait for it."""

    @property
    def is_idle(self) -> bool:
        """Nothing is in flight, waiting for its time, or waiting to be read from the store."""
        is_busy = (
            self.in_flight or self._unread or len(self._schedule) or self.hungry or self.refused
        )
        return not (is_busy or self._may_unpark)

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
        self.hungry.pop(host, None)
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
        while host := self._schedule.pop(now) or self._unpark():
            due, task = self._front(host, now)
            if task and due <= now:
                task = self._start(host, task, now)
            self._reschedule(host, now)
            if task and due <= now:
                return task
        return None

    def next_due(self, now: float) -> float | None:
        """When `take` may next have something, if nothing comes back before."""
        if self.in_flight >= self.politeness.limit:
            return None
        due = now if self._may_unpark else self._schedule.next_due(now)
        return None if due is None else max(due, self.politeness.rate_due)

    def free_slot(self, task: Task, now: float) -> None:
        """Its answer has come, and is being read. Where there is only one slot, it keeps that."""
        host = self.host(task.host)
        if min(host.concurrency.size, self.politeness.limit) > 1:
            host.unread.add(task.id)
            self._unread += 1
            host.in_flight -= 1
            self.in_flight -= 1
            self._reschedule(host, now)

    def release(self, task: Task, now: float) -> None:
        """The fetch is over: its slot is free and its host's gap begins."""
        host = self.host(task.host)
        if task.id in host.unread:
            host.unread.remove(task.id)
            self._unread -= 1
        else:
            host.in_flight -= 1
            self.in_flight -= 1
        if not task.cached:
            self.politeness.rest(host, now)
        for screen in self.screens:
            screen.released(task)
        self._reschedule(host, now)
        for each in self._screened:  # `take` asks the screens again, once this outcome is counted
            self._schedule.put(self.host(each.name), now, now)
        self._screened.clear()

    def again(self, task: Task, due: float, now: float) -> None:
        host = self.host(task.host)
        if host.given_up or KINDS[task.kind].is_probe:  # a probe stays with its host
            self._refund(task)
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

    def hold(self, name: str, probe: Task | None, until: float, now: float) -> None:
        """Send the host one request, when it is idle and not before `until`: the probe, if any."""
        host = self.host(name)
        host.is_held, host.probe, host.trial = True, probe, None
        self.pause(name, until, now)

    def unhold(self, name: str, now: float) -> None:
        host = self.host(name)
        host.is_held, host.probe, host.trial = False, None, None
        self._reschedule(host, now)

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
            self._refund(host.started.pop()[2])
        self._reschedule(host, now)

    def _start(self, host: Host, task: Task, now: float) -> Task | None:
        """The task, unless it must first wait for a robots.txt, which is then asked for."""
        task.sent_at = now
        if task is not host.probe:
            self._pop(host, task)
            if not (task.cleared or KINDS[task.kind].is_permission):
                heappush(host.started, (now, task.id, task))
                self.ask_for_robots(origin_of(task.url), now)
                return None
        host.in_flight += 1
        self.in_flight += 1
        for screen in self.screens:
            screen.started(task)
        if not task.cached:
            host.trial = task if host.is_held else None
            self.politeness.started(host, now)
            is_broad = len(self._hosts) > MANY_HOSTS and self.pages_left == math.inf
            host.streak = (host.streak + 1) % TURN if is_broad else 0
        return task

    def _may_go(self, host: Host, task: Task) -> bool:
        """It is allowed, or all that it lacks is a robots.txt that is yet to be asked for."""
        return task.cleared or not (host in self._screened or origin_of(task.url) in host.asking)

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
        self.pages_left += KINDS[task.kind].is_page

    def _unpark(self) -> Host | None:
        return self.host(self._parked.popitem(last=False)[0]) if self._may_unpark else None

    def _reschedule(self, host: Host, now: float) -> None:
        due, task = self._front(host, now)
        if task:
            if task.id > 0:  # a robots.txt or a probe is as urgent as what waits for it
                host.priority = task.priority
            self._schedule.put(host, due, now)
        else:
            self._schedule.remove(host)
        if host.spilled and not host.fresh and not host.given_up:
            self.hungry[host] = None
        elif not task:
            self.hungry.pop(host, None)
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
        if host.probe:
            due, task = now, host.probe
        elif host.robots_fetches:
            due, _, task = host.robots_fetches[0]
        elif host.started and self._may_go(host, host.started[0][2]):
            due, _, task = host.started[0]
        # A held host is tried with a new URL, since those that it has failed may be broken.
        is_open = due > now or (host.is_held and not host.probe)
        if is_open and self._may_start(host) and self._may_go(host, host.fresh[0]):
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
            self._parked[host.name] = None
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
            self._screened[host] = None
        return turn is not Turn.WAIT

    def _pop(self, host: Host, task: Task) -> None:
        if host.fresh and task is host.fresh[0]:
            host.active.add(host.fresh.popleft().id)
            self.pages_left -= KINDS[task.kind].is_page
        else:
            heappop(host.robots_fetches if KINDS[task.kind].is_permission else host.started)
