"""`--login`: logging each session in, before the crawl and whenever the site ends the session.

A login's requests are the feature's own, and every other task waits while one is under way.

    Phase            Event                                   Next phase
    (a new session)                                          SENDING_FORMS
    SENDING_FORMS    the last page has come                  AWAITING_PROOF
    SENDING_FORMS    it failed, and another try may mend it  SENDING_FORMS
    SENDING_FORMS    it failed for good                      (the crawl stops)
    AWAITING_PROOF   the proof has no more questions         LOGGED_IN
    LOGGED_IN        a page shows that the session ended     SENDING_FORMS
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from sitewalk.answers import answer_to
from sitewalk.consumer.messages import Job, Outcome
from sitewalk.features.login.account import Account, can_log_in
from sitewalk.features.login.attempt import LoginAttempt
from sitewalk.features.login.proof import Proof, Question
from sitewalk.features.login.rules import AS_MEMBER, AS_VISITOR, LoginFailed, LoginPages, bare
from sitewalk.features.login.signs import LOGGED_IN, signs_of
from sitewalk.frontier.frontier import Turn
from sitewalk.frontier.pacing import backoff
from sitewalk.gaps import SKIP_REASONS, Gap
from sitewalk.logs import log
from sitewalk.producer.core import Core
from sitewalk.producer.ending import OWN_ENDINGS
from sitewalk.producer.hooks import Hold, Restart, Retry, Verdict
from sitewalk.producer.retries import Cause, spend
from sitewalk.records import PageError
from sitewalk.safetext import counted, printable
from sitewalk.standards.bases import is_guessed_sitemap, sitemap_beside
from sitewalk.standards.urls import UrlRules, host_of, origin_of
from sitewalk.store.notes import LOGIN, LoginFacts
from sitewalk.store.writer import Batch
from sitewalk.tasks import KINDS, Extras, Skip, Task

MAX_TRIES = 3
"""Of one login. The first login of a run is not tried again once the site has refused it."""
MAX_STEPS = 20
MAX_REPEATS = 2
"""Of one request. If it is turned away even then, it is the page that is forbidden."""
MAX_USELESS_LOGINS = 20
"""Logins in a row after which no page was let through."""
_REFUSALS_FOR_A_GAP = 3
"""The crawl is incomplete if so many of its last pages were refused even after a login."""
_MAX_FORBIDDEN_APIS = 100
_RESTART = Restart("login")


class Phase(Enum):
    """How far one session's login has got."""

    SENDING_FORMS = auto()
    AWAITING_PROOF = auto()
    LOGGED_IN = auto()


@dataclass
class _SessionLogin:
    """The latest login of one session."""

    session: int
    attempt: LoginAttempt
    phase: Phase = Phase.SENDING_FORMS
    logged_in_at: float = 0.0


