"""What a crawl's records say about one URL: follow its redirects, and judge where they end.

Invariant: a URL is `ok` only on the evidence of a 2xx, and `broken` only on that of a request.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from itertools import islice
from typing import Literal, NamedTuple

from sitewalk.answers import Answer, answer_to
from sitewalk.gaps import SETTLED_REASONS, SKIP_REASONS
from sitewalk.inputs.folders import Fault, Folders
from sitewalk.reports.links.evidence import Evidence
from sitewalk.reports.links.report import Hop, LinkRules
from sitewalk.reports.site import sites_of
from sitewalk.safetext import with_detail
from sitewalk.standards.patterns import Patterns
from sitewalk.standards.urls import hostname_of
from sitewalk.store import Store
from sitewalk.store.chain import Chain, follow_redirects
from sitewalk.store.lookups import Fate, fates_of

Verdict = Literal["ok", "broken", "unverified", "ignored", "unasked", "unfinished"]
"""`unasked` was never meant to be requested by the crawl. `unfinished` was, and has no answer."""

OUTSIDE_LINK = "an outside link"
_CHECKS_OWN_LIMITS = ("private_address", "bad_redirect", "outside")
"""Errors for a URL that the crawler would not request, and that a browser may well open."""
_SILENT_DNS = re.compile("temporary|try again|no answer", re.I)
_NO_ROUTE = re.compile("network is unreachable|unreachable network", re.I)
_NO_ISSUER = "unable to get local issuer certificate"
"""A host that leaves out its intermediate certificate, which browsers fetch for themselves."""
_NOT_FOLLOWED = ("/cdn-cgi/l/email-protection",)
"""Cloudflare's script turns these into addresses."""
_BEST_FIRST = ("done", "queued", "skipped")


class Judgement(NamedTuple):
    verdict: Verdict
    reason: str
    end: str
    """The URL at which any redirects end."""
    fate: Fate | None = None
    redirects: tuple[Hop, ...] = ()


class _Step(NamedTuple):
    """One URL on the way from a link to where it ends."""

    url: str
    fate: Fate | None
    redirect_to: str | None = None
    ready: Judgement | None = None
    """Its verdict, where that needs no answer from it."""


