"""What a crawl's records say about one URL: follow its redirects, and judge where they end.

Invariant: a URL is `ok` only on the evidence of a 2xx, and `broken` only on that of a request.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Literal, NamedTuple

from sitewalk.frontier.scope import SETTLED_REASONS, SKIP_REASONS
from sitewalk.producer.failures import UNREACHABLE
from sitewalk.reports.links.report import Hop, LinkRules
from sitewalk.reports.site import sites_of
from sitewalk.standards.patterns import Patterns
from sitewalk.store import Store
from sitewalk.store.lookups import Fate, fates_of

Verdict = Literal["ok", "broken", "unverified", "ignored", "unasked", "unfinished"]
"""`unasked` was never meant to be requested by the crawl. `unfinished` was, and has no answer."""

_TURNED_AWAY = (401, 403, 407, 408, 429, 451, 999)
"""Other sites give these to crawlers, for pages that work in a browser."""
_OUR_TROUBLE = ("proxy", "transport", "credentials", "consumer_crash", "parse")
_INCONCLUSIVE = ("private_address", "bad_redirect")
_SILENT_DNS = re.compile("temporary|try again|no answer", re.I)
_BEST_FIRST = ("done", "queued", "skipped")


class Judgement(NamedTuple):
    verdict: Verdict
    reason: str
    end: str
    """The URL at which any redirects end."""
    fate: Fate | None = None
    redirects: tuple[Hop, ...] = ()


class Judge:
    def __init__(self, store: Store, rules: LinkRules, later: Sequence[Store] = ()) -> None:
        """`later` hold checks of what `store` never requested."""
        self._store, self._later, self._rules = store, later, rules
        values = store.settings.values
        self.ignored = Patterns([*rules.ignore, *values.get("exclude", ())])
        self._sites = sites_of(store)
        self._scope = "host" if values.get("scope", "all") == "all" else values["scope"]
        self._gave_up = [
            each for each in (store, *later) if each.stats.stop_reason == "host_given_up"
        ]

    def is_own(self, url: str) -> bool:
        return self._sites.contains(url, self._scope)

    def judge(self, urls: Collection[str]) -> dict[str, Judgement]:
        """Many at a time, since each step along their redirects is one question to the store."""
        judged = {}
        walking: dict[str, tuple[str, tuple[Hop, ...]]] = {url: (url, ()) for url in urls}
        while walking:
            fates = self._fates({at for at, _ in walking.values()})
            walked, walking = walking, {}
            for url, (at, hops) in walked.items():
                fate = fates.get(at)
                steps = (*hops, Hop(at, fate.status if fate else None))
                if self.ignored.match(at) or not (self._rules.external or self.is_own(at)):
                    judged[url] = Judgement("ignored", "", at)
                elif any(hop.url == at for hop in hops):
                    judged[url] = Judgement("broken", "redirect loop", at, fate, steps)
                elif fate and fate.redirect_to and fate.error in (None, "redirect_loop"):
                    walking[url] = fate.redirect_to, steps
                else:
                    judged[url] = Judgement(*self._verdict(at, fate), at, fate, hops and steps)
        return judged

    def _fates(self, urls: Iterable[str]) -> dict[str, Fate]:
        """Of a URL's fates as a page and as a check, in any store, the one that says most."""
        fates: dict[str, Fate] = {}
        places = [(self._store, "page"), *((each, "check") for each in (self._store, *self._later))]
        for store, kind in places:
            urls = [url for url in urls if url not in fates or fates[url].state != "done"]
            prints = {url: store.rules.fingerprint(url, kind) for url in urls}
            found = fates_of(store, list(prints.values()))
            for url, fingerprint in prints.items():
                fate, before = found.get(fingerprint), fates.get(url)
                if fate and (before is None or _rank(fate) < _rank(before)):
                    fates[url] = fate
        return fates

    def _verdict(self, url: str, fate: Fate | None) -> tuple[Verdict, str]:
        if fate is None or (fate.skip and fate.skip not in SETTLED_REASONS):
            return "unasked", "never requested"
        if fate.skip:
            return "unverified", SKIP_REASONS[fate.skip] + f" ({fate.detail})" * bool(fate.detail)
        if fate.state == "queued":
            if fate.store in self._gave_up and not self.is_own(url):
                return "unverified", "its host asked for too long a pause"
            return "unfinished", "still queued"
        if fate.status is not None and 200 <= fate.status < 300:
            return "ok", ""
        return self._failure(url, fate), fate.message or f"HTTP {fate.status}"

    def _failure(self, url: str, fate: Fate) -> Verdict:
        own, is_later = self.is_own(url), fate.store is not self._store
        if fate.error in _INCONCLUSIVE:
            return "unverified"
        # A site that has gone down since it was crawled says nothing of what it held then.
        went_down = is_later and fate.error in UNREACHABLE
        if fate.error in _OUR_TROUBLE or (own and (fate.status == 429 or went_down)):
            return "unfinished"
        if own and not is_later:  # a later check lacks the crawl's cookies, and so is a stranger
            return "broken"
        silent = fate.error == "timeout" or (
            fate.error == "dns" and _SILENT_DNS.search(fate.message or "")
        )
        return "unverified" if silent or fate.status in _TURNED_AWAY else "broken"


def _rank(fate: Fate) -> tuple[int, bool]:
    return _BEST_FIRST.index(fate.state), fate.skip not in SETTLED_REASONS
