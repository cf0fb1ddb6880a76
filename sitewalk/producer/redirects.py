"""Redirects. Each hop is a task of its own, and a chain's pages are committed when it ends."""

from __future__ import annotations

from msgspec.structs import replace

from sitewalk.config.options import Options
from sitewalk.frontier.candidates import Candidates
from sitewalk.frontier.frontier import Frontier
from sitewalk.frontier.scope import SKIP_REASONS
from sitewalk.producer.admission import Admission
from sitewalk.producer.commits import Commits
from sitewalk.producer.seeds import SeedSites
from sitewalk.producer.seen import Seen
from sitewalk.records import PageError
from sitewalk.sessions import Sessions
from sitewalk.sessions.credentials import Credentials
from sitewalk.standards.routes import route_of
from sitewalk.standards.urls import fingerprint, is_twin, origin_of, target_of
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


class Redirects:
    """Follows redirects. Every task ends here: one that never redirected is a chain of one."""

    def __init__(
        self,
        *,
        options: Options,
        seen: Seen,
        commits: Commits,
        frontier: Frontier,
        admission: Admission,
        candidates: Candidates,
        seeds: SeedSites,
        sessions: Sessions,
        credentials: Credentials,
    ) -> None:
        self._seen = seen
        self._commits = commits
        self._frontier = frontier
        self._admission = admission
        self._candidates = candidates
        self._seeds = seeds
        self._sessions = sessions
        self._credentials = credentials
        self._rules = candidates.rules
        self._max_redirects = options.retry.max_redirects
        self._single_depth = options.scope.single_depth
        self._open: dict[int, _Chain] = {}
        """By the id of the hop that is under way."""
        self._last_inherited = len(seen)
        self._waiting: dict[int, Task] = {}
        """By the id of the hop that it waits for."""

    def end(self, task: Task, result: Record | Skip, now: float) -> None:
        chain = self._open.pop(task.id, None)
        tasks = list(chain.tasks.values()) if chain else [task]
        records = chain.records if chain else {}
        if isinstance(result, Record):
            result.url = self._rules.clean(result.url) if chain else result.url
            records[task.id] = result
        elif task.id not in records:
            self._seen.move(task, None, result)
        for each in tasks:
            if each.id in records:
                self._seen.finish(each, records[each.id])
            elif each is not task:  # it was on the way to the login page, before a `rewind`
                self._seen.move(each, None, Skip("login"))
            if each.extras:
                self._credentials.forget(each.fingerprint)
            if waiting := self._waiting.pop(each.id, None):
                self._frontier.again(waiting, now, now)
        counted = (
            isinstance(result, Record) and KINDS[result.kind].is_page and not result.redirect_to
        )
        self._frontier.finish(tasks, counted, now)
        if task.via in SEEDS:
            self._judge_seed(task, result)

    def follow(self, task: Task, record: Record, location: str, now: float) -> None:
        if "#" in task.url and is_twin(task.url, location):  # browsers carry a route along
            location += route_of(task.url)
        chain = self._open.setdefault(task.id, _Chain())
        chain.tasks.setdefault(self._step(task.extras, task.url), task)
        chain.records[task.id] = record
        chain.asked[task.url] = task.cookie_version
        record.url, record.redirect_to = self._rules.clean(task.url), self._rules.clean(location)
        found = self._target(task, record.status, record.redirect_to)
        earlier = chain.tasks.get(self._step(found.extras, found.url))
        hop: Task | None = None
        if task.hops >= self._max_redirects:
            record.error = PageError(
                "too_many_redirects", f"more than {self._max_redirects} redirects"
            )
        elif earlier:
            hop = self._revisit(chain, task, earlier, location)
            record.error = None if hop else _loop(found.url)
        elif task.id <= self._last_inherited and self._defers(chain, task, found, now):
            return
        else:
            hop = self._take(chain, task, record, found, now)
        if hop is None:
            self.end(task, record, now)
            return
        hop.first = task.first or (task.url, task.extras)
        hop.hops, hop.session, hop.head_failed = task.hops + 1, task.session, task.head_failed
        chain.tasks.setdefault(self._step(found.extras, found.url), hop)
        self._open[hop.id] = self._open.pop(task.id)
        self._frontier.follow(hop, now)

    def first_of(self, task: Task) -> Task:
        """The task at the start of this one's chain."""
        chain = self._open.get(task.id)
        return next(iter(chain.tasks.values())) if chain else task

    def rewind(self, task: Task) -> None:
        """Forget the answers of a chain, since its first task is to be fetched again."""
        first = self.first_of(task)
        if chain := self._open.pop(task.id, None):
            for answers in (chain.records, chain.asked, chain.revisited):
                answers.clear()
            first.hops, self._open[first.id] = 0, chain

    def _step(self, extras: Extras | None, url: str) -> tuple[str, str]:
        return extras.method if extras else "GET", self._rules.key(url)

    def _target(self, task: Task, status: int | None, url: str) -> Found:
        via: Via = task.via
        if via in SEEDS:
            twin = is_twin(task.url, url)
            if twin:
                self._seeds.add_twin(url)
            # Only the page that the user named is exempt from robots.txt.
            if not (self._single_depth or (twin and target_of(url) == target_of(task.url))):
                via = "list"
        found = replace(self._candidates.url(url, via, task.kind), anywhere=task.anywhere)
        extras = self._credentials.restore(task)
        if extras is None:
            return found
        if KINDS[task.kind].is_check:
            found = replace(found, kind=kind_of_check(url, extras))
        if extras.method != "HEAD" and (
            status == 303 or (status in (301, 302) and extras.method == "POST")
        ):
            kept = {k: v for k, v in extras.headers.items() if not k.lower().startswith("content-")}
            extras = replace(extras, method="GET", body=None, headers=kept)
        if origin_of(url) not in (
            origin_of(task.url),
            origin_of(task.url).replace("http:", "https:", 1),
        ):
            kept = {k: v for k, v in extras.headers.items() if k.lower() == "content-type"}
            extras = replace(extras, headers=kept)
        if extras.own_key:  # what a POST leads to is its own, however often that URL was seen
            key = f"after {task.fingerprint.hex()} {found.fingerprint.hex()}"
            found = replace(found, fingerprint=fingerprint(key))
        return replace(found, extras=replace(extras, front=False))

    def _revisit(self, chain: _Chain, task: Task, earlier: Task, location: str) -> Task | None:
        """The same page again: in another spelling, with new cookies, or with what we strip."""
        url, exact = self._rules.clean(location), origin_of(location) + target_of(location)
        if url in chain.asked and not self._spend_revisit(chain, task, url):
            if exact in chain.asked:
                return None
            url = exact
        earlier.url, earlier.cleared, earlier.retries = url, False, 0
        return earlier

    def _spend_revisit(self, chain: _Chain, task: Task, url: str) -> bool:
        """A URL may be asked for once more, if cookies have changed since."""
        session = self._sessions.get(task.session)
        if not session or session.cookies.version == chain.asked[url] or url in chain.revisited:
            return False
        chain.revisited.add(url)
        return True

    def _defers(self, chain: _Chain, task: Task, found: Found, now: float) -> bool:
        """Whether the task is to be fetched again, after its own next hop.

        A resume starts the hops of a broken chain side by side, and a later one may bring the
        cookie that an earlier one needs.
        """
        entry = self._commits.entry(found.fingerprint)
        if entry is None or entry.task.parent_id != task.id:
            return False
        if entry.state == "queued" and self._frontier.is_active(entry.task):
            self._waiting[entry.task.id] = task
        elif entry.state == "done" and self._spend_revisit(chain, task, task.url):
            self._frontier.again(task, now, now)
        else:
            return False
        return True

    def _take(
        self, chain: _Chain, task: Task, record: Record, found: Found, now: float
    ) -> Task | None:
        """The target's task, unless it is skipped, or done or under way on its own account."""
        self._seen.recall([found])
        admitted = self._admission.admit(found, task.depth, task, now)
        if isinstance(admitted, Skip) and task.via in SEEDS:
            self._seeds.let_down(
                f"{task.url} redirects to {found.url}, which is {SKIP_REASONS[admitted.reason]}"
            )
        if admitted is not None:
            return admitted if isinstance(admitted, Task) else None
        entry = self._commits.entry(found.fingerprint)
        if entry and entry.state == "queued" and not self._frontier.is_active(entry.task):
            hop = entry.task
            if hop.depth > task.depth:
                hop.depth, hop.parent_id, hop.parent = task.depth, task.id, task.url
            hop.via = found.via if found.via in SEEDS and hop.via != "seed" else hop.via
            hop.extras = hop.extras or self._credentials.withhold(found).extras
            if KINDS[hop.kind].is_check:
                hop.kind = kind_of_check(hop.url, hop.extras)
            self._commits.batch.change(hop)
            return hop
        if self._leads_back(chain, found):
            record.error = _loop(found.url)
        return None

    def _leads_back(self, chain: _Chain, found: Found) -> bool:
        """A loop may be split between chains, when more than one of its URLs is linked to."""
        url, kind = found.url, KINDS[found.kind].stored_as
        for _ in range(self._max_redirects):
            record = self._commits.record(self._rules.fingerprint(url, kind))
            if record is None or record.redirect_to is None:
                break
            url = record.redirect_to
            if self._step(None, url) in chain.tasks:
                return True
        return False

    def _judge_seed(self, task: Task, result: Record | Skip) -> None:
        if isinstance(result, Skip):
            detail = f" ({result.detail})" if result.detail else ""
            self._seeds.let_down(f"{task.url} was skipped: {SKIP_REASONS[result.reason]}{detail}")
        elif result.redirect_to and not result.error:
            self._seeds.leads_to(result.redirect_to)
        else:
            self._seeds.ended(task.url, result)


def _loop(url: str) -> PageError:
    return PageError("redirect_loop", f"redirect loop back to {url}")
