"""The gaps and caps that the pace options come to."""

from __future__ import annotations

import math
from random import Random

from sitewalk.config.crawling import PaceOptions
from sitewalk.frontier.concurrency import HostConcurrency
from sitewalk.frontier.hosts import Host

ROBOTS_MODE_GAP = 0.5
_PER_HOST_START = 2
_PER_HOST_MOST = 8
_PER_HOST_CEILING = 32
"""For a host whose answers stay quick. An account is never put at risk of a ban for it."""


class Politeness:
    """Says how many requests may be in flight, and how long a host rests between them."""

    def __init__(
        self, options: PaceOptions, random: Random | None = None, *, has_credentials: bool = False
    ) -> None:
        self._options = options
        self._ceiling = _PER_HOST_MOST if has_credentials else _PER_HOST_CEILING
        self._random = random or Random()
        self.most = 1 if options.robots else options.concurrency
        self.least = min(options.min_concurrency, self.most)
        self.limit = self.most
        """Requests in flight, in all. It is lowered while the machine is overloaded."""
        self.rate_due = -math.inf

    def new_concurrency(self) -> HostConcurrency:
        least = self._options.min_concurrency
        if per_host := self._options.per_host:
            return HostConcurrency(per_host, least, per_host)
        return HostConcurrency(_PER_HOST_START, least, max(_PER_HOST_MOST, least), self._ceiling)

    def gap(self, host: Host) -> float:
        delay = self._options.delay
        if delay is None and host.crawl_delay is None:
            return ROBOTS_MODE_GAP if self._options.robots else 0.0
        return max(delay or 0.0, host.crawl_delay or 0.0)

    def has_room(self, host: Host, others_waiting: bool) -> bool:
        """A gap runs from the end of one request to the start of the next: so, one at a time.

        While other hosts have work, none may hold more than half of all the slots.
        """
        if not (host.in_flight or host.unread):
            return True
        if host.is_held or self.gap(host) or host.in_flight >= host.concurrency.size:
            return False
        return not others_waiting or host.in_flight < max(self.limit // 2, self.least)

    def started(self, host: Host, now: float) -> None:
        host.concurrency.sent(host.in_flight)
        if host.rate:
            host.due = max(host.due, now + host.rate.gap)
        if self._options.max_rate:
            self.rate_due = now + 60 / self._options.max_rate

    def rest(self, host: Host, now: float) -> None:
        """Start the host's gap."""
        if gap := self.gap(host):
            jitter = 1 + self._random.random() * self._options.jitter / 100
            host.due = max(host.due, now + gap * jitter)
