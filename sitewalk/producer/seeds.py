"""What the producer knows of its seeds: their sites, and whether any answered with a 2xx."""

from __future__ import annotations

from typing import Any

from msgspec.structs import replace

from sitewalk.frontier.scope import Sites
from sitewalk.gaps import SKIP_REASONS
from sitewalk.producer.commits import Commits
from sitewalk.safetext import with_detail
from sitewalk.sessions.credentials import Credentials, userinfo_of
from sitewalk.standards.urls import hostname_of, origin_of
from sitewalk.store.notes import ORIGINS, SEED_LEADS, SEED_REACHED, OriginFacts
from sitewalk.tasks import Record, Skip

_MAX_LEADS = 100
_NOTHING_REACHED = {
    "done": "no seed ended in a 2xx",
    "max_time": "no seed ended in a 2xx within the time limit",
    "host_given_up": "no seed ended in a 2xx before the host that it leads to was given up",
}


class SeedSites:
    """The seeds' origins, kept in the store with what has been learnt of each."""

    def __init__(self, sites: Sites, commits: Commits, credentials: Credentials) -> None:
        store = commits.store
        self._sites = sites
        self._store = store
        self._commits = commits
        self._credentials = credentials
        self._facts = store.all(ORIGINS)
        self._logins: set[str] = set()
        self._reached = bool(store.get(SEED_REACHED))
        self._leads = store.get(SEED_LEADS) or []
        self._first_failure: str | None = None
        self._lost_host: str | None = None
        for origin, facts in self._facts.items():
            self._sites.add(origin + "/")
            if facts.trusted:
                credentials.trust(origin)
            if facts.private is not None:
                self._sites.resolved(hostname_of(origin + "/"), facts.private)

    def add(self, url: str) -> None:
        origin = origin_of(url)
        userinfo = userinfo_of(url)
        self._sites.add(url)
        self._credentials.trust(origin, userinfo)
        self._learn(origin, trusted=True)
        if userinfo:
            self._logins.add(origin)
            self._learn(origin, login=True)

    def has(self, origin: str) -> bool:
        return origin in self._sites.origins

    def has_host(self, host: str) -> bool:
        return self.has(f"https://{host}") or self.has(f"http://{host}")

    def add_twin(self, url: str) -> None:
        """Add the https or `www.` twin of a seed. It is in scope, but gets no credentials."""
        if self._sites.add(url):
            self._learn(origin_of(url), trusted=False)

    def missing_logins(self) -> list[str]:
        return [o for o, facts in self._facts.items() if facts.login and o not in self._logins]

    def resolved(self, url: str, private: bool) -> None:
        if self._sites.is_unresolved(hostname_of(url)):
            self._sites.resolved(hostname_of(url), private)
            self._learn(origin_of(url), private=private)

    def answered(self, origin: str) -> None:
        self._learn(origin, answered=True)

    def answered_before(self, origin: str) -> bool:
        return self._facts.get(origin, OriginFacts()).answered

    def ended(self, url: str, result: Record | Skip) -> None:
        """Note how a seed, or the last of its hops, has ended."""
        if isinstance(result, Skip):
            why = with_detail(SKIP_REASONS[result.reason], result.detail)
            self.failed(f"{url} was skipped: {why}")
        elif result.error:
            self.failed(f"{url} failed: {result.error.message}")
        elif result.redirect_to:
            self._leads_to(result.redirect_to)
        elif result.ok:
            self.reached()
        else:
            self.failed(f"{url} failed: HTTP {result.status}")

    @property
    def is_reached(self) -> bool:
        return self._reached

    def reached(self) -> None:
        """Note that a seed ended in a 2xx."""
        if not self._reached:
            self._reached = True
            self._commits.set(SEED_REACHED, True)

    def _leads_to(self, url: str) -> None:
        """Note a redirect to a page that is fetched on its own account, if at all."""
        if not self._reached and len(self._leads) < _MAX_LEADS:
            self._leads.append(url)
            self._commits.set(SEED_LEADS, self._leads)

    def failed(self, why: str) -> None:
        """Note that a seed ended without a 2xx."""
        self._first_failure = self._first_failure or why

    def host_lost(self, host: str, why: str) -> None:
        """A host was given up or never answered. That fails the crawl if it is a seed's."""
        if self.has_host(host):
            self._lost_host = self._lost_host or why

    def problem(self, stop_reason: str | None) -> str | None:
        """Return why the crawl failed. One that its user stopped may not have tried a seed."""
        if not self._reached and stop_reason != "error":  # which may be the store's own
            self._follow_leads()
        if self._lost_host or self._reached:
            return self._lost_host
        return self._first_failure or _NOTHING_REACHED.get(stop_reason or "")

    def _follow_leads(self) -> None:
        waiting = list(self._leads)
        followed = set()
        while waiting:
            url = waiting.pop()
            followed.add(url)
            record = self._store.record(url)
            if record is None:
                continue
            if record.error or not record.redirect_to:
                self.ended(url, record)
            elif record.redirect_to not in followed:
                waiting.append(record.redirect_to)

    def _learn(self, origin: str, **news: Any) -> None:
        if not self.has(origin):
            return
        known = self._facts.get(origin)
        facts = replace(known or OriginFacts(), **news)
        if facts != known:
            self._facts[origin] = facts
            self._commits.set(ORIGINS[origin], facts)
