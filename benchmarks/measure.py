"""What one command costs in wall time, CPU time and memory, over its whole process tree."""

from __future__ import annotations

import ctypes
import os
import resource
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

_PR_SET_CHILD_SUBREAPER = 36
_MIB = 1024**2
_CHECKOUT = Path(__file__).resolve().parent.parent


@dataclass
class Cost:
    started_at: float
    wall: float = 0
    cpu: float = 0
    """User and system seconds."""
    tree_mib: float = 0
    """The peak of all processes' proportional set sizes together."""
    main_mib: float = 0
    """The peak resident size of the first process alone."""


def measure(command: Sequence[str], folder: Path, watch_memory: bool = False) -> Cost:
    """Watching memory takes CPU from the command, so it is asked for only where it is reported."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)  # so that orphans are counted too
    environment = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # installed code is compiled only once
    environment |= {"SITEWALK_STATE_DIR": str(folder), "PYTHONPATH": str(_CHECKOUT)}
    servers = {each.pid for each in psutil.Process().children()}
    cpu_before, cost = _cpu_of_children(), Cost(time.monotonic())
    with open(folder / "stdout", "wb") as out, open(folder / "stderr", "wb") as err:
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=out, stderr=err)
    while watch_memory and process.poll() is None:
        _sample(process.pid, cost)
        time.sleep(0.2)
    code = process.wait()
    cost.wall = time.monotonic() - cost.started_at
    while orphans := [each for each in psutil.Process().children() if each.pid not in servers]:
        for each in orphans:
            os.waitpid(each.pid, 0)
    cost.cpu = _cpu_of_children() - cpu_before
    if code not in (0, 8):  # wget exits with 8 after any 404
        errors = (folder / "stderr").read_text(errors="replace")[-2000:]
        raise SystemExit(f"{' '.join(command)} exited with {code}:\n{errors}")
    return cost


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _sample(pid: int, cost: Cost) -> None:
    with suppress(psutil.Error, OSError, IndexError):  # a process ended meanwhile
        main = psutil.Process(pid)
        tree = sum(each.memory_full_info().pss for each in (main, *main.children(recursive=True)))
        cost.tree_mib = max(cost.tree_mib, tree / _MIB)
        high_water = Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]
        cost.main_mib = int(high_water) / 1024
