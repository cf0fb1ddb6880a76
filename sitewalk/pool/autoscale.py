"""Once a second: lower the concurrency while the machine is short of memory or CPU, or raise it."""

from __future__ import annotations

from sitewalk.frontier.frontier import Frontier
from sitewalk.frontier.politeness import Politeness
from sitewalk.pool import machine
from sitewalk.pool.machine import Memory
from sitewalk.pool.pool import Pool
from sitewalk.records import Load

MOST_MEMORY = 0.9
PLENTY_OF_MEMORY = 1024**3
"""With this many bytes free, memory is not short, however small a share of the whole they are."""
MOST_LAG = 2.0
"""Seconds that a fetched page may wait to be parsed."""


def autoscale(frontier: Frontier, pool: Pool) -> Load:
    politeness = frontier.politeness
    memory = machine.memory()
    lag = pool.lag
    pool.lag = 0.0
    politeness.limit = next_limit(politeness, memory, lag, len(pool))
    return Load(
        memory=memory.share_used,
        lag=lag,
        concurrency=politeness.limit,
        in_flight=frontier.in_flight,
        consumers=len(pool),
    )


def next_limit(politeness: Politeness, memory: Memory, lag: float, consumers: int) -> int:
    """It falls fast and rises slowly. A lag of 0 means that no page was finished: no news."""
    limit = politeness.limit
    lower = max(politeness.least, politeness.limit * 3 // 4)
    if memory.share_used > MOST_MEMORY and memory.free < PLENTY_OF_MEMORY:
        return lower
    if lag > MOST_LAG:
        return min(limit, max(lower, consumers))  # an idle consumer would shorten no wait
    if 0 < lag < MOST_LAG / 2:
        return min(politeness.most, limit + 1 + politeness.most // 20)
    return limit
