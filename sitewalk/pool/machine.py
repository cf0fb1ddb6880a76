"""What this machine, or the container that we are in, has to give.

A control group's limit binds all the groups beneath it, so ours and each one above it is read.
"""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

_ROOT = Path("/")
# The limit, the usage, and the prefix of the totals in memory.stat: version 2, then version 1.
_MEMORY_FILES = (
    ("memory.max", "memory.current", ""),
    ("memory.high", "memory.current", ""),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
)


class Memory(NamedTuple):
    """In bytes. The page cache counts as free: it is given up as soon as it is needed."""

    free: int
    total: int

    @property
    def share_used(self) -> float:
        return 1 - self.free / self.total


def cpu_count(root: Path = _ROOT) -> int:
    """Count the CPUs that we may run on, or fewer under a quota."""
    cpus = os.cpu_count() or 1
    if hasattr(os, "sched_getaffinity"):
        cpus = len(os.sched_getaffinity(0))
    for group in _cgroup_folders(root, "cpu"):
        quota = _read_words(group / "cpu.max") or [
            *_read_words(group / "cpu.cfs_quota_us"),
            *_read_words(group / "cpu.cfs_period_us"),
        ]
        if len(quota) == 2 and quota[0].isdigit():
            cpus = min(cpus, math.ceil(int(quota[0]) / int(quota[1])))
    return max(1, cpus)


def memory(root: Path = _ROOT) -> Memory:
    """Read the memory of the machine or of a limit on us, whichever runs out first."""
    import psutil

    machine = psutil.virtual_memory()
    return min([Memory(machine.available, machine.total), *_memory_limits(root, machine.total)])


def _memory_limits(root: Path, physical: int) -> Iterator[Memory]:
    for group in _cgroup_folders(root, "memory"):
        for limit_file, usage_file, prefix in _MEMORY_FILES:
            limit = _read_number(group / limit_file)
            if 0 < limit < physical:
                stat = _read_table(group / "memory.stat")
                cache = sum(stat.get(f"{prefix}{age}_file", 0) for age in ("active", "inactive"))
                used = _read_number(group / usage_file) - cache
                yield Memory(limit - min(max(used, 0), limit), limit)


def _cgroup_folders(root: Path, controller: str) -> Iterator[Path]:
    """Yield the folders of our group and those above it.

    Some may not exist: a container sees its own group at the top, under any name.
    """
    for line in _read_text(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            mount = root / "sys/fs/cgroup" / (controller if controllers else "")
            own = PurePosixPath(path.lstrip("/"))
            yield from (mount / each for each in (own, *own.parents))


def _read_text(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


def _read_words(path: Path) -> list[str]:
    return _read_text(path).split()


def _read_number(path: Path) -> int:
    """Read a number, or 0 from a file that is missing or says `max`."""
    text = _read_text(path).strip()
    return int(text) if text.isdigit() else 0


def _read_table(path: Path) -> dict[str, int]:
    rows = map(str.split, _read_text(path).splitlines())
    return {row[0]: int(row[1]) for row in rows if len(row) > 1 and row[1].isdigit()}