class Login(Account):
    """Logs sessions in, and has the requests that found them logged out made again."""

    def __init__(self, core: Core) -> None:
        super().__init__(core)
        options = core.options.login
        self._url = UrlRules(keep_params=True).clean(options.login or "")
        self._pages = self.login_pages = LoginPages(options.login or "")
        earlier = core.store.get(LOGIN) or LoginFacts()
        self._proof = Proof(self._pages, options=options, earlier=earlier)
        self._sitemap_guesses = [sitemap_beside(url) for url in core.setup.seed_urls]
        self._logins: dict[int, _SessionLogin] = {}
        self._under_way: set[int] = set()
        """The sessions whose phase is not LOGGED_IN."""
        self._held: list[tuple[Task, Outcome]] = []
        """Requests that were turned away while the proof was awaited."""
        self._repeats: dict[int, int] = {}
        """By the id of a chain's first task."""
        self._complaint = ""
        """What the page that the last login ended at said was wrong."""
        self._some_pages_are_forbidden = False
        self._useless_logins = 0
        self._refusals_in_a_row = 0

    @classmethod
    def is_wanted(cls, core: Core) -> bool:
        return can_log_in(core)

    def start(self) -> None:
        self.after_round()

    def before_fetch(self, task: Task) -> Turn | None:
        return Turn.WAIT if self._under_way else None

    def prepare(self, task: Task, job: Job) -> None:
        core = self.core
        is_login_site = origin_of(task.url) == self._pages.origin
        if task.extras is AS_VISITOR:
            job.headers = dict(core.credentials.headers_for(task.url))  # and so no cookies
        if task.kind == "login" and is_login_site and not core.options.identity.untrusted_seeds:
            job.allow_private = True  # the user named it, as they did the seeds
        if job.visitor:
            job.visitor.forbidden = self._pages.forbidden_apis
        is_members_site = is_login_site or core.seeds.has(origin_of(task.url))
        if is_members_site and not self._pages.is_no_content(task.url):
            LOGGED_IN.put(job, True)
            job.keeps_slot = True

    def observe(self, task: Task, outcome: Outcome) -> None:
        """Drop a visitor's cookies, and those that would overwrite a newer login's."""
        super().observe(task, outcome)
        is_login_step = task.kind == "login" and task.extras is not AS_MEMBER
        if task.extras is AS_VISITOR or (self._is_stale(task) and not is_login_step):
            outcome.cookies = []
            if outcome.visit:
                outcome.visit.cookies = []

    def decide(self, task: Task, outcome: Outcome) -> Verdict | None:
        if task.kind in ("login", "probe"):
            return None
        if self._found_logged_out(task, outcome):
            return self._repeat(task, outcome)
        if task.is_page and outcome.record.ok:
            self._useless_logins = 0
            self._refusals_in_a_row = 0
            self._proof.see_page(task, outcome)
            self._compare(self._proof.first_question())
        if not outcome.location:
            self._repeats.pop(self.core.redirects.first_of(task).id, None)
        return None

    def after_round(self) -> None:
        """Log in the sessions that are new: all at first, and later any that replaces another."""
        sessions = self.core.sessions
        sessions.are_in_doubt = not self._proof.is_given
        if sessions.newest in self._logins:
            return
        for session in sessions.ids:
            if session not in self._logins:
                self._begin(session)

    def before_commit(self, batch: Batch) -> None:
        batch.set(LOGIN, self._proof.facts())

    def gaps(self) -> Iterator[Gap]:
        if problem := self._problem():
            yield Gap("login", problem, self._proof.unproven, option="login_field")

    def warn(self) -> None:
        self._proof.warn_of_earlier_pages()

    # Sending the forms.

    def _begin(self, session: int, try_number: int = 1) -> None:
        attempt = LoginAttempt(
            number=try_number,
            pages=self._pages,
            fields=self.core.options.login.login_field,
            cookie_version=self.core.sessions.reset(session),
        )
        self._logins[session] = _SessionLogin(session, attempt)
        self._under_way.add(session)
        self.core.request(self._task(session, self._url, None), self._hear_step)

    def _hear_step(self, task: Task, outcome: Outcome | Skip | PageError) -> None:
        if isinstance(outcome, Skip):
            self.abort(f"the login failed: {SKIP_REASONS[outcome.reason]}")
            return
        if isinstance(outcome, PageError):
            self.abort(f"the login failed: {outcome.message}")
            return
        assert task.session is not None
        login = self._logins[task.session]
        try:
            self._take_step(login, task, outcome)
        except LoginFailed as failure:
            self._try_again_or_stop(login, failure)

    def _take_step(self, login: _SessionLogin, task: Task, outcome: Outcome) -> None:
        session = self.core.sessions.get(login.session)
        if session is None:  # it was retired meanwhile
            self._end(login)
            return
        step = login.attempt.next_step(task, outcome, session.cookies.version)
        if step is None:
            login.phase = Phase.AWAITING_PROOF
            self._complaint = login.attempt.complaint
            self._proof.see_landing(task, outcome)
            self._compare(self._proof.first_question())
            return
        if task.hops >= MAX_STEPS:
            raise LoginFailed(f"it took more than {MAX_STEPS} requests")
        next_task = self._task(login.session, *step)
        next_task.hops = task.hops + 1
        self.core.request(next_task, self._hear_step)

    def _try_again_or_stop(self, login: _SessionLogin, failure: LoginFailed) -> None:
        """A password that never worked is not tried twice, lest the account be locked."""
        core = self.core
        tries = login.attempt.number
        why = printable(str(failure))
        was_refused = login.attempt.sent and not failure.is_transient
        if was_refused and core.options.fetch.transport == "scrapfly":
            why += "; Scrapfly drops a cookie that is set on a redirect, so try --storage-state"
        if tries < MAX_TRIES and (failure.is_transient or self._proof.is_given):
            log.warning("the login failed, and will be tried again: %s", why)
            until = core.now + backoff(core.options.retry, tries)
            core.frontier.pause(host_of(self._url), until, core.now)
            self._begin(login.session, tries + 1)
        elif tries > 1:
            self.abort(f"the login failed {tries} times: {why}")
        else:
            self.abort(f"the login failed: {why}")

    def _end(self, login: _SessionLogin) -> None:
        if self.core.sessions.get(login.session):
            did = "logged in" if self._proof.is_given else "sent the login form"
            log.info("%s at %s", did, bare(self._url))
        login.phase = Phase.LOGGED_IN
        login.logged_in_at = self.core.now
        self._under_way.remove(login.session)

    def _task(self, session: int | None, url: str, extras: Extras | None) -> Task:
        task = self.core.own_task(url, "login")
        task.session = session
        task.extras = extras
        return task

    # Proving that it worked.

    def _compare(self, question: Question | None) -> None:
        """Ask what the proof needs next. Once it needs nothing, what waits for it goes on."""
        if url := self._proof.turned_away_at:
            self.abort(self._doubt(f"{url} still asks for one"))
        elif question:
            self.core.request(self._task(*question), self._hear_answer)
        elif not self._proof.is_awaited:
            for session in list(self._under_way):
                if self._logins[session].phase is Phase.AWAITING_PROOF:
                    self._end(self._logins[session])
            while self._held:
                self.core.give_back(self, *self._held.pop(), _RESTART)

    def _hear_answer(self, task: Task, outcome: Outcome | Skip | PageError) -> None:
        """A comparison's request is retried, since its page may be the only one with a sign."""
        if not isinstance(outcome, Outcome):
            self._compare(self._proof.hear(None))
            return
        if outcome.retry or answer_to(outcome.record.status).is_temporary:
            wait = spend(task, Cause.TRANSIENT, self.core.options.retry)
            if wait is not None:
                self.core.request(task, self._hear_answer, wait)
                return
        self._compare(self._proof.hear(outcome))

    # Noticing that a session has ended.

    def _is_stale(self, task: Task) -> bool:
        """Return whether the task was sent before its session's latest login had ended."""
        login = None if task.session is None else self._logins.get(task.session)
        if login is None or login.phase is not Phase.LOGGED_IN:
            return True
        return task.sent_at < login.logged_in_at

    def _found_logged_out(self, task: Task, outcome: Outcome) -> bool:
        if task.kind == "robots" or self._pages.is_no_content(task.url):
            return False
        first = self.core.redirects.first_of(task)
        # A guess at a sitemap is often turned away, like any URL that a site does not know.
        guesses = self._sitemap_guesses
        if task.kind == "sitemap" and is_guessed_sitemap(first.url, first.parent, guesses):
            return False
        if outcome.location is None:
            return signs_of(outcome).logged_out
        if outcome.location in self._pages:
            return True
        # Any redirect that was given to an ended session may be a first step towards the login.
        return first.method == "GET" and self._is_stale(first) and first.id not in self._repeats

    def _repeat(self, task: Task, outcome: Outcome) -> Verdict | None:
        """Have a request that found its session logged out made again, after a new login."""
        awaits_proof = self._proof.is_awaited and not self._proof.is_given  # it judges a refusal
        came_too_soon = KINDS[task.kind].is_own and self._under_way  # `before_fetch` is not asked
        if awaits_proof or came_too_soon:
            self._held.append((task, outcome))
            return Hold()
        first = self.core.redirects.first_of(task)
        self._repeats[first.id] = self._repeats.get(first.id, 0) + 1
        most_repeats = 1 if self._some_pages_are_forbidden else MAX_REPEATS
        if self._repeats[first.id] > most_repeats:
            del self._repeats[first.id]
            return self._take_as_forbidden(task, outcome)

        session = self.core.sessions.get(task.session)
        if session is None or self._is_stale(first):  # a newer login may already do
            return _RESTART
        may_be_forbidden_api = outcome.visit and outcome.visit.unauthorized
        if not (self._proof.is_given or may_be_forbidden_api):  # the password is sent only once
            self.abort(self._doubt(f"{first.url} still asks for one"))
            return _RESTART
        self._useless_logins += 1
        if self._useless_logins > MAX_USELESS_LOGINS:
            self.abort(f"no page was let through after {counted(MAX_USELESS_LOGINS, 'login')}")
        log.info("the session ended at %s, so logging in again", task.url)
        self._begin(session.id)
        return _RESTART

    def _take_as_forbidden(self, task: Task, outcome: Outcome) -> Verdict | None:
        """Deal with a request that is turned away even just after a login."""
        if outcome.visit and outcome.visit.unauthorized and task.attempts < MAX_REPEATS:
            self._note_forbidden_apis(outcome.visit.unauthorized)
            task.attempts += 1
            return Retry()  # the page is read without them
        if outcome.location and not self._pages.is_no_content(outcome.location):
            return None  # a plain redirect, to a page that has the form only when logged out
        self._some_pages_are_forbidden = True
        self._refusals_in_a_row += 1
        outcome.location = None
        outcome.record.error = PageError("login", "it asks for a login even after logging in")
        return None

    def _note_forbidden_apis(self, urls: list[str]) -> None:
        known = self._pages.forbidden_apis
        for url in urls:
            if url not in known:
                log.warning("%s answers 401 even after logging in", url)
                known.append(url)
        del known[:-_MAX_FORBIDDEN_APIS]

    # Saying what went wrong.

    def _problem(self) -> str | None:
        stop_reason = self.core.control.stop_reason
        if self._under_way and stop_reason in ("done", "host_given_up"):
            return f"the login failed: {host_of(self._url)} was given up"
        if self._refusals_in_a_row >= _REFUSALS_FOR_A_GAP:
            pages = f"the last {self._refusals_in_a_row:,} pages"
            return f"{pages} asked for a login even after logging in"
        was_cut_short = self._proof.is_awaited and stop_reason not in OWN_ENDINGS
        if was_cut_short or not self._proof.unproven:
            return None
        if self._proof.is_too_late:
            return "an earlier run read the pages, and its login may have failed: start afresh"
        if self._complaint:
            return f"{self._doubt(self._complaint)}; check --login-field"
        if text := self.core.options.login.login_proof:
            why = f'no page shows "{text}" to the session and not to a visitor'
            return f"{self._doubt(why)}; check --login-field and --login-proof"
        return (
            "the login may have failed: no page was seen to treat it otherwise than a visitor; "
            "check --login-field, or give --login-proof TEXT that only a member sees"
        )

    def _doubt(self, why: str) -> str:
        """The site's own complaint, if it made one, says more than our reason."""
        return printable(f"the login seems to have failed: {self._complaint or why}")
