"""What the store and the progress line are told about each host."""

from __future__ import annotations

import math
from typing import Any

from msgspec.structs import replace

from sitewalk.producer.commits import Commits
from sitewalk.store.notes import HOSTS, HostFacts
from sitewalk.store.reader import Store

_NOTHING = HostFacts()
_MAX_WAITS = 1000


class HostNotes:
    """Keeps each host's facts in the store, and knows which hosts the crawl is waiting for."""

    def __init__(self, store: Store, commits: Commits) -> None:
        self._commits = commits
        self._facts = store.all(HOSTS)
        self._waits: dict[str, tuple[str, float, float]] = {}
        for host in list(self._facts):  # each run gives every host a new chance
            self.learn(host, down_since=None, given_up=False, trouble=None)

    def of(self, host: str) -> HostFacts:
        return self._facts.get(host, _NOTHING)

    def rates(self) -> dict[str, float]:
        return {host: facts.rate for host, facts in self._facts.items() if facts.rate}

    def learn(self, host: str, **news: Any) -> None:
        facts = replace(self.of(host), **news)
        if facts == self.of(host):
            return
        if facts == _NOTHING:
            del self._facts[host]
        else:
            self._facts[host] = facts
        self._commits.set(HOSTS[host], self._facts.get(host))

    def wait_for(self, host: str, why: str, until: float, *, is_open_ended: bool = False) -> None:
        """An open-ended wait is shown past its next try, until `stop_waiting_for`."""
        if host in self._waits or len(self._waits) < _MAX_WAITS:
            self._waits[host] = why, until, math.inf if is_open_ended else until

    def stop_waiting_for(self, host: str) -> None:
        self._waits.pop(host, None)

    def waiting(self, now: float) -> str | None:
        """The oldest wait, as the progress line says it."""
        self._waits = {host: wait for host, wait in self._waits.items() if wait[2] > now}
        if not self._waits:
            return None
        host, (why, until, _) = next(iter(self._waits.items()))
        when = f"next try in {math.ceil(until - now)}s" if until > now else "trying now"
        others = f", and for {len(self._waits) - 1:,} more" if len(self._waits) > 1 else ""
        return f"waiting for {host} ({when}; {why}){others}"
