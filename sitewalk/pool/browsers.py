"""How many browsers a machine should run, and how many tabs in each."""

from __future__ import annotations

import math
from typing import NamedTuple

from sitewalk.pool.machine import Memory

_CPUS_A_BROWSER = 3
"""A browser's main thread does about a third of the work of a small page."""
_TABS_A_CPU = 2
_MOST_TABS = 8
_BROWSER_BYTES = 400 * 1024**2
_TAB_BYTES = 200 * 1024**2


class BrowserCount(NamedTuple):
    """Each consumer runs one browser."""

    browsers: int
    tabs: int


def browsers_for(cpus: int, memory: Memory, workers: int | None = None) -> BrowserCount:
    """Enough to keep the CPUs busy while some tabs wait, in half of the memory that is free."""
    room = memory.free / 2
    fitting = room / (_BROWSER_BYTES + 2 * _TAB_BYTES)
    browsers = workers or max(1, int(min(math.ceil(cpus / _CPUS_A_BROWSER), fitting)))
    wanted = min(_MOST_TABS, max(2, math.ceil((cpus * _TABS_A_CPU + 2) / browsers)))
    tabs = min(wanted, (room / browsers - _BROWSER_BYTES) / _TAB_BYTES)
    return BrowserCount(browsers, max(1, int(tabs)))
