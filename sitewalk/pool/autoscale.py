"""Fitting a crawl to its machine: how many requests are in flight, and how many browsers run."""

from __future__ import annotations

import math
from typing import NamedTuple

from sitewalk.frontier.frontier import Frontier
from sitewalk.frontier.politeness import Politeness
from sitewalk.pool import machine
from sitewalk.pool.machine import Memory
from sitewalk.pool.pool import Pool
from sitewalk.records import Load

MAX_MEMORY_SHARE = 0.9
PLENTY_OF_MEMORY = 1024**3
"""With this many bytes free, memory is not short, however small a share of the whole they are."""
MAX_LAG = 2.0
"""Seconds that a fetched page may wait to be parsed."""

_CPUS_PER_BROWSER = 3
"""A browser's main thread does about a third of the work of a small page."""
_TABS_PER_CPU = 2
_MAX_TABS = 8
_BROWSER_BYTES = 400 * 1024**2
_TAB_BYTES = 200 * 1024**2


def autoscale(frontier: Frontier, pool: Pool) -> Load:
    """Adjust the concurrency to the memory and CPU that are left. It runs once a second."""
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
    """Choose the next concurrency, which falls fast and rises slowly.

    A lag of 0 means that no page was finished, which is no reason to rise.
    """
    limit = politeness.limit
    lower = max(politeness.least, politeness.limit * 3 // 4)
    if memory.share_used > MAX_MEMORY_SHARE and memory.free < PLENTY_OF_MEMORY:
        return lower
    if lag > MAX_LAG:
        return min(limit, max(lower, consumers))  # an idle consumer would shorten no wait
    if 0 < lag < MAX_LAG / 2:
        return min(politeness.most, limit + 1 + politeness.most // 20)
    return limit


class BrowserCount(NamedTuple):
    """Each consumer runs one browser."""

    browsers: int
    tabs: int


def browsers_for(cpus: int, memory: Memory, workers: int | None = None) -> BrowserCount:
    """Choose enough to keep the CPUs busy while some tabs wait, in half of the free memory."""
    budget = memory.free / 2
    fitting = budget / (_BROWSER_BYTES + 2 * _TAB_BYTES)
    browsers = workers or max(1, int(min(math.ceil(cpus / _CPUS_PER_BROWSER), fitting)))
    wanted = min(_MAX_TABS, max(2, math.ceil((cpus * _TABS_PER_CPU + 2) / browsers)))
    tabs = min(wanted, (budget / browsers - _BROWSER_BYTES) / _TAB_BYTES)
    return BrowserCount(browsers, max(1, int(tabs)))