class Judge:
    """Gives each URL its verdict, from the crawl and from what was learnt after it."""

    def __init__(self, store: Store, rules: LinkRules, evidence: Evidence) -> None:
        self._store = store
        self._evidence = evidence
        self._rules = rules
        later = evidence.checks
        options = store.options
        self.ignored = Patterns([*rules.ignore, *options.scope.exclude, *_NOT_FOLLOWED])
        self.folders = Folders.of(options.fetch.folders)
        self._folder_hosts = {hostname_of(folder.base) for folder in self.folders}
        self._places = [(store, "page"), *((each, "check") for each in (store, *later))]
        self._without_folders = [each for each in later if not each.options.fetch.folders]
        self._sites = sites_of(store)
        self._seed_origins = tuple(origin + "/" for origin in islice(self._sites.origins, 10))
        """A few of them, as the quick way to know most URLs."""
        self._scope = "host" if options.scope.scope == "all" else options.scope.scope
        self._gave_up = [
            each for each in (store, *later) if each.stats.stop_reason == "host_given_up"
        ]

    def is_own(self, url: str) -> bool:
        if self.folders:
            return self.folders.holding(url) is not None
        return url.startswith(self._seed_origins) or self._sites.contains(url, self._scope)

    def is_checked_here(self, url: str) -> bool:
        """Return whether a URL is on the checked site, and is not ignored."""
        return self.is_own(url) and not self.ignored.match(url)

    def was_read(self, url: str) -> bool:
        """Return whether the crawl read all that a URL leads to, and did not only check it."""
        return self._store.coverage.saw(url)

    def judge(self, urls: Collection[str]) -> dict[str, Judgement]:
        """Judge many URLs at once, so that each step of their redirects is one query."""
        steps: dict[str, _Step] = {}
        pending = set(urls)
        while pending:
            fates = self._fates(pending if self._rules.external else filter(self.is_own, pending))
            new_steps = [self._step(url, fates.get(url)) for url in pending]
            steps.update({step.url: step for step in new_steps})
            pending = {step.redirect_to for step in new_steps if step.redirect_to} - steps.keys()
        return {url: self._judge_chain(follow_redirects(url, steps.get)) for url in urls}

    def _step(self, url: str, fate: Fate | None) -> _Step:
        if judgement := self._without_asking(url, fate):
            return _Step(url, fate, ready=judgement)
        if fate and fate.error in (None, "redirect_loop") and not self._soft_404(url):
            return _Step(url, fate, redirect_to=fate.redirect_to)
        return _Step(url, fate)

    def _judge_chain(self, chain: Chain[_Step]) -> Judgement:
        last = chain.hops[-1]
        if last.ready:
            return last.ready
        if chain.is_endless:
            again = next((step for step in chain.hops if step.url == chain.end_url), last)
            hops = _hops([*chain.hops, again])
            return Judgement("broken", "redirect loop", again.url, again.fate, hops)
        verdict, reason = self._soft_404(last.url) or self._verdict(last.url, last.fate)
        hops = _hops(chain.hops) if len(chain.hops) > 1 else ()
        return Judgement(verdict, reason, last.url, last.fate, hops)

    def _soft_404(self, url: str) -> Fault | None:
        if not self._evidence.soft_404s:
            return None
        return self._evidence.soft_404s.get(self._store.rules.key(url))

    def _without_asking(self, url: str, fate: Fate | None) -> Judgement | None:
        if self.ignored.match(url):
            return Judgement("ignored", "", url)
        if (self._rules.external and not self._evidence.remembered) or self.is_own(url):
            return None
        is_answered = fate is not None and fate.state == "done"
        if not is_answered and self._store.rules.clean(url) in self._evidence.remembered:
            return Judgement("ok", "", url)
        if self._rules.external:
            return None
        if hostname_of(url) in self._folder_hosts:  # most often, a link that forgot the sub-path
            return Judgement("unverified", "not under --base, and so not in the folder", url)
        return Judgement("ignored", OUTSIDE_LINK, url)

    def _fates(self, urls: Iterable[str]) -> dict[str, Fate]:
        """Return the most telling of each URL's fates, as a page or a check, in any store."""
        fates: dict[str, Fate] = {}
        for store, kind in self._places:
            urls = [url for url in urls if url not in fates or fates[url].state != "done"]
            # A redirect may have led to production, whose answer is not the folder's.
            is_elsewhere = self.folders and store in self._without_folders
            asked = (url for url in urls if not (is_elsewhere and self.is_own(url)))
            prints = {url: store.rules.fingerprint(url, kind) for url in asked}
            found = fates_of(store, list(prints.values()))
            for url, fingerprint in prints.items():
                fate = found.get(fingerprint)
                before = fates.get(url)
                if fate and (before is None or _rank(fate) < _rank(before)):
                    fates[url] = fate
        return fates

    def _verdict(self, url: str, fate: Fate | None) -> tuple[Verdict, str]:
        if fate and fate.skip == "trap":  # the report's notes name its family
            return "ignored", SKIP_REASONS["trap"]
        if fate is None or (fate.skip and fate.skip not in SETTLED_REASONS):
            return "unasked", "never requested"
        if fate.skip:
            return "unverified", with_detail(SKIP_REASONS[fate.skip], fate.detail)
        if fate.state == "queued":
            if fate.store in self._gave_up and not self.is_own(url):
                return "unverified", "its host asked for too long a pause"
            return "unfinished", "still queued"

        answer = answer_to(fate.status, fate.error)
        # A 2xx shows that the link works even if its body then failed, unless it is a wall.
        if answer_to(fate.status) is Answer.CONTENT and not answer.is_refusal:
            return "ok", ""
        if answer is Answer.GONE and (folder := self.folders.holding(url)):
            return folder.fault(url)
        return self._failure(url, fate, answer), fate.message or f"HTTP {fate.status}"

    def _failure(self, url: str, fate: Fate, answer: Answer) -> Verdict:
        if fate.error in _CHECKS_OWN_LIMITS:
            return "unverified"
        is_our_trouble = fate.error == "proxy" or (
            answer is Answer.UNKNOWN and fate.error not in (None, "http")
        )
        if is_our_trouble:
            return "unfinished"
        if self.is_own(url):
            if answer is Answer.THROTTLED or fate.error == "blocked":
                return "unfinished"
            if fate.store is self._store:
                return "broken"
            if answer.describes_host:  # the site has gone down since it was crawled
                return "unfinished"

        # Other sites turn crawlers away, and a later check lacks the crawl's cookies.
        was_turned_away = answer.is_refusal or answer is Answer.THROTTLED or fate.status == 408
        if was_turned_away or _NO_ISSUER in (fate.message or "") or _is_silence(fate):
            return "unverified"
        return "broken"


def _hops(steps: Iterable[_Step]) -> tuple[Hop, ...]:
    return tuple(Hop(step.url, step.fate.status if step.fate else None) for step in steps)


def _is_silence(fate: Fate) -> bool:
    """Return whether nothing came back, as nothing would with no network."""
    pattern = {"dns": _SILENT_DNS, "connect": _NO_ROUTE}.get(fate.error or "")
    return fate.error == "timeout" or bool(pattern and pattern.search(fate.message or ""))


def _rank(fate: Fate) -> tuple[int, bool]:
    return _BEST_FIRST.index(fate.state), fate.skip not in SETTLED_REASONS
