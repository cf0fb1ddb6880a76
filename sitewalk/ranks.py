"""A rank is one 64-bit number that orders a queue: by priority, and then by arrival."""

from __future__ import annotations

import math
from contextlib import suppress
from struct import pack, unpack

FIRST = 2.0**126
LAST = -2 * FIRST
"""The priority of the back of the queue, below any that a user can give."""
_STEP = 2.0**104
_MAX_STEPS = 2**23 - 1
"""A rank can hold this many priorities below LAST, a step apart."""


def behind_all(turn: int) -> float:
    """Return a priority at the back of the queue, where turn 0 goes first."""
    return LAST - min(turn, _MAX_STEPS) * _STEP


def as_priority(value: object) -> float:
    """Round to the nearest number that a rank can hold, which has seven significant digits."""
    number = math.nan
    if not isinstance(value, str | bytes):
        with suppress(TypeError, ValueError, OverflowError):
            number = float(value)  # type: ignore[arg-type]
    if math.isnan(number):
        raise ValueError(f"a priority is a number, not {repr(value)[:80]}")
    return float(unpack("f", pack("f", max(-FIRST, min(FIRST, number))))[0])


def rank_of(priority: float, place: int) -> int:
    """Put the priority above `place`, as a float's bits, which sort as the float does."""
    bits: int = unpack("i", pack("f", abs(priority)))[0] << 32
    return place - bits if priority > 0 else place + bits


def priority_of(rank: int, place: int) -> float:
    """Recover the priority that `rank_of` was given."""
    bits = (place - rank) >> 32
    return math.copysign(unpack("f", pack("i", abs(bits)))[0], bits)
