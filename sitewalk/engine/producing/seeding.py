"""What the producer knows of its seeds: their sites, and whether they came to anything."""

from __future__ import annotations

from typing import Any

from sitewalk.engine.producing.ledger import Ledger
from sitewalk.frontier.credentials import Credentials, userinfo_of
from sitewalk.frontier.sites import Sites
from sitewalk.standards.urls import hostname_of, origin_of
from sitewalk.tasks import Record

_MAX_LEADS = 100
_NOTHING_REACHED = {
    "done": "no seed ended in a 2xx",
    "max_time": "no seed ended in a 2xx within the time limit",
    "host_given_up": "no seed ended in a 2xx before the host that it leads to was given up",
}


class SeedSites:
    """The seeds' origins, kept in the store with what has been learnt of each."""

    def __init__(self, ledger: Ledger, credentials: Credentials) -> None:
        self.sites = Sites()
        self._ledger = ledger
        self._credentials = credentials
        self._facts: dict[str, dict[str, Any]] = ledger.writer.store.notes("origins")
        self._logins: set[str] = set()
        self._reached = bool(ledger.writer.store.note("crawl", "seed_reached"))
        self._leads: list[str] = ledger.writer.store.note("crawl", "seed_leads") or []
        self._letdown: str | None = None
        self._lost_host: str | None = None
        for origin, facts in self._facts.items():
            self.sites.add(origin + "/")
            if facts.get("trusted"):
                credentials.trust(origin)
            if "private" in facts:
                self.sites.resolved(hostname_of(origin + "/"), facts["private"])

    def add(self, url: str) -> None:
        origin, userinfo = origin_of(url), userinfo_of(url)
        self.sites.add(url)
        self._credentials.trust(origin, userinfo)
        self._learn(origin, trusted=True)
        if userinfo:
            self._logins.add(origin)
            self._learn(origin, login=True)

    def add_twin(self, url: str) -> None:
        """It is in scope, but gets no credentials."""
        if self.sites.add(url):
            self._learn(origin_of(url), trusted=False)

    def missing_logins(self) -> list[str]:
        return [
            o for o, facts in self._facts.items() if facts.get("login") and o not in self._logins
        ]

    def resolved(self, url: str, private: bool) -> None:
        if self.sites.is_unresolved(hostname_of(url)):
            self.sites.resolved(hostname_of(url), private)
            self._learn(origin_of(url), private=private)

    def answered(self, origin: str) -> None:
        self._learn(origin, answered=True)

    def answered_before(self, origin: str) -> bool:
        return bool(self._facts.get(origin, {}).get("answered"))

    def ended(self, url: str, record: Record) -> None:
        """A seed, or the last of its hops, was fetched."""
        if record.ok:
            self.reached()
        else:
            outcome = record.error.message if record.error else f"HTTP {record.status}"
            self.let_down(f"{url} failed: {outcome}")

    def reached(self) -> None:
        """A seed ended in a 2xx."""
        if not self._reached:
            self._reached = True
            self._ledger.batch.note("crawl", "seed_reached", True)

    def leads_to(self, url: str) -> None:
        """A seed redirects to a page that is fetched on its own account, if at all."""
        if not self._reached and len(self._leads) < _MAX_LEADS:
            self._leads.append(url)
            self._ledger.batch.note("crawl", "seed_leads", self._leads)

    def let_down(self, why: str) -> None:
        """A seed ended otherwise."""
        self._letdown = self._letdown or why

    def host_lost(self, host: str, why: str) -> None:
        """A host was given up or never answered. That fails the crawl if it is a seed's."""
        if any(f"{scheme}://{host}" in self.sites.origins for scheme in ("http", "https")):
            self._lost_host = self._lost_host or why

    def problem(self, stop_reason: str | None) -> str | None:
        """Why the crawl counts as failed. One that its user stopped may not have tried a seed."""
        if not self._reached and stop_reason != "error":  # which may be the store's own
            self._follow_leads()
        if self._lost_host or self._reached:
            return self._lost_host
        return self._letdown or _NOTHING_REACHED.get(stop_reason or "")

    def _follow_leads(self) -> None:
        waiting, followed = list(self._leads), set()
        while waiting:
            followed.add(url := waiting.pop())
            record = self._ledger.writer.store.record(url)
            if record and (record.error or not record.redirect_to):
                self.ended(url, record)
            elif record and record.redirect_to and record.redirect_to not in followed:
                waiting.append(record.redirect_to)

    def _learn(self, origin: str, **facts: Any) -> None:
        known = self._facts.get(origin, {})
        if origin in self.sites.origins and not facts.items() <= known.items():
            self._facts[origin] = {**known, **facts}
            self._ledger.batch.note("origins", origin, self._facts[origin])
