"""Whether a login worked. A site may take a wrong password without a word.

It worked if a page is seen to treat the session otherwise than a visitor who has no cookies.
"""

from __future__ import annotations

import re
from collections import Counter, deque
from collections.abc import Generator
from typing import NamedTuple

from sitewalk.answers import answer_to, is_wall
from sitewalk.config.login import LoginOptions
from sitewalk.consumer.messages import Outcome
from sitewalk.extract.login import LoginPage
from sitewalk.features.login.rules import AS_MEMBER, AS_VISITOR, LOOKS_LIKE_LOGIN, LoginPages
from sitewalk.features.login.signs import signs_of
from sitewalk.logs import log
from sitewalk.safetext import counted
from sitewalk.standards.domains import site_of
from sitewalk.standards.urls import hostname_of, target_of
from sitewalk.store.notes import LoginFacts
from sitewalk.tasks import Extras, Task

_MAX_HOPS = 5
_ALL_COMPARED = 16
"""Of each sort of page. After these, only the 32nd, the 64th and so on are."""
_LOOKS_UNFINISHED = re.compile(
    r"error|fail|invalid|denied|wrong|\blocked|\b(?:t?otp|2fa|mfa)\b|two.?factor", re.I
)


class Question(NamedTuple):
    """A request that a comparison needs."""

    session: int | None
    url: str
    extras: Extras


class _Sample(NamedTuple):
    """A page to compare."""

    url: str
    session: int | None
    shown: LoginPage | None
    """What the session got. None if it was an earlier run that fetched the page."""
    is_landing: bool = False
    """A login ended at it, so its URL may hold a token and is not stored."""


_Comparison = Generator[Question, Outcome | None, bool]


