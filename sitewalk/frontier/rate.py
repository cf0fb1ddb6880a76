"""The requests a second that a host can take, learnt from its refusals."""

from __future__ import annotations

import math

_CUT = 0.87
_GROWTH = 0.004
"""For each good answer. It grows with each `_STEADY` of them, in case the limit was lifted."""
_STEADY = 50
_SLOWEST = 1 / 60
_FASTEST = 500.0
_FORGET_AFTER = 1000
_MEMORY = 16
"""About how many good answers the share of refused URLs is taken over."""
_OFTEN = 0.35
_MOSTLY = 0.6
_MAX_CUTS_IN_A_ROW = 3
_MAX_NEEDLESS_REFUSALS = 4
_LEAST_SAMPLE = 5
_MAX_REFUSED = 1000


class HostRate:
    """The requests a second that one host gets. Only a host that has refused one has this.

    A refusal lowers the rate only once the same URL has been accepted. One that is always refused
    says nothing about the pace.
    """

    __slots__ = (
        "_cut_at",
        "_cuts_in_a_row",
        "_good",
        "_is_searching",
        "_last_sent",
        "_needless_refusals",
        "_proven",
        "_refused",
        "_refused_share",
        "per_second",
    )

    def __init__(self, per_second: float | None = None) -> None:
        self.per_second = per_second
        """None is no limit."""
        self._is_searching = False
        """No limit has been met yet, so the rate rises fast."""
        self._refused: set[int] = set()
        self._refused_share = 0.0
        self._good = 0
        """Answers since the last cut."""
        self._cuts_in_a_row = 0
        """Cuts in a row with no good answer between them: the rate is far too high."""
        self._needless_refusals = 0
        """Refusals at well below the proven rate."""
        self._proven = 0.0
        """The most that the host has accepted from one cut to the next."""
        self._cut_at = self._last_sent = -math.inf

    @property
    def gap(self) -> float:
        """From the start of one request to the start of the next."""
        return 1 / self.per_second if self.per_second else 0.0

    def search(self, start: float, now: float) -> None:
        """Begin slowly, and speed up until the host refuses."""
        self.per_second = max(_SLOWEST, min(start, (self.per_second or math.inf) / 2))
        self._is_searching = True
        self._proven = 0.0
        self._begin(now)

    def refused(self, task_id: int, sent_at: float) -> None:
        if sent_at >= self._cut_at:  # one cut answers for all that were on their way
            if len(self._refused) >= _MAX_REFUSED:
                self._refused.clear()
            self._refused.add(task_id)

    def accepted(self, task_id: int, sent_at: float, start: float, now: float) -> None:
        was_refused = task_id in self._refused
        self._refused.discard(task_id)
        self._refused_share += (was_refused - self._refused_share) / _MEMORY
        is_in_use = sent_at - self._last_sent < 2 * self.gap
        self._last_sent = sent_at
        self._good += 1
        if self.per_second is None:
            if self._refused_share > _OFTEN:
                self.search(start, now)
        elif was_refused:
            self._cut(self.per_second, now)
        elif self._good > _FORGET_AFTER or self.per_second > _FASTEST:
            self.per_second = None
        elif is_in_use and self._is_searching:
            self.per_second += min(1.0, self.per_second / 8)
        elif is_in_use:
            self.per_second *= 1 + _GROWTH * min(1 + self._good / _STEADY, 10)

    def _cut(self, rate: float, now: float) -> None:
        """Lower the rate, unless the host has shown that it takes much more."""
        accepted = self._good / max(now - self._cut_at, 1e-3)
        self._cuts_in_a_row = self._cuts_in_a_row + 1 if self._good == 1 else 0
        if self._refused_share > _MOSTLY:
            self._proven = 0.0
        elif self._good >= _LEAST_SAMPLE and not self._is_searching:
            self._proven = max(self._proven, min(accepted, rate))
        if rate < self._proven * _CUT:
            # Some hosts refuse a few requests at any pace, and would slow the crawl to a halt.
            self._needless_refusals += 1
            if self._needless_refusals >= _MAX_NEEDLESS_REFUSALS:
                self._needless_refusals = 0
                self._proven = self._proven * 1.5
                rate = rate * 1.5
        elif self._cuts_in_a_row >= _MAX_CUTS_IN_A_ROW:
            rate /= 2
        else:
            rate *= _CUT
            if self._good >= _STEADY:
                self._needless_refusals = 0
        self.per_second = max(_SLOWEST, rate)
        self._is_searching = self._cuts_in_a_row >= _MAX_CUTS_IN_A_ROW  # half may be far too low
        self._begin(now)

    def _begin(self, now: float) -> None:
        self._cut_at = now
        self._good = 0
        self._refused.clear()
