"""Redirects. Each hop is a task of its own, and a chain's pages are committed when it ends."""

from __future__ import annotations

from msgspec.structs import replace

from sitewalk.gaps import SKIP_REASONS
from sitewalk.producer.admission import Admission
from sitewalk.producer.state import State
from sitewalk.records import PageError
from sitewalk.standards.urls import fingerprint, is_twin, origin_of, route_of, target_of
from sitewalk.tasks import KINDS, SEEDS, Extras, Found, Record, Skip, Task, Via, kind_of_check


class _Chain:
    """The hops from one URL so far."""

    def __init__(self) -> None:
        self.tasks: dict[tuple[str, str], Task] = {}
        """By method and key."""
        self.records: dict[int, Record] = {}
        """By task id. The last answer is the row."""
        self.asked: dict[str, int] = {}
        """Each URL requested, with its session's cookie version at the time."""
        self.revisited: set[str] = set()
        self.rewind_reason = ""
        """The skip reason for a hop that was not met again after a `rewind`."""


class Redirects:
    """Follows redirects. Every task ends here: one that never redirected is a chain of one."""

    def __init__(self, state: State, admission: Admission) -> None:
        self._state = state
        self._admission = admission
        self._rules = state.candidates.rules
        self._max_redirects = state.options.retry.max_redirects
        self._last_inherited_id = len(state.seen)
        self._chains: dict[int, _Chain] = {}
        """By the id of the hop that is under way."""
        self._waiting: dict[int, Task] = {}
        """By the id of the hop that it waits for."""

    def end(self, task: Task, result: Record | Skip) -> None:
        """Settle a task, and the hops that led to it."""
        state = self._state
        if chain := self._chains.pop(task.id, None):
            tasks = list(chain.tasks.values())
            self._finish_chain(chain, task, result)
        else:
            tasks = [task]
            self._finish(task, result)
        counted = isinstance(result, Record) and result.counts_as_page
        state.frontier.finish(tasks, counted, state.now)
        if task.is_seed:
            state.seeds.ended(task.url, result)

    def follow(self, task: Task, record: Record, location: str) -> None:
        """Queue the next hop, or end the chain if it goes no further."""
        if "#" in task.url and is_twin(task.url, location):  # browsers carry a route along
            location += route_of(task.url)
        chain = self._chains.setdefault(task.id, _Chain())
        chain.tasks.setdefault(self._step(task.extras, task.url), task)
        chain.records[task.id] = record
        chain.asked[task.url] = task.cookie_version
        record.url = self._rules.clean(task.url)
        record.redirect_to = self._rules.clean(location)

        found = self._target(task, record.status, record.redirect_to)
        step = self._step(found.extras, found.url)
        hop: Task | None = None
        if task.hops >= self._max_redirects:
            message = f"more than {self._max_redirects} redirects"
            record.error = PageError("too_many_redirects", message)
        elif step in chain.tasks:
            hop = self._revisit(chain, task, chain.tasks[step], location)
            record.error = None if hop else _loop(found.url)
        elif task.id <= self._last_inherited_id and self._waits_for_own_hop(chain, task, found):
            return
        else:
            hop = self._take(chain, task, record, found)
        if hop is None:
            self.end(task, record)
            return

        hop.first = task.first or (task.url, task.extras)
        hop.hops = task.hops + 1
        hop.session = task.session
        hop.head_failed = task.head_failed
        chain.tasks.setdefault(step, hop)
        self._chains[hop.id] = self._chains.pop(task.id)
        self._state.frontier.follow(hop, self._state.now)

    def first_of(self, task: Task) -> Task:
        """Return the task at the start of this one's chain."""
        chain = self._chains.get(task.id)
        if chain is None:
            return task
        return next(iter(chain.tasks.values()))

    def rewind(self, task: Task, reason: str) -> Task:
        """Forget the answers of a chain, and return its first task, to be fetched again."""
        first = self.first_of(task)
        if chain := self._chains.pop(task.id, None):
            chain.records.clear()
            chain.asked.clear()
            chain.revisited.clear()
            chain.rewind_reason = reason
            first.hops = 0
            self._chains[first.id] = chain
        return first

    def _finish_chain(self, chain: _Chain, last: Task, result: Record | Skip) -> None:
        results: dict[int, Record | Skip] = dict(chain.records)
        if isinstance(result, Record):
            result.url = self._rules.clean(result.url)
            results[last.id] = result
        else:
            results.setdefault(last.id, result)
        for task in chain.tasks.values():
            self._finish(task, results.get(task.id) or Skip(chain.rewind_reason))

    def _finish(self, task: Task, result: Record | Skip) -> None:
        state = self._state
        if isinstance(result, Record):
            state.seen.finish(task, result)
        else:
            state.seen.move(task, None, result)
        for feature in state.features["finished"]:
            feature.finished(task, result)
        if task.extras:
            state.credentials.forget(task.fingerprint)
        if waiting := self._waiting.pop(task.id, None):
            state.frontier.again(waiting, state.now, state.now)

    def _step(self, extras: Extras | None, url: str) -> tuple[str, str]:
        method = extras.method if extras else "GET"
        return method, self._rules.key(url)

    def _target(self, task: Task, status: int | None, url: str) -> Found:
        """Return the request that a redirect asks for."""
        if task.is_seed and is_twin(task.url, url):
            self._state.seeds.add_twin(url)
        found = self._state.candidates.url(url, self._via_of_hop(task, url), task.kind)
        found = replace(found, anywhere=task.anywhere)
        extras = self._state.credentials.restore(task)
        if KINDS[task.kind].is_file:
            extras = replace(extras or Extras(), any_host=True)
        if extras is None:
            return found
        if task.is_check:
            found = replace(found, kind=kind_of_check(url, extras))
        if extras.own_key:  # what a POST leads to is its own, however often that URL was seen
            key = f"after {task.fingerprint.hex()} {found.fingerprint.hex()}"
            found = replace(found, fingerprint=fingerprint(key))
        return replace(found, extras=_carried_over(extras, status, task.url, url))

    def _via_of_hop(self, task: Task, url: str) -> Via:
        """Only the page that the user named is exempt from robots.txt, as `seed` is."""
        if not task.is_seed or self._state.options.scope.single_depth:
            return task.via
        is_same_page = is_twin(task.url, url) and target_of(url) == target_of(task.url)
        return task.via if is_same_page else "list"

    def _revisit(self, chain: _Chain, task: Task, earlier: Task, location: str) -> Task | None:
        """Ask for a page again: in another spelling, with new cookies, or with what we strip."""
        url = self._rules.clean(location)
        if url in chain.asked and not self._spend_revisit(chain, task, url):
            url = origin_of(location) + target_of(location)
            if url in chain.asked:
                return None
        earlier.url = url
        earlier.cleared = False
        earlier.retries = 0
        return earlier

    def _spend_revisit(self, chain: _Chain, task: Task, url: str) -> bool:
        """A URL may be asked for once more, if cookies have changed since."""
        session = self._state.sessions.get(task.session)
        if not session or session.cookies.version == chain.asked[url] or url in chain.revisited:
            return False
        chain.revisited.add(url)
        return True

    def _waits_for_own_hop(self, chain: _Chain, task: Task, found: Found) -> bool:
        """Have the task fetched again after its own next hop, if an earlier run queued that.

        A resume starts the hops of a broken chain side by side, and a later one may bring the
        cookie that an earlier one needs.
        """
        state = self._state
        entry = state.commits.entry(found.fingerprint)
        if entry is None or entry.task.parent_id != task.id:
            return False
        if entry.state == "queued" and state.frontier.is_active(entry.task):
            self._waiting[entry.task.id] = task
            return True
        if entry.state == "done" and self._spend_revisit(chain, task, task.url):
            state.frontier.again(task, state.now, state.now)
            return True
        return False

    def _take(self, chain: _Chain, task: Task, record: Record, found: Found) -> Task | None:
        """Return the target's task, unless it is skipped, done or under way on its own account."""
        state = self._state
        state.seen.recall([found])
        admitted = self._admission.admit(found, task.depth, task)
        if isinstance(admitted, Task):
            return admitted
        if isinstance(admitted, Skip):
            if task.is_seed:
                why = SKIP_REASONS[admitted.reason]
                state.seeds.failed(f"{task.url} redirects to {found.url}, which is {why}")
            return None
        entry = state.commits.entry(found.fingerprint)
        if entry and entry.state == "queued" and not state.frontier.is_active(entry.task):
            return self._take_from_queue(entry.task, task, found)
        if self._leads_back(chain, found):
            record.error = _loop(found.url)
        return None

    def _take_from_queue(self, hop: Task, task: Task, found: Found) -> Task:
        """Make a URL that was already queued the next hop of this chain."""
        if hop.depth > task.depth:
            hop.depth = task.depth
            hop.set_parent(task)
        if found.via in SEEDS and hop.via != "seed":
            hop.via = found.via
        if hop.extras is None:
            hop.extras = self._state.credentials.withhold(found).extras
        if hop.is_check:
            hop.kind = kind_of_check(hop.url, hop.extras)
        self._state.commits.batch.change(hop)
        return hop

    def _leads_back(self, chain: _Chain, found: Found) -> bool:
        """A loop may be split between chains, when more than one of its URLs is linked to."""
        url = found.url
        kind = KINDS[found.kind].stored_as
        for _ in range(self._max_redirects):
            record = self._state.commits.record(self._rules.fingerprint(url, kind))
            if record is None or record.redirect_to is None:
                break
            url = record.redirect_to
            if self._step(None, url) in chain.tasks:
                return True
        return False


def _carried_over(extras: Extras, status: int | None, source: str, target: str) -> Extras:
    """Return what a browser keeps of a request when it follows a redirect."""
    headers = extras.headers
    is_form_answer = status in (301, 302) and extras.method == "POST"
    if extras.method != "HEAD" and (status == 303 or is_form_answer):
        extras = replace(extras, method="GET", body=None)
        headers = {k: v for k, v in headers.items() if not k.lower().startswith("content-")}
    origin = origin_of(source)
    if origin_of(target) not in (origin, origin.replace("http:", "https:", 1)):
        headers = {k: v for k, v in headers.items() if k.lower() == "content-type"}
    return replace(extras, headers=headers, front=False)


def _loop(url: str) -> PageError:
    return PageError("redirect_loop", f"redirect loop back to {url}")
