"""The number of browsers and tabs follows the machine."""

import pytest

from sitewalk.pool.autoscale import browsers_for
from sitewalk.pool.machine import Memory


@pytest.mark.parametrize(
    ("cpus", "free_gib", "workers", "expected"),
    [
        (2, 16, None, (1, 6)),
        (12, 32, None, (4, 7)),
        (12, 4, None, (2, 3)),
        (12, 0.5, None, (1, 1)),
        (2, 16, 4, (4, 2)),
    ],
)
def test_cpus_ask_for_browsers_and_memory_limits_them(cpus, free_gib, workers, expected):
    memory = Memory(int(free_gib * 1024**3), 64 * 1024**3)
    assert browsers_for(cpus, memory, workers) == expected
