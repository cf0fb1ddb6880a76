"""The requests at once that a host can take, learnt from how quickly it answers."""

from __future__ import annotations

import math

_SLOWDOWN = 3.0
_SLOWDOWN_SECONDS = 0.25
_MOST_CAUTION = 16

_ABOUT_AS_QUICK = 1.25
"""A host that queues our requests takes twice as long when they double."""
_LEAST_ROUND = 4
_LONGEST_ROUND = 64
_PRECISION = 0.15
"""A round goes on until its mean is known to this share, so uneven latency makes it longer."""
_FIRST_REST = 2
_MOST_ROUNDS_OF_REST = 256


class HostConcurrency:
    """How many requests one host gets at once.

    The number doubles from `start` to `most`. After an overload it halves, and recovers slowly.
    Between `most` and `ceiling` it follows the host's latency, a round of answers at a time.
    """

    __slots__ = (
        "_caution",
        "_ceiling",
        "_cut_at",
        "_is_in_use",
        "_last_rest",
        "_quickest",
        "_recent",
        "_rest",
        "_round",
        "_size",
        "_too_many",
        "_too_slow",
        "_usual",
        "_variance",
        "least",
        "most",
    )

    def __init__(self, start: int, least: int, most: int, ceiling: int = 0) -> None:
        self.least = min(least, most)
        self.most = most
        self._ceiling = max(ceiling, most)
        self._size = float(min(max(start, self.least), most))
        self._cut_at = -math.inf
        self._too_many = 0
        """The size at the last cut."""
        self._caution = 1
        """How many times longer than usual it takes to get back to that size."""
        self._usual: float | None = None
        self._recent = 0.0
        self._round = _Round()
        self._quickest: _Round | None = None
        self._variance = 0.0
        """Of the latencies within a round, over recent rounds. One alone may be even by luck."""
        self._is_in_use = False
        """There is enough to ask for. A size that was never used has proved nothing."""
        self._rest = 0
        """Quick rounds to let pass before the size doubles again."""
        self._last_rest = 0
        self._too_slow = 0
        """The size at the last step down, until it has had a quick round."""

    @property
    def size(self) -> int:
        return int(self._size)

    def sent(self, in_flight: int) -> None:
        """Take in that a request has gone out, and how many are now on their way."""
        if in_flight < self.size or self._size < self.most:
            return
        if not self._is_in_use:
            self._is_in_use = True
            self._end_round(settling=self.size)
        self._round.was_full = True

    def succeeded(self, latency: float, sent_at: float, now: float) -> None:
        """Take in a good answer, and how long it took."""
        if self._is_much_slower(latency):
            self.overloaded(sent_at, now)
            return
        if sent_at < self._cut_at:
            return
        if self._ceiling > self.most:
            self._round.add(latency)
        if self._size < self.most:
            self._grow()
        elif self._round.count >= self.size:
            self._judge_round()

    def strained(self) -> None:
        """Go back to `most` at once, and try more only after a rest."""
        if self._size > self.most:
            self._step_down(self.most)

    def refused(self) -> None:
        """Never go past `most` again."""
        self._ceiling = self.most
        self._size = min(self._size, self.most)

    def overloaded(self, sent_at: float, now: float) -> None:
        """Halve, once for all the requests that were already on their way."""
        if sent_at < self._cut_at:
            return
        is_same_limit = self.size == self._too_many
        self._caution = min(4 * self._caution, _MOST_CAUTION) if is_same_limit else 1
        self._too_many = self.size
        self._step_down(max(self.least, min(self._size / 2, self.most)))
        self._cut_at = now

    def _is_much_slower(self, latency: float) -> bool:
        if self._usual is None:
            self._usual = self._recent = latency
        self._recent += (latency - self._recent) * 0.3
        self._usual += (latency - self._usual) * (0.3 if latency < self._usual else 0.02)
        too_slow = max(self._usual * _SLOWDOWN, self._usual + _SLOWDOWN_SECONDS)
        return min(self._recent, latency) > too_slow

    def _grow(self) -> None:
        """Add one for each answer, or after an overload one for each whole round of them."""
        step = 1.0
        if self._too_many:
            caution = self._caution if self.size + 1 == self._too_many else 1
            step = 1 / self._size / caution
        self._size = min(self.most, self._size + step)

    def _judge_round(self) -> None:
        """Halve if the round is surely slower than the quickest, and double if it has kept up."""
        answers = self._round
        error = self._error(answers)
        limit = self._bound(self._quickest or answers) * _ABOUT_AS_QUICK
        if answers.mean - error > limit and self._size > self.most:
            self._step_down(max(self.most, self._size / 2))
            return
        if error > _PRECISION * answers.mean and answers.count < _LONGEST_ROUND:
            return

        self._end_round()
        self._is_in_use = answers.was_full
        if answers.mean > limit or not answers.was_full:
            return
        if self.size >= self._too_slow:
            self._too_slow = 0
        if self._rest:
            self._rest -= 1
        elif self._size < self._ceiling:
            self._size = min(self._ceiling, 2 * self._size)
            self._is_in_use = False

    def _end_round(self, settling: int = 0) -> None:
        answers = self._round
        self._round = _Round(settling)
        if answers.count < _LEAST_ROUND:
            return
        self._variance = max(answers.variance, (self._variance + answers.variance) / 2)
        if self._quickest is None or self._bound(answers) < self._bound(self._quickest):
            self._quickest = answers

    def _error(self, answers: _Round) -> float:
        """Return how far chance may have moved a round's mean: its standard error."""
        return math.sqrt(max(self._variance, answers.variance) / answers.count)

    def _bound(self, answers: _Round) -> float:
        """Return what a round's mean might have been without good luck."""
        return answers.mean + self._error(answers)

    def _step_down(self, size: float) -> None:
        """A size that fails again is tried ever more seldom. One slow moment is soon forgotten."""
        self._rest = _FIRST_REST
        if self.size == self._too_slow:
            self._rest = min(8 * self._last_rest, _MOST_ROUNDS_OF_REST)
        self._last_rest = self._rest
        self._too_slow = self.size
        self._round = _Round(settling=self.size)
        self._size = size
        self._is_in_use = size >= self.most


class _Round:
    """The latencies of answers at one size.

    A round that follows a change of size leaves out its first answers. Those were asked for at the
    old size, or include the time to open a new connection.
    """

    __slots__ = ("_squares", "_total", "count", "settling", "was_full")

    def __init__(self, settling: int = 0) -> None:
        self.settling = settling
        self.count = 0
        self.was_full = False
        self._total = 0.0
        self._squares = 0.0

    def add(self, latency: float) -> None:
        if self.settling:
            self.settling -= 1
            return
        self.count += 1
        self._total += latency
        self._squares += latency**2

    @property
    def mean(self) -> float:
        """Not the median, which misses a struggling server when most pages come from its cache."""
        return self._total / self.count

    @property
    def variance(self) -> float:
        return max(0.0, self._squares / self.count - self.mean**2)