class Proof:
    """Compares what the session gets with what a visitor gets, one page at a time."""

    def __init__(self, pages: LoginPages, *, options: LoginOptions, earlier: LoginFacts) -> None:
        self._pages = pages
        self._earlier = earlier
        self._user_judges = options.logged_out is not None
        self._by_text = options.login_proof is not None
        self._site = site_of(hostname_of(pages.origin + "/"))
        self._samples: deque[_Sample] = deque()
        self._comparing: tuple[_Sample, _Comparison] | None = None
        self._sorts: Counter[str] = Counter()
        self._cached_sorts: Counter[str] = Counter()
        self._cached: deque[_Sample] = deque()
        """Pages from the cache. They are compared only if fetched ones are left in doubt."""
        self._proven_at = earlier.proven_at
        self._left_by_earlier = [*filter(None, [earlier.proven_at]), *earlier.to_compare]
        self.is_given = False
        self.turned_away_at: str | None = None
        """The page that proved an earlier run's login, if it is closed to this one."""

    @property
    def is_awaited(self) -> bool:
        return bool(self._comparing or self._samples)

    @property
    def unproven(self) -> int:
        """The number of pages that may be a visitor's."""
        if self.is_given and not self.is_too_late:
            return 0
        return self._earlier.unproven + self._sorts.total()

    @property
    def is_too_late(self) -> bool:
        """This run has no page to judge, and its login says nothing of an earlier run's."""
        return not (self._sorts or self._earlier.to_compare)

    def facts(self) -> LoginFacts:
        """What a resume needs, since the pages that are left may show no sign."""
        samples = [*([self._comparing[0]] if self._comparing else []), *self._samples]
        samples += self._cached
        urls = [*self._left_by_earlier, *(each.url for each in samples if not each.is_landing)]
        left = [] if self.is_given else [url for url in urls if url != self._proven_at]
        return LoginFacts(self._proven_at, left, self.unproven)

    def warn_of_earlier_pages(self) -> None:
        if self._earlier.unproven and not self.unproven:
            log.warning(
                "%s came before any sign that an earlier run's login had worked; "
                "if its password was wrong, start the crawl afresh",
                counted(self._earlier.unproven, "page"),
            )

    def see_landing(self, task: Task, outcome: Outcome) -> None:
        """Look at a login's last page. One that tells of a failure proves nothing."""
        if self.is_given:
            return
        target = target_of(task.url)
        shown = signs_of(outcome).page or LoginPage()
        self._samples += (_Sample(url, task.session, None) for url in self._left_by_earlier)
        self._left_by_earlier = []
        if shown.complaint or _LOOKS_UNFINISHED.search(target) or self._lacks_text(shown):
            return
        if task.method == "GET" and not LOOKS_LIKE_LOGIN.search(target):
            self._samples.appendleft(_Sample(task.url, task.session, shown, is_landing=True))
        elif shown.offers_logout and not (self._by_text or self._login_links(shown)):
            self._give()  # a visitor cannot ask for this page

    def see_page(self, task: Task, outcome: Outcome) -> None:
        """Look at a page that the session was given."""
        if (self.is_given and self._sorts) or site_of(hostname_of(task.url)) != self._site:
            return
        shown = signs_of(outcome).page or LoginPage()
        is_likely = shown.has_proof if self._by_text else shown.offers_logout
        sort = "other"
        if is_likely:
            sort = "likely"
        elif task.is_seed:
            sort = "seed"
        counts = self._cached_sorts if outcome.was_cached else self._sorts
        counts[sort] += 1
        is_due = counts[sort] <= _ALL_COMPARED or counts[sort].bit_count() == 1
        is_sample = task.method == "GET" and is_due and not self._lacks_text(shown)
        if outcome.was_cached:
            if is_sample and not self.is_given:
                self._cached.append(_Sample(task.url, task.session, None))
        elif self.is_given or (self._user_judges and not self._by_text):
            self._give()
        elif is_sample:
            add = self._samples.appendleft if is_likely else self._samples.append
            add(_Sample(task.url, task.session, shown))

    def first_question(self) -> Question | None:
        """Begin the next comparison, unless one is under way, and return its first question."""
        samples = self._samples
        if not samples and self.unproven:
            samples = self._cached
        if self._comparing or not samples:
            return None
        sample = samples.popleft()
        self._comparing = sample, self._compare(sample)
        return next(self._comparing[1])

    def hear(self, outcome: Outcome | None) -> Question | None:
        """Take the answer to the last question, if there was any, and return the next."""
        if self._comparing:
            sample, comparison = self._comparing
            try:
                return comparison.send(outcome)
            except StopIteration as end:
                self._comparing = None
                if end.value and not sample.is_landing:
                    self._proven_at = sample.url
                if end.value:
                    self._give()
        return self.first_question()

    def _give(self) -> None:
        self.is_given = True
        self._samples.clear()
        self._cached.clear()

    def _compare(self, sample: _Sample) -> _Comparison:
        as_member = Question(sample.session, sample.url, AS_MEMBER)
        shown = sample.shown
        if shown is None:
            ours = yield as_member
            if self._is_refusal(ours) and sample.url == self._proven_at and not self._by_text:
                self.turned_away_at = sample.url
            if (shown := self._served(ours)) is None or self._lacks_text(shown):
                return False
        theirs = yield Question(sample.session, sample.url, AS_VISITOR)
        hops = 0
        while theirs and theirs.location and not self._is_refusal(theirs) and hops < _MAX_HOPS:
            theirs = yield Question(sample.session, theirs.location, AS_VISITOR)
            hops += 1
        if theirs and is_wall(theirs.record):
            return False
        if self._is_refusal(theirs):
            return True
        if not (hops or self._served(theirs) or (theirs and theirs.record.status == 404)):
            return False
        public = (theirs and signs_of(theirs).page) or LoginPage()
        if shown.offers_logout and not (public.offers_logout or self._by_text):
            return True
        if public.has_proof or not (self._by_text or self._login_links(public)):
            return False
        # Asked again, since a complaint that repeats the user's name is shown only once.
        again = self._served((yield as_member))
        if again is None or again.complaint != public.complaint:
            return False
        return again.has_proof if self._by_text else self._lost_login_links(public, again)

    def _lacks_text(self, shown: LoginPage) -> bool:
        """With --login-proof, no other sign counts."""
        return self._by_text and not shown.has_proof

    def _served(self, outcome: Outcome | None) -> LoginPage | None:
        if outcome is None or not outcome.record.ok or self._is_refusal(outcome):
            return None
        return signs_of(outcome).page

    def _is_refusal(self, outcome: Outcome | None) -> bool:
        if outcome is None or is_wall(outcome.record):
            return False
        if outcome.location:
            return outcome.location in self._pages
        page = signs_of(outcome).page
        if page and page.asks_for_login:
            return True
        return answer_to(outcome.record.status).is_refusal

    def _login_links(self, page: LoginPage) -> set[str]:
        return set(filter(self._pages.is_no_content, page.links))

    def _lost_login_links(self, public: LoginPage, ours: LoginPage) -> bool:
        """It must keep most other links, or it may be a notice in place of the page."""
        others = set(public.links) - self._login_links(public)
        return not self._login_links(ours) and 2 * len(others & set(ours.links)) >= len(others)
