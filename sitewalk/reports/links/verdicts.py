"""What a crawl's records say about one URL: follow its redirects, and judge where they end.

Invariant: a URL is `ok` only on the evidence of a 2xx, and `broken` only on that of a request.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from itertools import islice
from typing import Literal, NamedTuple

from sitewalk.answers import answer_to
from sitewalk.gaps import SETTLED_REASONS, SKIP_REASONS
from sitewalk.inputs.folders import Folders
from sitewalk.reports.links.evidence import Evidence
from sitewalk.reports.links.report import Hop, LinkRules
from sitewalk.reports.site import sites_of
from sitewalk.safetext import with_detail
from sitewalk.standards.patterns import Patterns
from sitewalk.standards.urls import hostname_of
from sitewalk.store import Store
from sitewalk.store.lookups import Fate, fates_of

Verdict = Literal["ok", "broken", "unverified", "ignored", "unasked", "unfinished"]
"""`unasked` was never meant to be requested by the crawl. `unfinished` was, and has no answer."""

OUTSIDE_LINK = "an outside link"
_TURNED_AWAY = (401, 403, 407, 408, 429, 451, 999)
"""Other sites give these to crawlers, for pages that work in a browser."""
_OUR_TROUBLE = ("proxy", "transport", "credentials", "consumer_crash", "parse")
_INCONCLUSIVE = ("private_address", "bad_redirect", "outside")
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


class Judge:
    """Gives each URL its verdict, from the crawl and from what was learnt after it."""

    def __init__(self, store: Store, rules: LinkRules, evidence: Evidence) -> None:
        self._store = store
        self._evidence = evidence
        self._rules = rules
        later = evidence.checks
        values = store.settings.values
        self.ignored = Patterns([*rules.ignore, *values.get("exclude", ()), *_NOT_FOLLOWED])
        self.folders = Folders.of(values.get("folders"))
        self._folder_hosts = {hostname_of(folder.base) for folder in self.folders}
        self._places = [(store, "page"), *((each, "check") for each in (store, *later))]
        self._without_folders = [x for x in later if not x.settings.values.get("folders")]
        self._sites = sites_of(store)
        self._seed_origins = tuple(origin + "/" for origin in islice(self._sites.origins, 10))
        """A few of them, as the quick way to know most URLs."""
        self._scope = "host" if values.get("scope", "all") == "all" else values["scope"]
        self._gave_up = [
            each for each in (store, *later) if each.stats.stop_reason == "host_given_up"
        ]

    def is_own(self, url: str) -> bool:
        if self.folders:
            return self.folders.holding(url) is not None
        return url.startswith(self._seed_origins) or self._sites.contains(url, self._scope)

    def judge(self, urls: Collection[str]) -> dict[str, Judgement]:
        """Many at a time, since each step along their redirects is one question to the store."""
        judged = {}
        soft = self._evidence.soft_404s
        walking: dict[str, tuple[str, tuple[Hop, ...]]] = {url: (url, ()) for url in urls}
        while walking:
            ats = {at for at, _ in walking.values()}
            fates = self._fates(ats if self._rules.external else filter(self.is_own, ats))
            walked = walking
            walking = {}
            for url, (at, hops) in walked.items():
                fate = fates.get(at)
                steps = (*hops, Hop(at, fate.status if fate else None))
                if unasked := self._without_asking(at, fate):
                    judged[url] = unasked
                elif soft and (fault := soft.get(self._store.rules.key(at))):
                    judged[url] = Judgement(*fault, at, fate, hops and steps)
                elif any(hop.url == at for hop in hops):
                    judged[url] = Judgement("broken", "redirect loop", at, fate, steps)
                elif fate and fate.redirect_to and fate.error in (None, "redirect_loop"):
                    walking[url] = fate.redirect_to, steps
                else:
                    judged[url] = Judgement(*self._verdict(at, fate), at, fate, hops and steps)
        return judged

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
        """Of a URL's fates as a page and as a check, in any store, the one that says most."""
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
        if fate.status is not None and 200 <= fate.status < 300:
            return "ok", ""
        if fate.status == 404 and (folder := self.folders.holding(url)):
            other = folder.other_case(url)
            return "broken", f"no such file: {other} differs in case" if other else "no such file"
        return self._failure(url, fate), fate.message or f"HTTP {fate.status}"

    def _failure(self, url: str, fate: Fate) -> Verdict:
        own = self.is_own(url)
        is_later = fate.store is not self._store
        if fate.error in _INCONCLUSIVE:
            return "unverified"
        # A site that has gone down since it was crawled says nothing of what it held then.
        went_down = is_later and answer_to(None, fate.error).describes_host
        if fate.error in _OUR_TROUBLE or (own and (fate.status == 429 or went_down)):
            return "unfinished"
        if own and not is_later:  # a later check lacks the crawl's cookies, and so is a stranger
            return "broken"
        in_doubt = fate.status in _TURNED_AWAY or _NO_ISSUER in (fate.message or "")
        return "unverified" if in_doubt or _is_silence(fate) else "broken"


def _is_silence(fate: Fate) -> bool:
    """Nothing came back, as nothing would with no network."""
    if fate.skip:
        return fate.skip == "robots_unreachable" and not (fate.detail or "").startswith("HTTP")
    pattern = {"dns": _SILENT_DNS, "connect": _NO_ROUTE}.get(fate.error or "")
    return fate.error == "timeout" or bool(pattern and pattern.search(fate.message or ""))


def _rank(fate: Fate) -> tuple[int, bool]:
    return _BEST_FIRST.index(fate.state), fate.skip not in SETTLED_REASONS
