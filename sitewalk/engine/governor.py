"""Once a second: lower the concurrency while the machine is short of memory or CPU, or raise it."""

from __future__ import annotations

from sitewalk.engine.machine import memory_in_use
from sitewalk.engine.pool import Pool
from sitewalk.frontier.frontier import Frontier
from sitewalk.records import Load

MOST_MEMORY = 0.9
MOST_LAG = 2.0


def govern(frontier: Frontier, pool: Pool) -> Load:
    politeness, memory, lag = frontier.politeness, memory_in_use(), pool.lag
    pool.lag = 0.0
    if (memory or 0) > MOST_MEMORY or lag > MOST_LAG:
        politeness.limit = max(politeness.least, politeness.limit * 3 // 4)
    else:
        politeness.limit = min(politeness.most, politeness.limit + 1 + politeness.most // 20)
    return Load(
        memory=memory,
        lag=lag,
        concurrency=politeness.limit,
        in_flight=frontier.in_flight,
        consumers=len(pool),
    )
