"""Logging each session in: before the crawl, and again whenever the site ends the session.

A login's requests are tasks like any other, but are never stored. While one is under way the
frontier holds all the rest.
"""

from __future__ import annotations

import math
from itertools import count

from sitewalk.config.options import Options
from sitewalk.consumer.messages import Outcome
from sitewalk.frontier.account import AccountRule
from sitewalk.frontier.frontier import Frontier
from sitewalk.frontier.retries import Cause, backoff, is_passing, spend
from sitewalk.frontier.scope import SKIP_REASONS, Scope
from sitewalk.logs import log
from sitewalk.producer.commits import Commits
from sitewalk.producer.control import Control
from sitewalk.producer.ending import OWN_ENDINGS
from sitewalk.producer.login_attempt import LoginAttempt
from sitewalk.producer.login_proof import Proof, Question
from sitewalk.producer.redirects import Redirects
from sitewalk.producer.sitemaps import Sitemaps
from sitewalk.records import PageError
from sitewalk.safetext import counted, printable
from sitewalk.sessions import Sessions
from sitewalk.sessions.login import AS_MEMBER, AS_VISITOR, LoginFailed, LoginPages, bare
from sitewalk.standards.urls import UrlRules, host_of
from sitewalk.store.notes import LOGIN, LoginFacts
from sitewalk.store.reader import Store
from sitewalk.tasks import KINDS, Extras, Skip, Task

MAX_TRIES = 3
"""Of one login. The first login of a run is not tried again once the site has refused it."""
MAX_STEPS = 20
MAX_REPEATS = 2
"""Of one request. If it is turned away even then, it is the page that is forbidden."""
MAX_FRUITLESS = 20
"""Logins in a row after which no page was let through."""
_REFUSED_AT_THE_END = 3
_MAX_FORBIDDEN = 100
_FIRST_ID = -(2**48)
"""Far from the ids of robots.txt fetches, which count down from -1."""


class Account:
    """The state of a crawl that cannot log in: it has no account, or one that it was lent."""

    pages: LoginPages | None = None

    def __init__(self, *, rule: AccountRule, control: Control) -> None:
        self._rule = rule
        self._control = control

    @property
    def is_in_doubt(self) -> bool:
        """Whether the pages that come may be a visitor's, since nothing shows a login worked."""
        return False

    def admit_sessions(self, now: float) -> None:
        """Log in those that are new: all of them at first, and later any that replaces another."""

    def problem(self) -> str | None:
        """Why the crawl, now that it has stopped, is incomplete."""
        return None

    def warn_at_the_end(self) -> None:
        """Of what is doubtful, but does not make the crawl incomplete."""

    def screen(self, task: Task, outcome: Outcome) -> None:
        """Look at an outcome before anything is learnt from it."""
        if outcome.logout_links:
            self._rule.note_exits(outcome.logout_links)

    def takes(self, task: Task, outcome: Outcome, now: float) -> bool:
        """Whether the outcome was a step of a login, or its task is to wait for one."""
        if outcome.logged_out:
            self._stop(f"the session ended at {task.url}, and there is no --login to renew it")
        return outcome.logged_out

    def refused(self, task: Task, refusal: Skip | PageError, now: float) -> None:
        """A request of a login could not be made."""
        why = SKIP_REASONS[refusal.reason] if isinstance(refusal, Skip) else refusal.message
        self._stop(f"the login failed: {why}")

    def _stop(self, problem: str) -> None:
        self._control.stop("aborted", problem)


def open_account(
    options: Options,
    *,
    rules: UrlRules,
    scope: Scope,
    frontier: Frontier,
    sessions: Sessions,
    redirects: Redirects,
    sitemaps: Sitemaps,
    control: Control,
    store: Store,
    commits: Commits,
) -> Account:
    options.login.check()
    pages = LoginPages(options.login.login) if options.login.login else None
    rule = AccountRule(rules, pages)
    if options.login.has_account:
        scope.add_rule(rule)
    if pages is None or options.archive.offline:
        return Account(rule=rule, control=control)
    proof = Proof(pages, options=options.login, earlier=store.get(LOGIN) or LoginFacts())
    commits.before.append(lambda batch: batch.set(LOGIN, proof.facts()))
    return Logins(
        options=options,
        proof=proof,
        pages=pages,
        rule=rule,
        frontier=frontier,
        sessions=sessions,
        redirects=redirects,
        sitemaps=sitemaps,
        control=control,
    )


