"""How many requests a host can take at once: back off at once, recover slowly."""

from __future__ import annotations

import math

_SLOWDOWN = 3.0
_SLOWDOWN_SECONDS = 0.25
_MOST_CAUTION = 16


class HostConcurrency:
    """How many requests one host gets at once."""

    __slots__ = ("_caution", "_cut_at", "_recent", "_size", "_too_many", "_usual", "least", "most")

    def __init__(self, start: int, least: int, most: int) -> None:
        self.least = min(least, most)
        self.most = most
        self._size = float(min(max(start, self.least), most))
        self._cut_at = -math.inf
        self._too_many = 0
        """The size at the last cut."""
        self._caution = 1
        """How many times longer than usual it takes to get back to that size."""
        self._usual: float | None = None
        self._recent = 0.0

    @property
    def size(self) -> int:
        return int(self._size)

    def succeeded(self, latency: float, sent_at: float, now: float) -> None:
        """A whole window of good answers adds one, unless they are getting much slower."""
        if self._usual is None:
            self._usual = self._recent = latency
        self._recent += (latency - self._recent) * 0.3
        self._usual += (latency - self._usual) * (0.3 if latency < self._usual else 0.02)
        if min(self._recent, latency) > max(
            self._usual * _SLOWDOWN, self._usual + _SLOWDOWN_SECONDS
        ):
            self.overloaded(sent_at, now)
        elif sent_at >= self._cut_at:
            caution = self._caution if self.size + 1 == self._too_many else 1
            self._size = min(self.most, self._size + 1 / self._size / caution)

    def overloaded(self, sent_at: float, now: float) -> None:
        """Halve, once for all the requests that were already on their way."""
        if sent_at >= self._cut_at:
            is_same_limit = self.size == self._too_many
            self._caution = min(4 * self._caution, _MOST_CAUTION) if is_same_limit else 1
            self._too_many = self.size
            self._size = max(self.least, self._size / 2)
            self._cut_at = now
