"""What this machine, or the container that we are in, has to give."""

from __future__ import annotations

import math
import os
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")


def _words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []


def cpu_count(cgroup: Path = _CGROUP) -> int:
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota = _words(cgroup / "cpu.max") or [
        *_words(cgroup / "cpu/cpu.cfs_quota_us"),
        *_words(cgroup / "cpu/cpu.cfs_period_us"),
    ]
    if len(quota) == 2 and quota[0].isdigit():
        return max(1, min(cpus, math.ceil(int(quota[0]) / int(quota[1]))))
    return cpus


def memory_in_use(meminfo: Path = Path("/proc/meminfo")) -> float | None:
    """The share of memory that is in use. None where the system does not say."""
    words = _words(meminfo)
    if "MemAvailable:" not in words:
        return None
    available, total = (
        int(words[words.index(name) + 1]) for name in ("MemAvailable:", "MemTotal:")
    )
    return 1 - available / total