class Logins(Account):
    """Logs sessions in, and has the requests that found them logged out made again."""

    def __init__(
        self,
        *,
        options: Options,
        proof: Proof,
        pages: LoginPages,
        rule: AccountRule,
        frontier: Frontier,
        sessions: Sessions,
        redirects: Redirects,
        sitemaps: Sitemaps,
        control: Control,
    ) -> None:
        super().__init__(rule=rule, control=control)
        self._url = UrlRules(keep_params=True).clean(options.login.login or "")
        self._fields = options.login.login_field
        self._retry = options.retry
        self.pages = self._pages = pages
        self._frontier = frontier
        self._sessions = sessions
        self._redirects = redirects
        self._sitemaps = sitemaps
        self._ids = count(_FIRST_ID, -1)
        self._under_way: dict[int, LoginAttempt] = {}
        self._since: dict[int, float] = {}
        """When each session last logged in. Infinite while it is doing so."""
        self._repeats: dict[int, int] = {}
        self._waiting: list[Task] = []
        """The last request of each login that waits for the proof."""
        self._held: list[Task] = []
        """Requests that were turned away while the proof was awaited."""
        self._proof = proof
        self._hides_redirects = options.fetch.transport == "scrapfly"
        self._proof_text = options.login.login_proof
        self._said = ""
        """Any complaint on the page that the last login ended at."""
        self._some_are_forbidden = False
        self._fruitless = self._refused = 0

    @property
    def is_in_doubt(self) -> bool:
        return not self._proof.is_given

    def admit_sessions(self, now: float) -> None:
        if self._sessions.newest not in self._since:
            for id in self._sessions.ids:
                if id not in self._since:
                    self._begin(id, now)

    def problem(self) -> str | None:
        if self._under_way and self._control.stop_reason in ("done", "host_given_up"):
            return f"the login failed: {host_of(self._url)} was given up"
        if self._refused >= _REFUSED_AT_THE_END:
            return f"the last {self._refused:,} pages asked for a login even after logging in"
        is_cut_short = self._proof.is_awaited and self._control.stop_reason not in OWN_ENDINGS
        return self._unproven() if self._proof.unproven and not is_cut_short else None

    def warn_at_the_end(self) -> None:
        self._proof.warn_of_earlier_pages()

    def screen(self, task: Task, outcome: Outcome) -> None:
        """A late answer to an ended session would overwrite the cookies of the new one."""
        super().screen(task, outcome)
        is_step = KINDS[task.kind].is_login and task.extras is not AS_MEMBER
        if task.extras is AS_VISITOR or (not is_step and self._is_stale(task)):
            outcome.cookies = []
            if outcome.visit:
                outcome.visit.cookies = []

    def takes(self, task: Task, outcome: Outcome, now: float) -> bool:
        if _is_question(task):
            self._hear(task, outcome, now)
            return True
        if KINDS[task.kind].is_login:
            try:
                self._step(task, outcome, now)
            except LoginFailed as failure:
                self._failed(task, failure, now)
            return True
        if self._found_logged_out(task, outcome):
            return self._repeat(task, outcome, now)
        if KINDS[task.kind].is_page and outcome.record.ok:
            self._fruitless = self._refused = 0
            self._proof.see_page(task, outcome)
            self._compare(self._proof.first_question(), now)
        if self._repeats and not outcome.location:
            self._repeats.pop(self._redirects.first_of(task).id, None)
        return False

    def refused(self, task: Task, refusal: Skip | PageError, now: float) -> None:
        if _is_question(task):
            self._compare(self._proof.hear(None), now)
        else:
            super().refused(task, refusal, now)

    def _hear(self, task: Task, outcome: Outcome, now: float) -> None:
        """A comparison's request is retried, since its page may be the only one with a sign."""
        status = outcome.record.status or 0
        is_worth_a_retry = outcome.retry or is_passing(status) or status == 429
        wait = spend(task, Cause.PASSING, self._retry) if is_worth_a_retry else None
        if wait is None:
            self._compare(self._proof.hear(outcome), now)
        else:
            self._frontier.again(task, now + wait, now)

    def _compare(self, question: Question | None, now: float) -> None:
        """Ask what the proof needs next. Once it needs nothing, what waits for it goes on."""
        if url := self._proof.turned_away_at:
            self._stop(self._doubt(f"{url} still asks for one"))
        elif question:
            self._ask(*question, 0, now)
        elif not self._proof.is_awaited:
            while self._waiting:
                self._end(self._waiting.pop(), now)
            while self._held:
                self._frontier.again(self._held.pop(), now, now)

    def _unproven(self) -> str:
        if self._proof.is_too_late:
            return "an earlier run read the pages, and its login may have failed: start afresh"
        if self._said:
            return f"{self._doubt('')}; check --login-field"
        if self._proof_text:
            why = f'no page shows "{self._proof_text}" to the session and not to a visitor'
            return f"{self._doubt(why)}; check --login-field and --login-proof"
        return (
            "the login may have failed: no page was seen to treat it otherwise than a visitor; "
            "check --login-field, or give --login-proof TEXT that only a member sees"
        )

    def _doubt(self, why: str) -> str:
        return printable(f"the login seems to have failed: {self._said or why}")

    def _is_stale(self, task: Task) -> bool:
        return task.session is None or task.sent_at < self._since.get(task.session, math.inf)

    def _found_logged_out(self, task: Task, outcome: Outcome) -> bool:
        """A guess at a sitemap is often turned away, like any URL that a site does not know."""
        first = self._redirects.first_of(task)
        is_guess = task.kind == "sitemap" and self._sitemaps.is_guess(first)
        if KINDS[task.kind].is_permission or is_guess or self._pages.is_no_content(task.url):
            return False
        if outcome.location is None:
            return outcome.logged_out
        # Any redirect that was given to an ended session may be a first step towards the login.
        is_get = first.extras is None or first.extras.method == "GET"
        is_doubtful = is_get and self._is_stale(first) and first.id not in self._repeats
        return is_doubtful or outcome.location in self._pages

    def _repeat(self, task: Task, outcome: Outcome, now: float) -> bool:
        first = self._redirects.first_of(task)
        if self.is_in_doubt and self._proof.is_awaited:  # which decides what a refusal means
            self._redirects.rewind(task)
            self._held.append(first)
            return True
        repeats = self._repeats[first.id] = self._repeats.get(first.id, 0) + 1
        if repeats > (1 if self._some_are_forbidden else MAX_REPEATS):
            del self._repeats[first.id]
            if self._excuses_apis(task, outcome):
                self._frontier.again(task, now, now)
                return True
            if outcome.location and not self._pages.is_no_content(outcome.location):
                return False  # a plain redirect, to a page that has the form only when logged out
            self._some_are_forbidden = True
            self._refused += 1
            outcome.location = None
            outcome.record.error = PageError("login", "it asks for a login even after logging in")
            return False
        self._redirects.rewind(task)
        session = self._sessions.get(task.session)
        is_an_api = outcome.visit and outcome.visit.unauthorized  # which may be forbidden
        if session and not self._is_stale(first) and self.is_in_doubt and not is_an_api:
            self._stop(self._doubt(f"{first.url} still asks for one"))  # the password goes once
        elif session and not self._is_stale(first):
            self._fruitless += 1
            if self._fruitless > MAX_FRUITLESS:
                self._stop(f"no page was let through after {counted(MAX_FRUITLESS, 'login')}")
            log.info("the session ended at %s, so logging in again", task.url)
            self._begin(session.id, now)
        self._frontier.again(first, now, now)
        return True

    def _excuses_apis(self, task: Task, outcome: Outcome) -> bool:
        """Whether the page is to be read without some API that the account may not use."""
        known, visit = self._pages.forbidden_apis, outcome.visit
        refused = visit.unauthorized if visit and task.attempts < MAX_REPEATS else []
        for url in refused:
            if url not in known:
                log.warning("%s answers 401 even after logging in", url)
                known.append(url)
        del known[:-_MAX_FORBIDDEN]
        task.attempts += bool(refused)
        return bool(refused)

    def _begin(self, session: int, now: float, *, number: int = 1) -> None:
        attempt = LoginAttempt(
            number=number,
            pages=self._pages,
            fields=self._fields,
            cookie_version=self._sessions.reset(session),
        )
        self._under_way[session], self._since[session] = attempt, math.inf
        self._frontier.wait_for_login()
        self._ask(session, self._url, None, 0, now)

    def _ask(
        self, session: int | None, url: str, extras: Extras | None, step: int, now: float
    ) -> None:
        if step > MAX_STEPS:
            raise LoginFailed(f"it took more than {MAX_STEPS} requests")
        task = Task(next(self._ids), b"", url, host_of(url), "login", "seed", extras=extras)
        task.session, task.hops = session, step
        self._frontier.again(task, now, now)

    def _step(self, task: Task, outcome: Outcome, now: float) -> None:
        session = self._sessions.get(task.session)
        if session is None:  # it was retired meanwhile
            self._end(task, now)
            return
        attempt = self._under_way[session.id]
        if step := attempt.next_step(task, outcome, session.cookies.version):
            self._ask(session.id, *step, task.hops + 1, now)
        else:
            self._said = attempt.complaint
            self._proof.see_landing(task, outcome)
            self._waiting.append(task)
            self._compare(self._proof.first_question(), now)

    def _end(self, task: Task, now: float) -> None:
        if self._sessions.get(task.session):
            did = "sent the login form" if self.is_in_doubt else "logged in"
            log.info("%s at %s", did, bare(self._url))
        if task.session is not None:
            del self._under_way[task.session]
            self._since[task.session] = now
        if not self._under_way:
            self._frontier.logged_in(now)

    def _failed(self, task: Task, failure: LoginFailed, now: float) -> None:
        """A password that never worked is not tried twice, lest the account be locked."""
        if task.session is None:  # it always has one
            return
        tries = self._under_way[task.session].number
        why = printable(str(failure))
        if self._hides_redirects and self._under_way[task.session].sent and not failure.passing:
            why += "; Scrapfly drops a cookie that is set on a redirect, so try --storage-state"
        if tries < MAX_TRIES and (failure.passing or not self.is_in_doubt):
            log.warning("the login failed, and will be tried again: %s", why)
            self._frontier.pause(host_of(self._url), now + backoff(self._retry, tries), now)
            self._begin(task.session, now, number=tries + 1)
        else:
            self._stop(f"the login failed{f' {tries} times' if tries > 1 else ''}: {why}")


def _is_question(task: Task) -> bool:
    return task.extras is AS_VISITOR or task.extras is AS_MEMBER
